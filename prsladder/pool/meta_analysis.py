"""Inverse-variance meta-analysis of one quantity: arrays in, numbers out.

The formulas are those of R's ``metafor::rma`` (Viechtbauer 2010) with ``method = "REML", test = "knha"``.
"""

from dataclasses import dataclass
from math import nan

import numpy as np
from scipy import optimize, special

from prsladder.survival.intervals import Z

SITES_FOR_PREDICTION = 3


@dataclass(frozen=True)
class MetaAnalysis:
    """Fixed-effect and random-effects summaries. What the number of sites cannot support is missing."""

    fixed_estimate: float = nan
    fixed_se: float = nan
    estimate: float = nan
    se: float = nan
    se_hk: float = nan
    lower: float = nan
    upper: float = nan
    p_value: float = nan
    prediction_lower: float = nan
    prediction_upper: float = nan
    tau2: float = nan
    i_squared: float = nan
    q: float = nan
    q_p_value: float = nan


def meta_analyse(estimates: np.ndarray, errors: np.ndarray) -> MetaAnalysis:
    """Pool finite estimates that have positive standard errors. One site keeps its own Wald interval."""
    k, variances = len(estimates), errors**2
    if k == 0:
        return MetaAnalysis()
    fixed, fixed_se, q = _weighted_mean(estimates, variances)
    if k == 1:
        return MetaAnalysis(
            fixed_estimate=fixed,
            fixed_se=fixed_se,
            estimate=fixed,
            se=fixed_se,
            lower=fixed - Z * fixed_se,
            upper=fixed + Z * fixed_se,
            p_value=2 * special.ndtr(-abs(fixed) / fixed_se),
        )
    tau2 = between_site_variance(estimates, variances)
    estimate, se, scatter = _weighted_mean(estimates, variances + tau2)
    se_hk = se * np.sqrt(scatter / (k - 1))
    # Equal estimates give an error of 0, and an interval of no width would claim certainty.
    spread = se_hk if se_hk > 0 else nan
    t = special.stdtrit(k - 1, 0.975)
    reach = t * np.sqrt(tau2 + spread**2) if k >= SITES_FOR_PREDICTION else nan
    weights = 1 / variances
    typical_variance = (k - 1) / (weights.sum() - (weights**2).sum() / weights.sum())
    return MetaAnalysis(
        fixed_estimate=fixed,
        fixed_se=fixed_se,
        estimate=estimate,
        se=se,
        se_hk=se_hk,
        lower=estimate - t * spread,
        upper=estimate + t * spread,
        p_value=2 * special.stdtr(k - 1, -abs(estimate) / spread),
        prediction_lower=estimate - reach,
        prediction_upper=estimate + reach,
        tau2=tau2,
        i_squared=100 * tau2 / (tau2 + typical_variance),
        q=q,
        q_p_value=special.chdtrc(k - 1, q),
    )


def percent_weights(errors: np.ndarray, tau2: float) -> np.ndarray:
    weights = 1 / (errors**2 + np.nan_to_num(tau2))
    return 100 * weights / weights.sum()


def between_site_variance(estimates: np.ndarray, variances: np.ndarray) -> float:
    """The REML estimate of tau squared. The likelihood can have several peaks, so all are compared."""

    def deviance(tau2: float) -> float:
        _, se, scatter = _weighted_mean(estimates, variances + tau2)
        return np.log(variances + tau2).sum() - 2 * np.log(se) + scatter

    def score(tau2: float | np.ndarray) -> np.ndarray:
        weights = 1 / np.add.outer(tau2, variances)
        total = weights.sum(axis=-1)
        residuals = estimates - (weights @ estimates / total)[..., None]
        return ((weights * residuals) ** 2).sum(axis=-1) - total + (weights**2).sum(axis=-1) / total

    # The score is negative beyond this bound.
    bound = 4 * (np.ptp(estimates) ** 2 + variances.max())
    grid = np.r_[0, np.geomspace(variances.min() / 100, bound, 80)]
    rising = score(grid) > 0
    peaks = [
        optimize.brentq(score, grid[i], grid[i + 1], xtol=variances.min() * 1e-13)
        for i in np.flatnonzero(rising[:-1] & ~rising[1:])
    ]
    return min([0.0, *peaks], key=deviance)


def _weighted_mean(estimates: np.ndarray, variances: np.ndarray) -> tuple[float, float, float]:
    """The inverse-variance mean, its standard error, and the weighted sum of squares about it."""
    weights = 1 / variances
    # Averaging the differences from one estimate leaves equal estimates with no scatter at all.
    mean = estimates[0] + np.average(estimates - estimates[0], weights=weights)
    return mean, weights.sum() ** -0.5, weights @ (estimates - mean) ** 2
