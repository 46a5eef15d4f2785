"""What an item of a checklist needs, and the 22 items of PRS-RS (Wand et al. 2021)."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from prsladder import tables
from prsladder.study.plan.shared import OUTCOME

DEVELOPMENT, EVALUATION, UPDATING, POOLING = "development", "evaluation", "updating", "pooling"
SEX = re.compile(r"(?<![a-z])(sex|gender|(fe)?males?|(wo)?m[ae]n)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class ChecklistItem:
    """`text` names keys of `reporting`, where * stands for every score, covariate or subgroup.

    `results` names results files, any one of which holds the item's computed part. With `only`, the item
    applies to that kind of work alone.
    """

    name: str
    place: str
    text: tuple[str, ...] = ()
    results: tuple[str, ...] = ()
    only: str = ""


_SCORE_KEYS = ("method", "source_gwas", "tuning_sample", "sample_overlap", "variants_matched")
_POOLED = tables.POOLED_PERFORMANCE
_PRS_RS = (
    ChecklistItem("Study type", "aims", ("study_type",)),
    ChecklistItem(
        "Purpose and predicted outcome", "aims", ("purpose", "target_population", "existing_models")
    ),
    ChecklistItem("Study design and recruitment", "population", ("design", "recruitment", "eligibility")),
    ChecklistItem(
        "Participant characteristics", "characteristics", ("sex_distribution",), (tables.COHORT_TABLE,)
    ),
    ChecklistItem("Ancestry", "population", ("ancestry_method", "ancestry_broad", "scores.*.gwas_ancestry")),
    ChecklistItem("Genetic data", "genetics", ("genotyping", "genome_build", "imputation", "genetic_qc")),
    ChecklistItem("Non-genetic variables", "variables", ("covariates.*",)),
    ChecklistItem(
        "Outcome of interest", "variables", ("outcome.definition", "outcome.codes", "outcome.time_origin")
    ),
    ChecklistItem("Missing data", "flow", ("missing_genotypes",), (tables.PARTICIPANTS_FLOW,)),
    ChecklistItem("Score construction", "genetics", tuple(f"scores.*.{key}" for key in _SCORE_KEYS)),
    ChecklistItem("Risk model type", "models"),
    ChecklistItem("Integrated models and their fitting", "models", ("model_rationale",)),
    ChecklistItem("Score distribution", "scores", results=(tables.COHORT_SCORES,)),
    ChecklistItem(
        "Predictive ability",
        "ladder",
        results=(tables.LADDER_COEFFICIENTS, tables.PREDICTIVENESS_MODELS, tables.POOLED_COEFFICIENTS),
    ),
    ChecklistItem(
        "Discrimination", "discrimination", ("threshold_rationale",), (tables.DISCRIMINATION_MODELS, _POOLED)
    ),
    ChecklistItem("Calibration", "calibration", results=(tables.CALIBRATION_MODELS, _POOLED)),
    ChecklistItem("Subgroup analyses", "subgroups", ("subgroups.*",), (tables.SUBGROUP_COUNTS,)),
    ChecklistItem("Interpretation", "interpretation", ("interpretation",)),
    ChecklistItem("Limitations", "interpretation", ("limitations",)),
    ChecklistItem("Generalizability", "interpretation", ("generalizability",)),
    ChecklistItem("Intended uses", "interpretation", ("intended_use",)),
    ChecklistItem(
        "Data transparency and availability",
        "availability",
        ("scores.*.weights", "data_availability", "code_availability"),
    ),
)
PRS_RS = {str(number): item for number, item in enumerate(_PRS_RS, 1)}
_NAMES_LISTED = 4


def needed_text(
    item: ChecklistItem, plan: Mapping[str, Any], computed: Collection[str]
) -> dict[str, list[str]]:
    """The keys that this plan has to fill for an item, each with the names that its * stands for.

    The results make the keys in `computed` needless.
    """
    needed = {}
    if plan.get(OUTCOME, {}).get("event"):  # the report prints the conditions' codes
        computed = [*computed, "outcome.codes"]
    for key in item.text:
        group = key.partition(".")[0]
        names = list(plan.get(group) or []) if "*" in key else [""]
        if group == "covariates":
            names += plan.get("local_covariates") or []
        if names and key not in computed and (key != "threshold_rationale" or plan.get("thresholds")):
            needed[key] = names
    return needed


def catalog_id(reporting: Mapping[str, Any], score: str) -> str:
    """A score's id in the PGS Catalog, as typed or from its scoring file."""
    source = (reporting.get("scores") or {}).get(score) or {}
    return source.get("pgs_id") or (source.get("header") or {}).get("pgs_id") or ""


def _is_supplied(reporting: Mapping[str, Any], key: str, name: str) -> bool:
    if key == "ancestry_broad" and reporting.get("ancestry_labels"):
        return True  # a cohort of several ancestries names each of them instead
    if key == "scores.*.weights" and catalog_id(reporting, name):
        return True
    value: Any = reporting
    for part in key.split("."):
        value = (value or {}).get(name if part == "*" else part)
    return bool(value and value.strip())


def lacking_text(
    item: ChecklistItem, reporting: Mapping[str, Any], plan: Mapping[str, Any], computed: Collection[str]
) -> list[str]:
    """The keys of `reporting` that an item still needs."""
    lacking = []
    for key, names in needed_text(item, plan, computed).items():
        absent = [name for name in names if not _is_supplied(reporting, key, name)]
        if len(absent) > 1:
            shown = ", ".join([*absent[:_NAMES_LISTED], "…"] if len(absent) > _NAMES_LISTED else absent)
            lacking.append(key if absent == names else f"{key} ({shown})")
        else:
            lacking += [key.replace("*", name) for name in absent]
    return lacking


def missing_text(
    reporting: Mapping[str, Any], plan: Mapping[str, Any], items: Mapping[str, ChecklistItem] = PRS_RS
) -> list[str]:
    """Before a run, a line for each item that lacks the authors' text, such as '6 Genetic data: genotyping'."""
    computed = {"title", "sample_size", "model_availability", "differences_from_development"}
    if any(map(SEX.search, [*plan["covariates"], *plan["subgroups"]])):
        computed.add("sex_distribution")
    lacking = (
        (number, item, lacking_text(item, reporting, plan, computed)) for number, item in items.items()
    )
    return [f"{number} {item.name}: {', '.join(keys)}" for number, item, keys in lacking if keys]
