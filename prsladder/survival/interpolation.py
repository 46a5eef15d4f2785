"""A smooth function of one variable at very many points, from a table of it."""

from collections.abc import Callable

import numpy as np

from prsladder.survival.compiled import Floats, kernel

CELLS = 2048
_ROUGHNESS = 1e-8  # the largest fourth difference; the error of a cubic is at most about a twentieth of it


@kernel
def _cubic(table: Floats, low: float, per_unit: float, points: Floats) -> Floats:
    """Lagrange's cubic through the four nearest entries. The table starts one cell before `low`."""
    values = np.empty(len(points))
    for i in range(len(points)):
        position = (points[i] - low) * per_unit
        cell = np.uint32(position)
        t = position - cell
        outer = (t + 1) * table[cell + 3] - (t - 2) * table[cell]
        inner = (t - 1) * table[cell + 1] - t * table[cell + 2]
        values[i] = t * (t - 1) * outer * (1 / 6) + (t + 1) * (t - 2) * inner / 2
    return values


def through_table(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """`function` at `points`, to within 1e-9. Where a table would miss that, or save no time, it is not used."""
    low, high = points.min(), points.max()
    if len(points) > 2 * CELLS and high > low:
        table = function(low + (high - low) / CELLS * np.arange(-1, CELLS + 3))
        if np.abs(np.diff(table, 4)).max() < _ROUGHNESS:
            return _cubic(table, low, CELLS / (high - low), points)
    return function(points)
