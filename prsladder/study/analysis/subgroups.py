"""Counts and hazard ratios within subgroups, and the whole cohort's models evaluated in each."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder.assess.everything import assess_all
from prsladder.disclosure.rules import RARE
from prsladder.errors import DataError, PrsladderWarning
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.subgroups import compare_subgroups
from prsladder.study.analysis.assessment import ALL_PAIRS_UP_TO, evaluation_arguments
from prsladder.study.analysis.workbook import Workbook

MEASURES = ("discrimination", "concordance", "calibration")


def add_subgroups(book: Workbook, ladder: Ladder | None, models: Ladder | Export | None) -> None:
    """`ladder` gives the hazard ratios and `models` the risks; a study may lack either."""
    for variable in book.inputs.subgroups:
        with book.attempt(f"subgroups:{variable}"):
            groups = _analysed_groups(book, variable)
            if models is not None and book.facts["horizons"]:
                for label in groups.cat.categories:
                    with book.attempt(f"subgroups:{variable}:{label}"):
                        _add_performance(book, models, variable, label, (groups == label).to_numpy())
            if ladder is not None:
                effects = compare_subgroups(ladder, groups)
                book.add(
                    {"coefficients": effects.coefficients, "tests": effects.tests},
                    "subgroup_",
                    variable=variable,
                )


def _analysed_groups(book: Workbook, variable: str) -> pd.Series:
    """Count every group, and return the labels of the persons in groups with enough events."""
    groups, state = book.variables[variable][1], book.cohort.state
    if groups.dtype != "category":
        raise DataError(
            f"The subgroup variable '{variable}' has the name of a score or of the age. Rename it."
        )
    columns = {"n": np.ones(len(state), dtype=bool), "n_events": state == 1}
    if book.cohort.has_competing:
        columns["n_competing"] = state == 2
    counts = (
        pd.DataFrame(columns).groupby(groups.array, observed=True).sum().rename_axis("subgroup").reset_index()
    )
    enough = counts["n_events"] >= max(book.policy.min_count, book.parameters.guards.min_events)
    counts = counts.astype({"subgroup": str}).assign(analysed=enough & (counts["subgroup"] != RARE))
    book.add({"subgroup_counts": counts}, variable=variable)
    if not counts["analysed"].any():
        raise DataError(f"No group of '{variable}' has enough events for estimates. Merge its levels.")
    return groups.cat.set_categories(counts.loc[counts["analysed"], "subgroup"])


def _add_performance(
    book: Workbook, models: Ladder | Export, variable: str, label: str, inside: np.ndarray
) -> None:
    facts = book.facts
    if len(facts["scores"]) > ALL_PAIRS_UP_TO:
        main = [name for name in models.models if name in facts["main_models"]]
        models = replace(models, models={name: models.models[name] for name in main})  # type: ignore[arg-type]
    with warnings.catch_warnings():
        # They would repeat the whole cohort's, or speak of a horizon that this group alone cannot support.
        warnings.simplefilter("ignore", PrsladderWarning)
        result = assess_all(
            models,
            facts["horizons"],
            pairs=[],
            groups=1,
            measures=MEASURES,
            persons=inside,
            **evaluation_arguments(book, models),
        )
    if result.discrimination is None or result.discrimination.models.empty:
        raise DataError(
            f"The group '{label}' of '{variable}' has too few events, or too short a follow-up, at every horizon."
        )
    tables = {topic: getattr(result, topic).models for topic in MEASURES}
    book.add(
        tables | {"assessment_counts": result.discrimination.counts},
        "subgroup_",
        variable=variable,
        subgroup=label,
    )
