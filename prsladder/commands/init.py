"""A first parameters file, with roles guessed from the names of the data's columns."""

import json
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from prsladder.study.inputs.files.column import BLANKS, tidy_value
from prsladder.study.inputs.files.layouts import one_column_per_variable
from prsladder.study.inputs.files.source import plain_name
from prsladder.study.inputs.files.table import InputTable, open_source
from prsladder.study.plan.mapping import DataFile
from prsladder.study.plan.parameters_file import parameters_schema
from prsladder.study.release.writing import json_text, write_new

SCHEMA_FILE = "prsladder.schema.json"
LISTED_COLUMNS = 200
IDS = [
    "iid",
    "eid",
    "finngenid",
    "person_id",
    "research_id",
    "id",
    "participant_id",
    "patient_id",
    "sample_id",
]
# Each pattern must match the whole of a column's plain name.
AGES = {
    "status": r"(exit_|event_)?status|event|outcome",
    "age_at_diagnosis": r"age_?(at_)?(diagnosis|diag|dx|onset|t1)|(diagnosis|dx)_age",
    "age_at_exit": r"age_?(at_)?(exit|end|event)|exit_age",
    "time_to_exit": r"time(_to_(exit|event))?|futime|follow_?up(_time)?",
    "age_at_recruitment": r"age_?(at_)?(recruitment|baseline|entry)|(bl|recruitment)_age",
}
DATES = {
    "birth": r"date_of_birth|dob|birth_?date(time)?",
    "diagnosis": r"(diagnosis|dx)_date|date_of_diagnosis",
    "event": r"(event|outcome)_date|date_of_event",
    "death": r"death_date|date_of_death|p40000_i0",
    "recruitment": r"(recruitment|baseline|enrol+ment)_date|date_of_recruitment|p53_i0",
    "end": r"end_of_follow_?up|(end|censor|censoring|last_contact)_date",
}
SCORE = r"(?!named_allele).*(score|prs|pgs).*|(?!named_allele).*_(avg|sum)"
COVARIATE = r"sex|sex_at_birth|gender|p31|birth_year|pc([1-9]|10)|p22009_a([1-9]|10)"
COMMENTS = {
    "status": "what ended follow-up",
    "age_at_diagnosis": "at the first diagnosis",
    "age_at_exit": "at the event, death or censoring; or give time_to_exit",
    "time_to_exit": "since diagnosis; add time_to_exit_unit if it is not in years",
    "birth": "a date, or {year: COLUMN, month: COLUMN}",
    "diagnosis": "the first diagnosis",
    "event": "the second event",
    "death": "the competing event",
    "end": "the end of follow-up: a column, or a date such as 2022-10-31",
}
CLOSING = """\
horizons: [5, 10]  # years since entry at which risks are evaluated

# thresholds: [0.1, 0.2]  # risks at which a decision would change
# subgroups: [sex]
# validation: {n_boot: 200, seed: 1}
# disclosure: uk-biobank  # without it, counts of 1 to 9 are hidden
# reporting:  # text for the PRS-RS checklist; `prsladder check` lists what is missing
#   purpose:
#   limitations:
"""


def write_parameters(data: Sequence[Path], path: Path) -> None:
    tables = [_open(file) for file in data]
    ids = [table.source.header[table.id_position] for table in tables]
    columns = [name for table in tables for name in table.source.header if name]
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "# The roles below are guesses from the columns' names. Correct them, and fill in the empty ones.",
        "title: Polygenic scores and time to disease progression",
        "data:  # relative to this file, and joined on the id",
        *(
            _entry(file, path, own if plain_name(own) != plain_name(ids[0]) else None)
            for file, own in zip(data, ids, strict=True)
        ),
        "cohort:",
        f"  id: {_yaml(ids[0].lstrip('#'))}",
        *_follow_up(tables, columns),
        f"  scores: {_list(_matching(SCORE, columns)[:3])}  # or with names: {{onset: COLUMN}}",
        f"  covariates: {_list(_matching(COVARIATE, columns))}",
        "  # event_labels: {event: CAD, competing: Death}",
        CLOSING,
    ]
    if any(plain_name(name) in IDS for name in ids):  # else the header could be a person's row
        listed = ", ".join(columns[:LISTED_COLUMNS]) + (", and more" if len(columns) > LISTED_COLUMNS else "")
        lines += textwrap.wrap(f"Columns: {listed}", 100, initial_indent="# ", subsequent_indent="# ")
    write_new({path: "\n".join(lines) + "\n"})
    if not (schema := path.with_name(SCHEMA_FILE)).exists():
        write_new({schema: json_text(parameters_schema())})


def _open(file: Path) -> InputTable:
    spec = DataFile(file=file)
    source = open_source(spec, IDS)
    names = list(map(plain_name, source.header))
    position = next((names.index(name) for name in IDS if name in names), 0)
    return one_column_per_variable(InputTable(spec, source, position), [])


def _entry(file: Path, path: Path, own_id: str | None) -> str:
    relative = _yaml(Path(os.path.relpath(file.absolute(), path.absolute().parent)).as_posix())
    return f"  - {{file: {relative}, id: {_yaml(own_id)}}}" if own_id else f"  - {relative}"


def _follow_up(tables: list[InputTable], columns: list[str]) -> list[str]:
    ages, dates = ({key: _first(pattern, columns) for key, pattern in keys.items()} for keys in (AGES, DATES))
    if not dates["birth"] and (year := _first("p34|year_of_birth", columns)):
        dates["birth"] = f"{{year: {year}, month: {_first('p52|month_of_birth', columns)}}}"
    if sum(map(bool, dates.values())) > sum(map(bool, ages.values())):
        recruited = dates["recruitment"] or dates.pop("recruitment")
        lines = ["  dates:", *(_line("    ", key, column) for key, column in dates.items())]
    else:
        recruited = ages["age_at_recruitment"] or ages.pop("age_at_recruitment")
        del ages["age_at_exit" if ages["time_to_exit"] and not ages["age_at_exit"] else "time_to_exit"]
        lines = [_line("  ", key, column) for key, column in ages.items()]
        competing = ", competing: 2" if _status_codes(tables) == {"0", "1", "2"} else ""
        if death := _first("death|died|dead", columns):
            lines.append(f"  # competing: {death}  # a 0/1 column, where the status does not show deaths")
        lines.insert(1, f"  status_codes: {{censored: 0, event: 1{competing}}}  # every code needs a role")
    if recruited:
        lines.append("  index: recruitment  # persons diagnosed before they joined enter late")
    return lines


def _status_codes(tables: list[InputTable]) -> set[str]:
    for table in tables:
        for name in _matching(AGES["status"], table.source.header):
            position = table.source.header.index(name)
            cells = table.read([position])[1].unique().to_pylist()
            return {tidy_value(cell) for cell in cells if cell.lower() not in BLANKS}
    return set()


def _matching(pattern: str, columns: list[str]) -> list[str]:
    return list(dict.fromkeys(name for name in columns if re.fullmatch(pattern, plain_name(name))))


def _first(pattern: str, columns: list[str]) -> str:
    return next(map(_yaml, _matching(pattern, columns)), "")


def _line(indent: str, key: str, value: str) -> str:
    return f"{indent}{key}: {value}".rstrip() + (f"  # {COMMENTS[key]}" if key in COMMENTS else "")


def _list(names: list[str]) -> str:
    return f"[{', '.join(map(_yaml, names))}]"


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_.][\w./-]*", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
