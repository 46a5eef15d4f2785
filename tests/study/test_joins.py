import numpy as np
import pandas as pd
import pytest

from prsladder import DataError, InputError, PrsladderWarning
from tests.study.studies import AGES, persons

PHENOTYPES = "id,status,dx,exit\nA,0,50,60\nB,1,50,61\nC,0,50,62\n"
LONG = """\
sampleset\tFID\tIID\tPGS\tSUM\tZ_norm1
reference\t0\tA\tPGS000018_hmPOS_GRCh38\t9\t9
bank\t0\tC\tPGS000018_hmPOS_GRCh38\t3\t0.3
bank\t0\tA\tPGS000001_hmPOS_GRCh38\t7\t7
bank\t0\tA\tPGS000018_hmPOS_GRCh38\t1\t0.1
bank\t0\tB\tPGS000018_hmPOS_GRCh38\t2\t0.2
"""


def joined(folder, name, text, column, **entry):
    files = {"p.csv": PHENOTYPES, name: text}
    return persons(
        folder, files, data=["p.csv", {"file": name, **entry}], cohort=AGES | {"scores": {"s": column}}
    )


@pytest.mark.parametrize(
    ("name", "text", "column", "entry"),
    [
        (
            "a.sscore",
            "#FID\tIID\tALLELE_CT\tSCORE1_AVG\n0\tC\t9\t3e0\n0\tA\t9\t1\n0\tB\t9\t2\n",
            "SCORE1_AVG",
            {},
        ),
        ("a.sscore", "#IID\tSCORE1_SUM\nC\t3\nA\t1\nB\t2\n", "mine", {"rename": {"SCORE1_SUM": "mine"}}),
        (
            "a.profile",
            "  FID  IID PHENO  SCORE\n    C    C    -9      3\n    A    A -9 1\n B B -9 2 \n",
            "SCORE",
            {},
        ),
        ("a.all_score", "FID IID Pt_5e-08 Pt_1\nF C 3 0\nF A 1 0\nF B 2 0\n", "Pt_5e-08", {}),
        ("a.eigenvec", "0 C 0.5 3\n0 A 0.5 1\n0 B 0.5 2\n", "PC2", {}),
        ("a.eigenvec", "id,PC1\nC,3\nA,1\nB,2\n", "PC1", {}),
        ("row names.txt", "id\tnote\tx\ty\n1\tC\t\t3\t7\n2\tA\t\t1\t7\n3\tB\t\t2\t7\n", "x", {}),
        ("a.eigenvec", "#FID\tIID\tPC1\n0\tC\t3\n0\tA\t1\n0\tB\t2\n", "PC1", {}),
        ("aggregated_scores.txt", LONG.replace("Z_norm1", "AVG"), "PGS000018", {}),
        ("aggregated_scores.txt", LONG, "PGS000018_hmPOS_GRCh38", {"value": "SUM"}),
        (
            "bank_popsimilarity.txt",
            "sampleset\tIID\tPC1\nreference\tA\t9\nbank\tA\t1\nbank\tB\t2\nbank\tC\t3\n",
            "PC1",
            {},
        ),
        ("a.csv", "participant.eid,participant.p1\nC,3\nA,1\nB,2\n", "p1", {"id": "eid"}),
        ("a.tsv", "id\tpca\nC\t[0.5, 3]\nA\t[-0.5, 1]\nB\t[5e-1, 2]\n", "PC2", {"split": {"pca": "PC"}}),
    ],
)
def test_layouts_join_on_the_id(tmp_path, name, text, column, entry):
    found = joined(tmp_path, name, text, column, **entry)
    assert (found.ids.tolist(), found.scores["s"].tolist()) == (["A", "B", "C"], [1, 2, 3])


def test_another_value_column_of_a_long_file(tmp_path):
    assert joined(tmp_path, "a.txt", LONG, "PGS000018", value="Z_norm1").scores["s"].tolist() == [
        0.1,
        0.2,
        0.3,
    ]
    with pytest.raises(DataError, match="Did you mean 'PGS000018_hmPOS_GRCh38'"):
        joined(tmp_path, "a.txt", LONG, "PGS00018_hmPOS_GRCh38")


def test_an_adjusted_score_is_preferred_unless_it_is_empty(tmp_path):
    with_empty = LONG.replace("\n", "\tNA\n").replace("Z_norm1\tNA", "Z_norm1\tZ_norm2")
    with pytest.warns(PrsladderWarning, match="Z_norm1, which is adjusted for ancestry"):
        assert joined(tmp_path, "a.txt", with_empty, "PGS000018").scores["s"].tolist() == [0.1, 0.2, 0.3]
    assert joined(tmp_path, "a.txt", with_empty.replace("Z_norm1", "AVG"), "PGS000018").scores["s"][0] == 1


def test_a_list_column_of_parquet(tmp_path):
    content = pd.DataFrame({"id": ["C", "A", "B"], "pca": [[0.5, 0.3], [0.5, 0.1], None]}).to_parquet()
    found = joined(tmp_path, "a.parquet", content, "PC2", split={"pca": "PC"})
    np.testing.assert_array_equal(found.scores["s"], [0.1, np.nan, 0.3])


def test_prsice_s_tuned_score_is_flagged(tmp_path):
    with pytest.warns(PrsladderWarning, match="tuned"):
        joined(tmp_path, "a.best", "FID IID In_Regression PRS\nF A Yes 1\nF B No 2\n", "PRS")


def test_plink_s_missing_code(tmp_path):
    found = joined(tmp_path, "a.cov", "FID IID x\n0 A -9\n0 B 61.5\n", "x")
    np.testing.assert_array_equal(found.scores["s"], [np.nan, 61.5, np.nan])
    with pytest.raises(DataError, match="beside real values near -9"):
        joined(tmp_path, "a.cov", "FID IID x\n0 A -9\n0 B -8\n", "x")
    keys = {"data": ["p.csv", "a.cov"], "cohort": AGES | {"scores": "x"}, "missing": {"x": []}}
    assert persons(tmp_path, **keys).scores["x"][0] == -9


def test_plink_s_unknown_sex_and_missing_category(tmp_path):
    files = {"a.cov": "FID IID score SEX drug\n0 A -9.0 0 NONE\n0 B 99 1 x\n0 C 3 2 y\n", "p.csv": PHENOTYPES}
    keys = {"cohort": AGES | {"covariates": ["SEX", "drug"]}, "missing": {"score": 99}}
    found = persons(tmp_path, files, **keys)
    np.testing.assert_array_equal(found.scores["score"], [np.nan, np.nan, 3])
    np.testing.assert_array_equal(found.covariates["SEX"], [np.nan, 1, 2])
    assert found.covariates["drug"].codes.tolist() == [-1, 0, 1]
    named = persons(tmp_path, files, levels={"drug": {"NONE": "None"}, "SEX": {0: "Other"}}, **keys)
    assert [values[0] for values in named.covariates.values()] == ["Other", "None"]


def test_a_filter_on_the_sample_set_does_not_let_the_reference_panel_in(tmp_path):
    found = joined(
        tmp_path, "a.txt", LONG, "PGS000018", value="SUM", filters={"sampleset": {"exclude": "pilot"}}
    )
    assert found.scores["s"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("code", "cell"), [(99.9, "99.90"), (-9, "-9.000000e+00"), (100000, "1e+05"), (0.5, ".5"), ("-1.0", "-1")]
)
def test_a_missing_code_is_a_number_however_it_is_spelled(tmp_path, code, cell):
    found = persons(
        tmp_path, {"a.csv": f"id,status,dx,exit,score\nA,0,1,2,{cell}\nB,0,1,2,9\n"}, missing={"score": code}
    )
    np.testing.assert_array_equal(found.scores["score"], [np.nan, 9])


def test_round_ids_as_r_writes_them(tmp_path):
    phenotypes = "id,status,dx,exit\n2e+06,0,50,60\n2000001,0,50,60\n1.2e+07,0,50,60\n"
    found = persons(tmp_path, {"p.csv": phenotypes, "s.csv": "id,score\n12000000,3\n2000000,1\n2000001,2\n"})
    assert found.scores["score"].tolist() == [1, 2, 3]


def test_ids_are_text(tmp_path):
    ids = ["0042", "42", "1e3", "1000", "9007199254740993", "9007199254740992", "#1"]
    phenotypes = pd.DataFrame({"id": ids, "status": 0, "dx": 50, "exit": 60})
    scores = pd.DataFrame({"IID": ids, "score": range(7)})[::-1]
    found = persons(tmp_path, {"scores.csv": scores, "p.csv": phenotypes})
    assert (found.ids.tolist(), found.scores["score"].tolist()) == (ids, list(range(7)))


def test_match_rates_and_missing_values_are_counted(tmp_path):
    found = joined(tmp_path, "s.csv", "id,x\nB,NA\nZ,1\nA,1\nY,1\n", "x")
    assert found.files.to_numpy().tolist() == [["file 1", "follow-up", 3, 3], ["file 2", "scores", 4, 2]]
    assert found.missing().set_index("variable")["n_missing"]["s"] == 2


def test_ids_that_nearly_match_are_not_joined_but_flagged(tmp_path):
    with pytest.warns(PrsladderWarning, match="leading zeros, letter case") as raised:
        found = joined(tmp_path, "s.csv", "id,x\nA,1\nB,2\n0C,3\n", "x")
    assert np.isnan(found.scores["s"][2])
    assert "0C" not in raised[0].message.public


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\nSECRET,1\nA,2\nSECRET,3\n", "duplicate id"),
        ("id,x,dx\nA,1,2\n", "'dx' .* more than once, in 'p.csv', 's.csv'"),
        ("id,x,x\nA,1,2\n", "'x' .* more than once"),
        ("id,x\nSECRET,1\nQ,2\n", "Hardly any id"),
        ("id,x\na,1\nb,2\n", "Hardly any id .* letter case"),
        ("id,y\nA,1\n", r"Column 'x' \(`cohort.scores`\) is not in 'p.csv', 's.csv'"),
        ("id,x\nA,SECRET\n", "not numbers"),
        ("id,x\nA,NA\n", "no value for any person"),
        ("SECRET,1\nA,1\n", "no id column 'id' or 'IID'"),
        ("sampleset,IID,PGS,SUM\n", "header but no rows"),
        ("sampleset,IID,PGS,SUM\none,A,x,1\ntwo,A,x,2\n", "Keep one sample set"),
    ],
)
def test_a_faulty_join_is_an_error(tmp_path, text, message):
    with pytest.raises(DataError, match=message) as raised:
        joined(tmp_path, "s.csv", text, "x")
    assert "SECRET" not in raised.value.public


CODED = """\
id,status,dx,exit,score,sex,centre,bmi,region,code,genotype
A,0,50,60,1,1,10,-3,NA,018,AA
B,1,39,60,2,0,9,25,EU,18,Aa
C,0,70,80,3,1.0,10,-1,EU,018,aa
D,1,55,60,4,9,-3,30,,18,AA
"""


def test_missing_codes_levels_and_categories(tmp_path):
    found = persons(
        tmp_path,
        {"a.csv": CODED},
        cohort=AGES | {"covariates": ["sex", "centre", {"BMI": "bmi"}, "region", "code", "genotype"]},
        missing={"BMI": [-1, -3]},
        levels={"sex": {1: "Male", 0: "Female", 9: None}, "region": {"NA": "North America"}},
        categories="centre",
    ).covariates
    np.testing.assert_array_equal(found.pop("BMI"), [np.nan, 25, np.nan, 30])
    assert {name: (list(values.categories), list(values.codes)) for name, values in found.items()} == {
        "sex": (["Male", "Female"], [0, 1, 0, -1]),
        "centre": (["-3", "9", "10"], [2, 1, 2, 0]),
        "region": (["North America", "EU"], [0, 1, 1, -1]),
        "code": (["018", "18"], [0, 1, 0, 1]),
        "genotype": (["AA", "Aa", "aa"], [0, 1, 2, 0]),
    }


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"sex": 1}, "AC"),
        ({"sex": "male"}, "AC"),
        ({"region": ["eu", "AS"], "dx": {"min": 40}}, "C"),
        ({"dx": {"min": 39, "max": 50}}, "AB"),
        ({"age_at_diagnosis": {"min": 55}}, "CD"),
        ({"region": {"exclude": "EU"}}, "AD"),
        ({"id": {"exclude": ["B"]}}, "ACD"),
    ],
)
def test_filters(tmp_path, filters, kept):
    levels = {"sex": {1: "Male"}} if "sex" in filters else {}
    found = persons(tmp_path, {"a.csv": CODED}, filters=filters, levels=levels)
    assert "".join(found.ids) == kept
    assert found.steps.to_numpy().tolist() == [["read", 0, 4], ["filters", 4 - len(kept), len(kept)]]


def test_slips_in_the_coding_do_not_pass(tmp_path):
    cohort = AGES | {"covariates": "bmi"}
    with pytest.raises(InputError, match=r"`missing` names 'bmj'.* Did you mean 'bmi'"):
        persons(tmp_path, {"a.csv": CODED}, cohort=cohort, missing={"bmj": -1})
    with pytest.raises(DataError, match="holds numbers, but also text"):
        persons(tmp_path, {"a.csv": CODED.replace("25", "<25")}, cohort=cohort)
    with pytest.raises(InputError, match="'score' has two roles"):
        persons(tmp_path, {"a.csv": CODED}, cohort=AGES | {"covariates": {"other": "score"}})
    with pytest.warns(PrsladderWarning, match="lists to exclude for 'region'"):
        persons(tmp_path, {"a.csv": CODED}, filters={"region": {"exclude": "EUR"}})
    many = pd.DataFrame({"id": range(60), "status": 0, "dx": range(60), "exit": 70, "score": 1})
    with pytest.raises(DataError, match="more than 50 categories"):
        persons(tmp_path, {"a.csv": many}, subgroups="dx")
