"""Cells as numbers. One correctly rounded parser serves every format, so their values agree to the bit."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prsladder.study.inputs.files.column import BLANK_QUANTITIES, Column, Mask, as_mask, matches

GAPS = "[ '’\u00a0\u202f\u2009]"


def _grammar(decimal: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{thousands}]|{GAPS})\d{{3}})+"
    return rf"[-+−]?(?:(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+−]?\d+)?|(?i:inf|infinity))"


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def numeric_cells(column: Column) -> Mask:
    return matches(column.cells, "|".join(GRAMMARS.values()))


def as_numbers(column: Column) -> NDArray[np.float64]:
    column = column.without(BLANK_QUANTITIES)
    fits = {mark: matches(column.cells, grammar) | column.blank for mark, grammar in GRAMMARS.items()}
    if (other := ~(fits["."] | fits[","])).any():
        remedy = f"Correct them, or list the codes for a missing value: `missing: {{{column.name}: [...]}}`."
        raise column.refuse("has cells that are not numbers", other, remedy)
    decimal = _decimal_mark(column, fits)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # most columns need no tidying
            return column.cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    cells = pc.replace_substring_regex(column.cells, f"{GAPS}|[{',' if decimal == '.' else '.'}]|^\\+", "")
    cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), ",", ".")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _decimal_mark(column: Column, fits: dict[str, Mask]) -> str:
    """The mark that the column shows. For cells such as 1,234, the one that its file shows."""
    origin = column.origin
    possible = [mark for mark, fit in fits.items() if fit.all()]
    if not possible:
        raise column.refuse("mixes decimal points and decimal commas", ~fits["."], "Use one of them.")
    if len(possible) == 1:
        return possible[0]
    marked = as_mask(pc.match_substring_regex(column.cells, "[.,]"))
    if origin.spec.decimal or not marked.any():
        return origin.spec.decimal or "."
    has_comma = pc.any(pc.match_substring(column.cells, ",")).as_py()
    if origin.delimiter is None and not has_comma:  # a stored number, which this package wrote as text
        return "."
    shown = {mark for cells in origin.columns for mark in _marks_shown(cells)}
    if len(shown) == 1:
        return shown.pop()
    if not shown and origin.delimiter == ";" and has_comma:
        return ","
    if not has_comma and "," not in shown:
        return "."
    remedy = 'Say which the file uses with `decimal: ","` or `decimal: "."` beside `file:`.'
    raise column.refuse("has a mark that could stand for decimals or for thousands", marked, remedy)


def _marks_shown(cells: pa.Array) -> set[str]:
    point, comma = (matches(cells, grammar) for grammar in GRAMMARS.values())
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
