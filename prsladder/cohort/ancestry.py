"""Scores freed of the shift and spread that come with genetic ancestry.

The score is regressed on the principal components, and its squared residuals too, by a gamma model with a log
link. The adjusted score is the residual over its predicted SD, as pgsc_calc's Z_norm2 (Khan et al. 2022).
"""

import re
from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np

from prsladder.errors import DataError
from prsladder.results import Record, result
from prsladder.survival.compiled import Floats

Adjustment = Literal["auto", "none", "mean", "mean-variance"]
ADJUSTMENTS = get_args(Adjustment)
MATERIAL_SHARE = 0.01  # of a score's variance, beyond what as many components would explain by chance
SIGNIFICANCE = 0.001
FEW_VALUES = 20  # `auto` leaves an allele count or a carrier flag in its own groups
PERSONS_PER_COEFFICIENT = 10
_COMPONENT = re.compile(r"(?i)pc_?\d+|p22009_a\d+")  # the latter in UK Biobank


@result
class AncestryFit(Record):
    """One score's regressions on the components. Each list of coefficients starts with the intercept."""

    method: str
    share: float  # of the score's variance that the components explain
    mean: list[float]
    log_variance: list[float]
    centre: float  # the mean of the scaled residuals

    def adjusted(self, score: Floats, pcs: Floats) -> Floats:
        """The score with mean 0 and SD 1 among the fitted persons. `pcs` has a row per person."""
        pcs = pcs[:, : len(self.mean) - 1]
        expected, log_variance = (b[0] + pcs @ np.array(b[1:]) for b in (self.mean, self.log_variance))
        return (score - expected) * np.exp(-log_variance / 2) - self.centre


def components_among(covariates: Iterable[str]) -> list[str]:
    return [name for name in covariates if _COMPONENT.fullmatch(name)]


def with_missing_at_mean(pcs: Floats) -> Floats:
    """A person who stays in a cohort without a component is taken to be of average ancestry in it."""
    if not (missing := np.isnan(pcs)).any():
        return pcs
    return np.where(missing, np.nansum(pcs, axis=0) / np.maximum((~missing).sum(axis=0), 1), pcs)


def adjust_for_ancestry(scores: Floats, pcs: Floats, method: str = "auto") -> Floats:
    """A block of scores, with a row per person, in which those that `method` picks are adjusted."""
    adjusted, pcs = np.array(scores, float), with_missing_at_mean(pcs)
    for column, fit in enumerate(fit_ancestry(adjusted, pcs, method)):
        if fit is not None:
            adjusted[:, column] = fit.adjusted(adjusted[:, column], pcs)
    return adjusted


def fit_ancestry(scores: Floats, pcs: Floats, method: str) -> list[AncestryFit | None]:
    """A fit for each column of `scores`, or None for a score that is left as it is."""
    fits: list[AncestryFit | None] = [None] * scores.shape[1]
    most = len(pcs) // PERSONS_PER_COEFFICIENT - 1  # a small cohort uses only the leading components
    if method == "none" or (method == "auto" and min(pcs.shape[1], most) < 1):
        return fits
    if most < 1:
        raise DataError(
            "These are too few persons to adjust their scores for ancestry. "
            "To predict for persons of the development biobank, use prediction_data()."
        )
    pcs = pcs[:, :most]
    regression = _Regression(pcs)
    slopes, centred = regression.slopes(scores), scores - scores.mean(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    shares = np.einsum("ij,ij->j", slopes, regression.products @ slopes) / np.where(total > 0, total, np.inf)
    for column in np.flatnonzero(total > 0):
        score, share = scores[:, column], float(shares[column])
        if method == "auto" and not _is_material(score, share, regression.rank):
            continue
        if share > 1 - 1e-9:
            raise DataError("A score is a combination of the principal components. Check its column.")
        residual = centred[:, column] - regression.centred @ slopes[:, column]
        spread = np.zeros(pcs.shape[1]) if method == "mean" else regression.log_variance_slopes(residual)
        scaled = residual * np.exp(-regression.centred @ spread / 2)
        sd = scaled.std(ddof=1)
        fits[column] = AncestryFit(
            method="mean" if method == "mean" else "mean-variance",
            share=share,
            mean=regression.coefficients(score.mean(), slopes[:, column]),
            log_variance=regression.coefficients(2 * np.log(sd), spread),
            centre=float(scaled.mean() / sd),
        )
    return fits


def _is_material(score: Floats, share: float, rank: int) -> bool:
    spare = len(score) - rank - 1
    if not rank or 1 - (1 - share) * (len(score) - 1) / spare < MATERIAL_SHARE:
        return False
    from scipy.special import fdtrc

    p_value = fdtrc(rank, spare, share / rank * spare / max(1 - share, 1e-300))
    return bool(p_value < SIGNIFICANCE and len(np.unique(score)) > FEW_VALUES)


class _Regression:
    """Least squares on the components, which are centred and scaled, and may be collinear."""

    def __init__(self, pcs: Floats) -> None:
        self.mean = pcs.mean(axis=0)
        self.sd = np.where(np.ptp(pcs, axis=0) > 0, pcs.std(axis=0), np.inf)
        self.centred = (pcs - self.mean) / self.sd
        self.products = self.centred.T @ self.centred
        self.inverse = np.linalg.pinv(self.products, 1e-10, hermitian=True)
        self.rank = round(float(np.trace(self.inverse @ self.products)))

    def slopes(self, values: Floats) -> Floats:
        return self.inverse @ (self.centred.T @ values)

    def coefficients(self, level: float, slopes: Floats) -> list[float]:
        """The intercept and slopes on the components' own scales, from the `level` at their means."""
        return [float(level - self.mean @ (slopes / self.sd)), *(slopes / self.sd).tolist()]

    def log_variance_slopes(self, residual: Floats) -> Floats:
        """Fisher scoring, whose weights are constant in a gamma model with a log link."""
        # The floor keeps the variance above 0 for an outlier through whom the mean's regression passes.
        squares = np.maximum(residual**2 / residual.var(), 1e-6)
        slopes: Floats = np.zeros(len(self.mean))
        step: Floats = np.zeros(len(self.mean))
        best = np.inf
        for _ in range(200):
            ratios = squares * np.exp(np.minimum(-self.centred @ (slopes + step), 300))
            if (level := ratios.mean()) > best * (1 + 1e-14):  # the deviance rises with this mean
                step /= 2
            else:
                slopes, best, step = slopes + step, level, self.slopes(ratios / level)
            if np.abs(step).max(initial=0) < 1e-9:
                break
        return slopes
