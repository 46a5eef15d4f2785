"""An overview release as its sections read it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.wording import Wording
from prsladder.phrases import capitalized, score_in_words
from prsladder.report.exhibits import FigureExhibit
from prsladder.report.findings import Findings
from prsladder.report.significance import holm
from prsladder.study.release.folder import ListedAnalysis, Release

_COUNTS = {"Sites": "n_sites", "Persons": "n", "Events": "n_events"}


def _title(analysis: ListedAnalysis) -> str:
    """An analysis that has no title goes by its name: 'with-bmi' as 'With bmi'."""
    untitled = analysis.label == analysis.analysis
    return capitalized(re.sub("[-_]", " ", analysis.label)) if untitled else analysis.label


class OverviewFindings:
    """`rows` has a row per analysis and score. `main` has the main analyses', with p-values adjusted over them."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.is_pooled = release.manifest["kind"] == "pooled_overview"
        self.result = tables.declared(release.manifest["kind"])
        self.analyses = [replace(each, label=_title(each)) for each in release.analyses]
        self.endpoints = {each.endpoint: each for each in self.analyses if each.is_main}
        self.numbers = {endpoint: number for number, endpoint in enumerate(self.endpoints, 1)}
        self.releases = release.endpoints()
        self.findings = {endpoint: Findings(each) for endpoint, each in self.releases.items()}
        self.wording = Wording(
            stamp=not release.policy.enabled,
            caption=False,
            full_width=True,
            time_unit=release.manifest["time_unit"],
            labels=release.manifest.get("labels") or {},
        )
        listed = pd.DataFrame(
            (each.endpoint, each.analysis, self.numbered(each), each.label, each.is_main)
            for each in self.analyses
        ).set_axis(["endpoint", "analysis", "endpoint_label", "analysis_label", "is_main"], axis=1)
        rows = listed.merge(release.results[self.result], on=["endpoint", "analysis"])
        if "delta_auc_n_sites" in rows:  # validations have no hazard ratio to count their sites by
            rows["n_sites"] = rows["n_sites"].where(rows["n_sites"] > 0, rows["delta_auc_n_sites"])
        self.rows = rows.assign(score_label=list(map(self._score_label, rows["endpoint"], rows["term"])))
        main = self.rows[self.rows["is_main"]].reset_index(drop=True)
        self.is_tested = main["hr"].notna() | cells.hidden(main, "hr") if "hr" in main else main.index < 0
        p_values = cells.values(main, "p_value")[self.is_tested]
        self.main = main.assign(adjusted_p=pd.Series(holm(p_values), main.index[self.is_tested], dtype=float))

    def numbered(self, analysis: ListedAnalysis) -> str:
        """An endpoint's label after its number, by which the methods refer to it."""
        if len(self.endpoints) == 1:
            return analysis.endpoint_label
        return f"{self.numbers[analysis.endpoint]}. {analysis.endpoint_label}"

    def only_validates(self, analysis: ListedAnalysis) -> bool:
        rows = self.rows[
            (self.rows["endpoint"] == analysis.endpoint) & (self.rows["analysis"] == analysis.analysis)
        ]
        has_ratio, has_gain = (
            not pd.isna(cells.values(rows, column)).all() for column in ("hr", "delta_auc")
        )
        return analysis.kind == "external" or (self.is_pooled and has_gain and not has_ratio)

    def _score_label(self, endpoint: str, score: str) -> str:
        own = self.findings[endpoint].labels if endpoint in self.findings else {}
        return own.get(score) or self.wording.name(score)

    def score(self, name: str, opening: bool = False) -> str:
        return score_in_words(name, self.wording.labels, opening)

    @cached_property
    def general(self) -> dict[int, Findings]:
        """Each endpoint's findings by its number, without the names and details that only its own report needs."""
        general = {}
        for endpoint, release in self.releases.items():
            manifest: dict[str, Any] = release.manifest | {"event_labels": {}, "warnings": []}
            if facts := manifest.get("facts"):
                manifest["facts"] = facts | {
                    "event_labels": {},
                    "coarsened": [],
                    "omitted": {},
                    "calibration_groups": manifest["plan"]["calibration"]["groups"],
                }
            general[self.numbers[endpoint]] = Findings(replace(release, manifest=manifest))
        return general

    def forest(
        self, id: str, caption: str, rows: pd.DataFrame, labels: Iterable[str], side_by_side: bool = True
    ) -> FigureExhibit | None:
        """A panel for each score, or else a block of rows; where few scores are shared, a block for each label.

        Models that were only validated have no hazard ratios, and so no forest.
        """
        if pd.isna(cells.values(rows, "hr")).all():
            return None
        titles = [capitalized(self.score(term).removeprefix("the ")) for term in rows["term"]]
        rows = rows.assign(heading="", label=list(labels), panel=titles)
        rows = rows[rows["hr"].notna() | cells.hidden(rows, "hr")]
        n_scores = rows["term"].nunique()
        if n_scores > 3 or 2 * len(rows) <= rows["label"].nunique() * n_scores:
            rows = rows.assign(heading=rows["label"], label=rows["score_label"], panel="")
        elif n_scores > 1 and not side_by_side:
            rows = rows.assign(heading=rows["panel"], panel="")
        return self._figure(id, caption, rows, "hr")

    def forest_of_gains(self) -> FigureExhibit | None:
        """What opens the overview of a site that only validated models."""
        if pd.isna(cells.values(self.main, "delta_auc")).all():
            return None
        rows = self.main.drop_duplicates("endpoint")
        caption = "Gain in AUC of each endpoint’s full model over its base model."
        return self._figure(
            "overview", caption, rows.assign(heading="", label=rows["endpoint_label"], panel=""), "delta_auc"
        )

    def _figure(self, id: str, caption: str, rows: pd.DataFrame, measure: str) -> FigureExhibit:
        counts = {label: column for label, column in _COUNTS.items() if column in rows}
        panels = list(rows["panel"].unique())
        return FigureExhibit(
            id, caption, partial(draw.draw_estimates, rows, counts, panels, measure, self.wording)
        )
