"""The authors' text for the PRS-RS and TRIPOD+AI checklists, and each score's provenance."""

from itertools import takewhile
from pathlib import Path
from typing import Any

from prsladder.errors import InputError
from prsladder.study.plan.fields import LocalPath, Name, Probability, Section, Text


class ScoreSource(Section):
    """Where a score comes from."""

    pgs_id: Text | None = None
    method: Text | None = None
    method_params: Text | None = None
    source_gwas: Text | None = None
    gwas_ancestry: Text | None = None
    tuning_sample: Text | None = None
    sample_overlap: Text | None = None
    variants_matched: Text | None = None
    weights: Text | None = None
    """Where the variants and weights can be had, if not under a `pgs_id`."""
    scoring_file: LocalPath | None = None
    """A PGS Catalog scoring file, whose header is copied into the report."""


class Outcome(Section):
    """How the events were defined."""

    definition: Text | None = None
    codes: Text | None = None
    time_origin: Text | None = None
    competing: Text | None = None
    assessors: Text | None = None
    blinding: Text | None = None


class Reporting(Section):
    """What only the authors can say. The report marks each checklist item that is left out."""

    abstract: Text | None = None
    study_type: Text | None = None
    purpose: Text | None = None
    target_population: Text | None = None
    existing_models: Text | None = None
    health_inequalities: Text | None = None
    design: Text | None = None
    recruitment: Text | None = None
    study_dates: Text | None = None
    eligibility: Text | None = None
    sex_distribution: Text | None = None
    """Needed only where the table of characteristics has no sex."""
    treatments: Text | None = None
    data_preparation: Text | None = None
    differences_from_development: Text | None = None
    sample_size: Text | None = None
    anticipated_r_squared: Probability | None = None
    """The Cox-Snell R² for Riley's minimum sample size. Default: 15% of the largest possible."""
    data_release: Text | None = None
    cohort_name: Text | None = None
    cohort_id: Text | None = None
    """The cohort's short id in the PGS Catalog, such as UKB."""
    country: Text | None = None
    ancestry_method: Text | None = None
    ancestry_broad: Text | None = None
    ancestry_labels: dict[Name, Text] = {}
    """The PGS Catalog's broad ancestry category of each ancestry level."""
    genotyping: Text | None = None
    genome_build: Text | None = None
    imputation: Text | None = None
    genetic_qc: Text | None = None
    missing_genotypes: Text | None = None
    covariates: dict[Name, Text] = {}
    """The definition of each covariate."""
    outcome: Outcome = Outcome()
    scores: dict[Name, ScoreSource] = {}
    predictor_assessors: Text | None = None
    model_rationale: Text | None = None
    fairness: Text | None = None
    threshold_rationale: Text | None = None
    subgroups: dict[Name, Text] = {}
    """The reason for each subgroup analysis."""
    interpretation: Text | None = None
    limitations: Text | None = None
    generalizability: Text | None = None
    intended_use: Text | None = None
    input_handling: Text | None = None
    user_requirements: Text | None = None
    next_steps: Text | None = None
    model_availability: Text | None = None
    data_availability: Text | None = None
    code_availability: Text | None = None
    funding: Text | None = None
    conflicts: Text | None = None
    protocol: Text | None = None
    registration: Text | None = None
    patient_involvement: Text | None = None
    ethics: Text | None = None
    acknowledgement: Text | None = None

    def released(self) -> dict[str, Any]:
        """The text for the manifest: each scoring file's header takes the place of its path."""
        text = self.model_dump(exclude_none=True, exclude={"scores": {"__all__": {"scoring_file"}}})
        for name, source in self.scores.items():
            if source.scoring_file:
                text["scores"][name]["header"] = scoring_file_header(source.scoring_file)
        return text


def scoring_file_header(path: Path) -> dict[str, str]:
    """The `#key=value` lines at the top of a PGS Catalog scoring file."""
    from xopen import xopen

    try:
        with xopen(path, encoding="utf-8-sig", threads=0) as lines:
            comments = list(takewhile(lambda line: line.startswith("#") or line.isspace(), lines))
    except (OSError, EOFError, UnicodeError) as error:
        raise InputError(
            f"The scoring file '{path.name}' cannot be read ({getattr(error, 'strerror', None) or error}). "
            "Correct its path under `reporting.scores`, or download it again."
        ) from error
    fields = (line[1:].partition("=") for line in comments if not line.startswith("##"))
    header = {key.strip(): value.strip() for key, equals, value in fields if equals}
    if not header:
        raise InputError(
            f"The scoring file '{path.name}' has no `#key=value` header. "
            "Give the file as the PGS Catalog serves it, or remove `scoring_file`."
        )
    return header
