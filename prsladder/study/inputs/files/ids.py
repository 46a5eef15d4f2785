"""Persons' ids: the form in which they are compared, and the check that two files hold the same persons."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.column import Rows, as_mask, matches
from prsladder.study.inputs.files.table import InputTable

LEAST_MATCH = 0.1  # of the persons in the smaller of two files


def checked_ids(table: InputTable, ids: pa.Array) -> pa.Array:
    """The ids as they are compared between files. Every row needs one."""
    if matches(ids, r"|NA").any():
        raise DataError(
            f"'{table.name}' has a row with no id in column '{table.source.header[table.id_position]}'. "
            "Fill it in, or remove the row."
        )
    return whole_numbers(ids)


def whole_numbers(ids: pa.Array) -> pa.Array:
    """Restore numeric ids that a tool held as decimals: pandas writes 42.0, and R writes 2000000 as 2e+06."""
    if matches(ids[:1], r"\d+[.,]0+").all() and matches(ids, r"\d+[.,]0+").all():
        return pc.replace_substring_regex(ids, r"[.,]0+$", "")
    rounded = matches(ids, r"[1-9](\.\d*[1-9])?e\+(0\d|1[0-4])")
    if rounded.any() and (rounded | matches(ids, r"-?[1-9]\d*")).all():
        digits = [f"{float(text):.15g}" for text in ids.filter(rounded).to_pylist()]
        return pc.replace_with_mask(ids, rounded, pa.array(digits))
    return ids


def positions_among(ids: pa.Array, others: pa.Array) -> Rows:
    """Where each id stands among the distinct ids `others`, or -1."""
    if ids.equals(others):
        return np.arange(len(ids))
    return pc.index_in(ids, others).fill_null(-1).to_numpy().astype(np.intp)


def check_match(
    main_name: str, main_ids: pa.Array, name: str, ids: pa.Array, label: str, least: float = LEAST_MATCH
) -> None:
    """Compare the distinct ids of a file with those of the file of persons. A report calls the file `label`."""
    only_here = ids.filter(positions_among(ids, main_ids) < 0)
    if not len(only_here):
        return
    n_matched = len(ids) - len(only_here)
    unmatched = main_ids.filter(~as_mask(pc.is_in(main_ids, ids))), only_here
    alike = pc.any(pc.is_in(*map(_loosely, unmatched))).as_py()
    cause = "differ only in leading zeros, letter case or a closing .0, which makes them different persons"
    examples = f" Unmatched ids: {unmatched[0][:3].to_pylist()} and {unmatched[1][:3].to_pylist()}."
    if n_matched < least * min(len(main_ids), len(ids)):
        remedy = (
            f"Their ids {cause}. Save them alike."
            if alike
            else "Check that their id columns hold the same ids."
        )
        public = f"Hardly any id of '{name}' matches one of '{main_name}'. {remedy}"
        raise DataError(f"{public} {n_matched} match.{examples}", public)
    if alike:
        public = f"Some ids of {label} were not joined to ids of the cohort that {cause}."
        warn(public + examples, public)


def _loosely(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+|\.0$", "")
