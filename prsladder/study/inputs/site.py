"""Everything that the analysis of one site starts from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.cohort.incomplete import with_incomplete_persons
from prsladder.errors import DataError, warn
from prsladder.study.inputs.biobank import Biobank
from prsladder.study.inputs.cohorts import frame_for, own_cohort
from prsladder.study.inputs.exclusion_check import check_exclusions
from prsladder.study.inputs.follow_up import COMPETING
from prsladder.study.inputs.persons import Persons, read_persons
from prsladder.study.inputs.population import OnsetInputs, read_onset_inputs
from prsladder.study.inputs.screen_file import ScreenFile
from prsladder.study.inputs.small_levels import with_small_levels_merged
from prsladder.study.inputs.variables import Variables
from prsladder.study.plan.parameters import Parameters
from prsladder.study.release.writing import file_hash

if TYPE_CHECKING:
    from prsladder.models.export import Export

LOST_WITHOUT_IMPUTATION = 0.05


def _empty(*columns: str) -> pd.DataFrame:
    return pd.DataFrame(columns=list(columns))


@dataclass(frozen=True)
class StudyInputs:
    """The counts here are exact. `export` is the model to validate, at an external site."""

    parameters: Parameters
    cohort: Cohort
    subgroups: pd.DataFrame = field(default_factory=pd.DataFrame)
    export: "Export | None" = None
    steps: pd.DataFrame = field(default_factory=lambda: _empty("step", "n_removed", "n_left"))
    files: pd.DataFrame = field(default_factory=lambda: _empty("file", "holds", "n_rows", "n_matched"))
    missing: pd.DataFrame = field(default_factory=lambda: _empty("variable", "n_missing"))
    adaptations: dict[str, Any] = field(default_factory=dict)
    ladder_columns: dict[str, Any] = field(default_factory=dict)  # before the cohort's exclusions
    published_risks: dict[str, Any] = field(default_factory=dict)  # of those too
    with_incomplete: Cohort | None = None  # also the persons whose missing covariates are to be imputed
    onset: OnsetInputs | DataError | None = None
    merged_covariates: list[str] = field(default_factory=list)

    @property
    def imputes(self) -> bool:
        """Whether imputation gives the study's own hazard ratios, and is not only added beside them."""
        return self.parameters.cohort.missing_covariates == "impute" and self.with_incomplete is not None

    def as_counted(self, only_in_overview: bool) -> "StudyInputs":
        """With the persons whom the results count. An imputed row of the overview has no other results."""
        if only_in_overview and self.imputes and self.with_incomplete:
            return replace(self, cohort=self.with_incomplete)
        return self


def read_inputs(
    parameters: Parameters, biobank: Biobank | None = None, only_in_overview: bool = False
) -> StudyInputs:
    """The site's persons under its own rules. Without a `biobank` from `read_biobank`, the files are read."""
    variables = Variables(parameters)
    biobank = biobank or Biobank([variables])
    persons = read_persons(variables, biobank)
    keys = parameters.cohort
    cohort = own_cohort(keys, persons)
    check_exclusions(keys, persons, cohort)
    merged = with_small_levels_merged(persons, cohort)
    occurs = bool((cohort.state == COMPETING).any())
    if keys.has_competing and not occurs:
        warn("No person in the cohort has the competing event, so the event is analysed as the only cause.")
    if merged is not persons or keys.has_competing != occurs:
        cohort = own_cohort(keys, merged, competing=occurs)
    # A row of the overview has no place for an analysis that is added unasked.
    tolerated = (
        0 if keys.missing_covariates == "impute" else 1 if only_in_overview else LOST_WITHOUT_IMPUTATION
    )
    inputs = _inputs(
        parameters,
        merged,
        cohort,
        with_incomplete=_with_incomplete(merged, cohort, tolerated),
        merged_covariates=[
            name for name, x in persons.covariates.items() if merged.covariates[name] is not x
        ],
    )
    if only_in_overview or parameters.model:
        return inputs
    if parameters.screen:  # a fault in its header should not wait for the bootstrap
        ScreenFile.open(parameters)
    return replace(inputs, onset=read_onset_inputs(variables, biobank.joined(variables), cohort))


def _with_incomplete(persons: Persons, cohort: Cohort, tolerated: float) -> Cohort | None:
    """None unless missing covariates cost the cohort more than the `tolerated` share of its persons."""
    n, most = len(cohort.data), cohort.n_excluded["missing"]
    if most <= tolerated * (n + most) or not any(
        pd.isna(values).any() for values in persons.covariates.values()
    ):
        return None
    everyone = with_incomplete_persons(cohort, frame_for(cohort.rules, persons))
    return everyone if len(everyone.data) - n > tolerated * len(everyone.data) else None


def read_external_inputs(
    parameters: Parameters, model: Path, model_site: str | None, biobank: Biobank | None = None
) -> StudyInputs:
    """The site's persons under the rules of the model in the file `model`."""
    from prsladder.models.export import load_export
    from prsladder.study.inputs.external import external_cohort, under_model

    export = load_export(model)
    parameters = under_model(parameters, export.rules)
    held = [name for name in export.rules.covariates if name in parameters.local_covariates]
    export = export.holding(held)
    persons = read_persons(Variables(parameters, export.rules.levels), biobank)
    cohort = external_cohort(export, persons, parameters)
    check_exclusions(parameters.cohort, persons, cohort)
    adaptations = {
        "standardized_locally": export.rules.score_names if parameters.standardize_locally else [],
        "held_at_development_means": held,
        "model": {"site": model_site, "sha256": file_hash(model)},
    }
    return _inputs(parameters, persons, cohort, export=export, adaptations=adaptations)


def _inputs(parameters: Parameters, persons: Persons, cohort: Cohort, **more: Any) -> StudyInputs:
    groups = {
        name: values[cohort.source_rows].remove_unused_categories()
        for name, values in persons.subgroups.items()
    }
    return StudyInputs(
        parameters,
        cohort,
        pd.DataFrame(groups, index=cohort.data.index),
        steps=persons.steps,
        files=persons.files,
        missing=persons.missing(),
        ladder_columns=persons.ladder_columns,
        published_risks=persons.published_risks,
        **more,
    )
