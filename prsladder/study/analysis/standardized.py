"""Standardized risks. Their replicates are the validation's where both have as many."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.errors import DataError
from prsladder.models.ladder import Ladder
from prsladder.models.replicates import Tally
from prsladder.models.standardized import Standardization
from prsladder.study.analysis.parts import Analysis, PartResult, rows, stated
from prsladder.study.analysis.tied_exits import counted_once
from prsladder.study.release.facts import Facts, StandardizedFacts


def planned_standardization(analysis: Analysis, ladder: Ladder, observed: Facts) -> Standardization:
    """At the times of the `observed` risks."""
    plan, validation = analysis.parameters.risk, analysis.parameters.validation
    if observed.risk is None:
        raise DataError(observed.omitted["cumulative_risk"])
    return Standardization(
        ladder,
        {score: analysis.spec.own_model(score) for score in analysis.spec.scores},
        times=observed.risk.times,
        probs=plan.probs,
        n_boot=plan.n_boot if plan.n_boot is not None else validation.n_boot if validation else 0,
        seed=analysis.parameters.seed,
        min_at_risk=analysis.parameters.guards.min_at_risk,
        lenient=True,
    )


def standardized_risks(ladder: Ladder, planned: Standardization, replicates: Tally) -> Iterator[PartResult]:
    cohort, probs = ladder.cohort, planned.settings["probs"]
    counted = (cohort.stratum == 0) | (ladder.design != "index")  # that design has only the incident at risk
    for score, result in planned.results(ladder, replicates).items():
        risks = counted_once(result.risks, "time", cohort.intervals[1][counted], cohort.state[counted])
        yield rows({tables.STANDARDIZED_RISK_RISKS: risks}, score=score, model=result.settings.model)
    yield stated(
        Facts(standardized=StandardizedFacts(probs=probs, reference=probs[0], n_boot=planned.n_boot))
    )
