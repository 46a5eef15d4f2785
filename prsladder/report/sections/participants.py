"""Who was analysed: the flow, the characteristics, the follow-up and the scores."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from prsladder.display import cells, draw
from prsladder.display.cohort_table import cohort_table
from prsladder.display.table import Cell, Column
from prsladder.report.exhibits import Block, TableExhibit
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import aligned, counts, estimates, sign_note, table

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


def participants(f: Findings) -> Iterator[Block]:
    yield from _flow(f)
    yield from _characteristics(f)
    yield from _follow_up(f)
    yield from _scores(f)


def _flow_chart(f: Findings) -> tuple[list[draw.FlowStep], list[tuple[str, Cell]]]:
    """Who was in the data, who was eligible where the two differ, who was analysed, and how each ended."""
    flow, total = f.rows("participants_flow"), f.rows("cohort_counts", group="all")
    eligibility = {"filters": "Outside the plan’s filters", "no_diagnosis": "No first diagnosis"}
    exclusions = {
        "missing": "A missing value",
        "prior_event": f"{f.event_labels['event']} at or before diagnosis",
        "no_recruitment_age": "No age at recruitment",
        "historical": f"{f.event_labels['event']} before recruitment",
        "prevalent_dropped": "Diagnosed before recruitment",
        "nonpositive_followup": "No follow-up after entry",
    }
    left = dict(zip(flow["step"], cells.count(flow, "n"), strict=True))
    lost = dict(zip(flow["step"], cells.count(flow, "n_excluded"), strict=True))
    steps, label, last = [], "In the data", "read"
    for reasons in (eligibility, exclusions):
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


def _flow(f: Findings) -> Iterator[Block]:
    yield heading("Flow and missing data", "flow")
    read, total = f.row("participants_flow", step="read"), f.row("cohort_counts", group="all")
    missing = f.rows("participants_missing")
    complete = missing.empty or bool((cells.values(missing, "n_missing") == 0).all())
    yield sentences(
        f"The data held {read.count('n')} persons, and {total.count('n')} were analysed ({see('fig-flow')})."
        if read.has("n") and total.has("n")
        else f"{see('fig-flow')} shows who was analysed.",
        "No value that the models need was missing."
        if complete and len(missing)
        else "Persons who lacked a value that any model needs were excluded, so all models rest on the same "
        "persons. Nothing was imputed.",
        not complete and f"{see('tbl-missing')} counts the missing values.",
        "participants_files" in f.results and f"{see('tbl-files')} shows how well the input files matched.",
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
        note = "A person can lack several values." + " The other variables had none missing." * bool(
            none.any()
        )
        columns = [Column("Variable", names), counts("Persons with no value", shown, "n_missing")]
        yield table("missing", "Missing values before exclusions", columns, notes=[note])
    if len(files := f.rows("participants_files")):
        columns = [
            Column("Input", [name.capitalize() for name in files["file"]]),
            counts("Rows", files, "n_rows"),
            counts("Eligible persons found in it", files, "n_matched"),
        ]
        yield table("files", "Match of the input files, in the order of the parameters file", columns)


def _characteristics(f: Findings) -> Iterator[Block]:
    yield heading("Characteristics", "characteristics")
    age = f.row("cohort_table", variable="age_t1", column="all")
    yield sentences(
        f"{see('tbl-cohort')} describes the persons by how their follow-up ended.",
        age.has("mean", "sd")
        and f"The mean age at diagnosis was {age.number('mean', 1)} {f.unit} (SD {age.number('sd', 1)}).",
    )
    yield TableExhibit(
        "cohort", cohort_table(f.rows("cohort_table"), wording=replace(f.wording, stamp=False))
    )


def _follow_up(f: Findings) -> Iterator[Block]:
    yield heading("Follow-up", "follow-up")
    groups, support = f.rows("cohort_counts"), f.rows("horizon_support")
    # With no model of absolute risk, no horizon was assessed, whatever the follow-up.
    modelled = not (f.omitted("competing_coefficients") or f.omitted("risk_design"))
    unsupported = [
        row["horizon"]
        for row in each_row(support)
        if not (row["horizon"] in f.horizons if modelled else row["supported"])
    ]
    yield sentences(
        f"{see('tbl-follow-up')} gives the events and the length of follow-up.",
        len(support) > 0 and f"{see('tbl-horizons')} shows whether the follow-up supports each horizon.",
        bool(unsupported)
        and f"It does not at {series(map(f.span, unsupported))}, where predictions were not assessed.",
    )
    columns = [
        Column("Group", [_GROUPS[group] for group in groups["group"]]),
        counts("Persons", groups, "n"),
        counts(f.event_labels["event"], groups, "n_events", "End of follow-up"),
        counts(f.event_labels["competing"], groups, "n_competing", "End of follow-up"),
        counts("Censored", groups, "n_censored", "End of follow-up"),
        estimates(f"Median follow-up, {f.unit}", groups, "median_followup", 1),
    ]
    note = "Follow-up runs from entry; its median is the reverse Kaplan–Meier estimate."
    yield table("follow-up", "Events and follow-up", columns, notes=[note])
    if len(support):
        guards = f.plan["guards"]
        columns = [
            Column("Horizon", f.spans(support["horizon"])),
            counts(f"{f.event_labels['event']} by then", support, "n_events"),
            counts("Still followed", support, "n_at_risk"),
            estimates("Chance of not being censored, %", support, "censoring_survival", 1, percent=True),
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
    pairs = f.rows("cohort_score_correlations")
    both = pd.concat([pairs, pairs.rename(columns={"score": "other", "other": "score"})])
    column = aligned(pd.DataFrame({"score": f.scores, "other": score}), both, ["score", "other"])
    first = f.scores.index(score)
    return [*[""] * first, "1", *cells.number(column, "correlation")[first + 1 :]]


def _scores(f: Findings) -> Iterator[Block]:
    yield heading("Scores", "scores")
    scores = f.rows("cohort_scores")
    if scores.empty:
        yield "Too few persons were analysed to describe the scores."
        return
    pairs = [row for row in each_row(f.rows("cohort_score_correlations")) if row.has("correlation")]
    closest = max(pairs, key=lambda row: abs(row["correlation"]), default=None)
    drawn = f.shows("cohort_score_histogram", "density")
    yield sentences(
        f"{see('tbl-scores')} summarizes the raw values"
        + f", and {see('fig-scores')} shows them after standardization" * drawn
        + ".",
        closest is not None
        and f"The {'strongest ' * (len(pairs) > 1)}correlation is {closest.number('correlation')}, between "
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
        "Correlations use the reversed signs." * bool(pairs and sign_note(f)),
    ]
    yield table("scores", "Distribution of the scores", columns, notes=notes)
    if drawn:
        histogram = f.rows("cohort_score_histogram")
        caption = "Distribution of the standardized scores."
        yield f.figure("scores", caption, draw.draw_score_distributions, histogram)


def _decimals(sd: float) -> int:
    """Enough decimals for three significant digits of the SD, and as many for 0.99 as for 1.01."""
    return max(0, 2 - int(f"{sd:.0e}".partition("e")[2] or 0))
