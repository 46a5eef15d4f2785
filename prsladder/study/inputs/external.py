"""External validation: mapping a site's persons onto the rules of a model from elsewhere."""

import warnings
from dataclasses import replace
from typing import Any

import pandas as pd

from prsladder.arguments import quoted
from prsladder.cohort.build import Cohort
from prsladder.cohort.rules import Rules
from prsladder.errors import DataError, InputError, PrsladderWarning
from prsladder.models.export import Export
from prsladder.study.inputs.cohorts import cohort_like
from prsladder.study.inputs.follow_up import COMPETING
from prsladder.study.inputs.persons import Persons
from prsladder.study.plan.mapping import EventLabels
from prsladder.study.plan.parameters import Parameters

# Ancestry moves a score's mean by up to about two SDs. Another scale moves it by orders of magnitude.
LARGEST_SHIFT = 4
LARGEST_SD_RATIO = 3


def under_model(parameters: Parameters, rules: Rules) -> Parameters:
    """The parameters with the model's cohort rules. A rule that the file states otherwise is an error."""
    keys = parameters.cohort
    if absent := [name for name in rules.score_names if name not in keys.scores]:
        raise InputError(f"The model needs the score {quoted(absent)}. Name its column in `cohort.scores`.")
    if extra := [name for name in keys.scores if name not in rules.score_names]:
        raise InputError(f"The model has no score {quoted(extra)}. Remove it from `cohort.scores`.")
    if rules.has_competing and not keys.has_competing:
        raise InputError(
            "The model has a competing event, unlike this site. "
            "Give the code or the date of that event under `cohort`."
        )
    signs = dict(zip(rules.score_names, map(int, rules.scores["sign"]), strict=True))
    fixed = {"index": rules.index, "entry_lag": rules.entry_lag, "prevalent": rules.prevalent, "signs": signs}
    stated = keys.model_dump(include=keys.model_fields_set | {"index"}) | {"signs": signs | keys.signs}
    if "entry_lag" in stated or keys.earliest_entry:
        stated["entry_lag"] = keys.earliest_entry
    for key, value in fixed.items():
        if stated.get(key, value) != value:
            raise InputError(f"The model was made with `{key}: {value}`. Give `cohort` the same.")
    labels = (rules.event_labels or {}) | keys.event_labels.model_dump(exclude_none=True)
    columns = {name: keys.covariates.get(name, name) for name in rules.covariates}
    try:
        parameters.check_local_covariates(keys.covariates | columns)
    except ValueError as error:
        raise InputError(f"The study {error}") from None
    update = fixed | {
        "scores": {name: keys.scores[name] for name in rules.score_names},
        "covariates": keys.covariates | columns,
        "event_labels": EventLabels(**labels),
    }
    return parameters.model_copy(update={"cohort": keys.model_copy(update=update)})


def external_cohort(export: Export, persons: Persons, parameters: Parameters) -> Cohort:
    rules, adjustment = export.rules, parameters.cohort.ancestry_adjustment
    if rules.adjusted_scores and adjustment != "none" and not persons.pcs:
        raise InputError(
            "The model's scores are adjusted for ancestry. Name this site's principal components in "
            "`cohort.pcs`, or if its scores are adjusted already, set `cohort.ancestry_adjustment: none`."
        )
    trial = _with_one_level(export, persons, adjustment)
    rows = trial.source_rows
    if not rules.has_competing and (persons.follow_up.state[rows] == COMPETING).any():
        raise InputError(
            "The model has no competing event, unlike this site. Count that event as censoring under `cohort`."
        )
    for name, levels in rules.levels.items():
        if levels is not None:
            _check_levels(name, persons.covariates[name][rows], levels)
    scores = {}
    for score in rules.scores.itertuples():
        values = persons.scores[score.name]
        mean, sd = values[rows].mean(), values[rows].std(ddof=1) if len(rows) > 1 else 0
        if not sd > 0:
            raise DataError(f"The score '{score.name}' is the same for every person. Check its column.")
        if parameters.standardize_locally:
            values = score.mean + score.sd * (values - mean) / sd
        elif score.name not in trial.rules.ancestry:  # an adjusted score has no scale of its own
            _check_scale(score, mean, sd)
        scores[score.name] = values
    return cohort_like(export, replace(persons, scores=scores), adjustment)


def _with_one_level(export: Export, persons: Persons, adjustment: str) -> Cohort:
    """The cohort as if everyone had each covariate's first level. Only those who stay need a known level."""
    covariates = {
        name: values
        if (levels := export.rules.levels[name]) is None
        else pd.Categorical.from_codes(values.codes.clip(max=0), levels)
        for name, values in persons.covariates.items()
    }
    with warnings.catch_warnings(action="ignore", category=PrsladderWarning):
        return cohort_like(export, replace(persons, covariates=covariates), adjustment)


def _check_levels(name: str, values: pd.Categorical, levels: list[str]) -> None:
    if unknown := [level for level in values.remove_unused_categories().categories if level not in levels]:
        public = (
            f"The covariate '{name}' has levels that the model lacks; it has {quoted(levels)}. "
            f"Map each code onto one of them, or onto null: `levels: {{{name}: {{CODE: LEVEL}}}}`."
        )
        raise DataError(f"{public} The unknown levels are {quoted(unknown[:20])}.", public)


def _check_scale(score: Any, mean: float, sd: float) -> None:
    shift, ratio = (mean - score.mean) / score.sd, sd / score.sd
    if abs(shift) > LARGEST_SHIFT or not 1 / LARGEST_SD_RATIO <= ratio <= LARGEST_SD_RATIO:
        raise DataError(
            f"The score '{score.name}' is far off the model's scale: its SD is {ratio:.2g} times the "
            f"development SD, and its mean lies {abs(shift):.2g} of those SDs away. One may be a sum and the "
            "other an average. Use the same kind of column, or set `standardize_locally: true` here."
        )
