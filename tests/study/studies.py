"""Small studies on disk."""

from pathlib import Path

import pandas as pd
import yaml
from click.testing import CliRunner

from prsladder import simulate_prs_data
from prsladder.cli import main
from prsladder.study.inputs.persons import read_persons
from prsladder.study.inputs.site import read_inputs
from prsladder.study.inputs.variables import Variables
from prsladder.study.plan.parameters_file import read_parameters

REPORTS = Path(__file__).parents[2] / "reports"
AGES = {"id": "id", "status": "status", "age_at_diagnosis": "dx", "age_at_exit": "exit", "scores": "score"}
SIMULATED = {
    "id": "IID",
    "status": "exit_status",
    "status_codes": {"censored": 0, "event": 1, "competing": 2},
    "age_at_diagnosis": "age_at_diagnosis",
    "age_at_exit": "age_at_exit",
    "scores": {"onset": "onset_score"},
    "covariates": ["sex", "PC1"],
}


def write(folder, files=None, **keys):
    """Save `files` (text, bytes or frames) and a parameters file that lists them."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files or {}).items():
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    keys = {"data": list(files or {}), "cohort": AGES, "horizons": [5]} | keys
    (folder / "study.yml").write_text(yaml.safe_dump(keys, sort_keys=False), encoding="utf-8")
    return folder / "study.yml"


def persons(folder, files=None, **keys):
    parameters = read_parameters(write(folder, files, **keys))
    return read_persons(Variables(parameters))


def inputs(folder, files=None, **keys):
    return read_inputs(read_parameters(write(folder, files, **keys)))


def simulated(n=600, seed=1):
    return simulate_prs_data(n=n, seed=seed, competing_risk=0.15, n_pcs=2).round(5)


def quick_study(folder, data=None, **keys):
    """A study that runs in about a second."""
    files = {"data.csv": simulated() if data is None else data}
    return write(folder, files, **({"cohort": SIMULATED, "validation": "none"} | keys))


def prsladder(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
