"""Simulated markers and cohorts, and the true measures of a normal marker by quadrature."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from prsladder import prs_cohort, simulate_prs_data


def integral(function, breaks):
    def integrand(x):
        return function(x) * np.exp(-x * x / 2) / np.sqrt(2 * np.pi)

    return sum(quad(integrand, a, b)[0] for a, b in pairwise(breaks))


@cache
def intercept_for(slope, prevalence):
    return brentq(lambda a: integral(lambda x: expit(a + slope * x), [-9, 0, 9]) - prevalence, -40, 10)


def true_measures(slope, prevalence=0.15, low=0.1, high=0.9):
    """tg, pev, ptg and ppev, with the tails cut at percentiles."""
    intercept, variance = intercept_for(slope, prevalence), prevalence * (1 - prevalence)

    def over(power, *regions):
        return sum(
            integral(lambda x: abs(expit(intercept + slope * x) - prevalence) ** power, r) for r in regions
        )

    whole = [-9, (np.log(prevalence / (1 - prevalence)) - intercept) / slope, 9]
    tails = [-9, ndtri(low)], [ndtri(high), 9]
    ceiling = low * prevalence + (1 - high) * (1 - prevalence)
    return np.array(
        [
            over(1, whole) / variance / 2,
            over(2, whole) / variance,
            over(1, *tails) / ceiling,
            over(2, *tails) / variance,
        ]
    )


def draw(n, slope, seed, prevalence=0.15):
    rng = np.random.default_rng(seed)
    marker = rng.standard_normal(n)
    return rng.random(n) < expit(intercept_for(slope, prevalence) + slope * marker), marker


def draw_pair(n, c, seed):
    """The paper's two tests, each the ideal marker (the second times `c`) plus noise of variance 0.5."""
    rng = np.random.default_rng(seed)
    outcome, ideal = draw(n, 1.5, rng)
    noise = rng.normal(0, np.sqrt(0.5), (2, n))
    return outcome, ideal + noise[0], c * ideal + noise[1]


def simulate(n, seed, hazard_ratios=(1.3, 1.8), censored=True, **options):
    """Two scores and competing events. Censoring takes about a third of the persons before 10 years."""
    return simulate_prs_data(
        n,
        seed,
        hazard_ratios=dict(zip("ab", hazard_ratios, strict=True)),
        competing_risk=0.2,
        end_year=2019 if censored else 2060,
        n_pcs=0,
        id_prefix=f"{seed}-",
        **options,
    )


def cohort_of(data, **options):
    return prs_cohort(
        data,
        id="IID",
        status="exit_status",
        age_at_diagnosis="age_at_diagnosis",
        age_at_exit="age_at_exit",
        scores={"a": "a_score", "b": "b_score"},
        covariates=["sex"],
        status_codes={"censored": 0, "event": 1, "competing": 2},
        **options,
    )
