import numpy as np
import pytest
from scipy.special import expit, logit, ndtr, ndtri

from prsladder import PrsladderWarning, predictiveness
from prsladder.assess.predictiveness.curve import MarkerDistribution, fit_curve
from prsladder.assess.predictiveness.influence import influence
from prsladder.assess.predictiveness.measures import summarize
from prsladder.assess.predictiveness.tails import Tails
from tests.predictiveness.truth import draw, intercept_for, true_measures

TRUE = {
    0.25: [0.0991, 0.0080, 0.1112, 0.0052],
    1.5: [0.4909, 0.2217, 0.5480, 0.1585],
    5: [0.8252, 0.6562, 0.9092, 0.4756],
}


def estimates(outcome, marker, **options):
    return predictiveness(outcome, marker, n_boot=0, **options).measures["estimate"].to_numpy()


def weighted(marker, outcome, weights, tails):
    return summarize(
        fit_curve(MarkerDistribution.of(marker, outcome * 1.0, weights, np.argsort(marker))), tails
    )


@pytest.mark.parametrize("slope", TRUE)
def test_quadrature_gives_the_true_values(slope):
    assert true_measures(slope) == pytest.approx(TRUE[slope], abs=5e-5)


@pytest.mark.parametrize("slope", TRUE)
def test_a_large_sample_recovers_them(slope):
    outcome, marker = draw(1_000_000, slope, 1)
    found = predictiveness(outcome, marker, n_boot=0)
    assert found.measures["estimate"].to_numpy() == pytest.approx(TRUE[slope], abs=0.004)
    true_curve = expit(intercept_for(slope, 0.15) + slope * ndtri(found.curve["percentile"]))
    assert found.curve["risk"].to_numpy() == pytest.approx(true_curve, abs=0.005)


def test_risk_thresholds_recover_the_measures_of_their_percentiles():
    low, high = ndtr((logit([0.05, 0.4]) - intercept_for(1.5, 0.15)) / 1.5)
    found = predictiveness(*draw(500_000, 1.5, 2), low=0.05, high=0.4, scale="risk", n_boot=0)
    assert (found.share_low, found.share_high) == pytest.approx((low, 1 - high), abs=0.004)
    assert found.measures["estimate"].to_numpy() == pytest.approx(
        true_measures(1.5, 0.15, low, high), abs=0.005
    )


def test_two_groups_by_hand():
    # 60 persons at risk 0.1 and 40 at 0.6: the prevalence is 0.3, and both cuts fall inside a tie.
    marker = np.repeat([0, 1], [60, 40])
    outcome = np.repeat([1, 0, 1, 0], [6, 54, 24, 16])
    found = predictiveness(outcome, marker, low=0.2, high=0.9, n_boot=0)
    by_hand = [
        (0.6 * 0.2 + 0.4 * 0.3) / 0.42,
        (0.6 * 0.04 + 0.4 * 0.09) / 0.21,
        (0.2 * 0.2 + 0.1 * 0.3) / (0.2 * 0.3 + 0.1 * 0.7),
        (0.2 * 0.04 + 0.1 * 0.09) / 0.21,
    ]
    assert found.measures["estimate"].to_numpy() == pytest.approx(by_hand)
    assert (found.share_low, found.npv, found.share_high, found.ppv) == pytest.approx((0.2, 0.9, 0.1, 0.6))
    assert found.coefficients["estimate"].tolist() == pytest.approx([logit(0.1), logit(0.6) - logit(0.1)])
    assert found.tail_counts.to_numpy().tolist() == [["low", 60, 6], ["high", 40, 24]]
    assert found.curve["risk"].tolist() == pytest.approx([0.1] * 60 + [0.6] * 39)


@pytest.mark.parametrize("n", [10 * k for k in (7, 30, 49, 100, 333)])
def test_ptg_is_its_expression_in_the_empirical_predictive_values(n):
    outcome, marker = draw(n, 1.5, n)
    found, ranked, prevalence = (
        predictiveness(outcome, marker, n_boot=0),
        outcome[marker.argsort()],
        outcome.mean(),
    )
    npv, ppv = 1 - ranked[: n // 10].mean(), ranked[-n // 10 :].mean()
    assert (found.npv, found.ppv) == pytest.approx((npv, ppv))
    assert found.measures["estimate"][2] == pytest.approx((prevalence - (1 - npv)) + (ppv - prevalence))
    assert found.tail_counts["n"].tolist() == [n // 10] * 2


def test_either_tail_alone():
    outcome, marker = draw(2000, 1.5, 3)
    both, low, high = (estimates(outcome, marker, **cut) for cut in ({}, {"high": None}, {"low": None}))
    assert low[:2].tolist() == high[:2].tolist() == both[:2].tolist()
    assert both[2] == pytest.approx(outcome.mean() * low[2] + (1 - outcome.mean()) * high[2])
    assert both[3] == pytest.approx(low[3] + high[3])
    alone = predictiveness(outcome, marker, high=0.5, scale="risk", n_boot=0)
    assert alone.tails["measure"].tolist() == ["share_high", "ppv"]


def test_empty_tails_score_zero():
    found = predictiveness(*draw(2000, 0.25, 4), low=0.01, high=0.8, scale="risk", n_boot=20, seed=1)
    assert found.measures["estimate"][2:].tolist() == [0, 0]
    assert (found.share_low, found.share_high) == (0, 0)
    assert np.isnan([found.npv, found.ppv]).all()


def test_a_rare_outcome_caps_ptg():
    found = predictiveness(*draw(400_000, 5, 5, prevalence=0.03), n_boot=0)
    ptg = found.measures.set_index("measure").loc["ptg"]
    assert ptg["estimate"] == pytest.approx(0.29, abs=0.01)
    assert ptg["maximum"] == found.ptg_max == pytest.approx(found.prevalence / 0.1)


@pytest.mark.parametrize("n_events", [3, 10, 40, 96])
def test_a_perfect_marker_attains_the_maximum(n_events):
    marker = np.arange(100)
    with pytest.warns(PrsladderWarning, match="separates"):
        found = predictiveness(marker >= 100 - n_events, marker, n_boot=0)
    assert found.measures["estimate"][:3].tolist() == pytest.approx([1, 1, found.ptg_max])
    assert found.ptg_max == pytest.approx(min(1, n_events / 10, (100 - n_events) / 10))


def test_a_constant_marker_scores_zero():
    with pytest.warns(PrsladderWarning, match="flat"):
        found = predictiveness([0, 1, 0, 0, 1], [2.5] * 5, n_boot=0)
    assert found.measures["estimate"].tolist() == [0, 0, 0, 0]
    assert found.curve["risk"].tolist() == pytest.approx([0.4] * 99)


def test_row_order_units_and_sign_of_a_tied_marker_do_not_matter():
    outcome, marker = draw(500, 1.5, 6)
    marker, expected = marker.round(), estimates(outcome, marker.round())
    by_outcome = outcome.argsort()
    assert estimates(outcome[by_outcome], marker[by_outcome]) == pytest.approx(expected, rel=1e-12)
    for changed in (marker * 1e-9, 1e9 + marker, marker * 1e12, -marker):
        assert estimates(outcome, changed) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("tails", [Tails(0.13, 0.77, "percentile"), Tails(0.05, 0.4, "risk")], ids=str)
def test_weights_equal_repeated_rows(tails):
    outcome, marker = draw(400, 1.5, 7)
    counts = np.random.default_rng(7).poisson(1, 400)
    repeated = estimates(outcome.repeat(counts), marker.repeat(counts), **vars(tails))
    assert weighted(marker, outcome, counts * 0.37, tails).measures == pytest.approx(repeated, rel=1e-8)


@pytest.mark.parametrize("tails", [Tails(0.1, 0.9, "percentile"), Tails(0.06, 0.3, "risk")], ids=str)
def test_influence_is_the_derivative_in_a_persons_weight(tails):
    # With three values of the marker, the measures are smooth in the weights.
    outcome, marker = draw(20_000, 1.5, 8)
    marker, weights = marker.round().clip(-1, 1), np.random.default_rng(8).uniform(0.5, 2, 20_000)

    def values(weights):
        summary = weighted(marker, outcome, weights, tails)
        return {**vars(summary), **summary.tail_values(), **vars(summary.curve)}

    derived = influence(weighted(marker, outcome, weights, tails), tails, marker, outcome, weights)
    for person in np.unique(2 * marker + outcome, return_index=True)[1]:
        step = 0.2 * (np.arange(len(marker)) == person)
        up, down = values(weights + step), values(weights - step)
        for name, found in derived.items():
            assert found[person] == pytest.approx(
                (up[name] - down[name]) / 0.4 * weights.sum(), rel=1e-4, abs=1e-5
            )


@pytest.mark.parametrize("outlier", [1e4, 1e9])
def test_an_event_far_out_on_the_marker_leaves_the_fit_alone(outlier):
    # Its fitted risk is 1, so it adds nothing to the likelihood.
    outcome, marker = draw(300, 1.5, 9)
    expected = predictiveness(outcome, marker, n_boot=0).coefficients["estimate"].to_numpy()
    found = predictiveness(np.r_[outcome, True], np.r_[marker, outlier], n_boot=0)
    assert found.coefficients["estimate"].to_numpy() == pytest.approx(expected, rel=1e-7)


def test_clusters_far_from_the_overlap_leave_the_fit_alone():
    outcome, marker = draw(300, 1.5, 9)
    expected = predictiveness(outcome, marker, n_boot=0).coefficients["estimate"].to_numpy()
    found = predictiveness(np.r_[outcome, np.zeros(400)], np.r_[marker, np.arange(400) - 1e8], n_boot=0)
    assert found.coefficients["estimate"].to_numpy() == pytest.approx(expected, rel=1e-7)
