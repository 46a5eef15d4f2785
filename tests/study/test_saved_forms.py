"""One cohort, saved in many ways, must give the same persons to the last bit."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from prsladder import DataError, PrsladderWarning
from prsladder.study.inputs.files import delimited
from tests.study.studies import AGES, inputs, persons

DATES = ["birth", "dx", "event", "last"]
COHORT = {
    "id": "id",
    "dates": {"birth": "birth", "diagnosis": "dx", "event": "event", "end": "last"},
    "scores": "score",
    "covariates": ["income", "region"],
}


@pytest.fixture(scope="module")
def frame():
    random, n = np.random.default_rng(1), 40
    birth = pd.Timestamp("1950-01-01") + pd.to_timedelta(random.integers(0, 3000, n), "D")
    diagnosis = birth + pd.to_timedelta(random.integers(15_000, 18_000, n), "D")
    return pd.DataFrame(
        {
            "id": [f"{k:04}" for k in range(n)],
            "birth": birth,
            "dx": diagnosis,
            "event": (diagnosis + pd.Timedelta(days=900)).where(np.arange(n) % 3 == 0),
            "last": diagnosis + pd.Timedelta(days=4000),
            "score": [float(f"{value:.15g}") for value in random.normal(0, 1e-5, n)],  # all that Excel keeps
            "income": np.where(np.arange(n) == 7, np.nan, random.integers(900, 90_000, n) + 0.5),
            "region": random.choice(["Häme", "North, East"], n),
        }
    )


def read(folder, name, **entry):
    return inputs(folder, data=[{"file": name, **entry}], cohort=COHORT).cohort.data


@pytest.fixture(scope="module")
def clean(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    frame.to_csv(folder / "clean.csv", index=False)
    data = read(folder, "clean.csv")
    kept = frame.dropna(subset="income")
    assert data["id"].tolist() == kept["id"].tolist()
    assert data["income"].tolist() == kept["income"].tolist()
    assert data["age_t1"].tolist() == ((kept["dx"] - kept["birth"]).dt.days / 365.25).tolist()
    return data


def csv(frame, **options):
    return frame.to_csv(index=False, **{"lineterminator": "\n"} | options)


TEXTS = {
    "tabs": lambda f: csv(f, sep="\t", na_rep="NA"),
    "tabs and a name of two words": lambda f: csv(
        f.assign(**{"a note": 1, "region": f["region"].str.replace(" ", "\u00a0")}), sep="\t", na_rep="NA"
    ),
    "pipes": lambda f: csv(f, sep="|", na_rep="NULL"),
    "blanks": lambda f: csv(f, sep=" ", na_rep="."),
    "semicolons": lambda f: csv(f, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted commas": lambda f: csv(f, decimal=",", quoting=1),
    "thousands": lambda f: csv(f.assign(income=f["income"].map("{:,}".format))),
    "byte-order mark": lambda f: csv(f).encode("utf-8-sig"),
    "unicode text": lambda f: csv(f, sep="\t").encode("utf-16"),
    "windows lines": lambda f: csv(f, lineterminator="\r\n"),
    "old mac lines": lambda f: csv(f, lineterminator="\r"),
    "title": lambda f: 'Cohort by id, "final\n\nExported 2024;;\n' + csv(f),
    "padded title": lambda f: "Cohort;;;;;;;\n;;;;;;;\n" + csv(f, sep=";"),
    "empty rows": lambda f: csv(f).replace("\n0005", "\n\n,,,,,,,\n  \n0005") + ",,,,,,,\n\n",
    "totals": lambda f: csv(f) + "Total,,,,,3,4,\n",
    "means": lambda f: csv(f) + "Mean,,,,,3,4,\n",
    "closing delimiter in rows": lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "closing delimiter in header": lambda f: csv(f).replace("\n", ",\n", 1),
    "R's row names": lambda f: f.to_csv(sep=" ", index_label=False, quoting=1),
    "R's bare row names": lambda f: f.to_csv(sep="\t", index_label=False),
    "Stata's missing values": lambda f: csv(f, na_rep=".a"),
    "two files in one": lambda f: csv(f[:9]) + csv(f[9:]),
    "upper-case header": lambda f: csv(f.rename(columns=lambda name: f" {name.upper()} ")),
    "other order": lambda f: csv(f.assign(note='a "b"\nc, d')[["note", *f.columns[::-1]]]),
    "guarded ids": lambda f: csv(f.assign(id='="' + f["id"] + '"')),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "bzip2": lambda f: bz2.compress(csv(f).encode()),
    "xz": lambda f: lzma.compress(csv(f).encode()),
}
DATE_FORMS = ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%Y%m%d", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y"]
DATE_FORMS += ["%Y-%m-%d 00:00:00+00:00", "%Y-%m-%d 23:59:59.5 UTC", "%Y-%m-%dT08:00:00", "%m/%d/%Y 1:30 PM"]
TEXTS |= {form: lambda f, form=form: csv(f, date_format=form) for form in DATE_FORMS}


@pytest.mark.parametrize("form", TEXTS)
def test_text_forms(form, frame, clean, tmp_path):
    content = TEXTS[form](frame)
    (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    pd.testing.assert_frame_equal(read(tmp_path, "data"), clean, check_exact=True)


@pytest.mark.parametrize("origin", ["1899-12-30", "1960-01-01", "1970-01-01"])
def test_counts_of_days_need_their_origin(origin, frame, clean, tmp_path):
    counts = {name: (frame[name] - pd.Timestamp(origin)).dt.days for name in DATES}
    frame.assign(**counts | {"last": counts["last"] + 0.75}).to_csv(tmp_path / "a.csv")
    with pytest.raises(DataError, match="`date_origin: 1899-12-30` for Excel"):
        read(tmp_path, "a.csv")
    pd.testing.assert_frame_equal(read(tmp_path, "a.csv", date_origin=origin), clean, check_exact=True)


@pytest.mark.parametrize(("form", "order"), [("%d/%m/%y", "dmy"), ("%m/%d/%y 0:00", "mdy"), ("%d%b%y", None)])
def test_two_digit_years_need_their_century(form, order, frame, clean, tmp_path):
    frame.to_csv(tmp_path / "a.csv", date_format=form)
    with pytest.raises(DataError, match="first_year: 1925"):
        read(tmp_path, "a.csv")
    found = read(tmp_path, "a.csv", first_year=1950, date_order=order)
    pd.testing.assert_frame_equal(found, clean, check_exact=True)


def workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["id is the person"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Persons", index=False, startrow=2, startcol=1)
        book.sheets["Persons"]["A1"] = "The cohort"


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
@pytest.mark.parametrize("column", ["event", "score", "income", "region"])
def test_a_failed_formula_is_no_empty_cell(frame, tmp_path, name, column):
    def read_with(cell):
        changed = frame.astype({column: object})
        changed.loc[3, column] = cell
        (changed.to_csv if name == "a.csv" else changed.to_excel)(tmp_path / name, index=False)
        return read(tmp_path, name)

    with pytest.raises(DataError, match=f"'{column}'.*#VALUE!"):
        read_with("#VALUE!")
    pd.testing.assert_frame_equal(read_with("#N/A"), read_with(None))


def parts(frame, path):
    path.mkdir()
    frame[:9].to_parquet(path / "part-0.parquet", index=False)
    frame[9:].to_parquet(path / "part-1.parquet", index=False)


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.csv", csv(frame))


def zstandard(frame, path):
    with xopen(path, "wb") as file:
        file.write(csv(frame).encode())


def zoned(frame):
    return frame.assign(
        **{name: frame[name].dt.tz_localize("UTC").dt.tz_convert("US/Hawaii") for name in DATES}
    )


def formatted(write, form):
    def save(frame, path):
        days = frame.assign(**{name: (frame[name] - pd.Timestamp("1960-01-01")).dt.days for name in DATES})
        write(days, str(path), variable_format=dict.fromkeys(DATES, form))

    return save


CONTAINERS = {
    "display format.dta": formatted(pyreadstat.write_dta, "%tdDD/NN/CCYY"),
    "display format.xpt": formatted(pyreadstat.write_xport, "WORDDATE18."),
    "data.zsav": lambda f, path: pyreadstat.write_sav(f, str(path), compress=True),
    "book.xlsx": workbook,
    "data.parquet": lambda f, path: zoned(f).astype({"region": "category"}).to_parquet(path),
    "parts": parts,
    "data.dta": lambda f, path: f.to_stata(
        path, write_index=False, version=118, convert_dates=dict.fromkeys(DATES, "td")
    ),
    "data.xpt": lambda f, path: pyreadstat.write_xport(f, str(path)),
    "data.sav": lambda f, path: pyreadstat.write_sav(f, str(path)),
    "data.zip": zipped,
    "data.csv.zst": zstandard,
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name, frame, clean, tmp_path):
    CONTAINERS[name](frame, tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path, name), clean, check_exact=True)


@pytest.mark.parametrize("form", ["other order", "blanks", "empty rows"])
def test_a_block_may_end_anywhere(form, frame, clean, tmp_path, monkeypatch):
    (tmp_path / "data").write_text(TEXTS[form](frame), encoding="utf-8")
    for size in (3, 50, 333):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        pd.testing.assert_frame_equal(read(tmp_path, "data"), clean, check_exact=True)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=30))
def test_every_double_survives(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("doubles")
    frame = pd.DataFrame({"id": range(len(values)), "status": 0, "dx": 0.5, "exit": 2, "score": values})
    frame.to_parquet(folder / "a.parquet")
    frame.to_csv(folder / "b.csv", sep=";", decimal=",")
    frame.to_csv(folder / "c.csv", float_format="%.20e")
    for name in ("a.parquet", "b.csv", "c.csv"):
        assert persons(folder, data=name).scores["score"].tolist() == values


def test_single_precision_and_float_ids_read_as_shown(tmp_path):
    frame = pd.DataFrame(
        {"id": [1e15 + 1, 42.0], "status": 0, "dx": 1, "exit": 2, "score": np.float32([0.1, 0.7])}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_stata(tmp_path / "a.dta")
    for name in ("a.parquet", "a.dta"):
        found = persons(tmp_path, data=name)
        assert (found.ids.tolist(), found.scores["score"].tolist()) == (
            ["1000000000000001", "42"],
            [0.1, 0.7],
        )


def test_value_labels_name_levels_and_match_codes(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "status": [1, 2], "dx": 1, "exit": 2, "score": 0.5, "sex": [2, 1]})
    labels = {"status": {1: "alive", 2: "ill"}, "sex": {1: "Male", 2: "Female"}}
    frame.to_stata(tmp_path / "a.dta", value_labels=labels)
    cohort = AGES | {"status_codes": {"censored": 1, "event": "ill"}, "covariates": "sex"}
    found = persons(tmp_path, data="a.dta", cohort=cohort)
    assert (found.follow_up.state.tolist(), list(found.covariates["sex"])) == ([0, 1], ["Female", "Male"])


def test_letter_case_of_levels(frame, clean, tmp_path):
    frame.assign(region=frame["region"].mask(frame.index % 5 == 0, frame["region"].str.upper())).to_csv(
        tmp_path / "a.csv"
    )
    with pytest.warns(PrsladderWarning, match="differ only in letter case"):
        pd.testing.assert_frame_equal(read(tmp_path, "a.csv"), clean, check_exact=True)


def test_another_encoding_is_named(frame, clean, tmp_path):
    frame.to_csv(tmp_path / "a.csv", encoding="windows-1252")
    with pytest.raises(DataError, match="encoding: windows-1252"):
        read(tmp_path, "a.csv")
    pd.testing.assert_frame_equal(read(tmp_path, "a.csv", encoding="windows-1252"), clean, check_exact=True)


def test_the_encoding_of_an_old_stata_file(frame, clean, tmp_path):
    as_bytes = frame.assign(region=frame["region"].map(lambda text: text.encode().decode("latin-1")))
    as_bytes.to_stata(tmp_path / "a.dta", version=114)
    pd.testing.assert_frame_equal(read(tmp_path, "a.dta", encoding="utf-8"), clean, check_exact=True)


def test_another_encoding_is_named_when_it_hides_a_column(tmp_path):
    text = "id,status,dx,exit,Größe\n1,0,50,60,1\n".encode("windows-1252")
    with pytest.raises(DataError, match="encoding: windows-1252"):
        persons(tmp_path, {"a.csv": text}, cohort=AGES | {"scores": "Größe"})


def test_a_file_that_may_be_cut_in_its_last_cell_is_flagged(frame, clean, tmp_path):
    (tmp_path / "a.csv").write_text(csv(frame).rstrip("\n"), encoding="utf-8")
    with pytest.warns(PrsladderWarning, match="'a.csv' has no line end .* may be cut short"):
        pd.testing.assert_frame_equal(read(tmp_path, "a.csv"), clean, check_exact=True)


def test_an_ambiguous_day_and_month_is_not_guessed(tmp_path):
    text = "id,birth,dx,event,last,score\n1,01/02/1950,03/04/2000,,05/06/2010,1\n"
    cohort = COHORT | {"covariates": []}
    with pytest.raises(DataError, match="the day or the month could come first") as raised:
        persons(tmp_path, {"a.csv": text}, cohort=cohort)
    assert "2000" not in raised.value.public
    ages = {
        order: persons(tmp_path, data={"file": "a.csv", "date_order": order}, cohort=cohort).follow_up.ages
        for order in ("dmy", "mdy")
    }
    assert [age["age_at_diagnosis"][0] * 365.25 for age in ages.values()] == pytest.approx([18324, 18324])
    assert [age["age_at_exit"][0] * 365.25 for age in ages.values()] == pytest.approx([22039, 22039])
    settled = persons(tmp_path, {"a.csv": text.replace("05/06", "25/06")}, cohort=cohort)
    assert settled.follow_up.ages["age_at_exit"][0] * 365.25 == pytest.approx(22059)


def test_an_ambiguous_mark_is_settled_by_the_file_or_not_at_all(tmp_path):
    text = "id\tstatus\tdx\texit\tscore\n1\t0\t50\t{}\t1,234\n"
    assert persons(tmp_path, {"a": text.format("60,5")}).scores["score"] == 1.234
    assert persons(tmp_path, {"a": text.format("60.5")}).scores["score"] == 1234
    with pytest.raises(DataError, match="decimals or for thousands"):
        persons(tmp_path, {"a": text.format("60")})
    assert persons(tmp_path, data={"file": "a", "decimal": ","}).scores["score"] == 1.234


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.csv", lambda text: b"", "is empty"),
        ("a.csv", lambda text: text.split(b"\n")[0], "no rows"),
        ("a.csv", lambda text: text[: text.index(b"0020") + 17], "cut short"),
        ("a.csv", lambda text: text.split(b"\n", 1)[1], "no id column"),
        ("a.csv", lambda text: text.replace("Häme".encode(), b'"Hame', 1), "never closed|outside quotes"),
        ("a.csv", lambda text: text.replace(b"0003,", b",", 1), "no id"),
        ("a.csv", lambda text: text.replace(b"0003,195", b"0003,5", 1), "two-digit years"),
        ("a.csv", lambda text: text.replace(b"0003,195", b"0003,x95", 1), "not dates"),
        ("a.csv.gz", lambda text: gzip.compress(text)[:-40], "cut short"),
        ("a.xlsx", lambda text: text, "not of the type"),
        ("a.parquet", lambda text: text, "not of the type"),
        ("a.sas7bdat", lambda text: text, "not of the type"),
        ("a.rds", lambda text: gzip.compress(b"X\n\0\0\0\3\0\4"), "is not text"),
    ],
)
def test_a_damaged_file_gets_a_message_that_shows_no_person(name, damage, message, frame, tmp_path):
    (tmp_path / name).write_bytes(damage(csv(frame).encode()))
    with pytest.raises(DataError, match=message) as raised:
        read(tmp_path, name)
    assert name in raised.value.public
    assert not any(text in raised.value.public for text in ("00" + "20", "195", "0001"))


@pytest.mark.slow
@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 600), st.integers(0, 30), st.text(',;"\n\r\t .-:/e019#\0é', max_size=5))
@pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
def test_any_damage_gives_a_cohort_or_one_message(frame, tmp_path_factory, at, lost, noise):
    folder, text = tmp_path_factory.mktemp("damaged"), csv(frame[:7])
    (folder / "a.csv").write_bytes((text[:at] + noise + text[at + lost :]).encode())
    try:
        assert 1 < len(read(folder, "a.csv")) <= 7
    except DataError as error:
        assert "The reader said" not in str(error)
