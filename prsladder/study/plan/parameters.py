"""The parameters of one site's study. Keys are the argument names of the functions they go to."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from prsladder import ranges
from prsladder.arguments import nearest, quoted
from prsladder.errors import InputError
from prsladder.specification import BASE, checked_blocks, split_name
from prsladder.study.plan import limits
from prsladder.study.plan.comparator_keys import ComparatorKeys, check_comparators
from prsladder.study.plan.conditions import Condition, Conditions, RecordTables, check_conditions, used_by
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
    Text,
    also,
    distinct,
    is_off,
    within,
)
from prsladder.study.plan.ladder_keys import LadderKeys, band_name, planned_ladder, require_group
from prsladder.study.plan.mapping import CohortKeys, DataFiles, Filters, require_known
from prsladder.study.plan.reporting import Reporting
from prsladder.study.plan.screen_keys import Screen

FORMAT_VERSION = 1
Part = Literal["hazard_ratios", "risks", "performance", "subgroups"]
Count = Annotated[int, within(ranges.COUNT)]
Replicates = Annotated[int, within(ranges.REPLICATES)]


class ValidationKeys(Section):
    """The arguments of `bootstrap_plan`."""

    n_boot: Replicates = 200
    seed: Annotated[int, within(ranges.SEED)] = 1
    interval: ranges.IntervalMethod = "analytic"
    n_inner: Replicates = 50
    correction: ranges.Correction = "auto"
    """`auto` is cross-validation where the events per coefficient are few, and otherwise the bootstrap."""


class GuardKeys(Section):
    """What a horizon needs to be evaluated, as in `horizon_support`."""

    min_events: Count = 10
    min_at_risk: Count = 50
    min_censoring_survival: Annotated[float, within(ranges.CENSORING_SURVIVAL)] = 0.02


class CalibrationKeys(Section):
    """The arguments of `assess_calibration`."""

    groups: Annotated[int, within(ranges.RISK_GROUPS)] = 10
    """The most groups of predicted risk. The disclosure policy may allow fewer."""


class RiskKeys(Section):
    """The arguments of `cumulative_risk` and `standardized_risk`."""

    times: Annotated[Grid[Positive], Field(max_length=limits.HORIZONS)] | None = None
    """Default: the horizons."""
    groups: Annotated[int, within(ranges.SCORE_GROUPS)] = 5
    reference: Count = 1
    cut_probs: Annotated[Grid[Probability], Field(max_length=limits.THRESHOLDS)] = [0.8, 0.9, 0.95, 0.99]
    """The top percentiles of each score."""
    probs: Annotated[Grid[Probability], Field(max_length=limits.THRESHOLDS)] = [0.1, 0.5, 0.9]
    """The percentiles at which risks are standardized."""
    n_boot: Annotated[int, within(ranges.OPTIONAL_REPLICATES)] | None = None
    """Replicates of the standardized risks. Default: those of `validation`."""

    @model_validator(mode="after")
    def _reference_is_a_group(self) -> Self:
        require_group(self.reference, self.groups)
        return self


Tail = Annotated[
    Probability | Literal["auto"] | None,
    BeforeValidator(lambda value: None if is_off(value) else value),
    also({"const": "none"}),
]


class PredictivenessKeys(Section):
    """The tails of `assess_predictiveness`. Each is a cut-off, or `none` for no such tail."""

    null_is_a_value = ("low", "high")

    low: Tail = "auto"
    high: Tail = "auto"
    scale: ranges.TailScale = "percentile"


def _policy(value: Any) -> Any:
    """A preset's name, or rules whose numbers and switches are typed."""
    if isinstance(value, Mapping):
        return {key: _typed(rule) for key, rule in value.items()}
    # Only the word itself switches protection off: `no` or `none` could as well mean "disclose nothing".
    if value is False or (is_off(value) and value.lower() != "off"):
        raise ValueError("is unclear; name a policy, or write `off` to release unprotected results")
    return value


def _typed(rule: Any) -> Any:
    if not isinstance(rule, str):
        return rule
    with suppress(ValueError):
        return int(rule)
    return {"true": True, "yes": True, "false": False, "no": False}.get(rule.lower(), rule)


class Parameters(Section):
    """A prsladder study."""

    null_is_a_value = ("validation",)
    _site: str | None = PrivateAttr(None)

    format_version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    title: Name = "Polygenic scores and time to disease progression"
    authors: Many[Text] = []
    data: DataFiles
    """One path, or files that are joined on the id."""
    records: RecordTables = {}
    """Long tables with a row for each dated code, by name."""
    conditions: Conditions = {}
    """Diseases and events that codes define. A name stands wherever a date column can."""
    missing: dict[Name, Many[Text]] = {}
    """Codes that mean a missing value, by column."""
    levels: dict[Name, dict[Text, Text | None]] = {}
    """The level that each code stands for, by column. The first level is the reference."""
    categories: Many[Name] = []
    """Columns whose numbers are codes of categories."""
    filters: Filters = {}
    """The persons to keep, by column."""
    cohort: CohortKeys
    ladder: LadderKeys = LadderKeys()
    horizons: Annotated[Grid[Positive], Field(max_length=limits.HORIZONS)]
    """Times since entry at which risks are evaluated."""
    thresholds: Annotated[Grid[Probability], Field(max_length=limits.THRESHOLDS)] | None = None
    """Risks at which a decision would change."""
    decision_thresholds: Annotated[Grid[Probability], Field(max_length=limits.DECISION_THRESHOLDS)] | None = (
        None
    )
    """The grid of the decision curve."""
    pairs: list[tuple[Name, Name]] | None = None
    """Pre-specified comparisons, each as [full model, reduced model]."""
    comparators: Annotated[dict[Name, ComparatorKeys], Field(max_length=limits.COMPARATORS)] = {}
    """Published risks to compare the models with, by name."""
    validation: Annotated[
        ValidationKeys | None,
        BeforeValidator(lambda value: None if is_off(value) else value),
        also({"enum": [*sorted(SWITCHED_OFF), False]}),
    ] = ValidationKeys()
    """The bootstrap that corrects for optimism, or `none`."""
    subgroups: Annotated[Columns, Field(max_length=limits.SUBGROUPS)] = {}
    """Columns whose groups are also analysed apart, as a list or as `name: column`."""
    bands: Annotated[
        dict[Name, Annotated[Grid[float], Field(max_length=limits.SUBGROUP_LEVELS - 1)]],
        Field(max_length=limits.SUBGROUPS),
    ] = {}
    """Numbers whose bands are subgroups, with the values at which to cut them. `age_t1` is the age at diagnosis."""
    parts: Annotated[Many[Part], Field(min_length=1), AfterValidator(distinct)] = list(get_args(Part))
    """What to compute. A sensitivity analysis has only `hazard_ratios` by default, and every analysis has those."""
    censoring: ranges.Censoring = "auto"
    """`marginal` weights as R does; `auto` is `conditional` where censoring depends on the predictors."""
    onset: bool = True
    """Where the data also hold undiagnosed persons: the hazard ratios for the diagnosis, and index event bias."""
    screen: Screen | None = None
    """A file of many scores, each of which is fitted alone beside the base model."""
    guards: GuardKeys = GuardKeys()
    calibration: CalibrationKeys = CalibrationKeys()
    risk: RiskKeys = RiskKeys()
    predictiveness: PredictivenessKeys = PredictivenessKeys()
    time_unit: Name = "years"
    """The unit of the ages and horizons."""
    labels: dict[Name, Text] = {}
    """Names of scores, covariates and subgroups in the report."""
    disclosure: Annotated[
        Any, BeforeValidator(_policy), WithJsonSchema({"type": ["string", "boolean", "object"]})
    ] = None
    """A preset such as all-of-us, rules such as {min_count: 10, round_to: 5}, or `off`."""
    reporting: Reporting = Reporting()
    template: LocalPath | None = None
    """Your own copy of a report template."""
    model: Name | None = None
    """A site, or a model.json, to validate on these persons."""
    standardize_locally: bool = False
    """With `model`: standardize the scores with this site's mean and SD."""
    recalibrate: Annotated[
        Literal["baseline", "slope"] | None,
        BeforeValidator(lambda value: None if is_off(value) else value),
        also({"const": "none"}),
    ] = None
    """With `model`: what to estimate again here. The site then releases the recalibrated model."""
    local_covariates: Many[Name] = []
    """Covariates that mean something else at each site, such as principal components."""

    @property
    def site(self) -> str | None:
        return self._site

    @property
    def seed(self) -> int:
        return (self.validation or ValidationKeys()).seed

    @property
    def used_conditions(self) -> dict[str, Condition]:
        return used_by(self.cohort.dates, self.conditions)

    def check_local_covariates(self, covariates: Collection[str]) -> None:
        """With sites, a name may be another site's covariate, unless it looks like a slip for one here."""
        shared = [name for name in covariates if name not in self.local_covariates]
        suspect = [name for name in self.local_covariates if not self.site or nearest(name, shared)]
        require_known("local_covariates", suspect, covariates, "a covariate")

    def model_post_init(self, context: Any) -> None:
        self._site = (context or {}).get("site")

    @field_validator("bands")
    @classmethod
    def _bands_are_no_subgroups(
        cls, bands: dict[str, list[float]], info: ValidationInfo
    ) -> dict[str, list[float]]:
        for name in bands:
            if {name, band_name(name)} & set(info.data.get("subgroups", {})):
                raise ValueError(f"makes subgroups of '{name}' by itself; remove that name from `subgroups`")
        return bands

    @model_validator(mode="after")
    def _blocks_hold_covariates(self) -> Self:
        """A block's variables are covariates, whether `cohort` lists them or not."""
        in_blocks = {name: column for block in self.ladder.blocks.values() for name, column in block.items()}
        if added := {
            name: column for name, column in in_blocks.items() if name not in self.cohort.covariates
        }:
            if reserved := [name for name in added if name in (*self.cohort.scores, "age_t1")]:
                raise ValueError(f"has {quoted(reserved)} in `ladder.blocks`, which holds only covariates")
            cohort = self.cohort.model_copy(update={"covariates": self.cohort.covariates | added})
            object.__setattr__(self, "cohort", cohort)  # the model is frozen
        return self

    @model_validator(mode="after")
    def _names_exist(self, info: ValidationInfo) -> Self:
        scores, covariates = self.cohort.scores, self.cohort.covariates
        if curved := [name for name in self.ladder.spline_df if name in scores]:
            raise ValueError(
                f"has the score {quoted(curved)} in `ladder.spline_df`; `ladder.shape` gives its spline"
            )
        require_known("ladder.spline_df", self.ladder.spline_df, ["age_t1", *covariates], "a covariate")
        if not (info.context or {}).get("among_others"):  # else it may be a score of another endpoint
            require_known("reporting.scores", self.reporting.scores, scores, "a score")
        check_conditions(self.conditions, self.records, at_a_site=bool(self.site))
        if not self.model:
            self.check_local_covariates(covariates)
        rungs, ladder = [BASE, *scores, *self.ladder.blocks], self.ladder.shared()
        for name in [name for pair in self.pairs or [] for name in pair]:
            require_known("pairs", split_name(name), rungs, "a score or a block")
        try:
            checked_blocks(ladder.get("blocks"), list(scores), covariates)
            planned_ladder(ladder, scores, self.pairs)
        except InputError as error:
            raise ValueError(f"has a fault under `ladder`. {error}") from None
        return self

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.model and self.model == self.site:
            raise ValueError("validates its own model; give `model` to the other sites only")
        check_comparators(self.comparators, self.horizons, [*self.cohort.scores, *self.ladder.blocks])
        if self.recalibrate and not self.model:
            raise ValueError("has `recalibrate` without a `model` to validate")
        if self.standardize_locally and not self.model:
            raise ValueError("has `standardize_locally` without a `model` to validate")
        if (self.cohort.dates or self.cohort.time_to_exit_unit) and self.time_unit != "years":
            raise ValueError("derives its ages in years; remove `time_unit`")
        return self
