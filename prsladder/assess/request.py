"""From the arguments of an ``assess_*`` function to the persons, horizons and predictions to evaluate."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.assess.measure import APPARENT, CORRECTED, EXTERNAL, Context
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import LadderPredictions, Predictions
from prsladder.assess.samples import ConditionalSample, HorizonOutcomes, Sample
from prsladder.assess.support import Guard, follow_up_to
from prsladder.cohort.build import Cohort
from prsladder.cohort.rules import T1_STATUSES
from prsladder.errors import InputError, warn
from prsladder.models.case_mix import external_cohort, require_models
from prsladder.models.censoring import CONDITIONAL, chosen_censoring, time_since_entry, working_terms
from prsladder.models.compare import checked_pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.model import on_time_scale
from prsladder.models.replicates import Execution
from prsladder.models.terms import design_matrix, read_variables
from prsladder.models.windows import Windows, causes_of, within_limits
from prsladder.survival.censoring import CENSORED
from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.risk_sets import sort_within

MAX_HORIZONS = 50


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments that every ``assess_*`` function takes, as the user gave them."""

    ladder: Any
    horizons: Any
    guard: Guard
    pairs: Any = ()
    newdata: Any = None
    validation: Any = None
    execution: Execution = field(default_factory=Execution)
    persons: Any = None
    censoring: Any = "auto"
    further_terms: Floats | None = None  # for the working models, as terms by rows of the evaluated cohort


def mode_and_cohort(request: Request) -> tuple[str, Cohort]:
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
    request: Request, cohort: Cohort, chosen: Flags, horizons: list[float]
) -> list[Sample]:
    """At each horizon that passes the guard, the chosen persons who have a prediction."""
    intervals, stratum = on_time_scale(request.ladder.design, cohort.intervals, cohort.stratum)
    covered = within_limits(request.ladder.full_model, intervals[0], stratum, horizons) & chosen
    samples = []
    for horizon, counts in zip(horizons, covered.astype(float), strict=True):
        outcomes = HorizonOutcomes(
            time=follow_up_to(horizon, cohort, counts, request.guard),
            state=cohort.state,
            stratum=cohort.stratum,
            horizon=horizon,
            model_intervals=intervals,
            model_stratum=stratum,
        )
        samples.append(Sample(outcomes, counts))
    if failed := [f"{sample.outcomes.horizon:g}" for sample in samples if not request.guard.passes(sample)]:
        message = (
            f"The horizon {', '.join(failed)} is left out: the persons with a prediction have too few events, too few "
            "still at risk, or too much censoring. Choose horizons with horizon_support()."
        )
        warn(f"{message} The last follow-up is at {time_since_entry(cohort).max():.4g}.", public=message)
    samples = [sample for sample in samples if request.guard.passes(sample)]
    for value in np.unique(stratum[chosen]):
        if lost := [f"{s.outcomes.horizon:g}" for s in samples if not s.counts[stratum == value].any()]:
            warn(
                f"The horizon {', '.join(lost)} is past the follow-up limit of the {T1_STATUSES[value]} persons, "
                "so only the others are evaluated there. Choose an earlier horizon to include them."
            )
    return samples


def _predict(ladder: Ladder | Export, cohort: Cohort, horizons: list[float]) -> LadderPredictions:
    full = ladder.full_model
    (start, stop), stratum = on_time_scale(ladder.design, cohort.intervals, cohort.stratum)
    return LadderPredictions(
        list(ladder.models.values()),
        matrix=design_matrix(full.predictors, read_variables(full.predictors, cohort.data)),
        terms=full.terms,
        windows=Windows(causes_of(full), start, stratum, sorted(horizons), stop),
    )


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """A checked request. All arrays, and `cohort`, hold the evaluated cohort's rows in the order `rows`."""

    context: Context
    cohort: Cohort
    rows: Integers
    chosen: Flags
    windows: Windows
    by_horizon: list[tuple[Predictions, Sample]]


def prepare(request: Request) -> Prepared:
    label, cohort = mode_and_cohort(request)
    ladder: Ladder | Export = request.ladder
    horizons = arguments.distinct("horizons", request.horizons)
    arguments.whole("the number of horizons", len(horizons), 1, MAX_HORIZONS)
    chosen, names = _chosen(request.persons, len(cohort.data)), list(ladder.models)
    context = Context(
        label=label,
        models=names,
        pairs=ladder.spec.nested_pairs() if request.pairs is None else checked_pairs(request.pairs, names),
        nested_pairs=ladder.spec.nested_pairs(),
        competing=cohort.has_competing,
        whole_cohort=bool(chosen.all()),
        censoring=chosen_censoring(request.censoring, cohort, max(horizons)),
    )
    # Sorted by follow-up, the persons are mostly read in the order in which they lie in memory.
    rows = sort_within(cohort.stratum, np.diff(cohort.intervals, axis=0)[0])
    cohort, chosen = replace(cohort, data=cohort.data.drop(columns="id").take(rows)), chosen[rows]
    samples = _supported_samples(request, cohort, chosen, horizons)
    if context.censoring == CONDITIONAL:
        spline_df = {term.variable: term.df for term in ladder.full_model.predictors}
        further = None if request.further_terms is None else request.further_terms.take(rows, axis=1)
        terms = working_terms(cohort, spline_df, further)
        samples = [ConditionalSample.of(s, terms) if s.state_counts[CENSORED] else s for s in samples]
    predictions = _predict(ladder, cohort, [sample.outcomes.horizon for sample in samples])
    return Prepared(
        context=context,
        cohort=cohort,
        rows=rows,
        chosen=chosen,
        windows=predictions.windows,
        by_horizon=[(predictions.at(sample.outcomes.horizon), sample) for sample in samples],
    )
