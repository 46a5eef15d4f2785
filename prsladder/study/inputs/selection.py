"""Who is in a study: the persons who pass `filters` and have a first diagnosis."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder.errors import DataError, InputError, warn
from prsladder.study.inputs.dated_follow_up import diagnosed, follow_up_from_dates
from prsladder.study.inputs.files.column import Column, Mask, spellings
from prsladder.study.inputs.files.filters import passes
from prsladder.study.inputs.follow_up import as_flags
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.variables import Variables
from prsladder.study.plan.mapping import CohortKeys, Dates, Filter


def selected(variables: Variables, joined: Joined) -> tuple[Joined, pd.DataFrame]:
    """The persons in the study, and how many each step removed."""
    steps = [("read", 0, len(joined))]

    def keep(step: str, rows: Mask, message: str) -> Joined:
        if not rows.any():
            raise DataError(message)
        steps.append((step, int((~rows).sum()), int(rows.sum())))
        return joined.select(rows)

    keys = variables.parameters.cohort
    dates = keys.dates
    if variables.filters or variables.age_filters:
        rows = pass_filters(variables, joined)
        if dates and variables.age_filters and rows.any():
            rows[rows] = _of_age(variables, dates, joined.select(rows))
        joined = keep("filters", rows, "No person passes `filters`. Compare its values with the data's.")
    if dates or keys.diagnosed:
        key = "dates" if dates else "diagnosed"
        message = f"No person has a diagnosis before the end of follow-up. Check `cohort.{key}`."
        joined = keep("no_diagnosis", has_diagnosis(keys, joined), message)
    return joined, pd.DataFrame(steps, columns=["step", "n_removed", "n_left"])


def has_diagnosis(keys: CohortKeys, joined: Joined) -> Mask:
    if keys.dates:
        return diagnosed(keys.dates, joined, keys.if_missing)
    assert keys.diagnosed
    return joined.values(keys.diagnosed, as_flags) == 1


def pass_filters(variables: Variables, joined: Joined) -> Mask:
    """Who passes the filters on columns, with a diagnosis or without."""
    rows = np.ones(len(joined), bool)
    for name, rule in variables.filters.items():
        levels = variables.levels.get(name, {})
        for key, values in (("include", rule.include), ("exclude", rule.exclude)):
            listing = Filter(include=values, match=rule.match)
            if values and not joined.values(name, _passes, rule=listing, levels=levels).any():
                warn(f"No person has any of the values that `filters` lists to {key} for '{name}'.")
        rows &= joined.values(name, _passes, rule=rule, levels=levels)
    return rows


def _of_age(variables: Variables, dates: Dates, joined: Joined) -> Mask:
    """Filters on the ages that dates give. A person with no such age is left for a later step to count."""
    rows, aged = np.ones(len(joined), bool), np.ones(len(joined), bool)
    if "age_at_recruitment" not in variables.age_filters:  # most persons then need no ages
        aged = np.any([~np.isnan(joined.days(name)) for name in dates.diagnosis], axis=0)
    ages = follow_up_from_dates(dates, joined.select(aged), variables.parameters.cohort.if_missing).ages
    for name, rule in variables.age_filters.items():
        if rule.include is not None or rule.exclude:
            raise InputError(f"`filters.{name}` is an age that dates give. Use only `min` and `max` for it.")
        rows[aged] &= rule.in_range(ages[name]) | np.isnan(ages[name])
    return rows


def _passes(column: Column, rule: Filter, levels: Mapping[str, str | None]) -> Mask:
    """A filter may name a code, or the level that the code stands for."""
    named = {code: level for code, level in levels.items() if level}
    known = spellings(named)
    cells = column.factorized()[1] if named else []
    labels = {cell: named[code] for cell in cells if (code := column.code_of(cell, known))}
    return passes(replace(column, value_labels=column.value_labels | labels), rule)
