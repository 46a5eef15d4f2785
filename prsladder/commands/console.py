"""What the commands print, and how they end. Nothing printed can show a person."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from prsladder.commands.stopping import Stopped, stoppable
from prsladder.errors import RESULTS_NOTE, DataError, InputError, PrsladderError, PrsladderWarning, short

USER_FAULT, OTHER_FAULT = 2, 1
say = partial(click.echo, err=True)


def _show_warning(shown: set[str], message: Any, *where: Any, **more: Any) -> None:
    """A library's warning may quote a value, and no user can act on it."""
    if isinstance(message, PrsladderWarning) and message.public not in shown:
        shown.add(message.public)
        say(f"Warning: {message.public}")


@contextmanager
def exit_on_fault(private: Path | None = None) -> Iterator[None]:
    """End with one message that is safe to paste. What could show a person goes to the folder `private`."""
    try:
        with stoppable(), warnings.catch_warnings(action="always", category=PrsladderWarning):
            warnings.showwarning = partial(_show_warning, set())
            yield
    except BrokenPipeError:  # the reader of the output has gone, which click handles
        raise
    except (Exception, Stopped) as error:
        message, status = _explained(error, private)
        say(message)
        for note in getattr(error, "__notes__", []):
            if note.startswith(RESULTS_NOTE):
                say(note)
        sys.exit(status)


def _explained(error: BaseException, private: Path | None) -> tuple[str, int]:
    if isinstance(error, Stopped):
        resumes = private and (private / "cache").exists()
        advice = " The same command goes on from the finished replicates." if resumes else ""
        return f"\nStopped.{advice}", error.exit_status
    if isinstance(error, PrsladderError):
        details = _logged(private, str(error)) if str(error) != error.public else ""
        status = USER_FAULT if isinstance(error, InputError | DataError) else OTHER_FAULT
        return f"Error: {error.public}{details}", status
    if isinstance(error, MemoryError):
        return "Error: Out of memory. Use fewer --jobs, or a machine with more.", OTHER_FAULT
    if isinstance(error, OSError):
        from prsladder.study.release.writing import NO_ROOM, REFUSED

        if error.errno in NO_ROOM:
            return f"Error: {error.strerror}. Free some space.", OTHER_FAULT
        if error.errno in REFUSED and error.filename:
            return (
                f"Error: Cannot use '{error.filename}' ({error.strerror}). Choose another path.",
                USER_FAULT,
            )
    frames = "".join(traceback.format_tb(error.__traceback__))  # code only, without the error's values
    whole = "".join(traceback.format_exception(error))
    closing = f"Error: prsladder failed with {type(error).__name__}. Please report this."
    return (frames + closing + _logged(private, whole) if private else whole + closing), OTHER_FAULT


def _logged(private: Path | None, details: str) -> str:
    with suppress(OSError):
        if private:
            private.mkdir(parents=True, exist_ok=True)
            with (private / "errors.txt").open("a", encoding="utf-8") as log:
                log.write(details + "\n\n")
            return f" Details: {short(private / 'errors.txt')}"
    return ""
