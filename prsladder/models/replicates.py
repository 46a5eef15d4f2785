"""Running bootstrap replicates: on this machine or a Dask cluster, with a progress bar and a checkpoint.

Replicates go out in chunks whose size depends on the job alone, and their tallies are added in order. So the
result does not depend on the number of workers, and memory does not grow with the replicates.
"""

import hashlib
import os
import pickle
import threading
import time
import zipfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, TypedDict

import numpy as np
from tqdm import tqdm

from prsladder import arguments, ranges
from prsladder.cores import usable_cores
from prsladder.errors import InputError
from prsladder.installation import code_version
from prsladder.memory import release_freed_memory, reuse_freed_arrays
from prsladder.models import cluster
from prsladder.models.workers import can_fork, on_processes, on_threads

DRAWS = "draws"  # an entry of a tally whose name ends so grows by a row per replicate; the others are sums
_SECONDS_BETWEEN_CHECKPOINTS = 2.0
_PERSONS_PER_CHUNK = 100_000
# Threads wait for the interpreter unless the arrays are long. Processes take time to start, and copy each tally.
_MOST_FOR_PROCESSES, _FEWEST_FOR_PROCESSES = 100_000, 20  # persons in a replicate, and replicates
_LARGE_TALLY = 2**26  # bytes; the allocator keeps what threads free of such arrays, unless told to release it

Tally = dict[str, np.ndarray]  # what replicates contribute to the result, by name


class Job(Protocol):
    @property
    def size(self) -> int:
        """The persons that one replicate refits."""

    def __call__(self, replicate: int) -> Iterator[Tally]:
        """The tallies of one replicate, counted from 1. The run can stop between two of them."""


def checked_seed(seed: Any) -> int:
    """A seed in R's range. None draws a fresh one."""
    if seed is None:
        return int(np.random.default_rng().integers(1, 2**31))
    return ranges.SEED.check("seed", seed)


def _sum_of(total: Tally, tally: Tally) -> Tally:
    summed = total | tally
    for name in total.keys() & tally.keys():
        both = total[name], tally[name]
        summed[name] = np.concatenate(both) if name.endswith(DRAWS) else np.add(*both)
    return summed


def _run_chunk(job: Job, replicates: range, stopped: Callable[[], bool] = lambda: False) -> Tally:
    total: Tally = {}
    for replicate in replicates:
        for tally in job(replicate):
            if stopped():
                return {}
            total = _sum_of(total, tally)
    return total


class _Checkpoint:
    """The tally of the first replicates, in a file named by all that they depend on."""

    def __init__(self, folder: Path, job: Job, n_boot: int) -> None:
        digest = hashlib.sha256()
        pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=5)
        pickler.fast = True  # no memo: equal jobs give equal bytes, whichever objects they share
        pickler.dump((code_version(), n_boot, job))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"The `cache` folder cannot be made: {error.strerror}. Check its path."
            ) from None
        self.path, self.saved_at = folder / f"replicates-{digest.hexdigest()[:32]}.npz", time.monotonic()

    def load(self) -> tuple[int, Tally]:
        try:
            with self.path.open("rb") as file, np.load(file) as stored:
                total = dict(stored)
            return int(total.pop("finished")), total
        except (OSError, EOFError, KeyError, ValueError, NotImplementedError, zipfile.BadZipFile):
            return 0, {}  # absent or damaged: the replicates run again

    def save(self, finished: int, total: Tally) -> None:
        unfinished = self.path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.partial")
        try:
            with unfinished.open("wb") as file:
                np.savez(file, finished=finished, **total)  # type: ignore[arg-type]
            unfinished.replace(self.path)
        finally:
            unfinished.unlink(missing_ok=True)
        self.saved_at = time.monotonic()


class ExecutionOptions(TypedDict, total=False):
    """The keyword arguments that set an `Execution`."""

    jobs: int | None
    client: Any
    cache: str | os.PathLike[str] | None
    progress: bool | None


@dataclass(frozen=True)
class Execution:
    """Where replicates run. None of this changes a result."""

    jobs: int | None = None
    client: Any = None
    cache: Path | None = None
    progress: bool | None = None

    @classmethod
    def of(cls, options: ExecutionOptions) -> "Execution":
        """Checked at once, also in a call that runs no replicate. Any misspelt keyword ends up here."""
        if unknown := [name for name in options if name not in ExecutionOptions.__optional_keys__]:
            raise InputError(
                f"There is no argument {arguments.quoted(unknown)}. Check its spelling with help()."
            )
        jobs, client, cache, progress = (options.get(field.name) for field in fields(cls))
        if not (client is None or isinstance(client, str) or hasattr(client, "nthreads")):
            raise InputError(f"`client` must be a Dask client or an address, not {type(client).__name__}.")
        return cls(
            None if jobs is None else arguments.whole("jobs", jobs),
            client,
            None if cache is None else arguments.path("cache", cache),
            None if progress is None else arguments.flag("progress", progress),
        )

    def _on_this_machine(self, job: Job, n_boot: int, stack: ExitStack) -> tuple[Callable[[range], Any], int]:
        workers = self.jobs or usable_cores()
        forks = (
            workers > 1 and job.size <= _MOST_FOR_PROCESSES and n_boot >= _FEWEST_FOR_PROCESSES and can_fork()
        )
        return (on_processes if forks else on_threads)(partial(_run_chunk, job), workers, stack), workers

    def _on_cluster(self, job: Job, stack: ExitStack) -> tuple[Callable[[range], Any], int]:
        client = stack.enter_context(cluster.connected(self.client))
        # A task rather than scattered data: the scheduler can then give it to a worker that restarts.
        shared = cluster.submit(client, pickle.loads, pickle.dumps(job, protocol=5))
        workers = max(sum(client.nthreads().values()), 8)
        return lambda chunk: cluster.submit(client, _run_chunk, shared, chunk), workers

    def run(self, job: Job, n_boot: int) -> Tally:
        """The summed tallies of replicates 1 to `n_boot`."""
        checkpoint = None if self.cache is None else _Checkpoint(self.cache, job, n_boot)
        done = finished, total = checkpoint.load() if checkpoint else (0, {})
        if finished == n_boot:
            return total
        size = min(max(_PERSONS_PER_CHUNK // job.size, 1), 5)
        firsts = [
            1,
            *range(2, n_boot + 1, size),
            n_boot + 1,
        ]  # the first chunk is one replicate: see `on_processes`
        chunks = deque(range(*span) for span in pairwise(firsts) if span[0] > finished)
        reuse_freed_arrays()
        with ExitStack() as stack:
            here = self.client is None
            submit, workers = (
                self._on_this_machine(job, n_boot, stack) if here else self._on_cluster(job, stack)
            )
            hidden = None if self.progress is None else not self.progress
            bar = stack.enter_context(
                tqdm(desc="Bootstrap", total=n_boot, initial=finished, disable=hidden, leave=False)
            )
            running: deque[tuple[range, Any]] = deque()
            try:
                while chunks or running:
                    while chunks and len(running) < 2 * workers:
                        running.append((chunks[0], submit(chunks.popleft())))
                    chunk, future = running[0]
                    total = _sum_of(total, future.result() if here else cluster.result(future))
                    done = chunk[-1], total  # one assignment, so that an interrupt finds them in step
                    running.popleft()
                    bar.update(len(chunk))
                    if sum(values.nbytes for values in total.values()) > _LARGE_TALLY:
                        release_freed_memory()
                    if checkpoint and time.monotonic() - checkpoint.saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                        checkpoint.save(*done)
            finally:
                for _, future in running:
                    future.cancel()
                if checkpoint and done[0]:
                    checkpoint.save(*done)
        return total
