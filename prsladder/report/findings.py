"""A release folder as the sections read it: rows that may be absent or hidden, and names fit for a reader."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.display import cells
from prsladder.display.table import plain
from prsladder.display.wording import Wording
from prsladder.errors import InputError
from prsladder.phrases import mid_sentence, score_heading, score_in_words
from prsladder.report.exhibits import FigureExhibit
from prsladder.report.prose import plural
from prsladder.specification import LadderSpec, blocks_of, split_name
from prsladder.study.plan.ladder_keys import band_name, planned_ladder
from prsladder.study.plan.mapping import DAYS_A_YEAR
from prsladder.study.release.facts import Facts
from prsladder.study.release.folder import REMEDY, Release

T = TypeVar("T")
_DEFAULT_EVENTS = {"event": "Second event", "competing": "Competing event"}


class ResultRow:
    """One row of a result. A value that is hidden, not estimable or of an absent row reads as missing."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    def __getitem__(self, column: str) -> Any:
        value = self.values.get(column)
        return math.nan if pd.isna(value) else value

    def has(self, *columns: str) -> bool:
        return not any(pd.isna(self[column]) for column in columns)

    def why_not(self, column: str) -> str:
        """The end of a sentence on a value that is missing."""
        hidden = column in str(self["suppressed"]).split(";")
        return "is hidden by disclosure control" if hidden else "could not be estimated"

    def count(self, column: str) -> str:
        rounded = column in str(self["rounded"]).split(";")
        return (cells.APPROXIMATELY if rounded else "") + cells.format_count(self[column])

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
        return show(self[column]) + (interval if self.has(*limits) else "")


def each_row(frame: pd.DataFrame) -> list[ResultRow]:
    return [
        ResultRow(dict(zip(frame.columns, values, strict=True))) for values in frame.to_numpy(object).tolist()
    ]


@dataclass(frozen=True)
class _ReportWording(Wording):
    """Names for models and events that tables, figures and sentences all use."""

    spec: LadderSpec = field(kw_only=True)

    def model(self, model: str) -> str:
        if model == self.spec.base.name:
            return "Base"
        if model == self.spec.full.name and len(self.spec.blocks) > 2:
            return "All scores" if len(self.spec.scores) == len(self.spec.blocks) else "Full model"
        return " + ".join(self.name(name).removesuffix(" score") for name in split_name(model))

    def score(self, name: str) -> str:
        return plain(score_in_words(name, self.labels))

    def event(self, event: str, in_phrase: bool = False) -> str:
        label = super().event(event)
        if not in_phrase:
            return label
        return f"the {label.lower()}" if label == _DEFAULT_EVENTS[event] else mid_sentence(label)


def _planned_facts(plan: Mapping[str, Any]) -> Facts:
    """A pooled release records no run of its own, so its facts are those of the plan that the sites shared."""
    spec = planned_ladder(plan["ladder"], plan["scores"], plan["pairs"])
    pairs = [(spec.parse(full).name, spec.parse(reduced).name) for full, reduced in plan["pairs"] or []]
    return Facts(
        blocks=spec.covariate_blocks,
        models=spec.names,
        main_models=spec.main_names([model for pair in pairs for model in pair]),
        pairs=pairs,
        delayed_entry=plan["index"] == "recruitment" and plan["prevalent"] == "keep",
        spline_df=plan["ladder"]["spline_df"] or {},
        **{key: plan[key] for key in ("scores", "signs", "competing", "index", "horizons", "thresholds")},
    )


def _with_bands(labels: dict[str, str], plan: Mapping[str, Any]) -> dict[str, str]:
    """The bands of a number go by its label."""
    known = {"age_t1": "Age at diagnosis"} | labels
    return {band_name(name): known.get(name, name) for name in plan.get("bands", {})} | labels


def recorded(fact: T | None) -> T:
    """A fact that the analysis always records beside the results in hand."""
    if fact is None:
        raise InputError(f"The release's manifest lacks a fact that its results need. {REMEDY}")
    return fact


class Findings:
    def __init__(self, release: Release) -> None:
        self.manifest = manifest = release.manifest
        self.results = release.results
        self.policy = release.policy
        self.kind: str = manifest["kind"]
        self.plan: dict[str, Any] = manifest["plan"]
        self.facts = facts = release.facts if release.facts.models else _planned_facts(self.plan)
        self.reporting: dict[str, Any] = manifest.get("reporting") or {}
        self.labels: dict[str, str] = _with_bands(manifest.get("labels") or {}, self.plan)
        self.event_labels: dict[str, str] = (
            _DEFAULT_EVENTS | (manifest.get("event_labels") or {}) | facts.event_labels
        )
        self.unit: str = self.plan["time_unit"]
        self.covariates: list[str] = [*self.plan["covariates"], *self.plan["local_covariates"]]
        self.spec = LadderSpec.of_names(blocks_of(facts.scores, facts.blocks), facts.models)
        self.base_covariates = [name for name in self.covariates if name not in self.spec.full.variables]
        self.base_model, self.full_model = self.spec.base.name, self.spec.full.name
        self.scores, self.models, self.main_models = facts.scores, facts.models, facts.main_models
        self.competing, self.horizons = facts.competing, facts.horizons
        self.evaluation = facts.evaluation or ""
        self.wording = _ReportWording(
            stamp=not self.policy.enabled,
            caption=False,
            full_width=True,
            time_unit=self.unit,
            origin=self.origin,
            event_labels=self.event_labels,
            labels=self.labels,
            spec=self.spec,
        )

    def rows(self, name: str, **where: Any) -> pd.DataFrame:
        """The rows of a result that have the given values, or one of a list. An absent result has none."""
        frame = self.results.get(name)
        if frame is None:
            return pd.DataFrame()
        chosen = np.ones(len(frame), bool)
        for column, wanted in where.items():
            chosen &= frame[column].isin(wanted if isinstance(wanted, list) else [wanted]).to_numpy(bool)
        return frame[chosen].reset_index(drop=True)

    def figure_rows(self, name: str, **where: Any) -> pd.DataFrame:
        """As `rows`, but an absent result keeps its columns, so that a figure can be drawn without it."""
        return (
            self.rows(name, **where)
            if name in self.results
            else pd.DataFrame(columns=tables.declared(name).column_names)
        )

    def row(self, name: str, **where: Any) -> ResultRow:
        return next(iter(each_row(self.rows(name, **where)[:1])), ResultRow({}))

    def shows(self, name: str, column: str, **where: Any) -> bool:
        """Whether a result has any value in a column: without one there is nothing to draw."""
        return not pd.isna(cells.values(self.rows(name, **where), column)).all()

    def omitted(self, part: str) -> str:
        """The analysis's own sentence on why a part is absent, or nothing."""
        return self.facts.omitted.get(part, "")

    @property
    def compared_in_figures(self) -> list[str]:
        """The models that share one panel: more than four curves are hard to tell apart."""
        return self.main_models if len(self.main_models) <= 4 else [self.base_model, self.full_model]

    def why_unassessed(self) -> str:
        if "performance" in self.facts.parts_not_asked:
            return "The plan did not ask for predicted risks to be assessed."
        reasons = map(self.omitted, ("competing_coefficients", "risk_design", "assessment"))
        return f"The predicted risks were not assessed. {next(filter(None, reasons), '')}"

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def in_words(self, name: str) -> str:
        """A variable's label within a sentence."""
        return mid_sentence(self.labels[name]) if name in self.labels else name

    def score(self, name: str, opening: bool = False) -> str:
        return score_in_words(name, self.labels, opening)

    def score_headings(self, scores: Iterable[str]) -> list[str]:
        return [score_heading(self.label(score)) for score in scores]

    def model_label(self, model: str) -> str:
        return self.wording.model(model)

    def model_labels(self, models: Iterable[str]) -> list[str]:
        return [self.model_label(model) for model in models]

    def without(self, score: str) -> str:
        """The model that has everything but this score."""
        return self.spec.full.without([score]).name

    def main_pairs(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The pairs to lead with: those named in the plan, and what each score adds first and last."""
        if frame.empty:
            return frame
        wanted = {*self.facts.pairs, *self.spec.first_and_last_pairs()}
        kept = [pair in wanted for pair in zip(frame["full"], frame["reduced"], strict=True)]
        return frame[kept].reset_index(drop=True)

    def event(self, role: str = "event") -> str:
        """An event's name within a sentence."""
        return self.wording.event(role, in_phrase=True)

    def duration(self, time: float) -> str:
        """'5 years', never broken over two lines. A time that was given in days is told in days."""
        days = time * DAYS_A_YEAR
        if self.unit == "years" and time != round(time, 4) and math.isclose(days, round(days), abs_tol=1e-3):
            return f"{round(days)}\u00a0{plural('day', round(days))}"
        return self.wording.time(time).replace(" ", "\u00a0", 1)

    @property
    def origin(self) -> str:
        """What the horizons count from. Where everyone enters at diagnosis, a reader need not hear of entry."""
        return "entry" if self.facts.delayed_entry or self.plan["entry_lag"] else "diagnosis"

    def horizon(self, time: float) -> str:
        """'5 years after entry', as predictions count time."""
        return f"{self.duration(time)} after {self.origin}"

    def after_diagnosis(self, time: float) -> str:
        """'5 years after diagnosis', as observed and standardized risks count time."""
        return f"{self.duration(time)} after diagnosis"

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
    return ordinal(100 * probability)


def ordinal(value: float) -> str:
    """'10th', '97.5th', '1st'."""
    number = f"{value:g}"
    regular = number[-2:] not in ("11", "12", "13") and "." not in number
    return number + ({"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th") if regular else "th")


def share(probability: float) -> str:
    """'5%', '2.5%'."""
    return f"{round(100 * probability, 6):g}%"
