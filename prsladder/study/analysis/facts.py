"""The facts of a run that go in its manifest. They hold no count of persons and no person's value."""

from typing import Any

from prsladder.models.compare import checked_pairs
from prsladder.models.fitting import rungs_of, scores_of
from prsladder.study.inputs.site import StudyInputs
from prsladder.survival.times import TOLERANCE

EVENT_LABELS = {"event": "Second event", "competing": "Competing event"}
SET_BY_A_PART = (
    "design",
    "evaluation",
    "validation",
    "censoring_strata",
    "decision_thresholds",
    "decision_grid",
    "calibration_groups",
    "risk",
    "standardized",
    "predictiveness",
    "detectable_hr",
    "independent_check",
    "export",
)


def planned_facts(inputs: StudyInputs) -> dict[str, Any]:
    """What is known before any estimate; None for what a part of the analysis sets when it succeeds."""
    parameters, cohort = inputs.parameters, inputs.cohort
    scores = cohort.rules.score_names
    models = list(rungs_of(scores))

    def in_ladder_order(model: str) -> str:
        names = scores_of(model)
        return "+".join(sorted(names, key=scores.index)) if names and set(names) <= set(scores) else model

    pairs = checked_pairs([[*map(in_ladder_order, pair)] for pair in parameters.pairs or []], models)
    main = {"base", *scores, models[-1], *(model for pair in pairs for model in pair)}
    return {
        "kind": "study" if inputs.export is None else "external",
        "scores": scores,
        "covariates": list(cohort.covariates),
        "models": models,
        "full_model": models[-1],
        "main_models": [model for model in models if model in main],
        "pairs": [list(pair) for pair in pairs],
        "competing": cohort.has_competing,
        "index": cohort.index,
        "entry_lag": cohort.entry_lag,
        "delayed_entry": bool((cohort.data["start"] > cohort.entry_lag + TOLERANCE).any()),
        "signs": {score.name: int(score.sign) for score in cohort.scores.itertuples()},
        "event_labels": EVENT_LABELS | (cohort.event_labels or {}),
        "spline_df": dict(parameters.ladder.spline_df),
        "horizons": [],
        "thresholds": parameters.thresholds,
        **dict.fromkeys(SET_BY_A_PART),
        "coarsened": [],
        "omitted": {},
    }
