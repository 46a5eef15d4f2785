"""Influence functions of the predictiveness measures, by the delta method.

A name that starts with ``d_`` holds one value per person: the derivative of that quantity when weight
moves from everyone to that person. Each includes the change in the fitted risks and in the tails' edges.
"""

import numpy as np

from prsladder.assess.predictiveness.curve import MarkerDistribution, PredictivenessCurve
from prsladder.assess.predictiveness.measures import MEASURES, PREDICTIVE_VALUE, Summary, Tail
from prsladder.assess.predictiveness.tails import Tails
from prsladder.survival.compiled import dot
from prsladder.survival.times import count_up_to


class _Persons:
    """The influence of each person on the risk model."""

    def __init__(
        self,
        curve: PredictivenessCurve,
        marker: np.ndarray,
        outcome: np.ndarray,
        weights: np.ndarray,
        supposed: np.ndarray | float,
    ) -> None:
        sample = curve.sample
        self.curve, self.outcome, self.weights = curve, supposed, weights / weights.sum()
        self.level = count_up_to(sample.marker[1:], marker)
        self.deviation = curve.risk[self.level] - sample.prevalence
        self.d_prevalence = self.outcome - sample.prevalence
        self.steepness = curve.risk * (1 - curve.risk)
        information = sample.weight * self.steepness
        # About this centre the estimates of the intercept and the slope are uncorrelated.
        self.centre = dot(information, sample.marker) / information.sum()
        self.centred = sample.marker - self.centre
        self._leverage = 1 / information.sum(), self.centred[self.level] / dot(information, self.centred**2)
        self._residual = outcome - curve.risk[self.level]
        self.d_intercept, self.d_slope = (
            (supposed - curve.risk[self.level]) * each for each in self._leverage
        )

    def logit_se(self, marker: float) -> float:
        d_logit = self._residual * (self._leverage[0] + (marker - self.centre) * self._leverage[1])
        return np.sqrt(dot(self.weights**2, d_logit**2))

    def d_logit(self, marker: float) -> np.ndarray:
        return self.d_intercept + (marker - self.centre) * self.d_slope

    def d_deviations(self, factors: np.ndarray, levels: slice = slice(None)) -> np.ndarray:
        """Of the sum of `factors` times (risk - prevalence) over levels, with the factors held fixed."""
        steep = factors * self.steepness[levels]
        d_risks = steep.sum() * self.d_intercept + dot(steep, self.centred[levels]) * self.d_slope
        return d_risks - factors.sum() * self.d_prevalence


def influence(
    summary: Summary,
    tails: Tails,
    marker: np.ndarray,
    outcome: np.ndarray,
    weights: np.ndarray,
    *,
    supposing: float | None = None,
) -> dict[str, np.ndarray]:
    """Each person's influence on the measures, the tails' values, the intercept and the slope.

    The values of persons of weight 0 mean nothing. A flat curve and a separated one have no derivative,
    and an empty tail has no predictive value: these are missing. `supposing` gives the influence that each
    person would have with that outcome.
    """
    curve, sample, prevalence = summary.curve, summary.curve.sample, summary.curve.sample.prevalence
    names = [*MEASURES, "share_low", "npv", "share_high", "ppv", "intercept", "slope"]
    values = dict.fromkeys(names, np.full(len(marker), np.nan))
    if not 0 < curve.slope < np.inf:
        return values
    persons = _Persons(curve, marker, outcome, weights, outcome if supposing is None else supposing)
    deviation, d_prevalence = curve.risk - prevalence, persons.d_prevalence
    variance, d_variance = prevalence * (1 - prevalence), (1 - 2 * prevalence) * d_prevalence
    d_area = np.abs(persons.deviation) - 2 * variance * summary.tg
    d_area += persons.d_deviations(sample.weight * np.sign(deviation))
    d_squares = (
        persons.deviation**2 - variance * summary.pev + persons.d_deviations(2 * sample.weight * deviation)
    )

    d_gain, d_ceiling, d_tail_squares = np.zeros((3, len(marker)))
    for tail in summary.tails:
        if tail.share == 0:
            values[f"share_{tail.side}"] = np.zeros(len(marker))
            continue
        part = np.zeros(len(deviation))
        part[tail.levels] = tail.mass / sample.weight[tail.levels]
        inside = part[persons.level]
        # The share of persons that the moving edge takes into the tail.
        d_taken = tail.share - inside if tails.scale == "percentile" else _d_crossing(persons, tail, tails)
        d_share = inside - tail.share + d_taken
        d_events = inside * persons.outcome - tail.events + _rate_at_edge(sample, tail, len(marker)) * d_taken
        d_gain += tail.sign * (d_events - d_share * prevalence - tail.share * d_prevalence)
        d_ceiling += d_share * tail.ceiling / tail.share - tail.sign * tail.share * d_prevalence
        d_tail_squares += inside * persons.deviation**2 - tail.squares + deviation[tail.edge] ** 2 * d_taken
        d_tail_squares += persons.d_deviations(2 * tail.mass * deviation[tail.levels], tail.levels)
        values[f"share_{tail.side}"] = d_share
        values[PREDICTIVE_VALUE[tail.side]] = (
            tail.sign * (d_events - tail.events / tail.share * d_share) / tail.share
        )
    ceiling = sum(tail.ceiling for tail in summary.tails)
    return values | {
        "tg": (d_area / 2 - summary.tg * d_variance) / variance,
        "pev": (d_squares - summary.pev * d_variance) / variance,
        "ptg": (d_gain - summary.ptg * d_ceiling) / ceiling if ceiling > 0 else d_gain,
        "ppev": (d_tail_squares - summary.ppev * d_variance) / variance,
        "intercept": persons.d_logit(0),
        "slope": persons.d_slope,
    }


def _d_crossing(persons: _Persons, tail: Tail, tails: Tails) -> np.ndarray:
    """Of the share whose fitted risk crosses a threshold.

    The density at the threshold is taken over two standard errors of the fitted logit on either side,
    which is as far as the threshold moves between samples. That also suits a marker with few values.
    """
    curve, cut = persons.curve, tails.cuts[tail.side]
    at = (np.log(cut / (1 - cut)) - curve.intercept) / curve.slope
    d_logit = persons.d_logit(at)
    reach = 2 * persons.logit_se(at)
    near = curve.slope * np.abs(curve.sample.marker - at) < reach
    return tail.sign * curve.sample.weight[near].sum() / (2 * reach) * d_logit


def _rate_at_edge(sample: MarkerDistribution, tail: Tail, n: int) -> float:
    """The event rate in a window of percentiles about a tail's edge, which needs no true risk model."""
    edge = tail.share if tail.side == "low" else 1 - tail.share
    reach = max(min(edge, 1 - edge) * min(1, 2 * n**-0.2), 1 / n)
    window = np.clip([edge - reach, edge + reach], 0, 1)
    events = np.interp(window, np.r_[0, sample.cumulative], np.r_[0, np.cumsum(sample.weight * sample.rate)])
    return float(np.ptp(events) / np.ptp(window))
