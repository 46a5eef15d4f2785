"""Tables for spreadsheets, as CSV files and as one workbook. No cell can become a formula."""

import csv
import re
from collections.abc import Mapping
from io import BytesIO, StringIO
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter

from prsladder.display.table import SHADE, WORD_JOINER, Cell, Table
from prsladder.report.manuscript.office import without_traces

_FORMULA = re.compile(r"\s*[=+\-@](?![\d.]*$)")
_SHEET_NAME_LENGTH = 31
_WIDEST_COLUMN = 60
_BOLD, _RULE, _FILL = Font(name="Calibri", bold=True), Side("thin"), PatternFill("solid", fgColor=SHADE)


def to_csv(table: Table) -> bytes:
    """One header row, and a `suppressed` column that names the hidden cells of a row, which are empty."""
    names = [
        ": ".join(filter(None, (spanner, label.text)))
        for spanner, label in zip(table.spanners, table.labels, strict=True)
    ]
    grouped = any(row.group for row in table.body)
    lines = [["Section", *names, "suppressed"]]
    for row in table.body:
        hidden = ";".join(name for name, cell in zip(names, row.cells, strict=True) if cell.hidden)
        lines.append([row.group, *("" if c.hidden else c.text for c in row.cells), hidden])
    if not grouped:
        lines = [line[1:] for line in lines]
    file = StringIO()
    csv.writer(file).writerows([WORD_JOINER + t if _FORMULA.match(t) else t for t in line] for line in lines)
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _put(sheet: Any, row: int, column: int, text: str, bold: bool = False) -> Any:
    cell = sheet.cell(row, column, text)
    cell.data_type, cell.number_format = "s", "@"  # text, also once a reader edits it
    if bold:
        cell.font = _BOLD
    return cell


def _marked(cell: Cell) -> str:
    return f"{cell.text} [{cell.mark}]" if cell.mark else cell.text


def _fill(sheet: Any, table: Table) -> None:
    aligns = [Alignment(horizontal=align, vertical="top", wrap_text=True) for align in table.aligns]
    _put(sheet, 1, 1, table.title, bold=True)
    line = 3
    for spanner, first, span in table.spans:
        if spanner:
            _put(sheet, line, first + 1, spanner, bold=True).alignment = Alignment(horizontal="center")
            sheet.merge_cells(start_row=line, end_row=line, start_column=first + 1, end_column=first + span)
    line += bool(table.spans)
    for i, label in enumerate(table.labels):
        heading = _put(sheet, line, i + 1, _marked(label), bold=True)
        heading.alignment, heading.border = aligns[i], Border(bottom=_RULE)
        longest = max(len(_marked(cell)) for cell in [label, *(row.cells[i] for row in table.body)])
        sheet.column_dimensions[get_column_letter(i + 1)].width = min(longest + 4, _WIDEST_COLUMN)
    sheet.freeze_panes = f"A{line + 1}"
    for row in table.body:
        line += 1
        if row.starts_group:
            _put(sheet, line, 1, row.group, bold=True)
            line += 1
        for i, cell in enumerate(row.cells):
            written = _put(sheet, line, i + 1, _marked(cell), row.bold)
            written.alignment = Alignment(horizontal="left", indent=1) if row.indent and not i else aligns[i]
            if cell.hidden:
                written.fill = _FILL
    for offset, (mark, note) in enumerate(table.footnotes, 2):
        _put(sheet, line + offset, 1, f"[{mark}] {note}" if mark else note)


def to_workbook(tables: Mapping[str, Table]) -> bytes:
    """A contents sheet, then one sheet per table, named by its id as far as Excel allows."""
    book = Workbook()
    contents = book.worksheets[0]
    contents.title = "Contents"
    contents.column_dimensions["A"].width, contents.column_dimensions["B"].width = 34, 110
    _put(contents, 1, 1, "Sheet", bold=True)
    _put(contents, 1, 2, "Table", bold=True)
    for line, (name, table) in enumerate(tables.items(), 2):
        short = name if len(name) <= _SHEET_NAME_LENGTH else f"{name[: _SHEET_NAME_LENGTH - 4]}~{line - 1}"
        sheet = book.create_sheet(short)
        _fill(sheet, table)
        _put(contents, line, 1, sheet.title)
        _put(contents, line, 2, table.title)
    for sheet in book.worksheets:  # printed one page wide
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
    file = BytesIO()
    book.save(file)
    return without_traces(file)
