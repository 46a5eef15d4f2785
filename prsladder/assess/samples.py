"""The outcomes at one horizon, and a sample of the persons who have them.

Every array covers all persons of the evaluated cohort. A sample is a vector of counts, which is 0 for a person
who was not drawn or has no prediction, so one set of predictions serves a resample and the cohort alike.
"""

from collections.abc import Callable

from prsladder.assess.cache import Cache
from prsladder.survival.censoring import Outcomes, Weighted
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.risk_sets import RiskSets, Sets


class HorizonOutcomes(Outcomes, Cache):
    """The outcomes at a horizon, with the persons' intervals and strata on the models' own time scale."""

    def __init__(
        self,
        *,
        time: Floats,
        state: Integers,
        stratum: Integers,
        horizon: float,
        model_intervals: Floats,
        model_stratum: Integers,
    ) -> None:
        super().__init__(time, state, stratum, horizon)
        self.model_intervals, self.model_stratum = model_intervals, model_stratum


class Sample(Weighted, Cache):
    outcomes: HorizonOutcomes

    def risk_sets(self, name: str, build: Callable[[HorizonOutcomes], RiskSets]) -> Sets:
        """This sample's risk sets. The persons are sorted only once, for all samples of the horizon."""
        whole = self.outcomes.cached(name, lambda: build(self.outcomes))
        return self.cached(name, lambda: whole.resampled(self.counts))

    @property
    def prevalence(self) -> float:
        return self.case_weight / self.n

    @property
    def null_brier(self) -> float:
        """The Brier score of giving everyone the prevalence. Missing, rather than 0, without a control."""
        return self.prevalence * self.control_weight / self.n

    def prevalence_influence(self) -> Floats:
        return self.influence(self.cases / self.n)
