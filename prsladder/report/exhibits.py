"""Tables and figures: how the text refers to them, and the files that the formats take them from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import docx
from docx.document import Document

from prsladder.display.html import to_gt
from prsladder.display.table import Table
from prsladder.report.figure_files import Earlier, write_figure_files
from prsladder.report.manuscript.word import add_table
from prsladder.report.prose import link, markup, strong
from prsladder.report.typst import to_typst
from prsladder.report.word_layout import TEXT_WIDTH

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TableExhibit:
    id: str
    table: Table

    def text(self, folder: str) -> str:
        """The table's place in the text. templates/style/page.lua swaps the link for the table."""
        place = f"::: {{#tbl-{self.id}}}\n[{self.id}]({folder}/parts/{self.id}.html){{.exhibit}}\n\n"
        return markup(place) + self._closing()

    def _closing(self) -> str:
        # Outside a span, Quarto would take braces at the end of a caption for its attributes.
        return markup("[") + self.table.title + markup("]{.words}\n:::")

    def write(self, folder: Path, formats: Collection[str]) -> None:
        writers = {"html": (".html", self._html), "pdf": (".typ", self._typst), "docx": (".xml", self._word)}
        for suffix, written in (writers[name] for name in formats):
            (folder / "parts" / f"{self.id}{suffix}").write_text(written(), encoding="utf-8")

    def _html(self) -> str:
        # With one selector the tables' style sheets are all alike, and page.lua keeps only the first.
        sheet, end, rest = (
            to_gt(self.table, id=f"gt-{self.id}", title=False).as_raw_html().partition("</style>")
        )
        return sheet.replace(f"#gt-{self.id}", '[id^="gt-"]') + end + rest

    def _typst(self) -> str:
        return to_typst(self.table)

    def _word(self) -> str:
        from lxml.etree import tostring

        body = _blank_document().element.body
        body.clear_content()
        add_table(_blank_document(), self.table, width=TEXT_WIDTH)
        return "".join(tostring(element, encoding="unicode") for element in body[:-1])


@dataclass(frozen=True)
class LinkedTableExhibit(TableExhibit):
    """A table with a column of links to `places`. It goes into the text, where Quarto follows them."""

    column: str
    places: list[str]

    def text(self, folder: str) -> str:
        labels = [label.text for label in self.table.labels]
        rows = [[cell.text for cell in row.cells] for row in self.table.body]
        # Pandoc takes the columns' widths from the lengths of their rules.
        longest = [max(map(len, column)) for column in zip(labels, *rows, strict=True)]
        rules = [markup(":" + "-" * (10 + min(length, 36))) for length in longest]
        linked = labels.index(self.column)
        for row, place in zip(rows, self.places, strict=True):
            row[linked] = link(row[linked], place)
        lines = [markup("|").join(["", *row, ""]) for row in ([*map(strong, labels)], rules, *rows)]
        grid = markup("\n").join(lines)
        return markup(f"::: {{#tbl-{self.id}}}\n") + grid + markup("\n\n") + self._closing()

    def write(self, folder: Path, formats: Collection[str]) -> None:
        """The text holds all of it."""


@cache
def _blank_document() -> Document:
    return docx.Document()


@dataclass(frozen=True)
class FigureExhibit:
    id: str
    caption: str
    draw: Callable[[], "Figure"]

    def text(self, folder: str) -> str:
        """The figure's place in the text. The filters add its width and its notes, once it is drawn."""
        notes = f'[]{{.figure-notes file="{folder}/parts/{self.id}.json"}}'
        image = f" {notes}]({folder}/figures/{self.id}.png){{#fig-{self.id} .exhibit}}"
        return markup("![") + self.caption + markup(image)

    def write(self, folder: Path, suffixes: Collection[str] | None, earlier: Earlier) -> None:
        write_figure_files(self.id, self.draw, folder, suffixes, earlier)


Exhibit = TableExhibit | FigureExhibit
Content = str | Exhibit
