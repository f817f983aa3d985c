"""Edits to CSV and TSV, cell by cell."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from evalbot.files.delimited import CsvTable, guard_formula
from evalbot.files.editing.changes import (
    REMOVE,
    Edits,
    Values,
    cell_text,
    changed_cells,
    with_edits,
    with_new_columns,
)
from evalbot.files.editing.saved_text import Replacement, SavedText
from evalbot.files.table import Names, Record

# Quotes also go around the delimiters that the file does not use, lest a reader pick one of them.
_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]|^[ \ufeff]|^[<>]{7}|^```|^sep=')


def edit_table(saved: SavedText, names: Names, edits: Edits, added: Sequence[Values]) -> bytes:
    table = CsvTable(saved.blocks(), names)
    columns = with_new_columns(table, [*edits.values(), *added])
    # A last column goes with its last value, so that an undo restores the file.
    while len(columns) > 1 and _empties_last(saved, names, columns, edits):
        columns.pop()
    writer = _Writer(table, next(saved.blocks(), "")[table.header.start : table.header.end], columns)
    changed = replace(saved, data=saved.changed(writer.changes(edits)))
    if not added:
        return changed.data
    rows = [[cell_text(row.get(column)) for column in columns] for row in added]
    return changed.encode(changed.with_lines([*map(writer.row, rows if table.columns else [columns, *rows])]))


def _empties_last(saved: SavedText, names: Names, columns: list[str], edits: Edits) -> bool:
    """Whether the edits remove the last column's values, and give it none."""
    given = [values[columns[-1]] for values in edits.values() if columns[-1] in values]
    if REMOVE not in given or any(map(cell_text, given)):
        return False
    rows = with_edits(CsvTable(saved.blocks(), names), edits)
    of_filled_cells = [values for record, values in rows if any(record.cells[len(columns) - 1 :])]
    return bool(of_filled_cells) and all(columns[-1] in values for values in of_filled_cells)


class _Writer:
    """Spells cells as the table does, whose header is spelled `header`."""

    def __init__(self, table: CsvTable, header: str, columns: list[str]) -> None:
        self._table, self._columns, self._delimiter = table, columns, table.delimiter
        self._is_resized = len(columns) != len(table.columns)
        self._space = " " if table.spaced else ""
        quoted = rf'{" *" if table.spaced else ""}"[^"]*(?:""[^"]*)*"'
        self._raw_cell = re.compile(rf"{quoted}|[^{re.escape(table.delimiter)}]*")
        self._quotes_all = all(cell.endswith('"') for cell in self._raw_cells(header.rstrip("\r\n")))

    def row(self, cells: list[str]) -> str:
        return self._delimiter.join(self._spell(text, at, self._quotes_all) for at, text in enumerate(cells))

    def changes(self, edits: Edits) -> Iterator[Replacement]:
        """When the columns change, every row follows, so that none is ragged."""
        table = self._table
        header = [(table.header, {name: name for name in self._columns[len(table.columns) :]})]
        for record, values in chain(header if table.columns else [], with_edits(table, edits)):
            if values or self._is_resized:
                yield record.start, record.end, partial(self._edited, record, values)

    def _edited(self, record: Record, values: Values, row: str) -> str:
        raw, width = row.rstrip("\r\n"), len(self._columns)
        cells = self._raw_cells(raw)
        if self._is_resized:
            cells = [*cells, *[self._spell("", 1, self._quotes_all)] * width][:width]
        for position, old, new in changed_cells(record, values, self._columns):
            cells += [self._space] * (position + 1 - len(cells))
            was_quoted = cells[position].lstrip(" ").startswith('"')
            by_choice = was_quoted and not _NEEDS_QUOTES.search(old)
            # Where the header is quoted, a bare cell is a number, and its column stays bare.
            is_bare = bool(old) and not was_quoted
            cells[position] = self._spell(new, position, by_choice or (self._quotes_all and not is_bare))
        return self._delimiter.join(cells) + row[len(raw) :]

    def _spell(self, text: str, position: int, quoted: bool) -> str:
        text = guard_formula(text)
        if quoted or _NEEDS_QUOTES.search(text) or self._delimiter in text:
            text = '"' + text.replace('"', '""') + '"'
        return self._space + text if position else text

    def _raw_cells(self, text: str) -> list[str]:
        """The cells as they are spelled, quotes and all."""
        cells, position = [], 0
        while position <= len(text) and (cell := self._raw_cell.match(text, position)):
            cells.append(cell[0])
            position = cell.end() + 1
        return cells
