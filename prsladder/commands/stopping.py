"""Making sure that Ctrl-C, or a scheduler's SIGTERM, ends a command and lets it tidy up.

Python raises KeyboardInterrupt wherever the program happens to be. NumPy discards one that is raised while it
inspects a pandas dtype, and numba turns one into a SystemError. So the request is noted, and repeated.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

SECONDS_BETWEEN_REPEATS = 0.1


class Stopped(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        self.exit_status = 128 + signal_number


@contextmanager
def stoppable() -> Iterator[None]:
    """After a signal the block ends in `Stopped`, whatever a library made of the first one."""
    received: list[int] = []
    handlers, timers = ExitStack(), ExitStack()

    def repeat(*_: Any) -> None:
        if sys.exception() is None:  # otherwise the program is on its way out, and is tidying up
            raise Stopped(received[0])

    def stop(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1 and hasattr(signal, "setitimer"):
            timers.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, repeat))
            timers.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN_REPEATS, SECONDS_BETWEEN_REPEATS)
        raise Stopped(number)

    try:
        with timers, handlers:
            for number in (signal.SIGINT, signal.SIGTERM):
                # A background job is meant to ignore Ctrl-C, and only the main thread can set a handler.
                if (
                    signal.getsignal(number) != signal.SIG_IGN
                    and threading.current_thread() is threading.main_thread()
                ):
                    handlers.callback(signal.signal, number, signal.signal(number, stop))
            yield
            if received:
                raise Stopped(received[0])
    except Exception as error:
        if not received:
            raise
        stopped = Stopped(received[0])
        stopped.__notes__ = getattr(error, "__notes__", [])
        raise stopped from error
