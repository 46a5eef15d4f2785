"""External validation: where the models come from, how they were adapted, and how the cohorts differ."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import ResultColumns, adjustment, table
from prsladder.report.sections.estimation import which_models


def _standardized_here(f: Findings) -> list[str]:
    """A score that is adjusted for ancestry is standardized on the site's own persons too."""
    asked = (f.manifest.get("adaptations") or {}).get("standardized_locally") or []
    return [name for name in f.scores if name in [*asked, *f.facts.ancestry, *f.facts.standardized_at_site]]


def adaptations(f: Findings) -> list[str]:
    """A sentence for each way in which the validated models are not quite the developed ones."""
    made = f.manifest.get("adaptations") or {}
    local = series(map(f.score, _standardized_here(f)))
    held = series(map(f.in_words, made.get("held_at_development_means") or []))
    found = [
        local
        and f"This cohort’s own mean and SD were used to standardize {local}, so any real shift of a score "
        "between the cohorts is removed from the predictions.",
        held
        and f"Covariates that mean something else at each site ({held}) were held at their development "
        "means, so they play no part in the predictions here.",
    ]
    return [sentence for sentence in found if sentence]


def transport(f: Findings) -> Iterator[Content]:
    made = f.manifest.get("adaptations") or {}
    source = (made.get("model") or {}).get("site")
    yield sentences(
        f"The {len(f.models)} models were developed "
        f"{f'at site {source}' if source else 'in another cohort'}, one for {which_models(f)}. Each "
        f"also holds {adjustment(f)}, and the base model holds only those. Their coefficients and baseline "
        "hazards were applied as they came.",
        not _standardized_here(f) and "Scores were standardized by the development cohort’s mean and SD.",
        *adaptations(f),
    )
    yield from _case_mix(f)


def _case_mix(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.CASE_MIX_MODELS, model=f.main_models)
    if rows.empty:
        return
    full = f.row(tables.CASE_MIX_MODELS, model=f.full_model)
    yield heading("Case mix", "case-mix")
    yield sentences(
        f"{see('tbl-case-mix')} compares each model’s linear predictor in the two cohorts.",
        full.has("lp_mean_difference", "lp_sd_ratio")
        and f"For the full model, its mean differs by {full.number('lp_mean_difference', signed=True)} and "
        f"its SD is {full.number('lp_sd_ratio')} times that at development.",
        "A wider spread tends to raise the AUC even when the model is no better. The more the cohorts "
        "differ, the more this validation tests transportability and not just reproducibility.",
    )
    column = ResultColumns(tables.CASE_MIX_MODELS, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        *(column(f"lp_{moment}_development", spanner="Development") for moment in ("mean", "sd")),
        *(column(f"lp_{moment}_external", spanner="This cohort") for moment in ("mean", "sd")),
        *map(column, ("lp_mean_difference", "lp_sd_ratio")),
    ]
    yield table("case-mix", "Linear predictors in the development cohort and in this one", columns)
