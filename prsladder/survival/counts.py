"""How often each person stands in a sample. A count is a whole number, and is not a weight.

A person drawn twice is two persons: two tied events in Efron's rule, and two ranks in a quantile. A person with a
sampling weight of 2 is one event that counts double. Weights enter through `risk_sets.with_weights`.
"""

import numpy as np

from prsladder.survival.compiled import Floats, kernel

Counts = Floats  # floats only because the kernels multiply by them


@kernel
def _n_improper(counts: Floats) -> int:
    found = 0
    for i in range(len(counts)):
        found += (counts[i] != np.floor(counts[i])) | (counts[i] < 0)
    return found


def require_counts(counts: Counts) -> Counts:
    if _n_improper(counts):
        raise ValueError("A sample's counts must be whole numbers of 0 or more. These look like weights.")
    return counts
