"""What several sections share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from prsladder.display import cells
from prsladder.display.table import Cell, Column, Table
from prsladder.report.exhibits import TableExhibit
from prsladder.report.findings import Findings, Row
from prsladder.report.prose import series

SIGNIFICANCE = 0.05
MOST_MODELS_LISTED = 32  # five scores
_EVALUATIONS = {
    "apparent": "Apparent estimates come from the persons on whom the models were fitted, and are too good.",
    "optimism-corrected": "Estimates are corrected for optimism by the bootstrap.",
    "external": "External estimates come from persons who played no part in fitting the models.",
}


def table(id: str, title: str, columns: Iterable[Column | None], **layout: Any) -> TableExhibit:
    """A table without the columns that are None or have nothing in them, and with its dashes explained."""
    kept = []
    dashes = False
    for column in filter(None, columns):
        column = replace(column, cells=list(column.cells))
        blank = [cell == Cell(cells.MISSING) for cell in column.cells]
        if not all(blank):
            kept.append(column)
            dashes |= any(blank)
    notes = [*layout.pop("notes", ()), "A dash: not estimable, or not applicable." * dashes]
    return TableExhibit(id, Table(title, kept, notes=[" ".join(filter(None, notes))], **layout))


def words(label: str, texts: Iterable[str | Cell]) -> Column:
    return Column(label, list(texts), align="left")


def counts(label: str, frame: pd.DataFrame, column: str, spanner: str | None = None) -> Column | None:
    return Column(label, cells.count(frame, column), spanner) if column in frame else None


def estimates(
    label: str,
    frame: pd.DataFrame,
    column: str,
    digits: int = 2,
    *,
    spanner: str | None = None,
    note: str | None = None,
    **style: bool,
) -> Column | None:
    """A column of estimates, whose label promises an interval only when there is one."""
    if column not in frame:
        return None
    has_limits = not pd.isna(cells.values(frame, f"{column}_lower")).all()
    shown = cells.interval(frame, column, digits=digits, **style)  # type: ignore[arg-type]
    return Column(label + " (95%\u00a0CI)" * has_limits, shown, spanner, note=note)


def p_values(frame: pd.DataFrame, spanner: str | None = None) -> Column:
    return Column("p", cells.p_value(frame), spanner)


def aligned(frame: pd.DataFrame, other: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows of `other` that match those of `frame`, so that both can fill columns of one table."""
    return frame[keys] if other.empty else frame[keys].merge(other, on=keys, how="left")


def pair_columns(f: Findings, pairs: pd.DataFrame) -> list[Column]:
    """The first two columns of a table of pairs of models: what was added, and to what."""
    many = len(f.scores) > 2
    added, start = [], []
    for full, reduced in zip(pairs["full"], pairs["reduced"], strict=True):
        scores = [s for s in f.scores if s in full.split("+") and s not in reduced.split("+")]
        dropped = series(f.label(s) for s in f.scores if s in reduced.split("+") and s not in full.split("+"))
        names = "All scores" if many and scores == f.scores else series(map(f.label, scores))
        added.append(f"{names or 'Nothing'}, in place of {dropped}" if dropped else names)
        is_last = many and full == f.full_model and len(scores) == 1
        start.append("All other scores" if is_last else f.model_label(reduced))
    return [Column("Added", added), words("To the model", start)]


def by_horizon(f: Findings, frame: pd.DataFrame) -> list[str]:
    return f.spans(frame["horizon"])


def evaluation_note(evaluation: str) -> str:
    return _EVALUATIONS[evaluation]


def adjustment(f: Findings) -> str:
    """What every model holds besides the scores, as part of a sentence."""
    covariates = [f.label(name) for name in f.covariates]
    if len(covariates) > 5:
        return f"age at diagnosis and {len(covariates)} covariates"
    return series(["age at diagnosis", *covariates])


def sign_note(f: Findings) -> str:
    flipped = [f.label(score) for score, sign in (f.stated("signs") or {}).items() if sign < 0]
    return f"The sign of {series(flipped)} is reversed: ‘higher’ means a lower raw value." if flipped else ""


def hazard_change(row: Row) -> str:
    """'a 25% higher hazard' from a row with a hazard ratio."""
    percent = f"{abs(100 * (row['hr'] - 1)):.0f}"
    article = "an" if percent[0] == "8" or percent in ("11", "18") else "a"
    return f"{article} {percent}% {'higher' if row['hr'] > 1 else 'lower'} hazard"
