"""Observed risk by score group, on time since the first diagnosis."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments, ranges
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.errors import InputError, warn
from prsladder.models.adjusted_risk import adjusted_risks
from prsladder.models.censoring import CONDITIONAL, chosen_censoring
from prsladder.models.contrasts import compare_risks, compare_time_lost
from prsladder.models.score_groups import ScoreGroups, score_groups
from prsladder.models.smooth_risk import life_table
from prsladder.results import Record, Result, result
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.cox import CoxData, score_test
from prsladder.survival.intervals import chi_square_p, risk_interval, wald, with_limits
from prsladder.survival.product_limit import ProductLimit
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.times import TOLERANCE, merge_near_ties


@result
class RiskSettings(Record):
    score: str | None
    sign: int | None
    groups: int
    cut_probs: list[float] | None
    reference: int | None
    times: list[float]
    min_events: int
    min_at_risk: int
    competing: bool
    index: str
    origin: float
    delayed_entry: bool
    censoring: str
    event_labels: dict[str, str] | None


@result
class CumulativeRisk(Result):
    """Exact risks and counts by group. See `cumulative_risk`."""

    risks: pd.DataFrame
    test: pd.DataFrame
    curves: pd.DataFrame
    time_lost: pd.DataFrame
    settings: RiskSettings
    life_table: pd.DataFrame

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        settings = self.settings
        estimator = "Aalen-Johansen" if settings.competing else "Kaplan-Meier"
        yield f"Cumulative risk ({estimator}) " + (
            f"by group of {settings.score}" if settings.score else "of all persons"
        )
        if settings.censoring == CONDITIONAL:
            yield f"Censoring depends on the predictors; `{'adjusted_' if settings.score else ''}risk` allows for that."
        if settings.cut_probs:
            yield from (
                f"Group {group + 1}: {label}" for group, label in enumerate(self.risks["label"].unique())
            )
        if settings.sign == -1:
            yield "The raw score runs against the groups: group 1 has the highest raw scores."
        yield f"Guards: min_events = {settings.min_events}, min_at_risk = {settings.min_at_risk}"
        shown = [
            "group",
            "time",
            "n_events",
            "n_at_risk",
            "risk",
            "risk_lower",
            "risk_upper",
            "adjusted_risk",
            "competing_risk",
        ]
        yield self.risks.filter(shown + (["difference", "ratio"] if settings.score else []))
        yield "The restricted mean time lost is in `time_lost`."
        for test in self.test.itertuples():
            yield f"Score test: chi-square {test.statistic:.4g} on {test.df} df, p = {test.p_value:.3g}"


def support_counts(curve: ProductLimit, entry: Floats, exit: Floats, times: Floats) -> pd.DataFrame:
    """The persons at risk at each time, and the fewest at an event time up to it."""
    at_risk = np.searchsorted(np.sort(entry), times - TOLERANCE) - np.searchsorted(
        np.sort(exit), times - TOLERANCE
    )
    fewest = np.append(np.nan, np.minimum.accumulate(curve.at_risk))[curve.places(times)]
    return pd.DataFrame({"n_at_risk": at_risk, "min_at_risk_before": pd.array(fewest, dtype="Int64")})


def is_supported(counts: pd.DataFrame, min_at_risk: int) -> np.ndarray:
    return (np.minimum(counts["n_at_risk"], counts["min_at_risk_before"].fillna(0)) >= min_at_risk).to_numpy(
        bool
    )


def _one_group(intervals: Floats, state: Integers, settings: RiskSettings) -> tuple[pd.DataFrame, ...]:
    """The rows of `risks`, `time_lost` and `curves`, without the comparisons between groups."""
    entry, exit = intervals
    curve, times = ProductLimit(entry, exit, state, settings.competing), np.array(settings.times)
    places, support = curve.places(times), support_counts(curve, entry, exit, times)
    causes = {1: ("n_events", "")} | ({2: ("n_competing", "competing_")} if settings.competing else {})
    totals = {
        name: np.append(0, np.cumsum(curve.events[cause])).astype(int) for cause, (name, _) in causes.items()
    }
    risks: dict[str, Any] = {
        "time": times,
        "n": len(exit),
        **{name: total[places] for name, total in totals.items()},
    }
    risks |= {
        "n_censored": np.searchsorted(np.sort(exit[state == 0]), times + TOLERANCE, side="right"),
        **support,
    }
    at_origin = ((entry <= settings.origin + TOLERANCE) & (exit > settings.origin)).sum()
    steps = {
        "time": np.append(settings.origin, curve.times),
        "n_at_risk": np.append(at_origin, curve.at_risk).astype(int),
    }
    steps, lost = steps | totals, {"time": times}
    for cause, (total, prefix) in causes.items():
        risk, se = curve.risk(cause), curve.risk_se(cause)
        columns = with_limits(f"{prefix}risk", risk, se, risk_interval(risk, se))
        shown = np.where(
            is_supported(support, settings.min_at_risk) & (risks[total] >= settings.min_events), 1, np.nan
        )
        steps |= columns
        risks |= {name: values[places] * shown for name, values in columns.items()}
        area, area_se = np.array([curve.time_lost(time, cause) for time in times]).T * shown
        lower, upper = wald(area, area_se)
        lost |= with_limits(f"{prefix}rmtl", area, area_se, (np.maximum(lower, 0), upper))
    supported = np.minimum.accumulate(curve.at_risk) >= settings.min_at_risk
    steps["supported"] = np.append(supported[:1].any(), supported)
    return pd.DataFrame(risks), pd.DataFrame(lost), pd.DataFrame(steps)


def _test(intervals: Floats, state: Integers, group: Integers, n_groups: int) -> pd.DataFrame:
    """The score test of the Cox model for the groups: the log-rank test, with delayed entry and Efron ties."""
    statistic = np.nan
    if n_groups > 1 and (state == 1).any():
        contrasts = (group == np.arange(1, n_groups)[:, None]).astype(float)
        null = CoxData(RiskSets(Order.of(intervals), state == 1).whole, contrasts).at(np.zeros(n_groups - 1))
        statistic, _ = score_test(null.score(), null.information)
    table = pd.DataFrame(
        {"statistic": [statistic], "df": n_groups - 1, "p_value": chi_square_p(statistic, n_groups - 1)}
    )
    return table[: int(n_groups > 1)]


def cumulative_risk(
    cohort: Cohort,
    score: str | None,
    times: Sequence[float] | float,
    groups: int | None = None,
    cut_probs: Sequence[float] | float | None = None,
    reference: int | None = None,
    min_events: int = 1,
    min_at_risk: int = 50,
    *,
    cut_values: Sequence[float] | float | None = None,
    censoring: ranges.Censoring = "auto",
) -> CumulativeRisk:
    """The observed risk of T2 at `times` since T1, by quantile group of a score, or overall if it is None.

    The risk is one minus Kaplan-Meier with Greenwood's error or, with competing events, the Aalen-Johansen
    incidence (1978) with the infinitesimal jackknife. A person is at risk on (start, stop]. Intervals are on the
    log scale of the risk. A risk is missing unless its group has `min_events` events by that time, and
    `min_at_risk` persons at risk then and at every earlier event time.

    Parameters
    ----------
    groups, cut_probs
        The number of equal groups (5 by default), or the probabilities at which to cut the standardized score.
        Groups are closed on the right.
    cut_values
        Values of the raw score at which to cut instead, for an allele count or a carrier flag. By default a score
        with fewer than 5 distinct values gets a group for each.
    reference
        The group, 1 by default, against which differences and ratios are taken.
    censoring
        As in `assess_all`. Where it is conditional, the whole cohort's `risk` is adjusted for censoring, with
        the estimate above in ``unadjusted_risk``. Groups keep that estimate, with ``adjusted_risk`` beside it.
        The curves and the time lost are never adjusted.

    Returns
    -------
    CumulativeRisk
        `risks`, with differences, ratios and the case share ``n_g F_g / sum(n F)``; `time_lost`, the area under
        each curve (Andersen 2013); the step `curves`; and the score `test` of equal cause-specific hazards.
        `life_table` has the person-time and events from which protected figures get their smooth curves.
    """
    cohort = require_cohort("cohort", cohort)
    if score is not None:
        grouped = score_groups(cohort, score, groups=groups, cut_probs=cut_probs, cut_values=cut_values)
        reference = arguments.whole(
            "reference", 1 if reference is None else reference, 1, len(grouped.labels)
        )
    elif all(given is None for given in (groups, cut_probs, cut_values, reference)):
        grouped = ScoreGroups(np.zeros(len(cohort.data), int), ["All persons"])
    else:
        raise InputError(
            "`groups`, `cut_probs`, `cut_values` and `reference` need a `score`. Leave them out for the whole cohort."
        )
    group, labels = grouped.group, grouped.labels
    intervals, state = merge_near_ties(cohort.intervals), cohort.state
    times = sorted(arguments.distinct("times", times, cohort.entry_lag))
    settings = RiskSettings(
        score=score,
        sign=grouped.sign,
        groups=len(labels),
        cut_probs=grouped.cut_probs,
        reference=reference,
        times=times,
        min_events=ranges.COUNT.check("min_events", min_events),
        min_at_risk=ranges.COUNT.check("min_at_risk", min_at_risk),
        competing=cohort.has_competing,
        index=cohort.index,
        origin=cohort.entry_lag,
        delayed_entry=bool((intervals[0] > cohort.entry_lag + TOLERANCE).any()),
        censoring=chosen_censoring(censoring, cohort, times[-1]),
        event_labels=cohort.event_labels,
    )
    if small := [label for label, size in zip(labels, np.bincount(group), strict=True) if size < min_at_risk]:
        warn(
            f"The group {arguments.quoted(small)} has fewer persons than `min_at_risk` ({min_at_risk}), so its risks "
            "and all case shares are missing. Use larger groups."
        )
    parts = [
        _one_group(intervals[:, group == k], state[group == k], settings) for k in range(settings.groups)
    ]
    risks, lost, curves = (
        pd.concat(tables, keys=range(1, len(parts) + 1), names=["group", None])
        .reset_index(0)
        .reset_index(drop=True)
        for tables in zip(*parts, strict=True)
    )
    for table in (risks, lost):
        table.insert(1, "label", np.repeat(labels, len(settings.times)).tolist())
    if settings.censoring == CONDITIONAL:
        adjusted = adjusted_risks(cohort, group, risks)
        if score is None:
            risks = risks.assign(**adjusted, **risks[adjusted.columns].add_prefix("unadjusted_"))
        else:
            risks = risks.assign(**adjusted.add_prefix("adjusted_"))
    values = None if score is None else cohort.data[score].to_numpy()
    return CumulativeRisk(
        risks.assign(**compare_risks(risks, settings.groups, settings.reference)),
        _test(intervals, state, group, settings.groups),
        curves,
        lost.assign(**compare_time_lost(lost, settings.groups, settings.reference)),
        settings,
        life_table(intervals, state, group, values, times=[settings.origin, *settings.times]),
    )
