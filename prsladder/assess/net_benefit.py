"""Net benefit, for decision curves."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder.assess.categories import categories, checked_thresholds, sides, threshold_counts
from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings, analytic_limits
from prsladder.assess.measure import APPARENT, CORRECTED, Context, Measure, Quantity, Values
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions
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
from prsladder.survival.intervals import with_limits


@result
class NetBenefit(MeasureResult):
    topic = "net_benefit"

    models: pd.DataFrame
    treat_all: pd.DataFrame
    pairs: pd.DataFrame
    optimism: pd.DataFrame
    settings: Settings
    counts: pd.DataFrame
    threshold_counts: pd.DataFrame


class NetBenefitMeasure(Measure):
    def __init__(self, context: Context, thresholds: Any) -> None:
        super().__init__(context)
        self.thresholds = checked_thresholds(thresholds)
        self.odds = np.array(self.thresholds) / (1 - np.array(self.thresholds))
        self.quantities = (
            Quantity("net_benefit", thresholds=self.thresholds),
            Quantity("standardized_net_benefit", thresholds=self.thresholds),
            Quantity("delta_net_benefit", of_pairs=True, thresholds=self.thresholds),
        )

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        cases, controls = sides(predictions, sample, self.thresholds)[0]
        benefit = (cases - self.odds * controls) / sample.n
        return {
            "net_benefit": benefit,
            "standardized_net_benefit": benefit / sample.prevalence,
            "delta_net_benefit": self.differences(benefit),
        }

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        of_prevalence, by_threshold = sample.prevalence_influence(), []
        for k, odds in enumerate(self.odds):
            influences = [
                sample.influence_values(
                    if_case=(category > k) / sample.n, if_control=(category > k) * -odds / sample.n
                )
                for category in categories(predictions, self.thresholds)
            ]
            ratios = zip(influences, estimates["standardized_net_benefit"][:, k], strict=True)
            standardized = np.array(
                [sample.standard_error(values, of_prevalence, ratio) for values, ratio in ratios]
            )
            errors = self.paired_errors("net_benefit", influences, sample)
            by_threshold.append(errors | {"standardized_net_benefit": standardized / sample.prevalence})
        return {name: np.column_stack([errors[name] for errors in by_threshold]) for name in by_threshold[0]}

    def _treat_all(self, evaluation: Evaluation) -> pd.DataFrame:
        """It depends on no model, so it has no optimism."""
        table = evaluation.keys(None, self.thresholds).replace({"evaluation": {CORRECTED: APPARENT}})
        found = [(s.prevalence, s.standard_error(s.prevalence_influence())) for _, s in evaluation.by_horizon]
        prevalence, se = np.array(found).reshape(-1, 2).repeat(len(self.odds), axis=0).T
        odds = np.tile(self.odds, len(found))
        benefit = prevalence - (1 - prevalence) * odds
        estimates = {
            "prevalence": (prevalence, se),
            "net_benefit": (benefit, se * (1 + odds)),
            "standardized_net_benefit": (benefit / prevalence, se * odds / prevalence**2),
        }
        for name, (estimate, error) in estimates.items():
            table = table.assign(
                **with_limits(
                    name, estimate, error, analytic_limits(Quantity(name), estimate, error, estimate)
                )
            )
        return table

    def report(self, evaluation: Evaluation) -> NetBenefit:
        return NetBenefit(
            **evaluation.elements(self.quantities),
            treat_all=self._treat_all(evaluation),
            threshold_counts=threshold_counts(evaluation, self.thresholds),
        )


def assess_net_benefit(
    ladder: Ladder | Export | Recalibration,
    horizons: Sequence[float] | float,
    thresholds: Sequence[float] | float,
    pairs: Pairs = None,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    *,
    censoring: Censoring = "auto",
    **execution: Unpack[ExecutionOptions],
) -> NetBenefit:
    """The net benefit of treating the persons whose risk is at or above each of the increasing `thresholds`.

    At threshold t it is ``(true positives - false positives * t / (1 - t)) / n`` (Vickers and Elkin 2006), with
    censoring as in `assess_discrimination` and a competing event as a non-event. The standardized net
    benefit divides it by the prevalence (Kerr et al. 2016). `treat_all` holds the curve of treating everyone,
    and `pairs` the differences between models.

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
    return assess(request, partial(NetBenefitMeasure, thresholds=thresholds))
