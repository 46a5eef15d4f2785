"""The table of cumulative risks: a row per score group, a column per time."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from prsladder import arguments
from prsladder.display import cells, score_groups, selection
from prsladder.display.table import HIDDEN, Cell, Column, Table
from prsladder.display.wording import DEFAULT_WORDING, STAMP, Wording
from prsladder.errors import InputError

STATISTIC = "{risk} ({lower}, {upper})"
FIELD = re.compile(r"\{([^{}]*)\}")
_RISK_FIELDS = {"risk": "", "lower": "_lower", "upper": "_upper"}


def _percent(risk: float) -> str:
    if 0 < risk < 0.001:
        return "<0.1%"
    return cells.format_percent(risk, 1 if 0 < round(risk, 3) < 0.1 else 0)


def _fields(statistic: Any, competing: bool) -> list[str]:
    fields = FIELD.findall(arguments.instance("statistic", statistic, str, "a text"))
    for name in fields:
        arguments.choice("each field of statistic", name, [*_RISK_FIELDS, *score_groups.COUNTS])
    if "n_competing" in fields and not competing:
        raise selection.needs_competing("The field {n_competing}")
    if not _RISK_FIELDS.keys() & fields:
        raise InputError(
            "`statistic` needs one of {risk}, {lower} and {upper}. For counts alone, use the risk table of "
            "plot_risk() or the result's `risks`."
        )
    return fields


def filled(template: str, fields: Mapping[str, Cell]) -> Cell:
    """A template with its fields filled in. It is shaded and marked when one of them is hidden."""
    text = FIELD.sub(lambda match: fields[match[1]].text, template)
    return Cell(text, True, HIDDEN.note) if any(cell.hidden for cell in fields.values()) else Cell(text)


def _column(rows: pd.DataFrame, risk: str, statistic: str, fields: list[str], missing: str) -> list[Cell]:
    texts = {
        name: cells.formatted(rows, risk + _RISK_FIELDS[name], _percent)
        if name in _RISK_FIELDS
        else cells.count(rows, name)
        for name in fields
    }
    column = []
    for i, (hidden, unsupported) in enumerate(zip(cells.hidden(rows, risk), rows[risk].isna(), strict=True)):
        row = {name: texts[name][i] for name in fields}
        column.append(HIDDEN if hidden else Cell(missing) if unsupported else filled(statistic, row))
    return column


def _note(
    risks: pd.DataFrame, settings: Mapping[str, Any], event: str, missing: str, wording: Wording
) -> str:
    name = wording.event(event, in_phrase=True)
    note = (
        f"{score_groups.estimator(risks)} estimate of the risk of {name} by time since the first diagnosis "
        "(T1). Intervals are pointwise 95% intervals on the log scale of the risk."
    )
    if settings.get("origin"):
        note += f" Risks are conditional on no event by {wording.time(settings['origin'])}."
    if "min_at_risk" in settings and missing:
        note += (
            f" A cell shows {missing} unless the group had at least {settings['min_events']} such "
            f"event{'' if settings['min_events'] == 1 else 's'}, and at least {settings['min_at_risk']} persons "
            "at risk at that time and at each earlier event."
        )
    return f"{note} {score_groups.sign_note(settings)}".strip()


def risk_table(
    risks: pd.DataFrame,
    settings: Mapping[str, Any],
    event: str = "event",
    statistic: str = STATISTIC,
    missing: str = "--",
    wording: Wording = DEFAULT_WORDING,
) -> Table:
    competing = score_groups.has_competing(risks)
    (event,) = selection.events(event, competing, both=False)
    fields = _fields(statistic, competing)
    arguments.instance("missing", missing, str, "a text")
    name = score_groups.risk_name(risks, event, wording)
    spanner = name + (" (95% CI)" if {"lower", "upper"} <= set(fields) else "")
    groups = risks.drop_duplicates("group")
    columns = [
        Column(score_groups.group_title(settings, wording) or "Group", cells.text(groups, "label")),
        Column("N", cells.count(groups, "n")),
    ]
    for time in sorted(risks["time"].unique()):
        rows = risks[risks["time"] == time]
        column = _column(rows, score_groups.RISK_COLUMN[event], statistic, fields, missing)
        columns.append(Column(wording.time(time) if wording.time_unit else f"{time:g}", column, spanner))
    title = f"{name} by time since the first diagnosis"
    return Table(
        title,
        columns,
        notes=[_note(risks, settings, event, missing, wording), STAMP if wording.stamp else ""],
    )
