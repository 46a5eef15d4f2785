"""A release folder as the sections read it: rows that may be absent or hidden, and names fit for a reader."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from prsladder.display import cells
from prsladder.display.wording import Wording
from prsladder.report.exhibits import FigureExhibit
from prsladder.study.release.folder import Release

_DEFAULT_EVENTS = {"event": "Second event", "competing": "Competing event"}

_DRAWN_COLUMNS = ["model", "horizon", "evaluation", "group", "threshold"]


class Row:
    """One row of a result. A value that is hidden, not estimable or of an absent row reads as missing."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, column: str) -> Any:
        value = self._values.get(column)
        return math.nan if pd.isna(value) else value

    def has(self, *columns: str) -> bool:
        return not any(pd.isna(self[column]) for column in columns)

    def why_not(self, column: str) -> str:
        """The end of a sentence on a value that is missing."""
        hidden = column in str(self["suppressed"]).split(";")
        return "is hidden by disclosure control" if hidden else "could not be estimated"

    def count(self, column: str) -> str:
        return cells.format_count(self[column])

    def number(self, column: str, digits: int = 2, signed: bool = False) -> str:
        return cells.format_number(self[column], digits, signed)

    def percent(self, column: str, digits: int = 1) -> str:
        return cells.format_percent(self[column], digits)

    def p(self, column: str = "p_value") -> str:
        """'p = 0.03' or 'p < 0.001', never broken over two lines."""
        text = cells.format_p(self[column])
        return "\u00a0".join(["p", text[0], text[1:]] if text[0] in "<>" else ["p", "=", text])

    def estimate(self, column: str, digits: int = 2, percent: bool = False, signed: bool = False) -> str:
        """'1.25 (95% CI 1.10 to 1.42)', or the estimate alone."""
        show = partial(cells.format_percent if percent else cells.format_number, digits=digits, signed=signed)
        limits = f"{column}_lower", f"{column}_upper"
        interval = f" (95%\u00a0CI {show(self[limits[0]])} to {show(self[limits[1]])})"
        return show(self[column]) + interval * self.has(*limits)


def each_row(frame: pd.DataFrame) -> list[Row]:
    return [Row(values) for values in frame.to_dict("records")]


@dataclass(frozen=True)
class _ReportWording(Wording):
    """Names for models and events that tables, figures and sentences all use."""

    full_model: str = ""

    def model(self, model: str) -> str:
        if model == "base":
            return "Base"
        if model == self.full_model and model.count("+") > 1:
            return "All scores"
        return " + ".join(map(self.name, model.split("+")))

    def event(self, event: str, in_phrase: bool = False) -> str:
        label = super().event(event)
        return f"the {label.lower()}" if in_phrase and label == _DEFAULT_EVENTS[event] else label


class Findings:
    def __init__(self, release: Release) -> None:
        self.manifest = manifest = release.manifest
        self.results = release.results
        self.policy = release.policy
        self.kind: str = manifest["kind"]
        self.plan: dict[str, Any] = manifest["plan"]
        self.facts: dict[str, Any] = manifest.get("facts") or {}
        self.reporting: dict[str, Any] = manifest.get("reporting") or {}
        self.labels: dict[str, str] = manifest.get("labels") or {}
        self.event_labels: dict[str, str] = (
            _DEFAULT_EVENTS | (manifest.get("event_labels") or {}) | (self.facts.get("event_labels") or {})
        )
        self.unit: str = self.plan["time_unit"]
        self.scores: list[str] = self.stated("scores")
        self.covariates: list[str] = [*self.plan["covariates"], *self.plan["local_covariates"]]
        self.competing: bool = self.stated("competing")
        self.full_model = "+".join(self.scores)
        self.models: list[str] = self.facts.get("models") or []
        self.main_models: list[str] = self.facts.get("main_models") or []
        self.horizons: list[float] = self.stated("horizons") or []
        self.evaluation: str = self.facts.get("evaluation") or ""
        self.wording = _ReportWording(
            stamp=not self.policy.enabled,
            caption=False,
            time_unit=self.unit,
            event_labels=self.event_labels,
            labels=self.labels,
            full_model=self.full_model,
        )

    def stated(self, name: str) -> Any:
        """What was run where the analysis records it, and else what the plan says."""
        return self.facts[name] if name in self.facts else self.plan.get(name)

    def rows(self, name: str, **where: Any) -> pd.DataFrame:
        """The rows of a result that have the given values, or one of a list. An absent result has none."""
        frame = self.results.get(name)
        if frame is None:
            return pd.DataFrame()
        for column, wanted in where.items():
            frame = frame[frame[column].isin(wanted if isinstance(wanted, list) else [wanted])]
        return frame.reset_index(drop=True)

    def drawn_rows(self, name: str, **where: Any) -> pd.DataFrame:
        """Rows for a figure that goes ahead without them, and so needs their columns even if they are absent."""
        return self.rows(name, **where) if name in self.results else pd.DataFrame(columns=_DRAWN_COLUMNS)

    def row(self, name: str, **where: Any) -> Row:
        return next(iter(each_row(self.rows(name, **where))), Row({}))

    def shows(self, name: str, column: str, **where: Any) -> bool:
        """Whether a result has any value in a column: without one there is nothing to draw."""
        return not pd.isna(cells.values(self.rows(name, **where), column)).all()

    def omitted(self, part: str) -> str:
        """The analysis's own sentence on why a part is absent, or nothing."""
        return (self.facts.get("omitted") or {}).get(part, "")

    def why_unassessed(self) -> str:
        reasons = map(self.omitted, ("competing_coefficients", "risk_design", "assessment"))
        return f"The predicted risks were not assessed. {next(filter(None, reasons), '')}"

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def score(self, name: str, opening: bool = False) -> str:
        """A score within a sentence, or opening one: its label, or else 'the onset score'."""
        return self.labels.get(name) or f"{'The' if opening else 'the'} {name} score"

    def model_label(self, model: str) -> str:
        return self.wording.model(model)

    def model_labels(self, models: Iterable[str]) -> list[str]:
        return [self.model_label(model) for model in models]

    def without(self, score: str) -> str:
        """The model that has every score but this one."""
        return "+".join(other for other in self.scores if other != score) or "base"

    def main_pairs(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The pairs to lead with: those named in the plan, and what each score adds first and last."""
        if frame.empty:
            return frame
        wanted = {tuple(pair) for pair in self.stated("pairs") or []} | {(self.full_model, "base")}
        wanted |= {pair for s in self.scores for pair in [(s, "base"), (self.full_model, self.without(s))]}
        kept = [pair in wanted for pair in zip(frame["full"], frame["reduced"], strict=True)]
        return frame[kept].reset_index(drop=True)

    def event(self, role: str = "event") -> str:
        """An event's name within a sentence."""
        return self.wording.event(role, in_phrase=True)

    def span(self, time: float) -> str:
        """'5 years', never broken over two lines."""
        return self.wording.time(time).replace(" ", "\u00a0", 1)

    def spans(self, times: Iterable[float], after: str = "entry") -> list[str]:
        return [f"{self.span(time)} after {after}" for time in times]

    def score_id(self, score: str) -> str:
        """A score's part in a file name. Its number keeps apart names that differ only in other signs."""
        words = re.findall("[a-z0-9]+", score.lower())
        return "-".join([str(self.scores.index(score) + 1), *words])[:24].rstrip("-")

    def figure(
        self, id: str, caption: str, draw: Callable[..., Any], *given: Any, **options: Any
    ) -> FigureExhibit:
        return FigureExhibit(id, caption, partial(draw, *given, wording=self.wording, **options))


def time_id(time: float) -> str:
    return re.sub("[^0-9]", "_", f"{time:g}")


def percentile(probability: float) -> str:
    """'10th', '97.5th', '1st'."""
    number = f"{100 * probability:g}"
    regular = number[-2:] not in ("11", "12", "13") and "." not in number
    return number + ({"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th") if regular else "th")


def share(probability: float) -> str:
    """'5%', '2.5%'."""
    return f"{round(100 * probability, 6):g}%"
