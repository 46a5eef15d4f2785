"""A simulated biobank whose hazard ratios and risks are known."""

import math
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.arguments import number, whole
from prsladder.errors import InputError
from prsladder.survival.compiled import Floats


def _ratios(name: str, given: Any, keys: Iterable[str] | None) -> dict[str, float]:
    return {key: number(name, value) for key, value in arguments.mapping(name, given, keys).items()}


def _range(name: str, given: Any, low: float = -math.inf) -> tuple[float, float]:
    ends = [
        number(name, value, low, ends="[)" if math.isfinite(low) else "()")
        for value in arguments.listed(given)
    ]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"`{name}` must be two numbers, the smaller first, not {given!r}.")
    return ends[0], ends[1]


def _relative_hazard(*effects: tuple[dict[str, float], Mapping[str, Floats]]) -> Any:
    return np.exp(
        sum(np.log(ratio) * values[name] for ratios, values in effects for name, ratio in ratios.items())
    )


def _speed_up(clock: Floats, begin: Floats, end: Floats, factor: Floats) -> Floats:
    """When a cumulative hazard is reached if it accrues `factor` times as fast between two points."""
    within = np.clip((clock - begin) / factor, 0, end - begin)
    return np.where((clock > begin) & (factor != 1), clock + within * (1 - factor), clock)


def simulate_prs_data(
    n: int = 3000,
    seed: int | None = None,
    hazard_ratios: Mapping[str, float] = MappingProxyType(
        {"onset": 1.1, "progression": 1.3, "outcome": 1.15}
    ),
    score_correlation: float = 0,
    baseline_risk: float = 0.3,
    horizon: float = 10,
    weibull_shape: float = 1.2,
    competing_risk: float = 0,
    competing_hazard_ratios: Mapping[str, float] | None = None,
    covariate_hazard_ratios: Mapping[str, float] | None = None,
    competing_covariate_hazard_ratios: Mapping[str, float] | None = None,
    diagnosis_age_range: Sequence[float] = (40, 70),
    incident_probability: float = 0.5,
    recruitment_offset_range: Sequence[float] = (0.5, 8),
    recruitment_year_range: Sequence[float] = (2006, 2010),
    end_year: float = 2022,
    prevalent_hazard_ratio: float = 1,
    duration_hazard_ratio: float = 1,
    prevalent_effect_years: float = math.inf,
    female_probability: float = 0.5,
    n_pcs: int = 5,
    id_prefix: str = "S",
) -> pd.DataFrame:
    """Simulate persons with a first diagnosis, their scores, and the time to a second event.

    Both events have Weibull hazards of shape k, drawn by inversion (Bender et al. 2005): the cumulative hazard
    at t is ``-log(1 - risk) (t / horizon)^k exp(eta)``, with `baseline_risk` or `competing_risk`. Scores are
    standard normal with a common correlation. Covariate ratios compare women with men, or are per year of
    `age_at_diagnosis` or per unit of a principal component.

    A person is recruited a uniform gap before diagnosis (with `incident_probability`) or after it, and is
    censored at `end_year`. For `prevalent_effect_years` after recruitment, a prevalent person's hazard is
    multiplied by ``prevalent_hazard_ratio * duration_hazard_ratio ** gap`` (Austin 2012).

    `true_risk` is the cumulative incidence within `horizon` of diagnosis. `recruited` is false after a
    competing event before recruitment. One seed gives the same persons whatever the hazards, though not the
    persons that R's generator gives.
    """
    n, n_pcs = whole("n", n, high=2**31 - 1), whole("n_pcs", n_pcs, 0, 10_000)
    seed = None if seed is None else whole("seed", seed, -(2**31) + 1, 2**31 - 1) % 2**32
    ratios = _ratios("hazard_ratios", hazard_ratios, None)
    if not ratios or not all(isinstance(name, str) and name for name in ratios):
        raise InputError("`hazard_ratios` needs at least one score, each named by text.")
    pc_names = [f"PC{place + 1}" for place in range(n_pcs)]
    names = ["sex", "age_at_diagnosis", *pc_names]
    competing_ratios = _ratios("competing_hazard_ratios", competing_hazard_ratios, ratios)
    covariate_ratios = _ratios("covariate_hazard_ratios", covariate_hazard_ratios, names)
    competing_covariate_ratios = _ratios(
        "competing_covariate_hazard_ratios", competing_covariate_hazard_ratios, names
    )
    correlation = number("score_correlation", score_correlation, 0, 1, "[)")
    rate = -math.log1p(-number("baseline_risk", baseline_risk, 0, 1))
    competing_rate = -math.log1p(-number("competing_risk", competing_risk, 0, 1, "[)"))
    horizon, shape = number("horizon", horizon), number("weibull_shape", weibull_shape)
    ages = _range("diagnosis_age_range", diagnosis_age_range)
    gaps = _range("recruitment_offset_range", recruitment_offset_range, 0)
    years = _range("recruitment_year_range", recruitment_year_range)
    end_year = number("end_year", end_year, years[1])
    if (
        number("incident_probability", incident_probability, 0, 1, "[]") > 0
        and gaps[1] >= end_year - years[1]
    ):
        raise InputError(
            "`recruitment_offset_range` lets an incident diagnosis fall after `end_year`. "
            f"Keep its second value below {end_year - years[1]:g}, or end the study later."
        )
    at_recruitment = number("prevalent_hazard_ratio", prevalent_hazard_ratio)
    per_year = number("duration_hazard_ratio", duration_hazard_ratio)
    if any(abs(math.log(at_recruitment) + gap * math.log(per_year)) > 700 for gap in gaps):
        raise InputError(
            "`prevalent_hazard_ratio * duration_hazard_ratio ** gap` must stay positive and finite."
        )
    lasting = number("prevalent_effect_years", prevalent_effect_years, ends="(]")
    number("female_probability", female_probability, 0, 1, "[]")
    arguments.instance("id_prefix", id_prefix, str, "text")

    random = np.random.default_rng(seed)
    common = math.sqrt(correlation) * random.standard_normal(n)
    scores = {name: common + math.sqrt(1 - correlation) * random.standard_normal(n) for name in ratios}
    female, age = random.random(n) < female_probability, random.uniform(*ages, n)
    prevalent, gap = random.random(n) >= incident_probability, random.uniform(*gaps, n)
    year = random.uniform(*years, n)
    pcs = {name: random.standard_normal(n) for name in pc_names}
    covariates = {"sex": female * 1.0, "age_at_diagnosis": age - sum(ages) / 2, **pcs}
    a = rate * _relative_hazard((ratios, scores), (covariate_ratios, covariates))
    b = competing_rate * _relative_hazard(
        (competing_ratios, scores), (competing_covariate_ratios, covariates)
    )

    # The clock is (t / horizon)^shape, on which both cumulative hazards are linear.
    factor = np.where(prevalent, at_recruitment * per_year**gap, 1)
    begin, end = (gap / horizon) ** shape, ((gap + lasting) / horizon) ** shape
    event_clock = _speed_up(random.standard_exponential(n) / a, begin, end, factor)
    with np.errstate(divide="ignore"):
        competing_clock = random.standard_exponential(n) / b
    offset = np.where(prevalent, gap, -gap)
    times = np.array(
        [offset + end_year - year, *horizon * np.array([event_clock, competing_clock]) ** (1 / shape)]
    )
    time, status = times.min(axis=0), times.argmin(axis=0)
    return pd.DataFrame(
        {
            "IID": [id_prefix + str(row).zfill(width) for width in [len(str(n))] for row in range(1, n + 1)],
            **{f"{name}_score": values for name, values in scores.items()},
            "sex": pd.Categorical.from_codes(female.astype(int), ["Male", "Female"]),
            **pcs,
            "birth_year": year - (age + offset),
            "age_at_diagnosis": age,
            "time_to_exit": time,
            "exit_status": status,
            "age_at_exit": age + time,
            "age_at_recruitment": age + offset,
            "recruitment_status": np.array(["incident", "prevalent"], object)[prevalent.astype(int)],
            "recruited": (status != 2) | (time > offset),
            "true_risk": a / (a + b) * -np.expm1(-(a + b)),
        }
    )
