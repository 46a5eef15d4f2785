"""Sentences that several figures share."""

import pandas as pd

from prsladder.display import cells

HIDDEN_NOTE = "Values marked hidden are withheld by disclosure control."
ROUNDED_NOTE = "≈ marks a count that is rounded, so that it cannot be subtracted from another analysis’s."


def evaluation_title(frame: pd.DataFrame) -> str:
    """The line above a figure that says whether it is apparent, optimism-corrected or external."""
    return f"{frame['evaluation'].iloc[0].capitalize()} evaluation"


def no_estimate(frame: pd.DataFrame, column: str) -> str:
    """Why a figure has gaps that are not the work of disclosure control."""
    if not (frame[column].isna() & ~cells.hidden(frame, column)).any():
        return ""
    resampled = "evaluation" not in frame or frame["evaluation"].iloc[0] == "optimism-corrected"
    reason = ", because too many bootstrap replicates failed" if resampled else ""
    return f"Some estimates are missing{reason}."
