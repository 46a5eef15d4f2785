"""Choose the counts to hide, in all tables at once.

For each small count, a linear program finds the cheapest other cohort in which that count is `min_count`, and
every count that differs between the two cohorts is hidden. What remains is true of both. So a reader can neither
work the small count out nor show that it, or any sum that contains it, is small.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from prsladder.disclosure.audit import pinned_rows
from prsladder.disclosure.ledger import (
    COHORT,
    COMPETING,
    EVENTS,
    PERSONS,
    TOTALS,
    CountId,
    CountSum,
    Ledger,
    Population,
    family_of,
)
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.system import TOLERANCE, System, build_system, raise_rows, solve
from prsladder.errors import DataError

# A small count is left short of `min_count`, though never pinned, before the persons or the events are hidden.
HIDDEN_LAST = {(COHORT, PERSONS): 1e6, (COHORT, EVENTS): 5e5, (COHORT, COMPETING): 1e4}
PENALTY, PENALTY_AMONG_TOTALS = 1e5, 1e7
COST_OF_A_LEVEL = {PERSONS: 100.0, EVENTS: 200.0, COMPETING: 200.0}  # model.json may go with its events
GAIN_OF_HIDING_A_ZERO = 300.0
COST_IF_NOT_SHOWN = 1e-4
MANY = 20  # small counts of one family, from which it pays to try them all on what is hidden already
# One program for each small count hides the least. Of more than CROWDED, every 4th shares one, since
# neighbours would compete for the same persons.
CROWDED, BATCHES = 80, 4
MAX_REPAIRS = 20


@dataclass(frozen=True)
class Hidden:
    """Each hidden count, with the small count that it was hidden for, if there is one.

    `complete` is false if some small count could not be protected, since its terms were known before.
    """

    counts: dict[CountId, CountSum]
    complete: bool = True


def choose_hidden(
    ledger: Ledger,
    cost: Mapping[CountId, float],
    policy: Policy,
    *,
    known: Collection[CountId] = (),
    hidden: Collection[CountId] = (),
    advance: Callable[[float], object] = float,
) -> Hidden:
    """Hide counts until the audit pins nothing. `cost` is what a reader loses with each published count.

    The `known` counts have been shown elsewhere, and the `hidden` ones must stay hidden. `advance` is called with
    each share of the work that is done.
    """
    if not policy.enabled or not cost:
        return Hidden({})

    def protect(policy: Policy) -> Hidden:
        search = _Search(build_system(ledger, cost, policy, known), cost, hidden)
        search.protect_small_counts(advance)
        search.protect_zeros()
        search.audit()
        zeros: dict[CountId, CountSum] = {key: {} for key in cost if _barred_zero(ledger, key, policy)}
        return Hidden(zeros | search.purposes(), search.complete)

    try:
        return protect(policy)
    except DataError:
        # Where zeros are shown, four hidden parts of a count under five are all ones. Then zeros must go too.
        return protect(replace(policy, zeros="hide"))


class _Search:
    def __init__(self, system: System, cost: Mapping[CountId, float], hidden: Collection[CountId]) -> None:
        self.system, self.complete = system, True
        self.hidden = np.array([key in hidden for key in system.keys]) & system.published & ~system.known
        self.hidden_for = np.full(len(system.keys), -1)
        places: dict[Population, int] = {COHORT: 0}
        self.family = np.array(
            [places.setdefault(_searched_with(key[0]), len(places)) for key in system.keys]
        )
        # Between counts of equal cost, the smaller one is hidden.
        self.cost = np.array(
            [
                (cost.get(key, 0) + _further_cost(key)) * (1 + math.log1p(value) / 100)
                for key, value in zip(system.keys, system.values, strict=False)
            ]
        )
        of_others = abs(system.matrix) @ np.array([key not in TOTALS for key in system.keys])
        self.penalty = np.where(of_others > 0, PENALTY, PENALTY_AMONG_TOTALS)

    def purposes(self) -> dict[CountId, CountSum]:
        rows = {count: self.hidden_for[count] for count in np.flatnonzero(self.hidden)}
        return {
            self.system.keys[count]: self.system.terms(row) if row >= 0 else {} for count, row in rows.items()
        }

    def protect_small_counts(self, advance: Callable[[float], object]) -> None:
        """Most can be protected within their own family, which is a much smaller program than all tables.

        Those of the whole cohort go first, since they take counts of every family with them.
        """
        system, by_family = self.system, defaultdict(list)
        for row in np.flatnonzero(system.small).tolist():
            columns = system.matrix.indices[system.matrix.indptr[row] : system.matrix.indptr[row + 1]]
            if len(unknown := columns[~system.known[columns]]):
                by_family[self.family[unknown].max()].append(row)
            else:
                self.complete = False
        for family, rows in sorted(by_family.items()):
            left = np.array(rows)
            if family:
                left = self._raise(left, (self.family == family) & ~system.known, settle=False)
            short = self._raise(left, ~system.known, settle=True)
            self.complete &= not len(short)
            advance(1 / len(by_family))

    def _raise(self, rows: np.ndarray, free: np.ndarray, settle: bool) -> np.ndarray:
        """Protect these rows by changes of the `free` counts, and return those that fall short of `min_count`.

        With `settle`, those are taken as far as they go.
        """
        system, short, several, unseen_may_do = self.system, [], True, True

        crowded = len(rows) > CROWDED

        def reached(change: np.ndarray) -> np.ndarray:
            return system.values[rows] + system.matrix[rows] @ change + TOLERANCE >= system.min_count

        while len(rows):
            many = len(rows) > MANY
            if many and unseen_may_do:  # what is hidden already may protect many at once
                unseen = np.flatnonzero(free & (self.hidden | ~system.published))
                penalty = 1 / (system.min_count - system.values[rows])
                done = reached(raise_rows(system, unseen, self._cost(), rows, penalty))
                rows, unseen_may_do = rows[~done], done.sum() > 2
                continue
            batch = rows[::BATCHES] if several and crowded else rows[:1]
            change = raise_rows(system, np.flatnonzero(free), self._cost(), batch, self.penalty[batch])
            done = reached(change)
            if done[0] or (settle and len(batch) == 1):
                self._hide(change, batch)
            elif len(batch) > 1:
                several = False
                continue
            else:
                done[:] = False
            if not done[0]:
                short.append(rows[0])
            rows, several, unseen_may_do = rows[1:][~done[1:]], True, done[0]
        return np.array(short, int)

    def protect_zeros(self) -> None:
        """Hide each sensitive zero that can be made uncertain at a fair price."""
        system, zeros = self.system, np.flatnonzero(self.system.sensitive_zero & ~self.hidden)
        if len(zeros):
            upper, cost_up = system.upper.copy(), self._cost()
            upper[zeros], cost_up[zeros] = 1, -GAIN_OF_HIDING_A_ZERO
            change = solve(system.matrix, system.lower, upper, cost_up, self._cost())
            if change is not None:
                self._hide(change, zeros)

    def audit(self) -> None:
        """Hide more until no hidden or small count is pinned to one value."""
        system, n = self.system, len(self.system.keys)
        excused = abs(system.matrix) @ ~system.known == 0
        for _ in range(MAX_REPAIRS):
            audited = system.small.copy()
            # The size of a quantile group is known to within a person, and is hidden only to protect its total.
            audited[:n] = (audited[:n] | self.hidden | system.sensitive) & ~system.shared
            pinned = pinned_rows(system, self.hidden, np.flatnonzero(audited & ~excused))
            if not pinned:
                return
            if stuck := self._unpin(np.array(pinned)):
                if not system.known.any():
                    break
                excused[stuck], self.complete = True, False  # what was shown before gives them away
        raise DataError(
            "The disclosure audit could still work out a hidden count, so nothing was released. "
            "Merge rare levels, or ask for fewer subgroups, horizons or thresholds."
        )

    def _unpin(self, rows: np.ndarray) -> list[int]:
        """Hide what it takes for each row to be one higher or one lower, and return those for which nothing does."""
        system, stuck = self.system, []
        while len(rows):
            row, rows, cost, changes = rows[0], rows[1:], self._cost(), []
            for step in (1, -1):
                lower, upper = system.audited_limits()
                if lower[row] <= step <= upper[row]:
                    lower[row] = upper[row] = step
                    changes.append(solve(system.matrix, lower, upper, cost, cost))
            if feasible := [change for change in changes if change is not None]:
                change = min(feasible, key=lambda change: cost @ np.abs(change))
                self._hide(change, np.array([row]))
                rows = rows[np.abs(system.matrix[rows] @ change) < 1 - TOLERANCE]
            else:
                stuck.append(row)
        return stuck

    def _cost(self) -> np.ndarray:
        return np.where(self.hidden | ~self.system.published, COST_IF_NOT_SHOWN, self.cost)

    def _hide(self, change: np.ndarray, rows: np.ndarray) -> None:
        new = (np.abs(change) > TOLERANCE) & self.system.published & ~self.hidden
        self.hidden |= new
        if len(rows) == 1:
            self.hidden_for[new] = rows[0]


def _searched_with(population: Population) -> Population:
    """Its family. A model's rankings at all horizons count as one, since their groups are compared."""
    match population:
        case "risk", (model, *_), *_:
            return "risk", model
    return family_of(population)


def _further_cost(count: CountId) -> float:
    population, outcome = count
    return HIDDEN_LAST.get(count, COST_OF_A_LEVEL.get(outcome, 0) if population[0] == "level" else 0)


def _barred_zero(ledger: Ledger, count: CountId, policy: Policy) -> bool:
    """A zero that is left empty even where other counts force it."""
    population, outcome = count
    of_few = (
        policy.is_small(ledger.counts[population].get(PERSONS, 0)) and ledger.counts[COHORT].get(outcome) != 0
    )
    return ledger.value(count) == 0 and (policy.zeros == "hide" or of_few)
