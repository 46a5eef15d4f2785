"""Handing a site's persons to `prs_cohort`, under its own rules or under those of a model."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort, prs_cohort
from prsladder.cohort.rules import Rules
from prsladder.errors import InputError, PrsladderWarning
from prsladder.study.inputs.files.column import tidy_value
from prsladder.study.inputs.follow_up import CENSORED, COMPETING
from prsladder.study.inputs.persons import Persons
from prsladder.study.plan.mapping import CohortKeys

# A study makes these checks itself, as its messages name files and the keys of the plan.
CHECKED: dict[str, Any] = {"if_missing": "exclude", "real_values": True}


def own_cohort(keys: CohortKeys, persons: Persons, competing: bool = True) -> Cohort:
    """Without `competing`, the plan's competing event is left out, as none of the cohort has it."""
    columns = {"id": keys.id, "status": keys.status or "exit_status"}
    columns |= {role: getattr(keys, role) or role for role in persons.follow_up.ages}
    if "age_at_recruitment" in columns.values() and "age_at_recruitment" in persons.covariates and keys.dates:
        covariate, derived = (x["age_at_recruitment"] for x in (persons.covariates, persons.follow_up.ages))
        if covariate is not derived:  # a file has its own, perhaps in whole years
            columns["age_at_recruitment"] = "age_at_recruitment_from_dates"
    codes = _status_codes(keys)
    if not (competing and keys.has_competing):
        codes.pop("competing", None)
    labels = keys.event_labels.model_dump(exclude_none=True)
    with _ties_expected(persons):
        return prs_cohort(
            _frame(persons, columns, keys.scores, codes),
            scores=keys.scores,
            covariates=list(persons.covariates),
            status_codes=codes,
            event_labels={role: label for role, label in labels.items() if role in codes},
            signs=keys.signs,
            index=keys.index,
            entry_lag=keys.earliest_entry,
            prevalent=keys.prevalent,
            ancestry_adjustment=keys.ancestry_adjustment,
            pcs=list(persons.pcs),
            **CHECKED,
            **columns,
        )


@contextmanager
def _ties_expected(persons: Persons) -> Iterator[None]:
    """Two records on one day are ordinary. The flow counts them, and finer ages would not settle their order."""
    with warnings.catch_warnings():
        if persons.follow_up.birth_year is not None:  # which only dates give
            warnings.filterwarnings("ignore", ".* tied ages", PrsladderWarning)
        yield


def frame_for(rules: Rules, persons: Persons) -> pd.DataFrame:
    scores = dict(zip(rules.scores["name"], rules.scores["column"], strict=True))
    return _frame(persons, rules.columns, scores, rules.status_codes)


def cohort_like(reference: Any, persons: Persons, ancestry_adjustment: str) -> Cohort:
    with _ties_expected(persons):
        return prs_cohort(
            frame_for(reference.rules, persons),
            reference=reference,
            ancestry_adjustment=ancestry_adjustment,
            pcs=list(persons.pcs),
            **CHECKED,
        )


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
    if (
        "competing" not in codes
    ):  # these persons are excluded for other reasons, and must be counted under them
        state = np.where(state == COMPETING, CENSORED, state)
    status = first_codes.reindex(np.nan_to_num(state, nan=-1).astype(int)).to_numpy()
    values = {"id": persons.ids, "status": status, **persons.follow_up.ages}
    frame = {column: values[role] for role, column in columns.items()}
    for name, column in [
        *((scores[name], score) for name, score in persons.scores.items()),
        *(persons.pcs | persons.covariates).items(),
    ]:
        is_the_same_age = name == columns.get("age_at_recruitment") and pd.Series(column).equals(
            pd.Series(frame[name])
        )
        if name in frame and not is_the_same_age:
            raise InputError(f"'{name}' names two things under `cohort`. Give one of them another name.")
        frame[name] = column
    return pd.DataFrame(frame, copy=False)
