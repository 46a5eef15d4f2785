import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import prsladder as pl
from prsladder.cohort.ancestry import adjust_for_ancestry
from prsladder.models.export import export_from_dict

RULES = {
    "id": "id",
    "status": "status",
    "age_at_diagnosis": "dx",
    "age_at_exit": "exit",
    "scores": ["shifted", "plain"],
    "covariates": ["PC1", "PC2"],
}


def two_ancestries(n=4000, seed=1, shift=1.5, direction=1):
    """In the minority the first score is shifted and more spread. `truth` is what it would be otherwise."""
    random = np.random.default_rng(seed)
    minority, truth, age = random.random(n) < 0.25, random.normal(size=n), random.uniform(40, 70, n)
    times = np.c_[random.uniform(5, 20, n), random.exponential(30, n) / 1.3**truth / 1.6**minority]
    return pd.DataFrame(
        {
            "id": seed * 100_000 + np.arange(n),
            "status": times.argmin(axis=1),
            "dx": age,
            "exit": age + times.min(axis=1),
            "shifted": 7 + 0.2 * (truth * (1 + 0.4 * minority) + shift * minority),
            "plain": random.normal(size=n),
            "PC1": direction * (minority + random.normal(0, 0.03, n)),
            "PC2": random.normal(5, 2, n),
            "minority": minority,
            "truth": truth,
        }
    )


def standardized(values):
    return (values - values.mean()) / values.std(ddof=1)


def test_both_methods_equal_their_definitions():
    data = two_ancestries(600)
    design = np.c_[np.ones(600), data[["PC1", "PC2"]]]
    residual = data["shifted"] - design @ np.linalg.lstsq(design, data["shifted"], rcond=None)[0]
    squares = residual.to_numpy() ** 2
    gamma = minimize(lambda b: np.mean(squares * np.exp(-design @ b) + design @ b), np.zeros(3), tol=1e-12).x
    expected = {"mean": residual, "mean-variance": residual * np.exp(-design @ gamma / 2)}
    for method, values in expected.items():
        cohort = pl.prs_cohort(data, **RULES, ancestry_adjustment=method, signs={"shifted": -1})
        np.testing.assert_allclose(cohort.data["shifted"], -standardized(values), atol=1e-5)
        assert list(cohort.rules.ancestry) == ["shifted", "plain"]


def test_by_default_only_a_score_that_differs_by_ancestry_is_adjusted():
    data = two_ancestries()
    cohort, as_in_r = (pl.prs_cohort(data, **RULES, ancestry_adjustment=x) for x in (None, "none"))
    assert list(cohort.rules.ancestry) == ["shifted"] and "explain 2" in repr(cohort)
    assert np.corrcoef(cohort.data["shifted"], data["truth"])[0, 1] > 0.998
    assert data["minority"][cohort.data["shifted"] > 1.28].mean() == pytest.approx(0.25, abs=0.05)
    np.testing.assert_allclose(cohort.data["plain"], standardized(data["plain"]))
    np.testing.assert_allclose(as_in_r.data["shifted"], standardized(data["shifted"]))
    block = adjust_for_ancestry(data[["plain", "shifted"]].to_numpy(), cohort.pcs.to_numpy())
    np.testing.assert_allclose(block, np.c_[data["plain"], cohort.data["shifted"]])
    np.testing.assert_allclose(pl.prediction_data(data[:3], cohort)["shifted"], cohort.data["shifted"][:3])


def test_chance_and_allele_counts_are_left_alone():
    random = np.random.default_rng(1)
    pcs, noise = random.normal(size=(300, 20)), random.normal(size=(300, 100))
    scores = np.c_[noise, pcs[:, 0] > 0]
    np.testing.assert_array_equal(adjust_for_ancestry(scores, pcs), scores)


def test_outlying_and_repeated_components_do_no_harm():
    data = two_ancestries().assign(PC3=lambda frame: 2 * frame["PC1"], PC4=0.0, PC5=0.0)
    data.loc[0, "PC4"], data.loc[:9, "PC2"] = 50.5, np.linspace(40.1, 90.2, 10)
    cohort = pl.prs_cohort(data, **RULES | {"covariates": []}, pcs=[f"PC{k}" for k in range(1, 6)])
    assert np.corrcoef(cohort.data["shifted"], data["truth"])[0, 1] > 0.99


def test_another_site_adjusts_on_its_own_components():
    export = pl.export_ladder(pl.fit_ladder(pl.prs_cohort(two_ancestries(), **RULES)))
    stored = json.loads(json.dumps(export.to_dict()))
    model = export_from_dict(stored).holding(["PC1", "PC2"])
    assert stored["format_version"] == 2 and model.rules.ancestry == export.rules.ancestry
    other = two_ancestries(seed=2, shift=-1, direction=-40).rename(columns={"PC1": "own"}).drop(columns="PC2")
    adjusted = pl.prs_cohort(other, reference=model, pcs="own").data["shifted"]
    assert np.corrcoef(adjusted, other["truth"])[0, 1] > 0.998
    assert (adjusted.mean(), adjusted.std()) == pytest.approx((0, 1))
    with pytest.raises(pl.InputError, match="no principal components"):
        pl.prs_cohort(other, reference=model)
    ready = pl.prs_cohort(other.assign(shifted=other["truth"]), reference=model, ancestry_adjustment="none")
    np.testing.assert_allclose(ready.data["shifted"], standardized(other["truth"]))


def test_a_stored_adjustment_opens():
    model = pl.load_export(Path(__file__).with_name("model-with-ancestry.json"))
    fit, person = model.rules.ancestry["shifted"], two_ancestries()[:1]
    at = np.r_[1, person[["PC1", "PC2"]].iloc[0]]
    expected = (person["shifted"][0] - at @ fit.mean) / np.exp(at @ fit.log_variance / 2) - fit.centre
    assert pl.prediction_data(person, model)["shifted"][0] == pytest.approx(expected)
    assert expected == pytest.approx(person["truth"][0], abs=0.1)
