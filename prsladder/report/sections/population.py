"""The onset beside the progression, and how far index event bias could have moved the hazard ratios."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Cell, Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, ResultRow, each_row, share
from prsladder.report.prose import heading, see, sentences, series, strong
from prsladder.report.sections.common import ResultColumns, aligned, sign_note, table
from prsladder.report.sections.score_effects import of_kind
from prsladder.report.sources import cite

PANELS = ["Onset: the first diagnosis", "Progression: the second event"]
_MOST_IN_DETAIL = 2
_MOST_TABLED = 6


def _full_model(f: Findings) -> pd.DataFrame:
    name = tables.POOLED_COEFFICIENTS if f.kind == "pooled" else tables.LADDER_COEFFICIENTS
    return f.rows(name, model=f.full_model, term=f.scores)


def side_by_side(f: Findings) -> pd.DataFrame:
    """The rows of a forest with the two `PANELS`, or none if the release has no onset."""
    if not f.shows(name := of_kind(f, tables.ONSET_COEFFICIENTS), "hr"):
        return pd.DataFrame()
    both = pd.concat([f.rows(name).assign(panel=PANELS[0]), _full_model(f).assign(panel=PANELS[1])])
    return both.assign(heading="", label=both["term"].map(f.label)).reset_index(drop=True)


def _side(row: ResultRow) -> int:
    return int(row["hr_lower"] > 1) - int(row["hr_upper"] < 1)


@dataclass(frozen=True)
class BiasCheck:
    """One score's hazard ratio, and its corrected ones from the weakest assumption to the strongest."""

    score: str
    plain: ResultRow
    corrected: list[ResultRow]

    @property
    def overturning(self) -> list[ResultRow]:
        """The assumptions under which the interval lies otherwise towards 1."""
        return [row for row in self.corrected if _side(row) != _side(self.plain)]

    @property
    def verdict(self) -> str:
        if _side(self.plain):
            return "falls" if self.overturning else "survives"
        return "hidden" if self.overturning else "still unclear"


def bias_checks(f: Findings) -> list[BiasCheck]:
    checks = []
    for plain in each_row(_full_model(f)):
        rows = each_row(f.rows(of_kind(f, tables.INDEX_EVENT_BIAS), term=plain["term"]))
        if rows and all(row.has("hr_lower", "hr_upper") for row in [plain, *rows]):
            rows.sort(key=lambda row: row["shared_variance"] ** 0.5 * abs(math.log(row["shared_hr"])))
            checks.append(BiasCheck(plain["term"], plain, rows))
    return checks


def _cause(row: ResultRow) -> str:
    return (
        f"an unmeasured cause that explains {share(row['shared_variance'])} of the liability to the diagnosis and has "
        f"a hazard ratio of {row['shared_hr']:g}"
    )


def _in_detail(f: Findings, check: BiasCheck) -> str:
    score, strongest = f.score(check.score), check.corrected[-1].estimate("hr")
    if check.verdict == "survives":
        return f"The finding for {score} survives: under the strongest bias assumed, its hazard ratio is {strongest}."
    if check.verdict == "falls":
        return (
            f"The finding for {score} does not survive: {_cause(check.overturning[0])} "
            "would leave no clear association."
        )
    if check.verdict == "hidden":
        return (
            f"It could be hiding an effect of {score}, whose hazard ratio under the "
            f"strongest bias assumed is {strongest}."
        )
    return f"Under none of the assumptions is {score} clearly associated."


def bias_verdict(f: Findings) -> str:
    """For a summary: whether each finding survives."""
    if not (checks := bias_checks(f)):
        return ""
    lead = f"{strong('Index event bias')} comes from studying only patients ({see('sec-index-event-bias')})."
    if len(checks) <= _MOST_IN_DETAIL:
        return sentences(lead, *(_in_detail(f, check) for check in checks))
    named = {
        verdict: series(f.score(check.score) for check in checks if check.verdict == verdict)
        for verdict in ("survives", "falls", "hidden")
    }
    return sentences(
        lead,
        named["survives"] and f"The finding survives every assumption for {named['survives']}.",
        named["falls"] and f"It does not survive for {named['falls']}.",
        named["hidden"] and f"The bias could be hiding an effect of {named['hidden']}.",
        not any(named.values()) and "Under none of the assumptions is a score clearly associated.",
    )


def population(f: Findings) -> Iterator[Content]:
    yield from _onset(f)
    if checks := bias_checks(f):
        yield from _bias(f, checks)


def _onset(f: Findings) -> Iterator[Content]:
    if (both := side_by_side(f)).empty:
        return
    name = of_kind(f, tables.ONSET_COEFFICIENTS)
    first = f.row(name)
    yield heading("Onset beside progression", "onset")
    yield sentences(
        f"The data also hold persons without the diagnosis. {see('fig-onset')} sets each score’s hazard ratio for the "
        f"diagnosis itself beside that for {f.event()} among the patients.",
        first.has("approximate_n", "approximate_events")
        and f"The former rests on about {first.count('approximate_events')} diagnoses among about "
        f"{first.count('approximate_n')} persons.",
    )
    caption = sentences(
        f"{'Pooled hazard' if f.kind == 'pooled' else 'Hazard'} ratios for the first diagnosis, per SD of all persons "
        f"at risk of it, and for {f.event()}, per SD of the patients. Each model holds all the scores.",
        sign_note(f),
    )
    yield f.figure("onset", caption, draw.draw_estimates, both, {}, PANELS)


def _bias(f: Findings, checks: list[BiasCheck]) -> Iterator[Content]:
    name, first = of_kind(f, tables.INDEX_EVENT_BIAS), f.row(tables.INDEX_EVENT_LIABILITY)
    # Of many scores, those whose verdict the bias would change come first.
    tabled = sorted(checks, key=lambda check: not check.overturning)[:_MOST_TABLED]
    rows = f.rows(name, term=[check.score for check in tabled])
    keys = rows[["term", "shared_variance"]].drop_duplicates().reset_index(drop=True)
    yield heading("Index event bias", "index-event-bias")
    yield sentences(
        "A patient with a low score for the disease must, on average, have more of its other causes. If one of those "
        f"also hastens {f.event()}, the score looks more protective than it is.",
        first.has("share_diagnosed")
        and f"Here about {share(first['share_diagnosed'])} of all persons had the diagnosis.",
        f"{see('tbl-index-event-bias')} corrects the full model’s hazard ratios under assumptions about such a cause. "
        "The data cannot say which assumption is true.",
        len(tabled) < len(checks) and "The folder results/ has the other scores.",
        *(_in_detail(f, check) for check in checks if check in tabled),
    )
    columns: list[Column | None] = [
        Column("Liability explained", [share(x) for x in keys["shared_variance"]])
    ]
    for hr in sorted(set(rows["shared_hr"])):
        own = aligned(keys, f.rows(name, shared_hr=hr), list(keys))
        columns.append(
            Column(f"{hr:g}", cells.interval(own, "hr"), "Corrected HR (95%\u00a0CI), if the cause’s HR is")
        )
    if tables.INDEX_EVENT_TIPPING_POINTS in f.results:
        points = ResultColumns(name, keys).beside(f, tables.INDEX_EVENT_TIPPING_POINTS, list(keys)).frame
        for column, label in (("shared_hr_interval", "Significance"), ("shared_hr_estimate", "Association")):
            shown = [
                Cell("Implausible") if cell.text == cells.MISSING else cell
                for cell in cells.number(points, column)
            ]
            columns.append(Column(label, shown, "Cause’s HR that would remove"))
    plain = {check.score: check.plain.estimate("hr") for check in checks}
    note = sentences(
        f"HR: hazard ratio of {f.event()} per SD. Each row assumes a share of the variance of the liability to the "
        "diagnosis that the unmeasured cause explains.",
        tables.INDEX_EVENT_TIPPING_POINTS in f.results
        and "The last two columns say how strong the cause must be to explain the result away: 1.00 if the interval "
        "already holds 1, below 1 if the cause would have to protect, and ‘implausible’ "
        "if no HR from 0.01 to 100 would do.",
    )
    groups = [f"{f.label(term)}: uncorrected HR {plain[term]}" for term in keys["term"]]
    yield table(
        "index-event-bias",
        "Hazard ratios corrected for index event bias",
        columns,
        groups=groups,
        notes=[note],
    )


def methods(f: Findings) -> str:
    covariates = f.facts.onset.covariates if f.facts.onset else []
    adjusted = f"{len(covariates)} covariates" if len(covariates) > 5 else series(map(f.in_words, covariates))
    start = "recruitment, without those diagnosed earlier" if f.plan["index"] == "recruitment" else "birth"
    return sentences(
        of_kind(f, tables.ONSET_COEFFICIENTS) in f.results
        and "Hazard ratios for the first diagnosis come from one Cox model of all the "
        f"scores{adjusted and ', adjusted for '}"
        f"{adjusted}, with age as its time. Persons were followed from {start}, and were censored at death.",
        of_kind(f, tables.INDEX_EVENT_BIAS) in f.results
        and f"Index event bias {cite('dudbridge')} was assessed under a normal liability "
        "with a threshold. Each score’s "
        "correlation with the liability was estimated from the share diagnosed and the patients’ mean score. The bias "
        "of its log hazard ratio is then the log hazard ratio of an unmeasured cause, times that cause’s regression on "
        "the score among the patients, given the other scores and the covariates. The cause was taken to be "
        "independent of these in the population. The corrected intervals keep their width.",
    )


def limitation(f: Findings) -> str:
    if not bias_checks(f):
        return "No correction was made."
    return (
        "The sensitivity analysis is an approximation. It assumes a normal liability, and persons who were not "
        "recruited for having the disease. The main estimates are not corrected."
    )
