"""The outcomes at one horizon, and a sample of the persons who have them.

Every array covers all persons of the evaluated cohort. A sample is a vector of counts, which is 0 for a person
who was not drawn or has no prediction, so one set of predictions serves a resample and the cohort alike.
"""

from collections.abc import Callable

import numpy as np

from prsladder.assess.cache import Cache
from prsladder.survival.censoring import Outcomes, Weighted
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.counts import Counts
from prsladder.survival.risk_sets import RiskSets, Sets
from prsladder.survival.working_models import WorkingModels, WorkingTerms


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
    """Censored persons drop out, and the others carry the inverse probability of not being censored."""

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

    @property
    def case_fractions(self) -> Floats:
        return self.outcomes.is_case

    def resampled(self, counts: Counts) -> "Sample":
        return Sample(self.outcomes, counts)

    def influence_values(self, *, if_case: Floats | float, if_control: Floats | float) -> Floats:
        """Each person's influence on a statistic, with that on the allowance for censoring.

        The arguments are the statistic's derivatives with respect to a person's weight as a case and as a control.
        """
        return self.influence(self.cases * if_case + self.controls * if_control)

    def prevalence_influence(self) -> Floats:
        return self.influence_values(if_case=1 / self.n, if_control=0)


class ConditionalSample(Sample):
    """Nobody is reweighted: a censored person is a fraction of a case, by the `chances` from the working models."""

    def __init__(
        self, outcomes: HorizonOutcomes, counts: Counts, working: WorkingModels, chances: Floats
    ) -> None:
        super().__init__(outcomes, counts)
        self.working, self.chances, self._fractions = working, chances, outcomes.is_case.copy()
        self._fractions[working.censored] = np.minimum(chances[0].sum(axis=0), 1)
        self.weights, self.cases = counts, counts * self._fractions
        self.controls = counts - self.cases
        self.case_weight, self.control_weight = self.cases.sum(), self.controls.sum() or np.nan

    @classmethod
    def of(cls, sample: Sample, terms: WorkingTerms) -> "ConditionalSample":
        """With working models of these `terms`, fitted to the persons of a sample that has each at most once."""
        outcomes = sample.outcomes
        working = WorkingModels(
            terms,
            entry=np.zeros(len(outcomes.time)),
            exit=outcomes.time,
            state=outcomes.state,
            persons=np.flatnonzero(sample.counts),
            horizon=outcomes.horizon,
        )
        return cls(outcomes, sample.counts, working, working.chances)

    @property
    def case_fractions(self) -> Floats:
        return self._fractions

    def resampled(self, counts: Counts) -> Sample:
        counts = counts * (self.counts > 0)  # the working models know no other persons
        return ConditionalSample(self.outcomes, counts, self.working, self.working.resampled_chances(counts))

    def influence_values(self, *, if_case: Floats | float, if_control: Floats | float) -> Floats:
        by_fraction = (self.counts * (if_case - if_control)).take(self.working.censored)
        return (
            self.cases * if_case
            + self.controls * if_control
            + self.working.influence_through_risks(by_fraction)
        )
