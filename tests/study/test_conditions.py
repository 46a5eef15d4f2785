"""Conditions from long tables of dated codes."""

import gzip

import numpy as np
import pandas as pd
import pytest
import yaml

from prsladder import DataError, InputError, PrsladderWarning, load_study
from prsladder.report.composition import compose
from prsladder.study.inputs.files import delimited, records
from prsladder.study.plan.parameters_file import read_plan
from prsladder.study.plan.shared import mapping_of, plan_of
from tests.study.studies import persons, prsladder, write

PEOPLE = pd.DataFrame(
    {"eid": range(1999997, 2000003), "born": "1950-01-01", "score": np.arange(6.0), "died": None}
)
PEOPLE.loc[2, "died"] = "2015-01-01"
CODED = pd.DataFrame(
    [
        (1999997, "E119", "2001-01-01"),
        (1999997, "E110", "2000-01-01"),
        (1999997, "I219", "2004-01-01"),  # excepted
        (1999997, "I210", "2010-01-01"),
        (1999998, "E112", "2002-01-01"),
        (1999998, "E109", "2019-01-01"),  # type 1, if only later
        (1999999, "E119", "2005-01-01"),  # then dies of an infarction
        (2000000, "E119", "2006-01-01"),
        (2000000, "Z000", "2007-01-25"),
        (2000001, "I220", "2008-01-01"),  # no diabetes
        (3000000, "E119", "2009-01-01"),  # not among the persons
    ],
    columns=["eid", "code", "day"],
).assign(stay=lambda rows: rows.groupby("eid").cumcount())
CAUSES = pd.DataFrame({"eid": [1999999], "cause": "I22.0", "on": "2015-01-01"})
ONE_TABLE = {"file": "coded.csv", "code": "code", "date": "day"}
JOINED = ONE_TABLE | {"join": {"file": "stays.csv", "by": ["eid", "stay"]}}
CONDITIONS = {
    "t1d": {"codes": {"hospital": "E10"}},
    "t2d": {"codes": {"hospital": "E11"}, "unless": "t1d", "label": "Type 2 diabetes"},
    "mi": {"codes": {"hospital": "I21|I22", "causes": "I21-I22"}, "except": "I21.9", "label": "Infarction"},
}
DATES = {"birth": "born", "diagnosis": "t2d", "event": "mi", "death": "died", "end": "2020-01-01"}
EXPECTED = {"1999997": (50, 60, 1), "1999999": (55, 65, 1), "2000000": (56, 70, 0)}


def plan(files=None, hospital=ONE_TABLE, dates=None, **keys):
    files = {"people.csv": PEOPLE, "causes.csv": CAUSES, "coded.csv": CODED} | (files or {})
    return {
        "files": files,
        "data": "people.csv",
        "records": {"hospital": hospital, "causes": {"file": "causes.csv", "code": "cause", "date": "on"}},
        "conditions": CONDITIONS,
        "cohort": {"id": "eid", "dates": DATES | (dates or {}), "scores": "score"},
    } | keys


def courses(folder, *arguments, **keys):
    """Each patient's ages at diagnosis and exit, and state."""
    found = persons(folder, **plan(*arguments, **keys))
    columns = (*found.follow_up.ages.values(), found.follow_up.state)
    return {who: tuple(np.round(values)) for who, *values in zip(found.ids, *columns, strict=True)}


def split(coded=CODED):
    return {"coded.csv": coded.drop(columns="day"), "stays.csv": coded.drop(columns="code")[::-1]}


def test_prefixes_exceptions_exclusions_and_causes_of_death(tmp_path):
    assert courses(tmp_path) == EXPECTED
    assert courses(tmp_path, split(), JOINED) == EXPECTED


def test_a_join_compares_its_keys_as_text(tmp_path):
    assert courses(tmp_path, split(CODED.assign(stay="S" + CODED["stay"].astype(str))), JOINED) == EXPECTED
    files = split()
    padded = files["stays.csv"].assign(stay="0" + CODED["stay"].astype(str), day="1999-01-01")
    assert (
        courses(tmp_path, files | {"stays.csv": pd.concat([padded, files["stays.csv"]])}, JOINED) == EXPECTED
    )


def test_two_conditions_may_exclude_each_other(tmp_path):
    both = CONDITIONS | {"t1d": CONDITIONS["t1d"] | {"unless": "t2d"}}
    assert courses(tmp_path, conditions=both) == EXPECTED
    never_type_1 = CONDITIONS | {
        "t1d": CONDITIONS["t1d"] | {"unless": "x"},
        "x": {"codes": {"hospital": "E112"}},
    }
    assert courses(tmp_path, conditions=never_type_1) == EXPECTED | {"1999998": (52, 70, 0)}


SAVED = {
    "semicolons": lambda rows: rows.to_csv(index=False, sep=";", lineterminator="\r\n").encode("utf-8-sig"),
    "title and empty rows": lambda rows: f"Extract of 2020\n\n{rows.to_csv(index=False)},,\n\n",
    "padded": lambda rows: rows.to_csv(index=False).replace(",", " , "),
    "upper-case header": lambda rows: rows.rename(columns=str.upper),
    "concatenated": lambda rows: rows[:5].to_csv(index=False) + rows[5:].to_csv(index=False),
    "decimal ids": lambda rows: rows.astype({"eid": float, "stay": float}),
    "R's ids": lambda rows: rows.to_csv(index=False).replace("2000000", "2e+06"),
    "day first": lambda rows: rows.replace(r"^(\d{4})-(\d\d)-(\d\d)$", r"\3/\2/\1", regex=True),
    "time stamps": lambda rows: rows.replace(r"^(\d{4}-\d\d-\d\d)$", r"\1 09:30:00 UTC", regex=True),
    "UTF-16": lambda rows: rows.to_csv(index=False, sep="\t").encode("utf-16"),
    "compressed": lambda rows: gzip.compress(rows.to_csv(index=False).encode()),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("file", ["coded.csv", "stays.csv"])
def test_either_table_may_be_saved_in_any_form(tmp_path, form, file):
    files = split()
    assert courses(tmp_path, files | {file: SAVED[form](files[file])}, JOINED) == EXPECTED


def test_parquet_concepts_match_exactly(tmp_path):
    concepts = {"E119": 201826, "E110": 201826, "I210": 312327, "Z000": 3123270}
    rows = CODED.assign(condition_concept_id=CODED["code"].map(concepts), day=pd.to_datetime(CODED["day"]))
    rows.to_parquet(tmp_path / "omop.parquet")
    table = {"file": "omop.parquet", "code": "condition_concept_id", "date": "day"}
    conditions = {"t2d": {"codes": {"hospital": 201826}}, "mi": {"codes": {"hospital": 312327}}}
    assert courses(tmp_path, None, table, conditions=conditions) == EXPECTED | {"1999999": (55, 65, 2)}
    assert courses(tmp_path, None, table | {"match": "prefix"}, conditions=conditions)["2000000"] == (
        56,
        57,
        1,
    )


def test_filters_several_columns_and_renaming(tmp_path):
    rows = CODED.assign(source=np.where(CODED["code"] == "I210", "drugs", "ward"))
    without = EXPECTED | {"1999997": (50, 70, 0)}
    assert courses(tmp_path, {"coded.csv": rows}, ONE_TABLE | {"filters": {"source": "ward"}}) == without
    join = JOINED["join"] | {"filters": {"source": "ward"}, "by": {"eid": "eid", "stay": "visit"}}
    files = split(rows) | {"stays.csv": rows.drop(columns="code").rename(columns={"stay": "visit"})}
    assert courses(tmp_path, files, JOINED | {"join": join}) == without
    odd = CODED.index % 2 == 1
    spread = CODED.assign(
        code=CODED["code"].mask(odd), second=CODED["code"].where(odd), admitted=CODED["day"]
    )
    spread = spread.assign(day=CODED["day"].mask(odd, "1900-01-01")).rename(columns={"eid": "who"})
    table = ONE_TABLE | {
        "code": ["code", "other"],
        "date": ["day", "admitted"],
        "rename": {"second": "other"},
    }
    assert courses(tmp_path, {"coded.csv": spread}, table | {"id": "who"}) == EXPECTED


@pytest.mark.parametrize("how", ["blank", "coded", "no stay"])
def test_a_record_with_no_date_is_not_no_event(tmp_path, how):
    infarction = CODED["code"] == "I210"
    files = split(CODED.assign(day=CODED["day"].mask(infarction, "unknown" if how == "coded" else None)))
    if how == "no stay":
        files["stays.csv"] = files["stays.csv"].dropna()
    with pytest.warns(PrsladderWarning, match="have no date"):
        found = courses(tmp_path, files, JOINED, missing={"day": "unknown"})
    assert np.isnan(found.pop("1999997")[2])
    assert found == {who: EXPECTED[who] for who in ("1999999", "2000000")}


def test_a_table_with_no_wanted_code_is_pointed_out(tmp_path):
    with pytest.warns(PrsladderWarning, match="'causes.csv' has no record with any of the wanted codes"):
        assert courses(tmp_path, {"causes.csv": CAUSES.assign(cause="4109")})["1999999"] == (55, 65, 2)


def test_many_blocks_and_passes_equal_a_merge_in_pandas(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 5000)
    monkeypatch.setattr(records, "ROWS_IN_A_BLOCK", 700)
    monkeypatch.setattr(records, "RECORDS_IN_A_JOIN", 300)
    rng, n = np.random.default_rng(1), 3000
    rows = pd.DataFrame(
        {
            "eid": rng.integers(1, 400, n),
            "code": rng.choice(["E119", "E109", "I210", "J450", "K219"], n, p=[0.2, 0.02, 0.1, 0.34, 0.34]),
            "day": np.datetime64("1990-01-01") + rng.integers(0, 9000, n),
        }
    ).assign(stay=lambda rows: rows.groupby("eid").cumcount())
    people = pd.DataFrame(
        {"eid": range(1, 400), "born": "1950-01-01", "score": rng.random(399), "died": None}
    )
    found = persons(
        tmp_path,
        **plan(
            split(rows) | {"people.csv": people, "causes.csv": CAUSES.assign(eid=1, cause="I219")}, JOINED
        ),
    )
    first = rows.groupby(["eid", "code"])["day"].min().unstack()
    first = first[first["E119"].notna() & first["E109"].isna()]
    assert found.ids.tolist() == first.index.astype(str).tolist()
    for key, days in [
        ("age_at_diagnosis", first["E119"]),
        ("age_at_exit", first["I210"].fillna("2020-01-01")),
    ]:
        assert found.follow_up.ages[key] * 365.25 == pytest.approx(
            (days - pd.Timestamp("1950-01-01")).dt.days
        )


@pytest.mark.parametrize(
    ("files", "hospital", "cause"),
    [
        (split(), JOINED | {"join": {"file": "stays.csv", "by": "eid"}}, "several dates for one record"),
        (split() | {"stays.csv": CODED.assign(stay=99)}, JOINED, "Most records of 'coded.csv' have no row"),
        ({"coded.csv": CODED.assign(eid=CODED["eid"] + 50)}, ONE_TABLE, "Hardly any id of 'coded.csv'"),
        ({"coded.csv": CODED[:0]}, ONE_TABLE, "has a header but no rows"),
        ({"coded.csv": CODED.assign(day="soon")}, ONE_TABLE, "not dates"),
        ({"coded.csv": CODED.assign(day="01/02/2003")}, ONE_TABLE, "ambiguous dates"),
        ({}, ONE_TABLE | {"code": "cod"}, "no column 'cod', which `code` names. Did you mean 'code'"),
    ],
)
def test_faulty_tables_are_refused(tmp_path, files, hospital, cause):
    with pytest.raises(DataError, match=cause):
        courses(tmp_path, files, hospital)


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ({"codes": {"hospitl": "I21"}}, "not a table of `records`. Did you mean 'hospital'"),
        ({"codes": {"hospital": "I21", "I22": None}}, "code I22 after a comma"),
        ({"codes": {"hospital": "I60-69"}}, r"line \d+: `conditions.mi.codes.hospital` has 'I60-69'"),
        ({"codes": {"hospital": "I21"}, "unless": "mi"}, "not another condition"),
        ({"codes": {"hospital": "I21"}, "exept": "I219"}, r"Did you mean 'except'\?"),
        ({"codes": {"hospital": None}}, "'mi' has no codes for any table"),
    ],
)
def test_faulty_definitions_are_refused(tmp_path, condition, cause):
    with pytest.raises(InputError, match=cause):
        courses(tmp_path, conditions=CONDITIONS | {"mi": condition})


def test_names_belong_to_the_plan_and_codes_to_the_site(tmp_path):
    sites = {
        "north": None,
        "south": {"records": {"causes": None}, "conditions": {"mi": {"codes": {"hospital": "410"}}}},
        "west": {"cohort": {"dates": {"event": "t1d"}}},
    }
    path = write(tmp_path, **plan(sites=sites, endpoints={"one": None}))
    north, south, west = (read_plan(path, site).analyses[0] for site in sites)
    assert plan_of(north.parameters) == plan_of(south.parameters) != plan_of(west.parameters)
    assert mapping_of(north.parameters) != mapping_of(south.parameters)
    assert str(tmp_path) not in str(mapping_of(north.parameters))
    assert north.endpoint_label == "Type 2 diabetes to infarction"
    assert north.parameters.cohort.event_labels.event == "Infarction"


def larger(n=303):
    """Everyone has diabetes, 101 have an infarction, and 4 of those also the code I22."""
    ids = np.arange(n)
    people = pd.DataFrame(
        {"eid": ids, "born": np.datetime64("1950-01-01") + 9 * ids, "score": np.sin(ids), "died": None}
    )
    rows = [(i, "E119", "2000-01-01") for i in ids] + [
        (i, "I210", np.datetime64("2001-01-01") + 20 * i) for i in ids[::3]
    ]
    rows += [(i, "I220", "2019-01-01") for i in ids[:12:3]]
    files = {"people.csv": people, "coded.csv": pd.DataFrame(rows, columns=["eid", "code", "day"])}
    return files | {"causes.csv": CAUSES.assign(eid=1, cause="I219")}


def test_check_counts_each_pattern_without_an_exact_count(tmp_path):
    def lines(**keys):
        result = prsladder("check", write(tmp_path, **plan(larger(), **keys)))
        return [" ".join(line.split()) for line in result.output.splitlines()]

    shown = lines()
    assert {"t2d hospital E11 300", "mi hospital I21 100", "mi hospital I22 under 10"} < set(shown)
    assert any("find no person: E10 (t1d, in hospital); I21-I22 (mi, in causes)" in line for line in shown)
    assert not any("outcome.codes" in line for line in shown)
    assert "mi hospital I22 4" in lines(disclosure="off")
    no_zeros = lines(disclosure={"zeros": "hide"})
    assert "t1d hospital E10 under 10" in no_zeros and "find no person" not in "".join(no_zeros)
    slip = lines(conditions=CONDITIONS | {"t2d": {"codes": {"hospital": "E111"}}})
    assert "t2d hospital E111 none" in slip and "No person has a diagnosis" in "".join(slip)


@pytest.mark.slow
def test_the_report_prints_the_definitions(tmp_path):
    release = load_study(
        write(tmp_path, **plan(larger(), parts="hazard_ratios", dates={"death": []}))
    ).write()
    (table,) = (each.table for each in compose(release)["methods"] if getattr(each, "id", "") == "conditions")
    assert [[cell.text for cell in row.cells] for row in table.body] == [
        ["t1d", "hospital", "E10", ""],
        ["Type 2 diabetes", "hospital", "E11", "persons with t1d"],
        ["Infarction", "hospital", "I21, I22", "I21.9"],
        ["Infarction", "causes", "I21-I22", "I21.9"],
    ]


@pytest.mark.slow
def test_a_sensitivity_analysis_may_change_the_codes(tmp_path):
    narrow = {"conditions": {"mi": {"codes": {"hospital": "I22", "causes": None}, "except": []}}}
    files = larger() | {"coded.csv": larger()["coded.csv"].replace("I220", "I200")}
    files["coded.csv"].loc[files["coded.csv"].index[-54:-4], "code"] = "I221"
    keys = plan(files, parts="hazard_ratios", dates={"death": []}, sensitivity={"narrow": narrow})
    study = load_study(write(tmp_path, **keys))
    assert study.results["overview"]["n_events"].tolist() == [101, 50]
    contents = compose(study.write())["sensitivity"]
    (table,) = (each.table for each in contents if getattr(each, "id", "") == "sensitivity-analyses")
    assert table.body[0].cells[1].text == "Infarction as I22 in hospital"


def test_init_drafts_the_tables_of_records(tmp_path):
    stays = split(CODED.rename(columns={"stay": "ins_index"}))
    files = {
        "people.csv": PEOPLE,
        "death.csv": pd.DataFrame({"eid": [1999999], "ins_index": 0, "date_of_death": "2015-01-01"}),
        "death_cause.csv": pd.DataFrame({"eid": [1999999], "ins_index": 0, "cause_icd10": "I220"}),
        "hesin_diag.csv": stays["coded.csv"].rename(columns={"code": "diag_icd10"}),
        "hesin.csv": stays["stays.csv"].rename(columns={"day": "epistart"}),
    }
    write(tmp_path, files).unlink()
    assert (
        prsladder("init", *(tmp_path / name for name in files), "--out", tmp_path / "study.yml").exit_code
        == 0
    )
    draft = yaml.safe_load((tmp_path / "study.yml").read_text())
    assert draft["data"] == ["people.csv"]
    assert draft["records"]["causes"]["join"] == {"file": "death.csv", "by": ["eid", "ins_index"]}
    assert "'first_diagnosis' has no codes" in prsladder("check", write(tmp_path, **with_end(draft))).output
    draft["conditions"]["first_diagnosis"]["codes"]["diagnoses"] = "E110|E119"
    draft["conditions"]["second_event"]["codes"] = {"diagnoses": "I210", "causes": "I22"}
    assert courses(tmp_path, **draft) == EXPECTED


def with_end(draft):
    draft["cohort"]["dates"]["end"] = "2020-01-01"
    return draft
