"""A screen of many scores: each alone beside the base model."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from prsladder import arguments
from prsladder.cohort import columns as read
from prsladder.cohort.ancestry import adjust_for_ancestry
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.cohort.missing_codes import suspected_codes
from prsladder.cores import usable_cores
from prsladder.errors import DataError, FitError, warn
from prsladder.models.fitting import Fitter
from prsladder.models.ladder import DEFAULT_SPLINE_DF
from prsladder.models.options import HazardOptions
from prsladder.models.regression import Columns, FollowUp, Regression, wald_columns
from prsladder.models.terms import DESIGNS, checked_spline_df, names_of, variables_of
from prsladder.survival.added_term import AddedTerm
from prsladder.survival.compiled import Flags, Floats
from prsladder.survival.cox import CoxFailure
from prsladder.survival.intervals import false_discovery_rates
from prsladder.survival.robust import robust_covariance

VALUES_IN_A_BLOCK = 4_000_000
Block = tuple[list[str], Floats]  # names, and scores by the cohort's persons with NaN where missing


def scores_in_a_block(n_persons: int) -> int:
    return max(VALUES_IN_A_BLOCK // n_persons, 1)


class Screen:
    """The base model of a cohort: its covariates but those in `left_out`, and the age."""

    def __init__(
        self,
        cohort: Cohort,
        spline_df: dict[str, int],
        design: str,
        options: HazardOptions,
        left_out: Iterable[str] = (),
    ) -> None:
        self.cohort, self.fitter = cohort, Fitter(cohort, spline_df, design, competing=False)
        self.follow_up = FollowUp.of(self.fitter.intervals, cohort.state, self.fitter.stratum, options)
        self.left_out = {*cohort.rules.score_names, *left_out}
        self.pcs = cohort.pcs.to_numpy(float)
        self._local = threading.local()
        self._base(np.ones(len(cohort.data), bool))  # a fault of the base model is no fault of a score

    def _base(self, known: Flags) -> tuple[AddedTerm, FollowUp]:
        """The base fit on the persons who have a score. Scores of one file mostly have the same persons."""
        if not np.array_equal(known, getattr(self._local, "known", [])):
            rows, design = np.flatnonzero(known), self.fitter.design_for(known.astype(float))
            columns = Columns(design.matrix, names_of(design.terms), variables_of(design.terms)).of_rows(rows)
            adjusted = [place for place, name in enumerate(columns.variables) if name not in self.left_out]
            follow_up = self.follow_up.of_rows(rows)
            fit, _ = Regression(follow_up, columns).fit("base", [], adjusted)
            self._local.base, self._local.known = (AddedTerm(fit), follow_up), known
        return self._local.base

    def _estimate(self, values: Floats, known: Flags) -> tuple[float, float]:
        """The coefficient per SD and its error, or NaN. `values` are those of the `known` persons."""
        if not np.ptp(values) > 0:
            return np.nan, np.nan
        try:
            added, follow_up = self._base(known)
            fit = added.fit((values - values.mean()) / values.std(ddof=1))
        except (CoxFailure, FitError):
            return np.nan, np.nan
        cluster = follow_up.cluster
        variance = added.variance(fit) if cluster is None else robust_covariance(fit, cluster)[-1, -1]
        return fit.coefficients[-1], np.sqrt(variance)

    def _rows(self, scores: Floats, stop: threading.Event) -> Floats:
        """Per score: its persons, their events, the estimate and its error."""
        rows, present, alike = np.full((len(scores), 4), np.nan), np.isfinite(scores), defaultdict(list)
        for place, known in enumerate(present):
            alike[known.tobytes()].append(place)
        for places in alike.values():
            known = present[places[0]]
            rows[places, :2] = known.sum(), (n_events := (self.follow_up.events() & known).sum())
            usable = [place for place in places if n_events and not _has_codes(scores[place])]
            if not usable:
                continue
            block = scores[usable] if known.all() else scores[usable].compress(known, axis=1)
            if self.pcs.size and (method := self.cohort.rules.ancestry_adjustment) != "none":
                block = adjust_for_ancestry(block.T, self.pcs if known.all() else self.pcs[known], method).T
            for place, values in zip(usable, block, strict=True):
                if not stop.is_set():
                    rows[place, 2:] = self._estimate(values, known)
        return rows

    def run(self, blocks: Iterable[Block], jobs: int | None = None) -> pd.DataFrame:
        """The next block is read while the threads fit those before it."""
        workers, stop = jobs or usable_cores(), threading.Event()
        names: list[str] = []
        futures: list[Future[Floats]] = []
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            try:
                for own_names, scores in blocks:
                    names += own_names
                    futures += [
                        pool.submit(self._rows, part, stop) for part in np.array_split(scores, workers)
                    ]
                    if len(futures) > 2 * workers:
                        futures[-2 * workers - 1].result()
                found = np.concatenate([future.result() for future in futures])
            finally:
                stop.set()
        return _table(names, *found.T)


def _has_codes(score: Floats) -> bool:
    """Such as -999 for a missing value. Only a whole or a far extreme is worth the sort that finds out."""
    ends, some = np.array([np.fmin.reduce(score), np.fmax.reduce(score)]), score[np.isfinite(score)][:1000]
    is_odd = (ends % 1 == 0).any() or np.ptp(ends) > 10 * np.ptp(np.percentile(some, [25, 75]))
    return bool(is_odd and suspected_codes("", score, is_score=True))


def _table(names: list[str], n: Floats, n_events: Floats, estimate: Floats, se: Floats) -> pd.DataFrame:
    if failed := [name for name, value in zip(names, estimate, strict=True) if np.isnan(value)]:
        warn(
            f"The screen has no estimate for {arguments.quoted(failed[:5])}{' and others' if failed[5:] else ''}. "
            "Such a score is constant or missing, holds a code such as -999, is collinear with the base model, "
            "or separates the events."
        )
    columns = wald_columns(estimate, se)
    counts = {"n": n.astype(int), "n_events": n_events.astype(int)}
    return pd.DataFrame(
        {"score": names, **counts, **columns, "fdr": false_discovery_rates(columns["p_value"])}
    )


def screen_scores(
    cohort: Cohort,
    scores: pd.DataFrame,
    spline_df: Mapping[str, int] | None = DEFAULT_SPLINE_DF,
    design: str = "t1",
    *,
    jobs: int | None = None,
) -> pd.DataFrame:
    """The hazard ratio of each of many scores, alone beside the base model.

    Each estimate is the one that `fit_ladder` gives for a cohort with that score only: standardized on the persons
    who have it, and adjusted for ancestry as the cohort's scores are. A score that is chosen here needs other
    persons for its validation.

    Parameters
    ----------
    scores
        A column per score, indexed by id. It may hold other persons too, in any order.
    spline_df, design
        As in `fit_ladder`.
    jobs
        Threads. Default: one per core.

    Returns
    -------
    DataFrame
        A row per `score`: `n`, `n_events`, `estimate`, `se`, `hr` and its limits, `p_value`, and `fdr`, the lowest
        false discovery rate at which it is a discovery (Benjamini and Hochberg 1995).
    """
    cohort = require_cohort("cohort", cohort)
    degrees, design = checked_spline_df(spline_df, cohort.rules), arguments.choice("design", design, DESIGNS)
    jobs = None if jobs is None else arguments.whole("jobs", jobs)
    rows, size = _rows_of(cohort, scores), scores_in_a_block(len(cohort.data))

    def block(first: int) -> Block:
        columns = [scores.iloc[:, place] for place in range(first, min(first + size, scores.shape[1]))]
        values = np.array([read.numbers(column)[rows] for column in columns])
        values[:, rows < 0] = np.nan
        return [column.name for column in columns], values

    blocks = map(block, range(0, scores.shape[1], size))
    return Screen(cohort, degrees, design, HazardOptions()).run(blocks, jobs)


def _rows_of(cohort: Cohort, scores: Any) -> np.ndarray:
    """Where each person of the cohort stands in `scores`, or -1."""
    read.require_columns("scores", scores, [])
    if scores.columns.empty or scores.columns.has_duplicates:
        raise DataError("`scores` must have a column for each score, and no two of one name.")
    if (id_name := cohort.columns["id"]) in scores.columns:
        raise DataError(f"`scores` must be indexed by id. Give scores.set_index('{id_name}').")
    if scores.index.has_duplicates:
        raise DataError("The index of `scores` has an id twice. Keep one row per person.")
    ids = pd.Index(cohort.data["id"])
    rows = scores.index.get_indexer(ids)
    if (rows < 0).all():  # a study's ids are text
        rows = scores.index.astype(str).get_indexer(ids.astype(str))
    if (rows < 0).mean() > 0.9:
        raise DataError(
            "Hardly any id of the cohort is in the index of `scores`. Index it by the persons' ids."
        )
    return rows
