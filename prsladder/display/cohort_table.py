"""The table of the participants' characteristics."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.display import cells, selection
from prsladder.display.risk_table import FIELD, filled
from prsladder.display.table import HIDDEN, Cell, Column, Table, plain
from prsladder.display.wording import DEFAULT_WORDING, STAMP, Wording
from prsladder.errors import InputError

_STATISTICS = {"continuous": "{mean} ({sd})", "categorical": "{n} ({p}%)"}
_FIELDS = {
    "continuous": {
        "mean": "Mean",
        "sd": "SD",
        "median": "Median",
        "q25": "Q1",
        "q75": "Q3",
        "min": "Minimum",
        "max": "Maximum",
    },
    "categorical": {"n": "n", "p": ""},
}
# Of these pairs of levels, a table shows the second alone.
_YES_NO = ({"0", "1"}, {"False", "True"})
_YES = ("1", "True", "prevalent")


def _event(name: str, wording: Wording) -> str:
    return (
        wording.event(name) if name == "competing" or name in (wording.event_labels or {}) else "Second event"
    )


def _heading(column: str, competing: bool, wording: Wording) -> str:
    if column == "censored":
        event = _event("event", wording)
        return (
            "Neither event" if competing else "No second event" if event == "Second event" else f"No {event}"
        )
    return _event(column, wording) if column in ("event", "competing") else column.capitalize()


def _label(variable: str, role: str, wording: Wording) -> str:
    if variable in wording.labels:
        return wording.name(variable)
    if role == "outcome":
        return _event("event" if variable == "status" else "competing", wording)
    unit = f", {wording.time_unit}" if wording.time_unit else ""
    return {"age": f"Age at first diagnosis{unit}", "t1_status": "Prevalent at recruitment"}.get(
        role, variable
    )


def _kind(rows: pd.DataFrame) -> str:
    return "categorical" if rows["level"].notna().any() or rows["role"].iloc[0] == "outcome" else "continuous"


def _decimals(rows: pd.DataFrame) -> int:
    """Decimals to suit the spread: three significant digits of a small SD, and none for a year."""
    spread = next((sd for sd in cells.values(rows, "sd") if sd > 0), 1.0)
    if spread < 0.1:
        return 2 - math.floor(math.log10(spread))
    large = (np.abs(cells.values(rows, "mean")) >= 1000).any()
    return 0 if spread >= 100 or large else 1 if spread >= 3 else 2


def _option(options: Any, variable: str, kind: str, default: Any) -> Any:
    """A variable's own setting, else that of its kind. A lone value applies to the continuous variables."""
    if not isinstance(options, Mapping):
        return default if options is None or kind != "continuous" else options
    return options.get(variable, options.get(kind, default))


def _template(statistic: Any, variable: str, kind: str, frame: pd.DataFrame) -> str:
    template = _option(statistic, variable, kind, _STATISTICS[kind])
    for name in FIELD.findall(arguments.instance("statistic", template, str, "a text, or a dict of texts")):
        arguments.choice(f"each field of the statistic of {variable}", name, _FIELDS[kind])
        if name in ("min", "max") and name not in frame:
            raise InputError(
                "A minimum or a maximum is one person's value, which disclosure control does not show. "
                "Use {q25} and {q75}, or pass disclosure='off' for a table that stays in the biobank."
            )
    return template


def _cells(rows: pd.DataFrame, template: str, digits: int) -> list[Cell]:
    def number(value: float) -> str:
        text = cells.format_number(value, digits)
        return (
            text.replace(",", "") if abs(value) < 10_000 else text
        )  # 1995, which may be a year, has no comma

    fields = {
        name: cells.count(rows, "n")
        if name == "n"
        else cells.formatted(rows, "percent" if name == "p" else name, number)
        for name in FIELD.findall(template)
    }
    line = []
    for i in range(len(rows)):
        own = {name: column[i] for name, column in fields.items()}
        texts = {cell.text for cell in own.values()}
        if own and next(iter(own.values())).hidden:
            line.append(HIDDEN)
        elif texts == {cells.MISSING}:
            line.append(Cell(cells.MISSING))
        elif "n" in own and "p" in own and own["p"].text in (HIDDEN.text, cells.MISSING):
            line.append(own["n"])
        else:
            line.append(filled(template, own))
    return line


def _lines(
    rows: pd.DataFrame, label: str, columns: list[str]
) -> Iterator[tuple[str, bool, pd.DataFrame | None]]:
    """Each line of one variable: its label, whether it is indented, and its row for each column."""
    levels = list(rows["level"].dropna().unique())
    names = set(map(str, levels))
    if not levels:
        yield label, False, selection.aligned(rows, "column", columns)
    elif names in _YES_NO or (rows["role"].iloc[0] == "t1_status" and "prevalent" in names):
        yield label, False, selection.aligned(rows[rows["level"].astype(str).isin(_YES)], "column", columns)
    else:
        yield label, False, None
        for level in levels:
            yield plain(level), True, selection.aligned(rows[rows["level"] == level], "column", columns)


def cohort_table(
    frame: pd.DataFrame,
    statistic: Any = None,
    digits: Any = None,
    overall: bool = True,
    wording: Wording = DEFAULT_WORDING,
) -> Table:
    """A column per status or sample, from the long protected frame. The options are `describe_cohort`'s."""
    columns = [column for column in frame["column"].unique() if overall or column != "all"]
    totals = selection.aligned(frame[frame["role"] == "persons"], "column", columns)
    lines: list[tuple[str, bool, list[Cell]]] = [("Persons", False, cells.count(totals, "n"))]
    described: dict[str, None] = {}
    for (variable, role), rows in frame[frame["role"] != "persons"].groupby(["variable", "role"], sort=False):
        kind = _kind(rows)
        template = _template(statistic, variable, kind, frame)
        default = _decimals(rows) if kind == "continuous" else 1
        decimals = arguments.whole("digits", _option(digits, variable, kind, default), low=0, high=20)
        described[FIELD.sub(lambda match, names=_FIELDS[kind]: names[match[1]], template)] = None  # type: ignore[misc]
        for label, indent, line in _lines(rows, _label(variable, role, wording), columns):
            lines.append(
                (
                    label,
                    indent,
                    [Cell("")] * len(columns) if line is None else _cells(line, template, decimals),
                )
            )
    labels, indents, body = zip(*lines, strict=True)
    competing = "competing" in columns
    return Table(
        "Characteristics of the participants",
        [
            Column("Characteristic", labels),
            *(
                Column(_heading(name, competing, wording), [line[i] for line in body])
                for i, name in enumerate(columns)
            ),
        ],
        indent=indents,
        notes=[
            (f"{'; '.join(described)}." if described else "")
            + (" Scores are on their raw scale." if "score" in set(frame["role"]) else ""),
            STAMP if wording.stamp else "",
        ],
    )
