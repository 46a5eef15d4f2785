"""Recalibration against R (tests/r/transport.R), and against a simulated truth."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prsladder as prs
from prsladder.survival.streams import bootstrap_indices

COLUMNS = {"id": "id", "status": "status", "age_at_diagnosis": "age_dx", "age_at_exit": "age_exit"}
NET_RISKS = {
    ("event", "baseline"): [0.23329922209, 0.07964749195, 0.08638102050],
    ("event", "slope"): [0.19875151776, 0.08859490644, 0.09411641664],
    ("competing", "baseline"): [0.6499673233, 0.4813038372, 0.9693830093],
    ("competing", "slope"): [0.6499814719, 0.4824351644, 0.9684821215],
}


@pytest.fixture(scope="module")
def mgus():
    data = pd.read_csv(Path(__file__).parents[2] / "reports/data/mgus2/data.csv").dropna()
    codes = {"censored": 0, "event": 1, "competing": 2}
    with warnings.catch_warnings(action="ignore", category=prs.PrsladderWarning):
        there = prs.prs_cohort(
            data[data["id"] % 2 == 1],
            **COLUMNS,
            status_codes=codes,
            scores=["mspike", "hgb"],
            covariates=["sex"],
        )
        return prs.fit_ladder(there, spline_df={}), prs.prs_cohort(data[data["id"] % 2 == 0], reference=there)


@pytest.mark.parametrize(("event", "method"), NET_RISKS)
def test_each_causes_risks_are_those_of_r(mgus, event, method):
    model = prs.recalibrate(*mgus, method).full_model
    risks = prs.predict_risk(model, mgus[1].data[:3], 10, event, competing=False)
    assert risks == pytest.approx(NET_RISKS[event, method], rel=1e-6)


def test_the_slopes_are_those_of_r(mgus):
    slopes = prs.recalibrate(*mgus, "slope").slopes.query("model == 'mspike+hgb'")
    expected = [[0.7484189660, 0.1826145811], [0.99300849542, 0.07015082291]]
    assert slopes[["slope", "slope_se"]].to_numpy() == pytest.approx(np.array(expected), rel=1e-6)
    assert prs.recalibrate(*mgus).slopes.empty


def site(seed, rate, effect, n=8000, reference=None):
    random = np.random.default_rng(seed)
    score, age = random.normal(size=n), random.uniform(40, 70, n)
    time, end = random.exponential(1 / (rate * np.exp(effect * score))), random.uniform(6, 15, n)
    data = pd.DataFrame(
        {"id": np.arange(n) + seed * n, "status": (time < end) * 1, "age_dx": age, "prs": score}
    )
    data["age_exit"] = age + np.minimum(time, end)
    if reference is not None:
        return prs.prs_cohort(data, reference=reference)
    return prs.prs_cohort(data, **COLUMNS, scores=["prs"])


@pytest.mark.slow
def test_a_recalibrated_export_fits_a_third_site_like_the_second(tmp_path):
    export = prs.export_ladder(prs.fit_ladder(site(1, 0.02, 0.8), spline_df={}))
    second = site(2, 0.05, 0.4, reference=export)
    prs.export_ladder(prs.recalibrate(export, second, "slope")).save(tmp_path / "model.json")
    passed_on = prs.load_export(tmp_path / "model.json")
    before, after = (
        prs.assess_calibration(models, 5, newdata=site(3, 0.05, 0.4, reference=models)).models.iloc[-1]
        for models in (export, passed_on)
    )
    assert before["oe_risk_ratio"] > 1.7 and before["slope"] == pytest.approx(0.5, abs=0.1)
    assert after[["oe_risk_ratio", "slope"]].tolist() == pytest.approx([1, 1], abs=0.12)
    assert passed_on.full_model.term_means == pytest.approx(export.full_model.term_means)


def test_the_bootstrap_repeats_only_the_recalibration(mgus):
    plan = prs.bootstrap_plan(10, seed=1)
    recalibrated = prs.recalibrate(*mgus, "slope")
    shrinkage = prs.assess_calibration(recalibrated, 10, validation=plan).shrinkage.iloc[-1]["slope"]
    whole = recalibrated.slopes.query("model == 'mspike+hgb' and event == 'event'")["slope"].iloc[0]
    slopes = []
    for replicate in range(1, 11):
        drawn = mgus[1].data.iloc[bootstrap_indices(1, len(mgus[1].data), replicate)]
        found = prs.recalibrate(mgus[0], replace(mgus[1], data=drawn), "slope").slopes
        slopes.append(found.query("model == 'mspike+hgb' and event == 'event'")["slope"].iloc[0])
    assert shrinkage == pytest.approx(np.mean(whole / np.array(slopes)), rel=1e-5)
