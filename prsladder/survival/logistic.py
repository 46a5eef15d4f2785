"""Weighted logistic regression, by the iteration and the stopping rule of R's ``glm``."""

import math
from dataclasses import dataclass

import numpy as np

from prsladder.survival.compiled import Floats, combine, dot, exp, factorize, gram, kernel, solve

_MAX_ITERATIONS = 25
_SATURATED = 30.0  # beyond this logit, glm holds a probability just off 0 or 1


@dataclass(frozen=True)
class LogisticFit:
    """Under separation the fit stops unconverged, with large coefficients that still rank persons."""

    coefficients: Floats
    converged: bool


@kernel
def expit(logits: Floats) -> Floats:
    out = np.empty(len(logits))
    for i in range(len(logits)):
        out[i] = 1 / (1 + exp(-logits[i]))
    return out


@kernel
def _iterate(matrix: Floats, outcome: Floats, weights: Floats, coefficients: Floats, warm: bool) -> int:
    """Iteratively reweighted least squares. Gives 1 on convergence, 0 without, -1 for an aliased column."""
    p, n = matrix.shape
    columns, right, step = np.empty(p, np.int64), np.empty(p), np.empty(p)
    logit, variance, response = np.empty(n), np.empty(n), np.empty(n)
    for j in range(p):
        columns[j] = j
    for i in range(n):
        logit[i] = math.log(3.0) * (2 * outcome[i] - 1)
    for iteration in range(_MAX_ITERATIONS):
        on_model = warm or iteration > 0
        if on_model:
            combine(matrix, columns, coefficients, logit)
        for i in range(n):
            held = logit[i] if abs(logit[i]) <= _SATURATED else math.copysign(36.04365338911715, logit[i])
            odds = exp(held)
            against = 1 / (1 + odds)
            variance[i] = weights[i] * odds * against * against
            response[i] = weights[i] * (outcome[i] - odds * against) + variance[i] * logit[i] * (not on_model)
        information = gram(matrix, columns, variance)
        if factorize(information, information.copy()) >= 0:
            return 0 if iteration else -1
        for j in range(p):
            right[j] = dot(matrix[j], response)
        solve(information, right, step)
        for j in range(p):
            coefficients[j] += step[j]
        # The fall in deviance that this step brings is about step'score; the next step is its square.
        if on_model and dot(step, right) < 1e-9 * (dot(variance, np.ones(n)) + 0.1):
            return 1
    return 0


def fit_logistic(
    matrix: Floats, outcome: Floats, weights: Floats, start: Floats | None = None
) -> LogisticFit | None:
    """Fit `outcome` (0.0 or 1.0) on `matrix` (terms by persons, the intercept among them).

    None means an aliased column. A `start` near the answer saves iterations.
    """
    coefficients = np.zeros(len(matrix)) if start is None else start.copy()
    status = _iterate(matrix, outcome, weights, coefficients, start is not None)
    if status < 1 and start is not None:
        return fit_logistic(matrix, outcome, weights)
    return None if status < 0 else LogisticFit(coefficients, status == 1)
