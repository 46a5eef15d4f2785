"""Hiding counts in one analysis, given those that other analyses of the same persons have shown."""

from collections.abc import Mapping

from prsladder.disclosure.comparison import (
    INPUT,
    MUCH_THE_SAME,
    close_pairs,
    inputs_alike,
    kept_hidden,
    overlap_of,
    same_cohort,
)
from prsladder.disclosure.disclosed import Disclosed
from prsladder.disclosure.ledger import (
    PERSONS,
    CountId,
    CountSum,
    Ledger,
    family_of,
    minus,
)
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.protection import Hidden, choose_hidden


class JointLedger:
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
        own, same = self.own, same_cohort(self.own, other)
        close = [
            (own.sums[place], int(other.known_sets[0][earlier]))
            for place, earlier, gap, distance in close_pairs(self.sets, other.known_sets, self.policy)
            if distance <= gap  # one set lies inside the other
        ]
        if same or overlap_of(own, other, PERSONS) > MUCH_THE_SAME:
            close += [
                ({count: 1.0}, other.counts[earlier])
                for count, earlier in inputs_alike(own, other, self.policy)
            ]
        hidden = kept_hidden(own, [other], self.policy)
        self.differences += close
        self.hidden |= hidden
        self.known |= {
            count for terms, size in close for count in terms if len(terms) == 1 and own.counts[count] == size
        }
        if same:
            self.same_cohort.append(other)
        return same or bool(close or hidden)

    def choose_hidden(self) -> Hidden:
        ledger, cost = self.own_ledger.copy(), dict(self.own_cost)
        for other in self.same_cohort:
            self._merge(other, ledger, cost)
        for terms, size in self.differences:
            sign = 1 if sum(weight * ledger.value(count) for count, weight in terms.items()) > 0 else -1
            earlier = ledger.count(("earlier", "", size), PERSONS, size)
            self.known.add(earlier)
            ledger.derive(minus(terms, {earlier: sign}))
        found = choose_hidden(ledger, cost, self.policy, known=self.known, hidden=self.hidden)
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
