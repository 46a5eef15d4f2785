"""What a site's run puts in `release/` and in `private/`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.disclosure.disclosed import Disclosed
from prsladder.disclosure.fingerprints import FOLLOW_UP
from prsladder.disclosure.note import audit_note
from prsladder.disclosure.policy import resolve_policy
from prsladder.errors import DataError, PrsladderWarning
from prsladder.study.analysis import AnalysisResult
from prsladder.study.overview import overview_table
from prsladder.study.plan.conditions import released_definitions
from prsladder.study.plan.overrides import MAIN
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import PlannedAnalysis, SitePlan
from prsladder.study.plan.shared import content_hash, mapping_of, plan_of
from prsladder.study.protection import ProtectedAnalysis, protect
from prsladder.study.release import writing
from prsladder.study.release.folder import AUDIT_NOTE, CHECKER, MODEL, Release, ReleaseContent
from prsladder.study.release.result_files import csv_text
from prsladder.study.running import FinishedAnalysis

Protected = Mapping[tuple[str, str], ProtectedAnalysis]
LISTED_IN_OVERVIEW = ("kind", "event_labels", "plan", "adaptations", "conditions", "warnings")


def supported(finished: Sequence[FinishedAnalysis]) -> list[tuple[FinishedAnalysis, AnalysisResult]]:
    return [(each, each.result) for each in finished if isinstance(each.result, AnalysisResult)]


def exact_tables(plan: SitePlan, finished: Sequence[FinishedAnalysis]) -> dict[str, pd.DataFrame]:
    done = supported(finished)
    if not plan.has_overview:
        return dict(done[0][1].tables)
    return {tables.OVERVIEW: overview_table({each.planned.key: (r.tables, r.facts) for each, r in done})}


def protected_analyses(
    plan: SitePlan, finished: Sequence[FinishedAnalysis], earlier: Sequence[Disclosed], progress: bool | None
) -> Protected:
    """Take all the analyses through the gate together. A sensitivity analysis gives way to the main ones."""
    done = sorted(supported(finished), key=lambda pair: not pair[0].planned.is_main)
    found = protect([result for _, result in done], resolve_policy(plan.first.disclosure), earlier, progress)
    return {each.planned.key: passed for (each, _), passed in zip(done, found, strict=True)}


def plan_note(plan: SitePlan, protected: Protected, earlier: Sequence[Disclosed], forgotten: bool) -> str:
    named = {
        each.place if plan.has_overview else "": protected[each.key]
        for each in plan.analyses
        if each.key in protected
    }
    return audit_note(
        {name: each.gated for name, each in named.items()},
        resolve_policy(plan.first.disclosure),
        exports={name: each.facts.export for name, each in named.items() if each.facts.export},
        earlier=earlier,
        forgotten=forgotten,
    )


def release_content(
    plan: SitePlan, finished: Sequence[FinishedAnalysis], protected: Protected, note: str
) -> ReleaseContent:
    done = supported(finished)
    contents = {
        each.planned.key: _of_one_analysis(result, protected[each.planned.key], each.warnings)
        for each, result in done
    }
    if not plan.has_overview:
        (content,) = contents.values()
        return replace(content, files={**content.files, AUDIT_NOTE: note})

    manifest = _manifest("overview", plan.first, warnings=[]) | {
        "title": plan.title,
        "analyses": [_listed(each, contents.get(each.planned.key)) for each in finished],
    }
    by_key = {key: (protected[key].tables, protected[key].facts) for key in contents}
    nested = {
        folder_of(each.planned): contents[each.planned.key]
        for each, _ in done
        if not each.planned.only_in_overview
    }
    files = {AUDIT_NOTE: note}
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
        # A filter can hold an id, which a plain hash would give to whoever tries them all.
        "mapping_hash": content_hash([mapping_of(parameters), protected.persons.values[FOLLOW_UP].tolist()]),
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
    folder: Path,
    plan: SitePlan,
    finished: Sequence[FinishedAnalysis],
    protected: Protected,
    release: Release,
) -> None:
    texts, log = {".gitignore": "*\n"}, list[str]()
    texts |= _checker_texts(plan, protected)
    if plan.has_overview:
        texts |= _result_texts(exact_tables(plan, finished))
    for each in finished:
        place = f"{folder_of(each.planned)}/" if plan.has_overview else ""
        log += [f"== {each.planned.place} =="] if plan.has_overview else []
        if isinstance(each.result, DataError):
            log.append(f"Left out: {each.result}")
            continue
        inputs = each.result.inputs
        if not each.planned.only_in_overview:
            own = _result_texts(each.result.tables) | {"excluded.csv": csv_text(inputs.cohort.excluded)}
            texts |= {place + name: text for name, text in own.items()}
        paths = inputs.files.assign(file=[str(spec.file) for spec in inputs.parameters.data])
        log += [table.to_string(index=False) for table in (paths, inputs.steps, inputs.missing)]
        log += [repr(inputs.cohort), *dict.fromkeys(f"Warning: {warning}" for warning in each.warnings)]
    mappings = {each.place: mapping_of(each.parameters) for each in plan.analyses}
    with writing.drafting(folder) as draft:
        writing.write_texts(draft, texts | {"log.txt": "\n\n".join(log) + "\n"})
        mapping = mappings if plan.has_overview else mapping_of(plan.first)
        writing.write_manifest(draft, {"mapping": mapping, "release": release.results_hash})


def _checker_texts(plan: SitePlan, protected: Protected) -> dict[str, str]:
    """What `prsladder packet` gives the output checker. Each line names the released file that it is about."""

    def by_file(lines: pd.DataFrame, planned: PlannedAnalysis) -> pd.DataFrame:
        place = f"{folder_of(planned)}/" if plan.has_overview else ""
        files = [f"{place}results/{name}.csv" for name in lines.pop("table")]
        lines.insert(0, "file", f"results/{tables.OVERVIEW}.csv" if planned.only_in_overview else files)
        lines.insert(1, "analysis", planned.place if plan.has_overview else MAIN)
        return lines

    gated = [(each, protected[each.key].gated) for each in plan.analyses if each.key in protected]
    sheets = {
        "counts": [by_file(passed.counts_behind(), planned) for planned, passed in gated],
        "hidden-cells": [by_file(passed.hidden_cells(), planned) for planned, passed in gated],
    }
    return {
        f"{CHECKER}/{name}.csv": csv_text(
            pd.concat([part for part in parts if len(part)] or parts[:1]).reset_index(drop=True)
        )
        for name, parts in sheets.items()
    }


def _result_texts(results: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    return {f"results/{name}.csv": csv_text(frame) for name, frame in results.items()}
