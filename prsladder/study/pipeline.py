"""One site's study, from its parameters file to its output folder."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from prsladder.arguments import nearest
from prsladder.cohort.build import Cohort
from prsladder.disclosure.policy import resolve_policy
from prsladder.errors import InputError, PrsladderWarning
from prsladder.memory import release_freed_memory
from prsladder.study.inputs.site import StudyInputs, read_external_inputs, read_inputs
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import output_folder, read_parameters, site_names
from prsladder.study.plan.shared import content_hash, mapping_of, plan_of
from prsladder.study.release import writing
from prsladder.study.release.folder import MODEL, Release, read_release, write_release
from prsladder.study.release.publishing import Renderer, publishing, require_outside_release
from prsladder.study.release.result_files import csv_text

if TYPE_CHECKING:
    from prsladder.study.analysis import AnalysisResult
    from prsladder.study.protection import ProtectedAnalysis

AUDIT_NOTE = "disclosure-audit.txt"


@dataclass(repr=False)
class Study:
    """A study whose persons are read. Nothing is fitted until `results` or `write` asks for it."""

    inputs: StudyInputs
    out: Path
    reporting: dict[str, Any]
    warnings: list[PrsladderWarning] = field(default_factory=list)
    workers: dict[str, Any] = field(default_factory=dict)
    _done: "AnalysisResult | None" = None

    @property
    def parameters(self) -> Parameters:
        return self.inputs.parameters

    @property
    def cohort(self) -> Cohort:
        return self.inputs.cohort

    @property
    def results(self) -> dict[str, pd.DataFrame]:
        """The exact tables, which must stay in the biobank."""
        return dict(self._analysis(None).tables)

    def __repr__(self) -> str:
        return f"Study '{self.parameters.title}'\n{self.cohort!r}"

    def write(self, render: Renderer | None = None) -> Release:
        """Run the analysis, and write `private` and `release` in the output folder.

        `render` adds reports to the new release before it replaces an earlier one.
        """
        from prsladder.study.protection import protect

        private = self.out / "private"
        for folder in (self.out / "release", private):  # before hours of work
            writing.require_writable(folder.resolve())
        with writing.removed_if_empty(private / "cache"), writing.locked(private):
            analysis = self._analysis(private / "cache")
            (protected,) = protect([analysis], resolve_policy(self.parameters.disclosure))
            with publishing(self.out, render) as folder:
                self._write_release(folder, protected)
                self._write_private(private.resolve(), analysis)
            return read_release(self.out / "release")

    def _analysis(self, cache: Path | None) -> "AnalysisResult":
        from prsladder.study.analysis import analyse

        if self._done is None:
            with _recording(self.warnings):
                self._done = analyse(self.inputs, cache=cache, **self.workers)
            release_freed_memory()
        return self._done

    def _write_release(self, folder: Path, analysis: "ProtectedAnalysis") -> None:
        parameters, plan = self.parameters, plan_of(self.parameters)
        manifest = {
            "kind": "study" if self.inputs.export is None else "external",
            **parameters.model_dump(include={"title", "authors", "time_unit", "labels"}),
            "site": parameters.site,
            "event_labels": parameters.cohort.event_labels.model_dump(exclude_none=True),
            "plan": plan,
            "plan_hash": content_hash(plan),
            "mapping_hash": content_hash(mapping_of(parameters)),
            "seed": parameters.seed,
            "policy": resolve_policy(parameters.disclosure).to_dict(),
            "reporting": self.reporting,
            "adaptations": self.inputs.adaptations,
            "warnings": list(dict.fromkeys(warning.public for warning in self.warnings)),
            "facts": analysis.facts.to_json(),
        }
        files = {AUDIT_NOTE: analysis.audit_note}
        if analysis.export is not None:
            files[MODEL] = writing.json_text(analysis.export)
        write_release(folder, manifest, analysis.tables, files)

    def _write_private(self, folder: Path, analysis: "AnalysisResult") -> None:
        inputs = self.inputs
        paths = inputs.files.assign(file=[str(spec.file) for spec in self.parameters.data])
        tables = (table.to_string(index=False) for table in (paths, inputs.steps, inputs.missing))
        log = [*tables, repr(self.cohort), *dict.fromkeys(f"Warning: {warning}" for warning in self.warnings)]
        texts = {f"results/{name}.csv": csv_text(frame) for name, frame in analysis.tables.items()} | {
            "excluded.csv": csv_text(self.cohort.excluded),
            "log.txt": "\n\n".join(log) + "\n",
            ".gitignore": "*\n",
        }
        with writing.drafting(folder) as draft:
            writing.write_texts(draft, texts)
            writing.write_manifest(draft, {"mapping": mapping_of(self.parameters)})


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
    """
    parameters, folder = read_parameters(path, site), output_folder(path, site, out)
    require_outside_release(folder)
    resolve_policy(parameters.disclosure)  # a fault here should not wait for the data to be read
    reporting = parameters.reporting.released()
    model = _model(path, parameters, out)
    raised: list[PrsladderWarning] = []
    with _recording(raised):
        inputs = read_external_inputs(parameters, *model) if model else read_inputs(parameters)
    release_freed_memory()
    workers = {"jobs": jobs, "client": client, "progress": progress}
    return Study(inputs, folder, reporting, raised, workers)


class ModelNotMade(InputError):
    """The site whose model is to be validated has not been run here."""


def _model(
    path: str | PathLike[str], parameters: Parameters, out: str | PathLike[str] | None
) -> tuple[Path, str | None] | None:
    """The file of the model to validate, and the name of the site that made it."""
    if (name := parameters.model) is None:
        return None
    sites = site_names(path)
    if name in sites:
        model = output_folder(path, name, out) / "release" / MODEL
        if not model.with_name(writing.MANIFEST).exists():
            raise ModelNotMade(
                f"The site '{name}' has no release in '{model.parent}'. Run that site first, "
                "copy its release folder there, or give `model:` the path of its model.json."
            )
    else:
        model = Path(path).parent / Path(name).expanduser()
    if name in sites or model.is_dir():
        release = read_release(model.parent if name in sites else model)
        if MODEL not in release.manifest["files"]:
            raise InputError(f"The release of '{name}' has no model to validate. Its report says why.")
        return release.folder / MODEL, release.manifest.get("site")
    if not model.is_file():
        raise InputError(
            f"`model` is '{name}', which is no site and no file.{nearest(name, sites)} Correct it."
        )
    return model, None


@contextmanager
def _recording(raised: list[PrsladderWarning]) -> Iterator[None]:
    """Note every warning for the report, whatever the caller's filters, and then pass it on."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True, action="always", category=PrsladderWarning) as caught:
            yield
    finally:
        for each in {str(each.message): each for each in caught}.values():
            if isinstance(each.message, PrsladderWarning):
                raised.append(each.message)
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
