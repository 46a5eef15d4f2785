"""Conditional censoring: beside brute force and numerical derivatives, and against a known truth."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

import prsladder
from prsladder.assess.concordance import ConcordanceMeasure
from prsladder.assess.discrimination import DiscriminationMeasure
from prsladder.assess.net_benefit import NetBenefitMeasure
from prsladder.assess.samples import ConditionalSample
from prsladder.assess.thresholds import ThresholdMeasure
from prsladder.models.adjusted_risk import _life_table
from prsladder.survival.working_models import WorkingModels, WorkingTerms
from tests.cohorts import COMPETING, TWO_MODELS, GivenRisks, cohort_of, sample_of

MEASURES = [
    DiscriminationMeasure(TWO_MODELS),
    ConcordanceMeasure(TWO_MODELS),
    *(kind(TWO_MODELS, [0.3, 0.6]) for kind in (ThresholdMeasure, NetBenefitMeasure)),
]


def small_sample(n=90):
    random = np.random.default_rng(1)
    terms = WorkingTerms(random.normal(size=(2, n)), np.array([True, False]))
    plain = sample_of(random.uniform(0, 7, n).round(1) + 0.1, random.choice(3, n, p=[0.3, 0.5, 0.2]), 5)
    return ConditionalSample.of(plain, terms), GivenRisks(*random.random((2, n)).round(1))


def closed_biobank(n, seed, late_ratio=1.5, closed=True, complete=False):
    """Those who are diagnosed when older have higher hazards and, in a closed biobank, a shorter follow-up."""
    random = np.random.default_rng(seed)
    age, score = random.uniform(45, 75, n), random.normal(size=n)
    rate, draw = 0.04 * 1.06 ** (age - 60), random.exponential(size=n)
    early, late = rate * 1.5**score, rate * late_ratio**score
    event = np.where(draw < 3 * early, draw / early, 3 + (draw - 3 * early) / late)
    death, shift = random.exponential(80 / 1.08 ** (age - 60)), random.uniform(0, 12, n)
    end = 0.1 + shift + 0.3 * (75 - (age if closed else random.permutation(age)))
    times = np.array([end + 100 * complete, event, death])
    data = {"IID": range(n), "age_at_diagnosis": age, "age_at_exit": age + times.min(axis=0), "score": score}
    return pd.DataFrame(data | {"exit_status": times.argmin(axis=0)})


@cache
def censored_and_complete(late_ratio):
    """A ladder, and its own persons as complete follow-up would show them."""
    seen, whole = (closed_biobank(30_000, 1, late_ratio, complete=complete) for complete in (False, True))
    whole["IID"] += len(seen)
    ladder = prsladder.fit_ladder(cohort_of(seen, scores=["score"], **COMPETING))
    return ladder, prsladder.prs_cohort(whole, reference=ladder.cohort)


def test_a_censored_person_s_chances_are_those_of_constant_hazards():
    """Two events and a death in 20 person-years; each came half a year before its whole-year time."""
    exit, state = np.array([1.0, 2, 3, 4, 2, 4.5, 5]), np.array([1, 1, 2, 0, 0, 0, 3])
    no_terms = WorkingTerms(np.zeros((1, 7)), np.array([True]))
    found = WorkingModels(no_terms, entry=0 * exit, exit=exit, state=state, persons=np.arange(7), horizon=5)
    any_event = 1 - np.exp(-3 / 20 * np.array([1, 3, 0.5]))
    assert_allclose(found.chances[:, 0], [any_event * 2 / 3, any_event / 3])


@pytest.mark.parametrize("measure", MEASURES, ids=type)
def test_errors_include_the_working_models(measure):
    sample, risks = small_sample()
    n, estimates = sample.n, measure.estimates(risks, sample)

    def nudged(step):
        counts = 1 + 1e-5 * step
        chances = sample.working.resampled_chances(counts)
        return measure.estimates(
            risks, ConditionalSample(sample.outcomes, 1e5 + step, sample.working, chances)
        )

    pairs = [(nudged(step), nudged(-step)) for step in np.eye(int(n))]
    for name, se in measure.errors(risks, sample, estimates).items():
        influence = np.array([n * (up[name] - down[name]) / 2e-5 for up, down in pairs])
        spread = influence.std(axis=0, ddof=0 if isinstance(measure, ConcordanceMeasure) else 1)
        assert_allclose(se, spread / np.sqrt(n), rtol=1e-5, err_msg=name)


def test_one_newton_step_is_close_to_a_refit_on_copied_rows():
    random, n = np.random.default_rng(2), 4000
    matrix = random.normal(size=(2, n))
    times = np.array(
        [random.uniform(0, 9, n), random.exponential(8 / np.exp(0.5 * matrix[0])), np.full(n, 5)]
    )
    exit, state = times.min(axis=0), np.array([0, 1, 3])[times.argmin(axis=0)]

    def fitted(rows):
        terms = WorkingTerms(matrix[:, rows], np.array([True, False]))
        given = {"entry": np.zeros(n), "exit": exit[rows], "state": state[rows], "persons": np.arange(n)}
        return WorkingModels(terms, **given, horizon=5)

    rows, original = np.sort(random.integers(n, size=n)), fitted(np.arange(n))
    refit = fitted(rows)
    places = np.searchsorted(original.censored, rows[refit.censored])
    stepped = original.resampled_chances(np.bincount(rows, minlength=n) * 1.0)
    before, after = (
        each[0].sum(axis=0)[places] - refit.chances[0].sum(axis=0) for each in (original.chances, stepped)
    )
    assert np.abs(after).mean() < 0.25 * np.abs(before).mean()


def test_the_concordance_is_a_sum_over_all_pairs_and_intervals():
    sample, risks = small_sample()
    n_intervals = sample.chances.shape[1]
    chances = (sample.working.interval == np.arange(n_intervals)[:, None]) * sample.outcomes.is_case
    chances[:, sample.working.censored] = sample.chances[0]
    chances = np.vstack([chances, 1 - chances.sum(axis=0)])  # the last row: never
    first = np.triu(np.ones((n_intervals + 1,) * 2)) - np.eye(n_intervals + 1) / 2
    pairs = chances[:-1].T @ first[:-1] @ chances
    expected = [(pairs * (np.sign(risk[:, None] - risk) + 1) / 2).sum() / pairs.sum() for risk in risks.risks]
    found = ConcordanceMeasure(TWO_MODELS).estimates(risks, sample)
    assert_allclose([found["concordance"], found["uno_c"]], [expected] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("late_ratio", [1.5, 0.9], ids=["proportional", "fading"])
def test_every_measure_is_that_of_complete_follow_up(late_ratio):
    ladder, complete = censored_and_complete(late_ratio)
    found, truth, marginal = (
        prsladder.assess_all(ladder, 10, 0.35, **given)
        for given in ({}, {"newdata": complete}, {"censoring": "marginal"})
    )
    assert found.discrimination.settings.censoring == "conditional"
    assert truth.discrimination.settings.censoring == "marginal"
    columns = {
        "discrimination": ["auc", "brier"],
        "concordance": ["concordance", "uno_c"],
        "calibration": ["observed_risk", "ici"],
        "thresholds": ["sensitivity", "false_positive_rate", "ppv", "npv"],
        "net_benefit": ["net_benefit"],
        "predictiveness": ["pev"],
    }
    for topic, names in columns.items():
        assert_allclose(*(getattr(x, topic).models[names] for x in (found, truth)), atol=0.01, err_msg=topic)
    assert_allclose(
        found.calibration.groups["observed_risk"], truth.calibration.groups["observed_risk"], atol=0.025
    )
    assert (marginal.discrimination.models["auc"] - truth.discrimination.models["auc"]).abs().max() > 0.02


@pytest.mark.slow
def test_the_cohort_s_risk_is_adjusted_and_groups_have_it_beside_their_own():
    ladder, complete = censored_and_complete(1.5)
    found, truth = (
        prsladder.cumulative_risk(cohort, None, [5, 10]).risks for cohort in (ladder.cohort, complete)
    )
    plain = prsladder.cumulative_risk(ladder.cohort, None, [5, 10], censoring="marginal").risks
    assert_allclose(found[["risk", "competing_risk"]], truth[["risk", "competing_risk"]], atol=0.004)
    assert found["unadjusted_risk"].equals(plain["risk"]) and truth["risk"][1] - plain["risk"][1] > 0.008
    observed = prsladder.assess_calibration(ladder, 10).models.iloc[0]
    assert_allclose(
        found[["risk", "risk_se"]].iloc[1],
        observed[["observed_risk", "observed_risk_se"]].astype(float),
        rtol=1e-4,
    )
    groups, truth = (
        prsladder.cumulative_risk(cohort, "score", 10, 3).risks for cohort in (ladder.cohort, complete)
    )
    assert_allclose(groups["adjusted_risk"], truth["risk"], atol=0.007)


def test_the_life_table_with_late_entry_and_its_derivatives():
    """The third person enters halfway through the first interval, and the fourth at the second."""
    events = np.zeros((2, 2, 4))
    events[0, 0, 0], events[1, 1, 1], events[:, 1, 2] = 1, 1, (0.3, 0.1)
    presence = np.array([[1, 1, 0.5, 0], [1, 1, 1, 1]])
    risk, by_count, by_events = _life_table(events, presence, 0)
    assert risk == pytest.approx(1 / 2.5 + 1.5 / 2.5 * 0.3 / 3)
    assert by_count.sum() == pytest.approx(0, abs=1e-12)
    for place in np.ndindex(events.shape):
        step = np.zeros(events.shape)
        step[place] = 1e-7
        assert by_events[place] == pytest.approx(
            (_life_table(events + step, presence, 0)[0] - risk) / 1e-7, abs=1e-6
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("closed", [True, False])
def test_the_check_picks_the_method(seed, closed):
    cohort = cohort_of(closed_biobank(1500, seed, closed=closed), scores=["score"], **COMPETING)
    assert prsladder.cumulative_risk(cohort, None, 10).settings.censoring == (
        "conditional" if closed else "marginal"
    )


def test_with_nobody_censored_both_methods_give_the_plain_auc():
    cohort = cohort_of(closed_biobank(1000, 1, complete=True), scores=["score"], **COMPETING)
    ladder, case = prsladder.fit_ladder(cohort), (cohort.state == 1) & (cohort.data["stop"] <= 10)
    ranks = rankdata(prsladder.predict_risk(ladder.models["score"], cohort.data, 10))
    for censoring in ("marginal", "conditional"):
        auc = prsladder.assess_discrimination(ladder, 10, censoring=censoring).models["auc"][1]
        assert auc == pytest.approx((ranks[case].mean() - (case.sum() + 1) / 2) / (~case).sum())
    with pytest.raises(prsladder.InputError, match="Did you mean 'conditional'"):
        prsladder.assess_discrimination(ladder, 10, censoring="Conditional")
