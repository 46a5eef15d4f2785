"""Cross-validation of small studies, and the replicates and horizons that a study must not lose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.assess.cross_validation import CrossValidation
from tests.cohorts import COMPETING, RECRUITED, cohort_of

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")


def noise(seed, n=400, n_covariates=10, closed=False):
    """Nothing predicts the event. In a `closed` study the first covariate fixes much of the follow-up."""
    random = np.random.default_rng(seed)
    covariates = {f"x{k}": random.normal(size=n) for k in range(n_covariates)}
    end = (
        np.maximum(random.normal(10, 4, n) + 3 * covariates["x0"], 0.2)
        if closed
        else random.uniform(8, 16, n)
    )
    times, age = np.array([end, random.exponential(25, n)]), random.uniform(40, 70, n)
    data = {"IID": range(n), "age_at_diagnosis": age, "age_at_exit": age + times.min(axis=0), **covariates}
    return pd.DataFrame(data | {"exit_status": times.argmin(axis=0), "score": random.normal(size=n)})


def ladder_of(data, **rules):
    return prsladder.fit_ladder(
        cohort_of(data, scores=["score"], covariates=list(data.filter(regex="^x")), **rules)
    )


@pytest.mark.slow
@pytest.mark.parametrize("closed", [False, True])
def test_a_useless_model_loses_its_optimism(closed):
    """The mean of 60 studies has an error of about 0.006, and the difference of the two means one of 0.002."""
    aucs = {"auto": [], "bootstrap": []}
    for seed in range(60):
        ladder = ladder_of(noise(seed, closed=closed)).keeping(["base", "score"])
        for correction, found in aucs.items():
            plan = prsladder.bootstrap_plan(10, seed, "none", correction=correction, lenient=True)
            found.append(
                prsladder.assess_discrimination(ladder, 10, validation=plan, jobs=1).models["auc"][1]
            )
    assert abs(np.mean(aucs["auto"]) - 0.5) < 0.014
    assert np.mean(aucs["bootstrap"]) - np.mean(aucs["auto"]) > 0.02


def test_cross_validation_equals_refits_without_each_fold(monkeypatch):
    data = noise(1, n_covariates=2).assign(time=lambda d: d["age_at_exit"] - d["age_at_diagnosis"])
    data, folds = data.sort_values("time", ignore_index=True), np.arange(400) % 10
    monkeypatch.setattr(CrossValidation, "_folds", lambda self, repeat: folds)
    risks = np.empty(len(data))
    for fold in range(10):
        refit = ladder_of(data[folds != fold])
        held_out = prsladder.prs_cohort(data[folds == fold], reference=refit.cohort)
        risks[folds == fold] = prsladder.predict_risk(refit.models["score"], held_out.data, 5)
    case = (data["exit_status"] == 1) & (data["time"] <= 5)  # nobody is censored by then
    plan = prsladder.bootstrap_plan(2, 1, correction="cross-validation")
    found = prsladder.assess_discrimination(ladder_of(data), 5, validation=plan)
    assert_allclose(found.models["brier"][1], ((case - risks) ** 2).mean(), rtol=1e-7)
    apparent = prsladder.assess_discrimination(ladder_of(data), 5).models
    optimism = found.optimism.set_index("measure")
    added = optimism.loc["auc", "optimism"].to_numpy() ** 2 / [5, 6]  # the models' coefficients
    assert_allclose(found.models["auc_se"] ** 2, apparent["auc_se"] ** 2 + added)
    assert found.pairs["delta_auc_se"][0] ** 2 > added[1]


@pytest.mark.parametrize(
    ("n", "n_covariates", "correction"),
    [
        (400, 2, "bootstrap"),
        (120, 2, "cross-validation"),
        (700, 10, "cross-validation"),
        (1200, 10, "bootstrap"),
    ],
)
def test_the_events_per_coefficient_pick_the_correction(n, n_covariates, correction):
    found = prsladder.assess_discrimination(
        ladder_of(noise(1, n, n_covariates)), 5, validation=prsladder.bootstrap_plan(2, 1)
    )
    assert found.settings.validation.correction == correction


def test_a_lenient_plan_keeps_the_replicates_of_a_prevalent_cohort():
    data = noise(2, 1500, 1)
    wait = np.random.default_rng(2).gamma(2, 3, len(data))
    data = data.assign(
        age_at_recruitment=data["age_at_diagnosis"] + wait, age_at_exit=data["age_at_exit"] + wait
    )
    used = {}
    for lenient in (False, True):
        plan = prsladder.bootstrap_plan(20, 1, lenient=lenient)
        found = prsladder.assess_discrimination(ladder_of(data, **RECRUITED), 10, validation=plan)
        used[lenient] = found.settings.replicates["n_boot_used"][0]
    assert used[False] < 12 and used[True] == 20 and found.models["auc"].notna().all()


def test_persons_followed_to_a_common_end_are_event_free_at_it():
    data = noise(3, 800, 1)
    longer = data.assign(age_at_exit=data["age_at_exit"] + 9 * (data["exit_status"] == 0))
    late = longer["age_at_exit"] > longer["age_at_diagnosis"] + 10

    def ending_at(years):
        exit = longer["age_at_exit"].mask(late, longer["age_at_diagnosis"] + years)
        return ladder_of(longer.assign(age_at_exit=exit, exit_status=longer["exit_status"].mask(late, 0)))

    assert prsladder.horizon_support(ending_at(10).cohort, [10, 10.1])["supported"].tolist() == [True, False]
    found, expected = (prsladder.assess_all(ending_at(years), 10, 0.3) for years in (10, 11))
    for topic in ("discrimination", "concordance", "calibration", "thresholds"):
        pd.testing.assert_frame_equal(
            getattr(found, topic).models, getattr(expected, topic).models, atol=1e-7
        )


def test_a_missing_ici_has_its_reason():
    data = noise(4, 600, 1).assign(x0=lambda d: d["x0"] > 0, age_at_diagnosis=50.0, score=0.0)
    data["age_at_exit"] = 50 + np.random.default_rng(4).uniform(1, 20, len(data))
    ladder = ladder_of(noise(4, 600, 1).assign(x0=data["x0"]))
    with pytest.warns(
        prsladder.PrsladderWarning, match="ICI are missing for base at 5, score at 5: too many persons"
    ):
        found = prsladder.assess_calibration(
            ladder, 5, newdata=prsladder.prs_cohort(data, reference=ladder.cohort)
        )
    assert found.models["ici"].isna().all() and len(found.notes) == 1


def test_one_early_competing_event_does_not_blank_the_ici():
    data = noise(5, 800, 1)
    time = data["age_at_exit"] - data["age_at_diagnosis"]
    data.loc[(data["exit_status"] == 0) & (data.index % 3 == 0), "exit_status"] = 2  # all after 8 years
    risks = prsladder.predict_risk(
        (ladder := ladder_of(data, **COMPETING)).models["score"], ladder.cohort.data, 5
    )
    data.loc[np.argmax(risks * (time < 5)), "exit_status"] = 2
    persons = prsladder.prs_cohort(data[(risks <= (risks * (time < 5)).max())], reference=ladder.cohort)
    assert prsladder.assess_calibration(ladder, 5, newdata=persons).models["ici"].notna().all()


def test_a_lenient_refit_does_without_a_carrier_flag_that_it_cannot_estimate():
    data = noise(6, 600, 1)
    carriers = [*data.index[data["exit_status"] == 0][:6], data.index[data["exit_status"] == 1][0]]
    ladder = ladder_of(data.assign(x1=data.index.isin(carriers) * 1.0))
    found = {
        lenient: prsladder.assess_calibration(
            ladder, 10, validation=prsladder.bootstrap_plan(30, 1, lenient=lenient)
        )
        for lenient in (False, True)
    }
    assert [each.settings.replicates["n_boot_used"][0] for each in found.values()] == [
        pytest.approx(19, abs=5),
        30,
    ]
    assert found[True].models["slope"].notna().all()
