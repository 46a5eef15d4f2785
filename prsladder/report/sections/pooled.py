"""The sections that only the report of a meta-analysis has."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, TableExhibit
from prsladder.report.findings import Findings, ResultRow, each_row
from prsladder.report.prose import bullet, heading, see, sentences, series
from prsladder.report.sections import (
    estimation,
    incomplete,
    population,
    score_effects,
    screen,
)
from prsladder.report.sections.common import (
    MOST_MODELS_LISTED,
    POOLED_MEASURES,
    TIME_SCALES,
    ResultColumns,
    in_score_order,
    pair_columns,
    table,
    text_column,
)
from prsladder.report.sections.comparators import pooled_comparators
from prsladder.report.sections.recalibration import pooled_recalibration
from prsladder.tables import ResultColumn

NOTE = (
    "The random-effects interval allows for how little a few sites say about their differences. The "
    "prediction interval, for a new site, needs three sites. I²: the share of the variation that is between "
    "sites. A row of one site repeats that site’s estimate."
)


def setting(f: Findings, row: ResultRow) -> str:
    """An estimate's kind of evaluation. Only estimates of one kind are pooled."""
    alike = f.rows(tables.POOLED_PERFORMANCE, evaluation=row["evaluation"])
    source = f", model of {row['source']}" if row.has("source") and row["source"] else ""
    design = f", on {TIME_SCALES[row['design']]}" if alike["design"].nunique() > 1 else ""
    return row["evaluation"] + source + design


def sites(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.POOLED_SITES)
    yield (
        f"{see('tbl-sites')} lists the sites. Each site’s own report describes its participants and its scores."
    )
    roles = [
        "Development" if row["kind"] == "study" else f"Validation of {row['source']}"
        for row in each_row(rows)
    ]
    column = ResultColumns(tables.POOLED_SITES, rows)
    columns = [
        Column("Site", rows["site"]),
        text_column("Role", roles),
        text_column(
            "Time scale of risks",
            [TIME_SCALES.get(name, "").capitalize() or cells.MISSING for name in rows["design"]],
        ),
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


def _with_left_out(label: str, names: Iterable[str | cells.Cell], rows: pd.DataFrame) -> Column:
    """The names of the rows, each with a footnote on the sites that its row leaves out."""
    notes = [
        f"Left out: {row['left_out']}." if row.has("left_out") and row["left_out"] else None
        for row in each_row(rows)
    ]
    texts = [name if isinstance(name, str) else name.text for name in names]
    return Column(label, [cells.Cell(text, note=note) for text, note in zip(texts, notes, strict=True)])


def _model_cells(f: Findings, rows: pd.DataFrame) -> Column:
    return _with_left_out("Model", f.model_labels(rows["model"]), rows)


def _hazard_ratios(f: Findings, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    rows = in_score_order(f, rows)
    column = ResultColumns(tables.POOLED_COEFFICIENTS, rows)
    sites, random, *others = _pooled_columns(column, "hr", 2)
    columns = [_model_cells(f, rows), sites, random, column("p_value"), *others]
    title = f"Pooled hazard ratios of {f.event()} per SD" + (" in every model" if suffix else "")
    groups = f.score_headings(rows["term"])
    return table(f"pooled-hazard-ratios{suffix}", title, columns, groups=groups, notes=[NOTE])


def ladder(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.POOLED_COEFFICIENTS, model=f.main_models)
    if rows.empty:
        yield "No site fitted models of its own, so there are no hazard ratios to pool."
        return
    drawn = f.shows(tables.POOLED_COEFFICIENTS, "hr", model=f.full_model)
    yield sentences(
        f"{see('tbl-pooled-hazard-ratios')} pools each score’s hazard ratio.",
        estimation.blocks(f),
        estimation.ratio_note(f),
        drawn and f"{see('fig-pooled-hazard-ratios')} shows the sites’ own estimates in the full model.",
    )
    yield _hazard_ratios(f, rows)
    yield from score_effects.shape(f)
    yield from _subgroups(f)
    yield from incomplete.imputed_ratios(f)
    yield from population.population(f)
    yield from screen.screen(f)


def _subgroups(f: Findings) -> Iterator[Content]:
    name = tables.POOLED_SUBGROUP_COEFFICIENTS
    if not f.shows(name, "hr", model=f.full_model):
        return
    rows = in_score_order(f, f.rows(name, model=f.full_model))
    yield heading("Subgroups", "subgroups")
    yield (
        f"{see('tbl-pooled-subgroups', 'fig-pooled-subgroups')} pool the hazard ratios within subgroups, which "
        "are matched between the sites by name. Each site’s own report tests whether its subgroups differ."
    )
    column = ResultColumns(name, rows)
    subgroups = [f"{f.label(row['variable'])}: {row['subgroup']}" for row in each_row(rows)]
    sites, *estimates = _pooled_columns(column, "hr", 2)
    title = f"Pooled hazard ratios of {f.event()} per SD in subgroups"
    yield table(
        "pooled-subgroups",
        title,
        [_with_left_out("Subgroup", subgroups, rows), sites, column("n_events"), *estimates],
        groups=f.score_headings(rows["term"]),
        notes=[NOTE],
    )
    yield f.figure("pooled-subgroups", f"{title}, from the full model.", draw.draw_subgroups, rows)
    yield from score_effects.trends(f)


def _by_setting(f: Findings, rows: pd.DataFrame) -> list[str]:
    return [f"{f.horizon(row['horizon'])}, {setting(f, row)}" for row in each_row(rows)]


def _gains(f: Findings) -> Iterator[Content]:
    """What the scores add to each measure, pooled from the sites' paired differences."""
    exhibits = []
    for name, measure in tables.GAIN_POOLING.measures.items():
        if f.shows(tables.POOLED_GAINS, "value", measure=name):
            rows = f.main_pairs(f.rows(tables.POOLED_GAINS, measure=name))
            added, start = pair_columns(f, rows)
            estimates = _pooled_columns(ResultColumns(tables.POOLED_GAINS, rows), "value", measure.decimals)
            exhibits.append(
                table(
                    f"pooled-{name.replace('_', '-')}",
                    f"Change in {measure.in_words}, pooled",
                    [_with_left_out(added.label, added.cells, rows), start, *estimates],
                    groups=_by_setting(f, rows),
                    notes=[NOTE],
                )
            )
    if not exhibits:
        return
    where: dict[str, Any] = {"measure": "delta_auc", "full": f.full_model, "reduced": f.base_model}
    where["horizon"] = f.rows(tables.POOLED_GAINS, **where)["horizon"].max()
    drawn = f.shows(tables.POOLED_GAINS, "value", **where)
    yield heading("What the scores add", "gains")
    yield sentences(
        f"The sites’ differences between models are pooled in {see(*(f'tbl-{each.id}' for each in exhibits))}.",
        drawn and f"{see('fig-pooled-delta-auc')} shows the full model against the base model at each site.",
    )
    yield from exhibits
    if drawn:
        caption = f"Change in the AUC at {f.duration(where['horizon'])}, by site and pooled."
        frames = (f.rows(name, **where) for name in (tables.POOLED_GAINS, tables.POOLED_SITE_GAINS))
        yield f.figure("pooled-delta-auc", caption, draw.draw_pooled, *frames)


def _measure(f: Findings, measure: ResultColumn, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    groups = _by_setting(f, rows)
    columns = [
        _model_cells(f, rows),
        *_pooled_columns(ResultColumns(tables.POOLED_PERFORMANCE, rows), "value", measure.decimals),
    ]
    title = f"{measure.label}, pooled" + (" for every model" if suffix else "")
    return table(
        f"pooled-{measure.name.replace('_', '-')}{suffix}", title, columns, groups=groups, notes=[NOTE]
    )


def performance(f: Findings) -> Iterator[Content]:
    yield (
        "Apparent, optimism-corrected and external estimates answer different questions, so they are "
        "pooled apart, as are risks on different time scales."
    )
    for topic, measures in POOLED_MEASURES.items():
        yield heading(topic.capitalize(), topic)
        shown = [
            measure
            for measure in measures
            if f.shows(tables.POOLED_PERFORMANCE, "value", measure=measure.name)
        ]
        if not shown:
            validated = len(f.rows(tables.POOLED_SITES, kind="external")) > 0
            yield (
                f"No site released an estimate of {topic} with a standard error."
                if validated or topic == "discrimination"
                else "No site validated another’s model. Each site’s own report has the calibration of its models."
            )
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
        if topic == "discrimination":
            yield from _gains(f)
    yield from pooled_comparators(f)
    yield from pooled_recalibration(f)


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
