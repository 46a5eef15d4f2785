"""Recalibration of the models that a site validates, and their performance after it."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from prsladder import tables
from prsladder.assess.everything import assess_all
from prsladder.assess.plan import bootstrap_plan
from prsladder.errors import PrsladderError
from prsladder.models.export import Export
from prsladder.models.recalibrated import Recalibration
from prsladder.models.recalibration import recalibrate
from prsladder.study.analysis.assessment import at_round_risks
from prsladder.study.analysis.parts import Analysis, PartResult, attempt, combined, failed, rows, stated
from prsladder.study.release.facts import Facts

_ENDS_OF_THE_CURVE = 10  # groups, whose outer means bound it


def recalibration(
    analysis: Analysis, export: Export, horizons: list[float]
) -> tuple[Recalibration | None, PartResult]:
    """`horizons` are those at which the models were evaluated as they came."""
    if (method := analysis.parameters.recalibrate) is None:
        return None, PartResult()
    asked = stated(Facts(recalibration=method))
    try:
        models = recalibrate(export, analysis.cohort, method)
    except PrsladderError as error:
        return None, combined([asked, failed("recalibration", error)])
    events = {"event": (analysis.cohort.state == 1).sum(), "competing": (analysis.cohort.state == 2).sum()}
    slopes = rows(
        {tables.RECALIBRATION_SLOPES: models.slopes.assign(n_events=models.slopes["event"].map(events))}
    )
    after = attempt("recalibration", _performance(analysis, _with_limits_of(export, models), horizons))
    return models, combined([asked, slopes, *(after if horizons else [])])


def _with_limits_of(export: Export, models: Recalibration) -> Recalibration:
    """The limits of follow-up decide who gets a prediction, and before and after must be about the same persons."""
    limited = {
        name: replace(
            model,
            strata=tuple(
                replace(own, lower=came.lower, upper=came.upper)
                for own, came in zip(model.strata, export.full_model.strata, strict=True)
            ),
        )
        for name, model in models.models.items()
    }
    return replace(models, models=limited)


def _performance(analysis: Analysis, models: Recalibration, horizons: list[float]) -> Iterator[PartResult]:
    plan = analysis.parameters.validation
    result = assess_all(
        models,
        horizons,
        pairs=[],
        validation=bootstrap_plan(**plan.model_dump(), lenient=True) if plan else None,
        measures=["discrimination", "calibration"],
        groups=max(1, min(_ENDS_OF_THE_CURVE, len(analysis.cohort.data) // (2 * analysis.policy.min_count))),
        censoring=analysis.censoring,
        **analysis.parameters.guards.model_dump(),
        **analysis.execution,
    )
    assert result.discrimination is not None and result.calibration is not None
    curve = result.calibration.curve
    curve = at_round_risks(curve[curve["evaluation"] == result.calibration.settings["evaluation"]])
    found: dict[str, pd.DataFrame] = {
        tables.RECALIBRATED_DISCRIMINATION: result.discrimination.models,
        tables.RECALIBRATED_CALIBRATION: result.calibration.models,
        tables.RECALIBRATED_CURVE: _between_outer_groups(curve, result.calibration.groups),
    }
    yield rows(found, method=models.method)


def _between_outer_groups(curve: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Further out, the ends of a curve would be near single persons' risks."""
    ends = groups.groupby(["model", "horizon"])["expected_risk"].agg(["min", "max"])
    bounded = curve.join(ends, on=["model", "horizon"])
    return curve[bounded["predicted"].between(bounded["min"], bounded["max"])]
