"""The sections that only the report of a meta-analysis has."""

from collections.abc import Iterator

import pandas as pd

from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Block, TableExhibit
from prsladder.report.findings import Findings, Row, each_row
from prsladder.report.prose import bullet, heading, see, sentences, series, strong
from prsladder.report.sections import authors, methods, summary
from prsladder.report.sections.common import (
    MOST_MODELS_LISTED,
    adjustment,
    counts,
    estimates,
    hazard_change,
    p_values,
    sign_note,
    table,
    words,
)
from prsladder.report.sources import cite

# name, decimals
_MEASURES = {
    "auc": ("AUC", 3),
    "concordance": ("Harrell’s C", 3),
    "oe_ratio": ("Observed/expected events", 2),
    "slope": ("Calibration slope", 2),
}
_IN_WORDS = {
    "auc": "the AUC",
    "concordance": "Harrell’s C",
    "oe_ratio": "the ratio of observed to expected events",
    "slope": "the calibration slope",
}
_TOPICS = {"discrimination": ["auc", "concordance"], "calibration": ["oe_ratio", "slope"]}
_NOTE = (
    "Random effects: REML, with a Hartung–Knapp interval. The prediction interval, for a new site, needs "
    "three sites. I²: the share of the variation that is between sites. A row of one site repeats that "
    "site’s estimate."
)


def _main_models(f: Findings) -> list[str]:
    return ["base", *f.scores, f.full_model, *(model for pair in f.plan["pairs"] or [] for model in pair)]


def _setting(f: Findings, row: Row) -> str:
    """How an estimate of performance was got: unlike ones are never pooled."""
    alike = f.rows("pooled_performance", evaluation=row["evaluation"])
    source = f", model of {row['source']}" if row.has("source") and row["source"] else ""
    return row["evaluation"] + source + f", design ‘{row['design']}’" * (alike["design"].nunique() > 1)


def _verdict(f: Findings, score: str) -> str:
    name, row = f.score(score, opening=True), f.row("pooled_coefficients", model=f.full_model, term=score)
    if not row.has("hr"):
        return f"{strong(name + ':')} no site released a hazard ratio."
    source = (
        f"from {row['sites']} alone" if row["n_sites"] == 1 else f"pooled over {row.count('n_sites')} sites"
    )
    numbers = f"hazard ratio {row.estimate('hr')}, {source}"
    clear = [row[f"{hr}_lower"] > 1 or row[f"{hr}_upper"] < 1 for hr in ("hr", "hr_fixed")]
    if all(clear):  # the Hartung-Knapp interval can be too narrow when the sites happen to agree
        verdict = (
            f"{strong(f'{name} adds information.')} One standard deviation (SD) higher goes with "
            f"{hazard_change(row)} of {f.event()}:"
        )
    else:
        verdict = strong(f"No clear evidence that {f.score(score)} adds information across sites:")
    return sentences(
        verdict,
        f"{numbers}.",
        clear[0] != clear[1] and f"Assuming one effect at every site gives {row.estimate('hr_fixed')}.",
        row.has("hr_prediction_lower")
        and f"At a new site, expect {row.number('hr_prediction_lower')} to "
        f"{row.number('hr_prediction_upper')}.",
    )


def _role(f: Findings, kind: str, did: str) -> str:
    """The sites of one kind. A biobank can be of both kinds, so there is no total over the two."""
    rows = f.rows("pooled_sites", kind=kind)
    if rows.empty:
        return ""
    total = Row({column: cells.values(rows, column).sum() for column in ("n", "n_events")})
    size = (
        f", on {total.count('n')} persons with a first diagnosis, {total.count('n_events')} of them with "
        f"{f.event()}"
    )
    return f"{did} at {series(rows['site'])}{size * total.has('n', 'n_events')}."


def _at_last_horizon(f: Findings, measure: str, model: str) -> pd.DataFrame:
    rows = f.rows("pooled_performance", measure=measure, model=model)
    return rows[rows["horizon"] == rows["horizon"].max()] if len(rows) else rows


def _prediction(f: Findings) -> Iterator[str]:
    bases = {_setting(f, row): row for row in each_row(_at_last_horizon(f, "auc", "base"))}
    for row in each_row(_at_last_horizon(f, "auc", f.full_model)):
        base = bases.get(_setting(f, row), Row({}))
        if row.has("value"):
            yield (
                f"At {f.span(row['horizon'])}, the full model’s AUC ({_setting(f, row)}) is "
                f"{row.estimate('value', 3)}"
                + f", against {base.number('value', 3)} with no score" * base.has("value")
                + "."
            )
    for row in each_row(_at_last_horizon(f, "oe_ratio", f.full_model)):
        where = {key: row[key] for key in ("measure", "model", "horizon", "evaluation", "design")}
        sites = each_row(f.rows("pooled_site_performance", **where))
        own = [
            f"{s.number('value')} at {s['site']}"
            for s in sites
            if s.has("value") and _setting(f, s) == _setting(f, row)
        ]
        if own:
            yield (
                f"Its ratio of observed to expected events ({_setting(f, row)}), which is 1 when the risks "
                f"are right, is {series(own)}."
            )


def pooled_summary(f: Findings) -> Iterator[Block]:
    developed = len(f.rows("pooled_sites", kind="study")) > 0
    yield sentences(
        f"The sites ran the same plan, and shared only protected results ({see('tbl-sites')}).",
        _role(f, "study", "Models were fitted"),
        _role(f, "external", "Existing models were validated"),
        developed
        and f"Each score is adjusted for {adjustment(f)}"
        + ", and for the other score" * (len(f.scores) > 1)
        + "s" * (len(f.scores) > 2)
        + ".",
        sign_note(f),
    )
    if developed:
        yield from (bullet(_verdict(f, score)) for score in f.scores)
    if lines := list(_prediction(f)):
        yield sentences(strong("Prediction."), *lines)
    yield summary.caveats(f, "With few sites, the intervals of a meta-analysis are wide.")


def sites(f: Findings) -> Iterator[Block]:
    rows = f.rows("pooled_sites")
    yield (
        f"{see('tbl-sites')} lists the sites. Each site’s own report describes its participants, its scores "
        "and its subgroups."
    )
    roles = [
        "Development" if row["kind"] == "study" else f"Validation of {row['source']}"
        for row in each_row(rows)
    ]
    columns = [
        Column("Site", rows["site"]),
        words("Role", roles),
        words("Design of risks", rows["design"]),
        words("Disclosure policy", rows["policy"]),
        counts("Persons", rows, "n"),
        counts(f.event_labels["event"], rows, "n_events"),
    ]
    yield table("sites", "The sites", columns)
    yield from map(bullet, f.manifest.get("notes") or [])


def _pooled_columns(rows: pd.DataFrame, value: str, digits: int) -> list[Column | None]:
    limits = (cells.number(rows, f"{value}_prediction_{end}", digits) for end in ("lower", "upper"))
    prediction = [
        low if low.text == cells.MISSING else f"{low.text} to {high.text}"
        for low, high in zip(*limits, strict=True)
    ]
    return [
        counts("Sites", rows, "n_sites"),
        estimates("Random effects", rows, value, digits),
        Column("Prediction interval", prediction),
        estimates("Fixed effect", rows, f"{value}_fixed", digits),
        estimates("I², %", rows, "i_squared", 0),
    ]


def _model_cells(f: Findings, rows: pd.DataFrame) -> Column:
    """The models' names, each with a footnote on the sites that its row leaves out."""
    notes = [
        f"Left out: {row['left_out']}." if row.has("left_out") and row["left_out"] else None
        for row in each_row(rows)
    ]
    return Column(
        "Model", [cells.Cell(m, note=n) for m, n in zip(f.model_labels(rows["model"]), notes, strict=True)]
    )


def _hazard_ratios(f: Findings, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    rows = rows.sort_values("term", key=lambda terms: terms.map(f.scores.index), kind="stable")
    sites, random, *others = _pooled_columns(rows, "hr", 2)
    columns = [_model_cells(f, rows), sites, random, p_values(rows), *others]
    title = f"Pooled hazard ratios of {f.event()} per SD" + " in every model" * bool(suffix)
    groups = [f"Score: {f.label(term)}" for term in rows["term"]]
    return table(f"pooled-hazard-ratios{suffix}", title, columns, groups=groups, notes=[_NOTE])


def ladder(f: Findings) -> Iterator[Block]:
    rows = f.rows("pooled_coefficients", model=_main_models(f))
    if rows.empty:
        yield "No site fitted models of its own, so there are no hazard ratios to pool."
        return
    drawn = f.shows("pooled_coefficients", "hr", model=f.full_model)
    yield sentences(
        f"{see('tbl-pooled-hazard-ratios')} pools each score’s hazard ratio.",
        drawn and f"{see('fig-pooled-hazard-ratios')} shows the sites’ own estimates in the full model.",
    )
    yield _hazard_ratios(f, rows)
    if drawn:
        frames = [
            f.rows(f"pooled_{name}", model=f.full_model) for name in ("coefficients", "site_coefficients")
        ]
        caption = f"Hazard ratios of {f.event()} per SD in the full model, by site and pooled."
        yield f.figure("pooled-hazard-ratios", caption, draw.draw_pooled, *frames)


def _measure(f: Findings, measure: str, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    name, digits = _MEASURES[measure]
    groups = [f"{f.span(row['horizon'])} after entry, {_setting(f, row)}" for row in each_row(rows)]
    columns = [_model_cells(f, rows), *_pooled_columns(rows, "value", digits)]
    title = f"{name}, pooled" + " for every model" * bool(suffix)
    return table(f"pooled-{measure.replace('_', '-')}{suffix}", title, columns, groups=groups, notes=[_NOTE])


def performance(f: Findings) -> Iterator[Block]:
    yield (
        "Apparent, optimism-corrected and external estimates answer different questions, so they are "
        "pooled apart, as are risks from different designs."
    )
    for topic, measures in _TOPICS.items():
        yield heading(topic.capitalize(), topic)
        shown = [measure for measure in measures if f.shows("pooled_performance", "value", measure=measure)]
        if not shown:
            yield f"No site released an estimate of {topic} with a standard error."
        for measure in shown:
            exhibit = _measure(
                f, measure, f.rows("pooled_performance", measure=measure, model=_main_models(f))
            )
            horizon = f.rows("pooled_performance", measure=measure)["horizon"].max()
            where = {"measure": measure, "model": f.full_model, "horizon": horizon}
            frames = [f.rows(name, **where) for name in ("pooled_performance", "pooled_site_performance")]
            drawn = f.shows("pooled_performance", "value", **where)
            name = _MEASURES[measure][0]
            yield sentences(
                f"{see(f'tbl-{exhibit.id}')} pools {_IN_WORDS[measure]}.",
                drawn and f"{see(f'fig-{exhibit.id}')} shows the full model at each site.",
            )
            yield exhibit
            if drawn:
                yield f.figure(
                    exhibit.id,
                    f"{name} of the full model at {f.span(horizon)}, by site and pooled.",
                    draw.draw_pooled,
                    *frames,
                )


def pooled_methods(f: Findings) -> Iterator[Block]:
    yield from authors.aims(f)
    yield from authors.population(f)
    yield methods.entry(f)
    yield from authors.genetics(f)
    yield from authors.variables(f)
    yield heading("Models", "models")
    yield from methods.models(f)
    yield from authors.supplied(f.reporting, threshold_rationale="Choice of thresholds")
    yield heading("Meta-analysis", "meta-analysis")
    yield (
        "Each site’s own report says how it assessed performance, and how it adapted a model that it validated. "
        "Hazard ratios and ratios of observed to expected events were pooled on the log scale, the AUC and "
        "Harrell’s C on the logit scale, and calibration slopes as they are. The headline estimate is from "
        "a random-effects model, with the variance between sites estimated by restricted maximum "
        f"likelihood (REML) and a Hartung–Knapp interval {cite('hartung')}. The inverse-variance "
        f"fixed-effect estimate is given beside it. Heterogeneity is described by I² {cite('higgins')} and, "
        f"from three sites up, by a 95% prediction interval {cite('higgins-prediction')}. A site whose "
        "estimate was hidden or had no standard error was left out of that row, and is named under it."
    )
    yield from methods.disclosure(f)


def appendix(f: Findings) -> Iterator[Block]:
    if 2 ** len(f.scores) == len(set(_main_models(f))):
        yield "The main text holds every model. The folder results/ has each site’s estimates and weights."
        return
    if 2 ** len(f.scores) > MOST_MODELS_LISTED:
        yield "The models are too many to list. The folder results/ has them all."
        return
    rows = f.rows("pooled_coefficients")
    tables = [_hazard_ratios(f, rows, "-all")] if len(rows) else []
    for measure in _MEASURES:
        if f.shows("pooled_performance", "value", measure=measure):
            tables.append(_measure(f, measure, f.rows("pooled_performance", measure=measure), "-all"))
    places = series(see(f"tbl-{exhibit.id}") for exhibit in tables)
    yield (
        f"The main tables are repeated for every model in {places}." if tables else "Nothing could be pooled."
    )
    yield from tables
