"""Connecting to a Dask cluster, and making sure that it can give this installation's numbers."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prsladder.errors import InputError, PrsladderError, warn
from prsladder.installation import code_version

SECONDS_BEFORE_WARNING = 2.0
SECONDS_TO_WAIT_FOR_WORKERS = 60.0
_REMEDY = "Install the same prsladder on every node, and restart the cluster."


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """A client, from one or from a scheduler's address, of a cluster that has workers and the same prsladder."""
    with ExitStack() as stack:
        if isinstance(client, str):
            client = stack.enter_context(_client_at(client))
        try:
            _require_same("The Dask scheduler", client.run_on_scheduler(code_version), code_version())
        except (ImportError, AttributeError) as error:
            raise _without_prsladder("The Dask scheduler") from error
        _wait_for_a_worker(client)
        for version in client.run(code_version, on_error="return").values():
            if isinstance(version, Exception):
                raise _without_prsladder("A Dask worker") from version
            _require_same("A Dask worker", version, code_version())
        yield client


def submit(client: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """A future. Each task checks the version again, as workers can join at any time."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_call, code_version(), function, *arguments, pure=False)


def result(future: Any) -> Any:
    """Wait for a task, but not on a cluster that has lost every worker."""
    from distributed import KilledWorker

    try:
        while not _finishes(future, SECONDS_BEFORE_WARNING):
            _wait_for_a_worker(future.client)
    except KilledWorker as error:
        raise PrsladderError(
            "The Dask workers keep dying. See in their logs whether they lack memory, or prsladder."
        ) from error
    return future.result()


def _call(version: str, function: Callable[..., Any], *arguments: Any) -> Any:
    _require_same("A Dask worker", code_version(), version)
    return function(*arguments)


def _client_at(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, set_as_default=False)
    except ImportError:
        raise InputError("A scheduler needs Dask. Install prsladder with its extra 'dask'.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"The Dask scheduler cannot be reached: {error}. Check its address.") from None


def _wait_for_a_worker(client: Any) -> None:
    if client.nthreads():
        return
    task = client.submit(time.time, pure=False)  # an adaptive cluster starts workers only when it has work
    try:
        if not _finishes(task, SECONDS_BEFORE_WARNING):
            warn(
                f"The Dask cluster has no workers. Waiting up to {SECONDS_TO_WAIT_FOR_WORKERS:g} seconds for one."
            )
            if not _finishes(task, SECONDS_TO_WAIT_FOR_WORKERS):
                raise InputError(
                    "The Dask cluster has no workers. Start some with `dask worker ADDRESS`. "
                    "If they wait in a queue, run this once the first has started. If they died, see their logs."
                )
    finally:
        task.cancel()


def _finishes(task: Any, seconds: float) -> bool:
    try:
        task.result(timeout=seconds)
    except TimeoutError:
        return False
    return True


def _require_same(who: str, version: str, wanted: str) -> None:
    if version != wanted:
        raise InputError(f"{who} has another version of prsladder: {version}, not {wanted}. {_REMEDY}")


def _without_prsladder(who: str) -> InputError:
    return InputError(f"{who} cannot import prsladder, or has an older version of it. {_REMEDY}")
