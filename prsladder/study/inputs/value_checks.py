"""Values that would pass for real ones: codes among numbers, placeholders among dates, and impossible ages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsladder.cohort.missing_codes import described, suspected_codes
from prsladder.errors import DataError
from prsladder.study.inputs.files.dates import fixed_date
from prsladder.study.inputs.follow_up import AGES, COMMON, OLDEST, FollowUp
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.variables import Variables
from prsladder.study.plan.mapping import Dates

# The share of the persons from which one date is suspect. Many real diagnoses bear a registry's first day.
PLACEHOLDER_SHARE = {"birth": 0.03, "event": 0.03, "death": 0.03, "diagnosis": 0.3}
PLACEHOLDER_EXCESS = 10  # times as many persons as any other date has


def check_values(
    variables: Variables, joined: Joined, follow_up: FollowUp, numbers: Mapping[str, Any]
) -> None:
    """`numbers` are the scores, covariates and components, by column."""
    keys = variables.parameters.cohort
    vouched = _vouched_for(variables)
    times = [name for key in (*AGES, "age_at_end", "time_to_exit") if (name := getattr(keys, key))]
    for name, values in ({name: joined.numbers(name) for name in times} | dict(numbers)).items():
        if name in vouched or name not in joined or isinstance(values, pd.Categorical):
            continue
        if codes := suspected_codes(name, values, is_score=name in keys.scores.values()):
            raise DataError(
                *(
                    f"{joined.where(name)} has values that look like codes for a missing value. List them in "
                    f"`missing: {{{name}: [{shown}]}}`, or if they are real, name it in `cohort.real_values`."
                    for shown in described(codes)
                )
            )
    if keys.dates:
        _refuse_placeholders(keys.dates, joined, vouched)
        if any((ages > OLDEST).any() for ages in follow_up.ages.values()):
            birth = keys.dates.birth.date or keys.dates.birth.year
            raise DataError(
                f"The dates give ages over {OLDEST} years. List the false dates of birth in "
                f"`missing: {{{birth}: [...]}}`, or correct `cohort.dates.end`."
            )


def check_ends(variables: Variables, joined: Joined) -> None:
    """An early placeholder for "never lost" would pass for follow-up that ended before any diagnosis."""
    dates = variables.parameters.cohort.dates
    if dates is None:
        return
    for name in dates.end:
        if name not in joined.columns or name in _vouched_for(variables):
            continue
        diagnosis = np.fmin.reduce([joined.days(column) for column in dates.diagnosis])
        end, diagnosis = joined.days(name)[np.isfinite(diagnosis)], diagnosis[np.isfinite(diagnosis)]
        distinct, counts = np.unique(end[np.isfinite(end) & (end < diagnosis)], return_counts=True)
        if counts.max(initial=0) >= max(PLACEHOLDER_EXCESS, PLACEHOLDER_SHARE["event"] * len(end)):
            day = distinct[counts.argmax()]
            if counts.max() > 0.9 * (end == day).sum():  # a real last day comes after most diagnoses
                fault = "has one date that many persons share, before their diagnoses"
                raise _placeholder_error(joined, name, fault, "no end", day, counts.max())


def _vouched_for(variables: Variables) -> set[str]:
    """The columns whose odd values the plan calls real."""
    real = variables.by_column(dict.fromkeys(variables.parameters.cohort.real_values))
    return {*real, *(column for column, codes in variables.missing.items() if not codes)}


def _placeholder_error(joined: Joined, name: str, fault: str, meaning: str, day: float, n: int) -> DataError:
    date = np.datetime64(int(day), "D")
    return DataError(
        *(
            f"{joined.where(name)} {fault}. If it stands for {meaning}, list it in "
            f"`missing: {{{name}: [{shown}]}}`. If it is real, name the column in `cohort.real_values`."
            for shown in (date, date if n >= COMMON else "...")
        )
    )


def _refuse_placeholders(dates: Dates, joined: Joined, vouched: set[str]) -> None:
    roles: dict[str, Sequence[str | None]] = {
        "birth": [dates.birth.date],
        "event": dates.event,
        "death": dates.death,
        "diagnosis": dates.diagnosis,
    }
    if dates.event_flag:  # the flag says who had the event, whatever the others' dates are
        del roles["event"]
    end = min((day for day in map(fixed_date, dates.end) if day is not None), default=np.inf)
    for role, names in roles.items():
        for name in names:
            if name is None or name in vouched or name not in joined.columns:
                continue
            days = joined.days(name, birth=role == "birth")
            distinct, counts = np.unique(days[np.isfinite(days) & (days <= end)], return_counts=True)
            if len(counts) < 3:
                continue
            second, most = np.sort(counts)[-2:]
            if most >= max(PLACEHOLDER_EXCESS * second, PLACEHOLDER_SHARE[role] * len(days)):
                meaning = "an unknown date" if role == "birth" else f"no {role}"
                fault = "has one date far more often than any other"
                raise _placeholder_error(joined, name, fault, meaning, distinct[counts.argmax()], most)
