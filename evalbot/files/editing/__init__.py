"""Changes to some rows of a file that leave the rest as it is, so that the git diff is the review."""

import gzip
import io
from collections.abc import Collection, Iterable

from evalbot.files.blocks import GZIP_SIGNATURE, byte_blocks
from evalbot.files.editing.changes import REMOVE, Edits, Values
from evalbot.files.editing.delimited import edit_table
from evalbot.files.editing.json_file import edit_json
from evalbot.files.editing.saved_text import SavedText
from evalbot.files.formats import editable_format
from evalbot.files.rows import read_rows
from evalbot.files.table import Names

__all__ = ["REMOVE", "append_rows", "set_fields"]


def set_fields(data: bytes, name: str, edits: Edits, columns: Collection[str] = ()) -> bytes:
    """The file's content with some fields changed.

    `edits` maps a `Row.index` to new values by column or dotted path. `REMOVE` deletes a field.
    Pass the `columns` that the rows were read with, so that the indexes mean the same rows.
    """
    if not any(edits.values()):
        return data
    return _edit(data, Names(columns, name), edits, added=[])


def append_rows(data: bytes, name: str, rows: Iterable[Values], columns: Collection[str] = ()) -> bytes:
    """The file's content with more rows. With empty `data`, it is a new file in the format of `name`."""
    added = list(rows)
    if not added:
        return data
    longer = _edit(data, Names(columns, name), edits={}, added=added)
    # A file that would pass a limit must fail here, and not in every later command.
    for _ in read_rows(io.BytesIO(longer), name, columns):
        pass
    return longer


def _edit(data: bytes, names: Names, edits: Edits, added: list[Values]) -> bytes:
    """Applies `edits` or `added`, never both. A gzipped file stays gzipped, with its timestamp."""
    is_new_gzip = not data and names.file.lower().endswith(".gz")
    if not is_new_gzip and not data.startswith(GZIP_SIGNATURE):
        return _edit_content(data, names, edits, added)
    content = b"".join(byte_blocks(io.BytesIO(data), names.file))
    changed = _edit_content(content, names, edits, added)
    if changed == content:
        return data
    timestamp = int.from_bytes(data[4:8], "little")
    return gzip.compress(changed, mtime=timestamp)


def _edit_content(content: bytes, names: Names, edits: Edits, added: list[Values]) -> bytes:
    file_format = editable_format(names.file)
    if file_format == "xlsx":
        from evalbot.files.editing.workbook import edit_workbook

        return edit_workbook(content, names, edits, added)
    saved = SavedText.of(content, names.file)
    if file_format in ("json", "jsonl"):
        return edit_json(saved, names, edits, added)
    return edit_table(saved, names, edits, added)
