"""The persons whom a cohort came from: those with the first diagnosis, and those without."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort import columns as read
from prsladder.cohort.ancestry import adjust_for_ancestry
from prsladder.cohort.build import Cohort
from prsladder.cohort.predictors import Predictors, read_predictors
from prsladder.errors import DataError
from prsladder.survival.compiled import Flags, Integers

KNOWN_FOR = 0.9  # a covariate that fewer of the diagnosed, or of the others, have would choose the persons


@dataclass(frozen=True, eq=False)
class Population:
    """The persons who have every score and covariate. `rows` says where they stood in the input."""

    data: pd.DataFrame
    score_names: list[str]
    diagnosed: Flags
    rows: Integers

    @classmethod
    def of(cls, cohort: Cohort, raw: Predictors, diagnosed: Flags) -> "Population":
        """Scores get the signs and adjustments of the cohort's. Covariates of patients only, such as a stage, go."""
        scores, covariates = raw.scores, raw.covariates
        scored = np.isfinite(list(scores.values())).all(axis=0)
        groups = [scored & diagnosed, scored & ~diagnosed]
        if not all(group.any() for group in groups):
            raise DataError(
                "The scores are needed both for persons with the diagnosis and for persons without."
            )
        shared = {name: values for name, values in covariates.items() if _describes_all(values, *groups)}
        rows = np.flatnonzero(np.all([scored, *map(pd.notna, shared.values())], axis=0))
        own = {name: values[rows] for name, values in scores.items()}
        for name, fit in cohort.rules.adjusted_scores.items():
            own[name] = adjust_for_ancestry(own[name][:, None], raw.components()[rows], fit.method)[:, 0]
        signed = {score.name: score.sign * own[score.name] for score in cohort.scores.itertuples()}
        data = pd.DataFrame(signed | {name: values[rows] for name, values in shared.items()})
        return cls(data, list(signed), diagnosed[rows], rows)

    @property
    def covariates(self) -> list[str]:
        return list(self.data.columns[len(self.score_names) :])


def _describes_all(values: Any, diagnosed: Flags, others: Flags) -> bool:
    known = pd.notna(values)
    if min(known[diagnosed].mean(), known[others].mean()) < KNOWN_FOR:
        return False
    of_others = values[others & known]
    return bool((of_others != of_others[0]).any())


def population_of(
    cohort: Cohort, data: pd.DataFrame, diagnosed: str, left_out: Collection[str] = ()
) -> Population:
    read.require_columns(
        "population", data, [arguments.text("diagnosed", diagnosed), *cohort.scores["column"]]
    )
    if not data[diagnosed].isin([0, 1]).all():
        raise DataError(f"The column '{diagnosed}' must be 1 or 0, or True or False, for every person.")
    read.require_columns("population", data, cohort.rules.pcs if cohort.rules.adjusted_scores else [])
    names = [name for name in cohort.covariates if name in data and name not in left_out]
    raw = read_predictors(data, replace(cohort.rules, covariates=names))
    return Population.of(cohort, raw, data[diagnosed].to_numpy(bool))
