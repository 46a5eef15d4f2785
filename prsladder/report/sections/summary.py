"""The title, and the first page: what was studied and what was found, in plain words."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import cells
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, ResultRow, percentile
from prsladder.report.prose import bullet, fenced, link, plural, see, sentences, series, strong
from prsladder.report.sections import checklist
from prsladder.report.sections.common import (
    SIGNIFICANCE,
    ResultColumns,
    adjustment,
    aligned,
    hazard_change,
    sign_note,
    table,
)

_KINDS = {"study": "Study report", "external": "External validation", "pooled": "Meta-analysis"}
_FEW_SCORES = 4  # with more, their absolute risks do not fit on the page
_NO_GAIN = 0.0005  # prints as 0.000


def title(f: Findings) -> Iterator[Content]:
    site = f.manifest.get("site")
    yield fenced("report-title", f.manifest["title"].strip() or _KINDS[f.kind])
    line = [_KINDS[f.kind], f"site {site}" if site else "", series(f.manifest.get("authors") or [])]
    yield fenced("report-subtitle", " · ".join(filter(None, line)))
    if f.policy.stamp:
        yield fenced("stamp", f.policy.stamp)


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


def auc_gain(f: Findings, full: str, reduced: str) -> ResultRow:
    """The change in AUC at the last horizon, from the two models' own rows where the pair has none."""
    horizon = f.horizons[-1:]
    pair = f.row(tables.DISCRIMINATION_PAIRS, full=full, reduced=reduced, horizon=horizon)
    if pair.has("full"):
        return pair
    after, before = (
        f.row(tables.DISCRIMINATION_MODELS, model=m, horizon=horizon)["auc"] for m in (full, reduced)
    )
    return ResultRow({"delta_auc": after - before})


def _test(f: Findings, score: str) -> ResultRow:
    """The test of what a score adds to all the others."""
    test = f.row(tables.LADDER_TESTS, full=f.full_model, reduced=f.without(score))
    return test if test.has("p_value") else f.row(tables.LADDER_COEFFICIENTS, model=f.full_model, term=score)


def _verdict(f: Findings, score: str) -> str:
    name, effect = (
        f.score(score, opening=True),
        f.row(tables.LADDER_COEFFICIENTS, model=f.full_model, term=score),
    )
    test = _test(f, score)
    if not (effect.has("hr") and test.has("p_value")):
        return f"{strong(name + ':')} its hazard ratio {effect.why_not('hr')}."
    numbers = f"hazard ratio {effect.estimate('hr')}, {test.p()}"
    if test["p_value"] < SIGNIFICANCE:
        return sentences(
            strong(f"{name} adds information."),
            f"One standard deviation (SD) higher goes with {hazard_change(effect)} of {f.event()}: "
            f"{numbers}.",
            auc_gain(f, f.full_model, f.without(score))["delta_auc"] < _NO_GAIN
            and "Even so, it does not improve the ranking of persons by risk (the AUC).",
            len(f.scores) <= _FEW_SCORES and _in_absolute_terms(f, score),
        )
    alone = f.row(tables.LADDER_TESTS, full=score, reduced=f.base_model)
    detectable = (f.facts.detectable_hr or {}).get(score)
    return sentences(
        strong(f"No clear evidence that {f.score(score)} adds information:"),
        f"{numbers}.",
        alone["p_value"] < SIGNIFICANCE and f"Without the other scores it is associated ({alone.p()}).",
        detectable
        and f"The study had 80% power to detect a hazard ratio of {detectable:.2f} (or {1 / detectable:.2f}) "
        "per SD, so a smaller effect could have been missed.",
    )


def _in_absolute_terms(f: Findings, score: str) -> str:
    risks = f.rows(tables.STANDARDIZED_RISK_RISKS, score=score)
    if risks.empty:
        return ""
    for time in sorted(set(risks["time"]), reverse=True):
        low, high = (
            f.row(tables.STANDARDIZED_RISK_RISKS, score=score, time=time, prob=prob)
            for prob in (risks["prob"].min(), risks["prob"].max())
        )
        if low.has("risk") and high.has("risk") and low["prob"] < high["prob"]:
            alone = len(f.scores) > 1 and low["model"] == score
            return (
                f"{'With this score alone, the' if alone else 'The'} modelled risk within {f.duration(time)} of "
                f"diagnosis is {low.percent('risk')} at the score’s {percentile(low['prob'])} percentile and "
                f"{high.percent('risk')} at its {percentile(high['prob'])}."
            )
    return ""


def _key_numbers(f: Findings) -> Content:
    several = len(f.scores) > 1
    own = pd.DataFrame({"model": f.scores, "term": f.scores})
    alone, together = (
        ResultColumns(
            tables.LADDER_COEFFICIENTS, aligned(keys, f.rows(tables.LADDER_COEFFICIENTS), ["model", "term"])
        )
        for keys in (own, own.assign(model=f.full_model))
    )
    spanner = f"Added to the other {plural('score', len(f.scores) - 1)}" if several else None
    gains = [
        cells.Cell(auc_gain(f, f.full_model, f.without(s)).number("delta_auc", 3, True)) for s in f.scores
    ]
    columns = [
        Column("Score", [f.label(score) for score in f.scores]),
        alone("hr", "HR per SD", spanner="As the only score") if several else None,
        together("hr", "HR per SD", spanner=spanner),
        Column("p", [cells.format_p(_test(f, score)["p_value"]) for score in f.scores], spanner),
        Column(f"Change in AUC at {f.duration(f.horizons[-1])}", gains, spanner) if f.horizons else None,
    ]
    notes = [
        f"HR: hazard ratio of {f.event()}, adjusted for {adjustment(f)}.",
        "The p-values are from likelihood-ratio tests, and are not adjusted for multiple testing.",
        f"The AUC is {f.evaluation}." if f.horizons else "",
        sign_note(f),
    ]
    return table("summary", "What each score adds", columns, notes=notes)


def _prediction(f: Findings) -> str:
    if not f.horizons:
        return f"{strong('Prediction.')} {f.why_unassessed()}"
    horizon = f.horizons[-1]
    base, full = (
        f.row(tables.DISCRIMINATION_MODELS, model=m, horizon=horizon) for m in (f.base_model, f.full_model)
    )
    fit = f.row(tables.CALIBRATION_MODELS, model=f.full_model, horizon=horizon)
    scores = "the scores" if len(f.scores) > 1 else "the score"
    return sentences(
        strong("Prediction."),
        f"At {f.duration(horizon)}, the {f.evaluation} AUC is {base.number('auc', 3)} without {scores} and "
        f"{full.estimate('auc', 3)} with {'them' if len(f.scores) > 1 else 'it'}. "
        f"The AUC is the chance that a person with {f.event()} by then was given a higher risk than one "
        "without; 0.5 is a coin toss."
        if base.has("auc") and full.has("auc")
        else f"The AUC at {f.duration(horizon)} {full.why_not('auc')}.",
        fit.has("oe_ratio", "slope")
        and f"With {scores}, the ratio of observed to expected events is {fit.estimate('oe_ratio')} and the "
        f"calibration slope {fit.estimate('slope')}; both are 1 when the risks are right.",
    )


def caveats(f: Findings, *particular: str) -> str:
    warnings = len(f.manifest.get("warnings") or [])
    missing = checklist.count_missing(f)
    return sentences(
        strong("Read with care."),
        *particular,
        f"Selecting persons by a first diagnosis can bias a score’s hazard ratio ({see('sec-limitations')}).",
        warnings > 0
        and f"The analysis raised {link(f'{warnings} ' + plural('warning', warnings), 'sec-warnings')}.",
        missing > 0 and f"The {link('PRS-RS checklist', 'sec-checklist')} lacks {missing} of its 22 items.",
    )


def study(f: Findings) -> Iterator[Content]:
    question = "the score" if len(f.scores) == 1 else f"each of {len(f.scores)} scores"
    others = f", and beyond the other {plural('score', len(f.scores) - 1)}" if len(f.scores) > 1 else ""
    yield sentences(
        persons_followed(f),
        f"We asked whether {question} helps to predict {f.event()} beyond {adjustment(f)}{others} "
        f"({see('tbl-summary')}).",
    )
    for score in f.scores:
        yield bullet(_verdict(f, score))
    yield _key_numbers(f)
    yield _prediction(f)
    yield caveats(f, "This report rests on one cohort, and does not test the models in another.")


def _calibration_verdict(f: Findings) -> str:
    fit = f.row(tables.CALIBRATION_MODELS, model=f.full_model, horizon=f.horizons[-1:])
    if not fit.has("oe_ratio_lower", "oe_ratio_upper"):
        return ""
    level = "too low" if fit["oe_ratio_lower"] > 1 else "too high" if fit["oe_ratio_upper"] < 1 else ""
    spread = "too moderate" if fit["slope_lower"] > 1 else "too extreme" if fit["slope_upper"] < 1 else ""
    faults = series(filter(None, [level and f"{level} on average", spread]))
    if not faults:
        return bullet(strong("No clear sign of miscalibration") + " in the full model’s predicted risks.")
    return bullet(f"{strong(f'The full model’s predicted risks are {faults}')} for these persons.")


def external(f: Findings) -> Iterator[Content]:
    source = ((f.manifest.get("adaptations") or {}).get("model") or {}).get("site")
    yield sentences(
        persons_followed(f),
        f"We tested how well models developed {f'at site {source}' if source else 'elsewhere'} predict "
        f"{f.event()} in these persons, without refitting them"
        + (f" ({see('tbl-summary')})" if tables.DISCRIMINATION_MODELS in f.results else "")
        + ".",
    )
    for score in f.scores:
        gain = auc_gain(f, f.full_model, f.without(score))
        if gain.has("delta_auc"):
            verdict = f"No clear evidence that {f.score(score)} improves discrimination."
            if gain["delta_auc_lower"] > 0 or gain["delta_auc_upper"] < 0:
                verdict = (
                    f"{f.score(score, opening=True)} {'improves' if gain['delta_auc'] > 0 else 'worsens'} "
                    "discrimination."
                )
            yield bullet(
                f"{strong(verdict if gain.has('delta_auc_lower') else f.label(score) + '.')} Adding it to "
                f"the rest of the model changes the AUC at {f.duration(f.horizons[-1])} by "
                f"{gain.estimate('delta_auc', 3, signed=True)}."
            )
    yield _calibration_verdict(f)
    rows = f.rows(tables.DISCRIMINATION_MODELS, model=f.main_models, horizon=f.horizons[-1:])
    if len(rows):
        column = ResultColumns(tables.DISCRIMINATION_MODELS, rows)
        fit = column.beside(f, tables.CALIBRATION_MODELS, ["model", "horizon"])
        columns = [
            Column("Model", f.model_labels(rows["model"])),
            column("auc"),
            fit("oe_ratio", "Observed/expected"),
            fit("slope"),
        ]
        note = f"Every model holds {adjustment(f)}; the base model holds no score."
        yield table("summary", f"External performance at {f.duration(f.horizons[-1])}", columns, notes=[note])
    yield _prediction(f)
    adapted = any(
        f.manifest["adaptations"].get(k) for k in ("standardized_locally", "held_at_development_means")
    )
    yield caveats(f, f"The models were adapted to this site ({see('sec-transport')})." if adapted else "")
