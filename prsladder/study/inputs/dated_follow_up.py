"""Each person's status and ages, from the dates of birth, diagnosis, event, death and end of follow-up."""

from collections.abc import Iterable, Mapping
from functools import reduce
from types import MappingProxyType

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
from prsladder.study.inputs.follow_up import CENSORED, COMPETING, EVENT, FollowUp, as_flags, or_no_event
from prsladder.study.inputs.joined import Joined
from prsladder.study.plan.mapping import DAYS_A_YEAR, Birth, Dates
from prsladder.survival.compiled import Floats

Meanings = Mapping[str, str]  # the plan's `if_missing`
NONE_STATED: Meanings = MappingProxyType({})


def diagnosed(dates: Dates, joined: Joined, if_missing: Meanings = NONE_STATED) -> Mask:
    """Who has a first diagnosis before follow-up ends. One on an unknown date is a diagnosis all the same."""
    diagnosis = _earliest(_days(dates.diagnosis, joined, if_missing).values(), joined)
    end = _earliest(_ends(dates, joined, if_missing).values(), joined)
    return ~np.isnan(diagnosis) & ~(np.isfinite(end) & (diagnosis > end))


def follow_up_from_dates(dates: Dates, joined: Joined, if_missing: Meanings = NONE_STATED) -> FollowUp:
    diagnoses, ends = _days(dates.diagnosis, joined, if_missing), _ends(dates, joined, if_missing)
    diagnosis, end = (_earliest(each.values(), joined) for each in (diagnoses, ends))
    events = _event_days(dates, joined, if_missing, diagnosis)
    born = _birth(dates.birth, joined)
    for name in dates.event:  # an event on the day of birth, or before it, is a placeholder
        false = (events[name] <= born) & (events[name] < diagnosis) & np.isfinite(events[name])
        events[name][false] = np.nan if if_missing.get(name) == "no_event" else UNKNOWN_DATE
    deaths = _days(dates.death, joined, if_missing, every_person=True)
    event, death = (_earliest(each.values(), joined) for each in (events, deaths))
    leaving = np.fmin(np.fmin(event, death), end)
    if any(if_missing.get(name) == "exclude" for name in ends):  # with an event or not, so that it is fair
        leaving[np.isnan(end)] = np.nan
    # An event on the day of death is an event; one after the end of follow-up is not seen.
    death_state = COMPETING if dates.death_competes else CENSORED
    state = np.select(
        [~np.isfinite(leaving), leaving == event, leaving == death], [np.nan, EVENT, death_state]
    )
    days = {"age_at_diagnosis": _known(diagnosis), "age_at_exit": _known(leaving)}
    if dates.recruitment:
        days["age_at_recruitment"] = _known(joined.days(dates.recruitment))
    birth = _not_after(born, _earliest(days.values(), joined))
    ages: dict[str, Floats] = {key: (when - birth) / DAYS_A_YEAR for key, when in days.items()}

    missing = {name: when == UNKNOWN_DATE for name, when in (diagnoses | ends | events | deaths).items()}
    missing[next(iter(ends))] |= np.isnan(leaving)
    for name, when in deaths.items():
        missing[name] |= when < diagnosis
    outcome = np.where(~np.isnan(event) & ~(event > np.fmin(_known(death), _known(end))), 1.0, 0.0)
    outcome[death < diagnosis] = np.nan
    if dates.event_flag:
        outcome[missing[dates.event_flag]] = np.nan
    entry = np.fmax(diagnosis, days.get("age_at_recruitment", np.nan))
    would_enter = ~(_known(event) <= entry)
    missing[str(dates.birth.date or dates.birth.year)] = np.isnan(birth) & ~(leaving < diagnosis)
    if dates.recruitment:
        missing[dates.recruitment] = np.isnan(days["age_at_recruitment"])
    missing = {name: rows & would_enter for name, rows in missing.items()}
    return FollowUp(
        state,
        ages,
        event=outcome,
        missing=missing,
        birth_year=1970 + birth / DAYS_A_YEAR,
        event_is_undated=event == UNKNOWN_DATE,
    )


def _event_days(dates: Dates, joined: Joined, if_missing: Meanings, diagnosis: Days) -> dict[str, Days]:
    """By column. Under the flag's name is an unknown date for each person whose flag is missing."""
    after = None if dates.event_after_days is None else diagnosis + dates.event_after_days
    events = _days(dates.event, joined, if_missing, every_person=True, after=after)
    if not (name := dates.event_flag):
        return events
    flag = or_no_event(joined.values(name, as_flags), if_missing.get(name))
    undated = (flag == 1) & np.isnan(_earliest(map(joined.days, dates.event), joined))
    events[dates.event[0]][undated] = UNKNOWN_DATE
    events = {column: np.where(flag == 1, days, np.nan) for column, days in events.items()}
    return events | {name: np.where(np.isnan(flag), UNKNOWN_DATE, np.nan)}


def _ends(dates: Dates, joined: Joined, if_missing: Meanings) -> dict[str, Days]:
    fixed = {name: day for name in dates.end if (day := fixed_date(name)) is not None}
    columns = _days([name for name in dates.end if name not in fixed], joined, if_missing)
    return columns | {name: np.full(len(joined), day) for name, day in fixed.items()}


def _days(
    names: Iterable[str],
    joined: Joined,
    if_missing: Meanings,
    every_person: bool = False,
    after: Days | None = None,
) -> dict[str, Days]:
    """The dates by column. With `every_person`, one whom a column's file lacks has an unknown date."""
    found = {}
    for name in names:
        no_event = if_missing.get(name) == "no_event"
        days = joined.days(name, after=after, skip_unknown=no_event)
        found[name] = (
            np.where(_absent(name, joined), UNKNOWN_DATE, days) if every_person and not no_event else days
        )
    return found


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


def _absent(name: str, joined: Joined) -> Mask:
    """A person whom a file of event dates lacks had no event, or is unknown. Only the user can say which."""
    column = joined.columns.get(name)
    if column is None or column.absent is None:
        return np.zeros(len(joined), bool)
    if (absent := column.absent[joined.rows]).any() and column.context.spec.records is None:
        raise DataError(
            f"{column.where} holds event dates, but the file lacks some of the persons. Beside `file:`, "
            "say `records: true` if they had no such event, or `records: false` if that is unknown."
        )
    return absent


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
