"""The follow-up in a first parameters file. What the columns leave in doubt is left for the user to fill in."""

import json
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from prsladder.study.inputs.files.column import BLANKS, Column, plain_value
from prsladder.study.inputs.files.layouts import is_plink
from prsladder.study.inputs.files.numbers import as_numbers, numeric_cells
from prsladder.study.inputs.files.source import plain_name
from prsladder.study.inputs.files.table import InputTable

# Each pattern must match the whole of a column's plain name.
AGES = {
    "status": r"(exit_|event_)?status|event|outcome",
    "age_at_diagnosis": r"age_?(at_)?(diagnosis|diag|dx|onset|t1)|(diagnosis|dx)_age",
    "age_at_exit": r"age_?(at_)?exit|exit_age",
    "time_to_exit": r"time(_to_(exit|event))?|futime|follow_?up(_time)?",
    "age_at_recruitment": r"age_?(at_)?(recruitment|baseline|entry)|(bl|recruitment)_age",
}
AGE_AT_EVENT = r"age_?(at_)?event|event_age"
AGE_AT_END = r"age_?(at_)?(end(_of_follow_?up)?|censor(ing)?)|(fu_)?end_age"
DATES = {
    "birth": r"date_of_birth|dob|(approx_)?birth_?date(time)?|born",
    "diagnosis": r"(diagnosis|dx)_date|date_of_diagnosis",
    "event": r"(event|outcome)_date|date_of_event",
    "death": r"(approx_)?death_date|date_of_death|died|p40000_i0",
    "recruitment": r"(recruitment|baseline|enrol+ment)_date|date_of_recruitment|recruited|p53_i0",
    "end": r"end_of_follow_?up|(end|censor|censoring)_date",
}
LAST_CONTACT = r"(date_(of_)?)?last_(contact|visit|seen)(_date)?"
COMMENTS = {
    "status": "what ended follow-up",
    "age_at_diagnosis": "at the first diagnosis",
    "age_at_exit": "at the event, death or censoring; or give time_to_exit",
    "age_at_end": "the exit of those who have no event",
    "time_to_exit": "since diagnosis; add time_to_exit_unit if it is not in years",
    "birth": "a date, or {year: COLUMN, month: COLUMN}",
    "diagnosis": "the first diagnosis",
    "event": "the second event",
    "death": "the competing event",
    "end": "the end of follow-up: a column, or a date such as 2022-10-31",
}
FEW_CENSORED = 0.1  # a smaller share of zeros could as well be missing values


def follow_up_lines(
    tables: Sequence[InputTable], columns: list[str], conditions: dict[str, str]
) -> list[str]:
    """`conditions` are the names that stand for the diagnosis and the event, where tables of codes give them."""
    ages, dates = ({key: _first(pattern, columns) for key, pattern in keys.items()} for keys in (AGES, DATES))
    if not ages["age_at_exit"]:
        ages |= _exit_ages(tables, _first(AGE_AT_EVENT, columns), _first(AGE_AT_END, columns))
    if not dates["birth"] and _first("p34|year_of_birth", columns):
        dates["birth"] = "by its year"
    dates |= conditions
    if conditions or sum(map(bool, dates.values())) > sum(map(bool, ages.values())):
        recruited = dates["recruitment"] or dates.pop("recruitment")
        lines = _date_lines(dates, columns)
    else:
        recruited = ages["age_at_recruitment"] or ages.pop("age_at_recruitment")
        del ages["age_at_exit" if ages["time_to_exit"] and not ages["age_at_exit"] else "time_to_exit"]
        lines = [_line("  ", key, yaml_text(column)) for key, column in ages.items()]
        lines[1:1] = _status_lines(tables, ages["status"])
        if death := _first("death|died|dead", columns):
            lines.append(
                f"  # competing: {yaml_text(death)}  # a 0/1 column, where the status does not show deaths"
            )
    if recruited:
        lines.append("  index: recruitment  # persons diagnosed before they joined enter late")
    return lines


def _date_lines(dates: dict[str, str], columns: list[str]) -> list[str]:
    values = {key: yaml_text(column) for key, column in dates.items()}
    if not _first(DATES["birth"], columns) and (year := _first("p34|year_of_birth", columns)):
        values["birth"] = (
            f"{{year: {yaml_text(year)}, month: {yaml_text(_first('p52|month_of_birth', columns))}}}"
        )
    lines = ["  dates:", *(_line("    ", key, value) for key, value in values.items())]
    if not dates["end"] and (contact := _first(LAST_CONTACT, columns)):
        lines.append(f"    # {yaml_text(contact)} is the end only if no event or death is recorded after it")
    return lines


def _exit_ages(tables: Sequence[InputTable], event: str, end: str) -> dict[str, str]:
    """The age at the end is everyone's exit, unless follow-up went on after the event."""
    if not (event and end):
        return {"age_at_exit": event or end}
    for table in tables:
        if {event, end} <= set(table.source.header):
            at_event, at_end = (as_numbers(c.blanked(~numeric_cells(c))) for c in _read(table, [event, end]))
            if np.array_equal(at_event[at_event > 0], at_end[at_event > 0]):
                return {"age_at_exit": end}
    return {"age_at_exit": event, "age_at_end": end}


def _status_lines(tables: Sequence[InputTable], status: str) -> list[str]:
    """PLINK writes 1 for a control, 2 for a case and 0 for a missing value. R's survival also takes 1 and 2."""
    counts: Counter[str] = Counter()
    table = next((table for table in tables if status and status in table.source.header), None)
    if table:
        rows, cells = _read(table, [status])[0].without([*BLANKS, "-9"]).factorized()
        for cell, n in zip(cells, np.bincount(rows[rows >= 0]), strict=True):
            counts[plain_value(cell)] += int(n)
    competing, one_and_two = "{censored: 0, event: 1, competing: 2}", "{censored: 1, event: 2}"
    codes = "{censored: 0, event: 1}"
    if set(counts) == {"1", "2"}:
        codes = one_and_two
    elif table and set(counts) == {"0", "1", "2"}:
        codes = competing
        if is_plink(table.source.header) or counts["0"] < FEW_CENSORED * counts.total():
            return [
                "  # The status has the codes 0, 1 and 2. Choose one of these two lines:",
                f"  # status_codes: {one_and_two}  # as in PLINK, with `missing: {{{yaml_text(status)}: 0}}`",
                f"  # status_codes: {competing}",
            ]
    return [f"  status_codes: {codes}  # every code needs a role"]


def _read(table: InputTable, names: list[str]) -> list[Column]:
    positions = [table.source.header.index(name) for name in names]
    _, *cells = table.read(positions)
    return [table.column(position, own, cells) for position, own in zip(positions, cells, strict=True)]


def matching(pattern: str, columns: list[str]) -> list[str]:
    return list(dict.fromkeys(name for name in columns if re.fullmatch(pattern, plain_name(name))))


def _first(pattern: str, columns: list[str]) -> str:
    return next(iter(matching(pattern, columns)), "")


def _line(indent: str, key: str, value: str) -> str:
    return f"{indent}{key}: {value}".rstrip() + (f"  # {COMMENTS[key]}" if key in COMMENTS else "")


def yaml_text(text: str) -> str:
    """A name as YAML needs it. No name at all leaves the key without a value."""
    plain = not text or (re.fullmatch(r"[A-Za-z_.][\w./-]*", text) and text.lower() != "null")
    return text if plain else json.dumps(text, ensure_ascii=False)
