"""A first parameters file, with roles guessed from the names of the data's columns."""

import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from prsladder.commands.init_follow_up import follow_up_lines, matching, yaml_text
from prsladder.commands.init_records import DraftedTable, draft_records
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
CONDITIONS = {"diagnosis": "first_diagnosis", "event": "second_event"}
SCORE = r"(?!named_allele).*(score|prs|pgs).*|(?!named_allele).*_(avg|sum)"
COVARIATE = r"sex|sex_at_birth|gender|p31|birth_year|pc([1-9]|10)|p22009_a([1-9]|10)"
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
        f"  id: {yaml_text(ids[0].lstrip('#'))}",
        *follow_up_lines(tables, columns, CONDITIONS if records else {}),
        f"  scores: {_list(_scores(columns))}  # or with names: {{onset: COLUMN}}",
        f"  covariates: {_list(matching(COVARIATE, columns))}",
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
    return yaml_text(Path(os.path.relpath(table.spec.file.absolute(), path.absolute().parent)).as_posix())


def _own_id(table: InputTable, cohort_id: str) -> str:
    """The file's id column, if it is not named as the cohort's."""
    own = table.source.header[table.id_position]
    return yaml_text(own) if plain_name(own) != plain_name(cohort_id) else ""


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
            "code": yaml_text(draft.code),
            "date": _list(draft.dates) if draft.dates else " # or add `join: {file: FILE, by: [COLUMNS]}`",
        }
        lines += [f"  {draft.name}:", *(f"    {key}: {value}" for key, value in keys.items() if value)]
    lines.append('conditions:  # fill in codes such as E11, I21|I22, J43-J44 or "I6[134]"')
    for name in CONDITIONS.values():
        lines += [f"  {name}:", "    label:", "    codes:", *(f"      {draft.name}:" for draft in drafts)]
    return lines


def _scores(columns: list[str]) -> list[str]:
    """PLINK can write both the sum and the average of one score. The first is taken."""
    by_score: dict[str, str] = {}
    for name in matching(SCORE, columns):
        by_score.setdefault(re.sub(r"_?(avg|sum)$", "", plain_name(name)), name)
    return list(by_score.values())[:3]


def _list(names: list[str]) -> str:
    return f"[{', '.join(map(yaml_text, names))}]"
