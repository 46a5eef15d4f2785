"""Worker processes that write a report's tables and figures."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

Task = Callable[[], object]
MOST_WORKERS = 6
_inherited: list[Task] = []


def _start_worker(tasks: list[Task], set_up: Task) -> None:
    set_up()
    _inherited.extend(tasks)
    gc.freeze()  # garbage collection would otherwise touch, and so copy, the parent's memory
    gc.set_threshold(50_000)  # embedding a font in a PDF makes a great many short-lived objects
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed run would hold the lock on the release folder for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_inherited(number: int) -> None:
    _inherited[number]()


@contextmanager
def running(tasks: list[Task], cores: int, set_up: Task) -> Iterator[list[Future]]:
    """Start the tasks in order, and give a future for each. Leaving drops those that have not started.

    `set_up` runs first in each worker that is a process of its own.
    """
    pool: ProcessPoolExecutor | ThreadPoolExecutor
    if sys.platform == "linux":
        # Forked workers need no imports and no pickling, either of which would cost more than they save.
        workers = min(cores, MOST_WORKERS)
        pool = ProcessPoolExecutor(
            workers, multiprocessing.get_context("fork"), _start_worker, (tasks, set_up)
        )
        tasks = [partial(_run_inherited, number) for number in range(len(tasks))]
    else:
        pool = ThreadPoolExecutor(1)  # matplotlib draws one figure at a time
    try:
        yield [pool.submit(task) for task in tasks]
    finally:
        pool.shutdown(cancel_futures=True)
