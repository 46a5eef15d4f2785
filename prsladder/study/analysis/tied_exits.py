"""Counts at a time at which persons leave, as they do when follow-up is in whole months.

The library, like R, counts those persons both as at risk and among the events or the censored. In a release the
excess of the sum over the persons would give their small number. So a study counts each once: an event at that very
time has happened, and a person who is censored then is still at risk.
"""

import numpy as np
import pandas as pd

from prsladder.survival.times import TOLERANCE


def counted_once(
    table: pd.DataFrame,
    time_column: str,
    exit: np.ndarray,
    state: np.ndarray,
    score: np.ndarray | None = None,
) -> pd.DataFrame:
    """With a `score`, the rows of each time are its groups, from the lowest up."""
    table = table.copy()
    for time, rows in table.groupby(time_column):
        tied = np.flatnonzero(np.abs(exit - time) <= TOLERANCE)
        if not len(tied):
            continue
        group = np.zeros(len(tied), int)
        if score is not None:
            group = np.searchsorted(np.sort(score)[rows["n"].cumsum().to_numpy() - 1], score[tied])
        for column, left in (("n_at_risk", state[tied] > 0), ("n_censored", state[tied] == 0)):
            if column in table:
                numbers = np.bincount(group[left], minlength=1 if score is None else len(rows))
                table.loc[rows.index, column] = rows[column].to_numpy() - numbers
    return table
