"""When a report may call a result clear."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from prsladder.report.findings import ResultRow

SIGNIFICANCE = 0.05


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values. A missing one stays missing, but counts as a test that was made."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def p_of_interval(row: ResultRow, column: str) -> float:
    """The p-value against 0 that agrees with a 95% interval, which need not be symmetric."""
    estimate = row[column]
    reach = estimate - row[f"{column}_lower"] if estimate > 0 else row[f"{column}_upper"] - estimate
    return float(2 * ndtr(-ndtri(0.975) * abs(estimate) / reach)) if reach > 0 else np.nan
