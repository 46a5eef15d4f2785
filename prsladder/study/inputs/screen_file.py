"""The scores of a screen, a block at a time, so that memory never holds the file.

Parquet gives its columns as they are asked for. Text has to be read by rows, so it is read once, and the cohort's
values wait in a temporary file that has no name.
"""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from prsladder.arguments import quoted
from prsladder.errors import DataError
from prsladder.study.inputs.files import containers
from prsladder.study.inputs.files.column import BLANKS, Column, Rows
from prsladder.study.inputs.files.filters import passes
from prsladder.study.inputs.files.ids import LEAST_MATCH, positions_among, whole_numbers
from prsladder.study.inputs.files.layouts import is_long, without_reference_panel
from prsladder.study.inputs.files.numbers import as_numbers, plain_numbers
from prsladder.study.inputs.files.source import Batch, plain_name
from prsladder.study.inputs.files.table import InputTable, open_table, reading, trimmed
from prsladder.study.plan import limits
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.screen_keys import ScreenKeys
from prsladder.survival.compiled import Floats

NO_SCORE = re.compile(
    r"|[fis]id|sampleset|denom|cnt2?|pheno\d*|pc_?\d+|(n?miss_)?allele_ct|named_allele_dosage_sum"
)
# So that sites with other genome builds, or with PLINK's sums for its averages, have one name for a score.
TOOL_SUFFIXES = re.compile(r"(?i)(?<=.)(_hmpos_grch3[78])?(_sum|_avg)?$")
Block = tuple[list[str], Floats]
Piece = tuple[Rows, Rows, Floats]  # places of scores, places of persons, and values, which broadcast together


@dataclass(frozen=True)
class ScreenFile:
    """`columns` has the position of each score, and is empty for pgsc_calc's row per person and score."""

    keys: ScreenKeys
    table: InputTable
    columns: dict[str, int]

    @classmethod
    def open(cls, parameters: Parameters) -> "ScreenFile":
        """Reads only the header."""
        keys, cohort = parameters.screen, parameters.cohort
        assert keys
        table = without_reference_panel(open_table(keys, cohort.id, keys.scores))
        if is_long(table.source):
            return cls(keys, table, {})
        others = set(map(plain_name, [cohort.id, *cohort.covariates.values(), *keys.filters]))
        columns: dict[str, int] = {}
        for position, name in enumerate(table.source.header):
            is_other = (
                position == table.id_position
                or plain_name(name) in others
                or NO_SCORE.fullmatch(plain_name(name))
            )
            if not is_other and _is_chosen(keys, name):
                columns.setdefault(_score_name(keys, name), position)
        _require_some(table, len(columns))
        return cls(keys, table, columns)

    def blocks(self, ids: Sequence[str], size: int, folder: Path | None = None) -> Iterator[Block]:
        """Up to `size` scores at a time, by the persons `ids`, with NaN where a person has none."""
        persons = pa.array(ids, pa.string())
        with reading(self.keys):
            if self.columns and (
                self.keys.file.suffix.lower() in containers.PARQUET or self.keys.file.is_dir()
            ):
                yield from self._from_parquet(persons, size)
            else:
                yield from self._from_rows(persons, size, folder)

    def _batches(self, positions: list[int], persons: pa.Array) -> Iterator[tuple[Rows, Batch]]:
        """Per batch of rows, each row's place among the persons (-1 for others), and the cells."""
        table, found = self.table, np.zeros(len(persons), bool)
        rules = {table.position(name, "filters"): rule for name, rule in table.spec.filters.items()}
        for ids, *cells in _read_ahead(table.source.read([table.id_position, *positions, *rules])):
            places = positions_among(whole_numbers(trimmed(ids)), persons)
            for (position, rule), own in zip(rules.items(), cells[len(positions) :], strict=True):
                places[~passes(table.column(position, trimmed(own), []).without(BLANKS), rule)] = -1
            found[places[places >= 0]] = True
            yield places, cells[: len(positions)]
        if found.mean() < LEAST_MATCH:
            raise DataError(f"Hardly any person of the cohort is in the file of `screen`. {_SAME_IDS}")

    def _numbers(self, positions: Sequence[int], cells: Batch, rows: Rows) -> Floats:
        """Columns by rows. They are parsed as one long column, as a call for each would take most of the time."""
        joined = pa.concat_arrays(cells)
        if len(rows) < len(cells[0]):
            joined = joined.take((len(cells[0]) * np.arange(len(cells))[:, None] + rows).ravel())
        try:
            return self._parsed(self.table.column(positions[0], joined, [])).reshape(len(cells), -1)
        except DataError:  # now name the column
            columns = (
                self.table.column(k, own.take(rows), []) for k, own in zip(positions, cells, strict=True)
            )
            return np.array([self._parsed(column) for column in columns])

    def _parsed(self, column: Column) -> Floats:
        if (values := plain_numbers(column)) is None:
            values = as_numbers(replace(column, cells=trimmed(column.cells)).without(BLANKS))
        return np.where(np.isin(values, self.keys.missing), np.nan, values) if self.keys.missing else values

    def _pieces(self, persons: pa.Array, names: dict[str, int]) -> Iterator[Piece]:
        """Fills `names` with each score's place."""
        table = self.table
        long_columns = (
            []
            if self.columns
            else [table.position("PGS", "file"), table.position(self.keys.value or "SUM", "value")]
        )
        names.update((name, place) for place, name in enumerate(self.columns))
        for places, cells in self._batches(long_columns or list(self.columns.values()), persons):
            if not len(rows := np.flatnonzero(places >= 0)):
                continue
            if self.columns:
                values = self._numbers(list(self.columns.values()), cells, rows)
                yield np.arange(len(names))[:, None], places[rows], values
                continue
            codes, labels = table.column(long_columns[0], trimmed(cells[0].take(rows)), []).factorized()
            chosen = [_is_chosen(self.keys, label) and _score_name(self.keys, label) for label in labels]
            scores = np.array([names.setdefault(name, len(names)) if name else -1 for name in chosen])[codes]
            rows, scores = rows[scores >= 0], scores[scores >= 0]
            _require_some(table, len(names) or 1)
            yield scores, places[rows], self._numbers(long_columns[1:], cells[1:], rows)[0]

    def _from_rows(self, persons: pa.Array, size: int, folder: Path | None) -> Iterator[Block]:
        names: dict[str, int] = {}
        offsets = defaultdict(list)
        with TemporaryFile(dir=folder) as waiting:
            for scores, places, values in self._pieces(persons, names):
                for block in np.unique(numbers := scores.ravel() // size):
                    own = numbers == block
                    offsets[block].append(waiting.tell())
                    piece = scores[own] % size, places if self.columns else places[own], values[own]
                    pickle.dump(piece, waiting, protocol=5)
            _require_some(self.table, len(names))
            for first in range(0, len(names), size):
                own_names = list(names)[first : first + size]
                values, n_given = np.full((len(own_names), len(persons)), np.nan), 0
                is_given = np.zeros(values.shape, bool)
                for offset in offsets[first // size]:
                    waiting.seek(offset)
                    scores, places, piece = pickle.load(waiting)
                    values[scores, places], is_given[scores, places] = piece, True
                    n_given += piece.size
                if n_given > np.count_nonzero(is_given):
                    raise _repeated()
                yield own_names, values

    def _from_parquet(self, persons: pa.Array, size: int) -> Iterator[Block]:
        from pyarrow import dataset

        places = np.concatenate([own for own, _ in self._batches([], persons)])
        rows = np.flatnonzero(places >= 0)
        if len(np.unique(places[rows])) < len(rows):
            raise _repeated()
        parts, header = (
            dataset.dataset(self.keys.file, format="parquet", partitioning="hive"),
            self.table.source.header,
        )
        size = max(size * len(persons) // max(len(places), len(persons)), 1)  # a column is read for everyone
        for first in range(0, len(self.columns), size):
            names = list(self.columns)[first : first + size]
            read = parts.to_table([header[self.columns[name]] for name in names], use_threads=False)
            values = np.full((len(names), len(persons)), np.nan)
            for name, own, column in zip(names, values, read.columns, strict=True):
                if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
                    own[places[rows]] = column.to_numpy()[rows]
                else:
                    own[places[rows]] = self._numbers(
                        [self.columns[name]], [column.cast(pa.string()).combine_chunks()], rows
                    )
            if self.keys.missing:
                values[np.isin(values, self.keys.missing)] = np.nan
            yield names, values


_SAME_IDS = "Check that its id column holds the same ids."


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The next batch is split into cells while the numbers of this one are parsed."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _score_name(keys: ScreenKeys, column: str) -> str:
    return keys.rename.get(column) or TOOL_SUFFIXES.sub("", column, count=1)


def _is_chosen(keys: ScreenKeys, column: str) -> bool:
    spellings = plain_name(column), plain_name(_score_name(keys, column))
    return not keys.scores or any(
        fnmatchcase(own, plain_name(name)) for name in keys.scores for own in spellings
    )


def _require_some(table: InputTable, n_scores: int) -> None:
    if not n_scores:
        public = f"'{table.name}' has no score to screen. Check the file, and any names in `screen.scores`."
        raise DataError(f"{public} Its columns are {quoted(table.source.header[:30])}.", public)
    if n_scores > limits.SCREENED_SCORES:
        raise DataError(
            f"A screen takes at most {limits.SCREENED_SCORES:,} scores. Choose some with `screen.scores`."
        )


def _repeated() -> DataError:
    return DataError(
        "The file of `screen` gives a person's score more than once. Keep one row for each, or one sample set with "
        "`filters: {sampleset: NAME}`."
    )
