"""The corners of a group's risk curve, and the wording that the figures of such curves share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsladder.display import cells, score_groups
from prsladder.display.wording import Wording
from prsladder.errors import warn

EVENT_COUNT = {"event": "n_events", "competing": "n_competing"}
ROUND_TIMES = (
    "To protect persons, curves step only at round times, several events apart: they give the estimate at "
    "each step, and lag behind it in between."
)
Corners = Mapping[tuple[str, int], pd.DataFrame]  # by event and group


def corners(risks: pd.DataFrame, curves: pd.DataFrame, group: int, event: str) -> pd.DataFrame:
    """Time, risk, lower and upper along one group's curve; no row when it has only its origin."""
    column = score_groups.RISK_COLUMN[event]

    def read(frame: pd.DataFrame) -> pd.DataFrame:
        ends = {"risk": "", "lower": "_lower", "upper": "_upper"}
        values = {name: cells.values(frame, column + end) for name, end in ends.items()}
        return pd.DataFrame({"time": frame["time"].to_numpy(float)} | values)

    own = curves[(curves["group"] == group) & (curves["time"] <= risks["time"].max())]
    known = read(own[own["supported"].eq(True)]).dropna(subset="risk")
    if known.empty:
        return known
    # The curve goes on, flat, to the last time with the same risk. A group that has had no such event has
    # no risk in the table, but its risk of the other event shows that it was followed that long.
    later = risks[(risks["group"] == group) & (risks["time"] > known["time"].iloc[-1])]
    tail = read(later)
    followed = ~np.isnan(cells.values(later, "risk")) | ~np.isnan(cells.values(later, "competing_risk"))
    tail.loc[followed & (cells.values(later, EVENT_COUNT[event]) == 0), ["risk", "lower", "upper"]] = 0.0
    flat = np.isclose(tail["risk"], known["risk"].iloc[-1], rtol=1e-9)
    known = pd.concat([known, tail[flat]], ignore_index=True)
    return known if len(known) > 1 else known[:0]


def all_corners(risks: pd.DataFrame, curves: pd.DataFrame, events: Sequence[str]) -> Corners:
    return {(e, group): corners(risks, curves, group, e) for e in events for group in risks["group"].unique()}


def times_of(risks: pd.DataFrame, curves: pd.DataFrame, settings: Mapping[str, Any]) -> list[float]:
    """The origin, then the times of the result."""
    origin = settings.get("origin", curves["time"].min() if len(curves) else 0)
    return [float(origin), *sorted(risks["time"].unique())]


def missing_curves(risks: pd.DataFrame, drawn: Corners, wording: Wording) -> str:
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
