"""A fitted model as all that a prediction needs: terms, coefficients, baselines and follow-up limits."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, Self, TypeVar

import numpy as np
import pandas as pd

from prsladder.cohort.rules import T1_STATUSES
from prsladder.models.terms import Term, design_matrix, names_of, read_variables
from prsladder.results import Result, result
from prsladder.specification import LadderSpec
from prsladder.survival.compiled import Flags, Floats, Integers, combine
from prsladder.survival.times import count_up_to

Estimator = Literal["efron", "breslow"]
LIMIT_PERSONS = 10  # the persons left outside each follow-up limit


@dataclass(frozen=True, eq=False)
class Baseline:
    """One stratum's cumulative baselines, and the span of follow-up in which they are trusted.

    A fit's baselines step at `time`, which begins at minus infinity. An export's are linear between knots.
    """

    time: Floats
    efron: Floats
    breslow: Floats
    lower: float
    upper: float

    @property
    def is_linear(self) -> bool:
        return bool(np.isfinite(self.time[0]))

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame({"time": self.time, "efron": self.efron, "breslow": self.breslow})
        return table if self.is_linear else table[1:].reset_index(drop=True)

    def scaled(self, factor: float) -> "Baseline":
        return replace(self, efron=self.efron * factor, breslow=self.breslow * factor)

    def at(self, times: Floats, estimator: Estimator = "efron") -> Floats:
        """The cumulative hazard at increasing times."""
        if self.is_linear:
            return np.interp(times, self.time, getattr(self, estimator))
        return getattr(self, estimator)[count_up_to(self.time, times, in_order=True) - 1]


@result
class RiskModel(Result):
    """A cause-specific Cox model. `competing` is the model of the competing event, with the same terms."""

    name: str
    design: str
    predictors: tuple[Term, ...]
    beta: Floats
    centre: Floats  # the values of the terms at which the linear predictor is 0
    term_means: Floats
    strata: tuple[Baseline, ...]  # one, or under the design "index" one per value of t1_status
    competing: "RiskModel | None"

    _max_rows = None

    @property
    def terms(self) -> list[str]:
        return names_of(self.predictors)

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.beta, self.terms)

    @property
    def means(self) -> pd.Series:
        return pd.Series(self.centre, self.terms)

    @property
    def parts(self) -> dict[str, Baseline] | None:
        return dict(zip(T1_STATUSES, self.strata, strict=True)) if self.design == "index" else None

    @property
    def baseline(self) -> pd.DataFrame | None:
        return None if self.parts else self.strata[0].table

    @property
    def lower(self) -> float | None:
        return None if self.parts else self.strata[0].lower

    @property
    def upper(self) -> float | None:
        return None if self.parts else self.strata[0].upper

    @property
    def formula(self) -> str:
        labels = [term.label for term in self.predictors] + (["strata(t1_status)"] if self.parts else [])
        return " + ".join(labels)

    def design_matrix(self, data: pd.DataFrame) -> pd.DataFrame:
        """The model's columns for the persons of `data`."""
        matrix = design_matrix(self.predictors, read_variables(self.predictors, data))
        return pd.DataFrame(matrix.T, data.index, self.terms)

    def linear_predictor(self, matrix: Floats, terms: Sequence[str]) -> Floats:
        """From a design matrix whose rows are named by `terms`, and include this model's."""
        values = np.empty(matrix.shape[1])
        combine(matrix, np.array([terms.index(name) for name in self.terms]), self.beta, values)
        values -= (self.centre * self.beta).sum()
        return values

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield f"Model {self.name}: {self.formula}"
        yield pd.DataFrame({"term": self.terms, "coefficient": self.beta, "mean": self.centre})
        for name, baseline in (self.parts or {"all persons": self.strata[0]}).items():
            size = f"{len(baseline.table)} {'knots' if baseline.is_linear else 'steps'}"
            yield f"Baseline of {name}: {size}; follow-up limits {baseline.lower:.6g} to {baseline.upper:.6g}"
        if self.competing is not None:
            yield from self.competing._blocks()


@result
class FittedModel(RiskModel):
    """A model of a ladder. It keeps its persons' follow-up, so it must stay in the biobank."""

    covariance: Floats
    loglik: float
    intervals: Floats
    events: Flags


Model = TypeVar("Model", bound=RiskModel)


@result
class ModelSet(Result, Generic[Model]):
    """What a ladder and its export share: the models by name, and the blocks that each is made of."""

    models: dict[str, Model]
    spec: LadderSpec

    @property
    def full_model(self) -> Model:
        """The model with every term."""
        return self.models[self.spec.full.name]

    @property
    def base_model(self) -> Model:
        return self.models[self.spec.base.name]

    def keeping(self, names: Collection[str]) -> Self:
        """With only these models to evaluate, and the base and the full model. The tables stay whole."""
        spec = self.spec.keeping({self.spec.base.name, *names, self.spec.full.name})
        return replace(self, models={name: self.models[name] for name in spec.names}, spec=spec)


def linear_predictors(models: Sequence[RiskModel], data: pd.DataFrame) -> list[Floats]:
    """Of models that share their knots, as those of one ladder do."""
    terms = list({term.variable: term for model in models for term in model.predictors}.values())
    matrix = design_matrix(terms, read_variables(terms, data))
    return [model.linear_predictor(matrix, names_of(terms)) for model in models]


def on_time_scale(design: str, intervals: Floats, stratum: Integers) -> tuple[Floats, Integers]:
    """A cohort's intervals and strata as a design sees them."""
    return (intervals - intervals[0], stratum) if design == "index" else (intervals, np.zeros_like(stratum))
