"""The measures beside brute force, numerical derivatives and a known truth; and what must not change them."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.assess.concordance import ConcordanceMeasure
from prsladder.assess.curve import CoxSmoother, _fewer_steps
from prsladder.assess.discrimination import DiscriminationMeasure
from prsladder.assess.net_benefit import NetBenefitMeasure
from prsladder.assess.thresholds import ThresholdMeasure
from prsladder.survival.incidence import cumulative_incidence
from tests.cohorts import (
    COMPETING,
    FULL,
    RECRUITED,
    TWO_MODELS,
    GivenRisks,
    biobank,
    biobank_ladder,
    cohort_of,
    sample_of,
)

WEIGHTED = [
    DiscriminationMeasure(TWO_MODELS),
    *(kind(TWO_MODELS, [0.3, 0.6]) for kind in (ThresholdMeasure, NetBenefitMeasure)),
]


def tied_persons(seed, n=70):
    random = np.random.default_rng(seed)
    return (
        random.integers(1, 9, n),
        random.integers(0, 3, n),
        random.integers(0, 2, n),
        random.random((2, n)).round(1),
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("measure", WEIGHTED, ids=type)
def test_errors_are_those_of_numerical_derivatives(seed, measure):
    time, state, stratum, risks = tied_persons(seed)
    n, sample = len(time), sample_of(time, state, 5, stratum=stratum)

    def nudged(step):
        return measure.estimates(GivenRisks(*risks), sample_of(time, state, 5, 100_000 + step, stratum))

    pairs = [(nudged(step), nudged(-step)) for step in np.eye(n)]
    for name, se in measure.errors(GivenRisks(*risks), sample, nudged(np.zeros(n))).items():
        influence = np.array([n * (up[name] - down[name]) / 2e-5 for up, down in pairs])
        assert_allclose(se, influence.std(axis=0, ddof=1) / np.sqrt(n), rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("measure", [*WEIGHTED, ConcordanceMeasure(TWO_MODELS)], ids=type)
def test_counts_equal_repeated_rows(seed, measure):
    time, state, stratum, risks = tied_persons(seed)
    counts = np.random.default_rng(seed).poisson(1, len(time))
    rows = np.repeat(np.arange(len(time)), counts)
    weighted = measure.estimates(GivenRisks(*risks), sample_of(time, state, 5, counts, stratum))
    repeated = measure.estimates(
        GivenRisks(*risks[:, rows]), sample_of(time[rows], state[rows], 5, None, stratum[rows])
    )
    for name, values in weighted.items():
        assert_allclose(values, repeated[name], atol=1e-13, err_msg=name)


@pytest.mark.parametrize("seed", range(3))
def test_auc_and_concordance_equal_all_pairs(seed):
    time, state, stratum, risks = tied_persons(seed)
    evaluated = _, sample = GivenRisks(*risks), sample_of(time, state, 5, stratum=stratum)
    wins, case = (np.sign(np.subtract.outer(risks[0], risks[0])) + 1) / 2, (state == 1) & (time <= 5)
    auc = np.average(wins, weights=np.outer(sample.weights * case, sample.weights * ~case))
    assert DiscriminationMeasure(TWO_MODELS).estimates(*evaluated)["auc"][0] == pytest.approx(auc)
    outlasts = (time > time[:, None]) | (time == time[:, None]) & (state == 0) | (state == 2)
    assert ConcordanceMeasure(TWO_MODELS).estimates(*evaluated)["concordance"][0] == pytest.approx(
        wins[case[:, None] & outlasts].mean()
    )


def tables(data):
    ladder = prsladder.fit_ladder(cohort_of(data, covariates=["sex", "PC1"], **COMPETING, **RECRUITED))
    found = prsladder.assess_all(ladder, [4, 9], [0.2, 0.3], groups=4)
    measures = found.measures
    risk = prsladder.cumulative_risk(ladder.cohort, "onset", 5, 3)
    others = [
        ladder.table.drop(columns="scores"),
        ladder.coefficients,
        risk.risks,
        risk.time_lost,
        found.calibration.groups,
    ]
    return [*others, prsladder.check_entry(ladder.cohort), *(measure.models for measure in measures)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.sample(frac=1, random_state=1),
        lambda data: data.assign(
            onset_score=data["onset_score"] * 1e-8, progression_score=data["progression_score"] * 1e4 + 7
        ),
        lambda data: data.assign(PC1=data["PC1"] + 1950),
    ],
    ids=["row order", "scale of a score", "shift of a covariate"],
)
def test_nothing_depends_on(seed, change):
    data = biobank(900, seed)
    for before, after in zip(tables(data), tables(change(data)), strict=True):
        pd.testing.assert_frame_equal(before, after, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("strata", [1, 2])
def test_the_curve_recovers_a_known_miscalibration_under_competing_events(strata):
    random, n = np.random.default_rng(5), 150_000
    score = random.normal(size=n)
    a, b = 0.04 * np.exp(0.5 * score), 0.05 * np.exp(-0.3 * score)
    truth = a / (a + b) * -np.expm1(-5 * (a + b))
    predicted = -np.expm1(-5 * 0.07 * np.exp(0.9 * score))  # too high, too extreme, and blind to deaths
    stratum = (random.random(n) < 0.5 * (strata - 1)).astype(np.uint8)
    times = np.array(
        [random.uniform(0, 12 + 8 * stratum), random.exponential(1 / a), random.exponential(1 / b)]
    )
    smoother = CoxSmoother(sample_of(times.min(axis=0), times.argmin(axis=0), 5, stratum=stratum))
    x = smoother.transform(predicted)
    observed = smoother.fit(x, np.argsort(predicted), None).at(x[smoother.persons])
    truth, predicted = truth[smoother.persons], predicted[smoother.persons]
    assert np.abs(observed - truth).mean() < 0.003
    assert np.abs(observed - predicted).mean() == pytest.approx(np.abs(truth - predicted).mean(), abs=0.003)
    assert np.abs(truth - predicted).mean() > 0.15


def test_a_right_model_has_a_small_ici_and_a_wrong_one_a_large():
    ladder = prsladder.fit_ladder(cohort_of(biobank(30_000), **COMPETING))
    truths = {risk: biobank(30_000, 2, baseline_risk=risk) for risk in (0.3, 0.45)}
    shift = (truths[0.45]["true_risk"] - truths[0.3]["true_risk"]).mean()
    right, wrong = (
        prsladder.assess_calibration(
            ladder, 10, newdata=prsladder.prs_cohort(data, reference=ladder.cohort)
        ).models.iloc[-1]
        for data in truths.values()
    )
    assert right["ici"] < 0.012 and wrong["ici"] == pytest.approx(shift, abs=0.012)
    assert wrong["e50"] < wrong["e90"] and wrong["oe_ratio_lower"] > 1.5


@pytest.mark.parametrize("mode", ["apparent", "optimism-corrected", "external"])
def test_assess_all_equals_each_function(mode):
    ladder, pairs = biobank_ladder(), [(FULL, "onset")]
    given = {
        "apparent": {},
        "optimism-corrected": {"validation": prsladder.bootstrap_plan(4, 2, "two-stage", 2)},
        "external": {"newdata": prsladder.prs_cohort(biobank(900, 2), reference=ladder.cohort)},
    }[mode]
    found = prsladder.assess_all(ladder, [9, 4], [0.2, 0.3], pairs, **given)
    alone = {
        "discrimination": prsladder.assess_discrimination(ladder, [9, 4], pairs, **given),
        "concordance": prsladder.assess_concordance(ladder, [9, 4], pairs, **given),
        "calibration": prsladder.assess_calibration(ladder, [9, 4], **given),
        "thresholds": prsladder.assess_thresholds(ladder, [9, 4], [0.2, 0.3], pairs, **given),
        "net_benefit": prsladder.assess_net_benefit(ladder, [9, 4], [0.2, 0.3], pairs, **given),
    } | ({"stability": prsladder.assess_stability(ladder, [9, 4], **given)} if "validation" in given else {})
    for name, result in alone.items():
        assert result.settings.evaluation == mode and result.models["horizon"].unique().tolist() == [9, 4]
        for field in fields(result):
            if isinstance(getattr(result, field.name), pd.DataFrame):
                pd.testing.assert_frame_equal(
                    getattr(getattr(found, name), field.name), getattr(result, field.name), check_exact=True
                )


def test_counts_add_up_and_a_subgroup_equals_its_own_cohort():
    ladder = biobank_ladder()
    women = (ladder.cohort.data["sex"] == "Female").to_numpy()
    within = prsladder.assess_all(ladder, 9, 0.25, persons=women)
    with pytest.warns(prsladder.PrsladderWarning, match=f"{women.sum()} id.* also in the development cohort"):
        apart = prsladder.assess_all(
            ladder,
            9,
            0.25,
            newdata=prsladder.prs_cohort(biobank().query("sex == 'Female'"), reference=ladder.cohort),
        )
    for name, columns in {
        "discrimination": ["n", "auc", "auc_se"],
        "calibration": ["oe_ratio", "slope", "ici"],
    }.items():
        assert_allclose(
            getattr(within, name).models[columns], getattr(apart, name).models[columns], rtol=1e-7
        )
    counts, above = within.thresholds.counts.iloc[0], within.thresholds.threshold_counts
    assert counts["n_events":].sum() == counts["n"] == women.sum() - counts["n_removed"]
    assert_allclose(above["n_above"] / counts["n"], within.thresholds.models["above"])


@pytest.mark.parametrize(
    "validation", [None, prsladder.bootstrap_plan(2, 1), prsladder.bootstrap_plan(2, 1, "two-stage", 2)]
)
def test_with_no_supported_horizon_every_table_is_empty_with_its_columns(validation):
    with pytest.warns(prsladder.PrsladderWarning, match="horizon 0.01, 60 is left out"):
        empty = prsladder.assess_all(biobank_ladder(), [0.01, 60], 0.2, validation=validation)
    usual = prsladder.assess_all(biobank_ladder(), 5, 0.2, validation=validation)
    for measure in (field.name for field in fields(usual) if getattr(usual, field.name)):
        for name, table in vars(getattr(empty, measure)).items():
            if isinstance(table, pd.DataFrame):
                assert list(table) == list(getattr(getattr(usual, measure), name)), (measure, name)
                assert "horizon" not in table or table["horizon"].isna().all(), (measure, name)
    pd.testing.assert_frame_equal(
        empty.calibration.shrinkage, usual.calibration.shrinkage
    )  # it has no horizon


def test_warnings_of_tied_risks_and_of_a_lost_stratum():
    data = biobank(competing_risk=0)
    coarse = cohort_of(
        data.assign(
            age_at_diagnosis=50 + data.index % 2, age_at_exit=50 + data.index % 2 + data["time_to_exit"]
        )
    )
    with pytest.warns(prsladder.PrsladderWarning, match="fewer than 10 calibration groups for base at 5"):
        found = prsladder.assess_calibration(prsladder.fit_ladder(coarse, None), 5)
    assert found.groups.query("model == 'base'")["n"].sum() == len(data)
    assert "base" not in set(found.curve["model"]) and np.isnan(found.models["ici"][0])
    ladder = prsladder.fit_ladder(
        cohort_of(biobank(6000, recruitment_offset_range=(4, 8)), **COMPETING, **RECRUITED), design="index"
    )
    with pytest.warns(prsladder.PrsladderWarning, match="past the follow-up limit of the incident persons"):
        assert prsladder.assess_discrimination(ladder, 13).models["n"][0] == ladder.cohort.stratum.sum()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"horizons": [5, 5]}, "must be distinct"),
        ({"horizons": -1}, r"`horizons` must be a number in \(0"),
        ({"thresholds": [0.3, 0.2]}, "strictly increasing"),
        ({"thresholds": 20}, r"in \(0, 1\)"),
        ({"pairs": [("onset", "onset")]}, "must differ"),
        ({"pairs": [("onset", "bas")]}, "Did you mean 'base'"),
        ({"pairs": [("onset", "base")] * 2}, "twice"),
        ({"validation": 200}, r"a plan from bootstrap_plan\(\)"),
        ({"min_censoring_survival": 0}, "min_censoring_survival"),
        ({"measures": "auc"}, "`measures` must be one of"),
        ({"persons": [1, 2]}, "True or False"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(prsladder.InputError, match=message):
        prsladder.assess_all(biobank_ladder(), **{"horizons": 5} | changes)


def test_modes_that_cannot_be():
    ladder, other = biobank_ladder(), biobank(800, 2)
    newdata = prsladder.prs_cohort(other, reference=ladder.cohort)
    with pytest.raises(prsladder.InputError, match="not both"):
        prsladder.assess_calibration(ladder, 5, newdata=newdata, validation=prsladder.bootstrap_plan())
    with pytest.raises(prsladder.InputError, match="needs `newdata`"):
        prsladder.assess_calibration(prsladder.export_ladder(ladder), 5)
    with pytest.raises(prsladder.InputError, match="differs from the development cohort in its scores"):
        prsladder.assess_calibration(
            ladder, 5, newdata=cohort_of(other, covariates="sex", **COMPETING, **RECRUITED)
        )


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::prsladder.PrsladderWarning")
def test_measures_that_need_a_control_are_missing_without_one():
    ladder = prsladder.fit_ladder(cohort_of(prsladder.simulate_prs_data(500, 1)))
    data = prsladder.simulate_prs_data(60, 2, id_prefix="E")
    data = data.assign(exit_status=1, age_at_exit=data["age_at_diagnosis"] + 5)
    cases = prsladder.prs_cohort(data, reference=ladder.cohort)
    found = prsladder.assess_all(ladder, 5, 0.1, newdata=cases)
    assert found.discrimination.models.filter(regex="auc|scaled").isna().all(axis=None)
    assert found.thresholds.pairs["nri_nonevents"].isna().all()
    risks = prsladder.predict_risk(ladder.models["base"], cases.data, 5)
    assert found.discrimination.models["brier"][0] == pytest.approx(np.mean((1 - risks) ** 2))


@pytest.mark.parametrize("design", ["t1", "index"])
def test_a_large_cohort_s_curve_equals_the_one_worked_out_per_person(design, monkeypatch):
    cohort = cohort_of(biobank(12_000), covariates="sex", **COMPETING, **RECRUITED)
    ladder, plan = prsladder.fit_ladder(cohort, design=design), prsladder.bootstrap_plan(2, seed=1)
    tabled = prsladder.assess_calibration(ladder, 5, validation=plan)
    monkeypatch.setattr("prsladder.survival.interpolation.CELLS", 10**9)
    direct = prsladder.assess_calibration(ladder, 5, validation=plan)
    assert not tabled.curve.equals(direct.curve)
    for element in ("models", "curve"):
        pd.testing.assert_frame_equal(getattr(tabled, element), getattr(direct, element), rtol=0, atol=1e-9)


@pytest.mark.parametrize("heaped", [0, 0.05])
def test_merging_small_steps_moves_no_risk(heaped):
    random = np.random.default_rng(1)
    steps = random.exponential(1e-4, 9000) * (np.arange(2)[:, None] == random.integers(0, 2, 9000))
    steps[:, 4000] += heaped
    exact = steps.cumsum(axis=1)
    relatives, merged = np.exp(random.normal(0, 0.5, (2, 50))), _fewer_steps(*exact)

    def risks(x, y):
        return cumulative_incidence(
            x, y, np.zeros(50, np.uint32), np.full((1, 50), len(x) - 1, np.uint32), *relatives
        )

    assert len(merged[0]) < 4000
    assert_allclose(risks(*merged), risks(*exact), rtol=0, atol=1e-7)
