"""The calendar day, in days since 1970, that a piece of text spells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prsladder.study.inputs.files.column import as_mask, matches
from prsladder.survival.compiled import Floats

MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MINUTES_A_DAY = 1440
CLOCK = r"(?i)[t ,:]+\d{1,2}:\d\d.*$"
STAMP = (
    r"^\d{4}-\d\d-\d\d[T ](?P<hour>\d\d):(?P<minute>\d\d)(?P<seconds>[\d:.]*) ?"
    r"(?P<zone>Z|UTC|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?[\d:]*)?$"
)
# In this order, they bring every spelling to lower-case parts with one blank between them.
TIDYING = [
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"^(19\d\d|20\d\d)(0[1-9]|1[0-2])$", r"\1 \2"),
    (r"^(\d{4})[.,]0$", r"\1"),
    (f"({'|'.join(MONTH_NAMES)})[a-z]*", r" \1 "),
    (r"[-./, ]+", " "),
]
PARTS = {
    "%Y": r"(?P<year>\d{4})",
    "%m": r"(?P<month>\d\d?)",
    "%b": "(?P<month>[a-z]{3})",
    "%d": r"(?P<day>\d\d?)",
}
MONTH_SPELLINGS = [*MONTH_NAMES, *(f"{k}" for k in range(1, 13)), *(f"{k:02}" for k in range(1, 13))]


def parsed_days(text: pa.Array, formats: dict[str, int]) -> Floats:
    """The date as written, whatever time follows it, or NaN. Each format adds its number of days."""
    dates = pc.replace_substring_regex(text, CLOCK, "").dictionary_encode()
    words = pc.utf8_lower(dates.dictionary)
    for pattern, replacement in TIDYING:
        words = pc.replace_substring_regex(words, pattern, replacement)
    words, days = pc.utf8_trim_whitespace(words), np.full(len(words), np.nan)
    for form, offset in formats.items():
        if (left := np.isnan(days)).any():
            days[left] = _days(words.filter(left), form) + offset
    return days[dates.indices.to_numpy()]


def _days(words: pa.Array, form: str) -> Floats:
    """pandas cannot hold every year, and a code such as 9999-12-31 must be read to be recognized."""
    parts = pc.extract_regex(words, f"^{' '.join(PARTS[part] for part in form.split())}$")
    month = np.zeros(len(words))
    if form != "%Y":
        found = pc.index_in(pc.struct_field(parts, "month"), pa.array(MONTH_SPELLINGS))
        month = found.to_numpy(zero_copy_only=False) % 12
    months = 12 * (_number(parts, "year") - 1970) + month
    day = _number(parts, "day") if "%d" in form else np.ones(len(words))
    first, following = (
        (np.nan_to_num(months).astype(int) + k).astype("datetime64[M]").astype("datetime64[D]").astype(float)
        for k in (0, 1)
    )
    return np.where(~np.isnan(months) & (day >= 1) & (day <= following - first), first + day - 1, np.nan)


def _number(parts: pa.Array, name: str) -> Floats:
    digits = pc.utf8_lpad(pc.struct_field(parts, name), 1, "0")
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)


def midnight_shift(text: pa.Array) -> Floats:
    """The days to add where a column of plain dates was saved as midnights and then moved to another zone.

    A midnight in Helsinki is 21:00 or 22:00 UTC on the day before, and one in UTC is 19:00 in New York.
    Real times of day vary, and keep the date that is written.
    """
    shift = np.zeros(len(text))
    stamps = pc.extract_regex(text, STAMP)
    timed = as_mask(stamps.is_valid())
    stamps = stamps.filter(timed)
    clock = 60 * _number(stamps, "hour") + _number(stamps, "minute")
    if not (late := clock > 0).any():
        return shift
    west = as_mask(pc.equal(pc.struct_field(stamps, "sign"), "-"))
    offset = np.where(west, -1, 1) * (60 * _number(stamps, "zone_hour") + _number(stamps, "zone_minute"))
    whole = matches(pc.struct_field(stamps, "seconds"), "[0:.]*")
    utc = clock - offset
    earliest = np.where(matches(pc.struct_field(stamps, "zone"), ""), 21 * 60, 13 * 60)
    usual = np.median(clock[late])  # summer time moves it by an hour
    from_the_east = (offset == 0) & (clock >= earliest) & (clock % 15 == 0) & (np.abs(clock - usual) <= 60)
    moved = late & whole & ((utc % MINUTES_A_DAY == 0) | (from_the_east & (late.sum() > 1)))
    if moved.sum() >= 0.9 * late.sum():
        shift[np.flatnonzero(timed)[moved]] = np.round(utc[moved] / MINUTES_A_DAY)
    return shift
