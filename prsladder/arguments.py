"""Checks of the arguments of public functions. Each returns the value in its working type."""

import difflib
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from prsladder.errors import InputError

T = TypeVar("T")


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def listed(value: Any) -> list[Any]:
    """A sequence as a list; a scalar as a list of one; None as an empty list."""
    if value is None:
        return []
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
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
        raise InputError(f"`{name}` must be a whole number {allowed}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "()") -> float:
    """One number between `low` and `high`; a square bracket in `ends` allows that end."""
    inside = is_number(value) and (
        low < value < high or (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
    )
    if not inside:
        raise InputError(f"`{name}` must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}.")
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
            f"`{name}` must be one of {quoted(options)}, not {value!r}.{nearest(value, options)}"
        )
    return value


def mapping(name: str, value: Any, keys: Iterable[str] | None = None) -> dict[str, Any]:
    """A dict whose keys are among `keys`, when given. None is an empty dict."""
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"`{name}` must be a dict of names and values, not {value!r}.")
    checked = dict(value or {})
    if keys is not None:
        for key in checked:
            choice(f"each name in {name}", key, keys)
    return checked


def instance(name: str, value: Any, kind: type[T], source: str) -> T:
    if not isinstance(value, kind):
        raise InputError(f"`{name}` must be {source}, not {type(value).__name__}.")
    return value
