"""Who is at risk at each event time, worked out once and then reweighted for each resample.

A person is at risk at t when entry < t <= exit. Strata lie one after another on a single axis of event times,
so no kernel needs to know about them.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from prsladder.survival.compiled import Flags, Floats, Integers, kernel
from prsladder.survival.times import count_up_to


class Sets(NamedTuple):
    """The risk sets of one sample. Row i is at risk at the event times lo[i] <= k < hi[i]."""

    persons: Integers  # per row, the person; rows are in order of exit
    counts: Floats
    lo: Integers
    hi: Integers
    events: Integers  # the rows with an event, which is at time hi - 1
    late: Integers  # the rows with lo > 0, in order of lo
    exit_from: Integers  # per time, the first row that exits at or after it
    late_from: Integers  # per time, the first of `late` that enters at or after it
    deaths: Floats  # per time, the events, counting a person drawn k times as k tied events
    kept: Integers  # per time, its place among the times of the whole cohort


@kernel
def _reweigh(
    persons: Integers, lo: Integers, hi: Integers, event: Flags, late: Integers, counts: Floats, n_times: int
) -> tuple[np.ndarray, ...]:
    """Drop the rows and the event times that the sample lacks. Each loop writes first and then advances."""
    n = len(persons)
    deaths, kept, renumbered = (
        np.zeros(n_times + 1),
        np.empty(n_times + 1, np.uint32),
        np.empty(n_times + 1, np.uint32),
    )
    for i in range(n):
        if event[i]:
            deaths[hi[i] - 1] += counts[persons[i]]
    k = 0
    for old in range(n_times + 1):
        renumbered[old], kept[k], deaths[k] = k, old, deaths[old]
        k += deaths[old] > 0
    new_persons, new_lo, new_hi = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n, np.uint32)
    new_counts, events, new_row = np.empty(n), np.empty(n, np.uint32), np.empty(n, np.uint32)
    exit_from, late_from = np.zeros(k + 1, np.uint32), np.zeros(k + 1, np.uint32)
    m, n_events = 0, 0
    for i in range(n):
        count = counts[persons[i]]
        new_persons[m], new_counts[m], new_lo[m], new_hi[m] = (
            persons[i],
            count,
            renumbered[lo[i]],
            renumbered[hi[i]],
        )
        new_row[i], events[n_events] = m, m
        n_events += (count > 0) & event[i]
        m += count > 0
        exit_from[renumbered[hi[i]]] = m
    new_late, n_late = np.empty(len(late), np.uint32), 0
    for i in late:
        new_late[n_late] = new_row[i]
        n_late += (counts[persons[i]] > 0) & (renumbered[lo[i]] > 0)
        late_from[renumbered[lo[i]]] = n_late
    for j in range(1, k + 1):
        late_from[j] = late_from[j] if late_from[j] > late_from[j - 1] else late_from[j - 1]
    return (
        new_persons[:m], new_counts[:m], new_lo[:m], new_hi[:m], events[:n_events], new_late[:n_late],
        exit_from[:k], late_from[:k], deaths[:k], kept[:k],
    )  # fmt: skip


@dataclass(frozen=True)
class Order:
    """Persons sorted by stratum and exit, and by stratum and entry. Every cause and model shares it."""

    persons: Integers
    entry: Floats  # per row, as are the next two
    exit: Floats
    stratum: Integers
    by_entry: Integers

    @classmethod
    def of(cls, intervals: Floats | tuple[Floats, Floats], stratum: Integers | None = None) -> "Order":
        entry, exit = intervals
        stratum = np.zeros(len(exit), np.uint8) if stratum is None else stratum
        persons = sort_within(stratum, exit)
        entry, stratum = entry[persons], stratum[persons]
        return cls(persons.astype(np.uint32), entry, exit[persons], stratum, sort_within(stratum, entry))

    @cached_property
    def strata(self) -> list[slice]:
        """The rows of each stratum."""
        edges = np.searchsorted(self.stratum, np.arange(int(self.stratum[-1]) + 2, dtype=self.stratum.dtype))
        return [slice(*span) for span in pairwise(edges.tolist())]

    @cached_property
    def earliest_and_latest(self) -> list[tuple[Integers, Integers]]:
        """Per stratum, the persons by rising entry and by falling exit."""
        persons = self.persons.astype(np.int64)
        return [(persons[self.by_entry[rows]], persons[rows][::-1].copy()) for rows in self.strata]


def sort_within(stratum: Integers, values: Floats) -> Integers:
    """The order by stratum and then by value; quicker than ``np.lexsort``."""
    order = np.argsort(values)
    return order[np.argsort(stratum[order], kind="stable")] if stratum.any() else order


class RiskSets:
    """The event times of one cause, and each person's span of them. Times are already merged."""

    def __init__(self, order: Order, event: Flags) -> None:
        self.order, self.event = order, event[order.persons]
        self.lo, self.hi = np.empty((2, len(event)), np.uint32)
        self.times: list[Floats] = []  # per stratum
        for rows in order.strata:
            offset, by_entry = sum(map(len, self.times)), order.by_entry[rows]
            times = np.unique(order.exit[rows][self.event[rows]])
            self.hi[rows] = offset + count_up_to(times, order.exit[rows], in_order=True)
            self.lo[by_entry] = offset + count_up_to(times, order.entry[by_entry], in_order=True)
            self.times.append(times)
        self.n_times = sum(map(len, self.times))
        self.late = order.by_entry[self.lo[order.by_entry] > 0].astype(np.uint32)

    def weighted(self, counts: Floats) -> Sets:
        """The risk sets when person i stands `counts[i]` times."""
        return Sets(
            *_reweigh(self.order.persons, self.lo, self.hi, self.event, self.late, counts, self.n_times)
        )

    @cached_property
    def whole(self) -> Sets:
        return self.weighted(np.ones(len(self.event)))

    def accumulate(self, sets: Sets, steps: Floats) -> list[Floats]:
        """Per stratum, the running total of a sample's steps: 0, and then one value per time of the cohort."""
        edges = np.cumsum([0, *map(len, self.times)])
        return [_running_total(sets.kept, steps, *span) for span in pairwise(edges)]


@kernel
def _running_total(kept: Integers, steps: Floats, first: int, last: int) -> Floats:
    totals, total = np.zeros(last - first + 1), 0.0
    for k in range(len(kept)):
        if first <= kept[k] < last:
            totals[kept[k] - first + 1] = steps[k]
    for k in range(len(totals)):
        totals[k] = total = total + totals[k]
    return totals


@kernel
def _sum_from_each(values: Floats, out: Floats) -> None:
    """out[i] = the sum of values[i:]. Adding four at a time shortens the chain of sums that wait for each other."""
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
def exchange_exactly(sets: Sets, by_row: Floats, by_time: Floats, to_times: bool) -> None:
    """Sum rows over risk sets, or times over spans, with no subtraction: a segment tree of the times."""
    size = len(by_time)
    tree = np.zeros(2 * size)
    if not to_times:
        for node in range(2 * size - 1, 0, -1):
            tree[node] = by_time[node - size] if node >= size else tree[2 * node] + tree[2 * node + 1]
    for i in range(len(by_row)):
        left, right, total = size + sets.lo[i], size + sets.hi[i], 0.0
        added = by_row[i] if to_times else 0.0
        while left < right:
            if left & 1:
                tree[left] += added
                total += tree[left]
            if right & 1:
                tree[right - 1] += added
                total += tree[right - 1]
            left, right = (left + 1) >> 1, right >> 1
        if not to_times:
            by_row[i] = total
    if to_times:
        for node in range(2, 2 * size):
            tree[node] += tree[node >> 1]
        for k in range(size):
            by_time[k] = tree[size + k]
