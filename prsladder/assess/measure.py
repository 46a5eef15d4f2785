"""What a measure tells the engine. It is written once, and the engine runs it in all three modes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prsladder.assess.predictions import LadderPredictions, Predictions
from prsladder.assess.samples import Sample
from prsladder.models.censoring import MARGINAL
from prsladder.models.replicates import Tally
from prsladder.survival.compiled import Floats
from prsladder.survival.counts import Counts
from prsladder.survival.risk_sets import Sets

APPARENT, CORRECTED, EXTERNAL = "apparent", "optimism-corrected", "external"
UNIT, POSITIVE = (0.0, 1.0), (0.0, math.inf)
Values = dict[str, Floats]  # by quantity: one value per model or pair, or a row of values for each


@dataclass(frozen=True)
class Quantity:
    """One estimate column, and the rules of its interval."""

    name: str
    of_pairs: bool = False
    bounds: tuple[float, float] = (-math.inf, math.inf)
    scale: Literal["raw", "logit", "log"] = "raw"  # of the interval; `estimates` gives a "log" one as its log
    analytic: bool = True  # False where the apparent error is no guide to that of the corrected estimate
    thresholds: tuple[float, ...] | None = None
    overall: bool = False  # over all follow-up rather than at a horizon
    tabled: bool = True  # False for the points of a curve, which get no interval and no row in `optimism`


@dataclass(frozen=True)
class Context:
    """What a measure is told of the evaluation. `label` is the mode."""

    label: str
    models: list[str]
    pairs: list[tuple[str, str]]
    competing: bool
    whole_cohort: bool = True  # False in a subgroup
    nested_pairs: Sequence[tuple[str, str]] = ()
    censoring: str = MARGINAL

    @property
    def pair_indices(self) -> list[tuple[int, int]]:
        """Each pair as the indices of its two models."""
        return [(self.models.index(full), self.models.index(reduced)) for full, reduced in self.pairs]


class Measure:
    """A subclass names its `quantities`, which must differ from those of other measures, and estimates them."""

    quantities: tuple[Quantity, ...] = ()

    def __init__(self, context: Context) -> None:
        self.context, self.pair_indices = context, context.pair_indices

    def prepare(self, predictions: Predictions, sample: Sample) -> None:
        """See the original predictions at a horizon, before anything is estimated."""

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        """NaN where a value does not exist. Runs on threads, once per sample, and must not change the measure."""
        return {}

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        """Standard errors of the original estimates, where every count is 0 or 1. Any may be left out."""
        return {}

    def overall(self, refit: LadderPredictions, sets: Sets) -> Values:
        """A refit's quantities that have no horizon, on the risk sets of T2. On its own sample each is 1."""
        return {}

    def tally(self, refit: Predictions, sample: Sample) -> Tally:
        """Anything else to add up over the replicates, from a refit's predictions for the original sample."""
        return {}

    def tally_of_models(self, refit: LadderPredictions, counts: Counts) -> Tally:
        """The same once per replicate, from the refitted models. `counts` follow the rows of the cohort as given."""
        return {}

    def differences(self, values: Floats) -> Floats:
        """Full minus reduced, for each pair."""
        full, reduced = np.array(self.pair_indices, int).reshape(-1, 2).T
        return values[full] - values[reduced]

    def paired_errors(self, name: str, influences: list[Floats], sample: Sample) -> Values:
        """The errors of a quantity and of its differences, from each model's influence values."""
        return {
            name: np.array([sample.standard_error(values) for values in influences]),
            f"delta_{name}": np.array(
                [sample.standard_error(influences[a], influences[b]) for a, b in self.pair_indices]
            ),
        }


def all_estimates(measures: Sequence[Measure], predictions: Predictions, sample: Sample) -> Values:
    return {name: x for measure in measures for name, x in measure.estimates(predictions, sample).items()}
