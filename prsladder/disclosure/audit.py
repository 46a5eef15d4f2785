"""The audit: bound every hidden count, and every small difference, from what is shown."""

import numpy as np
from scipy import sparse

from prsladder.disclosure.system import TOLERANCE, System, solve


def pinned_rows(system: System, hidden: np.ndarray, targets: np.ndarray) -> list[int]:
    """The rows among `targets` that can take one whole value only, given the counts that are not hidden.

    Every solution of one program is a feasible point of the others, so most targets are seen to move under
    a few arbitrary objectives. Each of the rest is minimized and maximized on its own.
    """
    unknown = np.flatnonzero(hidden | ~system.published)
    if not len(unknown):
        return targets.tolist()
    columns = sparse.csr_array(system.matrix[:, unknown])
    rows = np.flatnonzero(np.diff(columns.indptr))
    matrix = columns[rows]
    lower, upper = (limits[rows] for limits in system.audited_limits())

    def unmoved(left: np.ndarray, objective: np.ndarray) -> np.ndarray:
        # Capping the targets keeps the program bounded, and can only make their ranges narrower.
        reach = np.where(np.isin(rows, left), system.min_count, np.inf)
        change = solve(matrix, lower, np.minimum(upper, reach), objective, -objective)
        return left if change is None else left[np.abs(columns[left] @ change) < 1 - TOLERANCE]

    generator = np.random.default_rng(0)
    left, before = targets, len(targets) + 1
    while 0 < len(left) < before:
        before = len(left)
        objective = generator.normal(size=len(left)) @ columns[left]
        left = np.intersect1d(unmoved(left, objective), unmoved(left, -objective))
    return [
        int(row)
        for row in left
        if all(len(unmoved(np.array([row]), sign * columns[[row]].toarray()[0])) for sign in (1, -1))
    ]
