"""The ladders of a study: hazard ratios, tests, and the design from which absolute risks come."""

from dataclasses import replace

import pandas as pd

from prsladder import tables
from prsladder.disclosure.exact import ladder_tables
from prsladder.errors import DataError, PrsladderError
from prsladder.models.compare import compare_ladder
from prsladder.models.design_check import check_design
from prsladder.models.entry import check_entry
from prsladder.models.estimable import require_few_terms
from prsladder.models.fitting import Fitter
from prsladder.models.ladder import Ladder, fit_plain, placed_terms, with_options
from prsladder.models.options import HazardOptions, checked_options
from prsladder.models.terms import all_terms, checked_spline_df
from prsladder.specification import LadderSpec
from prsladder.study.analysis.parts import Analysis, PartResult, combined, failed, omitted, rows, stated
from prsladder.study.analysis.score_effects import score_effects
from prsladder.study.plan.ladder_keys import COLUMN_KEYS
from prsladder.study.release.facts import DesignFacts, Facts

NO_RISKS = "Absolute risks need a model of the competing event, which could not be fitted."


def _design(analysis: Analysis) -> str:
    planned = analysis.parameters.ladder.design
    return "t1" if planned == "auto" else planned


def _fit(analysis: Analysis, spec: LadderSpec, design: str, competing: bool = True) -> Ladder:
    degrees = checked_spline_df(analysis.parameters.ladder.spline_df, analysis.cohort.rules)
    return fit_plain(analysis.cohort, spec, degrees, design, competing)


def _options(analysis: Analysis) -> HazardOptions:
    plan, columns = analysis.parameters.ladder, analysis.inputs.ladder_columns
    given = {key: columns.get(key) for key in COLUMN_KEYS}
    return checked_options(
        analysis.cohort, _design(analysis), **given, period=plan.period, hazard=plan.hazard
    )


def ladder_under_options(analysis: Analysis, spec: LadderSpec, competing: bool) -> Ladder:
    return with_options(_fit(analysis, spec, _design(analysis), competing), _options(analysis))


def check_terms(analysis: Analysis, collinear: bool = False) -> None:
    """Refuse too many terms at once. With `collinear`, also what else the fit would refuse before it starts."""
    rules = analysis.cohort.rules
    degrees = checked_spline_df(analysis.parameters.ladder.spline_df, rules)
    require_few_terms(all_terms(rules, degrees, _design(analysis)))
    if collinear:
        placed_terms(Fitter(analysis.cohort, degrees, _design(analysis), competing=False), rules.score_names)
        _options(analysis)


def _under_options(analysis: Analysis, plain: Ladder) -> tuple[Ladder, dict[str, pd.DataFrame]]:
    """The ladder of the hazard ratios, and its tables. In a period, a coefficient rests on that period's events."""
    options = _options(analysis)
    if options.period is None:
        return (ladder := with_options(plain, options)), ladder_tables(ladder)
    follow_up, least = replace(plain, options=options).follow_up(), analysis.policy.min_count
    if follow_up.events().sum() < least:
        raise DataError(
            f"Fewer than {least} events fall in `ladder.period`. Choose one within the follow-up."
        )
    ladder, data = with_options(plain, options), plain.cohort.data
    exits = {name: data[name] * follow_up.counted for name in ("status", "competing") if name in data}
    return ladder, ladder_tables(replace(ladder, cohort=replace(plain.cohort, data=data.assign(**exits))))


def hazard_ratios(analysis: Analysis) -> tuple[Ladder, Ladder, PartResult]:
    """The plain ladder, that under the plan's options, and the latter's tables.

    This is the one part that a study cannot do without. It survives a competing event that is too rare to model.
    """
    results = []
    try:
        plain = _fit(analysis, analysis.spec, _design(analysis))
    except DataError as error:
        if not analysis.cohort.has_competing:
            raise
        plain = _fit(analysis, analysis.spec, _design(analysis), competing=False)
        results.append(omitted("competing_coefficients", error.public))
    ladder, found = _under_options(analysis, plain)
    results.append(rows({**found, tables.LADDER_TESTS: _tests(analysis, ladder)}))
    return plain, ladder, combined([*results, *score_effects(analysis, ladder)])


def full_model_ratios(analysis: Analysis) -> PartResult:
    """The hazard ratios of the scores in the full model, without the work that only other tables need."""
    only_full = analysis.spec.keeping([analysis.spec.full.name])
    ladder, found = _under_options(analysis, _fit(analysis, only_full, _design(analysis), competing=False))
    return rows(
        {tables.LADDER_COEFFICIENTS: ladder.summary(), tables.LADDER_TERMS: found[tables.LADDER_TERMS]}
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

    for_risks, models_both_causes = (
        ladder,
        ladder.competing_coefficients is not None or not cohort.has_competing,
    )
    if not analysis.needs_risk_models:
        reason = "The analysis plan asks for no absolute risks."
    elif plan.design != "auto":
        reason = "The plan names the time scale."
    elif not mixed:
        reason = "The check of the time scale needs both incident and prevalent persons, so it was not run."
    else:
        reason = "The time scale for absolute risks could not be checked or fitted."
        if pick and models_both_causes:
            try:
                for_risks = _fit(analysis, analysis.spec, pick)
                reason = "A test chose the time scale of absolute risks."
            except PrsladderError as error:
                results.append(failed("risk_design", error))
    design = DesignFacts(
        requested=plan.design, hazard_ratios=ladder.design, risks=for_risks.design, reason=reason
    )
    usable = models_both_causes and analysis.needs_risk_models
    return for_risks if usable else None, combined([*results, stated(Facts(design=design))])


def _tests(analysis: Analysis, ladder: Ladder) -> pd.DataFrame:
    nested = analysis.spec.nested_pairs()
    first = [pair for pair in analysis.pairs if pair in nested]
    pairs = list(dict.fromkeys([*first, *nested]))
    return compare_ladder(ladder, pairs).assign(prespecified=[pair in first for pair in pairs])
