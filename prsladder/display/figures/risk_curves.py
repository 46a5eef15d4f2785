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

_LAST_STEP = 0.025  # of the time axis
_POINTS_APART = 0.009  # of the time axis, so that the groups' intervals do not hide one another
_STACKED_NOTES = {
    "steps": "Aalen–Johansen estimates.",
    "smooth": "The areas are from a smooth model of each event's hazard.",
    "joined": "Straight lines join the Aalen–Johansen estimates that disclosure control shows.",
}


def _with_last_step(axes: Axes, time: Any, *heights: Any) -> np.ndarray:
    """A row per step. One at the very end has no width and could not be read, so it runs a little past the axis."""
    steps = np.column_stack([time, *heights])
    if len(steps) > 1 and (steps[-1, 1:] != steps[-2, 1:]).any():
        steps = np.vstack([steps, steps[-1]])
        steps[-1, 0] += _LAST_STEP * np.ptp(axes.get_xlim())
    return steps


def _step_line(axes: Axes, curve: pd.DataFrame, colour: Any, label: str) -> None:
    axes.plot(curve["time"], curve["risk"], color=colour, label=label, drawstyle="steps-post", clip_on=False)
    for end, risk in _with_last_step(axes, curve["time"], curve["risk"])[len(curve) :]:
        axes.hlines(risk, curve["time"].iloc[-1], end, colors=[colour], clip_on=False, zorder=2)


def _shade(
    axes: Axes, time: Any, edges: list[Any], colours: list[Any], steps: bool, alpha: float = 1
) -> None:
    """Fill between successive curves."""
    x, *heights = _with_last_step(axes, time, *edges).T if steps else (time, *edges)
    for (low, high), colour in zip(pairwise(heights), colours, strict=True):
        axes.fill_between(
            x, low, high, step="post" if steps else None, color=colour, alpha=alpha, lw=0, clip_on=False
        )


def _points(axes: Axes, points: pd.DataFrame, shift: float, colour: Any, intervals: bool) -> None:
    x = points["time"] + shift * np.ptp(axes.get_xlim())
    if intervals:
        axes.vlines(x, points["lower"], points["upper"], colors=[colour], linewidth=0.8, clip_on=False)
    axes.scatter(x, points["risk"], 18, [colour], edgecolors="white", linewidths=0.5, clip_on=False, zorder=3)


@styled
def draw_risk(
    risks: pd.DataFrame,
    curves: pd.DataFrame,
    settings: Mapping[str, Any],
    event: str = "event",
    conf_int: bool = True,
    risk_table: Any = None,
    wording: Wording = DEFAULT_WORDING,
    smooth: pd.DataFrame | None = None,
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
        right=max(0.18, table.cell / 2 + 0.03),
    )
    drawn = incidence.RiskCurves.of(risks, curves, smooth, events, wording)
    with_intervals = drawn.lines if drawn.kind == "steps" else drawn.points
    top = scales.round_limits(
        0,
        *(rows["risk"] for rows in (*drawn.lines.values(), *drawn.points.values())),
        *(rows["upper"] for rows in with_intervals.values() if conf_int),
    )[1]
    for axes in panels:
        axes.set_xlim(times[0], times[-1])
        scales.linear(axes.xaxis, 6)
        scales.risk_y(axes, top)
    apart = min(_POINTS_APART, 4 * _POINTS_APART / len(labels))
    shifts = dict(zip(labels, apart * (np.arange(len(labels)) - (len(labels) - 1) / 2), strict=True))
    for (name, group), curve in drawn.lines.items():
        axes, colour = panels[events.index(name)], colours[group]
        if len(points := drawn.points[name, group]):
            _points(axes, points, shifts[group], colour, conf_int)
        if len(curve) and drawn.kind != "steps":
            axes.plot(curve["time"], curve["risk"], color=colour, label=labels[group], clip_on=False)
        elif len(curve):
            _step_line(axes, curve, colour, labels[group])
            if conf_int:
                _shade(
                    axes, curve["time"], [curve["lower"], curve["upper"]], [colour], steps=True, alpha=0.14
                )
    if table.blocks:
        table.draw(layout, panels, colours, wording)
    notes = [
        drawn.note(score_groups.estimator(risks), conf_int),
        "The number at risk can rise, because prevalent persons enter after their diagnosis."
        if table.blocks and settings.get("delayed_entry")
        else "",
        score_groups.sign_note(settings),
        incidence.missing_curves(risks, drawn.lines, wording),
        HIDDEN_NOTE if table.has_hidden else "",
    ]
    return layout.finish(notes)


def _stack(drawn: incidence.RiskCurves, group: int) -> pd.DataFrame:
    """Both risks of a group at the times of either curve, as far as both curves reach."""
    both = {name: drawn.lines[name, group].set_index("time")["risk"] for name in score_groups.RISK_COLUMN}
    frame = pd.DataFrame(both).sort_index()
    frame = frame.ffill() if drawn.kind == "steps" else frame.interpolate("index")
    return frame[frame.index <= np.min([risk.index.max() for risk in both.values()])]


@styled
def draw_stacked(
    risks: pd.DataFrame,
    curves: pd.DataFrame,
    settings: Mapping[str, Any],
    wording: Wording = DEFAULT_WORDING,
    smooth: pd.DataFrame | None = None,
) -> StyledFigure:
    """A panel per group, with the competing event stacked on T2."""
    if not score_groups.has_competing(risks):
        raise selection.needs_competing("A stacked figure")
    labels = score_groups.group_labels(risks)
    times = incidence.times_of(risks, curves, settings)
    drawn = incidence.RiskCurves.of(risks, curves, smooth, ["event", "competing"], wording)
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
                axes,
                stack.index,
                [np.zeros(len(stack)), stack["event"], stack.sum(axis=1)],
                [BLUE, ORANGE],
                steps=drawn.kind == "steps",
            )
        scales.linear(axes.xaxis, 6 if columns < 3 else 3)
        scales.risk_y(axes, top)
    layout.legend(
        [(Patch(color=BLUE), wording.event("event")), (Patch(color=ORANGE), wording.event("competing"))]
    )
    notes = [
        _STACKED_NOTES[drawn.kind],
        "The top of a stack is the risk of either event.",
        score_groups.sign_note(settings),
        incidence.missing_curves(risks, drawn.lines, wording),
    ]
    return layout.finish(notes)
