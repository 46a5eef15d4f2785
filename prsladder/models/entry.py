"""The test that entry and exit are quasi-independent, which delayed entry assumes."""

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort, require_cohort
from prsladder.errors import DataError
from prsladder.survival.concordance import concordance
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.sums import sum_at_risk
from prsladder.survival.times import merge_near_ties


def check_entry(cohort: Cohort) -> pd.DataFrame:
    """Test whether entry time and exit time are quasi-independent: Tsai's conditional Kendall's tau (1990).

    An exit is T2 or a competing event. Each exit k is paired with everyone j at risk at its time, except other
    exits then, and ``tau`` is the mean of ``sign(entry_j - entry_k)``. The variance sums, over exit times with
    d exits among r at risk, ``d (r - d) / (r - 1) * (r^3 - sum(t^3)) / (3 r)``, where t are the sizes of the
    groups with equal entry. A small p-value warns that absolute risks may be biased.
    """
    entry, exit = merge_near_ties(require_cohort("cohort", cohort).intervals)
    if np.ptp(entry) == 0:
        raise DataError("Every person has the same entry time, so there is no delayed entry to test.")
    sets = RiskSets(Order.of((entry, exit)), cohort.state > 0).whole
    ranked = concordance(sets, entry)
    statistic = ranked.n_pairs - 2 * ranked.n_concordant

    # Persons with equal entry leave one by one: while the m-th last stays, m^3 - (m - 1)^3 of t^3 is theirs.
    m = pd.Series(entry[sets.persons]).pipe(lambda rows: rows.groupby(rows).cumcount(ascending=False)) + 1.0
    at_risk, cubes = np.empty((2, len(sets.deaths)))
    sum_at_risk(sets, sets.counts, at_risk)
    sum_at_risk(sets, (m**3 - (m - 1) ** 3).to_numpy(copy=True), cubes)
    exits = sets.deaths * (at_risk - sets.deaths) / np.maximum(at_risk - 1, 1)
    variance = (exits * (at_risk**3 - cubes) / (3 * at_risk)).sum()
    z = statistic / np.sqrt(variance) if variance > 0 else np.nan
    return pd.DataFrame(
        {
            "n": [len(entry)],
            "n_exits": len(sets.events),
            "n_pairs": int(ranked.n_pairs),
            "tau": statistic / ranked.n_pairs if ranked.n_pairs else np.nan,
            "z": z,
            "p_value": chi_square_p(z**2, 1),
        }
    )
