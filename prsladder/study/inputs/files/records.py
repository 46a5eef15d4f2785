"""Long tables of dated codes. Only the rows with a wanted code are kept, so a table of any length fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prsladder.arguments import quoted
from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.codes import CodeColumn
from prsladder.study.inputs.files.column import BLANKS, Mask, as_mask, matches
from prsladder.study.inputs.files.dates import Days, as_days
from prsladder.study.inputs.files.filters import passes
from prsladder.study.inputs.files.ids import checked_ids, whole_numbers
from prsladder.study.inputs.files.source import Batch
from prsladder.study.inputs.files.table import InputTable, open_table, trimmed
from prsladder.study.plan.code_patterns import Pattern
from prsladder.study.plan.conditions import Join, RecordTable

RECORDS_IN_A_JOIN = 8_000_000  # more than this are dated in several passes, which bounds the memory
ROWS_IN_A_BLOCK = 3_000_000
Missing = Sequence[Sequence[str]]  # for each column of dates, the codes that mean none
Narrowing = Callable[[Iterator[Batch]], Iterator[Batch]]


@dataclass(frozen=True)
class Records:
    """The rows of a table that have a wanted code. `days` is NaN for a record with no date."""

    file: str
    ids: pa.Array
    days: Days
    codes: list[CodeColumn]
    first_ids: pa.Array  # of the table's first rows, whatever their codes

    def rows_with(self, patterns: Sequence[Pattern], excepted: Sequence[Pattern] = ()) -> Mask:
        return np.logical_or.reduce([column.rows_with(patterns, excepted) for column in self.codes])


def read_records(spec: RecordTable, id_name: str, patterns: Sequence[Pattern], missing: Missing) -> Records:
    join = spec.joined_file()
    others = list(join.by) if join else spec.date
    table = open_table(spec, id_name, [*spec.code, *others])
    code_positions = [_position(table, name, "code") for name in spec.code]
    positions = [_position(table, name, "join.by" if join else "date", id_name) for name in others]
    first: list[Batch] = []

    def code_columns(cells: Batch) -> list[CodeColumn]:
        return [
            CodeColumn(column, spec.is_exact(name), table.source.value_labels.get(position, {}))
            for name, position, column in zip(spec.code, code_positions, cells, strict=False)
        ]

    def with_wanted_code(batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if not first and len(batch[0]):
                first.append(batch)
            rows = np.logical_or.reduce([column.rows_with(patterns) for column in code_columns(batch[1:])])
            yield [cells.filter(rows) for cells in batch]

    ids, *cells = _read(table, [*code_positions, *positions], with_wanted_code)
    if not first:
        raise DataError(f"'{table.name}' has a header but no rows. Check the file.")
    codes, cells = cells[: len(spec.code)], cells[len(spec.code) :]
    if join:
        days, kept = _joined_days(table, join, cells, spec.date, missing)
        ids, days, codes = ids.filter(kept), days[kept], [column.filter(kept) for column in codes]
    else:
        days = _days(table, positions, cells, first[0][1 + len(codes) :], missing)
    if not len(ids):
        public = "has no record with any of the wanted codes. Check its `code` column and its `filters`."
        warn(f"'{table.name}' {public}", f"A table of `records` {public}")
    if np.isnan(days).any():
        public = (
            "Some records with a wanted code have no date. A person with only such records has the condition at "
            "an unknown time, and is excluded where it is needed. If another column dates them, list both under `date`."
        )
        warn(f"{public} '{table.name}' has {np.isnan(days).sum()} of them.", public)
    first_ids = _comparable(first[0][0].unique()).drop_null()
    return Records(table.name, checked_ids(table, ids), days, code_columns(codes), first_ids)


def _position(table: InputTable, name: str, key: str, id_name: str | None = None) -> int:
    if name == id_name:
        return table.id_position
    old_names = {new: old for old, new in table.spec.rename.items()}
    return table.position(old_names.get(name, name), key)


def _read(table: InputTable, positions: list[int], narrowed: Narrowing) -> Batch:
    """`InputTable.read` of the rows that `narrowed` leaves. The many others are spared its checks."""
    source = replace(table.source, read=lambda wanted: narrowed(table.source.read(wanted)))
    return replace(table, source=source).read(positions)


def _days(table: InputTable, positions: list[int], cells: Batch, first_rows: Batch, missing: Missing) -> Days:
    """The earliest date of each row. The file's first rows help to show whether the day comes first."""
    examples = [column.fill_null("").unique() for column in (*first_rows, *cells)]
    days = []
    for position, column_cells, codes in zip(positions, cells, missing, strict=True):
        encoded = column_cells.dictionary_encode()
        column = table.column(position, encoded.dictionary, examples).without(BLANKS)
        column = replace(column.blanked(column.is_in(codes)), missing=tuple(codes))
        days.append(as_days(column)[encoded.indices.to_numpy()])
    # One column's placeholder must not outweigh another's real date of the same record.
    real: Days = np.fmin.reduce(np.where(np.isfinite(days), days, np.nan))
    either: Days = np.fmin.reduce(days)
    return np.where(np.isnan(real), either, real)


def _joined_days(
    records: InputTable, join: Join, keys: Batch, dates: list[str], missing: Missing
) -> tuple[Days, Mask]:
    """Each record's date from the joined table, and whether it passes that table's filters."""
    by = list(join.by.values())
    unfiltered = join.model_copy(update={"filters": {}})
    table = open_table(unfiltered, by[0], [*by, *dates, *join.filters])
    positions = [_position(table, name, "join.by") for name in by[1:]]
    date_positions = [_position(table, name, "date") for name in dates]
    rules = {table.position(name, "filters"): rule for name, rule in join.filters.items()}
    n = len(keys[0])
    days, kept, found = np.full(n, np.nan), np.ones(n, bool), np.zeros(n, bool)
    for start in range(0, n, RECORDS_IN_A_JOIN):
        wanted = _key_table([cells.slice(start, RECORDS_IN_A_JOIN) for cells in keys])
        first: list[Batch] = []
        cells = _read(table, [*positions, *date_positions, *rules], _with_keys(wanted, first))
        own_keys, dated, filtered = cells[: len(by)], cells[len(by) :][: len(dates)], cells[-len(rules) :]
        own_days = _days(table, date_positions, dated, first[0][len(by) :] if first else [], missing)
        passing = np.ones(len(own_days), bool)
        for (position, rule), column in zip(rules.items(), filtered, strict=False):
            passing &= passes(table.column(position, column, cells).without(BLANKS), rule)
        record, row = _pairs(wanted, _key_table(own_keys))
        record = record + start
        found[record], kept[record] = True, False
        record, row = record[passing[row]], row[passing[row]]
        days[record], kept[record] = own_days[row], True
        if not np.array_equal(days[record], own_days[row], equal_nan=True):
            raise DataError(
                f"'{table.name}' has several dates for one record of '{records.name}'. "
                f"Add the column that tells its rows apart to `join.by`, which has {quoted(by)}."
            )
    if found.sum() < n / 2:
        raise DataError(
            f"Most records of '{records.name}' have no row in '{table.name}'. "
            f"Check that {quoted(by)} of `join.by` hold the same values in both, "
            "with no exponents or marks for thousands."
        )
    return days, kept


def _with_keys(wanted: pa.Table, first: list[Batch]) -> Narrowing:
    """Keeps the rows whose first columns are among `wanted`, and leaves the very first batch in `first`."""
    n_keys, wanted = wanted.num_columns, wanted.drop_null()
    # Whole numbers join twice as fast as text. That they also let 07 pass for 7 does no harm, as `_pairs` is exact.
    numeric = all(_as_integers(column).null_count == 0 for column in wanted.columns)
    names = [f"key {k}" for k in range(n_keys)]

    def keys_of(table: pa.Table) -> list[pa.ChunkedArray]:
        return [_as_integers(column) if numeric else column for column in table.columns[:n_keys]]

    def semi_join(block: list[Batch]) -> Batch:
        rows = pa.concat_tables(pa.table(batch, [str(k) for k in range(len(batch))]) for batch in block)
        keyed = pa.table([*keys_of(rows), *rows.columns], [*names, *rows.column_names])
        found = keyed.join(pa.table(keys_of(wanted), names), names, join_type="left semi", use_threads=False)
        return [found[name].combine_chunks() for name in rows.column_names]

    def narrowed(batches: Iterator[Batch]) -> Iterator[Batch]:
        # Each join hashes `wanted` anew. Blocks that are at least as long keep the time in proportion.
        block: list[Batch] = []
        for batch in batches:
            if not first:
                first.append(batch)
            block.append([*map(_comparable, batch[:n_keys]), *batch[n_keys:]])
            if sum(len(held[0]) for held in block) > max(ROWS_IN_A_BLOCK, 2 * len(wanted)):
                yield semi_join(block)
                block = []
        if block:
            yield semi_join(block)

    return narrowed


def _as_integers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null for a cell that is not a whole number."""
    fits = pc.and_(pc.ascii_is_decimal(cells), pc.less(pc.binary_length(cells), 19))
    return (cells if pc.all(fits).as_py() else pc.if_else(fits, cells, None)).cast(pa.int64())


def _key_table(keys: Batch) -> pa.Table:
    return pa.table([_comparable(cells) for cells in keys], [str(k) for k in range(len(keys))])


def _pairs(records: pa.Table, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The positions of every record and row that have the same keys."""
    numbered = [
        table.append_column(name, pa.array(np.arange(len(table))))
        for name, table in (("record", records), ("row", rows))
    ]
    pairs = numbered[0].join(numbered[1], records.column_names, join_type="inner", use_threads=False)
    return pairs["record"].to_numpy(), pairs["row"].to_numpy()


def _comparable(cells: pa.Array) -> pa.Array:
    """Keys in the form in which ids are compared. A blank one is null, and so joins nothing."""
    if as_mask(pc.ascii_is_decimal(cells)).all():  # most are plain digits
        return cells
    encoded = cells.dictionary_encode()
    keys = trimmed(encoded.dictionary)
    numbers = matches(keys, r"-?\d[\d.,]*(e\+\d+)?")  # not a blank, or a repeated header
    keys = pc.replace_with_mask(keys, numbers, whole_numbers(keys.filter(numbers)))
    return pc.if_else(pc.is_in(pc.utf8_lower(keys), pa.array(BLANKS)), None, keys).take(encoded.indices)
