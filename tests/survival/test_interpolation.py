import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prsladder.survival.interpolation import CELLS, through_table

POINTS = np.random.default_rng(1).normal(size=10 * CELLS)


def counted(function, sizes):
    def call(x):
        sizes.append(len(x))
        return function(x)

    return call


@pytest.mark.parametrize(
    "function",
    [
        lambda x: -np.expm1(-np.exp(x)),
        lambda x: 0.02 * np.maximum(x - 0.3, 0) ** 3,  # a spline's knot
        np.ones_like,
    ],
)
def test_a_smooth_function_is_called_only_for_its_table(function):
    sizes = []
    assert_allclose(through_table(counted(function, sizes), POINTS)[0], function(POINTS), rtol=0, atol=1e-9)
    assert sizes == [CELLS + 4]


@pytest.mark.parametrize(
    "function, points",
    [
        (np.abs, POINTS),
        (lambda x: np.tanh(200 * x), POINTS),
        (np.tanh, np.append(POINTS, -700)),
        (lambda x: np.where(x > POINTS.max(), np.nan, x), POINTS),
        (np.tanh, POINTS[:100]),
        (np.tanh, np.ones(len(POINTS))),
    ],
)
def test_a_rough_function_or_a_few_points_get_exact_values(function, points):
    assert_array_equal(through_table(function, points)[0], function(points))
