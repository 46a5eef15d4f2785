"""Quantiles of type 7 (Hyndman and Fan 1996), where a value counts as often as the sample has it."""

from collections.abc import Sequence

import numpy as np

from prsladder.survival.compiled import Floats, Integers, kernel
from prsladder.survival.counts import Counts, require_counts


@kernel
def _at_ranks(values: Floats, order: Integers, counts: Counts, ranks: Floats) -> Floats:
    found, seen, i = np.empty(len(ranks)), 0.0, 0
    for j in range(len(ranks)):
        if i and seen - counts[order[i - 1]] >= ranks[j]:
            seen, i = 0.0, 0
        while seen < ranks[j] and i < len(order):
            seen += counts[order[i]]
            i += 1
        found[j] = values[order[i - 1]] if i and seen >= ranks[j] else np.nan
    return found


def order_statistics(
    values: Floats, order: Integers, counts: Counts, ranks: Sequence[float] | Floats
) -> Floats:
    """The values at the given ranks, counted from 1 along `order`. NaN past the last."""
    return _at_ranks(values, order, require_counts(counts), np.asarray(ranks, float))


def quantiles(
    values: Floats,
    probabilities: Sequence[float] | Floats,
    counts: Counts | None = None,
    order: Integers | None = None,
) -> Floats:
    """Quantiles with R's arithmetic, so that a person on a break falls on the side that R gives."""
    counts = np.ones(len(values)) if counts is None else counts
    order = np.argsort(values) if order is None else order
    rank = 1 + (counts.sum() - 1) * np.asarray(probabilities, float)
    below = np.floor(rank)
    ranks = np.column_stack([below, np.ceil(rank)]).ravel()
    low, high = order_statistics(values, order, counts, ranks).reshape(-1, 2).T
    return np.where(low == high, low, (1 - (rank - below)) * low + (rank - below) * high)


def quantile_groups(
    values: Floats, probabilities: Sequence[float] | Floats, order: Integers | None = None
) -> tuple[Integers, int]:
    """Each value's group, counted from 0, and the number of groups.

    Groups are closed on the right, and the minimum is in the first. A group left empty by ties is dropped.
    """
    breaks = np.unique(quantiles(values, [0, *probabilities, 1], order=order))
    groups = np.searchsorted(breaks[1:-1], values, side="left")
    number = np.cumsum(np.bincount(groups) > 0)
    return number[groups] - 1, int(number[-1])
