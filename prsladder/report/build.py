"""The steps that make one release's reports, in a Quarto project of their own."""

import json
import shutil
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
        if self.template.parent == shipped_project() / "templates":
            filled = notebook.fill(notebook.outline(self.template, quarto), read_text(self.exhibits))
            (self.project / notebook.EXECUTED).write_text(json.dumps(filled), encoding="utf-8")
        else:
            notebook.execute(self.template, self.project, quarto, self.release.folder)

    def convert(self, quarto: Quarto, name: str) -> None:
        """Render one format, in a copy of the project: two Quartos in one folder share intermediate files."""
        folder = Path(shutil.copytree(self.project, self.project.with_name(name)))
        quarto.run("render", notebook.EXECUTED, "--no-execute", "--to", _QUARTO_FORMATS[name], folder=folder)
        report = self.destination / f"report.{name}"
        shutil.move((folder / notebook.EXECUTED).with_suffix(f".{name}"), report)
        if name == "docx":
            word_layout.finish(report)

    def move_figures(self) -> None:
        if (self.exhibits / "figures").is_dir():
            shutil.move(self.exhibits / "figures", self.destination / "figures")
