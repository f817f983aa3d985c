"""What the editors of all formats share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, NamedTuple, Protocol

from evalbot.core.errors import InputError
from evalbot.files.json_values import as_json
from evalbot.files.table import Names, Record, StoredTable

REMOVE: Final = object()

Values = Mapping[str, Any]
Edits = Mapping[int, Values]


class NewRows(Protocol):
    """Rows to add, which can be read more than once. They need not be in memory."""

    def __iter__(self) -> Iterator[Values]: ...

    def __len__(self) -> int: ...


class RowEdit(NamedTuple):
    """A table's row, and the new values of some of its columns."""

    record: Record
    values: Values


class CellChange(NamedTuple):
    position: int
    old: str
    new: str


def check_indexes(edits: Edits, count: int, name: str) -> None:
    """Raises InputError for an edit to a row that a file of `count` rows does not have."""
    for index in edits:
        if not 0 <= index < count:
            cause = f"There is no row {index + 1}: the file has {count}."
            raise InputError(cause, fix="Read the file again, as it may have changed.", file=name)


def with_edits(table: StoredTable, edits: Edits) -> Iterator[RowEdit]:
    """Every record below the header. Only those that hold data have an index, and so an edit."""
    count = 0
    for record in table.below:
        if table.holds_data(record.cells):
            yield RowEdit(record, edits.get(count, {}))
            count += 1
        else:
            yield RowEdit(record, {})
    check_indexes(edits, count, table.file)


def changed_cells(edit: RowEdit, columns: list[str]) -> Iterator[CellChange]:
    """The cells whose text the edit changes."""
    for position, column in enumerate(columns):
        if column not in edit.values:
            continue
        old = "".join(edit.record.cells[position : position + 1])
        new = cell_text(edit.values[column])
        if new != old:
            yield CellChange(position, old, new)


def cell_text(value: Any) -> str:
    """A value as a cell holds it: text as it is, and anything else as JSON."""
    if value is REMOVE or value is None:
        return ""
    if isinstance(value, str):
        return value
    return as_json(value)


def with_new_columns(table: StoredTable, rows: Iterable[Values], width: int = 0) -> list[str]:
    """A header's columns in the spelling of `rows`, then the ones that it lacks, from `width` on."""
    # Per field, whether any row sets it. One that is only removed needs no column.
    is_set: dict[str, bool] = {}
    for row in rows:
        for field, value in row.items():
            is_set[field] = is_set.get(field, False) or value is not REMOVE
    columns = Names(is_set, table.file).respell(table.columns, 1)
    new = [field for field in is_set if is_set[field] and field not in columns]
    if not new:
        return columns
    unnamed = [""] * (width - len(columns))
    return [*columns, *unnamed, *new]
