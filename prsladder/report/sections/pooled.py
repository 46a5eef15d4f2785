"""The sections that only the report of a meta-analysis has."""

from collections.abc import Iterator
from itertools import chain

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, TableExhibit
from prsladder.report.findings import Findings, ResultRow, each_row
from prsladder.report.prose import bullet, heading, plural, see, sentences, series, strong
from prsladder.report.sections import authors, methods, summary
from prsladder.report.sections.common import (
    MOST_MODELS_LISTED,
    POOLED_MEASURES,
    ResultColumns,
    adjustment,
    hazard_change,
    in_score_order,
    sign_note,
    table,
    text_column,
)
from prsladder.report.sources import cite
from prsladder.tables import ResultColumn

_NOTE = (
    "Random effects: REML, with a Hartung–Knapp interval. The prediction interval, for a new site, needs "
    "three sites. I²: the share of the variation that is between sites. A row of one site repeats that "
    "site’s estimate."
)


def _setting(f: Findings, row: ResultRow) -> str:
    """An estimate's kind of evaluation. Only estimates of one kind are pooled."""
    alike = f.rows(tables.POOLED_PERFORMANCE, evaluation=row["evaluation"])
    source = f", model of {row['source']}" if row.has("source") and row["source"] else ""
    design = f", design ‘{row['design']}’" if alike["design"].nunique() > 1 else ""
    return row["evaluation"] + source + design


def _verdict(f: Findings, score: str) -> str:
    name, row = (
        f.score(score, opening=True),
        f.row(tables.POOLED_COEFFICIENTS, model=f.full_model, term=score),
    )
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
    rows = f.rows(tables.POOLED_SITES, kind=kind)
    if rows.empty:
        return ""
    total = ResultRow({column: cells.values(rows, column).sum() for column in ("n", "n_events")})
    size = (
        f", on {total.count('n')} persons with a first diagnosis, {total.count('n_events')} of them with "
        f"{f.event()}"
    )
    return f"{did} at {series(rows['site'])}{size if total.has('n', 'n_events') else ''}."


def _at_last_horizon(f: Findings, measure: str, model: str) -> pd.DataFrame:
    rows = f.rows(tables.POOLED_PERFORMANCE, measure=measure, model=model)
    return rows[rows["horizon"] == rows["horizon"].max()] if len(rows) else rows


def _prediction(f: Findings) -> Iterator[str]:
    bases = {_setting(f, row): row for row in each_row(_at_last_horizon(f, "auc", f.base_model))}
    for row in each_row(_at_last_horizon(f, "auc", f.full_model)):
        base = bases.get(_setting(f, row), ResultRow({}))
        if row.has("value"):
            yield (
                f"At {f.duration(row['horizon'])}, the full model’s AUC ({_setting(f, row)}) is "
                f"{row.estimate('value', 3)}"
                + (f", against {base.number('value', 3)} with no score" if base.has("value") else "")
                + "."
            )
    for row in each_row(_at_last_horizon(f, "oe_ratio", f.full_model)):
        where = {key: row[key] for key in ("measure", "model", "horizon", "evaluation", "design")}
        sites = each_row(f.rows(tables.POOLED_SITE_PERFORMANCE, **where))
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


def pooled_summary(f: Findings) -> Iterator[Content]:
    developed = len(f.rows(tables.POOLED_SITES, kind="study")) > 0
    yield sentences(
        f"The sites ran the same plan, and shared only protected results ({see('tbl-sites')}).",
        _role(f, "study", "Models were fitted"),
        _role(f, "external", "Existing models were validated"),
        developed
        and f"Each score is adjusted for {adjustment(f)}"
        + (f", and for the other {plural('score', len(f.scores) - 1)}" if len(f.scores) > 1 else "")
        + ".",
        sign_note(f),
    )
    if developed:
        yield from (bullet(_verdict(f, score)) for score in f.scores)
    if lines := list(_prediction(f)):
        yield sentences(strong("Prediction."), *lines)
    yield summary.caveats(f, "With few sites, the intervals of a meta-analysis are wide.")


def sites(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.POOLED_SITES)
    yield (
        f"{see('tbl-sites')} lists the sites. Each site’s own report describes its participants, its scores "
        "and its subgroups."
    )
    roles = [
        "Development" if row["kind"] == "study" else f"Validation of {row['source']}"
        for row in each_row(rows)
    ]
    column = ResultColumns(tables.POOLED_SITES, rows)
    columns = [
        Column("Site", rows["site"]),
        text_column("Role", roles),
        text_column("Design of risks", rows["design"]),
        text_column("Disclosure policy", rows["policy"]),
        column("n"),
        column("n_events", f.event_labels["event"]),
    ]
    yield table("sites", "The sites", columns)
    yield from map(bullet, f.manifest.get("notes") or [])


def _pooled_columns(column: ResultColumns, value: str, digits: int) -> list[Column | None]:
    limits = (cells.number(column.frame, f"{value}_prediction_{end}", digits) for end in ("lower", "upper"))
    prediction = [
        low if low.text == cells.MISSING else f"{low.text} to {high.text}"
        for low, high in zip(*limits, strict=True)
    ]
    return [
        column("n_sites"),
        column(value, decimals=digits),
        Column("Prediction interval", prediction),
        column(f"{value}_fixed", decimals=digits),
        column("i_squared"),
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
    rows = in_score_order(f, rows)
    column = ResultColumns(tables.POOLED_COEFFICIENTS, rows)
    sites, random, *others = _pooled_columns(column, "hr", 2)
    columns = [_model_cells(f, rows), sites, random, column("p_value"), *others]
    title = f"Pooled hazard ratios of {f.event()} per SD" + (" in every model" if suffix else "")
    groups = [f"Score: {f.label(term)}" for term in rows["term"]]
    return table(f"pooled-hazard-ratios{suffix}", title, columns, groups=groups, notes=[_NOTE])


def ladder(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.POOLED_COEFFICIENTS, model=f.main_models)
    if rows.empty:
        yield "No site fitted models of its own, so there are no hazard ratios to pool."
        return
    drawn = f.shows(tables.POOLED_COEFFICIENTS, "hr", model=f.full_model)
    yield sentences(
        f"{see('tbl-pooled-hazard-ratios')} pools each score’s hazard ratio.",
        drawn and f"{see('fig-pooled-hazard-ratios')} shows the sites’ own estimates in the full model.",
    )
    yield _hazard_ratios(f, rows)
    if drawn:
        frames = [
            f.rows(name, model=f.full_model)
            for name in (tables.POOLED_COEFFICIENTS, tables.POOLED_SITE_COEFFICIENTS)
        ]
        caption = f"Hazard ratios of {f.event()} per SD in the full model, by site and pooled."
        yield f.figure("pooled-hazard-ratios", caption, draw.draw_pooled, *frames)


def _measure(f: Findings, measure: ResultColumn, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    groups = [f"{f.duration(row['horizon'])} after entry, {_setting(f, row)}" for row in each_row(rows)]
    columns = [
        _model_cells(f, rows),
        *_pooled_columns(ResultColumns(tables.POOLED_PERFORMANCE, rows), "value", measure.decimals),
    ]
    title = f"{measure.label}, pooled" + (" for every model" if suffix else "")
    return table(
        f"pooled-{measure.name.replace('_', '-')}{suffix}", title, columns, groups=groups, notes=[_NOTE]
    )


def performance(f: Findings) -> Iterator[Content]:
    yield (
        "Apparent, optimism-corrected and external estimates answer different questions, so they are "
        "pooled apart, as are risks from different designs."
    )
    for topic, measures in POOLED_MEASURES.items():
        yield heading(topic.capitalize(), topic)
        shown = [
            measure
            for measure in measures
            if f.shows(tables.POOLED_PERFORMANCE, "value", measure=measure.name)
        ]
        if not shown:
            yield f"No site released an estimate of {topic} with a standard error."
        for measure in shown:
            exhibit = _measure(
                f, measure, f.rows(tables.POOLED_PERFORMANCE, measure=measure.name, model=f.main_models)
            )
            horizon = f.rows(tables.POOLED_PERFORMANCE, measure=measure.name)["horizon"].max()
            where = {"measure": measure.name, "model": f.full_model, "horizon": horizon}
            frames = [
                f.rows(name, **where) for name in (tables.POOLED_PERFORMANCE, tables.POOLED_SITE_PERFORMANCE)
            ]
            drawn = f.shows(tables.POOLED_PERFORMANCE, "value", **where)
            yield sentences(
                f"{see(f'tbl-{exhibit.id}')} pools {measure.in_words}.",
                drawn and f"{see(f'fig-{exhibit.id}')} shows the full model at each site.",
            )
            yield exhibit
            if drawn:
                yield f.figure(
                    exhibit.id,
                    f"{measure.label} of the full model at {f.duration(horizon)}, by site and pooled.",
                    draw.draw_pooled,
                    *frames,
                )


def pooled_methods(f: Findings) -> Iterator[Content]:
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


def appendix(f: Findings) -> Iterator[Content]:
    if f.main_models == f.models:
        yield "The main text holds every model. The folder results/ has each site’s estimates and weights."
        return
    if len(f.models) > MOST_MODELS_LISTED:
        yield "The models are too many to list. The folder results/ has them all."
        return
    rows = f.rows(tables.POOLED_COEFFICIENTS)
    exhibits = [_hazard_ratios(f, rows, "-all")] if len(rows) else []
    for measure in chain(*POOLED_MEASURES.values()):
        if f.shows(tables.POOLED_PERFORMANCE, "value", measure=measure.name):
            exhibits.append(
                _measure(f, measure, f.rows(tables.POOLED_PERFORMANCE, measure=measure.name), "-all")
            )
    places = series(see(f"tbl-{exhibit.id}") for exhibit in exhibits)
    yield (
        f"The main tables are repeated for every model in {places}."
        if exhibits
        else "Nothing could be pooled."
    )
    yield from exhibits
