"""The model.json of a release: an export that tells nothing which the protected tables hide."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.disclosure.baseline import CountedEvents, safe_knots
from prsladder.disclosure.cohort_tables import term_table
from prsladder.disclosure.gate import ProtectedTables
from prsladder.disclosure.ledger import CLOCKS_SINCE_ENTRY, COHORT, EXITS
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rounding import PERSONS_PER_STEP, to_step
from prsladder.disclosure.rule import quantile_decimals
from prsladder.disclosure.rules.models import gives_events
from prsladder.disclosure.rules.populations import EXIT_COLUMNS
from prsladder.errors import DataError
from prsladder.models.coarse import baseline_on_knots
from prsladder.models.export import Export, coarse_export
from prsladder.models.ladder import Ladder
from prsladder.models.model import LIMIT_PERSONS, Baseline, FittedModel, RiskModel, on_time_scale
from prsladder.models.recalibrated import Recalibration
from prsladder.survival.times import TOLERANCE

MOST_DECIMALS = 1  # of a time or a knot, unless a knot's variable has a narrow range
WIDEST_STEP_OF_A_SCORE = 0.02  # SDs


def protected_export(
    ladder: Ladder | Recalibration, horizons: Sequence[float], protected: ProtectedTables, policy: Policy
) -> dict[str, Any]:
    """Raises `DataError` where the ladder cannot be exported under the policy."""
    least = max(LIMIT_PERSONS, policy.min_count)
    if not policy.enabled:
        return as_released(coarse_export(ladder, least, None), protected)
    # Unrounded, a knot or a limit of follow-up is one person's value, or a known mix of two.
    decimals = min(MOST_DECIMALS, quantile_decimals(ladder.cohort.intervals[1].std()))
    export = coarse_export(ladder, least, decimals)
    if isinstance(ladder, Recalibration):
        export = with_safe_baselines(ladder, export, horizons, protected, policy)
        return as_released(_recalibrated(ladder, export, protected.disclosed.approximate), protected)
    _require_safe_coefficients(ladder, protected, policy)
    export = with_safe_baselines(ladder, export, horizons, protected, policy)
    export = _with_rounded_means(ladder, export, policy)
    return as_released(
        _approximated(ladder, export) if protected.disclosed.approximate else export, protected
    )


def as_released(export: Export, protected: ProtectedTables) -> dict[str, Any]:
    stored = export.to_dict()
    stored["settings"]["date"] = None  # so that a rerun gives the same file
    totals = protected.tables[tables.COHORT_COUNTS].iloc[0]
    for row in stored["development"]:
        row |= {count: None if pd.isna(totals[count]) else int(totals[count]) for count in ("n", "n_events")}
    return stored


def _require_safe_coefficients(ladder: Ladder, protected: ProtectedTables, policy: Policy) -> None:
    """The export holds every coefficient, so each must be one that the tables could show."""
    hidden = {
        (population[1][0], population[2:], outcome)  # type: ignore[index]
        for population, outcome in protected.disclosed.hidden
        if population[0] == "level"
    }
    causes = {"n_events": "events"} | (
        {"n_competing": "competing events"} if ladder.cohort.has_competing else {}
    )
    faults = []
    for column, events in causes.items():
        for _, groups in term_table(ladder).groupby("term", sort=False):
            counts, name = groups[column].tolist(), groups["variable"].iloc[0]
            if min(counts) < policy.min_count:
                cause = f"rests on fewer than {policy.min_count} {events}"
            elif any(
                (name, (label,), (EXIT_COLUMNS[column], "", np.inf)) in hidden
                and gives_events(n, counts, policy)
                for label, n in zip(groups["level"], counts, strict=True)
            ):
                cause = f"would give away a hidden number of {events}"
            else:
                continue
            faults.append(
                f"A coefficient of '{name}' {cause}. {_remedy(ladder, name, groups, column)}, and run again."
            )
    if faults:
        raise DataError(
            min(faults, key=lambda fault: "give away" in fault)
        )  # a thin level is the root of the others


def _remedy(ladder: Ladder, name: str, groups: pd.DataFrame, column: str) -> str:
    if name.startswith("t1_"):
        return "Set `ladder.design` to t1"
    if len(ladder.cohort.rules.levels.get(name) or ()) > 2:
        return "Merge its small levels"
    if len(groups) > 1 and name in ladder.cohort.covariates:
        return "Leave it out of the covariates"
    return "Treat the competing event as censoring" if column == "n_competing" else "Choose a larger cohort"


def _counted(ladder: Ladder | Recalibration, cause: int, protected: ProtectedTables) -> list[CountedEvents]:
    """The whole cohort's counts of one cause: those at the horizons first, and the steps of its curve last."""
    start, stop = ladder.cohort.intervals[:, ladder.cohort.state == cause]
    disclosed = protected.disclosed
    outcomes = {
        outcome
        for population, outcome in [*disclosed.shown, *disclosed.hidden, *disclosed.rounded]
        if population == COHORT and outcome.kind == EXITS[cause - 1]
    }
    return [
        CountedEvents(
            (stop - start if outcome.clock in CLOCKS_SINCE_ENTRY else stop) <= outcome.time + TOLERANCE,
            outcome.time,
            (COHORT, outcome) in disclosed.shown
            or (disclosed.approximate and (COHORT, outcome) not in disclosed.hidden),
        )
        for outcome in sorted(
            outcomes, key=lambda each: (each.clock not in CLOCKS_SINCE_ENTRY, each.clock == "curve", each)
        )
    ]


def with_safe_baselines(
    ladder: Ladder | Recalibration,
    export: Export,
    horizons: Sequence[float],
    protected: ProtectedTables,
    policy: Policy,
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


def _stepped(baseline: Baseline, n_events: int) -> Baseline:
    efron, breslow = (
        np.array([to_step(value, PERSONS_PER_STEP * hazard[-1] / n_events) for value in hazard])
        for hazard in (baseline.efron, baseline.breslow)
    )
    return replace(baseline, efron=efron, breslow=breslow)


def _recalibrated(ladder: Recalibration, export: Export, approximate: bool) -> Export:
    """Of this cohort it holds the baselines and slopes, which rest on all its events, and the predictors' spread."""
    slopes = ladder.slopes.set_index(["model", "event"])
    share = PERSONS_PER_STEP / len(ladder.cohort.data)

    def rounded(model: RiskModel, name: str, cause: int) -> RiskModel:
        n_events, beta = int((ladder.cohort.state == cause).sum()), model.beta
        if len(slopes):
            slope, se = slopes.loc[(name, EXITS[cause - 1]), ["slope", "slope_se"]]
            beta = beta * to_step(slope, PERSONS_PER_STEP * se / np.sqrt(n_events)) / slope
        strata = tuple(_stepped(part, n_events) for part in model.strata)
        return replace(
            model, beta=beta, strata=strata, competing=model.competing and rounded(model.competing, name, 2)
        )

    spread = export.development["lp_sd"]
    development = export.development.assign(
        **{
            column: list(map(to_step, export.development[column], share * spread))
            for column in ("lp_mean", "lp_sd")
        }
    )
    models = {
        name: rounded(model, name, 1) if approximate else model for name, model in export.models.items()
    }
    return replace(export, models=models, development=development)


def _approximated(ladder: Ladder, export: Export) -> Export:
    """Coefficients in the steps of an approximate analysis's tables, and baselines that do not show when one left."""

    def rounded(model: RiskModel, fit: RiskModel | None) -> RiskModel:
        assert isinstance(fit, FittedModel)
        n_events = int(fit.events.sum())
        steps = PERSONS_PER_STEP * np.sqrt(np.diag(fit.covariance) / n_events)
        return replace(
            model,
            beta=np.array(list(map(to_step, model.beta, steps))),
            strata=tuple(_stepped(part, n_events) for part in model.strata),
            competing=model.competing and rounded(model.competing, fit.competing),
        )

    return _with_models(
        export, {name: rounded(model, ladder.models[name]) for name, model in export.models.items()}
    )


def _with_rounded_means(ladder: Ladder, export: Export, policy: Policy) -> Export:
    """An exact mean times the persons is a level's count, or beside another release's, one person's value.

    The baselines take up the change in the terms' means, so that no prediction changes by it.
    """
    data, full = ladder.cohort.data, ladder.full_model
    share = 2 * max(policy.min_count, policy.round_to) / len(data)  # of an SD
    spreads = full.design_matrix(data).agg(
        lambda values: np.ptp(values) if values.nunique() == 2 else values.std()
    )
    means = {
        term: to_step(mean, share * spreads[term])
        for term, mean in zip(full.terms, export.full_model.term_means, strict=True)
    }

    def rounded(model: RiskModel) -> RiskModel:
        term_means = np.array([means[term] for term in model.terms])
        centre = np.where(model.centre == model.term_means, term_means, model.centre)
        shift = float(np.exp((centre - model.centre) @ model.beta))
        strata = tuple(part.scaled(shift) for part in model.strata)
        competing = model.competing and rounded(model.competing)
        return replace(model, centre=centre, term_means=term_means, strata=strata, competing=competing)

    models = {name: rounded(model) for name, model in export.models.items()}
    scores, step = export.rules.scores, min(share, WIDEST_STEP_OF_A_SCORE)
    scales = {column: list(map(to_step, scores[column], step * scores["sd"])) for column in ("mean", "sd")}
    development = export.development.assign(
        lp_sd=[to_step(sd, step * sd) for sd in export.development["lp_sd"]]
    )
    rules = replace(export.rules, scores=scores.assign(**scales))
    return _with_models(replace(export, rules=rules, development=development), models)


def _with_models(export: Export, models: dict[str, RiskModel]) -> Export:
    lp_mean = [(model.term_means - model.centre) @ model.beta for model in models.values()]
    return replace(export, models=models, development=export.development.assign(lp_mean=lp_mean))
