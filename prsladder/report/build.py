"""Write a composed report's text, tables and figures into a folder, on every core."""

import gc
import json
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from prsladder.report.exhibits import Block, FigureExhibit, TableExhibit
from prsladder.report.prose import to_markdown
from prsladder.report.template import TEXT_FILE

Task = Callable[[], object]
Sections = Mapping[str, list[Block]]
MOST_WORKERS = 6
_inherited: list[Task] = []


def markdown(blocks: list[Block], folder: Path) -> str:
    """Blocks as Markdown for a document that lies beside `folder`."""
    return "\n\n".join(to_markdown(b if isinstance(b, str) else b.text(folder.name)) for b in blocks if b)


def write_text(sections: Sections, folder: Path) -> None:
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    text = {name: markdown(blocks, folder) for name, blocks in sections.items()}
    (folder / TEXT_FILE).write_text(json.dumps(text), encoding="utf-8")


def exhibit_tasks(
    sections: Sections, folder: Path, formats: Collection[str], suffixes: Collection[str] | None
) -> list[Task]:
    """One task for each exhibit. Figures take longest, so they go first."""
    blocks = [block for section in sections.values() for block in section]
    exhibits = [b for kind in (FigureExhibit, TableExhibit) for b in blocks if isinstance(b, kind)]
    return [partial(exhibit.write, folder, formats, suffixes) for exhibit in exhibits]


def _start_worker(tasks: list[Task]) -> None:
    _inherited.extend(tasks)
    gc.freeze()  # or each collection would walk, and so copy, all that the parent holds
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
def running(tasks: list[Task]) -> Iterator[list[Future]]:
    """Start the tasks in order, and give a future for each. Leaving drops those that have not started."""
    pool: ProcessPoolExecutor | ThreadPoolExecutor
    if sys.platform == "linux":
        # Forked workers need no imports and no pickling, either of which would cost more than they save.
        workers = min(len(os.sched_getaffinity(0)), MOST_WORKERS)
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (tasks,))
        tasks = [partial(_run_inherited, number) for number in range(len(tasks))]
    else:
        pool = ThreadPoolExecutor(1)  # matplotlib draws one figure at a time
    try:
        yield [pool.submit(task) for task in tasks]
    finally:
        pool.shutdown(cancel_futures=True)
