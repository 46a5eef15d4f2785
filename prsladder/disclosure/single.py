"""The gate for one result at a time, as the `describe_*` and `plot_*` functions use it.

Each call protects what it shows. Only a release protects all of a study's tables against each other.
"""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.assess.evaluation import MeasureResult
from prsladder.assess.predictiveness.binary import Predictiveness
from prsladder.cohort.build import Cohort
from prsladder.disclosure.cohort_tables import cohort_tables, count_table, described_variables
from prsladder.disclosure.curves import exact_curves, safe_curves, smooth_curves
from prsladder.disclosure.exact import Tables, assessment_tables, ladder_tables, risk_tables
from prsladder.disclosure.gate import ExactAnalysis, pass_gate
from prsladder.disclosure.policy import Policy, resolve_policy
from prsladder.errors import InputError
from prsladder.models.cumulative import CumulativeRisk
from prsladder.models.ladder import Ladder


def protect(result: Any, disclosure: Any = None) -> Tables:
    """The protected elements of a result, by their names in the result."""
    policy = _policy(disclosure)
    topic, exact = _exact_tables(result, policy)
    protected = pass_gate([ExactAnalysis(exact)], policy)[0].tables
    return {
        name.removeprefix(f"{topic}_"): protected.get(name, table.iloc[:0].assign(suppressed=""))
        for name, table in exact.items()
        if tables.declared(name).rules and name.startswith(f"{topic}_")
    }


def protect_cohort(
    cohort: Cohort,
    newdata: Cohort | None = None,
    disclosure: Any = None,
    continuous: Collection[str] = (),
    categorical: Collection[str] = (),
) -> pd.DataFrame:
    """The protected cohort table: by status, or with `newdata` by sample."""
    policy = _policy(disclosure)

    def described(persons: Cohort) -> pd.DataFrame:
        variables = described_variables(persons, policy, None, continuous, categorical)
        (protected,) = pass_gate([ExactAnalysis(cohort_tables(persons, variables, newdata is None))], policy)
        return protected.tables[tables.COHORT_TABLE]

    if newdata is None:
        return described(cohort)
    samples = [described(cohort).assign(column="development"), described(newdata).assign(column="external")]
    table = pd.concat(samples, ignore_index=True)
    first_seen = pd.Series(pd.factorize(table["variable"])[0])
    return table.iloc[first_seen.sort_values(kind="stable").index].reset_index(drop=True)


def _policy(disclosure: Any) -> Policy:
    if isinstance(disclosure, Mapping) and "earlier" in disclosure:
        raise InputError("Only a study's release is compared with `earlier` ones. Leave that key out here.")
    return resolve_policy(disclosure)


def _exact_tables(result: Any, policy: Policy) -> tuple[str, Tables]:
    if isinstance(result, Ladder):
        counts = count_table(result.cohort, result.cohort.summary().counts)
        return "ladder", {tables.COHORT_COUNTS: counts, **ladder_tables(result)}
    if isinstance(result, CumulativeRisk):
        curves, times = result.curves, result.settings["times"]
        shown = safe_curves(curves, times, policy) if policy.enabled else exact_curves(curves, times)
        exact = risk_tables(result, shown) | (
            {"smooth": smooth_curves(result, policy)} if policy.enabled else {}
        )
        return "cumulative_risk", {f"cumulative_risk_{name}": table for name, table in exact.items()}
    if isinstance(result, Predictiveness):
        return result.topic, _marker_tables(result)
    if isinstance(result, MeasureResult):
        return result.topic, assessment_tables(result.topic, result)
    raise InputError(f"A {type(result).__name__} is not a result that prsladder can protect.")


def _marker_tables(result: Predictiveness) -> Tables:
    """A binary outcome is one model at one horizon, with nobody censored."""
    counts = pd.DataFrame({"n": [result.n], "n_removed": 0, "n_events": result.n_events})
    prevalence = pd.DataFrame({"measure": ["prevalence"], "estimate": result.prevalence})
    exact = {
        tables.PREDICTIVENESS_TAIL_COUNTS: result.tail_counts.assign(scale=result.settings["scale"]),
        tables.MARKER_MEASURES: result.measures,
        tables.MARKER_TAILS: pd.concat([result.tails, prevalence], ignore_index=True),
        tables.MARKER_CURVE: result.curve,
    }
    exact = {name: table.assign(model="marker") for name, table in exact.items()}
    exact[tables.ASSESSMENT_COUNTS] = counts
    return {name: table.assign(horizon=0, n_censored=0) for name, table in exact.items()}
