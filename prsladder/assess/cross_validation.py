"""Repeated cross-validation, which corrects a small study where the bootstrap would leave it optimistic."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from prsladder.assess.measure import Measure, Values, all_estimates
from prsladder.assess.optimism import Refitter, moments_of
from prsladder.assess.plan import FOLDS
from prsladder.assess.predictions import Predictions
from prsladder.assess.quantity_index import QuantityIndex
from prsladder.assess.samples import ConditionalSample, Sample
from prsladder.errors import FitError
from prsladder.models.replicates import Tally
from prsladder.survival.compiled import Flags, Floats, Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation:
    """The job of one repeat. Each person gets the risks of the refit without their fold; all are evaluated together."""

    refitter: Refitter
    samples: list[Sample]
    measures: list[Measure]
    index: QuantityIndex
    apparent: Floats
    state: Integers  # of persons who are sorted by their follow-up
    seed: int

    @property
    def size(self) -> int:
        return len(self.state) * FOLDS

    def _folds(self, repeat: int) -> Integers:
        """Balanced in outcome and follow-up. Otherwise a fold with many events would get low risks."""
        n, random = len(self.state), np.random.default_rng([self.seed % 2**32, repeat])
        dealt = random.permuted(np.tile(np.arange(FOLDS), (n // FOLDS + 1, 1)), axis=1).ravel()
        folds = np.empty(n, int)
        folds[np.argsort(self.state, kind="stable")] = dealt[:n]
        return folds

    def _held_out(self, folds: Integers) -> tuple[list[Predictions], Flags]:
        """Per horizon the predictions, and who has one: a fold whose refit fails has none."""
        n_models, n = len(self.refitter.models), len(folds)
        predictors, predicted = np.zeros((n_models, n)), np.zeros(n, bool)
        risks, expected = np.zeros((2, len(self.samples), n_models, n))
        for fold in range(FOLDS):
            held_out = folds == fold
            try:
                refit = self.refitter.predict((~held_out).astype(float))
            except FitError:
                continue
            predicted |= held_out
            np.copyto(predictors, refit.predictors, where=held_out)
            for row, sample in enumerate(self.samples):
                own = refit.at(sample.outcomes.horizon)
                np.copyto(risks[row], own.risks, where=held_out)
                np.copyto(expected[row], list(own.expected_events()), where=held_out)
        return [
            Predictions(list(own), predictors=list(predictors), expected_events=partial(list, events))
            for own, events in zip(risks, expected, strict=True)
        ], predicted

    def _estimates(self, predictions: Predictions, sample: Sample, folds: Integers) -> Values:
        found = all_estimates(self.measures, predictions, sample)
        if not isinstance(sample, ConditionalSample):
            return found
        # The working models saw the persons whom each refit saw, so they share its overfitting. The jackknife
        # takes that out: it extrapolates away from working models that saw only those persons.
        working, chances = sample.working, np.empty(sample.chances.shape)
        for fold in range(FOLDS):
            without = working.resampled_chances(sample.counts * (folds != fold))
            np.copyto(chances, without, where=folds[working.censored] == fold)
        shared = all_estimates(
            self.measures, predictions, ConditionalSample(sample.outcomes, sample.counts, working, chances)
        )
        return {name: FOLDS * value - (FOLDS - 1) * shared[name] for name, value in found.items()}

    def __call__(self, replicate: int) -> Iterator[Tally]:
        folds = self._folds(replicate)
        by_horizon, predicted = self._held_out(folds)
        found = []
        if predicted.mean() > 0.5:
            for predictions, sample in zip(by_horizon, self.samples, strict=True):
                evaluated = sample if predicted.all() else sample.resampled(sample.counts * predicted)
                found.append(self._estimates(predictions, evaluated, folds) if evaluated.n_events else {})
        yield {"cross_validation": moments_of(self.apparent - self.index.vector(found, {}))}
