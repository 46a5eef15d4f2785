"""The ladders of a study: hazard ratios, tests, and the design from which absolute risks come."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.disclosure.exact import ladder_tables
from prsladder.errors import DataError
from prsladder.models.compare import checked_pairs, compare_ladder, is_nested
from prsladder.models.design_check import check_design
from prsladder.models.entry import check_entry
from prsladder.models.ladder import Ladder, fit_ladder
from prsladder.study.analysis.workbook import Workbook

ERRORS_FOR_80_PERCENT_POWER = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)
NO_RISKS = "Absolute risks need a model of the competing event, which could not be fitted."


def add_hazard_ratios(book: Workbook) -> Ladder:
    """The one part that a study cannot do without. It survives a competing event that is too rare to model."""
    plan = book.parameters.ladder
    design = "t1" if plan.design == "auto" else plan.design
    try:
        ladder = fit_ladder(book.cohort, plan.spline_df, design)
    except DataError as error:
        if not book.cohort.has_competing:
            raise
        ladder = fit_ladder(_censoring_the_competing(book.cohort), plan.spline_df, design)
        book.omit("competing_coefficients", error.public)
    book.add({**ladder_tables(ladder), "ladder_tests": _tests(ladder, book.facts["pairs"])})
    return ladder


def detectable_hazard_ratios(coefficients: pd.DataFrame, facts: dict[str, Any]) -> dict[str, float] | None:
    """From the protected errors of the full model, since each ratio gives its error away."""
    rows = coefficients[
        (coefficients["model"] == facts["full_model"]) & coefficients["term"].isin(facts["scores"])
    ]
    errors = rows.set_index("term")["se"].dropna()
    return {
        str(score): round(math.exp(ERRORS_FOR_80_PERCENT_POWER * se), 2) for score, se in errors.items()
    } or None


def add_design(book: Workbook, ladder: Ladder) -> Ladder | None:
    """Check entry and design, and return the ladder for absolute risks, if there can be one."""
    cohort, plan, pick = book.cohort, book.parameters.ladder, None
    mixed = cohort.index == "recruitment" and 0 < cohort.stratum.sum() < len(cohort.data)
    if book.facts["delayed_entry"]:
        with book.attempt("entry_check"):
            book.add({"entry_check": check_entry(cohort)})
    if mixed:
        with book.attempt("design_check"):
            check = check_design(cohort, plan.spline_df, plan.entry_cuts)
            book.add({"design_tests": check.tests})
            pick = check.design

    for_risks, has_risks = ladder, ladder.cohort is cohort
    if plan.design != "auto":
        reason = "The analysis plan names the design."
    elif not mixed:
        reason = "The check of the design needs both incident and prevalent persons, so it was not run."
    else:
        reason = "The design for absolute risks could not be checked or fitted."
        if pick and has_risks:
            with book.attempt("risk_design"):
                for_risks = fit_ladder(cohort, plan.spline_df, pick)
                reason = "The design for absolute risks is the one that the check of the design picked."
    book.facts["design"] = {
        "requested": plan.design,
        "hazard_ratios": ladder.design,
        "risks": for_risks.design,
        "reason": reason,
    }
    return for_risks if has_risks else None


def _censoring_the_competing(cohort: Cohort) -> Cohort:
    """The cause-specific hazard ratios of the second event are the same in this cohort."""
    codes = cohort.status_codes
    merged = {"censored": [*codes["censored"], *codes["competing"]], "event": codes["event"]}
    rules = replace(cohort.rules, status_codes=merged, event_labels=None)
    return replace(cohort, data=cohort.data.drop(columns="competing"), rules=rules)


def _tests(ladder: Ladder, prespecified: list[list[str]]) -> pd.DataFrame:
    first = [(full, reduced) for full, reduced in prespecified if is_nested(full, reduced)]
    pairs = list(dict.fromkeys([*first, *checked_pairs(None, list(ladder.models))]))
    return compare_ladder(ladder, pairs).assign(prespecified=[pair in first for pair in pairs])
