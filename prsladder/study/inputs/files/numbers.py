"""Cells as numbers. One correctly rounded parser serves every format, so their values agree to the bit."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prsladder.study.inputs.files.column import BLANK_QUANTITIES, Column, Mask, as_mask, matches

DIGIT_GROUP_MARKS = "[ '’\u00a0\u202f\u2009]"


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{thousands}]|{DIGIT_GROUP_MARKS})\d{{3}})+"
    return rf"[-+−]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+−]?\d+)?|(?i:inf|infinity))"


NUMBER_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def numeric_cells(column: Column) -> Mask:
    return matches(column.cells, "|".join(NUMBER_PATTERNS.values()))


def plain_numbers(column: Column) -> NDArray[np.float64] | None:
    """The quick way, for a column of plain finite numbers whose points cannot stand for thousands."""
    if _cast not in column.parsed:
        column.parsed[_cast] = _cast(column)
    return column.parsed[_cast]


def _cast(column: Column) -> NDArray[np.float64] | None:
    try:
        column.cells[:100].cast(pa.float64())  # a failing cast of the whole column is slow
        values = column.cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if np.isfinite(values).sum() + column.cells.null_count < len(values):
        return None
    first = column.cells[:1000].drop_null()
    shows_point = not matches(first, NUMBER_PATTERNS[","]).all()
    return values if shows_point or not pc.any(pc.match_substring(column.cells, ".")).as_py() else None


def as_numbers(column: Column) -> NDArray[np.float64]:
    if (plain := plain_numbers(column)) is not None:
        return plain
    column = column.without(BLANK_QUANTITIES)
    if (plain := plain_numbers(column)) is not None:
        return plain
    fits = {mark: matches(column.cells, pattern) | column.blank for mark, pattern in NUMBER_PATTERNS.items()}
    if (other := ~(fits["."] | fits[","])).any():
        remedy = f"Correct them, or list the codes for a missing value: `missing: {{{column.name}: [...]}}`."
        raise column.refuse("has cells that are not numbers", other, remedy)
    decimal = _decimal_mark(column, fits)
    cells = pc.replace_substring_regex(
        column.cells, f"{DIGIT_GROUP_MARKS}|[{',' if decimal == '.' else '.'}]|^\\+", ""
    )
    cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), ",", ".")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _decimal_mark(column: Column, fits: dict[str, Mask]) -> str:
    """The mark that the column shows. For cells such as 1,234, the one that its file shows."""
    context = column.context
    possible = [mark for mark, fit in fits.items() if fit.all()]
    if not possible:
        raise column.refuse("mixes decimal points and decimal commas", ~fits["."], "Use one of them.")
    if len(possible) == 1:
        return possible[0]
    marked = as_mask(pc.match_substring_regex(column.cells, "[.,]"))
    if context.spec.decimal or not marked.any():
        return context.spec.decimal or "."
    has_comma = pc.any(pc.match_substring(column.cells, ",")).as_py()
    if context.delimiter is None and not has_comma:  # a stored number, which this package wrote as text
        return "."
    shown = {mark for cells in context.columns for mark in _marks_shown(cells)}
    if len(shown) == 1:
        return shown.pop()
    if not shown and context.delimiter == ";" and has_comma:
        return ","
    if not has_comma and "," not in shown:
        return "."
    remedy = 'Say which the file uses with `decimal: ","` or `decimal: "."` beside `file:`.'
    raise column.refuse("has a mark that could stand for decimals or for thousands", marked, remedy)


def _marks_shown(cells: pa.Array) -> set[str]:
    point, comma = (matches(cells, pattern) for pattern in NUMBER_PATTERNS.values())
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
