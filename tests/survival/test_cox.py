"""The Cox kernel and concordance, beside hand algebra and literal sums."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prsladder.survival.concordance import concordance
from prsladder.survival.cox import CoxData, CoxFailure
from prsladder.survival.quantiles import quantiles
from prsladder.survival.risk_sets import with_weights
from tests.cohorts import cox_data, risk_sets, sample_of


def awkward(seed, n=60):
    """Delayed entry, heavy ties and two strata."""
    random = np.random.default_rng(seed)
    entry = random.integers(0, 5, n) * (random.random(n) < 0.6)
    exit, event = entry + random.integers(1, 7, n), random.random(n) < 0.6
    return (
        entry,
        exit,
        event,
        random.normal(size=(2, n)).round(1),
        random.integers(0, 2, n),
        random.poisson(1, n),
    )


def literal(entry, exit, event, x, stratum, beta):
    loglik, score, information, risk = 0.0, 0.0, 0.0, np.exp(beta @ x)
    for value, time in set(zip(stratum[event], exit[event], strict=True)):
        at_risk = (stratum == value) & (entry < time) & (exit >= time)
        dying = at_risk & event & (exit == time)
        loglik, score = loglik + (beta @ x)[dying].sum(), score + x[:, dying].sum(axis=1)
        for tied in range(dying.sum()):
            weight = risk * (at_risk - dying * tied / dying.sum())
            mean = x @ weight / weight.sum()
            loglik, score = loglik - np.log(weight.sum()), score - mean
            information += (x - mean[:, None]) * weight @ (x - mean[:, None]).T / weight.sum()
    return loglik, score, information


def test_hand_worked_likelihood_with_a_tie():
    # Events at 1 (x = 1) and at 2 (x = 1 and 0, tied); one person with x = 0 is censored at 3.
    r, fit = 2.0, cox_data([0] * 4, [1, 2, 2, 3], [1, 1, 1, 0], [1, 1, 0, 0]).at(np.log([2.0]))
    assert fit.loglik == pytest.approx(np.log(r / (2 * r + 2) * r / (r + 2) / (r / 2 + 1.5)))
    means = np.array([2 * r / (2 * r + 2), r / (r + 2), (r / 2) / (r / 2 + 1.5)])
    assert fit.score()[0] == pytest.approx(2 - means.sum())
    assert fit.information[0, 0] == pytest.approx((means * (1 - means)).sum())


@pytest.mark.parametrize("seed", range(8))
def test_counts_equal_the_literal_sums_on_repeated_rows(seed):
    entry, exit, event, x, stratum, counts = awkward(seed)
    rows, beta = np.repeat(np.arange(len(exit)), counts), np.array([0.4, -0.7])
    data = cox_data(entry, exit, event, *x, counts=counts, stratum=stratum)
    repeated = entry[rows], exit[rows], event[rows], x[:, rows], stratum[rows]
    for found, expected in zip(
        (data.at(beta).loglik, data.at(beta).score(), data.at(beta).information),
        literal(*repeated, beta),
        strict=True,
    ):
        assert_allclose(found, expected, rtol=1e-11)
    assert_allclose(literal(*repeated, data.fit().coefficients)[1], 0, atol=1e-7)


@pytest.mark.parametrize("count", [1.5, -1, np.nan])
def test_a_weight_is_refused_as_a_count(count):
    entry, exit, event, x, *_ = awkward(0)
    counts = np.append(np.ones(len(exit) - 1), count)
    for use in (
        lambda: cox_data(entry, exit, event, *x, counts=counts),
        lambda: quantiles(x[0], [0.5], counts),
        lambda: sample_of(exit, event * 1, 3, counts),
    ):
        with pytest.raises(ValueError, match="whole numbers"):
            use()


@pytest.mark.parametrize("weight", [1e-9, 1.5, 1e9])
def test_equal_weights_change_no_estimate(weight):
    entry, exit, event, x, stratum, _ = awkward(4)
    sets = risk_sets(entry, exit, event, stratum).whole
    plain, weighted = CoxData(sets, x).fit(), CoxData(with_weights(sets, np.full(len(exit), weight)), x).fit()
    assert_allclose(weighted.coefficients, plain.coefficients, rtol=1e-8)
    assert_allclose(
        weighted.score_residuals(), weight * plain.score_residuals(), rtol=1e-6, atol=1e-9 * weight
    )


def test_a_fit_leaves_its_start_alone():
    entry, exit, event, x, *_ = awkward(2)
    start = np.array([0.1, 0.2])
    cox_data(entry, exit, event, *x).fit(start=start)
    assert start.tolist() == [0.1, 0.2]


def test_late_entrants_with_extreme_hazards_cost_no_digits():
    entry, exit, event, x, stratum, _ = awkward(1)
    x[0] += 40 * (entry >= 3)
    beta, one = np.array([1.0, 0.3]), 0 * stratum
    fit = cox_data(entry, exit, event, *x).at(beta)
    assert fit.state.lossy[0]
    for found, expected in zip(
        (fit.loglik, fit.score(), fit.information), literal(entry, exit, event, x, one, beta), strict=True
    ):
        assert_allclose(found, expected, rtol=1e-9)


def test_a_poor_start_is_recovered_by_halving():
    entry, exit, event, x, *_ = awkward(2)
    data = cox_data(entry, exit, event, *x)
    assert_allclose(data.fit(start=np.array([9.0, -9])).coefficients, data.fit().coefficients, atol=1e-8)


@pytest.mark.parametrize("n", [20, 300, 50_000])
def test_a_level_with_no_events_is_blamed(n):
    random = np.random.default_rng(n)
    event = np.arange(n) % 2
    with pytest.raises(CoxFailure) as failure:
        cox_data(
            np.zeros(n), random.random(n) + 1, event, random.normal(size=n), np.isin(np.arange(n), [0, 2, 4])
        ).fit()
    assert (failure.value.aliased, failure.value.terms) == (False, [1])


def test_collinear_and_constant_terms_are_aliased():
    entry, exit, event, x, stratum, _ = awkward(3)
    for third in (x[0] - 2 * x[1], np.full(len(exit), 0.1), stratum):
        with pytest.raises(CoxFailure) as failure:
            cox_data(entry, exit, event, *x, third, stratum=stratum).fit()
        assert (failure.value.aliased, failure.value.terms) == (True, [2])


@pytest.mark.parametrize("seed", range(8))
def test_concordance_and_its_influence_equal_all_pairs(seed):
    entry, exit, event, x, stratum, counts = awkward(seed)
    i, j = np.indices((len(exit),) * 2)
    pair = (
        event[i]
        & (stratum[i] == stratum[j])
        & (entry[j] < exit[i])
        & ((exit[j] > exit[i]) | (exit[j] == exit[i]) & ~event[j])
    )
    wins = pair * (np.sign(x[0][i] - x[0][j]) + 1) / 2
    found = concordance(
        risk_sets(entry, exit, event, stratum).resampled(counts * 1.0), x[0].copy(), influence=True
    )
    assert (found.n_pairs, found.n_concordant) == (counts @ pair @ counts, counts @ wins @ counts)
    excess = wins - found.estimate * pair
    assert_allclose(found.influence, (excess + excess.T) @ counts / found.n_pairs * (counts > 0), atol=1e-14)
