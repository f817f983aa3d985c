"""Excel workbooks."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from lxml import etree
from openpyxl import load_workbook
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from evalbot.core.errors import InputError, listed
from evalbot.files.archive import open_archive, unless_damaged
from evalbot.files.table import SEARCHED_ROWS, Names, Record, StoredTable, find_header, is_empty

KIND = "an .xlsx workbook"
# How a workbook spells the characters that XML cannot hold.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")

warnings.filterwarnings("ignore", module=r"openpyxl\.")


class _Sheet(NamedTuple):
    title: str
    # Its XML file inside the archive.
    part: str
    known: int
    has_rows: bool
    header: Record
    below: Iterator[Record]


def read_sheet(data: bytes, names: Names) -> tuple[StoredTable, str]:
    """The visible sheet whose header has the most known names, and its XML file inside the archive."""
    name = names.file
    archive = open_archive(data, name, KIND)
    with unless_damaged(name, KIND):
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        sheets = [_sheet(each, names) for each in book.worksheets if each.sheet_state == "visible"]
        best = max(sheets, key=lambda sheet: (sheet.known, sheet.has_rows, bool(sheet.header.cells)))
        merged, uncomputed = _not_in_values(archive.read(best.part))
    rivals = [sheet.title for sheet in sheets if sheet.known == best.known > 1 and sheet.has_rows]
    if len(rivals) > 1:
        cause = f"The sheets {listed(rivals)} could each hold the traces, and only one would be read."
        raise InputError(cause, fix="Join them, save each as its own file, or hide all but one.", file=name)
    table = StoredTable(best.header, _filled_down(best.below, merged), names)
    for row, column in uncomputed:
        if row > table.header.line and names.count_known(table.columns[column - 1 : column]):
            cause = f"Cell {get_column_letter(column)}{row} holds a formula with no stored result."
            fix = "Open the workbook in a spreadsheet and save it, or write the cell as text."
            raise InputError(cause, fix=fix, file=name, line=row)
    return table, best.part


def _not_in_values(xml: bytes) -> tuple[dict[int, dict[int, int]], list[tuple[int, int]]]:
    """What would read as blank cells: merged ones, and formulas that no spreadsheet has run.

    The first has each merged cell's last row, by its first row and then its column from 0.
    """
    merged: dict[int, dict[int, int]] = {}
    uncomputed = []
    for _, element in etree.iterparse(
        io.BytesIO(xml), tag=("{*}row", "{*}mergeCell"), resolve_entities=False
    ):
        if reference := element.get("ref"):
            corners = [coordinate_to_tuple(corner) for corner in reference.split(":")]
            merged.setdefault(corners[0][0], {})[corners[0][1] - 1] = corners[-1][0]
        for formula in element.iter("{*}f"):
            cell = next(formula.iterancestors())
            if not cell.findtext("{*}v") and cell.get("t") != "str" and (place := cell.get("r")):
                uncomputed.append(coordinate_to_tuple(place))
        element.clear()
    return merged, uncomputed


def _sheet(sheet: Any, names: Names) -> _Sheet:
    rows = _rows(sheet, names.file)
    first = list(islice(rows, SEARCHED_ROWS)) or [Record([], 1)]
    header, *below = first[find_header([row.cells for row in first], names) :]
    known = names.count_known(header.cells)
    return _Sheet(sheet.title, sheet._worksheet_path, known, bool(below), header, chain(below, rows))


def _filled_down(rows: Iterator[Record], merged: dict[int, dict[int, int]]) -> Iterator[Record]:
    """A merged cell is stored in its first row, and people read it in all of them."""
    spans: dict[int, tuple[int, str]] = {}
    for cells, line, *_ in rows:
        for column, (last, text) in spans.items():
            if line <= last:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = cells[column] or text
        for column, last in merged.get(line, {}).items():
            spans[column] = last, "".join(cells[column : column + 1])
        yield Record(cells, line)


def _rows(sheet: Any, name: str) -> Iterator[Record]:
    # Some writers declare a smaller range than they fill.
    sheet.reset_dimensions()
    with unless_damaged(name, KIND):
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [_as_text(value) for value in values]
            if not is_empty(cells):
                yield Record(cells, line)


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
