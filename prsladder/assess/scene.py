"""What a measure looks at: the models' predictions, and a sample of outcomes, at one horizon.

Every array covers all persons of the evaluated cohort. A sample is a vector of counts, which is 0 for a person
who was not drawn or has no prediction, so one set of predictions serves a resample and the cohort alike.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from prsladder.models.model import RiskModel
from prsladder.models.windows import Windows
from prsladder.survival.censoring import Outcomes, Weighted
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.risk_sets import RiskSets, Sets
from prsladder.survival.sorting import order_of_risks

T = TypeVar("T")
MOST_KEPT = 2_500_000  # persons times models


class Memory:
    """Work that measures share. ``cached_property`` would make threads wait for each other on Python 3.11."""

    _remembered: dict[Hashable, Any]

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        remembered = self.__dict__.setdefault("_remembered", {})
        if key not in remembered:
            remembered[key] = compute()
        return remembered[key]

    def forget(self) -> None:
        self._remembered = {}


class Horizon(Outcomes, Memory):
    """The outcomes at a horizon, with the persons' intervals and strata on the models' time scale."""

    def __init__(
        self, outcomes: tuple[Floats, Integers, Integers], horizon: float, scale: tuple[Floats, Integers]
    ) -> None:
        super().__init__(*outcomes, horizon)
        self.intervals, self.model_stratum = scale


class Sample(Weighted, Memory):
    outcomes: Horizon

    def risk_sets(self, name: str, build: Callable[[Horizon], RiskSets]) -> Sets:
        """This sample's part of risk sets that are built once for all samples of the horizon."""
        whole = self.outcomes.remember(name, lambda: build(self.outcomes))
        return self.remember(name, lambda: whole.weighted(self.counts))

    @property
    def prevalence(self) -> float:
        return self.case_weight / self.n

    @property
    def null_brier(self) -> float:
        """The Brier score of giving everyone the prevalence. Missing, rather than 0, without a control."""
        return self.prevalence * self.control_weight / self.n

    def prevalence_influence(self) -> Floats:
        return self.influence(self.cases / self.n)


class Forecast(Memory):
    """The models of one ladder or refit, applied to every person at every horizon."""

    def __init__(self, models: Sequence[RiskModel], matrix: Floats, windows: Windows) -> None:
        self.models, self.windows = models, windows
        found = [windows.risks(model, matrix, models[-1].terms) for model in models]
        self.predictors, self.risks = [predictor for predictor, _ in found], [risks for _, risks in found]

    def at(self, horizon: float) -> "Predictions":
        return Predictions(self, list(self.windows.horizons).index(horizon))


class Predictions(Memory):
    """Per model: `risks` at one horizon, and the linear `predictors` of T2."""

    def __init__(self, forecast: Forecast, place: int) -> None:
        self._forecast, self._place, self.predictors = forecast, place, forecast.predictors
        self.risks = [risks[place] for risks in forecast.risks]

    @property
    def orders(self) -> list[Integers]:
        """The persons by rising risk."""
        return self.remember("orders", lambda: [order_of_risks(risk) for risk in self.risks])

    def each(self, key: str, derive: Callable[[Floats], Floats]) -> Iterable[Floats]:
        """A function of each model's risks, to be read once and in order."""
        return self._kept_if_small(self, key, map(derive, self.risks))

    def _kept_if_small(self, owner: Memory, key: str, arrays: Iterable[Floats]) -> Iterable[Floats]:
        """A large ladder works its arrays out again, one at a time, rather than hold gigabytes of them."""
        is_large = len(self.risks) * len(self.risks[0]) > MOST_KEPT
        return arrays if is_large else owner.remember(key, lambda: list(arrays))

    @property
    def expected_events(self) -> Iterable[Floats]:
        forecast = self._forecast
        expected = map(forecast.windows.expected_events, forecast.models, forecast.predictors)
        return (events[self._place] for events in self._kept_if_small(forecast, "expected", expected))
