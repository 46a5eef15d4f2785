"""Harrell's and Uno's C up to a horizon."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from prsladder.assess.conditional_concordance import ConditionalPairs
from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import UNIT, Measure, Quantity, Values
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions
from prsladder.assess.request import Request
from prsladder.assess.samples import ConditionalSample, HorizonOutcomes, Sample
from prsladder.assess.support import Guard
from prsladder.cohort.build import Cohort
from prsladder.models.compare import Pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.ranges import Censoring
from prsladder.results import result
from prsladder.survival.censoring import COMPETING, EVENT
from prsladder.survival.compiled import Floats
from prsladder.survival.concordance import ComparablePairs, Concordance
from prsladder.survival.risk_sets import Order, RiskSets, Sets

_NAMES = ("concordance", "uno_c")


@result
class ConcordanceResult(MeasureResult):
    topic = "concordance"

    models: pd.DataFrame
    pairs: pd.DataFrame
    optimism: pd.DataFrame
    settings: Settings
    counts: pd.DataFrame


def _comparable(outcomes: HorizonOutcomes) -> RiskSets:
    """After a competing event a person can never have T2, and so outlasts every later case."""
    exit = np.where(outcomes.state == COMPETING, outcomes.horizon, outcomes.time)
    return RiskSets(Order.of((np.zeros(len(exit)), exit)), outcomes.state == EVENT)


def _uno_weights(sets: Sets) -> Floats:
    """1 / G^2 just before each event time, up to a factor: the persons at risk are n times survival times G."""
    at_risk = np.cumsum(sets.counts[::-1])[::-1][sets.exit_from]
    survival = np.cumprod(np.append(1, 1 - sets.deaths / at_risk))[:-1]
    return (survival / at_risk) ** 2


def _concordances(
    predictions: Predictions, sample: Sample, *, influence: bool
) -> dict[str, list[Concordance]]:
    ranked = zip(predictions.risks, predictions.orders, strict=True)
    if isinstance(sample, ConditionalSample):  # with follow-up filled in, there is no censoring to weight for
        shared = sample.cached("pairs", partial(ConditionalPairs, sample))
        complete = [shared.concordance(*each, influence=influence) for each in ranked]
        return dict.fromkeys(_NAMES, complete)
    sets = sample.risk_sets("concordance", _comparable)
    found: dict[str, list[Concordance]] = {name: [] for name in _NAMES}
    for risk, order in ranked:
        pairs = ComparablePairs(sets, risk, order)
        found["concordance"].append(pairs.concordance(influence=influence))
        found["uno_c"].append(
            pairs.concordance(sample.cached("uno", lambda: _uno_weights(sets)), influence=influence)
        )
    return found


class ConcordanceMeasure(Measure):
    quantities = (
        *(Quantity(name, bounds=UNIT) for name in _NAMES),
        *(Quantity(f"delta_{name}", of_pairs=True) for name in _NAMES),
    )

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        found = _concordances(predictions, sample, influence=False)
        values = {name: np.array([each.estimate for each in found[name]]) for name in _NAMES}
        return values | {f"delta_{name}": self.differences(values[name]) for name in _NAMES}

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        errors: Values = {}
        for name, found in _concordances(predictions, sample, influence=True).items():
            influences = [
                sample.counts * np.nan if each.influence is None else each.influence for each in found
            ]
            errors |= self.paired_errors(name, influences, sample)
        # The plain jackknife sum of squares, as in the ladder's table: without the factor n / (n - 1).
        return {name: se * np.sqrt(1 - 1 / sample.n) for name, se in errors.items()}

    def report(self, evaluation: Evaluation) -> ConcordanceResult:
        return ConcordanceResult(**evaluation.elements(self.quantities))


def assess_concordance(
    ladder: Ladder | Export | Recalibration,
    horizons: Sequence[float] | float,
    pairs: Pairs = None,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    *,
    censoring: Censoring = "auto",
    **execution: Unpack[ExecutionOptions],
) -> ConcordanceResult:
    """Harrell's and Uno's C of each model's risk at a horizon, over the events up to it, and their differences.

    On time since entry, each T2 event by the horizon is paired with everyone followed longer, or censored at
    that same time; two events at one time are no pair. C is the share of pairs in which the event had the
    higher risk, with exactly equal risks counting half (Harrell et al. 1982). A person with a competing event
    stays in the comparison, as one who will never have T2 (Wolbers et al. 2009). Errors are the infinitesimal
    jackknife. Harrell's ``concordance`` depends on the pattern of censoring. ``uno_c`` weights a pair by 1/G^2
    just before its event (Uno et al. 2011), as ``concordance(timewt = "n/G2")`` does in R's survival. Under
    conditional `censoring` both estimate the C of complete follow-up, and are equal.

    `assess_all` describes the three modes and the arguments that all ``assess_*`` functions share.
    """
    guard = Guard.of(min_events, min_at_risk, min_censoring_survival)
    request = Request(
        ladder=ladder,
        horizons=horizons,
        guard=guard,
        pairs=pairs,
        newdata=newdata,
        validation=validation,
        censoring=censoring,
        execution=Execution.of(execution),
    )
    return assess(request, ConcordanceMeasure)
