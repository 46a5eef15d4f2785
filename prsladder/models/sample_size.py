"""The least number of persons on whom a time-to-event model can be developed."""

import math
from collections.abc import Iterator

import pandas as pd
from scipy.special import ndtri

from prsladder import arguments
from prsladder.errors import InputError
from prsladder.results import Result, result

ASSUMED_SHARE = 0.15  # of the largest possible R², where nothing is known of the model
_OPTIMISM = 0.05  # the most by which the apparent Nagelkerke R² may exceed the true one


@result
class SampleSize(Result):
    """`n` and `n_events` are those of the most demanding of the `criteria`."""

    n: int
    n_events: float
    r_squared: float
    max_r_squared: float
    criteria: pd.DataFrame

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield f"At least {self.n} persons with {self.n_events:.0f} events, for a Cox-Snell R² of {self.r_squared:.3g}"
        yield self.criteria


def max_r_squared(events_per_person: float) -> float:
    """The largest Cox-Snell R², from the likelihood of an exponential model with a mean follow-up of 1."""
    return -math.expm1(2 * events_per_person * (math.log(events_per_person) - 1))


def minimum_sample_size(
    n_parameters: int,
    event_rate: float,
    mean_followup: float,
    horizon: float,
    r_squared: float | None = None,
    shrinkage: float = 0.9,
    margin: float = 0.05,
) -> SampleSize:
    """The minimum sample size for developing a model, by Riley et al. (Stat Med 2019;38:1276-1296).

    Parameters
    ----------
    n_parameters
        The number of coefficients, counting each level and each column of a spline.
    event_rate, mean_followup, horizon
        Events per person and unit of time, and two times in that unit.
    r_squared
        The model's anticipated Cox-Snell R², corrected for optimism. The default is 15% of the largest possible.
    shrinkage
        The least acceptable shrinkage factor.
    margin
        The largest acceptable error of the overall risk at `horizon`.

    Returns
    -------
    `n`, `n_events`, and `criteria` with a row each for `shrinkage`, for an `optimism` of Nagelkerke's R² of at most
    0.05, and for the 95% limits of the `overall_risk`. The first two equal those of R's pmsampsize, which reports
    the interval of the third and does not solve for it.
    """
    n_parameters = arguments.whole("n_parameters", n_parameters)
    rate, horizon = arguments.number("event_rate", event_rate), arguments.number("horizon", horizon)
    followup = arguments.number("mean_followup", mean_followup)
    shrinkage, margin = (
        arguments.number("shrinkage", shrinkage, 0, 1),
        arguments.number("margin", margin, 0, 1),
    )
    events_per_person = rate * followup
    if events_per_person > 1 + 1e-9:
        raise InputError(
            f"`event_rate` times `mean_followup` is {events_per_person:g} events per person, but each has at most one. "
            "Give both in the same unit of time."
        )
    largest = max_r_squared(events_per_person)
    anticipated = ASSUMED_SHARE * largest if r_squared is None else r_squared
    anticipated = arguments.number("r_squared", anticipated, 0, min(0.95 * largest, shrinkage))

    def for_shrinkage(factor: float) -> float:
        return n_parameters / ((factor - 1) * math.log1p(-anticipated / factor))

    # The risk is 1 - exp(-rate * horizon), whose lower limit lies further from it than its upper one.
    allowed_error = math.log(math.exp(-rate * horizon) + margin) / horizon + rate
    sizes = {
        "shrinkage": for_shrinkage(shrinkage),
        "optimism": for_shrinkage(anticipated / (anticipated + _OPTIMISM * largest)),
        "overall_risk": rate * (ndtri(0.975) / allowed_error) ** 2 / followup,
    }
    criteria = pd.DataFrame({"criterion": list(sizes), "n": [math.ceil(n) for n in sizes.values()]})
    criteria["n_events"] = criteria["n"] * events_per_person
    criteria["events_per_parameter"] = criteria["n_events"] / n_parameters
    n = int(criteria["n"].max())
    return SampleSize(n, n * events_per_person, anticipated, largest, criteria)
