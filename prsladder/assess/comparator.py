"""A published model's risks, evaluated as they stand and against each model of a ladder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.assess.calibration import Calibration, CalibrationMeasure
from prsladder.assess.concordance import ConcordanceMeasure
from prsladder.assess.discrimination import DiscriminationMeasure
from prsladder.assess.engine import estimate, evaluate
from prsladder.assess.everything import Assessment
from prsladder.assess.measure import CORRECTED, EXTERNAL, Context, Values
from prsladder.assess.net_benefit import NetBenefitMeasure
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions, log_cumulative_hazard, logit
from prsladder.assess.request import Prepared, Request, mode_and_cohort, prepare
from prsladder.assess.samples import Sample
from prsladder.assess.support import Guard
from prsladder.cohort.build import Cohort
from prsladder.errors import DataError, InputError
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.options import column_of
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.ranges import Censoring
from prsladder.survival.compiled import Floats
from prsladder.survival.cox import CoxFailure, CoxFit
from prsladder.survival.logistic import expit, fit_logistic


class PublishedCalibration(CalibrationMeasure):
    """A published risk has no hazard over time: no expected events, and a logistic slope instead of Cox's."""

    def _slopes(self, predictions: Predictions, sample: Sample) -> Iterable[CoxFit | CoxFailure]:
        return [CoxFailure(True, [])]

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        slope, _ = _logistic_slope(predictions.risks[0], sample)
        return super().estimates(predictions, sample) | {"slope": np.array([slope])}

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        _, se = _logistic_slope(predictions.risks[0], sample)
        return super().errors(predictions, sample, estimates) | {"slope": np.array([se])}


def _logistic_slope(risk: Floats, sample: Sample) -> tuple[float, float]:
    """The coefficient of the risk's logit for being a case at the horizon, which is 1 for a calibrated risk."""
    matrix, weights = np.array([np.ones(len(risk)), logit(risk)]), sample.cases + sample.controls
    fit = fit_logistic(matrix, sample.cases / np.where(weights > 0, weights, 1), weights)
    if fit is None or not fit.converged:
        return np.nan, np.nan
    fitted = expit(fit.coefficients @ matrix)
    leverage = np.linalg.solve(matrix * (weights * fitted * (1 - fitted)) @ matrix.T, matrix)[1]
    influence = sample.influence_values(if_case=leverage * (1 - fitted), if_control=-leverage * fitted)
    return fit.coefficients[1], sample.standard_error(influence)


def checked_risks(name: str, values: pd.Series) -> Floats:
    risk = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if (np.isnan(risk) & values.notna().to_numpy()).any() or (risk < 0).any() or (risk > 1).any():
        raise DataError(
            f"The risks of '{name}' must be numbers from 0 to 1, or missing. Divide percentages by 100."
        )
    if np.isnan(risk).all():
        raise DataError(f"No person has a risk of '{name}'. Check its column.")
    return risk


def _with_published(prepared: Prepared, risk: Floats, context: Context) -> Prepared:
    """The published risks after those of as many models as `context` has before them."""

    def joined(own: Predictions) -> Predictions:
        n = len(context.models) - 1
        return Predictions(
            [*own.risks[:n], risk],
            predictors=[*own.predictors[:n], log_cumulative_hazard(risk)],
            expected_events=lambda: [np.full(len(risk), np.nan)] * (n + 1),
        )

    return replace(
        prepared, context=context, by_horizon=[(joined(own), sample) for own, sample in prepared.by_horizon]
    )


def _corrected(pairs: pd.DataFrame, optimism: pd.DataFrame) -> pd.DataFrame:
    """A published risk has no optimism here, so a difference and its limits move by that of the model."""
    keys = ["horizon", *pairs.filter(["threshold"])]
    of_models = optimism.dropna(subset="model").astype({"model": object})
    pairs = pairs.copy()
    for measure, rows in of_models.groupby("measure"):
        if (name := f"delta_{measure}") in pairs:
            places = pd.MultiIndex.from_frame(pairs[["full", *keys]])
            shift = rows.set_index(["model", *keys])["optimism"].reindex(places).to_numpy(float)
            for column in (name, f"{name}_lower", f"{name}_upper"):
                pairs[column] -= shift
            pairs[f"{name}_se"] = pairs[f"{name}_se"].where(pairs[name].notna())
    return pairs


def _makers(thresholds: Any) -> dict[str, Callable[[Context], Any]]:
    """The measures that have a paired difference."""
    benefit = {} if thresholds is None else {"net_benefit": partial(NetBenefitMeasure, thresholds=thresholds)}
    return {"discrimination": DiscriminationMeasure, "concordance": ConcordanceMeasure, **benefit}


def compare_with_published(
    request: Request,
    name: str,
    risk: Floats,
    *,
    thresholds: Any,
    groups: Any,
    optimism: Mapping[str, pd.DataFrame],
) -> Assessment:
    """`optimism` has that of the models, by topic, if there is any to take off."""
    known = ~np.isnan(risk)
    risk = np.where(known, risk, np.median(risk[known]))  # the persons without one are not evaluated
    request = replace(request, validation=None, persons=known, further_terms=logit(risk)[None])
    prepared = prepare(request)
    models, risk = prepared.context.models, risk[prepared.rows]

    alone = replace(prepared.context, label=EXTERNAL, models=[name], pairs=[])
    measure = PublishedCalibration(alone, groups)
    calibration: Calibration = measure.report(
        estimate(request, _with_published(prepared, risk, alone), [measure])
    )

    together = replace(alone, models=[*models, name], pairs=[(model, name) for model in models])
    measures, results = {topic: make(together) for topic, make in _makers(thresholds).items()}, {}
    evaluation = estimate(request, _with_published(prepared, risk, together), list(measures.values()))
    for topic, each in measures.items():
        found = each.report(evaluation)
        pairs = found.pairs.assign(evaluation=prepared.context.label)
        if len(optimism.get(topic, ())):
            pairs = _corrected(pairs, optimism[topic]).assign(evaluation=CORRECTED)
        by_model = {
            part: getattr(found, part) for part in ("models", "threshold_counts") if hasattr(found, part)
        }
        own_rows = {
            part: rows[rows["model"] == name].reset_index(drop=True) for part, rows in by_model.items()
        }
        results[topic] = replace(found, pairs=pairs, **own_rows)
    return Assessment(calibration=calibration, **results)


def assess_comparator(
    ladder: Ladder | Export | Recalibration,
    risk: Any,
    horizon: float,
    thresholds: Sequence[float] | float | None = None,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    *,
    name: str = "comparator",
    groups: int = 10,
    censoring: Censoring = "auto",
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    **execution: Unpack[ExecutionOptions],
) -> Assessment:
    """Evaluate a published model's risks as they stand, and each model of the ladder against them.

    Both are evaluated on the same persons: those who have a published risk and a prediction. Each `models` table
    has the comparator's row, and each `pairs` table a row per model, with the model minus the comparator.

    Under `validation`, a difference and its interval move by the optimism of the model. The comparator has none,
    unless it was developed on these persons. Its calibration ``slope`` is that of a logistic regression on the
    logit of the risk, weighted for censoring, and it has an ``oe_risk_ratio`` but no ``oe_ratio``.

    Parameters
    ----------
    risk
        The risk of T2 within `horizon` of entry, from 0 to 1 or missing: a value for each row of the evaluated
        cohort's `data`, or for each row of the table that was given to `prs_cohort`.
    thresholds
        Those of `assess_net_benefit`. Without any, `net_benefit` is None.
    name
        The comparator's name in the tables.

    Returns
    -------
    Assessment
        With `discrimination`, `concordance`, `calibration` and `net_benefit`, as from `assess_all`, which also
        describes the other arguments.
    """
    request = Request(
        ladder=ladder,
        horizons=arguments.number("horizon", horizon),
        guard=Guard.of(min_events, min_at_risk, min_censoring_survival),
        newdata=newdata,
        validation=validation,
        censoring=censoring,
        execution=Execution.of(execution),
    )
    cohort = mode_and_cohort(request)[1]
    if arguments.instance("name", name, str, "a text") in ladder.models:
        raise InputError(f"The ladder has a model '{name}'. Give the comparator another `name`.")
    risks, optimism = checked_risks(name, column_of("risk", risk, cohort)), {}
    if validation is not None:
        makers = _makers(thresholds)
        evaluation, measures = evaluate(request, list(makers.values()))
        optimism = {
            topic: each.report(evaluation).optimism for topic, each in zip(makers, measures, strict=True)
        }
    return compare_with_published(
        request, name, risks, thresholds=thresholds, groups=groups, optimism=optimism
    )
