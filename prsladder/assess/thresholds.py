"""Classification at risk thresholds, and reclassification between two models."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder.assess.categories import categories, checked_thresholds, persons_above, sides, threshold_counts
from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import UNIT, Context, Measure, Quantity, Values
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
from prsladder.survival.censoring import COMPETING, EVENT, EVENT_FREE
from prsladder.survival.compiled import Floats, Integers, reducing_kernel

_PROPORTIONS = ("above", "sensitivity", "false_positive_rate", "ppv", "npv")
_Counted = tuple[Any, Any]  # who enters a mean, and with what value; each per person or one for all
_NOBODY: _Counted = (0, 0)


@result
class Thresholds(MeasureResult):
    topic = "thresholds"

    models: pd.DataFrame
    pairs: pd.DataFrame
    optimism: pd.DataFrame
    settings: Settings
    counts: pd.DataFrame
    threshold_counts: pd.DataFrame
    move_counts: pd.DataFrame


@reducing_kernel
def _moved_up(full: Integers, reduced: Integers, weights: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] if full[i] > reduced[i] else 0.0
    return total


def _share(part: Floats, rest: Floats) -> Floats:
    return part / np.where(part + rest > 0, part + rest, np.nan)


def _mean_error(sample: Sample, mean: float, *, cases: _Counted, controls: _Counted) -> float:
    """The error of a weighted mean over some of the cases and some of the controls."""
    if np.isnan(mean):
        return np.nan
    if_case, if_control = (included * (values - mean) for included, values in (cases, controls))
    weight = (sample.cases * cases[0] + sample.controls * controls[0]).sum()
    return sample.standard_error(sample.influence_values(if_case=if_case, if_control=if_control)) / weight


class ThresholdMeasure(Measure):
    def __init__(self, context: Context, thresholds: Any) -> None:
        super().__init__(context)
        self.thresholds = checked_thresholds(thresholds)
        self.quantities = (
            *(
                Quantity(name, bounds=UNIT, scale="logit", thresholds=self.thresholds)
                for name in _PROPORTIONS
            ),
            Quantity("nri_events", of_pairs=True),
            Quantity("nri_nonevents", of_pairs=True),
        )

    def _moves(self, predictions: Predictions, weights: Floats) -> Floats:
        """The weight that moves up, and that moves down, for each pair."""
        category = categories(predictions, self.thresholds)
        moves = [
            [_moved_up(category[a], category[b], weights) for a, b in (pair, pair[::-1])]
            for pair in self.pair_indices
        ]
        return np.array(moves).reshape(-1, 2).T

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        above, below = sides(predictions, sample, self.thresholds)
        events, others = self._moves(predictions, sample.cases), self._moves(predictions, sample.controls)
        flagged = persons_above(predictions, sample.counts, self.thresholds) / sample.n
        shares = [flagged, *_share(above, below), _share(*above), _share(*below[::-1])]
        return {
            **dict(zip(_PROPORTIONS, shares, strict=True)),
            "nri_events": (events[0] - events[1]) / sample.case_weight,
            "nri_nonevents": (others[1] - others[0]) / sample.control_weight,
        }

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        category = categories(predictions, self.thresholds)
        errors: Values = {
            name: np.empty(estimates[name].shape) for name in (*_PROPORTIONS, "nri_events", "nri_nonevents")
        }
        errors["above"] = np.sqrt(estimates["above"] * (1 - estimates["above"]) / max(sample.n - 1, 1))
        for place in np.ndindex(estimates["above"].shape):
            flagged = category[place[0]] > place[1]
            means: dict[str, tuple[_Counted, _Counted]] = {
                "sensitivity": ((1, flagged), _NOBODY),
                "false_positive_rate": (_NOBODY, (1, flagged)),
                "ppv": ((flagged, 1), (flagged, 0)),
                "npv": ((~flagged, 0), (~flagged, 1)),
            }
            for name, (cases, controls) in means.items():
                errors[name][place] = _mean_error(
                    sample, estimates[name].item(place), cases=cases, controls=controls
                )
        for pair, (full, reduced) in enumerate(self.pair_indices):
            up = np.sign(category[full].astype(float) - category[reduced])
            means = {"nri_events": ((1, up), _NOBODY), "nri_nonevents": (_NOBODY, (1, -up))}
            for name, (cases, controls) in means.items():
                errors[name][pair] = _mean_error(
                    sample, estimates[name][pair], cases=cases, controls=controls
                )
        return errors

    def report(self, evaluation: Evaluation) -> Thresholds:
        moves = [
            [
                self._moves(predictions, sample.counts * np.isin(sample.outcomes.state, states))
                for states in ([EVENT], [COMPETING, EVENT_FREE])
            ]
            for predictions, sample in evaluation.by_horizon
        ]
        by_kind = (
            np.array(moves, int).reshape(len(moves), 4, len(self.pair_indices)).swapaxes(0, 1).reshape(4, -1)
        )
        names = [f"n_{kind}_{way}" for kind in ("events", "nonevents") for way in ("up", "down")]
        keys = evaluation.keys(of_pairs=True)[["full", "reduced", "horizon"]]
        return Thresholds(
            **evaluation.elements(self.quantities),
            threshold_counts=threshold_counts(evaluation, self.thresholds),
            move_counts=keys.assign(**dict(zip(names, by_kind, strict=True))),
        )


def assess_thresholds(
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
) -> Thresholds:
    """How each model classifies persons at increasing risk `thresholds`, and how `pairs` reclassify them.

    A risk equal to a threshold is flagged. ``above`` is the plain share flagged. ``sensitivity``,
    ``false_positive_rate``, ``ppv`` and ``npv`` allow for censoring as `assess_discrimination` does, with a
    competing event as a non-event (Blanche et al. 2013), and have intervals on the logit scale.
    ``nri_events`` is the weighted share of events that the full model moves to a higher category less the share
    that it moves lower; ``nri_nonevents`` is the reverse for non-events (Pencina et al. 2008).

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
    return assess(request, partial(ThresholdMeasure, thresholds=thresholds))
