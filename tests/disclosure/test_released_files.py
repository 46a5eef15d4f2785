"""Ids, values, labels and paths are planted in a study, and searched for in all that leaves it."""

import io
import re
import shutil
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress

import pytest
import yaml

from tests.disclosure.cohorts import EXTREME_AGE, ID_PREFIX, RARE_ANCESTRY, RARE_TOWN, awkward_study

pytestmark = pytest.mark.slow

FOLDER = "secretfolder"
EXTREME_SCORE, LONGEST_TIME = 7.654321, 37.1937
COMMAND = [sys.executable, "-c", "from prsladder.cli import main; main()"]


def unpacked(name, content):
    """A file, and whatever is compressed inside it."""
    yield name, content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from unpacked(f"{name}/{member}", archive.read(member))
    for stream in (
        re.findall(rb"stream\r?\n(.*?)endstream", content, re.DOTALL) if name.endswith(".pdf") else []
    ):
        with suppress(zlib.error):
            yield f"{name} stream", zlib.decompress(stream)


def texts_in(folder):
    for path in filter(lambda path: path.is_file(), sorted(folder.rglob("*"))):
        for name, content in unpacked(str(path.relative_to(folder)), path.read_bytes()):
            yield name, content.decode("latin-1")
        if path.name == "report.pdf" and shutil.which("pdftotext"):  # its streams hold glyphs, not letters
            yield "text of report.pdf", subprocess.check_output(["pdftotext", path, "-"], text=True)


def planted_in(texts):
    words = re.compile("|".join([ID_PREFIX, RARE_TOWN, RARE_ANCESTRY, FOLDER]))
    # The values to three decimals, as numbers of their own. A PDF's streams are full of coordinates.
    values = [f"{value:.4f}"[:-1] for value in (EXTREME_AGE, EXTREME_SCORE, LONGEST_TIME)]
    numbers = re.compile(rf"(?<![\d.])({'|'.join(map(re.escape, values))})[139]")
    numbers = re.compile(rf"{numbers.pattern}|(?<![\d.])103\.72?(?!\d)")
    return {
        (name, found.group())
        for name, text in texts
        for pattern in ([words] if name.endswith(" stream") else [words, numbers])
        for found in pattern.finditer(text)
    }


@pytest.fixture(scope="module", params=[(7, "html,pdf,docx"), (1, "none"), (2, "none")], ids=str)
def run(request, tmp_path_factory):
    seed, formats = request.param
    folder = tmp_path_factory.mktemp(FOLDER)
    data, plan = awkward_study(seed)
    data.loc[1, "progression_score"] = EXTREME_SCORE
    data.loc[2, ["exit_status", "age_at_exit"]] = 0, data.loc[2, "age_at_diagnosis"] + LONGEST_TIME
    data.loc[3, ["exit_status", "age_at_exit"]] = 0, data.loc[3, "age_at_diagnosis"] - 1  # warned of, by id
    data.to_csv(folder / "persons.csv", index=False)
    (folder / "study.yml").write_text(yaml.safe_dump(plan | {"horizons": [5, 10, 50]}))
    done = subprocess.run(
        [*COMMAND, "run", "study.yml", "--out", "out", "--formats", formats],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return folder / "out", done.stdout + done.stderr


def test_nothing_planted_is_released(run):
    texts = list(texts_in(run[0] / "release"))
    assert len(texts) > 20
    assert planted_in(texts) == set()


def test_the_console_is_safe_to_paste(run):
    assert "were removed" in run[1]
    assert planted_in([("console", run[1])]) == set()
    assert not re.search(r"(?<![\d.,])[1-9] (person|event|row)", run[1])


def test_the_search_finds_what_stays_private(run):
    found = {text for _, text in planted_in(texts_in(run[0] / "private"))}
    assert {ID_PREFIX, FOLDER, "103.7193", "7.6543"} <= found
