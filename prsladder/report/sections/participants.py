"""Who was analysed: the flow, the characteristics, the follow-up and the scores."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.cohort_table import cohort_table
from prsladder.display.table import Cell, Column, plain
from prsladder.report.exhibits import Content, TableExhibit
from prsladder.report.findings import Findings, each_row, ordinal
from prsladder.report.labels import ELIGIBILITY, exclusion_reasons
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections import incomplete
from prsladder.report.sections.common import ResultColumns, aligned, sign_note, table
from prsladder.report.sections.sample_size import sample_size

_GROUPS = {
    "all": "All persons",
    "incident": "Incident (diagnosed after recruitment)",
    "prevalent": "Prevalent (diagnosed by recruitment)",
}
_VARIABLES = {
    "status": "Status at exit",
    "age_at_diagnosis": "Age at diagnosis",
    "age_at_exit": "Age at exit",
    "age_at_recruitment": "Age at recruitment",
}


def participants(f: Findings) -> Iterator[Content]:
    yield from _flow(f)
    yield from incomplete.comparison(f)
    yield from _characteristics(f)
    yield from _follow_up(f)
    yield from sample_size(f)
    yield from _scores(f)


def _flow_chart(f: Findings) -> tuple[list[draw.FlowStep], list[tuple[str, Cell]]]:
    """Who was in the data, who was eligible where the two differ, who was analysed, and how each ended."""
    flow, total = f.rows(tables.PARTICIPANTS_FLOW), f.rows(tables.COHORT_COUNTS, group="all")
    left = dict(zip(flow["step"], cells.count(flow, "n"), strict=True))
    lost = dict(zip(flow["step"], cells.count(flow, "n_excluded"), strict=True))
    steps, label, last = [], "In the data", "read"
    for reasons in (ELIGIBILITY, exclusion_reasons(f.event_labels["event"])):
        if applied := [step for step in lost if step in reasons and lost[step].text != "0"]:
            steps.append(draw.FlowStep(label, left[last], [(reasons[step], lost[step]) for step in applied]))
            label, last = "Eligible, with a first diagnosis", applied[-1]
    steps.append(
        draw.FlowStep("Analysed" if steps else "In the data, and analysed", cells.count(total, "n")[0])
    )
    ends = {
        "n_events": f.event_labels["event"],
        "n_competing": f.event_labels["competing"],
        "n_censored": "Censored",
    }
    return steps, [(name, cells.count(total, column)[0]) for column, name in ends.items() if column in total]


def _flow(f: Findings) -> Iterator[Content]:
    yield heading("Flow and missing data", "flow")
    read, total = f.row(tables.PARTICIPANTS_FLOW, step="read"), f.row(tables.COHORT_COUNTS, group="all")
    missing = f.rows(tables.PARTICIPANTS_MISSING)
    complete = missing.empty or bool((cells.values(missing, "n_missing") == 0).all())
    yield sentences(
        f"The data held {read.count('n')} persons, and {total.count('n')} were analysed ({see('fig-flow')})."
        if read.has("n") and total.has("n")
        else f"{see('fig-flow')} shows who was analysed.",
        "No value that the models need was missing."
        if complete and len(missing)
        else "Persons who lacked a value that any model needs were excluded, so all models rest on the same "
        f"persons. {incomplete.what_was_imputed(f)}",
        not complete and f"{see('tbl-missing')} counts the missing values.",
        tables.PARTICIPANTS_FILES in f.results
        and f"{see('tbl-files')} shows how well the input files matched.",
    )
    steps, ends = _flow_chart(f)
    caption = sentences(
        "Flow of participants.",
        sum(len(step.removed) for step in steps) > 1
        and "Each excluded person is counted under the first reason that applies.",
    )
    yield f.figure("flow", caption, draw.draw_flow, steps, ends)
    if not complete:
        none = cells.values(missing, "n_missing") == 0
        shown = missing[~none]
        names = [_VARIABLES.get(name, f.label(name)) for name in shown["variable"]]
        note = sentences(
            "A person can lack several values.", none.any() and "The other variables had none missing."
        )
        columns = [Column("Variable", names), ResultColumns(tables.PARTICIPANTS_MISSING, shown)("n_missing")]
        yield table("missing", "Missing values before exclusions", columns, notes=[note])
    if len(files := f.rows(tables.PARTICIPANTS_FILES)):
        places = [ordinal(number) for number in range(1, len(files) + 1)]  # format 1 says no more of a file
        columns = [
            Column("File with", _file_contents(files)) if "holds" in files else Column("Data file", places),
            *map(ResultColumns(tables.PARTICIPANTS_FILES, files), ("n_rows", "n_matched")),
        ]
        yield table("files", "Match of the input files, in the order of the parameters file", columns)


def _file_contents(files: pd.DataFrame) -> list[str]:
    return [series(plain(holds).split(", ")).capitalize() or "Nothing used here" for holds in files["holds"]]


def _characteristics(f: Findings) -> Iterator[Content]:
    yield heading("Characteristics", "characteristics")
    age = f.row(tables.COHORT_TABLE, variable="age_t1", column="all")
    yield sentences(
        f"{see('tbl-cohort')} describes the persons by how their follow-up ended.",
        age.has("mean", "sd")
        and f"The mean age at diagnosis was {age.number('mean', 1)} {f.unit} (SD {age.number('sd', 1)}).",
    )
    yield TableExhibit(
        "cohort", cohort_table(f.rows(tables.COHORT_TABLE), wording=replace(f.wording, stamp=False))
    )


def _follow_up(f: Findings) -> Iterator[Content]:
    yield heading("Follow-up", "follow-up")
    groups, support = f.rows(tables.COHORT_COUNTS), f.rows(tables.HORIZON_SUPPORT)
    # With no model of absolute risk, no horizon was assessed, whatever the follow-up.
    unasked = "performance" in f.facts.parts_not_asked
    modelled = not (unasked or f.omitted("competing_coefficients") or f.omitted("risk_design"))
    unsupported = [
        row["horizon"]
        for row in each_row(support)
        if not (row["horizon"] in f.horizons if modelled else row["supported"])
    ]
    yield sentences(
        f"{see('tbl-follow-up')} gives the events and the length of follow-up.",
        len(support) > 0 and f"{see('tbl-horizons')} shows whether the follow-up supports each horizon.",
        bool(unsupported)
        and f"It does not at {series(map(f.duration, unsupported))}, where predictions were not assessed.",
    )
    column = ResultColumns(tables.COHORT_COUNTS, groups)
    columns = [
        Column("Group", [_GROUPS[group] for group in groups["group"]]),
        column("n"),
        column("n_events", f.event_labels["event"], spanner="End of follow-up"),
        column("n_competing", f.event_labels["competing"], spanner="End of follow-up"),
        column("n_censored", spanner="End of follow-up"),
        column("median_followup", f"Median follow-up, {f.unit}"),
    ]
    note = "Follow-up runs from entry; its median is the reverse Kaplan–Meier estimate."
    yield table("follow-up", "Events and follow-up", columns, notes=[note])
    if len(support):
        guards, column = f.plan["guards"], ResultColumns(tables.HORIZON_SUPPORT, support)
        columns = [
            Column("Horizon", map(f.horizon, support["horizon"])),
            column("n_events", f"{f.event_labels['event']} by then"),
            column("n_at_risk", "Still followed"),
            column("censoring_survival"),
            Column(
                "Supported", ["No" if horizon in unsupported else "Yes" for horizon in support["horizon"]]
            ),
        ]
        note = (
            f"A horizon needs at least {max(guards['min_events'], f.policy.min_count)} events, "
            f"{guards['min_at_risk']} persons still followed and a "
            f"{100 * guards['min_censoring_survival']:g}% chance of not being censored."
        )
        yield table("horizons", "Support for the prediction horizons", columns, notes=[note])


def _correlations(f: Findings, score: str) -> list[Cell | str]:
    """A score's column in the lower triangle of the correlation matrix."""
    pairs = f.rows(tables.COHORT_SCORE_CORRELATIONS)
    both = pd.concat([pairs, pairs.rename(columns={"score": "other", "other": "score"})])
    column = aligned(pd.DataFrame({"score": f.scores, "other": score}), both, ["score", "other"])
    first = f.scores.index(score)
    return [*[""] * first, "1", *cells.number(column, "correlation")[first + 1 :]]


def _scores(f: Findings) -> Iterator[Content]:
    yield heading("Scores", "scores")
    scores = f.rows(tables.COHORT_SCORES)
    if scores.empty:
        yield "Too few persons were analysed to describe the scores."
        return
    pairs = [row for row in each_row(f.rows(tables.COHORT_SCORE_CORRELATIONS)) if row.has("correlation")]
    closest = max(pairs, key=lambda row: abs(row["correlation"]), default=None)
    drawn = f.shows(tables.COHORT_SCORE_HISTOGRAM, "density")
    yield sentences(
        f"{see('tbl-scores')} summarizes the raw values"
        + (f", and {see('fig-scores')} shows them after standardization" if drawn else "")
        + ".",
        closest is not None
        and f"The {'strongest ' if len(pairs) > 1 else ''}correlation is {closest.number('correlation')}, between "
        f"{f.score(closest['score'])} and {f.score(closest['other'])}.",
        sign_note(f),
    )
    columns = [Column("Score", [f.label(name) for name in scores["name"]])]
    for column, label in {"mean": "Mean", "sd": "SD", "q25": "Q1", "median": "Median", "q75": "Q3"}.items():
        # Scores come on any scale, so each row has the decimals that its own SD calls for.
        shown = [
            cells.number(scores.iloc[[i]], column, _decimals(sd))[0]
            for i, sd in enumerate(cells.values(scores, "sd"))
        ]
        columns.append(Column(label, shown, "Raw value"))
    if pairs:
        columns += [Column(f.label(s), _correlations(f, s), "Correlation with") for s in f.scores[:-1]]
    notes = [
        "Q1 and Q3: the quartiles.",
        "Correlations use the reversed signs." if pairs and sign_note(f) else "",
    ]
    yield table("scores", "Distribution of the scores", columns, notes=notes)
    if drawn:
        histogram = f.rows(tables.COHORT_SCORE_HISTOGRAM)
        caption = "Distribution of the standardized scores."
        yield f.figure("scores", caption, draw.draw_score_distributions, histogram)


def _decimals(sd: float) -> int:
    """Enough decimals for three significant digits of the SD, and as many for 0.99 as for 1.01."""
    return max(0, 2 - int(f"{sd:.0e}".partition("e")[2] or 0))
