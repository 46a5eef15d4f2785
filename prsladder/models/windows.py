"""Where each person's prediction windows lie on the baselines' time axis, worked out once for all models."""

from collections.abc import Sequence

import numpy as np

from prsladder.errors import DataError
from prsladder.models.model import LIMIT_PERSONS, Estimator, RiskModel
from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.incidence import cumulative_incidence
from prsladder.survival.risk_sets import sort_within
from prsladder.survival.times import TOLERANCE, count_up_to


class Windows:
    """Windows from `start` to each of the increasing `horizons`, on the time scale of `models` (one per cause).

    They serve any model with the same event times, or a part of them: the other models and every refit. With
    `stop`, they also give expected events up to each person's exit.
    """

    def __init__(
        self,
        models: Sequence[RiskModel],
        start: Floats,
        stratum: Integers,
        horizons: Sequence[float],
        stop: Floats | None = None,
    ) -> None:
        self.start, self.stratum, self.horizons = start, stratum, horizons
        same_window = len(start) < 2 or (np.ptp(start) == 0 and (stratum[1:] >= stratum[:-1]).all())
        self._order = None if same_window else sort_within(stratum, start)
        ends = np.array(
            [start, *(start + horizon for horizon in horizons), *([] if stop is None else [stop])]
        )
        self._points: list[Floats] = []
        places = np.empty(ends.shape, np.uint32)
        for value, baselines in enumerate(zip(*(model.strata for model in models), strict=True)):
            members, linear = np.flatnonzero(stratum == value), baselines[0].is_linear
            points = np.unique(
                np.concatenate(
                    [baseline.time for baseline in baselines] + ([ends[:, members].ravel()] if linear else [])
                )
            )
            # A step at a time that all but equals an end of the window counts as being at that end.
            for row, times in enumerate(ends[:, members] + (0 if linear else TOLERANCE)):
                places[row, members] = sum(map(len, self._points)) + count_up_to(points, times) - 1
            self._points.append(points)
        self._lo, self._hi = places[0], places[1 : len(horizons) + 1]
        self._until_exit = np.minimum(self._hi, places[-1])
        self._sorted = self._in_order(self._lo), self._in_order(self._hi)
        self._restore = None if self._order is None else np.argsort(self._order)

    def _in_order(self, values: np.ndarray) -> np.ndarray:
        return values if self._order is None else values.take(self._order, axis=-1)

    def _cumulative(self, model: RiskModel, estimator: Estimator = "efron") -> Floats:
        """The strata's baselines end to end, so that one increasing array serves all windows."""
        pieces: list[Floats] = []
        for baseline, points in zip(model.strata, self._points, strict=True):
            pieces.append(baseline.at(points, estimator) + (pieces[-1][-1] if pieces else 0))
        return np.concatenate(pieces)

    def covered(self, model: RiskModel) -> Flags:
        return within_limits(model, self.start, self.stratum, self.horizons)

    def net_risks(self, model: RiskModel, relative: Floats) -> Floats:
        """Horizons by persons, for their relative hazards: the risk if no competing event occurred."""
        baseline = self._cumulative(model)
        with np.errstate(invalid="ignore"):
            return -np.expm1((baseline.take(self._lo) - baseline.take(self._hi)) * relative) + 0.0

    def incidence(
        self, model: RiskModel, relative: Floats, other: RiskModel, other_relative: Floats
    ) -> Floats:
        """Horizons by persons: the risk of the event of `model` before that of `other`."""
        risks = cumulative_incidence(
            self._cumulative(model),
            self._cumulative(other),
            *self._sorted,
            self._in_order(relative),
            self._in_order(other_relative),
        )
        return risks if self._restore is None else risks.take(self._restore, axis=1)

    def risks_in_common(self, causes: Sequence[RiskModel], relatives: Sequence[Floats]) -> list[Floats]:
        """Per cause, horizons by persons: the risks of any persons who all have the first person's windows."""
        lo, hi = self._lo[:1], self._hi[:, :1]
        baselines = [self._cumulative(cause) for cause in causes]
        hazards = [
            (each[hi] - each[lo]) * relative for each, relative in zip(baselines, relatives, strict=True)
        ]
        either, n = -np.expm1(-sum(hazards)), len(relatives[0])
        if len(causes) == 1:
            return [either]
        first = cumulative_incidence(
            baselines[0], baselines[1], lo.repeat(n), hi.repeat(n, axis=1), *relatives
        )
        return [first, np.where(hazards[1] > 0, np.maximum(either - first, 0), 0)]

    def risks(self, model: RiskModel, matrix: Floats, terms: Sequence[str]) -> tuple[Floats, Floats]:
        """The linear predictor of T2, and its risks: with a competing model, the cumulative incidence."""
        predictor = model.linear_predictor(matrix, terms)
        if (other := model.competing) is None:
            return predictor, self.net_risks(model, relative_hazard(predictor))
        other_relative = relative_hazard(other.linear_predictor(matrix, terms))
        return predictor, self.incidence(model, relative_hazard(predictor), other, other_relative)

    def expected_events(self, model: RiskModel, predictor: Floats) -> Floats:
        """Horizons by persons: Breslow's cumulative hazard up to the horizon, or to an earlier exit."""
        baseline = self._cumulative(model, "breslow")
        return (baseline.take(self._until_exit) - baseline.take(self._lo)) * relative_hazard(predictor)


def within_limits(model: RiskModel, start: Floats, stratum: Integers, horizons: Sequence[float]) -> Flags:
    """Horizons by persons: whether the window lies within the model's follow-up limits."""
    lower, upper = np.array([(baseline.lower, baseline.upper) for baseline in model.strata]).T
    if np.isnan(lower).any():
        raise DataError(
            f"A fit to {LIMIT_PERSONS} persons or fewer has no follow-up limits, and gives no risks."
        )
    if len(lower) > 1:
        lower, upper = lower[stratum], upper[stratum]
    return (start >= lower - TOLERANCE) & (start <= upper + TOLERANCE - np.array(horizons)[:, None])


def relative_hazard(predictor: Floats) -> Floats:
    """Capped where the event is certain anyway, so that powers of it stay finite."""
    return np.exp(np.minimum(predictor, 60))


def causes_of(model: RiskModel) -> list[RiskModel]:
    return [model] if model.competing is None else [model, model.competing]
