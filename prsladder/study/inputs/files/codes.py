"""Cells as diagnosis codes, and which of them a pattern matches."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from prsladder.study.inputs.files.column import BLANKS, Mask
from prsladder.study.plan.code_patterns import Pattern, plain_code

NEXT_CODE = re.compile(r"""[,;|+]['"\s]*(?=[A-Za-z]\d\d|\d{3})""")  # as in E11.2+N08.3
# pandas writes a column of whole numbers with a gap as 201826.0, and R writes 4000000 as 4e+06.
DECIMAL_NUMBER = re.compile(r"\d{4,}[.,]0+|\d(\.\d+)?e\+\d\d")
LAST = "~"  # sorts after every letter and digit


class CodeColumn:
    """A column of codes. Patterns are compared with its distinct codes, of which there are few."""

    def __init__(self, cells: pa.Array, exact: bool, value_labels: Mapping[str, str]) -> None:
        encoded = cells.fill_null("").dictionary_encode()
        self._exact, self._rows = exact, encoded.indices.to_numpy()
        self._n_distinct = len(encoded.dictionary)
        # Stata's `encode` leaves numbers, whose labels are the codes.
        codes = {number: label for number, label in value_labels.items() if re.match(r"\S*\d", label)}
        found = sorted(
            (code, position)
            for position, cell in enumerate(encoded.dictionary.to_pylist())
            for code in _codes_in(codes.get(cell, cell), exact)
        )
        self._codes = [code for code, _ in found]
        self._cells = np.array([position for _, position in found], np.intp)
        self._lengths = np.array([len(code) for code in self._codes])

    def rows_with(self, patterns: Sequence[Pattern], excepted: Sequence[Pattern] = ()) -> Mask:
        cells = np.zeros(self._n_distinct, bool)
        cells[self._cells[self._matched(patterns) & ~self._matched(excepted)]] = True
        return cells[self._rows]

    def _matched(self, patterns: Sequence[Pattern]) -> Mask:
        matched = np.zeros(len(self._codes), bool)
        for pattern in patterns:
            exact = self._exact or pattern.exact
            for first, last in pattern.ranges:
                between = slice(
                    bisect_left(self._codes, first), bisect_right(self._codes, last if exact else last + LAST)
                )
                shortest, longest = sorted([len(first), len(last)])
                lengths = self._lengths[between]
                matched[between] |= (lengths >= shortest) & ((lengths <= longest) | (not exact))
        return matched


@lru_cache(maxsize=200_000)
def _codes_in(cell: str, exact: bool) -> tuple[str, ...]:
    """A cell can list several codes, and a code can be followed by its name: `I64 Stroke`."""
    cell = cell.strip()
    if cell.lower() in BLANKS:
        return ()
    if exact and DECIMAL_NUMBER.fullmatch(cell):
        return (f"{float(cell.replace(',', '.')):.0f}",)
    return tuple(plain_code(re.sub(r"(?<=\w)\s+\D.*", "", part)) for part in NEXT_CODE.split(cell))
