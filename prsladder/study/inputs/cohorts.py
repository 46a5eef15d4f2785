"""Handing a site's persons to `prs_cohort`, under its own rules or under those of a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort, prs_cohort
from prsladder.errors import InputError
from prsladder.study.inputs.files.column import tidy_value
from prsladder.study.inputs.persons import Persons
from prsladder.study.plan.mapping import CohortKeys


def own_cohort(keys: CohortKeys, persons: Persons) -> Cohort:
    columns = {"id": keys.id, "status": keys.status or "exit_status"}
    columns |= {role: getattr(keys, role) or role for role in persons.follow_up.ages}
    codes = _status_codes(keys)
    return prs_cohort(
        _frame(persons, columns, keys.scores, codes),
        scores=keys.scores,
        covariates=list(persons.covariates),
        status_codes=codes,
        event_labels=keys.event_labels.model_dump(exclude_none=True),
        signs=keys.signs,
        index=keys.index,
        entry_lag=keys.entry_lag,
        prevalent=keys.prevalent,
        **columns,
    )


def cohort_like(reference: Any, persons: Persons) -> Cohort:
    rules = reference.rules
    scores = dict(zip(rules.scores["name"], rules.scores["column"], strict=True))
    return prs_cohort(_frame(persons, rules.columns, scores, rules.status_codes), reference=reference)


def _status_codes(keys: CohortKeys) -> dict[str, list[Any]]:
    """Keep the codes of the site's file, so that a model made here can be applied to that file from Python."""
    codes: dict[str, list[Any]] = {
        role: typed for role, typed in keys.status_codes.model_dump().items() if typed
    }
    every = [tidy_value(code) for typed in codes.values() for code in typed]
    numeric = all(code.removeprefix("-").isdecimal() for code in every)
    if numeric:
        codes = {role: [int(tidy_value(code)) for code in typed] for role, typed in codes.items()}
    if keys.has_competing:
        codes.setdefault("competing", [max(map(int, every)) + 1 if numeric else "competing event"])
    return codes


def _frame(
    persons: Persons, columns: Mapping[str, str], scores: Mapping[str, str], codes: Mapping[str, list[Any]]
) -> pd.DataFrame:
    state = persons.follow_up.state
    first_codes = pd.Series([codes[role][0] for role in ("censored", "event", "competing") if role in codes])
    status = first_codes.reindex(np.nan_to_num(state, nan=-1).astype(int)).to_numpy()
    values = {"id": persons.ids, "status": status, **persons.follow_up.ages}
    frame = {column: values[role] for role, column in columns.items()}
    for name, column in [
        *((scores[name], score) for name, score in persons.scores.items()),
        *persons.covariates.items(),
    ]:
        if name in frame:
            raise InputError(f"'{name}' names two things under `cohort`. Give one of them another name.")
        frame[name] = column
    return pd.DataFrame(frame)
