"""The definitions of the conditions that the study took from codes."""

from collections.abc import Iterator

from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import see
from prsladder.report.sections.common import table, text_column


def definitions(f: Findings) -> Iterator[Content]:
    """A pooled release has them by site."""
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
    exact = any(row["exact"] for row in rows)
    columns = [
        Column("Condition", [row["label"] for row in rows]),
        text_column("Source", [row["table"] + (" (exact)" if row["exact"] else "") for row in rows]),
        text_column("Codes", [", ".join(row["codes"]) for row in rows]),
        text_column("Not counted", excluded) if any(excluded) else None,
    ]
    notes = [
        "A code includes all codes that begin with it, whatever their dots.",
        "Square brackets list the characters of one position."
        if any("[" in "".join(r["codes"]) for r in rows)
        else "",
        "In a source marked exact, a code stands only for itself." if exact else "",
    ]
    groups = [f"Site: {row['site']}" for row in rows] if "site" in rows[0] else None
    yield table("conditions", "Definitions of the conditions", columns, groups=groups, notes=notes)
