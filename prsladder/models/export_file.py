"""The layout of an export in JSON, and its checks. A later layout must still read every earlier one."""

import datetime
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError, model_validator

from prsladder.cohort.ancestry import Adjustment, AncestryFit
from prsladder.cohort.rules import Rules, state_rules, with_ancestry
from prsladder.errors import InputError
from prsladder.models.model import Baseline, ModelSet, RiskModel
from prsladder.models.terms import Term, all_terms, names_of, terms_by_model
from prsladder.specification import (
    MAX_BLOCKS,
    MAX_MODELS,
    MAX_SUBSET_BLOCKS,
    LadderSpec,
    blocks_of,
    checked_blocks,
)
from prsladder.survival.splines import Spline

FORMAT, FORMAT_VERSION = "prsladder-model", 2
MAX_BYTES = 512 << 20


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())


class _Settings(_Stored):
    min_cell_count: int
    design: Literal["t1", "t1_entry", "index"]
    version: str
    date: datetime.date | None


class _Score(_Stored):
    name: str
    column: str
    sign: Literal[1, -1]
    mean: float
    sd: Annotated[float, Field(gt=0)]


class _Rules(_Stored):
    columns: dict[Literal["id", "status", "age_at_diagnosis", "age_at_exit", "age_at_recruitment"], str]
    status_codes: dict[str, list[StrictInt | str | float]]
    event_labels: dict[str, str] | None
    scores: Annotated[list[_Score], Field(max_length=MAX_BLOCKS)]
    levels: dict[str, Annotated[list[str], Field(min_length=2)] | None]
    index: str
    entry_lag: float
    prevalent: str


class _AncestryFit(_Stored):
    method: Literal["mean", "mean-variance"]
    share: float
    mean: list[float]
    log_variance: list[float]
    centre: float


class _Ancestry(_Stored):
    adjustment: Adjustment
    pcs: list[str]
    scores: dict[str, _AncestryFit]


class _Development(_Stored):
    model: str
    n: int | None  # a release may hide the counts
    n_events: int | None
    lp_mean: float
    lp_sd: Annotated[float, Field(ge=0)]


class _Baseline(_Stored):
    """The first and last knots are the follow-up limits."""

    time: Annotated[list[float], Field(min_length=2)]
    efron: list[float]
    breslow: list[float]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        _require(
            len(self.time) == len(self.efron) == len(self.breslow), "a baseline has lists of unequal length"
        )
        _require(
            (np.diff(self.time) > 0).all() and (np.diff([self.efron, self.breslow]) >= 0).all(),
            "a baseline falls",
        )
        return self


class _Model(_Stored):
    coefficients: dict[str, float]
    centre: dict[str, float]
    term_means: dict[str, float]
    baselines: list[_Baseline]
    competing: "_Model | None"


class _Export(_Stored):
    format: str
    format_version: int
    settings: _Settings
    rules: _Rules
    development: list[_Development]
    spline_knots: dict[str, Annotated[list[float], Field(min_length=3, max_length=9)]]
    models: Annotated[dict[str, _Model], Field(max_length=MAX_MODELS)]
    blocks: dict[str, list[str]] = {}  # since format 2, in which the models need not be all subsets
    ancestry: _Ancestry | None = None  # since format 2. Without it, `auto` adjusted no score


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _write_model(model: RiskModel) -> dict[str, Any]:
    return {
        "coefficients": model.coefficients.to_dict(),
        "centre": dict(zip(model.terms, model.centre.tolist(), strict=True)),
        "term_means": dict(zip(model.terms, model.term_means.tolist(), strict=True)),
        "baselines": [baseline.table.to_dict("list") for baseline in model.strata],
        "competing": None if model.competing is None else _write_model(model.competing),
    }


def write(
    fitted: ModelSet[RiskModel], rules: Rules, development: pd.DataFrame, settings: dict[str, Any]
) -> dict[str, Any]:
    codes = {role: np.array(codes).tolist() for role, codes in rules.status_codes.items()}
    stored = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "rules": {name: rules[name] for name in _Rules.model_fields}
        | {"scores": rules.scores.to_dict("records"), "status_codes": codes},
        "development": _records(development.drop(columns="scores")),
        "spline_knots": {
            t.variable: t.spline.knots.tolist() for t in fitted.full_model.predictors if t.spline
        },
        "models": {name: _write_model(model) for name, model in fitted.models.items()},
    }
    if rules.ancestry or (rules.pcs and rules.ancestry_adjustment != "auto"):
        fits = {name: dict(fit) for name, fit in rules.ancestry.items()}
        stored["ancestry"] = {"adjustment": rules.ancestry_adjustment, "pcs": rules.pcs, "scores": fits}
    if fitted.spec.is_all_subsets_of_scores and "ancestry" not in stored:
        stored["format_version"] = 1  # which earlier versions can read too
    else:
        stored["blocks"] = fitted.spec.covariate_blocks
    return _Export.model_validate(stored).model_dump(mode="json", include=set(stored))


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _read_rules(stored: _Rules) -> Rules:
    _require(
        {"id", "status", "age_at_diagnosis", "age_at_exit"} <= set(stored.columns), "a column is not named"
    )
    scores, signs = {s.name: s.column for s in stored.scores}, {s.name: s.sign for s in stored.scores}
    _require(len(scores) == len(stored.scores), "a score is listed twice")
    _require(
        all(len(set(levels)) == len(levels) for levels in stored.levels.values() if levels),
        "a level is listed twice",
    )
    columns: dict[str, Any] = {str(role): column for role, column in stored.columns.items()}
    rules = state_rules(
        columns | {"age_at_recruitment": columns.get("age_at_recruitment")}, scores, list(stored.levels),
        stored.status_codes, stored.event_labels, signs, stored.index, stored.entry_lag, stored.prevalent,
    )  # fmt: skip
    return Rules(**{**rules, "scores": pd.DataFrame(map(dict, stored.scores)), "levels": stored.levels})


def _read_ancestry(stored: _Ancestry | None, rules: Rules) -> Rules:
    if stored is None:
        return rules
    _require(set(stored.scores) <= set(rules.score_names), "an adjusted score is none of the scores")
    _require(
        all(
            0 < len(fit.mean) == len(fit.log_variance) <= len(stored.pcs) + 1
            for fit in stored.scores.values()
        ),
        "an adjustment for ancestry does not match the components",
    )
    fits = {name: AncestryFit(**dict(fit)) for name, fit in stored.scores.items()}
    return Rules(**{**with_ancestry(rules, stored.adjustment, stored.pcs), "ancestry": fits})


def _read_terms(stored: _Export, rules: Rules) -> list[Term]:
    _require(
        stored.settings.design == "t1" or rules.index == "recruitment", "the design does not suit the index"
    )
    degrees = {name: len(knots) - 1 for name, knots in stored.spline_knots.items()}
    terms = all_terms(rules, degrees, stored.settings.design)
    _require(
        {t.variable: t.df for t in terms if t.df > 1} == degrees, "the spline knots do not match the terms"
    )
    _require(
        all((np.diff(knots) > 0).all() for knots in stored.spline_knots.values()),
        "spline knots are out of order",
    )
    splines = {name: Spline.like_r(np.array(knots)) for name, knots in stored.spline_knots.items()}
    return [
        Term(term.variable, term.levels, term.df, term.plus, splines.get(term.variable)) for term in terms
    ]


def _read_model(
    name: str, stored: _Model, terms: tuple[Term, ...], design: str, has_competing: bool
) -> RiskModel:
    names = names_of(terms)
    _require(set(stored.coefficients) == set(names), f"the model {name} has other terms than the rules give")
    _require(set(stored.centre) == set(stored.term_means) == set(names), f"the model {name} lacks a mean")
    _require(
        len(stored.baselines) == 1 + (design == "index"),
        f"the model {name} has the wrong number of baselines",
    )
    _require(
        (stored.competing is not None) == has_competing, "the competing models do not match the status codes"
    )
    strata = tuple(
        Baseline(np.array(b.time), np.array(b.efron), np.array(b.breslow), b.time[0], b.time[-1])
        for b in stored.baselines
    )
    competing = None
    if stored.competing:
        competing = _read_model(f"{name} (competing event)", stored.competing, terms, design, False)
    beta, centre, term_means = (
        np.array([values[term] for term in names])
        for values in (stored.coefficients, stored.centre, stored.term_means)
    )
    return RiskModel(name, design, terms, beta, centre, term_means, strata, competing)


def read(data: Any) -> tuple[ModelSet[RiskModel], Rules, pd.DataFrame, dict[str, Any]]:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(
            "This is not a prsladder export. Give the model.json of a release, or a file from `save`."
        )
    if isinstance(version := data.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"The export has format {version}, newer than this prsladder reads ({FORMAT_VERSION}). Upgrade it."
        )
    try:
        stored = _Export.model_validate(data)
        rules = _read_ancestry(stored.ancestry, _read_rules(stored.rules))
        blocks = blocks_of(
            rules.score_names, checked_blocks(stored.blocks, rules.score_names, rules.covariates)
        )
        listed = "all" if stored.format_version == 1 else [row.model for row in stored.development]
        spec = LadderSpec.chosen(blocks, listed, MAX_SUBSET_BLOCKS)
        terms, rungs = terms_by_model(spec, _read_terms(stored, rules)), spec.names
        _require(set(stored.models) == set(rungs), "the models are not those of the scores")
        _require([row.model for row in stored.development] == rungs, "the development table lacks a model")
        models = {
            n: _read_model(n, stored.models[n], terms[n], stored.settings.design, rules.has_competing)
            for n in rungs
        }
        knots = [[baseline.time.tolist() for baseline in model.strata] for model in models.values()]
        _require(all(own == knots[0] for own in knots), "the models have different knots")
    except ValueError as error:
        fault = str(error).rstrip(".")
        if isinstance(error, ValidationError):
            fault = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
        raise InputError(
            f"The export is damaged ({fault}). Copy it again from the biobank that made it."
        ) from None
    development = pd.DataFrame(map(dict, stored.development))
    development.insert(1, "scores", [model.scores for model in spec])
    return ModelSet(models, spec), rules, development, dict(stored.settings)
