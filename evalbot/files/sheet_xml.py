"""What a sheet's XML says and openpyxl's reading of values leaves out. Both would read as blank cells."""

import re
from collections.abc import Iterator

from openpyxl.utils import column_index_from_string

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_FORMULA_WITHOUT_VALUE = re.compile(
    rb"<(?:\w+:)?c\s([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
    rb"(?:<(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>)\s*)?</(?:\w+:)?c>"
)
_REFERENCE = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,7})""")
_TEXT_RESULT = re.compile(rb"""\bt=["']str""")


def merged_down(xml: bytes) -> dict[int, dict[int, int]]:
    """The last row of each merged cell, by its first row and then its column from 0."""
    ends: dict[int, dict[int, int]] = {}
    for column, first, last in _MERGED.findall(xml):
        ends.setdefault(int(first), {})[_index(column)] = int(last)
    return ends


def uncomputed_formulas(xml: bytes) -> Iterator[tuple[int, int]]:
    """The row, and the column from 0, of each formula that a script wrote and no spreadsheet ran."""
    for attributes in _FORMULA_WITHOUT_VALUE.findall(xml):
        if not _TEXT_RESULT.search(attributes) and (cell := _REFERENCE.search(attributes)):
            yield int(cell[2]), _index(cell[1])


def _index(letters: bytes) -> int:
    return int(column_index_from_string(letters.decode())) - 1
