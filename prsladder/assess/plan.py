"""The settings of the bootstrap correction for optimism."""

from dataclasses import dataclass
from typing import get_args

from prsladder import arguments, ranges
from prsladder.models.replicates import checked_seed

CROSS_VALIDATION, FOLDS = "cross-validation", 10


def is_small_study(n_events: int, n_coefficients: int) -> bool:
    return n_events < (30 if n_coefficients >= 10 else 15) * n_coefficients


def n_repeats(n_boot: int) -> int:
    """Of cross-validation, so that it has as many refits as the bootstrap."""
    return max(-(-n_boot // FOLDS), 2)


@dataclass(frozen=True)
class BootstrapPlan:
    n_boot: int
    seed: int
    interval: str
    n_inner: int
    correction: str = "auto"
    lenient: bool = False


def bootstrap_plan(
    n_boot: int = 200,
    seed: int | None = None,
    interval: str = "analytic",
    n_inner: int = 50,
    *,
    correction: str = "auto",
    lenient: bool = False,
) -> BootstrapPlan:
    """Plan an internal validation, to give as `validation` to any ``assess_*`` function.

    Replicate b refits the whole ladder, spline knots included, on a resample D_b of the persons D. A measure's
    optimism is ``theta(refit, D_b) - theta(refit, D)``, and its mean is taken off the apparent value (Efron 1983;
    Harrell et al. 1996). A seed draws the samples that R draws; without one, the plan draws and keeps its own.

    A replicate is dropped when a spline or a fit fails, when its sample fails the horizon's guard, or when the
    refit has no risk for an evaluated person. With fewer than half left, the corrected estimate is missing.

    Parameters
    ----------
    interval
        ``"analytic"`` moves the apparent interval of a single model's measure to the corrected estimate. The
        error of a difference, a calibration slope or a ratio of observed to expected is the SD of its optimism.
        ``"two-stage"`` repeats the correction on each resample, with `n_inner` replicates, and takes the 2.5 and
        97.5% quantiles (Noma et al. 2021); it needs about 1000 outer replicates. ``"none"`` gives no interval.
    correction
        ``"bootstrap"`` is R's. It leaves a small study optimistic, so ``"auto"`` takes ``"cross-validation"`` below
        15 events per coefficient of the full model, or 30 with ten coefficients or more. That is tenfold, and is
        repeated ``n_boot / 10`` times. The bootstrap still gives the intervals, the stability and the shrinkage.
    lenient
        Keep the replicates that R drops, as a study does. A refit is evaluated on the persons whom the original
        models cover, whatever its own guard and follow-up limits, and does without a term that it cannot estimate.
    """
    return BootstrapPlan(
        n_boot=ranges.REPLICATES.check("n_boot", n_boot),
        seed=checked_seed(seed),
        interval=arguments.choice("interval", interval, get_args(ranges.IntervalMethod)),
        n_inner=ranges.REPLICATES.check("n_inner", n_inner),
        correction=arguments.choice("correction", correction, get_args(ranges.Correction)),
        lenient=arguments.flag("lenient", lenient),
    )
