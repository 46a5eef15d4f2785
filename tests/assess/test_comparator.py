"""A published risk as a comparator, against R (tests/r/transport.R) and a simulated truth."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prsladder as prs

DATA = Path(__file__).parents[2] / "reports/data/rotterdam"
COLUMNS = {"id": "id", "status": "status", "age_at_diagnosis": "age_dx", "age_at_exit": "age_exit"}
MEASURES = {
    "discrimination": ["auc", "brier"],
    "concordance": ["concordance"],
    "net_benefit": ["net_benefit"],
}


@pytest.fixture(scope="module")
def gbsg():
    cohort = prs.prs_cohort(pd.read_csv(DATA / "rotterdam.csv"), **COLUMNS, scores=["log_nodes", "log_pgr"])
    data = pd.read_csv(DATA / "gbsg.csv")
    risk = 1 - 0.55 ** np.exp(0.5 * (data["log_nodes"] - 1.3) + 0.4 * (data["grade"] == "high"))
    return (
        prs.fit_ladder(cohort, spline_df={}),
        risk.where(data["id"] % 10 != 0),
        prs.prs_cohort(data, reference=cohort),
    )


def last_rows(result, part, prefix=""):
    return [
        getattr(getattr(result, topic), part)[prefix + name].iloc[-1]
        for topic, names in MEASURES.items()
        for name in names
    ]


def test_the_measures_and_differences_are_those_of_r_on_the_persons_who_have_the_risk(gbsg):
    ladder, risk, external = gbsg
    result = prs.assess_comparator(
        ladder, risk, 5, 0.5, external, name="index", groups=4, censoring="marginal"
    )
    assert last_rows(result, "models") == pytest.approx(
        [0.6779443366, 0.2234947109, 0.6578707111, 0.1456385397], rel=1e-6
    )
    assert last_rows(result, "pairs", "delta_") == pytest.approx(
        [0.018158917679, -0.002787293256, 0.007625231738, -0.004531975788], rel=1e-6
    )
    (calibration,) = result.calibration.models.itertuples()
    assert (calibration.oe_risk_ratio, calibration.slope) == pytest.approx(
        (0.9771765338, 1.235422649), rel=1e-6
    )
    assert (calibration.model, calibration.n, np.isnan(calibration.oe_ratio)) == ("index", risk.count(), True)
    assert result.discrimination.pairs["full"].tolist() == list(ladder.models)


def competing(seed, n):
    """A cohort with deaths and censoring, and each person's true risk at 5."""
    random = np.random.default_rng(seed)
    score, unknown = random.normal(size=(2, n))
    rate = 0.05 * np.exp(0.4 * score + 0.6 * unknown)
    times = np.array([random.uniform(2, 12, n), random.exponential(1 / rate), random.exponential(10, n)])
    data = pd.DataFrame({"id": range(n), "status": times.argmin(axis=0), "prs": score})
    data["age_dx"] = random.uniform(40, 70, n)
    data["age_exit"] = data["age_dx"] + times.min(axis=0)
    cohort = prs.prs_cohort(
        data, **COLUMNS, scores=["prs"], status_codes={"censored": 0, "event": 1, "competing": 2}
    )
    return prs.fit_ladder(cohort, spline_df={}), rate / (rate + 0.1) * -np.expm1(-5 * (rate + 0.1))


@pytest.mark.slow
@pytest.mark.parametrize("censoring", ["marginal", "conditional"])
def test_a_true_risk_has_a_slope_of_one_and_errors_that_match_its_spread(censoring):
    rows = [
        prs.assess_comparator(*competing(seed, 1500), 5, censoring=censoring).calibration.models
        for seed in range(60)
    ]
    found = pd.concat(rows)
    for name in ("slope", "oe_risk_ratio"):
        assert found[name].mean() == pytest.approx(1, abs=0.04)
        assert found[f"{name}_se"].mean() == pytest.approx(found[name].std(), rel=0.22)


def test_a_difference_loses_the_optimism_of_the_model_and_the_comparator_none():
    ladder, risk = competing(1, 1500)
    plan = prs.bootstrap_plan(10, seed=1)
    apparent, corrected = (
        prs.assess_comparator(ladder, risk, 5, [0.1, 0.2], validation=v) for v in (None, plan)
    )
    own = prs.assess_all(ladder, 5, [0.1, 0.2], validation=plan, measures=list(MEASURES))
    assert last_rows(corrected, "models") == last_rows(apparent, "models")
    expected = np.subtract(last_rows(own, "models"), last_rows(apparent, "models"))
    assert last_rows(corrected, "pairs", "delta_") == pytest.approx(expected)
    before, after = (result.discrimination.pairs.iloc[-1] for result in (apparent, corrected))
    assert after["delta_auc_upper"] - after["delta_auc"] == pytest.approx(1.96 * before["delta_auc_se"])
    assert (before["evaluation"], after["evaluation"]) == ("apparent", "optimism-corrected")


def test_bad_risks_and_names_are_refused(gbsg):
    ladder, risk, external = gbsg
    for values, name, message in [
        (100 * risk, "index", "Divide percentages"),
        (risk.fillna(-1), "index", "from 0 to 1"),
        (risk * np.nan, "index", "No person has"),
        (risk[:10], "index", "one value"),
        (risk, "base", "another `name`"),
    ]:
        with pytest.raises(prs.PrsladderError, match=message):
            prs.assess_comparator(ladder, values, 5, newdata=external, name=name)
