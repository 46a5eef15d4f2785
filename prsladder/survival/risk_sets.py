"""Who is at risk at each event time, worked out once and then thinned for each resample.

A person is at risk at t when entry < t <= exit. Strata lie one after another on a single axis of event times,
so no kernel needs to know about them.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from prsladder.survival.compiled import Flags, Floats, Integers, kernel
from prsladder.survival.counts import Counts, require_counts
from prsladder.survival.times import count_up_to


class Retained(NamedTuple):
    """The rows that stay at risk after their exit, with a weight that changes over time (Fine and Gray 1999)."""

    rows: Integers  # in order of exit
    first_weights: Floats  # of each, at the first event time after its exit
    change: Floats  # per time, the factor by which all weights changed since the time before


_NONE_RETAINED = Retained(np.empty(0, np.uint32), np.empty(0), np.empty(0))


class Sets(NamedTuple):
    """The risk sets of one sample. Row i is at risk at the event times lo[i] <= k < hi[i]."""

    persons: Integers  # per row, the person; rows are in order of exit
    counts: Counts
    lo: Integers
    hi: Integers
    events: Integers  # the rows with an event, which is at time hi - 1
    late: Integers  # the rows with lo > 0, in order of lo
    exit_from: Integers  # per time, the first row that exits at or after it
    late_from: Integers  # per time, the first of `late` that enters at or after it
    deaths: Floats  # per time, the events, counting a person drawn k times as k tied events
    kept: Integers  # per time, its place among the times of the whole cohort
    weights: Floats  # per row, the count times any sampling weight
    event_weight: Floats  # per time, the mean sampling weight of the events
    retained: Retained = _NONE_RETAINED


def with_weights(sets: Sets, weights: Floats) -> Sets:
    """The same risk sets with a positive sampling weight per person, as in R's ``coxph(weights=)``."""
    by_row = sets.counts * weights[sets.persons]
    of_events = np.bincount(sets.hi[sets.events] - 1, by_row[sets.events], len(sets.deaths))
    return sets._replace(weights=by_row, event_weight=of_events / sets.deaths)


@kernel
def _resample(
    persons: Integers, lo: Integers, hi: Integers, event: Flags, late: Integers, counts: Counts, n_times: int
) -> tuple[np.ndarray, ...]:
    """Drop the rows and the event times that the sample lacks.

    Each loop writes every item, and moves on only if the item stays: a branch would often be mispredicted.
    """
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
        self.n_times = 0
        for rows in order.strata:
            offset, by_entry = self.n_times, order.by_entry[rows]
            times = np.unique(order.exit[rows][self.event[rows]])
            self.hi[rows] = offset + count_up_to(times, order.exit[rows], in_order=True)
            self.lo[by_entry] = offset + count_up_to(times, order.entry[by_entry], in_order=True)
            self.times.append(times)
            self.n_times += len(times)
        self.late = order.by_entry[self.lo[order.by_entry] > 0].astype(np.uint32)

    def resampled(self, counts: Counts) -> Sets:
        """The risk sets when person i stands `counts[i]` times."""
        require_counts(counts)
        found = _resample(self.order.persons, self.lo, self.hi, self.event, self.late, counts, self.n_times)
        weights, event_weight = found[1], np.ones(len(found[-1]))  # the counts, and no sampling weights
        return Sets._make((*found, weights, event_weight, _NONE_RETAINED))

    @cached_property
    def whole(self) -> Sets:
        return self.resampled(np.ones(len(self.event)))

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
