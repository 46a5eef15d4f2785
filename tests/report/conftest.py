import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from prsladder import pool_results
from prsladder.report.quarto import find_quarto
from prsladder.study.release.folder import read_release
from tests.report.studies import AWKWARD, MARKUP, released, run_command, write_study


@pytest.fixture(scope="session")
def quarto():
    return find_quarto(print)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Every part of a study report, with awkward text everywhere and a few cells to hide."""

    def with_groups(data):
        data = data.assign(group=np.resize(AWKWARD, len(data)))
        data.loc[data.index[:4], "sex"] = None
        data.loc[data.index[10:14], "group"] = "tiny"
        return data

    parameters = write_study(
        tmp_path_factory.mktemp("awkward"),
        {"onset": 1.0, "progression": 2.0},
        n=4000,
        competing=True,
        change=with_groups,
        cohort={
            "index": "recruitment",
            "age_at_recruitment": "age_at_recruitment",
            "event_labels": {"event": "$5_a$", "competing": "<b>"},
        },
        title=" ".join(AWKWARD),
        labels={"onset": "=1+1", "progression": "{{< env HOME >}}"},
        thresholds=[0.2],
        pairs=[["onset+progression", "onset"]],
        subgroups=["group"],
        validation={"n_boot": 10},
        reporting={"purpose": f"1. {MARKUP}\n\n::: second", "scores": {"onset": {"method": MARKUP}}},
    )
    return released(parameters)


@pytest.fixture(scope="session")
def unprotected(tmp_path_factory):
    """One protective score, no competing event, no validation and no disclosure control."""
    folder = tmp_path_factory.mktemp("with space é")
    return released(write_study(folder, {"onset": 0.5}, title="Unprotected", disclosure="off"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Too small for absolute risks, and so quick to render."""
    folder = tmp_path_factory.mktemp("tiny")
    return released(write_study(folder, {"onset": 1.5}, n=70, horizons=[14], subgroups=["sex"]))


@pytest.fixture(scope="session")
def four_scores(tmp_path_factory):
    ratios = {"a": 1.3, "b": 1.0, "c": 1.2, "d": 1.0}
    return released(write_study(tmp_path_factory.mktemp("four"), ratios, pairs=[["a", "b"]]))


@pytest.fixture(scope="session")
def sites(tmp_path_factory):
    """Two development sites, a validation of the first, and their pooled release."""
    folder = tmp_path_factory.mktemp("sites")
    for seed, name in enumerate(["north", "south", "west"]):
        write_study(folder / name, {"onset": 1.5}, seed=seed)
    plan = {name: {"data": f"{name}/data.csv"} for name in ("north", "south", "west")}
    plan["west"]["model"] = "north"
    parameters = write_study(folder, {"onset": 1.5}, sites=plan)
    releases = {name: released(parameters, name) for name in plan}
    pool_results([release.folder for release in releases.values()], folder / "pooled")
    return releases | {"pooled": read_release(folder / "pooled"), "parameters": parameters}


@pytest.fixture(scope="session")
def rendered(awkward, unprotected, quarto, tmp_path_factory):
    """Two studies rendered at the same time from the same template, by the command."""
    folders = {}
    for name, release in {"awkward": awkward, "unprotected": unprotected}.items():
        folders[name] = tmp_path_factory.mktemp(f"rendered {name} é") / "release"
        shutil.copytree(release.folder, folders[name])
    with ThreadPoolExecutor() as threads:
        for done in threads.map(lambda folder: run_command("render", folder), folders.values()):
            assert done.returncode == 0, done.stderr
    return folders


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny.folder, tmp_path / "release")
