"""Picks the rows that a table or figure was asked for, or says why there are none."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.errors import InputError


def at(frame: pd.DataFrame, column: str, value: Any) -> pd.DataFrame:
    """The rows at one horizon or time."""
    value = arguments.number(column, value)
    rows = near(frame, column, value)
    if rows.empty:
        known = ", ".join(f"{time:g}" for time in frame[column].unique())
        if not known:
            raise no_horizon()
        raise InputError(f"`{column}` must be one of the result's values ({known}), not {value:g}.")
    return rows


def near(frame: pd.DataFrame, column: str, value: float) -> pd.DataFrame:
    return frame[np.isclose(frame[column].to_numpy(float), value, rtol=1e-9, atol=0)]


def no_horizon() -> InputError:
    return InputError(
        "The result is empty, because no horizon has enough events and persons at risk. "
        "horizon_support() shows which horizons the cohort supports."
    )


def models(frame: pd.DataFrame, model: Any) -> list[str]:
    """The names in `model`, checked, or else every model of the frame."""
    known = list(frame["model"].unique())
    if model is None:
        return known
    names = [arguments.choice("model", name, known) for name in arguments.listed(model)]
    if not names or len(set(names)) < len(names):
        raise InputError(f"`model` must be one or more distinct names of models, or None; not {model!r}.")
    return names


def events(event: Any, has_competing: bool, both: bool = True) -> list[str]:
    event = arguments.choice(
        "event", event, ["event", "competing", "both"] if both else ["event", "competing"]
    )
    if event != "event" and not has_competing:
        raise needs_competing(f"`event='{event}'`")
    return ["event", "competing"] if event == "both" else [event]


def needs_competing(what: str) -> InputError:
    return InputError(
        f"{what} needs a cohort with competing events. Add 'competing' to `status_codes` in prs_cohort()."
    )


def aligned(frame: pd.DataFrame, column: str, keys: Iterable[Any]) -> pd.DataFrame:
    """One row for each key, in order; a key that the frame lacks gets an empty row."""
    return frame.set_index(column).reindex(list(keys))


def where(frame: pd.DataFrame, keys: Mapping[str, Any]) -> pd.DataFrame:
    """The rows with these values. A missing value matches a missing value."""
    for column, value in keys.items():
        frame = frame[frame[column].isna() if pd.isna(value) else frame[column] == value]
    return frame
