"""What the plan says of how the ladder was built and its hazard ratios estimated, in words."""

from typing import Any

from prsladder.report.findings import Findings
from prsladder.report.prose import sentences, series
from prsladder.report.sources import cite


def option(f: Findings, key: str) -> Any:
    """A key of the plan's `ladder`. An external site estimates no hazard ratio, and an older plan lacks the key."""
    return None if f.kind == "external" else f.plan["ladder"].get(key)


def is_subdistribution(f: Findings) -> bool:
    return option(f, "hazard") == "subdistribution" and f.competing


def imputes(f: Findings) -> bool:
    """Whether the hazard ratios come from multiple imputation. Without missing values, a site imputes nothing."""
    return f.plan.get("missing_covariates") == "impute" and (
        f.kind == "pooled" or f.facts.imputation is not None
    )


def is_robust(f: Findings) -> bool:
    return any(option(f, key) for key in ("cluster", "weights", "hazard"))


def test_name(f: Findings, of_ladder: bool = True) -> str:
    if of_ladder and imputes(f):
        return "Wald test"
    return "robust Wald test" if is_robust(f) else "likelihood-ratio test"


def which_models(f: Findings) -> str:
    """The end of 'a model for ...'."""
    rungs = "the scores and the blocks of covariates" if f.spec.covariate_blocks else "the scores"
    if len(f.models) == 2 ** len(f.spec.blocks):
        return f"each subset of {rungs}"
    return f"each of {len(f.models)} combinations of {rungs}"


def blocks(f: Findings) -> str:
    return sentences(
        *(
            f"The block ‘{f.label(name)}’ holds {series(map(f.in_words, variables))}."
            for name, variables in f.spec.covariate_blocks.items()
            if variables
        )
    )


def _period(f: Findings) -> str:
    start, end = option(f, "period")
    return f"from {start:g} to {f.duration(end)} after diagnosis"


def ratio_note(f: Findings) -> str:
    """For a table of hazard ratios: how they differ from those of a plain Cox model."""
    ways = [
        is_subdistribution(f) and "those of the subdistribution (Fine–Gray)",
        option(f, "period") and f"for the time {_period(f)}",
        option(f, "strata") and "stratified",
        option(f, "weights") and "weighted",
    ]
    return sentences(
        any(ways) and f"The hazard ratios are {series(filter(None, ways))}.",
        is_robust(f)
        and f"Errors are robust{' to clusters of related persons' if option(f, 'cluster') else ''}.",
    )


def methods(f: Findings) -> str:
    text = sentences(
        is_subdistribution(f)
        and f"Hazard ratios are those of the subdistribution {cite('fine')}, with weights for censoring and delayed "
        f"entry {cite('geskus')}.",
        option(f, "strata") and "For the hazard ratios, each stratum had its own baseline hazard.",
        option(f, "weights") and "For the hazard ratios, persons were weighted by their sampling weights.",
        option(f, "period")
        and f"The hazard ratios use only the follow-up {_period(f)}; the counts of persons and events cover all of it.",
        is_robust(f)
        and f"Standard errors and tests use the robust variance {cite('lin')}"
        + (", with related persons as one cluster." if option(f, "cluster") else "."),
    )
    return text and f"{text} Absolute risks and performance come from the plain cause-specific models."
