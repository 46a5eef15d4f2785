"""Which cells of a column pass one of the plan's filters."""

import re
from collections.abc import Sequence

import numpy as np

from prsladder.errors import DataError
from prsladder.study.inputs.files.column import Column, Mask
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.plan.mapping import Filter

# In ICD, OPCS and ATC a longer code is a kind of the shorter one. Digits alone are such codes only by their column.
CLINICAL_CODE = re.compile(r"(?i)[a-z]\d\d[a-z\d.]*[*%]?")
COLUMN_OF_CODES = re.compile(r"(?i)icd|diag|cause|opcs|source_value|(?<![a-z])code")
NUMERIC_CODE = re.compile(r"\d{3}[\d.]*[*%]?")


def passes(column: Column, rule: Filter) -> Mask:
    rows = ~_is_listed(column, rule.exclude, rule.match)
    if rule.include is not None:
        rows &= _is_listed(column, rule.include, rule.match)
    if rule.min is not None or rule.max is not None:
        rows &= rule.in_range(as_numbers(column.blanked(~rows)))
    return rows


def _is_listed(column: Column, codes: Sequence[str], match: str | None) -> Mask:
    listed = column.is_in(codes)
    if match == "prefix":
        return listed | _starts_with(column, codes)
    if match == "exact":
        return listed
    clinical = [code for code in codes if _is_clinical(code, column.name)]
    listed |= _starts_with(column, [code for code in clinical if code.endswith(("*", "%"))])
    others = column.blanked(listed)
    if _starts_with(others, clinical).any():
        code = next(code for code in clinical if _starts_with(others, [code]).any())
        raise DataError(
            f"{column.where} has codes that start with '{code}', which `filters` lists, but are not spelled as "
            f"it is. To count them too, write `{column.name}: {{include: [...], match: prefix}}`. "
            "To pass over them, say `match: exact`."
        )
    return listed


def _is_clinical(code: str, column: str) -> bool:
    return bool(
        CLINICAL_CODE.fullmatch(code) or (NUMERIC_CODE.fullmatch(code) and COLUMN_OF_CODES.search(column))
    )


def _starts_with(column: Column, codes: Sequence[str]) -> Mask:
    """Whatever the letter case and the dots."""
    if not codes:
        return np.zeros(len(column.cells), bool)
    prefixes = tuple(_bare(code).rstrip("*%") for code in codes)
    rows, cells = column.factorized()
    return np.array([*(_bare(cell).startswith(prefixes) for cell in cells), False])[rows]


def _bare(code: str) -> str:
    return code.upper().replace(".", "")
