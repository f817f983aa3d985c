"""Changes to some rows of a file that leave the rest as it is, so that the git diff is the review."""

import gzip
import io
from collections.abc import Collection, Iterable, Iterator
from typing import BinaryIO

from evalbot.files.blocks import GZIP_SIGNATURE, byte_blocks
from evalbot.files.editing.changes import REMOVE, Edits, NewRows, Values
from evalbot.files.editing.delimited import edit_table, table_with_rows
from evalbot.files.editing.json_file import edit_json, json_with_rows
from evalbot.files.editing.saved_text import Piece, SavedText
from evalbot.files.formats import editable_format
from evalbot.files.limits import check_new_file_size
from evalbot.files.rows import read_rows
from evalbot.files.table import Names

__all__ = ["REMOVE", "append_rows", "set_fields", "write_with_rows"]


def set_fields(data: bytes, name: str, edits: Edits, columns: Collection[str] = ()) -> bytes:
    """The file's content with some fields changed.

    `edits` maps a `Row.index` to new values by column or dotted path. `REMOVE` deletes a field.
    Pass the `columns` that the rows were read with, so that the indexes mean the same rows.
    """
    if not any(edits.values()):
        return data
    content = _unzipped(data, name)
    changed = _with_edits(content, Names(columns, name), edits)
    if changed == content:
        return data
    if _is_gzipped(data, name):
        return gzip.compress(changed, mtime=_gzip_timestamp(data))
    return changed


def append_rows(data: bytes, name: str, rows: Iterable[Values], columns: Collection[str] = ()) -> bytes:
    """The file's content with more rows. With empty `data`, it is a new file in the format of `name`."""
    longer = io.BytesIO()
    write_with_rows(longer, data, name, list(rows), columns)
    return longer.getvalue()


def write_with_rows(
    target: BinaryIO, data: bytes, name: str, rows: NewRows, columns: Collection[str] = ()
) -> None:
    """Writes what `append_rows` gives to a stream that can also be read, one row at a time."""
    if not len(rows):
        target.write(data)
        return
    pieces = _within_limit(_with_rows(_unzipped(data, name), Names(columns, name), rows), name)
    if _is_gzipped(data, name):
        with gzip.GzipFile("", "wb", fileobj=target, mtime=_gzip_timestamp(data)) as zipped:
            zipped.writelines(pieces)
    else:
        target.writelines(pieces)
    # A file that would pass a limit must fail here, and not in every later command.
    target.seek(0)
    for _ in read_rows(target, name, columns):
        pass


def _with_edits(content: bytes, names: Names, edits: Edits) -> bytes:
    file_format = editable_format(names.file)
    if file_format == "xlsx":
        from evalbot.files.editing.workbook import edit_workbook

        return edit_workbook(content, names, edits, added=[])
    saved = SavedText.of(content, names.file)
    if file_format in ("json", "jsonl"):
        return edit_json(saved, names, edits)
    return edit_table(saved, names, edits)


def _with_rows(content: bytes, names: Names, rows: NewRows) -> Iterable[Piece]:
    file_format = editable_format(names.file)
    if file_format == "xlsx":
        from evalbot.files.editing.workbook import edit_workbook

        return [edit_workbook(content, names, edits={}, added=list(rows))]
    saved = SavedText.of(content, names.file)
    if file_format in ("json", "jsonl"):
        return json_with_rows(saved, names, rows)
    return table_with_rows(saved, names, rows)


def _within_limit(pieces: Iterable[Piece], name: str) -> Iterator[Piece]:
    size = 0
    for piece in pieces:
        size += len(piece)
        check_new_file_size(size, name)
        yield piece


def _is_gzipped(data: bytes, name: str) -> bool:
    is_new_gzip = not data and name.lower().endswith(".gz")
    return is_new_gzip or data.startswith(GZIP_SIGNATURE)


def _unzipped(data: bytes, name: str) -> bytes:
    if data.startswith(GZIP_SIGNATURE):
        return b"".join(byte_blocks(io.BytesIO(data), name))
    return data


def _gzip_timestamp(data: bytes) -> int:
    """The time in a gzip header. An edit keeps it, so that undoing the edit restores the file."""
    return int.from_bytes(data[4:8], "little")
