"""One text for several endpoints: what they share stands once, and the rest says whom it concerns."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import TypeVar

from prsladder.display.table import Cell, Column, Table
from prsladder.report.exhibits import Content, TableExhibit
from prsladder.report.prose import is_heading, plural, series, starts_with_markup

T = TypeVar("T", bound=Hashable)
Piece = tuple[str, str]  # its kind, and its text or a table's id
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
    pieces: dict[int, list[Piece]] = {number: [] for number in sections}
    for number, contents in sections.items():
        for content in filter(None, contents):
            if isinstance(content, TableExhibit):
                exhibits.setdefault(content.id, {})[number] = content.table
                pieces[number] += [("table", content.id)]
            elif isinstance(content, str):
                pieces[number] += _pieces(content)
    scope = everyone = list(sections)
    for kind, items in _paragraphs(union(pieces)):
        text, numbers = items[0]
        if kind == "table" and text in exhibits:
            yield TableExhibit(text, _table(exhibits.pop(text), scope))
        elif kind == "heading":
            yield text
            if (scope := numbers) != everyone:
                yield f"This part concerns {_endpoints(scope)}."
        elif kind != "table":
            yield _paragraph(items, scope)


def _pieces(text: str) -> list[Piece]:
    """A paragraph's sentences. One that opens with markup, such as a bullet, must stay at a paragraph's start."""
    if is_heading(text):
        return [("heading", text), _END_OF_PARAGRAPH]
    first, *rest = _SENTENCE_END.split(text)
    opening = "opening" if starts_with_markup(first) else "sentence"
    return [(opening, first), *(("sentence", sentence) for sentence in rest), _END_OF_PARAGRAPH]


def _paragraphs(pieces: list[tuple[Piece, list[int]]]) -> list[tuple[str, list[tuple[str, list[int]]]]]:
    """The merged pieces as paragraphs, headings and tables, each with the kind of its first piece."""
    found: list[tuple[str, list[tuple[str, list[int]]]]] = []
    is_open = False
    for (kind, text), numbers in pieces:
        if kind == "sentence" and is_open:
            found[-1][1].append((text, numbers))
        elif kind != "end":
            found.append((kind, [(text, numbers)]))
        is_open = kind in ("sentence", "opening")
    return found


def _endpoints(numbers: Sequence[int]) -> str:
    return f"{plural('endpoint', len(numbers))} {listed_numbers(numbers)}"


def _paragraph(sentences: list[tuple[str, list[int]]], scope: list[int]) -> str:
    """Says once whom the whole paragraph concerns, and marks the sentences that concern fewer."""
    holders = sorted({number for _, numbers in sentences for number in numbers})
    if holders != scope and len(sentences) > 2:
        return f"{_paragraph(sentences, holders)} [This paragraph concerns {_endpoints(holders)}.]"
    return " ".join(
        text if numbers == scope else f"{text.removesuffix('.')} [{_endpoints(numbers)}]."
        for text, numbers in sentences
    )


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
    notes = (note for table in tables.values() for note in table.notes)
    note = " ".join(dict.fromkeys(sentence for note in notes for sentence in _SENTENCE_END.split(note)))
    title = next(iter(tables.values())).title
    return Table(title, filled, groups=[group for (group, _), _ in merged], notes=[note])
