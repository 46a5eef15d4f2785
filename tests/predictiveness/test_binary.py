from itertools import product

import numpy as np
import pandas as pd
import pytest

from prsladder import DataError, InputError, compare_predictiveness, predictiveness
from tests.predictiveness.truth import draw, draw_pair, true_measures

OUTCOME, MARKER = draw(1500, 1.5, 1)


@pytest.mark.parametrize(
    "cuts", [{}, {"low": 0.05, "high": 0.4, "scale": "risk"}], ids=["percentile", "risk"]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_multipliers_agree_with_the_bootstrap(cuts, sign):
    outcome, marker = draw(4000, 1, 2)
    one, other = (
        predictiveness(outcome, sign * marker, **cuts, n_boot=600, seed=1, method=method)
        for method in ("bootstrap", "multiplier")
    )
    for table in ("measures", "tails", "coefficients"):
        expected = getattr(one, table)["se"].to_numpy()
        assert getattr(other, table)["se"].to_numpy() == pytest.approx(expected, rel=0.2, abs=1e-12)
    widths = [(found.curve["upper"] - found.curve["lower"]).to_numpy() for found in (one, other)]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)
    assert one.curve["risk"].between(one.curve["lower"], one.curve["upper"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bootstrap", "multiplier"])
def test_intervals_cover_the_truth(method):
    truth, covered = true_measures(1.5), []
    for seed in range(60):
        found = predictiveness(*draw(400, 1.5, seed), n_boot=100, seed=seed, method=method).measures
        covered.append((found["lower"] <= truth) & (truth <= found["upper"]))
    assert np.mean(covered, axis=0).min() > 0.85


def test_a_seed_repeats_the_result_and_no_draws_give_estimates_only():
    first = predictiveness(OUTCOME, MARKER, n_boot=20)
    again = predictiveness(OUTCOME, MARKER, n_boot=20, seed=first.settings.seed)
    pd.testing.assert_frame_equal(first.measures, again.measures)
    plain = predictiveness(OUTCOME, MARKER, n_boot=0)
    assert plain.measures["estimate"].equals(first.measures["estimate"])
    assert plain.measures[["se", "lower", "upper"]].isna().all(axis=None)
    assert "percentile below 0.1 or above 0.9" in repr(plain)


def test_resamples_without_an_event_are_dropped():
    outcome = np.isin(np.arange(40), [20, 35])
    found = predictiveness(outcome, np.arange(40), n_boot=100, seed=1)
    assert found.measures[["se", "lower", "upper"]].notna().all(axis=None)


def test_lists_booleans_and_nullable_columns_are_alike():
    frame = pd.DataFrame({"outcome": OUTCOME, "marker": MARKER}).convert_dtypes()
    expected = predictiveness(OUTCOME.astype(int).tolist(), MARKER.tolist(), n_boot=0).measures
    pd.testing.assert_frame_equal(
        predictiveness(frame["outcome"], frame["marker"], n_boot=0).measures, expected
    )


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        (
            {"low": 0.3, "scale": "risk"},
            InputError,
            r"`low` \(0.3\) must be below the prevalence, which is 0.1",
        ),
        ({"high": 0.1, "scale": "risk"}, InputError, r"`high` \(0.1\) must be above the prevalence"),
        ({"scale": "risk"}, InputError, "Give `low`, `high` or both, as a risk"),
        ({"low": 10}, InputError, r"`low` must be a number in \(0, 1\)"),
        ({"low": 0.95}, InputError, "overlap"),
        ({"scale": "percentiles"}, InputError, "Did you mean 'percentile'"),
        ({"n_boot": 1}, InputError, "at least 2"),
        ({"outcome": OUTCOME + 1}, InputError, "only 0 and 1"),
        ({"outcome": OUTCOME * 0}, DataError, "with the event and persons without"),
        ({"marker": MARKER[1:]}, InputError, "`marker` has 1499"),
        ({"marker": ["high"] * 1500}, InputError, "one column of numbers"),
        ({"marker": np.c_[MARKER, MARKER]}, InputError, "one column of numbers"),
        ({"marker": np.r_[np.nan, MARKER[1:]]}, DataError, "has 1 missing"),
        ({"outcome": pd.Series(OUTCOME), "marker": pd.Series(MARKER).sort_values()}, InputError, "indexes"),
    ],
)
def test_bad_input_names_its_cause(changes, error, message):
    with pytest.raises(error, match=message):
        predictiveness(**{"outcome": OUTCOME, "marker": MARKER, **changes})


def test_a_comparison_is_paired_and_antisymmetric():
    outcome, good, poor = draw_pair(800, 0.1, 1)
    options = {"n_boot": 100, "n_perm": 199, "seed": 3}
    found = compare_predictiveness(outcome, good, poor, **options)
    alone = predictiveness(outcome, poor, n_boot=100, seed=3)
    pd.testing.assert_frame_equal(found.marker_2.measures, alone.measures)
    assert found.measures["estimate"].equals(found.marker_1.measures["estimate"] - alone.measures["estimate"])
    assert (found.measures["lower"] > 0).all()
    assert found.measures["p_value"].between(1 / 200, 0.02).all()
    turned = compare_predictiveness(outcome, poor, good, **options).measures
    assert turned["lower"].to_numpy() == pytest.approx(-found.measures["upper"])
    assert turned["p_value"].equals(found.measures["p_value"])


@pytest.mark.parametrize("same", [MARKER, 100 - 3 * MARKER, np.exp(MARKER)])
def test_markers_with_the_same_percentiles_never_differ(same):
    found = compare_predictiveness(OUTCOME, MARKER, same, n_boot=0, n_perm=20, seed=1)
    assert found.measures["p_value"].tolist() == [1, 1, 1, 1]


@pytest.mark.slow
def test_p_values_approach_those_of_all_swaps():
    outcome = np.isin(np.arange(32), [2, 9, 12, 15, 18, 21, 23, 24, 26, 27, 28, 30, 31])
    first, second = np.arange(32.0), np.arange(32.0)
    moved = [1, 2, 6, 12, 20, 27, 29, 30]
    second[moved] = second[np.roll(moved, 3)]
    options = {"low": 0.25, "high": 0.75, "n_boot": 0}
    distances = []
    for swaps in product([False, True], repeat=len(moved)):
        swapped = np.isin(np.arange(32), np.compress(swaps, moved))
        pair = np.where(swapped, second, first), np.where(swapped, first, second)
        distances.append(
            compare_predictiveness(outcome, *pair, **options, n_perm=0).measures["estimate"].abs()
        )
    exact = (np.array(distances) >= distances[0].to_numpy() - 1e-9).mean(axis=0)
    found = compare_predictiveness(outcome, first, second, **options, n_perm=3000, seed=1)
    assert found.measures["p_value"].to_numpy() == pytest.approx(exact, abs=0.03)


@pytest.mark.slow
def test_the_permutation_test_holds_its_size():
    p_values = [
        compare_predictiveness(*draw_pair(200, 1, seed), n_boot=0, n_perm=19, seed=seed).measures["p_value"]
        for seed in range(400)
    ]
    assert (np.array(p_values) <= 0.05).mean(axis=0).max() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::prsladder.errors.PrsladderWarning")
def test_tiny_tied_samples_keep_the_measures_in_range():
    rng = np.random.default_rng(0)
    cuts = [{}, {"low": 0.01, "high": 0.97, "scale": "risk"}, {"low": 0.5, "high": 0.5}, {"low": None}]
    for seed in range(80):
        outcome = np.r_[True, False, rng.random(rng.integers(0, 23)) < rng.random()]
        first, second = rng.integers(0, rng.integers(1, 8), (2, len(outcome)))
        options = {**cuts[seed % 4], "n_boot": 5, "seed": seed}
        compared = compare_predictiveness(outcome, first, second, **options, n_perm=5)
        assert compared.measures["p_value"].between(1 / 6, 1).all()
        found = predictiveness(outcome, first, **options, method="multiplier")
        tg, pev, ptg, ppev = found.measures["estimate"]
        assert 0 <= ppev <= pev + 1e-9 <= tg + 2e-9 <= 1 + 3e-9
        assert ptg <= np.nan_to_num(found.ptg_max) + 1e-9
