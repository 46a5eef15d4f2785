"""The consortium's study in reports/: three biobanks' own tables in, every endpoint pooled."""

import gzip
import runpy

import numpy as np
import pandas as pd
import pytest

from prsladder import read_release
from prsladder.report.composition import compose
from tests.study.studies import REPORTS, contents, prsladder

pytestmark = pytest.mark.slow
DATA = REPORTS / "data/consortium"
SITES = {"ukb": (5000, 1), "finngen": (4000, 2), "omop": (3000, 3)}
COURSE = {"t2d-ckd": 1.3, "t2d-death": 1.25, "af-stroke": 1.2, "mi-again": 1.0}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The hazard ratios alone keep this short."""
    folder = tmp_path_factory.mktemp("consortium")
    plan = (REPORTS / "consortium.yml").read_text("utf-8").replace("data/consortium", DATA.as_posix())
    (folder / "study.yml").write_text(plan + "parts: hazard_ratios\n", "utf-8")
    assert prsladder("run", folder / "study.yml", "--formats", "none").exit_code == 0
    sites = [folder / "study" / site for site in SITES]
    assert prsladder("pool", *sites, "--out", folder / "pooled", "--formats", "none").exit_code == 0
    return folder


@pytest.mark.parametrize("site", SITES)
def test_each_layout_gives_the_simulated_strokes(out, site):
    persons, records = runpy.run_path(str(DATA / "simulate.py"))["biobank"](*SITES[site])
    first = records.groupby(["person", "what"])["date"].min().unstack().join(persons[["recruited", "died"]])
    entry = first[["af", "recruited"]].max(axis=1).where(first["af"].notna())
    followed = first[first[["stroke", "died"]].min(axis=1).fillna(pd.Timestamp("2022-12-31")) > entry]
    exact = pd.read_csv(out / "study" / site / "private/results/overview.csv")
    found = exact.query("endpoint == 'af-stroke' and analysis == 'main'").iloc[0]
    assert (found["n"], found["n_events"]) == (len(followed), followed["stroke"].count())


def test_the_pooled_hazard_ratios_are_the_true_ones(out):
    rows = read_release(out / "pooled").results["pooled_overview"]
    assert len(rows) == 4 * 3 * 2
    assert rows["n_sites"].tolist() == np.where(rows["endpoint"] == "t2d-death", 2, 3).tolist()
    truth = np.where(rows["term"] == "course", rows["endpoint"].map(COURSE), 1)
    assert (abs(rows["fixed_estimate"] - np.log(truth)) < 3 * rows["fixed_se"]).all()
    assert ((rows["hr_lower"] < truth) & (truth < rows["hr_upper"]))[rows["analysis"] == "main"].all()


def test_the_pooled_report_has_each_site_s_codes(out):
    methods = compose(read_release(out / "pooled"))["methods"]
    (table,) = (each.table for each in methods if getattr(each, "id", "") == "conditions")
    rows = [[cell.text for cell in row.cells[:4]] for row in table.body]
    assert [row for row in rows if row[0] == "Stroke"] == [
        ["Stroke", "ukb, finngen", "hospital", "I61, I63-I64"],
        ["Stroke", "omop", "concepts (exact)", "443454"],
    ]


def test_the_script_makes_the_committed_files(tmp_path):
    runpy.run_path(str(DATA / "simulate.py"))["write"](tmp_path)
    made, kept = (
        {name: gzip.decompress(content) for name, content in contents(folder).items() if name.endswith(".gz")}
        for folder in (tmp_path, DATA)
    )
    assert made == kept
