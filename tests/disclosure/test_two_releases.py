"""A reader who subtracts one analysis from another learns no small count and no person's value."""

import json
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from prsladder import prs_cohort, simulate_prs_data
from prsladder.disclosure.disclosed import Disclosed, Origin
from prsladder.disclosure.fingerprints import AnalysedPersons, nearest_combination, places_apart
from prsladder.disclosure.ledger import COHORT, PERSONS
from prsladder.disclosure.policy import resolve_policy
from prsladder.disclosure.rounding import to_step
from prsladder.study.analysis import analyse
from prsladder.study.protection import protect
from tests.disclosure.cohorts import COMPETING, inputs_for, plan_for
from tests.disclosure.inference import from_two_releases

POLICY = resolve_policy()
DATA = simulate_prs_data(1507, 3, {"onset": 1.3}, competing_risk=0.2)
WITH_EVENT = DATA.index[DATA["exit_status"] == 1]


def analysis(data=DATA, row=False, covariates=("sex", "PC1"), **keys):
    plan = plan_for(data, COMPETING | {"covariates": list(covariates)}, **keys)
    with warnings.catch_warnings(action="ignore"):
        return analyse(inputs_for(data, plan), only_in_overview=row, jobs=1, progress=False)


def released_in_turn(*results, policy=POLICY):
    """Each in a run of its own, which reads the earlier ones' records as they are stored."""
    earlier, releases = [], []
    for result in results:
        (protected,) = protect([result], policy, earlier)
        stored = json.dumps(protected.gated.disclosed.to_json(), default=lambda number: number.item())
        earlier.append(Disclosed.from_json(json.loads(stored), Origin.HISTORY))
        releases.append(SimpleNamespace(**vars(protected), exact=result.tables))
    return releases


def totals(protected):
    return protected.tables["cohort_counts"].iloc[0]


@pytest.fixture(scope="module")
def first():
    return analysis(thresholds=[0.2], subgroups=["sex"])


def fingerprint(data):
    persons = AnalysedPersons(prs_cohort(data, **plan_for(data, COMPETING)["cohort"]))
    return persons.sets({(COHORT, PERSONS): len(data)})[COHORT, PERSONS]


def test_fingerprints_count_the_persons_between_two_sets_in_any_order():
    everyone = fingerprint(DATA)
    assert places_apart(everyone, fingerprint(DATA[::-1])) == 0
    assert [places_apart(everyone, fingerprint(DATA[gone:])) for gone in (1, 3, 5)] == [1, 3, 5]
    assert places_apart(everyone, fingerprint(DATA[50:])) > 40


def test_a_set_is_found_to_be_everyone_less_two_others_and_three_persons():
    sets = [(len(part), fingerprint(part)) for part in (DATA, DATA[:500], DATA[500:900], DATA[::2])]
    assert nearest_combination(fingerprint(DATA[903:]), sets) == (607, 3)


@pytest.mark.parametrize(
    ("value", "most", "rounded"), [(0.337, 0.013, 0.34), (0.337, 0.07, 0.35), (-1234, 30, -1240)]
)
def test_steps_are_round_and_no_wider_than_asked(value, most, rounded):
    assert to_step(value, most) == rounded


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (DATA.drop(WITH_EVENT[:3]), {}),
        (DATA[1:], {}),
        (DATA.drop([*WITH_EVENT[:4], *DATA.index[DATA["exit_status"] == 0][:40]]), {}),
        (DATA[:-45], {}),
        (DATA, {"horizons": [5, 9.9]}),
        (DATA, {"thresholds": [0.2005], "risk": {"groups": 4, "cut_probs": [0.797]}}),
    ],
    ids=["three events leave", "one person leaves", "few events among many", "many leave", "horizon", "cuts"],
)
def test_nothing_small_comes_from_two_releases_that_would_give_it_alone(first, data, keys):
    second = analysis(data, **{"thresholds": [0.2], "subgroups": ["sex"]} | keys)
    old, new = released_in_turn(first, second)
    assert from_two_releases(old, new, 10) == []
    assert from_two_releases(old, *released_in_turn(second), 10)
    assert Origin.HISTORY in new.gated.disclosed.yielded_to
    assert (
        abs(totals(new)[["n", "n_events"]] - second.tables["cohort_counts"].iloc[0][["n", "n_events"]]).max()
        < 15
    )
    assert new.tables["horizon_support"]["n_events"].notna().all()
    shown, exact = (
        tables["ladder_coefficients"].query("term == 'onset'") for tables in (new.tables, second.tables)
    )
    assert np.allclose(shown["estimate"], exact["estimate"], atol=exact["se"].min() / 10, rtol=0)
    assert np.allclose(shown["hr_upper"], exact["hr_upper"], rtol=0.005)


@pytest.mark.slow
def test_the_same_analysis_again_shows_the_same_whatever_came_between(first):
    fewer = analysis(DATA[1:], thresholds=[0.2], subgroups=["sex"])
    releases = released_in_turn(first, fewer, analysis(horizons=[5, 9.9]), first, fewer)
    for once, again in zip(releases, releases[3:], strict=False):
        assert once.export == again.export
        for name, table in once.tables.items():
            pd.testing.assert_frame_equal(table, again.tables[name])


def rows(*frames, policy=POLICY):
    return [totals(each) for each in protect([analysis(frame, row=True) for frame in frames], policy)]


def test_a_rounded_total_is_the_earlier_one_rounded_so_that_crossing_an_edge_tells_nothing():
    main, *others = rows(DATA[2:], DATA[3:], DATA[8:], DATA[200:])
    assert [row["n"] for row in (main, *others)] == [1505, 1510, 1510, 1307]
    assert [row.get("rounded") for row in (main, *others)] == [None, "n;n_events", "n;n_events", None]
    assert rows(DATA, DATA[15:], policy=resolve_policy("all-of-us"))[1]["n"] == 1500


def test_the_persons_stay_exact_where_only_the_events_are_close():
    censored = DATA.index[DATA["exit_status"] == 0]
    main, fewer = rows(DATA, DATA.drop([*WITH_EVENT[:2], *censored[:100]]))
    assert (fewer["n"], fewer["n_events"], fewer["rounded"]) == (
        1405,
        round(main["n_events"], -1),
        "n_events",
    )


def test_parts_that_leave_a_few_of_the_whole_are_not_all_exact():
    assert [row["n"] for row in rows(DATA, DATA[:401], DATA[401:903], DATA[903:])] == [1507, 401, 502, 604]
    assert [row["n"] for row in rows(DATA, DATA[:401], DATA[401:903], DATA[906:])] == [1507, 401, 502, 600]


def test_an_analysis_without_a_level_does_not_give_away_that_levels_hidden_size():
    data = DATA.assign(town=["Zennor"] * 3 + ["Aton"] * 301 + ["Beeton"] * 1203)
    main = analysis(data, subgroups=["town"], parts=["hazard_ratios"])
    whole, without = protect([main, analysis(data[data["town"] != "Aton"], row=True)], POLICY)
    assert whole.tables["cohort_table"].query("level == 'Aton' and column == 'all'")["n"].isna().all()
    assert (totals(without)["n"], totals(without)["rounded"]) == (1200, "n;n_events")


def test_a_corrected_value_of_one_person_is_not_given_by_the_means():
    corrected = DATA.assign(PC1=DATA["PC1"].mask(DATA.index == 5, DATA["PC1"] + 0.7))
    old, new = released_in_turn(*(analysis(data, parts=["hazard_ratios"]) for data in (DATA, corrected)))
    means = [each.tables["cohort_table"].query("variable == 'PC1'")["mean"].iloc[0] for each in (old, new)]
    assert new.gated.disclosed.approximate
    assert abs(1507 * (means[1] - means[0]) - 0.7) > 0.1


def test_a_stricter_policy_still_hides_what_a_laxer_one_has_shown():
    data = DATA.assign(town=["Zennor"] * 15 + ["Aton"] * 301 + ["Beeton"] * 1191)
    lax, strict = (
        analysis(data, subgroups=["town"], parts=["hazard_ratios"], disclosure=name)
        for name in ("default", "all-of-us")
    )
    (earlier,) = protect([lax], POLICY)
    (later,) = protect([strict], resolve_policy("all-of-us"), [earlier.gated.disclosed])
    sizes = later.tables["cohort_table"].query("variable == 'town' and column == 'all'")["n"]
    assert sizes.isna().sum() == 2
    assert not later.tables["cohort_table"]["n"].between(1, 20).any()


def test_another_biobank_with_the_same_ids_costs_nothing():
    (ours,) = protect([analysis(row=True)], POLICY)
    other = analysis(simulate_prs_data(1504, 4, {"onset": 1.3}, competing_risk=0.2), row=True)
    elsewhere = replace(ours.gated.disclosed, origin=Origin.SITE, files=("theirs.csv",))
    assert totals(*protect([other], POLICY, [elsewhere]))["n"] == 1504
    assert totals(*protect([other], POLICY, [replace(ours.gated.disclosed, origin=Origin.SITE)]))["n"] == 1510


def test_a_total_that_is_a_few_from_a_step_in_another_analysiss_flow_is_rounded():
    """Both start from 1,507 persons. One loses 200 of them, and the other 3."""
    lacking = [DATA.assign(PC1=DATA["PC1"].mask(DATA.index < n)) for n in (200, 3)]
    many, few = protect([analysis(data, parts=["hazard_ratios"]) for data in lacking], POLICY)
    assert many.tables["participants_flow"]["n"].iloc[0] == 1507
    assert (totals(few)["n"], "n" in totals(few)["rounded"].split(";")) == (1510, True)
