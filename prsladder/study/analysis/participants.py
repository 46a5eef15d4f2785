"""The description of the participants, which needs no model."""

from itertools import combinations

import numpy as np
import pandas as pd

from prsladder.assess.support import horizon_support
from prsladder.disclosure.coarsen import spaced
from prsladder.disclosure.cohort_tables import cohort_tables, count_table
from prsladder.study.analysis.workbook import Workbook
from prsladder.survival.times import TOLERANCE

RECRUITMENT_STEPS = ("no_recruitment_age", "historical", "prevalent_dropped")
HISTOGRAM_REACH = 4  # standard deviations


def add_overview(book: Workbook) -> None:
    """The flow of persons, missing values, follow-up, and which horizons it supports."""
    inputs, cohort = book.inputs, book.cohort
    support = horizon_support(cohort, book.parameters.horizons, **book.parameters.guards.model_dump())
    start, stop = cohort.intervals
    censored_at = (stop - start)[cohort.state == 0]
    support["n_censored"] = [
        int((censored_at <= horizon + TOLERANCE).sum()) for horizon in support["horizon"]
    ]
    book.add(
        {
            "participants_flow": _flow(book),
            "participants_files": inputs.files if len(inputs.files) > 1 else pd.DataFrame(),
            "participants_missing": inputs.missing,
            "cohort_counts": count_table(cohort, book.summary.counts),
            "horizon_support": support,
        }
    )


def add_description(book: Workbook) -> None:
    """The cohort table and the scores' distributions. The histograms keep clear of the score groups' cuts."""
    cohort, summary = book.cohort, book.summary
    tables = cohort_tables(cohort, book.variables)
    names = cohort.rules.score_names
    correlations = [(a, b, cohort.data[a].corr(cohort.data[b])) for a, b in combinations(names, 2)]
    book.add(
        {
            **tables,
            "cohort_scores": summary.scores,
            "cohort_scores_by_status": summary.scores_by_status,
            "cohort_score_correlations": pd.DataFrame(
                correlations, columns=["score", "other", "correlation"]
            ),
        }
    )
    for name in names:
        book.add({"cohort_score_histogram": _histogram(book, name)}, score=name)


def _flow(book: Workbook) -> pd.DataFrame:
    cohort, earlier = book.cohort, book.inputs.steps
    n = len(cohort.data) + sum(cohort.n_excluded.values())
    rows = [(step.step, step.n_removed, step.n_left) for step in earlier.itertuples()] or [("read", 0, n)]
    rows[0] = (rows[0][0], np.nan, rows[0][2])
    for reason, n_excluded in cohort.n_excluded.items():
        n -= n_excluded
        applies = (
            cohort.prevalent == "drop" if reason == "prevalent_dropped" else cohort.index == "recruitment"
        )
        if applies or reason not in RECRUITMENT_STEPS:
            rows.append((reason, n_excluded, n))
    return pd.DataFrame(rows, columns=["step", "n_excluded", "n"])


def _histogram(book: Workbook, score: str) -> pd.DataFrame:
    """Bins with round edges, merged until each holds enough persons. The outer two are open, to show no extreme."""
    values, policy = np.sort(book.cohort.data[score].to_numpy()), book.policy
    n = len(values)
    width = 0.25 if n >= 200 * policy.min_count else 0.5 if n >= 20 * policy.min_count else 1.0
    edges = np.arange(-HISTOGRAM_REACH, HISTOGRAM_REACH + width, width)
    below = np.searchsorted(values, edges, side="right")
    cuts = np.array([n, *_group_cuts(book, score)])
    distance = np.abs(below[:, None] - cuts)
    clear = np.flatnonzero((below < n) & ~((distance > 0) & (distance < policy.min_count)).any(axis=1))
    kept = clear[spaced(below[clear, None], np.zeros(len(clear), dtype=bool), policy.min_count)]
    bins = pd.DataFrame(
        {"lower": [np.nan, *edges[kept]], "upper": [*edges[kept], np.nan], "n": np.diff([0, *below[kept], n])}
    )
    return bins.assign(density=bins["n"] / n / (bins["upper"] - bins["lower"]))


def _group_cuts(book: Workbook, score: str) -> list[int]:
    """How many persons lie below each cut of the score's groups."""
    cuts: list[int] = []
    for name in ("cumulative_risk_risks", "cumulative_risk_top"):
        if name in book.tables:
            table = book.tables[name]
            rows = table[(table["score"] == score) & (table["time"] == table["time"].min())]
            cuts += rows["n"].groupby((rows["group"] == 1).cumsum()).cumsum().tolist()
    return cuts
