"""The points along a group's risk curve, and the notes that the figures of such curves share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from prsladder.display import cells, score_groups
from prsladder.display.wording import Wording
from prsladder.errors import warn

EVENT_COUNT = {"event": "n_events", "competing": "n_competing"}
_HALF_A_DIGIT = 0.0005
ByGroup = Mapping[tuple[str, int], pd.DataFrame]  # time, risk, lower and upper, by event and group


@dataclass(frozen=True)
class RiskCurves:
    """`kind` is "steps" without disclosure control, "smooth" for a model's curves, and else "joined" points."""

    kind: Literal["steps", "smooth", "joined"]
    lines: ByGroup
    points: ByGroup

    @classmethod
    def of(
        cls,
        risks: pd.DataFrame,
        curves: pd.DataFrame,
        smooth: pd.DataFrame | None,
        events: Sequence[str],
        wording: Wording,
    ) -> "RiskCurves":
        keys = [(event, group) for event in events for group in risks["group"].unique()]

        def shown(frame: pd.DataFrame) -> ByGroup:
            return {(e, g): _read(frame[frame["group"] == g], e).dropna(subset="risk") for e, g in keys}

        points = shown(risks)
        if smooth is not None and len(smooth) and any(map(len, (lines := shown(smooth)).values())):
            return cls("smooth", {key: _evened(line) for key, line in lines.items()}, points)
        steps = {(event, group): _steps(risks, curves, group, event) for event, group in keys}
        if wording.stamp and smooth is None:
            return cls("steps", steps, {key: rows[:0] for key, rows in points.items()})
        return cls("joined", {key: _joined(steps[key], points[key]) for key in keys}, points)

    def note(self, estimator: str, intervals: bool) -> str:
        if self.kind == "steps":
            return f"{estimator} estimates{' with pointwise 95% bands' if intervals else ''}."
        points = f"Points are {estimator} estimates{' with 95% intervals' if intervals else ''}."
        if self.kind == "smooth":
            return f"{points} Curves are from a smooth model of the hazard, and follow no single event."
        return f"{points} Straight lines join the times at which disclosure control shows an estimate."


def _read(frame: pd.DataFrame, event: str) -> pd.DataFrame:
    ends = {"risk": "", "lower": "_lower", "upper": "_upper"}
    values = {name: cells.values(frame, score_groups.RISK_COLUMN[event] + end) for name, end in ends.items()}
    return pd.DataFrame({"time": frame["time"].to_numpy(float)} | values)


def _evened(line: pd.DataFrame) -> pd.DataFrame:
    """From 10% on, a risk's three digits leave kinks in a curve. Each point goes halfway to its neighbours' chord."""
    time, risk = line["time"].to_numpy(), line["risk"].to_numpy(copy=True)
    chord = risk[:-2] + (risk[2:] - risk[:-2]) * (time[1:-1] - time[:-2]) / (time[2:] - time[:-2])
    risk[1:-1] += np.clip((chord - risk[1:-1]) / 2, -_HALF_A_DIGIT, _HALF_A_DIGIT) * (risk[1:-1] >= 0.1)
    return line.assign(risk=risk)


def _joined(steps: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    if steps.empty:
        return steps
    return pd.concat([steps, points]).drop_duplicates("time").sort_values("time", ignore_index=True)


def _steps(risks: pd.DataFrame, curves: pd.DataFrame, group: int, event: str) -> pd.DataFrame:
    """The steps of one group's observed curve; no row when it has only its origin."""
    own = curves[(curves["group"] == group) & (curves["time"] <= risks["time"].max())]
    known = _read(own[own["supported"].eq(True)], event).dropna(subset="risk")
    if known.empty:
        return known
    # The curve goes on, flat, to the last time with the same risk. A group that has had no such event has
    # no risk in the table, but its risk of the other event shows that it was followed that long.
    later = risks[(risks["group"] == group) & (risks["time"] > known["time"].iloc[-1])]
    tail = _read(later, event)
    followed = ~np.isnan(cells.values(later, "risk")) | ~np.isnan(cells.values(later, "competing_risk"))
    tail.loc[followed & (cells.values(later, EVENT_COUNT[event]) == 0), ["risk", "lower", "upper"]] = 0.0
    flat = np.isclose(tail["risk"], known["risk"].iloc[-1], rtol=1e-9)
    known = pd.concat([known, tail[flat]], ignore_index=True)
    return known if len(known) > 1 else known[:0]


def times_of(risks: pd.DataFrame, curves: pd.DataFrame, settings: Mapping[str, Any]) -> list[float]:
    """The origin, then the times of the result."""
    origin = settings.get("origin", curves["time"].min() if len(curves) else 0)
    return [float(origin), *sorted(risks["time"].unique())]


def missing_curves(risks: pd.DataFrame, drawn: ByGroup, wording: Wording) -> str:
    """Warn of the groups that have no curve, and return the sentence for the caption."""
    labels = score_groups.group_labels(risks)
    lacking: dict[str, list[str]] = {}
    for (event, group), curve in drawn.items():
        if curve.empty:
            lacking.setdefault(event, []).append(labels[group])
    if not lacking:
        return ""
    which = ", nor ".join(
        f"of {wording.event(event, in_phrase=True)}"
        + (f" for {score_groups.named_groups(names)}" if len(labels) > 1 else "")
        for event, names in lacking.items()
    )
    note = f"No curve {which}: too few persons are at risk at the first events"
    note += "." if wording.stamp else ", or there are too few events to show."
    warn(f"{note} Use fewer groups, or a positive `entry_lag` if few persons enter early.")
    return note
