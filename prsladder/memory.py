"""Handing freed memory back to the system."""

import ctypes
import sys

import numpy as np
import pyarrow as pa


def release_freed_memory() -> None:
    """Arrow and glibc keep it for reuse, but neither another thread nor Quarto can then have it.

    For 32 models of 500,000 persons, glibc alone would hold 0.4 GB of a 4 GB budget while the report renders.
    """
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


def reuse_freed_arrays() -> None:
    """Keep glibc from returning each replicate's arrays to the system, which costs a tenth of a validation's time.

    It keeps twice the largest block that was ever freed, up to 64 MB. This block is never touched.
    """
    np.empty(30 * 2**20, np.uint8)
