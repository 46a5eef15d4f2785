"""The persons with and without the first diagnosis, for its hazard ratios and for index event bias."""

import warnings
from dataclasses import dataclass

import numpy as np

from prsladder.cohort.build import Cohort
from prsladder.cohort.missing_codes import suspected_codes
from prsladder.cohort.population import Population
from prsladder.cohort.predictors import Predictors
from prsladder.errors import DataError, PrsladderWarning
from prsladder.study.inputs.dated_follow_up import follow_up_from_dates
from prsladder.study.inputs.follow_up import AGES, FollowUp, as_flags
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.persons import read_covariates
from prsladder.study.inputs.selection import has_diagnosis, pass_filters
from prsladder.study.inputs.variables import Variables
from prsladder.survival.compiled import Floats

# Fewer are stragglers in a cohort of patients, and no population that the patients came from.
FEWEST_UNDIAGNOSED, LEAST_SHARE_UNDIAGNOSED = 100, 0.25


@dataclass(frozen=True)
class OnsetInputs:
    """The ages at which follow-up for the diagnosis starts and ends have a value per row of the population's input."""

    population: Population
    entry: Floats
    exit: Floats


def read_onset_inputs(variables: Variables, joined: Joined, cohort: Cohort) -> OnsetInputs | DataError | None:
    """None if the data hold only patients. A fault in the others' data is returned, as the study can go on."""
    keys = variables.parameters.cohort
    if not variables.parameters.onset or not (keys.dates or keys.diagnosed):
        return None
    try:
        with warnings.catch_warnings(
            action="ignore", category=PrsladderWarning
        ):  # the cohort has raised them
            return _read(variables, joined.select(pass_filters(variables, joined)), cohort)
    except DataError as error:
        reason = "The onset and index event bias could not be analysed."
        return DataError(f"{reason} {error}", f"{reason} {error.public}")


def _read(variables: Variables, joined: Joined, cohort: Cohort) -> OnsetInputs | None:
    parameters, keys = variables.parameters, variables.parameters.cohort
    if keys.diagnosed:  # FinnGen's NA marks a person who is excluded from the controls
        joined = joined.select(~np.isnan(joined.values(keys.diagnosed, as_flags)))
    diagnosed = has_diagnosis(keys, joined)
    if diagnosed.all():
        return None
    scores = {name: joined.numbers(column) for name, column in keys.scores.items()}
    others = ~diagnosed[np.isfinite(list(scores.values())).all(axis=0)]
    if others.sum() < FEWEST_UNDIAGNOSED or others.mean() < LEAST_SHARE_UNDIAGNOSED:
        return None
    for name, score in scores.items():
        if keys.scores[name] not in variables.by_column(dict.fromkeys(keys.real_values)) and suspected_codes(
            name, score, is_score=True
        ):
            raise DataError(
                f"The score '{name}' seems to hold a code for a missing value. List it in `missing`."
            )
    follow_up = _follow_up(variables, joined)
    in_blocks = {name for block in parameters.ladder.blocks.values() for name in block}
    values = read_covariates(variables, joined, follow_up)
    covariates = {name: values[name] for name in cohort.covariates if name not in in_blocks}
    pcs = {
        name: values[name] if name in values else joined.numbers(variables.pcs[name])
        for name in cohort.rules.pcs
    }
    ages = follow_up.ages
    return OnsetInputs(
        Population.of(cohort, Predictors(scores, covariates, pcs), diagnosed),
        entry=ages.get("age_at_recruitment", np.zeros(len(joined))),
        exit=np.where(diagnosed, ages["age_at_diagnosis"], ages["age_at_exit"]),
    )


def _follow_up(variables: Variables, joined: Joined) -> FollowUp:
    """`age_at_exit` is the end of follow-up of a person without the diagnosis, whatever other events they had."""
    keys = variables.parameters.cohort
    if keys.dates:
        without: dict[str, object] = {"event": [], "event_flag": None, "event_after_days": None}
        return follow_up_from_dates(keys.dates.model_copy(update=without), joined, keys.if_missing)
    columns = {key: getattr(keys, key) for key in (*AGES, "age_at_end")}
    ages = {key: joined.numbers(column) for key, column in columns.items() if column}
    # In FinnGen's layout the age at diagnosis of a person without it is the age at the end of follow-up.
    given, end = ages["age_at_diagnosis"], ages.pop("age_at_end", ages.get("age_at_exit", np.nan))
    ages["age_at_exit"], no_event = np.where(np.isnan(given), end, given), np.zeros(len(joined))
    return FollowUp(no_event, ages, event=no_event, missing={})
