"""Observed risk of the whole cohort, by score group and in the top percentiles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.disclosure.coarsen import clear_of, most_groups
from prsladder.disclosure.curves import safe_curves, smooth_curves
from prsladder.disclosure.exact import risk_tables
from prsladder.errors import DataError, PrsladderError
from prsladder.models.cumulative import CumulativeRisk, cumulative_risk
from prsladder.study.analysis.parts import Analysis, PartResult, coarsened, failed, omitted, rows, stated
from prsladder.study.analysis.score_values import cut_values
from prsladder.study.analysis.tied_exits import counted_once
from prsladder.study.release.facts import Facts, RiskFacts
from prsladder.survival.quantiles import quantile_groups
from prsladder.survival.times import TOLERANCE


def observed_risks(analysis: Analysis) -> Iterator[PartResult]:
    plan, policy = analysis.parameters.risk, analysis.policy
    times, unsupported = _supported_times(analysis)
    yield unsupported
    whole = cumulative_risk(
        analysis.cohort,
        None,
        times,
        min_at_risk=analysis.parameters.guards.min_at_risk,
        censoring=analysis.censoring,
    )
    curve = safe_curves(whole.curves, times, policy)
    yield rows(risk_tables(_counted_once(analysis, whole), curve), "cumulative_risk_overall_")

    groups, reference, top = {}, {}, {}
    for score in analysis.spec.scores:
        try:
            cuts = cut_values(analysis, score, max(times))
            by_group = (
                _by_value(analysis, score, times, cuts) if cuts else _by_group(analysis, score, whole.risks)
            )
            sizes = by_group.risks.drop_duplicates("group")["n"]
            by_top = {} if cuts else dict(_top_percentiles(analysis, score, times, by_group.risks))
        except PrsladderError as error:
            yield failed(f"cumulative_risk:{score}", error)
            continue
        groups[score], reference[score], top[score] = len(sizes), by_group.settings["reference"], list(by_top)
        curves = safe_curves(by_group.curves, times, policy, curve)
        yield rows(
            risk_tables(_counted_once(analysis, by_group, score), curves), "cumulative_risk_", score=score
        )
        yield rows({tables.CUMULATIVE_RISK_SMOOTH: smooth_curves(by_group, policy)}, score=score)
        for cut, result in by_top.items():
            risks = risk_tables(_counted_once(analysis, result, score))["risks"]
            yield rows({tables.CUMULATIVE_RISK_TOP: risks}, score=score, cut_prob=cut)
        name = f"The score ‘{score}’"
        if cuts:
            yield coarsened(f"{name} has too many ties for percentiles, so it is grouped by its values.")
            continue
        if len(sizes) < plan.groups:
            yield coarsened(
                f"{name} is cut into {len(sizes)} groups instead of {plan.groups}, so that each holds "
                "enough persons and events."
            )
        if left_out := [f"{100 * (1 - cut):g}%" for cut in plan.cut_probs if cut not in by_top]:
            yield coarsened(
                f"{name} has no row for its top {' or '.join(left_out)}, for too few persons or events, "
                "or too small a difference from another group."
            )
    yield stated(
        Facts(
            censoring=analysis.censoring,
            risk=RiskFacts(times=times, groups=groups, reference=reference, top=top),
        )
    )


def _supported_times(analysis: Analysis) -> tuple[list[float], PartResult]:
    """The asked times since diagnosis at which the whole cohort has a risk that can be shown, and why not others."""
    parameters, lag, least = analysis.parameters, analysis.cohort.entry_lag, analysis.policy.min_count
    horizons, min_at_risk = parameters.horizons, parameters.guards.min_at_risk
    asked = parameters.risk.times or [h for h in horizons if h > lag] or [h + lag for h in horizons]
    risks = cumulative_risk(
        analysis.cohort, None, asked, min_events=least, min_at_risk=min_at_risk, censoring="marginal"
    ).risks
    times = risks.loc[risks["risk"].notna(), "time"].tolist()
    need = f"at least {least} event(s), and {min_at_risk} persons at risk at that time and at every earlier event"
    if not times:
        advice = " With few incident persons, an `entry_lag` skips the thin early follow-up."
        raise DataError(
            f"No time has what an observed risk needs: {need}.{advice if analysis.delayed_entry else ''}"
        )
    if left_out := [f"{time:g}" for time in asked if time not in times]:
        reason = f"No observed risk is given at time {', '.join(left_out)}, since one needs {need}."
        return times, omitted("risk_times", reason)
    return times, PartResult()


def _counted_once(analysis: Analysis, result: CumulativeRisk, score: str | None = None) -> CumulativeRisk:
    cohort = analysis.cohort
    values = None if score is None else cohort.data[score].to_numpy()
    return replace(
        result, risks=counted_once(result.risks, "time", cohort.intervals[1], cohort.state, values)
    )


def _has_event_by(analysis: Analysis, time: float) -> np.ndarray:
    return (analysis.cohort.state == 1) & (analysis.cohort.intervals[1] <= time + TOLERANCE)


def _by_value(analysis: Analysis, score: str, times: list[float], cuts: list[float]) -> CumulativeRisk:
    min_at_risk = analysis.parameters.guards.min_at_risk
    return cumulative_risk(
        analysis.cohort, score, times, min_at_risk=min_at_risk, cut_values=cuts, censoring=analysis.censoring
    )


def _by_group(analysis: Analysis, score: str, whole: pd.DataFrame) -> CumulativeRisk:
    """In as many quantile groups as the events by the last time allow. An earlier time may then have hidden cells."""
    plan, policy, min_at_risk = (
        analysis.parameters.risk,
        analysis.policy,
        analysis.parameters.guards.min_at_risk,
    )
    times, values = whole["time"].tolist(), analysis.cohort.data[score].to_numpy(copy=True)
    largest = min(whole["n_at_risk"].max() // min_at_risk, whole["n_events"].max() // policy.min_count)
    if largest < 2:
        raise DataError("There are too few events, or too few persons at risk, for two groups of the score.")
    order, has_event = np.argsort(values), _has_event_by(analysis, max(times))

    def cells(groups: int) -> Iterator[np.ndarray]:
        group, found = quantile_groups(values, np.arange(1, groups) / groups, order)
        yield np.concatenate([np.bincount(group, has_event), np.bincount(group, ~has_event)]) * (
            found == groups
        )

    groups = most_groups(min(plan.groups, int(largest)), cells, policy, fewest=2)
    reference = int((plan.reference - 0.5) / plan.groups * groups) + 1
    return cumulative_risk(
        analysis.cohort,
        score,
        times,
        groups,
        reference=reference,
        min_at_risk=min_at_risk,
        censoring=analysis.censoring,
    )


def _top_percentiles(
    analysis: Analysis, score: str, times: list[float], by_group: pd.DataFrame
) -> Iterator[tuple[float, CumulativeRisk]]:
    """Each top percentile against the rest, where it has the events and is not a few persons from another cut."""
    policy, min_at_risk = analysis.policy, analysis.parameters.guards.min_at_risk
    values, has_event = analysis.cohort.data[score].to_numpy(copy=True), _has_event_by(analysis, max(times))
    order, last = np.argsort(values), by_group[by_group["time"] == max(times)][::-1]
    cuts = list(zip(last["n"].cumsum(), last["n_events"].cumsum(), strict=True))
    for cut in analysis.parameters.risk.cut_probs:
        group, _ = quantile_groups(values, [cut], order)
        sizes, events = np.bincount(group, minlength=2), np.bincount(group, has_event, 2)
        if sizes.min() < min_at_risk or events.min() < policy.min_count:
            continue
        if not clear_of((sizes[1], events[1]), cuts, policy):
            continue
        result = cumulative_risk(
            analysis.cohort, score, times, cut_probs=[cut], min_at_risk=min_at_risk, censoring="marginal"
        )
        if result.risks["ratio"].notna().any():
            yield cut, result
            cuts.append((sizes[1], events[1]))
