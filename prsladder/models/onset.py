"""The scores' hazard ratios for the diagnosis itself, among persons with and without it."""

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort import columns as read
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.cohort.population import Population, population_of
from prsladder.errors import DataError
from prsladder.models.options import HazardOptions
from prsladder.models.regression import Columns, FollowUp, Regression
from prsladder.models.terms import Term, design_matrix, names_of, read_variables, variables_of
from prsladder.survival.compiled import Flags, Floats
from prsladder.survival.times import TOLERANCE, merge_near_ties


def columns_of(population: Population, kept: Flags | slice = slice(None)) -> Columns:
    """The design matrix of the `kept` persons, with the scores first and standardized on them."""
    data, terms = population.data[kept], []
    for name, values in data.items():
        if values.dtype == "category":
            terms.append(Term(name, tuple(values.cat.remove_unused_categories().cat.categories)))
        elif name in population.score_names or np.ptp(values.to_numpy()) > 0:
            terms.append(Term(name))
    matrix = design_matrix(terms, read_variables(terms, data))
    for score in matrix[: len(population.score_names)]:
        score[:] = (score - score.mean()) / score.std(ddof=1)
    return Columns(matrix, names_of(terms), variables_of(terms))


def onset_ratios(population: Population, entry: Floats, exit: Floats) -> pd.DataFrame:
    """The ages have a value per row of the population's input."""
    entry, exit = entry[population.rows], exit[population.rows]
    at_risk = exit - entry > 100 * TOLERANCE  # not those diagnosed before they entered
    events = population.diagnosed[at_risk]
    if not events.any():
        raise DataError("No diagnosis came after recruitment, so there is no hazard ratio for the onset.")
    intervals, one_stratum = (
        merge_near_ties(np.array([entry, exit])[:, at_risk]),
        np.zeros(len(events), np.uint8),
    )
    follow_up = FollowUp.of(intervals, events.astype(np.uint8), one_stratum, HazardOptions())
    columns, n_scores = columns_of(population, at_risk), len(population.score_names)
    places = range(len(columns.names))
    found = Regression(follow_up, columns).estimates("of the onset", places[:n_scores], places[n_scores:])
    counts = {"n": len(events), "n_events": int(events.sum())}
    return pd.DataFrame({"term": population.score_names, **counts, **found.columns(n_scores)})


def fit_onset(
    cohort: Cohort,
    population: pd.DataFrame,
    diagnosed: str,
    age_at_exit: str,
    age_at_recruitment: str | None = None,
) -> pd.DataFrame:
    """Each score's hazard ratio for the first diagnosis, from one Cox model of all the scores on the age scale.

    Hazard ratios are per SD of the persons in this model, with the cohort's signs. The model has those of the
    cohort's covariates that vary among the undiagnosed, and that 90% of both them and the diagnosed have.

    Parameters
    ----------
    population
        A row for every person, with the columns of the cohort's scores and covariates.
    diagnosed, age_at_exit
        The columns that say who has the diagnosis, and the age at it or else at the end of follow-up.
    age_at_recruitment
        With it, follow-up starts there and not at birth, and earlier diagnoses are left out.

    Returns
    -------
    DataFrame
        A row per `term`: `n`, `n_events`, `estimate`, `se`, `hr` and its limits, and `p_value`.
    """
    persons = population_of(require_cohort("cohort", cohort), population, diagnosed)
    read.require_columns("population", population, filter(None, [age_at_exit, age_at_recruitment]))
    exit = read.numbers(population[arguments.text("age_at_exit", age_at_exit)])
    entry = read.numbers(population[age_at_recruitment]) if age_at_recruitment else np.zeros(len(exit))
    return onset_ratios(persons, entry, exit)
