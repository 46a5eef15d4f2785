"""Smooth risk curves of score groups, from a Poisson model of each cause's hazard on time and the score.

The model is fitted to a life table (Holford 1980), and has so few parameters that no part of a curve follows
a single event.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtri

from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.splines import truncated_basis
from prsladder.survival.times import TOLERANCE

INTERVALS, BANDS = 40, 20
EVENTS_PER_PARAMETER = 20
RISK_OF_COUNT = {"n_events": "risk", "n_competing": "competing_risk"}
# What each further parameter is spent on, after the intercept and the slope of the score.
_FURTHER_TERMS = ("time", "time", "score", "score by time", "time", "score", "time", "time")
_RIDGE = 1e-6  # keeps the fit finite where terms are collinear, or a band has no event


def _bands(score: Floats | None, group: Integers) -> Integers:
    """Each person's band, from 0: the score's twentieths, cut again where a group ends."""
    if score is None:
        return np.zeros(len(group), int)
    cuts = np.sort(score)[np.arange(1, BANDS) * len(score) // BANDS]
    band = np.searchsorted(cuts, score) + group  # both rise with the score
    return (np.cumsum(np.bincount(band) > 0) - 1)[band]


def life_table(
    intervals: Floats, state: Integers, group: Integers, score: Floats | None, *, times: Sequence[float]
) -> pd.DataFrame:
    """Person-time and events by band of the score and interval of time, from the first of `times` to the last."""
    edges = np.union1d(np.linspace(times[0], times[-1], INTERVALS + 1).round(10), np.round(times, 10))
    band = _bands(score, group)
    n_bands, width = band.max() + 1, len(edges) + 1

    def per_cell(cell: Integers, weights: Floats | None = None) -> np.ndarray:
        return np.bincount(cell, weights, n_bands * width).reshape(n_bands, width)

    def time_spent_before(time: Floats, cell: Integers) -> Floats:
        """Per band and edge, the sum of min(time, edge)."""
        passed, total = per_cell(cell).cumsum(axis=1), per_cell(cell, time).cumsum(axis=1)
        return total[:, :-1] + edges * (passed[:, -1:] - passed[:, :-1])

    entry, exit = intervals
    entered, left = (band * width + np.searchsorted(edges + TOLERANCE, time) for time in intervals)
    person_time = np.diff(time_spent_before(exit, left) - time_spent_before(entry, entered))
    sizes = np.bincount(band)
    group_of_band = np.bincount(band, group) / sizes
    return pd.DataFrame(
        {
            "group": np.repeat(group_of_band.round().astype(int) + 1, len(edges) - 1),
            "band": np.repeat(np.arange(n_bands) + 1, len(edges) - 1),
            "n": np.repeat(sizes, len(edges) - 1),
            "start": np.tile(edges[:-1], n_bands),
            "end": np.tile(edges[1:], n_bands),
            "person_time": np.where(person_time > TOLERANCE, person_time, 0).ravel(),
            "n_events": per_cell(left[state == 1])[:, 1:-1].ravel(),
            "n_competing": per_cell(left[state == 2])[:, 1:-1].ravel(),
        }
    )


def _normal_scores(sizes: Floats) -> Floats:
    """Each band's mean in a normal distribution, so that only the score's ranks matter."""
    density = np.exp(-(ndtri(np.append(0, np.cumsum(sizes)) / sizes.sum()) ** 2) / 2) / np.sqrt(2 * np.pi)
    return -np.diff(density) / (sizes / sizes.sum())


def _spline(values: Floats, events: Floats, df: int) -> list[Floats]:
    """A natural spline of rising `values`, with about as many events between any two of its knots."""
    if df == 0 or len(values) == 1:
        return []
    shares = np.linspace(0.05, 0.95, df + 1)
    knots = np.unique(values[np.searchsorted(np.cumsum(events), shares * events.sum())])
    return list(truncated_basis(values, knots)) if len(knots) > 2 else [values]


def _fit_poisson(matrix: Floats, events: Floats, person_time: Floats) -> Floats:
    """The rate of each row, by Newton's method with step halving. The first column is the intercept."""

    def loglik(beta: Floats) -> float:
        log_rate = np.minimum(matrix @ beta, 60)
        return float(events @ log_rate - person_time @ np.exp(log_rate) - _RIDGE * beta[1:] @ beta[1:] / 2)

    penalty = _RIDGE * np.diag(np.arange(matrix.shape[1]) > 0)
    beta = np.zeros(matrix.shape[1])
    beta[0] = np.log(events.sum() / person_time.sum())
    for _ in range(100):
        expected = person_time * np.exp(np.minimum(matrix @ beta, 60))
        gradient = matrix.T @ (events - expected) - penalty @ beta
        step = np.linalg.solve(matrix.T * expected @ matrix + penalty, gradient)
        if gradient @ step < 1e-10:
            break
        while loglik(beta + step) < loglik(beta):
            step /= 2
        beta = beta + step
    return np.exp(np.minimum(matrix @ beta, 60))


def _hazards(events: Floats, person_time: Floats, score: Floats, time: Floats, parameters: int) -> Floats:
    """Bands by intervals. Where nobody is at risk the hazard is 0, as in the Kaplan-Meier estimate."""
    has_score = len(score) > 1
    further = [term for term in _FURTHER_TERMS if has_score or term == "time"]
    further = further[: max(parameters - 1 - has_score, 0)]
    terms = [np.ones(1), *_spline(time, events.sum(axis=0), further.count("time"))]
    terms += [column[:, None] for column in _spline(score, events.sum(axis=1), 1 + further.count("score"))]
    if "score by time" in further:
        terms.append(np.outer(score, time))
    matrix = np.column_stack([np.broadcast_to(term, events.shape).ravel() for term in terms])
    rates = _fit_poisson(matrix, events.ravel(), person_time.ravel())
    return rates.reshape(events.shape) * person_time.any(axis=0)


def smooth_risks(table: pd.DataFrame, min_events: int = 1) -> pd.DataFrame:
    """Each group's mean risk at the edges of a `life_table`, in `risk` and `competing_risk`.

    A cause has one parameter for each `2 * min_events` of its events, and for no fewer than 20. With fewer
    than `min_events` it has no curve, and censors the other cause.
    """
    bands = table.drop_duplicates("band")
    edges = np.append(table["start"].iloc[0], table["end"].unique())
    sizes, widths = bands["n"].to_numpy(float), np.diff(edges)
    score, time = _normal_scores(sizes), np.log([(a + b) / 2 - edges[0] for a, b in pairwise(edges)])
    person_time = table["person_time"].to_numpy().reshape(len(bands), -1)
    steps = {}
    for count, risk in RISK_OF_COUNT.items():
        events = table[count].to_numpy(float).reshape(person_time.shape)
        if events.sum() >= max(min_events, 1):
            parameters = int(events.sum()) // max(EVENTS_PER_PARAMETER, 2 * min_events)
            steps[risk] = _hazards(events, person_time, score, time, parameters) * widths
    either = sum(steps.values(), np.zeros(person_time.shape))
    leaving = np.exp(either - either.cumsum(axis=1)) * -np.expm1(-either)
    groups, group = np.unique(bands["group"], return_inverse=True)
    shares = (group == np.arange(len(groups))[:, None]) * sizes / np.bincount(group, sizes)[:, None]
    curves = {"group": np.repeat(groups, len(edges)), "time": np.tile(edges, len(groups))}
    for risk, step in steps.items():
        incidence = np.cumsum(leaving * step / np.where(either > 0, either, 1), axis=1)
        curves[risk] = np.pad(shares @ incidence, ((0, 0), (1, 0))).ravel()
    return pd.DataFrame(curves).reindex(columns=["group", "time", *RISK_OF_COUNT.values()])
