"""Time and memory of finding conditions in a table of codes whose dates are in another table.

python benchmarks/records.py FOLDER [MILLIONS OF RECORDS]

The first call writes the files of 500,000 persons to FOLDER, and every call then reads them in a fresh process.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from prsladder.study.inputs.conditions import Conditions
from prsladder.study.plan.parameters_file import read_parameters

PERSONS, ROWS_AT_A_TIME = 500_000, 1_000_000
PARAMETERS = """\
data: not-read.csv
records:
  hospital: {file: codes.csv, join: {file: stays.csv, by: [eid, ins_index]}, code: diag_icd10, date: epistart}
conditions:
  first: {codes: {hospital: E00-E99}}
  second: {codes: {hospital: I00-I99|N00-N59}}
cohort: {id: eid, dates: {birth: born, diagnosis: first, event: second, end: 2022-10-31}, scores: score}
horizons: 5
"""


def write_files(folder: Path, n: int) -> None:
    """A tenth of the records have a wanted code. The two tables are in different orders."""
    rng = np.random.default_rng(1)
    codes = pa.array([f"{chr(letter)}{k:03}" for letter in range(65, 91) for k in range(0, 1000, 2)])
    folder.mkdir(parents=True)
    for name, column in [("codes.csv", "diag_icd10"), ("stays.csv", "epistart")]:
        with (folder / name).open("wb") as file:
            file.write(f"eid,ins_index,{column}\n".encode())
            for rows in np.array_split(rng.permutation(n), -(-n // ROWS_AT_A_TIME)):
                days = pa.array(rng.integers(9000, 19000, len(rows), dtype=np.int32), pa.date32())
                values = days if column == "epistart" else codes.take(rng.integers(0, len(codes), len(rows)))
                table = pa.table([1_000_000 + rows % PERSONS, rows // PERSONS, values], list("abc"))
                csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))
    (folder / "study.yml").write_text(PARAMETERS)


def measure(folder: Path) -> None:
    parameters, began = read_parameters(folder / "study.yml"), time.perf_counter()
    Conditions([parameters])
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    print(f"{time.perf_counter() - began:.1f} s, {int(peak.split()[1]) / 1e6:.2f} GB at the peak")


if __name__ == "__main__":
    place = Path(sys.argv[1])
    if place.exists():
        measure(place)
    else:
        write_files(place, int(1e6 * float(sys.argv[2] if sys.argv[2:] else 50)))
        subprocess.run([sys.executable, __file__, place], check=True)
