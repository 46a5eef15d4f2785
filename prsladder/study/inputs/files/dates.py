"""Cells as dates, in days since 1970. A blank is NaN, and an event on an unknown date is UNKNOWN_DATE."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prsladder.errors import InputError
from prsladder.study.inputs.files.column import BLANK_QUANTITIES, Column, matches
from prsladder.study.inputs.files.date_spellings import MONTH_NAMES, midnight_shift, parsed_days
from prsladder.survival.compiled import Floats

Days = Floats
UNKNOWN_DATE = -np.inf  # so the earliest of several dates is unknown when one of them is
# UK Biobank's codes for "has the diagnosis, but the date is unknown". Its exporter can write a label instead.
PLACEHOLDERS = ["1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09", "2037-07-07"]
UNKNOWN_DATE_LABEL = (
    "(?i)code has .*date.*|(date (is )?)?(unknown|not known)|unknown date|do not know|prefer not to answer"
)
BIRTH_PLACEHOLDERS = ["1899-12-30", "1899-12-31", "1900-01-01"]  # what spreadsheets make of 0 and 1
FIRST_DAY, LAST_DAY = np.array(["1800-01-01", "2200-12-31"], "datetime64[D]").astype(float)
DAY_AND_MONTH = r"^(?P<first>\d{1,2})[-./ ]+(?P<second>\d{1,2})[-./ ]+\d{4}"
SHORT_YEAR = r"(?i)^(\d{1,2}(?:[-./ ]+\d{1,2}[-./ ]+|[- ]?[a-z]{3,}[-. ]?))(\d\d)([ :].*)?$"
DAY_COUNT = (
    r"-?(\d{1,5}([.,](\d\d?|\d{4,}))?|\d{3,5}[.,]\d{3})"  # not 43,831, whose mark may be for thousands
)
YEAR = r"(19|20)\d\d([.,]0)?"
DECIMAL_YEAR = r"(19|20)\d\d([.,]\d+)?"
WHOLE_DATES = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d"]
MONTHS = ["%Y %m", "%m %Y", "%b %Y", "%Y %b"]
ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
MID_MONTH, MID_YEAR = 14, 182  # days after the first


def as_days(column: Column, birth: bool = False) -> Days:
    """A month stands for its 15th day. A year of birth alone stands for its middle."""
    encoded = column.cells.dictionary_encode()
    days = _distinct_days(replace(column, cells=encoded.dictionary, absent=None), birth)
    return np.append(days, np.nan)[encoded.indices.fill_null(-1).to_numpy()]


def _distinct_days(column: Column, birth: bool) -> Days:
    spec = column.context.spec
    column = column.without(set(BLANK_QUANTITIES) - {code.lower() for code in spec.unknown_dates})
    unknown = matches(column.cells, UNKNOWN_DATE_LABEL) | column.is_in(spec.unknown_dates)
    column = column.blanked(unknown)
    text = column.cells.fill_null("")
    if not (birth and matches(column.cells.drop_null(), YEAR).all()):
        text = _with_centuries(column, _from_decimal_years(column, _from_counts(column, text)))
    formats = dict.fromkeys(WHOLE_DATES, 0) | dict.fromkeys(MONTHS, MID_MONTH)
    if birth:
        formats["%Y"] = MID_YEAR
    if matches(text, DAY_AND_MONTH + ".*").any():
        formats[ORDERS[_order(column, text)]] = 0
    days = parsed_days(text, formats) + midnight_shift(text)
    is_missing = column.blank | np.isin(days, _coded_days(column.missing, formats))
    placeholders = [*(BIRTH_PLACEHOLDERS if birth else PLACEHOLDERS), *spec.unknown_dates]
    unknown |= np.isin(days, _coded_days(placeholders, formats)) & ~is_missing
    if (unread := ~(is_missing | unknown | ((days >= FIRST_DAY) & (days <= LAST_DAY)))).any():
        remedy = (
            "Write them as 2008-05-14. If they mean that it happened on an unknown date, list them in "
            f"`unknown_dates` beside `file:`; if that it did not happen, in `missing: {{{column.name}: [...]}}`."
        )
        if matches(column.cells.filter(unread), DAY_COUNT).all():
            remedy += (
                " If they count days, give day 0 beside `file:`. It is `date_origin: 1899-12-30` for Excel, "
                "1960-01-01 for Stata and SAS, and 1970-01-01 for R."
            )
        raise column.refuse("has cells that are not dates", unread, remedy)
    return np.select([unknown, is_missing], [UNKNOWN_DATE, np.nan], days)


def _coded_days(codes: Sequence[str], formats: dict[str, int]) -> Days:
    """The codes that are dates. The column's own order of day and month is tried first."""
    whole = [form for form in [*formats, *ORDERS.values()] if "%d" in form]
    return parsed_days(pa.array(codes, pa.string()), dict.fromkeys(whole, 0))


@lru_cache(maxsize=1000)
def fixed_date(text: str) -> float | None:
    """A date typed in the parameters file, if `text` is one."""
    readings = {parsed_days(pa.array([text]), {form: 0})[0] for form in [*WHOLE_DATES, *ORDERS.values()]}
    days = [day for day in readings if FIRST_DAY <= day <= LAST_DAY]
    if len(days) > 1:
        raise InputError(f"The day or the month could come first in the date {text}. Write it as 2008-05-14.")
    return days[0] if days else None


def month_numbers(column: Column) -> Floats:
    """Months 1 to 12, from numbers or from English names."""
    known = {
        text: k
        for k, name in enumerate(MONTH_NAMES, 1)
        for text in (name, str(k), f"{k:02}", f"{k}.0", f"{k},0")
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


def _from_decimal_years(column: Column, text: pa.Array) -> pa.Array:
    """2017.5 is the middle of 2017. Only a column in which every such cell could be a month is in doubt."""
    cells = text.filter(matches(text, DECIMAL_YEAR))
    if matches(cells, YEAR).all():
        return text
    are_decimal = column.context.spec.decimal_years
    if are_decimal is None:
        are_decimal = not matches(cells, r"\d{4}[.,](0?[1-9]|1[0-2])").all()
        if not are_decimal and not matches(cells, r"\d{4}[.,]\d\d").all():
            remedy = "Say beside `file:` `decimal_years: true` if 2017.5 is the middle of 2017, or `false` for May."
            fault = "has dates that could be decimal years or months"
            raise column.refuse(fault, matches(column.cells, DECIMAL_YEAR), remedy)
    if not are_decimal:
        return text
    fraction, year = np.modf(pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy())
    first, following = (
        (year - 1970 + k).astype(int).astype("datetime64[Y]").astype("datetime64[D]") for k in (0, 1)
    )
    dates = first + (fraction * (following - first).astype(int) + 1e-6).astype(int)
    return pc.replace_with_mask(text, matches(text, DECIMAL_YEAR), pa.array(dates).cast(pa.string()))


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
