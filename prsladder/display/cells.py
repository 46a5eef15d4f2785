"""Numbers as text: single values for prose, and the columns of a protected frame for a table."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from prsladder.display.table import HIDDEN, Cell, plain

MISSING = "–"
APPROXIMATELY = "≈"


def format_number(value: Any, digits: int = 2, signed: bool = False) -> str:
    """A number with a true minus sign, and with no sign at all when it rounds to zero."""
    if pd.isna(value):
        return MISSING
    value = float(value)
    text = "∞" if np.isinf(value) else format(abs(value), f",.{digits}f" if abs(value) < 1e9 else ".1e")
    if not text.strip("0."):
        return text
    return f"−{text}" if value < 0 else f"+{text}" if signed else text


def format_count(value: Any) -> str:
    return format_number(value, 0)


def format_percent(value: Any, digits: int = 1, signed: bool = False) -> str:
    return MISSING if pd.isna(value) else f"{format_number(100 * value, digits, signed)}%"


def format_p(value: Any) -> str:
    """Two decimals, or three where two would hide a small value or its side of 0.05."""
    if pd.isna(value):
        return MISSING
    if value < 0.001:
        return "<0.001"
    if value > 0.99:
        return ">0.99"
    return f"{value:.3f}" if value < 0.0095 or 0.045 <= value < 0.055 else f"{value:.2f}"


def format_interval(
    estimate: Any, lower: Any, upper: Any, digits: int = 2, percent: bool = False, signed: bool = False
) -> str:
    """An estimate with its interval, or alone when a limit is missing."""
    if pd.isna(estimate):
        return MISSING

    def shown(value: float) -> str:
        return format_number(100 * value if percent else value, digits, signed)

    if pd.isna(lower) or pd.isna(upper):
        return shown(estimate)
    return f"{shown(estimate)} ({shown(lower)} to {shown(upper)})"


def hidden(frame: pd.DataFrame, column: str) -> np.ndarray:
    """For each row, whether disclosure control has hidden this column."""
    return _flagged(frame, column, "suppressed")


def rounded(frame: pd.DataFrame, column: str) -> np.ndarray:
    """For each row, whether this count is rounded to keep it from being subtracted from another."""
    return _flagged(frame, column, "rounded")


def _flagged(frame: pd.DataFrame, column: str, flag: str) -> np.ndarray:
    flags = frame.get(flag, [""] * len(frame))
    return np.array([column in plain(names).split(";") for names in flags], dtype=bool)


def values(frame: pd.DataFrame, column: str) -> np.ndarray:
    """A column as floats: missing where it is hidden, and throughout when the frame lacks it."""
    if column not in frame:
        return np.full(len(frame), np.nan)
    return np.where(hidden(frame, column), np.nan, frame[column].to_numpy(dtype=float, na_value=np.nan))


def formatted(
    frame: pd.DataFrame, column: str, show: Callable[..., str], *others: Iterable[Any]
) -> list[Cell]:
    """Each value as `show` words it, given also that row's entry of each of `others`."""
    rows = zip(hidden(frame, column), frame[column], *others, strict=True)
    return [HIDDEN if is_hidden else Cell(show(*row)) for is_hidden, *row in rows]


def text(frame: pd.DataFrame, column: str) -> list[Cell]:
    return formatted(frame, column, lambda value: MISSING if pd.isna(value) else str(value))


def count(frame: pd.DataFrame, column: str) -> list[Cell]:
    """A count that stands in for one which could not be shown exactly is marked as approximate."""
    marks = [APPROXIMATELY if flagged else "" for flagged in rounded(frame, column)]
    return formatted(frame, column, lambda value, mark: mark + format_count(value), marks)


def number(frame: pd.DataFrame, column: str, digits: int = 2, signed: bool = False) -> list[Cell]:
    return formatted(frame, column, lambda value: format_number(value, digits, signed))


def p_value(frame: pd.DataFrame, column: str = "p_value") -> list[Cell]:
    return formatted(frame, column, format_p)


def interval(
    frame: pd.DataFrame,
    column: str,
    lower: str | None = None,
    upper: str | None = None,
    digits: int = 2,
    percent: bool = False,
    signed: bool = False,
) -> list[Cell]:
    """Estimates with their limits, which are by default the columns ending in `_lower` and `_upper`."""
    return formatted(
        frame,
        column,
        lambda *row: format_interval(row[0], row[1], row[2], digits, percent, signed),
        values(frame, lower or f"{column}_lower"),
        values(frame, upper or f"{column}_upper"),
    )
