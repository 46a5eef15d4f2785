"""Levels of a covariate with too few events for a coefficient are merged before anything is fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.errors import warn
from prsladder.study.inputs.follow_up import COMPETING, EVENT
from prsladder.study.inputs.persons import Persons
from prsladder.survival.compiled import Flags, Integers

FEWEST_EVENTS = 5  # of each cause, in a level
LARGE_SHARE = 0.1  # a level with this share of the persons needs only one: merging it would lose too much
RARE_CAUSE = 10  # with fewer events in all, no merging could make a cause's model sound
LOST_REPLICATES = 0.02  # a bootstrap sample has none of a level's k events with probability exp(-k)
OTHER = "Other"


def with_small_levels_merged(persons: Persons, cohort: Cohort) -> Persons:
    """The same `persons`, where no level is small. A subgroup with the same levels is merged alike."""
    covariates, subgroups = dict(persons.covariates), dict(persons.subgroups)
    for name in cohort.covariates:
        values = covariates[name]
        merged = _merged(name, values, cohort.source_rows, cohort.state)
        if merged is not None:
            covariates[name] = merged
            # Side by side, the merged and the unmerged counts would give away the size of a small level.
            subgroups |= {key: merged for key, groups in subgroups.items() if _same(groups, values)}
    if all(covariates[name] is values for name, values in persons.covariates.items()):
        return persons
    return replace(persons, covariates=covariates, subgroups=subgroups)


def _same(groups: pd.Categorical, values: Any) -> bool:
    return isinstance(values, pd.Categorical) and np.array_equal(groups.codes, values.codes)


def _merged(name: str, values: Any, rows: Integers, state: Integers) -> Any:
    if not isinstance(values, pd.Categorical):
        kept = values[rows]
        low, high = kept == kept.min(), kept == kept.max()
        if not (low | high).all() or not _small(_counts(high.astype(int), state, 2)).any():
            return None
        warn(f"One of the two values of '{name}' has too few events for a coefficient, so they were merged.")
        return np.where(np.isnan(values), np.nan, np.median(kept).round())
    counts = _counts(values.codes[rows], state, len(values.categories))
    if not (small := _small(counts)).any():
        return None
    levels = np.array(values.categories, object)
    pooled = np.vstack([counts[~small], counts[small].sum(axis=0)])
    if small.sum() > 1 and not _small(pooled)[-1]:
        target, into = OTHER, f"into the level '{OTHER}'"
    else:
        target, into = levels[counts.sum(axis=1).argmax()], "into the largest level"
    warn(f"Levels of '{name}' with too few events or competing events for a coefficient were merged {into}.")
    order = list(dict.fromkeys([*levels[~small], target]))
    positions = np.array([*(order.index(level) for level in np.where(small, target, levels)), -1])
    return pd.Categorical.from_codes(positions[values.codes], pd.Index(order, dtype=object))


def _counts(codes: np.ndarray, state: Integers, n_levels: int) -> np.ndarray:
    """A row per level, and a column per state."""
    return np.bincount(3 * codes.astype(np.intp) + state, minlength=3 * n_levels).reshape(n_levels, 3)


def _small(counts: np.ndarray) -> Flags:
    sizes = counts.sum(axis=1)
    causes = [cause for cause in (EVENT, COMPETING) if counts[:, cause].sum() >= RARE_CAUSE]
    fewest = counts[:, causes].min(axis=1, initial=sizes.sum())
    minor = (sizes > 0) & (sizes < LARGE_SHARE * sizes.sum())
    needed = FEWEST_EVENTS
    while np.exp(-fewest[minor & (fewest >= needed)]).sum() > LOST_REPLICATES:
        needed += 1
    # If a large level has no event where it should have many, the covariate is at fault, and the fit says so.
    separates = (
        ~minor & (counts[:, EVENT] == 0) & (sizes * counts[:, EVENT].sum() >= RARE_CAUSE * sizes.sum())
    )
    return (sizes > 0) & (fewest < np.where(minor, needed, 1)) & ~(separates & (sizes > 0)).any()
