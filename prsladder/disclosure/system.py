"""The ledger as linear constraints on a change of its counts.

A change that keeps the constraints describes another cohort. If it also leaves every shown count as it is,
no reader can tell that cohort from the real one.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from prsladder.disclosure.ledger import COHORT, PERSONS, CountId, CountSum, Ledger, Outcome
from prsladder.disclosure.policy import Policy

TOLERANCE = 1e-6


@dataclass(frozen=True)
class System:
    """One row per count or derived count, signed so that its value is not negative. The counts come first.

    `lower` and `upper` bound the change of each row by what a reader is assumed to know: that no row is
    negative and, which is more than any reader knows, which rows are zero.
    """

    keys: list[CountId]
    matrix: sparse.csr_array
    values: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    known: np.ndarray  # per count: another release or analysis has shown it, so it cannot change
    published: np.ndarray  # per count: shown, or given away by an estimate, unless it gets hidden
    not_zero: np.ndarray  # per count: a zero would have been shown
    small: np.ndarray  # per row
    sensitive_zero: np.ndarray  # per count: a zero that the policy bars, or that describes a few persons
    shared: np.ndarray  # per count: the size of a quantile group, which follows from its total
    sensitive: np.ndarray  # per count: not small itself, but it would give small counts away
    min_count: int

    @cached_property
    def by_column(self) -> sparse.csc_array:
        return sparse.csc_array(self.matrix)

    def terms(self, row: int) -> CountSum:
        entries = slice(*self.matrix.indptr[row : row + 2])
        columns, weights = self.matrix.indices[entries], self.matrix.data[entries]
        return {self.keys[column]: weight for column, weight in zip(columns, weights, strict=True)}

    def audited_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """For a reader who also knows that a hidden count is not zero and, from hidden estimates, which are small."""
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[np.flatnonzero(self.not_zero)] += 1
        if self.min_count > 2:  # else "small" is a single value, and to know it is to know the count
            rows = np.flatnonzero(self.small[: len(self.keys)] & self.published & ~self.known)
            upper[rows] = self.min_count - 1 - self.values[rows]
        return lower, upper


def build_system(
    ledger: Ledger, published: Collection[CountId], policy: Policy, known: Collection[CountId] = ()
) -> System:
    keys = list(ledger.values())
    position = {key: index for index, key in enumerate(keys)}
    counts = np.array([ledger.value(key) for key in keys], dtype=float)
    derived = {frozenset(terms.items()): terms for terms in ledger.derived_counts() if len(terms) > 1}
    rows: list[CountSum] = [*({key: 1.0} for key in keys), *derived.values(), *_shares(ledger)]
    matrix = sparse.csr_array(
        (
            np.array([weight for row in rows for weight in row.values()], dtype=float),
            np.array([position[key] for row in rows for key in row], dtype=np.int32),
            np.cumsum([0, *map(len, rows)], dtype=np.int32),
        ),
        shape=(len(rows), len(keys)),
    )
    values = np.round(matrix @ counts)
    matrix = sparse.csr_array(sparse.diags_array(np.where(values < 0, -1.0, 1.0)) @ matrix)
    values = np.abs(values)

    is_published = np.array([key in published for key in keys], dtype=bool)
    zero_hidden = np.array([policy.zeros == "hide" or _among_few(ledger, key, policy) for key in keys], bool)
    sensitive_zero = is_published & zero_hidden & (counts == 0)
    lower, upper = -values, np.where(values == 0, 0, np.inf)
    upper[np.flatnonzero(sensitive_zero)] = np.inf
    is_known = np.array([key in known for key in keys], dtype=bool)
    lower[np.flatnonzero(is_known)] = upper[np.flatnonzero(is_known)] = 0
    # A difference between sizes of quantile groups is arithmetic on the total, and describes nobody.
    wholes = set(ledger.shares.values())
    counted = np.array(
        [
            outcome != PERSONS or not (population in ledger.shares or population in wholes)
            for population, outcome in keys
        ]
    )
    shared = np.array([outcome == PERSONS and population in ledger.shares for population, outcome in keys])
    arithmetic = (abs(matrix) @ counted == 0) & (abs(matrix) @ shared > 0) & (np.diff(matrix.indptr) > 1)
    small = (values > 0) & (values < policy.min_count) & ~arithmetic
    return System(
        keys=keys,
        matrix=matrix,
        values=values,
        lower=lower,
        upper=upper,
        known=is_known,
        published=is_published,
        not_zero=is_published & ~zero_hidden & (counts > 0) & ~is_known,
        small=small,
        sensitive_zero=sensitive_zero & ~is_known,
        shared=shared,
        sensitive=np.array([key in ledger.sensitive for key in keys]),
        min_count=policy.min_count,
    )


def solve(
    matrix: sparse.csr_array, lower: np.ndarray, upper: np.ndarray, cost_up: np.ndarray, cost_down: np.ndarray
) -> np.ndarray | None:
    """The cheapest change of the counts that keeps each row within its limits, or None without one."""
    n = matrix.shape[1]
    low, high = lower[:n], upper[:n]
    solution = milp(
        np.concatenate([cost_up, cost_down]),
        constraints=LinearConstraint(sparse.hstack([matrix[n:], -matrix[n:]]), lower[n:], upper[n:]),
        bounds=Bounds(np.maximum(np.r_[low, -high], 0), np.maximum(np.r_[high, -low], 0)),
    )
    return solution.x[:n] - solution.x[n:] if solution.success else None


def raise_rows(
    system: System, columns: np.ndarray, cost: np.ndarray, targets: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """The cheapest change of the counts in `columns` that takes the `targets` among the rows to `min_count`.

    A target may fall short, at its `penalty` per person, so there always is a solution.
    """
    change, n = np.zeros(len(system.keys)), len(system.keys)
    if not len(columns):
        return change
    part = sparse.csr_array(system.by_column[:, columns])
    rows = n + np.flatnonzero(np.diff(part.indptr)[n:])
    moved = sparse.vstack([part[rows], part[targets]], format="csr")
    shortfall = sparse.eye_array(moved.shape[0], len(targets), k=-len(rows), format="csr")
    unbounded = np.full(len(targets), np.inf)
    solution = milp(
        np.r_[cost[columns], cost[columns], penalty],
        constraints=LinearConstraint(
            sparse.hstack([moved, -moved, shortfall], format="csr"),
            np.r_[system.lower[rows], system.min_count - system.values[targets]],
            np.r_[system.upper[rows], unbounded],
        ),
        bounds=Bounds(0, np.r_[system.upper[columns], -system.lower[columns], unbounded]),
    )
    if solution.success:
        change[columns] = solution.x[: len(columns)] - solution.x[len(columns) : 2 * len(columns)]
    return change


def _shares(ledger: Ledger) -> list[CountSum]:
    return [
        {
            (population, PERSONS): 1,
            (whole, PERSONS): -ledger.value((population, PERSONS)) / ledger.value((whole, PERSONS)),
        }
        for population, whole in ledger.shares.items()
    ]


def _among_few(ledger: Ledger, key: CountId, policy: Policy) -> bool:
    """Whether a count is part of a small one, so that even a zero describes a few persons."""
    population, outcome = key
    if outcome == PERSONS:
        return False
    whole = ledger.counts.get(COHORT, {}) if population != COHORT else {}
    around = [
        ledger.counts[population].get(PERSONS, 0),
        whole.get(outcome, 0),
        whole.get(Outcome(outcome.kind), 0),
    ]
    return any(policy.is_small(count) for count in around)
