import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from prsladder import (
    PrsladderWarning,
    assess_all,
    assess_predictiveness,
    assess_thresholds,
    bootstrap_plan,
    export_ladder,
    fit_ladder,
    predict_risk,
    predictiveness,
    prs_cohort,
)
from prsladder.survival.streams import bootstrap_indices
from tests.predictiveness.truth import cohort_of, simulate

MEASURES = ["tg", "pev", "ptg", "ppev"]


def columns(suffix, prefix=""):
    return [prefix + name + suffix for name in MEASURES]


def external(ladder, data, horizons=10, **options):
    return assess_predictiveness(
        ladder, horizons, newdata=prs_cohort(data, reference=ladder.cohort), **options
    )


@pytest.fixture(scope="module")
def ladder():
    return fit_ladder(cohort_of(simulate(2000, 1, covariate_hazard_ratios={"sex": 1.6})))


@pytest.fixture(scope="module")
def others():
    return simulate(2000, 2, covariate_hazard_ratios={"sex": 1.6})


def test_the_censored_estimator_recovers_the_simulators_truth():
    data = simulate(200_000, 3, competing_hazard_ratios={"a": 1.5})
    result = assess_predictiveness(fit_ladder(cohort_of(data)), 10)
    assert (result.counts[["n_censored", "n_competing"]] > 20_000).all(axis=None)
    risk = np.sort(data["true_risk"])
    prevalence, found = risk.mean(), result.models.iloc[-1]
    deviation, variance = np.abs(risk - prevalence), prevalence * (1 - prevalence)
    in_tails = deviation * np.repeat([1, 0, 1], [20_000, 160_000, 20_000])
    truth = [
        deviation.mean() / variance / 2,
        np.mean(deviation**2) / variance,
        in_tails.mean() / 0.1,
        np.mean(in_tails**2) / variance,
    ]
    assert (np.abs(found[MEASURES].to_numpy() - truth) < 3 * found[columns("_se")].to_numpy()).all()
    assert found[columns("_se")].max() < 0.007
    curve = result.curve.query("model == 'a+b'")
    assert curve["risk"].to_numpy() == pytest.approx(np.quantile(risk, curve["percentile"]), abs=0.01)


@pytest.mark.parametrize(
    "cuts", [{}, {"low": 0.33, "high": 0.42, "scale": "risk"}], ids=["percentile", "risk"]
)
def test_without_censoring_it_equals_the_binary_estimator(cuts):
    data = simulate(1500, 4, censored=False, covariate_hazard_ratios={"sex": 1.6})
    ladder = fit_ladder(cohort_of(data))
    outcome = ((data["exit_status"] == 1) & (data["time_to_exit"] <= 10)).to_numpy()
    result = assess_predictiveness(ladder, 10, **cuts)
    for name, row in result.models.set_index("model").iterrows():
        marker = logit(np.asarray(predict_risk(ladder.models[name], ladder.cohort.data, 10)))
        binary = predictiveness(outcome, marker, **cuts, n_boot=0)
        assert row[MEASURES].tolist() == pytest.approx(binary.measures["estimate"].tolist(), rel=1e-7)
        for detail in ("ptg_max", "prevalence", "share_low", "npv", "risk_high", "ppv"):
            assert row[detail] == pytest.approx(getattr(binary, detail), rel=1e-7)
        curve, counts = (table[table["model"] == name] for table in (result.curve, result.tail_counts))
        assert curve["risk"].tolist() == pytest.approx(binary.curve["risk"].tolist(), rel=1e-7)
        assert counts[["tail", "n", "n_events"]].to_numpy().tolist() == binary.tail_counts.to_numpy().tolist()


def test_the_weights_are_those_of_the_other_measures(ladder):
    result = assess_predictiveness(ladder, 10, high=0.4, scale="risk").models.iloc[-1]
    raw_threshold = 1 / (1 + np.exp((result["intercept"] - logit(0.4)) / result["slope"]))
    assert result["ppv"] == pytest.approx(assess_thresholds(ladder, 10, raw_threshold).models["ppv"].iloc[-1])


def test_an_overconfident_model_gains_nothing(ladder):
    weak = simulate(20_000, 5, hazard_ratios=(1.05, 1.2))
    found = external(ladder, weak, pairs=[]).models.set_index("model").loc["a+b"]
    risk = weak["true_risk"]
    assert found["slope"] < 0.4
    assert found["pev"] < 1.1 * risk.var() / (risk.mean() * (1 - risk.mean()))


def test_a_reversed_model_is_flagged_and_scores_zero(ladder, others):
    with pytest.warns(PrsladderWarning, match="does not rise with the predicted risk of 'b' at horizon 10"):
        result = external(ladder, others.assign(b_score=-others["b_score"]))
    models = result.models.set_index("model")
    assert models["flagged"].tolist() == [False, False, True, True]
    assert models.loc["b", "slope"] < 0
    assert models.loc["b", MEASURES].tolist() == [0, 0, 0, 0]
    assert result.curve.query("model == 'b'")["risk"].tolist() == pytest.approx(
        [models["prevalence"]["b"]] * 99
    )


@pytest.mark.slow
def test_errors_match_a_bootstrap_of_the_external_persons(ladder, others):
    found = external(ladder, others)
    draws = []
    for replicate in range(1, 151):
        resample = others.iloc[bootstrap_indices(1, 2000, replicate)].assign(IID=others["IID"].to_numpy())
        drawn = external(ladder, resample, pairs=[("a+b", "b")], n_perm=0)
        draws.append([*drawn.models.iloc[-1][MEASURES], *drawn.pairs.iloc[0][columns("", "delta_")]])
    analytic = [*found.models.iloc[-1][columns("_se")], *found.pairs.iloc[-1][columns("_se", "delta_")]]
    assert analytic == pytest.approx(np.std(draws, axis=0, ddof=1), rel=0.2)


def test_optimism_equals_refits_on_repeated_rows():
    data = simulate(800, 6, covariate_hazard_ratios={"sex": 1.6})
    gaps = []
    for replicate in (1, 2, 3):
        resample = data.iloc[bootstrap_indices(7, 800, replicate)].assign(IID=[f"r{i}" for i in range(800)])
        refit = fit_ladder(cohort_of(resample))
        gaps.append(
            assess_predictiveness(refit, 10).models[MEASURES] - external(refit, data).models[MEASURES]
        )
    ladder = fit_ladder(cohort_of(data))
    corrected = assess_predictiveness(ladder, 10, validation=bootstrap_plan(3, seed=7))
    apparent = assess_predictiveness(ladder, 10)
    expected = (apparent.models[MEASURES] - sum(gaps) / 3).iloc[1:]
    assert corrected.models[MEASURES].iloc[1:].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-6)
    assert set(corrected.models["evaluation"]) == {"optimism-corrected"}
    pd.testing.assert_frame_equal(corrected.curve, apparent.curve)


def test_assess_all_gives_the_same(ladder):
    options = {
        "high": None,
        "pairs": [("b", "a")],
        "validation": bootstrap_plan(4, seed=1, interval="two-stage", n_inner=2),
    }
    alone = assess_predictiveness(ladder, [5], **options)
    together = assess_all(
        ladder, [5], measures=["discrimination", "predictiveness"], **options
    ).predictiveness
    for element in ("models", "pairs", "optimism", "curve", "tail_counts"):
        pd.testing.assert_frame_equal(getattr(together, element), getattr(alone, element))
    assert alone.pairs.notna().all(axis=None)


def test_nested_models_are_tested_only_on_other_persons(ladder, others):
    pairs, p_values = [("b", "a"), ("a+b", "a"), ("a", "a+b")], columns("_p_value", "delta_")
    own = assess_predictiveness(ladder, 10, pairs=pairs, n_perm=49).pairs[p_values]
    assert own.notna().all(axis=1).tolist() == own.notna().any(axis=1).tolist() == [True, False, False]
    assert (external(ladder, others, pairs=pairs, n_perm=49).pairs[p_values] <= 0.04).all(axis=None)
    assert external(ladder, others).pairs[p_values].isna().all(axis=None)
    newdata = prs_cohort(others, reference=ladder.cohort)
    some = assess_all(
        ladder, 10, pairs=pairs, newdata=newdata, measures="predictiveness", permuted_pairs=pairs[1]
    )
    assert some.predictiveness.pairs[p_values[0]].notna().tolist() == [False, True, False]


def test_an_export_agrees_with_its_ladder(ladder, others):
    export = export_ladder(ladder)
    found = assess_predictiveness(export, 10, newdata=prs_cohort(others, reference=export)).models
    assert found[MEASURES].to_numpy() == pytest.approx(external(ladder, others).models[MEASURES], abs=2e-3)


def test_a_threshold_on_the_wrong_side_costs_only_its_horizons_partial_measures(ladder):
    with pytest.warns(
        PrsladderWarning, match=r"\(0.25\) must be above the prevalence at horizon 10"
    ) as caught:
        models = assess_predictiveness(ladder, [3, 10], high=0.25, scale="risk").models
    assert "which is" not in caught[0].message.public
    assert models["ptg"].isna().tolist() == models["ppev"].isna().tolist() == [False] * 4 + [True] * 4
    assert models["tg"].notna().all()


def test_no_supported_horizon_gives_empty_tables(ladder):
    with pytest.warns(PrsladderWarning, match="left out"):
        empty = assess_predictiveness(ladder, 80)
    usual = assess_predictiveness(ladder, 5)
    for element in ("models", "pairs", "curve", "tail_counts"):
        assert getattr(empty, element).empty
        assert list(getattr(empty, element)) == list(getattr(usual, element))


@pytest.mark.filterwarnings("ignore:.*events per coefficient")
def test_delayed_entry_with_few_events_gives_risks_of_zero_and_finite_measures():
    data = simulate(400, 8).query("recruited")
    ladder = fit_ladder(cohort_of(data, index="recruitment", age_at_recruitment="age_at_recruitment"))
    assert (np.asarray(predict_risk(ladder.models["b"], ladder.cohort.data, 0.4)) == 0).any()
    found = assess_predictiveness(ladder, 0.4, min_events=3).models.iloc[-1]
    assert np.isfinite(found[MEASURES + columns("_se")].tolist()).all()
