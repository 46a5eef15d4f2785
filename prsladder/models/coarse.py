"""Baselines, limits and knots made coarse enough to leave a biobank."""

from dataclasses import replace

import numpy as np

from prsladder.errors import DataError
from prsladder.models.fitting import Fitter
from prsladder.models.model import LIMIT_PERSONS, Baseline
from prsladder.models.terms import Term
from prsladder.survival.compiled import Floats
from prsladder.survival.splines import Spline
from prsladder.survival.times import TOLERANCE

_LONG_FOLLOW_UP = 100  # in whole units of time; past it, half a unit is too little to matter


def _round_up(times: Floats, decimals: int) -> Floats:
    return np.round(np.ceil((times - TOLERANCE) * 10.0**decimals) / 10.0**decimals, decimals) + 0.0


def coarse_limits(fitter: Fitter, outside: int, decimals: int | None) -> Floats:
    """Per stratum, the follow-up limits, rounded inwards. An entry that many share, as the lag, stays."""
    limits = np.array(fitter.limits(np.ones(len(fitter.state)), outside))
    if decimals is not None:
        shared = limits[:, 0] == fitter.intervals[0].min()
        limits[:, 0] = np.where(shared, limits[:, 0], _round_up(limits[:, 0], decimals))
        limits[:, 1] = -_round_up(-limits[:, 1], decimals)
    return limits


def events_for_a_knot(times: Floats, least: int) -> float:
    """How many events must share a time for a knot to lie on it. Infinite unless the event `times` are coarse."""
    if (np.abs(times - times.round()) < TOLERANCE).all() and times.max() < _LONG_FOLLOW_UP:
        return 1
    many, tied = max(least, LIMIT_PERSONS), np.unique(times, return_counts=True)[1]
    return many if 2 * tied[tied >= many].sum() > len(times) else np.inf


def merged_baseline(
    name: str,
    baseline: Baseline,
    deaths: Floats,
    limits: Floats,
    least: int,
    decimals: int | None,
    held_by: float,
) -> Baseline:
    """Steps of at least `least` events.

    `deaths` is the running count of events at the times of `baseline`. A step ends on its last time if `held_by`
    events share that time, and otherwise midway to the next.
    """
    lower, upper = limits
    first, last = np.searchsorted(baseline.time, limits + TOLERANCE, side="right")
    times, totals = baseline.time[first:last], deaths[first:last] - deaths[first - 1]
    if not len(times) or totals[-1] < least:
        raise DataError(
            f"The model {name} has fewer than {least} events between its follow-up limits, too few to export. "
            "An export needs a larger cohort, or a smaller `min_cell_count`."
        )
    if decimals is None:
        ends = np.where(
            np.diff(totals, prepend=0) >= held_by, times, np.append((times[:-1] + times[1:]) / 2, upper)
        )
    else:
        ends = _round_up(times, decimals)
        closes = np.append(ends[:-1] < ends[1:], True)
        ends, totals = ends[closes], totals[closes]
    following = np.searchsorted(totals, totals + least).tolist()
    steps = [int(np.searchsorted(totals, least))]
    while following[steps[-1]] < len(totals):
        steps.append(following[steps[-1]])
    return baseline_on_knots(baseline, np.array([lower, *ends[steps[:-1]], upper]))


def baseline_on_knots(baseline: Baseline, knots: Floats) -> Baseline:
    """A fitted baseline read at `knots`, of which the first and last become its follow-up limits."""
    efron, breslow = baseline.at(knots + TOLERANCE), baseline.at(knots + TOLERANCE, "breslow")
    return Baseline(knots, efron - efron[0], breslow - breslow[0], float(knots[0]), float(knots[-1]))


def rounded_term(term: Term, decimals: int | None) -> Term:
    """With knots rounded to `decimals`, or finer where that would move one by a twentieth of a gap."""
    if term.spline is None or decimals is None:
        return term
    needed = int(np.ceil(-np.log10(np.diff(term.spline.knots).min() / 10)))
    return replace(term, spline=Spline.like_r(np.round(term.spline.knots, max(decimals, needed))))
