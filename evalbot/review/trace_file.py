"""The rows of one file under review. Its bytes are not kept, since a file can be very large."""

import io
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Self

from evalbot.files.editing import append_rows, set_fields
from evalbot.files.editing.json_lines import append_line, set_fields_on_line
from evalbot.files.rows import Row, read_rows
from evalbot.traces.trace import Fields

# New values, by a row's index and then by field.
RowEdits = Mapping[int, Mapping[str, Any]]


@dataclass(frozen=True)
class EditedFile:
    """A file's new content."""

    data: bytes
    changed_rows: list[Row]
    """Those that were edited or added, in the file's order."""


@dataclass(frozen=True)
class TraceFile:
    """A file's rows, with a checksum that tells whether they are still current."""

    name: str
    columns: Collection[str]
    rows: Sequence[Row]
    size: int
    checksum: int

    @classmethod
    def parse(cls, data: bytes, name: str, columns: Collection[str]) -> Self:
        rows = list(read_rows(io.BytesIO(data), name, columns))
        return cls(name, columns, rows, len(data), zlib.crc32(data))

    def was_read_from(self, data: bytes) -> bool:
        return len(data) == self.size and zlib.crc32(data) == self.checksum

    def edit(self, data: bytes, edits: RowEdits, added: Sequence[Fields]) -> EditedFile:
        """Adds rows to `data`, from which this was read, and then makes the edits. It saves nothing."""
        if not added:
            return self._with_edits(data, edits)
        longer = self._with_rows(data, added)
        edited = self.after(longer)._with_edits(longer.data, edits)
        by_index = {row.index: row for row in [*longer.changed_rows, *edited.changed_rows]}
        return EditedFile(edited.data, [by_index[index] for index in sorted(by_index)])

    def after(self, edited: EditedFile) -> Self:
        """This file as it is once the edit has been saved."""
        rows = list(self.rows)
        for row in edited.changed_rows:
            if row.index < len(rows):
                rows[row.index] = row
            else:
                rows.append(row)
        return replace(self, rows=rows, size=len(edited.data), checksum=zlib.crc32(edited.data))

    def _with_edits(self, data: bytes, edits: RowEdits) -> EditedFile:
        if len(edits) == 1:
            ((index, values),) = edits.items()
            edited_line = set_fields_on_line(data, self.name, self.rows[index], values, self.columns)
            if edited_line:
                return EditedFile(edited_line.data, [edited_line.row])
        return self._compared_with(set_fields(data, self.name, edits, self.columns))

    def _with_rows(self, data: bytes, added: Sequence[Fields]) -> EditedFile:
        if len(added) == 1 and self.rows:
            new_line = append_line(data, self.name, self.rows[-1], added[0], self.columns)
            if new_line:
                return EditedFile(new_line.data, [new_line.row])
        return self._compared_with(append_rows(data, self.name, added, self.columns))

    def _compared_with(self, new_data: bytes) -> EditedFile:
        """Finds the changed rows by reading all of the new content."""
        new_rows = read_rows(io.BytesIO(new_data), self.name, self.columns)
        changed = [new for new, old in zip_longest(new_rows, self.rows) if new != old]
        return EditedFile(new_data, changed)
