"""Running the analyses of a plan: each only if it has changed, here or on a cluster, under one progress bar."""

import hashlib
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from prsladder.errors import DataError, PrsladderWarning
from prsladder.installation import code_version
from prsladder.models.replicates import ExecutionOptions
from prsladder.study.analysis import AnalysisResult, analyse
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.loading import LoadedAnalysis, recorded_warnings
from prsladder.study.plan.parameters_file import PlannedAnalysis

# Keys that only word the report, and keys whose whole effect is in the cohort.
CHANGE_NO_RESULT = {"title", "authors", "labels", "reporting", "template", "data", "records", "conditions"}


@dataclass(frozen=True)
class FinishedAnalysis:
    """`result` is the error that says why, where the data cannot support this analysis."""

    planned: PlannedAnalysis
    result: AnalysisResult | DataError
    warnings: list[PrsladderWarning]


def run_analyses(analyses: Sequence[LoadedAnalysis], execution: ExecutionOptions) -> list[FinishedAnalysis]:
    """With a `cache` folder, results are kept there for the next run, and those of other plans or data removed."""
    folder, progress = execution.get("cache"), execution.get("progress")
    saved = [_saved_at(Path(folder), each) if folder else None for each in analyses]
    hidden = True if len(analyses) == 1 else None if progress is None else not progress
    found = _results(analyses, saved, execution)
    finished = list(tqdm(found, desc="Analyses", total=len(analyses), disable=hidden, leave=False))
    for stale in set(Path(folder).glob("analysis-*") if folder else []) - set(saved):
        stale.unlink()  # it may hold persons who have since withdrawn
    return finished


def _results(
    analyses: Sequence[LoadedAnalysis], saved: Sequence[Path | None], execution: ExecutionOptions
) -> Iterator[FinishedAnalysis]:
    for each, path in zip(analyses, saved, strict=True):
        if isinstance(each.inputs, DataError):
            yield FinishedAnalysis(each.planned, each.inputs, each.warnings)
            continue
        if (found := _load(path)) is None:
            found = _analysed(each.inputs, each.planned.only_in_overview, execution)
            _save(path, found)
        result, raised = found
        if isinstance(result, AnalysisResult):
            result = replace(result, inputs=each.inputs)
        yield FinishedAnalysis(each.planned, result, [*each.warnings, *raised])


Outcome = tuple[AnalysisResult | DataError, list[PrsladderWarning]]


def _analysed(inputs: StudyInputs, only_in_overview: bool, execution: ExecutionOptions) -> Outcome:
    result: AnalysisResult | DataError
    with recorded_warnings() as raised:
        try:
            result = analyse(inputs, only_in_overview=only_in_overview, **execution)
        except DataError as error:
            result = error.with_traceback(None)
    return result, raised


def _saved_at(folder: Path, analysis: LoadedAnalysis) -> Path | None:
    """A file that is named by all that the result depends on."""
    if isinstance(analysis.inputs, DataError):
        return None
    settings = analysis.inputs.parameters.model_dump(exclude=CHANGE_NO_RESULT)
    digest = hashlib.sha256(f"{code_version()} {np.__version__} {pd.__version__}".encode())
    pickler = _ContentPickler(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # no memo: equal inputs give equal bytes, whichever objects they share
    pickler.dump((vars(analysis.inputs) | {"parameters": settings}, analysis.planned.only_in_overview))
    return folder / f"analysis-{digest.hexdigest()[:32]}.pickle"


class _ContentPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A file that the analysis itself reads stands for its present content."""
        if isinstance(value, Path) and value.exists():
            return tuple, ((str(value), value.stat().st_size, value.stat().st_mtime_ns),)
        return NotImplemented


def _load(path: Path | None) -> Outcome | None:
    with suppress(OSError):
        stored = path.read_bytes() if path else b""
        if (
            stored[:32] == hashlib.sha256(stored[32:]).digest()
        ):  # else it is damaged, and the analysis runs again
            return pickle.loads(stored[32:])
    return None


def _save(path: Path | None, outcome: Outcome) -> None:
    if path and isinstance(outcome[0], AnalysisResult):
        stored = pickle.dumps(outcome, protocol=5)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(stored).digest() + stored)
