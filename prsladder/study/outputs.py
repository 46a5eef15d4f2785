"""What a site's run puts in `release/` and in `private/`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.disclosure.policy import resolve_policy
from prsladder.errors import DataError, PrsladderWarning
from prsladder.study.analysis import AnalysisResult
from prsladder.study.overview import overview_table
from prsladder.study.plan.conditions import released_definitions
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import PlannedAnalysis, SitePlan
from prsladder.study.plan.shared import content_hash, mapping_of, plan_of
from prsladder.study.protection import ProtectedAnalysis, protect
from prsladder.study.release import writing
from prsladder.study.release.folder import MODEL, ReleaseContent
from prsladder.study.release.result_files import csv_text
from prsladder.study.running import FinishedAnalysis

AUDIT_NOTE = "disclosure-audit.txt"
LISTED_IN_OVERVIEW = ("kind", "event_labels", "plan", "adaptations", "warnings")


def supported(finished: Sequence[FinishedAnalysis]) -> list[tuple[FinishedAnalysis, AnalysisResult]]:
    return [(each, each.result) for each in finished if isinstance(each.result, AnalysisResult)]


def exact_tables(plan: SitePlan, finished: Sequence[FinishedAnalysis]) -> dict[str, pd.DataFrame]:
    done = supported(finished)
    if not plan.has_overview:
        return dict(done[0][1].tables)
    return {tables.OVERVIEW: overview_table({each.planned.key: (r.tables, r.facts) for each, r in done})}


def release_content(
    plan: SitePlan, finished: Sequence[FinishedAnalysis], warnings: Sequence[PrsladderWarning]
) -> ReleaseContent:
    """Take all the analyses through the gate together. `warnings` are those that concern every analysis."""
    done = supported(finished)
    protected = protect([result for _, result in done], resolve_policy(plan.first.disclosure))
    contents = {
        each.planned.key: _of_one_analysis(result, passed, [*warnings, *each.warnings])
        for (each, result), passed in zip(done, protected, strict=True)
    }
    if not plan.has_overview:
        (content,) = contents.values()
        return replace(content, files={**content.files, AUDIT_NOTE: protected[0].audit_note})

    manifest = _manifest("overview", plan.first, warnings) | {
        "title": plan.title,
        "analyses": [_listed(each, contents.get(each.planned.key)) for each in finished],
    }
    by_key = {each.planned.key: (p.tables, p.facts) for (each, _), p in zip(done, protected, strict=True)}
    nested = {
        folder_of(each.planned): contents[each.planned.key]
        for each, _ in done
        if not each.planned.only_in_overview
    }
    files = {AUDIT_NOTE: protected[0].audit_note}
    return ReleaseContent(manifest, {tables.OVERVIEW: overview_table(by_key)}, files, nested)


def folder_of(planned: PlannedAnalysis) -> str:
    return (
        f"endpoints/{planned.endpoint}"
        if planned.is_main
        else f"sensitivity/{planned.endpoint}/{planned.name}"
    )


def _manifest(kind: str, parameters: Parameters, warnings: Sequence[PrsladderWarning]) -> dict[str, Any]:
    return {
        "kind": kind,
        **parameters.model_dump(include={"title", "authors", "time_unit", "labels"}),
        "site": parameters.site,
        "seed": parameters.seed,
        "policy": resolve_policy(parameters.disclosure).to_dict(),
        "reporting": parameters.reporting.released(),
        "warnings": list(dict.fromkeys(warning.public for warning in warnings)),
    }


def _of_one_analysis(
    result: AnalysisResult, protected: ProtectedAnalysis, warnings: Sequence[PrsladderWarning]
) -> ReleaseContent:
    parameters, facts = result.inputs.parameters, protected.facts
    coarsened = [_with_labels(sentence, parameters.labels) for sentence in facts.coarsened]
    manifest = _manifest(facts.kind, parameters, warnings) | {
        "event_labels": parameters.cohort.event_labels.model_dump(exclude_none=True),
        "plan": plan_of(parameters),
        "plan_hash": content_hash(plan_of(parameters)),
        "mapping_hash": content_hash(mapping_of(parameters)),
        "adaptations": result.inputs.adaptations,
        "conditions": released_definitions(parameters.used_conditions, parameters.records),
        "facts": replace(facts, coarsened=coarsened).to_json(),
    }
    files = {} if protected.export is None else {MODEL: writing.json_text(protected.export)}
    return ReleaseContent(manifest, protected.tables, files)


def _with_labels(sentence: str, labels: Mapping[str, str]) -> str:
    """An analysis quotes variables by name, so that a new label does not make it run again."""
    for name, label in labels.items():
        sentence = sentence.replace(f"‘{name}’", f"‘{label}’")
    return sentence


def _listed(analysis: FinishedAnalysis, content: ReleaseContent | None) -> dict[str, Any]:
    """An entry of the overview's manifest. Of the filters it has only the names, as their values may be ids."""
    planned = analysis.planned
    return {
        "endpoint": planned.endpoint,
        "analysis": planned.name,
        "endpoint_label": planned.endpoint_label,
        "label": planned.label,
        "folder": None if content is None or planned.only_in_overview else folder_of(planned),
        "left_out": analysis.result.public if isinstance(analysis.result, DataError) else None,
        "filters": list(planned.parameters.filters),
        "plan": plan_of(planned.parameters),
        **({key: content.manifest[key] for key in LISTED_IN_OVERVIEW} if content else {}),
    }


def write_private(
    folder: Path, plan: SitePlan, finished: Sequence[FinishedAnalysis], warnings: Sequence[PrsladderWarning]
) -> None:
    texts, log = {".gitignore": "*\n"}, [f"Warning: {warning}" for warning in warnings]
    if plan.has_overview:
        texts |= _result_texts(exact_tables(plan, finished))
    for each in finished:
        place = f"{folder_of(each.planned)}/" if plan.has_overview else ""
        log += [f"== {each.planned.place} =="] if plan.has_overview else []
        if isinstance(each.result, DataError):
            log.append(f"Left out: {each.result}")
            continue
        inputs = each.result.inputs
        own = _result_texts(each.result.tables) | {"excluded.csv": csv_text(inputs.cohort.excluded)}
        texts |= {place + name: text for name, text in own.items()}
        paths = inputs.files.assign(file=[str(spec.file) for spec in inputs.parameters.data])
        log += [table.to_string(index=False) for table in (paths, inputs.steps, inputs.missing)]
        log += [repr(inputs.cohort), *dict.fromkeys(f"Warning: {warning}" for warning in each.warnings)]
    mappings = {each.place: mapping_of(each.parameters) for each in plan.analyses}
    with writing.drafting(folder) as draft:
        writing.write_texts(draft, texts | {"log.txt": "\n\n".join(log) + "\n"})
        writing.write_manifest(draft, {"mapping": mappings if plan.has_overview else mapping_of(plan.first)})


def _result_texts(results: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    return {f"results/{name}.csv": csv_text(frame) for name, frame in results.items()}
