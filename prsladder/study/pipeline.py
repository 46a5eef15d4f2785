"""One site's study, from its parameters file to its output folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from prsladder import arguments
from prsladder.cohort.build import Cohort
from prsladder.disclosure.policy import resolve_policy
from prsladder.errors import DataError, InputError, PrsladderWarning, warn
from prsladder.memory import release_freed_memory
from prsladder.study.history import History, named_folders, warn_of_costs
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.loading import LoadedAnalysis, OnRead, load_analyses
from prsladder.study.plan.overrides import MAIN
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import SitePlan, output_folder, read_plan, site_names
from prsladder.study.release import writing
from prsladder.study.release.folder import Release, read_release, write_release
from prsladder.study.release.publishing import Renderer, publishing, require_outside_release

if TYPE_CHECKING:
    from prsladder.models.replicates import ExecutionOptions
    from prsladder.study.running import FinishedAnalysis

ANALYSES_NAMED_IN_A_WARNING = 3


@dataclass(repr=False)
class Study:
    """A study whose persons are read. Nothing is fitted until `results` or `write` asks for it."""

    plan: SitePlan
    analyses: list[LoadedAnalysis]
    out: Path
    execution: "ExecutionOptions"
    history: History
    _finished: list["FinishedAnalysis"] = field(default_factory=list)

    @property
    def inputs(self) -> StudyInputs:
        if len({each.planned.endpoint for each in self.analyses}) > 1:
            raise InputError("This study has several endpoints. Choose one with `analysis(endpoint)`.")
        if isinstance(inputs := self.analyses[0].inputs, DataError):
            raise inputs
        return inputs

    @property
    def parameters(self) -> Parameters:
        return self.inputs.parameters

    @property
    def cohort(self) -> Cohort:
        return self.inputs.cohort

    @property
    def results(self) -> dict[str, pd.DataFrame]:
        """The exact tables, which must stay in the biobank. With endpoints or sensitivity analyses, the overview."""
        from prsladder.study.outputs import exact_tables

        return exact_tables(self.plan, self._run(None))

    def analysis(self, endpoint: str = MAIN, name: str = MAIN) -> "Study":
        """One analysis of the plan, for its `cohort` and its exact `results`. It cannot be released apart."""
        arguments.choice("endpoint", endpoint, dict.fromkeys(each.planned.endpoint for each in self.analyses))
        own = {each.planned.name: each for each in self.analyses if each.planned.endpoint == endpoint}
        chosen = own[arguments.choice("name", name, own)]
        plan = SitePlan(chosen.planned.parameters.title, [chosen.planned], has_overview=False)
        finished = [each for each in self._finished if each.planned is chosen.planned]
        return _OneAnalysis(plan, [chosen], self.out, self.execution, self.history, finished)

    def __repr__(self) -> str:
        if self.plan.has_overview:
            return f"Study '{self.plan.title}' of {len(self.analyses)} analyses"
        return f"Study '{self.plan.title}'\n{self.cohort!r}"

    def write(self, render: Renderer | None = None, *, forget_earlier: bool = False) -> Release:
        """Run the analyses, and write `private` and `release` in the output folder.

        `render` adds reports to the new release before it replaces an earlier one. The new release is protected
        against being subtracted from the earlier ones, unless `forget_earlier` says that none left the biobank.
        """
        from prsladder.study import outputs

        private, history = self.out / "private", self.history
        for folder in (self.out / "release", private):  # before hours of work
            writing.require_writable(folder.resolve())
        with writing.removed_if_empty(private / "cache"), writing.locked(private):
            finished = self._run(private / "cache")
            with history.locked():
                earlier = history.read(forget_earlier)
                protected = outputs.protected_analyses(
                    self.plan, finished, earlier, self.execution.get("progress")
                )
                disclosed = [each.gated.disclosed for each in protected.values()]
                history.add(disclosed, earlier)
            warn_of_costs(disclosed, resolve_policy(self.plan.first.disclosure))
            note = outputs.plan_note(self.plan, protected, earlier, forget_earlier)
            content = outputs.release_content(self.plan, finished, protected, note)
            with publishing(self.out, render) as folder:
                release = write_release(
                    folder, content.manifest, content.results, content.files, content.nested
                )
                outputs.write_private(private.resolve(), self.plan, finished, protected, release)
                if forget_earlier:
                    history.keep_only(disclosed)
            return read_release(self.out / "release")

    def _run(self, cache: Path | None) -> list["FinishedAnalysis"]:
        from prsladder.study.running import run_analyses

        if not self._finished:
            self._finished = run_analyses(self.analyses, self.execution | {"cache": cache})
            of_loading = (len(each.warnings) for each in self.analyses)
            _pass_on(
                self.plan, [each.warnings[n:] for each, n in zip(self._finished, of_loading, strict=True)]
            )
            release_freed_memory()
        errors = [each.result for each in self._finished if isinstance(each.result, DataError)]
        if len(errors) == len(self._finished):
            raise errors[0]
        return self._finished


class _OneAnalysis(Study):
    def write(self, render: Renderer | None = None, *, forget_earlier: bool = False) -> Release:
        raise InputError("The analyses of a plan are protected together. Call `write()` on the whole study.")


def load_study(
    path: str | PathLike[str],
    site: str | None = None,
    out: str | PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> Study:
    """Read a parameters file and its data, as `prsladder run` does.

    Parameters
    ----------
    site
        One of the file's `sites`, if it has any.
    out
        The output folder. Default: the path of the parameters file without its ending.
    jobs, client, progress
        As in `assess_all`.

    Returns
    -------
    Study
        With `parameters`, `cohort`, the exact `results`, and `write()`, which gives the protected release.
        ``analysis(endpoint, name)`` gives the first three for one analysis of a plan that has several.
    """
    return read_study(path, site, out, {"jobs": jobs, "client": client, "progress": progress})


def read_study(
    path: str | PathLike[str],
    site: str | None,
    out: str | PathLike[str] | None,
    execution: "ExecutionOptions",
    with_models: bool = True,
    on_read: OnRead | None = None,
) -> Study:
    plan, folder = read_plan(path, site), output_folder(path, site, out)
    require_outside_release(folder)
    # A fault in these should not wait for the data to be read.
    resolve_policy(plan.first.disclosure)
    history = History(
        folder,
        sites=[output_folder(path, name, out) for name in site_names(path)],
        named=named_folders(plan.first.disclosure, Path(path).parent),
    )
    for planned in plan.analyses:
        planned.parameters.reporting.released()
    analyses = load_analyses(plan, path, out, with_models, on_read)
    _pass_on(plan, [each.warnings for each in analyses])
    release_freed_memory()
    return Study(plan, analyses, folder, execution, history)


def _pass_on(plan: SitePlan, by_analysis: Sequence[Sequence[PrsladderWarning]]) -> None:
    """Raise each warning once, with the analyses that it concerns."""
    if not plan.has_overview:
        for warning in by_analysis[0]:
            warn(str(warning), warning.public)
        return
    raised_by = defaultdict(list)
    for planned, warnings in zip(plan.analyses, by_analysis, strict=True):
        for public in dict.fromkeys(warning.public for warning in warnings):
            raised_by[public].append(planned.place)
    for public, places in raised_by.items():
        more = len(places) - ANALYSES_NAMED_IN_A_WARNING
        where = "; ".join(places[:ANALYSES_NAMED_IN_A_WARNING]) + (f"; and {more} more" if more > 0 else "")
        warn(f"{public} ({where})")
