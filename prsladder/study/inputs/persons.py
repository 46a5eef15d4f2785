"""The persons of one analysis, with every variable parsed under the plan's name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from prsladder.errors import DataError
from prsladder.study.inputs.biobank import Biobank
from prsladder.study.inputs.comparators import read_published_risks
from prsladder.study.inputs.dated_follow_up import follow_up_from_dates
from prsladder.study.inputs.files.categories import as_categories, holds_numbers
from prsladder.study.inputs.files.column import Column, Mask
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.inputs.follow_up import FollowUp, follow_up_from_ages
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.ladder_columns import read_bands, read_ladder_columns
from prsladder.study.inputs.selection import selected
from prsladder.study.inputs.value_checks import check_ends, check_values
from prsladder.study.inputs.variables import BIRTH_YEAR, Variables
from prsladder.study.plan import limits
from prsladder.study.plan.mapping import DataFile
from prsladder.survival.compiled import Floats


@dataclass(frozen=True)
class Persons:
    """Those who pass the filters and have a first diagnosis, before the cohort's own exclusions."""

    ids: np.ndarray
    follow_up: FollowUp
    scores: dict[str, Floats]
    covariates: dict[str, Any]
    pcs: dict[str, Floats]  # the principal components, whether or not they are covariates
    subgroups: dict[str, pd.Categorical]
    steps: pd.DataFrame
    files: pd.DataFrame
    ladder_columns: dict[str, np.ndarray]
    published_risks: dict[str, np.ndarray]

    def missing(self) -> pd.DataFrame:
        values = [("status", self.follow_up.state), *self.follow_up.ages.items()]
        values += [*self.scores.items(), *self.covariates.items()]
        counts = [(name, int(pd.isna(column).sum())) for name, column in values]
        return pd.DataFrame(counts, columns=["variable", "n_missing"])


def read_persons(variables: Variables, biobank: Biobank | None = None) -> Persons:
    parameters, keys = variables.parameters, variables.parameters.cohort
    everyone = (biobank or Biobank([variables])).joined(variables)
    check_ends(variables, everyone)
    joined, steps = selected(variables, everyone)
    for name in [*keys.scores.values(), *variables.covariates.values()]:
        if name in joined and joined.values(name, _is_blank).all():
            raise DataError(f"{joined.where(name)} has no value for any person. Choose another column.")
    if keys.dates:
        follow_up = follow_up_from_dates(keys.dates, joined, keys.if_missing)
    else:
        follow_up = follow_up_from_ages(keys, joined, parameters.time_unit)
    files = {
        "file": [f"file {k + 1}" for k in range(len(joined.file_sizes))],
        "holds": [_contents(variables, joined, spec) for spec in parameters.data],
        "n_rows": joined.file_sizes,
        "n_matched": [int(found[joined.rows].sum()) for found in joined.in_file],
    }
    scores = {name: joined.numbers(column) for name, column in keys.scores.items()}
    covariates = read_covariates(variables, joined, follow_up)
    pcs = {
        name: covariates[name] if variables.covariates.get(name) == column else joined.numbers(column)
        for name, column in variables.pcs.items()
        if column in joined and not isinstance(covariates.get(name), pd.Categorical)
    }
    column_of = variables.pcs | variables.covariates | keys.scores
    check_values(
        variables, joined, follow_up, {column_of[n]: x for n, x in (scores | covariates | pcs).items()}
    )
    return Persons(
        ids=joined.ids,
        follow_up=follow_up,
        scores=scores,
        covariates=covariates,
        pcs=pcs,
        subgroups={
            name: as_categories(
                joined.column(column), variables.levels.get(column, {}), limits.SUBGROUP_LEVELS
            )
            for name, column in variables.subgroups.items()
        }
        | read_bands(variables, joined, follow_up),
        ladder_columns=read_ladder_columns(variables, joined),
        published_risks=read_published_risks(variables, joined),
        steps=steps,
        files=pd.DataFrame(files),
    )


def _contents(variables: Variables, joined: Joined, spec: DataFile) -> str:
    """What the analysis takes from a file. It stands for the file's name, which stays in the biobank."""
    columns = {
        "follow-up": variables.follow_up,
        "scores": variables.parameters.cohort.scores.values(),
        "covariates": variables.covariates.values(),
        "subgroups": set(variables.subgroups.values()) - set(variables.covariates.values()),
        "filters": set(variables.filters) - set(variables.covariates.values()),
    }
    own = {name for name, column in joined.columns.items() if column.context.spec == spec}
    roles = [role for role, names in columns.items() if own.intersection(names)]
    return ", ".join(["dated records"] if spec.records else roles)


def read_covariates(variables: Variables, joined: Joined, follow_up: FollowUp) -> dict[str, Any]:
    """Each covariate as numbers or as categories."""
    derived = {BIRTH_YEAR: follow_up.birth_year, **follow_up.ages}
    return {
        name: _covariate(variables, joined, name) if column in joined else derived[column]
        for name, column in variables.covariates.items()
        if column in joined or variables.is_derived(column)
    }


def _is_blank(column: Column) -> Mask:
    return column.blank


def _covariate(variables: Variables, joined: Joined, name: str) -> Floats | pd.Categorical:
    column = variables.covariates[name]
    stated = variables.levels.get(column)

    def categories(levels: Mapping[str, str | None]) -> pd.Categorical:
        return as_categories(joined.column(column), levels, limits.COVARIATE_LEVELS)

    if variables.model_levels is None:
        if stated is None and (
            joined.parsed_for_all(column, holds_numbers) or holds_numbers(joined.column(column))
        ):
            return joined.numbers(column)
        return categories(stated or {})
    if (known := variables.model_levels[name]) is not None:
        return categories({level: level for level in known} | (stated or {}))
    if stated:  # the model has a number, such as sex as 0 and 1, where this site has words
        cells = pa.Array.from_pandas(categories(stated)).cast(pa.string())
        return as_numbers(replace(joined.column(column), cells=cells))
    return joined.numbers(column)
