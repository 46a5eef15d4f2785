"""The definitions of the conditions that the study took from codes."""

from collections.abc import Iterator

from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import see
from prsladder.report.sections.common import table, text_column


def definitions(f: Findings) -> Iterator[Content]:
    """Those of a pooled release name their sites."""
    rows = f.manifest.get("conditions") or []
    if not rows:
        return
    yield (
        f"Conditions were defined by the codes in {see('tbl-conditions')}. A condition’s date is that of the "
        "person’s earliest record with one of them."
    )
    excluded = [
        "; ".join(
            [*filter(None, [", ".join(row["except"])]), *(f"persons with {name}" for name in row["unless"])]
        )
        for row in rows
    ]
    columns = [
        Column("Condition", [row["label"] for row in rows]),
        text_column("Sites", [", ".join(row["sites"]) for row in rows]) if "sites" in rows[0] else None,
        text_column("Source", [row["table"] + (" (exact)" if row["exact"] else "") for row in rows]),
        text_column("Codes", [", ".join(row["codes"]) for row in rows]),
        text_column("Not counted", excluded) if any(excluded) else None,
    ]
    note = (
        "A code includes all codes that begin with it, except in a source marked exact. A hyphen gives a range, and "
        "square brackets the characters of one position."
    )
    yield table("conditions", "Definitions of the conditions", columns, notes=[note])
