import re

import pytest
import yaml

from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.parameters_file import parameters_schema, read_parameters, site_names
from tests.study.studies import AGES, REPORTS

PAGES = [
    (REPORTS.parent / "docs" / name).read_text("utf-8")
    for name in (
        "parameters.md",
        "input-files.md",
        "biobanks.md",
        "endpoints.md",
        "conditions.md",
        "data-checks.md",
        "ancestry.md",
    )
]
EXAMPLES = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_is_a_valid_part_of_a_file(example, tmp_path):
    rest = {"data": "a.csv", "cohort": AGES, "horizons": 5}
    rest = {key: value for key, value in rest.items() if key not in yaml.safe_load(example)}
    path = tmp_path / "study.yml"
    path.write_text(example + (yaml.safe_dump(rest) if rest else ""))
    assert all(isinstance(read_parameters(path, site), Parameters) for site in site_names(path) or [None])


def test_every_key_is_documented():
    schema = parameters_schema()
    keys = {key for part in [schema, *schema["$defs"].values()] for key in part.get("properties", ())}
    assert {key for key in keys if not re.search(rf"[`{{. ]{key}[`:]", "".join(PAGES))} == set()
