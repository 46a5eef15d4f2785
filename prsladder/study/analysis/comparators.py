"""Published risks, evaluated as they stand and against each model."""

from collections.abc import Iterator

import numpy as np

from prsladder import tables
from prsladder.assess.comparator import compare_with_published
from prsladder.assess.request import Request
from prsladder.assess.support import Guard
from prsladder.disclosure.risk_groups import RiskGrouping
from prsladder.errors import DataError
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.study.analysis.assessment import at_round_risks, performance_tables
from prsladder.study.analysis.parts import Analysis, PartResult, attempt, rows, stated
from prsladder.study.release.facts import Facts

_OF_THE_COMPARATOR = [
    *(tables.DISCRIMINATION_MODELS, tables.DISCRIMINATION_PAIRS),
    *(tables.CONCORDANCE_MODELS, tables.CONCORDANCE_PAIRS),
    *(tables.CALIBRATION_MODELS, tables.CALIBRATION_GROUPS, tables.CALIBRATION_CURVE),
    *(tables.NET_BENEFIT_MODELS, tables.NET_BENEFIT_THRESHOLD_COUNTS),
]


def comparators(analysis: Analysis, models: Ladder | Export, assessed: PartResult) -> Iterator[PartResult]:
    """`assessed` is the performance of the models, whose grid and optimism the comparisons take."""
    planned = analysis.parameters.comparators
    yield stated(Facts(comparators={name: keys.horizon for name, keys in planned.items()}))
    for name in planned:
        yield from attempt(f"comparator:{name}", _comparator(analysis, name, models, assessed))


def _comparator(
    analysis: Analysis, name: str, models: Ladder | Export, assessed: PartResult
) -> Iterator[PartResult]:
    parameters, grid = analysis.parameters, assessed.facts.decision_thresholds or []
    horizon, given = parameters.comparators[name].horizon, parameters.thresholds or []
    risk = analysis.inputs.published_risks[name][analysis.cohort.source_rows]
    unsupported = DataError(
        f"The comparator '{name}' is left out: at its horizon, the persons with such a risk have too few events, or "
        "too few of them are still followed."
    )
    if horizon not in assessed.facts.horizons or np.isnan(risk).all():
        raise unsupported
    guards = parameters.guards
    request = Request(
        ladder=models,
        horizons=horizon,
        guard=Guard.of(
            max(guards.min_events, analysis.policy.min_count),
            guards.min_at_risk,
            guards.min_censoring_survival,
        ),
        newdata=None if isinstance(models, Ladder) else analysis.cohort,
        censoring=analysis.censoring,
    )
    result = compare_with_published(
        request,
        name,
        risk,
        thresholds=grid,
        groups=RiskGrouping(parameters.calibration.groups, analysis.policy, given, grid),
        optimism={
            topic: assessed.tables[f"{topic}_optimism"]
            for topic in ("discrimination", "concordance", "net_benefit")
        },
    )
    found = performance_tables(result, given)
    if (counts := found[tables.ASSESSMENT_COUNTS]).empty:
        raise unsupported
    found[tables.CALIBRATION_CURVE] = at_round_risks(found[tables.CALIBRATION_CURVE])
    everyone = assessed.tables[tables.ASSESSMENT_COUNTS].set_index("horizon").loc[horizon]
    if counts["n"].iloc[0] < everyone["n"]:
        # A difference in net benefit would rest on the models' counts at each threshold among these persons.
        yield rows({tables.COMPARATOR_COUNTS: counts}, model=name)
        yield stated(Facts(incomplete_comparators=[name]))
    else:
        found = {
            table: frame.assign(n_removed=everyone["n_removed"]) if "n_removed" in frame else frame
            for table, frame in found.items()
        }
        yield rows({tables.NET_BENEFIT_PAIRS: found[tables.NET_BENEFIT_PAIRS]})
    yield rows({table: found[table] for table in _OF_THE_COMPARATOR})
