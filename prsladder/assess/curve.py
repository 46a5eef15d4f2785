"""The smooth calibration curve: observed risk as a function of predicted risk (Austin et al. 2020).

A Cox model of the windows on a three-knot spline of log(-log(1 - risk)) gives the hazard of T2. With competing
events a second such model gives theirs, and the two combine into a cumulative incidence. With incident and
prevalent persons each has its own baseline, and a logistic model on the same spline mixes the two.
"""

from functools import partial

import numpy as np

from prsladder.assess.scene import Horizon, Sample
from prsladder.survival.censoring import COMPETING, EVENT
from prsladder.survival.compiled import Floats, Integers, combine
from prsladder.survival.cox import CoxData
from prsladder.survival.incidence import cumulative_incidence
from prsladder.survival.logistic import expit, fit_logistic
from prsladder.survival.quantiles import quantiles
from prsladder.survival.risk_sets import Order, RiskSets, Sets
from prsladder.survival.splines import truncated_basis


def transformed(risk: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(-np.log1p(-risk))


def _windows(outcomes: Horizon, cause: int) -> RiskSets:
    order = outcomes.remember(
        "order", lambda: Order.of((np.zeros(len(outcomes.time)), outcomes.time), outcomes.stratum)
    )
    return RiskSets(order, outcomes.state == cause)


def _linear(matrix: Floats, coefficients: Floats) -> Floats:
    values = np.empty(matrix.shape[1])
    combine(matrix, np.arange(len(matrix)), coefficients, values)
    return values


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
        self.spans = [edges[value : value + 2] for value in (0, 1) if (self.prevalent == value).any()]

    def _hazard(self, cause: int, basis: Floats, start: Floats) -> tuple[Floats, Floats]:
        """A cause's cumulative baseline on the common axis, and the relative hazards."""
        data = CoxData(self.causes[cause], basis)
        fit, steps = data.fit(start=start), np.zeros(self.n_points)
        steps[self.places[cause]] = fit.efron_steps
        predictor = _linear(basis, fit.coefficients) - (data.means * fit.coefficients).sum()
        return np.cumsum(steps), np.exp(np.minimum(predictor, 60))

    def _mixture(self, basis: Floats, risks: list[Floats]) -> Floats | None:
        matrix = np.concatenate([np.ones((1, basis.shape[1])), basis])
        fit = fit_logistic(matrix[:, : len(self.persons)].copy(), self.prevalent, self.counts)
        return (
            None
            if fit is None
            else risks[0] + expit(_linear(matrix, fit.coefficients)) * (risks[1] - risks[0])
        )

    def observed(self, x: Floats, order: Integers, grid: Floats) -> Floats | None:
        """The observed risk at each person's transformed risk `x`, and then at the points of `grid`.

        None where the risks cannot carry a curve. Raises `CoxFailure` where a fit fails.
        """
        values = np.concatenate([x[self.persons], grid])
        if not np.isfinite(values).all():
            return None
        knots = quantiles(x, [0.1, 0.5, 0.9], self.all_counts, order)
        if not knots[0] < knots[1] < knots[2]:
            return None
        basis = truncated_basis(values, knots)
        baseline, relative = self._hazard(
            0, basis, np.array([knots[2] - knots[0], 0])
        )  # start: well calibrated
        if len(self.causes) == 1:
            risks = [-np.expm1((baseline[first] - baseline[last]) * relative) for first, last in self.spans]
        else:
            other, other_relative = self._hazard(1, basis, np.zeros(2))
            windows = [np.repeat(span.astype(np.uint32), len(values)).reshape(2, -1) for span in self.spans]
            risks = [
                cumulative_incidence(baseline, other, w[0], w[1:], relative, other_relative)[0]
                for w in windows
            ]
        return risks[0] if len(risks) == 1 else self._mixture(basis, risks)
