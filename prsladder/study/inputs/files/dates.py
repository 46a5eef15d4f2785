"""Cells as dates, in days since 1970. A blank is NaN, and an event on an unknown date is UNKNOWN_DATE."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prsladder.errors import InputError
from prsladder.study.inputs.files.column import BLANK_QUANTITIES, Column, matches

Days = NDArray[np.float64]
UNKNOWN_DATE = -np.inf  # so the earliest of several dates is unknown when one of them is
# UK Biobank's codes for "has the diagnosis, date unusable". Its exporter can write a sentence instead.
PLACEHOLDERS = ["1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09", "2037-07-07"]
PLACEHOLDER_SENTENCE = "(?i)code has .*date.*"
ZONED = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]* ?(?:Z|UTC|[-+]\d\d:?\d*)"
CLOCK = r"(?i)[t ,:]+\d{1,2}:\d\d.*$"
WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
DAY_AND_MONTH = r"^(?P<first>\d{1,2})[-./ ]+(?P<second>\d{1,2})[-./ ]+\d{4}"
SHORT_YEAR = r"(?i)^(\d{1,2}(?:[-./ ]+\d{1,2}[-./ ]+|[- ]?[a-z]{3,}[-. ]?))(\d\d)([ :].*)?$"
DAY_COUNT = (
    r"-?(\d{1,5}([.,](\d\d?|\d{4,}))?|\d{3,5}[.,]\d{3})"  # not 43,831, whose mark may be for thousands
)
YEAR = r"(19|20)\d\d([.,]0)?"
WHOLE_DATES = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d"]
MONTHS = ["%Y %m", "%m %Y", "%b %Y", "%Y %b"]
ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
MID_MONTH, MID_YEAR = 14, 182  # days after the first


def as_days(column: Column, birth: bool = False) -> Days:
    """A month stands for its 15th day. A year of birth alone stands for its middle."""
    column = column.without(BLANK_QUANTITIES)
    sentence = matches(column.cells, PLACEHOLDER_SENTENCE)
    column = column.blanked(sentence)
    rows, cells = column.factorized()
    text = pa.array(cells, pa.string())
    if not (birth and matches(text, YEAR).all()):
        text = _with_centuries(column, _from_counts(column, text))
    formats = dict.fromkeys(WHOLE_DATES, 0) | dict.fromkeys(MONTHS, MID_MONTH)
    if birth:
        formats["%Y"] = MID_YEAR
    if matches(text, DAY_AND_MONTH + ".*").any():
        formats[ORDERS[_order(column, text)]] = 0
    days = np.append(_parsed(text, formats), np.nan)[rows]
    if (unread := np.isnan(days) & ~column.blank).any():
        remedy = (
            f"Write them as 2008-05-14, or list codes for no date in `missing: {{{column.name}: [...]}}`."
        )
        if matches(column.cells.filter(unread), DAY_COUNT).all():
            remedy += (
                " If they count days, give day 0 beside `file:`. It is `date_origin: 1899-12-30` for Excel, "
                "1960-01-01 for Stata and SAS, and 1970-01-01 for R."
            )
        raise column.refuse("has cells that are not dates", unread, remedy)
    false_dates = np.array(PLACEHOLDERS[:1] if birth else PLACEHOLDERS, "datetime64[D]").astype(float)
    days[sentence | np.isin(days, false_dates)] = UNKNOWN_DATE
    return days


@lru_cache(maxsize=1000)
def fixed_date(text: str) -> float | None:
    """A date typed in the parameters file, if `text` is one."""
    readings = {_parsed(pa.array([text]), {form: 0})[0] for form in [*WHOLE_DATES, *ORDERS.values()]}
    days = [day for day in readings if not np.isnan(day)]
    if len(days) > 1:
        raise InputError(f"The day or the month could come first in the date {text}. Write it as 2008-05-14.")
    return days[0] if days else None


def month_numbers(column: Column) -> NDArray[np.float64]:
    """Months 1 to 12, from numbers or from English names."""
    names = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
    known = {
        text: k for k, name in enumerate(names, 1) for text in (name, str(k), f"{k:02}", f"{k}.0", f"{k},0")
    }
    rows, cells = column.without(BLANK_QUANTITIES).factorized()
    months = np.array([*(known.get(cell, known.get(cell[:3].lower(), 0)) for cell in cells), np.nan])[rows]
    if (months == 0).any():
        raise column.refuse("has cells that are not months", months == 0, "Write them as 1 to 12.")
    return months


def _from_counts(column: Column, text: pa.Array) -> pa.Array:
    """Each tool counts days from its own origin, so only the file's entry can settle it."""
    origin = column.context.spec.date_origin
    if origin is None or not (counts := matches(text, DAY_COUNT)).any():
        return text
    days = np.floor(pc.replace_substring(text.filter(counts), ",", ".").cast(pa.float64()).to_numpy())
    dates = np.datetime64(origin) + days.astype("timedelta64[D]")
    return pc.replace_with_mask(text, counts, pa.array(dates).cast(pa.string()))


def _with_centuries(column: Column, text: pa.Array) -> pa.Array:
    spec = column.context.spec
    if not (short := matches(text, SHORT_YEAR)).any():
        return text
    first = spec.first_year
    if first is None or (not spec.date_order and matches(text.filter(short), r"\d+\W+\d.*").any()):
        remedy = (
            "Write them as 2008-05-14. Or, if the year comes last, say beside `file:` how to read them: "
            "`first_year: 1925, date_order: dmy` means the years 1925 to 2024, with the day first."
        )
        raise column.refuse("has dates with two-digit years", matches(column.cells, SHORT_YEAR), remedy)
    full = [
        re.sub(
            SHORT_YEAR, lambda date: f"{date[1]}{first + (int(date[2]) - first) % 100}{date[3] or ''}", cell
        )
        for cell in text.filter(short).to_pylist()
    ]
    return pc.replace_with_mask(text, short, pa.array(full))


def _parsed(text: pa.Array, formats: dict[str, int]) -> Days:
    days = np.full(len(text), np.nan)
    zoned = matches(text, ZONED)
    stamps = pc.replace_substring_regex(text.filter(zoned), " ?UTC", "Z").to_pylist()
    days[zoned] = _days(stamps, "ISO8601")
    dates = pc.replace_substring_regex(pc.if_else(zoned, "", text), CLOCK, "").dictionary_encode()
    days[~zoned] = _plain_days(dates.dictionary, formats)[dates.indices.to_numpy()[~zoned]]
    return days


def _plain_days(text: pa.Array, formats: dict[str, int]) -> Days:
    """Dates with no time of day. Every spelling is brought to parts with a blank between them."""
    days = np.full(len(text), np.nan)
    for pattern, replacement in [
        (WEEKDAY, ""),
        (r"(?i)(\d)(?:st|nd|rd|th)\b", r"\1"),
        (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
        (r"^(19\d\d|20\d\d)(0[1-9]|1[0-2])$", r"\1 \2"),
        (r"^(\d{4})[.,]0$", r"\1"),
        (r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*", r" \1 "),
        (r"[-./, ]+", " "),
    ]:
        text = pc.replace_substring_regex(text, pattern, replacement)
    words = pc.utf8_trim_whitespace(text).to_numpy(zero_copy_only=False)
    for form, offset in formats.items():
        left = np.isnan(days)
        days[left] = _days(words[left], form) + offset
    return days


def _days(words: object, form: str) -> Days:
    stamps = pd.to_datetime(pd.Series(words, dtype=object), format=form, errors="coerce", utc=True)
    stamps = stamps.where(stamps.dt.year.between(1800, 2200))  # the same range in every pandas
    days = stamps.dt.tz_localize(None).to_numpy().astype("datetime64[D]").astype(float)
    return np.where(stamps.isna(), np.nan, days)


def _order(column: Column, text: pa.Array) -> str:
    """Day first or month first: as stated, else as the column shows, else as its file shows."""
    if stated := column.context.spec.date_order:
        return stated
    shown = _orders_shown(text) or {
        order for cells in column.context.columns for order in _orders_shown(cells)
    }
    if len(shown) == 1:
        return shown.pop()
    rows = matches(column.cells, DAY_AND_MONTH + ".*")
    if shown:
        raise column.refuse("mixes day-first and month-first dates", rows, "Write them as 2008-05-14.")
    remedy = "Say which with `date_order: dmy` or `date_order: mdy` beside `file:`."
    raise column.refuse("has ambiguous dates: the day or the month could come first", rows, remedy)


def _orders_shown(cells: pa.Array) -> set[str]:
    parts = pc.extract_regex(cells, DAY_AND_MONTH).drop_null()
    largest = {order: pc.max(parts.field(k).cast(pa.int8())).as_py() or 0 for k, order in enumerate(ORDERS)}
    return {order for order, value in largest.items() if value > 12}
