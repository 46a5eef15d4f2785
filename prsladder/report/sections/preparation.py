"""The methods' sentences on what was done to scores and covariates before any model saw them."""

from prsladder.report.findings import Findings
from prsladder.report.prose import sentences, series
from prsladder.report.sources import cite


def preparation(f: Findings) -> str:
    merged = series(map(f.in_words, f.facts.merged_covariates))
    return sentences(
        *_ancestry(f),
        merged and f"Levels of {merged} with too few events for a coefficient were merged before any fit.",
    )


def _ancestry(f: Findings) -> list[str]:
    found = []
    for method, what in {
        "mean": "the mean of {} was",
        "mean-variance": "the mean and variance of {} were",
    }.items():
        fits = {name: fit for name, fit in f.facts.ancestry.items() if fit.method == method}
        if fits:
            n = max(fit.n_components for fit in fits.values())
            components = f"{n} principal components" if n > 1 else "first principal component"
            found.append(
                f"Before standardization, {what.format(series(map(f.score, fits)))} adjusted for ancestry by "
                f"regression on this cohort’s {components} {cite('khan')}."
            )
    return found
