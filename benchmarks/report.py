"""Time a whole `prsladder run` of the demo study, by stage and by format.

    python benchmarks/report.py [PERSONS]

Each line is a fresh process, start-up included. A small run goes first, so that compiling the kernels and
installing Quarto, which happen once, are not counted.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prsladder.study import demo

COMMAND = [sys.executable, "-c", "from prsladder.cli import main; main()"]
MANUSCRIPT_ONLY = [
    sys.executable,
    "-c",
    "import sys, prsladder.report.render as r; r.render(sys.argv[1], [])",
]


def write_demo(folder: Path, persons: int) -> Path:
    demo.PERSONS = persons
    return demo.write_demo(folder)


def timed(label: str, *command: str | Path) -> str:
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{label:<46}{time.perf_counter() - start:>8.1f}{cpu:>8.1f}", flush=True)
    return done.stdout


def main(persons: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([*COMMAND, "run", write_demo(folder / "warm", 2000)], check=True, capture_output=True)
        study, release = write_demo(folder / "demo", persons), folder / "stages" / "release"
        print(
            f"{f'{persons:,} simulated, 200 replicates, {os.cpu_count()} cores':<46}{'seconds':>8}{'CPU':>8}"
        )
        printed = timed("whole run, three formats", *COMMAND, "run", study, "--out", folder / "whole")
        timed(
            "  protected results only", *COMMAND, "run", study, "--out", release.parent, "--formats", "none"
        )
        timed("  render: three formats and manuscript files", *COMMAND, "render", release)
        timed("    manuscript files only", *MANUSCRIPT_ONLY, release)
        for name in ("html", "pdf", "docx"):
            timed(f"    {name} and manuscript files", *COMMAND, "render", release, "--formats", name)
        print("Analysed, after recruitment and exclusions:", *re.findall("Persons: (.*)", printed))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
