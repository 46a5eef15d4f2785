"""Protection against subtracting one analysis from another: of the same plan, of another site, or released earlier.

Each analysis gives way to those before it, in one of two ways.

- If its persons or its events are a few away from theirs, nearly every number differs a little. Then it is
  *approximate*: all its counts are rounded, since rounding only those that differ would describe the few persons.
- Otherwise their shown counts enter its ledger as known, and it hides whatever would give a small difference.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from prsladder.disclosure.disclosed import Disclosed, Origin
from prsladder.disclosure.fingerprints import FOLLOW_UP, nearest_combination, overlap, places_apart
from prsladder.disclosure.ledger import (
    COHORT,
    EVENTS,
    PERSONS,
    TOTALS,
    CountId,
    CountSum,
    Ledger,
    Population,
    family_of,
    minus,
)
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.protection import Hidden, choose_hidden

MUCH_THE_SAME = (
    0.8  # an overlap that the persons of two biobanks do not reach, even if their ids are 1, 2, 3...
)
INPUT = ("input", "")


def decide(
    own: Disclosed,
    ledger: Ledger,
    cost: Mapping[CountId, float],
    others: Sequence[Disclosed],
    policy: Policy,
    advance: Callable[[float], object],
) -> Disclosed:
    """Complete `own` with the counts that it shows, hides and rounds, given what the `others` have shown."""
    others = [other for other in others if other.origin != Origin.SITE or _same_biobank(own, other)]
    if repeated := next((other for other in others if other.digest == own.digest), None):
        # To show again what was shown tells nothing new.
        chosen = ("shown", "hidden", "rounded", "approximate", "yielded_to")
        return replace(own, **{name: getattr(repeated, name) for name in chosen})

    near = [other for other in others if not other.approximate and _is_near(own, other, policy)]
    stand_ins = {total: value for total in TOTALS if (value := _given_away(total, own, others, policy))}
    if near or stand_ins:
        causes = (
            near or [other for other in others if _overlap(own, other, PERSONS) > 1 - MUCH_THE_SAME] or others
        )
        hidden = choose_hidden(
            ledger, cost, policy, hidden=_kept_hidden(own, others, policy), advance=advance
        )
        return _approximate(replace(own, yielded_to=_origins(causes)), cost, hidden, near, stand_ins, policy)

    joint = _JointLedger(own, ledger, cost, policy)
    related = [other for other in others if joint.take_in(other)]
    if not related:
        hidden = choose_hidden(ledger, cost, policy, advance=advance)
    elif (
        joint.known.issuperset(cost)
        and len(cost) <= len(TOTALS)
        and min(own.counts.values()) >= policy.min_count
    ):
        hidden = choose_hidden(ledger, cost, policy)  # a row of an overview, with totals that are known
    else:
        hidden = joint.choose_hidden(advance)
        if hidden.counts and hidden.counts.keys() - choose_hidden(ledger, cost, policy).counts.keys():
            own = replace(own, yielded_to=_origins(related))
    shown = frozenset(cost.keys() - hidden.counts.keys())
    rounded = _hidden_totals(own, hidden, [replace(own, shown=shown), *related], policy)
    return replace(own, shown=shown, hidden=hidden.counts, rounded=rounded)


def _origins(others: Sequence[Disclosed]) -> tuple[Origin, ...]:
    return tuple(origin for origin in Origin if any(other.origin == origin for other in others))


def _overlap(own: Disclosed, other: Disclosed, outcome: tuple = PERSONS) -> float:
    total = (COHORT, outcome)
    return (
        float(overlap(own.sets[total], other.sets[total])) if total in own.sets.keys() & other.sets else 0.0
    )


def _same_biobank(own: Disclosed, other: Disclosed) -> bool:
    return not set(own.files).isdisjoint(other.files) or _overlap(own, other, EVENTS) > MUCH_THE_SAME


def _same_cohort(own: Disclosed, other: Disclosed) -> bool:
    """The same persons with the same follow-up. Of a release without fingerprints, only the totals can tell."""
    if FOLLOW_UP in own.values and FOLLOW_UP in other.values:
        return not places_apart(own.values[FOLLOW_UP], other.values[FOLLOW_UP])
    return all(total in own.counts and own.counts[total] == other.counts.get(total) for total in TOTALS)


def _is_near(own: Disclosed, other: Disclosed, policy: Policy) -> bool:
    """Whether a few persons have come or gone, or have another outcome or another value of a variable."""
    gaps = {
        total: abs(own.counts[total] - other.counts[total])
        for total in TOTALS
        if total in own.counts.keys() & other.counts
    }
    if not other.sets:
        return any(map(policy.is_small, gaps.values()))
    pairs = [
        (own.sets[total], other.sets[total])
        for total, gap in gaps.items()
        if gap < policy.min_count and total in own.sets
    ]
    if gaps.get(TOTALS[0]) == 0:
        pairs += [(values, other.values[name]) for name, values in own.values.items() if name in other.values]
    return any(policy.is_small(int(places_apart(*pair))) for pair in pairs)


def _given_away(total: CountId, own: Disclosed, others: Sequence[Disclosed], policy: Policy) -> int | None:
    """A number to stand in for a total that must not be shown, or None if it can be.

    It must not if, but for a few persons, it is a sum or difference of shown counts, as the women are of everyone
    and the men. Nor if it is one of shown and hidden counts, since it would then give the hidden ones.
    """
    if total not in own.sets:
        return None
    size = own.counts[total]

    def closest(also_hidden: bool) -> tuple[int, int] | None:
        sets = (
            (other.counts[count], fingerprint)
            for other in others
            for count, fingerprint in other.sets.items()
            if count[1] == total[1] and (count in other.shown or (also_hidden and count in other.hidden))
        )
        found = nearest_combination(own.sets[total], sets)
        return found if found and max(abs(found[0] - size), found[1]) < policy.min_count else None

    if found := closest(also_hidden=False):
        return found[0] if found[1] else None
    return size if any(other.hidden for other in others) and closest(also_hidden=True) else None


def _close_pairs(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray], policy: Policy
) -> Iterator[tuple[int, int, int, int]]:
    """Of two lists of sets, the pairs that are under `min_count` persons apart: their places, gap and distance."""
    order = np.argsort(second[0], kind="stable")
    low, high = (
        np.searchsorted(second[0][order], first[0] + side * (policy.min_count - 0.5)) for side in (-1, 1)
    )
    for place in np.flatnonzero((high > low) & (first[0] >= policy.min_count)).tolist():
        candidates = order[low[place] : high[place]]
        apart = places_apart(second[1][candidates], first[1][place])
        for other, distance in zip(
            candidates[apart < policy.min_count], apart[apart < policy.min_count], strict=True
        ):
            yield place, other, abs(first[0][place] - second[0][other]), distance


def _kept_hidden(own: Disclosed, others: Sequence[Disclosed], policy: Policy) -> set[CountId]:
    """The counts of the same persons, or nearly, as a count that was hidden elsewhere."""
    counts = [count for count in own.sets if count not in TOTALS]
    sets = own.sizes_and_fingerprints([{count: 1} for count in counts])
    return {counts[pair[0]] for other in others for pair in _close_pairs(sets, other.hidden_sets, policy)}


def _approximate(
    own: Disclosed,
    cost: Mapping[CountId, float],
    hidden: Hidden,
    near: Sequence[Disclosed],
    stand_ins: Mapping[CountId, int],
    policy: Policy,
) -> Disclosed:
    """Round every count. The number that is rounded is the one shown before, where there is one.

    If the new count were rounded instead, its crossing an edge between two round numbers would show the change.
    """
    numbers = dict(own.counts)
    counts = list(own.sets)
    sets = own.sizes_and_fingerprints([{count: 1} for count in counts])
    for other in reversed(near):
        pairs = sorted(_close_pairs(sets, other.known_sets, policy), key=lambda pair: -pair[3])
        numbers |= {counts[place]: int(other.known_sets[0][earlier]) for place, earlier, _, _ in pairs}
        for count, earlier in _inputs_alike(own, other, policy):
            numbers[count] = other.counts[earlier]
        if not other.sets:
            numbers |= {
                c: n for c, n in other.counts.items() if abs(n - own.counts.get(c, 0)) < policy.min_count
            }
    numbers |= stand_ins
    persons = TOTALS[0]
    stays_exact = persons not in stand_ins and all(
        abs(other.counts.get(persons, 0) - own.counts[persons]) >= policy.min_count for other in near
    )
    shown = frozenset([persons] if stays_exact and persons not in hidden.counts else [])
    rounded = {
        count: policy.approximate.rounded(numbers[count])
        for count in cost
        if count not in shown
        and (count not in hidden.counts or (count in TOTALS and own.counts[count] >= policy.min_count))
    }
    return replace(own, shown=shown, hidden=hidden.counts, rounded=rounded, approximate=True)


def _hidden_totals(
    own: Disclosed, hidden: Hidden, shown: Sequence[Disclosed], policy: Policy
) -> dict[CountId, int]:
    """Round numbers in place of the hidden persons and events of the whole cohort, which every paper needs.

    Each is the rounded count that it is too close to, and so says no more than that count did.
    """
    rounded = {}
    for count in hidden.counts:
        size, (population, outcome) = own.counts[count], count
        if (
            population == COHORT
            and size >= policy.min_count
            and (count in TOTALS or outcome.kind == EVENTS.kind)
        ):
            close = [
                other.counts[neighbour]
                for other in (shown if count in TOTALS else shown[1:])
                for neighbour in other.shown
                if neighbour[0] == COHORT
                and neighbour[1].kind in (outcome.kind, PERSONS.kind)
                and policy.is_small(abs(other.counts[neighbour] - size))
            ]
            if close or count in TOTALS:
                rounded[count] = policy.approximate.rounded(max(close, default=size))
    return rounded


def _inputs_alike(own: Disclosed, other: Disclosed, policy: Policy) -> Iterator[tuple[CountId, CountId]]:
    """Close counts of the same kind among the persons before the cohort, who have no fingerprints."""

    def kind(count: CountId) -> Population:
        return () if isinstance(count[0][2], int) else count[0][2:]  # the steps of the flow are named by size

    ours, theirs = (
        [c for c in counts if family_of(c[0]) == INPUT]
        for counts in (own.counts, sorted(other.shown, key=repr))
    )
    for count in ours:
        for earlier in theirs:
            close = abs(own.counts[count] - other.counts[earlier]) < policy.min_count
            if close and kind(count) == kind(earlier) and own.counts[count] >= policy.min_count:
                yield count, earlier


class _JointLedger:
    """An analysis's ledger, with what other analyses have shown of the same persons."""

    def __init__(self, own: Disclosed, ledger: Ledger, cost: Mapping[CountId, float], policy: Policy) -> None:
        self.own, self.own_ledger, self.own_cost, self.policy = own, ledger, cost, policy
        self.same_cohort: list[Disclosed] = []
        self.differences: list[
            tuple[CountSum, int]
        ] = []  # a derived count, and the known size that it is close to
        self.known: set[CountId] = set()
        self.hidden: set[CountId] = set()
        self.sets = own.sizes_and_fingerprints(own.sums)

    def take_in(self, other: Disclosed) -> bool:
        """Returns whether the other analysis has any bearing on this one."""
        own, same = self.own, _same_cohort(self.own, other)
        close = [
            (own.sums[place], int(other.known_sets[0][earlier]))
            for place, earlier, gap, distance in _close_pairs(self.sets, other.known_sets, self.policy)
            if distance <= gap  # one set lies inside the other
        ]
        if same or _overlap(own, other) > MUCH_THE_SAME:
            close += [
                ({count: 1.0}, other.counts[earlier])
                for count, earlier in _inputs_alike(own, other, self.policy)
            ]
        hidden = _kept_hidden(own, [other], self.policy)
        self.differences += close
        self.hidden |= hidden
        self.known |= {
            count for terms, size in close for count in terms if len(terms) == 1 and own.counts[count] == size
        }
        if same:
            self.same_cohort.append(other)
        return same or bool(close or hidden)

    def choose_hidden(self, advance: Callable[[float], object]) -> Hidden:
        ledger, cost = self.own_ledger.copy(), dict(self.own_cost)
        for other in self.same_cohort:
            self._merge(other, ledger, cost)
        for terms, size in self.differences:
            sign = 1 if sum(weight * ledger.value(count) for count, weight in terms.items()) > 0 else -1
            earlier = ledger.count(("earlier", "", size), PERSONS, size)
            self.known.add(earlier)
            ledger.derive(minus(terms, {earlier: sign}))
        found = choose_hidden(
            ledger, cost, self.policy, known=self.known, hidden=self.hidden, advance=advance
        )
        counts = {count: terms for count, terms in found.counts.items() if count in self.own_cost}
        if not found.complete:  # as after a laxer policy. This release must still be safe when read alone.
            counts = choose_hidden(self.own_ledger, self.own_cost, self.policy, hidden=counts).counts | counts
        return Hidden(
            {
                count: terms if self.own.counts.keys() >= terms.keys() else {}
                for count, terms in counts.items()
            }
        )

    def _merge(self, other: Disclosed, ledger: Ledger, cost: dict[CountId, float]) -> None:
        """In one cohort, a name stands for the same persons in both. Families that only the other has do not matter."""
        families = {family_of(population) for population, _ in self.own.counts} - {INPUT}
        for count, value in other.counts.items():
            population, outcome = count
            if (
                family_of(population) in families
                and ledger.counts[population].setdefault(outcome, value) == value
            ):
                if count in other.shown:
                    self.known.add(count)
                elif count in other.hidden:
                    self.hidden.add(count)
                    cost.setdefault(count, 0.0)
        for relation, named in other.relations.items():
            if families.issuperset(named):
                ledger.relate(relation, named)
