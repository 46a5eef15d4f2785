"""Files that are slow to make and the same for every study. They hold nothing of any release."""

import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from prsladder import __version__


def cached(name: str, source: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gives for `source`, from the user's cache if it was made before."""
    digest = hashlib.sha256(__version__.encode() + source).hexdigest()[:16]
    path = user_cache_path("prsladder") / f"{digest}-{name}"
    with suppress(OSError):
        return path.read_bytes()
    content = make()
    with suppress(OSError):  # a read-only home folder only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
    return content
