"""The library beside R's survival and riskRegression. tests/r/library.R made the data and the values."""

import json
import math
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.survival.streams import bootstrap_indices
from tests.cohorts import COMPETING

FOLDER = Path(__file__).parents[1] / "r"
R = json.loads((FOLDER / "library.json").read_text())
NET = {"status_codes": {"censored": [0, 2], "event": 1}}
DELAYED = {"index": "recruitment", "age_at_recruitment": "recruited"}


def cohort(**rules):
    data = pd.read_csv(FOLDER / "library.csv")
    return prsladder.prs_cohort(data, "id", "state", "age", "exit", ["a", "b"], "sex", **rules)


def same(actual, expected):
    assert_allclose(actual, expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("design", ["t1", "t1_entry", "index"])
def test_fit_matches_coxph_with_its_spline_basis(design):
    ladder, expected = prsladder.fit_ladder(cohort(**NET, **DELAYED), design=design), R["fits"][design]
    row, terms = ladder.table.iloc[-1], ladder.coefficients.query("model == 'a+b'")
    same(terms["estimate"], expected["estimate"])
    same(terms["se"], expected["se"])
    same([row.loglik, row.concordance, row.concordance_se], [expected["loglik"], *expected["concordance"]])
    same(row.ph_p_value, expected["ph"])


def test_competing_model_net_risk_and_subgroups():
    ladder = prsladder.fit_ladder(cohort(**COMPETING, **DELAYED))
    model, data = ladder.models["a+b"], ladder.cohort.data
    same(model.competing.coefficients, R["competing"])
    same(prsladder.predict_risk(model, data[:20], 5, competing=False), R["net_risk"])
    by_sex = prsladder.compare_subgroups(ladder, data["sex"])
    same(by_sex.coefficients["estimate"], R["subgroups"]["estimate"])
    same(by_sex.tests["chisq"][0], R["subgroups"]["chisq_a"])
    same(by_sex.tests["p_value"][0], math.erfc(math.sqrt(R["subgroups"]["chisq_a"] / 2)))  # 1 df


def test_curves_match_survfit_at_every_event_time():
    net = prsladder.cumulative_risk(cohort(**NET, **DELAYED), None, 8)
    same(net.curves["risk"][1:], R["curves"]["km"])
    same(net.curves["risk_se"][1:], R["curves"]["km_se"])
    same(net.time_lost[["rmtl", "rmtl_se"]].iloc[0], R["curves"]["km_lost"])
    both = prsladder.cumulative_risk(cohort(**COMPETING, **DELAYED), None, 8).curves[1:]
    same(both["risk"], R["curves"]["aj"])
    same(both["risk_se"], R["curves"]["aj_se"])
    same(both["competing_risk_se"], R["curves"]["competing_se"])


def test_auc_brier_and_harrells_c():
    found = prsladder.assess_all(
        prsladder.fit_ladder(cohort(**NET)), 6, measures=["discrimination", "concordance"]
    )
    same(found.discrimination.models[["auc", "brier"]].iloc[-1], [R["auc"], R["brier"]])
    same(found.concordance.models[["concordance", "concordance_se"]].iloc[-1], R["harrell"])


def test_streams_draw_what_sample_int_draws():
    assert (bootstrap_indices(-3, 1000, 3)[:8] + 1).tolist() == R["streams"]["third"]
    assert (bootstrap_indices(-3, 70000, 3, inner=1)[:8] + 1).tolist() == R["streams"]["inner"]
