"""The description of the participants, which needs no model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.assess.support import Guard, support_table
from prsladder.disclosure.coarsen import spaced
from prsladder.disclosure.cohort_tables import cohort_tables, count_table
from prsladder.study.analysis.parts import Analysis, PartResult, rows
from prsladder.study.analysis.tied_exits import counted_once
from prsladder.study.release.facts import AncestryFacts, Facts

RECRUITMENT_STEPS = ("no_recruitment_age", "historical", "prevalent_dropped")
HISTOGRAM_REACH = 4  # standard deviations


def follow_up_support(analysis: Analysis) -> pd.DataFrame:
    """Which horizons the follow-up supports."""
    parameters = analysis.parameters
    return support_table(analysis.cohort, parameters.horizons, Guard(**parameters.guards.model_dump()))


def participants(analysis: Analysis, support: pd.DataFrame) -> PartResult:
    """The flow of persons, missing values and follow-up."""
    inputs, cohort = analysis.inputs, analysis.cohort
    start, stop = cohort.intervals
    found = rows(
        {
            tables.PARTICIPANTS_FLOW: _flow(analysis),
            tables.PARTICIPANTS_FILES: inputs.files if len(inputs.files) > 1 else pd.DataFrame(),
            tables.PARTICIPANTS_MISSING: inputs.missing,
            tables.COHORT_COUNTS: count_table(cohort, analysis.summary.counts),
            tables.HORIZON_SUPPORT: counted_once(support, "horizon", stop - start, cohort.state),
        }
    )
    adjusted = cohort.rules.adjusted_scores
    facts = Facts(
        ancestry={
            name: AncestryFacts(fit.method, len(fit.mean) - 1, round(fit.share, 2))
            for name, fit in adjusted.items()
        },
        standardized_at_site=[name for name in cohort.rules.ancestry if name not in adjusted],
        merged_covariates=inputs.merged_covariates,
    )
    return replace(found, facts=facts)


def totals(analysis: Analysis) -> PartResult:
    """The persons and events of an analysis that releases no other count."""
    counts = {
        "group": ["all"],
        "n": len(analysis.cohort.data),
        "n_events": (analysis.cohort.state == 1).sum(),
    }
    return rows({tables.COHORT_COUNTS: pd.DataFrame(counts)})


def cohort_description(analysis: Analysis, risks: Mapping[str, pd.DataFrame]) -> Iterator[PartResult]:
    """The cohort table and the scores' distributions, whose bins keep clear of the groups in the tables of `risks`."""
    cohort, summary = analysis.cohort, analysis.summary
    found = cohort_tables(cohort, analysis.variables)
    names = cohort.rules.score_names
    correlations = [(a, b, cohort.data[a].corr(cohort.data[b])) for a, b in combinations(names, 2)]
    yield rows(
        {
            **found,
            tables.COHORT_SCORES: summary.scores,
            tables.COHORT_SCORES_BY_STATUS: summary.scores_by_status,
            tables.COHORT_SCORE_CORRELATIONS: pd.DataFrame(
                correlations, columns=["score", "other", "correlation"]
            ),
        }
    )
    for name in names:
        yield rows(
            {tables.COHORT_SCORE_HISTOGRAM: _histogram(analysis, name, _group_cuts(risks, name))}, score=name
        )


def _flow(analysis: Analysis) -> pd.DataFrame:
    cohort, earlier = analysis.cohort, analysis.inputs.steps
    n = len(cohort.data) + sum(cohort.n_excluded.values())
    steps = [(step.step, step.n_removed, step.n_left) for step in earlier.itertuples()] or [("read", 0, n)]
    steps[0] = (steps[0][0], np.nan, steps[0][2])
    for reason, n_excluded in cohort.n_excluded.items():
        n -= n_excluded
        applies = (
            cohort.prevalent == "drop" if reason == "prevalent_dropped" else cohort.index == "recruitment"
        )
        if applies or reason not in RECRUITMENT_STEPS:
            steps.append((reason, n_excluded, n))
    return pd.DataFrame(steps, columns=["step", "n_excluded", "n"])


def _histogram(analysis: Analysis, score: str, group_cuts: list[int]) -> pd.DataFrame:
    """Bins with round edges, merged until each holds enough persons. The outer two are open, to show no extreme."""
    values, policy = np.sort(analysis.cohort.data[score].to_numpy()), analysis.policy
    n = len(values)
    width = 0.25 if n >= 200 * policy.min_count else 0.5 if n >= 20 * policy.min_count else 1.0
    edges = np.arange(-HISTOGRAM_REACH, HISTOGRAM_REACH + width, width)
    below = np.searchsorted(values, edges, side="right")
    cuts = np.array([n, *group_cuts])
    distance = np.abs(below[:, None] - cuts)
    clear = np.flatnonzero((below < n) & ~((distance > 0) & (distance < policy.min_count)).any(axis=1))
    kept = clear[spaced(below[clear, None], np.zeros(len(clear), dtype=bool), policy.min_count)]
    bins = pd.DataFrame(
        {"lower": [np.nan, *edges[kept]], "upper": [*edges[kept], np.nan], "n": np.diff([0, *below[kept], n])}
    )
    return bins.assign(density=bins["n"] / n / (bins["upper"] - bins["lower"]))


def _group_cuts(risks: Mapping[str, pd.DataFrame], score: str) -> list[int]:
    """How many persons lie below each cut of the score's groups."""
    cuts: list[int] = []
    for name in (tables.CUMULATIVE_RISK_RISKS, tables.CUMULATIVE_RISK_TOP):
        if name in risks:
            table = risks[name]
            groups = table[(table["score"] == score) & (table["time"] == table["time"].min())]
            cuts += groups["n"].groupby((groups["group"] == 1).cumsum()).cumsum().tolist()
    return cuts
