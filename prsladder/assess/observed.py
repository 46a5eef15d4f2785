"""The observed risk at a horizon, overall and in groups of predicted risk. It uses no model."""

import numpy as np
import pandas as pd

from prsladder.assess.samples import HorizonOutcomes
from prsladder.survival.censoring import CENSORED, COMPETING, EVENT, EVENT_FREE
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.product_limit import ProductLimit
from prsladder.survival.quantiles import quantile_groups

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


def observed_risk(outcomes: HorizonOutcomes, persons: Integers, competing: bool) -> tuple[float, float]:
    """Kaplan-Meier or Aalen-Johansen, mixed over the censoring strata by their shares, with its error."""
    stratum = outcomes.stratum[persons]
    parts = [persons[stratum == value] for value in np.unique(stratum)]
    risks, errors = np.array([_of_stratum(outcomes, part, competing) for part in parts]).T
    shares = np.array([len(part) for part in parts]) / len(persons)
    risk = shares @ risks
    return risk, np.sqrt(shares**2 @ errors**2 + shares @ (risks - risk) ** 2 / len(persons))


def risk_groups(
    outcomes: HorizonOutcomes, persons: Integers, risk: Floats, *, n_groups: int, competing: bool
) -> pd.DataFrame:
    group, found = quantile_groups(risk[persons], np.arange(1, n_groups) / n_groups)
    rows = []
    for number in range(found):
        members = persons[group == number]
        states = np.bincount(outcomes.state[members], minlength=4)
        observed = observed_risk(outcomes, members, competing)
        rows.append(
            (
                number + 1,
                len(members),
                states[EVENT],
                risk[members].mean(),
                *observed,
                *states[[COMPETING, CENSORED]],
            )
        )
    return pd.DataFrame(rows, columns=GROUP_COLUMNS)
