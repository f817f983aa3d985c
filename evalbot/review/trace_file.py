"""The rows of one file under review. Its bytes are not kept, since a file can be very large."""

import io
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from evalbot.files.editing import set_fields
from evalbot.files.editing.json_lines import set_fields_on_line
from evalbot.files.rows import Row, read_rows

# New values, by a row's index and then by field.
RowEdits = Mapping[int, Mapping[str, Any]]


@dataclass(frozen=True)
class EditedFile:
    data: bytes
    changed_rows: list[Row]


@dataclass(frozen=True)
class TraceFile:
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

    def edit(self, data: bytes, edits: RowEdits) -> EditedFile:
        """Applies the edits to `data`, from which the rows were read. It saves nothing."""
        if len(edits) == 1:
            ((index, values),) = edits.items()
            edited_line = set_fields_on_line(data, self.name, self.rows[index], values, self.columns)
            if edited_line:
                return EditedFile(edited_line.data, [edited_line.row])
        new_data = set_fields(data, self.name, edits, self.columns)
        new_rows = read_rows(io.BytesIO(new_data), self.name, self.columns)
        changed = [new for new, old in zip(new_rows, self.rows, strict=True) if new != old]
        return EditedFile(new_data, changed)

    def after(self, edited: EditedFile) -> Self:
        rows = list(self.rows)
        for row in edited.changed_rows:
            rows[row.index] = row
        return replace(self, rows=rows, size=len(edited.data), checksum=zlib.crc32(edited.data))
