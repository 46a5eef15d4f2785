"""Cumulative risk over time: curves above a table of counts, and both events as a stack."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from prsladder import arguments
from prsladder.display import score_groups, selection
from prsladder.display.figures import incidence, scales
from prsladder.display.figures.captions import HIDDEN_NOTE
from prsladder.display.figures.layout import LEFT_AXIS, FigureLayout, StyledFigure
from prsladder.display.figures.risk_counts import RiskCounts, counts_to_show
from prsladder.display.figures.style import (
    BLUE,
    COLUMN,
    COLUMN_AND_A_HALF,
    ORANGE,
    PAGE,
    ordered_colours,
    styled,
)
from prsladder.display.wording import DEFAULT_WORDING, Wording

_LEDGE = 0.025  # of the time axis


def _with_ledge(axes: Axes, time: Any, *heights: Any) -> np.ndarray:
    """A row per corner. A step at the very end has no width and could not be read, so it gets a short ledge."""
    corners = np.column_stack([time, *heights])
    if len(corners) > 1 and (corners[-1, 1:] != corners[-2, 1:]).any():
        corners = np.vstack([corners, corners[-1]])
        corners[-1, 0] += _LEDGE * np.ptp(axes.get_xlim())
    return corners


def _line(axes: Axes, curve: pd.DataFrame, colour: Any, label: str) -> None:
    axes.plot(curve["time"], curve["risk"], color=colour, label=label, drawstyle="steps-post", clip_on=False)
    for end, risk in _with_ledge(axes, curve["time"], curve["risk"])[len(curve) :]:
        axes.hlines(risk, curve["time"].iloc[-1], end, colors=[colour], clip_on=False, zorder=2)


def _shade(axes: Axes, time: Any, edges: list[Any], colours: list[Any], alpha: float = 1) -> None:
    """Fill between successive step curves."""
    corners = _with_ledge(axes, time, *edges)
    for (low, high), colour in zip(pairwise(corners.T[1:]), colours, strict=True):
        axes.fill_between(
            corners[:, 0], low, high, step="post", color=colour, alpha=alpha, lw=0, clip_on=False
        )


@styled
def draw_risk(
    risks: pd.DataFrame,
    curves: pd.DataFrame,
    settings: Mapping[str, Any],
    event: str = "event",
    conf_int: bool = True,
    risk_table: Any = None,
    wording: Wording = DEFAULT_WORDING,
) -> StyledFigure:
    """A curve per group and a panel per event, above a table of counts at the times of `risks`."""
    competing = score_groups.has_competing(risks)
    events = selection.events(event, competing)
    conf_int, both = arguments.flag("conf_int", conf_int), len(events) > 1
    labels = score_groups.group_labels(risks)
    colours = dict(zip(labels, ordered_colours(len(labels)), strict=True))
    times = incidence.times_of(risks, curves, settings)
    table = RiskCounts(risks, curves, counts_to_show(risk_table, events, competing), times)

    layout = FigureLayout(PAGE if both else COLUMN_AND_A_HALF if table.blocks else COLUMN, wording)
    if len(labels) > 1:
        entries = [(Line2D([], [], color=colours[g]), labels[g]) for g in reversed(labels)]
        layout.legend(entries, score_groups.group_title(settings, wording))
    panels = layout.grid(
        [(wording.event(name) if both else "") for name in events],
        len(events),
        0.58 if table.blocks and not both else 0.75,
        wording.since_t1(),
        f"{'Cumulative incidence' if both else score_groups.risk_name(risks, events[0], wording)} (%)",
        left=max(LEFT_AXIS, table.left),
        gap=max(0.25, table.cell + 0.12),
        right=max(0.14, table.cell / 2 + 0.03),
    )
    drawn = incidence.all_corners(risks, curves, events)
    top = scales.round_limits(
        0, *(curve[["risk", "upper"] if conf_int else "risk"] for curve in drawn.values())
    )[1]
    for axes in panels:
        axes.set_xlim(times[0], times[-1])
        scales.linear(axes.xaxis, 6)
        scales.risk_y(axes, top)
    for (name, group), curve in drawn.items():
        if len(curve):
            axes, colour = panels[events.index(name)], colours[group]
            _line(axes, curve, colour, labels[group])
            if conf_int:
                _shade(axes, curve["time"], [curve["lower"], curve["upper"]], [colour], alpha=0.14)
    if table.blocks:
        table.draw(layout, panels, colours, wording)
    notes = [
        f"{score_groups.estimator(risks)} estimates{' with pointwise 95% bands' if conf_int else ''}.",
        incidence.ROUND_TIMES if not wording.stamp else "",
        "The number at risk can rise, because prevalent persons enter after their diagnosis."
        if table.blocks and settings.get("delayed_entry")
        else "",
        score_groups.sign_note(settings),
        incidence.missing_curves(risks, drawn, wording),
        HIDDEN_NOTE if table.has_hidden else "",
    ]
    return layout.finish(notes)


def _stack(drawn: incidence.Corners, group: int) -> pd.DataFrame:
    """Both risks of a group at the times of either curve, as far as both curves reach."""
    both = {name: drawn[name, group].set_index("time")["risk"] for name in score_groups.RISK_COLUMN}
    frame = pd.DataFrame(both).sort_index().ffill()
    return frame[frame.index <= np.min([risk.index.max() for risk in both.values()])]


@styled
def draw_stacked(
    risks: pd.DataFrame, curves: pd.DataFrame, settings: Mapping[str, Any], wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per group, with the competing event stacked on T2."""
    if not score_groups.has_competing(risks):
        raise selection.needs_competing("A stacked figure")
    labels = score_groups.group_labels(risks)
    times = incidence.times_of(risks, curves, settings)
    drawn = incidence.all_corners(risks, curves, ["event", "competing"])
    stacks = [_stack(drawn, group) for group in labels]
    top = scales.round_limits(0, *(stack.sum(axis=1) for stack in stacks))[1]
    columns = len(labels) if len(labels) <= 5 else 5 if len(labels) > 8 else (len(labels) + 1) // 2
    width = {1: COLUMN, 2: COLUMN_AND_A_HALF}.get(columns, PAGE)
    layout = FigureLayout(width, wording, score_groups.group_title(settings, wording))
    aspect = 0.75 if columns < 3 else 0.27 * columns
    panels = layout.grid(
        list(labels.values()), columns, aspect, wording.since_t1(), "Cumulative incidence (%)"
    )
    for axes, stack in zip(panels, stacks, strict=True):
        axes.set_xlim(times[0], times[-1])
        if len(stack):
            _shade(
                axes, stack.index, [np.zeros(len(stack)), stack["event"], stack.sum(axis=1)], [BLUE, ORANGE]
            )
        scales.linear(axes.xaxis, 6 if columns < 3 else 3)
        scales.risk_y(axes, top)
    layout.legend(
        [(Patch(color=BLUE), wording.event("event")), (Patch(color=ORANGE), wording.event("competing"))]
    )
    notes = [
        "Aalen–Johansen estimates. The top of a stack is the risk of either event.",
        incidence.ROUND_TIMES if not wording.stamp else "",
        score_groups.sign_note(settings),
        incidence.missing_curves(risks, drawn, wording),
    ]
    return layout.finish(notes)
