"""A site's files, read and joined on the id once for all the analyses of a study."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from prsladder.errors import warn
from prsladder.study.inputs.conditions import Conditions, PatternCount
from prsladder.study.inputs.files.column import Column, Rows
from prsladder.study.inputs.files.dates import as_days
from prsladder.study.inputs.files.ids import check_match, positions_among
from prsladder.study.inputs.files.layouts import one_column_per_variable
from prsladder.study.inputs.files.loaded import ColumnUse, LoadedFile, locate
from prsladder.study.inputs.files.table import open_table
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.person_records import PersonRecords
from prsladder.study.inputs.variables import Variables, require_names_are_used
from prsladder.study.plan.mapping import DataFile
from prsladder.study.plan.parameters import Parameters


def read_biobank(plans: Sequence[Parameters]) -> "Biobank":
    """Read every column that any of the plans needs, in one pass over each file.

    Faults of the files, and names that are in no file, are raised here. So are the warnings about the files,
    which concern every analysis. What concerns one analysis's persons is left to `read_inputs`.
    """
    variables = [Variables(plan) for plan in plans]
    biobank = Biobank(variables)
    for each in variables:
        biobank.joined(each)
    return biobank


class Biobank:
    """The files in memory. Plans that agree on a file, a join or a column's missing codes share that work."""

    def __init__(self, plans: Sequence[Variables]) -> None:
        self._wanted = {name for plan in plans for name in plan.columns}
        self._files: dict[tuple[str, str], LoadedFile] = {}
        self._rows, self._check_match = cache(_rows), cache(_check_match)
        self._column, self._records = cache(self._joined_column), cache(_records)
        positions = defaultdict(set)
        for plan in plans:
            for file, position in self._locate(plan)[1].values():
                positions[file].add(position)
        require_names_are_used(plans, [name for file in self._files.values() for name in file.header])
        for file in self._files.values():
            file.load(positions[file])
        self._conditions = Conditions([plan.parameters for plan in plans])

    def joined(self, plan: Variables) -> Joined:
        """The persons are those of the file that holds the plan's first column of follow-up, in its order."""
        files, located = self._locate(plan)
        for file in files:  # a model from another site can need a covariate that the plan did not name
            file.load([position for holder, position in located.values() if holder is file])
        main = self._persons_file(plan)
        for k, file in enumerate(files):
            if file is not main:
                self._check_match(main, file, k + 1, any(file is holder for holder, _ in located.values()))
        columns, parameters = {}, plan.parameters
        records = {
            name: self._conditions.records(parameters, name, main)
            for name in parameters.used_conditions
            if name in plan.follow_up
        }
        for name, (file, position) in located.items():
            arguments = main, file, name, position, plan.columns[name]
            if file.table.spec.records:
                records[name] = self._records(*arguments)
            else:
                columns[name] = self._column(*arguments)
        if (id_name := plan.parameters.cohort.id) in plan.columns:
            columns[id_name] = main.table.column(main.table.id_position, main.ids, [])
        return Joined(
            all_ids=main.ids,
            columns=columns,
            records=records,
            file_sizes=[len(file.ids) for file in files],
            in_file=[self._rows(main, file) >= 0 for file in files],
            rows=np.arange(len(main.ids)),
        )

    def pattern_counts(self, plan: Variables) -> list[PatternCount]:
        return self._conditions.pattern_counts(plan.parameters, self._persons_file(plan))

    def _persons_file(self, plan: Variables) -> LoadedFile:
        files, located = self._locate(plan)
        return located[plan.anchor][0] if plan.anchor in located else files[0]

    def _locate(self, plan: Variables) -> tuple[list[LoadedFile], dict[str, tuple[LoadedFile, int]]]:
        id_name = plan.parameters.cohort.id
        files = [self._file(spec, id_name) for spec in plan.parameters.data]
        in_no_file = {id_name, *(set(plan.parameters.used_conditions) & set(plan.follow_up))}
        return files, locate(
            files, {name: use for name, use in plan.columns.items() if name not in in_no_file}
        )

    def _file(self, spec: DataFile, id_name: str) -> LoadedFile:
        if (key := (spec.model_dump_json(), id_name)) not in self._files:
            table = one_column_per_variable(open_table(spec, id_name, self._wanted), self._wanted)
            self._files[key] = LoadedFile(table)
        return self._files[key]

    def _joined_column(
        self, main: LoadedFile, file: LoadedFile, name: str, position: int, use: ColumnUse
    ) -> Column:
        column = file.column(name, position, use)
        return column if file is main else column.take(self._rows(main, file))


def _rows(main: LoadedFile, file: LoadedFile) -> Rows:
    return positions_among(main.ids, file.ids)


def _check_match(main: LoadedFile, file: LoadedFile, number: int, is_used: bool) -> None:
    check_match(main.table.name, main.ids, file.table.name, file.ids, f"data file {number}")
    if file.table.spec.filters and not is_used:
        warn(
            f"The `filters` of data file {number} had no effect: the study uses none of its columns. "
            "To select persons, move them to the top level."
        )


def _records(main: LoadedFile, file: LoadedFile, name: str, position: int, use: ColumnUse) -> PersonRecords:
    column = file.column(name, position, use)
    days = as_days(column)
    # A blank is a record with no date, but a code of `missing` says that nothing happened.
    kept = ~np.isnan(days) | file.column(name, position, ColumnUse(use.key)).blank
    return PersonRecords.matched(column.where, file.row_ids.filter(kept), days[kept], main.ids)
