"""Counts and hazard ratios within subgroups, and the whole cohort's models evaluated in each."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.assess.everything import assess_all
from prsladder.disclosure.rule import RARE
from prsladder.errors import DataError, PrsladderWarning
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.subgroups import SubgroupEffects, bands_of, compare_subgroups
from prsladder.study.analysis.assessment import ALL_PAIRS_UP_TO, evaluation_arguments
from prsladder.study.analysis.parts import Analysis, PartResult, attempt, omitted, rows
from prsladder.study.plan.ladder_keys import band_name

MEASURES = ("discrimination", "concordance", "calibration")


def subgroups(
    analysis: Analysis, ladder: Ladder | None, models: Ladder | Export | None, horizons: list[float]
) -> Iterator[PartResult]:
    """`ladder` gives the hazard ratios, and `models` the risks at the `horizons`. A study may lack either."""

    def by_groups_of(variable: str) -> Iterator[PartResult]:
        counts = _counts(analysis, variable)
        yield rows({tables.SUBGROUP_COUNTS: counts}, variable=variable)
        if not counts["analysed"].any():
            raise DataError(f"No group of '{variable}' has enough events for estimates. Merge its levels.")
        groups = analysis.variables[variable][1].cat.set_categories(
            counts.loc[counts["analysed"], "subgroup"]
        )
        if models is not None and horizons:
            for label in groups.cat.categories:
                found = _performance(
                    analysis, models, horizons, variable, label, (groups == label).to_numpy()
                )
                yield from attempt(f"subgroups:{variable}:{label}", found)
        if ladder is not None:
            effects = _effects(analysis, ladder, variable, groups)
            own = {"coefficients": effects.coefficients, "tests": effects.tests, "trends": effects.trends}
            yield rows(own, "subgroup_", variable=variable)

    for variable in analysis.inputs.subgroups:
        yield from attempt(f"subgroups:{variable}", by_groups_of(variable))


def _effects(analysis: Analysis, ladder: Ladder, variable: str, groups: pd.Series) -> SubgroupEffects:
    """Bands keep their ranks, also where one is left out. The counts are those of the whole follow-up."""
    bands = {band_name(name): cuts for name, cuts in analysis.parameters.bands.items()}
    if variable in bands:
        groups = groups.cat.set_categories(bands_of([], bands[variable]).categories, ordered=True)
    in_period = pd.Series(ladder.follow_up().events()).groupby(groups.array, observed=True).sum()
    if in_period.min() < analysis.policy.min_count:
        raise DataError(f"A group of '{variable}' has too few events in `ladder.period` for a hazard ratio.")
    effects = compare_subgroups(ladder, groups)
    events = groups[analysis.cohort.state == 1].value_counts()[effects.coefficients["subgroup"]]
    return replace(effects, coefficients=effects.coefficients.assign(n_events=events.to_numpy()))


def _counts(analysis: Analysis, variable: str) -> pd.DataFrame:
    """The persons and events of every group, and whether it has enough events to be analysed."""
    groups, state = analysis.variables[variable][1], analysis.cohort.state
    if groups.dtype != "category":
        raise DataError(
            f"The subgroup variable '{variable}' has the name of a score or of the age. Rename it."
        )
    columns = {"n": np.ones(len(state), dtype=bool), "n_events": state == 1}
    if analysis.cohort.has_competing:
        columns["n_competing"] = state == 2
    counts = (
        pd.DataFrame(columns).groupby(groups.array, observed=True).sum().rename_axis("subgroup").reset_index()
    )
    enough = counts["n_events"] >= max(analysis.policy.min_count, analysis.parameters.guards.min_events)
    return counts.astype({"subgroup": str}).assign(analysed=enough & (counts["subgroup"] != RARE))


def _performance(
    analysis: Analysis,
    models: Ladder | Export,
    horizons: list[float],
    variable: str,
    label: str,
    inside: np.ndarray,
) -> Iterator[PartResult]:
    if len(analysis.spec.blocks) > ALL_PAIRS_UP_TO:
        models = models.keeping(analysis.main_models)
    with warnings.catch_warnings():
        # They would repeat the whole cohort's, or speak of a horizon that this group alone cannot support.
        warnings.simplefilter("ignore", PrsladderWarning)
        result = assess_all(
            models,
            horizons,
            pairs=[],
            groups=1,
            measures=MEASURES,
            persons=inside,
            **evaluation_arguments(analysis, models),
        )
    if result.discrimination is None or result.discrimination.models.empty:
        raise DataError(
            f"The group '{label}' of '{variable}' has too few events, or too short a follow-up, at every horizon."
        )
    if result.calibration is not None and result.calibration.notes:
        notes = " ".join(result.calibration.notes)
        yield omitted(
            f"subgroups:{variable}:{label}:calibration", f"In the group '{label}' of '{variable}': {notes}"
        )
    found = {topic: getattr(result, topic).models for topic in MEASURES}
    yield rows(
        found | {tables.ASSESSMENT_COUNTS: result.discrimination.counts},
        "subgroup_",
        variable=variable,
        subgroup=label,
    )
