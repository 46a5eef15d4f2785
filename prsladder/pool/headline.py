"""The headline interval of a meta-analysis, which must hold for as few as two sites.

A few estimates say little about the standard deviation between sites, tau. Hartung and Knapp's interval is then
far too wide, or too narrow where the sites happen to agree. This one averages over tau under a weakly informative
prior (Friede et al. 2017).
"""

from dataclasses import dataclass
from math import nan

import numpy as np
from scipy import optimize, special

from prsladder.pool.meta_analysis import SITES_FOR_PREDICTION, MetaAnalysis
from prsladder.survival.intervals import Z

# The scales of the prior on tau: how far sites are expected to differ, on the pooling scale.
HAZARD_RATIO_PRIOR, GAIN_PRIOR = 0.1, 0.01
MEASURE_PRIORS = {"logit": 0.2, "log": 0.3, "identity": 0.2}
PRIOR_DF = 4  # of the half-t prior. Its tail gives way to sites that differ more than expected.
SITES_FOR_HARTUNG_KNAPP = 4
BEYOND_DOUBT = 0.001  # a site's own p-value
MARGIN = 0.1  # of the prior's scale: 1.01 for a hazard ratio


@dataclass(frozen=True)
class Headline:
    """On the pooling scale, around the REML estimate. `every_site_p_value` is 1 unless all sites point one way."""

    lower: float = nan
    upper: float = nan
    p_value: float = nan
    prediction_lower: float = nan
    prediction_upper: float = nan
    every_site_p_value: float = nan


def headline(estimates: np.ndarray, errors: np.ndarray, meta: MetaAnalysis, prior_scale: float) -> Headline:
    """The posterior interval, widened to hold the common effect's and, from four sites, Hartung and Knapp's."""
    k = len(estimates)
    if k < 2:
        return Headline(meta.lower, meta.upper, meta.p_value)
    tau, probability, means, spreads = _posterior(estimates, errors, prior_scale)

    def outside(reach: float, spreads: np.ndarray) -> float:
        """The posterior probability of lying further than `reach` from the estimate."""
        offsets = means - meta.estimate
        return probability @ (
            special.ndtr((offsets - reach) / spreads) + special.ndtr(-(offsets + reach) / spreads)
        )

    def limits(spreads: np.ndarray) -> list[float]:
        far = np.ptp(estimates) + 3 * spreads.max()
        reach = optimize.brentq(
            lambda reach: outside(reach, spreads) - 0.05, 0, far, xtol=1e-10 * errors.min()
        )
        return [meta.estimate - reach, meta.estimate + reach]

    held = [
        *limits(spreads),
        meta.fixed_estimate - Z * meta.fixed_se,
        meta.fixed_estimate + Z * meta.fixed_se,
    ]
    p_values = [_p_value(meta.fixed_estimate / meta.fixed_se)]
    predicted = limits(np.hypot(spreads, tau))
    if k >= SITES_FOR_HARTUNG_KNAPP:  # with more sites, a large tau shows through any prior
        held += [meta.lower, meta.upper]
        p_values.append(meta.p_value)
        predicted += [meta.prediction_lower, meta.prediction_upper]
    lower, upper = np.nanmin(held), np.nanmax(held)
    predicted = [*predicted, *held] if k >= SITES_FOR_PREDICTION else [nan]

    side = np.sign(meta.estimate)
    weakest = (side * estimates / errors).min()
    every_site = _p_value(weakest) if weakest > 0 else 1.0
    if every_site < BEYOND_DOUBT:  # doubt about tau must not deny an effect that every site has shown
        nearest = min(
            MARGIN * prior_scale, (side * estimates + special.ndtri(BEYOND_DOUBT / 2) * errors).min()
        )
        lower, upper = (max(lower, nearest), upper) if side > 0 else (lower, min(upper, -nearest))
        p_values = p_values[:1]  # Hartung and Knapp's interval may just have been overruled
    # The far tail of the posterior is the prior's alone, so the p-value is read off the limit that faces 0.
    p_value = np.nanmax(
        [*p_values, _p_value(Z * meta.estimate / (meta.estimate - (lower if side > 0 else upper)))]
    )
    return Headline(lower, upper, p_value, np.fmin.reduce(predicted), np.fmax.reduce(predicted), every_site)


def _posterior(estimates: np.ndarray, errors: np.ndarray, prior_scale: float) -> tuple[np.ndarray, ...]:
    """A grid of tau with its posterior probabilities and, given each tau, the mean effect and its spread."""
    tau = np.geomspace(1e-7 * min(prior_scale, errors.min()), 100 * max(prior_scale, np.ptp(estimates)), 400)
    weights = 1 / (errors**2 + tau[:, None] ** 2)
    total = weights.sum(axis=1)
    means = weights @ estimates / total
    scatter = (weights * (estimates - means[:, None]) ** 2).sum(axis=1)
    likelihood = (np.log(weights).sum(axis=1) - np.log(total) - scatter) / 2  # the mean has a flat prior
    prior = -(PRIOR_DF + 1) / 2 * np.log1p((tau / prior_scale) ** 2 / PRIOR_DF)
    return (
        tau,
        special.softmax(likelihood + prior + np.log(tau)),
        means,
        total**-0.5,
    )  # the grid is even in log tau


def _p_value(z: float) -> float:
    return 2 * special.ndtr(-abs(z))
