"""Edits one line of a JSON-lines file without parsing the others, which takes seconds in a large file."""

import io
from collections.abc import Collection
from dataclasses import dataclass, replace

from evalbot.core.errors import InputError
from evalbot.files.blocks import GZIP_SIGNATURE
from evalbot.files.editing.changes import Values
from evalbot.files.editing.json_file import edited_row, output_encoding
from evalbot.files.editing.saved_text import SavedText
from evalbot.files.formats import format_of
from evalbot.files.rows import Row, read_rows


@dataclass(frozen=True)
class EditedLine:
    data: bytes
    """The whole file."""
    row: Row


def set_fields_on_line(
    data: bytes, name: str, row: Row, values: Values, columns: Collection[str]
) -> EditedLine | None:
    """Gives what `set_fields` would, or None unless the file is UTF-8 with `row` alone on its line."""
    if format_of(name) != "jsonl" or data.startswith(GZIP_SIGNATURE):
        return None
    saved = SavedText.of(data, name)
    if saved.encoding not in ("ascii", "utf_8", "utf-8"):
        return None
    stream = io.BytesIO(data)
    for _ in range(row.line - 1):
        stream.readline()
    start = stream.tell()
    line = stream.readline()
    if not line.startswith(b"{") or _rows_on(line, name, columns) != [replace(row, line=1, index=0)]:
        return None
    new_line = edited_row(line.decode(), values, name, row.line, output_encoding(saved)).encode()
    (new_row,) = _rows_on(new_line, name, columns)
    view = memoryview(data)
    new_data = b"".join([view[:start], new_line, view[start + len(line) :]])
    return EditedLine(new_data, replace(row, fields=new_row.fields))


def _rows_on(line: bytes, name: str, columns: Collection[str]) -> list[Row]:
    """Empty for a line that is only a part of a row."""
    try:
        return list(read_rows(io.BytesIO(line), name, columns))
    except InputError:
        return []
