"""A site's persons: its files joined and filtered, with every variable parsed under the plan's name."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from prsladder.arguments import nearest, quoted
from prsladder.errors import DataError, InputError, warn
from prsladder.study.inputs.files.categories import as_categories, holds_numbers
from prsladder.study.inputs.files.column import Column, spellings
from prsladder.study.inputs.files.join import Joined, Need, join_files
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.inputs.files.table import passes
from prsladder.study.inputs.follow_up import AGES, Floats, FollowUp, diagnosed, follow_up, follow_up_columns
from prsladder.study.plan import limits
from prsladder.study.plan.parameters import Parameters

BIRTH_YEAR = "birth_year"  # with dates, this covariate need not be in a file
Levels = Mapping[str, list[str] | None]


@dataclass(frozen=True)
class Persons:
    """Those who pass the filters and have a first diagnosis, before the cohort's own exclusions."""

    ids: np.ndarray
    follow_up: FollowUp
    scores: dict[str, Floats]
    covariates: dict[str, Any]
    subgroups: dict[str, pd.Categorical]
    steps: pd.DataFrame
    files: pd.DataFrame

    def missing(self) -> pd.DataFrame:
        values = [("status", self.follow_up.state), *self.follow_up.ages.items()]
        values += [*self.scores.items(), *self.covariates.items()]
        counts = [(name, int(pd.isna(column).sum())) for name, column in values]
        return pd.DataFrame(counts, columns=["variable", "n_missing"])


def read_persons(
    parameters: Parameters, covariates: Collection[str], levels: Levels | None = None
) -> Persons:
    """Read the named `covariates`. A model's `levels`, if given, decide which of them are categories."""
    keys = parameters.cohort
    sources = {name: keys.covariates[name] for name in covariates}
    subgroups = {
        name: keys.covariates.get(name, name) if column == name else column
        for name, column in parameters.subgroups.items()
    }
    ages = {key: getattr(keys, key) for key in AGES if getattr(keys, key)}
    coding = _Coding(parameters, {**ages, **subgroups, **keys.covariates, **keys.scores})
    needs = _needs(parameters, coding, sources, subgroups)
    joined = join_files(parameters.data, keys.id, needs, next(iter(follow_up_columns(keys))))
    joined, steps = _selected(parameters, coding, joined)
    columns = joined.columns
    for name in [*keys.scores.values(), *sources.values()]:
        if name in columns and columns[name].blank.all():
            raise DataError(f"{columns[name].where} has no value for any person. Choose another column.")
    followed = follow_up(keys, columns, parameters.time_unit)
    return Persons(
        joined.ids.to_numpy(zero_copy_only=False),
        followed,
        {name: as_numbers(columns[column]) for name, column in keys.scores.items()},
        {
            name: coding.covariate(columns[column], name, levels)
            if column in columns
            else followed.birth_year
            for name, column in sources.items()
        },
        {
            name: as_categories(columns[column], coding.levels.get(column, {}), limits.SUBGROUP_LEVELS)
            for name, column in subgroups.items()
        },
        steps,
        pd.DataFrame(
            {
                "file": [f"file {k + 1}" for k in range(len(joined.file_sizes))],
                "n_rows": joined.file_sizes,
                "n_matched": [int((rows >= 0).sum()) for rows in joined.file_rows],
            }
        ),
    )


class _Coding:
    """`missing`, `levels`, `categories` and `filters`, which may name a variable or its column, by column."""

    def __init__(self, parameters: Parameters, variables: Mapping[str, str]) -> None:
        def by_column(given: Mapping[str, Any]) -> dict[str, Any]:
            return {variables.get(name, name): value for name, value in given.items()}

        self.missing = by_column(parameters.missing)
        self.filters = by_column(parameters.filters)
        dates = parameters.cohort.dates
        derived = ["age_at_diagnosis", *["age_at_recruitment"] * bool(dates.recruitment)] if dates else []
        self.age_filters = {name: self.filters.pop(name) for name in derived if name in self.filters}
        self.levels = by_column({name: {} for name in parameters.categories}) | by_column(parameters.levels)

    def covariate(self, column: Column, name: str, model_levels: Levels | None) -> Any:
        stated = self.levels.get(column.name)
        if model_levels is None:
            if stated is None and holds_numbers(column):
                return as_numbers(column)
            return as_categories(column, stated or {}, limits.COVARIATE_LEVELS)
        if (known := model_levels[name]) is not None:
            own = {level: level for level in known}
            return as_categories(column, own | (stated or {}), limits.COVARIATE_LEVELS)
        if stated:  # the model has a number, such as sex as 0 and 1, where this site has words
            codes = as_categories(column, stated, limits.COVARIATE_LEVELS)
            column = replace(column, cells=pa.Array.from_pandas(codes).cast(pa.string()))
        return as_numbers(column)


def _needs(
    parameters: Parameters, coding: _Coding, covariates: Mapping[str, str], subgroups: Mapping[str, str]
) -> dict[str, Need]:
    keys = parameters.cohort
    followed = follow_up_columns(keys)
    roles = [keys.id, *followed, *keys.scores.values(), *covariates.values()]
    birth = [keys.dates.birth.year] if keys.dates else []  # also a usual covariate
    if twice := [name for name, n in Counter(roles).items() if n > 1 + (name in birth)]:
        raise InputError(f"The column {quoted(twice)} has two roles under `cohort`. Name each column once.")
    used = (
        dict.fromkeys(coding.filters, "filters")
        | dict.fromkeys(subgroups.values(), "subgroups")
        | dict.fromkeys(covariates.values(), "cohort.covariates")
        | dict.fromkeys(keys.scores.values(), "cohort.scores")
        | followed
    )
    _require_used(
        "`missing`", coding.missing, [*used, *keys.covariates.values()], "column that the study uses"
    )
    grouped = [*keys.covariates.values(), *subgroups.values(), *coding.filters]
    _require_used("`levels` or `categories`", coding.levels, grouped, "covariate, subgroup or filter")
    status = [code for codes in keys.status_codes.model_dump().values() for code in codes]
    needs = {}
    for column, key in used.items():
        literal = [*coding.levels.get(column, ()), *(status if column == keys.status else ())]
        derived = bool(keys.dates) and column == BIRTH_YEAR and key == "cohort.covariates"
        optional = derived and column not in {*coding.filters, *subgroups.values()}
        needs[column] = Need(key, coding.missing.get(column), literal, optional)
    return needs


def _require_used(key: str, names: Iterable[str], used: Collection[str], what: str) -> None:
    for name in names:
        if name not in used:
            raise InputError(
                f"{key} names '{name}', which is no {what}.{nearest(name, used)} "
                "Correct it, or move it under the site that has this column."
            )


def _selected(parameters: Parameters, coding: _Coding, joined: Joined) -> tuple[Joined, pd.DataFrame]:
    steps = [("read", 0, len(joined.ids))]

    def keep(step: str, rows: np.ndarray, message: str) -> Joined:
        if not rows.any():
            raise DataError(message)
        steps.append((step, int((~rows).sum()), int(rows.sum())))
        return joined.take(np.flatnonzero(rows))

    if coding.filters or coding.age_filters:
        rows = np.ones(len(joined.ids), bool)
        for name in coding.filters:
            rows &= _passing(joined.columns[name], coding)
        if coding.age_filters and rows.any():
            rows[rows] = _of_age(parameters, coding, joined.take(np.flatnonzero(rows)))
        joined = keep("filters", rows, "No person passes `filters`. Compare its values with the data's.")
    if dates := parameters.cohort.dates:
        message = "No person has a diagnosis before the end of follow-up. Check `cohort.dates`."
        joined = keep("no_diagnosis", diagnosed(dates, joined.columns), message)
    return joined, pd.DataFrame(steps, columns=["step", "n_removed", "n_left"])


def _of_age(parameters: Parameters, coding: _Coding, joined: Joined) -> np.ndarray:
    """Filters on the ages that dates give. A person with no such age is left for a later step to count."""
    ages = follow_up(parameters.cohort, joined.columns, parameters.time_unit).ages
    rows = np.ones(len(joined.ids), bool)
    for name, rule in coding.age_filters.items():
        if rule.include is not None or rule.exclude:
            raise InputError(f"`filters.{name}` is an age that dates give. Use only `min` and `max` for it.")
        rows &= rule.in_range(ages[name]) | np.isnan(ages[name])
    return rows


def _passing(column: Column, coding: _Coding) -> np.ndarray:
    """A filter may name a code, or the level that the code stands for."""
    rule = coding.filters[column.name]
    named = {code: level for code, level in coding.levels.get(column.name, {}).items() if level}
    known = spellings(named)
    cells = column.factorized()[1] if named else []
    labels = {cell: named[code] for cell in cells if (code := column.code_of(cell, known))}
    column = replace(column, value_labels=column.value_labels | labels)
    for key, values in (("include", rule.include), ("exclude", rule.exclude)):
        if values and not column.is_in(values).any():
            warn(f"No person has any of the values that `filters` lists to {key} for '{column.name}'.")
    return passes(column, rule)
