"""Rebuild a release's tables, figures and reports from its protected results."""

import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prsladder import arguments
from prsladder.cores import usable_cores
from prsladder.disclosure.policy import resolve_policy
from prsladder.display.figures.fonts import fallback_fonts, missing_font_message
from prsladder.errors import InputError
from prsladder.report import notebook
from prsladder.report.build import Build
from prsladder.report.figure_files import small_font, use_font
from prsladder.report.project import choose_template
from prsladder.report.quarto import Quarto, find_quarto
from prsladder.report.template import FORMATS
from prsladder.report.workers import Task, running
from prsladder.study.release.folder import extend_release, locate_release, read_manifest, read_release

if TYPE_CHECKING:
    from prsladder.study.plan.parameters_file import SitePlan

__all__ = ["FORMATS", "Renderer", "render"]


def render(
    release_folder: str | Path,
    formats: Iterable[str] = FORMATS,
    template: str | Path | None = None,
    announce: Callable[[str], None] | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> list[Path]:
    """Write the reports, tables and figures of a release folder, and return the reports' paths.

    `template` is a .qmd or .ipynb file of one's own. File types that the release's disclosure policy bars
    are left out. With `out`, a new folder, files of every type go there and the release is only read.
    `jobs` limits the cores that are used. A release with endpoints also gets the report of each.
    Everything is made in a scratch folder, so that after a failure the release is as it was.
    """
    return Renderer(formats, template, announce=announce, jobs=jobs)(release_folder, out)


class Renderer:
    """`render` in two steps, so that its start-up can run beside an analysis.

    `earlier` is the release that the new one replaces. Its figures are kept where nothing in them has changed.
    """

    def __init__(
        self,
        formats: Iterable[str],
        template: str | Path | None = None,
        *,
        announce: Callable[[str], None] | None = None,
        jobs: int | None = None,
        earlier: Path | None = None,
    ) -> None:
        asked = (arguments.choice("formats", name, FORMATS) for name in arguments.listed(formats))
        self.formats, self.template, self.earlier = list(dict.fromkeys(asked)), template, earlier
        self.announce = announce or partial(print, file=sys.stderr)
        self.jobs = None if jobs is None else arguments.whole("jobs", jobs)
        self._started: Future[Quarto] | None = None

    def start(self, plan: "SitePlan") -> None:
        """In the background, find or install Quarto and execute the templates that the plan will need."""
        kinds = {"external" if analysis.parameters.model else "study" for analysis in plan.analyses}
        suffixes = resolve_policy(plan.first.disclosure).file_types

        def prepare(started: Future[Quarto]) -> None:
            try:
                quarto = find_quarto(self.announce)
                for kind in [] if self.template else kinds:
                    notebook.outline(choose_template(None, kind), quarto)
                started.set_result(quarto)
            except Exception as error:  # raised once the results are safe
                started.set_exception(error)

        if self._allowed(suffixes) and (self.jobs or usable_cores()) > 1:
            self._started = Future()
            threading.Thread(target=prepare, args=(self._started,), daemon=True).start()

    def _own_template(self, kind: str) -> str | Path | None:
        """In a release with endpoints, the user's template is for their reports unless it is named `overview`."""
        for_overview = self.template is not None and Path(self.template).stem == "overview"
        return self.template if for_overview == kind.endswith("overview") else None

    def _allowed(self, suffixes: Collection[str] | None) -> list[str]:
        return [name for name in self.formats if suffixes is None or name in suffixes]

    def __call__(self, release_folder: str | Path, out: str | Path | None = None) -> list[Path]:
        folder = locate_release(release_folder)
        destination = extend_release(folder) if out is None else _new_folder(Path(out), folder)
        with destination as draft, tempfile.TemporaryDirectory(prefix="prsladder-") as scratch:
            release = read_release(folder)  # only now, when no other run can replace it
            suffixes = release.policy.file_types if out is None else None
            formats = self._allowed(suffixes)
            if barred := [name for name in self.formats if name not in formats]:
                self.announce(
                    f"The disclosure policy allows no {', '.join(barred)} files, so that report was not written. "
                    "Once the folder is released, `prsladder render RELEASE --out FOLDER` writes it outside."
                )
            vouched = {} if out else _vouched_files(self.earlier or folder)
            builds = []
            nested = [release.nested(analysis) for analysis in release.analyses if analysis.folder]
            for number, each in enumerate([release, *nested]):
                kind, place = each.manifest["kind"], each.folder.relative_to(folder)
                build = Build(
                    each,
                    template=choose_template(self._own_template(kind), kind),
                    formats=formats,
                    suffixes=suffixes,
                    project=Path(scratch, str(number), "project"),
                    destination=draft / place,
                    earlier={
                        name.name: file for name, file in vouched.items() if name.parent == place / "figures"
                    },
                )
                builds.append(build)
            self._run(builds, formats, Path(scratch))
        places = (build.release.folder.relative_to(folder) for build in builds)
        return [Path(out or folder, place, f"report.{name}") for place in places for name in formats]

    def _run(self, builds: list[Build], formats: list[str], scratch: Path) -> None:
        quarto = None
        if formats:
            quarto = self._started.result() if self._started else find_quarto(self.announce)
        if missing := fallback_fonts("".join(build.words() for build in builds))[1]:
            self.announce(missing_font_message(missing))
        cores = self.jobs or usable_cores()
        exhibits = [task for build in builds for task in build.exhibit_tasks()]
        tasks = [*exhibits, *(build.write_manuscript_tables for build in builds)]
        with running(tasks, cores, partial(use_font, small_font(scratch))) as futures:
            if cores == 1:
                _wait(futures)
            conversions: list[Task] = []
            if quarto:
                for build in builds:
                    build.write_notebook(quarto)
                conversions += [partial(build.convert, quarto, name) for name in formats for build in builds]
            _wait(futures[: len(exhibits)])
            # The last manuscript tables are written beside the first reports, and hold one core meanwhile.
            steps: list[Task] = [partial(_wait, futures), *conversions]
            # Unless the user set a limit, a third format shares two cores rather than wait for one of them.
            threads = ThreadPoolExecutor(self.jobs or max(cores, len(FORMATS)))
            try:
                _wait([threads.submit(step) for step in steps])
            finally:
                threads.shutdown(cancel_futures=True)
        for build in builds:
            build.move_figures()


def _wait(futures: list[Future]) -> None:
    for future in futures:
        future.result()


def _vouched_files(release: Path) -> dict[Path, tuple[Path, str]]:
    """Each file of a release that is there, by its place in it, with the hash that the manifest has for it."""
    with suppress(InputError):
        files = read_manifest(release)["files"].items()
        return {Path(name): (release / name, digest) for name, digest in files if (release / name).is_file()}
    return {}


@contextmanager
def _new_folder(out: Path, release: Path) -> Iterator[Path]:
    if out.resolve().is_relative_to(release.resolve()) or (out.exists() and any(out.iterdir())):
        raise InputError(f"'{out}' has files in it, or lies inside the release. Name a new folder outside.")
    with tempfile.TemporaryDirectory(prefix="prsladder-") as draft:
        yield Path(draft)
        out.mkdir(parents=True, exist_ok=True)
        for made in Path(draft).iterdir():
            shutil.move(made, out)
