"""The ladder: Cox models that add scores and blocks of covariates to a base model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.errors import InputError, warn
from prsladder.models.estimable import require_distinct
from prsladder.models.fit_tables import (
    coefficient_table,
    describe_fit,
    proportional_hazards_table,
    tests_by_score,
)
from prsladder.models.fitting import Design, Fitter
from prsladder.models.model import FittedModel, ModelSet, RiskModel, on_time_scale
from prsladder.models.options import HazardOptions, checked_options
from prsladder.models.regression import Columns, Estimates, FollowUp, Regression, crossed
from prsladder.models.terms import (
    DESIGNS,
    checked_spline_df,
    design_matrix,
    names_of,
    read_variables,
    terms_by_model,
    variables_of,
)
from prsladder.results import result
from prsladder.specification import MAX_SUBSET_BLOCKS, LadderSpec, ModelSpec, blocks_of, checked_blocks
from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.cox import CoxFit
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.proportional_hazards import ProportionalHazards, kaplan_meier_scale

DEFAULT_SPLINE_DF: Mapping[str, int] = MappingProxyType({"age_t1": 3})


def headline(kind: str, n_models: int, rules: Any, design: str) -> str:
    competing = " with competing events" if rules.has_competing else ""
    return f"{kind} of {n_models} models, {len(rules.scores)} score(s), {rules.index} index, design {design}{competing}"


@result
class Ladder(ModelSet[FittedModel]):
    """The fitted models and their tables. See `fit_ladder`."""

    table: pd.DataFrame
    coefficients: pd.DataFrame
    competing_coefficients: pd.DataFrame | None
    proportional_hazards: pd.DataFrame
    cohort: Cohort
    design: str
    spline_df: dict[str, int]
    options: HazardOptions
    estimates: dict[str, Estimates]  # under the `options`; `models` are always the plain ones

    _max_rows = None

    def summary(self) -> pd.DataFrame:
        """The hazard ratio per standard deviation of each score in each model."""
        return self.coefficients[self.coefficients["term"].isin(self.cohort.scores["name"])].reset_index(
            drop=True
        )

    def with_scores(self, model: str | None) -> ModelSpec:
        """The model of an argument, which must hold a score. None is the full model."""
        names = [rung.name for rung in self.spec if rung.scores]
        return self.spec.full if model is None else self.spec.parse(arguments.choice("model", model, names))

    def columns(self, model: str) -> Columns:
        """A model's terms for the cohort, with the scores first."""
        terms = self.models[model].predictors
        matrix = design_matrix(terms, read_variables(terms, self.cohort.data))
        return Columns(matrix, names_of(terms), variables_of(terms))

    def follow_up(self, groups: Integers | None = None) -> FollowUp:
        """The persons as the hazard ratios see them, with a further baseline for each of `groups`."""
        intervals = self.full_model.intervals
        stratum = on_time_scale(self.design, intervals, self.cohort.stratum)[1]
        stratum = stratum if groups is None else crossed(stratum, groups)
        return FollowUp.of(intervals, self.cohort.state, stratum, self.options)

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield headline("Ladder", len(self.models), self.cohort.rules, self.design)
        yield self.table.drop(columns="scores")


def require_ladder(value: Any) -> Ladder:
    return arguments.instance("ladder", value, Ladder, "a ladder from fit_ladder()")


def _estimates(model: FittedModel) -> Estimates:
    return Estimates(model.terms, model.beta, model.covariance, model.loglik)


def _complete(
    model: RiskModel, fit: CoxFit, uncentred: Flags, intervals: Floats, events: Flags
) -> FittedModel:
    """Add the variance, and centre as R does: not the terms whose only values are -1, 0 and 1."""
    centre = np.where(uncentred[fit.columns], 0, model.centre)
    scale = float(np.exp((centre - model.centre) @ model.beta))
    strata = tuple(baseline.scaled(scale) for baseline in model.strata)
    return FittedModel(
        model.name, model.design, model.predictors, model.beta, centre, model.term_means, strata, None,
        fit.covariance, fit.loglik, intervals, events,
    )  # fmt: skip


def _warn_of_few_events(model: FittedModel) -> None:
    if (per_term := model.events.sum() / len(model.beta)) < 10:
        remedy = "It may be overfitted: use fewer covariates, or a smaller `spline_df`."
        warn(
            f"The model {model.name} has {per_term:.1f} events per coefficient, fewer than 10. {remedy}",
            public=f"The model {model.name} has fewer than 10 events per coefficient. {remedy}",
        )


def fit_ladder(
    cohort: Cohort,
    spline_df: Mapping[str, int] | None = DEFAULT_SPLINE_DF,
    design: str = "t1",
    *,
    blocks: Mapping[str, Sequence[str]] | None = None,
    models: Sequence[str] | str | None = None,
    strata: Any = None,
    cluster: Any = None,
    weights: Any = None,
    period: Sequence[float] | None = None,
    hazard: str = "cause-specific",
) -> Ladder:
    """Fit a Cox model for every subset of the scores, all on the same persons, covariates and age term.

    The hazard is ``h0(t) exp(scores + covariates + f(age))``, with Efron's rule for ties (Cox 1972; Efron 1977)
    and delayed entry. With competing events each rung gets a second, cause-specific model with the same terms.

    Parameters
    ----------
    spline_df
        Degrees of freedom (1 to 8) of a natural spline for `age_t1` or a numeric covariate. Outer knots are the
        5th and 95th percentiles. A variable that is not named is linear.
    design
        ``"t1"`` runs on time since T1: use it for hazard ratios and tests. ``"t1_entry"`` adds `t1_status` and
        `t1_duration`. ``"index"`` runs on time since entry, with a baseline per `t1_status` and terms for the age
        at entry and the duration. `check_design` picks between these two for absolute risks.
    blocks
        Covariates of the cohort that enter together as one rung, as in ``{"clinical": ["bmi", "stage"]}``. A model
        has them only if its name has the block's, as ``"clinical+onset"`` does.
    models
        The names of the models to fit, beside the base and the full model, or ``"all"``. The default is all subsets
        of up to 8 scores and blocks; of more, each alone and all but each.
    strata, cluster, weights
        As in R's ``coxph``: the name of a column of ``cohort.data``, or a value for each of its rows or for each row of
        the table given to `prs_cohort`. `cluster` may also be a data frame of related pairs of ids.
    period
        The start and end of the only time since T1 that counts.
    hazard
        ``"subdistribution"`` gives the hazard ratios of Fine and Gray (1999).

        The last five concern the hazard ratios and their tests; `models`, and so all risks, stay plain and
        cause-specific. `cluster`, `weights` and the subdistribution give robust errors and Wald tests.

    Returns
    -------
    Ladder
        `models` by name; `table`, with Harrell's concordance, the heuristic shrinkage ``(chi2 - p) / chi2``
        (van Houwelingen and le Cessie 1990) and the global proportional-hazards test (Grambsch and Therneau
        1994); `coefficients` and `competing_coefficients`, with Wald intervals; each score's test in
        `proportional_hazards`; and the `cohort`.
    """
    cohort = require_cohort("cohort", cohort)
    degrees, design = checked_spline_df(spline_df, cohort.rules), arguments.choice("design", design, DESIGNS)
    scores = cohort.rules.score_names
    rungs = blocks_of(scores, checked_blocks(blocks, scores, cohort.covariates))
    if empty := [block.name for block in rungs if not block.variables]:
        raise InputError(f"The block {arguments.quoted(empty)} has no covariates. List them, or remove it.")
    spec = LadderSpec.chosen(rungs, models, MAX_SUBSET_BLOCKS)
    options = checked_options(
        cohort, design, strata=strata, cluster=cluster, weights=weights, period=period, hazard=hazard
    )
    if models is None and 4 < len(rungs) <= MAX_SUBSET_BLOCKS:
        warn(
            f"{len(rungs)} scores give {len(spec.models)} models. Name the comparisons that matter in `pairs`."
        )
    return with_options(fit_plain(cohort, spec, degrees, design), options)


def placed_terms(fitter: Fitter, scores: Sequence[str]) -> Design:
    """The cohort's terms with their knots, once they are known not to be collinear."""
    placed = fitter.design_for(np.ones(len(fitter.state)))
    require_distinct(placed.terms, placed.matrix, scores)
    return placed


def fit_plain(
    cohort: Cohort, spec: LadderSpec, spline_df: dict[str, int], design: str, competing: bool = True
) -> Ladder:
    """The cause-specific models, without options. That of the competing event can be left out."""
    fitter, everyone = Fitter(cohort, spline_df, design, competing), np.ones(len(cohort.data))
    placed, scale = placed_terms(fitter, spec.scores), fitter.kaplan_meier_scale()
    rungs = terms_by_model(spec, fitter.terms)
    uncentred = np.array(
        [abs(column[0]) in (0, 1) and np.isin(column, (-1, 0, 1)).all() for column in placed.matrix]
    )

    by_cause: list[list[FittedModel]] = []
    rows, null = [], None
    score_tests: list[tuple[str, str, float]] = []
    for cause in range(1, len(fitter.risk_sets) + 1):
        by_cause.append([])
        events = fitter.state == cause
        for model, fit in fitter.fits(placed, everyone, cause, rungs):
            by_cause[-1].append(_complete(model, fit, uncentred, fitter.intervals, events))
            if cause == 1:
                null = fit.data.at(np.zeros(1), fit.columns[:1]).loglik if null is None else null
                rung, tests = spec.parse(model.name), ProportionalHazards(fit, scale)
                described, scores = describe_fit(model, fit, fitter, placed, tests, null), rung.scores
                score_tests += tests_by_score(rung, tests)
                rows.append({"model": model.name, "scores": scores, "n_scores": len(scores), **described})
        _warn_of_few_events(by_cause[-1][spec.models.index(spec.full)])

    models, both = by_cause[0], len(by_cause) > 1
    if both:
        models = [replace(model, competing=other) for model, other in zip(*by_cause, strict=True)]
    estimates = [dict(zip(rungs, map(_estimates, fitted), strict=True)) for fitted in by_cause]
    return Ladder(
        models=dict(zip(rungs, models, strict=True)),
        spec=spec,
        table=pd.DataFrame(rows),
        coefficients=coefficient_table(estimates[0]),
        competing_coefficients=coefficient_table(estimates[1]) if both else None,
        proportional_hazards=proportional_hazards_table(score_tests),
        cohort=cohort,
        design=design,
        spline_df=spline_df,
        options=HazardOptions(),
        estimates=estimates[0],
    )


def _fits_under_options(
    ladder: Ladder, follow_up: FollowUp, cause: int
) -> Iterator[tuple[ModelSpec, CoxFit, Estimates]]:
    columns = ladder.columns(ladder.spec.full.name)
    regression = Regression(follow_up, columns, cause)
    for model in ladder.spec:
        places, n_scores = (
            [columns.names.index(term) for term in ladder.models[model.name].terms],
            len(model.scores),
        )
        name = model.name if cause == 1 else f"{model.name} (competing event)"
        yield model, *regression.fit(name, places[:n_scores], places[n_scores:])


def with_options(plain: Ladder, options: HazardOptions) -> Ladder:
    """The ladder with its hazard ratios, likelihoods and tests estimated under `options`."""
    if options.is_plain:
        return plain
    follow_up, scale = replace(plain, options=options).follow_up(), None
    estimates, rows = {}, []
    score_tests: list[tuple[str, str, float]] = []
    for model, fit, found in _fits_under_options(plain, follow_up, 1):
        scale = (
            kaplan_meier_scale(follow_up.intervals, follow_up.events(), fit.data.sets)
            if scale is None
            else scale
        )
        estimates[model.name], tests = found, ProportionalHazards(fit, scale, follow_up.cluster)
        score_tests += tests_by_score(model, tests)
        aic = np.nan if found.is_robust else 2 * len(found.terms) - 2 * found.loglik
        ph_p_value = float(chi_square_p(*tests.test(np.flatnonzero(np.isfinite(found.coefficients)))))
        rows.append({"loglik": found.loglik, "aic": aic, "ph_p_value": ph_p_value})
    competing = None
    if plain.competing_coefficients is not None and follow_up.events(2).any():
        competing = {model.name: found for model, _, found in _fits_under_options(plain, follow_up, 2)}
    return replace(
        plain,
        table=plain.table.assign(**pd.DataFrame(rows).to_dict("series")),
        coefficients=coefficient_table(estimates),
        competing_coefficients=coefficient_table(competing) if competing else None,
        proportional_hazards=proportional_hazards_table(score_tests),
        options=options,
        estimates=estimates,
    )
