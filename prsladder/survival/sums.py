"""Sums over risk sets: of the rows at each event time, and of the event times in each row's follow-up.

The quick forms subtract running totals, which loses digits when late entrants have extreme hazards. The exact
forms only add, on a segment tree of the times.
"""

import numpy as np

from prsladder.survival.compiled import Floats, kernel
from prsladder.survival.risk_sets import Sets


@kernel
def _sum_from_each(values: Floats, out: Floats) -> None:
    """out[i] = the sum of values[i:]. Four are added at a time, so that fewer sums wait for the one before."""
    total = out[len(values)] = 0.0
    for i in range(len(values) - 4, -1, -4):
        d, c, b, a = np.uint64(i), np.uint64(i + 1), np.uint64(i + 2), np.uint64(i + 3)
        one = values[a]
        two = one + values[b]
        three = two + values[c]
        four = three + values[d]
        out[a], out[b], out[c] = total + one, total + two, total + three
        total = out[d] = total + four
    for i in range(len(values) % 4 - 1, -1, -1):
        total = out[i] = total + values[i]


@kernel
def sum_at_risk(sets: Sets, values: Floats, out: Floats) -> bool:
    """Sum the rows' values over each risk set: all who exit later, less all who enter later.

    Gives whether that subtraction cost positive values more than 7 digits.
    """
    later = np.empty(len(values) + 1)
    _sum_from_each(values, later)
    for k in range(len(out)):
        out[k] = later[sets.exit_from[k]]
    for i in range(len(sets.late)):
        later[i] = values[sets.late[i]]
    _sum_from_each(later[: len(sets.late)], later)
    lossy = False
    for k in range(len(out)):
        out[k] -= later[sets.late_from[k]]
        lossy |= later[sets.late_from[k]] > 1e7 * out[k]
    return lossy


@kernel
def sum_at_risk_exactly(sets: Sets, values: Floats, out: Floats) -> None:
    size = len(out)
    tree = np.zeros(2 * size)
    for i in range(len(values)):
        left, right = size + sets.lo[i], size + sets.hi[i]
        while left < right:
            if left & 1:
                tree[left] += values[i]
            if right & 1:
                tree[right - 1] += values[i]
            left, right = (left + 1) >> 1, right >> 1
    for node in range(2, 2 * size):
        tree[node] += tree[node >> 1]
    for k in range(size):
        out[k] = tree[size + k]


@kernel
def sum_over_events(sets: Sets, values: Floats, out: Floats) -> None:
    total, previous = 0.0, np.uint32(0)
    for i in sets.events:  # in order of time, and every time has one
        total = values[i] + (total if sets.hi[i] == previous else 0.0)
        out[np.uint32(sets.hi[i] - 1)], previous = total, sets.hi[i]


@kernel
def sum_over_follow_up(sets: Sets, steps: Floats, out: Floats) -> None:
    """Sum the steps of the event times at which each row is at risk."""
    cumulative, total = np.zeros(len(steps) + 1), 0.0
    for k in range(len(steps)):
        total += steps[k]
        cumulative[k + 1] = total
    for i in range(len(out)):
        out[i] = cumulative[sets.hi[i]] - cumulative[sets.lo[i]]


@kernel
def sum_over_follow_up_exactly(sets: Sets, steps: Floats, out: Floats) -> None:
    size = len(steps)
    tree = np.zeros(2 * size)
    for node in range(2 * size - 1, 0, -1):
        tree[node] = steps[node - size] if node >= size else tree[2 * node] + tree[2 * node + 1]
    for i in range(len(out)):
        left, right, total = size + sets.lo[i], size + sets.hi[i], 0.0
        while left < right:
            if left & 1:
                total += tree[left]
            if right & 1:
                total += tree[right - 1]
            left, right = (left + 1) >> 1, right >> 1
        out[i] = total


@kernel
def add_retained_at_risk(sets: Sets, values: Floats, out: Floats) -> None:
    """Add to each risk set the rows that are retained after their exit."""
    rows, first_weights, change = sets.retained
    total, j = 0.0, 0
    for k in range(len(change)):
        total *= change[k]
        while j < len(rows) and sets.hi[rows[j]] == k:
            total += first_weights[j] * values[rows[j]]
            j += 1
        out[k] += total


@kernel
def add_retained_follow_up(sets: Sets, steps: Floats, out: Floats) -> None:
    """Add to each retained row the weighted steps after its exit."""
    rows, first_weights, change = sets.retained
    total, j = 0.0, len(rows) - 1
    for k in range(len(change) - 1, -1, -1):
        total += steps[k]
        while j >= 0 and sets.hi[rows[j]] == k:
            out[rows[j]] += first_weights[j] * total
            j -= 1
        total *= change[k]
