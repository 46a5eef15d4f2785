"""Small simulated studies, and the text of their reports in each format."""

import re
import subprocess
import sys
import warnings

import docx
import lxml.html
import yaml

from prsladder import PrsladderWarning, load_study, simulate_prs_data
from prsladder.report.composition import compose
from prsladder.report.exhibits import TableExhibit
from prsladder.report.prose import to_markdown

AWKWARD = ["018", "no", "<b>", "$5_a$", "=1+1", "{{< env HOME >}}"]
MARKUP = 'a--b... @tbl-cohort *x* `y` [z](w) "q" it\'s ‘c’ #h \\n &amp; // -1 ~ |'
COHORT = {
    "id": "IID",
    "status": "exit_status",
    "age_at_diagnosis": "age_at_diagnosis",
    "age_at_exit": "age_at_exit",
    "covariates": ["sex"],
}


def write_study(folder, hazard_ratios, *, n=2500, seed=1, competing=False, cohort=None, change=None, **plan):
    """Write simulated data and a parameters file into `folder`, and return the parameters file."""
    folder.mkdir(parents=True, exist_ok=True)
    data = simulate_prs_data(n=n, seed=seed, hazard_ratios=hazard_ratios, competing_risk=0.15 * competing)
    if (cohort or {}).get("index") == "recruitment":
        data = data[data["recruited"]]
    (change(data) if change else data).to_csv(folder / "data.csv", index=False)
    rules = COHORT | {"scores": {name: f"{name}_score" for name in hazard_ratios}}
    if competing:
        rules["status_codes"] = {"censored": 0, "event": 1, "competing": 2}
    plan = {
        "data": "data.csv",
        "cohort": rules | (cohort or {}),
        "horizons": [5],
        "validation": "none",
    } | plan
    (folder / "study.yml").write_text(yaml.safe_dump(plan, sort_keys=False))
    return folder / "study.yml"


def released(parameters, site=None):
    with warnings.catch_warnings(action="ignore", category=PrsladderWarning):  # the manifest has them
        return load_study(parameters, site, jobs=1).write()


def run_command(*arguments):
    command = [sys.executable, "-c", "from prsladder.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def words(contents):
    """The sentences, with their links but without Markdown's escapes."""
    return _spaced(re.sub(r"\\(.)", r"\1", " ".join(to_markdown(c) for c in contents if isinstance(c, str))))


def prose(release):
    return {name: words(contents) for name, contents in compose(release).items()}


def exhibits(release):
    return [block for blocks in compose(release).values() for block in blocks if not isinstance(block, str)]


def table_rows(release, id):
    (table,) = (e.table for e in exhibits(release) if isinstance(e, TableExhibit) and e.id == id)
    return [[cell.text for cell in row.cells] for row in table.body]


def _spaced(text):
    return " ".join(text.split())


def pdf_pages(path):
    text = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, check=True).stdout.decode()
    return [_spaced(page) for page in text.split("\f")[:-1]]


def text_of(path):
    if path.suffix == ".pdf":
        return " ".join(pdf_pages(path))
    if path.suffix == ".docx":
        return _spaced(" ".join(p.text for p in docx.Document(path).element.body.xpath(".//w:p")))
    page = lxml.html.fromstring(path.read_text(encoding="utf-8"))
    return _spaced("".join(page.xpath("//body//text()[not(ancestor::style)]")))
