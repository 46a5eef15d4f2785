"""The model.json of a release: an export that tells nothing which the protected tables hide."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.disclosure.baseline import CountedEvents, safe_knots
from prsladder.disclosure.cohort_tables import has_levels, term_table
from prsladder.disclosure.gate import DIGITS_BESIDE_ROUNDED_COUNTS, ProtectedTables, significant
from prsladder.disclosure.ledger import COHORT, EXITS
from prsladder.disclosure.policy import Policy
from prsladder.errors import DataError
from prsladder.models.coarse import baseline_on_knots
from prsladder.models.export import Export, coarse_export
from prsladder.models.ladder import Ladder
from prsladder.models.model import LIMIT_PERSONS, RiskModel, on_time_scale
from prsladder.models.terms import variables_of
from prsladder.survival.times import TOLERANCE

DECIMALS = (None, 2, 1, 0)
CLOCKS_SINCE_ENTRY = ("entry", "follow-up")


def protected_export(
    ladder: Ladder, horizons: Sequence[float], protected: ProtectedTables, policy: Policy
) -> dict[str, Any]:
    """Raises `DataError` where the ladder cannot be exported under the policy."""
    for decimals in DECIMALS:
        export = coarse_export(ladder, max(LIMIT_PERSONS, policy.min_count), decimals)
        if not any(_held_by_few(knots, values, policy) for knots, values in _points(ladder, export)):
            break
    if policy.enabled:
        _require_shown_terms(ladder, protected, policy)
        export = _with_safe_baselines(ladder, export, horizons, protected, policy)
    if policy.round_to > 1:
        export = _with_rounded_shares(ladder, export)
    stored = export.to_dict()
    stored["settings"]["date"] = None  # so that a rerun gives the same file
    totals = protected.tables[tables.COHORT_COUNTS].iloc[0]
    for row in stored["development"]:
        row |= {count: None if pd.isna(totals[count]) else int(totals[count]) for count in ("n", "n_events")}
    return stored


def _require_shown_terms(ladder: Ladder, protected: ProtectedTables, policy: Policy) -> None:
    """The export holds every coefficient and the mean of every term; a level's mean is its share of the persons."""
    variables = {term.variable for term in ladder.full_model.predictors}
    described = protected.tables[tables.COHORT_TABLE]
    for row in described[described["variable"].isin(variables) & (described["column"] == "all")].itertuples():
        if {"n", "mean"} & set(str(row.suppressed).split(";")):
            raise DataError(
                f"The means in the model would give away a hidden count of '{row.variable}'. "
                "Merge its small levels, and run again."
            )
    terms = term_table(ladder)
    for column, events in {"n_events": "events", "n_competing": "competing events"}.items():
        thin = terms.loc[terms[column] < policy.min_count, "variable"]
        if len(thin) and (column == "n_events" or ladder.cohort.has_competing):
            name = thin.iloc[0]
            remedy = "Set `ladder.design` to t1" if name.startswith("t1_") else "Merge its small levels"
            raise DataError(
                f"A coefficient of '{name}' rests on fewer than {policy.min_count} {events}. "
                f"{remedy}, and run again."
            )


def _points(ladder: Ladder, export: Export) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of spline knots or follow-up limits, with the persons' values on the same scale."""
    data, model = ladder.cohort.data, export.full_model
    for term in model.predictors:
        if term.spline is not None:
            yield term.spline.knots, data[term.inputs].sum(axis=1).to_numpy()
    for part in model.strata:
        yield part.time[[0, -1]], ladder.models[model.name].intervals.ravel()


def _held_by_few(knots: np.ndarray, values: np.ndarray, policy: Policy) -> bool:
    values = np.sort(values)
    holders = np.searchsorted(values, knots + TOLERANCE) - np.searchsorted(values, knots - TOLERANCE)
    return any(map(policy.is_small, holders))


def _counted(ladder: Ladder, cause: int, protected: ProtectedTables) -> list[CountedEvents]:
    """The whole cohort's counts of one cause: those at the horizons first, and the steps of its curve last."""
    start, stop = ladder.cohort.intervals[:, ladder.cohort.state == cause]
    counts = [
        key
        for key in protected.shown | protected.hidden
        if key[0] == COHORT and key[1].kind == EXITS[cause - 1]
    ]
    counts.sort(key=lambda key: (key[1].clock not in CLOCKS_SINCE_ENTRY, key[1].clock == "curve", key[1]))
    return [
        CountedEvents(
            (stop - start if outcome.clock in CLOCKS_SINCE_ENTRY else stop) <= outcome.time + TOLERANCE,
            outcome.time,
            (population, outcome) in protected.shown,
        )
        for population, outcome in counts
    ]


def _with_safe_baselines(
    ladder: Ladder, export: Export, horizons: Sequence[float], protected: ProtectedTables, policy: Policy
) -> Export:
    cohort, base = ladder.cohort, export.base_model
    (_, time), stratum = on_time_scale(ladder.design, cohort.intervals, cohort.stratum)
    origin = 0 if ladder.design == "index" else cohort.entry_lag
    knots = [
        safe_knots(
            time[cohort.state == cause],
            [stratum[cohort.state == cause] == place for place in range(len(base.strata))],
            [(part.lower, part.upper) for part in base.strata],
            _counted(ladder, cause, protected),
            [origin + horizon for horizon in horizons],
            export.settings.min_cell_count,
            policy,
        )
        for cause in range(1, 2 + cohort.has_competing)
    ]

    def on_knots(model: RiskModel, fit: RiskModel, cause: int) -> RiskModel:
        competing = model.competing and fit.competing and on_knots(model.competing, fit.competing, 2)
        strata = tuple(map(baseline_on_knots, fit.strata, knots[cause - 1]))
        return replace(model, strata=strata, competing=competing)

    models = {name: on_knots(model, ladder.models[name], 1) for name, model in export.models.items()}
    return replace(export, models=models)


def _with_rounded_shares(ladder: Ladder, export: Export) -> Export:
    """The exact share of a level would undo the rounding of its count. No prediction changes."""
    data, full = ladder.cohort.data, export.full_model
    with_levels = {term.variable for term in full.predictors if has_levels(data[term.variable])}

    def rounded(model: RiskModel) -> RiskModel:
        is_share = [variable in with_levels for variable in variables_of(model.predictors)]
        means = [significant(mean, DIGITS_BESIDE_ROUNDED_COUNTS) for mean in model.term_means]
        term_means = np.where(is_share, means, model.term_means)
        centre = np.where(model.centre == model.term_means, term_means, model.centre)
        shift = float(np.exp((centre - model.centre) @ model.beta))
        strata = tuple(part.scaled(shift) for part in model.strata)
        competing = model.competing and rounded(model.competing)
        return replace(model, centre=centre, term_means=term_means, strata=strata, competing=competing)

    models = {name: rounded(model) for name, model in export.models.items()}
    lp_mean = [(model.term_means - model.centre) @ model.beta for model in models.values()]
    return replace(export, models=models, development=export.development.assign(lp_mean=lp_mean))
