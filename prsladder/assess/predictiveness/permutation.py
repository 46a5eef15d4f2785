"""The permutation test that two markers of the same persons have the same predictiveness curve."""

import numpy as np

from prsladder.assess.predictiveness.curve import MarkerDistribution, fit_curve
from prsladder.assess.predictiveness.measures import summarize
from prsladder.assess.predictiveness.tails import Tails
from prsladder.survival.compiled import dot

# A swap that reproduces the observed difference must count as a tie, whatever its last digits.
TIE = 1e-9


def permutation_p_values(
    first: np.ndarray,
    second: np.ndarray,
    *,
    outcome: np.ndarray,
    weights: np.ndarray,
    tails: Tails,
    n_perm: int,
    seed: int,
) -> np.ndarray:
    """Two-sided p-values of the four measures. Risk must rise with both markers.

    Each person's two percentiles swap with probability one half. The observed difference is computed just
    as the swapped ones are and counts as one of them, and so do ties: that holds the test to its size.
    """
    kept = weights > 0
    markers = _common_scale([first[kept], second[kept]], weights[kept])
    order = np.argsort(markers, kind="stable")
    n = int(kept.sum())
    markers, person, is_second = markers[order], order % n, order >= n
    outcome, weights, in_order = outcome[kept][person], weights[kept][person], np.arange(2 * n)
    start = fit_curve(MarkerDistribution.of(markers, outcome, weights, in_order)).start

    def distance(swapped: np.ndarray) -> np.ndarray:
        to_first = swapped[person] == is_second
        one, other = (
            summarize(
                fit_curve(MarkerDistribution.of(markers, outcome, weights * taken, in_order), start), tails
            ).measures
            for taken in (to_first, ~to_first)
        )
        return np.abs(one - other)

    rng = np.random.default_rng(seed)
    observed = distance(np.zeros(n, bool))
    as_far = sum(distance(rng.integers(2, size=n, dtype=bool)) >= observed - TIE for _ in range(n_perm))
    return (1 + np.asarray(as_far)) / (1 + n_perm)


def _common_scale(markers: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Both markers, end to end, with each percentile replaced by the mean standardized marker there.

    Equal percentiles then have equal values, and the logistic model still sees the markers' own shape.
    """
    quantile_functions, percentiles = [], []
    for marker in markers:
        values, level = np.unique(marker, return_inverse=True)
        share = np.bincount(level, weights) / weights.sum()
        centred = values - dot(share, values)
        middle = np.cumsum(share) - share / 2
        quantile_functions.append((middle, centred / (np.sqrt(dot(share, centred**2)) or 1)))
        percentiles.append(middle[level])
    return np.mean([np.interp(np.concatenate(percentiles), *each) for each in quantile_functions], axis=0)
