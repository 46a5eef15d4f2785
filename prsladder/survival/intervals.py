"""The rules for 95% intervals and p-values, each stated once."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

if TYPE_CHECKING:  # figures use these rules, and start sooner without numba
    from prsladder.survival.compiled import Floats

Z = 1.959963984540054  # hazard ratios and risks by group
ROUNDED_Z = 1.96  # the assess functions, as in the R package


def wald(estimate: ArrayLike, se: ArrayLike, z: float = Z) -> tuple[Floats, Floats]:
    estimate, margin = np.asarray(estimate, float), z * np.asarray(se, float)
    return estimate - margin, estimate + margin


def on_log_scale(estimate: ArrayLike, log_se: ArrayLike, z: float = Z) -> tuple[Floats, Floats]:
    with np.errstate(over="ignore"):
        factor = np.exp(z * np.asarray(log_se, float))
    return np.asarray(estimate, float) / factor, np.asarray(estimate, float) * factor


def risk_interval(risk: ArrayLike, se: ArrayLike) -> tuple[Floats, Floats]:
    """On the log scale of the risk, capped at 1. A risk of 0 has both limits at 0."""
    risk = np.asarray(risk, float)
    lower, upper = on_log_scale(risk, np.asarray(se, float) / np.where(risk == 0, 1, risk))
    return lower, np.minimum(upper, 1)


def on_logit_scale(
    estimate: ArrayLike, se: ArrayLike, z: float = Z, se_at: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Missing at 0 and 1. `se_at` is the proportion to which the error belongs, if not the estimate."""
    estimate = np.asarray(estimate, float)
    se_at = estimate if se_at is None else np.asarray(se_at, float)
    se_at = np.where((estimate > 0) & (estimate < 1) & (se_at > 0) & (se_at < 1), se_at, np.nan)
    with np.errstate(invalid="ignore"):
        lower, upper = wald(special.logit(estimate), np.asarray(se, float) / (se_at * (1 - se_at)), z)
    return special.expit(lower), special.expit(upper)


def with_limits(name: str, estimate: Floats, se: Floats, limits: tuple[Floats, Floats]) -> dict[str, Floats]:
    """The four columns of an estimate."""
    return {name: estimate, f"{name}_se": se, f"{name}_lower": limits[0], f"{name}_upper": limits[1]}


def chi_square_p(statistic: ArrayLike, df: ArrayLike) -> Floats:
    return special.chdtrc(df, np.maximum(statistic, 0))


def false_discovery_rates(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p-values. A missing one is no test."""
    from scipy.stats import false_discovery_control

    rates, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    rates[tested] = false_discovery_control(p_values[tested])
    return rates
