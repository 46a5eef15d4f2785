"""Each person's status and ages, from ages, from a time since diagnosis, or from dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from prsladder.arguments import quoted
from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.column import Column, Mask, plain_value, spellings
from prsladder.study.inputs.files.dates import (
    MID_MONTH,
    MID_YEAR,
    PLACEHOLDERS,
    UNUSABLE,
    Days,
    as_days,
    fixed_date,
    month_numbers,
)
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.plan.mapping import Birth, CohortKeys, Dates

Floats = NDArray[np.float64]
Columns = Mapping[str, Column]
CENSORED, EVENT, COMPETING = 0, 1, 2
DAYS_A_YEAR = 365.25
PER_YEAR = {None: 1, "years": 1, "months": 12, "weeks": DAYS_A_YEAR / 7, "days": DAYS_A_YEAR}
OLDEST = 150  # years
COMMON = 100  # a status that this many persons share is a code, not one person's value
AGES = ("age_at_diagnosis", "age_at_exit", "age_at_recruitment")


@dataclass(frozen=True)
class FollowUp:
    """`state` is CENSORED, EVENT, COMPETING or NaN. `ages` is keyed by the arguments of `prs_cohort`."""

    state: Floats
    ages: dict[str, Floats]
    birth_year: Floats | None = None


def follow_up_columns(keys: CohortKeys) -> dict[str, str]:
    """The columns that state the follow-up, each with its key. The first one's file lists the persons."""
    if not (dates := keys.dates):
        named = {key: getattr(keys, key) for key in (*AGES, "time_to_exit", "status", "competing")}
        return {column: f"cohort.{key}" for key, column in named.items() if column}
    lists: dict[str, Sequence[str | None]] = {
        "birth": [dates.birth.date, dates.birth.year, dates.birth.month],
        "diagnosis": dates.diagnosis,
        "event": dates.event,
        "death": dates.death,
        "recruitment": [dates.recruitment],
        "end": [name for name in dates.end if fixed_date(name) is None],
        "event_flag": [dates.event_flag],
    }
    return {column: f"cohort.dates.{key}" for key, columns in lists.items() for column in columns if column}


def diagnosed(dates: Dates, columns: Columns) -> Mask:
    """Who has a first diagnosis before follow-up ends. An unusable date is a diagnosis all the same."""
    diagnosis, end = _earliest(dates.diagnosis, columns), _end(dates, columns)
    return ~np.isnan(diagnosis) & ~(np.isfinite(end) & (diagnosis > end))


def follow_up(keys: CohortKeys, columns: Columns, time_unit: str) -> FollowUp:
    if keys.dates:
        return _from_dates(keys.dates, columns)
    assert keys.status
    state = _state(columns[keys.status], keys.status_codes.model_dump())
    if keys.competing:
        flag = _flag(columns[keys.competing])
        state = np.where(state == CENSORED, COMPETING * flag, state)
    ages = {key: as_numbers(columns[getattr(keys, key)]) for key in AGES if getattr(keys, key)}
    oldest = OLDEST if time_unit == "years" else np.inf
    for key, values in ages.items():
        column = columns[getattr(keys, key)]
        _refuse_any(column, values < 0, "has negative ages")
        _refuse_any(column, values > oldest, f"has ages over {OLDEST} years", "time_unit")
    if keys.time_to_exit:
        column = columns[keys.time_to_exit]
        time = as_numbers(column) / PER_YEAR[keys.time_to_exit_unit]
        _refuse_any(column, time > oldest, f"has times over {OLDEST} years", "cohort.time_to_exit_unit")
        ages["age_at_exit"] = ages["age_at_diagnosis"] + time
    return FollowUp(state, ages)


def _refuse_any(column: Column, rows: Mask, fault: str, unit_key: str | None = None) -> None:
    if rows.any():
        remedy = f"If they are codes for an unknown value, list them in `missing: {{{column.name}: [...]}}`."
        raise column.refuse(
            fault, rows, remedy + (f" For another unit, set `{unit_key}`." if unit_key else "")
        )


def _state(column: Column, codes: Mapping[str, list[str]]) -> Floats:
    states = {code: state for state, role in enumerate(codes.values()) for code in role}
    known = spellings(states)
    rows, cells = column.factorized()
    found = [column.code_of(cell, known) for cell in cells]
    if unknown := [cell for cell, code in zip(cells, found, strict=True) if code is None]:
        common = np.bincount(rows[rows >= 0])[[code is None for code in found]] >= COMMON
        safe = [cell for cell, shared in zip(unknown, common, strict=True) if shared or len(cell) <= 2]
        remedy = (
            "Give each one a role in `cohort.status_codes` (censored, event or competing), "
            f"or list it in `missing: {{{column.name}: [...]}}`."
        )
        messages = (
            f"{column.where} has status codes with no role{': ' * bool(shown)}{quoted(shown[:10])}. {remedy}"
            for shown in (unknown, safe if len(unknown) <= 10 else [])
        )
        raise DataError(*messages)
    return np.array([*(states[code] for code in found if code is not None), np.nan])[rows]


def _flag(column: Column) -> Floats:
    rows, cells = column.factorized()
    flags = np.array([*({"0": 0, "1": 1}.get(plain_value(cell), -1) for cell in cells), np.nan])[rows]
    if (flags == -1).any():
        raise column.refuse("has cells other than 0 and 1", flags == -1, "Name a column of 0 and 1.")
    return flags


def _from_dates(dates: Dates, columns: Columns) -> FollowUp:
    birth = _birth(dates.birth, columns)
    event, death = (_earliest(names, _with_absence(names, columns)) for names in (dates.event, dates.death))
    if dates.event_flag:
        flag = _flag(columns[dates.event_flag])
        event[np.isnan(flag) | ((flag == 1) & np.isnan(event))] = UNUSABLE
        event[flag == 0] = np.nan
    leaving = np.fmin(np.fmin(event, death), _end(dates, columns))
    event_free = np.isnan(event) & np.isnan(death)
    if event_free.any() and np.isnan(leaving[event_free]).mean() > 0.5:  # dropping them would bias every risk
        raise DataError(
            "Most persons with no event have no end of follow-up. "
            "Add the date on which the records end to `cohort.dates.end`, as in [lost_date, 2022-10-31]."
        )
    # An event on the day of death is an event; one after the end of follow-up is not seen.
    death_state = COMPETING if dates.death_is == "competing" else CENSORED
    state = np.select(
        [~np.isfinite(leaving), leaving == event, leaving == death], [np.nan, EVENT, death_state]
    )
    days = {"age_at_diagnosis": _earliest(dates.diagnosis, columns), "age_at_exit": leaving}
    if dates.recruitment:
        days["age_at_recruitment"] = as_days(columns[dates.recruitment])
    days = {key: _usable(when) for key, when in days.items()}
    birth = _not_after(birth, np.fmin.reduce(list(days.values())))
    ages = {key: (when - birth) / DAYS_A_YEAR for key, when in days.items()}
    return FollowUp(state, ages, 1970 + birth / DAYS_A_YEAR)


def _not_after(birth: Days, first: Days) -> Days:
    """A birth known by its year may fall after an infant's diagnosis. A longer gap is a false date."""
    if (false := birth - first > MID_YEAR).any():
        public = "Some persons have a date before their birth, and are excluded as missing. Check the dates."
        warn(f"{public} There are {false.sum()}.", public)
    return np.where(false, np.nan, np.where(first < birth, first, birth))


def _usable(days: Days) -> Days:
    return np.where(np.isfinite(days), days, np.nan)


def _earliest(names: list[str], columns: Columns) -> Days:
    nothing = np.full(len(next(iter(columns.values())).cells), np.nan)
    return np.fmin.reduce([nothing, *(as_days(columns[name]) for name in names)])


def _end(dates: Dates, columns: Columns) -> Days:
    fixed = {name: fixed_date(name) for name in dates.end}
    end = _earliest([name for name, day in fixed.items() if day is None], columns)
    return np.fmin(end, min((day for day in fixed.values() if day is not None), default=np.nan))


def _with_absence(names: list[str], columns: Columns) -> Columns:
    """A person whom a file of event dates lacks had no event, or is unknown. Only the user can say."""
    for name in names:
        column = columns[name]
        if column.absent is None or not column.absent.any() or column.origin.spec.records:
            continue
        if column.origin.spec.records is None:
            raise DataError(
                f"{column.where} holds event dates, but the file lacks some of the persons. Beside `file:`, "
                "say `records: true` if they had no such event, or `records: false` if that is unknown."
            )
        columns = {
            **columns,
            name: replace(column, cells=pc.if_else(column.absent, PLACEHOLDERS[0], column.cells)),
        }
    return columns


def _birth(birth: Birth, columns: Columns) -> Days:
    if birth.date:
        return _usable(as_days(columns[birth.date], birth=True))
    assert birth.year
    column = columns[birth.year]
    year = as_numbers(column)
    if (odd := (year < 1800) | (year > 2200) | (year % 1 > 0)).any():
        raise column.refuse("has cells that are not years", odd, "Write them as 1948.")
    month = month_numbers(columns[birth.month]) if birth.month else np.full(len(year), np.nan)
    months = np.nan_to_num(12 * (year - 1970) + np.nan_to_num(month, nan=1) - 1).astype("int64")
    first = months.astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return np.where(np.isnan(year), np.nan, first + np.where(np.isnan(month), MID_YEAR, MID_MONTH))
