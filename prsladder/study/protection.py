"""Taking the analyses of one biobank through the disclosure gate, to what a release may hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.disclosure.export import protected_export
from prsladder.disclosure.gate import ProtectedTables, pass_gate
from prsladder.disclosure.note import audit_facts, audit_note
from prsladder.disclosure.policy import Policy
from prsladder.errors import PrsladderError
from prsladder.study.analysis import AnalysisResult
from prsladder.study.analysis.ladder import NO_RISKS
from prsladder.study.release.facts import AuditFacts, ExportFacts, Facts

ERRORS_FOR_80_PERCENT_POWER = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class ProtectedAnalysis:
    """All of this may leave the biobank. `export` is the content of model.json."""

    tables: Mapping[str, pd.DataFrame]
    facts: Facts
    export: dict[str, Any] | None
    audit_note: str


def protect(results: Sequence[AnalysisResult], policy: Policy) -> list[ProtectedAnalysis]:
    gated = pass_gate([result.tables for result in results], policy)
    return [_completed(result, passed, policy) for result, passed in zip(results, gated, strict=True)]


def _completed(result: AnalysisResult, gated: ProtectedTables, policy: Policy) -> ProtectedAnalysis:
    """Add what has to be derived from the protected tables, as the exact ones would show through it."""
    facts, export = replace(result.facts, audit=AuditFacts(**audit_facts(gated, policy))), None
    if tables.LADDER_TABLE in gated.tables:
        detectable = _detectable_hazard_ratios(gated.tables[tables.LADDER_COEFFICIENTS], facts)
        facts = replace(facts, detectable_hr=detectable or None)
    if tables.LADDER_TABLE in gated.tables and not {"risks", "performance"} <= set(facts.parts_not_asked):
        export, reason = _export(result, gated, policy)
        stated = ExportFacts(released=export is not None, reason=reason)
        facts = facts.joined(Facts(export=stated, omitted={"export": reason} if reason else {}))
    return ProtectedAnalysis(gated.tables, facts, export, audit_note(gated, policy, facts.export))


def _export(
    result: AnalysisResult, gated: ProtectedTables, policy: Policy
) -> tuple[dict[str, Any] | None, str | None]:
    """The content of model.json, or the reason why there is none."""
    if result.ladder is None:
        return None, NO_RISKS
    try:
        return protected_export(result.ladder, result.inputs.parameters.horizons, gated, policy), None
    except PrsladderError as error:
        return None, error.public


def _detectable_hazard_ratios(coefficients: pd.DataFrame, facts: Facts) -> dict[str, float]:
    """Each score's hazard ratio that the study had 80% power for, from its error in the full model."""
    of_scores = (coefficients["model"] == facts.full_model) & coefficients["term"].isin(facts.scores)
    errors = coefficients[of_scores].set_index("term")["se"].dropna()
    return {str(score): round(math.exp(ERRORS_FOR_80_PERCENT_POWER * se), 2) for score, se in errors.items()}
