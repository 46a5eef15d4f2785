"""The key `ladder`: which models are fitted, and how their hazard ratios are estimated."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from prsladder import ranges
from prsladder.specification import LadderSpec, blocks_of
from prsladder.study.plan import limits
from prsladder.study.plan.fields import (
    SWITCHED_OFF,
    Columns,
    Grid,
    LocalPath,
    Many,
    Name,
    Positive,
    Probability,
    Section,
    also,
    is_off,
    within,
)

ALL_SUBSETS_UP_TO = 3
COLUMN_KEYS = ("strata", "cluster", "weights")
_OFF = also({"enum": [*sorted(SWITCHED_OFF), False]})
_OR_OFF = BeforeValidator(lambda value: None if is_off(value) else value)


class RelatedPairs(Section):
    """A table of related pairs, from KING or PLINK. Persons whom a chain of pairs links form a cluster."""

    file: LocalPath


class ShapeKeys(Section):
    """The arguments of `score_spline` and `quantile_hazard_ratios`."""

    spline_df: Annotated[int, within(ranges.CURVE_DF)] = 3
    groups: Annotated[int, within(ranges.SCORE_GROUPS)] = 5
    reference: Annotated[int, within(ranges.COUNT)] = 1
    cut_probs: Annotated[Grid[Probability], Field(max_length=limits.THRESHOLDS)] = [0.8, 0.9, 0.95, 0.99]
    """The top percentiles, each of which is compared with the rest."""

    @model_validator(mode="after")
    def _reference_is_a_group(self) -> Self:
        require_group(self.reference, self.groups)
        return self


def require_group(reference: int, groups: int) -> None:
    if reference > groups:
        raise ValueError(f"has `reference: {reference}` but only {groups} groups")


def _switch(value: Any) -> Any:
    return {} if str(value).lower() in ("yes", "true", "on") else None if is_off(value) else value


class LadderKeys(Section):
    """The arguments of `fit_ladder` and `check_design`."""

    null_is_a_value = ("spline_df",)

    spline_df: Annotated[
        dict[Name, Annotated[int, within(ranges.SPLINE_DF)]],
        BeforeValidator(lambda value: {} if is_off(value) else value),
        also({"enum": [None, "none"]}),
    ] = {"age_t1": 3}
    """Degrees of freedom of `age_t1` and of numeric covariates. Others are linear."""
    design: Literal["auto", "t1", "t1_entry", "index"] = "auto"
    """`auto` is t1 for hazard ratios, and the pick of `check_design` for risks."""
    entry_cuts: Annotated[Grid[Positive], Field(max_length=limits.HORIZONS)] = [1.0, 2.0, 4.0, 7.0]
    blocks: dict[Name, Annotated[Columns, Field(min_length=1)]] = {}
    """Covariates that enter together as one rung, and are named in a model as a score is."""
    models: Annotated[Many[Name], Field(min_length=1)] | None = None
    """The models to fit beside the base and the full model, or `all`."""
    strata: Annotated[Name | None, _OR_OFF] = None
    """A column whose every value has its own baseline hazard."""
    cluster: Annotated[Name | RelatedPairs | None, _OR_OFF] = None
    """A column of families, or `{file: ...}` with related pairs, for robust errors."""
    weights: Annotated[Name | None, _OR_OFF] = None
    """A column of sampling weights."""
    period: Annotated[tuple[Annotated[float, Field(ge=0)], Positive] | None, _OR_OFF, _OFF] = None
    """The only time since diagnosis that counts, such as [0, 3]."""
    hazard: Literal["cause-specific", "subdistribution"] = "cause-specific"
    """`subdistribution` gives the hazard ratios of Fine and Gray."""
    shape: Annotated[ShapeKeys | None, BeforeValidator(_switch), also({"type": ["string", "boolean"]})] = None
    """`yes` adds a spline of each score, and its hazard ratios by quantile and for the top percentiles."""

    @model_validator(mode="after")
    def _period_is_a_span(self) -> Self:
        if self.period and self.period[0] >= self.period[1]:
            raise ValueError("has a `period` that does not end after its start")
        if self.period and self.design == "index":
            raise ValueError("has a `period` of time since diagnosis, on which `design: index` does not run")
        return self

    @property
    def columns(self) -> dict[str, str]:
        """The names given to `strata`, `cluster` and `weights`."""
        return {key: name for key in COLUMN_KEYS if isinstance(name := getattr(self, key), str)}

    def shared(self) -> dict[str, Any]:
        """What sites must agree on: not their columns' names. Unused keys stay out, as in an older release."""
        always = self.model_dump(mode="json", include={"spline_df", "design", "entry_cuts"})
        used = self.model_dump(mode="json", include={"models", "period", "hazard"}, exclude_defaults=True)
        used |= {"blocks": {name: list(columns) for name, columns in self.blocks.items()}}
        used |= {key: bool(getattr(self, key)) for key in COLUMN_KEYS}
        used |= {"shape": self.shape and self.shape.model_dump()}
        return always | {key: value for key, value in used.items() if value}


def planned_ladder(
    ladder: Mapping[str, Any],
    scores: Iterable[str],
    pairs: Iterable[Iterable[str]] | None,
    covariates: Collection[str] | None = None,
) -> LadderSpec:
    """The models of `LadderKeys.shared`. A block keeps only the `covariates` that the cohort has, if given."""
    blocks = {
        name: [variable for variable in variables if covariates is None or variable in covariates]
        for name, variables in ladder.get("blocks", {}).items()
    }
    models = ladder.get("models")
    paired = [name for pair in pairs or [] for name in pair]
    return LadderSpec.chosen(
        blocks_of(scores, blocks), "all" if models == ["all"] else models, ALL_SUBSETS_UP_TO, paired
    )


def band_name(variable: str) -> str:
    """The subgroup variable that a key of `bands` makes."""
    return f"{variable}_band"
