import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from prsladder.pool.meta_analysis import between_site_variance, meta_analyse, percent_weights

CASES = json.loads(Path(__file__).with_name("metafor.json").read_text())["cases"]


@pytest.mark.parametrize("name", CASES)
def test_equals_metafor(name):
    case = CASES[name]
    errors = np.array(case["se"])
    pooled = meta_analyse(np.array(case["y"]), errors)
    given = {key: value for key, value in asdict(pooled).items() if not np.isnan(value)}
    assert given == pytest.approx(case["values"], rel=1e-6, abs=1e-14)
    assert percent_weights(errors, pooled.tau2) == pytest.approx(case["weights"], rel=1e-6)
    assert percent_weights(errors, 0) == pytest.approx(case["weights_fixed"], rel=1e-6)


def test_equal_errors_by_hand():
    # With one error for all, tau^2 is the variance of the estimates less its square.
    pooled = meta_analyse(np.array([1.0, 2, 6]), np.full(3, 2.0))
    assert (pooled.estimate, pooled.tau2, pooled.q) == pytest.approx((3, 3, 3.5))
    assert (pooled.se**2, pooled.se_hk**2, pooled.i_squared) == pytest.approx((7 / 3, 7 / 3, 300 / 7))


def test_one_site_keeps_its_wald_interval():
    pooled = meta_analyse(np.array([0.3]), np.array([0.1]))
    assert (pooled.estimate, pooled.se, pooled.lower) == pytest.approx((0.3, 0.1, 0.1040036))
    assert np.isnan([pooled.tau2, pooled.i_squared, pooled.prediction_lower]).all()


def test_equal_estimates_claim_no_certainty():
    pooled = meta_analyse(np.full(3, 0.1), np.array([0.03, 0.07, 0.11]))
    assert (pooled.estimate, pooled.tau2, pooled.se_hk) == (0.1, 0, 0)
    assert np.isnan([pooled.lower, pooled.upper, pooled.p_value, pooled.prediction_upper]).all()


def test_no_point_of_a_fine_grid_has_a_higher_likelihood():
    rng = np.random.default_rng(1)
    for _ in range(100):
        variances = 10 ** rng.uniform(-5, 0, rng.integers(2, 7))
        estimates = rng.standard_t(2, len(variances)) * np.sqrt(variances)
        tau2 = np.r_[between_site_variance(estimates, variances), 0, np.geomspace(1e-9, 1e4, 3000)]
        weights = 1 / (variances + tau2[:, None])
        residuals = estimates - (weights @ estimates / weights.sum(1))[:, None]
        deviance = (weights * residuals**2 - np.log(weights)).sum(1) + np.log(weights.sum(1))
        assert deviance[0] <= deviance.min() + 1e-9
