"""Concordance over risk sets, by Fenwick trees rather than pairs.

An event is compared with everyone at risk at its time, except other events at that time. The pair is
concordant when the event has the higher marker; markers tie only when exactly equal.
"""

from dataclasses import dataclass

import numpy as np

from prsladder.survival.compiled import Floats, Integers, dot, inlined, kernel
from prsladder.survival.risk_sets import Sets


@inlined
def _add(tree: Floats, level: Floats, rank: int, count: float) -> None:
    level[rank] += count
    node = np.int64(rank)
    while node < len(tree):
        tree[np.uint32(node)] += count
        node += node & -node


@inlined
def _below(tree: Floats, level: Floats, rank: int) -> float:
    """The count below a rank, plus half of the count at it."""
    total, node = -level[rank] / 2, np.int64(rank)
    while node > 0:
        total += tree[np.uint32(node)]
        node &= node - 1
    return total


@kernel
def _rank_among_events(sets: Sets, marker: Floats, order: Integers) -> tuple[Integers, int]:
    """Each row's rank from 1. All markers between two events' markers share one, which keeps the trees small."""
    has_event, by_person = np.zeros(len(marker), np.uint8), np.empty(len(marker), np.uint32)
    for i in sets.events:
        has_event[sets.persons[i]] = 1
    rank, first = np.int64(1), 0
    while first < len(order):
        person = np.uint32(order[np.uint32(first)])
        last, events = first + 1, np.int64(has_event[person])
        while last < len(order) and marker[np.uint32(order[np.uint32(last)])] == marker[person]:
            last, events = last + 1, events | has_event[order[last]]
        by_person[person] = rank + events
        while first + 1 < last:
            first += 1
            by_person[order[first]] = rank + events
        rank, first = rank + 2 * events, last
    ranks = np.empty(len(sets.persons), np.uint32)
    for i in range(len(ranks)):
        ranks[i] = by_person[sets.persons[i]]
    return ranks, int(rank) + 1


@kernel
def _pairs_of_events(sets: Sets, ranks: Integers, size: int) -> tuple[Floats, Floats]:
    """Per event, the persons it outranks (ties count half) and the persons it is compared with."""
    tree, level, at_risk = np.zeros(size), np.zeros(size), 0.0
    wins, pairs = np.empty(len(sets.events)), np.empty(len(sets.events))
    row, late, event = np.int64(sets.exit_from[-1]), len(sets.late), len(sets.events)
    for i in range(row, len(ranks)):  # often most rows: they fill the tree in linear time
        level[ranks[i]] += sets.counts[i]
        at_risk += sets.counts[i]
    for node in range(1, size):
        tree[node] += level[node]
        if node + (node & -node) < size:
            tree[node + (node & -node)] += tree[node]
    for k in range(len(sets.deaths) - 1, -1, -1):
        while row > sets.exit_from[k]:
            row -= 1
            _add(tree, level, ranks[row], sets.counts[row])
            at_risk += sets.counts[row]
        while late > sets.late_from[k]:
            late -= 1
            _add(tree, level, ranks[sets.late[late]], -sets.counts[sets.late[late]])
            at_risk -= sets.counts[sets.late[late]]
        last = event
        while event > 0 and sets.hi[sets.events[event - 1]] == k + 1:
            event -= 1
            wins[event], pairs[event] = (
                _below(tree, level, ranks[sets.events[event]]),
                at_risk - sets.deaths[k],
            )
        if last - event == 1:
            wins[event] -= sets.deaths[k] / 2
        else:  # tied events are no pairs: count again without them
            for j in range(event, last):
                _add(tree, level, ranks[sets.events[j]], -sets.counts[sets.events[j]])
            for j in range(event, last):
                wins[j] = _below(tree, level, ranks[sets.events[j]])
            for j in range(event, last):
                _add(tree, level, ranks[sets.events[j]], sets.counts[sets.events[j]])
    return wins, pairs


@kernel
def _excess_of_survivors(
    sets: Sets, ranks: Integers, size: int, estimate: float, time_weights: Floats
) -> Floats:
    """Per row, over the events that it outlived: the concordant pairs less `estimate` times all pairs."""
    tree, level, total = np.zeros(size), np.zeros(size), 0.0
    excess, is_event = np.zeros(len(ranks)), np.zeros(len(ranks), np.uint32)
    for i in sets.events:
        is_event[i] = 1
    late, event, n_times = 0, 0, len(sets.deaths)
    for k in range(n_times):
        last = event
        while last < len(sets.events) and sets.hi[sets.events[last]] == k + 1:
            excess[sets.events[last]] += total * (1 - estimate) - _below(
                tree, level, ranks[sets.events[last]]
            )
            last += 1
        for j in range(event, last):
            _add(tree, level, ranks[sets.events[j]], sets.counts[sets.events[j]] * time_weights[k])
        total, event = total + sets.deaths[k] * time_weights[k], last
        for i in range(sets.exit_from[k], np.int64(sets.exit_from[k + 1]) if k + 1 < n_times else len(ranks)):
            if not is_event[i]:
                excess[i] += total * (1 - estimate) - _below(tree, level, ranks[i])
        while late < len(sets.late) and sets.lo[sets.late[late]] == k + 1:
            excess[sets.late[late]] -= total * (1 - estimate) - _below(tree, level, ranks[sets.late[late]])
            late += 1
    return excess


@dataclass(frozen=True)
class Concordance:
    n_pairs: float
    n_concordant: float  # ties count half
    influence: Floats | None  # per person, the derivative of the estimate with respect to the count

    @property
    def estimate(self) -> float:
        return self.n_concordant / self.n_pairs if self.n_pairs else np.nan


class ComparablePairs:
    """Each event's pairs, ranked by `marker` (per person), which `order` sorts."""

    def __init__(self, sets: Sets, marker: Floats, order: Integers | None = None) -> None:
        self.sets, self.n_persons = sets, len(marker)
        if len(sets.events):
            order = np.argsort(marker) if order is None else order
            self.ranks, self.size = _rank_among_events(sets, marker, order)
            self.wins, self.pairs = _pairs_of_events(sets, self.ranks, self.size)

    def concordance(self, time_weights: Floats | None = None, *, influence: bool = False) -> Concordance:
        """A pair has the weight of its event's time, by default 1. The influence holds those weights fixed."""
        sets = self.sets
        if not len(sets.events):
            return Concordance(0.0, 0.0, None)
        time_weights = np.ones(len(sets.deaths)) if time_weights is None else time_weights
        of_events = time_weights.take(sets.hi.take(sets.events) - 1)
        weights = sets.counts.take(sets.events) * of_events
        found = Concordance(dot(weights, self.pairs), dot(weights, self.wins), None)
        if not influence or not found.n_pairs:
            return found
        excess = _excess_of_survivors(sets, self.ranks, self.size, found.estimate, time_weights)
        excess[sets.events] += of_events * (self.wins - found.estimate * self.pairs)
        values = np.zeros(self.n_persons)
        values[sets.persons] = excess / found.n_pairs
        return Concordance(found.n_pairs, found.n_concordant, values)


def concordance(
    sets: Sets, marker: Floats, order: Integers | None = None, influence: bool = False
) -> Concordance:
    """Harrell's C; on request with its jackknife influence."""
    return ComparablePairs(sets, marker, order).concordance(influence=influence)
