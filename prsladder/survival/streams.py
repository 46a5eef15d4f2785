"""R's bootstrap draws: ``sample.int(n, n, replace = TRUE)`` on the streams of MRG32k3a.

The generator is that of L'Ecuyer (1999). Streams lie 2^127 steps apart and substreams 2^76 (L'Ecuyer, Simard,
Chen and Kelton 2002).
"""

from functools import cache

import numpy as np

from prsladder.survival.compiled import Integers, kernel
from prsladder.survival.counts import Counts

_M1, _M2 = 4294967087, 4294944443
_STEPS = {
    _M1: [[0, 1, 0], [0, 0, 1], [-810728, 1403580, 0]],
    _M2: [[0, 1, 0], [0, 0, 1], [-1370589, 0, 527612]],
}


@cache
def _jump(modulus: int, log2_steps: int) -> np.ndarray:
    """The matrix that advances one half of the state by 2^log2_steps, in Python's exact integers."""
    if log2_steps == 0:
        return np.array(_STEPS[modulus], dtype=object) % modulus
    half = _jump(modulus, log2_steps - 1)
    return half @ half % modulus


def _seeded_state(seed: int) -> list[int]:
    """The six numbers that R's ``set.seed`` makes: 50 steps of scrambling, then the next six in range."""
    state: list[int] = []
    steps = 0
    while len(state) < 6:
        seed, steps = (69069 * seed + 1) % 2**32, steps + 1
        if steps > 50 and seed < _M2:
            state.append(seed)
    return state


@kernel
def _draw(state: Integers, n: int, bits: int) -> Integers:
    a0, a1, a2, b0, b1, b2 = state[0], state[1], state[2], state[3], state[4], state[5]
    drawn, filled = np.empty(n + 1, np.int64), 0
    while filled < n:
        value = 0
        for _ in range(bits // 16 + 1):
            # Unsigned, with the negative terms taken from the modulus: the remainder is then cheap.
            a = np.int64(np.uint64(1403580 * a1 + 810728 * (_M1 - a0)) % np.uint64(_M1))
            b = np.int64(np.uint64(527612 * b2 + 1370589 * (_M2 - b0)) % np.uint64(_M2))
            a0, a1, a2, b0, b1, b2 = a1, a2, a, b1, b2, b
            uniform = (a - b + _M1 * (a <= b)) * 2.328306549295727688e-10
            value = 65536 * value + int(uniform * 65536)
        drawn[filled] = value & ((1 << bits) - 1)
        filled += drawn[filled] < n  # a draw past n is rejected: the next overwrites it
    return drawn


def bootstrap_indices(seed: int, n: int, replicate: int, inner: int = 0) -> Integers:
    """The rows, counted from 0, that stream `replicate` (from 1) draws; `inner` picks its substream."""
    seeded = np.array(_seeded_state(seed), dtype=object).reshape(2, 3)
    steps = ((replicate - 1) << 127) + (inner << 76)
    state: list[int] = []
    for half, modulus in zip(seeded, _STEPS, strict=True):
        for bit in range(76, steps.bit_length()):
            if steps >> bit & 1:
                half = _jump(modulus, bit) @ half % modulus
        state.extend(half)
    return _draw(np.array(state, np.int64), n, (n - 1).bit_length())[:n]


def resample_counts(seed: int, n: int, replicate: int, inner: int = 0) -> Counts:
    """How often a bootstrap replicate draws each row. With `inner`, that resample of the replicate's resample."""
    drawn = bootstrap_indices(seed, n, replicate)
    if inner:
        drawn = drawn[bootstrap_indices(seed, n, replicate, inner)]
    return np.bincount(drawn, minlength=n).astype(float)
