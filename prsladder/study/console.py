"""What the commands print, and how they end. Nothing printed can show a person."""

import shlex
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from prsladder.errors import DataError, InputError, PrsladderError, PrsladderWarning

USER_FAULT, OTHER_FAULT, INTERRUPTED = 2, 1, 130
say = partial(click.echo, err=True)


def short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def command(name: str, path: Path) -> str:
    return f"prsladder {name} {shlex.quote(str(short(path)))}"


@contextmanager
def results_named(folder: Callable[[], Path | None]) -> Iterator[None]:
    """When rendering fails, say where the results are, and how to render them later."""
    try:
        yield
    except BaseException:
        if written := folder():
            later = command("render", written)
            say(f"The protected results are whole. Render them here or elsewhere: {later}")
        raise


def _show_warning(message: Any, *where: Any, **more: Any) -> None:
    """A library's warning may quote a value, and no user can act on it."""
    if isinstance(message, PrsladderWarning):
        say(f"Warning: {message.public}")


@contextmanager
def exit_on_fault(private: Path | None = None) -> Iterator[None]:
    """End with one message that is safe to paste. What could show a person goes to the folder `private`."""
    try:
        with warnings.catch_warnings(action="always", category=PrsladderWarning):
            warnings.showwarning = _show_warning
            yield
    except KeyboardInterrupt:
        say("\nStopped. The same command goes on from the replicates that were finished.")
        sys.exit(INTERRUPTED)
    except PrsladderError as error:
        details = _logged(private, str(error)) if str(error) != error.public else ""
        say(f"Error: {error.public}{details}")
        sys.exit(USER_FAULT if isinstance(error, InputError | DataError) else OTHER_FAULT)
    except MemoryError:
        say("Error: Out of memory. Use fewer --jobs, or a machine with more.")
        sys.exit(OTHER_FAULT)
    except Exception as error:
        if private is None or isinstance(error, BrokenPipeError):
            raise
        frames = "".join(traceback.format_tb(error.__traceback__))  # code only, without the error's values
        details = _logged(private, traceback.format_exc())
        say(f"{frames}Error: prsladder failed with {type(error).__name__}. Please report this.{details}")
        sys.exit(OTHER_FAULT)


def _logged(private: Path | None, details: str) -> str:
    with suppress(OSError):
        if private:
            private.mkdir(parents=True, exist_ok=True)
            with (private / "errors.txt").open("a", encoding="utf-8") as log:
                log.write(details + "\n\n")
            return f" Details: {short(private / 'errors.txt')}"
    return ""
