"""The exact Cox estimate of one further term, for each of many candidates, from one fit without them.

Such a fit differs little from the base fit. So the base information, bordered with the candidate's row, serves for
all Newton steps, and the candidate's variance needs no p by p matrix either: a few products with the information
correct the variance that the bordered matrix gives.
"""

import copy

import numpy as np

from prsladder.survival.compiled import Floats, dot
from prsladder.survival.cox import CoxFailure, CoxFit
from prsladder.survival.likelihood import efron_moments, expect, sum_term

_ALIASED = 1e-9  # share of a candidate's information that the base terms must leave
_PRECISION = 1e-8  # relative, of the variance
_MAX_CORRECTIONS = 8


def information_with(fit: CoxFit, matrix: Floats, term: Floats) -> Floats:
    """The information between each row of `matrix` and `term`, at the coefficients of `fit`."""
    sets, state = fit.data.sets, fit.state
    plain, mixed, squared = efron_moments(sets, state)
    (at_risk, dying), at_means = np.empty((2, len(plain))), np.empty(len(term))
    sum_term(sets, term, state, at_risk, dying)
    expect(sets, state, at_risk * plain - dying * mixed, at_risk * mixed - dying * squared, at_means)
    return np.einsum("ji,i->j", matrix, term * state.expected - at_means)


class AddedTerm:
    """Fits one candidate after another in the same memory, so each thread needs its own."""

    def __init__(self, base: CoxFit) -> None:
        self.base, self.data = base, copy.copy(base.data)
        sets = base.data.sets
        self.data.matrix = np.concatenate([base.data.matrix[base.columns], np.empty((1, len(sets.persons)))])
        self.residual = -base.state.expected
        self.residual[sets.events] += sets.weights[sets.events]
        self.bordered = np.pad(base.information, (0, 1))
        self.covariance = base.covariance

    def fit(self, centred: Floats) -> CoxFit:
        """With a value per person, whose coefficient comes last. It holds until the next call.

        Raises `CoxFailure`.
        """
        base, matrix, bordered = self.base, self.data.matrix, self.bordered
        np.take(centred, base.data.sets.persons, out=matrix[-1], mode="clip")
        bordered[-1] = bordered[:, -1] = information_with(base, matrix, matrix[-1])
        on_base = self.covariance @ bordered[-1, :-1]
        left = bordered[-1, -1] - bordered[-1, :-1] @ on_base
        if not left > _ALIASED * bordered[-1, -1]:
            raise CoxFailure(True, [len(on_base)])
        step = dot(matrix[-1], self.residual) / left
        start, columns = np.append(base.coefficients - step * on_base, step), np.arange(len(matrix))
        near = CoxFit(self.data, columns, start, base.loglik, base.state, _information=bordered)
        return self.data.fit(columns, start, near)

    def variance(self, fit: CoxFit) -> float:
        """Of the last coefficient of the latest fit."""
        matrix, inverse = self.data.matrix, np.linalg.inv(self.bordered)
        unit, column = np.eye(len(matrix))[-1], inverse[-1].copy()
        for _ in range(_MAX_CORRECTIONS):
            misfit = unit - information_with(fit, matrix, np.einsum("ji,j->i", matrix, column))
            correction = inverse @ misfit
            if misfit @ correction < _PRECISION * column[-1]:
                return float(column[-1] + misfit @ (column + correction))
            column += correction
        return float(fit.covariance[-1, -1])
