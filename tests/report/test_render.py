"""Rendering as a job: policies, users' templates, direct routes and failures."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext

import nbformat
import pytest

from prsladder import InputError
from prsladder.display.figures import fonts
from prsladder.report import build
from prsladder.report import render as rendering
from prsladder.report.project import copy_templates
from prsladder.report.quarto import RenderError
from prsladder.report.render import render
from prsladder.study.release.folder import extend_release, read_release
from tests.report.studies import released, text_of, write_study

pytestmark = pytest.mark.slow

OWN_TEMPLATE = """---
title: Report
---

```{python}
#| tags: [parameters]
release = prepared = None
```

```{python}
from prsladder.display import cells
from prsladder.display.table import Column, Table
from prsladder.report.template import open_report

report = open_report(release=release, prepared=prepared)
report.show("title")
report.show("summary")
fits = report.results["ladder_table"]
report.table("own", Table("My *own* table", [Column("AIC", cells.number(fits, "aic"))]))
report.table("long", Table("A long table", [Column("ResultRow", [str(i) for i in range(70)])], notes=["Its note."]))
```

See @tbl-own.
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_template_of_ones_own_may_add_exhibits_and_leave_sections_out(copy, tmp_path, quarto, monkeypatch):
    stale = tmp_path / "jupyter" / "kernels" / "python3"
    stale.mkdir(parents=True)
    (stale / "kernel.json").write_text('{"argv": ["gone"], "display_name": "Stale", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    (tmp_path / "own.qmd").write_text(OWN_TEMPLATE)
    (report,) = render(copy, ["pdf"], tmp_path / "own.qmd")  # Typst is the format that refuses a dead link
    assert report.read_bytes().startswith(b"%PDF")
    if shutil.which("pdftotext"):
        text = text_of(report)
        assert "Table 2: My *own* table" in text and "See Table 2." in text
        pages = text.count("Table 3: A long table") + text.count("Table 3, continued")
        assert pages > 1 and text.count("Its note.") == pages == text.count(", continued") + 1
        assert "(a section left out here)" in text and "Hazard ratios of the scores" not in text


def test_a_failing_template_leaves_the_earlier_report_whole(copy, tmp_path, quarto):
    with extend_release(copy) as draft:
        (draft / "report.html").write_text("The earlier report")
    before = contents(copy)
    (tmp_path / "own.qmd").write_text(OWN_TEMPLATE.replace('"summary"', '"sumary"'))
    with pytest.raises(InputError, match=r"'own.qmd' stopped with .*no section 'sumary'"):
        render(copy, ["html"], tmp_path / "own.qmd")
    assert contents(copy) == before


def test_a_failing_quarto_leaves_the_results_whole(copy, quarto, monkeypatch):
    before = contents(copy)
    monkeypatch.setitem(build._QUARTO_FORMATS, "docx", "no-such-format")
    with pytest.raises(RenderError, match="no-such-format"):
        render(copy, ["docx"])
    assert contents(copy) == before


def test_a_policy_that_bars_reports_gets_its_own_file_types_and_needs_no_quarto(tmp_path, monkeypatch):
    release = released(write_study(tmp_path, {"onset": 1.5}, n=300, disclosure="opensafely"))
    monkeypatch.setattr(rendering, "find_quarto", lambda _: pytest.fail("Quarto was looked for"))
    said = []
    assert render(release.folder, announce=said.append) == []
    assert "allows no html, pdf, docx" in said[0]
    assert {path.suffix for path in contents(release.folder)} == {".csv", ".png", ".json", ".txt"}
    assert (release.folder / "figures" / "ladder.png").exists()
    assert (release.folder / "tables" / "cohort.csv").exists()


def test_the_pooled_report_goes_to_another_folder_and_the_release_is_only_read(sites, tmp_path, quarto):
    folder = sites["pooled"].folder
    before = contents(folder)
    (report,) = render(folder, ["html"], out=tmp_path / "shown")
    assert "pooled over 2 sites" in text_of(report)
    assert (tmp_path / "shown" / "figures" / "pooled-hazard-ratios.pdf").exists()
    assert contents(folder) == before
    with pytest.raises(InputError, match="has files in it"):
        render(folder, ["html"], out=tmp_path / "shown")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"formats": ["htlm"]}, "Did you mean 'html'"), ({"template": "gone.qmd"}, "'gone.qmd' is not")],
)
def test_bad_arguments_are_named(copy, arguments, message):
    with pytest.raises(InputError, match=message):
        render(copy, **arguments)
    assert "report.html" not in read_release(copy).manifest["files"]


def test_copying_the_templates_overwrites_nothing(tmp_path):
    assert tmp_path / "templates" / "study.qmd" in copy_templates(tmp_path)
    (tmp_path / "templates" / "study.qmd").write_text("edited")
    with pytest.raises(InputError, match="exists already"):
        copy_templates(tmp_path)
    assert (tmp_path / "templates" / "study.qmd").read_text() == "edited"


def test_quarto_renders_a_template_directly_from_a_parameters_file(tmp_path, quarto):
    write_study(tmp_path / "mine", {"onset": 1.5}, n=70, horizons=[14], title="Directly", disclosure="off")
    copy_templates(tmp_path)
    quarto.run(
        "render", "templates/study.qmd", "-P", "parameters:mine/study.yml", "--to", "docx", folder=tmp_path
    )
    text = text_of(tmp_path / "templates" / "study.docx")
    assert text.startswith("Directly") and "Table 1: What each score adds" in text
    assert "not for release" not in text[:200]  # the stamp has moved to the header of each page


def test_papermill_runs_a_template_directly_from_a_parameters_file(sites, tmp_path, quarto):
    copy_templates(tmp_path)
    quarto.run("convert", "templates/external.qmd", "--output", "in.ipynb", folder=tmp_path)
    given = ["-p", "parameters", str(sites["parameters"]), "-p", "site", "west"]
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *given]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    assert "models developed at site north" in str([cell.get("outputs") for cell in cells])
    quarto.run("render", "out.ipynb", "--no-execute", "--to", "html", folder=tmp_path)
    assert "Linear predictors in the development cohort" in text_of(tmp_path / "out.html")


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_more_processes_run_at_once_than_jobs(copy, quarto, monkeypatch, jobs):
    running, most, workers = [], [], []

    def convert(self, quarto, name):
        running.append(name)
        most.append(len(running))
        time.sleep(0.1)
        running.remove(name)

    def pool(tasks, cores, set_up):
        workers.append(cores)
        return nullcontext([])

    monkeypatch.setattr(build.Build, "convert", convert)
    monkeypatch.setattr(rendering, "running", pool)
    render(copy, jobs=jobs)
    assert workers == [jobs] and len(most) == 3 and max(most) == jobs


def test_characters_that_no_font_has_are_announced_once(copy, monkeypatch):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"labels": {"onset": "糖尿病"}}))
    monkeypatch.setattr(fonts, "_installed", list)
    monkeypatch.setattr(rendering, "running", lambda *_: nullcontext([]))
    said = []
    render(copy, [], announce=said.append)
    assert len(said) == 1 and "No installed font has the characters 尿病糖" in said[0]
