"""Scores and covariates: as a table has them, what a cohort's rules learn from them, and as models take them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder.arguments import quoted
from prsladder.cohort import columns as read
from prsladder.cohort.ancestry import AncestryFit, fit_ancestry, with_missing_at_mean
from prsladder.cohort.rules import T1_STATUSES, Rules
from prsladder.errors import DataError, InputError, warn
from prsladder.survival.compiled import Flags, Floats


@dataclass(frozen=True)
class Predictors:
    """The raw values. `pcs` are the principal components, which may be covariates too."""

    scores: dict[str, Floats]
    covariates: dict[str, Any]
    pcs: dict[str, Floats]

    @property
    def incomplete(self) -> Flags:
        return np.any([pd.isna(values) for values in (self.scores | self.covariates).values()], axis=0)

    def of(self, persons: Flags) -> "Predictors":
        scores, covariates = (
            {n: x[persons] for n, x in group.items()} for group in (self.scores, self.covariates)
        )
        pcs = {name: covariates[name] if name in covariates else x[persons] for name, x in self.pcs.items()}
        return Predictors(scores, covariates, pcs)

    def components(self) -> Floats:
        """A row per person."""
        n = len(next(iter(self.scores.values())))
        return np.array(list(self.pcs.values()), float).reshape(len(self.pcs), n).T


def read_predictors(data: pd.DataFrame, rules: Rules) -> Predictors:
    """A component that the data lack, or that holds categories, is passed over."""
    covariates = {name: read.covariate(data[name], rules) for name in rules.covariates}
    pcs = {
        name: covariates[name] if name in covariates else read.numbers(data[name])
        for name in rules.pcs
        if name in data and not isinstance(covariates.get(name), pd.Categorical)
    }
    scores = {score.name: read.numbers(data[score.column]) for score in rules.scores.itertuples()}
    return Predictors(scores, covariates, pcs)


def with_scales_and_levels(rules: Rules, remaining: Predictors) -> Rules:
    """Complete the rules from the persons who remain: the scale of each score and the levels."""
    scores = remaining.scores
    if flat := [
        name for name, values in scores.items() if np.ptp(values) < 1e-150
    ]:  # its variance underflows
        raise DataError(
            f"The score {quoted(flat)} has zero standard deviation in the remaining persons. Check its column."
        )
    table = rules.scores.assign(
        mean=[values.mean() for values in scores.values()],
        sd=[values.std(ddof=1) for values in scores.values()],
    )
    levels: dict[str, list[str] | None] = {}
    for name, values in remaining.covariates.items():
        if (values == values[0]).all():
            warn(
                f"The covariate '{name}' is constant in the remaining persons, and is left out of the models."
            )
        elif isinstance(values, pd.Categorical):
            levels[name] = list(values.remove_unused_categories().categories)
        else:
            levels[name] = None
    return replace(rules, scores=table, covariates=list(levels), levels=levels)


def with_own_ancestry(rules: Rules, remaining: Predictors) -> Rules:
    """Adjust on these persons' own components. A score that the rules adjust already keeps its method."""
    setting, names = rules.ancestry_adjustment, list(remaining.pcs)
    if not names and setting != "none" and (rules.adjusted_scores or setting != "auto"):
        raise InputError(
            "The scores are to be adjusted for ancestry, but no principal components are named. Name their "
            "columns in `pcs`. If the scores are adjusted already, set `ancestry_adjustment` to 'none'."
        )
    pcs = with_missing_at_mean(remaining.components())
    if setting == "none":  # the development SD included the spread between ancestries, so it does not apply
        pcs = pcs[:, :0]
    methods = {name: "mean" if setting == "none" else fit.method for name, fit in rules.ancestry.items()}
    fits: dict[str, AncestryFit | None] = {}
    for method in dict.fromkeys([setting, *methods.values()]):
        chosen = [name for name in remaining.scores if methods.get(name, setting) == method]
        if chosen:
            block = np.array([remaining.scores[name] for name in chosen]).T
            fits |= dict(zip(chosen, fit_ancestry(block, pcs, method), strict=True))
    return replace(rules, pcs=names, ancestry={n: fit for n in remaining.scores if (fit := fits[n])})


def predictor_columns(rules: Rules, raw: Predictors, prevalent: Flags, duration: Floats) -> dict[str, Any]:
    """The columns that follow `age_t1`, for a cohort and for new persons alike."""
    columns: dict[str, Any] = {}
    if rules.index == "recruitment":
        columns = {
            "t1_status": pd.Categorical.from_codes(prevalent.astype(int), T1_STATUSES),
            "t1_duration": duration,
        }
    for score in rules.scores.itertuples():
        values = raw.scores[score.name]
        if fit := rules.ancestry.get(score.name):
            pcs = with_missing_at_mean(raw.components())
            columns[score.name] = fit.adjusted(values, pcs) * score.sign
        else:
            columns[score.name] = read.standardized(values, score)
    for name, levels in rules.levels.items():
        values = raw.covariates[name]
        columns[name] = values if levels is None else read.with_levels(name, values, levels)
    return columns
