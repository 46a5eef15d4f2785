"""Result tables as CSV files that open safely in a spreadsheet and read back unchanged."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_float_dtype, is_numeric_dtype

from prsladder.specification import join_names

# What a spreadsheet would run. A leading apostrophe is marked too, so that reading can take one off.
FORMULA = re.compile(r"(?![+-]?[\d.]+(e[+-]?\d+)?\Z)\s*[=+\-@']", re.IGNORECASE)
TYPES = {
    "boolean": "boolean",
    "integer": "integer",
    "floating": "number",
    "mixed-integer-float": "number",
}


def column_types(frame: pd.DataFrame) -> dict[str, str]:
    return {name: TYPES.get(infer_dtype(column), "text") for name, column in frame.items()}


def csv_text(frame: pd.DataFrame) -> str:
    return csv_parts(frame, None)[0]


def csv_parts(frame: pd.DataFrame, max_rows: int | None) -> list[str]:
    """Each with the header, and with it at most `max_rows` long."""
    header = [_cell(name) for name in frame]
    rows = list(zip(*(_cells(column) for _, column in frame.items()), strict=True))
    step = max_rows - 1 if max_rows else len(rows) + 1
    parts = []
    for start in range(0, max(len(rows), 1), step):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([header, *rows[start : start + step]])
        parts.append(text.getvalue())
    return parts


def read_result(parts: Sequence[Path], types: Mapping[str, str]) -> pd.DataFrame:
    rows = []
    for path in parts:
        with path.open(encoding="utf-8", newline="") as file:
            header, *more = csv.reader(file)
        rows += more
    columns = zip(types.items(), zip(*rows, strict=True) if rows else [()] * len(header), strict=True)
    return pd.DataFrame({name: _column(name, kind, cells) for (name, kind), cells in columns})


def _cells(column: pd.Series) -> list[Any]:
    if not is_numeric_dtype(column):
        return [_cell(value) for value in column.tolist()]
    values = column.to_numpy(object, na_value=None).tolist()
    # Counts, which hidden cells turn into floats.
    if is_float_dtype(column) and all(
        value is None or (abs(value) < 2**53 and not value % 1) for value in values
    ):
        return [None if value is None else int(value) for value in values]
    return values


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    if isinstance(value, list | tuple):
        return _cell(join_names(map(str, value)))
    return "" if pd.isna(value) else str(value).removesuffix(".0")


def _column(name: str, kind: str, cells: Sequence[str]) -> pd.Series | np.ndarray:
    complete = all(cells)
    if kind == "text":
        empty = "" if name in ("rounded", "suppressed") else None
        return pd.Series([cell.removeprefix("'") if cell else empty for cell in cells], dtype=object)
    if kind == "boolean":
        values = [cell == "True" if cell else None for cell in cells]
        return pd.Series(values, dtype=bool if complete else "boolean")
    numbers = np.array([float(cell or "nan") for cell in cells])
    return numbers.astype("int64") if kind == "integer" and complete else numbers
