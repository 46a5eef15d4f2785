"""What the results cannot say: biases, the weak points and warnings of this run, and the authors' view."""

from collections.abc import Iterator

from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import bullet, heading, sentences, strong
from prsladder.report.sections import authors, ladder, population, transport
from prsladder.report.sources import cite
from prsladder.study.plan.conditions import DEATH

_GENERALIZABILITY = {
    "study": "The models were not tested in another cohort here. Internal validation, where it was used, "
    "corrects for overfitting, but not for a change of population, nor for choices made after seeing the "
    "data.",
    "external": "One validation speaks for cohorts like this one. A score’s performance varies with "
    "ancestry, age and the way the diagnoses are recorded.",
    "pooled": "With few sites the variance between them is poorly estimated, so the intervals are wide and "
    "I² is uncertain. A pooled hazard ratio is per SD at each site, and those SDs can differ.",
}


def limitations(f: Findings) -> Iterator[Content]:
    yield from biases(f)
    if failed := [*ladder.failed_checks(f), *transport.adaptations(f)]:
        yield bullet(sentences(strong("In this study."), *failed))
    yield from _warnings(f)
    yield from interpretation(f)


def biases(f: Findings) -> Iterator[Content]:
    yield heading("Limitations", "biases")
    yield bullet(
        f"{strong('Index event bias.')} Everyone here has had a first diagnosis. Among such persons, a "
        "score that raises the risk of that diagnosis becomes inversely related to its other causes. If "
        f"those also affect {f.event()}, the score’s hazard ratio is distorted, usually towards or past 1 "
        f"{cite('dudbridge')}. {population.limitation(f)} The estimates describe prediction in diagnosed "
        "persons, and not causes."
    )
    yield bullet(f"{strong('Other populations.')} {_GENERALIZABILITY[f.kind]}")
    yield bullet(
        f"{strong('Overlap of samples.')} A score looks better than it is in persons who contributed to its "
        f"GWAS or its tuning {cite('choi')}. The analysis can neither detect nor correct that."
    )
    yield bullet(
        sentences(
            strong("Censoring and missing data."),
            "The estimates assume that censoring is unrelated to risk"
            + (" among persons with the same predictors" if f.facts.censoring == "conditional" else "")
            + ", and that the persons with complete data are like those without.",
            f.facts.delayed_entry
            and "Delayed entry assumes that those who entered late are like the others.",
            not f.competing
            and DEATH not in f.plan.get("conditions", {}).get("event", [])
            and "No competing event was declared. If one, such as death, was counted as censoring, the "
            "risks are those of a world without it, and overstate what happens to real persons.",
        )
    )


def _warnings(f: Findings) -> Iterator[Content]:
    yield heading("Warnings", "warnings")
    warnings = f.manifest.get("warnings") or []
    yield "The analysis raised these warnings:" if warnings else "The analysis raised no warnings."
    yield from map(bullet, warnings)

    if omitted := dict.fromkeys(f.facts.omitted.values()):
        yield "Parts of the plan were left out, for these reasons:"
        yield from map(bullet, omitted)


def interpretation(f: Findings) -> Iterator[Content]:
    yield heading("Interpretation", "interpretation")
    yield from authors.supplied(
        f.reporting,
        interpretation="Meaning",
        limitations="Further limitations",
        generalizability="Generalizability",
        intended_use="Intended use",
        input_handling="Poor or absent inputs",
        user_requirements="What users need",
        next_steps="Next steps",
    ) or authors.not_supplied(f, "the meaning, reach or intended use of the results")
