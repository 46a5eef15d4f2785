"""The quick fit of one or two terms beside the general one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prsladder.survival import small_cox
from prsladder.survival.cox import CoxData, CoxFailure
from prsladder.survival.small_cox import SmallCox
from tests.cohorts import risk_sets


@pytest.mark.parametrize("n_terms", [1, 2])
@pytest.mark.parametrize("kind", ["plain", "tied", "late entry and strata", "resampled"])
def test_a_near_start_gives_the_general_fit_without_calling_it(kind, n_terms, monkeypatch):
    random, n = np.random.default_rng(n_terms), 6000
    matrix, late = random.normal(size=(n_terms, n)), kind == "late entry and strata"
    entry = random.uniform(0, 2, n) * late
    time = np.minimum(random.exponential(4 / np.exp(0.5 * matrix[0])), 5)
    exit = np.ceil(entry + time) if kind == "tied" else entry + time
    whole = risk_sets(entry, exit, (time < 5) & (random.random(n) < 0.8), random.integers(0, 1 + late, n))
    sets = whole.resampled(random.poisson(1, n) * 1.0) if kind == "resampled" else whole.whole
    data = CoxData(sets, matrix)
    expected = data.fit()
    monkeypatch.setattr(small_cox, "CoxData", None)
    coefficients, steps = SmallCox(sets).fit(data.matrix, expected.coefficients + 0.03)
    assert_allclose(coefficients, expected.coefficients, atol=1e-7)
    assert_allclose(steps, expected.efron_steps, rtol=1e-6)


def test_a_far_start_still_converges_and_a_hopeless_fit_fails():
    random = np.random.default_rng(1)
    matrix, time = random.normal(size=(2, 200)) + 1, np.sort(random.exponential(size=200))
    sets = risk_sets(0 * time, time, np.ones(200)).whole
    (near, steps), (far, far_steps) = (SmallCox(sets).fit(matrix, np.full(2, start)) for start in (0.0, 30.0))
    assert_allclose(far, near, atol=1e-7)
    assert_allclose(far_steps, steps, rtol=1e-6)
    for hopeless in (np.ones((1, 200)), matrix[[0, 0]], -time[None]):
        with pytest.raises(CoxFailure):
            SmallCox(sets).fit(hopeless, np.ones(len(hopeless)))
