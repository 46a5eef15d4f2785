from datetime import date

import numpy as np
import pytest

from prsladder import DataError, InputError, PrsladderWarning
from tests.study.studies import AGES, inputs, persons

DATES = {
    "birth": "birth",
    "diagnosis": "dx",
    "event": "event",
    "death": "death",
    "end": ["lost", "2020-01-01"],
}
COHORT = {"id": "id", "dates": DATES, "scores": "score"}
HEADER = "id,score,birth,dx,event,death,lost\n"
OTHER = "other,1,1950-01-01,2000-01-01,,,\n"


def age(day, birth="1950-01-01"):
    return (date.fromisoformat(day) - date.fromisoformat(birth)).days / 365.25


@pytest.mark.parametrize(
    ("event", "death", "lost", "state", "leaving"),
    [
        ("", "", "", 0, "2020-01-01"),
        ("2010-05-05", "2015-01-01", "", 1, "2010-05-05"),
        ("", "2015-01-01", "", 2, "2015-01-01"),
        ("2015-01-01", "2015-01-01", "", 1, "2015-01-01"),
        ("2021-01-01", "2022-01-01", "", 0, "2020-01-01"),
        ("2010-05-05", "", "2008-01-01", 0, "2008-01-01"),
        ("", "2008-01-01", "2008-01-01", 2, "2008-01-01"),
        ("2010-05-05 22:00:00-05:00", "", "", 1, "2010-05-05"),
        ("2010-05", "", "", 1, "2010-05-15"),
        ("201005", "", "", 1, "2010-05-15"),
    ],
)
def test_the_first_date_ends_follow_up(tmp_path, event, death, lost, state, leaving):
    text = f"{HEADER}a,1,1950-01-01,2000-01-01,{event},{death},{lost}\n"
    found = persons(tmp_path, {"a.csv": text}, cohort=COHORT).follow_up
    assert (found.state[0], found.ages["age_at_exit"][0]) == (state, age(leaving))
    assert found.ages["age_at_diagnosis"][0] == age("2000-01-01")


@pytest.mark.parametrize(
    "false_date",
    [
        "1900-01-01",
        "1901-01-01",
        "1902-02-02",
        "1903-03-03",
        "1909-09-09",
        "2037-07-07",
        "Code has no event date",
        "Date is unknown",
    ],
)
@pytest.mark.filterwarnings("ignore:No person in the cohort has the competing event")
def test_a_placeholder_is_an_unknown_date_and_never_no_event(tmp_path, false_date):
    rows = f"a,1,1950-01-01,2000-01-01,{false_date},,\nb,1,1950-01-01,{false_date},,,\n"
    rows += "c,2,1950-01-01,2001-01-01,,,\n"
    cohort = inputs(tmp_path, {"a.csv": HEADER + rows + OTHER}, cohort=COHORT).cohort
    assert cohort.excluded.to_numpy().tolist() == [["a", "missing"], ["b", "missing"]]


def test_who_has_no_diagnosis_in_follow_up_is_not_in_the_study(tmp_path):
    rows = "a,1,1950-01-01,,,,\nb,1,1950-01-01,2021-01-01,,,\n"
    found = persons(tmp_path, {"a.csv": HEADER + rows + OTHER}, cohort=COHORT)
    assert found.steps.to_numpy().tolist() == [["read", 0, 3], ["no_diagnosis", 2, 1]]


def test_year_and_month_of_birth(tmp_path):
    text = "id,score,year,month,dx,event,death,lost\n" + "".join(
        f"{k},1,1948,{month},2000-01-01,,,\n" for k, month in enumerate(["3", "March", ""])
    )
    dates = DATES | {"birth": {"year": "year", "month": "month"}}
    found = persons(
        tmp_path, {"a.csv": text}, cohort=COHORT | {"dates": dates, "covariates": ["birth_year", "year"]}
    )
    births = ["1948-03-15", "1948-03-15", "1948-07-01"]
    assert found.follow_up.ages["age_at_diagnosis"].tolist() == [age("2000-01-01", day) for day in births]
    assert found.covariates["birth_year"] == pytest.approx([1948.2, 1948.2, 1948.5], abs=0.005)


def test_death_as_censoring_and_an_event_flag(tmp_path):
    rows = ["1,,2015-01-01", "NA,,", "0,,2015-01-01", "1,2010-01-01,"]
    text = "id,score,birth,dx,lost,flag,event,death\n"
    text += "".join(f"{k},1,1950-01-01,2000-01-01,,{row}\n" for k, row in enumerate(rows))
    cohort = COHORT | {"dates": DATES | {"event_flag": "flag", "death_is": "censored"}}
    np.testing.assert_array_equal(
        persons(tmp_path, {"a.csv": text}, cohort=cohort).follow_up.state, [np.nan, np.nan, 0, 1]
    )


def test_a_file_of_events_that_lacks_persons(tmp_path):
    text = "id,score,birth,dx,death,lost\n" + "".join(f"{k},1,1950-01-01,2000-01-01,,\n" for k in "abc")

    def follow(events, **entry):
        files = {"a.csv": text, "e.csv": "id,event\n" + events}
        return persons(tmp_path, files, data=[{"file": "e.csv", **entry}, "a.csv"], cohort=COHORT).follow_up

    with pytest.raises(DataError, match="`records: true` if they had no such event"):
        follow("b,2012-01-01\n")
    np.testing.assert_array_equal(follow("b,2012-01-01\n", records=False).state, [np.nan, 1, np.nan])
    found = follow("c,2019-01-01\nb,2012-01-01\nb,\nb,2005-01-01\nc,2018-01-01\n", records=True)
    assert found.state.tolist() == [0, 1, 1]
    assert found.ages["age_at_exit"].tolist() == [age("2020-01-01"), age("2005-01-01"), age("2018-01-01")]


def test_time_since_diagnosis_and_a_death_flag(tmp_path):
    text = "id,score,dx,months,CHD,DEATH\na,1,50,18,1,1\nb,2,60,6,0,1\nc,3,60,6,0,0\nd,4,60,6,NA,0\n"
    cohort = AGES | {"status": "CHD", "competing": "DEATH", "age_at_exit": None, "time_to_exit": "months"}
    data = inputs(tmp_path, {"a.csv": text}, cohort=cohort | {"time_to_exit_unit": "months"}).cohort.data
    assert data[["stop", "status", "competing"]].to_numpy().tolist() == [
        [1.5, 1, 0],
        [0.5, 0, 1],
        [0.5, 0, 0],
    ]


@pytest.mark.parametrize(
    ("cells", "codes", "kept"),
    [
        (["1.0", "2"], {"censored": 1, "event": 2}, {"censored": [1], "event": [2]}),
        (["FALSE", "True"], {"censored": 0, "event": 1}, {"censored": [0], "event": [1]}),
        (["No", "YES"], {"censored": "no", "event": "yes"}, {"censored": ["no"], "event": ["yes"]}),
        (
            ["NA", "cad"],
            {"censored": "NA", "event": ["MI", "CAD"]},
            {"censored": ["NA"], "event": ["MI", "CAD"]},
        ),
    ],
)
def test_status_codes(tmp_path, cells, codes, kept):
    text = "id,status,dx,exit,score\n" + "".join(f"{k},{cell},50,60,{k}\n" for k, cell in enumerate(cells))
    cohort = inputs(tmp_path, {"a.csv": text}, cohort=AGES | {"status_codes": codes}).cohort
    assert (cohort.data["status"].tolist(), cohort.status_codes) == ([0, 1], kept)


def test_a_status_with_no_role_is_named_unless_it_could_be_a_person_s_value(tmp_path):
    with pytest.raises(DataError, match="no role: '2', 'SECRET'") as raised:
        persons(tmp_path, {"a.csv": "id,status,dx,exit,score\na,2,50,60,1\nb,SECRET,50,60,2\n"})
    assert "no role: '2'. Give each one a role in `cohort.status_codes`" in raised.value.public


def test_a_negative_age_is_refused(tmp_path):
    with pytest.raises(DataError, match="negative ages"):
        persons(tmp_path, {"a.csv": "id,status,dx,exit,score\na,0,-1,60,1\n"})


def test_ages_and_times_in_another_unit_are_refused(tmp_path):
    files = {"a.csv": "id,status,dx,exit,score\na,0,50,999,1\n"}
    with pytest.raises(DataError, match=r"ages over 150 years.*`missing: \{exit"):
        persons(tmp_path, files)
    with pytest.raises(DataError, match=r"ages over 150 years.*time_to_exit_unit"):
        persons(tmp_path, files, cohort=AGES | {"age_at_exit": None, "time_to_exit": "exit"})
    assert persons(tmp_path, files, time_unit="months").follow_up.ages["age_at_exit"] == 999


def test_a_fixed_end_in_another_spelling(tmp_path):
    def leaving(end):
        cohort = COHORT | {"dates": DATES | {"end": end}}
        return persons(tmp_path, {"a.csv": HEADER + OTHER}, cohort=cohort).follow_up.ages["age_at_exit"][0]

    assert leaving("31.10.2022") == leaving("10/31/2022") == age("2022-10-31")
    with pytest.raises(InputError, match="day or the month could come first"):
        leaving("01/10/2022")


def test_a_year_of_birth_is_no_count_of_days(tmp_path):
    entry = {"file": "a.csv", "date_origin": "1970-01-01"}
    found = persons(tmp_path, {"a.csv": HEADER + "a,1,1950,10957,,,\n"}, data=entry, cohort=COHORT)
    assert found.follow_up.ages["age_at_diagnosis"] == age("2000-01-01", "1950-07-02")


def test_a_date_before_birth(tmp_path):
    rows = "infant,1,1990,1990-02-01,,,\nfalse,1,1990,1980-01-01,,,\n"
    with pytest.warns(PrsladderWarning, match="date before their birth"):
        found = persons(tmp_path, {"a.csv": HEADER + rows}, cohort=COHORT).follow_up
    np.testing.assert_array_equal(found.ages["age_at_diagnosis"], [0, np.nan])
    assert found.ages["age_at_exit"][0] == age("2020-01-01", "1990-02-01")


def test_a_filter_on_the_age_that_dates_give(tmp_path):
    files = {"a.csv": HEADER + "child,1,1990-01-01,2000-01-01,,,\nwell,1,1950-01-01,,,,\n" + OTHER}
    found = persons(tmp_path, files, cohort=COHORT, filters={"age_at_diagnosis": {"min": 18}})
    assert found.ids.tolist() == ["other"]
    assert found.steps.to_numpy().tolist() == [["read", 0, 3], ["filters", 1, 2], ["no_diagnosis", 1, 1]]
    with pytest.raises(InputError, match="only `min` and `max`"):
        persons(tmp_path, files, cohort=COHORT, filters={"age_at_diagnosis": 50})
