"""The ledger: every count of a release, and every number of persons that a reader can form from them.

A count is named by *who* is counted (the cohort, a level, a risk group) and by *what* (persons, events by
five years). Tables only say which sets of persons lie inside which. The rest follows from that structure:
each difference of sets, crossed with each difference of outcomes, is a *cell*, a signed sum of counts that
is itself a number of persons. Totals, complements, exclusion steps, successive times and neighbouring
thresholds are all cells.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Who = tuple[Hashable, ...]


class What(NamedTuple):
    """An outcome, counted up to `time` on `clock`, or over all follow-up."""

    kind: str
    clock: str = ""
    time: float = math.inf


Key = tuple[Who, What]
Cell = dict[Key, float]
Persons = dict[Who, float]

COHORT: Who = ("cohort",)
PERSONS, EVENTS, COMPETING, CENSORED = map(What, ("persons", "event", "competing", "censored"))
EXITS = ("event", "competing", "censored")
AT_RISK = "at_risk"


def minus(first: Mapping[T, float], *others: Mapping[T, float]) -> dict[T, float]:
    """The difference of signed sums, without the terms that cancel."""
    total = dict(first)
    for other in others:
        for term, weight in other.items():
            total[term] = total.get(term, 0) - weight
    return {term: weight for term, weight in total.items() if weight}


class Ledger:
    """Counts and the nesting of the sets that they count."""

    def __init__(self) -> None:
        self.counts: dict[Who, dict[What, int]] = defaultdict(dict)
        self.shares: dict[Who, Who] = {}
        self.telling: set[Key] = set()  # counts that must stay unknown although they are not small
        self._parts: dict[tuple[Who, Hashable], dict[Who, None]] = defaultdict(dict)
        self._ordered: dict[tuple[Who, Hashable], Hashable] = {}
        self._chains: dict[tuple[Who, Hashable], list[tuple[float, Persons]]] = defaultdict(list)
        self._differences: list[Persons] = []
        self._compared: list[Cell] = []

    def count(self, who: Who, what: What, value: float) -> Key:
        if self.counts[who].setdefault(what, int(value)) != value:
            raise AssertionError(f"Two tables disagree about a count of {what}.")
        return who, what

    def value(self, key: Key) -> int:
        return self.counts[key[0]][key[1]]

    def part(self, whole: Who, partition: Hashable, who: Who, order: Hashable = None) -> None:
        """`who` is one of the disjoint parts of `whole`, which need not all be named.

        With `order`, the parts are bands of that ranking of the persons, given from the lowest up.
        """
        self._parts[whole, partition][who] = None
        if order is not None:
            self._ordered[whole, partition] = order

    def top(self, whole: Who, order: Hashable, persons: Persons, size: float) -> None:
        """`persons` are the `size` highest of `whole` in a ranking, and so nest with its other tops."""
        self._chains[whole, order].append((size, persons))

    def share(self, whole: Who, who: Who) -> None:
        """The size of `who` is a known share of `whole`, as that of a quantile group is."""
        self.shares[who] = whole

    def difference(self, persons: Persons) -> None:
        """A signed sum of sets that is a set itself, and that no partition or ranking implies."""
        self._differences.append(persons)

    def compare(self, first: Key, second: Key) -> None:
        """Two counts of nested sets that differ in both who and what."""
        self._compared.append(minus({first: 1}, {second: 1}))

    def cells(self) -> Iterator[Cell]:
        """Every signed sum of counts that a reader would take for a number of persons, up to its sign."""
        rankings = self._rankings()
        sets = {frozenset(persons.items()): persons for persons in self._sets(rankings) if persons}
        for persons in sets.values():
            values = {
                what: abs(sum(weight * self.counts[who][what] for who, weight in persons.items()))
                for what in self._outcomes(persons)
            }
            for outcome in outcome_cells(values):
                yield {(who, what): a * b for who, a in persons.items() for what, b in outcome.items()}
        yield from self._compared
        for tops in rankings:
            yield from self._across_times(tops)

    def _outcomes(self, persons: Iterable[Who]) -> list[What]:
        first, *others = (self.counts[who] for who in persons)
        return [what for what in first if all(what in other for other in others)]

    def _rankings(self) -> list[list[Persons]]:
        """The tops of each ranking, from the smallest up to its whole."""
        chains = defaultdict(list, {name: list(tops) for name, tops in self._chains.items()})
        for (whole, partition), order in self._ordered.items():
            bands = list(self._parts[whole, partition])
            for start in range(1, len(bands)):
                size = sum(self.counts[who][PERSONS] for who in bands[start:])
                top: Persons = dict.fromkeys(bands[start:], 1)
                chains[whole, order].append((size, top))
        return [
            [*(persons for _, persons in sorted(tops, key=lambda top: top[0])), {whole: 1.0}]
            for (whole, _), tops in chains.items()
        ]

    def _sets(self, rankings: list[list[Persons]]) -> Iterator[Persons]:
        yield from [{who: 1.0} for who in self.counts]
        yield from self._differences
        for (whole, _), parts in self._parts.items():
            for what in self.counts[whole]:
                yield minus({whole: 1}, {who: 1 for who in parts if what in self.counts[who]})
        for tops in rankings:
            # Each outcome has its own chain: the tops for which it is counted.
            nested: dict[What, list[Persons]] = defaultdict(list)
            for persons in tops:
                for what in self._outcomes(persons):
                    nested[what].append(persons)
            for chain in nested.values():
                yield from (minus(outer, inner) for inner, outer in pairwise([{}, *chain]))

    def _across_times(self, tops: list[Persons]) -> Iterator[Cell]:
        """A top's events lie within the later events of the next top, even where no count stands between them."""
        inner: dict[What, Persons] = {}
        for outer in tops:
            counted = [what for what in self._outcomes(outer) if what.kind == EVENTS.kind]
            for late, (early, persons) in product(counted, inner.items()):
                related = early.clock == late.clock and early.time < late.time
                if related and early not in counted and late not in self._outcomes(persons):
                    first = {(who, early): weight for who, weight in persons.items()}
                    yield minus({(who, late): weight for who, weight in outer.items()}, first)
            inner |= dict.fromkeys(counted, outer)


def outcome_cells(values: Mapping[What, float]) -> Iterator[dict[What, float]]:
    """The numbers of persons that follow from the counted outcomes of one set of persons."""
    yield from ({what: 1.0} for what in values)
    # Counts of one kind are chained by size, not by time, so that two clocks are compared as well.
    for kind in (*EXITS, AT_RISK):
        chain = sorted((what for what in values if what.kind == kind), key=lambda what: (values[what], what))
        yield from ({later: 1.0, earlier: -1.0} for earlier, later in pairwise(chain))
    if PERSONS not in values:
        return
    moments: dict[tuple[str, float], dict[str, What]] = defaultdict(dict)
    for what in sorted(values):
        if what != PERSONS:
            moments[what.clock, what.time][what.kind] = what
    earlier_unseen: dict[str, tuple[dict[What, float], dict[What, float]]] = {}
    for (clock, _), counted in sorted(moments.items()):
        exits = {counted[kind]: 1 for kind in EXITS if kind in counted}
        if exits:
            yield minus({PERSONS: 1}, exits)
        if AT_RISK not in counted:
            continue
        # Of those not at risk, without the events, the censored remain; without those too, the yet to enter.
        gone = minus({PERSONS: 1}, {counted[AT_RISK]: 1})
        lost, waiting = (
            minus(gone, {what: 1 for what in exits if what.kind != "censored"}),
            minus(gone, exits),
        )
        yield from (gone, lost, waiting)
        if clock in earlier_unseen:
            lost_before, waiting_before = earlier_unseen[clock]
            yield minus(waiting_before, waiting)
            if (
                sum(sign * values[what] for what, sign in waiting_before.items()) <= 0
            ):  # else entries offset it
                yield minus(lost, lost_before)
        earlier_unseen[clock] = lost, waiting
