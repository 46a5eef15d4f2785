"""Does the correction for index event bias give back the true hazard ratio? Where does it not?

python benchmarks/simulate_index_event_bias.py [PERSONS [POPULATIONS]]

The correction is given the true strength of the shared cause. The truth is the hazard ratio per SD of the patients
in a model that also holds that cause.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import prsladder


@dataclass(frozen=True)
class Scenario:
    share: float = 0.05  # diagnosed
    score_variance: float = 0.15  # shares of the liability
    shared_variance: float = 0.5
    covariate_variance: float = 0
    shared_hr: float = 2
    hr: float = 1.1
    rate: float = 0.006  # of the event, a year
    second_score: bool = False  # correlated 0.6 with the first, with no effect of its own
    onset_by_age: bool = False
    residual: str = "normal"
    cause: str = "normal"
    controls_kept: float = 1


SCENARIOS = {
    "Harmful score, 5% diagnosed": Scenario(),
    "Score with no effect": Scenario(hr=1),
    "20% diagnosed, weaker cause": Scenario(share=0.2, shared_variance=0.3, shared_hr=1.5),
    "A covariate explains 20% of the liability": Scenario(covariate_variance=0.2),
    "Two correlated scores": Scenario(second_score=True),
    "Onset by age: the threshold falls with age": Scenario(share=0.15, onset_by_age=True),
    "Other causes logistic": Scenario(residual="logistic"),
    "Other causes heavy-tailed (t, 3 df)": Scenario(residual="heavy"),
    "Other causes skewed (log-normal)": Scenario(residual="skewed"),
    "The cause is a trait of 10% of persons": Scenario(cause="binary"),
    "Nearly every patient has the event": Scenario(rate=0.1),
    "Sampled by disease: 1 in 10 undiagnosed kept": Scenario(controls_kept=0.1),
}


def standard(kind, rng, n):
    draws = {
        "normal": lambda: rng.standard_normal(n),
        "logistic": lambda: rng.logistic(size=n),
        "heavy": lambda: rng.standard_t(3, n),
        "skewed": lambda: rng.lognormal(size=n),
        "binary": lambda: 1.0 * (rng.random(n) < 0.1),
    }[kind]()
    return (draws - draws.mean()) / draws.std()


def population(s, n, seed):
    rng = np.random.default_rng(seed)
    score, covariate, own = rng.standard_normal((3, n))
    cause, shares = standard(s.cause, rng, n), [s.score_variance, s.shared_variance, s.covariate_variance]
    liability = np.sqrt([*shares, 1 - sum(shares)]) @ [score, cause, covariate, standard(s.residual, rng, n)]
    rank = 1 - pd.Series(liability).rank(pct=True).to_numpy()
    if (
        s.onset_by_age
    ):  # the higher the liability, the earlier the onset; persons are seen up to ages of 50 to 80
        age = 30 + 50 * (rank / s.share) ** (1 / 3)
        diagnosed = age < rng.uniform(50, 80, n)
    else:
        age, diagnosed = rng.uniform(45, 65, n), rank < s.share
    event = rng.exponential(size=n) / (s.rate * s.hr**score * s.shared_hr**cause * 1.3**covariate)
    end = rng.uniform(5, 20, n)
    persons = pd.DataFrame(
        {"id": np.arange(n), "score": score, "second": 0.6 * score + 0.8 * own, "covariate": covariate}
        | {
            "diagnosed": diagnosed,
            "age": age,
            "exit": age + np.minimum(event, end),
            "status": 1 * (event < end),
        }
    )
    return persons[diagnosed | (rng.random(n) < s.controls_kept)]


def log_hazard_ratios(s, n, seed):
    """Per score: the truth, and the estimate before and after the correction."""
    everyone = population(s, n, seed)
    patients, scores = everyone[everyone["diagnosed"]], ["score", "second"][: 1 + s.second_score]
    cohort = prsladder.prs_cohort(patients, "id", "status", "age", "exit", scores, "covariate")
    ladder = prsladder.fit_ladder(cohort)
    found = prsladder.index_event_bias(
        ladder, everyone, "diagnosed", s.shared_variance, s.shared_hr
    ).corrected
    truth = [np.log(s.hr) * patients["score"].std(), 0][: len(scores)]
    return np.array([truth, ladder.full_model.beta[: len(scores)], found["estimate"]]).T


def main(n=400_000, repeats=20):
    print("| Population | Truth | Uncorrected | Corrected (Monte Carlo error) |\n|---|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        found = np.array([log_hazard_ratios(scenario, n, seed) for seed in range(repeats)])
        errors = found[..., 2].std(axis=0, ddof=1) / repeats**0.5
        for label, (truth, plain, corrected), error in zip(
            [name, "The second of them"], np.exp(found.mean(axis=0)), errors, strict=False
        ):
            print(f"| {label} | {truth:.3f} | {plain:.3f} | {corrected:.3f} ({error:.3f}) |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
