"""The ledger: every count of a release, and every number of persons that a reader can form from them.

A count is named by its population (the cohort, a level, a risk group) and its outcome (persons, events by five
years). The rules of the tables only say which populations lie inside which. Each difference of populations, crossed
with each difference of outcomes, is then a *derived count*: a signed sum of counts that is itself a number of
persons. Complements, exclusion steps, and the events between two times or two thresholds are derived counts.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Population = tuple[Hashable, ...]


class Outcome(NamedTuple):
    """An outcome, counted up to `time` on `clock`, or over all follow-up."""

    kind: str
    clock: str = ""
    time: float = math.inf


CountId = tuple[Population, Outcome]
CountSum = dict[CountId, float]
PopulationSum = dict[Population, float]

COHORT: Population = ("cohort",)
PERSONS, EVENTS, COMPETING, CENSORED = map(Outcome, ("persons", "event", "competing", "censored"))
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
        self.counts: dict[Population, dict[Outcome, int]] = defaultdict(dict)
        self.shares: dict[Population, Population] = {}
        self.sensitive: set[CountId] = set()  # counts that must stay unknown although they are not small
        self._parts: dict[tuple[Population, Hashable], dict[Population, None]] = defaultdict(dict)
        self._ordered: dict[tuple[Population, Hashable], Hashable] = {}
        self._chains: dict[tuple[Population, Hashable], list[tuple[float, PopulationSum]]] = defaultdict(list)
        self._differences: list[PopulationSum] = []
        self._compared: list[CountSum] = []

    def count(self, population: Population, outcome: Outcome, value: float) -> CountId:
        if self.counts[population].setdefault(outcome, int(value)) != value:
            raise AssertionError(f"Two tables disagree about a count of {outcome}.")
        return population, outcome

    def value(self, key: CountId) -> int:
        return self.counts[key[0]][key[1]]

    def part(
        self, whole: Population, partition: Hashable, population: Population, order: Hashable = None
    ) -> None:
        """`population` is one of the disjoint parts of `whole`, which need not all be named.

        With `order`, the parts are bands of that ranking of the persons, given from the lowest up.
        """
        self._parts[whole, partition][population] = None
        if order is not None:
            self._ordered[whole, partition] = order

    def top(self, whole: Population, order: Hashable, persons: PopulationSum, size: float) -> None:
        """`persons` are the `size` highest of `whole` in a ranking. The top groups of one ranking are nested."""
        self._chains[whole, order].append((size, persons))

    def share(self, whole: Population, population: Population) -> None:
        """The size of `population` is a known share of `whole`, as that of a quantile group is."""
        self.shares[population] = whole

    def difference(self, persons: PopulationSum) -> None:
        """A signed sum of sets that is a set itself, and that no partition or ranking implies."""
        self._differences.append(persons)

    def compare(self, first: CountId, second: CountId) -> None:
        """Two counts of nested sets that differ in both population and outcome."""
        self._compared.append(minus({first: 1}, {second: 1}))

    def derived_counts(self) -> Iterator[CountSum]:
        """Every signed sum of counts that a reader would take for a number of persons, up to its sign."""
        rankings = self._rankings()
        sets = {frozenset(persons.items()): persons for persons in self._sets(rankings) if persons}
        for persons in sets.values():
            values = {
                outcome: abs(
                    sum(weight * self.counts[population][outcome] for population, weight in persons.items())
                )
                for outcome in self._outcomes(persons)
            }
            for combination in outcome_differences(values):
                yield {
                    (population, outcome): a * b
                    for population, a in persons.items()
                    for outcome, b in combination.items()
                }
        yield from self._compared
        for tops in rankings:
            yield from self._across_times(tops)

    def _outcomes(self, persons: Iterable[Population]) -> list[Outcome]:
        first, *others = (self.counts[population] for population in persons)
        return [outcome for outcome in first if all(outcome in other for other in others)]

    def _rankings(self) -> list[list[PopulationSum]]:
        """The top groups of each ranking, from the smallest up to its whole."""
        chains = defaultdict(list, {name: list(tops) for name, tops in self._chains.items()})
        for (whole, partition), order in self._ordered.items():
            bands = list(self._parts[whole, partition])
            for start in range(1, len(bands)):
                size = sum(self.counts[population][PERSONS] for population in bands[start:])
                top: PopulationSum = dict.fromkeys(bands[start:], 1)
                chains[whole, order].append((size, top))
        return [
            [*(persons for _, persons in sorted(tops, key=lambda top: top[0])), {whole: 1.0}]
            for (whole, _), tops in chains.items()
        ]

    def _sets(self, rankings: list[list[PopulationSum]]) -> Iterator[PopulationSum]:
        yield from [{population: 1.0} for population in self.counts]
        yield from self._differences
        for (whole, _), parts in self._parts.items():
            for outcome in self.counts[whole]:
                yield minus(
                    {whole: 1}, {population: 1 for population in parts if outcome in self.counts[population]}
                )
        for tops in rankings:
            # Each outcome has its own chain: the tops for which it is counted.
            nested: dict[Outcome, list[PopulationSum]] = defaultdict(list)
            for persons in tops:
                for outcome in self._outcomes(persons):
                    nested[outcome].append(persons)
            for chain in nested.values():
                yield from (minus(outer, inner) for inner, outer in pairwise([{}, *chain]))

    def _across_times(self, tops: list[PopulationSum]) -> Iterator[CountSum]:
        """A top group's events are among the later events of the next larger top group."""
        inner: dict[Outcome, PopulationSum] = {}
        for outer in tops:
            counted = [outcome for outcome in self._outcomes(outer) if outcome.kind == EVENTS.kind]
            for late, (early, persons) in product(counted, inner.items()):
                related = early.clock == late.clock and early.time < late.time
                if related and early not in counted and late not in self._outcomes(persons):
                    first = {(population, early): weight for population, weight in persons.items()}
                    yield minus({(population, late): weight for population, weight in outer.items()}, first)
            inner |= dict.fromkeys(counted, outer)


def outcome_differences(values: Mapping[Outcome, float]) -> Iterator[dict[Outcome, float]]:
    """The numbers of persons that follow from the counted outcomes of one set of persons."""
    yield from ({outcome: 1.0} for outcome in values)
    # Counts of one kind are chained by size, not by time, so that two clocks are compared as well.
    for kind in (*EXITS, AT_RISK):
        chain = sorted(
            (outcome for outcome in values if outcome.kind == kind),
            key=lambda outcome: (values[outcome], outcome),
        )
        yield from ({later: 1.0, earlier: -1.0} for earlier, later in pairwise(chain))
    if PERSONS not in values:
        return
    moments: dict[tuple[str, float], dict[str, Outcome]] = defaultdict(dict)
    for outcome in sorted(values):
        if outcome != PERSONS:
            moments[outcome.clock, outcome.time][outcome.kind] = outcome
    previous: dict[str, tuple[dict[Outcome, float], dict[Outcome, float]]] = {}
    for (clock, _), counted in sorted(moments.items()):
        exits = {counted[kind]: 1 for kind in EXITS if kind in counted}
        if exits:
            yield minus({PERSONS: 1}, exits)
        if AT_RISK not in counted:
            continue
        # Those who are not at risk have had an event, are censored, or have yet to enter.
        gone = minus({PERSONS: 1}, {counted[AT_RISK]: 1})
        lost, waiting = (
            minus(gone, {outcome: 1 for outcome in exits if outcome.kind != "censored"}),
            minus(gone, exits),
        )
        yield from (gone, lost, waiting)
        if clock in previous:
            lost_before, waiting_before = previous[clock]
            yield minus(waiting_before, waiting)
            # Late entries would offset the newly censored, and the difference would then count nobody.
            if sum(sign * values[outcome] for outcome, sign in waiting_before.items()) <= 0:
                yield minus(lost, lost_before)
        previous[clock] = lost, waiting
