"""Calibration: in the large, by slope, along a smooth curve and in groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder import ranges
from prsladder.assess.curve import NO_CONVERGENCE, NoCurve, smoother_of
from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import APPARENT, POSITIVE, Context, Measure, Quantity, Values
from prsladder.assess.observed import GROUP_COLUMNS, observed_risk, risk_groups
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import LadderPredictions, Predictions
from prsladder.assess.request import Request
from prsladder.assess.samples import HorizonOutcomes, Sample
from prsladder.assess.support import Guard
from prsladder.cohort.build import Cohort
from prsladder.errors import warn
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.ranges import Censoring
from prsladder.results import result
from prsladder.survival.censoring import EVENT, EVENT_FREE
from prsladder.survival.compiled import Floats, dot
from prsladder.survival.cox import CoxData, CoxFailure, CoxFit
from prsladder.survival.interpolation import through_table
from prsladder.survival.quantiles import quantiles
from prsladder.survival.risk_sets import Order, RiskSets, Sets
from prsladder.survival.small_cox import SmallCox
from prsladder.survival.times import merge_near_ties

_CURVE_POINTS = 200
_SUMMARIES = ("ici", "e50", "e90")
_ICI = Quantity("ici", bounds=POSITIVE)
_CURVE = Quantity("calibration_curve", tabled=False)
_SHRINKAGE = Quantity("shrinkage", analytic=False, overall=True)


@result
class Calibration(MeasureResult):
    topic = "calibration"

    models: pd.DataFrame
    groups: pd.DataFrame
    curve: pd.DataFrame
    shrinkage: pd.DataFrame
    optimism: pd.DataFrame
    settings: Settings
    counts: pd.DataFrame
    notes: list[str]  # why a slope or a curve is missing


def _model_windows(outcomes: HorizonOutcomes) -> RiskSets:
    """Follow-up from entry to the horizon, on the time scale and in the strata of the models."""
    start, stop = outcomes.model_intervals
    ends = np.where(outcomes.state == EVENT_FREE, start + outcomes.horizon, stop)
    return RiskSets(
        Order.of(merge_near_ties(np.array([start, ends])), outcomes.model_stratum), outcomes.state == EVENT
    )


def _slopes(model: SmallCox, predictors: list[Floats]) -> Floats:
    slopes = np.full(len(predictors), np.nan)
    for place, predictor in enumerate(predictors):
        with suppress(CoxFailure):
            slopes[place] = model.fit(predictor.take(model.sets.persons)[None], np.ones(1))[0][0]
    return slopes


def _total_risks(predictions: Predictions, sample: Sample) -> Floats:
    totals = np.array([dot(risk, sample.counts) for risk in predictions.risks])
    return np.where(totals > 0, totals, np.nan)


def _summaries(distances: Floats) -> list[float]:
    """The mean, the median and the 90th percentile. Partitions are faster than a sort, and than `np.quantile`."""
    found, rest, n_before = [distances.sum() / len(distances)], distances, 0
    for share in (0.5, 0.9):
        place, part = divmod((len(distances) - 1) * share - n_before, 1)
        rest, n_before = np.partition(rest, int(place))[int(place) :], n_before + int(place)
        found.append(rest[0] + part * (rest[1:].min() - rest[0]) if part else rest[0])
    return found


class CalibrationMeasure(Measure):
    quantities = (
        Quantity("oe_ratio", scale="log", analytic=False),
        Quantity("oe_risk_ratio", scale="log", analytic=False),
        Quantity("slope", analytic=False),
        *(Quantity(name, bounds=POSITIVE) for name in _SUMMARIES),
        _CURVE,
        _SHRINKAGE,
    )

    def __init__(self, context: Context, groups: Any) -> None:
        super().__init__(context)
        self.groups = groups if callable(groups) else ranges.RISK_GROUPS.check("groups", groups)
        self.grids: dict[float, Floats] = {}
        self.transformed_grids: dict[float, list[Floats]] = {}
        self.starts: dict[float, list[Any]] = {}  # the original curves, from which those of the refits start

    def prepare(self, predictions: Predictions, sample: Sample) -> None:
        ranked = zip(predictions.risks, predictions.orders, strict=True)
        ends = [quantiles(risk, [0.01, 0.99], sample.counts, order) for risk, order in ranked]
        self.grids[sample.outcomes.horizon] = np.array(
            [np.linspace(low, high, _CURVE_POINTS) for low, high in ends]
        )
        transform = sample.cached("smoother", partial(smoother_of, sample)).transform
        self.transformed_grids[sample.outcomes.horizon] = [
            *map(transform, self.grids[sample.outcomes.horizon])
        ]
        self.starts[sample.outcomes.horizon] = [None] * len(ends)
        self.starts[sample.outcomes.horizon] = [
            None if isinstance(curve, NoCurve) else curve
            for _, curve in self._fit_curves(predictions, sample)
        ]

    @property
    def _has_slope(self) -> bool:
        """On a model's own persons the slope is about 1, however overfitted the model is, so none is given."""
        return not (self.context.label == APPARENT and self.context.whole_cohort)

    def _slope_fits(self, predictions: Predictions, sample: Sample) -> Iterator[CoxFit | CoxFailure]:
        """The whole fits, one at a time, since each holds arrays of all persons."""
        for predictor in predictions.predictors if self._has_slope else []:
            try:
                yield CoxData(sample.risk_sets("slope", _model_windows), predictor[None]).fit(
                    start=np.ones(1)
                )
            except CoxFailure as failure:
                yield failure

    def _fit_curves(self, predictions: Predictions, sample: Sample) -> Iterator[tuple[Floats, Any]]:
        """Per model, the transformed risks, and the curve or why there is none."""
        smoother = sample.cached("smoother", partial(smoother_of, sample))
        starts = self.starts[sample.outcomes.horizon]
        for x, order, start in zip(
            predictions.each(smoother.transform), predictions.orders, starts, strict=True
        ):
            try:
                yield x, smoother.fit(x, order, start)
            except NoCurve as reason:
                yield x, reason

    def _curves(self, predictions: Predictions, sample: Sample) -> Floats:
        """Per model, the three summaries and then the points."""
        grids = self.transformed_grids[sample.outcomes.horizon]
        drawn = sample.cached(
            "drawn", lambda: np.repeat(np.arange(len(sample.counts)), sample.counts.astype(int))
        )
        curves = np.full((len(grids), len(_SUMMARIES) + _CURVE_POINTS), np.nan)
        for model, (x, curve) in enumerate(self._fit_curves(predictions, sample)):
            if not isinstance(curve, NoCurve):
                observed, on_grid = through_table(curve.at, x, grids[model])
                distances = np.abs(observed - predictions.risks[model]).take(drawn)
                curves[model] = np.concatenate([_summaries(distances), on_grid])
        return curves

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        expected = np.array([dot(events, sample.counts) for events in predictions.expected_events()])
        curves, slopes = self._curves(predictions, sample), np.full(len(expected), np.nan)
        if self._has_slope:
            windows = sample.cached("slopes", lambda: SmallCox(sample.risk_sets("slope", _model_windows)))
            slopes = _slopes(windows, predictions.predictors)
        return {
            "oe_ratio": np.log(sample.n_events / np.where(expected > 0, expected, np.nan)),
            "oe_risk_ratio": np.log(sample.case_weight / _total_risks(predictions, sample)),
            "slope": slopes,
            **dict(zip(_SUMMARIES, curves.T, strict=False)),
            _CURVE.name: curves[:, len(_SUMMARIES) :],
        }

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        slopes = np.full(len(predictions.risks), np.nan)
        for model, fit in enumerate(self._slope_fits(predictions, sample)):
            slopes[model] = fit.covariance[0, 0] if isinstance(fit, CoxFit) else np.nan
        of_observed = sample.prevalence_influence() / sample.prevalence
        of_ratios = [
            sample.standard_error(of_observed, risk, 1 / total)
            for risk, total in zip(predictions.risks, _total_risks(predictions, sample), strict=True)
        ]
        return {
            "oe_ratio": np.full(len(slopes), sample.n_events**-0.5),
            "oe_risk_ratio": np.array(of_ratios),
            "slope": np.sqrt(slopes),
        }

    def overall(self, refit: LadderPredictions, sets: Sets) -> Values:
        return {_SHRINKAGE.name: _slopes(SmallCox(sets), refit.predictors)}

    def _why_missing(self, evaluation: Evaluation) -> list[str]:
        """A sentence for each reason for which a slope or a curve is missing."""
        cases = defaultdict(list)
        for row, (predictions, sample) in enumerate(evaluation.by_horizon):
            names = [f"{name} at {sample.outcomes.horizon:g}" for name in self.context.models]
            if np.isnan(evaluation.apparent["slope"][row]).any():
                for name, fit in zip(names, self._slope_fits(predictions, sample), strict=False):
                    if isinstance(fit, CoxFailure) and not fit.aliased:
                        cases["slope is", NO_CONVERGENCE].append(name)
            if len(missing := np.flatnonzero(np.isnan(evaluation.estimate(_ICI)[row]))):
                curves = [curve for _, curve in self._fit_curves(predictions, sample)]
                for model in missing:
                    reason = (
                        str(curves[model])
                        if isinstance(curves[model], NoCurve)
                        else "fewer than half of the refits gave one"
                    )
                    cases["curve and its ICI are", reason].append(names[model])
        return [
            f"The calibration {what} missing for {', '.join(where)}: {why}."
            for (what, why), where in cases.items()
        ]

    def _models(self, evaluation: Evaluation) -> pd.DataFrame:
        rows = []
        for predictions, sample in evaluation.by_horizon:
            observed = observed_risk(sample, np.flatnonzero(sample.counts), self.context.competing)
            rows += [
                (
                    int(sample.n_events),
                    dot(events, sample.counts),
                    dot(risk, sample.counts) / sample.n,
                    *observed,
                )
                for events, risk in zip(predictions.expected_events(), predictions.risks, strict=True)
            ]
        names = ["observed_events", "expected_events", "expected_risk", "observed_risk", "observed_risk_se"]
        plain, table = pd.DataFrame(rows, columns=names), evaluation.table(self.quantities)
        parts = (
            table.loc[:, :"n_removed"],
            plain[names[:2]],
            table.filter(like="oe_ratio"),
            plain[names[2:]],
            table.loc[:, "oe_risk_ratio":],
        )
        return pd.concat(parts, axis=1)

    def _groups(self, evaluation: Evaluation) -> pd.DataFrame:
        label, tables, fewer = APPARENT if evaluation.plan else self.context.label, [], []
        for predictions, sample in evaluation.by_horizon:
            horizon = sample.outcomes.horizon
            for name, risk in zip(self.context.models, predictions.risks, strict=True):
                table = risk_groups(sample, risk, groups=self.groups, competing=self.context.competing)
                tables.append(table.assign(model=name, horizon=horizon, evaluation=label))
                if not callable(self.groups) and len(table) < self.groups:
                    fewer.append(f"{name} at {horizon:g}")
        if fewer:
            warn(f"Tied risks give fewer than {self.groups} calibration groups for {', '.join(fewer)}.")
        names = ["model", "horizon", "evaluation", *GROUP_COLUMNS]
        return pd.concat(tables, ignore_index=True)[names] if tables else pd.DataFrame(columns=names)

    def _curve(self, evaluation: Evaluation) -> pd.DataFrame:
        apparent = evaluation.apparent[_CURVE.name].reshape(-1, _CURVE_POINTS)
        curves = {APPARENT: apparent} if evaluation.plan else {}
        curves[self.context.label] = evaluation.estimate(_CURVE).reshape(apparent.shape)
        drawn = np.flatnonzero(~np.isnan(apparent).all(axis=1))
        row, kind, point = np.indices((len(drawn), len(curves), _CURVE_POINTS)).reshape(3, -1)
        grids = np.array([self.grids[horizon] for horizon in evaluation.horizons]).reshape(apparent.shape)
        return (
            evaluation.keys()[["model", "horizon"]]
            .take(drawn[row])
            .reset_index(drop=True)
            .assign(
                evaluation=np.array(list(curves), object)[kind],
                predicted=grids[drawn[row], point],
                observed=np.array(list(curves.values()))[kind, drawn[row], point],
            )
        )

    def report(self, evaluation: Evaluation) -> Calibration:
        notes = self._why_missing(evaluation)
        for note in notes:
            warn(note)
        slope = {
            name.replace(_SHRINKAGE.name, "slope"): values
            for name, values in evaluation.columns(_SHRINKAGE).items()
        }
        shrinkage = pd.DataFrame({"model": self.context.models, **slope})
        return Calibration(
            models=self._models(evaluation),
            groups=self._groups(evaluation),
            curve=self._curve(evaluation),
            shrinkage=shrinkage if evaluation.plan else shrinkage[:0],
            optimism=evaluation.optimism_table(self.quantities),
            settings=evaluation.settings,
            counts=evaluation.counts,
            notes=notes,
        )


def assess_calibration(
    ladder: Ladder | Export | Recalibration,
    horizons: Sequence[float] | float,
    groups: int = 10,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    *,
    censoring: Censoring = "auto",
    **execution: Unpack[ExecutionOptions],
) -> Calibration:
    """Compare each model's predicted risks with the observed ones, in windows from entry to each horizon.

    - ``oe_risk_ratio`` is the observed risk over the mean predicted risk (van Geloven et al. 2022). It alone
      shows risks that are too high because competing events are commoner than the model expects.
    - ``oe_ratio`` is the observed T2 events over the sum of the windows' cumulative hazards (Breslow baseline),
      with the interval ``exp(+-1.96 / sqrt(O))`` (Crowson et al. 2016).
    - ``slope`` is the Cox coefficient of the linear predictor in the windows. It is missing in the apparent
      mode. Under a plan, `shrinkage` has the corrected slope over all follow-up.
    - `curve` is the observed risk from a Cox model on a spline of ``log(-log(1 - risk))``; ``ici``, ``e50`` and
      ``e90`` are the mean, median and 90th percentile of its distance from the predicted risk (Austin et al.
      2020). With competing events, a model for each cause is combined into a cumulative incidence.
    - `groups` has the Kaplan-Meier or Aalen-Johansen risk in that many quantile groups of predicted risk.
      Equal risks share a group.

    Under conditional `censoring`, an observed risk is the mean fraction of a case, and the curve a logistic model
    of those fractions on a spline of the logit of the risk.

    `assess_all` describes the three modes and the arguments that all ``assess_*`` functions share.
    """
    guard = Guard.of(min_events, min_at_risk, min_censoring_survival)
    request = Request(
        ladder=ladder,
        horizons=horizons,
        guard=guard,
        newdata=newdata,
        validation=validation,
        censoring=censoring,
        execution=Execution.of(execution),
    )
    return assess(request, partial(CalibrationMeasure, groups=groups))
