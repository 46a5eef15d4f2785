"""The scientific plan of a study, apart from one site's files, columns and codes."""

import hashlib
import json
from typing import TYPE_CHECKING, Any

from prsladder.study.plan.conditions import outcome_names
from prsladder.study.plan.ladder_keys import band_name

if TYPE_CHECKING:
    from prsladder.study.plan.parameters import Parameters

OUTCOME = "conditions"  # the key of a plan that names the conditions of its diagnosis and event
SETTINGS = {
    "time_unit",
    "horizons",
    "thresholds",
    "decision_thresholds",
    "pairs",
    "validation",
    "guards",
    "calibration",
    "risk",
    "predictiveness",
}


def plan_of(parameters: "Parameters") -> dict[str, Any]:
    """What must be the same at every site for their results to be pooled."""
    cohort, validation = parameters.cohort, parameters.validation
    # A key that format 1 lacks is stated only away from its default, so that such a plan still matches.
    unstated = {"validation": {"correction"}} if validation and validation.correction == "auto" else None
    after_days = cohort.dates.event_after_days if cohort.dates else None
    return {
        "scores": list(cohort.scores),
        "signs": {name: cohort.signs.get(name, 1) for name in cohort.scores},
        "covariates": [name for name in cohort.covariates if name not in parameters.local_covariates],
        "local_covariates": parameters.local_covariates,
        "competing": cohort.has_competing,
        "index": cohort.index,
        "entry_lag": cohort.earliest_entry,
        "prevalent": cohort.prevalent,
        **({} if after_days is None else {"event_after_days": after_days}),
        **cohort.model_dump(include={"ancestry_adjustment", "missing_covariates"}, exclude_defaults=True),
        "subgroups": [*parameters.subgroups, *map(band_name, parameters.bands)],
        **({"bands": parameters.bands} if parameters.bands else {}),
        "ladder": parameters.ladder.shared(),
        **({OUTCOME: names} if (names := outcome_names(cohort.dates, parameters.conditions)) else {}),
        **({} if parameters.censoring == "auto" else {"censoring": parameters.censoring}),
        **parameters.model_dump(mode="json", include=SETTINGS, exclude=unstated),
    }


def mapping_of(parameters: "Parameters") -> dict[str, Any]:
    """How one site's columns and codes meet the plan. It can hold raw values, so it stays private."""
    local = {"data", "missing", "levels", "categories", "filters", "cohort", "ladder", "subgroups"}
    if parameters.records:
        local |= {"records", "conditions"}
    paths: Any = {"data": {"__all__": {"file"}}, "records": {"__all__": {"file": True, "join": {"file"}}}}
    local |= {"comparators"} if parameters.comparators else set()
    return parameters.model_dump(mode="json", include=local, exclude=paths, by_alias=True)


def content_hash(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def plan_differences(first: Any, second: Any, key: str = "") -> list[str]:
    """Each setting in which two plans differ, with its two values."""
    if isinstance(first, dict) and isinstance(second, dict):
        return [
            difference
            for name in first | second
            for difference in plan_differences(first.get(name), second.get(name), f"{key}.{name}".lstrip("."))
        ]
    if first == second:
        return []
    one, other = (json.dumps(value, ensure_ascii=False) for value in (first, second))
    return [f"`{key}` is {one} against {other}"]
