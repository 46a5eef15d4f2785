"""The cohort: persons with a first diagnosis (T1), followed for a second event (T2)."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.arguments import quoted
from prsladder.cohort import columns as read
from prsladder.cohort.data_checks import DataChecks
from prsladder.cohort.exclusions import KEPT, REASONS, at_risk_intervals, warn_of_faulty_ages
from prsladder.cohort.predictors import (
    predictor_columns,
    read_predictors,
    with_own_ancestry,
    with_scales_and_levels,
)
from prsladder.cohort.rules import Rules, rules_of, state_rules, with_ancestry
from prsladder.cohort.summary import CohortSummary, summarize
from prsladder.errors import DataError, InputError
from prsladder.results import Result, result
from prsladder.survival.compiled import Floats, Integers

P = ParamSpec("P")
_ABOUT_THESE_DATA = ("data", "reference", "ancestry_adjustment", "pcs", "if_missing", "real_values")


def _rule(name: str) -> Any:
    return property(lambda cohort: getattr(cohort.rules, name))


@result
class Cohort(Result):
    """The persons who enter the analysis, with the rules that prepared them. See `prs_cohort`."""

    data: pd.DataFrame
    rules: Rules
    n_excluded: dict[str, int]
    excluded: pd.DataFrame  # id and reason of each removed person
    source_rows: Integers  # where each person of `data` stood in the input

    scores = _rule("scores")
    covariates = _rule("covariates")
    columns = _rule("columns")
    status_codes = _rule("status_codes")
    event_labels = _rule("event_labels")
    index = _rule("index")
    entry_lag = _rule("entry_lag")
    prevalent = _rule("prevalent")
    has_competing = _rule("has_competing")

    @property
    def pcs(self) -> pd.DataFrame:
        """The principal components on which scores are adjusted for ancestry."""
        return self.data[self.rules.pcs]

    @property
    def state(self) -> Integers:
        """0 for censored, 1 for T2, 2 for a competing event."""
        state = self.data["status"].to_numpy(np.uint8, copy=True)
        return state + 2 * self.data["competing"].to_numpy(np.uint8) if "competing" in self.data else state

    @property
    def stratum(self) -> Integers:
        """1 for a prevalent person, else 0."""
        if "t1_status" not in self.data:
            return np.zeros(len(self.data), np.uint8)
        return (self.data["t1_status"] == "prevalent").to_numpy(np.uint8)

    @property
    def intervals(self) -> Floats:
        """`start` and `stop` as two rows."""
        return np.array([self.data["start"], self.data["stop"]], float)

    def raw_scores(self) -> pd.DataFrame:
        """The scores on the scale of the input, before the sign, and after any adjustment for ancestry."""
        return pd.DataFrame(
            {row.name: self.data[row.name] * row.sign * row.sd + row.mean for row in self.scores.itertuples()}
        )

    def summary(self) -> CohortSummary:
        """Counts, median follow-up (reverse Kaplan-Meier), the raw scores' distribution and the exclusions."""
        start, stop = self.intervals
        return summarize(
            self.rules, stop - start, self.state, self.stratum, self.raw_scores(), self.n_excluded
        )

    def _blocks(self) -> Iterator[str]:
        counts = np.bincount(self.state, minlength=3)
        competing = f", {counts[2]} competing events" if self.has_competing else ""
        yield f"Cohort ({self.index} index): {len(self.data)} persons, {counts[1]} events{competing}"
        if self.index == "recruitment":
            yield f"Prevalent: {self.prevalent}"
        if self.entry_lag:
            yield f"Entry lag: {self.entry_lag:g}"
        yield "Scores: " + ", ".join(
            f"{s.name} ({s.column}, sign {s.sign:+d})" for s in self.scores.itertuples()
        )
        for name, fit in self.rules.adjusted_scores.items():
            yield f"Adjusted for ancestry ({fit.method}): {name}, of which the components explain {fit.share:.1%}"
        yield f"Covariates: {', '.join(self.covariates) or 'none'}"
        if removed := [f"{reason} {count}" for reason, count in self.n_excluded.items() if count]:
            yield f"Excluded: {', '.join(removed)}"


def require_cohort(name: str, value: Any) -> Cohort:
    return arguments.instance(name, value, Cohort, "a cohort from prs_cohort()")


def _check_ids(ids: pd.Series) -> None:
    if ids.isna().any():
        raise DataError(f"The id column '{ids.name}' has a missing value. Give every person an id.")
    if len(set(ids.tolist())) < len(ids):
        remedy = "Keep one row per person."
        raise DataError(
            f"The id column '{ids.name}' has repeated values: {quoted(ids[ids.duplicated()].head(5))}. {remedy}",
            public=f"The id column '{ids.name}' has repeated values. {remedy}",
        )


def _apply(data: pd.DataFrame, rules: Rules, checks: DataChecks, learn: bool) -> Cohort:
    read.require_columns("data", data, [*rules.columns.values(), *rules.scores["column"], *rules.covariates])
    ids = data[rules.columns["id"]].reset_index(drop=True)
    _check_ids(ids)
    state = read.states(data[rules.columns["status"]], rules.status_codes)
    ages = {
        role: read.numbers(data[column]) for role, column in rules.columns.items() if role.startswith("age")
    }
    values = read_predictors(data, rules)
    checks.refuse_codes(rules, ages, values)

    found = at_risk_intervals(rules, state, ages, values.incomplete)
    kept = found.reason == KEPT
    n_excluded = dict(zip(REASONS, np.bincount(found.reason, minlength=KEPT).tolist(), strict=False))
    if not kept.any():
        reasons = (
            ", ".join(reason for reason, count in n_excluded.items() if count) or "the data have no rows"
        )
        raise DataError(
            f"No person remains after the exclusions ({reasons}). Check the ages and the status codes."
        )
    checks.refuse_selective_exclusion(rules, found, state, ages, values)
    warn_of_faulty_ages(found, state, ids)

    values = values.of(kept)
    rules = with_own_ancestry(with_scales_and_levels(rules, values) if learn else rules, values)
    persons = {
        "id": ids[kept].reset_index(drop=True),
        "start": found.start[kept],
        "stop": found.stop[kept],
        "status": (state[kept] == 1).astype(int),
        **({"competing": (state[kept] == 2).astype(int)} if rules.has_competing else {}),
        "age_t1": ages["age_at_diagnosis"][kept],
        **predictor_columns(rules, values, found.prevalent[kept], found.start[kept]),
    }
    persons |= {name: values.pcs[name] for name in rules.pcs if name not in persons}
    excluded = pd.DataFrame({"id": ids[~kept].array, "reason": np.array(REASONS)[found.reason[~kept]]})
    return Cohort(pd.DataFrame(persons), rules, n_excluded, excluded, np.flatnonzero(kept))


def _reference_stands_alone(function: Callable[P, Cohort]) -> Callable[P, Cohort]:
    """Refuse rules beside `reference`. Only a wrapper can tell a default from the same value given."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Cohort:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        if given.get("reference") is not None and (
            others := [n for n in given if n not in _ABOUT_THESE_DATA]
        ):
            raise InputError(f"`reference` sets every rule of the cohort. Leave out {quoted(others)}.")
        return function(*args, **kwargs)

    return checked


@_reference_stands_alone
def prs_cohort(
    data: pd.DataFrame,
    id: str | None = None,
    status: str | None = None,
    age_at_diagnosis: str | None = None,
    age_at_exit: str | None = None,
    scores: Mapping[str, str] | Sequence[str] | str | None = None,
    covariates: Sequence[str] | str | None = None,
    status_codes: Mapping[str, Any] = MappingProxyType({"censored": 0, "event": 1}),
    event_labels: Mapping[str, str] | None = None,
    signs: Mapping[str, int] | None = None,
    index: str = "diagnosis",
    age_at_recruitment: str | None = None,
    entry_lag: float = 0,
    prevalent: str = "keep",
    reference: Any = None,
    *,
    ancestry_adjustment: str | None = None,
    pcs: Sequence[str] | str | None = None,
    if_missing: Mapping[str, str] | str | None = None,
    real_values: Sequence[str] | str | bool | None = None,
) -> Cohort:
    """Check a table with one row per person, and prepare it for the ladder.

    Time runs from the first diagnosis (T1). A person is at risk on (start, stop], where stop is the age at
    exit less the age at T1. With ``index="recruitment"``, a person recruited at or after T1 is prevalent and
    starts at recruitment (delayed entry; Geskus 2011). Nobody starts before `entry_lag`.

    Persons are removed, under the first reason that applies, for a missing value, T2 at or before T1, no age
    at recruitment, T2 at or before recruitment, being prevalent when ``prevalent="drop"``, and an empty
    interval. Each score is then centred, divided by its SD and multiplied by its sign.

    Parameters
    ----------
    id, status, age_at_diagnosis, age_at_exit, age_at_recruitment
        Column names.
    scores
        Score columns, or a dict from the name to use to the column.
    covariates
        Numeric columns enter linearly; text, flags and categoricals as contrasts with their first level.
    status_codes
        The code or codes of ``censored``, ``event`` and, if there is one, ``competing``.
    event_labels, signs
        Names of the two events for tables and figures; 1 or -1 per score.
    reference
        A development cohort or an export, whose rules are applied to `data`. Only the arguments below go
        with it. Scores are adjusted for ancestry on the components of `data` itself.
    ancestry_adjustment, pcs
        ``"auto"``, the default, adjusts the mean and variance of each score of which the principal components
        explain 1% or more, before it is standardized. ``"mean"`` and ``"mean-variance"`` adjust every score,
        and ``"none"`` is R's rule. `pcs` are by default the covariates named PC1, PC2 and so on.
    if_missing
        Missing follow-up or scores are an error where excluding those persons could move the risk by over 5%
        of itself. ``{column: "exclude"}`` allows it for a column, and ``"exclude"`` for all, which is R's rule.
    real_values
        Columns in which a number such as -999 is a real value. Elsewhere one that looks like a code for a
        missing value is an error. True stands for all columns, which is R's rule.

    Returns
    -------
    Cohort
        With `data`, `scores`, `covariates`, `n_excluded`, `excluded`, the settings and `summary()`.
    """
    checks = DataChecks.of_arguments(if_missing, real_values)
    read.require_columns("data", data, [arguments.text("pcs", name) for name in arguments.listed(pcs)])
    if reference is not None:
        rules = with_ancestry(rules_of("reference", reference), ancestry_adjustment, pcs)
        return _apply(data, rules, checks, learn=False)
    columns = {
        "id": id,
        "status": status,
        "age_at_diagnosis": age_at_diagnosis,
        "age_at_exit": age_at_exit,
        "age_at_recruitment": age_at_recruitment,
    }
    rules = state_rules(
        columns, scores, covariates, status_codes, event_labels, signs, index, entry_lag, prevalent
    )
    return _apply(data, with_ancestry(rules, ancestry_adjustment, pcs), checks, learn=True)
