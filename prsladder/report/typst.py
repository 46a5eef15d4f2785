"""A table in Typst, for the PDF. Every text is a string literal, which Typst never reads as markup."""

from collections.abc import Iterable, Iterator

from prsladder.display.table import SHADE, Cell, Table, TableRow


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _array(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


def _content(cell: Cell, bold: bool = False, indent: bool = False) -> str:
    text = f"{'strong' if bold else 'text'}({_string(cell.text)})"
    if cell.mark:
        text += f" + super(typographic: false, {_string(cell.mark)})"
    return f"pad(left: 1em, {text})" if indent else text


def _header(table: Table) -> Iterator[str]:
    yield f"table.cell(colspan: {len(table.labels)}, inset: 0pt, continued)"
    yield "table.hline(stroke: 0.8pt)"
    for spanner, _, width in table.spans:
        ruled = (
            f"block(width: 100%, stroke: (bottom: 0.4pt), inset: (bottom: 4pt), strong({_string(spanner)}))"
        )
        yield f"table.cell(colspan: {width}, align: center + bottom, {ruled if spanner else '[]'})"
    for label, align in zip(table.labels, table.aligns, strict=True):
        yield f"table.cell(align: {align} + bottom, {_content(label, bold=True)})"
    yield "table.hline(stroke: 0.5pt)"


def _row(row: TableRow) -> Iterator[str]:
    if row.starts_group:
        # As a lower header, a group's name is repeated on each page and never ends one.
        name = (
            f"table.cell(colspan: {len(row.cells)}, align: left, inset: (top: 5pt), "
            f"strong({_string(row.group)}))"
        )
        yield f"table.header(level: 2, {name})"
    for i, cell in enumerate(row.cells):
        content = _content(cell, row.bold, row.indent and not i)
        yield f'table.cell(fill: rgb("#{SHADE}"), {content})' if cell.hidden else content


def _widest(table: Table, column: int) -> str:
    """What decides a column's width: its longest cells, and the longest word of its label."""
    label = table.labels[column]
    word = Cell(max(label.text.split() or [""], key=len), mark=label.mark)
    rows = sorted(table.body, key=lambda row: len(row.cells[column].text) + 2 * row.indent)[-3:]
    cells = [_content(row.cells[column], row.bold, row.indent and not column) for row in rows]
    return f"stack({', '.join([_content(word, bold=True), *cells])})"


def to_typst(table: Table) -> str:
    """A call of `exhibit-table`, which templates/style/typst-template.typ defines."""
    body = ",\n".join(", ".join(_row(row)) for row in table.body)
    grid = (
        f"(columns, notes) => table(columns: columns, align: {_array(table.aligns)}, stroke: none, "
        f"inset: (x: 4.5pt, y: 3.2pt),\ntable.header({', '.join(_header(table))}),\n"
        f"{body},\ntable.footer(table.hline(stroke: 0.8pt), notes))"
    )
    widest = _array(_widest(table, column) for column in range(len(table.labels)))
    labels = _array(_content(label, bold=True) for label in table.labels)
    wraps = _array(str(align == "left").lower() for align in table.aligns)
    notes = _array(
        f"super(typographic: false, {_string(mark)}) + {_string(' ' + note)}" if mark else _string(note)
        for mark, note in table.footnotes
    )
    return f"#exhibit-table({grid},\n{widest},\n{labels},\n{wraps},\n{notes})\n"
