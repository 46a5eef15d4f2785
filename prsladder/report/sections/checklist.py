"""The PRS-RS and TRIPOD+AI checklists: each item as computed, supplied or missing, with a link to its place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prsladder import tables
from prsladder.display.table import Column, Table
from prsladder.report.checklist import (
    DEVELOPMENT,
    EVALUATION,
    POOLING,
    PRS_RS,
    SEX,
    UPDATING,
    ChecklistItem,
    lacking_text,
    needed_text,
)
from prsladder.report.exhibits import Content, LinkedTableExhibit
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import heading, see, sentences
from prsladder.report.sections.common import POOLED_MEASURES, text_column
from prsladder.report.sections.sample_size import anticipated_minimum
from prsladder.report.sources import cite
from prsladder.report.tripod import TRIPOD_AI
from prsladder.study.plan.parameters import Parameters

_PLACES = {
    "aims": "Aims",
    "population": "Study population",
    "characteristics": "Characteristics",
    "genetics": "Genetic data and scores",
    "variables": "Outcome and covariates",
    "flow": "Flow and missing data",
    "models": "Models",
    "scores": "Scores",
    "ladder": "Hazard ratios",
    "predictiveness": "Predictiveness",
    "discrimination": "Discrimination",
    "calibration": "Calibration",
    "performance": "Predictive performance",
    "subgroups": "Subgroups",
    "sites": "Sites",
    "interpretation": "Interpretation",
    "summary": "Summary",
    "methods": "Methods",
    "sample-size": "Sample size",
    "follow-up": "Follow-up",
    "transport": "The models’ new setting",
    "meta-analysis": "Meta-analysis",
    "availability": "Availability",
}
# A result counts only if it shows one of these: a table of hidden cells reports nothing.
_ESTIMATES = ("hr", "pev", "auc", "oe_ratio", "mean", "value")


@dataclass(frozen=True)
class ItemStatus:
    status: str
    place: str
    lacking: str


def _is_computed(f: Findings, item: ChecklistItem) -> bool:
    for name in item.results:
        rows = f.rows(name)
        if name == tables.POOLED_PERFORMANCE and item.place in POOLED_MEASURES:
            rows = f.rows(name, measure=[measure.name for measure in POOLED_MEASURES[item.place]])
        estimates = [column for column in _ESTIMATES if column in rows]
        if len(rows) and (not estimates or rows[estimates].notna().any(axis=None)):
            return True
    return not item.results


def _has_sex(f: Findings) -> bool:
    """Whether the table of characteristics shows it, under whichever name."""
    return any(
        row.has("n")
        and any(SEX.search(str(text)) for text in (row["variable"], f.label(row["variable"]), row["level"]))
        for row in each_row(f.rows(tables.COHORT_TABLE, column="all"))
        if row["role"] != "score"
    )


def _computed_keys(f: Findings) -> set[str]:
    """The keys of the authors' text that this release makes needless."""
    needless = {
        "title": f.manifest["title"] != Parameters.model_fields["title"].default,
        "sex_distribution": f.kind == "pooled" or _has_sex(f),
        "sample_size": f.kind == "pooled" or anticipated_minimum(f) is not None,
        "model_availability": f.facts.export is not None and f.facts.export.released,
    }
    return {key for key, holds in needless.items() if holds}


def _work_done(f: Findings) -> set[str]:
    done = {
        DEVELOPMENT: f.kind == "study" or len(f.rows(tables.POOLED_SITES, kind="study")) > 0,
        EVALUATION: f.kind == "external",
        UPDATING: tables.RECALIBRATED_CALIBRATION in f.results,
        POOLING: f.kind == "pooled",
    }
    return {work for work, holds in done.items() if holds}


def _status(f: Findings, item: ChecklistItem, computed: set[str]) -> ItemStatus:
    lacking, place = lacking_text(item, f.reporting, f.plan, computed), item.place
    if f.kind == "external" and place == "ladder":
        place = "predictiveness"
    if not _is_computed(f, item):
        of_sites = f.kind == "pooled" and not any(name.startswith("pooled") for name in item.results)
        unplanned = place == "subgroups" and not f.plan["subgroups"]
        lacking.insert(
            0, "a subgroup analysis" if unplanned else "see each site’s report" if of_sites else "results"
        )
        if f.kind == "pooled" and (of_sites or unplanned):
            place = "sites"
        elif place in ("predictiveness", "discrimination", "calibration"):
            place = "performance"
    if place in f.facts.parts_not_asked:
        place = ""
    status = "Missing" if lacking else "Supplied" if needed_text(item, f.plan, computed) else "Computed"
    return ItemStatus(status, place, "; ".join(lacking))


def _statuses(f: Findings, items: Mapping[str, ChecklistItem]) -> list[ItemStatus]:
    computed, done = _computed_keys(f), _work_done(f)
    return [
        ItemStatus("Not applicable", "", "")
        if item.only and item.only not in done
        else _status(f, item, computed)
        for item in items.values()
    ]


def count_missing(f: Findings, items: Mapping[str, ChecklistItem] = PRS_RS) -> int:
    return sum(each.status == "Missing" for each in _statuses(f, items))


def checklist(f: Findings) -> Iterator[Content]:
    yield sentences(
        "An item is ‘computed’ when the analysis provides it, and ‘supplied’ when it also needs text that the "
        "authors have given. Whether that text says enough is for the authors and their readers to judge.",
        count_missing(f) + count_missing(f, TRIPOD_AI) > 0
        and "What is still needed is named by its key under ‘reporting’ in the parameters file, where * stands for "
        "each name.",
    )
    yield heading("PRS-RS", "prs-rs")
    about = f"The Polygenic Risk Score Reporting Standards {cite('wand')} have {len(PRS_RS)} items"
    yield from _checklist(f, PRS_RS, "checklist", "PRS-RS checklist", about)
    yield heading("TRIPOD+AI", "tripod")
    about = f"TRIPOD+AI {cite('collins')}, the guideline for prediction models, has 27 items in {len(TRIPOD_AI)} parts"
    yield from _checklist(f, TRIPOD_AI, "tripod-ai", "TRIPOD+AI checklist", about)


def _checklist(
    f: Findings, items: Mapping[str, ChecklistItem], id: str, title: str, about: str
) -> Iterator[Content]:
    statuses = _statuses(f, items)
    missing = sum(each.status == "Missing" for each in statuses)
    yield sentences(
        f"{about} ({see(f'tbl-{id}')}).",
        f"Here {missing} {'is' if missing == 1 else 'are'} missing, so this report does not yet meet the standards."
        if missing
        else "None is missing.",
    )
    columns = [
        Column("Item", [f"{number}. {item.name}" for number, item in items.items()]),
        text_column("Status", [each.status for each in statuses]),
        text_column("Place", [_PLACES.get(each.place, "") for each in statuses]),
    ]
    if missing:
        columns.append(text_column("Still needed", [each.lacking for each in statuses]))
    places = [f"sec-{each.place or 'checklist'}" for each in statuses]
    yield LinkedTableExhibit(id, Table(title, columns), "Place", places)
