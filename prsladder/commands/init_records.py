"""Recognizing long tables of dated codes for `prsladder init`, and guessing their keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from prsladder.study.inputs.files.source import plain_name
from prsladder.study.inputs.files.table import InputTable, reading

# A pattern must match the whole of a column's plain name. The first one that matches any column decides.
CODES = [
    r"(diag|cause|cancer)_icd10|(condition|cause)_concept_id|code1",
    r"(.*_)?icd_?(9|10)?(_?cm)?(_code)?|(diag|diagnosis|dx|condition|cause)_?code|code|read_[23]|oper4",
    r"condition_source_value|source_concept_code|diagnosis|diag|dx",
]
DATES = [
    r"epistart|admidate|approx_event_day|condition_start_date|event_dt|date_of_death",
    r"(?!.*(birth|end|update))(.*date.*|.*_dt|.*_day)",
]
LINKS = [r"ins_index|(episode|visit|admission|encounter|record)(_occurrence)?_?(id|index|no|number)"]
FEW_COLUMNS = 5


@dataclass(frozen=True)
class DraftedTable:
    """`dated` is the table itself, or the one that holds its dates and is joined `by` these columns."""

    name: str
    table: InputTable
    code: str
    dated: InputTable
    dates: list[str]
    by: list[str]

    @property
    def filters(self) -> str:
        """FinnGen's longitudinal file also holds drugs and operations, whose codes look like ICD-10's."""
        is_longitudinal = {"source", "icdver"} <= set(map(plain_name, self.table.source.header))
        return "{SOURCE: [INPAT, OUTPAT, DEATH], ICDVER: 10}" if is_longitudinal else ""


def draft_records(tables: Sequence[InputTable]) -> list[DraftedTable]:
    coded = [table for table in tables if _named(CODES, table) and _is_long(table)]
    drafts: list[DraftedTable] = []
    for table in coded:
        code, dated, by = _named(CODES, table)[0], table, []
        of_deaths = "cause" in plain_name(code)
        if not _named(DATES, table):
            links = set(_named(LINKS, table))
            linked = [other for other in tables if links & set(other.source.header) and _named(DATES, other)]
            # UK Biobank's tables of deaths and of hospital stays have the same links.
            linked.sort(key=lambda other: ("death" in plain_name(_named(DATES, other)[0])) != of_deaths)
            if linked:
                dated = linked[0]
                by = [table.source.header[table.id_position], *sorted(links & set(dated.source.header))]
        name = "causes" if of_deaths else "diagnoses"
        name += str(len(drafts) + 1) if any(draft.name == name for draft in drafts) else ""
        preferred = re.fullmatch(DATES[0], plain_name(next(iter(dates := _named(DATES, dated)), "")))
        drafts.append(DraftedTable(name, table, code, dated, dates if preferred else dates[:1], by))
    return drafts


def _named(patterns: list[str], table: InputTable) -> list[str]:
    found = (
        [name for name in table.source.header if re.fullmatch(each, plain_name(name))] for each in patterns
    )
    return next(filter(None, found), [])


def _is_long(table: InputTable) -> bool:
    """Its first rows repeat a person, or it holds little besides its codes and their dates."""
    with reading(table.spec):
        ids = next(table.source.read([table.id_position]), [None])[0]
    repeats = ids is not None and len(ids.unique()) < 0.9 * len(ids)
    return repeats or (
        len(table.source.header) <= FEW_COLUMNS and bool(_named(DATES, table) or _named(LINKS, table))
    )
