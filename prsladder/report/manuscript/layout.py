"""Column widths and type size for formats that have a page."""

import re
from dataclasses import dataclass

import numpy as np

from prsladder.display.table import Table

_SIZES = (9.0, 8.0, 7.0)
PADDING = 3.0  # points on each side of a cell
_SHORT_CELL = 14.0  # ems: a cell as short as an estimate with its interval should stay on one line
_LONGEST_WORD = 14.0
_BOLD = 1.1
_STAND_IN = 1.25  # a reader who lacks the typeface gets a wider one, which must not split a word or a number


@dataclass(frozen=True)
class Layout:
    shares: np.ndarray  # of the table's width, one per column
    size: float  # of the type, in points
    fits: bool  # whether every short cell stays on one line


def _ems(text: str) -> float:
    """A generous guess at the width of a text in a book typeface."""
    return sum(
        0.33
        if c in " .,:;()ijlt"
        else 0.8
        if c.isupper() or c in "mw%+−<>="
        else 1.0
        if c > "\u2e80"
        else 0.52
        for c in text
    )


def _word(text: str) -> float:
    return min(_LONGEST_WORD, _STAND_IN * max(map(_ems, re.split(r"\s|(?<=\+)", text))))


def _needs(table: Table) -> np.ndarray:
    """Three widths of each column in ems: that breaks no word, no short cell, and no line at all."""
    needs = []
    spanners = {first: spanner for spanner, first, span in table.spans if span == 1}
    for i, label in enumerate(table.labels):
        heading = _BOLD * _word(f"{spanners.get(i, '')} {label.text}{label.mark}")
        word, line = heading, heading
        for row in table.body:
            text = row.cells[i].text + row.cells[i].mark
            weight, indent = _BOLD if row.bold else 1, row.indent and not i
            word, line = max(word, weight * _word(text) + indent), max(line, weight * _ems(text) + indent)
        line = max(line, word)
        short = line if line <= _SHORT_CELL else max(word, _SHORT_CELL * 0.75)
        needs.append((word, short, max(line, min(_BOLD * _ems(label.text), _SHORT_CELL))))
    return np.array(needs).T


def fit(table: Table, inches: float) -> Layout:
    """The largest type that keeps short cells whole; spare room goes to the columns that would wrap."""
    word, short, line = _needs(table)
    room = 72 * inches - 2 * PADDING * len(word)
    size = next((size for size in _SIZES if short.sum() * size <= room), _SIZES[-1])
    ems = max(room / size, 1.0)
    low, high = (short, line) if short.sum() <= ems else (word, short)
    if low.sum() < ems < high.sum():
        widths = low + (high - low) * (ems - low.sum()) / (high - low).sum()
    else:
        widths = high + (ems - high.sum()) / len(high) if high.sum() <= ems else low
    points = widths * ems / max(widths.sum(), 1e-9) * size + 2 * PADDING
    return Layout(points / points.sum(), size, bool(short.sum() <= ems))
