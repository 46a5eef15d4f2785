"""A smooth function of one variable at very many points, from a table of it."""

from collections.abc import Callable

import numpy as np

from prsladder.survival.compiled import Floats, kernel

CELLS = 2048
_ROUGHNESS = 1e-8  # the largest fourth difference; the error of a cubic is at most about a twentieth of it


@kernel
def _cubic(table: Floats, low: float, per_unit: float, points: Floats) -> Floats:
    """Lagrange's cubic through the four nearest entries. The table starts one cell before `low`."""
    powers, values = np.empty((len(table) - 3, 4)), np.empty(len(points))
    for k in range(len(powers)):
        before, left, right, after = table[k], table[k + 1], table[k + 2], table[k + 3]
        square, cube = (before + right) / 2 - left, (after - before) / 6 + (left - right) / 2
        powers[k, 0], powers[k, 1], powers[k, 2], powers[k, 3] = (
            left,
            right - left - square - cube,
            square,
            cube,
        )
    for i in range(len(points)):
        position = (points[i] - low) * per_unit
        cell = np.uint32(position)
        t = position - cell
        values[i] = powers[cell, 0] + t * (powers[cell, 1] + t * (powers[cell, 2] + t * powers[cell, 3]))
    return values


def through_table(function: Callable[[Floats], Floats], *points: Floats) -> list[Floats]:
    """`function` at each array of `points`, to within 1e-9. A table that would miss that is not used."""
    low, high = min(each.min() for each in points), max(each.max() for each in points)
    if sum(map(len, points)) > 2 * CELLS and high > low:
        table = function(low + (high - low) / CELLS * np.arange(-1.0, CELLS + 3))
        if np.abs(np.convolve(table, [1, -4, 6, -4, 1], "valid")).max() < _ROUGHNESS:
            return [_cubic(table, low, CELLS / (high - low), each) for each in points]
    return [function(each) for each in points]
