"""The ledger as linear constraints on a change of its counts.

A change that keeps the constraints describes another cohort. If it also leaves every shown count as it is,
no reader can tell that cohort from the real one.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from prsladder.disclosure.ledger import COHORT, PERSONS, CountId, CountSum, Ledger, Outcome
from prsladder.disclosure.policy import Policy

TOLERANCE = 1e-6


@dataclass(frozen=True)
class System:
    """One row per count or derived count, signed so that its value is not negative. The counts come first.

    `lower` and `upper` bound the change of each row by what a reader is assumed to know. That is more than
    any reader does: which cells are empty, and that a hidden count is not zero.
    """

    keys: list[CountId]
    matrix: sparse.csr_array
    values: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    published: np.ndarray  # per count: shown, or given away by an estimate, unless it gets hidden
    small: np.ndarray  # per row
    sensitive_zero: np.ndarray  # per count: a zero that the policy bars, or that describes a few persons
    shared: np.ndarray  # per count: the size of a quantile group, which follows from its total
    sensitive: np.ndarray  # per count: not small itself, but it would give small counts away
    min_count: int

    def upper_knowing_the_small(self) -> np.ndarray:
        """The upper limits for a reader who can tell which hidden counts are small, from hidden estimates."""
        upper = self.upper.copy()
        if self.min_count > 2:  # else "small" is a single value, and to know it is to know the count
            rows = np.flatnonzero(self.small[: len(self.keys)] & self.published)
            upper[rows] = self.min_count - 1 - self.values[rows]
        return upper


def build_system(ledger: Ledger, published: Collection[CountId], policy: Policy) -> System:
    keys = [(population, outcome) for population, counts in ledger.counts.items() for outcome in counts]
    position = {key: index for index, key in enumerate(keys)}
    counts = np.array([ledger.value(key) for key in keys], dtype=float)
    cells = {frozenset(cell.items()): cell for cell in ledger.derived_counts() if len(cell) > 1}
    rows: list[CountSum] = [*({key: 1.0} for key in keys), *cells.values(), *_shares(ledger)]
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
    lower[np.flatnonzero(is_published & ~zero_hidden & (counts > 0))] += 1
    upper[np.flatnonzero(sensitive_zero)] = np.inf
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
    sensitive = np.array([key in ledger.sensitive for key in keys])
    return System(
        keys,
        matrix,
        values,
        lower,
        upper,
        is_published,
        small,
        sensitive_zero,
        shared,
        sensitive,
        policy.min_count,
    )


def solve_among(
    columns: np.ndarray, matrix: sparse.csr_array, lower: np.ndarray, upper: np.ndarray, cost: np.ndarray
) -> np.ndarray | None:
    """The cheapest change of these counts alone, which is a much smaller program."""
    part = sparse.csr_array(matrix[:, columns])
    rows = np.flatnonzero(np.diff(part.indptr))
    found = solve(part[rows], lower[rows], upper[rows], cost[columns], cost[columns])
    return None if found is None else np.bincount(columns, found, len(cost))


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
