"""The time-dependent AUC and the Brier score."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import UNIT, Measure, Quantity, Values
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions
from prsladder.assess.ranking import rankings, weight_below
from prsladder.assess.request import Request
from prsladder.assess.samples import Sample
from prsladder.assess.support import Guard
from prsladder.cohort.build import Cohort
from prsladder.models.compare import Pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.ranges import Censoring
from prsladder.results import result
from prsladder.survival.compiled import Floats, reducing_kernel


@result
class Discrimination(MeasureResult):
    """A table per model and per pair."""

    topic = "discrimination"

    models: pd.DataFrame
    pairs: pd.DataFrame
    optimism: pd.DataFrame
    settings: Settings
    counts: pd.DataFrame


@reducing_kernel
def _auc(cases: Floats, controls: Floats) -> float:
    """From the weights of a `Ranking`."""
    concordant = 0.0
    for level in range(len(cases) - 1):
        concordant += (cases[level + 1] - cases[level]) * (controls[level] + controls[level + 1])
    return concordant / (2 * cases[-1] * controls[-1])


@reducing_kernel
def _squared_errors(risk: Floats, cases: Floats, controls: Floats) -> float:
    total = 0.0
    for i in range(len(risk)):
        total += cases[i] * (1 - risk[i]) ** 2 + controls[i] * risk[i] ** 2
    return total


def _without_rounding_error(values: Floats) -> Floats:
    """When every case outranks every control, the error must be exactly 0."""
    return np.where(np.abs(values) < 1e-13, 0, values)


class DiscriminationMeasure(Measure):
    quantities = (
        Quantity("auc", bounds=UNIT),
        Quantity("brier", bounds=UNIT),
        Quantity("delta_auc", of_pairs=True),
        Quantity("delta_brier", of_pairs=True),
        Quantity("scaled_brier", bounds=(-np.inf, 1)),
    )

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        auc = np.minimum([_auc(each.cases, each.controls) for each in rankings(predictions, sample)], 1)
        brier = np.array([_squared_errors(risk, sample.cases, sample.controls) for risk in predictions.risks])
        brier /= sample.n
        return {
            "auc": auc,
            "brier": brier,
            "delta_auc": self.differences(auc),
            "delta_brier": self.differences(brier),
            "scaled_brier": 1 - brier / sample.null_brier,
        }

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        of_auc = []
        for risk, order, auc in zip(predictions.risks, predictions.orders, estimates["auc"], strict=True):
            outranks = weight_below(risk, order, sample.controls) / sample.control_weight
            outranked = 1 - weight_below(risk, order, sample.cases) / sample.case_weight
            of_auc.append(
                sample.influence_values(
                    if_case=_without_rounding_error(outranks - auc) / sample.case_weight,
                    if_control=_without_rounding_error(outranked - auc) / sample.control_weight,
                )
            )
        of_brier = [
            sample.influence_values(if_case=(1 - risk) ** 2 / sample.n, if_control=risk**2 / sample.n)
            for risk in predictions.risks
        ]
        prevalence, of_prevalence = sample.prevalence, sample.prevalence_influence()
        null = sample.null_brier
        scaled = [
            sample.standard_error(values, of_prevalence, brier * (1 - 2 * prevalence) / null) / null
            for values, brier in zip(of_brier, estimates["brier"], strict=True)
        ]
        return {
            **self.paired_errors("auc", of_auc, sample),
            **self.paired_errors("brier", of_brier, sample),
            "scaled_brier": np.array(scaled),
        }

    def report(self, evaluation: Evaluation) -> Discrimination:
        return Discrimination(**evaluation.elements(self.quantities))


def assess_discrimination(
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
) -> Discrimination:
    """The AUC and the Brier score of each model at each horizon since entry, and their differences in `pairs`.

    A case has T2 by the horizon. A control is free of events at it, or had a competing event (Blanche et al.
    2013). Under marginal `censoring`, both carry the weight 1/G of the censoring distribution, one for each
    `t1_status`. Under conditional `censoring`, a censored person is in part a case and in part a control.

    - ``auc`` is the weighted chance that a case has a higher risk than a control; exactly equal risks count half.
    - ``brier`` is the mean of ``weight * (outcome - risk)^2`` (Gerds and Schumacher 2006).
    - ``scaled_brier`` is ``1 - brier / (p (1 - p))`` at the weighted prevalence p (Kattan and Gerds 2018).

    Errors come from influence functions that include the estimation of G, or of the working models. `assess_all`
    describes the three modes and the arguments that all ``assess_*`` functions share.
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
    return assess(request, DiscriminationMeasure)
