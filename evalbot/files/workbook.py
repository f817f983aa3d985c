"""Excel workbooks."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from openpyxl import load_workbook

from evalbot.files.archive import damaged, open_archive
from evalbot.files.header import SEARCHED_ROWS, Header, find_header, is_empty
from evalbot.files.names import Names

KIND = "an .xlsx workbook"
# How a workbook spells the characters that XML cannot hold.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")

warnings.filterwarnings("ignore", module=r"openpyxl\.")

Numbered = tuple[int, list[str]]


@dataclass
class Sheet:
    # The sheet's XML file inside the archive.
    part: str
    header: Header
    header_line: int
    records: Iterator[Numbered]


def read_sheet(data: bytes, name: str, names: Names) -> Sheet | None:
    """The visible sheet whose header has the most known names; the first, in a tie."""
    open_archive(data, name, KIND)
    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except Exception:  # openpyxl has no error type of its own for a damaged file.
        raise damaged(name, KIND) from None
    candidates = []
    for sheet in book.worksheets:
        rows = _rows(sheet, name)
        if sheet.sheet_state == "visible" and (first := list(islice(rows, SEARCHED_ROWS))):
            position = find_header([cells for _, cells in first], names)
            candidates.append((first[position], chain(first[position + 1 :], rows), _part(sheet)))
    if not candidates:
        return None
    (line, cells), below, part = max(candidates, key=lambda candidate: names.count_known(candidate[0][1]))
    header = Header.of(cells, names, name, line)
    return Sheet(part, header, line, (row for row in below if header.holds_data(row[1])))


def _part(sheet: Any) -> str:
    return str(sheet._worksheet_path)


def _rows(sheet: Any, name: str) -> Iterator[Numbered]:
    # Some writers declare a smaller range than they fill.
    sheet.reset_dimensions()
    try:
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [_as_text(value) for value in values]
            if not is_empty(cells):
                yield line, cells
    except Exception:
        raise damaged(name, KIND) from None


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value).replace("\r\n", "\n")
        case bool():
            return str(value).lower()
        case float():
            # Excel keeps 15 digits; the rest is noise from binary fractions.
            return str(int(value)) if value.is_integer() else f"{value:.15g}"
        case datetime.datetime():
            return value.isoformat().removesuffix("T00:00:00")
    return str(value)
