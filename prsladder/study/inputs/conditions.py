"""Who has each condition, and when: its patterns applied to the tables of records."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat

import numpy as np
import pyarrow as pa

from prsladder.errors import InputError
from prsladder.study.inputs.files.column import Rows
from prsladder.study.inputs.files.dates import Days
from prsladder.study.inputs.files.ids import check_match, positions_among
from prsladder.study.inputs.files.loaded import LoadedFile
from prsladder.study.inputs.files.records import Records, read_records
from prsladder.study.inputs.person_records import PersonRecords
from prsladder.study.plan.code_patterns import Pattern, parse_patterns
from prsladder.study.plan.conditions import RecordTable, codes_at_site, stated
from prsladder.study.plan.parameters import Parameters

# Only some of a long table's ids are kept, and the persons may be a small part of its biobank.
LEAST_MATCH = 0.01


@dataclass(frozen=True)
class PatternCount:
    """The exact number of persons with a code that one pattern matches."""

    condition: str
    table: str
    pattern: str
    excepted: bool
    n: int


class Conditions:
    """The conditions that some plans use. Each table is read once, for the codes of all of them."""

    def __init__(self, plans: Sequence[Parameters]) -> None:
        patterns: dict[str, list[Pattern]] = defaultdict(list)
        readers = {}
        for plan in plans:
            for name, condition in plan.used_conditions.items():
                if not (codes := codes_at_site(condition, plan.records)):
                    raise InputError(
                        f"The condition '{name}' has no codes for any table of `records`. "
                        "Add them, or remove the endpoints that need it."
                    )
                for table, typed in codes.items():
                    patterns[key := _table_key(plan, table)] += parse_patterns(typed)
                    readers[key] = plan, stated(plan.records)[table]
        self._tables = {
            key: read_records(spec, plan.cohort.id, list(dict.fromkeys(patterns[key])), _no_date(plan, spec))
            for key, (plan, spec) in readers.items()
        }
        self._persons = cache(self._persons_of_records)
        self._found: dict[tuple, PersonRecords] = {}
        self._counts: dict[tuple, list[PatternCount]] = {}

    def records(self, plan: Parameters, name: str, persons: LoadedFile) -> PersonRecords:
        """Every record of a condition, for the persons of one file."""
        key = name, *_definitions(plan, persons)
        if key not in self._found:
            person, days = self._with(plan, name, persons, ignored=[])
            self._found[key] = PersonRecords(f"The condition '{name}'", len(persons.ids), person, days)
        return self._found[key]

    def pattern_counts(self, plan: Parameters, persons: LoadedFile) -> list[PatternCount]:
        if (key := _definitions(plan, persons)) not in self._counts:
            self._counts[key] = list(self._count(plan, persons))
        return self._counts[key]

    def _count(self, plan: Parameters, persons: LoadedFile) -> Iterator[PatternCount]:
        """An excepted pattern is counted among the codes that it takes from its condition."""
        for name, condition in plan.used_conditions.items():
            excepted = parse_patterns(condition.except_)
            for table, typed in codes_at_site(condition, plan.records).items():
                records, person = self._table(plan, table, persons)
                patterns = parse_patterns(typed)
                listed = records.rows_with(patterns) & (person >= 0)
                for pattern, is_excepted in [*zip(patterns, repeat(False)), *zip(excepted, repeat(True))]:
                    rows = listed & records.rows_with([pattern], () if is_excepted else excepted)
                    yield PatternCount(name, table, pattern.text, is_excepted, len(np.unique(person[rows])))

    def _with(
        self, plan: Parameters, name: str, persons: LoadedFile, ignored: Collection[str]
    ) -> tuple[Rows, Days]:
        """With `ignored`, two conditions can each be `unless` the other: one who has both codes has neither."""
        condition = plan.used_conditions[name]
        barred = np.zeros(len(persons.ids), bool)
        for other in set(condition.unless) - set(ignored):
            barred[self._with(plan, other, persons, [*ignored, name])[0]] = True
        parts = []
        for table, typed in codes_at_site(condition, plan.records).items():
            records, person = self._table(plan, table, persons)
            rows = records.rows_with(parse_patterns(typed), parse_patterns(condition.except_))
            rows &= (person >= 0) & ~barred[person]
            parts.append((person[rows], records.days[rows]))
        return np.concatenate([person for person, _ in parts]), np.concatenate([days for _, days in parts])

    def _table(self, plan: Parameters, table: str, persons: LoadedFile) -> tuple[Records, Rows]:
        key = _table_key(plan, table)
        return self._tables[key], self._persons(key, persons)

    def _persons_of_records(self, key: str, persons: LoadedFile) -> Rows:
        records = self._tables[key]
        ids = records.ids.dictionary_encode()
        seen = pa.concat_arrays([records.first_ids, ids.dictionary]).unique()
        check_match(persons.table.name, persons.ids, records.file, seen, "a table of records", LEAST_MATCH)
        return positions_among(ids.dictionary, persons.ids)[ids.indices.to_numpy()]


def _definitions(plan: Parameters, persons: LoadedFile) -> tuple:
    """Plans that agree in this find the same records."""
    return persons, repr(plan.used_conditions), *(_table_key(plan, table) for table in stated(plan.records))


def _table_key(plan: Parameters, table: str) -> str:
    """Plans that agree in this read a table alike."""
    spec = stated(plan.records)[table]
    return repr((spec.model_dump_json(), plan.cohort.id, _no_date(plan, spec)))


def _no_date(plan: Parameters, spec: RecordTable) -> list[list[str]]:
    return [plan.missing.get(name, []) for name in spec.date]
