"""The observed risk at a horizon, overall and in groups of predicted risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from prsladder.assess.samples import ConditionalSample, HorizonOutcomes, Sample
from prsladder.survival.censoring import CENSORED, COMPETING, EVENT, EVENT_FREE
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.product_limit import ProductLimit
from prsladder.survival.quantiles import quantile_groups

Grouping = Callable[[Floats, Integers], Integers]  # from risks and states to groups, counted from 0
GROUP_COLUMNS = [
    "group",
    "n",
    "n_events",
    "expected_risk",
    "observed_risk",
    "observed_risk_se",
    "n_competing",
    "n_censored",
]


def _of_stratum(outcomes: HorizonOutcomes, persons: Integers, competing: bool) -> tuple[float, float]:
    time, state = outcomes.time[persons], outcomes.state[persons]
    if not outcomes.reaches[persons].any() and (state[time == time.max()] == CENSORED).any():
        return np.nan, np.nan  # the curve ends before the horizon
    return ProductLimit(np.zeros(len(time)), time, state % EVENT_FREE, competing).final_risk()


def observed_risk(sample: Sample, persons: Integers, competing: bool) -> tuple[float, float]:
    """The risk of some persons of a sample that has each at most once, with its error."""
    if isinstance(sample, ConditionalSample):
        risk, share = sample.case_fractions[persons].mean(), np.zeros(len(sample.counts))
        share[persons] = 1 / len(persons)
        return risk, sample.standard_error(
            sample.influence_values(if_case=(1 - risk) * share, if_control=-risk * share)
        )
    # Kaplan-Meier or Aalen-Johansen, mixed over the censoring strata by their shares.
    stratum = sample.outcomes.stratum[persons]
    parts = [persons[stratum == value] for value in np.unique(stratum)]
    risks, errors = np.array([_of_stratum(sample.outcomes, part, competing) for part in parts]).T
    shares = np.array([len(part) for part in parts]) / len(persons)
    risk = shares @ risks
    return risk, np.sqrt(shares**2 @ errors**2 + shares @ (risks - risk) ** 2 / len(persons))


def risk_groups(sample: Sample, risk: Floats, *, groups: int | Grouping, competing: bool) -> pd.DataFrame:
    persons, rows = np.flatnonzero(sample.counts), []
    if callable(groups):
        group = groups(risk[persons], sample.outcomes.state[persons])
    else:
        group, _ = quantile_groups(risk[persons], np.arange(1, groups) / groups)
    for number in range(group.max() + 1):
        members = persons[group == number]
        states = np.bincount(sample.outcomes.state[members], minlength=4)
        risks = risk[members].mean(), *observed_risk(sample, members, competing)
        rows.append((number + 1, len(members), states[EVENT], *risks, *states[[COMPETING, CENSORED]]))
    return pd.DataFrame(rows, columns=GROUP_COLUMNS)
