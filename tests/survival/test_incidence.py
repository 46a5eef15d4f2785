"""The linear-time cumulative incidence beside the literal double sum, and the kernels' small pieces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prsladder.survival.incidence import cumulative_incidence
from prsladder.survival.logistic import expit
from prsladder.survival.quantiles import quantile_groups, quantiles
from prsladder.survival.sorting import order_of_risks
from prsladder.survival.times import merge_near_ties


def literal(p, q, lo, hi, a, b):
    step = a * p[lo:hi] + b * q[lo:hi]
    return np.sum(
        np.exp(step - np.cumsum(step)) * a * p[lo:hi] / np.where(step > 0, step, 1) * -np.expm1(-step)
    )


@pytest.mark.parametrize("n_steps", [1, 6, 400])
@pytest.mark.parametrize("spread", [0.3, 1.5, 4])
@pytest.mark.parametrize("tied", [0.0, 0.5])
def test_equals_the_literal_sum(n_steps, spread, tied):
    random = np.random.default_rng(n_steps)
    kind, both = random.random(n_steps) < 0.6, random.random(n_steps) < tied
    p, q = random.exponential(1.5 / n_steps, (2, n_steps)) * [kind | both, ~kind | both]
    a, b = np.exp(random.normal(0, spread, (2, 300)))
    lo = np.sort(random.integers(0, n_steps + 1, 300) * (random.random(300) < 0.6))
    hi = np.minimum(lo + np.array([[0], [n_steps // 5], [n_steps // 2 + 1]]), n_steps)
    x, y = np.append(0, np.cumsum(p)), np.append(0, np.cumsum(q))
    found = cumulative_incidence(x, y, lo.astype(np.uint32), hi.astype(np.uint32), a, b)
    expected = [[literal(p, q, *person) for person in zip(lo, ends, a, b, strict=True)] for ends in hi]
    assert_allclose(found, expected, rtol=0, atol=1e-11)
    assert not found[0].any()


def test_equal_persons_get_identical_risks():
    x, y = np.cumsum(np.random.default_rng(0).exponential(0.01, (2, 200)), axis=1)
    kind = np.arange(1003) % 3
    lo, hi = np.zeros(1003, np.uint32), np.full((1, 1003), 150, np.uint32)
    assert len(np.unique(cumulative_incidence(x, y, lo, hi, 0.7 + kind, 1.9 - kind / 3))) == 3


def test_the_vectorized_exponential_is_good_to_the_last_digits():
    logits = np.linspace(-700, 40, 100_001)
    assert_allclose(expit(logits), 1 / (1 + np.exp(-logits)), rtol=2e-15)


@pytest.mark.parametrize("gap", [1e-16, 1e-13, 1e-3])
def test_risks_are_ordered_however_close(gap):
    risks = np.append(0.3 + gap * np.random.default_rng(1).integers(0, 300, 5000), [0, 1, 0])
    assert_array_equal(risks[order_of_risks(risks)], np.sort(risks))


@pytest.mark.parametrize("seed", range(5))
def test_weighted_quantiles_equal_those_of_repeated_values(seed):
    random = np.random.default_rng(seed)
    values, counts, probabilities = (
        random.normal(size=40).round(1),
        random.poisson(1, 40),
        [0.9, 0, 0.05, 1 / 3, 1],
    )
    assert_allclose(
        quantiles(values, probabilities, counts * 1.0), np.quantile(values.repeat(counts), probabilities)
    )


def test_groups_close_on_the_right_and_drop_empty_ones():
    assert quantile_groups(np.arange(5.0), [0.5])[0].tolist() == [0, 0, 0, 1, 1]
    groups, found = quantile_groups(np.array([1.0] * 7 + [2] * 3), [0.25, 0.5, 0.75])
    assert (groups.tolist(), found) == ([0] * 7 + [1] * 3, 2)


def test_a_run_of_near_ties_merges_into_its_smallest():
    assert merge_near_ties(np.array([1 + 2e-8, 1, 1 + 1e-8, 1 + 1e-6])).tolist() == [1, 1, 1, 1 + 1e-6]
