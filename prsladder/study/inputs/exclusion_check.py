"""A study stops where missing values would exclude persons whose outcomes are not like the others'."""

from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder.arguments import quoted
from prsladder.cohort.build import Cohort
from prsladder.cohort.exclusions import at_risk_intervals
from prsladder.cohort.selective_exclusion import GROSS_CHANGE, ExclusionCheck
from prsladder.errors import DataError, warn
from prsladder.study.inputs.persons import Persons
from prsladder.study.plan.mapping import CohortKeys


def check_exclusions(keys: CohortKeys, persons: Persons, cohort: Cohort) -> None:
    """Missing covariates stop a study only in a gross case. Short of that, it adds an analysis that imputes them."""
    follow_up = persons.follow_up
    missing = follow_up.missing | {keys.scores[name]: np.isnan(x) for name, x in persons.scores.items()}
    otherwise_complete = ~np.any(list(missing.values()), axis=0) & ~np.isnan(follow_up.event)
    covariates = {
        keys.covariates.get(name, name): pd.isna(values) & otherwise_complete
        for name, values in persons.covariates.items()
    }
    if not any(rows.any() for rows in (missing | covariates).values()):
        return
    left_out = np.ones(len(persons.ids), bool)
    left_out[cohort.source_rows] = False
    state = np.nan_to_num(follow_up.state, nan=-1).astype(int)
    intervals = at_risk_intervals(cohort.rules, state, follow_up.ages, left_out)
    check = ExclusionCheck(intervals, follow_up.event, cohort.prevalent == "drop", follow_up.event_is_undated)
    columns = keys.covariates | keys.scores
    accepted = [columns.get(name, name) for name, meaning in keys.if_missing.items() if meaning == "exclude"]
    accepted += list(covariates) if keys.missing_covariates == "impute" else []
    gross = replace(check, tolerated=GROSS_CHANGE, doubtful=False)
    if names := check.selective(missing, accepted) or gross.selective(covariates, accepted):
        remedies = " ".join(dict.fromkeys(_remedy(keys, name) for name in names))
        stated = ", ".join(f"{name}: exclude" for name in names)
        raise DataError(
            f"Excluding the persons with a missing or impossible value in {quoted(names)} could move the risks "
            f"materially, as their outcomes differ from the others' or are unknown. {remedies} "
            f"To exclude them all the same, give `cohort` the key `if_missing: {{{stated}}}`."
        )
    if accepted and (check.selective(missing) or gross.selective(covariates)):
        warn(
            "Persons with missing values were excluded, as the plan says. Their outcomes differ "
            "from the others' or are unknown, so the risks may not hold for all patients."
        )


def _remedy(keys: CohortKeys, name: str) -> str:
    dates = keys.dates
    no_event = f"give `cohort` the key `if_missing: {{{name}: no_event}}`."
    if name in (keys.status, keys.competing, dates and dates.event_flag):
        return f"If they had no event, as with NA in FinnGen's endpoints, {no_event}"
    if dates and name in (*dates.event, *dates.death):
        return f"If a placeholder or a record with no date means that nothing happened, {no_event}"
    if dates and name in dates.end:
        return f"Add the date on which the records end to `cohort.dates.end`, as in [{name}, 2022-10-31]."
    if name in (keys.age_at_exit, keys.time_to_exit):
        return "For persons with no event, name their age at the end of follow-up in `cohort.age_at_end`."
    if name == keys.age_at_diagnosis:
        return "If they never had the diagnosis, name a 0/1 column of who had it in `cohort.diagnosed`."
    if name in keys.covariates.values():
        return (
            "Check that its file has all the persons, or give `cohort` the key `missing_covariates: impute`."
        )
    return "Check that the file has all the persons, and that its ids match."
