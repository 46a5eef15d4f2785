"""The names, units and markings that tables and figures share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from prsladder.disclosure.policy import resolve_policy
from prsladder.display.table import plain
from prsladder.specification import split_name

STAMP = resolve_policy("off").stamp
_EVENTS = {"event": ("T2", "T2"), "competing": ("Competing event", "the competing event")}


@dataclass(frozen=True)
class Wording:
    """How a table or figure names variables, models, events and times.

    `stamp` marks it as made without disclosure control. `caption` draws a figure's notes inside it; a report
    prints them in its own caption instead. `full_width` widens a figure from a journal's column to the page.
    """

    stamp: bool = False
    caption: bool = True
    full_width: bool = False
    time_unit: str | None = None
    origin: str = "entry"  # what the horizons count from
    event_labels: Mapping[str, str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)

    def name(self, name: Any) -> str:
        return plain(self.labels.get(name, name))

    def score(self, name: str) -> str:
        """A score within a phrase."""
        return self.name(name)

    def model(self, model: str) -> str:
        """A model's name, in the labels of its blocks if any has one."""
        blocks = split_name(model)
        labelled = any(block in self.labels for block in blocks)
        return " + ".join(map(self.name, blocks)) if labelled else self.name(model)

    def event(self, event: str, in_phrase: bool = False) -> str:
        return plain((self.event_labels or {}).get(event) or _EVENTS[event][in_phrase])

    def time(self, time: float) -> str:
        """A time as in "risk at 10 years", or "risk at time 10" when the unit is unknown."""
        if not self.time_unit:
            return f"time {time:g}"
        if self.time_unit == "years" and 1 < (days := time * 365.25) < 366 and abs(days - round(days)) < 1e-9:
            return f"{days:.0f} days"  # a lag that the plan gave in days
        return f"{time:g} {plain(self.time_unit).removesuffix('s' if time == 1 else '')}"

    def since_t1(self) -> str:
        return "Time since first diagnosis" + (f" ({plain(self.time_unit)})" if self.time_unit else "")


DEFAULT_WORDING = Wording()


def wording_for(
    disclosure: Any, event_labels: Mapping[str, str] | None = None, labels: Mapping[str, str] | None = None
) -> Wording:
    """The wording of a table or figure made from Python under the user's `disclosure`."""
    return Wording(
        stamp=not resolve_policy(disclosure).enabled, event_labels=event_labels, labels=labels or {}
    )
