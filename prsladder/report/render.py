"""Rebuild a release's tables, figures and reports from its protected results."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from prsladder.arguments import choice, listed
from prsladder.errors import InputError
from prsladder.report import word_layout
from prsladder.report.build import Sections, exhibit_tasks, running
from prsladder.report.exhibits import TableExhibit
from prsladder.report.manuscript import write_catalog, write_tables
from prsladder.report.project import choose_template, lay_out
from prsladder.report.quarto import Quarto, find_quarto
from prsladder.report.sections import compose
from prsladder.report.template import FORMATS
from prsladder.report.text import write_text
from prsladder.study.release.folder import Release, extend_release, read_release

__all__ = ["FORMATS", "render"]

_QUARTO_FORMATS = {"html": "html", "pdf": "typst", "docx": "docx"}
_EXHIBITS = "exhibits"


def render(
    release_folder: str | Path,
    formats: Iterable[str] = FORMATS,
    template: str | Path | None = None,
    announce: Callable[[str], None] | None = None,
    out: str | Path | None = None,
) -> list[Path]:
    """Write the reports, tables and figures of a release folder, and return the reports' paths.

    `template` is a .qmd or .ipynb file of one's own. File types that the release's disclosure policy bars
    are left out. With `out`, a new folder, files of every type go there and the release is only read.
    Everything is made in a scratch folder, so that after a failure the release is as it was.
    """
    announce = announce or partial(print, file=sys.stderr)
    asked = list(dict.fromkeys(choice("formats", name, FORMATS) for name in listed(formats)))
    folder = read_release(release_folder).folder
    destination = extend_release(folder) if out is None else _new_folder(Path(out), folder)
    with destination as draft, tempfile.TemporaryDirectory(prefix="prsladder-") as scratch:
        release = read_release(folder)  # again, now that no other run can replace it
        suffixes = release.policy.file_types if out is None else None
        allowed = [name for name in asked if suffixes is None or name in suffixes]
        if barred := [name for name in asked if name not in allowed]:
            announce(
                f"The disclosure policy allows no {', '.join(barred)} files, so that report was not written. "
                "Once the folder is released, `prsladder render RELEASE --out FOLDER` writes it outside."
            )
        source = choose_template(template, release.manifest["kind"])
        quarto = find_quarto(announce) if allowed else None
        _build(release, allowed, suffixes, source, quarto, Path(scratch), draft)
    return [Path(out or folder, f"report.{name}") for name in allowed]


@contextmanager
def _new_folder(out: Path, release: Path) -> Iterator[Path]:
    if out.resolve().is_relative_to(release.resolve()) or (out.exists() and any(out.iterdir())):
        raise InputError(f"'{out}' has files in it, or lies inside the release. Name a new folder outside.")
    with tempfile.TemporaryDirectory(prefix="prsladder-") as draft:
        yield Path(draft)
        out.mkdir(parents=True, exist_ok=True)
        for made in Path(draft).iterdir():
            shutil.move(made, out)


def _build(
    release: Release,
    formats: list[str],
    suffixes: Collection[str] | None,
    template: Path,
    quarto: Quarto | None,
    scratch: Path,
    draft: Path,
) -> None:
    sections = compose(release)
    project = scratch / "project"
    exhibits = project / _EXHIBITS
    write_text(sections, exhibits)
    # The page and the Word file need each figure as PNG, whether or not the policy lets that file out.
    drawn = suffixes if suffixes is None or not formats else {*suffixes, "png"}
    tasks = exhibit_tasks(sections, exhibits, formats, drawn)
    tasks.append(partial(_write_manuscript_tables, release, sections, draft, suffixes))

    with running(tasks) as (*exhibits_written, tables_written):
        if quarto:
            from prsladder.report.notebook import execute

            lay_out(template, project)
            parameters = {"release": str(release.folder.absolute()), "prepared": _EXHIBITS}
            notebook = execute(template, parameters, project, quarto)
        for future in exhibits_written:
            future.result()
        if quarto:
            with ThreadPoolExecutor(len(formats)) as threads:
                list(threads.map(partial(_convert, notebook, quarto, draft), formats))
        tables_written.result()
    if (exhibits / "figures").is_dir():
        shutil.copytree(exhibits / "figures", draft / "figures", ignore=shutil.ignore_patterns("*.json"))


def _write_manuscript_tables(
    release: Release, sections: Sections, draft: Path, suffixes: Collection[str] | None
) -> None:
    contents = (content for section in sections.values() for content in section)
    tables = {c.id: c.table for c in contents if isinstance(c, TableExhibit)}
    if stamp := release.policy.stamp:  # a table's file can be passed on without the stamped report
        for table in tables.values():
            table.notes.append(stamp)
    write_tables(tables, draft, suffixes)
    if release.manifest["kind"] != "pooled":
        write_catalog(release, draft, suffixes)


def _convert(notebook: Path, quarto: Quarto, draft: Path, name: str) -> None:
    """Render one format, in a copy of the project: two Quartos in one folder share intermediate files."""
    folder = Path(shutil.copytree(notebook.parent, notebook.parent.with_name(name)))
    quarto.run("render", notebook.name, "--no-execute", "--to", _QUARTO_FORMATS[name], folder=folder)
    report = Path(shutil.move(folder / f"{notebook.stem}.{name}", draft / f"report.{name}"))
    if name == "docx":
        word_layout.finish(report)
