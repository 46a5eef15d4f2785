"""Handing freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa


def release_freed_memory() -> None:
    """Arrow and glibc keep it for reuse, but neither another thread nor Quarto can then have it.

    For 32 models of 500,000 persons, glibc alone would hold 0.4 GB of a 4 GB budget while the report renders.
    """
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
