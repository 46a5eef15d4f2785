"""Finding each needed column among the files, and keeping its cells in memory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from prsladder.arguments import nearest, quoted
from prsladder.errors import DataError
from prsladder.study.inputs.files.column import BLANKS, Column
from prsladder.study.inputs.files.ids import checked_ids
from prsladder.study.inputs.files.layouts import plink_missing, require_unique
from prsladder.study.inputs.files.source import positions_of
from prsladder.study.inputs.files.table import UNDECODED, InputTable, other_encoding, renamed_header


@dataclass(frozen=True)
class ColumnUse:
    """What the parameters file says of a column that it uses."""

    key: str = field(compare=False)  # where it is named, for messages
    missing: tuple[str, ...] | None = None
    literal: tuple[str, ...] = ()  # codes that are values here, though they look blank, such as NA
    optional: bool = field(default=False, compare=False)


class LoadedFile:
    """The columns of one entry of `data` that have been read so far, by their position in the header."""

    def __init__(self, table: InputTable) -> None:
        self.table = table
        self.header = renamed_header(table, table.spec.rename)
        self.cells: dict[int, pa.Array] = {}
        self.row_ids = self.ids = pa.array([], pa.string())  # in a file of records, `row_ids` repeat

    def load(self, positions: Collection[int]) -> None:
        """Read the file, unless the ids and these columns are here already."""
        table, lacking = self.table, sorted(set(positions) - set(self.cells))
        if len(self.ids) and not lacking:
            return
        ids, *cells = table.read(lacking)
        if not len(ids):
            after = " that pass its `filters`" if table.spec.filters else ""
            raise DataError(f"'{table.name}' has a header but no rows{after}. Check the file.")
        self.row_ids = checked_ids(table, ids)
        if not table.spec.records:
            remedy = "Keep one row for each. For dated records, add `records: true` beside `file:`."
            require_unique(table, self.row_ids, remedy)
        self.ids = self.row_ids.unique() if table.spec.records else self.row_ids
        self.cells.update(zip(lacking, cells, strict=True))

    def column(self, name: str, position: int, use: ColumnUse) -> Column:
        """A column in the file's own order of rows, blank wherever a value is missing."""
        column = self.table.column(position, self.cells[position], list(self.cells.values()))
        column = replace(column, name=name, missing=use.missing or ())
        column = column.without(set(BLANKS) - {code.lower() for code in use.literal})
        column = column.blanked(column.is_in(use.missing or ()))
        if use.missing != ():
            coded = plink_missing(column, self.table.source.header, bool(use.missing))
            column = column.blanked(coded & ~column.is_in(use.literal))
        return column


def locate(files: Sequence[LoadedFile], uses: Mapping[str, ColumnUse]) -> dict[str, tuple[LoadedFile, int]]:
    """The file and the position of each column."""
    names = [name for file in files for name in file.header]
    places = [(file, position) for file in files for position in range(len(file.header))]
    located = {}
    for name, use in uses.items():
        found = [places[k] for k in positions_of(name, names)]
        if len(found) > 1:
            holders = quoted(dict.fromkeys(file.table.name for file, _ in found))
            raise DataError(
                f"Column '{name}' (`{use.key}`) is there more than once, in {holders}. "
                "Rename the one that you do not want, in the file or with `rename:` beside `file:`."
            )
        if found:
            located[name] = found[0]
        elif not use.optional:
            for file in files:
                if not name.isascii() and UNDECODED in "".join(file.header):
                    raise other_encoding(file.table.spec)
            raise DataError(
                f"Column '{name}' (`{use.key}`) is not in {quoted(file.table.name for file in files)}."
                f"{nearest(name, names)} Correct the name, or add the file that holds it to `data`."
            )
    return located
