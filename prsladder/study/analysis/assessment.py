"""Every measure of performance, from one call and so from one bootstrap."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from prsladder.assess.everything import assess_all
from prsladder.assess.plan import bootstrap_plan
from prsladder.disclosure.coarsen import event_cells, most_groups, round_grid
from prsladder.disclosure.exact import assessment_tables
from prsladder.errors import DataError
from prsladder.models.compare import checked_pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.predict import predict_risk
from prsladder.study.analysis.workbook import Workbook
from prsladder.survival.quantiles import quantile_groups
from prsladder.survival.times import TOLERANCE

ALL_PAIRS_UP_TO = 3  # scores; beyond that, nested pairs run into the hundreds
MOST_DECISION_THRESHOLDS, FEWEST_DECISION_THRESHOLDS = 25, 5
STABILITY_BINS = 10
CALIBRATION_POINTS = 80  # at most


def add_assessment(book: Workbook, models: Ladder | Export) -> None:
    parameters, facts = book.parameters, book.facts
    with book.attempt("assessment"):
        horizons = _supported_horizons(book)
        full = [predict_risk(models.models[facts["full_model"]], book.cohort.data, h) for h in horizons]
        groups, grid = _calibration_groups(book, models, horizons, full), _decision_thresholds(book, full)
        plan = parameters.validation if isinstance(models, Ladder) else None
        bins = min(STABILITY_BINS, max(1, np.isfinite(full[0]).sum() // book.policy.min_count))
        result = assess_all(
            models,
            horizons,
            parameters.thresholds,
            _pairs(facts),
            validation=bootstrap_plan(**plan.model_dump()) if plan else None,
            groups=groups,
            decision_thresholds=grid,
            bins=bins,
            permuted_pairs=facts["pairs"],
            **parameters.predictiveness.model_dump(),
            **evaluation_arguments(book, models),
            **book.compute,
        )
        if result.discrimination is None or result.discrimination.models.empty:
            raise _no_horizon(book)
        settings = result.discrimination.settings
        for topic in (field.name for field in fields(result)):
            if getattr(result, topic) is not None:
                book.tables |= assessment_tables(topic, getattr(result, topic))
        book.add({"validation_replicates": settings["replicates"]})
        for table in (book.tables["net_benefit_models"], book.tables["net_benefit_pairs"]):
            table["on_grid"] = ~table["threshold"].isin(parameters.thresholds or [])
        book.tables["calibration_curve"] = _at_round_risks(book.tables["calibration_curve"])
        facts |= {
            "evaluation": settings["evaluation"],
            "validation": plan and plan.model_dump(),
            "censoring_strata": settings["censoring_strata"],
            "horizons": list(settings["horizons"]),
            "calibration_groups": groups,
            "decision_thresholds": grid,
        }
        if result.predictiveness is not None:
            facts["predictiveness"] = {
                name: result.predictiveness.settings[name] for name in ("low", "high", "scale")
            }


def evaluation_arguments(book: Workbook, models: Ladder | Export) -> dict[str, Any]:
    return {
        "newdata": None if isinstance(models, Ladder) else book.cohort,
        **book.parameters.guards.model_dump(),
    }


def _at_round_risks(curves: pd.DataFrame) -> pd.DataFrame:
    """The spacing of a curve's own points would give its ends, which are near the extremes in a small study."""
    rows = []
    for key, curve in curves.groupby(["model", "horizon", "evaluation"], sort=False):
        risks = round_grid(curve["predicted"].min(), curve["predicted"].max(), CALIBRATION_POINTS)
        observed = np.interp(risks, curve["predicted"], curve["observed"])
        rows += [(*key, *point) for point in zip(risks, observed, strict=True)]
    return pd.DataFrame(rows, columns=curves.columns)


def _supported_horizons(book: Workbook) -> list[float]:
    support = book.tables["horizon_support"]
    usable = support["supported"] & (support["n_events"] >= book.policy.min_count)
    if not usable.any():
        raise _no_horizon(book)
    return support.loc[usable, "horizon"].tolist()


def _no_horizon(book: Workbook) -> DataError:
    guards = book.parameters.guards
    return DataError(
        f"No horizon is supported: one needs {max(guards.min_events, book.policy.min_count)} events by then, and "
        f"{guards.min_at_risk} persons still followed, within the follow-up of the model. Choose other `horizons`."
    )


def _pairs(facts: dict[str, Any]) -> list[tuple[str, str]]:
    """The pre-specified pairs, then the nested ones: in a large ladder, each score first and last."""
    scores, full = facts["scores"], facts["full_model"]
    nested = checked_pairs(None, facts["models"])
    if len(scores) > ALL_PAIRS_UP_TO:
        without_one = [(full, "+".join(other for other in scores if other != score)) for score in scores]
        nested = [*((score, "base") for score in scores), (full, "base"), *without_one]
    return list(dict.fromkeys([*((first, second) for first, second in facts["pairs"]), *nested]))


def _calibration_groups(
    book: Workbook, models: Ladder | Export, horizons: list[float], full: list[np.ndarray]
) -> int:
    """As many groups as the base and the full model can fill with events between successive horizons."""
    policy, asked, data = book.policy, book.parameters.calibration.groups, book.cohort.data
    event_time = np.where(book.cohort.state == 1, data["stop"] - data["start"] - TOLERANCE, np.inf)
    # The first horizon is the one at which most persons have a prediction.
    known = np.isfinite(full[0])
    if not known.any():
        raise _no_horizon(book)
    rankings = [risks[known] for risks in (full[0], predict_risk(models.models["base"], data, horizons[0]))]
    orders = [np.argsort(risks) for risks in rankings]

    def cells(groups: int) -> Iterator[np.ndarray]:
        for risks, order in zip(rankings, orders, strict=True):
            group, _ = quantile_groups(risks, np.arange(1, groups) / groups, order)
            yield event_cells(group, event_time[known], horizons, policy)

    largest = max(1, min(asked, int((event_time[known] <= max(horizons)).sum()) // policy.min_count))
    groups = most_groups(largest, cells, policy, fewest=min(2, largest))
    if groups < asked:
        book.facts["coarsened"].append(
            f"Calibration is shown in {groups} group{'s' * (groups > 1)} of predicted risk instead of {asked}, so "
            "that each holds enough events."
        )
    return groups


def _decision_thresholds(book: Workbook, risks: list[np.ndarray]) -> list[float]:
    """The thresholds of the decision curve: those given, and round risks where they are too few for a curve."""
    given, grid = book.parameters.thresholds or [], book.parameters.decision_thresholds
    if grid or len(given) >= FEWEST_DECISION_THRESHOLDS:
        book.facts["decision_grid"] = "given"
        return list(grid or given)
    book.facts["decision_grid"] = "both" if given else "risks"
    known = [values[np.isfinite(values)] for values in risks if np.isfinite(values).any()]
    tail = min(0.25, max(0.02, book.policy.min_count / min(map(len, known))))
    high = max(np.quantile(values, 1 - tail) for values in known)
    steps = book.tables["horizon_support"]["n_events"].max() // book.policy.min_count
    grid = round_grid(
        0, high, int(np.clip(steps, 2 * FEWEST_DECISION_THRESHOLDS, MOST_DECISION_THRESHOLDS))
    ).tolist()
    return sorted({*given, *(threshold for threshold in grid if threshold < 1)})
