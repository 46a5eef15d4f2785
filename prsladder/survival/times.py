"""The one rule for near-tied times: times that agree in decimal arithmetic are equal."""

import numpy as np

from prsladder.survival.compiled import Floats, Integers, kernel

TOLERANCE = float(np.sqrt(np.finfo(float).eps))


def merge_near_ties(times: Floats) -> Floats:
    """Replace each run of near-equal times by its smallest, as R's ``aeqSurv`` does.

    Neighbours are near when they differ by at most 1.5e-8, absolutely or relative to the mean distinct time.
    All values of the array merge together, so entries and exits are passed as its two rows.
    """
    distinct = np.unique(times)
    if len(distinct) < 2:
        return times
    near = np.diff(distinct) <= TOLERANCE * max(1.0, np.abs(distinct).mean())
    if not near.any():
        return times
    kept = distinct[np.concatenate([[True], ~near])]
    return kept[count_up_to(kept, times.ravel()) - 1].reshape(times.shape)


def count_up_to(grid: Floats, times: Floats, in_order: bool = False) -> Integers:
    """How many values of the sorted `grid` are at or before each time."""
    if in_order:
        return _merge(grid, times)
    order = np.argsort(times)  # sorting and merging is several times faster than a search per time
    counts = np.empty(len(times), np.int64)
    counts[order] = _merge(grid, times[order])
    return counts


@kernel
def _merge(grid: Floats, times: Floats) -> Integers:
    counts, i, k = np.empty(len(times), np.int64), 0, 0
    while i < len(times):
        passed = k < len(grid) and grid[k] <= times[i]
        counts[i] = k
        i, k = i + (not passed), k + passed
    return counts
