"""Everything that the analysis of one site starts from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.errors import warn
from prsladder.study.inputs.biobank import Biobank
from prsladder.study.inputs.cohorts import own_cohort
from prsladder.study.inputs.exclusion_check import check_exclusions
from prsladder.study.inputs.follow_up import COMPETING
from prsladder.study.inputs.persons import Persons, read_persons
from prsladder.study.inputs.small_levels import with_small_levels_merged
from prsladder.study.inputs.variables import Variables
from prsladder.study.plan.parameters import Parameters
from prsladder.study.release.writing import file_hash

if TYPE_CHECKING:
    from prsladder.models.export import Export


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


def read_inputs(parameters: Parameters, biobank: Biobank | None = None) -> StudyInputs:
    """The site's persons under its own rules. Without a `biobank` from `read_biobank`, the files are read."""
    persons = read_persons(Variables(parameters), biobank)
    keys = parameters.cohort
    cohort = own_cohort(keys, persons)
    check_exclusions(keys, persons, cohort)
    merged = with_small_levels_merged(persons, cohort)
    occurs = bool((cohort.state == COMPETING).any())
    if keys.has_competing and not occurs:
        warn("No person in the cohort has the competing event, so the event is analysed as the only cause.")
    if merged is not persons or keys.has_competing != occurs:
        cohort = own_cohort(keys, merged, competing=occurs)
    return _inputs(parameters, merged, cohort)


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


def _inputs(parameters: Parameters, persons: Persons, cohort: Cohort, **external: Any) -> StudyInputs:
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
        **external,
    )
