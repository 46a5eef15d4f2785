"""Medians, quartiles and merged levels, which can hold one person's value or a small count."""

import numpy as np
import pytest

import prsladder as prs
from prsladder.disclosure.single import protect_cohort
from tests.disclosure.cohorts import plan_for, protected_overview


@pytest.fixture
def data():
    return prs.simulate_prs_data(1001, 1, {"onset": 1.3})


def described(data, *covariates):
    cohort = prs.prs_cohort(data, **plan_for(data, {"covariates": list(covariates)})["cohort"])
    return protect_cohort(cohort).query("column == 'all'").set_index("variable")


def test_quartiles_are_rounded_by_the_spread_and_not_by_their_size(data):
    data["born"] = 1933 + np.arange(1001) % 29
    data["PC1"] = np.linspace(-2, 2, 1001) + 0.000123456  # the median is one person's value
    table = described(data, "born", "PC1")
    assert (
        table.loc["born", ["q25", "median", "q75"]].tolist()
        == data["born"].quantile([0.25, 0.5, 0.75]).tolist()
    )
    assert table.loc["born", "mean"] == round(data["born"].mean(), 2)
    assert table.loc["PC1", ["q25", "median", "q75"]].tolist() == [-1, 0, 1]


@pytest.mark.parametrize(("last", "median"), [(1, np.nan), (10, 37.2)])
def test_the_median_follow_up_is_not_the_longest(data, last, median):
    time = np.r_[np.full(last, 37.1937), np.linspace(1, 20, 1001 - last)]
    data["exit_status"] = np.r_[np.zeros(last + 20, int), np.ones(981 - last, int)]
    data["age_at_exit"] = data["age_at_diagnosis"] + time
    counts = protected_overview(data, plan_for(data))["cohort_counts"]
    np.testing.assert_equal(counts["median_followup"].item(), median)


@pytest.mark.parametrize(("sizes", "shown"), [((9, 9), False), ((9, 7), True), ((1,) * 12, False)])
def test_merged_levels_are_hidden_where_their_number_gives_their_sizes(data, sizes, shown):
    rare = np.repeat([f"rare {place}" for place in range(len(sizes))], sizes)
    data["town"] = [*rare, *np.resize(["Aton", "Beeton"], 1001 - len(rare))]
    assert described(data, "town").query("level == '(rare levels)'")["n"].notna().item() == shown
