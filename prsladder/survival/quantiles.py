"""Quantiles of type 7 (Hyndman and Fan 1996), where a value counts as often as its frequency weight."""

from collections.abc import Sequence

import numpy as np

from prsladder.survival.compiled import Floats, Integers, kernel


@kernel
def _positions(order: Integers, weights: Floats, ranks: Floats) -> Integers:
    positions, seen, i = np.empty(len(ranks), np.int64), 0.0, 0
    for j in range(len(ranks)):
        if j and ranks[j] < ranks[j - 1]:
            seen, i = 0.0, 0
        while seen < ranks[j] and i < len(order):
            seen += weights[order[i]]
            i += 1
        positions[j] = order[i - 1]
    return positions


def order_statistics(values: Floats, order: Integers, weights: Floats, ranks: Sequence[float]) -> Floats:
    """The values at the given ranks, counted from 1, when `order` sorts them."""
    return values[_positions(order, weights, np.asarray(ranks, float))]


def quantiles(
    values: Floats,
    probabilities: Sequence[float] | Floats,
    weights: Floats | None = None,
    order: Integers | None = None,
) -> Floats:
    """Quantiles with R's arithmetic, so that a person on a break falls on the side that R gives."""
    weights = np.ones(len(values)) if weights is None else weights
    order = np.argsort(values) if order is None else order
    rank = 1 + (weights.sum() - 1) * np.asarray(probabilities, float)
    below = np.floor(rank)
    ranks = np.column_stack([below, np.ceil(rank)]).ravel()
    low, high = values[_positions(order, weights, ranks)].reshape(-1, 2).T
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
