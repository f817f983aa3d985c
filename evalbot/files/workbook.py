"""Excel workbooks."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from lxml import etree
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from evalbot.core.errors import InputError, listed
from evalbot.files.archive import open_archive, unless_damaged
from evalbot.files.table import SEARCHED_ROWS, Names, Record, StoredTable, find_header, is_empty

KIND = "an .xlsx workbook"
# How a workbook spells the characters that XML cannot hold.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")

warnings.filterwarnings("ignore", module=r"openpyxl\.")


class SheetTable(NamedTuple):
    table: StoredTable
    part: str
    """The sheet's XML file inside the archive."""


class _Sheet(NamedTuple):
    """A sheet that may hold the traces."""

    title: str
    known_columns: int
    has_rows: bool
    header: Record
    below: Iterator[Record]


class _Cell(NamedTuple):
    """A position, counted from 1."""

    row: int
    column: int


@dataclass
class _SeemingBlanks:
    """The cells that read as blank, although people see a value there."""

    merged: dict[int, dict[int, int]] = field(default_factory=dict)
    """The last row of each merged cell, by its first row and then its column from 0."""
    uncomputed: list[_Cell] = field(default_factory=list)
    """Formulas that no spreadsheet has run."""


class _MergedText(NamedTuple):
    text: str
    last_row: int


def read_sheet(data: bytes, names: Names) -> SheetTable:
    """The visible sheet whose header has the most known names."""
    name = names.file
    archive = open_archive(data, name, KIND)
    with unless_damaged(name, KIND):
        reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        sheets = [_sheet(each, names) for each in reader.wb.worksheets if each.sheet_state == "visible"]
        best = max(sheets, key=lambda sheet: (sheet.known_columns, sheet.has_rows, bool(sheet.header.cells)))
        blanks = _seeming_blanks(archive.read(parts[best.title]))

    rivals = [sheet.title for sheet in sheets if sheet.known_columns == best.known_columns and sheet.has_rows]
    if best.known_columns > 1 and len(rivals) > 1:
        cause = f"The sheets {listed(rivals)} could each hold the traces, and only one would be read."
        raise InputError(cause, fix="Join them, save each as its own file, or hide all but one.", file=name)
    table = StoredTable(best.header, _filled_down(best.below, blanks.merged), names)
    for row, column in blanks.uncomputed:
        if row > table.header.line and names.count_known(table.columns[column - 1 : column]):
            cause = f"Cell {get_column_letter(column)}{row} holds a formula with no stored result."
            fix = "Open the workbook in a spreadsheet and save it, or write the cell as text."
            raise InputError(cause, fix=fix, file=name, line=row)
    return SheetTable(table, parts[best.title])


def _seeming_blanks(xml: bytes) -> _SeemingBlanks:
    blanks = _SeemingBlanks()
    elements = etree.iterparse(io.BytesIO(xml), tag=("{*}row", "{*}mergeCell"), resolve_entities=False)
    for _, element in elements:
        merged_range = element.get("ref")
        if merged_range:
            corners = [_Cell(*coordinate_to_tuple(corner)) for corner in merged_range.split(":")]
            first = corners[0]
            blanks.merged.setdefault(first.row, {})[first.column - 1] = corners[-1].row
        for formula in element.iter("{*}f"):
            cell = next(formula.iterancestors())
            has_result = cell.findtext("{*}v") or cell.get("t") == "str"
            place = cell.get("r")
            if place and not has_result:
                blanks.uncomputed.append(_Cell(*coordinate_to_tuple(place)))
        element.clear()
    return blanks


def _sheet(sheet: Any, names: Names) -> _Sheet:
    rows = _rows(sheet, names.file)
    first = list(islice(rows, SEARCHED_ROWS)) or [Record([], 1)]
    header_index = find_header([row.cells for row in first], names)
    header, *below = first[header_index:]
    return _Sheet(sheet.title, names.count_known(header.cells), bool(below), header, chain(below, rows))


def _filled_down(rows: Iterator[Record], merged: dict[int, dict[int, int]]) -> Iterator[Record]:
    """The rows, with a merged cell's text in each of its rows. A workbook stores it only in the first."""
    latest: dict[int, _MergedText] = {}
    for row in rows:
        cells = row.cells
        for column, merged_text in latest.items():
            if row.line <= merged_text.last_row:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = cells[column] or merged_text.text
        for column, last_row in merged.get(row.line, {}).items():
            text = "".join(cells[column : column + 1])
            latest[column] = _MergedText(text, last_row)
        yield Record(cells, row.line)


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
        case float() if value.is_integer():
            return str(int(value))
        case float():
            # Excel keeps 15 digits; the rest is noise from binary fractions.
            return f"{value:.15g}"
        case datetime.datetime():
            return value.isoformat().removesuffix("T00:00:00")
    return str(value)
