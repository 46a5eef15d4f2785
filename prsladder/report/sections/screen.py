"""The screen of many scores, at one site or pooled."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.figures.screen import FALSE_DISCOVERY_RATE
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, share
from prsladder.report.prose import heading, see, sentences
from prsladder.report.sections.common import ResultColumns, adjustment, table
from prsladder.report.sections.estimation import ratio_note
from prsladder.report.sections.score_effects import of_kind
from prsladder.report.sources import cite

MOST_LISTED = 15
_FIXED_EFFECT = {name: f"fixed_{name}" for name in ("estimate", "se", "p_value")}
_FIXED_EFFECT |= {f"hr{end}": f"hr_fixed{end}" for end in ("", "_lower", "_upper")}
NEEDS_VALIDATION = (
    "No score was picked automatically. The best of many looks better than it is, so a score that is chosen from the "
    "screen needs other persons for its validation."
)


def tested(f: Findings) -> pd.DataFrame:
    """The scores that have an estimate, from the smallest p-value."""
    if not f.shows(name := of_kind(f, tables.SCREEN_SCORES), "fdr"):
        return pd.DataFrame()
    rows = f.rows(name)
    if f.kind == "pooled":
        rows = rows.assign(**{name: rows[fixed] for name, fixed in _FIXED_EFFECT.items()})
    rows = rows.dropna(subset="p_value")
    rows = rows.assign(strength=-(rows["estimate"] / rows["se"]).abs())  # p-values can tie at 0
    return rows.sort_values(["p_value", "strength"], kind="stable").reset_index(drop=True)


def n_discoveries(rows: pd.DataFrame) -> int:
    return int((rows["fdr"] < FALSE_DISCOVERY_RATE).sum())


def screen(f: Findings) -> Iterator[Content]:
    if (rows := tested(f)).empty:
        return
    name, n = of_kind(f, tables.SCREEN_SCORES), n_discoveries(rows)
    untested, best = len(f.rows(name)) - len(rows), rows[:MOST_LISTED]
    yield heading("Screen of further scores", "screen")
    yield sentences(
        f"Each of {cells.format_count(len(rows))} scores was added alone to the base model.",
        f"At a false discovery rate (FDR) of {share(FALSE_DISCOVERY_RATE)}, {cells.format_count(n) if n else 'none'} "
        f"of them {'are' if n > 1 else 'is'} associated with {f.event()} ({see('fig-screen', 'tbl-screen')}).",
        untested > 0 and f"For {untested} more no estimate can be shown.",
        NEEDS_VALIDATION,
    )
    caption = f"{'Pooled hazard' if f.kind == 'pooled' else 'Hazard'} ratios of {f.event()} and p-values in the screen."
    yield f.figure(
        "screen", caption, draw.draw_screen, rows[["score", "estimate", "se", "hr", "p_value", "fdr"]]
    )
    column = ResultColumns(name, best)
    columns = [
        Column("Score", [f.label(score) for score in best["score"]]),
        column("n_sites") if f.kind == "pooled" else None,
        column("hr", "HR per SD"),
        column("i_squared") if f.kind == "pooled" else None,
        Column("p", [_small_p(p) for p in best["p_value"]]),
        Column("FDR", [_small_p(p) for p in best["fdr"]]),
    ]
    notes = [
        f"HR: hazard ratio, adjusted for {adjustment(f)}, but for no other score.",
        ratio_note(f),
        "The estimates assume one effect at every site." if f.kind == "pooled" else "",
        f"The file results/{name}.csv has all the scores." if len(best) < len(rows) else "",
    ]
    title = (
        "The screened scores"
        if len(best) == len(rows)
        else f"The {len(best)} screened scores with the smallest p-values"
    )
    yield table("screen", title, columns, notes=notes)


def _small_p(p: float) -> str:
    """Among thousands of tests, 0.0009 and 1e-20 differ."""
    if p >= 0.001:
        return cells.format_p(p)
    mantissa, exponent = f"{max(p, 1e-300):.0e}".split("e-")
    return f"{mantissa if p >= 1e-300 else '<1'}e−{int(exponent)}"


def methods(f: Findings) -> str:
    return sentences(
        of_kind(f, tables.SCREEN_SCORES) in f.results
        and "In the screen, each score was adjusted for ancestry by the same rule as the ladder’s scores, "
        "standardized on the persons who have it, and fitted in a Cox model with the base model’s terms. The false "
        f"discovery rate {cite('benjamini')} is over the Wald tests of one endpoint"
        + (", after pooling with a fixed effect." if f.kind == "pooled" else ".")
    )
