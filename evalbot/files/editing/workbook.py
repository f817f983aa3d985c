"""Edits to a workbook's cells.

They are made in the sheet's XML. Saving through openpyxl would drop charts and images, and the
stored result of every formula, which then reads as blank.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence

from lxml import etree
from openpyxl import Workbook
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from evalbot.core.errors import InputError
from evalbot.files.editing.changes import Edits, Values, changed_cells, with_edits, with_new_columns
from evalbot.files.table import Names, Record
from evalbot.files.workbook import read_sheet

# The new text of cells, by sheet row and then by column, both counted from 1.
Cells = dict[int, dict[int, str]]

_CELL_CHARACTERS = 32_767
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def edit_workbook(data: bytes, names: Names, edits: Edits, added: Sequence[Values]) -> bytes:
    data = data or _blank_workbook()
    table, part = read_sheet(data, names)
    rows = list(with_edits(table, edits))
    width = max((len(record.cells) for record, _ in rows), default=0)
    columns = with_new_columns(table, [*edits.values(), *added], width)
    rows.insert(0, (table.header, {name: name for name in columns[len(table.columns) :] if name}))
    rows += [(Record([], line), values) for line, values in enumerate(added, rows[-1][0].line + 1)]
    cells: Cells = {}
    for record, values in rows:
        for position, _, text in changed_cells(record, values, columns):
            cells.setdefault(record.line, {})[position + 1] = text
    if not cells:
        return data
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        for entry in source.infolist():
            content = source.read(entry)
            target.writestr(entry, _patch(content, cells, names.file) if entry.filename == part else content)
    return output.getvalue()


def _patch(xml: bytes, cells: Cells, name: str) -> bytes:
    sheet = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    if (data := sheet.find("{*}sheetData")) is None:
        raise InputError("The sheet has no cells to edit.", fix="Save it again.", file=name)
    rows = _numbered(data, "row", cells)
    for line, texts in cells.items():
        etree.strip_attributes(rows[line], "spans")
        row = _numbered(rows[line], "c", texts, line)
        for column, text in texts.items():
            _set(row[column], text, name, line)
    # Some readers stop at the range that the sheet declares.
    for dimension in sheet.iterfind("{*}dimension[@ref]"):
        height, width = coordinate_to_tuple(dimension.get("ref", "").rpartition(":")[2])
        last = get_column_letter(max(width, *map(max, cells.values())))
        dimension.set("ref", f"A1:{last}{max(height, *cells)}")
    return etree.tostring(sheet, encoding="UTF-8", standalone=True)


def _set(cell: etree._Element, text: str, name: str, line: int) -> None:
    """As an inline string, which no spreadsheet runs as a formula."""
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


def _numbered(
    parent: etree._Element, tag: str, wanted: Iterable[int], line: int = 0
) -> dict[int, etree._Element]:
    """A sheet's rows, or the cells of the row `line`, by number. Those `wanted` are added where missing."""
    found, number = {}, 0
    for child in parent.iterchildren(f"{{*}}{tag}"):
        place = child.get("r")
        number = number + 1 if not place else coordinate_to_tuple(place)[1] if line else int(place)
        found[number] = child
    found |= {number: _child(parent, tag) for number in wanted if number not in found}
    for number, child in found.items():
        child.set("r", f"{get_column_letter(number)}{line}" if line else str(number))
    if list(found) != sorted(found):
        parent[:] = [found[number] for number in sorted(found)]
    return found


def _child(parent: etree._Element, tag: str) -> etree._Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag))


def _blank_workbook() -> bytes:
    output = io.BytesIO()
    Workbook().save(output)
    return output.getvalue()
