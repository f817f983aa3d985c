"""Edits to CSV and TSV, cell by cell."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from evalbot.files.delimited import CsvTable, guard_formula
from evalbot.files.editing.changes import (
    REMOVE,
    Edits,
    NewRows,
    RowEdit,
    cell_text,
    changed_cells,
    with_edits,
    with_new_columns,
)
from evalbot.files.editing.saved_text import Piece, Replacement, SavedText
from evalbot.files.table import Names

# Quotes also go around the delimiters that the file does not use, lest a reader pick one of them.
_NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]|^[ \ufeff]|^[<>]{7}|^```|^sep=')


def edit_table(saved: SavedText, names: Names, edits: Edits) -> bytes:
    """The table with its edits made, and with any columns that those need."""
    table = CsvTable(saved.blocks(), names)
    columns = with_new_columns(table, edits.values())
    # A last column goes with its last value, so that an undo restores the file.
    while len(columns) > 1 and _empties_last(saved, names, columns, edits):
        columns.pop()
    return saved.changed(_Writer(saved, table, columns).changes(edits))


def table_with_rows(saved: SavedText, names: Names, rows: NewRows) -> Iterator[Piece]:
    """The table with more rows, and with any columns that those need."""
    table = CsvTable(saved.blocks(), names)
    columns = with_new_columns(table, rows)
    writer = _Writer(saved, table, columns)
    if len(columns) != len(table.columns):
        saved = replace(saved, data=saved.changed(writer.changes({})))
    header = [] if table.columns else [columns]
    cells = ([cell_text(row.get(column)) for column in columns] for row in rows)
    return saved.with_lines(map(writer.row, chain(header, cells)))


def _empties_last(saved: SavedText, names: Names, columns: list[str], edits: Edits) -> bool:
    """Whether the edits remove the last column's values, and give it none."""
    last = columns[-1]
    given = [values[last] for values in edits.values() if last in values]
    if REMOVE not in given or any(map(cell_text, given)):
        return False
    rows = with_edits(CsvTable(saved.blocks(), names), edits)
    filled = [row for row in rows if any(row.record.cells[len(columns) - 1 :])]
    return bool(filled) and all(last in row.values for row in filled)


class _Writer:
    """Writes cells with the delimiter, spacing and quoting that the table has."""

    def __init__(self, saved: SavedText, table: CsvTable, columns: list[str]) -> None:
        """`columns` are those that the table will have."""
        header = next(saved.blocks(), "")[table.header.start : table.header.end]
        self._table = table
        self._columns = columns
        self._delimiter = table.delimiter
        self._is_resized = len(columns) != len(table.columns)
        self._space = ""
        quoted_cell = r'"[^"]*(?:""[^"]*)*"'
        if table.spaced:
            self._space = " "
            quoted_cell = f" *{quoted_cell}"
        self._raw_cell = re.compile(rf"{quoted_cell}|[^{re.escape(table.delimiter)}]*")
        self._quotes_all = all(cell.endswith('"') for cell in self._raw_cells(header.rstrip("\r\n")))

    def row(self, cells: list[str]) -> str:
        """A new row, without its line end."""
        spelled = [self._spell(text, position, self._quotes_all) for position, text in enumerate(cells)]
        return self._delimiter.join(spelled)

    def changes(self, edits: Edits) -> Iterator[Replacement]:
        """The rows to replace. When the columns change, every row follows, so that none is ragged."""
        table = self._table
        if table.columns and self._is_resized:
            new_names = {name: name for name in self._columns[len(table.columns) :]}
            yield self._replacement(RowEdit(table.header, new_names))
        for edit in with_edits(table, edits):
            if edit.values or self._is_resized:
                yield self._replacement(edit)

    def _replacement(self, edit: RowEdit) -> Replacement:
        return Replacement(edit.record.start, edit.record.end, partial(self._edited, edit))

    def _edited(self, edit: RowEdit, row: str) -> str:
        """The row's text after the edit. The cells that it leaves alone keep their spelling."""
        content = row.rstrip("\r\n")
        line_end = row[len(content) :]
        cells = self._raw_cells(content)
        if self._is_resized:
            width = len(self._columns)
            blank = self._spell("", position=1, quoted=self._quotes_all)
            cells += [blank] * (width - len(cells))
            del cells[width:]
        for position, old, new in changed_cells(edit, self._columns):
            cells += [self._space] * (position + 1 - len(cells))
            cells[position] = self._spell(new, position, self._keeps_quotes(cells[position], old))
        return self._delimiter.join(cells) + line_end

    def _keeps_quotes(self, raw_cell: str, old_text: str) -> bool:
        """Whether a cell's new text gets quotes even if it needs none."""
        if raw_cell.lstrip(" ").startswith('"'):
            was_by_choice = not _NEEDS_QUOTES.search(old_text)
            return was_by_choice or self._quotes_all
        # Where the header is quoted, a bare cell is a number, and its column stays bare.
        return self._quotes_all and not old_text

    def _spell(self, text: str, position: int, quoted: bool) -> str:
        text = guard_formula(text)
        if quoted or _NEEDS_QUOTES.search(text) or self._delimiter in text:
            text = '"' + text.replace('"', '""') + '"'
        if position == 0:
            return text
        return self._space + text

    def _raw_cells(self, text: str) -> list[str]:
        """The cells as they are spelled, quotes and all."""
        cells = []
        position = 0
        while position <= len(text):
            cell = self._raw_cell.match(text, position)
            assert cell  # The pattern also matches nothing.
            cells.append(cell[0])
            position = cell.end() + 1
        return cells
