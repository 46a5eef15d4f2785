"""The evaluation engine: it picks the mode, applies the guard, and runs any measures on the same predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.assess.evaluation import Evaluation
from prsladder.assess.measure import APPARENT, CORRECTED, EXTERNAL, Context, Measure, Quantity, Values
from prsladder.assess.optimism import FATES, Layout, Validation
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.scene import Forecast, Horizon, Predictions, Sample
from prsladder.assess.support import Guard, time_since_entry
from prsladder.cohort.build import Cohort
from prsladder.cohort.rules import T1_STATUSES
from prsladder.errors import InputError, warn
from prsladder.memory import release_freed_memory
from prsladder.models.case_mix import external_cohort, require_models
from prsladder.models.compare import checked_pairs
from prsladder.models.export import Export
from prsladder.models.fitting import Fitter
from prsladder.models.ladder import Ladder
from prsladder.models.model import on_time_scale
from prsladder.models.replicates import Execution
from prsladder.models.terms import design_matrix, read_variables
from prsladder.models.windows import Windows, causes_of, within_limits
from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.risk_sets import sort_within

MAX_HORIZONS = 50


@dataclass(frozen=True)
class Request:
    """The arguments that every ``assess_*`` function takes, as the user gave them."""

    ladder: Any
    horizons: Any
    pairs: Any
    newdata: Any
    validation: Any
    guard: Guard
    execution: Execution = field(default_factory=Execution)
    persons: Any = None


def _mode(request: Request) -> tuple[str, Cohort]:
    ladder = require_models(request.ladder)
    if request.validation is not None:
        arguments.instance("validation", request.validation, BootstrapPlan, "a plan from bootstrap_plan()")
    if request.newdata is not None:
        if request.validation is not None:
            raise InputError("Give `newdata` or `validation`, not both: other persons need no correction.")
        return EXTERNAL, external_cohort(ladder, request.newdata)
    if isinstance(ladder, Export):
        raise InputError(
            "An export holds no persons, so it needs `newdata`: prs_cohort(data, reference=export)."
        )
    return APPARENT if request.validation is None else CORRECTED, ladder.cohort


def _chosen(persons: Any, n: int) -> Flags:
    if persons is None:
        return np.ones(n, bool)
    chosen = arguments.per_person("persons", persons, n, "one True or False")
    if chosen.isna().any() or pd.api.types.infer_dtype(chosen) != "boolean":
        raise InputError("`persons` must hold only True and False, with none missing.")
    return chosen.to_numpy(bool)


def _supported_samples(
    request: Request, cohort: Cohort, scale: tuple[Floats, Integers], chosen: Flags, horizons: list[float]
) -> list[Sample]:
    ladder, outcomes = request.ladder, (time_since_entry(cohort), cohort.state, cohort.stratum)
    intervals, stratum = scale
    covered = within_limits(ladder.models["base"], intervals[0], stratum, horizons) & chosen
    samples = [
        Sample(Horizon(outcomes, h, scale), has_risk.astype(float))
        for h, has_risk in zip(horizons, covered, strict=True)
    ]
    if failed := [f"{sample.outcomes.horizon:g}" for sample in samples if not request.guard.passes(sample)]:
        latest = outcomes[0].max()
        message = (
            f"The horizon {', '.join(failed)} is left out: the persons with a prediction have too few events, too few "
            "still at risk, or too much censoring. Choose horizons with horizon_support()."
        )
        warn(f"{message} The last follow-up is at {latest:.4g}.", public=message)
    samples = [sample for sample in samples if request.guard.passes(sample)]
    for value in np.unique(stratum[chosen]):
        if lost := [f"{s.outcomes.horizon:g}" for s in samples if not s.counts[stratum == value].any()]:
            warn(
                f"The horizon {', '.join(lost)} is past the follow-up limit of the {T1_STATUSES[value]} persons, "
                "so only the others are evaluated there. Choose an earlier horizon to include them."
            )
    return samples


def _stack(by_horizon: list[Values], quantity: Quantity, context: Context) -> Floats:
    if quantity.overall:
        return np.ones((1, len(context.models)))
    if by_horizon:
        return np.array([values[quantity.name] for values in by_horizon], float)
    return np.empty((0, len(context.pairs if quantity.of_pairs else context.models)))


def _warn_of_failures(evaluation: Evaluation, n_boot: int) -> None:
    notes = [
        f"{n_boot - row['n_boot_used']} of {n_boot} at horizon {row['horizon']:g} ("
        + ", ".join(f"{fate.removeprefix('failed_')}: {row[fate]}" for fate in FATES[1:] if row[fate])
        + ")"
        for row in evaluation.replicates.to_dict("records")
        if row["n_boot_used"] < n_boot
    ]
    if notes:
        warn(
            f"Bootstrap replicates failed and were dropped: {'; '.join(notes)}. "
            "A corrected estimate is missing where fewer than half remain."
        )


def _estimate(
    measures: list[Measure], scenes: list[tuple[Predictions, Sample]], context: Context, with_errors: bool
) -> tuple[Values, Values]:
    """The estimates of the original models, and the errors that the measures have."""
    estimates: list[Values] = [{} for _ in scenes]
    errors: list[Values] = [{} for _ in scenes]
    for scene, found, spread in zip(scenes, estimates, errors, strict=True):
        for measure in measures:
            measure.prepare(*scene)
            found |= measure.estimates(*scene)
            spread |= measure.errors(*scene, found) if with_errors else {}
    quantities = [quantity for measure in measures for quantity in measure.quantities]
    return (
        {q.name: _stack(estimates, q, context) for q in quantities},
        {q.name: _stack(errors, q, context) for q in quantities if errors and q.name in errors[0]},
    )


def evaluate(
    request: Request, makers: Sequence[Callable[[Context], Measure]]
) -> tuple[Evaluation, list[Any]]:
    """Run the measures that `makers` build, and give the findings and those measures."""
    label, cohort = _mode(request)
    ladder: Ladder | Export = request.ladder
    horizons = arguments.distinct("horizons", request.horizons)
    arguments.whole("the number of horizons", len(horizons), 1, MAX_HORIZONS)
    models, names = list(ladder.models.values()), list(ladder.models)
    chosen = _chosen(request.persons, len(cohort.data))
    context = Context(
        label, names, checked_pairs(request.pairs, names), cohort.has_competing, bool(chosen.all())
    )
    measures = [make(context) for make in makers]
    quantities = [quantity for measure in measures for quantity in measure.quantities]

    # In this order, most passes over the persons run along memory.
    order = sort_within(cohort.stratum, np.diff(cohort.intervals, axis=0)[0])
    chosen = chosen[order]
    cohort = replace(cohort, data=cohort.data.drop(columns="id").take(order))
    scale = (start, stop), stratum = on_time_scale(ladder.design, cohort.intervals, cohort.stratum)
    samples = _supported_samples(request, cohort, scale, chosen, horizons)
    windows = Windows(causes_of(models[0]), start, stratum, sorted(s.outcomes.horizon for s in samples), stop)
    terms = models[-1].predictors
    forecast = Forecast(models, design_matrix(terms, read_variables(terms, cohort.data)), windows)
    scenes = [(forecast.at(sample.outcomes.horizon), sample) for sample in samples]

    plan: BootstrapPlan | None = request.validation
    apparent, errors = _estimate(measures, scenes, context, plan is None or plan.interval == "analytic")
    stratified, layout = len(np.unique(cohort.stratum[chosen])) > 1, Layout(quantities, apparent)
    evaluation = Evaluation(
        context,
        ladder.design,
        request.guard,
        plan,
        int(chosen.sum()),
        stratified,
        scenes,
        apparent,
        errors,
        layout,
    )
    if plan is not None and isinstance(ladder, Ladder) and (scenes or any(q.overall for q in quantities)):
        fitter = Fitter(cohort, ladder.spline_df, ladder.design)
        del cohort  # the replicates need the room
        for predictions, _ in scenes:
            predictions.forget()
        release_freed_memory()
        job = Validation(
            fitter,
            list(models),
            windows,
            samples,
            measures,
            layout,
            request.guard,
            plan,
            np.argsort(order),
            chosen * 1.0,
        )
        evaluation.tally = request.execution.run(job, plan.n_boot)
        _warn_of_failures(evaluation, plan.n_boot)
    return evaluation, measures


def assess(request: Request, make: Callable[[Context], Any]) -> Any:
    """The result of one measure."""
    evaluation, (measure,) = evaluate(request, [make])
    return measure.report(evaluation)
