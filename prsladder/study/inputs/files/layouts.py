"""The layouts of genetic tools and biobanks, each turned into a table with one column per variable."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.column import BLANKS, Column, Mask, as_mask, matches
from prsladder.study.inputs.files.numbers import as_numbers, numeric_cells
from prsladder.study.inputs.files.source import Batch, OpenedFile, plain_name, positions_of
from prsladder.study.inputs.files.table import InputTable, reading
from prsladder.study.plan.mapping import Filter

# pgsc_calc's scores adjusted for ancestry, best first. It can write these columns and leave them empty.
ADJUSTED_VALUES = ["Z_norm2", "Z_norm1", "Z_MostSimilarPop"]


def without_reference_panel(table: InputTable) -> InputTable:
    """pgsc_calc lists its reference panel beside the biobank's persons."""
    if "sampleset" not in map(plain_name, table.source.header):
        return table
    own = table.spec.filters.get("sampleset", Filter())
    rule = own.model_copy(update={"exclude": [*own.exclude, "reference"]})
    filters = table.spec.filters | {"sampleset": rule}
    return replace(table, spec=table.spec.model_copy(update={"filters": filters}))


def one_column_per_variable(table: InputTable, wanted: Collection[str]) -> InputTable:
    names, table = set(map(plain_name, table.source.header)), without_reference_panel(table)
    if is_long(table.source):
        table = _widened(table, [*wanted, *table.spec.rename])
    if "in_regression" in names:
        warn(
            "A score comes from PRSice's .best file. If its threshold was tuned on these persons, "
            "its performance here is too high, and the bootstrap cannot correct that."
        )
    for name, prefix in table.spec.split.items():
        table = _with_parts(table, table.position(name, "split"), prefix)
    return table


def is_long(source: OpenedFile) -> bool:
    names = set(map(plain_name, source.header))
    return {"pgs", "sampleset"} <= names or {"pgs", "sum", "iid"} <= names


def is_plink(header: list[str]) -> bool:
    return header[0] == "#IID" or list(map(plain_name, header[:2])) == ["fid", "iid"]


def plink_missing(column: Column, header: list[str], codes_stated: bool) -> Mask:
    """PLINK's phenotype and covariate files write -9 or NONE for a missing value, and 0 for an unknown sex."""
    if column.context.delimiter not in (" ", "\t") or not is_plink(header):
        return np.zeros(len(column.cells), bool)
    missing = matches(column.cells, "NONE")
    if plain_name(column.name) == "sex" and column.is_in(["2"]).any():
        missing |= column.is_in(["0"])
    if not (nines := matches(column.cells, r"-9(\.0*)?")).any():
        return missing
    others = as_numbers(column.blanked(nines | ~numeric_cells(column)))
    if not (np.abs(others + 9) <= 1).any():
        return missing | nines
    if codes_stated:
        return missing
    raise DataError(
        f"{column.where} has -9, PLINK's code for a missing value, beside real values near -9. "
        f"Say which it is with `missing: {{{column.name}: [-9]}}` or `missing: {{{column.name}: []}}`."
    )


def _widened(table: InputTable, wanted: Collection[str]) -> InputTable:
    """pgsc_calc's row per person and score, as a column per score. Only wanted scores are kept in memory."""
    plain = set(map(plain_name, wanted))
    scores: dict[str, None] = {}

    def is_wanted(batch: Batch) -> Mask:
        scores.update(dict.fromkeys(batch[1].unique().to_pylist()))
        kept = pa.array([score for score in scores if plain_name(score) in plain], pa.string())
        return as_mask(pc.is_in(batch[1], kept))

    present = [name for name in [*ADJUSTED_VALUES, "SUM"] if positions_of(name, table.source.header)]
    choices = [table.spec.value] if table.spec.value else present or ["SUM"]
    positions = [table.position("PGS", "file"), *(table.position(name, "value") for name in choices)]
    ids, names, *candidates = table.read(positions, is_wanted)
    if not scores:
        raise DataError(f"'{table.name}' has a header but no rows. Check the file.")
    persons = ids.unique()
    header = [table.source.header[table.id_position], *filter(None, scores)]

    def cells_of(score: str) -> pa.Array:
        rows = pc.equal(names, score)
        require_unique(table, ids.filter(rows), "Keep one sample set with `filters: {sampleset: NAME}`.")
        for choice, values in zip(choices, candidates, strict=True):
            if not table.column(0, values.filter(rows), []).without(BLANKS).blank.all():
                if choice in ADJUSTED_VALUES and not table.spec.value:
                    warn(
                        f"Scores are read from pgsc_calc's {choice}, which is adjusted for ancestry. "
                        "`value: SUM` beside `file:` reads the raw sums."
                    )
                break
        return values.filter(rows).take(pc.index_in(persons, ids.filter(rows)))

    def read(positions: list[int]) -> Iterator[Batch]:
        yield [cells_of(header[position]) if position else persons for position in positions]

    spec = table.spec.model_copy(update={"filters": {}})
    return InputTable(spec, OpenedFile(header, read, table.source.delimiter), 0)


def _with_parts(table: InputTable, position: int, prefix: str) -> InputTable:
    """Add a column for each part of a list that sits in one cell, such as `[0.1, -0.2]`."""
    source, width = table.source, len(table.source.header)

    def lists(cells: pa.Array) -> pa.Array:
        return pc.split_pattern_regex(pc.utf8_trim(cells.fill_null(""), "[]() "), r"\s*,\s*|\s+")

    def part(cells: pa.Array, k: int) -> pa.Array:
        return pc.binary_join(pc.list_slice(lists(cells), k, k + 1), "")

    def read(positions: list[int]) -> Iterator[Batch]:
        for batch in source.read([k if k < width else position for k in positions]):
            yield [
                part(cells, k - width) if k >= width else cells
                for k, cells in zip(positions, batch, strict=True)
            ]

    with reading(table.spec):
        first = next(source.read([position]), [pa.array([], pa.string())])[0]
    n_parts = pc.max(pc.list_value_length(lists(first))).as_py() or 0
    header = [*source.header, *(f"{prefix}{k + 1}" for k in range(n_parts))]
    return replace(table, source=replace(source, header=header, read=read))


def require_unique(table: InputTable, ids: pa.Array, remedy: str) -> None:
    counts = ids.value_counts()
    if len(counts) < len(ids):
        repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        public = f"'{table.name}' has a duplicate id: a person is in more than one row. {remedy}"
        raise DataError(f"{public} {len(repeated)} ids repeat, such as {repeated[:5].to_pylist()}.", public)
