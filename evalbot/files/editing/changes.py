"""What the editors of all formats share."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final

from evalbot.core.errors import InputError
from evalbot.files.table import Names, Record, StoredTable

REMOVE: Final = object()

Values = Mapping[str, Any]
Edits = Mapping[int, Values]


def check_indexes(edits: Edits, count: int, name: str) -> None:
    for index in edits:
        if not 0 <= index < count:
            cause = f"There is no row {index + 1}: the file has {count}."
            raise InputError(cause, fix="Read the file again, as it may have changed.", file=name)


def with_edits(table: StoredTable, edits: Edits) -> Iterator[tuple[Record, Values]]:
    """Every record below the header. Only those that hold data have an index, and so an edit."""
    count = 0
    for record in table.below:
        holds_data = table.holds_data(record.cells)
        yield record, edits.get(count, {}) if holds_data else {}
        count += holds_data
    check_indexes(edits, count, table.file)


def changed_cells(record: Record, values: Values, columns: list[str]) -> Iterator[tuple[int, str, str]]:
    """The position, the old text and the new text of each cell that `values` change."""
    for position, column in enumerate(columns):
        old = "".join(record.cells[position : position + 1])
        if column in values and (new := cell_text(values[column])) != old:
            yield position, old, new


def cell_text(value: Any) -> str:
    if value is REMOVE or value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def with_new_columns(table: StoredTable, rows: Iterable[Values], width: int = 0) -> list[str]:
    """A header's columns in the spelling of `rows`, then the ones that it lacks, from `width` on."""
    # Per field, whether any row sets it. One that is only removed needs no column.
    is_set: dict[str, bool] = {}
    for row in rows:
        for field, value in row.items():
            is_set[field] = is_set.get(field, False) or value is not REMOVE
    columns = Names(is_set, table.file).respell(table.columns, 1)
    new = [field for field in is_set if is_set[field] and field not in columns]
    return [*columns, *[""] * (width - len(columns)), *new] if new else columns
