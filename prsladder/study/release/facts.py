"""What was run, as a release's manifest records it. No fact is a count of persons or a person's value.

Every field has a default, which says that the part did not run. It is also what an older release means by
lacking the field.
"""

from dataclasses import field, fields
from typing import Any

from pydantic import TypeAdapter

from prsladder.results import Record, result


@result
class DesignFacts(Record):
    """The designs of the hazard ratios and of the absolute risks, and why the latter was chosen."""

    requested: str
    hazard_ratios: str | None
    risks: str
    reason: str


@result
class ValidationFacts(Record):
    n_boot: int
    seed: int
    interval: str
    n_inner: int
    correction: str = "bootstrap"


@result
class RiskFacts(Record):
    """The times of the observed risks and, per score, its number of groups, the reference and the top cuts."""

    times: list[float]
    groups: dict[str, int]
    reference: dict[str, int]
    top: dict[str, list[float]]


@result
class StandardizedFacts(Record):
    probs: list[float]
    reference: float
    n_boot: int


@result
class PredictivenessFacts(Record):
    low: float | None
    high: float | None
    scale: str


@result
class AncestryFacts(Record):
    """How a score was adjusted, and the share of its variance that the principal components explain."""

    method: str
    n_components: int
    share: float


@result
class IndependentCheck(Record):
    """The largest difference between the full model's coefficients and those of another program."""

    library: str
    version: str
    model: str
    subsample: bool
    max_difference: float


@result
class ImputationFacts(Record):
    n_imputations: int
    covariates: list[str]  # those with missing values


@result
class OnsetFacts(Record):
    covariates: list[str]  # those that the undiagnosed have too


@result
class ExportFacts(Record):
    """Whether model.json is in the release, and if not why."""

    released: bool
    reason: str | None


@result
class AuditFacts(Record):
    n_cells: int
    n_hidden_cells: int
    n_hidden_counts: int
    n_pinned: int | None
    passed: bool


@result
class Facts(Record):
    kind: str = ""
    scores: list[str] = field(default_factory=list)
    covariates: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    full_model: str = ""
    main_models: list[str] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)
    competing: bool = False
    index: str = ""
    entry_lag: float = 0.0
    delayed_entry: bool = False
    signs: dict[str, int] = field(default_factory=dict)
    event_labels: dict[str, str] = field(default_factory=dict)
    ancestry: dict[str, AncestryFacts] = field(default_factory=dict)  # for each score that was adjusted
    standardized_at_site: list[str] = field(
        default_factory=list
    )  # adjusted in the model, but not at its site
    merged_covariates: list[str] = field(default_factory=list)  # those whose small levels were merged
    spline_df: dict[str, int] = field(default_factory=dict)
    horizons: list[float] = field(default_factory=list)
    thresholds: list[float] | None = None
    design: DesignFacts | None = None
    evaluation: str | None = None
    validation: ValidationFacts | None = None
    censoring: str | None = None  # "conditional", or "marginal", which is also what a release without it used
    censoring_strata: str | None = None
    decision_thresholds: list[float] | None = None
    decision_grid: str | None = None
    calibration_groups: int | None = None
    risk: RiskFacts | None = None
    standardized: StandardizedFacts | None = None
    predictiveness: PredictivenessFacts | None = None
    detectable_hr: dict[str, float] | None = None
    independent_check: IndependentCheck | None = None
    imputation: ImputationFacts | None = None
    onset: OnsetFacts | None = None
    export: ExportFacts | None = None
    parts_not_asked: list[str] = field(default_factory=list)  # those that the plan's `parts` leaves out
    coarsened: list[str] = field(default_factory=list)  # where groups and grids are coarser than asked
    omitted: dict[str, str] = field(default_factory=dict)  # the reason for each part that is left out
    unsupported_horizons: list[float] = field(default_factory=list)
    audit: AuditFacts | None = None
    blocks: dict[str, list[str]] = field(default_factory=dict)  # the covariates of each
    comparators: dict[str, float] = field(default_factory=dict)  # the horizon of each
    incomplete_comparators: list[str] = field(default_factory=list)  # some evaluated persons lack their risk
    recalibration: str | None = None  # the method that the plan asks for

    @classmethod
    def from_json(cls, stored: Any) -> "Facts":
        return _ADAPTER.validate_python(stored)

    def to_json(self) -> dict[str, Any]:
        return _ADAPTER.dump_python(self, mode="json")

    def joined(self, other: "Facts") -> "Facts":
        """The facts of two parts of one analysis. Their lists and dicts add up; of the rest, each sets its own."""

        def both(ours: Any, theirs: Any) -> Any:
            if isinstance(ours, list) and theirs:
                return ours + theirs
            return ours | theirs if isinstance(ours, dict) and theirs else theirs or ours

        return Facts(**{each.name: both(self[each.name], other[each.name]) for each in fields(self)})


_ADAPTER = TypeAdapter(Facts)
