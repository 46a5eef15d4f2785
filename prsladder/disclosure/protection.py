"""Choose the counts to hide, in all tables at once.

For each small count, a linear program finds the cheapest other cohort in which that count is `min_count`, and
every count that differs between the two cohorts is hidden. What remains is true of both. So a reader can neither
work the small count out nor show that it, or any sum that contains it, is small.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from prsladder.disclosure.audit import pinned_rows
from prsladder.disclosure.ledger import COHORT, COMPETING, EVENTS, PERSONS, CountId, Ledger
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.system import TOLERANCE, System, build_system, solve, solve_among
from prsladder.errors import DataError

HIDDEN_LAST = {(COHORT, PERSONS): 1e7, (COHORT, EVENTS): 5e6, (COHORT, COMPETING): 1e5}
COST_OF_A_LEVEL = 100.0  # model.json holds the shares of levels, and goes when one is hidden
GAIN_OF_HIDING_A_ZERO = 300.0
COST_IF_NOT_SHOWN = 1e-4
MAX_REPAIRS = 20


def choose_hidden(ledger: Ledger, cost: Mapping[CountId, float], policy: Policy) -> frozenset[CountId]:
    """Hide counts until the audit pins nothing. `cost` is what a reader loses with each published count."""
    if not policy.enabled or not cost:
        return frozenset()
    try:
        return _protect(ledger, cost, policy)
    except DataError:
        # Where zeros are shown, four hidden parts of a count under five are all ones. Then zeros must go too.
        return _protect(ledger, cost, replace(policy, zeros="hide"))


def _protect(ledger: Ledger, cost: Mapping[CountId, float], policy: Policy) -> frozenset[CountId]:
    system = build_system(ledger, cost, policy)
    search = _Search(system, cost)
    search.protect_small_counts()
    search.protect_zeros()
    n_counts = len(system.keys)
    for _ in range(MAX_REPAIRS):
        audited = system.small.copy()
        # The size of a quantile group is known to within a person, and is hidden only to protect its total.
        audited[:n_counts] = (audited[:n_counts] | search.hidden | system.sensitive) & ~system.shared
        pinned = pinned_rows(system, search.hidden, np.flatnonzero(audited))
        if not pinned:
            hidden = frozenset(system.keys[count] for count in np.flatnonzero(search.hidden))
            return hidden | {key for key in cost if _barred_zero(ledger, key, policy)}
        search.unpin(pinned)
    raise _failure()


class _Search:
    def __init__(self, system: System, cost: Mapping[CountId, float]) -> None:
        self.system = system
        self.hidden = np.zeros(len(system.keys), dtype=bool)
        places: dict[Hashable, int] = {}
        self.family = np.array(
            [places.setdefault(population[:2], len(places)) for population, _ in system.keys]
        )
        self.of_cohort = self.family == places.get(COHORT, -1)
        # Between counts of equal cost, the smaller one is hidden.
        self.cost = np.array(
            [
                (cost.get(key, 0) + _further_cost(key)) * (1 + math.log1p(value) / 100)
                for key, value in zip(system.keys, system.values, strict=False)
            ]
        )

    def protect_small_counts(self) -> None:
        """One program protects one small count of every table. Those of the whole cohort go first, one by one."""
        system = self.system
        families = {row: self._family(row) for row in np.flatnonzero(system.small).tolist()}
        while families:
            batch = {family: row for row, family in reversed(families.items())}
            rows = [batch[COHORT]] if COHORT in batch else list(batch.values())
            lower = system.lower.copy()
            lower[rows] = system.min_count - system.values[rows]
            change = self._cheapest_change(rows, lower)
            reached = system.values + system.matrix @ self._hide(change) + TOLERANCE >= system.min_count
            families = {
                row: family for row, family in families.items() if not reached[row] and row not in rows
            }

    def _cheapest_change(self, rows: list[int], lower: np.ndarray) -> np.ndarray | None:
        """Most counts can be protected within their own table. All tables are searched where totals must move."""
        system, cost = self.system, self._cost()
        touched = np.isin(self.family, self.family[system.matrix[rows].indices])
        own = np.flatnonzero(touched & ~self.of_cohort)
        change = solve_among(own, system.matrix, lower, system.upper, cost) if len(own) else None
        return solve(system.matrix, lower, system.upper, cost, cost) if change is None else change

    def protect_zeros(self) -> None:
        """Hide each sensitive zero that can be made uncertain at a fair price."""
        system, zeros = self.system, np.flatnonzero(self.system.sensitive_zero & ~self.hidden)
        if len(zeros):
            upper, cost_up = system.upper.copy(), self._cost()
            upper[zeros], cost_up[zeros] = 1, -GAIN_OF_HIDING_A_ZERO
            self._hide(solve(system.matrix, system.lower, upper, cost_up, self._cost()))

    def unpin(self, pinned: list[int]) -> None:
        """Hide what it takes for each pinned row to be one higher or one lower."""
        system, left = self.system, np.array(pinned)
        while len(left):
            row, cost, changes = left[0], self._cost(), []
            for step in (1, -1):
                lower, upper = system.lower.copy(), system.upper_knowing_the_small()
                if lower[row] <= step <= upper[row]:
                    lower[row] = upper[row] = step
                    changes.append(solve(system.matrix, lower, upper, cost, cost))
            feasible = [change for change in changes if change is not None]
            change = self._hide(min(feasible, key=lambda change: cost @ np.abs(change), default=None))
            left = left[1:][np.abs(system.matrix[left[1:]] @ change) < 1 - TOLERANCE]

    def _cost(self) -> np.ndarray:
        return np.where(self.hidden | ~self.system.published, COST_IF_NOT_SHOWN, self.cost)

    def _hide(self, change: np.ndarray | None) -> np.ndarray:
        if change is None:
            raise _failure()
        self.hidden |= (np.abs(change) > TOLERANCE) & self.system.published
        return change

    def _family(self, row: int) -> Hashable:
        """The table that a count belongs to: the first two words of the name of its population."""
        matrix = self.system.matrix
        columns = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
        return max((self.system.keys[column][0][:2] for column in columns), key=len)


def _further_cost(key: CountId) -> float:
    population, outcome = key
    return HIDDEN_LAST.get(key, COST_OF_A_LEVEL if population[0] == "level" and outcome == PERSONS else 0)


def _barred_zero(ledger: Ledger, key: CountId, policy: Policy) -> bool:
    """A zero that is left empty even where other counts force it."""
    population, outcome = key
    of_few = (
        policy.is_small(ledger.counts[population].get(PERSONS, 0)) and ledger.counts[COHORT].get(outcome) != 0
    )
    return ledger.value(key) == 0 and (policy.zeros == "hide" or of_few)


def _failure() -> DataError:
    return DataError(
        "The disclosure audit could still work out a hidden count, so nothing was released. "
        "Merge rare levels, or ask for fewer subgroups, horizons or thresholds."
    )
