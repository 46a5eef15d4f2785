"""The predictiveness curve of a weighted sample: a logistic risk model over the marker's distribution."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prsladder.assess.ranking import Ranking
from prsladder.survival.compiled import dot, kernel
from prsladder.survival.logistic import expit, fit_logistic

PERCENTILES = np.arange(1, 100) / 100
# Running sums of weights miss a percentile that they equal by a few last digits.
SLACK = 1e-11


@dataclass(frozen=True)
class MarkerDistribution:
    """The distinct levels of a marker. Ties are merged, so that no result depends on their order."""

    marker: np.ndarray  # increasing
    weight: np.ndarray  # positive, sums to 1
    rate: np.ndarray  # weighted share of events in the level
    cumulative: np.ndarray  # running sum of the weights
    prevalence: float

    @classmethod
    def of(cls, marker: np.ndarray, outcome: np.ndarray, weights: np.ndarray, order: np.ndarray) -> Self:
        """`outcome` is from 0.0 to 1.0, and `order` sorts `marker` upwards. Persons of weight 0 drop out."""
        return cls.of_ranking(
            Ranking.of(marker, order, cases=weights * outcome, controls=weights * (1 - outcome))
        )

    @classmethod
    def of_ranking(cls, ranking: Ranking) -> Self:
        weight, rate, cumulative = _shares(ranking.cases, ranking.controls)
        return cls(ranking.values, weight, rate, cumulative, dot(weight, rate))

    def turned(self) -> Self:
        """The sample of minus the marker."""
        weight = self.weight[::-1].copy()
        return type(self)(
            -self.marker[::-1], weight, self.rate[::-1].copy(), weight.cumsum(), self.prevalence
        )

    def level_at(self, percentiles: np.ndarray) -> np.ndarray:
        """The level that holds each quantile: the inverse of the empirical distribution function."""
        return np.searchsorted(self.cumulative[:-1], percentiles - SLACK)


@dataclass(frozen=True)
class PredictivenessCurve:
    """Fitted risks of a sample's levels. The slope is infinite when the marker separates the outcomes."""

    sample: MarkerDistribution
    risk: np.ndarray
    intercept: float
    slope: float

    @property
    def flagged(self) -> bool:
        return not self.slope > 0

    @property
    def start(self) -> tuple[float, float] | None:
        """Where the fit of a similar sample should begin."""
        return (self.intercept, self.slope) if 0 < self.slope < np.inf else None

    def at(self, percentiles: np.ndarray) -> np.ndarray:
        return self.risk[self.sample.level_at(percentiles)]


def fit_curve(sample: MarkerDistribution, start: tuple[float, float] | None = None) -> PredictivenessCurve:
    """Fit the risk model. Without a positive slope the curve is flat: one level, at the prevalence."""
    events, nonevents = sample.rate > 0, sample.rate < 1
    if len(events) == 1 or not events.any() or not nonevents.any():
        return _flat_curve(sample, np.nan, np.nan)
    if _all_before(nonevents, events):
        return PredictivenessCurve(sample, sample.rate, np.nan, np.inf)
    if _all_before(events, nonevents):
        return _flat_curve(sample, np.nan, -np.inf)
    # Only where the outcomes overlap do persons inform the fit. A centre far from there would cost digits.
    first = max(events.argmax(), nonevents.argmax())
    last = len(events) - 1 - max(events[::-1].argmax(), nonevents[::-1].argmax())
    return _logistic_curve(sample, sample.marker[(first + last) // 2], start)


def _logistic_curve(
    sample: MarkerDistribution, centre: float, start: tuple[float, float] | None
) -> PredictivenessCurve:
    matrix = np.empty((2, len(sample.marker)))
    matrix[0] = 1
    centred = np.subtract(sample.marker, centre, out=matrix[1])
    guess = None if start is None else np.array([start[0] + start[1] * centre, start[1]])
    fit = fit_logistic(matrix, sample.rate, sample.weight, guess)
    level, slope = fit.coefficients if fit and fit.converged else (np.nan, np.nan)
    if slope > 0:
        return PredictivenessCurve(sample, expit(level + slope * centred), level - slope * centre, slope)
    return _flat_curve(sample, level - slope * centre, slope)


def _flat_curve(sample: MarkerDistribution, intercept: float, slope: float) -> PredictivenessCurve:
    prevalence = np.array([sample.prevalence])
    return PredictivenessCurve(
        MarkerDistribution(np.zeros(1), np.ones(1), prevalence, np.ones(1), sample.prevalence),
        prevalence,
        intercept,
        slope,
    )


def _all_before(first: np.ndarray, second: np.ndarray) -> bool:
    return not first[second.argmax() + 1 :].any()


@kernel
def _shares(cases: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, ...]:
    weight, rate, cumulative = np.empty(len(cases) - 1), np.empty(len(cases) - 1), np.empty(len(cases) - 1)
    scale = 1 / (cases[-1] + controls[-1])
    for level in range(len(weight)):
        events, others = cases[level + 1] - cases[level], controls[level + 1] - controls[level]
        weight[level], rate[level] = (events + others) * scale, events / (events + others)
        cumulative[level] = (cases[level + 1] + controls[level + 1]) * scale
    return weight, rate, cumulative
