"""Running the analyses of a plan: each only if it has changed, here or on a cluster, under one progress bar."""

import hashlib
import pickle
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from prsladder.errors import DataError, PrsladderWarning
from prsladder.installation import code_version
from prsladder.models import cluster
from prsladder.models.replicates import ExecutionOptions
from prsladder.study.analysis import AnalysisResult, analyse
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.loading import LoadedAnalysis, recorded_warnings
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import PlannedAnalysis

# Keys that only word the report, and keys whose whole effect is in the cohort.
CHANGE_NO_RESULT = {"title", "authors", "labels", "reporting", "template", "data", "records", "conditions"}


@dataclass(frozen=True)
class FinishedAnalysis:
    """`result` is the error that says why, where the data cannot support this analysis."""

    planned: PlannedAnalysis
    result: AnalysisResult | DataError
    warnings: list[PrsladderWarning]


Outcome = tuple[AnalysisResult | DataError, list[PrsladderWarning]]
_ONE_AT_A_TIME = threading.Lock()  # Python records warnings for a whole process, not for a thread


def run_analyses(analyses: Sequence[LoadedAnalysis], execution: ExecutionOptions) -> list[FinishedAnalysis]:
    """With a `cache` folder, results are kept there for the next run, and those of other plans or data removed."""
    folder, progress = execution.get("cache"), execution.get("progress")
    paths = [_saved_at(Path(folder), each) if folder else None for each in analyses]
    outcomes: dict[int, Outcome] = {}
    to_do = {}
    for place, each in enumerate(analyses):
        if isinstance(each.inputs, DataError):
            outcomes[place] = each.inputs, []
        elif saved := _load(paths[place], each.inputs.as_counted(each.planned.only_in_overview)):
            outcomes[place] = saved
        else:
            to_do[place] = each.inputs, each.planned.only_in_overview
    hidden = True if len(analyses) == 1 else None if progress is None else not progress
    with tqdm(
        desc="Analyses", total=len(analyses), initial=len(outcomes), disable=hidden, leave=False
    ) as bar:
        for place, outcome in _computed(to_do, execution):
            outcomes[place] = outcome
            _save(paths[place], outcome)
            bar.update()
    for stale in set(Path(folder).glob("analysis-*") if folder else []) - set(paths):
        stale.unlink()  # it may hold persons who have since withdrawn
    return [
        FinishedAnalysis(each.planned, outcomes[place][0], [*each.warnings, *outcomes[place][1]])
        for place, each in enumerate(analyses)
    ]


def _computed(
    to_do: Mapping[int, tuple[StudyInputs, bool]], execution: ExecutionOptions
) -> Iterator[tuple[int, Outcome]]:
    """On a cluster, an analysis without a bootstrap is one task. The others send their replicates there."""
    with ExitStack() as stack:
        tasks = {}
        if execution.get("client") is not None:
            client = stack.enter_context(cluster.connected(execution["client"]))
            execution = execution | {"client": client}
            tasks = {
                place: cluster.submit(client, _on_a_worker, *job)
                for place, job in to_do.items()
                if len(to_do) > 1 and _is_one_task(job[0].parameters)
            }
        for place, task in tasks.items():
            yield place, cluster.result(task)
        for place, job in to_do.items():
            if place not in tasks:
                yield place, _analysed(*job, execution)


def _is_one_task(parameters: Parameters) -> bool:
    resamples = (parameters.validation or parameters.risk.n_boot) and not parameters.model
    return not (resamples and {"risks", "performance"} & set(parameters.parts))


def _on_a_worker(inputs: StudyInputs, only_in_overview: bool) -> Outcome:
    with _ONE_AT_A_TIME:
        return _analysed(inputs, only_in_overview, {"jobs": 1, "progress": False})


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


def _load(path: Path | None, inputs: StudyInputs) -> Outcome | None:
    """None if there is no such file, or a damaged one."""
    with suppress(OSError):
        stored = path.read_bytes() if path else b""
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            results, raised = pickle.loads(stored[32:])
            return AnalysisResult(inputs, **results), raised
    return None


def _save(path: Path | None, outcome: Outcome) -> None:
    """Without the inputs, which are large, and whose labels may have changed by the next run."""
    result, raised = outcome
    if path and isinstance(result, AnalysisResult):
        results = {name: value for name, value in vars(result).items() if name != "inputs"}
        stored = pickle.dumps((results, raised), protocol=5)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(stored).digest() + stored)
