"""Seeded awkward cohorts, read by a reconstruction that shares no code with the protection."""

import functools

import numpy as np
import pytest

from prsladder.disclosure.policy import resolve_policy
from tests.disclosure.cohorts import analysed, awkward_study, gated_alone, with_only_counts_protected
from tests.disclosure.inference import (
    from_neighbouring_sensitivities,
    from_reclassification,
    from_sensitivities_at_two_horizons,
    from_subgroup_means,
    from_unflagged_blanks,
    inferred,
)
from tests.disclosure.reconstruction import Reader, masked_naively

pytestmark = pytest.mark.slow

SEEDS = [*range(12), 71]  # the last has 4 censored persons under a minimum of 5


@functools.cache
def study(seed):
    return analysed(*awkward_study(seed))


def leaks(seed, released):
    analysis = study(seed)
    reader = Reader(analysis.exact, released, analysis.facts["delayed_entry"])
    min_count = analysis.policy.min_count
    return reader.leaks(min_count) + inferred(analysis.exact, released, min_count)


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_can_be_worked_out(seed):
    assert leaks(seed, study(seed).protected) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_reader_breaks_plain_masking(seed):
    found = leaks(seed, masked_naively(study(seed).exact, study(seed).policy.min_count))
    assert any(" differ by " in leak for leak in found)
    assert any(" lies in " in leak for leak in found)


@pytest.mark.parametrize(
    "infer",
    [
        from_subgroup_means,
        from_neighbouring_sensitivities,
        from_sensitivities_at_two_horizons,
        from_reclassification,
        from_unflagged_blanks,
    ],
)
def test_each_inference_breaks_estimates_that_are_not_protected(infer):
    kept = {"sensitivity"} if infer is from_reclassification else set()
    assert any(
        list(infer(analysis.exact, with_only_counts_protected(analysis, kept), analysis.policy.min_count))
        for analysis in map(study, SEEDS)
    )


def test_a_horizon_just_before_the_last_events_is_not_given_away_by_predicted_risks():
    data, plan = awkward_study(15)  # nobody is censored before 12 years
    times = np.sort(data.loc[data["exit_status"] == 1].eval("age_at_exit - age_at_diagnosis"))
    analysis = analysed(data, plan | {"horizons": [5, round(times[-4], 2)], "validation": {"n_boot": 2}})
    found = inferred(analysis.exact, with_only_counts_protected(analysis, set()), analysis.policy.min_count)
    assert {"calibration_models gives the events", "stability_bins gives the events"} <= set(found)
    assert inferred(analysis.exact, analysis.protected, analysis.policy.min_count) == []
    assert analysis.protected["standardized_risk_risks"].eval("risk.notna() == (time == 5)").all()
    assert analysis.protected["discrimination_models"]["auc"].notna().all()


def test_the_same_reader_breaks_tables_that_are_protected_apart():
    analysis = study(1)
    others = {name: table for name, table in analysis.exact.items() if name != "cumulative_risk_top"}
    alone = {"cumulative_risk_top": analysis.exact["cumulative_risk_top"]}
    released = gated_alone(others, analysis.policy).tables | gated_alone(alone, analysis.policy).tables
    assert leaks(1, released)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_totals_and_the_scores_survive(seed):
    analysis = study(seed)
    totals, coefficients = analysis.protected["cohort_counts"], analysis.protected["ladder_coefficients"]
    assert (
        totals[["n", "n_events"]].iloc[0].tolist()
        == analysis.exact["cohort_counts"][["n", "n_events"]].iloc[0].tolist()
    )
    assert coefficients[coefficients["term"].isin(["onset", "progression"])]["hr"].notna().sum() == 4


@pytest.mark.parametrize("seed", SEEDS)
def test_estimates_rest_on_enough_events(seed):
    analysis = study(seed)
    for name, estimate, events, keys in [
        ("cumulative_risk_risks", "risk", "n_events", ["score", "group", "time"]),
        ("cumulative_risk_risks", "competing_risk", "n_competing", ["score", "group", "time"]),
        ("calibration_groups", "observed_risk", "n_events", ["model", "horizon", "group"]),
        ("subgroup_coefficients", "hr", "n_events", ["variable", "subgroup", "term"]),
    ]:
        if estimate in analysis.protected.get(name, []):
            shown = analysis.protected[name].dropna(subset=estimate)[keys].merge(analysis.exact[name])
            assert (shown[events] >= analysis.policy.min_count).all()
    if "thresholds_models" in analysis.protected:
        shown = analysis.protected["thresholds_models"].dropna(subset="ppv")[
            ["model", "horizon", "threshold"]
        ]
        above = shown.merge(analysis.exact["thresholds_threshold_counts"]).query("n_above > 0")
        assert (above["n_events_above"] >= analysis.policy.min_count).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_curves_step_on_round_times_with_enough_events(seed):
    analysis = study(seed)
    for name in ("cumulative_risk_overall_curves", "cumulative_risk_curves"):
        curves = analysis.protected.get(name)
        for _, curve in [] if curves is None else curves.groupby([*curves.filter(["score", "group"])]):
            assert np.allclose(curve["time"], curve["time"].round(1))
            for events in curve.filter(["n_events", "n_competing"]):
                assert (curve[events].dropna().diff().iloc[1:] >= analysis.policy.min_count).all()


def count_columns(tables):
    keys = ("n_scores", "n_boot_used", "n_pairs")
    for name, table in tables.items():
        for column in table.filter(regex="^n$|^n_|^observed_events$").drop(
            columns=list(keys), errors="ignore"
        ):
            at_origin = table["time"] == 0 if "curves" in name and column != "n_at_risk" else False
            yield table[column].mask(at_origin | table[column].isna()).dropna()


@pytest.mark.parametrize("seed", [1, 7])
def test_rounding_reaches_every_count_and_what_is_computed_from_counts(seed):
    tables = gated_alone(study(seed).exact, resolve_policy("opensafely")).tables
    assert all(((counts % 5 == 0) & (counts != 5)).all() for counts in count_columns(tables))
    calibration = tables["calibration_models"].dropna(subset="observed_events")
    exact = study(seed).exact["calibration_models"].loc[calibration.index]
    ratios = [table["observed_events"] / table["expected_events"] for table in (calibration, exact)]
    assert np.allclose(*ratios, rtol=1e-3)
    errors = calibration.dropna(subset="oe_ratio_se").query("evaluation == 'apparent'")
    assert np.allclose(
        (errors["oe_ratio"] / errors["oe_ratio_se"]) ** 2, errors["observed_events"], rtol=1e-4
    )
    women = tables["cohort_table"].query("level == 'Female' and column == 'all'").iloc[0]
    assert women["percent"] == pytest.approx(
        100 * women["n"] / tables["cohort_counts"]["n"].iloc[0], rel=1e-3
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_zeros_can_be_hidden(seed):
    tables = gated_alone(study(seed).exact, resolve_policy({"zeros": "hide"})).tables
    assert all((counts >= 10).all() for counts in count_columns(tables))
    assert tables["cohort_counts"][["n", "n_events"]].notna().all(axis=None)
    shares = tables["thresholds_models"][["above", "sensitivity", "false_positive_rate"]]
    assert not shares.isin([0, 1]).any(axis=None)
