"""A first parameters file, with roles guessed from the names of the data's columns."""

import json
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from prsladder.commands.init_records import DraftedTable, draft_records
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
    "birth": r"date_of_birth|dob|(approx_)?birth_?date(time)?|born",
    "diagnosis": r"(diagnosis|dx)_date|date_of_diagnosis",
    "event": r"(event|outcome)_date|date_of_event",
    "death": r"(approx_)?death_date|date_of_death|died|p40000_i0",
    "recruitment": r"(recruitment|baseline|enrol+ment)_date|date_of_recruitment|recruited|p53_i0",
    "end": r"end_of_follow_?up|(end|censor|censoring|last_contact)_date",
}
CONDITIONS = {"diagnosis": "first_diagnosis", "event": "second_event"}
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
    opened = [_open(file) for file in data]
    records = draft_records(opened)
    long = [table for draft in records for table in (draft.table, draft.dated)]
    tables = [table for table in opened if not any(table is other for other in long)]
    ids = [table.source.header[table.id_position] for table in tables or opened]
    columns = [name for table in tables for name in table.source.header if name]
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "# The roles below are guesses from the columns' names. Correct them, and fill in the empty ones.",
        "title: Polygenic scores and time to disease progression",
        "data:  # relative to this file, and joined on the id",
        *(_entry(table, path, ids[0]) for table in tables),
        *_records(records, path, ids[0]),
        "cohort:",
        f"  id: {_yaml(ids[0].lstrip('#'))}",
        *_follow_up(tables, columns, coded=bool(records)),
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


def _relative(table: InputTable, path: Path) -> str:
    return _yaml(Path(os.path.relpath(table.spec.file.absolute(), path.absolute().parent)).as_posix())


def _own_id(table: InputTable, cohort_id: str) -> str:
    """The file's id column, if it is not named as the cohort's."""
    own = table.source.header[table.id_position]
    return _yaml(own) if plain_name(own) != plain_name(cohort_id) else ""


def _entry(table: InputTable, path: Path, cohort_id: str) -> str:
    relative, own_id = _relative(table, path), _own_id(table, cohort_id)
    return f"  - {{file: {relative}, id: {own_id}}}" if own_id else f"  - {relative}"


def _records(drafts: list[DraftedTable], path: Path, cohort_id: str) -> list[str]:
    if not drafts:
        return []
    lines = ["records:  # long tables, with a row for each dated code"]
    for draft in drafts:
        keys = {
            "file": _relative(draft.table, path),
            "id": _own_id(draft.table, cohort_id),
            "filters": draft.filters,
            "join": f"{{file: {_relative(draft.dated, path)}, by: {_list(draft.by)}}}" if draft.by else "",
            "code": _yaml(draft.code),
            "date": _list(draft.dates) if draft.dates else " # or add `join: {file: FILE, by: [COLUMNS]}`",
        }
        lines += [f"  {draft.name}:", *(f"    {key}: {value}" for key, value in keys.items() if value)]
    lines.append('conditions:  # fill in codes such as E11, I21|I22, J43-J44 or "I6[134]"')
    for name in CONDITIONS.values():
        lines += [f"  {name}:", "    label:", "    codes:", *(f"      {draft.name}:" for draft in drafts)]
    return lines


def _follow_up(tables: list[InputTable], columns: list[str], coded: bool) -> list[str]:
    ages, dates = ({key: _first(pattern, columns) for key, pattern in keys.items()} for keys in (AGES, DATES))
    if not dates["birth"] and (year := _first("p34|year_of_birth", columns)):
        dates["birth"] = f"{{year: {year}, month: {_first('p52|month_of_birth', columns)}}}"
    if coded:
        dates |= CONDITIONS
    if coded or sum(map(bool, dates.values())) > sum(map(bool, ages.values())):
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
