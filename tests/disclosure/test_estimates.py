"""Studies made so that an estimate would give a hidden count back. It does so only where it is not protected."""

import numpy as np
import pytest

from prsladder import bootstrap_plan, simulate_prs_data
from prsladder.study.analysis import assessment
from tests.disclosure import inference
from tests.disclosure.cohorts import COMPETING, analysed, plan_for, with_only_counts_protected

pytestmark = pytest.mark.slow


def with_level(data, sizes):
    """The town Zennor gets this many censored persons, events and competing events."""
    data = data.assign(town="Aton")
    for status, size in enumerate(sizes):
        data.loc[data.index[data["exit_status"] == status][:size], "town"] = "Zennor"
    return data


def persons(**keys):
    return simulate_prs_data(900, 2, {"onset": 1.3}, competing_risk=0.2, **keys)


def deaths_beside_few_censored_and_few_events():
    data = with_level(persons(), (4, 3, 18))
    return data, plan_for(data, COMPETING | {"covariates": ["town"]}, parts=["hazard_ratios"])


def subgroup_with_few_events():
    data = with_level(persons(), (40, 5, 12))
    return data, plan_for(
        data, COMPETING, subgroups=["town"], horizons=[10], parts=["performance", "subgroups"]
    )


def rare_subgroup_without_censoring():
    data = simulate_prs_data(900, 2, {"onset": 1.3}, end_year=2200)
    data["town"] = np.r_[["Zennor"] * 4, np.where(np.arange(896) % 3, "Aton", "Beeton")]
    return data, plan_for(data, subgroups=["town"], horizons=[5], parts=["performance", "subgroups"])


def level_with_one_event():
    data = with_level(persons(), (40, 1, 12))
    keys = {"validation": {"n_boot": 10}, "horizons": [10], "parts": ["performance"]}
    return data, plan_for(data, COMPETING | {"covariates": ["town"]}, **keys)


def horizon_just_before_the_last_events():
    data = simulate_prs_data(400, 2, {"onset": 1.3}, end_year=2200)
    data.loc[data["time_to_exit"] > 12, "exit_status"] = 0
    data["age_at_exit"] = data["age_at_diagnosis"] + np.minimum(data["time_to_exit"], 12)
    horizon = round(np.sort(data.loc[data["exit_status"] == 1, "time_to_exit"])[-4], 2)
    return data, plan_for(data, horizons=[horizon], parts=["performance"])


@pytest.mark.parametrize(
    ("study", "infer"),
    [
        (deaths_beside_few_censored_and_few_events, inference.from_the_error_of_a_coefficient),
        (subgroup_with_few_events, inference.from_the_scaled_brier_score),
        (rare_subgroup_without_censoring, inference.from_the_digits_of_a_concordance),
        (level_with_one_event, inference.from_failed_replicates),
        (horizon_just_before_the_last_events, inference.from_the_digits_of_an_auc),
    ],
)
def test_the_inference_fails_only_because_the_estimate_is_protected(study, infer, monkeypatch):
    # A study's own refits survive a level without events. Under R's rule they fail, which the gate must hide.
    monkeypatch.setattr(assessment, "bootstrap_plan", lambda lenient, **plan: bootstrap_plan(**plan))
    analysis = analysed(*study())
    assert list(infer(analysis.exact, with_only_counts_protected(analysis), 10))
    assert inference.inferred(analysis.exact, analysis.protected, 10) == []


def test_the_smooth_decision_curve_starts_at_that_of_treating_all_with_or_without_validation():
    data = simulate_prs_data(900, 2, {"onset": 1.3}, baseline_risk=0.15, end_year=2200)
    plain, validated = (
        analysed(data, plan_for(data, horizons=[5], parts=["performance"], validation=validation))
        for validation in ("none", {"n_boot": 4})
    )
    curve = plain.exact["net_benefit_smooth"]
    risk, first = plain.exact["calibration_models"]["observed_risk"][0], curve.iloc[0]
    assert first["net_benefit"] == pytest.approx(
        (risk - first["threshold"]) / (1 - first["threshold"]), rel=0.03
    )
    assert np.allclose(validated.exact["net_benefit_smooth"]["net_benefit"], curve["net_benefit"])
