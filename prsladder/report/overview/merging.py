"""One text for several endpoints: what they share stands once, and the rest says whom it concerns."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import TypeVar

from prsladder.display.table import Cell, Column, Table
from prsladder.report.exhibits import Content, TableExhibit
from prsladder.report.prose import plural, series, starts_with_markup

T = TypeVar("T", bound=Hashable)
_SENTENCE_END = re.compile(r"(?<=[^.][^A-Z. ][.?]) +(?=[A-Z])")
_END_OF_PARAGRAPH = ("end", "")


def union(sequences: Mapping[int, Sequence[T]]) -> list[tuple[T, list[int]]]:
    """Every item in its order, with the numbers of the sequences that have it."""
    merged: list[tuple[T, list[int]]] = []
    for number, items in sequences.items():
        before, merged = merged, []
        matcher = SequenceMatcher(None, [item for item, _ in before], items, autojunk=False)
        for change, start, stop, first, last in matcher.get_opcodes():
            if change == "equal":
                merged += [(item, [*numbers, number]) for item, numbers in before[start:stop]]
            else:
                merged += [*before[start:stop], *((item, [number]) for item in items[first:last])]
    return merged


def listed_numbers(numbers: Sequence[int]) -> str:
    """'1 to 4, 6 and 7'."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return series(
        part for run in runs for part in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run))
    )


def merge(sections: Mapping[int, Sequence[Content]]) -> Iterator[Content]:
    """The same section of several endpoints, by their numbers. Figures stay in the endpoints' own reports."""
    exhibits: dict[str, dict[int, Table]] = {}
    pieces: dict[int, list[tuple[str, str]]] = {number: [] for number in sections}
    for number, contents in sections.items():
        for content in filter(None, contents):
            if isinstance(content, TableExhibit):
                exhibits.setdefault(content.id, {})[number] = content.table
                pieces[number] += [("table", content.id)]
            elif isinstance(content, str):
                first, *rest = _SENTENCE_END.split(content)
                opening = "opening" if starts_with_markup(first) else "sentence"  # such as a bullet
                pieces[number] += [(opening, first), *(("sentence", s) for s in rest), _END_OF_PARAGRAPH]
    paragraph: list[tuple[str, list[int]]] = []
    for (kind, text), numbers in union(pieces):
        if kind == "sentence":
            paragraph.append((text, numbers))
            continue
        if paragraph:
            yield _paragraph(paragraph, list(sections))
            paragraph = []
        if kind == "opening":
            paragraph.append((text, numbers))
        elif kind == "table" and text in exhibits:
            yield TableExhibit(text, _table(exhibits.pop(text), list(sections)))


def _paragraph(sentences: list[tuple[str, list[int]]], everyone: list[int]) -> str:
    def qualified(sentence: str, numbers: list[int]) -> str:
        if numbers == everyone or not sentence.endswith("."):  # a heading has no full stop
            return sentence
        return f"{sentence[:-1]} [{plural('endpoint', len(numbers))} {listed_numbers(numbers)}]."

    return " ".join(qualified(*each) for each in sentences)


def _table(tables: Mapping[int, Table], everyone: list[int]) -> Table:
    """The rows of all the tables, with a column that says whose they are where the tables differ."""
    columns = {column.label: column for table in tables.values() for column in table.columns}

    def rows(table: Table) -> Iterator[tuple[str, tuple[Cell, ...]]]:
        for row in table.body:
            cells = dict(zip((column.label for column in table.columns), row.cells, strict=True))
            yield row.group, tuple(cells.get(label, Cell("")) for label in columns)

    holders: dict[tuple[str, tuple[Cell, ...]], set[int]] = {}
    for row, numbers in union({number: list(rows(table)) for number, table in tables.items()}):
        holders.setdefault(row, set()).update(numbers)  # two tables can have a row in different places
    groups = list(dict.fromkeys(group for group, _ in holders))
    merged = [(row, sorted(holders[row])) for row in sorted(holders, key=lambda row: groups.index(row[0]))]
    filled = [
        Column(label, [cells[i] for (_, cells), _ in merged], column.spanner, column.align, column.note)
        for i, (label, column) in enumerate(columns.items())
    ]
    if any(numbers != everyone for _, numbers in merged):
        whose = ["All" if numbers == everyone else listed_numbers(numbers) for _, numbers in merged]
        filled.append(Column("Endpoints", whose, align="left"))
    notes = dict.fromkeys(note for table in tables.values() for note in table.notes)
    title = next(iter(tables.values())).title
    return Table(title, filled, groups=[group for (group, _), _ in merged], notes=notes)
