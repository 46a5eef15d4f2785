"""The Performance Metrics and Sample Descriptions sheets of a PGS Catalog submission.

The columns and the syntax of the cells follow the Catalog's submission template.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.display import cells, selection
from prsladder.display.table import HIDDEN, Cell, Column, Table
from prsladder.display.wording import Wording
from prsladder.report.checklist import catalog_id
from prsladder.report.manuscript.catalog_terms import MULTIPLE, broad_ancestry, cohort_id
from prsladder.specification import LadderSpec, blocks_of
from prsladder.study.release.folder import Release

SheetRow = dict[str, str | Cell]
_PERFORMANCE = (
    "Score Name/ID",
    "Sample Set ID",
    "Predicted Trait",
    "Hazard Ratio (HR)",
    "Odds Ratio (OR)",
    "Beta",
    "AUROC",
    "C-index",
    "R²",
    "Other Metrics",
    "Covariates",
    "Other Information",
)
_SAMPLES = (
    "Associated Score Name(s)",
    "Study Stage",
    "Sample Set ID",
    "GWAS Catalog Study ID",
    "PubMed ID or DOI",
    "Number of Individuals",
    "Number of Cases",
    "Number of Controls",
    "Percent Male",
    "Sample Age",
    "Broad Ancestral Category",
    "Ancestry",
    "Country of Recruitment",
    "Additional Ancestry Description",
    "Phenotype Definitions and Methods",
    "Follow-up Time",
    "Cohort(s)",
    "Additional Sample/Cohort Information",
)
_PERFORMANCE_RESULTS = (
    (tables.DISCRIMINATION_MODELS, tables.SUBGROUP_DISCRIMINATION),
    (tables.CONCORDANCE_MODELS, tables.SUBGROUP_CONCORDANCE),
    (tables.CALIBRATION_MODELS, tables.SUBGROUP_CALIBRATION),
)
_MALE = ("m", "male", "man", "men")


def _estimate(rows: pd.DataFrame, column: str, digits: int = 3) -> Cell:
    """The first row's value, as `1.25 [1.10 - 1.42]` when it has an interval."""
    if rows.empty or column not in rows:
        return Cell("")
    if cells.hidden(rows, column)[0]:
        return HIDDEN
    value, lower, upper = (cells.values(rows, column + end)[0] for end in ("", "_lower", "_upper"))
    interval = f" [{lower:.{digits}f} - {upper:.{digits}f}]" if np.isfinite(lower + upper) else ""
    return Cell(f"{value:.{digits}f}{interval}" if np.isfinite(value) else "")


def _as_deposited(ratios: pd.DataFrame, sign: int) -> pd.DataFrame:
    """The Catalog has no field for a direction, so the hazard ratio of a reversed score is inverted."""
    if sign > 0 or ratios.empty:
        return ratios
    return ratios.assign(
        hr=1 / ratios["hr"], hr_lower=1 / ratios["hr_upper"], hr_upper=1 / ratios["hr_lower"]
    )


def _named(values: Mapping[str, Cell], unit: str = "") -> str:
    shown = {name: cell.text for name, cell in values.items() if cell.text and not cell.hidden}
    return "; ".join(f"{name} = {text} {unit}".strip() for name, text in shown.items())


@dataclass(frozen=True)
class _SampleSet:
    """The whole cohort, or the one subgroup that `keys` picks."""

    results: Mapping[str, pd.DataFrame]
    name: str
    keys: Mapping[str, Any]

    def rows(self, whole: str, part: str | None = None, **keys: Any) -> pd.DataFrame:
        frame = self.results.get(part or "") if self.keys else self.results.get(whole)
        return pd.DataFrame() if frame is None else selection.where(frame, {**self.keys, **keys})


_OPTIONS = {
    "hazard": "hazard ratio of the subdistribution (Fine-Gray)",
    "period": "hazard ratio for the time {0[0]:g} to {0[1]:g} after diagnosis",
    "strata": "stratified",
    "weights": "with sampling weights",
    "cluster": "errors robust to relatedness",
}


class _Submission:
    def __init__(self, release: Release) -> None:
        self.results, self.facts, manifest = release.results, release.facts, release.manifest
        self.reporting = manifest.get("reporting") or {}
        self.ladder = manifest.get("plan", {}).get("ladder", {})
        self.wording = Wording(time_unit=manifest["time_unit"], labels=manifest.get("labels") or {})
        self.cohort_name = self.reporting.get("cohort_name") or manifest.get("site") or ""
        self.cohort = self.reporting.get("cohort_id") or cohort_id(self.cohort_name)

    def sample_sets(self) -> Iterator[_SampleSet]:
        name = self.cohort or self.cohort_name or "cohort"
        yield _SampleSet(self.results, name, {})
        for row in self.results.get(tables.SUBGROUP_COUNTS, pd.DataFrame()).to_dict("records"):
            if row["analysed"]:
                keys = {"variable": row["variable"], "subgroup": row["subgroup"]}
                yield _SampleSet(self.results, f"{name}_{row['variable']}_{row['subgroup']}", keys)

    def score_id(self, score: str) -> str:
        return catalog_id(self.reporting, score) or score

    def covariates(self, score: str, model: str) -> str:
        terms = [self.wording.labels.get("age_t1", "age at first diagnosis")]
        if self.facts.index == "recruitment":
            terms.append("prevalent or incident diagnosis")
        spec = LadderSpec.of_names(blocks_of(self.facts.scores, self.facts.blocks), [model])
        rung = spec.parse(model)
        terms += [
            self.wording.name(name) for name in self.facts.covariates if name not in spec.left_out_of(rung)
        ]
        return ", ".join(terms + [self.score_id(other) for other in rung.scores if other != score])

    def performance(self, sample: _SampleSet, score: str, model: str) -> SheetRow:
        ratio = sample.rows(tables.LADDER_COEFFICIENTS, tables.SUBGROUP_COEFFICIENTS, model=model, term=score)
        comments = ["Cause-specific Cox model" if self.facts.competing else "Cox model"]
        if len(ratio):
            comments.append("hazard ratio per SD of the score as deposited")
            comments += (
                ["score adjusted for ancestry by principal components"]
                if score in self.facts.ancestry
                else []
            )
            comments += [
                words.format(self.ladder[key]) for key, words in _OPTIONS.items() if key in self.ladder
            ]
        line: SheetRow = {"Hazard Ratio (HR)": _estimate(_as_deposited(ratio, self.facts.signs[score]), "hr")}
        origin = "entry" if self.facts.delayed_entry or self.facts.entry_lag else "diagnosis"
        others = {}
        for horizon in self.facts.horizons:
            at = f"at {self.wording.time(horizon)} after {origin}"
            discrimination, concordance, calibration = (
                sample.rows(whole, part, model=model, horizon=horizon) for whole, part in _PERFORMANCE_RESULTS
            )
            if horizon < max(self.facts.horizons):
                others[f"AUROC {at}"] = _estimate(discrimination, "auc")
            elif len(discrimination):
                line |= {
                    "AUROC": _estimate(discrimination, "auc"),
                    "C-index": _estimate(concordance, "concordance"),
                }
                evaluation = discrimination["evaluation"].iloc[0]
                comments.append(f"time-dependent AUROC and Harrell's C {at}, {evaluation} evaluation")
            others[f"Brier score {at}"] = _estimate(discrimination, "brier", 4)
            if len(calibration) and calibration["evaluation"].iloc[0] != "apparent":
                others[f"Observed/predicted risk {at}"] = _estimate(calibration, "oe_risk_ratio")
                others[f"Observed/expected events {at}"] = _estimate(calibration, "oe_ratio")
                others[f"Calibration slope {at}"] = _estimate(calibration, "slope")
        line["Other Metrics"] = _named(others)
        if all(value in ("", Cell("")) for value in line.values()):
            return {}
        return line | {
            "Score Name/ID": self.score_id(score),
            "Sample Set ID": sample.name,
            "Predicted Trait": self.facts.event_labels["event"],
            "Covariates": self.covariates(score, model),
            "Other Information": "; ".join(comments),
        }

    def percent_male(self, sample: _SampleSet) -> Cell:
        """Only where a level is spelt as male: a numeric code could mean either sex."""
        rows = sample.rows(tables.COHORT_TABLE, column="all")
        if len(rows):
            is_sex = rows["variable"].astype(str).str.lower().isin(["sex", "gender"])
            rows = rows[is_sex & rows["level"].astype(str).str.lower().isin(_MALE)]
        return _estimate(rows, "percent", 1)

    def ancestries(self, sample: _SampleSet) -> dict[str, str]:
        """The authors' words for each ancestry in a sample set, by the level that stands for it."""
        labels = self.reporting.get("ancestry_labels", {})
        if (level := sample.keys.get("subgroup", "")) in labels:
            return {level: labels[level]}
        if broad := self.reporting.get("ancestry_broad"):
            return {"": broad}
        for name, column in ((tables.SUBGROUP_COUNTS, "subgroup"), (tables.COHORT_TABLE, "level")):
            for _, rows in self.results[name].groupby("variable") if name in self.results else []:
                if rows[column].isin(labels).any():
                    return {level: labels.get(level, "") for level in rows[column].dropna()}
        return labels

    def sample(self, sample: _SampleSet) -> SheetRow:
        counts = sample.rows(
            tables.COHORT_COUNTS, tables.SUBGROUP_COUNTS, **({} if sample.keys else {"group": "all"})
        )
        persons, cases = _estimate(counts, "n", 0), _estimate(counts, "n_events", 0)
        known = persons.text.isdigit() and cases.text.isdigit()
        age = sample.rows(tables.COHORT_TABLE, role="age", column="all")
        unit, level = self.wording.time_unit or "", sample.keys.get("subgroup")
        ancestries = self.ancestries(sample)
        broad = broad_ancestry(ancestries.values())
        described = [", ".join(filter(None, ancestries.values())) if broad == MULTIPLE else ""]
        described.append(self.reporting.get("ancestry_method", ""))
        outcome = self.reporting.get("outcome", {})
        about = [f"Subgroup: {self.wording.name(sample.keys['variable'])} {level}" if sample.keys else ""]
        about += [
            self.cohort_name if self.cohort_name != self.cohort else "",
            "Age is at the first diagnosis" if len(age) else "",
            "Controls include competing events" if self.facts.competing else "",
        ]
        return {
            "Associated Score Name(s)": ", ".join(map(self.score_id, self.facts.scores)),
            "Study Stage": "Testing",
            "Sample Set ID": sample.name,
            "Number of Individuals": persons,
            "Number of Cases": cases,
            "Number of Controls": str(int(persons.text) - int(cases.text)) if known else HIDDEN,
            "Percent Male": self.percent_male(sample),
            "Sample Age": _named({name: _estimate(age, name, 1) for name in ("mean", "sd")}, unit),
            "Broad Ancestral Category": broad,
            "Ancestry": ", ".join(
                name or words for name, words in ancestries.items() if (name or words) != broad
            ),
            "Country of Recruitment": self.reporting.get("country", ""),
            "Additional Ancestry Description": ". ".join(filter(None, described)),
            "Phenotype Definitions and Methods": "; ".join(
                filter(None, map(outcome.get, ("definition", "codes")))
            ),
            "Follow-up Time": _named({"median": _estimate(counts, "median_followup", 1)}, unit),
            "Cohort(s)": self.cohort,
            "Additional Sample/Cohort Information": ". ".join(filter(None, about)),
        }


def catalog_tables(release: Release) -> dict[str, Table]:
    """Both sheets from a release's protected results. What only the authors know and left out stays blank.

    The cohort and each analysed subgroup is a sample set. A score has a row as the only score of its model,
    and one beside all the other scores.
    """
    submission = _Submission(release)
    samples = list(submission.sample_sets())
    performance = [
        submission.performance(sample, score, model)
        for sample in samples
        for score in submission.facts.scores
        for model in dict.fromkeys([score, submission.facts.full_model])
    ]

    def sheet(title: str, names: tuple[str, ...], lines: list[SheetRow]) -> Table:
        columns = [
            Column(name, [line.get(name, "") for line in lines if line], align="left") for name in names
        ]
        return Table(title, columns, notes=[release.policy.stamp])

    return {
        "performance_metrics": sheet("PGS Catalog: Performance Metrics", _PERFORMANCE, performance),
        "sample_descriptions": sheet(
            "PGS Catalog: Sample Descriptions", _SAMPLES, list(map(submission.sample, samples))
        ),
    }
