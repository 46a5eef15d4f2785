"""The persons of each analysis in a site's plan, and the models that it validates."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from prsladder.arguments import nearest
from prsladder.errors import DataError, InputError, PrsladderWarning
from prsladder.study.inputs.biobank import Biobank, read_biobank
from prsladder.study.inputs.site import StudyInputs, read_external_inputs, read_inputs
from prsladder.study.plan.parameters_file import PlannedAnalysis, SitePlan, output_folder, site_names
from prsladder.study.release.folder import MODEL, read_release
from prsladder.study.release.writing import MANIFEST

# `prsladder check` looks at the files before any cohort is built, as that can fail for want of a code.
OnRead = Callable[[SitePlan, Biobank], object]


class ModelNotMade(InputError):
    """The site whose model is to be validated has not been run here."""


@dataclass(frozen=True)
class LoadedAnalysis:
    """`inputs` is the error that says why, where the data give this analysis no cohort."""

    planned: PlannedAnalysis
    inputs: StudyInputs | DataError
    warnings: list[PrsladderWarning] = field(default_factory=list)


@contextmanager
def recorded_warnings() -> Iterator[list[PrsladderWarning]]:
    """Hold back prsladder's warnings, whatever the caller's filters. The list is filled as the block ends."""
    ours: list[PrsladderWarning] = []
    caught: list[warnings.WarningMessage] = []
    ended_well = False
    try:
        with warnings.catch_warnings(record=True, action="always", category=PrsladderWarning) as caught:
            yield ours
        ended_well = True
    finally:
        for each in {str(each.message): each for each in caught}.values():
            if isinstance(each.message, PrsladderWarning) and ended_well:
                ours.append(each.message)
            else:  # a warning may explain the error
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def load_analyses(
    plan: SitePlan,
    path: str | PathLike[str],
    out: str | PathLike[str] | None,
    with_models: bool = True,
    on_read: OnRead | None = None,
) -> list[LoadedAnalysis]:
    """Without models, an analysis that validates one is read under the site's own rules."""
    for planned in plan.analyses if with_models else []:  # a faulty `model` should not wait for the files
        with suppress(DataError):
            _model(path, planned, out)
    loaded = []
    with recorded_warnings() as about_files:
        biobank = read_biobank([planned.parameters for planned in plan.analyses])
    if on_read:
        on_read(plan, biobank)
    for planned in plan.analyses:
        inputs: StudyInputs | DataError
        with recorded_warnings() as raised:
            try:
                model = _model(path, planned, out) if with_models else None
                inputs = (
                    read_external_inputs(planned.parameters, *model, biobank)
                    if model
                    else read_inputs(planned.parameters, biobank, planned.only_in_overview)
                )
            except DataError as error:
                if not plan.has_overview:
                    raise
                inputs = error.with_traceback(None)
        loaded.append(LoadedAnalysis(planned, inputs, [*about_files, *raised]))
    return loaded


def _model(
    path: str | PathLike[str], planned: PlannedAnalysis, out: str | PathLike[str] | None
) -> tuple[Path, str | None] | None:
    """The file of the model to validate, and the name of the site that made it."""
    if (name := planned.parameters.model) is None:
        return None
    sites = site_names(path)
    if name in sites:
        source = output_folder(path, name, out) / "release"
        if not (source / MANIFEST).exists():
            raise ModelNotMade(
                f"The site '{name}' has no release in '{source}'. Run that site first, "
                "copy its release folder there, or give `model:` the path of its model.json."
            )
    elif (source := Path(path).parent / Path(name).expanduser()).is_file():
        return source, None
    elif not source.is_dir():
        raise InputError(
            f"`model` is '{name}', which is no site and no file.{nearest(name, sites)} Correct it."
        )
    release = read_release(source)
    if release.manifest["kind"] == "overview":
        if planned.endpoint not in (endpoints := release.endpoints()):
            raise DataError(f"The release of '{name}' has no endpoint '{planned.endpoint}' to validate.")
        release = endpoints[planned.endpoint]
    if MODEL not in release.manifest["files"]:
        raise DataError(f"The release of '{name}' has no model to validate. Its report says why.")
    return release.folder / MODEL, release.manifest.get("site")
