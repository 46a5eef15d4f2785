"""The aggregates that describe a cohort, in the form that the gate takes."""

from collections.abc import Collection, Iterator, Mapping
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.cohort.build import Cohort
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rule import RARE
from prsladder.models.ladder import Ladder
from prsladder.survival.times import TOLERANCE

FEW_VALUES = 10
STATUSES = ("censored", "event", "competing")
SUMMARIES = ("mean", "sd", "q25", "median", "q75", "min", "max")
TABLE_COLUMNS = ("variable", "role", "level", "column", "n", "percent", *SUMMARIES, "n_column", "n_apart")

Variables = dict[str, tuple[str, pd.Series]]


def has_levels(values: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(values):
        return True
    return (
        values.iloc[: 10 * FEW_VALUES].nunique() < FEW_VALUES and values.nunique() < FEW_VALUES
    )  # the first is quick


def common_levels(values: pd.Series, policy: Policy) -> pd.Series:
    """The values as text levels, with the rare ones merged: the label of a rare level can itself name a person."""
    levels = values.astype("category").cat.remove_unused_categories().reset_index(drop=True)
    labels = [f"{label:.12g}" if isinstance(label, float) else str(label) for label in levels.cat.categories]
    sizes = levels.value_counts(sort=False)
    merged = [RARE if policy.is_small(size) else label for label, size in zip(labels, sizes, strict=True)]
    categories = sorted(dict.fromkeys(merged), key=lambda label: label == RARE)
    codes = np.array([*(categories.index(label) for label in merged), -1])[levels.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, categories), name=values.name)


def described_variables(
    cohort: Cohort,
    policy: Policy,
    subgroups: pd.DataFrame | None = None,
    continuous: Collection[str] = (),
    categorical: Collection[str] = (),
) -> Variables:
    """The role and the values of each row of the cohort table. A variable with levels is a pandas categorical."""
    data = cohort.data
    variables: Variables = {"age_t1": ("age", data["age_t1"])}
    if "t1_status" in data:
        variables["t1_status"] = ("t1_status", data["t1_status"].astype("category"))
    variables |= {name: ("score", values) for name, values in cohort.raw_scores().items()}
    variables |= {name: ("covariate", data[name]) for name in cohort.covariates}
    for name, (role, values) in variables.items():
        if name in categorical or (role == "covariate" and name not in continuous and has_levels(values)):
            variables[name] = (role, common_levels(values, policy))
    for name, values in () if subgroups is None else subgroups.items():
        role, described = variables.get(name, ("subgroup", None))
        if described is None or (role == "covariate" and described.dtype != "category"):
            variables[name] = (role, common_levels(values, policy))
    return variables


def cohort_tables(cohort: Cohort, variables: Variables, by_status: bool = True) -> dict[str, pd.DataFrame]:
    """The cohort table, and which of its levels lie inside which."""
    statuses = STATUSES[: 2 + cohort.has_competing]
    members = {status: cohort.state == code for code, status in enumerate(statuses)}
    columns = {"all": np.ones(len(cohort.data), dtype=bool), **(members if by_status else {})}
    sizes = {column: int(inside.sum()) for column, inside in columns.items()}
    rows: list[dict[str, Any]] = [
        {"variable": "persons", "role": "persons", "column": column, "n": size}
        for column, size in sizes.items()
    ]
    if not by_status:
        rows += [
            {"variable": variable, "role": "outcome", "column": "all", "n": int(members[status].sum())}
            for variable, status in zip(("status", "competing"), statuses[1:], strict=False)
        ]
    for name, (role, values) in variables.items():
        describe = _level_rows if values.dtype == "category" else _summary_rows
        rows += [{"variable": name, "role": role, **row} for row in describe(values, columns)]
    table = pd.DataFrame(rows, columns=TABLE_COLUMNS)
    table["n_column"] = table["column"].map(sizes)
    merged = {
        name: cohort.data[name][(values == RARE).to_numpy()].nunique()
        for name, (role, values) in variables.items()
        if role == "covariate" and values.dtype == "category"
    }
    table["n_merged"] = table["variable"].map(merged).where(table["level"] == RARE)
    table["percent"] = (100 * table["n"] / table["n_column"]).where(table["role"] != "persons")
    return {tables.COHORT_TABLE: table, tables.COHORT_NESTING: _nesting(variables)}


def _level_rows(values: pd.Series, columns: Mapping[str, np.ndarray]) -> Iterator[dict[str, Any]]:
    counts = {column: values[inside].value_counts() for column, inside in columns.items()}
    for label in values.cat.categories:
        yield from ({"level": label, "column": column, "n": counts[column][label]} for column in columns)


def _summary_rows(values: pd.Series, columns: Mapping[str, np.ndarray]) -> Iterator[dict[str, Any]]:
    numbers = values.to_numpy(float, na_value=np.nan)
    distinct, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    parts = {column: numbers[inside & ~np.isnan(numbers)] for column, inside in columns.items()}
    # When all but a few persons share one value, or two, a mean counts those few.
    mode, few_values = distinct[sizes.argmax()], len(distinct) < FEW_VALUES
    apart = {column: _fewest_apart(part, mode, few_values) for column, part in parts.items()}
    for column, part in parts.items():
        summaries = [np.nan] * len(SUMMARIES)
        if len(part):
            spread = part.std(ddof=1) if len(part) > 1 else np.nan
            summaries = [part.mean(), spread, *np.quantile(part, [0.25, 0.5, 0.75]), part.min(), part.max()]
        n_apart = apart["all"] if column == "all" else min(apart.values())
        yield {"column": column, **dict(zip(SUMMARIES, summaries, strict=True)), "n_apart": n_apart}


def _fewest_apart(part: np.ndarray, mode: float, few_values: bool) -> float:
    """The fewest persons that a summary could single out; infinite when the values are spread out."""
    if few_values:
        return np.unique(part, return_counts=True)[1].min() if len(part) else np.inf
    others = int(np.count_nonzero(part != mode))
    return others if len(part) > FEW_VALUES and 0 < others < len(part) / 2 else np.inf


def _nesting(variables: Variables) -> pd.DataFrame:
    """Levels that lie wholly inside a level of another variable, such as a town inside a region."""
    levelled = {name: values.cat for name, (_, values) in variables.items() if values.dtype == "category"}
    rows = []
    for (name, inner), (outer_name, outer) in permutations(levelled.items(), 2):
        width = len(outer.categories) + 1
        joint = (inner.codes.to_numpy(int) + 1) * width + outer.codes.to_numpy(int) + 1
        counts = np.bincount(joint, minlength=(len(inner.categories) + 1) * width).reshape(-1, width)[1:]
        for level, outer_level in np.argwhere(
            (counts[:, 1:] == counts.sum(axis=1)[:, None]) & (counts[:, 1:] > 0)
        ):
            rows.append((name, inner.categories[level], outer_name, outer.categories[outer_level]))
    return pd.DataFrame(rows, columns=["variable", "level", "outer_variable", "outer_level"])


def count_table(cohort: Cohort, counts: pd.DataFrame) -> pd.DataFrame:
    """The `counts` of the cohort's summary, with the persons who were followed to the median or beyond."""
    start, stop = cohort.intervals
    groups = [np.ones(len(stop), dtype=bool), cohort.stratum == 0, cohort.stratum == 1]
    medians = counts["median_followup"]
    return counts.drop(columns="median_followup").assign(
        n_censored=counts["n"] - counts["n_events"] - counts.get("n_competing", 0),
        median_followup=medians,
        n_beyond_median=[
            ((stop - start)[inside] >= median - TOLERANCE).sum()
            for inside, median in zip(groups, medians, strict=False)
        ],
    )


def term_table(ladder: Ladder) -> pd.DataFrame:
    """The groups of persons on which the coefficient of a term rests."""
    rows, data, state = [], ladder.cohort.data, ladder.cohort.state
    for term in ladder.full_model.predictors:
        values = data[term.variable]
        behind: list[tuple[str, str | None, bool, np.ndarray]]
        if term.levels is not None:
            codes = pd.Categorical(values, term.levels).codes
            behind = [
                (name, term.levels[level], level > 0 and term.variable != "t1_status", codes == level)
                for code, name in enumerate(term.names, 1)
                for level in (code, 0)
            ]
        else:
            distinct, sizes = np.unique(values.to_numpy(float), return_counts=True)
            common = (values == distinct[sizes.argmax()]).to_numpy()
            groups = [~common, common] if len(distinct) < FEW_VALUES else [~common]
            labels = [f"{values[group].iloc[0]:.12g}" if len(distinct) == 2 else None for group in groups]
            behind = [
                (name, label, False, group)
                for name in term.names
                for label, group in zip(labels, groups, strict=True)
            ]
        for name, label, names_level, persons in behind:
            exits = np.bincount(state[persons], minlength=3)[1:]
            rows.append((name, term.variable, label, names_level, persons.sum(), *exits))
    return pd.DataFrame(
        rows, columns=["term", "variable", "level", "names_level", "n", "n_events", "n_competing"]
    )
