"""The gate as the Python functions for showing use it, and the export of a release."""

import numpy as np
import pandas as pd
import pytest

import prsladder as prs
from prsladder.disclosure.single import protect, protect_cohort
from tests.disclosure.cohorts import COLUMNS, RARE_TOWN, awkward_study

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")


@pytest.fixture(scope="module")
def cohort():
    data, plan = awkward_study(0)
    return prs.prs_cohort(data, **plan["cohort"])


@pytest.fixture(scope="module")
def ladder(cohort):
    return prs.fit_ladder(cohort)


def test_a_rare_level_has_no_label_and_no_coefficient(ladder):
    rare = protect(ladder)["coefficients"].query("term.str.startswith('town')")
    assert rare["term"].tolist() == ["townBeeton", "town(rare levels)"] * 4
    # Beeton's events are hidden to protect the rare level's, and its coefficient would give them away.
    assert rare["hr"].isna().all()
    assert protect(ladder)["coefficients"].query("term.str.startswith('sex')")["hr"].notna().all()
    assert f"town{RARE_TOWN}" in protect(ladder, "off")["coefficients"]["term"].tolist()


def test_a_rare_reference_level_hides_the_coefficients_of_the_others():
    data, plan = awkward_study(0)
    data["town"] = pd.Categorical(data["town"], [RARE_TOWN, "Aton", "Beeton"])
    coefficients = protect(prs.fit_ladder(prs.prs_cohort(data, **plan["cohort"])))["coefficients"]
    assert (coefficients["hr"].isna() == coefficients["term"].str.startswith("town")).all()


def test_the_cohort_table_shows_no_rare_label_and_no_extreme(cohort):
    table = protect_cohort(cohort)
    assert table.query("variable == 'town'")["level"].unique().tolist() == ["Aton", "Beeton", "(rare levels)"]
    assert table.query("level == '(rare levels)'")[["n", "percent"]].isna().all(axis=None)
    assert "max" not in table
    assert protect_cohort(cohort, disclosure="off")["max"].max() == cohort.data["age_t1"].max()


def test_the_mean_of_a_rare_indicator_is_hidden():
    data = prs.simulate_prs_data(1500, 1)
    data["flag"] = (np.arange(len(data)) < 4) + 1
    data["packs"] = np.where(np.arange(len(data)) < 12, np.arange(len(data)) + 1.5, 0)
    cohort = prs.prs_cohort(data, **COLUMNS, scores="onset_score", covariates=["flag", "packs"])
    means = protect_cohort(cohort, continuous=["flag"]).set_index(["variable", "column"])["mean"]
    assert means["flag"].isna().all()
    assert means["packs"].notna().tolist() == [True, False, False]  # 12 smokers, but under 10 in a status


def test_two_samples_are_side_by_side(cohort):
    other = prs.prs_cohort(awkward_study(12)[0], reference=cohort)
    rows = protect_cohort(cohort, other).head(4)
    assert rows["column"].tolist() == ["development", "external"] * 2
    assert rows["n"].tolist() == [len(cohort.data), len(other.data), cohort.state.sum(), other.state.sum()]


def test_safe_curves_lie_on_the_exact_ones(cohort):
    result = prs.cumulative_risk(cohort, "progression", [5, 10], groups=3)
    curves = protect(result)["curves"]
    exact = pd.merge_asof(
        curves.sort_values("time"), result.curves.sort_values("time"), on="time", by="group"
    )
    assert 9 <= len(curves) < len(result.curves) / 5
    assert (exact["n_events_x"] == exact["n_events_y"]).all()
    assert np.allclose(exact["risk_x"], exact["risk_y"], rtol=1e-3)
    assert len(protect(result, "off")["curves"]) == (result.curves["time"] <= 10).sum()


@pytest.mark.slow
def test_groups_too_small_for_the_policy_show_nothing(cohort):
    protected = protect(prs.cumulative_risk(cohort, "onset", 5, groups=90, min_at_risk=1))
    assert protected["risks"][["n", "n_events", "n_at_risk", "risk"]].isna().all(axis=None)
    assert protected["curves"]["n_at_risk"].isna().all()
    assert (protected["curves"]["time"] == 0).all()


def test_without_censoring_neighbouring_thresholds_stay_apart(ladder):
    result = prs.assess_net_benefit(ladder, 10, np.arange(1, 80) / 100)
    shown = protect(result)["models"].dropna(subset="net_benefit").merge(result.threshold_counts)
    assert len(shown) > 40
    for _, rows in shown.groupby("model"):
        for counts in (rows["n_events_above"], rows["n_above"] - rows["n_events_above"]):
            steps = -counts.diff().dropna()
            assert ((steps == 0) | (steps >= 10)).all()


def test_every_measure_passes_with_its_declared_columns(ladder):
    everything = prs.assess_all(ladder, 10, [0.3], validation=prs.bootstrap_plan(3, 1))
    for topic in (
        "discrimination",
        "concordance",
        "calibration",
        "thresholds",
        "net_benefit",
        "predictiveness",
    ):
        result = getattr(everything, topic)
        for element, table in protect(result).items():
            held_back = set(getattr(result, element)) - set(table)
            assert held_back == ({"n_competing", "n_censored"} if element == "groups" else set())
    assert "mape_max" not in protect(everything.stability)["models"]


def test_a_markers_tail_with_few_events_is_hidden():
    marker = np.arange(1000)
    outcome = (marker % 50 == 0) | ((marker > 500) & (marker % 3 == 0))
    protected = protect(prs.predictiveness(outcome, marker, n_boot=0))
    assert protected["tails"].set_index("measure")["estimate"].isna().to_dict() == {
        "share_low": False,
        "npv": True,
        "share_high": False,
        "ppv": False,
        "prevalence": False,
    }
    assert protected["measures"]["estimate"].isna().tolist() == [False, False, True, False]
