"""The parts of the methods that only the authors can write, and the scores' provenance."""

from collections.abc import Iterator
from typing import Any

from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import heading, link, paragraphs, see
from prsladder.report.sections import conditions
from prsladder.report.sections.common import table, text_column

CHECKLIST = link("checklist", "sec-checklist")
_PROVENANCE = {
    "pgs_id": "PGS Catalog ID",
    "pgs_name": "Name",
    "trait_reported": "Reported trait",
    "trait_mapped": "Mapped trait",
    "trait_efo": "Ontology terms",
    "variants_number": "Variants",
    "variants_matched": "Variants matched",
    "weight_type": "Weight type",
    "genome_build": "Genome build",
    "HmPOS_build": "Harmonized to",
    "method": "Method",
    "method_params": "Parameters",
    "source_gwas": "Source GWAS",
    "gwas_ancestry": "GWAS ancestry",
    "tuning_sample": "Tuning sample",
    "sample_overlap": "Overlap with this cohort",
    "pgp_id": "Publication ID",
    "citation": "Citation",
    "license": "Licence",
}


def supplied(text: dict[str, Any], **leads: str) -> list[str]:
    """The authors' paragraphs for those keys that they filled, each after its lead."""
    return [
        p for key, lead in leads.items() if (text.get(key) or "").strip() for p in paragraphs(text[key], lead)
    ]


def not_supplied(f: Findings, what: str) -> list[str]:
    if f.kind == "pooled":
        return [f"The sites share no text on {what}; see their own reports."]
    return [f"The authors have not described {what} (see the {CHECKLIST})."]


def aims(f: Findings) -> Iterator[Content]:
    yield heading("Aims", "aims")
    yield from supplied(
        f.reporting,
        abstract="Abstract",
        study_type="Type of study",
        purpose="Purpose",
        target_population="Target population",
        existing_models="Existing models",
        health_inequalities="Health inequalities",
    ) or not_supplied(f, "the purpose of the study")


def population(f: Findings) -> Iterator[Content]:
    yield heading("Study population", "population")
    labels = f.reporting.get("ancestry_labels") or {}
    text = f.reporting | {"ancestry_labels": "; ".join(f"{level}: {name}" for level, name in labels.items())}
    yield from supplied(
        text,
        cohort_name="Cohort",
        country="Country",
        design="Design",
        recruitment="Recruitment",
        study_dates="Dates",
        eligibility="Eligibility",
        sex_distribution="Sex",
        treatments="Treatments",
        data_preparation="Preparation of the data",
        differences_from_development="Differences from the development data",
        data_release="Data release",
        ancestry_broad="Ancestry",
        ancestry_labels="Ancestry groups",
        ancestry_method="Assignment of ancestry",
    ) or not_supplied(f, "recruitment, eligibility or ancestry")


def genetics(f: Findings) -> Iterator[Content]:
    yield heading("Genetic data and scores", "genetics")
    yield from supplied(
        f.reporting,
        genotyping="Genotyping",
        genome_build="Genome build",
        imputation="Imputation",
        genetic_qc="Quality control",
        missing_genotypes="Missing genotypes",
    ) or not_supplied(f, "the genetic data")
    lines = []
    for score in f.scores:
        typed = (f.reporting.get("scores") or {}).get(score) or {}
        known = (typed.get("header") or {}) | typed
        lines += [
            (score, name, known[key], key not in typed) for key, name in _PROVENANCE.items() if known.get(key)
        ]
    if not lines:
        yield from not_supplied(f, "how the scores were built")
        return
    scores, names, values, from_header = zip(*lines, strict=True)
    yield f"{see('tbl-provenance')} says where the scores come from."
    sources = text_column("Source", ["Scoring file" if read else "Authors" for read in from_header])
    columns = [
        Column("Item", names),
        text_column("Description", values),
        sources if any(from_header) else None,
    ]
    yield table("provenance", "Provenance of the scores", columns, groups=f.score_headings(scores))


def variables(f: Findings) -> Iterator[Content]:
    yield heading("Outcome and covariates", "variables")
    yield from supplied(
        f.reporting.get("outcome") or {},
        definition="Outcome",
        codes="Codes",
        time_origin="Time origin",
        competing="Competing event",
        assessors="Assessment of the outcome",
        blinding="Blinding",
    ) or ([] if f.manifest.get("conditions") else not_supplied(f, "how the outcome was defined"))
    yield from conditions.definitions(f)
    yield from supplied(f.reporting, predictor_assessors="Assessment of the predictors")
    # Covariates that share a definition, as principal components do, share a row.
    definitions: dict[str, list[str]] = {}
    for name, definition in (f.reporting.get("covariates") or {}).items():
        definitions.setdefault(definition, []).append(f.label(name))
    if definitions:
        yield f"{see('tbl-covariates')} defines the covariates."
        columns = [
            Column("Covariate", [", ".join(names) for names in definitions.values()]),
            text_column("Definition", definitions),
        ]
        yield table("covariates", "Definitions of the covariates", columns)
