"""A table that would give the wrong cohort is refused, and an ordinary one is not."""

import numpy as np
import pandas as pd
import pytest

import prsladder as pl
from prsladder.cohort.missing_codes import suspected_codes

RULES = {"id": "id", "status": "status", "age_at_diagnosis": "dx", "age_at_exit": "exit", "scores": "score"}
N = 2000
NORMAL = np.random.default_rng(1).normal(size=N)


def patients(seed=1):
    random = np.random.default_rng(seed)
    times, age = np.c_[random.uniform(3, 15, N), random.exponential(30, N)], random.uniform(40, 70, N)
    columns = {"status": times.argmin(axis=1), "dx": age, "exit": age + times.min(axis=1), "score": NORMAL}
    return pd.DataFrame({"id": range(N), **columns, "bmi": random.normal(27, 4, N)})


def some(share):
    return np.random.default_rng(7).random(N) < share


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        ("x", NORMAL, [-999]),
        ("x", NORMAL, [-9]),
        ("x", NORMAL * 1e-5, [9]),
        ("x", NORMAL, [-888, 999]),
        ("x", 40 + 0.7 * NORMAL, [0]),
        ("x", (27 + 4 * NORMAL).round(1), [99.9]),
        ("x", (27 + 4 * NORMAL).round(1), [-1]),
        ("x", 60 + 8 * NORMAL, [99] * 3),
        ("x", 6 * NORMAL, [-9] * 10),
        ("x", np.arange(N) % 2, [9]),
        ("x", np.arange(N) % 2, [-3, -1]),
        ("x", np.arange(N) % 7 + 4, [-1]),
        ("x", np.arange(N) % 40, [-1]),
        ("x", np.arange(N) % 5, [998, 999]),
        ("p1160_i0", np.arange(N) % 2, [-1]),
        ("20116-0.0", np.arange(N) % 3, [-1]),
    ],
)
def test_codes_are_found(name, values, codes):
    assert suspected_codes(name, values.astype(float)) == []
    assert suspected_codes(name, np.r_[values, codes].astype(float)) == sorted(set(codes))


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_numbers_are_no_codes(seed):
    random = np.random.default_rng(seed)
    columns = [
        random.lognormal(0.3, 1.1, N).round(2),
        random.lognormal(3, 1, N).round(),
        random.poisson(1.5, N),
        random.integers(-3, 4, N),
        random.integers(7, 10, N),
        random.choice([-1, 0, 1], N),
        random.choice([-2, -1, 1, 2], N),
        random.normal(0, 3, N).round(),
        random.standard_t(3, N),
        np.where(NORMAL > 0, random.normal(9, 3, N).round(), random.normal(9, 3, N)).clip(0),
        random.normal(5, 2, N).round(),
        random.random(N) < 0.002,
        (random.random(N) < 0.03) * random.uniform(1.2, 1.5, N),
        np.r_[NORMAL, random.uniform(8, 40, 5)],
        np.minimum(random.normal(70, 12, N).round(), 99),
    ]
    assert not any(suspected_codes("x", values.astype(float), is_score=True) for values in columns)


def test_a_code_is_refused_unless_it_is_real():
    data = patients()
    data.loc[0, "score"] = -999
    with pytest.raises(pl.DataError, match=r"'score' .* \(-999\).*`real_values`"):
        pl.prs_cohort(data, **RULES)
    assert len(pl.prs_cohort(data, **RULES, real_values="score").data) == N
    data.loc[0, "score"] = 1234.56
    with pytest.raises(pl.DataError, match=r"1234\.56") as raised:
        pl.prs_cohort(data, **RULES)
    assert "1234" not in raised.value.public


@pytest.mark.parametrize(
    ("column", "value", "status", "share"),
    [
        ("exit", np.nan, 0, 1),
        ("exit", np.nan, 0, 0.2),
        ("exit", np.nan, 1, 0.2),
        ("exit", 0, 0, 0.5),
        ("exit", "dx", 0, 1),
        ("status", np.nan, 0, 0.15),
        ("score", np.nan, 0, 0.4),
        ("score", np.nan, 1, 0.2),
        ("dx", np.nan, 0, 0.4),
    ],
)
@pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
def test_an_exclusion_that_depends_on_the_outcome_is_refused(column, value, status, share):
    data = patients()
    lost = (data["status"] == status) & some(share)
    data[column] = data[column].mask(lost, data[value] if isinstance(value, str) else value)
    with pytest.raises(pl.DataError, match=f"value in '{column}' could move the risks"):
        pl.prs_cohort(data, **RULES, real_values=True)
    for accepted in ("exclude", {column: "exclude"}):
        assert len(pl.prs_cohort(data, **RULES, if_missing=accepted, real_values=True).data) == N - lost.sum()


@pytest.mark.parametrize("seed", range(5))
def test_other_exclusions_are_not(seed):
    data = patients(seed)
    short = data["exit"] - data["dx"] < 4
    changes = [
        {"score": data["score"].mask(some(0.6))},
        {"exit": data["exit"].mask(some(0.3))},
        {"status": data["status"].mask(some(0.03))},
        {"bmi": data["bmi"].mask(short)},
        {"dx": data["dx"].mask(some(0.8)), "status": data["status"].mask(some(0.8))},
        # Persons who had the event first are excluded with a score or without one.
        {
            "status": data["status"].mask(some(0.2), 1),
            "exit": data["exit"].mask(some(0.2), 39.5),
            "score": data["score"].mask(some(0.2)),
        },
    ]
    for change in changes:
        changed = data.assign(**change)
        assert len(pl.prs_cohort(changed, **RULES, covariates="bmi").data) == len(changed.dropna())


def test_age_at_recruitment_may_be_a_covariate():
    data = patients().assign(joined=lambda frame: frame["dx"] - 3 + NORMAL / 2)
    rules = RULES | {"index": "recruitment", "age_at_recruitment": "joined", "covariates": "joined"}
    assert pl.prs_cohort(data, **rules).data["joined"].tolist() == data["joined"].tolist()
