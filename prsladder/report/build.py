"""The steps that make one release's reports, in a Quarto project of their own."""

import json
import re
import shutil
from base64 import b64encode
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from prsladder.report import notebook, word_layout
from prsladder.report.composition import compose
from prsladder.report.exhibits import Content, FigureExhibit, TableExhibit
from prsladder.report.figure_files import Earlier
from prsladder.report.manuscript import write_catalog, write_tables
from prsladder.report.project import lay_out, shipped_project
from prsladder.report.quarto import Quarto
from prsladder.report.text import read_text, write_text
from prsladder.report.workers import Task
from prsladder.study.release.folder import Release

_QUARTO_FORMATS = {"html": "html", "pdf": "typst", "docx": "docx"}


@dataclass
class Build:
    """`suffixes` are the file types that may go into `destination`, if not all."""

    release: Release
    template: Path
    formats: list[str]
    suffixes: Collection[str] | None
    project: Path
    destination: Path
    earlier: Earlier
    contents: list[Content] = field(init=False)

    def __post_init__(self) -> None:
        sections = compose(self.release)
        self.contents = [content for section in sections.values() for content in section]
        write_text(sections, self.exhibits)
        self.destination.mkdir(parents=True, exist_ok=True)

    @property
    def exhibits(self) -> Path:
        return self.project / notebook.EXHIBITS

    @property
    def _is_shipped(self) -> bool:
        return self.template.parent == shipped_project() / "templates"

    def words(self) -> str:
        """The text of the sections and tables, which has the figures' labels too."""
        words = list(read_text(self.exhibits).values())
        for table in (content.table for content in self.contents if isinstance(content, TableExhibit)):
            words += [*table.spanners, *(label.text for label in table.labels)]
            words += [row.group + cell.text for row in table.body for cell in row.cells]
        return "".join(words)

    def exhibit_tasks(self) -> list[Task]:
        """Figures take longest, so they go first."""
        # The page and the Word file need each figure as PNG, whether or not the policy lets that file out.
        drawn = self.suffixes if self.suffixes is None or not self.formats else {*self.suffixes, "png"}
        figures = (content for content in self.contents if isinstance(content, FigureExhibit))
        tables = (content for content in self.contents if isinstance(content, TableExhibit))
        return [
            *(partial(figure.write, self.exhibits, drawn, self.earlier) for figure in figures),
            *(partial(table.write, self.exhibits, self.formats) for table in tables),
        ]

    def write_manuscript_tables(self) -> None:
        tables = {content.id: content.table for content in self.contents if isinstance(content, TableExhibit)}
        if stamp := self.release.policy.stamp:  # a table's file can be passed on without the stamped report
            tables = {id: table.with_note(stamp) for id, table in tables.items()}
        write_tables(tables, self.destination, self.suffixes)
        if self.release.manifest["kind"] in ("study", "external"):
            write_catalog(self.release, self.destination, self.suffixes)

    def write_notebook(self, quarto: Quarto) -> None:
        lay_out(self.template, self.project)
        if self._is_shipped:
            filled = notebook.fill(notebook.outline(self.template, quarto), read_text(self.exhibits))
            (self.project / notebook.EXECUTED).write_text(json.dumps(filled), encoding="utf-8")
        else:
            notebook.execute(self.template, self.project, quarto, self.release.folder)

    def convert(self, quarto: Quarto, name: str) -> None:
        """Render one format, in a copy of the project: two Quartos in one folder share intermediate files."""
        folder = Path(shutil.copytree(self.project, self.project.with_name(name)))
        embeds_here = name == "html" and self._is_shipped
        options = ["--to", _QUARTO_FORMATS[name], *(["-M", "embed-resources:false"] if embeds_here else [])]
        quarto.run("render", notebook.EXECUTED, "--no-execute", *options, folder=folder)
        report = self.destination / f"report.{name}"
        shutil.move((folder / notebook.EXECUTED).with_suffix(f".{name}"), report)
        if name == "docx":
            word_layout.finish(report)
        if embeds_here:
            _embed(report, folder)

    def move_figures(self) -> None:
        if (self.exhibits / "figures").is_dir():
            shutil.move(self.exhibits / "figures", self.destination / "figures")


def _embed(page: Path, project: Path) -> None:
    """Put the figures and the style sheet into the page. Quarto would run Pandoc once more for that."""

    def image(found: re.Match[bytes]) -> bytes:
        return b'<img src="data:image/png;base64,%s"' % b64encode((project / found[1].decode()).read_bytes())

    def style(found: re.Match[bytes]) -> bytes:
        return b"<style>\n%s</style>" % (project / found[1].decode()).read_bytes()

    html = re.sub(rb'<link rel="stylesheet" href="([^"]+)">', style, page.read_bytes())
    page.write_bytes(re.sub(rb'<img src="([^"]+)"', image, html))
