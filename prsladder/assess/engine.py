"""The evaluation engine: it picks the mode, applies the guard, and runs any measures on the same predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prsladder.assess.cross_validation import CrossValidation
from prsladder.assess.evaluation import Evaluation
from prsladder.assess.measure import Context, Measure, Quantity, Values
from prsladder.assess.optimism import REPLICATE_STATUS, OptimismBootstrap, Refitter
from prsladder.assess.plan import CROSS_VALIDATION, BootstrapPlan, is_small_study, n_repeats
from prsladder.assess.quantity_index import QuantityIndex
from prsladder.assess.request import Prepared, Request, prepare
from prsladder.errors import warn
from prsladder.memory import release_freed_memory
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration, fitter_of
from prsladder.models.replicates import Job
from prsladder.survival.censoring import EVENT
from prsladder.survival.compiled import Floats


def _stack(by_horizon: list[Values], quantity: Quantity, context: Context) -> Floats:
    if quantity.overall:
        return np.ones((1, len(context.models)))
    if by_horizon:
        return np.array([values[quantity.name] for values in by_horizon], float)
    return np.empty((0, len(context.pairs if quantity.of_pairs else context.models)))


def _warn_of_failures(evaluation: Evaluation, plan: BootstrapPlan) -> None:
    n_boot = plan.n_boot
    notes = [
        f"{n_boot - row['n_boot_used']} of {n_boot} at horizon {row['horizon']:g} ("
        + ", ".join(
            f"{reason.removeprefix('failed_')}: {row[reason]}"
            for reason in REPLICATE_STATUS[1:]
            if row[reason]
        )
        + ")"
        for row in evaluation.replicates.to_dict("records")
        if row["n_boot_used"] < n_boot
    ]
    if notes:
        avoidable = not plan.lenient and evaluation.replicates[
            ["failed_refit", "failed_guard", "failed_risk"]
        ].any(axis=None)
        advice = " bootstrap_plan(lenient=True) keeps most of them." if avoidable else ""
        warn(
            f"Bootstrap replicates failed and were dropped: {'; '.join(notes)}. "
            f"A corrected estimate is missing where fewer than half remain.{advice}",
            public="Some bootstrap replicates failed and were dropped.",  # their share tells a rare level's events
        )


def estimate(request: Request, prepared: Prepared, measures: Sequence[Measure]) -> Evaluation:
    """The measures of the original models, with the errors that they have."""
    context, plan = prepared.context, _resolved(request.validation, request.ladder)
    estimates: list[Values] = [{} for _ in prepared.by_horizon]
    errors: list[Values] = [{} for _ in prepared.by_horizon]
    for row, (predictions, sample) in enumerate(prepared.by_horizon):
        for measure in measures:
            measure.prepare(predictions, sample)
            estimates[row] |= measure.estimates(predictions, sample)
            if plan is None or plan.interval == "analytic":
                errors[row] |= measure.errors(predictions, sample, estimates[row])
    quantities = [quantity for measure in measures for quantity in measure.quantities]
    apparent = {q.name: _stack(estimates, q, context) for q in quantities}
    return Evaluation(
        context=context,
        design=request.ladder.design,
        guard=request.guard,
        plan=plan,
        n_coefficients=[len(model.beta) for model in request.ladder.models.values()],
        n_persons=int(prepared.chosen.sum()),
        stratified=len(np.unique(prepared.cohort.stratum[prepared.chosen])) > 1,
        by_horizon=prepared.by_horizon,
        apparent=apparent,
        errors={q.name: _stack(errors, q, context) for q in quantities if errors and q.name in errors[0]},
        index=QuantityIndex(quantities, apparent),
    )


def _resolved(plan: BootstrapPlan | None, ladder: Ladder | Recalibration) -> BootstrapPlan | None:
    if plan is None or plan.correction != "auto":
        return plan
    n_fitted = 1 if isinstance(ladder, Recalibration) else len(ladder.full_model.beta)
    is_small = is_small_study(int((ladder.cohort.state == EVENT).sum()), n_fitted)
    return replace(plan, correction=CROSS_VALIDATION if is_small else "bootstrap")


def _before_resampling(
    request: Request, makers: Sequence[Callable[[Context], Measure]]
) -> tuple[Evaluation, list[Measure], list[tuple[Job, int]]]:
    """The apparent estimates, the measures, and the jobs that are still to run, with their numbers of replicates."""
    prepared, ladder = prepare(request), request.ladder
    measures = [make(prepared.context) for make in makers]
    evaluation = estimate(request, prepared, measures)
    has_overall = any(quantity.overall for measure in measures for quantity in measure.quantities)
    if (plan := evaluation.plan) is None or not (prepared.by_horizon or has_overall):
        return evaluation, measures, []
    refitter = Refitter(
        fitter=fitter_of(ladder, prepared.cohort),
        models=list(ladder.models.values()),
        terms=ladder.full_model.predictors,
        windows=prepared.windows,
    )
    refitter.fitter.lenient = plan.lenient
    samples, index = [sample for _, sample in prepared.by_horizon], evaluation.index
    bootstrap = OptimismBootstrap(
        refitter=refitter,
        samples=samples,
        measures=measures,
        index=index,
        guard=request.guard,
        plan=plan,
        rows=prepared.rows,
        chosen=prepared.chosen.astype(float),
    )
    if plan.correction != CROSS_VALIDATION or not (samples and index.tabled.any()):
        return evaluation, measures, [(bootstrap, plan.n_boot)]
    cross_validation = CrossValidation(
        refitter=refitter,
        samples=samples,
        measures=measures,
        index=index,
        apparent=index.vector([], evaluation.apparent),
        state=prepared.cohort.state,
        seed=plan.seed,
    )
    return evaluation, measures, [(bootstrap, plan.n_boot), (cross_validation, n_repeats(plan.n_boot))]


def evaluate(
    request: Request, makers: Sequence[Callable[[Context], Measure]]
) -> tuple[Evaluation, list[Any]]:
    """Run the measures that `makers` build, and give the findings and those measures."""
    evaluation, measures, jobs = _before_resampling(request, makers)
    for job, n_replicates in jobs:
        for predictions, _ in evaluation.by_horizon:
            predictions.clear_cache()
        release_freed_memory()
        evaluation = replace(evaluation, tally=evaluation.tally | request.execution.run(job, n_replicates))
    if evaluation.plan is not None:
        _warn_of_failures(evaluation, evaluation.plan)
    return evaluation, measures


def assess(request: Request, make: Callable[[Context], Any]) -> Any:
    """The result of one measure."""
    evaluation, (measure,) = evaluate(request, [make])
    return measure.report(evaluation)
