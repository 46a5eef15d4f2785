"""The smooth calibration curve: observed risk as a function of predicted risk (Austin et al. 2020).

A Cox model of the windows on a three-knot spline of log(-log(1 - risk)) gives the hazard of T2. With competing
events a second such model gives theirs, and the two combine into a cumulative incidence. With incident and
prevalent persons each has its own baseline, and a logistic model on the same spline mixes the two.
Under conditional censoring, the curve is a logistic model of the fractions of a case on a spline of logit(risk).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from prsladder.assess.predictions import log_cumulative_hazard, logit
from prsladder.assess.samples import ConditionalSample, HorizonOutcomes, Sample
from prsladder.models.windows import relative_hazard
from prsladder.survival.censoring import COMPETING, EVENT
from prsladder.survival.compiled import Floats, Integers, combine
from prsladder.survival.counts import Counts
from prsladder.survival.cox import CoxData, CoxFailure
from prsladder.survival.incidence import cumulative_incidence
from prsladder.survival.logistic import LogisticFit, expit, fit_logistic
from prsladder.survival.quantiles import quantiles
from prsladder.survival.risk_sets import Order, RiskSets, Sets
from prsladder.survival.splines import truncated_basis

NO_CONVERGENCE = "its fit does not converge, for too few events"
_TIED = "too many persons share a predicted risk"
_CALIBRATED = [np.array([1.0, 0.0]), np.zeros(2)]  # per cause, the coefficients of the unscaled spline


class NoCurve(Exception):
    """The risks or the outcomes cannot carry a curve. The message says why."""


def _knots(x: Floats, counts: Counts, order: Integers) -> Floats:
    knots = quantiles(x, [0.1, 0.5, 0.9], counts, order)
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


@dataclass(frozen=True, eq=False)
class _Hazard:
    coefficients: Floats
    means: Floats
    baseline: Floats  # cumulative, on the axis that the causes share

    def relative(self, basis: Floats) -> Floats:
        return relative_hazard(_linear(basis, self.coefficients) - (self.means * self.coefficients).sum())


@dataclass(frozen=True, eq=False)
class CoxCurve:
    knots: Floats
    hazards: list[_Hazard]  # per cause
    strata: Sequence[Integers]  # the first and the last point of each on the axis
    mixture: Floats | None  # the logistic model of being prevalent

    @property
    def span(self) -> float:
        return self.knots[2] - self.knots[0]

    def at(self, x: Floats) -> Floats:
        """The observed risk at the transformed risks `x`."""
        basis, baselines = truncated_basis(x, self.knots), [hazard.baseline for hazard in self.hazards]
        relatives = [hazard.relative(basis) for hazard in self.hazards]
        if len(self.hazards) == 1:
            risks = [-np.expm1(-np.diff(baselines[0][ends]) * relatives[0]) for ends in self.strata]
        else:
            windows = [np.repeat(ends.astype(np.uint32), len(x)).reshape(2, -1) for ends in self.strata]
            risks = [
                cumulative_incidence(baselines[0], baselines[1], w[0], w[1:], *relatives)[0] for w in windows
            ]
        if self.mixture is None:
            return risks[0]
        return risks[0] + expit(_linear(_with_intercept(basis), self.mixture)) * (risks[1] - risks[0])


class CoxSmoother:
    """What the curves of all models share on one sample. Arrays cover its persons, in the order of `persons`."""

    transform = staticmethod(log_cumulative_hazard)

    def __init__(self, sample: Sample) -> None:
        outcomes, self.all_counts = sample.outcomes, sample.counts
        found = [
            sample.risk_sets(f"curve {cause}", partial(_windows, cause=cause)) for cause in (EVENT, COMPETING)
        ]
        self.persons, self.counts = found[0].persons.astype(np.int64), found[0].counts
        self.prevalent = outcomes.stratum[self.persons].astype(float)
        rows = np.arange(len(self.persons), dtype=np.uint32)
        self.causes: list[Sets] = [sets._replace(persons=rows) for sets in found if len(sets.events)]
        # Both causes' event times on one axis, and the span of it that each stratum of the sample has.
        slots = [
            np.flatnonzero(np.bincount(outcomes.slot[self.persons[sets.events]])) for sets in self.causes
        ]
        axis = np.flatnonzero(np.bincount(np.concatenate(slots)))
        self.places, self.n_points = [np.searchsorted(axis, own) + 1 for own in slots], len(axis) + 1
        edges = np.searchsorted(axis, outcomes.bounds)
        self.strata = [edges[value : value + 2] for value in (0, 1) if (self.prevalent == value).any()]

    def fit(self, x: Floats, order: Integers, previous: CoxCurve | None) -> CoxCurve:
        """The curve for the transformed risks `x` of all persons. The fits start from those of `previous`."""
        knots = _knots(x, self.all_counts, order)
        basis, span = truncated_basis(x[self.persons], knots), knots[2] - knots[0]
        starts = (
            _CALIBRATED if previous is None else [h.coefficients / previous.span for h in previous.hazards]
        )
        hazards = [self._hazard(cause, basis, span * starts[cause]) for cause in range(len(self.causes))]
        if len(self.strata) == 1:
            return CoxCurve(knots, hazards, self.strata, None)
        start = None if previous is None else previous.mixture
        return CoxCurve(
            knots, hazards, self.strata, _logistic(basis, self.prevalent, self.counts, start).coefficients
        )

    def _hazard(self, cause: int, basis: Floats, start: Floats) -> _Hazard:
        data, steps = CoxData(self.causes[cause], basis), np.zeros(self.n_points)
        try:
            fit = data.fit(start=start)
        except CoxFailure as failure:
            if cause == 0:
                raise NoCurve(_TIED if failure.aliased else NO_CONVERGENCE) from None
            fit = data.at(np.zeros(len(basis)))  # a few competing events still give their baseline
        steps[self.places[cause]] = fit.efron_steps
        return _Hazard(fit.coefficients, data.means, np.cumsum(steps))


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
        self.all_counts, self.persons = sample.counts, np.flatnonzero(sample.counts)
        self.counts, self.fractions = sample.counts[self.persons], sample.case_fractions[self.persons]

    def fit(self, x: Floats, order: Integers, previous: Any) -> LogisticCurve:
        knots = _knots(x, self.all_counts, order)
        calibrated = np.array([knots[0], knots[2] - knots[0], 0])
        fit = _logistic(truncated_basis(x[self.persons], knots), self.fractions, self.counts, calibrated)
        if not fit.converged:
            raise NoCurve(NO_CONVERGENCE)
        return LogisticCurve(knots, fit.coefficients)


def _logistic(basis: Floats, outcome: Floats, counts: Counts, start: Floats | None) -> LogisticFit:
    if (fit := fit_logistic(_with_intercept(basis), outcome, counts, start)) is None:
        raise NoCurve(_TIED)
    return fit


def smoother_of(sample: Sample) -> Any:
    return LogisticSmoother(sample) if isinstance(sample, ConditionalSample) else CoxSmoother(sample)
