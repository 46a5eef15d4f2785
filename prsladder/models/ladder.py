"""The ladder: one Cox model for each subset of the scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.errors import FitError, InputError, warn
from prsladder.models.fitting import Design, Fitter
from prsladder.models.model import FittedModel, ModelSet, RiskModel
from prsladder.models.terms import DESIGNS, checked_spline_df, terms_by_model
from prsladder.results import result
from prsladder.specification import LadderSpec, blocks_of
from prsladder.survival.compiled import Flags, Floats, Integers, dot
from prsladder.survival.concordance import concordance
from prsladder.survival.cox import CoxFit, proportional_hazards_test
from prsladder.survival.intervals import chi_square_p, wald

MAX_SCORES = 8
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
    cohort: Cohort
    design: str
    spline_df: dict[str, int]

    _max_rows = None

    def summary(self) -> pd.DataFrame:
        """The hazard ratio per standard deviation of each score in each model."""
        return self.coefficients[self.coefficients["term"].isin(self.cohort.scores["name"])].reset_index(
            drop=True
        )

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield headline("Ladder", len(self.models), self.cohort.rules, self.design)
        yield self.table.drop(columns="scores")


def require_ladder(value: Any) -> Ladder:
    return arguments.instance("ladder", value, Ladder, "a ladder from fit_ladder()")


def wald_columns(estimate: Floats, se: Floats) -> dict[str, Floats]:
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([estimate, *wald(estimate, se)])
    p_value = chi_square_p((estimate / se) ** 2, 1)
    return {
        "estimate": estimate,
        "se": se,
        "hr": ratio,
        "hr_lower": lower,
        "hr_upper": upper,
        "p_value": p_value,
    }


def _coefficient_table(names: Sequence[str], models: Sequence[FittedModel]) -> pd.DataFrame:
    estimate = np.concatenate([model.beta for model in models])
    se = np.concatenate([np.sqrt(np.diag(model.covariance)) for model in models])
    return pd.DataFrame(
        {
            "model": [name for name, model in zip(names, models, strict=True) for _ in model.beta],
            "term": [term for model in models for term in model.terms],
            **wald_columns(estimate, se),
        }
    )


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


def proportional_hazards(
    fit: CoxFit, scale: Floats, name: str, terms: Integers | None = None
) -> tuple[float, int]:
    statistic, rank = proportional_hazards_test(fit, scale, terms)
    if rank < len(fit.columns if terms is None else terms):
        raise FitError(
            f"The proportional-hazards test of the model {name} cannot be computed: "
            "a term has too few events at distinct times. Merge its levels, or remove it."
        )
    return statistic, rank


def _describe(
    model: RiskModel, fit: CoxFit, fitter: Fitter, design: Design, scale: Floats, null: float
) -> dict[str, Any]:
    n_terms, n_events = len(model.beta), len(fit.data.sets.events)
    ranked = concordance(fit.data.sets, model.linear_predictor(design.matrix, fitter.names), influence=True)
    chisq = np.float64(2 * (fit.loglik - null))
    return {
        "n": len(fitter.state),
        "n_events": n_events,
        "loglik": fit.loglik,
        "aic": 2 * n_terms - 2 * fit.loglik,
        "concordance": ranked.estimate,
        "concordance_se": np.nan
        if ranked.influence is None
        else np.sqrt(dot(ranked.influence, ranked.influence)),
        "events_per_parameter": n_events / n_terms,
        "heuristic_shrinkage": (chisq - n_terms) / chisq if chisq else -np.inf,
        "ph_p_value": float(chi_square_p(*proportional_hazards(fit, scale, model.name))),
    }


def _warn_of_few_events(model: FittedModel) -> None:
    if (per_term := model.events.sum() / len(model.beta)) < 10:
        remedy = "It may be overfitted: use fewer covariates, or a smaller `spline_df`."
        warn(
            f"The model {model.name} has {per_term:.1f} events per coefficient, fewer than 10. {remedy}",
            public=f"The model {model.name} has fewer than 10 events per coefficient. {remedy}",
        )


def fit_ladder(
    cohort: Cohort, spline_df: Mapping[str, int] | None = DEFAULT_SPLINE_DF, design: str = "t1"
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

    Returns
    -------
    Ladder
        `models` by name; `table`, with Harrell's concordance, the heuristic shrinkage ``(chi2 - p) / chi2``
        (van Houwelingen and le Cessie 1990) and the global proportional-hazards test (Grambsch and Therneau
        1994); `coefficients` and `competing_coefficients`, with Wald intervals; and the `cohort`.
    """
    cohort = require_cohort("cohort", cohort)
    degrees, design = checked_spline_df(spline_df, cohort.rules), arguments.choice("design", design, DESIGNS)
    if (n_scores := len(cohort.scores)) > MAX_SCORES:
        raise InputError(
            f"A ladder takes at most {MAX_SCORES} scores, not {n_scores}. Make the others covariates."
        )
    if n_scores > 4:
        warn(f"{n_scores} scores give {2**n_scores} models. Name the comparisons that matter in `pairs`.")
    fitter, spec = (
        Fitter(cohort, degrees, design),
        LadderSpec.all_subsets(blocks_of(cohort.rules.score_names)),
    )
    rungs = terms_by_model(spec, fitter.terms)
    everyone = np.ones(len(cohort.data))
    placed, scale = fitter.design_for(everyone), fitter.kaplan_meier_scale()
    uncentred = np.array(
        [abs(column[0]) in (0, 1) and np.isin(column, (-1, 0, 1)).all() for column in placed.matrix]
    )

    by_cause: list[list[FittedModel]] = []
    rows, null = [], None
    for cause in range(1, len(fitter.risk_sets) + 1):
        by_cause.append([])
        events = fitter.state == cause
        for model, fit in fitter.fits(placed, everyone, cause, rungs):
            by_cause[-1].append(_complete(model, fit, uncentred, fitter.intervals, events))
            if cause == 1:
                null = fit.data.at(np.zeros(1), fit.columns[:1]).loglik if null is None else null
                scores = spec.parse(model.name).scores
                described = _describe(model, fit, fitter, placed, scale, null)
                rows.append({"model": model.name, "scores": scores, "n_scores": len(scores), **described})
        _warn_of_few_events(by_cause[-1][spec.models.index(spec.full)])

    models, competing = by_cause[0], by_cause[1] if cohort.has_competing else None
    if competing:
        models = [replace(model, competing=other) for model, other in zip(models, competing, strict=True)]
    return Ladder(
        models=dict(zip(rungs, models, strict=True)),
        spec=spec,
        table=pd.DataFrame(rows),
        coefficients=_coefficient_table(spec.names, models),
        competing_coefficients=_coefficient_table(spec.names, competing) if competing else None,
        cohort=cohort,
        design=design,
        spline_df=degrees,
    )
