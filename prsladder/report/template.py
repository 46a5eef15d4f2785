"""What a template sees: the report's sections by name, and the protected results for additions of its own.

Under `prsladder run` the sections are ready before the kernel starts, so this module imports little.
"""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from prsladder.errors import InputError
from prsladder.report.text import markdown, read_text, write_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from prsladder.display.table import Table
    from prsladder.report.exhibits import Content

FORMATS = ("html", "pdf", "docx")
SECTION_MARK = "prsladder-section:"


@dataclass(frozen=True)
class Report:
    release: Path
    folder: Path

    @cached_property
    def sections(self) -> dict[str, str]:
        """The Markdown of each section that this kind of release has."""
        return read_text(self.folder)

    @cached_property
    def results(self) -> "dict[str, pd.DataFrame]":
        """The protected results, by the names of their files in results/."""
        from prsladder.study.release.folder import read_release

        return read_release(self.release).results

    def show(self, name: str) -> None:
        """Put a section here, with its tables and figures."""
        if name not in self.sections:
            raise InputError(f"This release has no section '{name}'. It has: {', '.join(self.sections)}.")
        _display(self.sections[name])

    def text(self, words: str) -> None:
        """Put a paragraph here, exactly as typed."""
        self._add(words)

    def table(self, id: str, table: "Table") -> None:
        """Put a numbered table here, which `@tbl-<id>` refers to."""
        from prsladder.report.exhibits import TableExhibit

        self._add(TableExhibit(id, table))

    def figure(self, id: str, caption: str, draw: "Callable[[], Figure]") -> None:
        """Put a numbered figure here, which `@fig-<id>` refers to."""
        from prsladder.report.exhibits import FigureExhibit

        self._add(FigureExhibit(id, caption, draw))

    def _add(self, content: "Content") -> None:
        _write(content, self.folder)
        _display(markdown([content], self.folder))


class Outline:
    """Stands in for the report while a shipped template runs: those only say where each section goes."""

    def show(self, name: str) -> None:
        _display(f"{SECTION_MARK}{name}")


def _write(content: "Content", folder: Path) -> None:
    from prsladder.report.exhibits import FigureExhibit, TableExhibit

    if isinstance(content, FigureExhibit):
        content.write(folder, suffixes=None, earlier={})
    elif isinstance(content, TableExhibit):
        content.write(folder, FORMATS)


def _display(text: str) -> None:
    from IPython.display import display

    display({"text/markdown": f"\n{text}\n"}, raw=True)


def open_report(
    parameters: str | None = None,
    site: str | None = None,
    release: str | None = None,
    prepared: str | None = None,
) -> Report | Outline:
    """The report of a release folder, or of a parameters file, which is then run first.

    Relative paths start at the Quarto project's folder, or without one at the working folder.
    `prepared` is set by `prsladder run` and `prsladder render`: the folder where they build the exhibits.
    """
    if prepared:
        return Report(Path(release), Path(prepared)) if release else Outline()
    if bool(parameters) == bool(release):
        raise InputError("Give the template one of `parameters:study.yml` and `release:FOLDER`, with -P.")

    from prsladder.report.composition import compose
    from prsladder.study.pipeline import load_study
    from prsladder.study.release.folder import read_release

    path = Path(os.environ.get("QUARTO_PROJECT_DIR", ""), str(parameters or release))
    opened = load_study(path, str(site) if site else None).write() if parameters else read_release(path)
    # Typst reads only files near the document. A new folder each time keeps two reports apart.
    folder = Path(tempfile.mkdtemp(prefix="_exhibits-", dir="."))
    sections = compose(opened)
    write_text(sections, folder)
    for section in sections.values():
        for content in section:
            _write(content, folder)
    return Report(opened.folder, folder)
