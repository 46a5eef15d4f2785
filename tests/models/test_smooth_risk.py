"""The life table by brute force, the Poisson fit by hand, and the curves against a simulated truth."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from prsladder.models.smooth_risk import life_table, smooth_risks
from prsladder.survival.quantiles import quantile_groups


def follow(event_time, death_time, entry, end):
    exit = np.minimum(np.minimum(event_time, death_time), end)
    kept = exit > entry
    state = np.select([exit == event_time, exit == death_time], [1, 2], 0)
    return np.array([entry, exit])[:, kept], state[kept], kept


def test_the_life_table_adds_up_each_persons_time_and_event():
    random = np.random.default_rng(1)
    times = np.ceil(4 * random.exponential(12, (2, 300))) / 4  # many exits fall on an edge
    intervals, state, kept = follow(*times, entry=random.uniform(-3, 3, 300).clip(0), end=11)
    score = random.normal(size=300)[kept]
    group = quantile_groups(score, [1 / 3])[0]
    table = life_table(intervals, state, group, score, times=[0, 3.3, 10])
    for (number, start, end), rows in table.groupby(["group", "start", "end"]):
        (entry, exit), own = intervals[:, group == number - 1], state[group == number - 1]
        inside = (exit > start) & (exit <= end)
        expected = (np.minimum(exit, end) - np.maximum(entry, start)).clip(0).sum()
        assert rows["person_time"].sum() == pytest.approx(expected)
        assert rows["n"].sum() == len(own)
        assert rows[["n_events", "n_competing"]].sum().tolist() == [sum(inside & (own == k)) for k in (1, 2)]


def few_events(times):
    """100 persons followed to time 10, of whom some have the event and 12 die at time 5."""
    exit = np.array([*times, *[5.0] * 12, *[10.0] * (88 - len(times))])
    state = np.array([*[1] * len(times), *[2] * 12, *[0] * (88 - len(times))])
    return life_table(np.array([0 * exit, exit]), state, np.zeros(100, int), None, times=[0, 10]), exit.sum()


def test_with_few_events_the_hazards_are_constant():
    table, years = few_events(np.arange(1, 16) / 2)
    curves, event, death = smooth_risks(table, 10), 15 / years, 12 / years
    either = 1 - np.exp(-(event + death) * curves["time"])
    assert curves["risk"].tolist() == pytest.approx((either * 15 / 27).tolist())
    assert curves["competing_risk"].tolist() == pytest.approx((either * 12 / 27).tolist())


def test_a_cause_with_too_few_events_has_no_curve_and_only_censors():
    table, years = few_events(np.arange(1, 16) / 2)
    curves = smooth_risks(table, 13)
    assert curves["competing_risk"].isna().all()
    assert curves["risk"].iloc[-1] == pytest.approx(1 - np.exp(-150 / years))


def test_no_step_of_a_curve_shows_where_one_event_fell():
    others = np.linspace(0.3, 9.7, 69)
    early, late = (smooth_risks(few_events([time, *others])[0], 10)["risk"] for time in (3.1, 3.6))
    assert np.abs(np.diff(early) - np.diff(late)).max() < 0.05 / 100  # one event is a step of 1/100


def test_the_curves_are_true_to_a_falling_hazard_and_a_bent_effect_under_delayed_entry():
    random, n = np.random.default_rng(2), 100_000
    score = random.normal(size=n)
    relative = np.exp(0.3 * score + 0.1 * score**2)
    event_time = (random.exponential(size=n) / (0.05 * relative)) ** (1 / 0.7)
    entry = np.where(random.random(n) < 0.3, random.uniform(0, 0.5, n), 0)
    intervals, state, kept = follow(event_time, random.exponential(30, n), entry, random.uniform(5, 20, n))
    group = quantile_groups(score, [0.2, 0.8])[0]
    curves = smooth_risks(life_table(intervals, state, group[kept], score[kept], times=[0, 10]))
    for number, rows in curves.groupby("group"):
        time = np.linspace(0, 10, 401)
        net = 1 - np.exp(-0.05 * np.outer(time**0.7, relative[group == number - 1][:5000])).mean(axis=1)
        truth = cumulative_trapezoid(np.exp(-time / 30), net, initial=0)
        assert rows["risk"].tolist() == pytest.approx(np.interp(rows["time"], time, truth), abs=0.008)
