"""The report that spans a plan's endpoints, at one site and pooled."""

import re
import shutil
from dataclasses import replace

import docx
import lxml.html
import numpy as np
import pytest

from prsladder import pool_results, read_release
from prsladder.display.table import Column, Table
from prsladder.report.exhibits import FigureExhibit, TableExhibit
from prsladder.report.overview.merging import listed_numbers, merge
from prsladder.report.prose import bullet, heading, to_markdown
from prsladder.report.render import render
from tests.report.studies import MARKUP, exhibits, prose, released, table_rows, text_of, write_study
from tests.report.test_content import check_reads_well

pytestmark = pytest.mark.slow
PLAN = {
    "parts": "hazard_ratios",
    "endpoints": {
        "cad": {"title": MARKUP, "parts": ["performance"]},
        "death": {"title": "Death", "cohort": {"status_codes": {"censored": [0, 1], "event": 2}}},
        "rare": {"title": "Rare", "filters": {"PC1": {"min": 90}}},
    },
    "sensitivity": {
        "women": {
            "title": "Women",
            "filters": {"sex": "Female"},
            "cohort": {"covariates": ["PC1"]},
            "parts": "hazard_ratios",
        }
    },
}


@pytest.fixture(scope="module")
def overviews(tmp_path_factory):
    root = tmp_path_factory.mktemp("overviews")
    found = {
        name: released(
            write_study(root / name, {"a": 1.5, "b": 1.0}, n=1500, seed=seed, competing=True, **PLAN)
        )
        for seed, name in enumerate(["north", "south"])
    }
    pool_results(list(found.values()), root / "pooled")
    return found | {"pooled": read_release(root / "pooled")}


@pytest.mark.parametrize("name", ["north", "pooled"])
def test_it_opens_with_a_forest_of_every_endpoint(overviews, name):
    release = overviews[name]
    check_reads_well(release, absent={"sec-checklist"})
    forest, *others = exhibits(release)
    main = release.results[release.manifest["kind"]].query("analysis == 'main'")
    drawn = forest.draw().axes[0].collections[-1].get_offsets()[:, 0]
    assert drawn.tolist() == main.sort_values("term", kind="stable")["hr"].tolist()
    forests = [each for each in others if isinstance(each, FigureExhibit)]
    assert [each.id for each in forests] == ["sensitivity-1-cad", "sensitivity-2-death"]
    assert all(len(each.draw().axes[0].collections[-1].get_offsets()) == 2 for each in forests)


def test_a_site_that_only_validates_opens_with_its_gains(overviews, tmp_path):
    plan = {"endpoints": {"cad": {}}, "model": str(overviews["north"].folder), "parts": "performance"}
    release = released(write_study(tmp_path, {"a": 1.5, "b": 1.0}, n=1500, seed=7, competing=True, **plan))
    check_reads_well(release, absent={"sec-checklist", "sec-transport"})
    drawn = exhibits(release)[0].draw().axes[0].collections[-1].get_offsets()[:, 0]
    assert drawn.tolist() == [release.results["overview"]["delta_auc"][0]]
    assert len(table_rows(release, "endpoints")) == 1


def test_p_values_are_adjusted_over_the_main_analyses_alone(overviews):
    release = overviews["north"]
    table = release.results["overview"].assign(p_value=[0.01, 0.2, 1e-9, 1e-9, 0.02, 0.6, 1e-9, 1e-9])
    changed = replace(release, results={"overview": table})
    assert [row[5] for row in table_rows(changed, "endpoints")] == ["", "0.04", "0.40", "", "0.06", "0.60"]
    summary = prose(changed)["summary"]
    assert "**The a score is associated with 1 of 2 endpoints**, once all 4 tests" in summary
    assert "**No clear evidence that the b score is associated with any endpoint**" in summary


def test_analyses_of_one_title_keep_their_own_rows(overviews):
    release = overviews["north"]
    listed = [entry | {"label": "Same"} for entry in release.manifest["analyses"]]
    _, *others = exhibits(replace(release, manifest=release.manifest | {"analyses": listed}))
    forest = next(each for each in others if isinstance(each, FigureExhibit))
    assert len(forest.draw().axes[0].collections[-1].get_offsets()) == 2


def test_a_rounded_count_is_marked_and_explained(overviews):
    release = overviews["north"]
    changed = replace(release, results={"overview": release.results["overview"].assign(n=1500, rounded="n")})
    forest, endpoints, *_ = exhibits(changed)
    assert table_rows(changed, "endpoints")[0][1] == "≈1,500"
    assert "≈ marks" in endpoints.table.notes[0] and "≈ marks" in forest.draw().caption


def test_hidden_values_leave_no_holes(overviews):
    release = overviews["north"]
    columns = ["n", "n_events", "hr", "hr_lower", "hr_upper", "p_value", "delta_auc"]
    table = release.results["overview"].assign(**dict.fromkeys(columns, np.nan), suppressed=";".join(columns))
    hidden = replace(release, results={"overview": table})
    check_reads_well(hidden, absent={"sec-checklist"})
    assert table_rows(hidden, "endpoints")[1][3] == "hidden"


def test_methods_stand_once_and_an_analysis_that_was_left_out_has_its_reason(overviews):
    text = prose(overviews["north"])
    assert text["methods"].count("Efron’s method") == 1
    assert re.search(r"Putter et al. 2007\S* \[endpoint 1\]\.", text["methods"])
    assert "This part concerns endpoint 1. We assessed" in text["methods"]
    assert "3. Rare: not analysed. No person passes" in text["endpoints"]
    assert table_rows(overviews["north"], "sensitivity-analyses") == [
        ["Women", "Persons selected by sex; with PC1; without sex"]
    ]


def test_it_links_to_each_endpoints_report_in_its_own_format(overviews, tmp_path):
    folder = shutil.copytree(overviews["north"].folder, tmp_path / "release")
    page, word, *_ = render(folder, ["html", "docx"])
    links = lxml.html.parse(page).xpath("//a[starts-with(@href, 'endpoints')]/@href")
    links += [part.target_ref for part in docx.Document(word).part.rels.values() if part.is_external]
    assert sorted(links) == [
        f"endpoints/{name}/report.{end}" for name in ("cad", "death") for end in ("docx", "html")
    ]
    assert all((folder / link).is_file() for link in links) and (folder / "tables/endpoints.docx").is_file()
    assert MARKUP in text_of(page)
    headings = [lxml.html.parse(folder / link).xpath("//h1//text()") for link in links[:2]]
    assert [" Predictive performance" in each for each in headings] == [True, False]


def test_merging_keeps_what_differs_and_says_whose_it_is():
    def section(ties, level):
        table = Table(
            "Levels", [Column("Name", ["same", level, "last"] if level == "x" else ["last", "same", level])]
        )
        return [
            heading("Models", "m"),
            f"Cox et al. 1972 it is. Ties by {ties}. The end.",
            bullet(f"{ties}."),
            TableExhibit("t", table),
        ]

    *text, exhibit = merge({1: section("Efron", "x"), 2: section("Breslow", "y"), 4: section("Efron", "x")})
    assert [to_markdown(each).replace("\\", "") for each in text] == [
        "## Models {#sec-m}",
        "Cox et al. 1972 it is. Ties by Efron [endpoints 1 and 4]. Ties by Breslow [endpoint 2]. The end.",
        "- Efron [endpoints 1 and 4].",
        "- Breslow [endpoint 2].",
    ]
    rows = [[cell.text for cell in row.cells] for row in exhibit.table.body]
    assert sorted(rows) == [["last", "All"], ["same", "All"], ["x", "1 and 4"], ["y", "2"]]
    assert listed_numbers([1, 2, 3, 4, 6, 7]) == "1 to 4, 6 and 7"
