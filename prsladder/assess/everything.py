"""Every measure from one set of predictions and refits."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

import pandas as pd

from prsladder import arguments
from prsladder.assess.calibration import Calibration, CalibrationMeasure
from prsladder.assess.concordance import ConcordanceMeasure, ConcordanceResult
from prsladder.assess.discrimination import Discrimination, DiscriminationMeasure
from prsladder.assess.engine import evaluate
from prsladder.assess.evaluation import MeasureResult
from prsladder.assess.measure import Context, Measure
from prsladder.assess.net_benefit import NetBenefit, NetBenefitMeasure
from prsladder.assess.observed import Grouping
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictiveness.ladder import PredictivenessAssessment, PredictivenessMeasure
from prsladder.assess.predictiveness.tails import Cut
from prsladder.assess.request import Request
from prsladder.assess.stability import Stability, StabilityMeasure
from prsladder.assess.standardized import StandardizedMeasure
from prsladder.assess.support import Guard
from prsladder.assess.thresholds import ThresholdMeasure, Thresholds
from prsladder.cohort.build import Cohort
from prsladder.errors import InputError
from prsladder.models.compare import Pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions, Tally
from prsladder.models.standardized import Standardization
from prsladder.ranges import Censoring
from prsladder.results import Result, result
from prsladder.survival.compiled import Flags


@result
class Assessment(Result):
    """One attribute per measure, equal to what its own function returns, or None where it was not run."""

    discrimination: Discrimination | None = None
    concordance: ConcordanceResult | None = None
    calibration: Calibration | None = None
    thresholds: Thresholds | None = None
    net_benefit: NetBenefit | None = None
    predictiveness: PredictivenessAssessment | None = None
    stability: Stability | None = None
    standardized_replicates: Tally | None = None

    @property
    def measures(self) -> list[Any]:
        """The results of those that were run."""
        return [found for found in vars(self).values() if isinstance(found, MeasureResult)]

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        for found in self.measures:
            yield f"{found.topic}.models:"
            yield found.models.filter(regex="^(?!n_removed|.*_se$)")


def assess_all(
    ladder: Ladder | Export | Recalibration,
    horizons: Sequence[float] | float,
    thresholds: Sequence[float] | float | None = None,
    pairs: Pairs = None,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    *,
    groups: int | Grouping = 10,
    decision_thresholds: Sequence[float] | float | None = None,
    low: Cut = "auto",
    high: Cut = "auto",
    scale: str = "percentile",
    permuted_pairs: Pairs = None,
    bins: int = 10,
    measures: Sequence[str] | str | None = None,
    persons: Sequence[bool] | Flags | None = None,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    censoring: Censoring = "auto",
    standardization: Standardization | None = None,
    **execution: Unpack[ExecutionOptions],
) -> Assessment:
    """Every measure of a ladder at each horizon since entry, from one set of predictions and refits.

    The mode follows from the arguments. With neither `newdata` nor `validation`, the estimates are apparent.
    With a `validation` plan from `bootstrap_plan` they are corrected for optimism (Harrell et al. 1996). With
    `newdata`, from ``prs_cohort(data, reference=...)``, they are external; an export has only this mode.

    A horizon is evaluated on the persons who have a risk at it, and is left out, with a warning, when they fail
    the guard of `horizon_support`.

    Parameters
    ----------
    thresholds, decision_thresholds
        Those of `assess_thresholds`, and of `assess_net_benefit` if they differ. Without any, both are None.
    pairs
        (full, reduced) model names, nested or not. The default is every nested pair.
    groups, low, high, scale, bins
        As in `assess_calibration`, `assess_predictiveness` and `assess_stability`, which needs a plan.
    permuted_pairs
        Those of `pairs` that get the permutation test of `assess_predictiveness`, if not all that are named.
    measures
        The names of the attributes to compute, if not all.
    persons
        True for the rows of the cohort to evaluate, such as a subgroup. The models stay those of everyone,
        so a subgroup has a calibration slope in the apparent mode too.
    censoring
        ``"marginal"`` weights by the inverse probability of not being censored, as R does. ``"conditional"`` counts
        a censored person as a fraction of a case, by working models that are fitted to the evaluated persons (after
        Li, Greene and Hu 2018). ``"auto"`` picks that where censoring before the last horizon depends on the
        predictors, as it does when follow-up ends on a calendar date. ``settings.censoring`` says which ran.
    standardization
        For a study, whose standardized risks take their replicates from the same refits.
    **execution
        Where the replicates run; no result depends on it. ``jobs``: workers, by default one per core.
        ``client``: a Dask client or a scheduler's address. ``cache``: a folder from which an interrupted run
        resumes; keep it as private as the data. ``progress``: show a bar; by default only on a terminal.
    """
    decision_thresholds = thresholds if decision_thresholds is None else decision_thresholds
    pairs = list(pairs) if isinstance(pairs, Iterator) else pairs  # read twice
    tested = pairs if permuted_pairs is None else permuted_pairs
    makers: dict[str, Callable[[Context], Measure] | None] = {
        "discrimination": DiscriminationMeasure,
        "concordance": ConcordanceMeasure,
        "calibration": partial(CalibrationMeasure, groups=groups),
        "thresholds": None if thresholds is None else partial(ThresholdMeasure, thresholds=thresholds),
        "net_benefit": None
        if decision_thresholds is None
        else partial(NetBenefitMeasure, thresholds=decision_thresholds),
        "predictiveness": partial(PredictivenessMeasure, cuts=(low, high, scale), tested=tested),
        "stability": None if validation is None else partial(StabilityMeasure, bins=bins),
    }
    wanted = [arguments.choice("measures", name, makers) for name in arguments.listed(measures)]
    for name in wanted:
        if makers[name] is None:
            needed = "validation" if name == "stability" else "thresholds"
            raise InputError(f"The measure '{name}' needs `{needed}`. Give it, or leave the measure out.")
    chosen = {name: make for name, make in makers.items() if name in (wanted or makers) and make is not None}
    if standardization is not None:
        chosen["standardized_replicates"] = partial(StandardizedMeasure, standardization=standardization)
    guard = Guard.of(min_events, min_at_risk, min_censoring_survival)
    request = Request(
        ladder=ladder,
        horizons=horizons,
        guard=guard,
        pairs=pairs,
        newdata=newdata,
        validation=validation,
        censoring=censoring,
        execution=Execution.of(execution),
        persons=persons,
    )
    evaluation, run = evaluate(request, list(chosen.values()))
    return Assessment(**{name: measure.report(evaluation) for name, measure in zip(chosen, run, strict=True)})
