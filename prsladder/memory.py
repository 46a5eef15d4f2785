"""Handing freed memory back to the system."""

import ctypes
import sys

import pyarrow as pa


def release_freed_memory() -> None:
    """Arrow and glibc keep it for reuse, but neither another thread nor Quarto can then have it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
