"""The ladders of a study: hazard ratios, tests, and the design from which absolute risks come."""

from dataclasses import replace

import pandas as pd

from prsladder import tables
from prsladder.cohort.build import Cohort
from prsladder.disclosure.exact import ladder_tables
from prsladder.errors import DataError, PrsladderError
from prsladder.models.compare import compare_ladder
from prsladder.models.design_check import check_design
from prsladder.models.entry import check_entry
from prsladder.models.ladder import Ladder, fit_ladder
from prsladder.study.analysis.parts import Analysis, PartResult, combined, failed, omitted, rows, stated
from prsladder.study.release.facts import DesignFacts, Facts

NO_RISKS = "Absolute risks need a model of the competing event, which could not be fitted."


def hazard_ratios(analysis: Analysis) -> tuple[Ladder, PartResult]:
    """The one part that a study cannot do without. It survives a competing event that is too rare to model."""
    cohort, plan, results = analysis.cohort, analysis.parameters.ladder, []
    design = "t1" if plan.design == "auto" else plan.design
    try:
        ladder = fit_ladder(cohort, plan.spline_df, design)
    except DataError as error:
        if not cohort.has_competing:
            raise
        ladder = fit_ladder(_censoring_the_competing(cohort), plan.spline_df, design)
        results.append(omitted("competing_coefficients", error.public))
    results.append(rows({**ladder_tables(ladder), tables.LADDER_TESTS: _tests(analysis, ladder)}))
    return ladder, combined(results)


def full_model_ratios(analysis: Analysis) -> PartResult:
    """The hazard ratios of the scores in the full model, without the work that only other tables need."""
    cohort, plan = analysis.cohort, analysis.parameters.ladder
    if cohort.has_competing:
        cohort = _censoring_the_competing(cohort)
    found = ladder_tables(fit_ladder(cohort, plan.spline_df, "t1" if plan.design == "auto" else plan.design))
    ratios = found[tables.LADDER_COEFFICIENTS]
    of_scores = (ratios["model"] == analysis.spec.full.name) & ratios["term"].isin(analysis.spec.scores)
    return rows(
        {tables.LADDER_COEFFICIENTS: ratios[of_scores], tables.LADDER_TERMS: found[tables.LADDER_TERMS]}
    )


def design_for_risks(analysis: Analysis, ladder: Ladder) -> tuple[Ladder | None, PartResult]:
    """Check entry and design, and return the ladder for absolute risks, if there can be one."""
    cohort, plan, pick = analysis.cohort, analysis.parameters.ladder, None
    mixed = cohort.index == "recruitment" and 0 < cohort.stratum.sum() < len(cohort.data)
    results = []
    if analysis.delayed_entry:
        try:
            results.append(rows({tables.ENTRY_CHECK: check_entry(cohort)}))
        except PrsladderError as error:
            results.append(failed("entry_check", error))
    if mixed and analysis.needs_risk_models:
        try:
            check = check_design(cohort, plan.spline_df, plan.entry_cuts)
            results.append(rows({tables.DESIGN_TESTS: check.tests}))
            pick = check.design
        except PrsladderError as error:
            results.append(failed("design_check", error))

    for_risks, models_both_causes = ladder, ladder.cohort is cohort
    if not analysis.needs_risk_models:
        reason = "The analysis plan asks for no absolute risks."
    elif plan.design != "auto":
        reason = "The analysis plan names the design."
    elif not mixed:
        reason = "The check of the design needs both incident and prevalent persons, so it was not run."
    else:
        reason = "The design for absolute risks could not be checked or fitted."
        if pick and models_both_causes:
            try:
                for_risks = fit_ladder(cohort, plan.spline_df, pick)
                reason = "The design for absolute risks is the one that the check of the design picked."
            except PrsladderError as error:
                results.append(failed("risk_design", error))
    design = DesignFacts(
        requested=plan.design, hazard_ratios=ladder.design, risks=for_risks.design, reason=reason
    )
    usable = models_both_causes and analysis.needs_risk_models
    return for_risks if usable else None, combined([*results, stated(Facts(design=design))])


def _censoring_the_competing(cohort: Cohort) -> Cohort:
    """The cause-specific hazard ratios of the second event are the same in this cohort."""
    codes = cohort.status_codes
    merged = {"censored": [*codes["censored"], *codes["competing"]], "event": codes["event"]}
    rules = replace(cohort.rules, status_codes=merged, event_labels=None)
    return replace(cohort, data=cohort.data.drop(columns="competing"), rules=rules)


def _tests(analysis: Analysis, ladder: Ladder) -> pd.DataFrame:
    nested = analysis.spec.nested_pairs()
    first = [pair for pair in analysis.pairs if pair in nested]
    pairs = list(dict.fromkeys([*first, *nested]))
    return compare_ladder(ladder, pairs).assign(prespecified=[pair in first for pair in pairs])
