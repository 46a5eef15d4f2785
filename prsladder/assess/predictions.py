"""The risks that a ladder's models predict for every person of the evaluated cohort."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from prsladder.assess.cache import Cache
from prsladder.models.model import RiskModel
from prsladder.models.windows import Windows
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.sorting import order_of_risks

T = TypeVar("T")
MOST_CACHED = 2_500_000  # persons times models


class LadderPredictions(Cache):
    """The models of one ladder or refit, applied at every horizon. `terms` names the rows of `matrix`."""

    def __init__(
        self, models: Sequence[RiskModel], *, matrix: Floats, terms: Sequence[str], windows: Windows
    ) -> None:
        self.models, self.windows = models, windows
        found = [windows.risks(model, matrix, terms) for model in models]
        self.predictors, self.risks = [predictor for predictor, _ in found], [risks for _, risks in found]

    def has_risk(self, horizon: float) -> Floats:
        """1 for the persons whose window lies within the follow-up limits, which all models share."""
        covered = self.cached("covered", lambda: self.windows.covered(self.models[0]))
        return covered[list(self.windows.horizons).index(horizon)].astype(float)

    def at(self, horizon: float) -> "Predictions":
        row = list(self.windows.horizons).index(horizon)
        return Predictions(
            [risks[row] for risks in self.risks],
            predictors=self.predictors,
            expected_events=partial(self._expected_events, row),
        )

    def _expected_events(self, row: int) -> Iterable[Floats]:
        expected = map(self.windows.expected_events, self.models, self.predictors)
        return (events[row] for events in _cached_if_small(self, "expected", expected, self.predictors))


class Predictions(Cache):
    """Per model: `risks` at one horizon, the linear `predictors` of T2, and on request the expected events."""

    def __init__(
        self,
        risks: list[Floats],
        *,
        predictors: list[Floats],
        expected_events: Callable[[], Iterable[Floats]],
    ) -> None:
        self.risks, self.predictors, self.expected_events = risks, predictors, expected_events

    @property
    def orders(self) -> list[Integers]:
        """Per model, the persons by rising risk."""
        return self.cached("orders", lambda: [order_of_risks(risk) for risk in self.risks])

    def each(self, derive: Callable[[Floats], Floats]) -> Iterable[Floats]:
        """A function of each model's risks. It may be an iterator, so read it once and in order."""
        return self.cached_if_small(derive, map(derive, self.risks))

    def cached_if_small(self, key: Hashable, by_model: Iterable[T]) -> Iterable[T]:
        return _cached_if_small(self, key, by_model, self.risks)


def _cached_if_small(owner: Cache, key: Hashable, arrays: Iterable[T], like: list[Floats]) -> Iterable[T]:
    """A large ladder computes its arrays again, one at a time, rather than hold gigabytes of them."""
    return arrays if len(like) * len(like[0]) > MOST_CACHED else owner.cached(key, lambda: list(arrays))


def logit(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return _finite(np.log(risk / (1 - risk)))


def log_cumulative_hazard(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return _finite(np.log(-np.log1p(-risk)))


def _finite(values: Floats) -> Floats:
    """A risk of exactly 0 or 1 joins its nearest neighbour, rather than take an arbitrary far value."""
    if (finite := np.isfinite(values)).all():
        return values
    return np.clip(values, values[finite].min(), values[finite].max()) if finite.any() else np.sign(values)
