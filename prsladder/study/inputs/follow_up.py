"""Each person's status and ages, from a status column with ages or with a time since diagnosis."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prsladder.arguments import quoted
from prsladder.cohort.selective_exclusion import missing_follow_up
from prsladder.errors import DataError
from prsladder.study.inputs.files.column import Column, Mask, plain_value, spellings
from prsladder.study.inputs.joined import Joined
from prsladder.study.plan.mapping import DAYS_A_YEAR, CohortKeys
from prsladder.survival.compiled import Floats

CENSORED, EVENT, COMPETING = 0, 1, 2
PER_YEAR = {None: 1, "years": 1, "months": 12, "weeks": DAYS_A_YEAR / 7, "days": DAYS_A_YEAR}
OLDEST, VERY_OLD = 150, 110  # years
COMMON = 100  # a value that this many persons share is a code, and a public message may name it
AGES = ("age_at_diagnosis", "age_at_exit", "age_at_recruitment")


@dataclass(frozen=True)
class FollowUp:
    """`state` is CENSORED, EVENT, COMPETING or NaN. `ages` is keyed by the arguments of `prs_cohort`."""

    state: Floats
    ages: dict[str, Floats]
    event: Floats  # 1, 0 or NaN; it may be known where the state is not, as for an event on an unknown date
    missing: dict[str, Mask]  # by column, the persons whom a missing or impossible value in it excludes
    birth_year: Floats | None = None
    event_is_undated: Mask | bool = False


def follow_up_from_ages(keys: CohortKeys, joined: Joined, time_unit: str) -> FollowUp:
    assert keys.status
    status = joined.values(keys.status, _as_states, codes=keys.status_codes.model_dump())
    state = status = or_no_event(status, keys.if_missing.get(keys.status))
    if keys.competing:
        flag = or_no_event(joined.values(keys.competing, as_flags), keys.if_missing.get(keys.competing))
        state = np.where(status == CENSORED, COMPETING * flag, status)
    columns = {key: getattr(keys, key) for key in (*AGES, "age_at_end") if getattr(keys, key)}
    ages = {key: joined.numbers(name) for key, name in columns.items()}
    oldest = OLDEST if time_unit == "years" else np.inf
    for key, values in ages.items():
        _refuse_any(joined, columns[key], values < 0, "has negative ages")
        _refuse_any(joined, columns[key], values > oldest, f"has ages over {OLDEST} years", "time_unit")
    if keys.time_to_exit:
        columns["age_at_exit"] = keys.time_to_exit
        ages["age_at_exit"] = _age_at_exit(keys, joined, ages["age_at_diagnosis"], oldest)
    if keys.age_at_end:
        no_exit = np.isnan(ages["age_at_exit"]) & (state != EVENT)
        ages["age_at_exit"] = np.where(no_exit, ages.pop("age_at_end"), ages["age_at_exit"])
    lacking = missing_follow_up(state, ages)
    missing = {columns[key]: lacking[key] for key in ages} | {
        keys.status: lacking["status"] & np.isnan(status)
    }
    if keys.competing:
        missing[keys.competing] = lacking["status"] & ~np.isnan(status)
    return FollowUp(state, ages, event=np.where(np.isnan(status), np.nan, status == EVENT), missing=missing)


def or_no_event(values: Floats, meaning: str | None) -> Floats:
    """A status or a flag, with 0 for a missing value where `if_missing` says that it means no event."""
    return np.nan_to_num(values) if meaning == "no_event" else values


def _age_at_exit(keys: CohortKeys, joined: Joined, age_at_diagnosis: Floats, oldest: float) -> Floats:
    name, unit_key = str(keys.time_to_exit), "cohort.time_to_exit_unit"
    ages = age_at_diagnosis + joined.numbers(name) / PER_YEAR[keys.time_to_exit_unit]
    _refuse_any(joined, name, ages < 0, "has times that give negative ages at exit")
    _refuse_any(joined, name, ages > oldest, f"has times that give ages over {OLDEST} years", unit_key)
    # Months that are taken for years need not reach any impossible age.
    if keys.time_to_exit_unit is None and np.isfinite(oldest) and (ages > VERY_OLD).mean() > 0.01:
        _refuse_any(joined, name, ages > VERY_OLD, f"has times that give many ages over {VERY_OLD}", unit_key)
    return ages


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
