import numpy as np
import pytest
from scipy.special import expit

from prsladder.survival.logistic import fit_logistic
from prsladder.survival.splines import truncated_basis


@pytest.mark.parametrize("start", [None, (0, 1), (3, 40)])
@pytest.mark.parametrize("outlier", [1e3, -1e3, 1e9, -1e9, 1e14])
def test_the_score_vanishes_despite_an_outlier(outlier, start):
    random = np.random.default_rng(1)
    marker = random.standard_normal(200)
    outcome = np.append(random.random(200) < expit(2 * marker - 1), 1.0)
    matrix = np.array([np.ones(201), np.append(marker, outlier)])
    fit = fit_logistic(matrix, outcome, np.ones(201), None if start is None else np.array(start, float))
    logit = fit.coefficients @ matrix
    scores = matrix * np.where(outcome == 1, expit(-logit), -expit(logit))
    assert fit.converged
    assert (np.abs(scores.sum(axis=1)) < 1e-7 * np.abs(scores).sum(axis=1)).all()


@pytest.mark.parametrize("seed", range(6))
def test_separated_outcomes_are_fitted_on_their_own_sides(seed):
    marker = np.random.default_rng(seed).standard_normal(1500)
    matrix = np.vstack([np.ones(1500), truncated_basis(marker, np.quantile(marker, [0.1, 0.5, 0.9]))])
    fit = fit_logistic(matrix, (marker > 0) * 1.0, np.ones(1500))
    assert not fit.converged and np.abs(fit.coefficients).max() < 1e7
    assert np.array_equal(fit.coefficients @ matrix > 0, marker > 0)


def test_an_aliased_column_gives_no_fit():
    assert fit_logistic(np.ones((2, 4)), np.array([0, 1, 0, 1.0]), np.ones(4)) is None
