"""The model.json of a release: an export whose knots are nobody's own value, and whose counts are gated."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from prsladder.disclosure.gate import Gated
from prsladder.disclosure.ledger import PERSONS
from prsladder.disclosure.policy import Policy
from prsladder.errors import DataError
from prsladder.models.export import Export, export_ladder
from prsladder.models.ladder import Ladder
from prsladder.models.model import LIMIT_PERSONS
from prsladder.survival.times import TOLERANCE

DECIMALS = (None, 2, 1, 0)


def protected_export(ladder: Ladder, gated: Gated, policy: Policy) -> dict[str, Any]:
    """Raises `DataError` where the ladder cannot be exported under the policy."""
    _require_shown_levels(
        ladder, {who[1] for who, what in gated.hidden if who[0] == "level" and what == PERSONS}
    )
    for decimals in DECIMALS:
        export = export_ladder(ladder, max(LIMIT_PERSONS, policy.min_count), decimals)
        # The inner knots of a rounded baseline lie on a grid, where they meet persons' times only by chance.
        points = _points(ladder, export, inner_knots=decimals is None)
        if not any(_held_by_few(knots, values, policy) for knots, values in points):
            break
    stored = export.to_dict()
    stored["settings"]["date"] = None  # so that a rerun gives the same file
    totals = gated.tables["cohort_counts"].iloc[0]
    for row in stored["development"]:
        row |= {count: None if pd.isna(totals[count]) else int(totals[count]) for count in ("n", "n_events")}
    return stored


def _require_shown_levels(ladder: Ladder, hidden: Collection[Any]) -> None:
    """The export holds the mean of every term, and the mean of a level's term is its share of the persons."""
    for term in list(ladder.models.values())[-1].predictors:
        if term.variable in hidden:
            raise DataError(
                f"The means in the model would give away a hidden count of '{term.variable}'. "
                "Merge its small levels, and run again."
            )


def _points(ladder: Ladder, export: Export, inner_knots: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of knots or limits, with the persons' values on the same scale."""
    data, model = ladder.cohort.data, list(export.models.values())[-1]
    for term in model.predictors:
        if term.spline is not None:
            yield term.spline.knots, data[term.inputs].sum(axis=1).to_numpy()
    times = ladder.models[model.name].intervals.ravel()
    for cause in filter(None, (model, model.competing)):
        for part in cause.strata:
            yield part.time if inner_knots else part.time[[0, -1]], times


def _held_by_few(knots: np.ndarray, values: np.ndarray, policy: Policy) -> bool:
    values = np.sort(values)
    holders = np.searchsorted(values, knots + TOLERANCE) - np.searchsorted(values, knots - TOLERANCE)
    return any(map(policy.is_small, holders))
