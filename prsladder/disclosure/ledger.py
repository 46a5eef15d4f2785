"""The ledger: every count of a release, and every number of persons that a reader can form from them.

A count is named by its population (the cohort, a level, a risk group) and its outcome (persons, events by five
years). The rules of the tables only say which populations lie inside which. Each difference of populations, crossed
with each difference of outcomes, is then a *derived count*: a signed sum of counts that is itself a number of
persons. Complements, exclusion steps, and the events between two times or two thresholds are derived counts.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import pairwise, product
from typing import Any, NamedTuple, TypeVar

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
Relation = tuple[Any, ...]  # its type, and then its arguments

COHORT: Population = ("cohort",)
PERSONS, EVENTS, COMPETING, CENSORED = map(Outcome, ("persons", "event", "competing", "censored"))
EXITS = ("event", "competing", "censored")
AT_RISK = "at_risk"
TOTALS = ((COHORT, PERSONS), (COHORT, EVENTS))
CLOCKS_SINCE_ENTRY = ("entry", "follow-up", "weighted")  # the others run from the diagnosis


def minus(first: Mapping[T, float], *others: Mapping[T, float]) -> dict[T, float]:
    """The difference of signed sums, without the terms that cancel."""
    total = dict(first)
    for other in others:
        for term, weight in other.items():
            total[term] = total.get(term, 0) - weight
    return {term: weight for term, weight in total.items() if weight}


def family_of(population: Population) -> Population:
    """Populations whose names begin with the same two words are tied together by one partition or ranking."""
    return population[:2]


class Ledger:
    """Counts and the nesting of the sets that they count.

    `relations` records each call that relates counts, with the families that it names, so that the ledger of a
    later release from the same persons can take them in.
    """

    def __init__(self) -> None:
        self.counts: dict[Population, dict[Outcome, int]] = defaultdict(dict)
        self.relations: dict[Relation, tuple[Population, ...]] = {}
        self.shares: dict[Population, Population] = {}
        self.sensitive: set[CountId] = set()  # counts that must stay unknown although they are not small
        self._parts: dict[tuple[Population, Hashable], dict[Population, None]] = defaultdict(dict)
        self._chains: dict[tuple[Population, Hashable], list[tuple[float, PopulationSum]]] = defaultdict(list)
        self._differences: list[PopulationSum] = []
        self._sums: list[CountSum] = []

    def count(self, population: Population, outcome: Outcome, value: float) -> CountId:
        if self.counts[population].setdefault(outcome, int(value)) != value:
            raise AssertionError(f"Two tables disagree about a count of {outcome}.")
        return population, outcome

    def value(self, count: CountId) -> int:
        return self.counts[count[0]][count[1]]

    def values(self) -> dict[CountId, int]:
        return {
            (population, outcome): value
            for population, outcomes in self.counts.items()
            for outcome, value in outcomes.items()
        }

    def part(self, whole: Population, partition: Hashable, population: Population) -> None:
        """`population` is one of the disjoint parts of `whole`, which need not all be named."""
        self.relate(("part", whole, partition, population), [whole, population])

    def top(self, whole: Population, ranking: Hashable, persons: PopulationSum, size: float) -> None:
        """`persons` are the `size` highest of `whole` in a ranking. The top groups of one ranking are nested."""
        self.relate(("top", whole, ranking, tuple(persons.items()), int(size)), persons)

    def bands(self, whole: Population, ranking: Hashable, bands: Sequence[Population]) -> None:
        """`bands`, from the lowest up, divide `whole` along a ranking. Their sizes are already counted."""
        for place, band in enumerate(bands):
            self.part(whole, tuple(bands), band)
            if place:
                size = sum(self.counts[above][PERSONS] for above in bands[place:])
                self.top(whole, ranking, dict.fromkeys(bands[place:], 1), size)

    def share(self, whole: Population, population: Population) -> None:
        """The size of `population` is a known share of `whole`, as that of a quantile group is."""
        self.relate(("share", whole, population), [population])

    def difference(self, persons: PopulationSum) -> None:
        """A signed sum of sets that is a set itself, and that no partition or ranking implies."""
        self.relate(("difference", tuple(persons.items())), persons)

    def derive(self, counts: CountSum) -> None:
        """A derived count whose terms differ in both population and outcome."""
        self.relate(("derive", tuple(counts.items())), [population for population, _ in counts])

    def relate(self, relation: Relation, populations: Iterable[Population]) -> None:
        if relation in self.relations:
            return
        self.relations[relation] = tuple(dict.fromkeys(map(family_of, populations)))
        match relation:
            case "part", whole, partition, population:
                self._parts[whole, partition][population] = None
            case "top", whole, ranking, persons, size:
                self._chains[whole, ranking].append((size, dict(persons)))
            case "share", whole, population:
                self.shares[population] = whole
            case "difference", persons:
                self._differences.append(dict(persons))
            case "derive", counts:
                self._sums.append({(count[0], Outcome(*count[1])): weight for count, weight in counts})

    def copy(self) -> "Ledger":
        other = Ledger()
        other.counts.update({population: dict(counts) for population, counts in self.counts.items()})
        other.sensitive = set(self.sensitive)
        for relation, families in self.relations.items():
            other.relate(relation, families)
        return other

    def derived_counts(self, among: Set[Population] | None = None) -> Iterator[CountSum]:
        """Every signed sum of counts that a reader would take for a number of persons, up to its sign.

        With `among`, the rankings are left out, and so are the sums over other populations.
        """
        rankings = self._rankings() if among is None else []
        sets = {
            frozenset(persons.items()): persons
            for persons in self._sets(rankings)
            if persons and (among is None or persons.keys() <= among)
        }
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
        yield from (terms for terms in self._sums if all(b in self.counts[a] for a, b in terms))
        for tops in rankings:
            yield from self._across_times(tops)

    def _outcomes(self, persons: Iterable[Population]) -> list[Outcome]:
        first, *others = (self.counts[population] for population in persons)
        return [outcome for outcome in first if all(outcome in other for other in others)]

    def _rankings(self) -> list[list[PopulationSum]]:
        """The top groups of each ranking, from the smallest up to its whole."""
        return [
            [*(persons for _, persons in sorted(tops, key=lambda top: top[0])), {whole: 1.0}]
            for (whole, _), tops in self._chains.items()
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
        inner: dict[Outcome, tuple[PopulationSum, set[Outcome]]] = {}
        for outer in tops:
            counted = {outcome for outcome in self._outcomes(outer) if outcome.kind == EVENTS.kind}
            for late, (early, (persons, also_counted)) in product(sorted(counted), inner.items()):
                related = early.clock == late.clock and early.time < late.time
                if related and early not in counted and late not in also_counted:
                    first = {(population, early): weight for population, weight in persons.items()}
                    yield minus({(population, late): weight for population, weight in outer.items()}, first)
            inner |= dict.fromkeys(sorted(counted), (outer, counted))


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
