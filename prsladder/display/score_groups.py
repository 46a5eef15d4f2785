"""Wording for the risks of score groups, shared by their table and their figures."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from prsladder.display.table import plain
from prsladder.display.wording import Wording

COUNTS = ("n_at_risk", "n_events", "n_competing", "n_censored")
RISK_COLUMN = {"event": "risk", "competing": "competing_risk"}


def has_competing(risks: pd.DataFrame) -> bool:
    return "competing_risk" in risks


def group_labels(risks: pd.DataFrame) -> dict[int, str]:
    return dict(zip(risks["group"], map(plain, risks["label"]), strict=True))


def named_groups(labels: Iterable[Any]) -> str:
    names = list(dict.fromkeys(map(str, labels)))
    return f"group{'s' if len(names) > 1 else ''} {', '.join(names)}"


def group_title(settings: Mapping[str, Any], wording: Wording) -> str:
    return "" if settings.get("score") is None else f"Group of {wording.score(settings['score'])}"


def sign_note(settings: Mapping[str, Any]) -> str:
    if settings.get("sign") != -1:
        return ""
    if settings.get("cut_probs") is None:
        return "Group 1 has the highest raw scores."
    return "Percentiles refer to the score after its sign of −1, so the groups run against the raw score."


def risk_name(risks: pd.DataFrame, event: str, wording: Wording) -> str:
    return f"Cumulative {'incidence' if has_competing(risks) else 'risk'} of {wording.event(event, in_phrase=True)}"


def estimator(risks: pd.DataFrame) -> str:
    return "Aalen–Johansen" if has_competing(risks) else "Kaplan–Meier"
