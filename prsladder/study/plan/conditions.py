"""The part of the parameters file that defines conditions by their codes in tables of dated records."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from prsladder.arguments import nearest, quoted
from prsladder.phrases import mid_sentence
from prsladder.study.plan import limits
from prsladder.study.plan.code_patterns import parse_patterns
from prsladder.study.plan.fields import Columns, Many, Name, Section, Text
from prsladder.study.plan.mapping import DataFile, Dates, require_known

DEATH = "death"
ONLY_UNDER_DATA = ("records", "split", "value")
SHARED_WITH_JOIN = {"date_order", "first_year", "date_origin", "encoding"}
Names = Annotated[Many[Name], Field(min_length=1)]


class RecordFile(DataFile):
    """A file with any number of rows for a person."""

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if given := [key for key in ONLY_UNDER_DATA if key in self.model_fields_set]:
            raise ValueError(f"has {quoted(given)}, which only a file under `data` can have; remove it")
        return self


class Join(RecordFile):
    """The table that holds the records' dates."""

    by: Annotated[Columns, Field(min_length=1)]
    """The columns that find a record's row in this table, as a list or as `record's column: this table's`."""


class RecordTable(RecordFile):
    """A long table with a row for each dated code."""

    code: Names
    """The column of codes, or several."""
    date: Names
    """The column of dates, in the `join` table if there is one. Of several, the earliest counts."""
    join: Join | None = None
    match: Literal["prefix", "exact"] | None = None
    """Default: exact for a column whose name ends in concept_id, else prefix."""

    def is_exact(self, column: str) -> bool:
        return self.match == "exact" if self.match else column.lower().endswith("concept_id")

    def joined_file(self) -> Join | None:
        """How the dates are written may be stated beside either file."""
        if self.join is None:
            return None
        inherited = (self.model_fields_set & SHARED_WITH_JOIN) - self.join.model_fields_set
        return self.join.model_copy(update={key: getattr(self, key) for key in inherited})


def _readable(typed: list[str]) -> list[str]:
    parse_patterns(typed)
    return typed


Patterns = Annotated[Many[Text], AfterValidator(_readable)]


class Condition(Section):
    """A disease or an event, defined by codes."""

    codes: Annotated[dict[Name, Patterns], Field(min_length=1)]
    """The patterns of codes, by table of `records`."""
    except_: Annotated[Patterns, Field(alias="except")] = []
    """Patterns of codes that do not count."""
    unless: Many[Name] = []
    """A person who ever has one of these conditions does not have this one."""
    label: Name | None = None
    """Its name in the report."""


# An entry with no value is one that a site or an analysis removed.
RecordTables = Annotated[dict[Name, RecordTable | None], Field(max_length=limits.FILES)]
Conditions = Annotated[dict[Name, Condition | None], Field(max_length=limits.CONDITIONS)]


def stated(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry for name, entry in entries.items() if entry}


def check_conditions(conditions: Conditions, records: RecordTables, at_a_site: bool) -> None:
    """At a site, a table's name may be another site's, unless it looks like a slip for one here."""
    for name, condition in stated(conditions).items():
        key = f"conditions.{name}"
        for table, patterns in condition.codes.items():
            if not patterns and table not in records and re.match(r"[A-Za-z]?\d", table):
                raise ValueError(f"has the code {table} after a comma in `{key}.codes`. Write a list: [a, b]")
        unused = [table for table in records if table not in condition.codes]
        suspect = [table for table in stated(condition.codes) if not at_a_site or nearest(table, unused)]
        require_known(f"{key}.codes", suspect, records, "a table of `records`")
        others = [other for other in stated(conditions) if other != name]
        require_known(f"{key}.unless", condition.unless, others, "another condition")


def used_by(dates: Dates | None, conditions: Conditions) -> dict[str, Condition]:
    """The conditions that the dates name, and those that these depend on through `unless`."""
    if dates is None:
        return {}
    names = [*dates.diagnosis, *dates.event, *dates.death, dates.recruitment or "", *dates.end]
    known = stated(conditions)
    needed = [name for name in dict.fromkeys(names) if name in known]
    for name in needed:
        needed += [other for other in known[name].unless if other not in needed]
    return {name: condition for name, condition in known.items() if name in needed}


def codes_at_site(condition: Condition, records: RecordTables) -> dict[str, list[str]]:
    """A condition's patterns in the tables that this site has."""
    return {table: typed for table, typed in stated(condition.codes).items() if records.get(table)}


def outcome_names(dates: Dates | None, conditions: Conditions) -> dict[str, list[str]]:
    """The conditions of the diagnosis and of the event. A column's name is the site's own, and is left out."""
    if dates is None or not used_by(dates, conditions):
        return {}
    roles = {"diagnosis": dates.diagnosis, "event": dates.event}
    shared = {name: name for name in stated(conditions)} | dict.fromkeys(dates.death, DEATH)
    return {
        role: sorted({shared[name] for name in names}) if set(names) <= set(shared) else []
        for role, names in roles.items()
    }


def label_of(names: Sequence[str], conditions: Conditions) -> str | None:
    """'Stroke or heart failure', if every name is that of a condition with a label."""
    labels = [condition.label if (condition := conditions.get(name)) else None for name in names]
    first, *others = list(filter(None, labels)) or [""]
    return " or ".join([first, *map(mid_sentence, others)]) if all(labels) and first else None


def released_definitions(used: Mapping[str, Condition], records: RecordTables) -> list[dict[str, Any]]:
    """For the report: a row for each condition and table. Of the tables it has only the names."""
    return [
        {
            "condition": name,
            "label": condition.label or name,
            "table": table,
            "exact": all(map(stated(records)[table].is_exact, stated(records)[table].code)),
            "codes": [pattern.text for pattern in parse_patterns(typed)],
            "except": [pattern.text for pattern in parse_patterns(condition.except_)],
            "unless": [mid_sentence(used[other].label or other) for other in condition.unless],
        }
        for name, condition in used.items()
        for table, typed in codes_at_site(condition, records).items()
    ]
