"""How much each person's predicted risk changes between refits."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.assess.engine import Request, assess
from prsladder.assess.evaluation import Evaluation, Settings
from prsladder.assess.measure import Context, Measure
from prsladder.assess.optimism import mean_of_half
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.scene import Predictions, Sample
from prsladder.assess.support import Guard
from prsladder.models.cumulative import MAX_GROUPS
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.replicates import Execution, ExecutionOptions, Tally
from prsladder.results import Result, result
from prsladder.survival.compiled import Floats, Integers, kernel
from prsladder.survival.quantiles import quantile_groups

_CELLS = 2000  # of the histogram of refitted risks, evenly spaced in the root of the risk
_SPREAD = {"refit_lower": 0.025, "refit_median": 0.5, "refit_upper": 0.975}


@result
class Stability(Result):
    models: pd.DataFrame
    settings: Settings
    bins: pd.DataFrame
    counts: pd.DataFrame


@kernel
def _record(original: Floats, refitted: Floats, bins: Integers, histogram: Floats) -> None:
    """Count the refitted risks, and replace each by its error."""
    cells = np.empty(len(original), np.uint32)
    for i in range(len(original)):
        cells[i] = bins[i] * _CELLS + np.int32(np.sqrt(refitted[i]) * (_CELLS - 1e-9))
        refitted[i] = abs(refitted[i] - original[i])
    for cell in cells:
        histogram[cell] += 1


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
        self.n_bins = arguments.whole("bins", bins, 1, MAX_GROUPS)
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
        histograms = np.zeros((len(refit.risks), (self.n_bins + 1) * _CELLS))
        for model, (risk, bins) in enumerate(self.originals[horizon]):
            _record(risk, refit.risks[model], bins, histograms[model])
        errors = {f"errors {horizon} {model}": values for model, values in enumerate(refit.risks)}
        return errors | {f"histograms {horizon}": histograms}

    def report(self, evaluation: Evaluation) -> Stability:
        rows, bin_rows, tally = [], [], evaluation.tally
        planned, n_models = evaluation.plan.n_boot if evaluation.plan else 0, len(self.context.models)
        for (_, sample), used in zip(evaluation.scenes, evaluation.replicates["n_boot_used"], strict=True):
            horizon, evaluated = sample.outcomes.horizon, sample.counts > 0
            errors = (
                tally.get(f"errors {horizon} {model}", np.zeros(len(evaluated))) for model in range(n_models)
            )
            mapes = (mean_of_half(total, used, planned) for total in errors)
            histograms = tally.get(
                f"histograms {horizon}", np.zeros((n_models, (self.n_bins + 1) * _CELLS))
            ) * (2 * used >= planned)
            for name, (risk, bins), mape, cells in zip(
                self.context.models, self.originals[horizon], mapes, histograms, strict=True
            ):
                rows.append(
                    (name, horizon, int(sample.n), used, mape[evaluated].mean(), mape[evaluated].max())
                )
                for number in range(bins[evaluated].max() + 1):
                    members, spread = bins == number, _spread(cells.reshape(-1, _CELLS)[number])
                    bin_rows.append(
                        (
                            name,
                            horizon,
                            number + 1,
                            members.sum(),
                            risk[members].mean(),
                            *spread,
                            mape[members].mean(),
                        )
                    )
        return Stability(
            pd.DataFrame(rows, columns=["model", "horizon", "n", "n_boot_used", "mape_mean", "mape_max"]),
            evaluation.settings,
            pd.DataFrame(bin_rows, columns=["model", "horizon", "bin", "n", "risk", *_SPREAD, "mape"]),
            evaluation.counts,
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
    request = Request(require_ladder(ladder), horizons, [], None, validation, guard, Execution.of(execution))
    return assess(request, partial(StabilityMeasure, bins=bins))
