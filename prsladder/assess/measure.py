"""What a measure tells the engine. It is written once, and the engine runs it in all three modes."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prsladder.assess.scene import Forecast, Predictions, Sample
from prsladder.models.replicates import Tally
from prsladder.survival.compiled import Floats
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
    scale: Literal["raw", "logit", "log"] = (
        "raw"  # a "log" quantity is given, and corrected, as its logarithm
    )
    analytic: bool = True  # whether a model's corrected estimate may borrow the apparent error
    thresholds: tuple[float, ...] | None = None
    overall: bool = False  # over all follow-up rather than at a horizon
    tabled: bool = True  # False for the points of a curve, which get no interval and no row in `optimism`


@dataclass(frozen=True)
class Context:
    label: str
    models: list[str]
    pairs: list[tuple[str, str]]
    competing: bool
    everyone: bool = True  # False in a subgroup

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each pair as the places of its two models."""
        return [(self.models.index(full), self.models.index(reduced)) for full, reduced in self.pairs]


class Measure:
    """A subclass names its `quantities`, which must differ from those of other measures, and estimates them."""

    quantities: tuple[Quantity, ...] = ()

    def __init__(self, context: Context) -> None:
        self.context, self.places = context, context.places

    def prepare(self, predictions: Predictions, sample: Sample) -> None:
        """See the original predictions at a horizon, before anything is estimated."""

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        """NaN where a value does not exist. Runs on threads, once per sample, and must not change the measure."""
        return {}

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        """Standard errors of the original estimates, where every count is 0 or 1. Any may be left out."""
        return {}

    def overall(self, refit: Forecast, sets: Sets) -> Values:
        """The optimism of each quantity that has no horizon, for a refit tested on the risk sets of T2."""
        return {}

    def tally(self, refit: Predictions, sample: Sample) -> Tally:
        """Anything else to add up over the replicates at a horizon. It comes last, and may overwrite the risks."""
        return {}

    def differences(self, values: Floats) -> Floats:
        """Full minus reduced, for each pair."""
        full, reduced = np.array(self.places, int).reshape(-1, 2).T
        return values[full] - values[reduced]

    def paired_errors(self, name: str, influences: list[Floats], sample: Sample) -> Values:
        """The errors of a quantity and of its differences, from each model's influence values."""
        return {
            name: np.array([sample.standard_error(values) for values in influences]),
            f"delta_{name}": np.array(
                [sample.standard_error(influences[a], influences[b]) for a, b in self.places]
            ),
        }
