"""Writes each table and figure in every format. The same input always gives the same bytes."""

from collections.abc import Callable, Collection, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prsladder.display.html import to_gt
from prsladder.display.table import Table
from prsladder.report.manuscript.catalog import catalog_tables
from prsladder.report.manuscript.latex import to_latex
from prsladder.report.manuscript.sheets import to_csv, to_workbook
from prsladder.report.manuscript.word import WordFiles
from prsladder.study.release.folder import Release

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 300
_NO_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
}


def _page(table: Table, name: str) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f"<title>{escape(table.title)}</title>\n</head>\n"
        f"<body>\n{to_gt(table, id=f'table-{name}').as_raw_html()}\n</body>\n</html>\n"
    )


def _path(folder: str | Path, *parts: str) -> Path:
    path = Path(folder, *parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_tables(
    tables: Mapping[str, Table], folder: str | Path, suffixes: Collection[str] | None = None
) -> list[Path]:
    """Write `tables/<id>.{docx,tex,html,csv}` and `tables.xlsx`, or only the file types in `suffixes`."""
    word = WordFiles()
    formats: dict[str, Callable[[Table, str], bytes]] = {
        "docx": lambda table, _: word(table),
        "tex": lambda table, name: to_latex(table, name).encode(),
        "html": lambda table, name: _page(table, name).encode(),
        "csv": lambda table, _: to_csv(table),
    }
    written = []
    for suffix, render in formats.items():
        if suffixes is None or suffix in suffixes:
            for name, table in tables.items():
                written.append(_path(folder, "tables", f"{name}.{suffix}"))
                written[-1].write_bytes(render(table, name))
    if tables and (suffixes is None or "xlsx" in suffixes):
        written.append(_path(folder, "tables.xlsx"))
        written[-1].write_bytes(to_workbook(tables))
    return written


def write_catalog(
    release: Release, folder: str | Path, suffixes: Collection[str] | None = None
) -> list[Path]:
    """Write the sheets of a PGS Catalog submission under `pgs_catalog/`, as CSV files and as one workbook."""
    sheets = catalog_tables(release)
    files = {f"{name}.csv": to_csv(sheet) for name, sheet in sheets.items()}
    written = []
    for name, content in (files | {"submission.xlsx": to_workbook(sheets)}).items():
        if suffixes is None or name.partition(".")[2] in suffixes:
            written.append(_path(folder, "pgs_catalog", name))
            written[-1].write_bytes(content)
    return written


def write_figure(
    figure: "Figure",
    folder: str | Path,
    id: str,
    suffixes: Collection[str] | None = None,
    png_text: Mapping[str, str] | None = None,
) -> list[Path]:
    """Write `figures/<id>.png` at 300 dpi and `figures/<id>.pdf`, or only the file types in `suffixes`."""
    written = []
    for suffix in _NO_METADATA:
        if suffixes is None or suffix in suffixes:
            written.append(_path(folder, "figures", f"{id}.{suffix}"))
            save_figure(figure, written[-1], png_text if suffix == "png" else None)
    return written


def save_figure(figure: "Figure", path: Path, text: Mapping[str, str] | None = None, **options: Any) -> None:
    figure.savefig(path, dpi=DPI, metadata={**_NO_METADATA[path.suffix[1:]], **(text or {})}, **options)
