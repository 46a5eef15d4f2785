"""Delimited text, compressed or not. The header is the line that names the wanted columns."""

import csv
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import median_high
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from xopen import xopen

from prsladder.errors import DataError, warn
from prsladder.study.inputs.files.source import Batch, OpenedFile, header_rank, plain_name
from prsladder.study.plan import limits
from prsladder.study.plan.mapping import DataFile

DELIMITERS = "\t,;| "  # the blank stands for any run of blanks and tabs
BLOCK_CHARACTERS = 1 << 23
LONGEST_LINE = 1 << 23
LINES_IN_A_CELL = 1000


def open_delimited(spec: DataFile, wanted: Collection[str]) -> OpenedFile:
    with _text(spec) as text:
        top = islice(iter(partial(text.readline, LONGEST_LINE), ""), limits.LINES_ABOVE_HEADER + 2)
        lines = {number: line for number, line in enumerate(top) if line.strip(DELIMITERS + "\n")}
    if not lines:
        raise DataError(f"'{spec.file.name}' is empty. Export it again.")
    if any(line.count("\0") > 2 for line in islice(lines.values(), 2)):
        raise DataError(
            f"'{spec.file.name}' is not text, nor named as Parquet, Excel, Stata, SAS or SPSS. "
            "Unpack such a file and give it its usual ending, or save the data as CSV."
        )
    number, delimiter, header = _header(lines, wanted)
    if ".eigenvec" in spec.file.suffixes and not {"iid", "pc1"} & set(map(plain_name, header)):
        # PLINK 1.9 writes no header.
        number, delimiter = -1, " "
        n_components = len(next(iter(lines.values())).split()) - 2
        header = ["FID", "IID", *(f"PC{k + 1}" for k in range(n_components))]
    else:
        header = _aligned(header, [line for k, line in lines.items() if k > number], delimiter)
    return OpenedFile(header, partial(_batches, spec, number + 1, delimiter, len(header)), delimiter)


def _header(lines: dict[int, str], wanted: Collection[str]) -> tuple[int, str, list[str]]:
    widths = {mark: median_high(_n_cells(line, mark) for line in lines.values()) for mark in DELIMITERS}

    def best(numbers: Iterable[int]) -> tuple[tuple[int, ...], int, str, list[str]]:
        candidates = []
        for delimiter, number in product(DELIMITERS, numbers):
            cells, width = _cells(lines[number], delimiter), widths[delimiter]
            n_wanted, n_words = header_rank(cells, wanted)
            fits_the_rows = min(len(cells), width) > 1 and abs(len(cells) - width) <= 1  # see `_aligned`
            # Blanks split a file of tabs too, and would make two words of a name such as "birth year".
            rank = (n_wanted, fits_the_rows, fits_the_rows and delimiter == "\t", n_words, -number)
            candidates.append((rank, number, delimiter, cells))
        return max(candidates, key=lambda candidate: candidate[0])

    # Ranking rows of thousands of cells is slow, and only a line with a word of a wanted name can hold one.
    words = {max(name.split("_"), key=len) for name in wanted}
    folded = {number: unicodedata.normalize("NFKC", line).casefold() for number, line in lines.items()}
    likely = [number for number, line in folded.items() if any(word in line for word in words)]
    found = best(likely or lines)
    return (found if found[0][0] or not likely else best(lines))[1:]


def _n_cells(line: str, delimiter: str) -> int:
    return len(_cells(line, delimiter)) if '"' in line else len(line.split(delimiter.strip(" ") or None))


def _aligned(header: list[str], lines: list[str], delimiter: str) -> list[str]:
    """The header, where it is one cell off every row because of a closing delimiter or of R's row names."""
    surplus = {_n_cells(line, delimiter) - len(header) for line in lines}
    if surplus == {-1} and not header[-1]:
        return header[:-1]
    if surplus == {1} and all(line.rstrip("\n").endswith(delimiter) and delimiter != " " for line in lines):
        return [*header, ""]
    # R writes no heading above its row names. But with commas or blanks, an extra cell could also come from
    # a delimiter inside a value, so there the row names must be quoted as R quotes them.
    if surplus == {1} and (delimiter == "\t" or all(re.match(r'"\d+"', line) for line in lines)):
        return ["", *header]
    return header


def _cells(line: str, delimiter: str) -> list[str]:
    line = _single_blanks(line) if delimiter == " " else line
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:  # a cell longer than any name
        return []


def _single_blanks(block: str) -> str:
    block = block.replace("\t", " ")
    while "  " in block:
        block = block.replace("  ", " ")
    return block.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


@contextmanager
def _text(spec: DataFile) -> Iterator[IO[str]]:
    encoding = spec.encoding
    if encoding in (None, "utf-8"):
        with _bytes(spec.file) as stream:
            encoding = json.detect_encoding(stream.read(4))  # UTF-8, 16 or 32, with or without a mark
    # A byte that cannot be decoded becomes U+FFFD, which is refused only in a cell that the study needs.
    with io.TextIOWrapper(_bytes(spec.file), encoding=encoding, errors="replace") as text:
        yield text


def _bytes(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return xopen(path, "rb", threads=0)
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if len(members) != 1:
            raise DataError(f"'{path.name}' holds {len(members)} files. Unpack it and name the one to read.")
        return archive.open(members[0])


def _batches(spec: DataFile, skip: int, delimiter: str, width: int, positions: list[int]) -> Iterator[Batch]:
    with _text(spec) as text:
        # Each column of a block costs some calls, so thousands of columns need longer blocks.
        size = BLOCK_CHARACTERS * min(1 + len(positions) // 1000, 6)
        for _ in range(skip):
            text.readline()
        while block := text.read(size):
            block += text.readline()
            quoted = '"' in block
            if quoted:
                block += _rest_of_cell(text, block.count('"'))
            block = _single_blanks(block) if delimiter == " " else block
            # Without the added line end, pyarrow would refuse a block of blank lines as an empty file.
            table = _parsed((block + "\n").encode(), spec.file.name, delimiter, width, positions, quoted)
            # The missing line end is the only sign of a file that was cut inside its last cell.
            if block[block.rfind("\n") + 1 :].strip(" \t\x1a"):
                public = (
                    "has no line end after its last row, so it may be cut short. Check its number of rows."
                )
                warn(f"'{spec.file.name}' {public}", f"A data file {public}")
            yield [table[str(position)].combine_chunks() for position in positions]


def _rest_of_cell(text: IO[str], n_quotes: int) -> str:
    """The lines that close a quoted cell which a block ends in."""
    lines: list[str] = []
    while n_quotes % 2 and len(lines) < LINES_IN_A_CELL:
        lines.append(text.readline())
        n_quotes += lines[-1].count('"')
    return "".join(lines)


def _parsed(
    block: bytes, name: str, delimiter: str, width: int, positions: list[int], quoted: bool
) -> pa.Table:
    ragged = []

    def skip(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(DELIMITERS + '"`\x1a') and not row.text.startswith("# "):
            ragged.append(row)
        return "skip"

    names = [str(position) for position in {*positions, width - 1}]
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(
            use_threads=False, block_size=len(block) + 1, column_names=[str(k) for k in range(width)]
        ),
        arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted, invalid_row_handler=skip),
        arrow_csv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
    )
    if ragged:
        public = (
            f"'{name}' has a row of {ragged[0].actual_columns} cells under a header of {width}. "
            "The file may be cut short, or have a note under the table, row names with no heading, "
            "or a delimiter outside quotes. Correct that row, or export the file again."
        )
        raise DataError(f"{public} The row: {ragged[0].text[:300]}", public)
    # A quote that is never closed gives a row the wrong number of cells, except in the last column,
    # where the following rows silently become part of the cell.
    last = table[str(width - 1)]
    if quoted and width > 2:
        swallows = pc.and_(
            pc.match_substring(last, "\n"), pc.match_substring_regex(last, _row(delimiter, width))
        )
        if pc.any(swallows).as_py():
            raise DataError(
                f"'{name}' has a quotation mark in its last column that is never closed. Remove it."
            )
    return table


def _row(delimiter: str, width: int) -> str:
    """A pattern for a line inside a cell that has as many cells as the header."""
    mark = f"\\x{ord(delimiter):02x}"
    return f"\\n([^\\n{mark}]*{mark}){{{min(width - 1, 100)}}}"
