"""The smooth calibration curve: observed risk as a function of predicted risk (Austin et al. 2020).

A Cox model of the windows on a three-knot spline of log(-log(1 - risk)) gives the hazard of T2. With competing
events a second such model gives theirs, and the two combine into a cumulative incidence. With incident and
prevalent persons each has its own baseline, and a logistic model on the same spline mixes the two.
Under conditional censoring, the curve is a logistic model of the fractions of a case on a spline of logit(risk).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from prsladder.assess.predictions import log_cumulative_hazard, logit
from prsladder.assess.samples import ConditionalSample, HorizonOutcomes, Sample
from prsladder.models.windows import relative_hazard
from prsladder.survival.censoring import COMPETING, EVENT
from prsladder.survival.compiled import Floats, Integers, combine, kernel
from prsladder.survival.counts import Counts
from prsladder.survival.cox import CoxFailure
from prsladder.survival.incidence import cumulative_incidence
from prsladder.survival.logistic import LogisticFit, expit, fit_logistic
from prsladder.survival.quantiles import order_statistics
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.small_cox import SmallCox
from prsladder.survival.splines import truncated_basis

NO_CONVERGENCE = "its fit does not converge, for too few events"
_TIED = "too many persons share a predicted risk"
_RUNS = 1024


class NoCurve(Exception):
    """The risks or the outcomes cannot carry a curve. The message says why."""


class _Knots:
    """The 10th, 50th and 90th percentiles of a sample, with what all models share worked out once."""

    def __init__(self, sample: Sample) -> None:
        ranks = 1 + (sample.n - 1) * np.array([0.1, 0.5, 0.9])
        self.counts, self.parts = sample.counts, ranks % 1
        self.ranks = np.column_stack([np.floor(ranks), np.ceil(ranks)]).ravel()

    def __call__(self, x: Floats, order: Integers) -> Floats:
        neighbours = order_statistics(x, order, self.counts, self.ranks)
        knots = neighbours[::2] + self.parts * (neighbours[1::2] - neighbours[::2])
        if not knots[0] < knots[1] < knots[2]:
            raise NoCurve(_TIED)
        return knots


def _windows(outcomes: HorizonOutcomes, cause: int) -> RiskSets:
    order = outcomes.cached(
        "order", lambda: Order.of((np.zeros(len(outcomes.time)), outcomes.time), outcomes.stratum)
    )
    return RiskSets(order, outcomes.state == cause)


def _linear(matrix: Floats, coefficients: Floats) -> Floats:
    values = np.empty(matrix.shape[1])
    combine(matrix, np.arange(len(matrix)), coefficients, values)
    return values


def _with_intercept(basis: Floats) -> Floats:
    return np.concatenate([np.ones((1, basis.shape[1])), basis])


@kernel
def _fewer_steps(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Two cumulative hazards on one axis, with runs of small steps merged. No risk moves by more than about 1e-7.

    Within a run the second cause stays at its mean over the steps of the first.
    """
    x, y = np.empty(2 * len(first)), np.empty(2 * len(first))
    small, begin, area, n = (first[-1] - first[0] + second[-1] - second[0]) / _RUNS, 0, 0.0, 1
    x[0], y[0] = first[0], second[0]
    for k in range(1, len(first)):
        area += (first[k] - first[k - 1]) * (second[k] + second[k - 1]) / 2
        if k + 1 < len(first) and first[k + 1] - first[begin] + second[k + 1] - second[begin] <= small:
            continue
        if k > begin + 1 and first[k] > first[begin]:
            mean = min(max(area / (first[k] - first[begin]), second[begin]), second[k])
            x[n], x[n + 1], y[n], y[n + 1], n = first[begin], first[k], mean, mean, n + 2
        x[n], y[n], n, begin, area = first[k], second[k], n + 1, k, 0.0
    return x[:n], y[:n]


@dataclass(frozen=True, eq=False)
class CoxCurve:
    knots: Floats
    coefficients: list[Floats]  # per cause
    baselines: list[list[Floats]]  # per stratum and cause: cumulative, on an axis that the causes share
    mixture: Floats | None  # the logistic model of being prevalent

    def at(self, x: Floats) -> Floats:
        """The observed risk at the transformed risks `x`."""
        basis = truncated_basis(x, self.knots)
        relatives = [relative_hazard(_linear(basis, each)) for each in self.coefficients]
        risks = [_final_risk(baselines, relatives) for baselines in self.baselines]
        if self.mixture is None:
            return risks[0]
        return risks[0] + expit(_linear(_with_intercept(basis), self.mixture)) * (risks[1] - risks[0])


def _final_risk(baselines: list[Floats], relatives: list[Floats]) -> Floats:
    if len(baselines) == 1:
        return -np.expm1((baselines[0][0] - baselines[0][-1]) * relatives[0])
    x, y = _fewer_steps(*baselines)
    start = np.zeros(len(relatives[0]), np.uint32)
    return cumulative_incidence(x, y, start, start[None] + np.uint32(len(x) - 1), *relatives)[0]


class CoxSmoother:
    """What the curves of all models share on one sample. Arrays cover its persons, in the order of `persons`."""

    transform = staticmethod(log_cumulative_hazard)

    def __init__(self, sample: Sample) -> None:
        outcomes, self.knots = sample.outcomes, _Knots(sample)
        causes = (EVENT, COMPETING) if sample.state_counts[COMPETING] else (EVENT,)
        found = [sample.risk_sets(f"curve {cause}", partial(_windows, cause=cause)) for cause in causes]
        self.persons, self.counts = found[0].persons.astype(np.int64), found[0].counts
        self.prevalent = outcomes.stratum.take(self.persons).astype(float)
        self.causes = [SmallCox(sets) for sets in found]
        # Both causes' event times on one axis, and the span of it that each stratum of the sample has.
        slots = [outcomes.slot.take(self.persons.take(cause.event_rows)) for cause in self.causes]
        has_event = np.zeros(outcomes.bounds[-1] + 1, np.int64)
        has_event[np.concatenate(slots) + 1] = 1
        point = has_event.cumsum()
        self.places, self.n_points = [point.take(own + 1) for own in slots], point[-1] + 1
        edges, present = point[outcomes.bounds], [not self.prevalent.all(), self.prevalent.any()]
        self.strata = [slice(edges[value], edges[value + 1] + 1) for value in (0, 1) if present[value]]

    def fit(self, x: Floats, order: Integers, like: CoxCurve | None) -> CoxCurve:
        """The curve for the transformed risks `x` of all persons. The fits start from those of `like`."""
        knots = self.knots(x, order)
        basis, span = truncated_basis(x.take(self.persons), knots), knots[2] - knots[0]
        starts = [np.array([span, 0]), np.zeros(2)]  # a calibrated model, which is blind to competing events
        if like is not None:
            starts[: len(like.coefficients)] = [
                each * (span / (like.knots[2] - like.knots[0])) for each in like.coefficients
            ]
        fits = [self._hazard(cause, basis, starts[cause]) for cause in range(len(self.causes))]
        mixture = None
        if len(self.strata) > 1:
            mixture = _logistic(
                basis, self.prevalent, self.counts, like.mixture if like else None
            ).coefficients
        baselines = [[baseline[stratum] for _, baseline in fits] for stratum in self.strata]
        return CoxCurve(knots, [coefficients for coefficients, _ in fits], baselines, mixture)

    def _hazard(self, cause: int, basis: Floats, start: Floats) -> tuple[Floats, Floats]:
        """The coefficients and the cumulative baseline."""
        model, on_axis = self.causes[cause], np.zeros(self.n_points)
        try:
            coefficients, steps = model.fit(basis, start)
        except CoxFailure as failure:
            if cause == 0:
                raise NoCurve(_TIED if failure.aliased else NO_CONVERGENCE) from None
            coefficients, steps = (
                np.zeros(2),
                model.null_steps(),
            )  # a few competing events still give a baseline
        on_axis[self.places[cause]] = steps
        return coefficients, on_axis.cumsum()


@dataclass(frozen=True, eq=False)
class LogisticCurve:
    knots: Floats
    coefficients: Floats

    def at(self, x: Floats) -> Floats:
        return expit(_linear(_with_intercept(truncated_basis(x, self.knots)), self.coefficients))


class LogisticSmoother:
    """The counterpart of `CoxSmoother` under conditional censoring."""

    transform = staticmethod(logit)

    def __init__(self, sample: ConditionalSample) -> None:
        self.knots, self.persons = _Knots(sample), np.flatnonzero(sample.counts)
        self.counts, self.fractions = sample.counts[self.persons], sample.case_fractions[self.persons]

    def fit(self, x: Floats, order: Integers, like: LogisticCurve | None) -> LogisticCurve:
        knots = self.knots(x, order)
        start = np.array([knots[0], knots[2] - knots[0], 0]) if like is None else like.coefficients
        fit = _logistic(truncated_basis(x.take(self.persons), knots), self.fractions, self.counts, start)
        if not fit.converged:
            raise NoCurve(NO_CONVERGENCE)
        return LogisticCurve(knots, fit.coefficients)


def _logistic(basis: Floats, outcome: Floats, counts: Counts, start: Floats | None) -> LogisticFit:
    if (fit := fit_logistic(_with_intercept(basis), outcome, counts, start)) is None:
        raise NoCurve(_TIED)
    return fit


def smoother_of(sample: Sample) -> Any:
    return LogisticSmoother(sample) if isinstance(sample, ConditionalSample) else CoxSmoother(sample)
