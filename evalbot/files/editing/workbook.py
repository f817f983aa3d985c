"""Edits to a workbook's cells.

They are made in the sheet's XML. Saving through openpyxl would drop charts and images, and the
stored result of every formula, which then reads as blank.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence

from lxml import etree
from openpyxl import Workbook
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from evalbot.core.errors import InputError
from evalbot.files.editing.changes import Edits, RowEdit, Values, changed_cells, with_edits, with_new_columns
from evalbot.files.table import Names, Record, StoredTable
from evalbot.files.workbook import read_sheet

# The new text of cells, by sheet row and then by column, both counted from 1.
Cells = dict[int, dict[int, str]]

_CELL_CHARACTERS = 32_767
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def edit_workbook(data: bytes, names: Names, edits: Edits, added: Sequence[Values]) -> bytes:
    """The workbook with its edits made and its rows added. Empty `data` makes a new one."""
    data = data or _blank_workbook()
    sheet = read_sheet(data, names)
    cells = _new_texts(sheet.table, edits, added)
    if not cells:
        return data
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        for entry in source.infolist():
            content = source.read(entry)
            if entry.filename == sheet.part:
                content = _patch(content, cells, names.file)
            target.writestr(entry, content)
    return output.getvalue()


def _new_texts(table: StoredTable, edits: Edits, added: Sequence[Values]) -> Cells:
    """The cells that change, in the header too."""
    rows = list(with_edits(table, edits))
    width = max((len(row.record.cells) for row in rows), default=0)
    columns = with_new_columns(table, [*edits.values(), *added], width)
    new_names = {name: name for name in columns[len(table.columns) :] if name}
    rows.insert(0, RowEdit(table.header, new_names))
    first_free_line = rows[-1].record.line + 1
    for line, values in enumerate(added, first_free_line):
        rows.append(RowEdit(Record([], line), values))
    cells: Cells = {}
    for row in rows:
        for change in changed_cells(row, columns):
            cells.setdefault(row.record.line, {})[change.position + 1] = change.new
    return cells


def _patch(xml: bytes, cells: Cells, name: str) -> bytes:
    """A sheet's XML with the new texts in it."""
    sheet = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    data = sheet.find("{*}sheetData")
    if data is None:
        raise InputError("The sheet has no cells to edit.", fix="Save it again.", file=name)
    rows = _rows_by_number(data, wanted=cells)
    for line, texts in cells.items():
        etree.strip_attributes(rows[line], "spans")
        row = _cells_by_column(rows[line], line, wanted=texts)
        for column, text in texts.items():
            _set(row[column], text, name, line)
    # Some readers stop at the range that the sheet declares.
    for dimension in sheet.iterfind("{*}dimension[@ref]"):
        height, width = coordinate_to_tuple(dimension.get("ref", "").rpartition(":")[2])
        last = get_column_letter(max(width, *map(max, cells.values())))
        dimension.set("ref", f"A1:{last}{max(height, *cells)}")
    return etree.tostring(sheet, encoding="UTF-8", standalone=True)


def _set(cell: etree._Element, text: str, name: str, line: int) -> None:
    """Writes the text as an inline string, which no spreadsheet runs as a formula."""
    place = cell.get("r")
    if cell.find("{*}f") is not None:
        fix = "Paste the column back as values, or choose another field."
        raise InputError(f"Cell {place} holds a formula.", fix=fix, file=name, line=line)
    if len(text) > _CELL_CHARACTERS:
        cause = f"Cell {place} would be longer than Excel's {_CELL_CHARACTERS:,} characters."
        raise InputError(cause, fix="Use a .jsonl or .csv file.", file=name, line=line)
    del cell[:]
    etree.strip_attributes(cell, "t", "cm", "vm")
    if text:
        cell.set("t", "inlineStr")
        string = _child(_child(cell, "is"), "t")
        string.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        string.text = _NOT_XML.sub(lambda character: f"_x{ord(character[0]):04X}_", text)


def _rows_by_number(data: etree._Element, wanted: Iterable[int]) -> dict[int, etree._Element]:
    rows = _numbered_children(data, "row", int, wanted)
    for number, row in rows.items():
        row.set("r", str(number))
    return rows


def _cells_by_column(row: etree._Element, line: int, wanted: Iterable[int]) -> dict[int, etree._Element]:
    cells = _numbered_children(row, "c", _column_of, wanted)
    for column, cell in cells.items():
        cell.set("r", f"{get_column_letter(column)}{line}")
    return cells


def _column_of(place: str) -> int:
    _, column = coordinate_to_tuple(place)
    return column


def _numbered_children(
    parent: etree._Element, tag: str, number_of: Callable[[str], int], wanted: Iterable[int]
) -> dict[int, etree._Element]:
    """The children by number, in order. Those `wanted` are added where they are missing."""
    children = {}
    number = 0
    for child in parent.iterchildren(f"{{*}}{tag}"):
        # A child that states no place follows the one before it.
        place = child.get("r")
        number = number_of(place) if place else number + 1
        children[number] = child
    for number in wanted:
        if number not in children:
            children[number] = _child(parent, tag)
    if list(children) != sorted(children):
        parent[:] = [children[number] for number in sorted(children)]
    return children


def _child(parent: etree._Element, tag: str) -> etree._Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag))


def _blank_workbook() -> bytes:
    output = io.BytesIO()
    Workbook().save(output)
    return output.getvalue()
