"""Result tables as CSV files that open safely in a spreadsheet and read back unchanged."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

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
    cells = pd.DataFrame({_cell(name): _cells(column) for name, column in frame.items()})
    step = max_rows - 1 if max_rows else len(cells) + 1
    starts = range(0, max(len(cells), 1), step)
    return [cells.iloc[start : start + step].to_csv(index=False, lineterminator="\n") for start in starts]


def read_result(parts: Sequence[Path], types: Mapping[str, str]) -> pd.DataFrame:
    text = pd.concat(
        pd.read_csv(path, dtype=object, keep_default_na=False, skip_blank_lines=False, encoding="utf-8")
        for path in parts
    )
    columns = zip(types.items(), text.to_numpy().T, strict=True)
    return pd.DataFrame({name: _column(name, kind, cells) for (name, kind), cells in columns})


def _cells(column: pd.Series) -> pd.Series:
    if not is_numeric_dtype(column):
        return column.astype(object).map(_cell)
    filled = column.dropna()
    if is_float_dtype(column) and (filled.abs() < 2**53).all() and (filled == filled.round()).all():
        return column.astype("Int64")  # counts, which hidden cells turn into floats
    return column


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        value = join_names(map(str, value))
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return str(value).removesuffix(".0")


def _column(name: str, kind: str, cells: Any) -> pd.Series:
    complete = all(cells)
    if kind == "text":
        empty = "" if name in ("rounded", "suppressed") else None
        return pd.Series([cell.removeprefix("'") if cell else empty for cell in cells], dtype=object)
    if kind == "boolean":
        values = [cell == "True" if cell else None for cell in cells]
        return pd.Series(values, dtype=bool if complete else "boolean")
    numbers = pd.Series([float(cell or "nan") for cell in cells], dtype=float)
    return numbers.astype("int64") if kind == "integer" and complete else numbers
