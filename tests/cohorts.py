"""Simulated cohorts and hand-made samples for the tests of the statistics library."""

from functools import cache

import numpy as np

import prsladder
from prsladder.assess.measure import APPARENT, Context
from prsladder.assess.predictions import Predictions
from prsladder.assess.samples import HorizonOutcomes, Sample
from prsladder.survival.cox import CoxData
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.times import merge_near_ties

COLUMNS = {
    "id": "IID",
    "status": "exit_status",
    "age_at_diagnosis": "age_at_diagnosis",
    "age_at_exit": "age_at_exit",
}
SCORES = {"onset": "onset_score", "progression": "progression_score"}
COMPETING = {"status_codes": {"censored": 0, "event": 1, "competing": 2}}
RECRUITED = {"index": "recruitment", "age_at_recruitment": "age_at_recruitment"}
FULL = "onset+progression"


def cohort_of(data, **rules):
    return prsladder.prs_cohort(data, **COLUMNS | {"scores": SCORES} | rules)


def biobank(n=1500, seed=1, **settings):
    """With deaths, and an id prefix that no other seed has."""
    return prsladder.simulate_prs_data(n, seed, **{"competing_risk": 0.2, "id_prefix": f"{seed}-"} | settings)


@cache
def biobank_ladder(design="t1"):
    """Delayed entry, competing events and a factor."""
    return prsladder.fit_ladder(
        cohort_of(biobank(), covariates="sex", **COMPETING, **RECRUITED), design=design
    )


def risk_sets(entry, exit, event, stratum=None):
    return RiskSets(
        Order.of(merge_near_ties(np.array([entry, exit], float)), stratum), np.asarray(event) == 1
    )


def cox_data(entry, exit, event, *columns, counts=None, stratum=None):
    sets = risk_sets(entry, exit, event, stratum)
    return CoxData(sets.whole if counts is None else sets.resampled(counts * 1.0), np.array(columns, float))


class GivenRisks(Predictions):
    def __init__(self, *risks):
        self.risks = [np.array(risk, float) for risk in risks]


def sample_of(time, state, horizon, counts=None, stratum=None):
    time, zeros = np.array(time, float), np.zeros(len(time), np.uint8)
    outcomes = HorizonOutcomes(
        time=time,
        state=np.array(state),
        stratum=zeros if stratum is None else stratum,
        horizon=horizon,
        model_intervals=np.array([0 * time, time]),
        model_stratum=zeros,
    )
    return Sample(outcomes, np.ones(len(time)) if counts is None else counts * 1.0)


ONE_MODEL, TWO_MODELS = Context(APPARENT, ["a"], [], True), Context(APPARENT, ["a", "b"], [("a", "b")], True)
