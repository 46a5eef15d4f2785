"""The description of a cohort that PRS-RS asks for (Wand et al. 2021)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prsladder.cohort.rules import T1_STATUSES, Rules
from prsladder.results import Result, result
from prsladder.survival.censoring import Outcomes, Weighted
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.times import merge_near_ties


@result
class CohortSummary(Result):
    index: str
    counts: pd.DataFrame
    scores: pd.DataFrame
    scores_by_status: pd.DataFrame
    n_excluded: dict[str, int]

    _max_rows = None

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield f"Cohort summary ({self.index} index)"
        yield from Result._blocks(self)
        yield "n_excluded:"
        yield pd.DataFrame([self.n_excluded])


def _median_follow_up(time: Floats, state: Integers, stratum: Integers) -> float:
    """The first time at which the mixture of the strata's reverse Kaplan-Meier curves is at most one half."""
    if not len(time):
        return np.nan
    time = merge_near_ties(time)
    curves = Weighted(Outcomes(time, state, stratum, np.inf), np.ones(len(time))).censoring_curves()
    grid = np.unique(time)
    mixture = np.zeros(len(grid))
    for (times, survival), size in zip(curves, np.bincount(stratum), strict=True):
        mixture += size / len(time) * survival[np.searchsorted(times, grid, side="right")]
    reached = grid[mixture <= 0.5 + 1e-12]
    return float(reached[0]) if len(reached) else np.nan


def summarize(
    rules: Rules,
    time: Floats,
    state: Integers,
    stratum: Integers,
    raw: pd.DataFrame,
    n_excluded: dict[str, int],
) -> CohortSummary:
    groups = {"all": np.ones(len(time), bool)}
    if rules.index == "recruitment":
        groups |= {name: stratum == place for place, name in enumerate(T1_STATUSES)}
    counts = [
        {
            "group": name,
            "n": int(members.sum()),
            "n_events": int((state[members] == 1).sum()),
            **({"n_competing": int((state[members] == 2).sum())} if rules.has_competing else {}),
            "median_followup": _median_follow_up(time[members], state[members], stratum[members]),
        }
        for name, members in groups.items()
    ]
    scores = [
        (name, values.mean(), values.std(), *values.quantile([0.25, 0.5, 0.75]))
        for name, values in raw.items()
    ]
    by_status = [
        (name, status, len(part), part.mean(), part.std())
        for name, values in raw.items()
        for status in range(2 + rules.has_competing)
        for part in [values[state == status]]
    ]
    return CohortSummary(
        rules.index,
        pd.DataFrame(counts),
        pd.DataFrame(scores, columns=["name", "mean", "sd", "q25", "median", "q75"]),
        pd.DataFrame(by_status, columns=["name", "status", "n", "mean", "sd"]),
        n_excluded,
    )
