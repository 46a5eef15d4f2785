"""A screen gives what a ladder of each score alone gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.models import screen
from prsladder.survival.intervals import false_discovery_rates
from tests.population.biobanks import cohort_of, patients_of, r_population

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
RULES = {"covariates": ["sex", "PC1"], "index": "recruitment", "age_at_recruitment": "recruited"}


@pytest.fixture(scope="module")
def patients():
    patients = patients_of(r_population())
    return patients.assign(PC1=np.random.default_rng(1).standard_normal(len(patients)))


def scores_for(patients):
    noise = np.random.default_rng(2).standard_normal((6, len(patients)))
    scores = {
        "none": noise[0],
        "strong": noise[1] + 2 * (patients["state"] == 1),
        "tiny scale": 5 + 1e-4 * (noise[2] + patients["prs"]),
        "ancestral": patients["PC1"] + noise[3] * np.exp(0.3 * patients["PC1"]),
        "carrier": (noise[4] > 1.5).astype(int),
        "some lack it": patients["prs"].where(noise[5] < 1),
    }
    return pd.DataFrame(scores).set_index(patients["id"])


@pytest.mark.parametrize(("design", "adjustment"), [("t1", "auto"), ("index", "mean"), ("t1_entry", "none")])
def test_each_estimate_is_that_of_its_own_ladder(patients, design, adjustment, monkeypatch):
    monkeypatch.setattr(screen, "VALUES_IN_A_BLOCK", 8000)
    scores, rules = scores_for(patients), RULES | {"ancestry_adjustment": adjustment}
    strangers = scores[:50].set_axis(range(-50, 0))
    given = pd.concat([scores, strangers]).sample(frac=1, random_state=1)
    found = prsladder.screen_scores(cohort_of(patients, **rules), given, design=design, jobs=2)
    assert found["score"].tolist() == list(scores)
    for row in found.itertuples():
        alone = cohort_of(patients.assign(prs=scores[row.score].to_numpy()), **rules)
        fit = prsladder.fit_ladder(alone, design=design).summary().iloc[0]
        assert (row.n, row.n_events) == (len(alone.data), alone.data["status"].sum())
        assert_allclose(
            [row.estimate, row.se, row.hr_upper], [fit.estimate, fit.se, fit.hr_upper], rtol=1e-7, atol=1e-9
        )


def test_false_discovery_rates_by_hand():
    rates = false_discovery_rates(np.array([0.04, np.nan, 0.001, 0.03, 0.5]))
    assert_allclose(rates, [0.04 * 4 / 3, np.nan, 0.004, 0.04 * 4 / 3, 0.5])


def test_a_score_without_an_estimate_spoils_no_other(patients):
    scores = patients.set_index("id")[["prs"]].assign(
        flat=1.0,
        absent=np.nan,
        coded=lambda x: x["prs"].mask(x.index == x.index[7], -999),
        sex=(patients["sex"] == "F").to_numpy() * 1.0,
    )
    with pytest.warns(prsladder.PrsladderWarning, match="no estimate for 'flat', 'absent', 'coded', 'sex'"):
        found = prsladder.screen_scores(cohort_of(patients, covariates="sex"), scores)
    assert found["hr"].notna().tolist() == [True] + [False] * 4 and found["fdr"][0] == found["p_value"][0]


def test_scores_that_are_not_indexed_by_id_are_refused(patients):
    cohort, scores = cohort_of(patients), patients[["id", "prs"]]
    for given, message in [
        (scores, "set_index"),
        (scores.set_index(scores["id"] + 0.5)[["prs"]], "Hardly any id"),
        (pd.concat([scores, scores]).set_index("id"), "an id twice"),
        (patients.set_index("id")[["sex"]], "must be numeric"),
    ]:
        with pytest.raises(prsladder.DataError, match=message):
            prsladder.screen_scores(cohort, given)
