"""Bias and coverage under default settings, where R's rules mislead: closed biobanks and small studies.

python benchmarks/simulate_defaults.py [STUDIES [SETTING ...]]

The truth of a study is the performance of its own ladder in 40,000 new persons, from the outcomes that complete
follow-up would show. R's rules run on a fifth of the studies, which is enough to see their bias.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import common  # noqa: F401 (it silences the warnings)
import numpy as np
import pandas as pd
from scipy.stats import rankdata

import prsladder
from prsladder.survival.cox import CoxData
from prsladder.survival.risk_sets import Order, RiskSets

HORIZON, REPLICATES, POPULATION = 10, 60, 40_000
SETTINGS = {
    "Closed biobank": {"n": 3000},
    "Closed, fading score": {"n": 3000, "early": 1.8, "late": 1.0},
    "Closed, half prevalent": {"n": 3000, "prevalent": 0.5},
    "Small, useless predictors": {"n": 500, "closed": False, "noise": 10, "early": 1, "late": 1, "age": 1},
    "Small, real predictors": {"n": 500, "closed": False, "noise": 10},
    "Small and closed": {"n": 700, "noise": 10},
}


def persons(n, seed, closed=True, prevalent=0.0, noise=0, early=1.35, late=1.35, age=1.04):
    """Recruited in 2008 at 40 to 70. A closed biobank follows them to 2023. `case` needs complete follow-up."""
    random = np.random.default_rng(seed)
    recruited, score = random.uniform(40, 70, n), random.normal(size=n)
    wait = np.where(random.random(n) < prevalent, -random.uniform(0, 8, n), random.uniform(0, 14.5, n))
    diagnosed, entry = recruited + wait, np.maximum(-wait, 0)
    rate, draw = 0.035 * age ** (diagnosed - 62), random.exponential(size=n)
    first, later, switch = rate * early**score, rate * late**score, np.maximum(3 - entry, 0)
    event = np.where(draw < switch * first, draw / first, switch + (draw - switch * first) / later)
    death = random.exponential(100 / 1.08 ** (diagnosed + entry - 62))
    times = np.array([15 - np.maximum(wait, 0) if closed else random.uniform(7, 15, n), event, death])
    columns = {"id": np.arange(n), "score": score, "born": 2008 - recruited, "recruited": recruited}
    columns |= {
        "diagnosed": diagnosed,
        "exit": diagnosed + entry + times.min(axis=0),
        "status": times.argmin(axis=0),
    }
    columns |= {f"x{k}": random.normal(size=n) for k in range(noise)}
    return pd.DataFrame(columns | {"case": event < np.minimum(death, HORIZON)})


def ladder_of(data):
    cohort = prsladder.prs_cohort(
        data,
        id="id",
        status="status",
        status_codes={"censored": 0, "event": 1, "competing": 2},
        age_at_diagnosis="diagnosed",
        age_at_exit="exit",
        scores=["score"],
        covariates=["born", *data.filter(regex="^x")],
        index="recruitment",
        age_at_recruitment="recruited",
    )
    return prsladder.fit_ladder(cohort)


def truth(ladder, new):
    data = prsladder.prediction_data(new, ladder.cohort, age_at_entry="recruited")
    risks = np.array([prsladder.predict_risk(model, data, HORIZON) for model in ladder.models.values()])
    covered = ~np.isnan(risks[0])
    new, case = new[covered], new["case"].to_numpy()[covered]
    base, full = (
        (rankdata(risk[covered])[case].mean() - (case.sum() + 1) / 2) / (~case).sum() for risk in risks
    )
    start = np.maximum(new["recruited"] - new["diagnosed"], 0).to_numpy()
    stop = (new["exit"] - new["diagnosed"]).to_numpy()
    events = (new["status"] == 1).to_numpy() & (stop <= start + HORIZON)
    sets = RiskSets(Order.of((start, np.minimum(stop, start + HORIZON))), events).whole
    predictor = ladder.full_model.design_matrix(data[covered]).to_numpy() @ ladder.full_model.beta
    slope = CoxData(sets, predictor[None]).fit().coefficients[0]
    return {"AUC": full, "Gain in AUC": full - base, "Slope": slope, "Observed risk": case.mean()}


def estimates(ladder, plan, **options):
    """Each with its limits."""
    measures = ["discrimination", "calibration"]
    found = prsladder.assess_all(
        ladder, HORIZON, validation=plan, measures=measures, groups=1, jobs=1, **options
    )
    calibration = found.calibration.models.iloc[-1]
    places = {
        "AUC": (found.discrimination.models.iloc[-1], "auc"),
        "Gain in AUC": (found.discrimination.pairs.iloc[-1], "delta_auc"),
        "Slope": (calibration, "slope"),
    }
    risk = calibration["observed_risk"] + np.array([0, -1.96, 1.96]) * calibration["observed_risk_se"]
    values = {
        name: [row[column + end] for end in ("", "_lower", "_upper")]
        for name, (row, column) in places.items()
    }
    return values | {"Observed risk": risk}


def one_study(setting, seed):
    options = SETTINGS[setting]
    ladder = ladder_of(persons(seed=[seed, 0], **options))
    true = truth(ladder, persons(seed=[seed, 1], **options | {"n": POPULATION}))
    found = estimates(ladder, prsladder.bootstrap_plan(REPLICATES, seed, lenient=True))
    in_r = dict.fromkeys(true, (np.nan,))
    if seed % 5 == 0:
        plan = prsladder.bootstrap_plan(REPLICATES // 3, seed, correction="bootstrap", lenient=True)
        in_r = estimates(ladder, plan, censoring="marginal")
    return [
        (
            setting,
            name,
            true[name],
            in_r[name][0] - true[name],
            value - true[name],
            lower <= true[name] <= upper,
        )
        for name, (value, lower, upper) in found.items()
    ]


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 130
    tasks = [(setting, seed + 1) for setting in sys.argv[2:] or SETTINGS for seed in range(studies)]
    with ProcessPoolExecutor() as pool:
        rows = [row for study in pool.map(one_study, *zip(*tasks, strict=True)) for row in study]
    table = pd.DataFrame(rows, columns=["setting", "measure", "truth", "bias_in_r", "bias", "coverage"])
    groups = table.groupby(["setting", "measure"], sort=False)
    print(groups.mean().join(groups[["bias_in_r", "bias"]].sem().add_prefix("mcse_")).round(4).to_string())
