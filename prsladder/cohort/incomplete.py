"""A cohort that keeps the persons who lack only covariates, for their imputation."""

import warnings
from dataclasses import replace

import pandas as pd

from prsladder.cohort import columns as read
from prsladder.cohort.build import Cohort, prs_cohort
from prsladder.errors import DataError, PrsladderWarning
from prsladder.survival.compiled import Integers

_FEWEST_EVENTS = 5


def with_incomplete_persons(cohort: Cohort, data: pd.DataFrame) -> Cohort:
    """`cohort` as it would be had nobody in its `data` lacked a covariate. No model can take its missing values."""
    rules = cohort.rules
    read.require_columns("data", data, rules.covariates)
    if len(data) != len(cohort.data) + len(cohort.excluded):
        raise DataError("`data` must be the table that the cohort was made from.")
    state = read.states(data[rules.columns["status"]], rules.status_codes)
    covariates = {name: pd.Series(read.covariate(data[name], rules)) for name in rules.covariates}
    for name, levels in rules.levels.items():
        if levels is not None:
            covariates[name] = _with_estimable_levels(covariates[name], levels, state)
    filled = {
        name: values.fillna(values.mode()[0] if values.dtype == "category" else values.mean()).array
        for name, values in covariates.items()
        if values.hasnans
    }
    with warnings.catch_warnings(action="ignore", category=PrsladderWarning):  # `cohort` has raised them
        everyone = prs_cohort(
            data.assign(**filled),
            scores=dict(zip(rules.score_names, rules.scores["column"], strict=True)),
            signs=dict(zip(rules.score_names, rules.scores["sign"], strict=True)),
            covariates=rules.covariates,
            status_codes=rules.status_codes,
            event_labels=rules.event_labels,
            index=rules.index,
            entry_lag=rules.entry_lag,
            prevalent=rules.prevalent,
            ancestry_adjustment=rules.ancestry_adjustment,
            pcs=rules.pcs,
            if_missing="exclude",
            real_values=True,
            **rules.columns,
        )
    blanked = {
        name: everyone.data[name].mask(covariates[name].isna().to_numpy()[everyone.source_rows])
        for name in filled
        if name in everyone.covariates
    }
    return replace(everyone, data=everyone.data.assign(**blanked))


def _with_estimable_levels(values: pd.Series, of_complete: list[str], state: Integers) -> pd.Series:
    """A level that only incomplete persons have counts as missing, unless it has events for a coefficient."""
    events = [values[state == cause].value_counts() for cause in (1, 2) if (state == cause).any()]
    new = [level for level in values.cat.categories if level not in of_complete]
    return values.cat.set_categories(
        [*of_complete, *(level for level in new if all(counts[level] >= _FEWEST_EVENTS for counts in events))]
    )


def incomplete_covariates(cohort: Cohort) -> list[str]:
    return [name for name in cohort.covariates if cohort.data[name].hasnans]
