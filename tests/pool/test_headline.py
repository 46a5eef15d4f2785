"""The headline interval: against numerical integration, and its promises on simulated sites."""

import numpy as np
import pytest
from scipy import integrate, special

from prsladder.pool.headline import headline
from prsladder.pool.meta_analysis import meta_analyse


def pooled(estimates, errors):
    estimates, errors = np.array(estimates, float), np.array(errors, float)
    meta = meta_analyse(estimates, errors)
    return meta, headline(estimates, errors, meta, 0.1)


def test_the_limits_hold_95_percent_of_the_joint_posterior():
    estimates, errors = np.array([0.05, 0.22, 0.14]), np.array([0.04, 0.06, 0.1])
    meta, head = pooled(estimates, errors)
    tau, mean = np.linspace(0, 2, 801)[:, None], np.linspace(-2, 2, 2001)
    density = (1 + tau**2 / 0.04) ** -2.5
    for estimate, error in zip(estimates, errors, strict=True):
        spread = np.hypot(error, tau)
        density = density * np.exp(-(((estimate - mean) / spread) ** 2) / 2) / spread
    density /= np.trapezoid(np.trapezoid(density, axis=0))
    below = integrate.cumulative_trapezoid(np.trapezoid(density, axis=0), initial=0)

    def between(lower, upper):
        return np.diff(np.interp([lower, upper], mean, below))[0]

    assert (head.lower + head.upper) / 2 == pytest.approx(meta.estimate)
    assert between(head.lower, head.upper) == pytest.approx(0.95, abs=1e-4)
    assert special.ndtri(1 - head.p_value / 2) == pytest.approx(
        1.959964 * meta.estimate / (meta.estimate - head.lower)
    )
    low, high = (
        special.ndtr((end - mean) / (tau + 1e-9)) for end in (head.prediction_lower, head.prediction_upper)
    )
    assert np.trapezoid(np.trapezoid(density * (high - low), axis=0)) == pytest.approx(0.95, abs=2e-4)


def test_sites_that_agree_by_chance_give_no_false_precision():
    meta, head = pooled([0.470, 0.471, 0.4705], [0.04, 0.04, 0.04])
    assert meta.upper - meta.lower < 0.003
    assert head.upper - head.lower > 2 * 1.96 * 0.04 / np.sqrt(3)
    assert head.prediction_lower < head.lower


@pytest.mark.parametrize("side", [1, -1])
def test_a_small_effect_that_two_large_sites_show_is_not_denied(side):
    _, head = pooled(side * np.array([0.05, 0.12]), [0.01, 0.01])
    assert min(side * head.lower, side * head.upper) == pytest.approx(0.01)
    assert (head.p_value, head.every_site_p_value) == pytest.approx((0.02633, 5.733e-7), rel=1e-3)
    _, opposed = pooled(side * np.array([-0.05, 0.12]), [0.01, 0.01])
    assert (opposed.lower < 0 < opposed.upper, opposed.every_site_p_value) == (True, 1)


def test_four_sites_that_differ_widely_get_hartung_and_knapp_s_interval():
    meta, head = pooled([-0.4, 0.1, 0.5, 0.9], [0.03] * 4)
    assert (head.lower, head.upper) == (meta.lower, meta.upper)
    meta, head = pooled([-0.4, 0.5, 0.9], [0.03] * 3)
    assert head.upper < meta.upper


def test_one_site_keeps_its_own_interval():
    _, head = pooled([0.3], [0.1])
    assert (head.lower, head.p_value) == pytest.approx((0.1040036, 0.0026998), rel=1e-4)


def test_the_promises_hold_for_any_sites():
    rng = np.random.default_rng(2)
    for _ in range(300):
        errors = 10 ** rng.uniform(-3, 0, rng.integers(2, 11))
        estimates = rng.normal(rng.normal(0, 0.2), np.hypot(errors, 10 ** rng.uniform(-3, -0.5)))
        meta, head = pooled(estimates, errors)
        assert head.lower <= meta.fixed_estimate - 1.9599 * meta.fixed_se
        assert head.upper >= meta.fixed_estimate + 1.9599 * meta.fixed_se
        assert head.lower < meta.estimate < head.upper
        assert (head.p_value < 0.05) == (head.lower > 0 or head.upper < 0)
        if (estimates > 3.3 * errors).all():
            assert head.lower > 0


@pytest.mark.slow
@pytest.mark.parametrize(("k", "tau"), [(2, 0.1), (3, 0.1), (5, 0.2), (10, 0.1)])
def test_coverage(k, tau):
    rng, covered = np.random.default_rng(k), []
    for _ in range(1000):
        errors = np.exp(rng.uniform(np.log(0.015), np.log(0.1), k))
        _, head = pooled(rng.normal(0.22, np.hypot(errors, tau)), errors)
        covered.append(head.lower <= 0.22 <= head.upper)
    assert 0.93 <= np.mean(covered) <= 0.98
