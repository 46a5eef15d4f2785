"""Checks of the arguments of public functions. Each returns the value in its working type."""

import difflib
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from prsladder.errors import InputError

T = TypeVar("T")


def is_number(value: Any) -> bool:
    too_large = isinstance(value, int) and abs(value) > sys.float_info.max
    return isinstance(value, Real) and not isinstance(value, bool) and not too_large


def shown(value: Any) -> str:
    """A faulty value in a message. Of a column or a table, which may hold persons, only the type."""
    return f"a {type(value).__name__}" if getattr(value, "ndim", 0) else repr(value)


def listed(value: Any) -> list[Any]:
    """A sequence as a list; a scalar as a list of one; None as an empty list."""
    if value is None:
        return []
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    if isinstance(value, set | frozenset):  # its own order changes from run to run
        return sorted(value, key=lambda item: (0, item) if is_number(item) else (1, str(item)))
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def quoted(names: Iterable[Any]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def nearest(name: Any, known: Iterable[Any]) -> str:
    """A sentence that suggests the closest known name, or nothing."""
    spelling = {str(other).lower(): other for other in known}
    close = difflib.get_close_matches(str(name).lower(), spelling, n=1)
    return f" Did you mean '{spelling[close[0]]}'?" if close else ""


def whole(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    if not (is_number(value) and math.isfinite(value) and value == int(value) and low <= value <= high):
        allowed = f"of {low} or more" if math.isinf(high) else f"from {low} to {high}"
        raise InputError(f"`{name}` must be a whole number {allowed}, not {shown(value)}.")
    return int(value)


def number(name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "()") -> float:
    """One number between `low` and `high`; a square bracket in `ends` allows that end."""
    inside = is_number(value) and (
        low < value < high or (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
    )
    if not inside:
        raise InputError(
            f"`{name}` must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}, not {shown(value)}."
        )
    return float(value)


def distinct(name: str, values: Any, low: float = 0, high: float = math.inf) -> list[float]:
    """One or more different numbers strictly between `low` and `high`."""
    checked = [number(name, value, low, high) for value in listed(values)]
    if not checked:
        raise InputError(f"`{name}` needs at least one value.")
    if len(set(checked)) < len(checked):
        raise InputError(f"`{name}` must be distinct; remove the repeated value from {checked}.")
    return checked


def increasing(name: str, values: Any, low: float = 0, high: float = math.inf) -> list[float]:
    checked = distinct(name, values, low, high)
    if checked != sorted(checked):
        raise InputError(f"`{name}` must be strictly increasing, not {checked}.")
    return checked


def choice(name: str, value: Any, options: Iterable[str]) -> str:
    options = list(options)
    if not isinstance(value, str) or value not in options:
        raise InputError(
            f"`{name}` must be one of {quoted(options)}, not {shown(value)}.{nearest(value, options)}"
        )
    return value


def text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"`{name}` must be a name, given as text, not {shown(value)}.")
    return str(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"`{name}` must be True or False, not {shown(value)}.")
    return bool(value)


def path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}` must be a path, not {shown(value)}.")
    return Path(value)


def per_person(name: str, values: Any, n: int, what: str) -> pd.Series:
    """One value for each of a cohort's `n` rows, matched by position."""
    is_column = isinstance(values, Sequence) or getattr(values, "ndim", 0) == 1
    column = pd.Series(values if is_column else None)
    if len(column) != n or not holds_scalars(column):
        raise InputError(f"`{name}` must have {what} for each row of the cohort's `data`.")
    rows = pd.RangeIndex(n)
    if not column.index.equals(rows) and rows.isin(column.index.to_flat_index()).all():
        raise InputError(
            f"The index of `{name}` has the rows of the cohort's `data` in another order. "
            "Sort it by its index, or give an array to match by position."
        )
    return column


def holds_scalars(column: pd.Series) -> bool:
    """False where a cell holds a list or the like, which nothing can count or compare."""
    if column.dtype != object or pd.api.types.infer_dtype(column, skipna=False) == "string":
        return True
    return all(kind.__hash__ is not None for kind in set(map(type, column)))


def is_named(value: Any) -> bool:
    """Whether it stands for R's named vector: a dict, or a Series indexed by distinct names."""
    if isinstance(value, pd.Series):
        return value.index.inferred_type == "string" and value.index.is_unique
    return isinstance(value, Mapping)


def mapping(name: str, value: Any, keys: Iterable[str] | None = None) -> dict[str, Any]:
    """A dict whose keys are among `keys`, when given. None is an empty dict."""
    if value is not None and not is_named(value):
        raise InputError(f"`{name}` must be a dict of names and values, not {shown(value)}.")
    checked = {} if value is None else dict(value.items())
    if keys is not None:
        for key in checked:
            choice(f"each name in {name}", key, keys)
    return checked


def instance(name: str, value: Any, kind: type[T], source: str) -> T:
    if not isinstance(value, kind):
        raise InputError(f"`{name}` must be {source}, not {type(value).__name__}.")
    return value
