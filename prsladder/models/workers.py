"""Running chunks of replicates on this machine, on threads or in forked processes."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

Work = Callable[
    [range, Callable[[], bool]], Any
]  # runs a chunk, and gives up once the second argument says so
Submit = Callable[[range], Future[Any]]
_PR_SET_PDEATHSIG = 1
_inherited: Callable[[range], Any]  # set in a forked process


def on_threads(work: Work, workers: int, stack: ExitStack) -> Submit:
    pool, stop = ThreadPoolExecutor(workers), threading.Event()
    stack.callback(pool.shutdown, wait=False, cancel_futures=True)
    stack.callback(stop.set)
    return lambda chunk: pool.submit(work, chunk, stop.is_set)


def can_fork() -> bool:
    """Elsewhere a process starts afresh, and its imports would take longer than a small study."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def _start_process(work: Callable[[range], Any], parent: int) -> None:
    """The parent answers Ctrl-C. A process must die with it, since it has inherited the lock on the output."""
    global _inherited
    _inherited = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _run_inherited(chunk: range) -> Any:
    return _inherited(chunk)


def on_processes(work: Work, workers: int, stack: ExitStack) -> Submit:
    """The first chunk runs here. The processes then inherit loaded kernels, and need no lock that a thread may hold."""
    context = multiprocessing.get_context("fork")
    stop, is_loaded = context.Event(), False
    inherited = (lambda chunk: work(chunk, stop.is_set)), os.getpid()
    pool = ProcessPoolExecutor(workers, context, _start_process, inherited)
    stack.callback(partial(pool.shutdown, cancel_futures=True))
    stack.callback(stop.set)

    def submit(chunk: range) -> Future[Any]:
        nonlocal is_loaded
        if is_loaded:
            with warnings.catch_warnings(
                action="ignore", category=DeprecationWarning
            ):  # of a fork beside threads
                return pool.submit(_run_inherited, chunk)
        first: Future[Any] = Future()
        first.set_result(work(chunk, stop.is_set))
        is_loaded = True
        return first

    return submit
