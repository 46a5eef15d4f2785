"""One completed copy of a matrix with missing values, from scikit-learn's chained equations.

Its `IterativeImputer` handles numbers only, and ignores that its regressions are uncertain. `Draw` mends both.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression, Ridge

from prsladder.survival.compiled import Floats

CYCLES = 5
DONORS = 5


def _holds_levels(column: Floats) -> bool:
    return bool(column.min() >= 0 and (column % 1 == 0).all())


class Draw(BaseEstimator):
    """Draws a column's missing values from a regression on a bootstrap sample of the known ones.

    A level comes from a multinomial logistic model. A number is the known value of a person with a near prediction
    (predictive mean matching), so it is always a possible one.
    """

    def __init__(self, generator: Callable[[], np.random.Generator]) -> None:
        self.generator = generator  # a function, as each step would start from a copy of a generator

    def _terms(self, others: Floats) -> Floats:
        """A column of levels stays as its own trend; an indicator of each level from the third frees that."""
        indicators = [
            others[:, [place]] == np.arange(2, last + 1) for place, last in self.last_levels_.items()
        ]
        return np.hstack([others, *indicators]) if indicators else others

    def fit(self, others: Floats, known: Floats) -> Self:
        self.last_levels_ = {
            place: column.max()
            for place, column in enumerate(others.T)
            if _holds_levels(column) and column.max() > 1
        }
        counts = np.bincount(self.generator().integers(len(known), size=len(known)), minlength=len(known))
        terms, drawn, counts = self._terms(others[counts > 0]), known[counts > 0], counts[counts > 0]
        if _holds_levels(known) and np.ptp(drawn) > 0:
            self.model_ = LogisticRegression(max_iter=1000).fit(terms, drawn, counts)
            return self
        self.model_ = Ridge(alpha=1e-3, solver="cholesky", copy_X=True).fit(terms, drawn, counts)
        predicted = self.model_.predict(terms)
        order = np.argsort(predicted)
        order = np.repeat(order, counts[order])
        self.donors_ = predicted[order], drawn[order]
        return self

    def predict(self, others: Floats, return_std: bool = True) -> tuple[Floats, Floats]:
        """The draws, with an SD of 0, so that the imputer adds no noise of its own."""
        terms, generator = self._terms(others), self.generator()
        if isinstance(self.model_, LogisticRegression):
            up_to = self.model_.predict_proba(terms).cumsum(axis=1)[:, :-1]
            values = self.model_.classes_[(up_to < generator.random((len(terms), 1))).sum(axis=1)]
        else:
            predicted, known = self.donors_
            del self.donors_  # the imputer keeps the estimator of every step
            first = (
                np.searchsorted(predicted, self.model_.predict(terms)) - (DONORS + generator.integers(2)) // 2
            )
            size = min(DONORS, len(known))
            values = known[np.clip(first, 0, len(known) - size) + generator.integers(size, size=len(terms))]
        return values, np.zeros(len(terms))


def completed(matrix: Floats, seed: tuple[int, int]) -> Floats:
    """`matrix` is persons by variables. Levels are numbered from 0, and every other column is standardized."""
    generator = np.random.default_rng(seed)
    imputer = IterativeImputer(
        Draw(lambda: generator),
        sample_posterior=True,
        max_iter=CYCLES if np.isnan(matrix).any(axis=0).sum() > 1 else 1,
        initial_strategy="constant",
        fill_value=0,
        skip_complete=True,
        random_state=0,
    )
    return imputer.fit_transform(matrix)
