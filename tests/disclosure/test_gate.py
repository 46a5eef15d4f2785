"""The gate on hand-made tables, and the grids and groups that come before it."""

import numpy as np
import pandas as pd
import pytest

from prsladder import tables
from prsladder.disclosure.coarsen import round_grid, spaced
from prsladder.disclosure.note import audit_note
from prsladder.disclosure.policy import resolve_policy
from prsladder.disclosure.risk_groups import RiskGrouping
from prsladder.disclosure.rules import RULES
from prsladder.study.analysis.smooth_net_benefit import smooth_net_benefit
from prsladder.study.analysis.tied_exits import counted_once
from tests.disclosure.cohorts import gated_alone

POLICY = resolve_policy()
TOTALS = pd.DataFrame(
    {
        "group": ["all"],
        "n": 1000,
        "n_events": 200,
        "n_competing": 4,
        "n_censored": 796,
        "median_followup": 8.12345,
        "n_beyond_median": 400,
    }
)
RELEASED = TOTALS.drop(columns="n_beyond_median")


@pytest.mark.parametrize("policy", ["default", "off"])
def test_what_is_not_declared_is_an_error(policy):
    policy = resolve_policy(policy)
    with pytest.raises(tables.UndeclaredError, match="'oldest' of 'cohort_counts'"):
        gated_alone({"cohort_counts": TOTALS.assign(oldest=103.7)}, policy)
    with pytest.raises(tables.UndeclaredError, match="table 'residuals'"):
        gated_alone({"cohort_counts": TOTALS, "residuals": pd.DataFrame({"id": ["P1"]})}, policy)


def test_private_tables_and_columns_do_not_pass():
    counts = pd.DataFrame({"horizon": [5], "n": 1000})
    released = gated_alone({"cohort_counts": TOTALS, "assessment_counts": counts}, POLICY).tables
    assert list(released) == ["cohort_counts"]
    assert list(released["cohort_counts"]) == [*RELEASED, "suppressed"]


def test_the_rules_are_those_that_the_tables_name():
    assert {table.rules for table in tables.DECLARED.values()} - {None} <= set(RULES)


def test_four_competing_events_cost_the_censored_and_not_the_totals():
    row = gated_alone({"cohort_counts": TOTALS}, POLICY).tables["cohort_counts"].iloc[0]
    assert (row["n"], row["n_events"], row["median_followup"]) == (1000, 200, 8.12)
    assert row["suppressed"] == "n_competing;n_censored"
    assert row[["n_competing", "n_censored"]].isna().all()


def test_off_changes_nothing_and_says_so():
    off = resolve_policy("off")
    gated = gated_alone({"cohort_counts": TOTALS}, off)
    pd.testing.assert_frame_equal(gated.tables["cohort_counts"], RELEASED.assign(suppressed=""))
    assert audit_note({"": gated}, off, {}).startswith("DISCLOSURE CONTROL IS OFF")


def flow(*excluded):
    left = 1000 + np.cumsum([0, *excluded[::-1]])[::-1]
    steps = ["read", "missing", "prior_event", "nonpositive_followup"]
    return pd.DataFrame({"step": steps, "n_excluded": [np.nan, *excluded], "n": left})


def test_three_exclusions_do_not_show_as_a_gap_in_the_flow():
    shown = gated_alone({"participants_flow": flow(3, 0, 0), "cohort_counts": TOTALS}, POLICY).tables[
        "participants_flow"
    ]
    assert shown["suppressed"].tolist() == ["n", "n_excluded", "", ""]
    shown = gated_alone({"participants_flow": flow(40, 3, 60), "cohort_counts": TOTALS}, POLICY).tables[
        "participants_flow"
    ]
    assert shown["suppressed"].tolist() == ["", "n_excluded;n", "n_excluded", ""]


@pytest.mark.parametrize(
    ("excluded", "n_missing", "hidden"),
    [(24, [11, 13], 0), (25, [22, 3], 2), (25, [22, 22, 3], 3), (43, [20, 20, 3], 2), (50, [50, 47], 1)],
)
def test_missing_values_by_variable_do_not_give_a_small_remainder(excluded, n_missing, hidden):
    missing = pd.DataFrame({"variable": list("abc")[: len(n_missing)], "n_missing": n_missing})
    exact = {
        "participants_flow": flow(excluded, 0, 0),
        "participants_missing": missing,
        "cohort_counts": TOTALS,
    }
    assert (
        len(
            gated_alone(exact, POLICY).disclosed.hidden.keys()
            - gated_alone({"cohort_counts": TOTALS}, POLICY).disclosed.hidden.keys()
        )
        == hidden
    )


def test_the_note_fits_a_page_and_names_policy_hidden_cells_and_result():
    policy = resolve_policy("all-of-us")
    note = audit_note(
        {"": gated_alone({"cohort_counts": TOTALS}, policy)},
        policy,
        {"": {"released": False, "reason": "Too few."}},
    )
    text = " ".join(note.split())
    for phrase in (
        "Counts of 1 to 20",
        "researchallofus.org",
        "cohort_counts 2",
        "Passed, for the counts",
        "Not audited Estimates",
        "left out. Too few.",
    ):
        assert phrase in text
    assert len(note.splitlines()) < 50


def test_round_grid():
    assert round_grid(0, 10, 5).tolist() == [2, 4, 6, 8, 10]
    assert round_grid(1, 2.3, 6).tolist() == [1.25, 1.5, 1.75, 2, 2.25]
    assert round_grid(0, 0.31, 4).tolist() == [0.1, 0.2, 0.3]


def test_steps_keep_their_distance_from_a_time_that_is_shown_anyway():
    counts = np.array([[4], [11], [19], [22], [27], [40.0]])
    assert spaced(counts, np.zeros(6, bool), 10) == [1, 3, 5]
    assert spaced(counts, np.arange(6) == 4, 10) == [1, 4, 5]


def test_a_small_study_gets_four_groups_instead_of_ten_blanks():
    risk, state = np.linspace(0.01, 0.2, 480), np.where(np.arange(480) % 10 == 0, 1, 0)
    assert np.bincount(RiskGrouping(10, POLICY)(risk, state)).tolist() == [120] * 4
    assert np.bincount(RiskGrouping(10, resolve_policy("off"))(risk, state)).tolist() == [48] * 10


def test_a_groups_edge_moves_onto_a_threshold_that_is_a_few_events_away():
    risk, event = np.arange(480) / 1000, np.arange(480) % 10 == 0
    grouping = RiskGrouping(2, POLICY, thresholds=[0.2095])
    assert np.bincount(grouping(risk, np.where(event, 1, 3))).tolist() == [210, 270]
    assert np.bincount(grouping(risk, np.where(event, 1, 0))).tolist() == [240, 240]  # censoring blurs it


def test_a_person_who_leaves_at_a_reported_time_is_counted_once():
    exit, state, score = np.array([5, 5, 5, 7, 5, 9.0]), np.array([1, 0, 2, 0, 1, 1]), np.arange(6.0)
    table = pd.DataFrame({"time": 5.0, "n": [4, 2], "n_at_risk": [4, 2], "n_censored": [1, 0]})
    counted = counted_once(table, "time", exit, state, score)
    assert counted[["n_at_risk", "n_censored"]].to_numpy().tolist() == [[2, 0], [1, 0]]


def test_the_smooth_net_benefit_by_hand():
    calibration = pd.DataFrame({"predicted": [0.1, 0.3], "observed": [0.2, 0.3]})
    curve = smooth_net_benefit(np.array([0.05, 0.1, 0.3, 0.4]), calibration, np.array([0.08, 0.2]))
    assert curve["net_benefit"].tolist() == pytest.approx([(0.9 - 0.24) / 0.92 / 4, (0.7 - 0.4) / 0.8 / 4])
