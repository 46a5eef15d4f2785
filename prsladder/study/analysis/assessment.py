"""Every measure of performance, from one call and so from one bootstrap."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.assess.evaluation import Settings
from prsladder.assess.everything import Assessment, assess_all
from prsladder.assess.plan import bootstrap_plan
from prsladder.disclosure.coarsen import round_grid, untied
from prsladder.disclosure.exact import assessment_tables
from prsladder.disclosure.risk_groups import RiskGrouping
from prsladder.errors import DataError
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.predict import predict_risk
from prsladder.models.standardized import Standardization
from prsladder.study.analysis.parts import Analysis, PartResult, coarsened, omitted, rows, stated
from prsladder.study.analysis.smooth_net_benefit import smooth_decision_curves
from prsladder.study.analysis.standardized import standardized_risks
from prsladder.study.release.facts import Facts, PredictivenessFacts, ValidationFacts

ALL_PAIRS_UP_TO = 3  # blocks; beyond that, nested pairs run into the hundreds
MOST_DECISION_THRESHOLDS, FEWEST_DECISION_THRESHOLDS = 25, 5
STABILITY_BINS = 10
USABLE_REPLICATES = 0.95
CALIBRATION_POINTS = 80  # at most


def performance(
    analysis: Analysis,
    models: Ladder | Export,
    support: pd.DataFrame,
    standardization: Standardization | None = None,
) -> Iterator[PartResult]:
    """At the horizons that the follow-up can `support`. The refits may also serve a `standardization`."""
    parameters, horizons = analysis.parameters, _supported_horizons(analysis, support)
    full = [predict_risk(models.models[analysis.spec.full.name], analysis.cohort.data, h) for h in horizons]
    if not np.isfinite(full[0]).any():  # the first horizon is the one at which most persons have a prediction
        raise _no_horizon(analysis)
    grid, grid_source = _decision_thresholds(analysis, full, support)
    grouping = RiskGrouping(parameters.calibration.groups, analysis.policy, parameters.thresholds or [], grid)
    plan = parameters.validation if isinstance(models, Ladder) else None
    shared = standardization if plan and standardization and standardization.n_boot == plan.n_boot else None
    result = assess_all(
        models,
        horizons,
        parameters.thresholds,
        _pairs(analysis),
        validation=bootstrap_plan(**plan.model_dump(), lenient=True) if plan else None,
        groups=grouping,
        decision_thresholds=grid,
        bins=min(STABILITY_BINS, max(1, np.isfinite(full[0]).sum() // analysis.policy.min_count)),
        permuted_pairs=analysis.pairs,
        standardization=shared,
        **parameters.predictiveness.model_dump(),
        **evaluation_arguments(analysis, models),
        **analysis.execution,
    )
    if shared and isinstance(models, Ladder):
        yield from standardized_risks(models, shared, result.standardized_replicates or {})
    if result.discrimination is None or result.discrimination.models.empty:
        raise _no_horizon(analysis)
    settings, tails = result.discrimination.settings, None
    yield from _left_out(analysis, settings, support)
    if result.calibration is not None and result.calibration.notes:
        yield omitted("calibration_curve", " ".join(result.calibration.notes))
    found = performance_tables(result, parameters.thresholds or [])
    yield from _coarser_groups(analysis, found[tables.CALIBRATION_GROUPS])
    yield PartResult(found | {tables.CALIBRATION_CURVE: at_round_risks(found[tables.CALIBRATION_CURVE])})
    yield from smooth_decision_curves(analysis, models, found, grid)
    yield rows({tables.VALIDATION_REPLICATES: settings["replicates"]})
    if result.predictiveness is not None:
        used = result.predictiveness.settings
        tails = PredictivenessFacts(low=used["low"], high=used["high"], scale=used["scale"])
    yield stated(
        Facts(
            evaluation=settings["evaluation"],
            validation=ValidationFacts(
                **plan.model_dump() | {"correction": settings["validation"].correction}
            )
            if plan
            else None,
            censoring=analysis.censoring,
            censoring_strata=settings["censoring_strata"],
            horizons=list(settings["horizons"]),
            calibration_groups=int(found[tables.CALIBRATION_GROUPS]["group"].max()),
            decision_thresholds=grid,
            decision_grid=grid_source,
            predictiveness=tails,
        )
    )


def _left_out(analysis: Analysis, settings: Settings, support: pd.DataFrame) -> Iterator[PartResult]:
    """Why a horizon is not evaluated, and where too many replicates failed. Neither reason gives a count."""
    reasons = []
    for row in support[~support["horizon"].isin(settings.horizons)].itertuples():
        if row.n_at_risk < settings.min_at_risk:
            reason = "too few persons are followed for that long"
        elif row.n_events < max(settings.min_events, analysis.policy.min_count):
            reason = "there are too few events by then"
        elif not row.supported:
            reason = "too many of the incident or of the prevalent persons are censored by then"
            reason = reason if analysis.cohort.stratum.any() else "too many persons are censored by then"
        else:
            reason = "the follow-up of the models gives too few persons a predicted risk"
        reasons.append(f"Performance is not given at horizon {row.horizon:g}: {reason}.")
    if reasons:
        yield omitted("horizons", " ".join(reasons))
    plan, replicates = settings.validation, settings.replicates
    if plan and len(
        thin := replicates["horizon"][replicates["n_boot_used"] < USABLE_REPLICATES * plan.n_boot]
    ):
        yield omitted(
            "replicates",
            f"More than {1 - USABLE_REPLICATES:.0%} of the bootstrap replicates failed at horizon "
            f"{', '.join(f'{horizon:g}' for horizon in thin)}, so the correction for optimism there is less sure, and "
            "is missing if half failed. The usual cause is a rare level or value of a covariate: merge or remove it.",
        )


def performance_tables(result: Assessment, thresholds: list[float]) -> dict[str, pd.DataFrame]:
    found: dict[str, pd.DataFrame] = {}
    for measure in result.measures:
        found |= assessment_tables(measure.topic, measure)
    for name in (tables.NET_BENEFIT_MODELS, tables.NET_BENEFIT_PAIRS):
        found[name] = found[name].assign(on_grid=~found[name]["threshold"].isin(thresholds))
    return found


def evaluation_arguments(analysis: Analysis, models: Ladder | Export) -> dict[str, Any]:
    return {
        "newdata": None if isinstance(models, Ladder) else analysis.cohort,
        "censoring": analysis.censoring,
        **analysis.parameters.guards.model_dump(),
    }


def at_round_risks(curves: pd.DataFrame) -> pd.DataFrame:
    """The spacing of a curve's own points would give its ends, which are near the extremes in a small study."""
    points = []
    for key, curve in curves.groupby(["model", "horizon", "evaluation"], sort=False):
        risks = round_grid(curve["predicted"].min(), curve["predicted"].max(), CALIBRATION_POINTS)
        observed = np.interp(risks, curve["predicted"], curve["observed"])
        points += [(*key, *point) for point in zip(risks, observed, strict=True)]
    return pd.DataFrame(points, columns=curves.columns)


def _supported_horizons(analysis: Analysis, support: pd.DataFrame) -> list[float]:
    usable = support["supported"] & (support["n_events"] >= analysis.policy.min_count)
    if not usable.any():
        raise _no_horizon(analysis)
    return support.loc[usable, "horizon"].tolist()


def _no_horizon(analysis: Analysis) -> DataError:
    guards = analysis.parameters.guards
    return DataError(
        f"No horizon is supported: one needs {max(guards.min_events, analysis.policy.min_count)} events by then, and "
        f"{guards.min_at_risk} persons still followed, within the follow-up of the model. Choose other `horizons`."
    )


def _pairs(analysis: Analysis) -> list[tuple[str, str]]:
    """The pre-specified pairs, then the nested ones: in a large ladder, each block first and last."""
    spec = analysis.spec
    nested = spec.first_and_last_pairs() if len(spec.blocks) > ALL_PAIRS_UP_TO else spec.nested_pairs()
    return list(dict.fromkeys([*analysis.pairs, *nested]))


def _coarser_groups(analysis: Analysis, groups: pd.DataFrame) -> Iterator[PartResult]:
    """Say where the full model's calibration groups are not those that the plan asks for."""
    asked = analysis.parameters.calibration.groups
    sizes = groups[groups["model"] == analysis.spec.full.name].groupby("horizon")["n"].agg(list)
    if fewer := [f"{len(n)} at horizon {horizon:g}" for horizon, n in sizes.items() if len(n) < asked]:
        yield coarsened(
            f"Calibration is shown in fewer than {asked} groups of predicted risk, so that each holds enough "
            f"events: for the full model, in {', '.join(fewer)}."
        )
    if not all(map(untied, sizes)):
        yield coarsened(
            "Calibration groups differ in size where risks are tied, or a group ends at a threshold."
        )


def _decision_thresholds(
    analysis: Analysis, risks: list[np.ndarray], support: pd.DataFrame
) -> tuple[list[float], str]:
    """The thresholds of the decision curve and their source: those given, and round risks if they are too few."""
    given, grid = analysis.parameters.thresholds or [], analysis.parameters.decision_thresholds
    if grid or len(given) >= FEWEST_DECISION_THRESHOLDS:
        return list(grid or given), "given"
    known = [values[np.isfinite(values)] for values in risks if np.isfinite(values).any()]
    tail = min(0.25, max(0.02, analysis.policy.min_count / min(map(len, known))))
    high = max(np.quantile(values, 1 - tail) for values in known)
    steps = support["n_events"].max() // analysis.policy.min_count
    grid = round_grid(
        0, high, int(np.clip(steps, 2 * FEWEST_DECISION_THRESHOLDS, MOST_DECISION_THRESHOLDS))
    ).tolist()
    return sorted({*given, *(threshold for threshold in grid if threshold < 1)}), "both" if given else "risks"
