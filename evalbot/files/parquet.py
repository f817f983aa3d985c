"""Parquet, which evalbot reads and never edits."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

from pydantic_core import to_jsonable_python

from evalbot.core.errors import InputError
from evalbot.files.archive import unless_damaged
from evalbot.files.blocks import GZIP_SIGNATURE, byte_blocks
from evalbot.files.limits import MEGABYTE, check_file_size, check_trace_size
from evalbot.files.table import Located, Names
from evalbot.files.text import refuse_lfs_pointer

_BATCH_ROWS = 128


def parquet_rows(stream: BinaryIO, names: Names, unlimited: bool) -> Iterator[Located]:
    """Each row with its number, which stands in for a line."""
    name = names.file
    head = stream.read(100)
    if not head:
        return
    refuse_lfs_pointer(head, name)
    stream.seek(0)
    if head.startswith(GZIP_SIGNATURE):
        stream = io.BytesIO(b"".join(byte_blocks(stream, name)))
    try:
        from pyarrow import parquet  # type: ignore[import-untyped]
    except ImportError:
        fix = "Install `evalbot[parquet]`. The Action's image leaves it out, so give the Action JSON lines."
        raise InputError("Reading Parquet needs pyarrow, which is missing.", fix=fix, file=name) from None
    size = 0
    line = 0
    with unless_damaged(name, "a Parquet table"):
        file = parquet.ParquetFile(stream, buffer_size=MEGABYTE, pre_buffer=False)
        columns = names.numbered(file.schema_arrow.names, None)
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            size += batch.nbytes
            check_file_size(batch.nbytes if unlimited else size, name)
            if batch.nbytes > MEGABYTE:
                for index in range(len(batch)):
                    check_trace_size(batch.slice(index, 1).nbytes, name, line + index + 1)
            for row in batch.rename_columns(columns).to_pylist(maps_as_pydicts="strict"):
                line += 1
                fields = {column: _as_json(value) for column, value in row.items()}
                yield names.row(fields, line), line, 0


def _as_json(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        # A column's objects all get the keys that any of them has, with nulls for those that they lacked.
        return {str(key): _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    # NaN, which pandas writes for a blank, is not equal to itself.
    if value != value:
        return None
    return to_jsonable_python(value, bytes_mode="base64")
