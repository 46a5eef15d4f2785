"""Finding each needed column among the files, and joining the files on the id."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prsladder.arguments import nearest, quoted
from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.column import BLANKS, Column, as_mask, matches
from prsladder.study.inputs.files.dates import as_days
from prsladder.study.inputs.files.layouts import in_usual_layout, plink_missing, require_unique
from prsladder.study.inputs.files.source import positions_of
from prsladder.study.inputs.files.table import UNDECODED, Table, open_table, other_encoding, renamed_header
from prsladder.study.plan.mapping import DataFile

LEAST_MATCH = 0.1  # of the persons in the smaller of two files
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Need:
    """What the parameters file says of a column that it uses."""

    key: str
    missing: list[str] | None = None
    literal: Collection[str] = ()  # codes that are values here, though they look blank, such as NA
    optional: bool = False


@dataclass(frozen=True)
class Joined:
    """The persons, their columns, and for each file its size and each person's row in it (-1 for none)."""

    ids: pa.Array
    columns: dict[str, Column]
    file_sizes: list[int]
    file_rows: list[Rows]

    def take(self, rows: Rows) -> "Joined":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Joined(
            self.ids.take(rows), columns, self.file_sizes, [found[rows] for found in self.file_rows]
        )


def join_files(specs: list[DataFile], id_name: str, needs: Mapping[str, Need], anchor: str) -> Joined:
    """The persons are those of the file that holds the column `anchor`, in its order."""
    tables = [in_usual_layout(open_table(spec, id_name, needs), needs) for spec in specs]
    places = _located(tables, {name: need for name, need in needs.items() if name != id_name})
    read = [
        _persons(table, {name: at for name, (file, at) in places.items() if file == k}, needs)
        for k, table in enumerate(tables)
    ]
    main = places[anchor][0] if anchor in places else 0
    ids = read[main][0]
    columns: dict[str, Column] = {}
    file_rows = []
    for k, (file_ids, file_columns) in enumerate(read):
        rows = pc.index_in(ids, file_ids).fill_null(-1).to_numpy().astype(np.intp)
        if k != main:
            _check_match(tables[main], ids, tables[k], file_ids, rows, f"file {k + 1}")
            if specs[k].filters and not file_columns:
                warn(
                    f"The `filters` of data file {k + 1} had no effect: the study uses none of its columns. "
                    "To select persons, move them to the top level."
                )
        columns |= {name: column.take(rows) for name, column in file_columns.items()}
        file_rows.append(rows)
    if id_name in needs:
        columns[id_name] = tables[main].column(tables[main].id_position, ids, [])
    return Joined(ids, columns, [len(file_ids) for file_ids, _ in read], file_rows)


def _located(tables: list[Table], needs: Mapping[str, Need]) -> dict[str, tuple[int, int]]:
    """The file and position of each needed column."""
    headers = [renamed_header(table, table.spec.rename) for table in tables]
    names = [name for header in headers for name in header]
    places = [(k, position) for k, header in enumerate(headers) for position in range(len(header))]
    located = {}
    for name, need in needs.items():
        found = [places[k] for k in positions_of(name, names)]
        if len(found) > 1:
            files = quoted(dict.fromkeys(tables[k].name for k, _ in found))
            raise DataError(
                f"Column '{name}' (`{need.key}`) is there more than once, in {files}. "
                "Rename the one that you do not want, in the file or with `rename:` beside `file:`."
            )
        if found:
            located[name] = found[0]
        elif not need.optional:
            for table in tables:
                if not name.isascii() and UNDECODED in "".join(table.source.header):
                    raise other_encoding(table.spec)
            raise DataError(
                f"Column '{name}' (`{need.key}`) is not in {quoted(table.name for table in tables)}."
                f"{nearest(name, names)} Correct the name, or add the file that holds it to `data`."
            )
    return located


def _persons(
    table: Table, positions: dict[str, int], needs: Mapping[str, Need]
) -> tuple[pa.Array, dict[str, Column]]:
    """A file's ids, each once, and its needed columns."""
    ids, *cells = table.read(list(positions.values()))
    if not len(ids):
        after = " that pass its `filters`" if table.spec.filters else ""
        raise DataError(f"'{table.name}' has a header but no rows{after}. Check the file.")
    if matches(ids, r"|NA").any():
        raise DataError(
            f"'{table.name}' has a row with no id in column '{table.source.header[table.id_position]}'. "
            "Fill it in, or remove the row."
        )
    ids = _whole_numbers(ids)
    columns = {}
    for (name, position), values in zip(positions.items(), cells, strict=True):
        need = needs[name]
        column = replace(table.column(position, values, cells), name=name)
        column = column.without(set(BLANKS) - {code.lower() for code in need.literal})
        column = column.blanked(column.is_in(need.missing or ()))
        if need.missing != []:
            coded = plink_missing(column, table.source.header, bool(need.missing))
            column = column.blanked(coded & ~column.is_in(need.literal))
        columns[name] = column
    if table.spec.records:
        return ids.unique(), {name: _earliest(column, ids) for name, column in columns.items()}
    require_unique(
        table, ids, "Keep one row for each. For dated records, add `records: true` beside `file:`."
    )
    return ids, columns


def _whole_numbers(ids: pa.Array) -> pa.Array:
    """Numeric ids that a tool held as decimals: pandas writes 42.0, and R writes 2000000 as 2e+06."""
    if matches(ids, r"\d+[.,]0+").all():
        return pc.replace_substring_regex(ids, r"[.,]0+$", "")
    rounded = matches(ids, r"[1-9](\.\d*[1-9])?e\+(0\d|1[0-4])")
    if rounded.any() and (rounded | matches(ids, r"-?[1-9]\d*")).all():
        digits = [f"{float(text):.15g}" for text in ids.filter(rounded).to_pylist()]
        return pc.replace_with_mask(ids, rounded, pa.array(digits))
    return ids


def _earliest(column: Column, ids: pa.Array) -> Column:
    """Each person's earliest date, in the order of `ids.unique()`."""
    person = ids.dictionary_encode().indices.to_numpy()
    order = np.lexsort((as_days(column), person))
    return column.take(order[~pd.Index(person[order]).duplicated()])


def _check_match(
    main: Table, ids: pa.Array, table: Table, file_ids: pa.Array, rows: Rows, label: str
) -> None:
    n_matched = int((rows >= 0).sum())
    unmatched = ids.filter(rows < 0), file_ids.filter(~as_mask(pc.is_in(file_ids, ids)))
    alike = pc.any(pc.is_in(*map(_loosely, unmatched))).as_py()
    cause = "differ only in leading zeros, letter case or a closing .0, which makes them different persons"
    examples = f" Unmatched ids: {unmatched[0][:3].to_pylist()} and {unmatched[1][:3].to_pylist()}."
    if n_matched < LEAST_MATCH * min(len(ids), len(file_ids)):
        remedy = (
            f"Their ids {cause}. Save them alike."
            if alike
            else "Check that their id columns hold the same ids."
        )
        public = f"Hardly any id of '{table.name}' matches one of '{main.name}'. {remedy}"
        raise DataError(f"{public} {n_matched} match.{examples}", public)
    if alike:
        public = f"Some ids of data {label} were not joined to ids of the cohort that {cause}."
        warn(public + examples, public)


def _loosely(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+|\.0$", "")
