"""The parts of a development study and of an external validation, and what each needs from another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Unpack, get_args

import pandas as pd

from prsladder import tables
from prsladder.errors import DataError, PrsladderError
from prsladder.models.case_mix import describe_case_mix
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.models.standardized import Standardization
from prsladder.study.analysis.absolute_risk import observed_risks
from prsladder.study.analysis.assessment import performance
from prsladder.study.analysis.comparators import comparators
from prsladder.study.analysis.incomplete import incomplete_persons, with_imputed_ratios
from prsladder.study.analysis.independent import independent_check
from prsladder.study.analysis.ladder import (
    NO_RISKS,
    check_terms,
    design_for_risks,
    full_model_ratios,
    hazard_ratios,
)
from prsladder.study.analysis.participants import cohort_description, follow_up_support, participants, totals
from prsladder.study.analysis.parts import (
    Analysis,
    PartResult,
    attempt,
    combined,
    failed,
    omitted,
    rows,
    stated,
)
from prsladder.study.analysis.population import whole_biobank
from prsladder.study.analysis.recalibration import recalibration
from prsladder.study.analysis.standardized import planned_standardization, standardized_risks
from prsladder.study.analysis.subgroups import subgroups
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.plan.parameters import Part
from prsladder.study.release.facts import DesignFacts, Facts

EVENT_LABELS = {"event": "Second event", "competing": "Competing event"}


@dataclass(frozen=True)
class AnalysisResult:
    """Exact results, which must stay in the biobank. `ladder` has the models for model.json, if any."""

    inputs: StudyInputs
    tables: Mapping[str, pd.DataFrame]
    facts: Facts
    ladder: Ladder | Recalibration | None = None


def analyse(
    inputs: StudyInputs, only_in_overview: bool = False, **execution: Unpack[ExecutionOptions]
) -> AnalysisResult:
    """Run each of the plan's `parts` that the data support, or only what a row of the overview shows."""
    analysis = Analysis(inputs, execution)
    if len(inputs.cohort.data) < (least := analysis.policy.min_count):
        raise DataError(f"Fewer than {least} persons are left to analyse, so nothing can be released.")
    if inputs.export is None:
        check_terms(analysis)
    if only_in_overview and inputs.export is None:
        return _overview_row(analysis)
    support = follow_up_support(analysis)
    risks = combined(
        attempt("cumulative_risk", observed_risks(analysis)) if analysis.asks_for("risks") else []
    )
    described = [participants(analysis, support), risks, *cohort_description(analysis, risks.tables)]
    ladder: Ladder | Recalibration | None
    if inputs.export is None:
        ladder, modelled = _develop(analysis, support, risks.facts)
    else:
        modelled = combined(_validate(analysis, inputs.export, support))
        ladder, recalibrated = recalibration(analysis, inputs.export, modelled.facts.horizons)
        modelled = combined([modelled, recalibrated])
    found = combined([stated(_planned(analysis)), *described, modelled])
    asked = inputs.parameters.horizons if analysis.asks_for("performance") else []
    unsupported = [horizon for horizon in asked if horizon not in found.facts.horizons]
    return AnalysisResult(
        inputs, found.tables, replace(found.facts, unsupported_horizons=unsupported), ladder
    )


def _overview_row(analysis: Analysis) -> AnalysisResult:
    ratios, counted = full_model_ratios(analysis), analysis.inputs.as_counted(only_in_overview=True)
    if analysis.inputs.imputes:
        ratios = with_imputed_ratios(analysis, ratios, only_full=True)
    found = combined([stated(_planned(analysis)), totals(replace(analysis, inputs=counted)), ratios])
    return AnalysisResult(counted, found.tables, found.facts)


def describe(inputs: StudyInputs) -> AnalysisResult:
    """The flow, missing values, totals and supported horizons, without fitting anything."""
    analysis = Analysis(inputs)
    if inputs.export is None:
        check_terms(analysis, collinear=True)
    return AnalysisResult(
        inputs, participants(analysis, follow_up_support(analysis)).tables, _planned(analysis)
    )


def _develop(analysis: Analysis, support: pd.DataFrame, observed: Facts) -> tuple[Ladder | None, PartResult]:
    plain, ladder, ratios = hazard_ratios(analysis)
    if analysis.inputs.imputes:
        ratios = with_imputed_ratios(analysis, ratios)
    results = [ratios, *incomplete_persons(analysis)]
    results += whole_biobank(analysis, ladder, ratios.tables[tables.LADDER_COEFFICIENTS])
    if (
        analysis.needs_risk_models
    ):  # beside hazard ratios alone, the other program would take most of the time
        results += attempt("independent_check", independent_check(analysis, plain))
    for_risks, design = design_for_risks(analysis, plain)
    results.append(design)
    planned = None
    if analysis.asks_for("risks"):
        try:
            if for_risks is None:
                raise DataError(NO_RISKS)
            planned = planned_standardization(analysis, for_risks, observed)
        except PrsladderError as error:
            results.append(failed("standardized_risk", error))
    results.append(evaluated := combined(_evaluate(analysis, ladder, for_risks, support, planned)))
    if for_risks and planned and evaluated.facts.standardized is None:
        replicates = planned.bootstrap(for_risks, Execution.of(analysis.execution))
        results += standardized_risks(for_risks, planned, replicates)
    return for_risks, combined(results)


def _validate(analysis: Analysis, export: Export, support: pd.DataFrame) -> Iterator[PartResult]:
    reason = "The design is that of the validated model."
    design = DesignFacts(requested=export.design, hazard_ratios=None, risks=export.design, reason=reason)
    yield stated(Facts(design=design))
    yield rows({tables.CASE_MIX_MODELS: describe_case_mix(export, analysis.cohort)})
    yield from _evaluate(analysis, None, export, support)


def _evaluate(
    analysis: Analysis,
    ladder: Ladder | None,
    models: Ladder | Export | None,
    support: pd.DataFrame,
    standardization: Standardization | None = None,
) -> Iterator[PartResult]:
    """The performance of `models`, and the subgroups, whose hazard ratios are those of `ladder`."""
    assessed = PartResult()
    if analysis.asks_for("performance"):
        if models is None:
            assessed = omitted("assessment", NO_RISKS)
        else:
            assessed = combined(
                attempt("assessment", performance(analysis, models, support, standardization))
            )
    yield assessed
    if models is not None and assessed.facts.horizons:
        yield from comparators(analysis, models, assessed)
    if analysis.asks_for("subgroups"):
        yield from subgroups(analysis, ladder, models, assessed.facts.horizons)


def _planned(analysis: Analysis) -> Facts:
    cohort, parameters = analysis.cohort, analysis.parameters
    return Facts(
        kind="study" if analysis.inputs.export is None else "external",
        scores=analysis.spec.scores,
        covariates=list(cohort.covariates),
        blocks=analysis.spec.covariate_blocks,
        models=analysis.spec.names,
        full_model=analysis.spec.full.name,
        main_models=analysis.main_models,
        pairs=analysis.pairs,
        competing=cohort.has_competing,
        index=cohort.index,
        entry_lag=cohort.entry_lag,
        delayed_entry=analysis.delayed_entry,
        signs={score.name: int(score.sign) for score in cohort.scores.itertuples()},
        event_labels=EVENT_LABELS | (cohort.event_labels or {}),
        spline_df=dict(parameters.ladder.spline_df),
        thresholds=parameters.thresholds,
        parts_not_asked=[part for part in get_args(Part)[1:] if not analysis.asks_for(part)],
    )
