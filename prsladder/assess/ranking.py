"""Sums over the persons in the order of their risks."""

import numpy as np

from prsladder.survival.compiled import Floats, Integers, kernel


@kernel
def weight_below(risk: Floats, order: Integers, weights: Floats) -> Floats:
    """Per person, the weight of those with a lower risk, and half that of those with the same."""
    below, total, first = np.empty(len(risk)), 0.0, 0
    while first < len(order):
        person = np.uint32(order[first])
        last, tied = first + 1, weights[person]
        while last < len(order) and risk[np.uint32(order[last])] == risk[person]:
            last, tied = last + 1, tied + weights[np.uint32(order[last])]
        below[person] = total + tied / 2
        for i in range(first + 1, last):
            below[order[i]] = below[person]
        total, first = total + tied, last
    return below
