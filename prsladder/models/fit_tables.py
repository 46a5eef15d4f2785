"""The rows that fitted models add to a ladder's tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from prsladder.errors import FitError
from prsladder.models.fitting import Design, Fitter
from prsladder.models.model import RiskModel
from prsladder.models.regression import Estimates, wald_columns
from prsladder.specification import ModelSpec
from prsladder.survival.compiled import Integers, dot
from prsladder.survival.concordance import concordance
from prsladder.survival.cox import CoxFit
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.proportional_hazards import ProportionalHazards


def coefficient_table(models: Mapping[str, Estimates]) -> pd.DataFrame:
    estimate = np.concatenate([found.coefficients for found in models.values()])
    se = np.concatenate([np.sqrt(np.diag(found.covariance)) for found in models.values()])
    return pd.DataFrame(
        {
            "model": [name for name, found in models.items() for _ in found.terms],
            "term": [term for found in models.values() for term in found.terms],
            **wald_columns(estimate, se),
        }
    )


def required_test(tests: ProportionalHazards, terms: Integers, name: str) -> tuple[float, int]:
    statistic, rank = tests.test(terms)
    if rank < len(terms):
        raise FitError(
            f"The proportional-hazards test of the model {name} cannot be computed: "
            "a term has too few events at distinct times. Merge its levels, or remove it."
        )
    return statistic, rank


def tests_by_score(model: ModelSpec, tests: ProportionalHazards) -> Iterator[tuple[str, str, float]]:
    for place, score in enumerate(model.scores):
        statistic, rank = tests.test(np.array([place]))
        yield model.name, score, statistic if rank else np.nan


def proportional_hazards_table(rows: list[tuple[str, str, float]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["model", "term", "chisq"])
    return table.assign(df=1, p_value=chi_square_p(table["chisq"].to_numpy(), 1))


def describe_fit(
    model: RiskModel, fit: CoxFit, fitter: Fitter, design: Design, tests: ProportionalHazards, null: float
) -> dict[str, Any]:
    n_terms, n_events = len(model.beta), len(fit.data.sets.events)
    ranked = concordance(fit.data.sets, model.linear_predictor(design.matrix, fitter.names), influence=True)
    chisq = np.float64(2 * (fit.loglik - null))
    return {
        "n": len(fitter.state),
        "n_events": n_events,
        "loglik": fit.loglik,
        "aic": 2 * n_terms - 2 * fit.loglik,
        "concordance": ranked.estimate,
        "concordance_se": np.nan
        if ranked.influence is None
        else np.sqrt(dot(ranked.influence, ranked.influence)),
        "events_per_parameter": n_events / n_terms,
        "heuristic_shrinkage": (chisq - n_terms) / chisq if chisq else -np.inf,
        "ph_p_value": float(chi_square_p(*required_test(tests, np.arange(n_terms), model.name))),
    }
