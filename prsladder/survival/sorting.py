"""The order of risks, several times faster than ``np.argsort``.

The bits of a double that is not negative sort as the number does. With each person's place written over the
lowest bits, a plain sort of integers, which numpy vectorizes, gives the order; one pass then mends near-ties.
"""

import numpy as np

from prsladder.survival.compiled import Floats, Integers, kernel


@kernel
def _pack(bits: Integers, mask: int) -> Integers:
    keys = np.empty(len(bits), np.int64)
    for i in range(len(bits)):
        keys[i] = (bits[i] & ~mask) | i
    return keys


@kernel
def _unpack(keys: Integers, mask: int, values: Floats) -> bool:
    """Turn the keys into the order, by insertion. Gives up, with False, where that would be slow."""
    moves = 0
    for i in range(len(keys)):
        keys[i] &= mask
    for i in range(1, len(keys)):
        j = i
        while j > 0 and values[np.uint32(keys[j - 1])] > values[np.uint32(keys[j])]:
            keys[j - 1], keys[j] = keys[j], keys[j - 1]
            j, moves = j - 1, moves + 1
        if moves > len(keys):
            return False
    return True


def order_of_risks(risks: Floats) -> Integers:
    mask = (1 << len(risks).bit_length()) - 1
    keys = _pack(risks.view(np.int64), mask)
    keys.sort()
    return keys if _unpack(keys, mask, risks) else np.argsort(risks)
