"""A table as an editable Word table."""

from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches
from docx.table import Table as WordTable

from prsladder.display.table import SHADE, Table
from prsladder.report.manuscript.layout import PADDING, fit
from prsladder.report.manuscript.office import without_traces

_TWIPS = 1440  # to the inch
_A4, _MARGIN = (8.27, 11.69), 0.9
_ONE_PAGE_ROWS = 8


def _run(text: str, size: float, bold: bool = False, raised: bool = False) -> str:
    if not text:
        return ""
    return (
        f'<w:r><w:rPr>{"<w:b/>" * bold}<w:sz w:val="{round(2 * size)}"/>'
        + '<w:vertAlign w:val="superscript"/>' * raised
        + f'</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'
    )


def _paragraph(
    runs: str,
    size: float,
    align: str = "left",
    keep: bool = False,
    indent: int = 0,
    after: int = 30,
    ruled: bool = False,
) -> str:
    return (
        f"<w:p {nsdecls('w')}><w:pPr>{'<w:keepNext/>' * keep}"
        + f"<w:pBdr>{_rule('bottom', 4)}</w:pBdr>" * ruled
        + f'<w:spacing w:before="30" w:after="{after}" w:line="240" w:lineRule="auto"/>'
        f'<w:ind w:left="{indent}" w:firstLine="0"/><w:jc w:val="{align}"/>'
        f'<w:rPr><w:sz w:val="{round(2 * size)}"/></w:rPr></w:pPr>{runs}</w:p>'
    )


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def _cell(
    paragraph: str, widths: list[int], header: bool = False, ruled: bool = False, shaded: bool = False
) -> str:
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{sum(widths)}" w:type="dxa"/>'
        + f'<w:gridSpan w:val="{len(widths)}"/>' * (len(widths) > 1)
        + f"<w:tcBorders>{_rule('bottom', 4)}</w:tcBorders>" * ruled
        + f'<w:shd w:val="clear" w:color="auto" w:fill="{SHADE}"/>' * shaded
        + f'<w:vAlign w:val="{"bottom" if header else "top"}"/></w:tcPr>{paragraph}</w:tc>'
    )


def _row(cells: list[str], header: bool = False) -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * header}</w:trPr>{''.join(cells)}</w:tr>"


def _kept_with_next(table: Table) -> list[bool]:
    """A short table stays on one page. A long one breaks between groups, as Word repeats no group's name."""
    keep: list[bool] = []
    for _, rows in groupby(row.group for row in table.body):
        size = len(list(rows))
        keep += [size <= _ONE_PAGE_ROWS] * (size - 1) + [len(table.body) <= _ONE_PAGE_ROWS]
    return [*keep[:-1], bool(table.footnotes)] if keep else []


def _rows(table: Table, widths: list[int], size: float) -> Iterator[str]:
    if table.spans:
        cells = []
        for spanner, first, span in table.spans:
            paragraph = _paragraph(
                _run(spanner, size, bold=True), size, "center", keep=True, ruled=bool(spanner)
            )
            cells.append(_cell(paragraph, widths[first : first + span], header=True))
        yield _row(cells, header=True)
    cells = []
    for label, align, width in zip(table.labels, table.aligns, widths, strict=True):
        runs = _run(label.text, size, bold=True) + _run(label.mark, size, raised=True)
        cells.append(_cell(_paragraph(runs, size, align, keep=True), [width], header=True, ruled=True))
    yield _row(cells, header=True)
    for row, keep in zip(table.body, _kept_with_next(table), strict=True):
        if row.starts_group:
            yield _row([_cell(_paragraph(_run(row.group, size, bold=True), size, keep=True), widths)])
        cells = []
        for i, (cell, align, width) in enumerate(zip(row.cells, table.aligns, widths, strict=True)):
            runs = _run(cell.text, size, row.bold) + _run(cell.mark, size, raised=True)
            paragraph = _paragraph(runs, size, align, keep, indent=180 * (row.indent and not i))
            cells.append(_cell(paragraph, [width], shaded=cell.hidden))
        yield _row(cells)


def _text_width(document: Document) -> float:
    section = document.sections[-1]
    page, left, right = section.page_width, section.left_margin, section.right_margin
    return 6.5 if page is None or left is None or right is None else (page - left - right) / Inches(1)


def add_table(
    document: Document, table: Table, *, before: Any = None, width: float | None = None
) -> WordTable:
    """Write a table and its footnotes at the end of a document, or before its XML element `before`.

    `width` is in inches, by default that of the text. The header repeats on each page.
    """
    width = width or _text_width(document)
    layout = fit(table, width)
    widths = [round(share * width * _TWIPS) for share in layout.shares]
    margins = "".join(f'<w:{side} w:w="{round(20 * PADDING)}" w:type="dxa"/>' for side in ("left", "right"))
    # One parse of the whole table is about thirty times as fast as python-docx's cell objects.
    grid = parse_xml(
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders>{_rule('top', 8)}{_rule('bottom', 8)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar>'
        f"<w:tblCaption w:val={quoteattr(table.title)}/></w:tblPr><w:tblGrid>"
        + "".join(f'<w:gridCol w:w="{twips}"/>' for twips in widths)
        + f"</w:tblGrid>{''.join(_rows(table, widths, layout.size))}</w:tbl>"
    )
    elements = [grid]
    size = min(8.0, layout.size)
    footnotes = table.footnotes or [("", "")]  # Word would join two tables with no paragraph between them
    for i, (mark, note) in enumerate(footnotes, 1):
        runs = _run(mark, size, raised=True) + _run(f" {note}" if mark else note, size)
        last = i == len(footnotes)
        elements.append(parse_xml(_paragraph(runs, size, keep=not last, after=160 if last else 0)))
    anchor = document.element.body.get_or_add_sectPr() if before is None else before
    for element in elements:
        anchor.addprevious(element)
    return WordTable(grid, document)


class WordFiles:
    """Makes one Word file per table, all from the same blank document."""

    def __init__(self) -> None:
        self._document = document = docx.Document()
        # The default template's hundreds of unused styles would take most of the time of each save.
        styles = document.styles.element
        for style in list(styles):
            if style.tag != qn("w:docDefaults") and style.get(qn("w:default")) != "1":
                styles.remove(style)
        for relations in (document.part.rels, document.part.package.rels):
            for key, relation in list(relations.items()):
                if relation.reltype.endswith(("stylesWithEffects", "thumbnail", "numbering", "customXml")):
                    del relations[key]
        document.styles["Normal"].font.name = "Times New Roman"

    def __call__(self, table: Table) -> bytes:
        document = self._document
        document.element.body.clear_content()
        upright = fit(table, _A4[0] - 2 * _MARGIN)
        portrait = upright.fits and upright.size >= 8
        section = document.sections[-1]
        section.orientation = WD_ORIENT.PORTRAIT if portrait else WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = map(Inches, _A4 if portrait else _A4[::-1])
        section.left_margin = section.right_margin = Inches(_MARGIN)
        title = _paragraph(_run(table.title, 10, bold=True), 10, keep=True, after=100)
        document.element.body.insert(0, parse_xml(title))
        add_table(document, table)
        file = BytesIO()
        document.save(file)
        return without_traces(file)
