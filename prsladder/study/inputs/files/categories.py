"""Cells as categories, and the choice between numbers and categories for a covariate."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.column import (
    BLANK_QUANTITIES,
    Column,
    matches,
    plain_word,
    spellings,
    tidy_value,
)
from prsladder.study.inputs.files.numbers import numeric_cells, plain_numbers

LEADING_ZERO = r"0\d+"
FAILED_FORMULA = r"#[A-Z][A-Z/0_]+[!?]"  # a spreadsheet's #VALUE!, #DIV/0! or #NAME?


def holds_numbers(column: Column) -> bool:
    """Whether a column is a quantity. Labelled codes, and codes such as 018, are categories."""
    if plain_numbers(column) is None:
        column = column.without(set(BLANK_QUANTITIES) - {"none"})  # among counts, "none" may mean 0
    if column.value_labels and set(column.factorized()[1]) <= column.value_labels.keys():
        return False
    if (numbers := plain_numbers(column)) is not None:
        return not matches(column.cells.filter(numbers == np.rint(numbers)), LEADING_ZERO).any()
    if matches(distinct := column.cells.unique(), LEADING_ZERO).any():
        return False
    if not numeric_cells(replace(column, cells=distinct)).any():
        return not len(distinct.drop_null())
    numeric, filled = numeric_cells(column), ~column.blank
    if 2 * numeric.sum() < filled.sum():
        return False
    if (words := filled & ~numeric).any():
        remedy = (
            f"List the codes for a missing value in `missing: {{{column.name}: [...]}}`, "
            f"or make it a column of categories with `categories: [{column.name}]`."
        )
        raise column.refuse("holds numbers, but also text", words, remedy)
    return True


def as_categories(column: Column, levels: Mapping[str, str | None], limit: int) -> pd.Categorical:
    """`levels` renames codes, and its levels come first. Other numbers and words follow, sorted."""
    rows, cells = column.factorized()
    if any(re.fullmatch(FAILED_FORMULA, cell) for cell in cells):
        remedy = f"Mend them, or list them in `missing: {{{column.name}: [...]}}`."
        raise column.refuse("holds failed formulas", matches(column.cells, FAILED_FORMULA), remedy)
    codes = spellings(levels)
    stated = [column.code_of(cell, codes) for cell in cells]
    names = [
        tidy_value(column.value_labels.get(cell, cell)) if code is None else levels[code]
        for cell, code in zip(cells, stated, strict=True)
    ]
    first = list(dict.fromkeys(name for name in levels.values() if name is not None))
    names = _one_spelling(column, names, first, np.bincount(rows[rows >= 0], minlength=len(cells)))
    others = {name for name in names if name is not None and name not in first}
    if len(others) + len(first) > limit:
        raise DataError(
            f"{column.where} has more than {limit} categories, which is the limit. "
            "Merge some with `levels`, or choose another column."
        )
    order = first + sorted(others, key=_sort_key)
    positions = np.array([*(-1 if name is None else order.index(name) for name in names), -1])
    return pd.Categorical.from_codes(
        positions[rows], pd.Index(order, dtype=object)
    ).remove_unused_categories()


def _one_spelling(column: Column, names: list[str | None], first: list[str], counts: np.ndarray) -> list:
    """Male, male and MALE are one level, spelled as `levels` has it, else as most rows do."""
    chosen: dict[str, str] = {}
    for name in [*first, *(names[k] for k in np.argsort(-counts, kind="stable"))]:
        if name is not None:
            chosen.setdefault(plain_word(name), name)
    merged = [name if name is None or name in first else chosen[plain_word(name)] for name in names]
    if len(set(merged)) < len(set(names)):
        warn(f"Levels of '{column.name}' that differ only in letter case or form were read as one level.")
    return merged


def _sort_key(level: str) -> tuple[float, str]:
    return (int(level) if level.removeprefix("-").isdecimal() else np.inf, level)
