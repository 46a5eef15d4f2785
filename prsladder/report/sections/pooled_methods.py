"""The methods of the report of a meta-analysis."""

from collections.abc import Iterator

from prsladder.pool.headline import BEYOND_DOUBT, GAIN_PRIOR, HAZARD_RATIO_PRIOR, MEASURE_PRIORS, PRIOR_DF
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import heading
from prsladder.report.sections import (
    authors,
    methods,
)
from prsladder.report.sources import cite


def pooled_methods(f: Findings) -> Iterator[Content]:
    yield from authors.aims(f)
    yield from authors.population(f)
    yield methods.entry(f)
    yield from authors.genetics(f)
    yield from authors.variables(f)
    yield heading("Models", "models")
    yield from methods.models(f)
    yield from authors.supplied(f.reporting, threshold_rationale="Choice of thresholds")
    yield from meta_analysis_methods()
    yield from methods.disclosure(f)


def meta_analysis_methods() -> Iterator[Content]:
    yield heading("Meta-analysis", "meta-analysis")
    yield (
        "Each site’s own report says how it assessed performance, and how it adapted a model that it validated. "
        "Hazard ratios and ratios of observed to expected were pooled on the log scale, the AUC and concordance "
        "on the logit scale, and their changes and calibration slopes as they are. A site whose estimate was "
        "hidden or had no standard error was left out of that row, and is named under it. The headline estimate "
        "is from a random-effects model, fitted by restricted maximum likelihood (REML). The inverse-variance "
        f"fixed-effect estimate is given beside it. Heterogeneity is described by I² {cite('higgins')} and, "
        f"from three sites up, by a 95% prediction interval {cite('higgins-prediction')}."
    )
    yield (
        "A few sites say little about the standard deviation between sites, τ. The headline interval therefore "
        f"holds 95% of the posterior probability under a weakly informative prior on τ {cite('friede')}: a "
        f"half-t with {PRIOR_DF} degrees of freedom and a scale of {HAZARD_RATIO_PRIOR} for log hazard ratios, "
        f"{MEASURE_PRIORS['logit']} for logits, {MEASURE_PRIORS['identity']} for slopes, {MEASURE_PRIORS['log']} "
        f"for log ratios of observed to expected, and {GAIN_PRIOR} for changes. It was widened where needed to "
        "hold the fixed-effect interval and, from four sites up, the Hartung–Knapp interval "
        f"{cite('hartung')}. Where every site had p\u00a0<\u00a0{BEYOND_DOUBT} in the same direction, it stops "
        "just short of no effect. The p-value is the one that the interval implies."
    )
