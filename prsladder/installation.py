"""What tells one installation of prsladder from another."""

import hashlib
from functools import cache
from pathlib import Path

import prsladder


def code_version() -> str:
    """The version with a hash of the code, as two installations from a repository can share a version number."""
    return f"{prsladder.__version__}+{_source_hash()}"


@cache
def _source_hash() -> str:
    sources = sorted(Path(prsladder.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
