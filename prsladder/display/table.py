"""A table as its reader sees it, in no particular file format. All of its text is plain, never markup."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import count, groupby, product
from string import ascii_lowercase
from typing import Any, Literal

import pandas as pd

Align = Literal["left", "center", "right"]
SHADE = "E4E4E4"
# Invisible, and keeps a program from reading the start of a text as a formula, a heading or a list.
WORD_JOINER = "\u2060"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ufffe\uffff]")


def plain(value: Any) -> str:
    """A value as one line of text, without the control characters that Word and Excel refuse."""
    return "" if pd.isna(value) else _UNPRINTABLE.sub(" ", str(value))


@dataclass(frozen=True)
class Cell:
    """One cell. Its `note` becomes a footnote, and the table gives it that footnote's letter as `mark`."""

    text: str
    hidden: bool = False
    note: str | None = None
    mark: str = ""


# One cell for every kind of hidden value: a bound, or a second symbol, would narrow down what is hidden.
HIDDEN = Cell(
    "hidden",
    hidden=True,
    note="Hidden by disclosure control: the value rests on few persons, or would let such a value be "
    "worked out. A hidden value need not be small.",
)


@dataclass(frozen=True)
class Column:
    """One column. Neighbours with the same `spanner` share it; `note` is a footnote on the label."""

    label: str
    cells: Iterable[str | Cell]
    spanner: str | None = None
    align: Align | None = None
    note: str | None = None


@dataclass(frozen=True)
class TableRow:
    cells: list[Cell]
    group: str
    starts_group: bool
    indent: bool
    bold: bool


def _letters() -> Iterator[str]:
    for length in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=length))


class Table:
    """Columns laid out as rows, with footnote letters given in reading order.

    `groups`, `indent` and `bold` have one entry per row, and a heading goes wherever `groups` changes.
    `notes` go under the table without a letter. Renderers read `spanners`, `labels`, `aligns`, `body`
    and `footnotes`.
    """

    def __init__(
        self,
        title: str,
        columns: Iterable[Column],
        *,
        groups: Iterable[Any] | None = None,
        indent: Iterable[bool] | None = None,
        bold: Iterable[bool] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.title = plain(title)
        self.columns = [replace(column, cells=list(column.cells)) for column in columns]
        self.notes = [plain(note) for note in notes if note]
        self._marks: dict[str, str] = {}
        self._letters = _letters()

        self.spanners = [plain(column.spanner) for column in self.columns]
        self.labels = [self._marked(Cell(column.label, note=column.note)) for column in self.columns]
        self.aligns = [column.align or ("right" if i else "left") for i, column in enumerate(self.columns)]
        rows = list(zip(*(column.cells for column in self.columns), strict=True))
        flags = ([None] * len(rows) if given is None else given for given in (groups, indent, bold))
        self.body: list[TableRow] = []
        for cells, group, indented, strong in zip(rows, *flags, strict=True):
            group = plain(group)
            starts = bool(group) and not (self.body and self.body[-1].group == group)
            self.body.append(
                TableRow(list(map(self._marked, cells)), group, starts, bool(indented), bool(strong))
            )

    def _marked(self, cell: str | Cell) -> Cell:
        if not isinstance(cell, Cell):
            return Cell(plain(cell))
        if cell.note and cell.note not in self._marks:
            self._marks[cell.note] = next(self._letters)
        return Cell(plain(cell.text), cell.hidden, cell.note, self._marks.get(cell.note or "", ""))

    def with_note(self, note: str) -> "Table":
        table = copy(self)
        table.notes = [*self.notes, plain(note)]
        return table

    @property
    def empty(self) -> bool:
        return not self.body

    @property
    def spans(self) -> list[tuple[str, int, int]]:
        """The upper header row as (spanner, first column, number of columns); no row without a spanner."""
        if not any(self.spanners):
            return []
        runs = (list(run) for _, run in groupby(enumerate(self.spanners), key=lambda pair: pair[1]))
        return [(run[0][1], run[0][0], len(run)) for run in runs]

    @property
    def footnotes(self) -> list[tuple[str, str]]:
        """The lines under the table as (letter, text): the general notes first, which have no letter."""
        return [("", note) for note in self.notes] + [(mark, plain(n)) for n, mark in self._marks.items()]
