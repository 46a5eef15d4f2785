"""Faults reported against other survival packages, each with its smallest input and the right answer."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import prsladder
from prsladder.assess.concordance import ConcordanceMeasure
from prsladder.assess.discrimination import DiscriminationMeasure
from prsladder.assess.net_benefit import NetBenefitMeasure
from prsladder.survival.product_limit import ProductLimit
from tests.cohorts import COLUMNS, ONE_MODEL, GivenRisks, biobank, cohort_of, cox_data, sample_of

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")


def tiny(age, exit, status, **rules):
    data = pd.DataFrame({"IID": list("abcdefgh")[: len(exit)], "age_at_diagnosis": age, "age_at_exit": exit})
    return prsladder.prs_cohort(
        data.assign(exit_status=status, x=np.arange(len(exit))), **COLUMNS, scores="x", **rules
    )


def observed(cohort, *times):
    return prsladder.cumulative_risk(cohort, None, times, min_at_risk=1).risks["risk"].tolist()


def test_the_baseline_honours_entry_times():
    fit = cox_data([40, 40, 60, 60] * 2, [50, 55, 65, 70] * 2, [1, 0, 1, 0] * 2, [0] * 4 + [1] * 4).fit()
    assert fit.coefficients == approx([0])
    assert np.cumsum(fit.efron_steps) == approx([7 / 12, 7 / 6])
    assert np.cumsum(fit.breslow_steps) == approx([1 / 2, 1])


def test_a_person_who_enters_at_an_event_time_is_not_at_risk():
    curve = ProductLimit(np.array([40.0, 40, 50]), np.array([50.0, 58, 61]), np.array([1, 0, 0]), False)
    assert (curve.at_risk[0], curve.survival[1]) == (2, 0.5)


@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4], [1, 0, 4, 3, 2]])
def test_aalen_johansen_ties_need_no_luck(rows):
    exit, status = np.array([[52, 52, 53, 55, 56], [1, 2, 0, 1, 0]])[:, rows]
    cohort = tiny(50, exit, status, status_codes={"censored": 0, "event": 1, "competing": 2})
    assert observed(cohort, 2, 5) == approx([0.2, 0.5])


def test_times_that_agree_in_decimals_tie():
    assert observed(tiny([60.1, 45, 50, 50], [60.3, 45.2, 51, 52], [0, 1, 1, 0]), 0.5) == approx([1 / 4])


def test_an_interval_emptied_by_merging_is_reported_with_its_id():
    with pytest.warns(prsladder.PrsladderWarning, match="tied ages.*'a'") as caught:
        cohort = tiny(50, [50 + 1e-12, 52, 53], [0, 1, 0])
    assert cohort.excluded.to_numpy().tolist() == [["a", "nonpositive_followup"]]
    assert "'a'" not in caught[0].message.public


def test_an_event_at_time_zero_is_excluded_and_counted():
    cohort = tiny(50, [50, 52, 53, 54], [1, 1, 0, 0])
    assert cohort.n_excluded["prior_event"] == 1
    assert observed(cohort, 2) == approx([1 / 3])


def test_censoring_survival_of_zero_after_the_horizon_does_no_harm():
    sample = sample_of([1, 2, 4, 8, 8], [1, 0, 1, 1, 0], 5)
    found = DiscriminationMeasure(ONE_MODEL).estimates(GivenRisks([0.9, 0.5, 0.4, 0.6, 0.1]), sample)
    assert [found["auc"][0], found["brier"][0]] == approx([5 / 7, 0.196667], abs=1e-6)


def test_a_horizon_past_follow_up_is_refused_with_the_last_time():
    cohort = cohort_of(biobank(500, competing_risk=0))
    with pytest.warns(
        prsladder.PrsladderWarning, match=f"last follow-up is at {cohort.data['stop'].max():.4g}"
    ):
        assert prsladder.assess_discrimination(prsladder.fit_ladder(cohort), 40).models.empty


def test_an_event_tied_with_a_censoring_takes_the_weight_from_before():
    sample = sample_of([1, 2, 2, 4, 6], [1, 1, 0, 1, 0], 3)
    assert sample.weights == approx([1, 1, 0, 1.5, 1.5])
    assert DiscriminationMeasure(ONE_MODEL).estimates(GivenRisks([0.8, 0.6, 0.5, 0.3, 0.1]), sample)[
        "brier"
    ] == approx([0.07])


def test_memory_grows_with_the_persons_and_not_their_square():
    peaks = []
    for n in (100_000, 200_000):
        ladder = prsladder.fit_ladder(
            cohort_of(biobank(n, competing_risk=0, baseline_risk=0.07), scores="onset_score")
        )
        tracemalloc.start()
        prsladder.assess_all(ladder, 10, measures=["discrimination", "concordance"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2.2 * peaks[0] < 2.2 * 100_000 * 1000


@pytest.mark.parametrize("shift", [0, 1950])
def test_covariates_far_from_zero(shift):
    years = np.array([1955, 1953, 1954, 1952, 1951, 1953, 1950, 1952]) - shift
    fit = cox_data(np.zeros(8), np.arange(1, 9), [1, 1, 1, 0, 1, 1, 0, 1], years).fit()
    relative = np.exp(fit.coefficients[0] * (1953 - shift - fit.data.means[0]))
    assert [fit.coefficients[0], -np.expm1(-fit.efron_steps[:4].sum() * relative)] == approx(
        [1.001115695, 0.671651289]
    )


def test_tiny_scores_do_not_tie():
    evaluated = GivenRisks([4e-9, 3e-9, 2e-9, 1e-9]), sample_of([1, 2, 5, 6], [1, 1, 0, 0], 3)
    assert DiscriminationMeasure(ONE_MODEL).estimates(*evaluated)["auc"] == [1]
    assert ConcordanceMeasure(ONE_MODEL).estimates(*evaluated)["concordance"] == [1]


def test_failed_resamples_are_counted_and_the_run_goes_on():
    data = biobank(60, competing_risk=0)
    carriers = [data.query(f"exit_status == {status}")["time_to_exit"].idxmax() for status in (0, 1)]
    ladder = prsladder.fit_ladder(
        cohort_of(data.assign(rare=data.index.isin(carriers)), covariates="rare"), None
    )
    with pytest.warns(prsladder.PrsladderWarning, match=r"of 200 at horizon 8 \(refit: \d+"):
        found = prsladder.assess_discrimination(
            ladder,
            8,
            validation=prsladder.bootstrap_plan(200, 1, correction="bootstrap"),
            min_events=2,
            min_at_risk=5,
        )
    status = found.settings.replicates.iloc[0, 1:]
    assert status.sum() == 200 and status["failed_refit"] >= 200 * 0.13
    assert (found.optimism["n_boot_used"] == status["n_boot_used"]).all()


def test_net_benefit_counts_a_competing_event_as_no_event():
    evaluated = (
        GivenRisks([0.6] * 4 + [0.1] * 4),
        sample_of([1, 2, 3, 7, 7, 7, 7, 7], [2, 2, 1, 0, 0, 0, 0, 0], 5),
    )
    assert NetBenefitMeasure(ONE_MODEL, 0.2).estimates(*evaluated)["net_benefit"].item() == approx(0.03125)
