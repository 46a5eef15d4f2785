"""The 22 items of PRS-RS (Wand et al. 2021): what each needs, and whether a study has it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prsladder import tables


@dataclass(frozen=True)
class ChecklistItem:
    """`text` names keys of `reporting`, where * stands for every score, covariate or subgroup.

    `results` names results files, any one of which holds the item's computed part.
    """

    name: str
    place: str
    text: tuple[str, ...] = ()
    results: tuple[str, ...] = ()


_SCORE_KEYS = ("method", "source_gwas", "tuning_sample", "sample_overlap", "variants_matched")
_POOLED = tables.POOLED_PERFORMANCE
ITEMS = (
    ChecklistItem("Study type", "aims", ("study_type",)),
    ChecklistItem(
        "Purpose and predicted outcome", "aims", ("purpose", "target_population", "existing_models")
    ),
    ChecklistItem("Study design and recruitment", "population", ("design", "recruitment", "eligibility")),
    ChecklistItem("Participant characteristics", "characteristics", results=(tables.COHORT_TABLE,)),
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
    ChecklistItem("Limitations", "biases", ("limitations",)),
    ChecklistItem("Generalizability", "interpretation", ("generalizability",)),
    ChecklistItem("Intended uses", "interpretation", ("intended_use",)),
    ChecklistItem(
        "Data transparency and availability", "availability", ("data_availability", "code_availability")
    ),
)
_NAMES_LISTED = 4


def needed_text(item: ChecklistItem, plan: Mapping[str, Any]) -> dict[str, list[str]]:
    """The keys that this plan has to fill for an item, each with the names that its * stands for."""
    needed = {}
    for key in item.text:
        group = key.partition(".")[0]
        names = list(plan.get(group) or []) if "*" in key else [""]
        if group == "covariates":
            names += plan.get("local_covariates") or []
        if names and (key != "threshold_rationale" or plan.get("thresholds")):
            needed[key] = names
    return needed


def _is_supplied(reporting: Mapping[str, Any], key: str, name: str) -> bool:
    if key == "ancestry_broad" and reporting.get("ancestry_labels"):
        return True  # a cohort of several ancestries names each of them instead
    value: Any = reporting
    for part in key.split("."):
        value = (value or {}).get(name if part == "*" else part)
    return bool(value and value.strip())


def lacking_text(item: ChecklistItem, reporting: Mapping[str, Any], plan: Mapping[str, Any]) -> list[str]:
    """The keys of `reporting` that an item still needs."""
    lacking = []
    for key, names in needed_text(item, plan).items():
        absent = [name for name in names if not _is_supplied(reporting, key, name)]
        if len(absent) > 1:
            shown = ", ".join([*absent[:_NAMES_LISTED], "…"] if len(absent) > _NAMES_LISTED else absent)
            lacking.append(key if absent == names else f"{key} ({shown})")
        else:
            lacking += [key.replace("*", name) for name in absent]
    return lacking


def missing_text(reporting: Mapping[str, Any], plan: Mapping[str, Any]) -> list[str]:
    """One line for each item that lacks the authors' text, such as '6 Genetic data: genotyping'."""
    lacking = ((number, item, lacking_text(item, reporting, plan)) for number, item in enumerate(ITEMS, 1))
    return [f"{number} {item.name}: {', '.join(keys)}" for number, item, keys in lacking if keys]
