"""How much each person's predicted risk changes between refits."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder import arguments, ranges
from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import Context, Measure
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions
from prsladder.assess.request import Request
from prsladder.assess.samples import Sample
from prsladder.assess.support import Guard
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.replicates import Execution, ExecutionOptions, Tally
from prsladder.results import result
from prsladder.survival.compiled import Floats, Integers, kernel
from prsladder.survival.quantiles import quantile_groups

_CELLS = 2000  # of the histogram of refitted risks, evenly spaced in the root of the risk
_SPREAD = {"refit_lower": 0.025, "refit_median": 0.5, "refit_upper": 0.975}


@result
class Stability(MeasureResult):
    topic = "stability"

    models: pd.DataFrame
    settings: Settings
    bins: pd.DataFrame
    counts: pd.DataFrame


@kernel
def _compare(original: Floats, refitted: Floats, bins: Integers, n_bins: int) -> tuple[Floats, Floats]:
    """Each person's absolute change in risk, and per bin the histogram of the refitted risks."""
    changes, cells = np.empty(len(original)), np.empty(len(original), np.uint32)
    for i in range(len(original)):
        cells[i] = bins[i] * _CELLS + np.int32(np.sqrt(refitted[i]) * (_CELLS - 1e-9))
        changes[i] = abs(refitted[i] - original[i])
    histogram = np.zeros(n_bins * _CELLS)
    for cell in cells:
        histogram[cell] += 1
    return changes, histogram


def _spread(histogram: Floats) -> list[float]:
    reached = np.append(0, np.cumsum(histogram))
    if not reached[-1]:
        return [np.nan] * len(_SPREAD)
    return [
        np.interp(share * reached[-1], reached, np.linspace(0, 1, _CELLS + 1)) ** 2
        for share in _SPREAD.values()
    ]


class StabilityMeasure(Measure):
    def __init__(self, context: Context, bins: Any) -> None:
        super().__init__(context)
        self.n_bins = ranges.RISK_GROUPS.check("bins", bins)
        self.originals: dict[float, list[tuple[Floats, Integers]]] = {}

    def prepare(self, predictions: Predictions, sample: Sample) -> None:
        """Bin the evaluated persons by their original risk. The others go to one more bin, which is not reported."""
        evaluated = sample.counts > 0
        originals: list[tuple[Floats, Integers]] = []
        for risk in predictions.risks:
            bins = np.full(len(risk), self.n_bins, np.uint8)
            bins[evaluated] = quantile_groups(risk[evaluated], np.arange(1, self.n_bins) / self.n_bins)[0]
            originals.append((risk, bins))
        self.originals[sample.outcomes.horizon] = originals

    def tally(self, refit: Predictions, sample: Sample) -> Tally:
        horizon = sample.outcomes.horizon
        tally: Tally = {}
        for model, (risk, bins) in enumerate(self.originals[horizon]):
            changes, histogram = _compare(risk, refit.risks[model], bins, self.n_bins + 1)
            tally |= {f"changes {horizon} {model}": changes, f"histogram {horizon} {model}": histogram}
        return tally

    def report(self, evaluation: Evaluation) -> Stability:
        rows, bin_rows = [], []
        planned = evaluation.plan.n_boot if evaluation.plan else 0
        for (_, sample), used in zip(
            evaluation.by_horizon, evaluation.replicates["n_boot_used"], strict=True
        ):
            horizon, evaluated = sample.outcomes.horizon, sample.counts > 0
            for model, (risk, bins) in enumerate(self.originals[horizon]):
                mape, spreads = np.full(len(risk), np.nan), np.full((self.n_bins, len(_SPREAD)), np.nan)
                if 2 * used >= planned:
                    mape = evaluation.tally[f"changes {horizon} {model}"] / used
                    histograms = evaluation.tally[f"histogram {horizon} {model}"].reshape(-1, _CELLS)
                    spreads = np.array([_spread(histogram) for histogram in histograms])
                keys = self.context.models[model], horizon
                rows.append((*keys, int(sample.n), used, mape[evaluated].mean(), mape[evaluated].max()))
                for number in range(bins[evaluated].max() + 1):
                    members = bins == number
                    summary = members.sum(), risk[members].mean(), *spreads[number], mape[members].mean()
                    bin_rows.append((*keys, number + 1, *summary))
        return Stability(
            models=pd.DataFrame(
                rows, columns=["model", "horizon", "n", "n_boot_used", "mape_mean", "mape_max"]
            ),
            settings=evaluation.settings,
            bins=pd.DataFrame(bin_rows, columns=["model", "horizon", "bin", "n", "risk", *_SPREAD, "mape"]),
            counts=evaluation.counts,
        )


def assess_stability(
    ladder: Ladder,
    horizons: Sequence[float] | float,
    validation: BootstrapPlan,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    bins: int = 10,
    **execution: Unpack[ExecutionOptions],
) -> Stability:
    """How far each person's risk moves when the ladder is refitted on the resamples of a plan.

    A person's MAPE is the mean, over the replicates used, of ``|refitted risk - original risk|`` (Riley and
    Collins 2023); `models` has its mean and maximum. `bins` groups the persons by original risk, and gives the
    2.5, 50 and 97.5% quantiles of their refitted risks, to within 0.001. The plan's interval plays no part.
    """
    arguments.instance("validation", validation, BootstrapPlan, "a plan from bootstrap_plan()")
    guard = Guard.of(min_events, min_at_risk, min_censoring_survival)
    request = Request(
        ladder=require_ladder(ladder),
        horizons=horizons,
        guard=guard,
        validation=validation,
        censoring="marginal",  # no outcome is read
        execution=Execution.of(execution),
    )
    return assess(request, partial(StabilityMeasure, bins=bins))
