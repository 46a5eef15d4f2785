"""The errors and warnings of prsladder.

A message may hold ids, raw values or small counts, which help the analyst but must not leave a biobank.
Such a message comes with a second wording, ``public``, that is safe for the console and the report.
"""

import inspect
import shlex
import warnings
from pathlib import Path

RESULTS_NOTE = (
    "The protected results are whole."  # opens the note on an error that stopped only the rendering
)


class _Message(Exception):
    def __init__(self, message: str, public: str | None = None) -> None:
        super().__init__(message)
        self.public = message if public is None else public


class PrsladderError(_Message):
    """Base of every error that names a cause and a remedy."""


class InputError(PrsladderError, ValueError):
    """An argument, a parameters file or a stored file breaks a rule."""


class DataError(PrsladderError, ValueError):
    """The persons' data break a rule, or cannot support the analysis."""


class FitError(DataError):
    """A model cannot be fitted to these data."""


class PrsladderWarning(_Message, UserWarning):
    """The analysis went on, but its reader should know something."""


def warn(message: str, public: str | None = None) -> None:
    """Raise a warning that points at the caller's line outside this package."""
    package = str(Path(__file__).parent)
    frame, depth = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(PrsladderWarning(message, public), stacklevel=depth)


def short(path: Path) -> Path:
    """A path as a message shows it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def command(name: str, path: Path) -> str:
    """A command that a message advises, ready to paste."""
    return f"prsladder {name} {shlex.quote(str(short(path)))}"
