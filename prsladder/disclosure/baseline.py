"""Knots for an exported baseline that keep clear of the counts in the tables.

A step of a cumulative hazard, times the persons at risk, is close to its events. So each knot counts the events
before it, and those must be either the events of a shown count or differ from all counts by `min_count` persons.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prsladder.disclosure.coarsen import round_grid, spaced
from prsladder.disclosure.curves import MOST_STEPS
from prsladder.disclosure.policy import Policy
from prsladder.survival.times import TOLERANCE

MOST_KNOTS = 200


@dataclass(frozen=True)
class CountedEvents:
    """The events that one count of the tables holds, as a flag per event of the cause."""

    events: np.ndarray
    time: float
    shown: bool


def safe_knots(
    time: np.ndarray,
    strata: Sequence[np.ndarray],
    limits: Sequence[tuple[float, float]],
    counted: Sequence[CountedEvents],
    horizons: Sequence[float],
    least: int,
    policy: Policy,
) -> list[np.ndarray]:
    """Per stratum, its limits and round times between them, with `least` events in each step.

    `time` is that of each event, and `strata` flag the events of each. Knots fall on `horizons` where they can,
    since a prediction then needs no interpolation. Earlier entries of `counted` are met first.
    """
    meetable, knots = _meetable(strata, counted, policy), []
    for inside, (lower, upper) in zip(strata, limits, strict=True):
        grids = [round_grid(lower, upper, MOST_KNOTS), round_grid(lower, max(horizons), MOST_STEPS)]
        grid = np.unique(np.concatenate([*grids, horizons, [count.time for count in counted]]))
        order = np.flatnonzero(inside)[np.argsort(time[inside])]
        size = np.searchsorted(time[order], grid + TOLERANCE)
        first, last = np.searchsorted(time[order], np.array([lower, upper]) + TOLERANCE)
        usable = (size >= first + least) & (size <= last - least)
        running = np.array([np.append(0, np.cumsum(count.events[order])) for count in counted])
        apart = size + running[:, -1:] - 2 * running[:, size]
        meets = apart == 0
        usable &= ~meets[~meetable].any(axis=0) & (
            meets.any(axis=0) | (apart >= policy.min_count).all(axis=0)
        )
        anchored = usable & np.isin(grid, horizons)
        rows = np.flatnonzero(usable)
        steps = rows[spaced((size - first)[rows, None].astype(float), anchored[rows], least)]
        knots.append(np.array([lower, *grid[steps], upper]))
    return knots


def _meetable(strata: Sequence[np.ndarray], counted: Sequence[CountedEvents], policy: Policy) -> np.ndarray:
    """The counts whose part in each stratum may be known: a knot gives one part, and subtraction the other."""
    pieces = [np.array([count.events[inside] for count in counted]) for inside in strata]
    apart = np.array([[(piece != row).sum(axis=1) for row in piece] for piece in pieces])
    sizes = np.array([piece.sum(axis=1) for piece in pieces])
    rest = np.array([[inside.sum()] for inside in strata]) - sizes
    share_a_part = ((apart == 0) & ((sizes > 0) & (rest > 0))[:, None]).any(axis=0)
    shown = np.array([count.shown for count in counted])
    meetable = np.zeros(len(counted), dtype=bool)
    for row in range(len(counted)):
        together = share_a_part[row]
        gaps = [apart[:, together][:, :, meetable | together], sizes[:, together], rest[:, together]]
        if shown[together].all() and not any(((gap > 0) & (gap < policy.min_count)).any() for gap in gaps):
            meetable |= together
    return meetable
