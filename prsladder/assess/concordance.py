"""Harrell's C up to a horizon."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import UNIT, Measure, Quantity, Values
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions
from prsladder.assess.request import Request
from prsladder.assess.samples import HorizonOutcomes, Sample
from prsladder.assess.support import Guard
from prsladder.cohort.build import Cohort
from prsladder.models.compare import Pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.results import result
from prsladder.survival.censoring import COMPETING, EVENT
from prsladder.survival.concordance import Concordance, concordance
from prsladder.survival.risk_sets import Order, RiskSets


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


def _rank(predictions: Predictions, sample: Sample, influence: bool) -> list[Concordance]:
    sets = sample.risk_sets("concordance", _comparable)
    return [
        concordance(sets, *ranked, influence)
        for ranked in zip(predictions.risks, predictions.orders, strict=True)
    ]


class ConcordanceMeasure(Measure):
    quantities = (Quantity("concordance", bounds=UNIT), Quantity("delta_concordance", of_pairs=True))

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        values = np.array([found.estimate for found in _rank(predictions, sample, influence=False)])
        return {"concordance": values, "delta_concordance": self.differences(values)}

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        influences = [
            sample.counts * np.nan if found.influence is None else found.influence
            for found in _rank(predictions, sample, influence=True)
        ]
        # The plain jackknife sum of squares, as in the ladder's table: without the factor n / (n - 1).
        errors = self.paired_errors("concordance", influences, sample)
        return {name: se * np.sqrt(1 - 1 / sample.n) for name, se in errors.items()}

    def report(self, evaluation: Evaluation) -> ConcordanceResult:
        return ConcordanceResult(**evaluation.elements(self.quantities))


def assess_concordance(
    ladder: Ladder | Export,
    horizons: Sequence[float] | float,
    pairs: Pairs = None,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    **execution: Unpack[ExecutionOptions],
) -> ConcordanceResult:
    """Harrell's C of each model's risk at a horizon, over the events up to it, and its differences in `pairs`.

    On time since entry, each T2 event by the horizon is paired with everyone followed longer, or censored at
    that same time; two events at one time are no pair. C is the share of pairs in which the event had the
    higher risk, with exactly equal risks counting half (Harrell et al. 1982). A person with a competing event
    stays in the comparison, as one who will never have T2 (Wolbers et al. 2009). Errors are the infinitesimal
    jackknife. C has no censoring weights, so unlike the AUC it depends on the pattern of censoring.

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
        execution=Execution.of(execution),
    )
    return assess(request, ConcordanceMeasure)
