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
    """`edits` maps a `Row.index` to new values by column or dotted path. `REMOVE` deletes a field.

    Pass the `columns` that the rows were read with, so that the indexes mean the same rows.
    """
    return _edit(data, Names(columns, name), edits, []) if any(edits.values()) else data


def append_rows(data: bytes, name: str, rows: Iterable[Values], columns: Collection[str] = ()) -> bytes:
    """With empty `data`, this makes a new file in the format that `name` has."""
    if not (added := list(rows)):
        return data
    longer = _edit(data, Names(columns, name), {}, added)
    # A file that would pass a limit must fail here, and not in every later command.
    for _ in read_rows(io.BytesIO(longer), name, columns):
        pass
    return longer


def _edit(data: bytes, names: Names, edits: Edits, added: list[Values]) -> bytes:
    """It takes `edits` or `added`, never both."""
    name, file_format = names.file, editable_format(names.file)
    is_gzip = data.startswith(GZIP_SIGNATURE) if data else name.lower().endswith(".gz")
    content = b"".join(byte_blocks(io.BytesIO(data), name)) if is_gzip else data
    if file_format == "xlsx":
        from evalbot.files.editing.workbook import edit_workbook

        changed = edit_workbook(content, names, edits, added)
    else:
        edit = edit_json if file_format in ("json", "jsonl") else edit_table
        changed = edit(SavedText.of(content, name), names, edits, added)
    if changed == content:
        return data
    return gzip.compress(changed, mtime=int.from_bytes(data[4:8], "little")) if is_gzip else changed
