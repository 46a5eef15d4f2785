"""The persons who lack a covariate: hazard ratios by multiple imputation, and how they differ from the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.cohort.build import Cohort
from prsladder.cohort.incomplete import incomplete_covariates
from prsladder.models.cumulative import cumulative_risk
from prsladder.models.imputation import N_IMPUTATIONS, ImputedLadder, completed_cohorts, pool_imputations
from prsladder.specification import LadderSpec
from prsladder.study.analysis.ladder import ladder_under_options
from prsladder.study.analysis.parts import Analysis, PartResult, attempt, combined, rows, stated
from prsladder.study.release.facts import Facts, ImputationFacts

_MOST_LEVELS = 10  # a number with no more values than this is compared as a category is


def _imputed(analysis: Analysis, spec: LadderSpec, competing: bool) -> tuple[ImputedLadder, PartResult]:
    everyone = analysis.inputs.with_incomplete
    assert everyone
    copies = completed_cohorts(
        everyone, N_IMPUTATIONS, analysis.parameters.seed, analysis.execution.get("jobs")
    )
    each = (replace(analysis, inputs=replace(analysis.inputs, cohort=copy)) for copy in copies)
    pooled = pool_imputations(ladder_under_options(one, spec, competing) for one in each)
    facts = ImputationFacts(n_imputations=N_IMPUTATIONS, covariates=incomplete_covariates(everyone))
    return pooled, stated(Facts(imputation=facts))


def _of_scores(analysis: Analysis, pooled: ImputedLadder) -> pd.DataFrame:
    found = pooled.coefficients
    found = found[(found["model"] == analysis.spec.full.name) & found["term"].isin(analysis.spec.scores)]
    return found.assign(n=pooled.n, n_events=pooled.n_events)


def with_imputed_ratios(analysis: Analysis, complete: PartResult, only_full: bool = False) -> PartResult:
    """The tables of the complete persons, with the imputed hazard ratios and tests in place of theirs."""
    found = dict(complete.tables)
    spec = analysis.spec.keeping([analysis.spec.full.name]) if only_full else analysis.spec
    pooled, facts = _imputed(analysis, spec, competing=tables.LADDER_COMPETING_COEFFICIENTS in found)
    for name, table in [
        (tables.LADDER_COEFFICIENTS, pooled.coefficients),
        (tables.LADDER_COMPETING_COEFFICIENTS, pooled.competing_coefficients),
    ]:
        if name in found and table is not None:
            # Only the complete persons' terms, as disclosure control knows of no other levels.
            found[name] = found[name][["model", "term"]].merge(table.drop(columns="missing_information"))
    if not only_full:
        tests = found[tables.LADDER_TESTS]
        kept = tests.drop(columns=["added", "df", "chisq", "p_value"]).assign(delta_aic=np.nan)
        found[tables.LADDER_TESTS] = kept.merge(pooled.tests, how="left")[tests.columns]
        found[tables.IMPUTED_COEFFICIENTS] = _of_scores(analysis, pooled)
    return combined([replace(complete, tables=found), facts])


def incomplete_persons(analysis: Analysis) -> Iterator[PartResult]:
    if (everyone := analysis.inputs.with_incomplete) is None:
        return
    lacking = ~np.isin(everyone.source_rows, analysis.cohort.source_rows)
    if lacking.sum() >= max(analysis.policy.min_count, 2):
        yield rows({tables.INCOMPLETE_COMPARISON: _comparison(everyone, lacking)})
        yield from attempt("incomplete_risks", _risks(analysis, everyone, lacking))
    if not analysis.inputs.imputes:
        yield from attempt("imputation", _added_imputation(analysis))


def _added_imputation(analysis: Analysis) -> Iterator[PartResult]:
    pooled, facts = _imputed(analysis, analysis.spec.keeping([analysis.spec.full.name]), competing=False)
    yield from (facts, rows({tables.IMPUTED_COEFFICIENTS: _of_scores(analysis, pooled)}))


def _comparison(everyone: Cohort, lacking: np.ndarray) -> pd.DataFrame:
    """A category has only its largest difference, as the shares of its levels would give their counts."""
    found = []
    for name in ["age_t1", *everyone.rules.score_names, *everyone.covariates]:
        values = everyone.data[name].dropna()
        group = lacking[values.index]
        if min(group.sum(), (~group).sum()) < 2:
            continue
        is_number = values.dtype != "category" and values.nunique() > _MOST_LEVELS
        columns = values.to_frame() if is_number else pd.get_dummies(values, dtype=float)
        groups = columns.groupby(group)
        means, sd = groups.mean().to_numpy(), np.sqrt(groups.var().mean().to_numpy())
        differences = (means[1] - means[0]) / np.where(sd > 0, sd, np.nan)
        row = {"variable": name, "n": (groups.size() if is_number else groups.sum()).to_numpy().min()}
        if is_number:
            row |= {"mean_complete": means[0, 0], "mean_incomplete": means[1, 0]}
        found.append(
            row
            | {"standardized_difference": differences[0] if is_number else np.fmax.reduce(abs(differences))}
        )
    columns = ["variable", "n", "mean_complete", "mean_incomplete", "standardized_difference"]
    return pd.DataFrame(found, columns=columns)


def _risks(analysis: Analysis, everyone: Cohort, lacking: np.ndarray) -> Iterator[PartResult]:
    """Any two of the groups give the third, and two times the events between them. So the fewest count for all."""
    times, guards = sorted(analysis.parameters.horizons), analysis.parameters.guards
    groups = {"everyone": np.ones(len(lacking), bool), "complete": ~lacking, "incomplete": lacking}
    risks = {
        name: cumulative_risk(
            replace(everyone, data=everyone.data[own]),
            None,
            times,
            min_at_risk=guards.min_at_risk,
            censoring="marginal",
        ).risks
        for name, own in groups.items()
    }
    fewest = {
        "n": np.min([own["n_at_risk"] for own in risks.values()], axis=0),
        "n_events": np.min([np.diff(own["n_events"], prepend=0) for own in risks.values()], axis=0),
    }
    for name, own in risks.items():
        table = own[["time", "risk", "risk_se", "risk_lower", "risk_upper"]].assign(**fewest)
        if name == "everyone":  # alone, it rests on its own persons
            table = table.assign(n=own["n_at_risk"], n_events=np.diff(own["n_events"], prepend=0))
        yield rows({tables.INCOMPLETE_RISKS: table}, group=name)
