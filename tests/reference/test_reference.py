"""Every column of the public results beside values computed in R. README.md says where they come from."""

import gzip
import inspect
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.survival.streams import bootstrap_indices

FOLDER = Path(__file__).parent
ROOT = FOLDER.parents[1]
CASES = {
    path.name.removesuffix(".json.gz"): json.loads(gzip.decompress(path.read_bytes()))
    for path in sorted(FOLDER.glob("values/*.json.gz"))
}
R_RULES = {"censoring": "marginal", "ancestry_adjustment": "none"}
INTERVAL = ("_se", "_lower", "_upper")

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")


def parameters(name):
    return inspect.signature(getattr(prsladder, name)).parameters


def call(name, *inputs, **arguments):
    """Call a public function, asking for R's rule wherever it offers a choice."""
    rules = {key: value for key, value in R_RULES.items() if key in parameters(name)}
    return getattr(prsladder, name)(*inputs, **rules, **arguments)


def read(path):
    return pd.read_csv(ROOT / path, float_precision="round_trip")


@cache
def cohort_of(case):
    return call("prs_cohort", read(CASES[case]["data"]), **CASES[case]["cohort"])


@cache
def ladder_of(case):
    return call("fit_ladder", cohort_of(case), **CASES[case]["ladder"])


def result_of(case, function, arguments):
    cohort, ladder = cohort_of(case), ladder_of(case)
    match function:
        case "prs_cohort":
            return cohort
        case "summary":
            return cohort.summary()
        case "fit_ladder":
            return ladder
        case "horizon_support" | "cumulative_risk" | "check_entry" | "check_design":
            return call(function, cohort, **arguments)

    arguments = dict(arguments)
    export = call("export_ladder", ladder, **arguments.pop("export")) if "export" in arguments else None
    fitted = export or ladder
    if "newdata" in arguments:
        arguments["newdata"] = call("prs_cohort", read(CASES[case]["external"]), reference=export or cohort)
    if "validation" in arguments:
        arguments["validation"] = call("bootstrap_plan", **arguments["validation"])
    if function == "predict_risk":
        persons = arguments.pop("newdata", cohort).data[: arguments.pop("rows")]
        return call(function, fitted.models[arguments.pop("model")], persons, **arguments)
    return call(function, fitted, **arguments)


def table_of(result, name):
    """The named part of a result as a data frame. The empty name stands for the whole result."""
    part = getattr(result, name) if name else result
    if isinstance(part, pd.DataFrame):
        return part
    if name and isinstance(part, Mapping | pd.Series):
        return pd.DataFrame([dict(part)])
    return pd.DataFrame({"value": list(part)})


def tolerance(column):
    # R interpolates the error of the time lost between exit times.
    if "rmtl" in column and column.endswith(INTERVAL):
        return {"rtol": 2e-3, "atol": 1e-4}
    return {"rtol": 1e-6, "atol": 1e-6}


def assert_same_table(found, expected, *, corrected, name):
    # R's tables leave out the spline's terms, and the measures that its package lacks.
    for key in expected.columns.intersection(["term", "measure"]):
        found = found[found[key].isin(expected[key])]
    assert len(found) == len(expected), name
    found = found.reset_index(drop=True)
    for column, values in expected.items():
        label, given = f"{name} {column}", values.notna()
        if pd.api.types.infer_dtype(values) == "string":
            assert found[column].notna().tolist() == given.tolist(), label
            assert found[column][given].tolist() == values[given].tolist(), label
            continue
        # R gives no interval for some corrected estimates that have one here.
        rows = given if corrected and column.endswith(INTERVAL) else slice(None)
        assert_allclose(
            found[column][rows].astype(float), values[rows].astype(float), **tolerance(column), err_msg=label
        )


@pytest.mark.parametrize(("case", "name"), [(case, name) for case in CASES for name in CASES[case]["calls"]])
def test_result_equals_r(case, name):
    stored = CASES[case]["calls"][name]
    result = result_of(case, stored["function"], stored["arguments"])
    for table, expected in stored["expected"].items():
        assert_same_table(
            table_of(result, table),
            pd.DataFrame(expected),
            corrected="validation" in stored["arguments"],
            name=table,
        )


def test_no_stored_case_is_lost():
    assert (len(CASES), sum(len(case["calls"]) for case in CASES.values())) == (7, 273)


def test_replicates_draw_the_rows_that_r_draws():
    for stream in pd.read_csv(FOLDER / "streams.csv").itertuples():
        rows = bootstrap_indices(stream.seed, stream.n, stream.replicate, inner=stream.inner)
        assert " ".join(map(str, rows[:10] + 1)) == stream.first_rows
