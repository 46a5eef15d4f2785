"""The order of the parts of a development study and of an external validation."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prsladder.disclosure.export import protected_export
from prsladder.disclosure.gate import Gated, pass_gate
from prsladder.disclosure.note import audit_facts, audit_note
from prsladder.disclosure.policy import Policy, resolve_policy
from prsladder.errors import DataError
from prsladder.models.case_mix import describe_case_mix
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.replicates import ExecutionOptions
from prsladder.study.analysis.absolute_risk import add_observed_risks, add_standardized_risks
from prsladder.study.analysis.assessment import add_assessment
from prsladder.study.analysis.facts import planned_facts
from prsladder.study.analysis.independent import add_independent_check
from prsladder.study.analysis.ladder import NO_RISKS, add_design, add_hazard_ratios, detectable_hazard_ratios
from prsladder.study.analysis.participants import add_description, add_overview
from prsladder.study.analysis.subgroups import add_subgroups
from prsladder.study.analysis.workbook import Workbook
from prsladder.study.inputs.site import StudyInputs


@dataclass(frozen=True)
class Analysis:
    """`exact` stays in the biobank. All else may leave it; `export` is the content of model.json."""

    exact: dict[str, pd.DataFrame]
    protected: dict[str, pd.DataFrame]
    export: dict[str, Any] | None
    audit_note: str
    facts: dict[str, Any]
    policy: Policy


def analyse(
    inputs: StudyInputs,
    jobs: int | None = None,
    client: Any = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Analysis:
    """Run every part that the data support, and protect the results."""
    policy = resolve_policy(inputs.parameters.disclosure)
    compute = ExecutionOptions(jobs=jobs, client=client, cache=cache, progress=progress)
    book = Workbook(inputs, policy, compute, facts=planned_facts(inputs))
    if len(inputs.cohort.data) < policy.min_count:
        raise DataError(
            f"Fewer than {policy.min_count} persons are left to analyse, so nothing can be released."
        )
    add_overview(book)
    add_observed_risks(book)
    add_description(book)
    for_risks = None
    if inputs.export is None:
        for_risks = _develop(book)
    else:
        _validate(book, inputs.export)

    gated, facts = pass_gate(book.tables, policy), book.facts
    export = None
    if inputs.export is None:
        export = _export(book, for_risks, gated)
        facts["detectable_hr"] = detectable_hazard_ratios(gated.tables["ladder_coefficients"], facts)
    facts["unsupported_horizons"] = [h for h in inputs.parameters.horizons if h not in facts["horizons"]]
    facts["audit"] = audit_facts(gated, policy)
    return Analysis(
        book.tables, gated.tables, export, audit_note(gated, policy, facts["export"]), facts, policy
    )


def protect_overview(inputs: StudyInputs) -> dict[str, pd.DataFrame]:
    """The flow, missing values, totals and supported horizons, protected, without fitting anything."""
    book = Workbook(inputs, resolve_policy(inputs.parameters.disclosure))
    add_overview(book)
    return pass_gate(book.tables, book.policy).tables


def _develop(book: Workbook) -> Ladder | None:
    ladder = add_hazard_ratios(book)
    add_independent_check(book, ladder)
    for_risks = add_design(book, ladder)
    if for_risks is None:
        book.omit("standardized_risk", NO_RISKS)
        book.omit("assessment", NO_RISKS)
    else:
        add_standardized_risks(book, for_risks)
        add_assessment(book, for_risks)
    add_subgroups(book, ladder, for_risks)
    return for_risks


def _validate(book: Workbook, export: Export) -> None:
    reason = "The design is that of the validated model."
    book.facts["design"] = {
        "requested": export.design,
        "hazard_ratios": None,
        "risks": export.design,
        "reason": reason,
    }
    book.add({"case_mix_models": describe_case_mix(export, book.cohort)})
    add_assessment(book, export)
    add_subgroups(book, None, export)


def _export(book: Workbook, ladder: Ladder | None, gated: Gated) -> dict[str, Any] | None:
    export = None
    with book.attempt("export"):
        if ladder is None:
            raise DataError(NO_RISKS)
        export = protected_export(ladder, book.parameters.horizons, gated, book.policy)
    book.facts["export"] = {"released": export is not None, "reason": book.facts["omitted"].get("export")}
    return export
