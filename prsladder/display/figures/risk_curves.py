"""Cumulative risk over time: curves with a table of the numbers at risk, and both events as a stack."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from prsladder import arguments
from prsladder.display import cells, score_groups, selection
from prsladder.display.figures import scales
from prsladder.display.figures.forest import HIDDEN_NOTE, hidden_box
from prsladder.display.figures.sheet import LEFT_AXIS, MARGIN, Sheet, StyledFigure
from prsladder.display.figures.style import (
    BLUE,
    COLUMN,
    COLUMN_AND_A_HALF,
    ORANGE,
    PAGE,
    SMALL,
    ordered_colours,
    styled,
    width_of,
)
from prsladder.display.look import DEFAULT_LOOK, Look
from prsladder.display.score_groups import RISK_COLUMN
from prsladder.errors import InputError, warn

_EVENT_COUNT = {"event": "n_events", "competing": "n_competing"}
_COUNTS = ("n_at_risk", "n_events", "n_competing", "n_censored")
_STEPS: dict[str, Any] = {"drawstyle": "steps-post", "clip_on": False}  # the last step is on the edge
_TABLE_ROW = 0.115
_ROUND_TIMES = (
    "Curves step at round times that each gather several events, not at the times of single persons."
)


def _steps(risks: pd.DataFrame, curves: pd.DataFrame, group: int, event: str) -> pd.DataFrame:
    """Time, risk, lower and upper at the corners of one group's curve; no row when it has no step."""
    column = RISK_COLUMN[event]

    def corners(frame: pd.DataFrame) -> pd.DataFrame:
        ends = {"risk": "", "lower": "_lower", "upper": "_upper"}
        values = {name: cells.values(frame, column + end) for name, end in ends.items()}
        return pd.DataFrame({"time": frame["time"].to_numpy(float)} | values)

    own = curves[(curves["group"] == group) & (curves["time"] <= risks["time"].max())]
    steps = corners(own[own["supported"].eq(True)] if "supported" in own else own).dropna(subset="risk")
    if steps.empty:
        return steps
    # The curve goes on to the last time with a risk. With no such event yet, the other event's risk will do.
    later = risks[(risks["group"] == group) & (risks["time"] > steps["time"].iloc[-1])]
    tail = corners(later)
    followed = ~np.isnan(cells.values(later, "risk")) | ~np.isnan(cells.values(later, "competing_risk"))
    tail.loc[followed & (cells.values(later, _EVENT_COUNT[event]) == 0), ["risk", "lower", "upper"]] = 0.0
    steps = pd.concat([steps, tail.dropna(subset="risk")], ignore_index=True)
    return steps if len(steps) > 1 else steps[:0]


def _without_curve(risks: pd.DataFrame, names: Sequence[str], look: Look) -> str:
    """Warn of the groups that have no curve, and return the sentence for the caption."""
    if not names:
        return ""
    who = "the cohort" if risks["group"].nunique() == 1 else score_groups.named_groups(names)
    cause = "too few persons are at risk at the first events"
    cause += ", or there are too few events to show" * (not look.stamp)
    warn(f"No curve for {who}: {cause}. Use fewer groups, or a positive `entry_lag` if few enter early.")
    return f"No curve for {who}: {cause}."


def _times(risks: pd.DataFrame, curves: pd.DataFrame, settings: Mapping[str, Any]) -> list[float]:
    """The origin, then the times of the result."""
    origin = settings.get("origin", curves["time"].min() if len(curves) else 0)
    return [float(origin), *sorted(risks["time"].unique())]


def _time_axis(axes: Axes, times: Sequence[float], ticks: int) -> None:
    axes.set_xlim(times[0], times[-1])
    scales.linear(axes.xaxis, ticks)


def _table_rows(risk_table: Any, events: list[str], competing: bool) -> list[str]:
    if risk_table is None:
        return ["n_at_risk", *(_EVENT_COUNT[event] for event in events)]
    names = [arguments.choice("risk_table", name, _COUNTS) for name in arguments.listed(risk_table)]
    if len(set(names)) < len(names):
        raise InputError(f"`risk_table` must name each row once, not {names}.")
    if "n_competing" in names and not competing:
        raise selection.needs_competing("The row 'n_competing' of `risk_table`")
    return names


def _counts(risks: pd.DataFrame, curves: pd.DataFrame, group: int, name: str, origin: float) -> list[str]:
    """One row of the risk table, from the origin on."""
    start = selection.near(curves[curves["group"] == group], "time", origin)
    at_origin = cells.count(start, name)[0].text if name in start and len(start) else cells.MISSING
    later = cells.count(risks[risks["group"] == group].sort_values("time"), name)
    return [at_origin if name == "n_at_risk" else "0", *(cell.text for cell in later)]


def _spaced(times: Sequence[float], inches: float, least: float) -> list[int]:
    """The places of the times whose columns do not overprint: the ends, then what fits between them."""
    x = (np.asarray(times) - times[0]) / (times[-1] - times[0]) * inches
    kept = [0]
    for i in range(1, len(x) - 1):
        if min(x[i] - x[kept[-1]], x[-1] - x[i]) >= least:
            kept.append(i)
    return [*kept, len(x) - 1]


def _table_title(name: str, look: Look) -> str:
    if name in ("n_at_risk", "n_censored"):
        return "At risk" if name == "n_at_risk" else "Censored"
    if name == "n_competing" and "competing" not in (look.event_labels or {}):
        return "Competing events"
    return f"{look.event('event' if name == 'n_events' else 'competing')} events"


@styled()
def draw_risk(
    risks: pd.DataFrame,
    curves: pd.DataFrame,
    settings: Mapping[str, Any],
    event: str = "event",
    conf_int: bool = True,
    risk_table: Any = None,
    look: Look = DEFAULT_LOOK,
) -> StyledFigure:
    """A curve per group and a panel per event, above a table of counts at the times of `risks`."""
    competing = score_groups.has_competing(risks)
    events = selection.events(event, competing)
    conf_int = selection.flag("conf_int", conf_int)
    labels = score_groups.group_labels(risks)
    colours = dict(zip(labels, ordered_colours(len(labels)), strict=True))
    times = _times(risks, curves, settings)
    table = {
        name: {group: _counts(risks, curves, group, name, times[0]) for group in reversed(labels)}
        for name in _table_rows(risk_table, events, competing)
    }
    texts = [text for rows in table.values() for row in rows.values() for text in row]
    cell = max((width_of(text, SMALL) for text in texts), default=0) + 0.06
    left = (
        max(LEFT_AXIS, 0.3 + max(width_of(label, SMALL) for label in labels.values()) + cell / 2)
        if table
        else LEFT_AXIS
    )

    sheet = Sheet(PAGE if len(events) > 1 else COLUMN_AND_A_HALF if table else COLUMN, stamp=look.stamp)
    if len(labels) > 1:
        entries = [(Line2D([], [], color=colours[g]), labels[g]) for g in reversed(labels)]
        sheet.legend(entries, score_groups.group_title(settings, look))
    both = len(events) > 1
    panels = sheet.grid(
        [look.event(name) * both for name in events],
        len(events),
        0.75 if both or not table else 0.58,
        look.since_t1(),
        f"{'Cumulative incidence' if both else score_groups.risk_name(risks, events[0], look)} (%)",
        left,
        gap=max(0.25, cell + 0.08),
        right=max(0.14, cell / 2 + 0.03),
    )
    steps = {(name, group): _steps(risks, curves, group, name) for name in events for group in labels}
    top = scales.round_limits(0, *(s[["risk", "upper"] if conf_int else "risk"] for s in steps.values()))[1]
    for axes, name in zip(panels, events, strict=True):
        for group, colour in colours.items():
            if len(s := steps[name, group]):
                if conf_int:
                    axes.fill_between(
                        s["time"], s["lower"], s["upper"], step="post", color=colour, alpha=0.14, lw=0
                    )
                axes.plot(s["time"], s["risk"], color=colour, label=labels[group], **_STEPS)
        _time_axis(axes, times, 6)
        scales.risk_y(axes, top)

    shown = _spaced(times, sheet.extent(panels[0])[1], cell)
    if table:
        for axes in panels:
            axes.set_xticks([times[i] for i in shown], [f"{times[i]:g}" for i in shown])
    for name, rows in table.items():
        sheet.paragraph(_table_title(name, look))
        sheet.y -= 0.05
        for group, row in rows.items():
            middle = sheet.y + _TABLE_ROW / 2
            if len(labels) > 1:
                sheet.text(MARGIN + 0.04, middle, "■", SMALL, color=colours[group], va="center_baseline")
                sheet.text(MARGIN + 0.16, middle, labels[group], SMALL, va="center_baseline")
            for start, inches in map(sheet.extent, panels):
                for i in shown:
                    x = start + inches * (times[i] - times[0]) / (times[-1] - times[0])
                    sheet.text(
                        x, middle, row[i], SMALL, ha="center", va="center_baseline", **hidden_box(row[i])
                    )
            sheet.y += _TABLE_ROW
        sheet.y += 0.06
    notes = [
        f"{score_groups.estimator(risks)} estimates{' with pointwise 95% bands' * conf_int}.",
        _ROUND_TIMES * (not look.stamp),
        "The number at risk can rise, because prevalent persons enter after their diagnosis."
        * bool(table and settings.get("delayed_entry")),
        score_groups.sign_note(settings),
        _without_curve(risks, [labels[group] for (_, group), s in steps.items() if s.empty], look),
        HIDDEN_NOTE * any(map(hidden_box, texts)),
    ]
    return sheet.finish(notes, look.caption)


def _stack(risks: pd.DataFrame, curves: pd.DataFrame, group: int) -> pd.DataFrame:
    """Both risks of a group at the times of either curve, as far as both curves reach."""
    both = {name: _steps(risks, curves, group, name).set_index("time")["risk"] for name in RISK_COLUMN}
    frame = pd.DataFrame(both).sort_index().ffill()
    return frame[frame.index <= np.min([risk.index.max() for risk in both.values()])]


@styled()
def draw_stacked(
    risks: pd.DataFrame, curves: pd.DataFrame, settings: Mapping[str, Any], look: Look = DEFAULT_LOOK
) -> StyledFigure:
    """A panel per group, with the competing event stacked on T2."""
    if not score_groups.has_competing(risks):
        raise selection.needs_competing("A stacked figure")
    labels = score_groups.group_labels(risks)
    stacks = {group: _stack(risks, curves, group) for group in labels}
    top = scales.round_limits(0, *(stack.sum(axis=1) for stack in stacks.values()))[1]
    columns = len(labels) if len(labels) <= 5 else 5 if len(labels) > 8 else (len(labels) + 1) // 2
    width = {1: COLUMN, 2: COLUMN_AND_A_HALF}.get(columns, PAGE)
    sheet = Sheet(width, score_groups.group_title(settings, look), look.stamp)
    aspect = 0.75 if columns < 3 else 0.27 * columns
    panels = sheet.grid(list(labels.values()), columns, aspect, look.since_t1(), "Cumulative incidence (%)")
    for axes, stack in zip(panels, stacks.values(), strict=True):
        if len(stack):
            area = {"step": "post", "linewidth": 0}
            axes.fill_between(stack.index, 0, stack["event"], color=BLUE, **area)
            axes.fill_between(stack.index, stack["event"], stack.sum(axis=1), color=ORANGE, **area)
            axes.plot(stack.index, stack.sum(axis=1), color=ORANGE, **_STEPS)
            axes.plot(stack.index, stack["event"], color=BLUE, **_STEPS)
        _time_axis(axes, _times(risks, curves, settings), 6 if columns < 3 else 3)
        scales.risk_y(axes, top)
    sheet.legend([(Patch(color=BLUE), look.event("event")), (Patch(color=ORANGE), look.event("competing"))])
    notes = [
        "Aalen–Johansen estimates. The top of a stack is the risk of either event.",
        _ROUND_TIMES * (not look.stamp),
        score_groups.sign_note(settings),
        _without_curve(risks, [labels[group] for group, stack in stacks.items() if stack.empty], look),
    ]
    return sheet.finish(notes, look.caption)
