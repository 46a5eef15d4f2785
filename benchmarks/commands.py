"""Every command and report format, each in a fresh process, with start-up and peak memory.

python benchmarks/commands.py usual|awkward PERSONS [REPLICATES]
python benchmarks/commands.py start        start-up, and the first run, which compiles the kernels

`usual` has delayed entry, competing events, two scores and a subgroup. `awkward` is described in common.py.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import yaml
from common import awkward, seconds, simulated

PRSLADDER = Path(sys.executable).with_name("prsladder")
COHORTS = {"usual": partial(simulated, delayed=True), "awkward": awkward}


def write_study(folder, kind, n, n_boot=200, seed=1):
    data, rules = COHORTS[kind](n, seed=seed)
    folder.mkdir()
    data.round(5).to_csv(folder / "persons.csv", index=False)
    parameters = {
        "data": "persons.csv",
        "cohort": rules,
        "horizons": [5, 10],
        "thresholds": [0.05, 0.2],
        "subgroups": ["sex"],
        "validation": {"n_boot": n_boot, "seed": 1},
    }
    (folder / "study.yml").write_text(yaml.safe_dump(parameters, sort_keys=False))
    return folder / "study.yml"


def memory(process):
    """Of a process and its children, with shared pages counted once."""
    with suppress(psutil.Error):
        return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)])
    return 0


def timed(label, *arguments, **environment):
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as console:
        process = psutil.Popen(
            [PRSLADDER, *arguments], stdout=console, stderr=console, env=os.environ | environment
        )
        while process.poll() is None:
            peak = max(peak, memory(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        if process.returncode:
            console.seek(0)
            sys.exit(console.read())
    print(f"| {label} | {time.perf_counter() - began:.1f} s | {peak / 2**30:.2f} GB |", flush=True)


def warm_up(folder):
    """Compile the kernels and fetch Quarto, which happen once per install."""
    study = write_study(folder / "warm", "usual", 500, 2)
    subprocess.run([PRSLADDER, "run", study, "--formats", "html"], check=True, capture_output=True)
    return study


def commands(folder, kind, n, n_boot=200):
    warm_up(folder)
    study = write_study(folder / "first", kind, int(n), int(n_boot))
    release = study.with_suffix("") / "release"
    print(f"| {kind}, {int(n):,} persons, {n_boot} replicates | Time | Peak memory |")
    timed("init", "init", study.with_name("persons.csv"), "--out", folder / "draft.yml")
    timed("check", "check", study)
    timed("run, three formats", "run", study)
    timed("run again, from finished replicates, no report", "run", study, "--formats", "none")
    for formats in ("html", "pdf", "docx", "html,pdf,docx"):
        timed(f"render {formats}", "render", release, "--formats", formats)
    other = write_study(folder / "second", kind, min(int(n), 5000), int(n_boot), seed=2)
    subprocess.run([PRSLADDER, "run", other, "--formats", "none"], check=True, capture_output=True)
    timed("pool, three formats", "pool", release, other.with_suffix("") / "release", "--out", folder / "pool")


def start(folder):
    study = warm_up(folder)
    for label, command in {
        "prsladder --help": [PRSLADDER, "--help"],
        "import prsladder": [sys.executable, "-c", "import prsladder"],
        "from prsladder import fit_ladder": [sys.executable, "-c", "from prsladder import fit_ladder"],
    }.items():
        print(f"| {label} | {seconds(partial(subprocess.check_output, command), 5):.2f} s |")
    for label in ("first", "second"):
        options = "--out", folder / label, "--formats", "none"
        timed(f"{label} run, 500 persons", "run", study, *options, NUMBA_CACHE_DIR=str(folder / "kernels"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "start":
            start(Path(scratch))
        else:
            commands(Path(scratch), *sys.argv[1:])
