"""Riley's criteria, on the papers' model for a recurrent venous thromboembolism."""

import numpy as np
import pytest

from prsladder import InputError, minimum_sample_size

THROMBOEMBOLISM = {"event_rate": 0.065, "mean_followup": 2.07, "horizon": 2, "r_squared": 0.051}


@pytest.mark.parametrize(("n_parameters", "n"), [(25, 4286), (30, 5143)])
def test_the_worked_examples(n_parameters, n):
    """Riley et al., Stat Med 2019;38:1276-1296 with 25 parameters, and BMJ 2020;368:m441 with 30."""
    size = minimum_sample_size(n_parameters, **THROMBOEMBOLISM)
    assert size.n == n and size.criteria["events_per_parameter"][0] == pytest.approx(23.07, abs=0.005)


def test_the_criterion_of_optimism_by_hand():
    # With 0.13455 events a person, the largest R² is 1 - exp(2 * 0.13455 * (log(0.13455) - 1)) = 0.55464.
    # The shrinkage is 0.051 / (0.051 + 0.05 * 0.55464) = 0.64777, and 25 / (0.35223 * 0.082004) = 865.5.
    size = minimum_sample_size(25, **THROMBOEMBOLISM)
    assert (size.max_r_squared, size.criteria["n"][1]) == (pytest.approx(0.55464, abs=1e-5), 866)
    assert minimum_sample_size(25, 0.065, 2.07, 2).r_squared == pytest.approx(0.15 * 0.55464, abs=1e-5)


def test_the_overall_risk_is_just_within_its_margin():
    size = minimum_sample_size(1, 0.1, 3, 5, r_squared=0.4)

    def error(n):
        limits = 0.1 + np.array([-1, 1]) * 1.959964 * np.sqrt(0.1 / (3 * n))
        return np.abs(np.exp(-5 * limits) - np.exp(-0.5)).max()

    assert error(size.n) <= 0.05 < error(size.n - 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"r_squared": 0.6}, "r_squared"),
        ({"mean_followup": 756}, "same unit"),
        ({"event_rate": 0}, "event_rate"),
    ],
)
def test_impossible_settings_are_refused(change, words):
    with pytest.raises(InputError, match=words):
        minimum_sample_size(25, **THROMBOEMBOLISM | change)
