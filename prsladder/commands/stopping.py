"""Making sure that Ctrl-C, or a scheduler's SIGTERM, ends a command and lets it tidy up.

Python raises KeyboardInterrupt wherever the program happens to be. NumPy discards one that is raised while it
inspects a pandas dtype, and numba turns one into a SystemError. So the request is noted, and repeated.
Nor does Python see a signal while compiled code runs. If that lasts, another thread ends the process, which is as
safe as a kill: folders are changed all at once.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

SECONDS_BETWEEN_REPEATS = 0.1
SECONDS_FOR_COMPILED_CODE = 3.0
SIGNALS = (signal.SIGINT, signal.SIGTERM)

if hasattr(os, "register_at_fork"):  # a signal for a forked worker is none for its parent
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))


class Stopped(KeyboardInterrupt):
    def __init__(self, signal_number: int) -> None:
        self.exit_status = 128 + signal_number


@contextmanager
def _exit_unless(noticed: threading.Event) -> Iterator[None]:
    """Python writes a signal's number to the wakeup socket at once, whatever the main thread is doing."""

    def watch() -> None:
        with reader:
            while number := reader.recv(1):
                if number[0] in SIGNALS and not noticed.wait(SECONDS_FOR_COMPILED_CODE):
                    os.write(2, b"\nStopped.\n")
                    os._exit(Stopped(number[0]).exit_status)

    reader, writer = socket.socketpair()
    with writer:
        writer.setblocking(False)
        threading.Thread(target=watch, daemon=True).start()
        previous = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
            noticed.set()


@contextmanager
def stoppable() -> Iterator[None]:
    """After a signal the block ends in `Stopped`, whatever a library made of the first one."""
    received: list[int] = []
    handlers, timers, noticed = ExitStack(), ExitStack(), threading.Event()

    def repeat(*_: Any) -> None:
        if sys.exception() is None:  # otherwise the program is on its way out, and is tidying up
            raise Stopped(received[0])

    def stop(number: int, _: Any) -> None:
        received.append(number)
        noticed.set()
        if len(received) == 1 and hasattr(signal, "setitimer"):
            timers.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, repeat))
            timers.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN_REPEATS, SECONDS_BETWEEN_REPEATS)
        raise Stopped(number)

    try:
        with timers, handlers:
            if threading.current_thread() is threading.main_thread():  # no other can set a handler
                handlers.enter_context(_exit_unless(noticed))
                for number in SIGNALS:
                    if (
                        signal.getsignal(number) != signal.SIG_IGN
                    ):  # a background job is meant to ignore Ctrl-C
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
