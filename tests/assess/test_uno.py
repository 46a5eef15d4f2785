"""Uno's C beside R's survival 3.8, whose values uno.R prints."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from prsladder.assess.concordance import ConcordanceMeasure
from tests.cohorts import TWO_MODELS, GivenRisks, sample_of

# Of two risks: their C, its errors, and the error of the difference.
IN_R = {
    False: [0.5637668442487, 0.5891317186968, 0.0237210849151, 0.0241237068726, 0.0350286208384],
    True: [0.5590622053661, 0.5804499566420, 0.0237604206209, 0.0242562957769, 0.0351083404288],
}


@pytest.mark.parametrize("competing", IN_R)
def test_uno_s_c_and_its_errors_are_r_s(competing):
    data = pd.read_csv(Path(__file__).parents[1] / "r" / "library.csv")
    state = data["state"] if competing else data["state"] % 2
    sample = sample_of(np.floor(data["exit"]) - np.floor(data["age"]) + 1, state, horizon=9)
    risks, measure = GivenRisks(expit(data["a"].round()), expit(data["b"])), ConcordanceMeasure(TWO_MODELS)
    estimates = measure.estimates(risks, sample)
    errors = measure.errors(risks, sample, estimates)
    assert_allclose(
        [*estimates["uno_c"], *errors["uno_c"], *errors["delta_uno_c"]], IN_R[competing], atol=1e-10
    )
    assert np.abs(estimates["uno_c"] - estimates["concordance"]).min() > 1e-4
