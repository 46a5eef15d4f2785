"""The PRS-RS checklist: each item as computed, supplied or missing, with a link to its place."""

from collections.abc import Iterator
from dataclasses import dataclass

from prsladder import tables
from prsladder.display.table import Column, Table
from prsladder.report.checklist import ITEMS, ChecklistItem, lacking_text, needed_text
from prsladder.report.exhibits import Content, LinkedTableExhibit
from prsladder.report.findings import Findings
from prsladder.report.prose import see, sentences
from prsladder.report.sections.common import POOLED_MEASURES, text_column
from prsladder.report.sources import cite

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
    "biases": "Limitations",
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
        if name == tables.POOLED_PERFORMANCE:
            rows = f.rows(name, measure=[measure.name for measure in POOLED_MEASURES[item.place]])
        estimates = [column for column in _ESTIMATES if column in rows]
        if len(rows) and (not estimates or rows[estimates].notna().any(axis=None)):
            return True
    return not item.results


def _status(f: Findings, item: ChecklistItem) -> ItemStatus:
    lacking, place = lacking_text(item, f.reporting, f.plan), item.place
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
    status = "Missing" if lacking else "Supplied" if needed_text(item, f.plan) else "Computed"
    return ItemStatus(status, place, "; ".join(lacking))


def count_missing(f: Findings) -> int:
    return sum(_status(f, item).status == "Missing" for item in ITEMS)


def checklist(f: Findings) -> Iterator[Content]:
    entries, missing = [_status(f, item) for item in ITEMS], count_missing(f)
    yield sentences(
        f"The Polygenic Risk Score Reporting Standards {cite('wand')} have {len(ITEMS)} items "
        f"({see('tbl-checklist')}). An item is ‘computed’ when the analysis provides it, and ‘supplied’ "
        "when it also needs text that the authors have given.",
        f"Here {missing} {'is' if missing == 1 else 'are'} missing, so this report does not yet meet the "
        "standards. The names in the last column are keys under ‘reporting’ in the parameters file, where "
        "* stands for each name."
        if missing
        else "None is missing. Whether the supplied text says enough is for the authors and their readers "
        "to judge.",
    )
    columns = [
        Column("Item", [f"{number}. {item.name}" for number, item in enumerate(ITEMS, 1)]),
        text_column("Status", [entry.status for entry in entries]),
        text_column("Place", [_PLACES[entry.place] for entry in entries]),
    ]
    if missing:
        columns.append(text_column("Still needed", [entry.lacking for entry in entries]))
    places = [f"sec-{entry.place}" for entry in entries]
    yield LinkedTableExhibit("checklist", Table("PRS-RS checklist", columns), "Place", places)
