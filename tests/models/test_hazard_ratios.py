"""Hazard ratios under strata, clusters, weights, periods and Fine and Gray's hazard. tests/r has the R script."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.models.periods import round_cuts
from tests.cohorts import COMPETING

FOLDER = Path(__file__).parents[1] / "r"
R = json.loads((FOLDER / "hazard_ratios.json").read_text())
DATA = pd.read_csv(FOLDER / "library.csv")  # delayed entry, ties and competing events
ID = DATA["id"]
CENTRE, FAMILY, WEIGHT = ID % 3, ID // 4, 0.5 + ID % 7 / 2
FINE_GRAY = {"hazard": "subdistribution"}


def cohort_of(data=DATA, covariates="sex"):
    rules = COMPETING | {"index": "recruitment", "age_at_recruitment": "recruited"}
    return prsladder.prs_cohort(data, "id", "state", "age", "exit", ["a", "b"], covariates, **rules)


COHORT = cohort_of()


def fit(cohort=COHORT, **options):
    return prsladder.fit_ladder(cohort, None, **options)


@cache
def plain():
    return fit()


def full(table):
    return table[table["model"] == "a+b"]


def same(table, expected):
    for column in ("estimate", "se"):
        assert_allclose(table[column], expected[column][: len(table)], rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("plain", {}),
        ("strata", {"strata": CENTRE}),
        ("period", {"period": [1, 7]}),
        ("cluster", {"cluster": FAMILY}),
        ("weights", {"weights": WEIGHT}),
        ("together", {"strata": CENTRE, "cluster": FAMILY, "weights": WEIGHT, "period": [1, 7]}),
        ("fine_gray", FINE_GRAY),
        ("fine_gray_strata", FINE_GRAY | {"strata": CENTRE}),
    ],
)
def test_options_equal_r_and_leave_the_risks_alone(case, options):
    ladder = fit(**options)
    same(full(ladder.coefficients), R[case])
    assert full(ladder.table)["loglik"].item() == pytest.approx(R[case]["loglik"], rel=1e-10)
    if "ph" in R[case]:
        assert_allclose(full(ladder.proportional_hazards)["chisq"], R[case]["ph"][:2], rtol=1e-6)
    assert (ladder.full_model.beta == plain().full_model.beta).all()


def test_fine_and_gray_of_the_competing_event():
    same(full(fit(**FINE_GRAY).competing_coefficients), R["fine_gray_competing"])


def test_robust_errors_bring_wald_tests():
    test = prsladder.compare_ladder(fit(cluster=FAMILY), ("a+b", "base")).iloc[0]
    assert (test["chisq"], test["df"]) == (pytest.approx(R["wald"], rel=1e-7), 2)


def test_the_scale_of_the_weights_changes_no_test():
    small, large = fit(weights=WEIGHT), fit(weights=WEIGHT * 500)
    assert_allclose(small.proportional_hazards["chisq"], large.proportional_hazards["chisq"], rtol=1e-6)
    assert_allclose(*(prsladder.compare_ladder(each)["chisq"] for each in (small, large)), rtol=1e-6)


def test_the_robust_test_of_proportional_hazards_sees_through_copies_of_persons():
    copies = cohort_of(pd.concat([DATA] * 4).assign(id=range(4 * len(DATA))))
    chisq = full(fit(copies, cluster=np.tile(ID, 4)).proportional_hazards)["chisq"]
    assert_allclose(chisq, R["plain"]["ph"][:2], rtol=0.3, atol=0.05)


def test_related_pairs_link_families_also_through_a_person_outside_the_cohort():
    pairs = pd.DataFrame({"ID1": ID, "ID2": [f"outsider {family}" for family in FAMILY]})
    same(full(fit(cluster=pairs).coefficients), R["cluster"])


def test_a_person_without_a_cluster_is_one():
    same(full(fit(weights=WEIGHT, cluster=ID.where(ID > 100)).coefficients), R["weights"])


def test_values_may_be_given_for_the_rows_of_the_input():
    cohort = cohort_of(pd.concat([DATA[:1].assign(id=0, a=np.nan), DATA], ignore_index=True))
    same(full(fit(cohort, strata=[7, *CENTRE]).coefficients), R["strata"])


def test_a_covariate_that_is_also_the_stratum_is_dropped():
    cohort = cohort_of(DATA.assign(centre=CENTRE.astype(str)), ["sex", "centre"])
    table = full(fit(cohort, strata="centre").coefficients)
    assert table["term"].tolist() == ["a", "b", "sexM", "age_t1"]
    same(table, R["strata"])


def test_a_level_with_no_events_in_the_period_does_not_stop_the_fit():
    late = (DATA["exit"] - DATA["age"] > 8) & (ID % 2 == 0)
    flagged = full(fit(cohort_of(DATA.assign(late=late), ["sex", "late"]), period=[0, 5]).coefficients)
    without = full(fit(cohort_of(DATA[~late]), period=[0, 5]).coefficients)
    assert flagged["estimate"].isna().tolist() == [False, False, False, True, False]
    assert_allclose(flagged["p_value"].dropna(), without["p_value"], rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": WEIGHT.where(ID > 1)}, "positive number"),
        ({"weights": WEIGHT - 0.5}, "positive number"),
        ({"cluster": ID * (ID > 300)}, "holds most persons"),
        ({"cluster": pd.DataFrame({"ID1": ["x"], "ID2": ["y"]})}, "No id"),
        ({"strata": "centre"}, "must be one of"),
        ({"strata": CENTRE[:5]}, "for each row"),
        ({"period": [3, 1]}, "end of period"),
        ({"period": 3}, "a start and an end"),
        ({"period": [50, 60]}, "No event falls"),
        ({"hazard": "fine-gray"}, "subdistribution"),
        ({"blocks": {"a": "sex"}}, "cannot name a block"),
        ({"blocks": {"x": "sex", "y": "sex"}}, "twice"),
        ({"blocks": {"x": "bmi"}}, "covariate of the block 'x'"),
        ({"blocks": {"x": []}}, "no covariates"),
        ({"models": ["a+c"]}, "part of a model's name"),
    ],
)
def test_faulty_options(options, message):
    with pytest.raises(prsladder.PrsladderError, match=message):
        fit(**options)


@pytest.mark.parametrize(("case", "options"), [("periods", {}), ("fine_gray_periods", FINE_GRAY)])
def test_periods_equal_r(case, options):
    table = prsladder.compare_periods(fit(**options), [3, 6])
    same(table, R[case])
    assert table["start"].tolist() == [0, 3, 6] * 2 and table["end"].tolist() == [3, 6, np.inf] * 2
    assert table["n_events"][:3].sum() == (DATA["state"] == 1).sum()


@pytest.mark.parametrize(
    ("times", "cuts"),
    [
        (np.linspace(0.01, 15, 300), [5, 10]),
        (np.linspace(0.01, 9.4, 300), [3, 6]),
        (np.linspace(1, 4400, 300), [1500, 3000]),
        (np.linspace(0.001, 0.6, 300), [0.2, 0.4]),
        (np.linspace(0.01, 8.2, 50), [4]),
        (np.repeat([1.0, 2, 3, 4], [150, 60, 50, 40]), [1, 2]),
    ],
)
def test_periods_are_cut_at_round_times(times, cuts):
    assert round_cuts(times, 20) == cuts


def test_too_few_events_give_no_periods():
    with pytest.raises(prsladder.DataError, match="too few"):
        round_cuts(np.linspace(1, 9, 39), 20)


def test_the_spline_of_a_score_equals_r():
    found = prsladder.score_spline(plain(), "a")
    curve = found.curve.set_index("score_value")
    same(curve.loc[[-1.5, 1]], R["spline"])
    assert curve.loc[0, "hr"] == 1 and curve["n"].min() >= 10
    assert (found.test["chisq"].item(), found.test["df"].item()) == (pytest.approx(R["spline"]["chisq"]), 2)


def test_hazard_ratios_by_quantile_equal_r():
    table = prsladder.quantile_hazard_ratios(plain(), "a", 4, reference=2)
    same(table.drop(1), R["quartiles"])
    assert table.loc[1, "hr"] == 1 and table["n"].sum() == len(DATA)
    same(prsladder.quantile_hazard_ratios(fit(weights=WEIGHT), "a", cut_probs=0.9)[1:], R["top"])


def test_bands_and_their_trend_equal_r():
    found = prsladder.compare_subgroups(plain(), "age_t1", bands=[50, 60])
    assert found.coefficients["subgroup"].unique().tolist() == ["Under 50", "50 to under 60", "60 or more"]
    assert found.tests["chisq"][0] == pytest.approx(R["bands"]["chisq"], rel=1e-6)
    for column in ("chisq", "estimate", "se"):
        assert found.trends[column][0] == pytest.approx(R["bands"][f"trend_{column}"], rel=1e-6)
    robust = prsladder.compare_subgroups(fit(cluster=FAMILY), DATA["age"], bands=[50, 60])
    assert robust.tests["chisq"][0] == pytest.approx(R["bands"]["wald"], rel=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_allele_count_is_grouped_by_its_values(sign):
    data = DATA.assign(a=ID % 7 // 3)
    cohort = prsladder.prs_cohort(data, "id", "state", "age", "exit", "a", signs={"a": sign}, **COMPETING)
    for cuts, sizes in [
        (None, {"Value 0": 172, "Value 1": 171, "Value 2": 57}),
        (0, {"Value 0": 172, "Value 1 or more": 228}),
    ]:
        risks = prsladder.cumulative_risk(cohort, "a", 3, cut_values=cuts, min_at_risk=5).risks
        assert list(zip(risks["label"], risks["n"], strict=True)) == list(sizes.items())[::sign]
