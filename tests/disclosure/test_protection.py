"""Hand-worked cases for the ledger, the choice of hidden counts and the audit."""

import numpy as np
import pytest

from prsladder.disclosure.audit import pinned_rows
from prsladder.disclosure.ledger import COHORT, EVENTS, PERSONS, Ledger, Outcome
from prsladder.disclosure.policy import resolve_policy
from prsladder.disclosure.protection import choose_hidden
from prsladder.disclosure.system import build_system

POLICY = resolve_policy()


def by_level(sizes, events=None):
    ledger = Ledger()
    for outcome, counts in [(PERSONS, sizes), (EVENTS, events or [])]:
        for label, count in zip("abcdefgh", counts, strict=False):
            ledger.count(("level", "x", label), outcome, count)
            ledger.count(COHORT, outcome, sum(counts))
            ledger.part(COHORT, "x", ("level", "x", label))
    return ledger


def everything(ledger):
    return {(population, outcome): 1 for population, counts in ledger.counts.items() for outcome in counts}


def hidden_values(ledger, policy=POLICY):
    return sorted(ledger.value(key) for key in choose_hidden(ledger, everything(ledger), policy).counts)


@pytest.mark.parametrize(
    ("sizes", "hidden"),
    [
        ([50, 40, 10], []),
        ([50, 40, 0], []),
        ([50, 40, 3], [3, 40]),  # the smaller partner, never the total
        ([50, 40, 3, 4], [3, 4, 40]),  # or their sum, 7, would be known
        ([50, 40, 6, 7], [6, 7]),
        ([50, 40, 1, 1], [1, 1, 40]),
        ([50, 40, 9, 9], [9, 9, 40]),  # two small counts that sum to 18 are both 9
        ([50, 40, 9, 1], [1, 9]),
    ],
)
def test_levels_of_one_variable(sizes, hidden):
    assert hidden_values(by_level(sizes)) == hidden


def test_a_small_complement_hides_a_large_count():
    # 57 of 60 had the event, so 3 did not. The sizes go, since the events would take the coefficients with them.
    assert hidden_values(by_level([60, 200], [57, 80])) == [60, 200]


def test_successive_times_are_compared():
    ledger = Ledger()
    for outcome, count in [
        (PERSONS, 900),
        (EVENTS, 200),
        (Outcome("event", "t1", 5), 100),
        (Outcome("event", "t1", 10), 104),
    ]:
        ledger.count(COHORT, outcome, count)
    assert hidden_values(ledger) == [100]


def test_tops_of_one_ranking_are_compared_across_tables():
    ledger = Ledger()
    ledger.count(COHORT, PERSONS, 1000)
    for half in (1, 2):
        ledger.count(("risk", "m", half), PERSONS, 500)
        ledger.share(COHORT, ("risk", "m", half))
    ledger.bands(COHORT, "m", [("risk", "m", 1), ("risk", "m", 2)])
    ledger.count(("risk", "m", "above"), PERSONS, 503)
    ledger.top(COHORT, "m", {("risk", "m", "above"): 1}, 503)
    assert hidden_values(ledger) == [503]


def test_a_tops_early_events_are_compared_with_the_later_events_of_a_larger_top():
    def hidden(later):
        ledger = Ledger()
        ledger.count(COHORT, PERSONS, 1000)
        for time, total, size, events in [(5, 150, 100, 40), (10, 300, 120, later)]:
            population, outcome = ("risk", "m", size), Outcome("event", "entry", time)
            ledger.count(COHORT, outcome, total)
            ledger.count(population, PERSONS, size)
            ledger.count(population, outcome, events)
            ledger.top(COHORT, "m", {population: 1}, size)
        return hidden_values(ledger)

    assert hidden(later=43) == [40]
    assert hidden(later=50) == []


def test_the_total_is_hidden_when_nothing_else_will_do():
    assert hidden_values(by_level([4, 3])) == [3, 4, 7]


def test_a_zero_among_few_persons_is_hidden():
    assert hidden_values(by_level([200, 100, 4], [60, 30, 0])) == [0, 4, 30, 100]


def test_four_ones_that_make_a_small_count_take_the_zeros_with_them():
    ledger = by_level([1, 1, 1, 1, 0])
    assert hidden_values(ledger, resolve_policy("finngen")) == [0, 1, 1, 1, 1, 4]


def test_late_entries_offset_the_censored_so_their_balance_is_no_count():
    def hidden(late):
        ledger = Ledger()
        ledger.count(COHORT, PERSONS, 1000)
        ledger.count(COHORT, Outcome("at_risk", "t1", 0), 1000 - late)
        ledger.count(COHORT, Outcome("at_risk", "t1", 5), 897 - late)
        ledger.count(COHORT, Outcome("censored", "t1", 5), 3 + late)
        ledger.count(COHORT, Outcome("event", "t1", 5), 100)
        return hidden_values(ledger)

    assert hidden(late=0) == [3, 100]
    assert hidden(late=50) == []


def test_zeros_are_protected_when_the_policy_hides_them():
    assert hidden_values(by_level([50, 40, 0]), resolve_policy({"zeros": "hide"})) == [0, 40]


@pytest.mark.parametrize(
    ("sizes", "hide", "pinned"),
    [([50, 40, 3], "c", "c"), ([50, 40, 3], "bc", ""), ([50, 1, 1], "bc", "bc"), ([50, 9, 9], "bc", "bc")],
)
def test_the_audit_finds_what_is_pinned(sizes, hide, pinned):
    ledger = by_level(sizes)
    system = build_system(ledger, everything(ledger), POLICY)
    hidden = np.array([population != COHORT and population[-1] in hide for population, _ in system.keys])
    rows = pinned_rows(system, hidden, np.flatnonzero(hidden))
    assert "".join(system.keys[row][0][-1] for row in rows) == pinned


def test_nothing_is_released_while_the_audit_pins_a_count(monkeypatch):
    monkeypatch.setattr("prsladder.disclosure.protection.pinned_rows", lambda system, hidden, rows: [rows[0]])
    with pytest.raises(ValueError, match="nothing was released"):
        hidden_values(by_level([50, 40, 3]))


def test_a_crowd_of_small_counts_is_protected_in_batches_as_well_as_one_by_one():
    ledger, sizes = Ledger(), [3, 14] * 90
    ledger.count(COHORT, PERSONS, sum(sizes))
    for place, size in enumerate(sizes):
        ledger.count(("level", "x", place), PERSONS, size)
        ledger.part(COHORT, "x", ("level", "x", place))
    hidden = hidden_values(ledger)
    assert hidden.count(3) == 90
    assert hidden.count(14) < 30
