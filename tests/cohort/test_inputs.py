"""What users bring from pandas: odd but legitimate input works, and faulty input gets a clear error."""

import numpy as np
import pandas as pd
import pytest

import prsladder as pl
from tests.cohorts import COMPETING, FULL, RECRUITED, SCORES, biobank, biobank_ladder, cohort_of

RULES = {"covariates": ["sex", "smoker", "site"], **COMPETING, **RECRUITED}


def persons():
    data = biobank(300)
    data = data.assign(smoker=data["PC1"] > 0, site=np.where(data["PC2"] > 0, "b", "a"))
    data.loc[0, "sex"] = data.loc[1, "site"] = data.loc[2, "onset_score"] = None
    return data


def through_arrow(data):
    return pytest.importorskip("pyarrow").Table.from_pandas(data).to_pandas(types_mapper=pd.ArrowDtype)


FORMS = {
    "repeated index": lambda data: data.set_axis([7] * len(data)),
    "nullable": lambda data: data.convert_dtypes(),
    "arrow": through_arrow,
    "sparse": lambda data: data.astype({"site": pd.SparseDtype(object), "onset_score": pd.SparseDtype()}),
    "unused level": lambda data: data.assign(site=pd.Categorical(data["site"], ["z", "a", "b"])),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_storage_of_columns_changes_nothing(form):
    expected, data = cohort_of(persons(), **RULES), FORMS[form](persons())
    before = data.copy(deep=True)
    for found in (cohort_of(data, **RULES), pl.prs_cohort(data, reference=expected)):
        pd.testing.assert_frame_equal(found.data.drop(columns="id"), expected.data.drop(columns="id"))
    pd.testing.assert_frame_equal(pl.prediction_data(data, expected), pl.prediction_data(persons(), expected))
    pd.testing.assert_frame_equal(data, before)


def test_a_series_of_names_is_a_named_vector_and_a_set_has_a_fixed_order():
    cohort = cohort_of(
        persons(),
        scores=pd.Series(SCORES),
        signs=pd.Series({"onset": -1}),
        covariates={"PC3", "PC1", "PC2"},
        status_codes={"censored": (np.int8(0), 2.0), "event": np.True_},
    )
    assert cohort.scores[["name", "sign"]].to_numpy().tolist() == [["onset", -1], ["progression", 1]]
    assert cohort.covariates == ["PC1", "PC2", "PC3"]
    assert pl.horizon_support(cohort, {10, 5})["horizon"].tolist() == [5, 10]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.set_index("IID"), "It is the index"),
        (lambda data: pd.concat({"a": data}, axis=1).swaplevel(axis=1), "several levels"),
        (lambda data: data.assign(IID=[[name] for name in data["IID"]]), "holds lists"),
        (lambda data: data.assign(exit_status=[[0]] * len(data)), "holds lists"),
        (lambda data: data.assign(site=pd.Categorical([1, "1", 2] * 100)), "read alike"),
        (lambda data: data.assign(site=data["PC2"].astype(str)), "more levels than the cohort has events"),
    ],
)
def test_faulty_tables(change, message):
    with pytest.raises(pl.DataError, match=message):
        pl.fit_ladder(cohort_of(change(persons()), **RULES))


def turned(ladder):
    return (ladder.cohort.data["sex"] == "Male")[::-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: cohort_of(persons(), id=persons()["IID"]), r"not a Series\.$"),
        (lambda _: pl.bootstrap_plan(10**400), "whole number"),
        (lambda _: pl.load_export(None), "must be a path"),
        (lambda x: pl.export_ladder(x).save("no/such/folder.json"), "cannot be written"),
        (lambda x: pl.prediction_data(persons(), x.cohort, ["age_at_exit"]), "given as text"),
        (lambda x: pl.compare_subgroups(x, ["a", "b"]), "one value for each row"),
        (lambda x: pl.compare_subgroups(x, "ancestry"), "must be one of"),
        (lambda x: pl.compare_subgroups(x, turned(x)), "another order"),
        (lambda x: pl.assess_all(x, 5, persons=turned(x)), "another order"),
        (lambda x: pl.assess_all(x, 5, persons=x.cohort.data["status"]), "only True and False"),
        (lambda x: pl.assess_all(x, 5, measures="net_benefit"), "needs `thresholds`"),
        (lambda x: pl.assess_all(x, 5, measures="stability"), "needs `validation`"),
        (lambda x: pl.assess_all(x, 5, permuted_pairs=("onset", "progression")), "not among `pairs`"),
        (lambda x: pl.assess_discrimination(x, 5, new_data=None), "no argument 'new_data'"),
        (lambda x: pl.assess_discrimination(x, 5, jobs=0), "`jobs`"),
        (lambda x: pl.assess_discrimination(x, 5, cache=True), "must be a path"),
        (lambda x: pl.assess_discrimination(x, 5, client=4), "Dask client"),
        (lambda x: pl.assess_stability(x, 5, pl.bootstrap_plan(2), cache=__file__), "cannot be made"),
    ],
)
def test_faulty_arguments(call, message):
    with pytest.raises(pl.InputError, match=message):
        call(biobank_ladder())


def test_pairs_may_be_a_table_or_an_iterator():
    ladder = biobank_ladder()
    every = pl.compare_ladder(ladder)
    pd.testing.assert_frame_equal(pl.compare_ladder(ladder, every[["full", "reduced"]]), every)
    found = pl.assess_predictiveness(ladder, 5, pairs=zip(["onset"], ["progression"], strict=True), n_perm=3)
    assert found.pairs["delta_tg_p_value"].notna().tolist() == [True]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_covariate_on_a_tiny_scale_keeps_its_limits():
    data = biobank(600)
    found = pl.fit_ladder(cohort_of(data.assign(PC1=data["PC1"] * 1e-9), covariates="PC1", **COMPETING))
    row = found.coefficients.set_index(["model", "term"]).loc[FULL, "PC1"]
    assert abs(row["estimate"]) < row["se"] and (row["hr_lower"], row["hr_upper"]) == (0, np.inf)
