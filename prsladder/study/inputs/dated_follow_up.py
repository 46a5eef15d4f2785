"""Each person's status and ages, from the dates of birth, diagnosis, event, death and end of follow-up."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.column import Column, Mask
from prsladder.study.inputs.files.dates import (
    MID_MONTH,
    MID_YEAR,
    UNKNOWN_DATE,
    Days,
    fixed_date,
    month_numbers,
)
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.inputs.follow_up import CENSORED, COMPETING, DAYS_A_YEAR, EVENT, FollowUp, as_flags
from prsladder.study.inputs.joined import Joined
from prsladder.study.plan.mapping import Birth, Dates
from prsladder.survival.compiled import Floats


def diagnosed(dates: Dates, joined: Joined) -> Mask:
    """Who has a first diagnosis before follow-up ends. One on an unknown date is a diagnosis all the same."""
    diagnosis, end = _earliest(map(joined.days, dates.diagnosis), joined), _end(dates, joined)
    return ~np.isnan(diagnosis) & ~(np.isfinite(end) & (diagnosis > end))


def follow_up_from_dates(dates: Dates, joined: Joined) -> FollowUp:
    birth = _birth(dates.birth, joined)
    event, death = (
        _earliest((_event_days(name, joined) for name in names), joined)
        for names in (dates.event, dates.death)
    )
    if dates.event_flag:
        flag = joined.values(dates.event_flag, as_flags)
        event[np.isnan(flag) | ((flag == 1) & np.isnan(event))] = UNKNOWN_DATE
        event[flag == 0] = np.nan
    leaving = np.fmin(np.fmin(event, death), _end(dates, joined))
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
    days = {"age_at_diagnosis": _earliest(map(joined.days, dates.diagnosis), joined), "age_at_exit": leaving}
    if dates.recruitment:
        days["age_at_recruitment"] = joined.days(dates.recruitment)
    days = {key: _known(when) for key, when in days.items()}
    birth = _not_after(birth, _earliest(days.values(), joined))
    ages = {key: (when - birth) / DAYS_A_YEAR for key, when in days.items()}
    return FollowUp(state, ages, 1970 + birth / DAYS_A_YEAR)


def _not_after(birth: Days, first: Days) -> Days:
    """A birth known only by its year may fall after an infant's diagnosis. A longer gap is a false date."""
    if (false := birth - first > MID_YEAR).any():
        public = "Some persons have a date before their birth, and are excluded as missing. Check the dates."
        warn(f"{public} There are {false.sum()}.", public)
    return np.where(false, np.nan, np.where(first < birth, first, birth))


def _known(days: Days) -> Days:
    return np.where(np.isfinite(days), days, np.nan)


def _earliest(dates: Iterable[Days], joined: Joined) -> Days:
    return reduce(np.fmin, dates, np.full(len(joined), np.nan))


def _end(dates: Dates, joined: Joined) -> Days:
    fixed = {name: fixed_date(name) for name in dates.end}
    end = _earliest((joined.days(name) for name, day in fixed.items() if day is None), joined)
    return np.fmin(end, min((day for day in fixed.values() if day is not None), default=np.nan))


def _event_days(name: str, joined: Joined) -> Days:
    """A person whom a file of event dates lacks had no event, or is unknown. Only the user can say which."""
    days, column = joined.days(name), joined.columns.get(name)
    if column is None or column.absent is None or not (absent := column.absent[joined.rows]).any():
        return days
    if column.context.spec.records is None:
        raise DataError(
            f"{column.where} holds event dates, but the file lacks some of the persons. Beside `file:`, "
            "say `records: true` if they had no such event, or `records: false` if that is unknown."
        )
    return np.where(absent, UNKNOWN_DATE, days)


def _birth(birth: Birth, joined: Joined) -> Days:
    if birth.date:
        return _known(joined.days(birth.date, birth=True))
    assert birth.year
    year = joined.values(birth.year, _as_years)
    month = joined.values(birth.month, month_numbers) if birth.month else np.full(len(year), np.nan)
    months = np.nan_to_num(12 * (year - 1970) + np.nan_to_num(month, nan=1) - 1).astype("int64")
    first = months.astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return np.where(np.isnan(year), np.nan, first + np.where(np.isnan(month), MID_YEAR, MID_MONTH))


def _as_years(column: Column) -> Floats:
    year = as_numbers(column)
    if (odd := (year < 1800) | (year > 2200) | (year % 1 > 0)).any():
        raise column.refuse("has cells that are not years", odd, "Write them as 1948.")
    return year
