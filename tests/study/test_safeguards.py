"""Files that would give the wrong cohort give the right one, or a refusal whose advice does."""

import numpy as np
import pandas as pd
import pytest

from prsladder import DataError, InputError, PrsladderWarning, load_study
from tests.cohort.test_ancestry import two_ancestries
from tests.study.studies import AGES, inputs, persons, prsladder, write

N, END = 600, pd.Timestamp("2020-01-01")
DATES = {"birth": "birth", "diagnosis": "dx", "event": "mi", "death": "died", "end": "2020-01-01"}
CODED = AGES | {"status_codes": {"censored": 0, "event": 1, "competing": 2}}


def dated(**dates):
    return {"id": "id", "scores": "score", "dates": DATES | dates}


@pytest.fixture
def frame():
    """Of every ten persons, two have the event and one dies."""
    random, status = np.random.default_rng(1), np.resize([0, 1, 0, 0, 2, 0, 1, 0, 0, 0], N)
    birth, diagnosis, leaving = (
        pd.Series(pd.Timestamp(first) + pd.to_timedelta(random.integers(0, 3000, N), "D"))
        for first in ("1940-01-01", "2000-01-01", "2010-01-01")
    )
    ages = [(day - birth).dt.days / 365.25 for day in (diagnosis, leaving.where(status > 0, END))]
    return pd.DataFrame(
        {"id": range(N), "score": random.normal(size=N), "status": status, "birth": birth, "dx": diagnosis}
        | {
            "mi": leaving.where(status == 1),
            "died": leaving.where(status == 2),
            "age": ages[0],
            "exit": ages[1],
        }
    )


@pytest.fixture
def by_age(frame):
    return frame.assign(dx=frame["age"])


def counts(folder, data, cohort, **keys):
    files = data if isinstance(data, dict) else {"a.csv": data}
    return np.bincount(inputs(folder, files, cohort=cohort, **keys).cohort.state, minlength=3).tolist()


RIGHT = [420, 120, 60]


def test_finngen_s_excluded_controls(tmp_path, by_age):
    excluded = (by_age["status"] != 1) & (by_age.index % 3 == 0)
    data = by_age.assign(
        DEATH=by_age["status"] == 2,
        status=(by_age["status"] == 1).astype("Int64").mask(excluded),
        end=by_age["exit"],
        exit=by_age["exit"].mask(excluded),
    )
    cohort = AGES | {"competing": "DEATH"}
    with pytest.raises(DataError, match=r"`if_missing: \{status: no_event\}`"):
        counts(tmp_path, data, cohort)
    cohort |= {"if_missing": {"status": "no_event"}}
    with pytest.raises(DataError, match=r"value in 'exit' .*`cohort\.age_at_end`"):
        counts(tmp_path, data, cohort)
    assert counts(tmp_path, data, cohort | {"age_at_end": "end"}) == RIGHT
    with pytest.raises(InputError, match="holds no event"):
        counts(tmp_path, data, cohort | {"if_missing": {"exit": "no_event"}})


def test_a_file_of_scores_that_lacks_the_event_free(tmp_path, by_age):
    scores = by_age.loc[(by_age["status"] > 0) | (by_age.index < 200), ["id", "score"]]
    files = {"a.csv": by_age.drop(columns="score"), "s.csv": scores}
    with pytest.raises(DataError, match=r"value in 'score' .* has all the persons"):
        counts(tmp_path, files, CODED)
    with pytest.warns(PrsladderWarning, match="may not hold for all patients"):
        assert counts(tmp_path, files, CODED | {"if_missing": {"score": "exclude"}}) == [140, 120, 60]


def test_a_file_of_covariates_that_lacks_the_event_free(tmp_path, by_age):
    components = by_age[["id"]].assign(PC1=np.random.default_rng(2).normal(size=N))
    cohort, first = CODED | {"covariates": "PC1"}, by_age.index < 200
    files = {"a.csv": by_age, "c.csv": components[(by_age["status"] > 0) | first]}
    with pytest.raises(DataError, match=r"value in 'PC1' .* `missing_covariates: impute`"):
        counts(tmp_path, files, cohort)
    for settled in ({"if_missing": {"PC1": "exclude"}}, {"missing_covariates": "impute"}):
        with pytest.warns(PrsladderWarning, match="may not hold for all patients"):
            assert counts(tmp_path, files, cohort | settled) == [140, 120, 60]
    assert counts(tmp_path, files | {"c.csv": components[~first]}, cohort) == [280, 80, 40]


def test_a_blank_end_excludes_persons_with_an_event_too(tmp_path, frame):
    data = frame.assign(last=pd.Series(END, frame.index).where(frame.index < 300))
    with pytest.raises(DataError, match=r"as in \[last, 2022-10-31\]"):
        counts(tmp_path, data, dated(end="last"))
    assert counts(tmp_path, data, dated(end=["last", "2020-01-01"])) == RIGHT
    assert counts(tmp_path, data, dated(end="last") | {"if_missing": {"last": "exclude"}}) == [210, 60, 30]


@pytest.mark.filterwarnings("ignore:Some persons have a date before their birth")
@pytest.mark.parametrize("column", ["mi", "died"])
@pytest.mark.parametrize(
    ("day", "cell"),
    [
        ("1900-01-01", "01/01/1900"),
        ("1970-01-01", "1970-01-01 00:00:00"),
        ("1899-12-30", "30DEC1899"),
        ("2020-01-01", "2020-01-01T00:00:00Z"),
        ("9999-12-31", "31.12.9999"),
    ],
)
def test_a_placeholder_for_no_event(tmp_path, frame, column, day, cell):
    data = frame.assign(**{column: frame[column].dt.strftime("%Y-%m-%d").fillna(cell)})
    entry = {"file": "a.csv", "date_order": "dmy"}
    with pytest.raises(DataError, match=f"'{column}'"):
        inputs(tmp_path, {"a.csv": data}, cohort=dated(), data=entry)
    found = inputs(tmp_path, {"a.csv": data}, cohort=dated(), data=entry, missing={column: day})
    assert np.bincount(found.cohort.state).tolist() == RIGHT


def test_a_placeholder_for_never_lost(tmp_path, frame):
    files = {"a.csv": frame.assign(lost=np.where(frame.index < 300, "1970-01-01", "2020-01-01"))}
    cohort = dated(end=["lost", "2020-01-01"])
    with pytest.raises(DataError, match=r"`missing: \{lost: \[1970-01-01\]\}`"):
        counts(tmp_path, files, cohort)
    assert counts(tmp_path, files, cohort, missing={"lost": "1970-01-01"}) == RIGHT
    assert counts(tmp_path, files, cohort | {"real_values": "lost"}) == [210, 60, 30]


def test_the_day_of_birth_as_a_placeholder(tmp_path, frame):
    data = frame.assign(mi=frame["mi"].fillna(frame["birth"]))
    with pytest.raises(DataError, match="'mi' could move the risks"):
        counts(tmp_path, data, dated())
    assert counts(tmp_path, data, dated() | {"if_missing": {"mi": "no_event"}}) == RIGHT


def test_a_label_for_an_unknown_date(tmp_path, frame):
    files = {"a.csv": frame.assign(mi=frame["mi"].astype(object).mask(frame.index == 1, "not recorded"))}
    with pytest.raises(DataError, match="on an unknown date, list them in `unknown_dates`"):
        counts(tmp_path, files, dated())
    entry = {"file": "a.csv", "unknown_dates": "Not recorded"}
    assert inputs(tmp_path, files, cohort=dated(), data=entry).cohort.excluded["id"].tolist() == ["1"]


def records(tmp_path, frame, events, cohort=None, missing=None, **entry):
    files = {"a.csv": frame.drop(columns="mi"), "e.csv": events}
    data = ["a.csv", {"file": "e.csv", "records": True, **entry}]
    return inputs(tmp_path, files, cohort=cohort or dated(), data=data, missing=missing).cohort


def test_a_record_with_no_date_is_an_event_unless_the_plan_says_otherwise(tmp_path, frame):
    events = frame.loc[frame["status"] == 1, ["id", "mi"]].astype(object)
    events.iloc[:2, 1] = [None, "none such"]
    missing = {"mi": "none such"}
    cohort = records(tmp_path, frame, events, missing=missing)
    assert (cohort.excluded["id"].tolist(), np.bincount(cohort.state).tolist()) == (["1"], [421, 118, 60])
    cohort = records(tmp_path, frame, events, dated() | {"if_missing": {"mi": "no_event"}}, missing)
    assert np.bincount(cohort.state).tolist() == [422, 118, 60]


@pytest.mark.parametrize("codes", [["N18", "N183", "n18.9"], ["585", "5853", "585.9"]])
def test_a_filter_s_code_that_starts_longer_ones(tmp_path, frame, codes):
    events = frame.loc[frame["status"] == 1, ["id", "mi"]].assign(code=np.resize([*codes, "I21"], 120))
    with pytest.raises(DataError, match=f"start with '{codes[0]}'.*match: prefix"):
        records(tmp_path, frame, events, filters={"code": codes[:2]})
    rules = [{"include": codes[0], "match": match} for match in ("prefix", "exact")]
    found = [records(tmp_path, frame, events, filters={"code": x}) for x in (*rules, f"{codes[0]}*", codes)]
    assert [cohort.data["status"].sum() for cohort in found] == [90, 30, 90, 90]


@pytest.mark.parametrize("zone", ["Europe/Helsinki", "Europe/London", "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize("saved", ["local", "as UTC", "from UTC", "at night"])
def test_an_event_on_the_day_of_death_in_any_zone(tmp_path, frame, zone, saved):
    died = frame["died"] + pd.to_timedelta((saved == "at night") * (frame.index % 50), "min")
    died = died.dt.tz_localize("UTC" if saved == "from UTC" else zone)
    frame.assign(
        mi=frame["mi"].fillna(frame["died"][:100]),
        died=died.dt.tz_convert("UTC" if saved == "as UTC" else zone),
    ).to_parquet(tmp_path / "a.parquet")
    found = persons(tmp_path, data="a.parquet", cohort=dated()).follow_up
    assert np.bincount(found.state.astype(int)).tolist() == [420, 130, 50]
    assert found.ages["age_at_exit"].tolist() == frame["exit"].tolist()


@pytest.mark.parametrize(
    ("cells", "entry", "days"),
    [
        (["2017.5", "2016.25", "2018"], {}, ["2017-07-02", "2016-04-01", "2018-01-01"]),
        (["2017.05", "2016.11"], {}, ["2017-05-15", "2016-11-15"]),
        (["2017.5", "2016.5"], {"decimal_years": True}, ["2017-07-02", "2016-07-02"]),
        (["2017.5", "2016.5"], {"decimal_years": False}, ["2017-05-15", "2016-05-15"]),
        (["2017.5", "2016.5"], {}, "decimal years or months"),
        (["2017-02-29"], {}, "not dates"),
    ],
)
def test_decimal_years(tmp_path, frame, cells, entry, days):
    def read(events):
        files = {"a.csv": frame[: len(events)].assign(mi=events)}
        return persons(tmp_path, files, data={"file": "a.csv", **entry}, cohort=dated()).follow_up

    if isinstance(days, str):
        with pytest.raises(DataError, match=days):
            read(cells)
    else:
        assert read(cells).ages["age_at_exit"].tolist() == read(days).ages["age_at_exit"].tolist()


def test_derived_ages_must_be_possible(tmp_path, frame, by_age):
    cohort = CODED | {"age_at_exit": None, "time_to_exit": "months"}
    data = by_age.assign(months=1 + by_age.index % 60)
    with pytest.raises(DataError, match=r"'months' .* many ages over 110.*time_to_exit_unit"):
        counts(tmp_path, data, cohort)
    assert counts(tmp_path, data, cohort | {"time_to_exit_unit": "months"}) == RIGHT
    with pytest.raises(DataError, match=r"ages over 150 years.*`missing: \{birth"):
        counts(tmp_path, frame.assign(birth=frame["birth"].mask(frame.index == 0, "1800-01-01")), dated())


def test_codes_among_numbers(tmp_path, by_age):
    data = by_age.assign(hours=[-3, -1, *np.resize(range(4, 11), N - 2)])
    cohort = CODED | {"covariates": {"sleep": "hours"}}
    with pytest.raises(DataError, match=r"`missing: \{hours: \[-3\]\}`"):
        counts(tmp_path, data, cohort, missing={"sleep": -1})
    assert counts(tmp_path, data, cohort, missing={"hours": [-3, -1]}) == [419, 119, 60]
    assert counts(tmp_path, data, cohort | {"real_values": "sleep"}) == RIGHT


def test_a_recurrence_counts_only_after_its_days(tmp_path, frame):
    days = {0: [0, 28], 2: [0, 28, 29, 400], 3: [0, 400]}
    first = frame.set_index("id")["dx"]
    rows = [(k, first[k] + pd.Timedelta(days=day)) for k, own in days.items() for day in own]
    events = pd.DataFrame([*rows, (4, frame["died"][4] - pd.Timedelta(days=28))], columns=["id", "mi"])
    with pytest.warns(PrsladderWarning, match="only cause") as raised:
        cohort = records(tmp_path, frame, events, dated(diagnosis="mi", event_after_days=28))
    assert len(raised) == 1
    found = cohort.data.set_index("id")
    assert found["status"].to_dict() == {"0": 0, "2": 1, "3": 1} and (found["start"] == 28 / 365.25).all()
    assert (found["stop"][1:] * 365.25).tolist() == pytest.approx([29, 400])


def test_nothing_competes_with_death_or_where_nobody_dies(tmp_path, frame):
    labels = {"event_labels": {"event": "Event", "competing": "Death"}}
    cohort = inputs(tmp_path, {"a.csv": frame}, cohort=dated(event="died") | labels).cohort
    assert (cohort.has_competing, np.bincount(cohort.state).tolist()) == (False, [540, 60])
    with pytest.warns(PrsladderWarning, match="only cause"):
        assert not inputs(
            tmp_path, {"a.csv": frame.assign(died=None)}, cohort=dated() | labels
        ).cohort.has_competing


@pytest.mark.parametrize(
    ("small", "levels"),
    [
        ({"x": [0, 2, 3]}, {"A": 400, "B": 200}),
        ({"x": range(40)}, {"A": 400, "B": 200}),
        ({"x": [k for k in range(60) if k % 10 in (0, 1, 6)]}, {"A": 400, "B": 200}),
        ({"x": range(30), "y": range(30, 60)}, {"A": 340, "B": 200, "Other": 60}),
    ],
)
def test_small_levels_are_merged_in_the_models_and_the_subgroups(tmp_path, by_age, small, levels):
    by_age["centre"] = np.where(by_age.index < 400, "A", "B")
    for name, rows in small.items():
        by_age.loc[list(rows), "centre"] = name
    with pytest.warns(PrsladderWarning, match="Levels of 'centre' .* were merged") as raised:
        found = inputs(
            tmp_path, {"a.csv": by_age}, cohort=CODED | {"covariates": "centre"}, subgroups="centre"
        )
    assert found.cohort.data["centre"].value_counts().to_dict() == levels
    assert found.subgroups["centre"].value_counts().to_dict() == levels
    assert "'x'" not in raised[0].message.public


def test_a_rare_flag_is_left_out_and_a_level_with_enough_events_stays(tmp_path, by_age):
    data = by_age.assign(
        flag=by_age.index.isin([0, 2]).astype(int), centre=np.where(by_age.index < 50, "x", "A")
    )
    with pytest.warns(PrsladderWarning, match="'flag'"):
        cohort = inputs(tmp_path, {"a.csv": data}, cohort=CODED | {"covariates": ["flag", "centre"]}).cohort
    assert cohort.rules.levels == {"centre": ["A", "x"]}


@pytest.mark.parametrize("own_column", [False, True])
def test_the_age_at_recruitment_that_dates_give_is_a_covariate(tmp_path, frame, own_column):
    data = frame.assign(joined=frame["dx"] - pd.to_timedelta(frame.index, "D") - pd.Timedelta(days=1))
    age = (data["joined"] - data["birth"]).dt.days / 365.25
    if own_column:
        data["age_at_recruitment"] = age = age // 1
    cohort = dated(recruitment="joined") | {"index": "recruitment", "covariates": "age_at_recruitment"}
    assert (
        inputs(tmp_path, {"a.csv": data}, cohort=cohort).cohort.data["age_at_recruitment"].tolist()
        == age.tolist()
    )


@pytest.mark.slow
def test_each_site_adjusts_for_ancestry_on_its_own_components(tmp_path):
    other = two_ancestries(1500, seed=2, shift=-1, direction=-40).rename(columns={"PC1": "own"})
    sites = {
        "first": {"data": "a.csv"},
        "second": {"data": "b.csv", "model": "first", "cohort": {"covariates": {"PC1": "own"}}},
        "third": {"data": "b.csv", "model": "first"},
    }
    files = {"a.csv": two_ancestries(1500), "b.csv": other.assign(shifted=other["shifted"] / 1000)}
    cohort = AGES | {"scores": "shifted", "covariates": "PC1"}
    path = write(tmp_path, files, cohort=cohort, sites=sites, local_covariates="PC1", validation="none")
    assert load_study(path, "first").write().facts.ancestry["shifted"].method == "mean-variance"
    assert np.corrcoef(load_study(path, "second").cohort.data["shifted"], other["truth"])[0, 1] > 0.995
    with pytest.raises(InputError, match=r"`cohort\.pcs`"):
        load_study(path, "third")


def drafted(tmp_path, data, name="a.csv", **options):
    data.to_csv(tmp_path / name, index=False, **options)
    assert prsladder("init", tmp_path / name, "--out", tmp_path / "study.yml").exit_code == 0
    return tmp_path / "study.yml"


@pytest.mark.parametrize("n_unknown", [0, 5])
def test_init_does_not_take_plink_s_cases_for_deaths(tmp_path, by_age, n_unknown):
    data = pd.DataFrame({"#FID": 0, "IID": by_age["id"], "age_dx": by_age["dx"], "age_exit": by_age["exit"]})
    data["status"] = np.where(data.index < n_unknown, 0, 1 + (by_age["status"] == 1))
    data = data.assign(SCORE1_AVG=by_age["score"] / 99, SCORE1_SUM=by_age["score"])
    path = drafted(tmp_path, data, "a.pheno", sep="\t")
    if n_unknown:
        assert "no role: '2'" in prsladder("check", path).output
    else:
        cohort = load_study(path).cohort
        assert (cohort.data["status"].sum(), cohort.rules.score_names) == (120, ["SCORE1_AVG"])


@pytest.mark.parametrize("followed_on", [0, 2])
def test_init_finds_everyone_s_exit(tmp_path, by_age, followed_on):
    is_case = by_age["status"] == 1
    data = by_age[["id", "status", "score"]].assign(
        age_dx=by_age["dx"],
        age_at_event=by_age["exit"].where(is_case),
        age_at_end=by_age["exit"] + followed_on * is_case,
    )
    cohort = load_study(drafted(tmp_path, data)).cohort
    assert cohort.data["stop"].tolist() == (by_age["exit"] - by_age["dx"]).tolist()


def test_init_does_not_end_follow_up_at_a_last_contact(tmp_path, frame):
    names = {"birth": "dob", "dx": "dx_date", "mi": "event_date", "died": "last_contact_date"}
    path = drafted(tmp_path, frame[["id", "score", *names]].rename(columns=names))
    assert "`cohort.dates.end` is required" in prsladder("check", path).output
    assert "# last_contact_date is the end only if" in path.read_text()
