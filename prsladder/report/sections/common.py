"""What several sections share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.display import cells
from prsladder.display.figures.captions import ROUNDED_NOTE
from prsladder.display.table import Cell, Column, Table
from prsladder.report.exhibits import TableExhibit
from prsladder.report.findings import Findings, ResultRow
from prsladder.report.prose import series
from prsladder.tables import ResultTable

MOST_MODELS_LISTED = 32
POOLED_MEASURES = {
    "discrimination": [*tables.DISCRIMINATION_MODELS.pooled, *tables.CONCORDANCE_MODELS.pooled],
    "calibration": tables.CALIBRATION_MODELS.pooled,
}
TIME_SCALES = {
    "t1": "time since diagnosis",
    "t1_entry": "time since diagnosis with terms for entry",
    "index": "time since entry",
}
_EVALUATIONS = {
    "apparent": "Apparent estimates come from the persons on whom the models were fitted, and are too good.",
    "optimism-corrected": "Estimates are corrected for optimism.",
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
    notes = [*layout.pop("notes", ()), "A dash: not estimable, or not applicable." if dashes else ""]
    if any(
        isinstance(cell, Cell) and cell.text.startswith(cells.APPROXIMATELY)
        for column in kept
        for cell in column.cells
    ):
        notes.append(ROUNDED_NOTE)
    return TableExhibit(id, Table(title, kept, notes=[" ".join(filter(None, notes))], **layout))


def text_column(label: str, texts: Iterable[str | Cell]) -> Column:
    return Column(label, list(texts), align="left")


@dataclass(frozen=True)
class ResultColumns:
    """Makes a report table's columns from rows of a result, with the declared labels and decimals."""

    result: ResultTable
    frame: pd.DataFrame

    def __call__(
        self,
        name: str,
        label: str | None = None,
        *,
        spanner: str | None = None,
        note: str | None = None,
        decimals: int | None = None,
    ) -> Column | None:
        """None if the release lacks the column. The label promises an interval only where there is one."""
        declared = self.result.column(name)
        if name not in self.frame:
            return None
        label = label or (f"{declared.label}, %" if declared.percent else declared.label)
        if name.endswith("p_value"):
            return Column(label, cells.p_value(self.frame, name), spanner, note=note)
        if cells.rounded(self.frame, name).any():
            return Column(label, cells.count(self.frame, name), spanner, note=note)
        if not pd.isna(cells.values(self.frame, f"{name}_lower")).all():
            label += " (95%\u00a0CI)"
        digits = declared.decimals if decimals is None else decimals
        shown = cells.interval(
            self.frame, name, digits=digits, percent=declared.percent, signed=declared.signed
        )
        return Column(label, shown, spanner, note=note)

    def measures(self, spanner: str | None = None) -> list[Column | None]:
        """Every declared estimate that has an interval."""
        return [self(measure.name, spanner=spanner) for measure in self.result.measures]

    def beside(self, f: Findings, other: ResultTable, keys: list[str], **where: Any) -> "ResultColumns":
        """The columns of another result, in the rows that match these."""
        return ResultColumns(other, aligned(self.frame, f.rows(other, **where), keys))


def aligned(frame: pd.DataFrame, other: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows of `other` that match those of `frame`, so that both can fill columns of one table."""
    return frame[keys] if other.empty else frame[keys].merge(other, on=keys, how="left")


def pair_columns(f: Findings, pairs: pd.DataFrame) -> list[Column]:
    """The first two columns of a table of pairs of models: what was added, and to what."""
    many = len(f.spec.blocks) > 2
    added, start = [], []
    for pair in zip(pairs["full"], pairs["reduced"], strict=True):
        full, reduced = map(f.spec.parse, pair)
        gained, lost = full.added_to(reduced), reduced.added_to(full)
        names, dropped = (f.model_label(model.name) if model.blocks else "" for model in (gained, lost))
        added.append(f"{names or 'Nothing'}, in place of {dropped}" if dropped else names)
        is_last = many and full == f.spec.full and len(gained.blocks) == 1
        others = "All other scores" if len(f.scores) == len(f.spec.blocks) else "All other terms"
        start.append(others if is_last else f.model_label(reduced.name))
    return [Column("Added", added), text_column("To the model", start)]


def in_score_order(f: Findings, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("term", key=lambda terms: terms.map(f.scores.index), kind="stable")


def last_shown(f: Findings, name: str, column: str) -> pd.DataFrame:
    """A result's rows at the latest time that shows the most values."""
    rows = f.rows(name)
    if not f.shows(name, column):
        return rows.iloc[:0]
    shown = rows[column].notna().groupby(rows["time"]).sum()
    return f.rows(name, time=shown[::-1].idxmax())


def by_horizon(f: Findings, frame: pd.DataFrame) -> list[str]:
    return [f.horizon(time) for time in frame["horizon"]]


def evaluation_note(evaluation: str) -> str:
    return _EVALUATIONS[evaluation]


def adjustment(f: Findings, full: bool = False) -> str:
    """What every model holds or, with `full`, what the full model holds besides the scores, as part of a sentence."""
    covariates = [f.in_words(name) for name in (f.covariates if full else f.base_covariates)]
    if len(covariates) > 5:
        return f"age at diagnosis and {len(covariates)} covariates"
    return series(["age at diagnosis", *covariates])


def entry_note(f: Findings) -> str:
    """What 'entry' means, where it is not the diagnosis."""
    lag = f.plan["entry_lag"]
    start = f.after_diagnosis(lag) if lag else "the diagnosis"
    if f.facts.delayed_entry:
        return f"A person’s entry is {start} or, if that is later, recruitment."
    return f"A person’s entry is {start}." if lag else ""


def sign_note(f: Findings) -> str:
    flipped = [f.score(score) for score, sign in f.facts.signs.items() if sign < 0]
    return f"The sign of {series(flipped)} is reversed: ‘higher’ means a lower raw value." if flipped else ""


def hazard_change(row: ResultRow) -> str:
    """'a 25% higher hazard' from a row with a hazard ratio."""
    percent = f"{abs(100 * (row['hr'] - 1)):.0f}"
    article = "an" if percent[0] == "8" or percent in ("11", "18") else "a"
    return f"{article} {percent}% {'higher' if row['hr'] > 1 else 'lower'} hazard"
