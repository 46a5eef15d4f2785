"""Reading the columns of a user's data frame: numbers, factors and status codes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.arguments import nearest, quoted
from prsladder.cohort.rules import ROLES, Rules
from prsladder.errors import DataError
from prsladder.survival.compiled import Floats

_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")
_LISTED = 5  # more distinct values than this are no set of codes, and may belong to single persons


def require_columns(name: str, data: Any, columns: Iterable[str]) -> None:
    arguments.instance(name, data, pd.DataFrame, "a pandas DataFrame")
    if data.columns.nlevels > 1:
        raise DataError(f"`{name}` has several levels of column names. Flatten them into one.")
    columns = list(columns)
    if absent := [column for column in columns if column not in data.columns]:
        in_index = absent[0] in data.index.names
        remedy = "It is the index: use reset_index()." if in_index else "Add the column, or correct its name."
        raise DataError(
            f"`{name}` has no column {quoted(absent)}.{nearest(absent[0], data.columns)} {remedy}"
        )
    if twice := set(data.columns[data.columns.duplicated()]) & set(columns):
        raise DataError(f"`{name}` has more than one column named {quoted(sorted(twice))}. Keep one.")
    if nested := [column for column in columns if not arguments.holds_scalars(data[column])]:
        raise DataError(f"The column {quoted(nested)} holds lists or the like. Give each cell one value.")


def _plain(column: pd.Series) -> pd.Series:
    """A sparse column as a dense one, and Arrow's dictionary (a categorical from Parquet) as a categorical."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.name.startswith("dictionary"):
        return column.array.__arrow_array__().to_pandas().rename(column.name)
    return column


def _kind(column: pd.Series) -> str:
    return pd.api.types.infer_dtype(_plain(column), skipna=True)


def is_numeric(column: pd.Series) -> bool:
    return _kind(column) in _NUMBER_KINDS


def numbers(column: pd.Series, allow_infinite: bool = False) -> Floats:
    """A numeric column as floats, with NaN where missing."""
    if not is_numeric(column) and column.notna().any():
        raise DataError(
            f"The column '{column.name}' must be numeric, but holds {_kind(column)} values. Convert it."
        )
    if column.dtype == object or not is_numeric(column):
        column = pd.to_numeric(column.astype(object))
    values = column.to_numpy(float, copy=True, na_value=np.nan)
    if not allow_infinite and np.isinf(values).any():
        raise DataError(f"The column '{column.name}' has an infinite value. Correct it, or make it missing.")
    return values


def _level(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def factor(column: pd.Series) -> pd.Categorical:
    """Text and flags take sorted levels, and a categorical keeps its order. Levels are text."""
    if _kind(column) not in ("string", "boolean", "categorical") and column.notna().any():
        raise DataError(
            f"The column '{column.name}' must hold categories (text, True and False, or a categorical), "
            f"but holds {_kind(column)} values. Convert it."
        )
    values = pd.Categorical(_plain(column))
    levels = [_level(level) for level in values.categories]
    if len(set(levels)) < len(levels):
        raise DataError(f"The column '{column.name}' has levels that read alike, as 1 and '1'. Merge them.")
    return pd.Categorical.from_codes(values.codes, levels)


def with_levels(name: str, values: pd.Categorical, levels: Sequence[str]) -> pd.Categorical:
    if unknown := [level for level in values.remove_unused_categories().categories if level not in levels]:
        remedy = f"The model knows {quoted(levels)}. Recode these persons, or leave them out."
        raise DataError(
            f"'{name}' has the level {quoted(unknown[:_LISTED])}, which the development cohort lacks. {remedy}",
            public=f"'{name}' has a level that the development cohort lacks. Recode these persons, or leave them out.",
        )
    return values.set_categories(list(levels))


def covariate(column: pd.Series, rules: Rules) -> Floats | pd.Categorical:
    """A covariate of the type that the rules state; if they state none, of its own type."""
    numeric = rules.levels[column.name] is None if column.name in rules.levels else is_numeric(column)
    return numbers(column) if numeric else factor(column)


def standardized(raw: Floats, score: Any) -> Floats:
    """A score on the development scale. `score` is its row of the rules' table."""
    return (raw - score.mean) / score.sd * score.sign


def states(column: pd.Series, codes: dict[str, list[Any]]) -> np.ndarray:
    """0 for censored, 1 for the event, 2 for a competing event, and -1 where missing."""
    places, values = pd.factorize(column)
    role_of = {code: ROLES.index(role) for role, listed in codes.items() for code in listed}
    textual = isinstance(codes["event"][0], str)
    if any(isinstance(value, str) != textual for value in values):
        wanted, found = ("text", "numbers") if textual else ("numbers", "text")
        raise DataError(
            f"The status column '{column.name}' holds {found}, but `status_codes` are {wanted}. "
            "Give the codes as the column has them."
        )
    if unknown := sorted(_level(value) for value in values if value not in role_of):
        which = f"the code {quoted(unknown)}" if len(unknown) <= _LISTED else "many values"
        raise DataError(
            f"The status column '{column.name}' has {which} with no role. "
            "List each code in `status_codes`, under censored, event or competing."
        )
    return np.array([*(role_of[value] for value in values), -1], np.int8)[places]
