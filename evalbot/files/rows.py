"""The rows of a file, whatever its format."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

from evalbot.core.errors import InputError
from evalbot.files import limits
from evalbot.files.blocks import byte_blocks
from evalbot.files.formats import STANDARD_INPUT, Format, format_of
from evalbot.files.json_rows import IsRow, json_objects
from evalbot.files.table import Located, Names
from evalbot.files.text import text_blocks


@dataclass(slots=True)
class Row:
    """One row's fields, with its line in the file from 1, and its position among the rows from 0."""

    fields: dict[str, Any]
    line: int
    index: int


def read_rows(
    stream: BinaryIO,
    name: str,
    columns: Collection[str] = (),
    *,
    unlimited: bool = False,
    is_row: IsRow | None = None,
    file_format: Format | None = None,
    numbers_any_repeat: bool = False,
) -> Iterator[Row]:
    """Rows in file order, each with the 1-based line on which it starts.

    `columns` are the names that the caller knows: they find a table's header, and they replace
    near spellings. `unlimited` lifts the limits on the whole file, for callers that keep no rows.
    `is_row` claims a JSON document that would otherwise pass for a wrapper around its one list.
    `file_format` is for data whose name does not tell its format. A repeated column name is numbered, but
    for one of `columns`, which is refused as ambiguous unless `numbers_any_repeat` is set.
    """
    if file_format is None and name != STANDARD_INPUT:
        file_format = format_of(name)
    names = Names(columns, name, numbers_any_repeat=numbers_any_repeat)
    located = _read(stream, names, file_format, unlimited, is_row)
    for index, (fields, line, _) in enumerate(located):
        if not unlimited and index == limits.ROWS:
            cause = f"The file has more rows than the limit of {limits.ROWS:,}."
            raise InputError(cause, fix="Split it into several files.", file=name)
        yield Row(fields, line, index)


def _read(
    stream: BinaryIO, names: Names, file_format: Format | None, unlimited: bool, is_row: IsRow | None
) -> Iterable[Located]:
    name = names.file
    if file_format == "parquet":
        from evalbot.files.parquet import parquet_rows

        return parquet_rows(stream, names, unlimited)
    if file_format == "xlsx":
        from evalbot.files.workbook import read_sheet

        data = b"".join(byte_blocks(stream, name))
        if not data:
            return ()
        return read_sheet(data, names).table.rows()

    blocks = text_blocks(byte_blocks(stream, name, unlimited=unlimited), name)
    if file_format is None:
        head = next(blocks, "")
        file_format = "jsonl" if head.lstrip().startswith(("{", "[")) else "csv"
        blocks = chain([head], blocks)
    if file_format in ("json", "jsonl"):
        return json_objects(blocks, names, is_row)
    from evalbot.files.delimited import CsvTable

    return CsvTable(blocks, names).rows()
