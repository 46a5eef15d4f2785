"""Numbers that are likely to be codes for a missing value, such as -999, or UK Biobank's -1 and -3."""

import re

import numpy as np

from prsladder.survival.compiled import Flags, Floats

FEWEST_PERSONS = 20  # below this, a gap between values says nothing
MANY_VALUES = 20
SMALLEST_HEAP = 10
MOST_NEGATIVE_CODES = 5
_REPEATED = [digit * (10**length - 1) // 9 for digit in (7, 8, 9) for length in range(2, 11)]
_NINES = [10**length - less for length in range(2, 11) for less in (2, 3, 4)]  # 98, 997
USUAL_CODES = np.sort([9, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, *_REPEATED, *_NINES])
_UK_BIOBANK_FIELD = re.compile(r"(?i)(participant\.)?p\d+(_i\d+)?(_a\d+)?|f?[._]?\d+[-._]\d+[._]\d+")


def suspected_codes(name: str, values: Floats, is_score: bool = False) -> list[float]:
    """The values of a column that lie apart from all the others, in the way that codes do."""
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_PERSONS:
        return []
    ends = np.array([values.min(), values.max()])
    few_whole = (values == np.rint(values)).sum() < SMALLEST_HEAP
    if not is_score and few_whole and (ends % 1).all() and not _is_usual(ends).any():  # spared the sort
        return []
    distinct, counts = np.unique(values, return_counts=True)
    suspect = _negative_codes(name, distinct, counts) | _far_values(distinct, counts, is_score)
    return distinct[suspect | _heaps(distinct, counts)].tolist()


def described(codes: list[float]) -> tuple[str, str]:
    """The values in a message, and in its public wording, which names none that could be a person's own."""
    listed = ", ".join(f"{code:.12g}" for code in codes[:10])
    are_usual = all(abs(code) in USUAL_CODES or code in range(-10, 1) for code in codes)
    return listed, listed if are_usual else "..."


def _is_usual(values: Floats) -> Flags:
    sizes = np.abs(values)
    return USUAL_CODES[np.searchsorted(USUAL_CODES[:-1], sizes)] == sizes


def _is_continuous(distinct: Floats) -> bool:
    return bool(len(distinct) >= MANY_VALUES and (distinct == np.rint(distinct)).mean() < 0.5)


def _heaps(distinct: Floats, counts: np.ndarray) -> Flags:
    """A code among the real values of a measurement. A heap at either end could be its limit of detection."""
    heaps = np.zeros(len(distinct), bool)
    if _is_continuous(distinct):
        candidates = (counts >= SMALLEST_HEAP) & (_is_usual(distinct) | (distinct == -1) | (distinct == -3))
        for k in np.flatnonzero(candidates[1:-1]) + 1:
            # Rounding heaps values on all whole numbers, so the nearest of those count as neighbours.
            near = np.abs(distinct - distinct[k]) <= 1
            near[max(k - 5, 0) : k + 6], near[k] = True, False
            heaps[k] = counts[k] >= 10 * counts[near].max()
    return heaps


def _negative_codes(name: str, distinct: Floats, counts: np.ndarray) -> Flags:
    """A few negative whole numbers in a column that is otherwise never negative."""
    negative, none = distinct < 0, np.zeros(len(distinct), bool)
    n = int(negative.sum())
    if not 0 < n <= min(MOST_NEGATIVE_CODES, len(distinct) - 2) or (distinct[:n] % 1).any():
        return none
    if _UK_BIOBANK_FIELD.fullmatch(name):
        return negative
    # A scale such as -3 to 3 runs through zero in even steps. A long one would not stop at -1.
    steps = np.diff(distinct[max(n - 2, 0) : n + 2])
    runs_through_zero = np.ptp(steps) == 0 and (n > 1 or distinct[-1] < 10 * steps[0])
    is_symmetric = np.array_equal(distinct, -distinct[::-1])
    is_thin_tail = (
        np.diff(distinct[: n + 1]).max() <= 2
        and counts[:n].max() <= counts[n] + 3
        and counts[n] < counts.max() / 4
    )
    is_usual_value = 2 * counts[:n].sum() > counts.sum()
    return none if runs_through_zero or is_symmetric or is_thin_tail or is_usual_value else negative


def _far_values(distinct: Floats, counts: np.ndarray, is_score: bool) -> Flags:
    """The less a value looks like a code, the further it must lie from the others, in units of their range."""
    is_whole = distinct == np.rint(distinct)
    is_continuous = _is_continuous(distinct)
    reach = np.full(len(distinct), np.inf)
    if is_continuous:
        if is_score:  # one such value would set the score's SD
            reach[:3] = reach[-3:] = 20
        reach[is_whole & (2 * counts < counts.sum())] = 3  # most persons' 0 is no code, but a non-carrier
    usual = _is_usual(distinct)
    reach[usual] = np.where(counts[usual] >= 3, *((0.1, 0.5) if is_continuous else (0.5, 1)))
    reach[usual & (counts < 3) & (distinct > 10) & (distinct < 100)] = 1  # a skewed marker can end at 88
    others = distinct[np.isinf(reach)]
    if len(others) < 2:
        return usual & (np.abs(distinct) >= 99) & (len(others) == 1)
    distance = np.maximum(others[0] - distinct, distinct - others[-1])
    far = (distance > reach * np.ptp(others)) & (is_continuous | (distance > 1))
    return np.logical_and.accumulate(far) | np.logical_and.accumulate(far[::-1])[::-1]  # no real value beyond
