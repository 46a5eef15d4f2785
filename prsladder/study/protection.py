"""Taking the analyses of one biobank through the disclosure gate, to what a release may hold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.disclosure.cohort_tables import described_variables
from prsladder.disclosure.disclosed import Disclosed
from prsladder.disclosure.export import protected_export
from prsladder.disclosure.fingerprints import AnalysedPersons
from prsladder.disclosure.gate import ExactAnalysis, ProtectedTables, pass_gate
from prsladder.disclosure.note import audit_facts, cost_of_other_analyses
from prsladder.disclosure.policy import Policy
from prsladder.errors import PrsladderError
from prsladder.models.recalibrated import Recalibration
from prsladder.specification import BASE
from prsladder.study.analysis import AnalysisResult
from prsladder.study.analysis.ladder import NO_RISKS
from prsladder.study.release.facts import AuditFacts, ExportFacts, Facts

ERRORS_FOR_80_PERCENT_POWER = NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class ProtectedAnalysis:
    """`tables`, `facts` and `export`, the content of model.json, may leave the biobank. The rest may not."""

    tables: Mapping[str, pd.DataFrame]
    facts: Facts
    export: dict[str, Any] | None
    gated: ProtectedTables
    persons: AnalysedPersons


def protect(
    results: Sequence[AnalysisResult],
    policy: Policy,
    earlier: Sequence[Disclosed] = (),
    progress: bool | None = False,
) -> list[ProtectedAnalysis]:
    """Each analysis gives way to the `earlier` ones and to those before it, so put the main ones first."""
    persons = [_persons(result, policy) for result in results]
    exact = [
        ExactAnalysis(result.tables, analysed, (BASE, result.facts.full_model), set(result.facts.pairs))
        for result, analysed in zip(results, persons, strict=True)
    ]
    gated = pass_gate(exact, policy, earlier, progress)
    return [_completed(*each, policy) for each in zip(results, gated, persons, strict=True)]


def _persons(result: AnalysisResult, policy: Policy) -> AnalysedPersons:
    inputs, variables = result.inputs, {}
    if tables.COHORT_TABLE in result.tables:
        signs = result.facts.signs  # a reversed score ranks the persons the other way
        described = described_variables(inputs.cohort, policy, inputs.subgroups)
        variables = {
            name: -values if signs.get(name) == -1 else values for name, (_, values) in described.items()
        }
    ranking = inputs.export or result.ladder
    return AnalysedPersons(
        cohort=inputs.cohort,
        variables=variables,
        files=tuple(str(spec.file.resolve()) for spec in inputs.parameters.data),
        models={
            name: repr(model.beta.round(6).tolist())
            for name, model in (ranking.models if ranking else {}).items()
        },
    )


def _completed(
    result: AnalysisResult, gated: ProtectedTables, persons: AnalysedPersons, policy: Policy
) -> ProtectedAnalysis:
    """Add what has to be derived from the protected tables, as the exact ones would show through it."""
    facts, export = replace(result.facts, audit=AuditFacts(**audit_facts(gated, policy))), None
    if cost := cost_of_other_analyses(gated.disclosed, policy):
        facts = facts.joined(Facts(coarsened=[cost]))
    if tables.LADDER_TABLE in gated.tables:
        detectable = _detectable_hazard_ratios(gated.tables[tables.LADDER_COEFFICIENTS], facts)
        facts = replace(facts, detectable_hr=detectable or None)
    is_developed = tables.LADDER_TABLE in gated.tables and not {"risks", "performance"} <= set(
        facts.parts_not_asked
    )
    if is_developed or isinstance(result.ladder, Recalibration):
        export, reason = _export(result, gated, policy)
        stated = ExportFacts(released=export is not None, reason=reason)
        facts = facts.joined(Facts(export=stated, omitted={"export": reason} if reason else {}))
    return ProtectedAnalysis(gated.tables, facts, export, gated, persons)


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
