"""Each person's status and ages, from a status column with ages or with a time since diagnosis."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prsladder.arguments import quoted
from prsladder.errors import DataError
from prsladder.study.inputs.files.column import Column, Mask, plain_value, spellings
from prsladder.study.inputs.joined import Joined
from prsladder.study.plan.mapping import CohortKeys
from prsladder.survival.compiled import Floats

CENSORED, EVENT, COMPETING = 0, 1, 2
DAYS_A_YEAR = 365.25
PER_YEAR = {None: 1, "years": 1, "months": 12, "weeks": DAYS_A_YEAR / 7, "days": DAYS_A_YEAR}
OLDEST = 150  # years
COMMON = 100  # a status that this many persons share is a code, not one person's value
AGES = ("age_at_diagnosis", "age_at_exit", "age_at_recruitment")


@dataclass(frozen=True)
class FollowUp:
    """`state` is CENSORED, EVENT, COMPETING or NaN. `ages` is keyed by the arguments of `prs_cohort`."""

    state: Floats
    ages: dict[str, Floats]
    birth_year: Floats | None = None


def follow_up_from_ages(keys: CohortKeys, joined: Joined, time_unit: str) -> FollowUp:
    assert keys.status
    state = joined.values(keys.status, _as_states, codes=keys.status_codes.model_dump())
    if keys.competing:
        state = np.where(state == CENSORED, COMPETING * joined.values(keys.competing, as_flags), state)
    ages = {key: joined.numbers(getattr(keys, key)) for key in AGES if getattr(keys, key)}
    oldest = OLDEST if time_unit == "years" else np.inf
    for key, values in ages.items():
        name = getattr(keys, key)
        _refuse_any(joined, name, values < 0, "has negative ages")
        _refuse_any(joined, name, values > oldest, f"has ages over {OLDEST} years", "time_unit")
    if name := keys.time_to_exit:
        time = joined.numbers(name) / PER_YEAR[keys.time_to_exit_unit]
        _refuse_any(joined, name, time > oldest, f"has times over {OLDEST} years", "cohort.time_to_exit_unit")
        ages["age_at_exit"] = ages["age_at_diagnosis"] + time
    return FollowUp(state, ages)


def _refuse_any(joined: Joined, name: str, rows: Mask, fault: str, unit_key: str | None = None) -> None:
    if rows.any():
        remedy = f"If they are codes for an unknown value, list them in `missing: {{{name}: [...]}}`."
        raise joined.column(name).refuse(
            fault, rows, remedy + (f" For another unit, set `{unit_key}`." if unit_key else "")
        )


def _as_states(column: Column, codes: Mapping[str, list[str]]) -> Floats:
    states = {code: state for state, role in enumerate(codes.values()) for code in role}
    known = spellings(states)
    rows, cells = column.factorized()
    found = [column.code_of(cell, known) for cell in cells]
    if unknown := [cell for cell, code in zip(cells, found, strict=True) if code is None]:
        common = np.bincount(rows[rows >= 0])[[code is None for code in found]] >= COMMON
        safe = [cell for cell, shared in zip(unknown, common, strict=True) if shared or len(cell) <= 2]
        remedy = (
            "Give each one a role in `cohort.status_codes` (censored, event or competing), "
            f"or list it in `missing: {{{column.name}: [...]}}`."
        )
        fault = f"{column.where} has status codes with no role"
        shown = f": {quoted(safe)}" if safe and len(unknown) <= 10 else ""
        raise DataError(f"{fault}: {quoted(unknown[:10])}. {remedy}", f"{fault}{shown}. {remedy}")
    return np.array([*(states[code] for code in found if code is not None), np.nan])[rows]


def as_flags(column: Column) -> Floats:
    rows, cells = column.factorized()
    flags = np.array([*({"0": 0, "1": 1}.get(plain_value(cell), -1) for cell in cells), np.nan])[rows]
    if (flags == -1).any():
        raise column.refuse("has cells other than 0 and 1", flags == -1, "Name a column of 0 and 1.")
    return flags
