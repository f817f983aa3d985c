"""Edits or adds one line of a JSON-lines file without parsing the others, which can take seconds."""

import io
from collections.abc import Collection
from dataclasses import dataclass, replace

from evalbot.core.errors import InputError
from evalbot.files.blocks import GZIP_SIGNATURE
from evalbot.files.editing import append_rows
from evalbot.files.editing.changes import Values
from evalbot.files.editing.json_file import edited_row, output_encoding
from evalbot.files.editing.saved_text import SavedText
from evalbot.files.formats import format_of
from evalbot.files.limits import check_file_size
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
    saved = _utf8_lines(data, name)
    if saved is None:
        return None
    stream = io.BytesIO(data)
    for _ in range(row.line - 1):
        stream.readline()
    start = stream.tell()
    line = stream.readline()
    if not _holds_only(line, row, name, columns):
        return None
    new_line = edited_row(line.decode(), values, name, row.line, output_encoding(saved)).encode()
    (new_row,) = _rows_on(new_line, name, columns)
    view = memoryview(data)
    new_data = b"".join([view[:start], new_line, view[start + len(line) :]])
    return EditedLine(new_data, replace(row, fields=new_row.fields))


def append_line(
    data: bytes, name: str, last_row: Row, values: Values, columns: Collection[str]
) -> EditedLine | None:
    """Gives what `append_rows` would, or None unless the file is UTF-8 and `last_row` is its last line."""
    saved = _utf8_lines(data, name)
    if saved is None or not data.endswith(b"\n"):
        return None
    last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
    if not _holds_only(last_line, last_row, name, columns):
        return None
    in_same_style = append_rows(last_line, name, [values], columns).removeprefix(last_line)
    new_line = edited_row(
        in_same_style.decode(), {}, name, last_row.line + 1, output_encoding(saved)
    ).encode()
    check_file_size(len(data) + len(new_line), name)
    (row,) = read_rows(io.BytesIO(new_line), name, columns)
    return EditedLine(data + new_line, replace(row, line=last_row.line + 1, index=last_row.index + 1))


def _utf8_lines(data: bytes, name: str) -> SavedText | None:
    """The file's text, if it is JSON lines in UTF-8 and not compressed."""
    if format_of(name) != "jsonl" or data.startswith(GZIP_SIGNATURE):
        return None
    saved = SavedText.of(data, name)
    if saved.encoding not in ("ascii", "utf_8", "utf-8"):
        return None
    return saved


def _holds_only(line: bytes, row: Row, name: str, columns: Collection[str]) -> bool:
    return line.startswith(b"{") and _rows_on(line, name, columns) == [replace(row, line=1, index=0)]


def _rows_on(line: bytes, name: str, columns: Collection[str]) -> list[Row]:
    """Empty for a line that is only a part of a row."""
    try:
        return list(read_rows(io.BytesIO(line), name, columns))
    except InputError:
        return []
