"""Parquet, workbooks, and the files of Stata, SAS and SPSS, read as the text that a CSV would hold."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, CellError

from prsladder.arguments import nearest, quoted
from prsladder.errors import DataError
from prsladder.study.inputs.files.source import Batch, OpenedFile, header_rank
from prsladder.study.plan import limits
from prsladder.study.plan.mapping import DataFile

PARQUET = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
READSTAT = {".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav"}
# Stata's and SAS's display formats of a day, of which pyreadstat lists only some.
DAY_FORMAT = re.compile(r"%-?t?d.*|(WORDDAT[EX]|WEEKDAT[EX]|EURDFD[DE]|NLDATE|MONYY|YYMON)\d*\.?")


def open_parquet(path: Path) -> OpenedFile:
    from pyarrow import dataset

    parts = dataset.dataset(path, format="parquet", partitioning="hive")
    header = parts.schema.names

    def read(positions: list[int]) -> Iterator[Batch]:
        names = [header[position] for position in positions]
        for batch in parts.to_batches(columns=list(dict.fromkeys(names))):
            yield [_as_text(batch[name]) for name in names]

    return OpenedFile(header, read)


def open_workbook(spec: DataFile, wanted: Collection[str]) -> OpenedFile:
    book = CalamineWorkbook.from_path(spec.file)
    if spec.sheet and spec.sheet not in book.sheet_names:
        raise DataError(
            f"'{spec.file.name}' has no sheet '{spec.sheet}'.{nearest(spec.sheet, book.sheet_names)} "
            f"Its sheets are {quoted(book.sheet_names)}."
        )
    names = [spec.sheet] if spec.sheet else book.sheet_names
    loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheets = {sheet.name: sheet.to_python(preserve_errors=True) for sheet in loaded if sheet.height}
    if not sheets:
        raise DataError(f"'{spec.file.name}' is empty. Export it again.")
    ranks = {
        name: [header_rank(list(map(_cell, row)), wanted) for row in rows[: limits.LINES_ABOVE_HEADER + 1]]
        for name, rows in sheets.items()
    }
    sheet = max(ranks, key=lambda name: max(ranks[name]))
    best = max(ranks[sheet])
    rivals = [name for name in ranks if max(ranks[name])[0] == best[0]]
    if best[0] and len(rivals) > 1:
        raise DataError(
            f"The sheets {quoted(rivals)} of '{spec.file.name}' hold the same columns. "
            "Choose one with `sheet:` beside `file:`."
        )
    header, *rows = sheets[sheet][ranks[sheet].index(best) :]

    def read(positions: list[int]) -> Iterator[Batch]:
        yield [pa.array([_cell(row[position]) for row in rows], pa.string()) for position in positions]

    return OpenedFile([_cell(cell).strip() for cell in header], read)


def open_readstat(spec: DataFile) -> OpenedFile:
    import pyreadstat

    function = getattr(pyreadstat, f"read_{READSTAT[spec.file.suffix.lower()]}")
    reader = partial(function, str(spec.file), encoding=spec.encoding)
    _, about = reader(metadataonly=True)
    header = about.column_names
    days = [form for form in set(about.original_variable_types.values()) if DAY_FORMAT.fullmatch(form or "")]

    def read(positions: list[int]) -> Iterator[Batch]:
        names = [header[position] for position in positions]
        frame, _ = reader(usecols=names, extra_date_formats=days)
        singles = [name for name in names if about.readstat_variable_types[name] == "float"]
        frame = frame.astype({name: "float32" for name in singles if frame[name].dtype == float})
        yield [_as_text(pa.Array.from_pandas(frame[name])) for name in names]

    labels = {
        header.index(name): {_cell(code): label for code, label in codes.items()}
        for name, codes in about.variable_value_labels.items()
    }
    return OpenedFile(header, read, value_labels=labels)


def _cell(value: Any) -> str:
    if isinstance(value, CellError):  # as an empty cell, a failed formula for a date would mean no event
        return value.value
    return "" if pd.isna(value) else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _as_text(values: pa.Array) -> pa.Array:
    """A number becomes the shortest text that reads back as itself; a list, its parts with commas."""
    kind = values.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pc.binary_join(values.cast(pa.list_(pa.string())), ",")
    if pa.types.is_timestamp(kind) and kind.tz:  # in its own zone; pyarrow lacks the zones on some systems
        stamps = values.dictionary_encode()
        return pa.array(stamps.dictionary.to_pandas().astype(str), pa.string()).take(stamps.indices)
    if pa.types.is_floating(kind):  # an id that was stored as a float must not get an exponent
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), float(2**53)))
        digits = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, values.cast(pa.string()))
    return values.cast(pa.string())
