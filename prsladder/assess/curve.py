"""The smooth calibration curve: observed risk as a function of predicted risk (Austin et al. 2020).

A Cox model of the windows on a three-knot spline of log(-log(1 - risk)) gives the hazard of T2. With competing
events a second such model gives theirs, and the two combine into a cumulative incidence. With incident and
prevalent persons each has its own baseline, and a logistic model on the same spline mixes the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prsladder.assess.samples import HorizonOutcomes, Sample
from prsladder.models.windows import relative_hazard
from prsladder.survival.censoring import COMPETING, EVENT
from prsladder.survival.compiled import Floats, Integers, combine
from prsladder.survival.cox import CoxData
from prsladder.survival.incidence import cumulative_incidence
from prsladder.survival.logistic import expit, fit_logistic
from prsladder.survival.quantiles import quantiles
from prsladder.survival.risk_sets import Order, RiskSets, Sets
from prsladder.survival.splines import truncated_basis

_CALIBRATED = [np.array([1.0, 0.0]), np.zeros(2)]  # per cause, the coefficients of the unscaled spline


def transformed(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(-np.log1p(-risk))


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
class CalibrationCurve:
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


class Smoother:
    """What the curves of all models share on one sample. Arrays cover its persons, in the order of `persons`."""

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

    def fit(self, x: Floats, order: Integers, previous: CalibrationCurve | None) -> CalibrationCurve | None:
        """The curve for the transformed risks `x` of all persons. The fits start from those of `previous`.

        None where the risks cannot carry a curve. Raises `CoxFailure` where a fit fails.
        """
        values = x[self.persons]
        if not np.isfinite(values).all():
            return None
        knots = quantiles(x, [0.1, 0.5, 0.9], self.all_counts, order)
        if not knots[0] < knots[1] < knots[2]:
            return None
        basis, span = truncated_basis(values, knots), knots[2] - knots[0]
        starts = (
            _CALIBRATED
            if previous is None
            else [hazard.coefficients / previous.span for hazard in previous.hazards]
        )
        hazards = [self._hazard(cause, basis, span * starts[cause]) for cause in range(len(self.causes))]
        if len(self.strata) == 1:
            return CalibrationCurve(knots, hazards, self.strata, None)
        mixture = fit_logistic(
            _with_intercept(basis),
            self.prevalent,
            self.counts,
            None if previous is None else previous.mixture,
        )
        return (
            None if mixture is None else CalibrationCurve(knots, hazards, self.strata, mixture.coefficients)
        )

    def _hazard(self, cause: int, basis: Floats, start: Floats) -> _Hazard:
        data = CoxData(self.causes[cause], basis)
        fit, steps = data.fit(start=start), np.zeros(self.n_points)
        steps[self.places[cause]] = fit.efron_steps
        return _Hazard(fit.coefficients, data.means, np.cumsum(steps))
