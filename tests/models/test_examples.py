"""The examples of the R package's manual, in Python. Those of the tables and figures are under tests/display."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import prsladder as pl
from tests.cohorts import COMPETING, FULL, RECRUITED, SCORES, cohort_of

PLAN = pl.bootstrap_plan(n_boot=20, seed=1)
THREE = SCORES | {"outcome": "outcome_score"}
PERSONS = pd.DataFrame(
    {
        "age_at_diagnosis": [48, 55, 61],
        "age_now": [49, 57.5, 67],
        "onset_score": [-1, 0, 2],
        "progression_score": [0.5, 1, -0.3],
    }
).assign(sex=["Male", "Female", "Female"])


@pytest.fixture(scope="module")
def data():
    return pl.simulate_prs_data(n=2000, seed=1)


@pytest.fixture(scope="module")
def ladder(data):
    return pl.fit_ladder(cohort_of(data, covariates="sex"))


@pytest.fixture(scope="module")
def external(ladder):
    return pl.prs_cohort(pl.simulate_prs_data(n=2000, seed=2, id_prefix="E"), reference=ladder.cohort)


def covers(table, term, truth):
    row = table[table["term"] == term].iloc[-1]
    return abs(row["estimate"] - np.log(truth)) < 3 * row["se"]


def test_assess_calibration(ladder, external):
    found = pl.assess_calibration(ladder, horizons=[5, 10], groups=5, newdata=external)
    assert (
        found.models["oe_ratio"].between(0.8, 1.2).all() and len(found.groups.query("model == @FULL")) == 10
    )
    corrected = pl.assess_calibration(ladder, horizons=10, validation=PLAN)
    assert 0.8 < corrected.shrinkage["slope"].iloc[-1] < 1 and len(corrected.curve) == 4 * 2 * 200


def test_assess_discrimination_bootstrap_plan_and_the_three_modes(ladder, external):
    modes = [
        pl.assess_discrimination(ladder, 10, [(FULL, "onset")], **mode)
        for mode in ({}, {"validation": PLAN}, {"newdata": external})
    ]
    stacked = (
        pd.concat([mode.models for mode in modes]).query("model == @FULL").set_index("evaluation")["auc"]
    )
    assert stacked["apparent"] > stacked["optimism-corrected"] > 0.55 < stacked["external"]
    assert modes[2].pairs["delta_auc_lower"].item() > 0 and len(modes[1].optimism) == 3 * 4 + 2


def test_assess_net_benefit_and_thresholds(ladder, external):
    benefit = pl.assess_net_benefit(
        ladder, 10, np.arange(1, 9) * 0.05, pairs=[(FULL, "onset")], newdata=external
    )
    assert (
        benefit.models["net_benefit"][0] == approx(benefit.treat_all["net_benefit"][0])
        and len(benefit.pairs) == 8
    )
    found = pl.assess_thresholds(ladder, 10, [0.2, 0.4], pairs=[(FULL, "onset")], newdata=external)
    assert (
        found.models.query("model == @FULL")["sensitivity"].is_monotonic_decreasing and len(found.pairs) == 1
    )
    corrected = pl.assess_thresholds(ladder, 10, 0.2, pairs=[(FULL, "onset")], validation=PLAN).models.iloc[
        -1
    ]
    assert corrected["ppv_lower"] < corrected["ppv"] < corrected["ppv_upper"]


def test_assess_stability(ladder):
    models = pl.assess_stability(ladder, horizons=[5, 10], validation=PLAN).models
    assert models.eval("0 < mape_mean < mape_max < 0.2").all() and len(models) == 8


def test_check_design_and_check_entry(data):
    cohort = cohort_of(data, **RECRUITED)
    checks = pl.check_design(cohort)
    assert (
        checks.tests["df"].tolist() == [2, 4, 3]
        and pl.fit_ladder(cohort, design=checks.design).design == checks.design
    )
    assert abs(pl.check_entry(cohort)["z"].item()) < 3


def test_compare_ladder():
    ladder = pl.fit_ladder(
        cohort_of(pl.simulate_prs_data(n=2000, seed=1, score_correlation=0.3), scores=THREE)
    )
    primary = pl.compare_ladder(ladder, pairs=[(FULL, "onset"), ("progression+outcome", "outcome")])
    assert primary["added"].tolist() == ["progression"] * 2 and (primary["p_value"] < 1e-4).all()
    assert primary["delta_aic"].tolist() == approx(2 - primary["chisq"])


def test_cumulative_risk_and_horizon_support(ladder):
    quartiles = pl.cumulative_risk(ladder.cohort, "progression", times=[5, 10], groups=4)
    assert (
        quartiles.risks["difference_lower"].iloc[-1] > 0
        and quartiles.time_lost["rmtl_difference"].iloc[-1] > 0
    )
    assert (
        pl.cumulative_risk(ladder.cohort, "progression", times=[2, 5], cut_probs=0.95).risks["n"].tolist()
        == [1900] * 2 + [100] * 2
    )
    assert pl.cumulative_risk(ladder.cohort, None, times=[5, 10]).risks["risk"][1] == approx(0.31, abs=0.03)
    assert pl.horizon_support(ladder.cohort, [5, 10, 20, 22.5])["supported"].tolist() == [
        True,
        True,
        True,
        False,
    ]


def test_export_ladder_and_describe_case_mix(ladder, tmp_path):
    pl.export_ladder(ladder).save(tmp_path / "model.json")
    imported, other = (
        pl.load_export(tmp_path / "model.json"),
        pl.simulate_prs_data(n=2000, seed=2, id_prefix="E"),
    )
    assert imported.models["progression"].baseline["efron"][0] == 0 and "min_cell_count: 10" in repr(imported)
    calibration = pl.assess_calibration(
        imported, horizons=10, newdata=pl.prs_cohort(other, reference=imported)
    )
    assert calibration.models["oe_ratio"].between(0.85, 1.15).all()
    shifted = pl.prs_cohort(
        other.assign(progression_score=0.5 + 1.5 * other["progression_score"]), reference=imported
    )
    mix = pl.describe_case_mix(imported, shifted)
    assert mix["lp_sd_ratio"][2] > 1.3 and mix["lp_mean_difference"][2] > 0.05
    pd.testing.assert_frame_equal(mix, pl.describe_case_mix(ladder, shifted))


def test_fit_ladder(data):
    cohort = cohort_of(data, covariates=["sex", "PC1", "PC2", "birth_year"])
    assert covers(pl.fit_ladder(cohort).summary(), "progression", 1.3)
    flexible = pl.fit_ladder(cohort, spline_df={"age_t1": 3, "birth_year": 3})
    assert flexible.models[FULL].formula.endswith(
        "natural_spline(birth_year, df = 3) + natural_spline(age_t1, df = 3)"
    )


def test_predict_risk_and_prediction_data(data):
    cohort = cohort_of(data, covariates="sex", **RECRUITED)
    full, later = (
        pl.fit_ladder(cohort).models[FULL],
        pl.prediction_data(PERSONS, cohort, age_at_entry="age_now"),
    )
    assert later["start"].tolist() == [1, 2.5, 6] and set(later["t1_status"]) == {"prevalent"}
    followed = pl.prediction_data(PERSONS, cohort, age_at_entry="age_now", t1_status="incident")
    assert pl.predict_risk(full, followed, 5).tolist() == pl.predict_risk(full, later, 5).tolist()
    assert (pl.predict_risk(full, pl.prediction_data(PERSONS, cohort), 5) > 0.05).all()
    with_death = cohort_of(pl.simulate_prs_data(n=2000, seed=1, competing_risk=0.2), **COMPETING)
    full, rows = pl.fit_ladder(with_death).models[FULL], with_death.data[:5]
    assert (pl.predict_risk(full, rows, 5) < pl.predict_risk(full, rows, 5, competing=False)).all()
    assert pl.predict_risk(full, rows, 5, event="competing") == approx(0.09, abs=0.04)


def test_prs_cohort_and_its_summary(data, external, ladder):
    recruited = cohort_of(data, **RECRUITED)
    assert recruited.n_excluded["historical"] == 2000 - recruited.summary().counts["n"][0] > 0
    pd.testing.assert_frame_equal(external.scores, ladder.cohort.scores)


def test_standardized_risk(ladder):
    assert (
        pl.standardized_risk(ladder, "progression", times=[5, 10])
        .risks.query("time == 10")["risk"]
        .is_monotonic_increasing
    )
    ratio = pl.standardized_risk(ladder, "progression", times=10, model=FULL, reference=0.5).risks["ratio"]
    assert ratio[0] < 1 < ratio[2]


def test_simulated_hazard_ratios_are_recovered(data):
    assert data.shape == (2000, 19) and data["IID"][0] == "S0001"
    summary = pl.fit_ladder(cohort_of(data, scores=THREE, **RECRUITED)).summary()
    assert all(
        covers(summary, *truth) for truth in {"onset": 1.1, "progression": 1.3, "outcome": 1.15}.items()
    )
    null = pl.simulate_prs_data(
        n=5000, seed=2, hazard_ratios={"onset": 1, "progression": 1.4}, score_correlation=0.5
    )
    summary = pl.fit_ladder(cohort_of(null, **RECRUITED)).summary()
    assert summary["hr_lower"][0] > 1 and covers(summary, "onset", 1)
    by_age = pl.simulate_prs_data(
        n=5000, seed=6, covariate_hazard_ratios={"age_at_diagnosis": 1.04, "sex": 0.7}
    )
    terms = pl.fit_ladder(
        cohort_of(by_age, scores=THREE, covariates="sex", **RECRUITED), spline_df=None
    ).coefficients
    assert covers(terms, "age_t1", 1.04) and covers(terms, "sexFemale", 0.7)


def test_simulated_deaths_and_the_true_risk():
    settings = {"n": 50_000, "seed": 3, "competing_risk": 0.2, "competing_hazard_ratios": {"onset": 1.2}}
    short, long = pl.simulate_prs_data(**settings), pl.simulate_prs_data(**settings, end_year=2100)
    assert short["true_risk"].equals(long["true_risk"]) and set(
        short.query("not recruited")["exit_status"]
    ) == {2}
    assert long.eval("exit_status == 1 and time_to_exit <= 10").mean() == approx(
        long["true_risk"].mean(), abs=0.006
    )
    assert pl.simulate_prs_data(1000, 5, baseline_risk=0.4, id_prefix="E")["true_risk"].mean() == approx(
        0.41, abs=0.02
    )


def test_a_simulated_effect_of_recruitment():
    settings = {"n": 10_000, "seed": 4, "hazard_ratios": {"prs": 1.3}}
    plain, changed = (
        pl.simulate_prs_data(**settings, **effect)
        for effect in ({}, {"prevalent_hazard_ratio": 1.5, "duration_hazard_ratio": 1.1})
    )
    assert set(plain.loc[plain["time_to_exit"] != changed["time_to_exit"], "recruitment_status"]) == {
        "prevalent"
    }
    cohort = cohort_of(changed, scores={"prs": "prs_score"}, **RECRUITED)
    terms = pl.fit_ladder(cohort, design="t1_entry").coefficients
    assert covers(terms, "t1_statusprevalent", 1.5) and covers(terms, "t1_duration", 1.1)
    volunteers = pl.simulate_prs_data(**settings, prevalent_hazard_ratio=0.5, prevalent_effect_years=3)
    assert pl.check_design(pl.prs_cohort(volunteers, reference=cohort)).design == "index"
