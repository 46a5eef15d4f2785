"""How fine groups and grids may be. Choosing them before estimation leaves the gate little to hide."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from prsladder.disclosure.policy import Policy

SHARE_OF_SMALL_CELLS = 0.05
LIGHT_CENSORING = 0.05


def barely_censored(n: float, n_censored: float, policy: Policy) -> bool:
    """Whether censoring is too light to blur the counts behind an observed risk."""
    return n_censored < max(policy.min_count, LIGHT_CENSORING * n)


def clear_of(cut: tuple[int, int], others: Iterable[tuple[int, int]], policy: Policy) -> bool:
    """Whether no small count lies between this cut of a ranking and the others, each as (persons, events) above."""
    n, events = cut
    gaps = (abs(gap) for m, e in others for gap in (n - m, events - e, n - events - m + e))
    return not any(0 < gap < policy.min_count for gap in gaps)


def round_grid(low: float, high: float, most: int) -> np.ndarray:
    """The multiples in (low, high] of the finest step, 1, 2, 2.5 or 5 times a power of ten, that gives `most`."""
    if not high > low:
        return np.empty(0)
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * base for base in (1, 2, 2.5, 5, 10) if (high - low) / (power * base) <= most + 1e-9)
    multiples = np.arange(math.floor(low / step + 1e-9) + 1, math.floor(high / step + 1e-9) + 1)
    return np.array([float(f"{multiple * step:.12g}") for multiple in multiples])


def untied(sizes: Sequence[int], cuts: Sequence[float] | None = None) -> bool:
    """Whether quantile groups, equal ones unless `cuts` are given, have the sizes that their total implies."""
    shares = np.arange(1, len(sizes)) / len(sizes) if cuts is None else np.array(cuts)
    return bool((np.abs(np.cumsum(sizes)[:-1] - shares * sum(sizes)) <= 1).all())


def most_groups(
    asked: int, cells_of: Callable[[int], Iterable[np.ndarray]], policy: Policy, fewest: int
) -> int:
    """The largest number of groups, up to `asked`, for which hardly any of the cells is short of persons."""
    if not policy.enabled:
        return asked
    for groups in range(asked, fewest, -1):
        cells = np.concatenate([np.ravel(part) for part in cells_of(groups)])
        if np.mean(cells < policy.min_count) <= SHARE_OF_SMALL_CELLS:
            return groups
    return fewest


def spaced(counts: np.ndarray, anchored: np.ndarray, min_count: int) -> list[int]:
    """Rows of rising cumulative counts, each at least `min_count` above the last kept in every column.

    An anchored row is shown elsewhere, so the rows before it also keep that distance from it. A missing count
    marks a column that has ended.
    """
    kept: list[int] = []
    last = np.zeros(counts.shape[1])
    for row, current in enumerate(counts):
        ahead = counts[row + 1 :][anchored[row + 1 :]]
        gaps = [current - last, *([ahead[0] - current] if len(ahead) and not anchored[row] else [])]
        if not np.isnan(current).all() and not np.any(np.array(gaps) < min_count):
            kept.append(row)
            last = current
    return kept
