"""One data file as a table with an id: opening it by its format, and reading the needed rows and columns."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prsladder.arguments import nearest, quoted
from prsladder.errors import DataError, InputError, PrsladderError
from prsladder.study.inputs.files import containers
from prsladder.study.inputs.files.column import BLANKS, Column, FileContext, Mask, as_mask, matches
from prsladder.study.inputs.files.delimited import open_delimited
from prsladder.study.inputs.files.filters import passes
from prsladder.study.inputs.files.source import Batch, OpenedFile, plain_name, positions_of
from prsladder.study.plan.mapping import DataFile

# Quotes that the parser leaves: those of ="0042", which keeps zeros in Excel, and those after a blank.
WRAPPED = r'^=?"([^"]*)"$'
SUMMARY_ROW = "(?i)(grand )?totals?|sum|mean|average"
UNDECODED = "\ufffd"


@dataclass(frozen=True)
class InputTable:
    spec: DataFile
    source: OpenedFile
    id_position: int

    @property
    def name(self) -> str:
        return self.spec.file.name

    def position(self, name: str, key: str) -> int:
        """The one column that `key` of this file's entry names."""
        found = positions_of(name, self.source.header)
        if len(found) != 1:
            fault = "has more than one" if found else "has no"
            hint = "" if found else nearest(name, self.source.header)
            raise DataError(
                f"'{self.name}' {fault} column '{name}', which `{key}` names.{hint} Correct either."
            )
        return found[0]

    def read(self, positions: list[int], keep: Callable[[Batch], Mask] | None = None) -> Batch:
        """The ids, then the cells of `positions`, in the rows that the file's filters and `keep` let pass."""
        rules = {self.position(name, "filters"): rule for name, rule in self.spec.filters.items()}
        needed = [self.id_position, *positions]
        parts = []
        with reading(self.spec):
            for raw in self.source.read([*needed, *rules]):
                batch = [trimmed(cells) for cells in raw]
                rows = self._data_rows(batch[: len(needed)])
                for (position, rule), cells in zip(rules.items(), batch[len(needed) :], strict=True):
                    rows &= passes(self.column(position, cells, batch).without(BLANKS), rule)
                if keep:
                    rows &= keep(batch)
                parts.append([cells.filter(rows) for cells in batch[: len(needed)]])
        empty = pa.array([], pa.string())
        return [pa.concat_arrays([empty, *(part[k] for part in parts)]) for k in range(len(needed))]

    def column(self, position: int, cells: pa.Array, others: Batch) -> Column:
        context = FileContext(self.spec, self.source.delimiter, others)
        return Column(
            self.source.header[position], cells, context, self.source.value_labels.get(position, {})
        )

    def _data_rows(self, batch: Batch) -> Mask:
        """Leave out empty rows, a row of totals, and the repeated headers of concatenated files."""
        id_name = self.source.header[self.id_position]
        if any(pc.any(pc.match_substring(cells, UNDECODED)).as_py() for cells in batch):
            raise other_encoding(self.spec)
        filled = np.logical_or.reduce([as_mask(pc.not_equal(cells, "")) for cells in batch])
        return filled & ~as_mask(pc.equal(batch[0], id_name)) & ~matches(batch[0], SUMMARY_ROW)


def other_encoding(spec: DataFile) -> DataError:
    return DataError(
        f"'{spec.file.name}' is not in the encoding {spec.encoding or 'UTF-8'}. Save it as UTF-8, or name its "
        f"encoding under `data`, as in {{file: {spec.file.name}, encoding: windows-1252}} for Excel's CSV."
    )


def open_source(spec: DataFile, wanted: Collection[str]) -> OpenedFile:
    """Open a file by its format. The names in `wanted` tell its header from a title above it."""
    path, suffix = spec.file, spec.file.suffix.lower()
    wanted = set(map(plain_name, wanted))
    with reading(spec):
        if not path.exists():
            hint = nearest(path.name, (other.name for other in path.parent.glob("*")))
            raise InputError(
                f"The data file '{path}' does not exist.{hint} "
                "Correct the path. In a parameters file, it is relative to that file."
            )
        if suffix in containers.PARQUET or path.is_dir():
            return containers.open_parquet(path)
        if suffix in containers.WORKBOOKS:
            return containers.open_workbook(spec, wanted)
        if suffix in containers.READSTAT:
            return containers.open_readstat(spec)
        return open_delimited(spec, wanted)


def open_table(spec: DataFile, cohort_id: str, wanted: Collection[str]) -> InputTable:
    old_names = [old for old, new in spec.rename.items() if new == cohort_id]
    ids = [spec.id] if spec.id else [*old_names, cohort_id, "IID"]
    source = open_source(spec, [*ids, *wanted, *spec.rename, *spec.filters, *spec.split])
    name = next((name for name in ids if positions_of(name, source.header)), None)
    if name is None:
        # The line taken for the header may be a person's row, so it stays out of the public wording.
        public = (
            f"'{spec.file.name}' has no id column {' or '.join(map(repr, dict.fromkeys(ids)))}. "
            "Name it in `cohort.id`, or with `id:` beside `file:`. The file needs a header line."
        )
        raise DataError(f"{public} Its columns seem to be {quoted(source.header[:30])}.", public)
    table = InputTable(spec, source, 0)
    return replace(table, id_position=table.position(name, "id"))


def renamed_header(table: InputTable, rename: Mapping[str, str]) -> list[str]:
    new = {table.position(old, "rename"): name for old, name in rename.items()}
    return [new.get(position, name) for position, name in enumerate(table.source.header)]


@contextmanager
def reading(spec: DataFile) -> Iterator[None]:
    """Each format's library has its own errors for a damaged file. They all get one message."""
    try:
        yield
    except (PrsladderError, MemoryError, Warning):
        raise
    except Exception as error:
        cause = (
            getattr(error, "strerror", None) or "it is cut short, damaged, or not of the type its name says"
        )
        public = f"'{spec.file.name}' cannot be read ({cause}). Check the file, or export it again."
        raise DataError(f"{public} The reader said: {error}", public) from error


def trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    if pc.any(pc.ends_with(cells, '"')).as_py():
        return pc.replace_substring_regex(cells, WRAPPED, r"\1")
    return cells
