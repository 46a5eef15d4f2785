"""The forest plot of a meta-analysis across biobanks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.display import cells, selection
from prsladder.display.figures.captions import HIDDEN_NOTE
from prsladder.display.figures.forest import ForestRows, Panel, Scale, draw_forest
from prsladder.display.figures.hazard_ratios import HAZARD_RATIO
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import PAGE, styled
from prsladder.display.table import plain
from prsladder.display.wording import DEFAULT_WORDING, Wording
from prsladder.errors import InputError

_SCALES = {
    column.name: Scale(
        f"Change in {column.in_words} (95% CI)" if column.signed else f"{column.label} (95% CI)",
        log=column.scale == "log",
        reference=1 if table is tables.CALIBRATION_MODELS else 0 if column.signed else None,
        digits=column.decimals,
    )
    for table, column in (*tables.PERFORMANCE_POOLING.sources, *tables.GAIN_POOLING.sources)
}
_KEYS = {*tables.POOLED_COEFFICIENTS.keys, *tables.POOLED_PERFORMANCE.keys, *tables.POOLED_GAINS.keys}


def _heading(row: pd.Series, wording: Wording) -> str:
    if "term" in row:
        alone = row["model"] == row["term"]
        return wording.name(row["term"]) + (
            ", as the only score" if alone else f", in the model {wording.model(row['model'])}"
        )
    source = f" of the model from {source}" if (source := plain(row["source"])) else ""
    models = " against ".join(wording.model(row[key]) for key in ("model", "full", "reduced") if key in row)
    return f"{models} at {wording.time(row['horizon'])}: {row['evaluation']} evaluation{source}"


def _block(row: pd.Series, sites: pd.DataFrame, value: str, wording: Wording) -> list[dict]:
    """The rows of one pooled estimate: its heading, its sites, and its summaries."""
    own = selection.where(sites, {key: row[key] for key in _KEYS if key in sites})
    lines = [{"kind": "heading", "label": _heading(row, wording)}]
    lines += [site | {"kind": "site", "label": site["site"]} for site in own.to_dict("records")]
    if row["n_sites"] < 2:
        return lines

    def summary(kind: str, label: str, infix: str) -> dict:
        limits = {value + end: row.get(value + infix + end) for end in ("", "_lower", "_upper")}
        return limits | {"kind": kind, "label": label}

    heterogeneity = f" (I² = {row['i_squared']:.0f}%)" if pd.notna(row["i_squared"]) else ""
    lines += [
        summary("pooled", "Fixed effect", "_fixed"),
        summary("pooled", f"Random effects{heterogeneity}", ""),
    ]
    if pd.notna(row[f"{value}_prediction_lower"]):
        lines.append(summary("range", "Prediction interval", "_prediction"))
    return lines


@styled
def draw_pooled(
    pooled: pd.DataFrame, sites: pd.DataFrame, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A block for each row of `pooled`, which holds hazard ratios or one measure of performance."""
    if pooled.empty or ("measure" in pooled and pooled["measure"].nunique() > 1):
        raise InputError("A pooled forest plot needs one or more pooled estimates, all of one measure.")
    value, scale = ("hr", HAZARD_RATIO) if "hr" in pooled else ("value", _SCALES[pooled["measure"].iloc[0]])
    frame = pd.DataFrame(
        [line for _, row in pooled.iterrows() for line in _block(row, sites, value, wording)]
    )
    kinds = frame["kind"].to_numpy()
    is_site = kinds == "site"
    weights = cells.values(frame, "weight")
    texts = {
        "Persons": [cell.text for cell in cells.count(frame, "n")],
        "Events": [cell.text for cell in cells.count(frame, "n_events")],
        "Weight": [cells.format_percent(weight / 100) for weight in weights],
    }
    rows = ForestRows(
        frame["label"].tolist(),
        {name: np.where(is_site, column, "").tolist() for name, column in texts.items()},
        headings=np.flatnonzero(kinds == "heading").tolist(),
        diamonds=np.flatnonzero(kinds == "pooled").tolist(),
        ranges=np.flatnonzero(kinds == "range").tolist(),
        weights=weights,
    )
    panel = Panel.of("", frame, value)
    # With few sites the random-effects limits can be huge; they get arrows rather than squeeze the sites.
    fitted = is_site | frame["label"].eq("Fixed effect").to_numpy()
    core = replace(panel, lower=panel.lower[fitted], upper=panel.upper[fitted])
    limits = scale.limits([_within_reach(panel, *scale.limits([core]), scale.log)])
    layout = FigureLayout(PAGE, wording)
    draw_forest(layout, rows, [panel], scale, limits)
    notes = [
        "Squares are sites, sized by their random-effects weight. Diamonds are pooled estimates.",
        "An arrow marks an interval that runs past the axis."
        if ((panel.lower < limits[0]) | (panel.upper > limits[1])).any()
        else "",
        "A site without a weight was left out of the pooled estimate."
        if np.isnan(weights[is_site]).any()
        else "",
        HIDDEN_NOTE if any(cells.hidden(frame, column).any() for column in (value, "n", "n_events")) else "",
    ]
    return layout.finish(notes)


def _within_reach(panel: Panel, low: float, high: float, log: bool) -> Panel:
    """The panel without the limits that lie over half of the range beyond `low` and `high`."""
    if log:
        reach = np.sqrt(high / low)
        low, high = low / reach, high * reach
    else:
        low, high = low - (high - low) / 2, high + (high - low) / 2
    return replace(panel, lower=panel.lower[panel.lower >= low], upper=panel.upper[panel.upper <= high])
