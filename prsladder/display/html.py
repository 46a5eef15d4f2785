"""A table as a great-tables object, for notebooks and web pages."""

import re
from html import escape
from itertools import groupby
from typing import Any

import pandas as pd
from great_tables import GT, html, loc, style

from prsladder.display.table import SHADE, WORD_JOINER, Cell, Table

_RULE = "#222222"
_FONTS = ["Helvetica Neue", "Helvetica", "Arial", "sans-serif"]
_SHORT_CELL = 28  # characters; a column of numbers no longer than this is never wrapped
_PAGE_OF_NUMBERS = 90  # characters
_INTERVAL = re.compile(r"\(\S+ to \S+\)")
_FOOTNOTE_STYLE = ".gt_table .gt_footnote { font-size: 12px !important; padding: 2px 8px !important; }"


def _markup(text: str) -> str:
    # great-tables reads double braces in a label as its notation for units.
    return escape(text).replace("{", "&#123;")


def _is_crowded(table: Table) -> bool:
    """Whether the columns of numbers would leave too little of a page's width if none were wrapped."""
    numbers = [i for i, align in enumerate(table.aligns) if align != "left"]
    return (
        sum(max((len(row.cells[i].text) for row in table.body), default=0) for i in numbers)
        > _PAGE_OF_NUMBERS
    )


def to_gt(table: Table, id: str | None = None, title: bool = True) -> GT:
    """The table in a journal's style, with three rules. A fixed `id` makes its HTML reproducible."""

    crowded = _is_crowded(table)

    def body(cell: Cell, indent: bool) -> str:
        text = _markup(cell.text)
        if crowded:  # an interval may go under its estimate, but stays in one piece
            text = _INTERVAL.sub(r'<span style="white-space: nowrap">\g<0></span>', text)
        return ("\u2003" if indent else "") + text

    names = [f"column_{i}" for i in range(len(table.labels))]
    data = pd.DataFrame(
        [[body(cell, row.indent and not i) for i, cell in enumerate(row.cells)] for row in table.body],
        columns=names,
        dtype=object,
    )
    grouped = any(row.group for row in table.body)
    if grouped:
        data["group"] = _headings(table)
    gt = GT(data, groupname_col="group" if grouped else None, id=id, auto_align=False)
    # The cells are escaped above, and great-tables passes a formatter's output on as it is.
    gt = gt.fmt(str, columns=names)
    gt = gt.cols_label({n: html(_markup(c.text)) for n, c in zip(names, table.labels, strict=True)})
    for spanner, first, width in table.spans:
        if spanner:
            gt = gt.tab_spanner(html(_markup(spanner)), names[first : first + width], id=f"spanner_{first}")
    if title:
        gt = gt.tab_header(html(_markup(table.title)))
    return _ruled(_styled_cells(_with_footnotes(gt, table, names), table, names))


def _with_footnotes(gt: GT, table: Table, names: list[str]) -> GT:
    """The notes in the table's order and with its letters, so that every file format has the same."""
    for mark, note in table.footnotes:
        places: list[Any] = []
        for i, name in enumerate(names if mark else []):
            if table.labels[i].mark == mark:
                places.append(loc.column_labels(name))
            if rows := [r for r, row in enumerate(table.body) if row.cells[i].mark == mark]:
                places.append(loc.body(name, rows))
        gt = gt.tab_footnote(html(_markup(note)), places or None, placement="right")
    return gt.tab_options(
        footnotes_marks=[mark for mark, _ in table.footnotes if mark] or "letters",
        footnotes_spec_ref="^",
        footnotes_spec_ftr="^",
    )


def _headings(table: Table) -> list[str]:
    """Each row's heading, made unique: great-tables would gather the rows of a heading that comes back."""
    headings: list[str] = []
    for group, rows in groupby(row.group for row in table.body):
        heading = group or WORD_JOINER
        while heading in headings:
            heading += WORD_JOINER
        headings += [heading] * len(list(rows))
    return headings


def _styled_cells(gt: GT, table: Table, names: list[str]) -> GT:
    unbroken = []
    for i, (name, align) in enumerate(zip(names, table.aligns, strict=True)):
        gt = gt.cols_align(align, name)
        if rows := [r for r, row in enumerate(table.body) if row.cells[i].hidden]:
            gt = gt.tab_style(style.fill(f"#{SHADE}"), loc.body(name, rows))
        if align != "left" and all(len(row.cells[i].text) <= _SHORT_CELL for row in table.body):
            unbroken.append(name)
    if unbroken and table.body and not _is_crowded(table):
        gt = gt.tab_style(style.text(whitespace="nowrap"), loc.body(unbroken))
    if rows := [r for r, row in enumerate(table.body) if row.bold]:
        gt = gt.tab_style(style.text(weight="bold"), loc.body(rows=rows))
    return gt


def _ruled(gt: GT) -> GT:
    rules = ["column_labels_border_top", "column_labels_border_bottom", "table_body_border_bottom"]
    unruled = ["table_border_top", "table_border_bottom", "heading_border_bottom", "table_body_hlines"]
    unruled += ["table_body_border_top", "row_group_border_top", "row_group_border_bottom"]
    options: dict = {f"{line}_style": "none" for line in unruled}
    options |= {f"{line}_color": _RULE for line in rules} | {f"{line}_width": "1px" for line in rules}
    return gt.opt_css(_FOOTNOTE_STYLE).tab_options(
        table_font_names=_FONTS,
        table_font_size="14px",
        table_font_color=_RULE,
        heading_align="left",
        heading_title_font_size="15px",
        heading_title_font_weight="bold",
        column_labels_font_weight="bold",
        column_labels_padding_horizontal="8px",
        row_group_font_weight="bold",
        row_group_padding="5px",
        row_group_padding_horizontal="8px",
        data_row_padding="3px",
        data_row_padding_horizontal="8px",
        **options,
    )
