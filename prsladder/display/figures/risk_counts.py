"""The table of counts under risk curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from prsladder import arguments
from prsladder.display import cells, score_groups, selection
from prsladder.display.figures.forest import hidden_box
from prsladder.display.figures.incidence import EVENT_COUNT
from prsladder.display.figures.layout import MARGIN, FigureLayout
from prsladder.display.figures.style import SMALL, width_of
from prsladder.display.table import HIDDEN
from prsladder.display.wording import Wording
from prsladder.errors import InputError

_ROW = 0.115
_TEXT: dict[str, Any] = {"size": SMALL, "va": "center_baseline"}


def counts_to_show(risk_table: Any, events: list[str], competing: bool) -> list[str]:
    if risk_table is None:
        return ["n_at_risk", *(EVENT_COUNT[event] for event in events)]
    names = [arguments.choice("risk_table", n, score_groups.COUNTS) for n in arguments.listed(risk_table)]
    if len(set(names)) < len(names):
        raise InputError(f"`risk_table` must name each row once, not {names}.")
    if "n_competing" in names and not competing:
        raise selection.needs_competing("The row 'n_competing' of `risk_table`")
    return names


def _title(name: str, wording: Wording) -> str:
    if name in ("n_at_risk", "n_censored"):
        return "At risk" if name == "n_at_risk" else "Censored"
    if name == "n_competing" and "competing" not in (wording.event_labels or {}):
        return "Competing events"
    event = wording.event("event" if name == "n_events" else "competing")
    return f"{event}s" if event.endswith(" event") else f"{event} events"


class RiskCounts:
    """A block per count, with the highest group first, and a column at each of `times` from the origin on."""

    def __init__(
        self, risks: pd.DataFrame, curves: pd.DataFrame, names: Sequence[str], times: Sequence[float]
    ) -> None:
        self.labels, self.times = score_groups.group_labels(risks), times
        origins = selection.near(curves, "time", times[0]).drop_duplicates("group")
        at_origin = dict(zip(origins["group"], cells.count(origins, "n_at_risk"), strict=True))
        self.blocks: dict[str, dict[int, list[str]]] = {name: {} for name in names}
        for name, block in self.blocks.items():
            for group in reversed(self.labels):
                first = at_origin[group].text if group in at_origin else cells.MISSING
                later = cells.count(risks[risks["group"] == group], name)
                block[group] = [first if name == "n_at_risk" else "0", *(cell.text for cell in later)]
        texts = {text for block in self.blocks.values() for row in block.values() for text in row}
        self.has_hidden = HIDDEN.text in texts
        self.cell = max((width_of(text, SMALL) for text in texts), default=0) + 0.06
        names_width = max(width_of(label, SMALL) for label in self.labels.values()) + 0.2
        self.left = (0.1 + names_width * (len(self.labels) > 1) + self.cell / 2) if names else 0.0

    def _columns(self, inches: float) -> dict[int, float]:
        """The place and offset of each time that has room: the two ends, and what fits between them."""
        start, end = self.times[0], self.times[-1]
        kept = {0: 0.0}
        for i, time in enumerate(self.times[1:], 1):
            offset = inches * (time - start) / (end - start)
            if time == end or min(offset - max(kept.values()), inches - offset) >= self.cell:
                kept[i] = offset
        return kept

    def draw(
        self, layout: FigureLayout, panels: Sequence[Axes], colours: Mapping[int, Any], wording: Wording
    ) -> None:
        columns = self._columns(layout.extent(panels[0])[1])
        for axes in panels:
            axes.set_xticks([self.times[i] for i in columns], [f"{self.times[i]:g}" for i in columns])
        for name, block in self.blocks.items():
            layout.paragraph(_title(name, wording))
            layout.y -= 0.05
            for group, row in block.items():
                y = layout.y + _ROW / 2
                if len(block) > 1:
                    layout.swatch(MARGIN + 0.08, y, colours[group])
                    layout.text(MARGIN + 0.16, y, self.labels[group], **_TEXT)
                for left, _ in map(layout.extent, panels):
                    for i, offset in columns.items():
                        layout.text(left + offset, y, row[i], ha="center", **_TEXT, **hidden_box(row[i]))
                layout.y += _ROW
            layout.y += 0.07
