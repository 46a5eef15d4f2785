"""The title, and the first page: what was studied and what was found, in plain words."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, FigureExhibit
from prsladder.report.findings import Findings
from prsladder.report.prose import fenced, link, plural, see, sentences, series, strong
from prsladder.report.sections import checklist, estimation, incomplete, population
from prsladder.report.sections.common import (
    ResultColumns,
    adjustment,
    aligned,
    entry_note,
    last_shown,
    sign_note,
    table,
)
from prsladder.report.sections.sample_size import shortfall
from prsladder.report.sections.verdicts import Evidence, verdicts, weigh
from prsladder.report.significance import SIGNIFICANCE
from prsladder.study.release.folder import Release

_KINDS = {
    "study": "Study report",
    "external": "External validation",
    "pooled": "Meta-analysis",
    "overview": "Overview of the endpoints",
    "pooled_overview": "Meta-analysis of the endpoints",
}
_MOST_PANELS = 4


def title(release: Release) -> Iterator[Content]:
    manifest, kind = release.manifest, _KINDS[release.manifest["kind"]]
    site = manifest.get("site")
    yield fenced("report-title", manifest["title"].strip() or kind)
    line = [kind, f"site {site}" if site else "", series(manifest.get("authors") or [])]
    yield fenced("report-subtitle", " · ".join(filter(None, line)))
    if release.policy.stamp:
        yield fenced("stamp", release.policy.stamp)


def persons_followed(f: Findings) -> str:
    """Two sentences on the persons and their events."""
    total = f.row(tables.COHORT_COUNTS, group="all")
    persons = f"{total.count('n')} persons" if total.has("n") else "persons"
    time = f" for a median of {total.number('median_followup', 1)} {f.unit}"
    events = []
    for role, column in {"event": "n_events", "competing": "n_competing"}.items():
        if total.has(column):
            events.append(f"in {f.event(role)} for {total.count(column)}")
    hidden = not total.has("n", "n_events") or (f.competing and not total.has("n_competing"))
    return sentences(
        f"We followed {persons} with a first diagnosis{time if total.has('median_followup') else ''}.",
        bool(events) and f"Follow-up ended {series(events)}.",
        hidden and "Disclosure control hides some of the totals.",
        f.policy.round_to > 1 and f"Counts are rounded to a multiple of {f.policy.round_to}.",
    )


def _key_numbers(f: Findings, evidence: list[Evidence]) -> Content:
    def ratios(models: list[str]) -> ResultColumns:
        keys = pd.DataFrame({"model": models, "term": f.scores})
        return ResultColumns(
            tables.LADDER_COEFFICIENTS, aligned(keys, f.rows(tables.LADDER_COEFFICIENTS), ["model", "term"])
        )

    several = len(f.spec.blocks) > 1
    spanner = "In the full model" if several else None
    columns = [
        Column("Score", [f.label(score) for score in f.scores]),
        ratios(f.scores)("hr", "HR per SD", spanner="Added to the base model") if several else None,
        ratios([f.full_model] * len(f.scores))("hr", "HR per SD", spanner=spanner),
        Column("p", [cells.format_p(each.test["p_value"]) for each in evidence], spanner),
    ]
    if len(f.scores) > 1:
        columns.append(Column("Adjusted p", [cells.format_p(each.adjusted_p) for each in evidence], spanner))
    if f.horizons:
        gains = pd.DataFrame([each.gain.values for each in evidence])
        columns.append(
            ResultColumns(tables.DISCRIMINATION_PAIRS, gains)("delta_auc", "Gain in AUC", spanner=spanner)
        )
    note = sentences(
        f"HR: hazard ratio of {f.event()}, adjusted for {adjustment(f)}"
        + (f"; in the full model, for {adjustment(f, full=True)}." if f.spec.covariate_blocks else "."),
        estimation.ratio_note(f),
        len(f.scores) > 1 and "Adjusted p: by Holm’s method, for the number of scores.",
        f.horizons and f"The AUC is {f.evaluation}, at {f.horizon(f.horizons[-1])}.",
        sign_note(f),
    )
    return table("summary", "What each score adds", columns, notes=[note])


def _figure(f: Findings) -> FigureExhibit | None:
    """The risk in each group of each score; without such risks, or with many scores, the hazard ratios."""
    risks = last_shown(f, tables.CUMULATIVE_RISK_RISKS, "risk")
    if (
        len(f.scores) <= _MOST_PANELS
        and len(risks)
        and set(risks.dropna(subset="risk")["score"]) == set(f.scores)
    ):
        time = risks["time"][0]
        column = (
            "adjusted_risk" if f.shows(tables.CUMULATIVE_RISK_RISKS, "adjusted_risk", time=time) else "risk"
        )
        overall = f.row(tables.CUMULATIVE_RISK_OVERALL_RISKS, time=time)["risk"]
        caption = sentences(
            f"Observed risk of {f.event()} at {f.after_diagnosis(time)}, in equal groups of "
            f"{'each' if len(f.scores) > 1 else 'the'} score.",
            "The risks allow for censoring that depends on the predictors, and for nothing else."
            if column == "adjusted_risk"
            else "The risks are not adjusted.",
            sign_note(f),
        )
        return f.figure("summary", caption, draw.draw_gradients, risks, column, overall)
    if not f.shows(tables.LADDER_COEFFICIENTS, "hr", model=f.full_model, term=f.scores):
        return None
    rows = f.rows(tables.LADDER_COEFFICIENTS, model=f.full_model, term=f.scores)
    rows = rows.assign(heading="", panel="", label=rows["term"].map(f.label))
    caption = f"Hazard ratios of {f.event()} per SD in the full model."
    return f.figure("summary", caption, draw.draw_estimates, rows, {}, [""])


def prediction(f: Findings) -> str:
    if not f.horizons:
        return f"{strong('Prediction.')} {f.why_unassessed()}"
    horizon = f.horizons[-1]
    base, full = (
        f.row(tables.DISCRIMINATION_MODELS, model=model, horizon=horizon)
        for model in (f.base_model, f.full_model)
    )
    gain = f.row(tables.DISCRIMINATION_PAIRS, full=f.full_model, reduced=f.base_model, horizon=horizon)
    without = f.spec.full.without(f.scores).name
    of_scores = f.row(tables.DISCRIMINATION_PAIRS, full=f.full_model, reduced=without, horizon=horizon)
    fit = f.row(tables.CALIBRATION_MODELS, model=f.full_model, horizon=horizon)
    change = (
        f", a change of {gain.estimate('delta_auc', 3, signed=True)}"
        if gain.has("delta_auc", "delta_auc_lower")
        else ""
    )
    return sentences(
        strong("Prediction."),
        f"At {f.horizon(horizon)}, the {f.evaluation} AUC is {base.number('auc', 3)} in the base model and "
        f"{full.estimate('auc', 3)} in the full model{change}. The AUC is the chance that a person with "
        f"{f.event()} by then was given a higher risk than one without; 0.5 is a coin toss."
        if base.has("auc") and full.has("auc")
        else f"The AUC at {f.horizon(horizon)} {full.why_not('auc')}.",
        f.spec.covariate_blocks
        and of_scores.has("delta_auc")
        and f"Beyond all the covariates, the change that is due to the {plural('score', len(f.scores))} is "
        f"{of_scores.estimate('delta_auc', 3, signed=True)}.",
        # In its own cohort a model's mean risk is right by construction, and so is its uncorrected slope.
        f.evaluation == "optimism-corrected"
        and fit.has("slope")
        and f"The calibration slope, ideally 1, is {fit.estimate('slope')}.",
        *(
            f"Against {f.label(name)} at {f.duration(time)}, the full model’s AUC differs by "
            f"{against.estimate('delta_auc', 3, signed=True)}."
            for name, time in f.facts.comparators.items()
            if (against := f.row(tables.DISCRIMINATION_PAIRS, full=f.full_model, reduced=name)).has(
                "delta_auc"
            )
        ),
        entry_note(f),
    )


def _global_test(f: Findings, evidence: list[Evidence]) -> str:
    """A rejection of proportional hazards that no score's own verdict has mentioned."""
    full = f.row(tables.LADDER_TABLE, model=f.full_model)
    if not full["ph_p_value"] < SIGNIFICANCE or any(
        "proportionality" in each.also_clear for each in evidence
    ):
        return ""
    return (
        f"The full model’s global test rejects proportional hazards ({full.p('ph_p_value')}), so its hazard "
        "ratios are averages over follow-up."
    )


def caveats(f: Findings, *particular: str | bool) -> str:
    warnings = len(f.manifest.get("warnings") or [])
    missing = checklist.count_missing(f)
    return sentences(
        strong("Read with care."),
        *particular,
        not population.bias_checks(f)
        and f"Selecting persons by a first diagnosis can bias a score’s hazard ratio ({see('sec-limitations')}).",
        warnings > 0
        and f"The analysis raised {link(f'{warnings} ' + plural('warning', warnings), 'sec-warnings')}.",
        missing > 0 and f"The {link('PRS-RS checklist', 'sec-checklist')} lacks {missing} of its 22 items.",
    )


def study(f: Findings) -> Iterator[Content]:
    question = "the score" if len(f.scores) == 1 else f"each of {len(f.scores)} scores"
    others = [f"the covariates in ‘{f.label(name)}’" for name in f.spec.covariate_blocks]
    others += [f"the other {plural('score', len(f.scores) - 1)}"] if len(f.scores) > 1 else []
    evidence, figure = weigh(f), _figure(f)
    yield sentences(
        persons_followed(f),
        f"We asked whether {question} helps to predict {f.event()} beyond {adjustment(f)}"
        + (f", and beyond {series(others)}" if others else "")
        + f" ({see(figure is not None and 'fig-summary', 'tbl-summary')}).",
        estimation.ratio_note(f),
    )
    yield from verdicts(f, evidence)
    if figure:
        yield figure
    yield _key_numbers(f, evidence)
    yield population.bias_verdict(f)
    yield prediction(f)
    yield caveats(
        f,
        _global_test(f, evidence),
        shortfall(f),
        incomplete.caveat(f),
        "This report rests on one cohort, and does not test the models in another.",
    )
