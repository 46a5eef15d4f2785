"""The risks that a ladder's models predict for every person of the evaluated cohort."""

from collections.abc import Callable, Iterable, Sequence

from prsladder.assess.cache import Cache
from prsladder.models.model import RiskModel
from prsladder.models.windows import Windows
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.sorting import order_of_risks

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
        return Predictions(self, list(self.windows.horizons).index(horizon))


class Predictions(Cache):
    """Per model: `risks` at one horizon, and the linear `predictors` of T2."""

    def __init__(self, ladder: LadderPredictions, row: int) -> None:
        self._ladder, self._row, self.predictors = ladder, row, ladder.predictors
        self.risks = [risks[row] for risks in ladder.risks]

    @property
    def orders(self) -> list[Integers]:
        """Per model, the persons by rising risk."""
        return self.cached("orders", lambda: [order_of_risks(risk) for risk in self.risks])

    def each(self, key: str, derive: Callable[[Floats], Floats]) -> Iterable[Floats]:
        """A function of each model's risks. It may be an iterator, so read it once and in order."""
        return self._cached_if_small(self, key, map(derive, self.risks))

    def _cached_if_small(self, owner: Cache, key: str, arrays: Iterable[Floats]) -> Iterable[Floats]:
        """A large ladder computes its arrays again, one at a time, rather than hold gigabytes of them."""
        is_large = len(self.risks) * len(self.risks[0]) > MOST_CACHED
        return arrays if is_large else owner.cached(key, lambda: list(arrays))

    @property
    def expected_events(self) -> Iterable[Floats]:
        ladder = self._ladder
        expected = map(ladder.windows.expected_events, ladder.models, ladder.predictors)
        return (events[self._row] for events in self._cached_if_small(ladder, "expected", expected))
