"""Predictors of persons who have no outcome yet."""

from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort import columns as read
from prsladder.cohort.exclusions import entry_time
from prsladder.cohort.predictors import predictor_columns, read_predictors
from prsladder.cohort.rules import T1_STATUSES, rules_of
from prsladder.errors import DataError, InputError
from prsladder.survival.compiled import Floats


def _ages(column: pd.Series) -> Floats:
    ages = read.numbers(column)
    if np.isnan(ages).any():
        raise DataError(
            f"The column '{column.name}' has a missing age. A prediction needs it to set its start."
        )
    return ages


def prediction_data(
    data: pd.DataFrame, cohort: Any, age_at_entry: str | None = None, t1_status: str = "prevalent"
) -> pd.DataFrame:
    """Put raw columns on the scale of a development cohort (or its export), for `predict_risk`.

    The prediction starts at ``start = max(age_at_entry - age at T1, entry_lag)``, or at the lag without
    `age_at_entry`. Under the recruitment index, a person whose age at entry is at or after T1 is prevalent, as
    in `prs_cohort`; ``t1_status="incident"`` treats everyone as followed since T1 instead. Missing scores and
    covariates stay missing. Rows keep their order. The rules are those of the R package prsladder. A score that
    was adjusted for ancestry is adjusted in the same way, so the components must be in the same space.
    """
    rules = rules_of("cohort", cohort)
    all_incident = arguments.choice("t1_status", t1_status, T1_STATUSES) == "incident"
    if all_incident and (rules.index != "recruitment" or age_at_entry is None):
        raise InputError(
            "`t1_status` 'incident' needs a cohort under the recruitment index, and `age_at_entry`."
        )
    age_at_entry = None if age_at_entry is None else arguments.text("age_at_entry", age_at_entry)
    age_columns = [rules.columns["age_at_diagnosis"], *arguments.listed(age_at_entry)]
    pcs = rules.pcs if rules.adjusted_scores else []
    read.require_columns("data", data, [*age_columns, *rules.scores["column"], *rules.covariates, *pcs])
    age_t1 = _ages(data[age_columns[0]])
    entry_age = np.full(len(data), -np.inf) if age_at_entry is None else _ages(data[age_at_entry])
    start, prevalent = entry_time(age_t1, entry_age, rules.entry_lag)
    raw = read_predictors(data, rules)
    predictors = predictor_columns(
        rules,
        raw,
        prevalent=prevalent & (not all_incident),
        duration=np.full(len(data), rules.entry_lag) if all_incident else start,
    )
    for name in rules.adjusted_scores:
        predictors[name][np.isnan(raw.components()).any(axis=1)] = np.nan
    return pd.DataFrame({"start": start, "age_t1": age_t1, **predictors})
