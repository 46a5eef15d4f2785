"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shutil
from pathlib import Path

import pytest

import prsladder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(
        ROOT / "reports", tmp_path / "reports", ignore=shutil.ignore_patterns("release*", "private")
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, checkout):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert any(type(value).__module__.startswith("prsladder") for value in names.values())


def test_the_tutorials_parameters_give_its_counts(checkout):
    (checkout / "study.yml").write_text(blocks(ROOT / "docs" / "tutorial.md", "yaml")[0])
    counts = prsladder.load_study("study.yml").cohort.summary().counts
    assert counts[["n", "n_events", "n_competing"]].to_numpy().tolist() == [[1360, 114, 849]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_every_public_name_is_in_the_reference_and_has_a_docstring():
    reference = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in prsladder.__all__:
        assert f"`{name}`" in reference and getattr(prsladder, name).__doc__, name
