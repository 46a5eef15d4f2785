"""Whether terms can be estimated, and why not in the user's words.

A term's name can hold a rare level, so every public wording names its variable instead.
"""

from collections.abc import Sequence

import numpy as np

from prsladder.arguments import quoted
from prsladder.cohort.build import Cohort
from prsladder.errors import DataError, FitError, InputError
from prsladder.models.terms import Term, variables_of
from prsladder.survival.compiled import Floats, factorize, gram
from prsladder.survival.cox import CoxFailure

MAX_TERMS = 300
_LEAST_UNEXPLAINED = 0.01  # of a score's variance, by the other terms: a variance inflation factor of 100
_BUILT_IN = {
    "age_t1": "the age at diagnosis",
    "t1_duration": "the time from diagnosis to entry",
    "t1_status": "being prevalent or incident",
}


def require_few_terms(terms: Sequence[Term]) -> None:
    if (total := sum(len(term.names) for term in terms)) > MAX_TERMS:
        largest = sorted(terms, key=lambda term: -len(term.names))[:3]
        factors = [term.variable for term in largest if term.levels and len(term.levels) > 2]
        remedy = f"Merge the levels of {quoted(factors)}, or use one as `strata`." if factors else ""
        limit = f"and the limit is {MAX_TERMS} terms. {remedy or 'Use fewer covariates.'}"
        raise InputError(f"The full model would have {total:,} coefficients, {limit}")


def require_estimable(cohort: Cohort, design: str, causes: Sequence[int]) -> None:
    if design != "t1" and cohort.index != "recruitment":
        raise InputError(
            f"The design '{design}' needs a cohort under the recruitment index. Use the design 't1'."
        )
    if design != "t1" and np.ptp(cohort.stratum) == 0:
        raise DataError(
            f"The design '{design}' needs incident and prevalent persons, but all have the same t1_status. "
            "Use the design 't1'."
        )
    if not (cohort.state == 1).any():
        raise DataError("The cohort has no events. Check the status column and `status_codes`.")
    if 2 in causes and not (cohort.state == 2).any():
        raise DataError(
            "The cohort has no competing events. Remove the role 'competing' from `status_codes`."
        )
    for name, levels in cohort.rules.levels.items():
        # Some level must then lack an event. Saying so now spares a matrix of persons by persons.
        if levels is not None and len(levels) > max((cohort.state == 1).sum(), 100):
            raise FitError(
                f"The covariate '{name}' has more levels than the cohort has events. "
                "Convert it if it holds numbers as text, or merge its levels."
            )
    if np.ptp(cohort.data["age_t1"].to_numpy()) == 0:
        raise DataError(
            "The cohort has only one distinct age at T1, so no age term can be fitted. Check the ages."
        )


def _in_words(variables: Sequence[str]) -> str:
    return " and ".join(_BUILT_IN.get(name, f"'{name}'") for name in dict.fromkeys(variables))


def _partners(correlation: Floats, term: int, among: np.ndarray) -> np.ndarray:
    """The terms that take a real part in the regression of one term on the others."""
    weights = np.abs(
        np.linalg.lstsq(correlation[np.ix_(among, among)], correlation[among, term], rcond=None)[0]
    )
    return among[weights > 0.05 * weights.max(initial=0)]


def require_distinct(terms: Sequence[Term], matrix: Floats, scores: Sequence[str]) -> None:
    """Refuse collinear terms, and a score that the other terms all but determine. It needs no fit."""
    variables, centred = np.array(variables_of(terms)), matrix - matrix.mean(axis=1, keepdims=True)
    # The terms that every model has come first, so that the blame falls on one that the user listed.
    order = np.argsort([name not in _BUILT_IN for name in variables], kind="stable")
    products, variables = gram(centred, order, np.ones(matrix.shape[1])), variables[order]
    spread = np.sqrt(np.diag(products))
    correlation = products / np.outer(*[np.where(spread > 0, spread, 1)] * 2)
    if (aliased := factorize(correlation, correlation)[1]) >= 0:
        name, partners = variables[aliased], variables[_partners(correlation, aliased, np.arange(aliased))]
        others = [other for other in partners if other != name]
        if name in _BUILT_IN or not others:
            return  # the fit says what is wrong
        if set(others) & set(_BUILT_IN):
            cause, remedy = f"{_in_words(others)}, which the models hold already", f"Remove '{name}'."
        else:
            cause, remedy = _in_words(others), "Remove one of them."
        raise FitError(f"'{name}' is collinear with {cause}, so its coefficient is aliased. {remedy}")
    unexplained = 1 / np.diag(np.linalg.inv(correlation))
    for term in np.flatnonzero(np.isin(variables, scores) & (unexplained < _LEAST_UNEXPLAINED))[-1:]:
        partners = variables[_partners(correlation, term, np.delete(np.arange(len(order)), term))]
        raise FitError(
            f"The score '{variables[term]}' is nearly collinear with {_in_words(partners.tolist())}: over "
            f"{1 - _LEAST_UNEXPLAINED:.0%} of its variance is shared, as between the sum and the average of one "
            "score. Their hazard ratios cannot be told apart, so keep one of them."
        )


def explain(failure: CoxFailure, model: str, terms: Sequence[str], variables: Sequence[str]) -> FitError:
    if failure.aliased:
        cause = "has an aliased coefficient"
        remedy = (
            "Among the persons at risk it is constant, or collinear with other terms: remove one of them."
        )
    else:
        cause = "does not converge, as a coefficient is infinite"
        remedy = (
            "A term separates persons with and without the event: merge a level with no events, or remove it."
        )

    def wording(names: Sequence[str]) -> str:
        # A spline's columns have names that no user typed.
        blamed = [
            variables[k] if variables[k] in _BUILT_IN or "_spline(" in terms[k] else names[k]
            for k in failure.terms
        ]
        return f"The model {model} {cause}{f' ({_in_words(blamed)})' if blamed else ''}. {remedy}"

    return FitError(wording(terms), wording(variables))
