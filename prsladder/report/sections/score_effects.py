"""How a score's hazard ratio changes with time, and along the score."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Cell, Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, ResultRow, each_row, share
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import ResultColumns, in_score_order, table
from prsladder.report.sections.estimation import option, ratio_note, test_name
from prsladder.report.significance import SIGNIFICANCE
from prsladder.tables import ResultTable

_ADJUSTED = "HR: hazard ratio, adjusted for the other terms of the full model."


def period_in_words(f: Findings, period: ResultRow) -> str:
    if not np.isfinite(period["end"]):
        return f"after {f.duration(period['start'])}"
    start = f"from {period['start']:g}" if period["start"] > 0 else "up"
    return f"{start} to {f.duration(period['end'])}"


def _with_p(f: Findings, tests: list[ResultRow]) -> str:
    return series(f"{f.score(row['term'])} ({row.p()})" for row in tests)


def _verdicts(f: Findings, rows: pd.DataFrame, assumption: str) -> tuple[list[str], str]:
    """The scores whose test rejects, and a sentence on all."""
    tests = [row for row in each_row(rows) if row.has("p_value")]
    rejected = [row for row in tests if row["p_value"] < SIGNIFICANCE]
    others = [row for row in tests if row["p_value"] >= SIGNIFICANCE]
    rest = _with_p(f, others) if len(others) <= 3 else f"{'the other' if rejected else 'any of the'} scores"
    return [row["term"] for row in rejected], sentences(
        bool(rejected) and f"The test of {assumption} rejects for {_with_p(f, rejected)}.",
        bool(others) and f"There is no clear evidence against {assumption} for {rest}.",
        bool(rejected) and len(tests) > 1 and f"These {len(tests)} tests are not adjusted for their number.",
    )


def over_time(f: Findings) -> Iterator[Content]:
    """The table of periods appears only for a score whose test calls for it."""
    tests = f.rows(tables.PROPORTIONAL_HAZARDS, model=f.full_model)
    changing, verdict = _verdicts(f, tests, "proportional hazards")
    rows = f.rows(tables.PERIOD_COEFFICIENTS, term=changing)
    yield sentences(
        verdict,
        len(rows) > 0 and f"{see('tbl-periods')} gives the hazard ratios in periods with about equal events.",
        bool(changing) and f.omitted("period_coefficients"),
    )
    if len(rows):
        column = ResultColumns(tables.PERIOD_COEFFICIENTS, rows)
        origin = "entry" if f.facts.design and f.facts.design.hazard_ratios == "index" else "diagnosis"
        periods = [period_in_words(f, row).capitalize() for row in each_row(rows)]
        yield table(
            "periods",
            f"Hazard ratios of {f.event()} by period of follow-up",
            [Column(f"Time since {origin}", periods), column("hr", "HR per SD"), column("p_value")],
            groups=[f"Score: {f.label(term)}" for term in rows["term"]],
            notes=[_ADJUSTED, ratio_note(f)],
        )


def of_kind(f: Findings, result: ResultTable) -> ResultTable:
    """A site's table or, in a pooled report, its pooled form."""
    return tables.declared(f"pooled_{result}") if f.kind == "pooled" else result


def _by_group(f: Findings) -> Iterator[Content]:
    result, reference = of_kind(f, tables.QUANTILE_COEFFICIENTS), option(f, "shape")["reference"]
    quantiles, tops = f.rows(result), f.rows(of_kind(f, tables.TOP_COEFFICIENTS))
    labels = [f"{100 * row['from_prob']:.3g} to {100 * row['to_prob']:.3g}" for row in each_row(quantiles)]
    against = [f"Top {share(1 - row['cut_prob'])}, against the rest" for row in each_row(tops)]
    if not labels + against:
        return
    rows = pd.concat([part for part in (quantiles, tops) if len(part)]).assign(label=labels + against)
    rows = in_score_order(f, rows)
    column, is_reference = ResultColumns(result, rows), cells.values(rows, "group") == reference

    def marked(found: Column | None, text: str) -> Column | None:
        if found is None:
            return None
        return Column(
            found.label,
            [Cell(text) if own else cell for cell, own in zip(found.cells, is_reference, strict=True)],
        )

    yield f"{see('tbl-score-groups')} gives the hazard ratios by percentile of the score."
    yield table(
        "score-groups",
        f"Hazard ratios of {f.event()} by percentile of the score"
        + (", pooled" if f.kind == "pooled" else ""),
        [
            Column("Percentiles", rows["label"]),
            marked(column("hr", "HR"), "1 (reference)"),
            marked(column("p_value"), ""),
        ],
        groups=[f"Score: {f.label(term)}" for term in rows["term"]],
        notes=[_ADJUSTED, ratio_note(f)],
    )


def shape(f: Findings) -> Iterator[Content]:
    if not option(f, "shape"):
        return
    yield heading("Shape of the effect", "shape")
    curve = of_kind(f, tables.SCORE_SPLINE)
    yield sentences(
        f.shows(curve, "hr") and f"{see('fig-score-spline')} draws the hazard ratio along each score.",
        _verdicts(f, f.rows(tables.SCORE_SPLINE_TESTS), "a linear effect")[1],
        *(reason for part, reason in f.facts.omitted.items() if part.startswith("shape:")),
    )
    if f.shows(curve, "hr"):
        straight = tables.POOLED_COEFFICIENTS if f.kind == "pooled" else tables.LADDER_COEFFICIENTS
        caption = f"Hazard ratio of {f.event()} along the score, in the full model."
        yield f.figure(
            "score-spline",
            caption,
            draw.draw_score_spline,
            f.rows(curve),
            f.rows(straight, model=f.full_model),
        )
    yield from _by_group(f)


def trends(f: Findings) -> Iterator[Content]:
    result = of_kind(f, tables.SUBGROUP_TRENDS)
    if not f.shows(result, "hr"):
        return
    rows = in_score_order(f, f.rows(result))
    column = ResultColumns(result, rows)
    yield f"{see('tbl-trends')} tests whether a score’s hazard ratio rises or falls steadily across the bands."
    yield table(
        "trends",
        "Trend of the hazard ratios across bands" + (", pooled" if f.kind == "pooled" else ""),
        [
            Column("Bands of", map(f.label, rows["variable"])),
            column("hr", "Ratio of HRs per band"),
            column("p_value"),
        ],
        groups=[f"Score: {f.label(term)}" for term in rows["term"]],
        notes=[
            "A ratio below 1 means that the hazard ratio per SD falls from each band to the next higher one."
        ],
    )


def methods(f: Findings) -> str:
    plan = option(f, "shape")
    return sentences(
        tables.PROPORTIONAL_HAZARDS in f.results
        and "Proportional hazards were also tested for each score, and its coefficient was allowed to differ between "
        "up to three periods with about equal events, cut at round times.",
        plan
        and f"Linearity was tested by a {test_name(f, of_ladder=False)} of a natural cubic spline of each score with "
        f"{plan['spline_df']} degrees of freedom. Hazard ratios were also estimated for {plan['groups']} "
        "equal groups of the score, and for its top percentiles against the rest, each adjusted for the other "
        "terms of the full model.",
        of_kind(f, tables.SUBGROUP_TRENDS) in f.results
        and "The trend across bands of a number is the interaction of the score with the band’s rank.",
    )
