"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from evalbot.core.errors import InputError
from evalbot.files.blocks import line_end, lines
from evalbot.files.formats import suffix_of
from evalbot.files.limits import TRACE_SIZE, check_trace_size
from evalbot.files.table import SEARCHED_ROWS, Names, Record, StoredTable, find_header, is_empty
from evalbot.files.text import not_text, refuse_stray_line

_DECLARED = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
# A spreadsheet runs a cell that starts like this, unless an apostrophe stands before it.
_FORMULA = re.compile(r"'*(?![+-][\d.]+\Z)[=+\-@\t\r]")
_PROSE = re.compile(r"\s|[.!?]$")
_SAMPLED_LINES = 5000
_CUT_ROW = "This line seems to continue the row above: a cell has a line break outside quotes."
_CUT_ROW_FIX = "Put quotes around that cell, or delete this line if it is no part of a trace."

csv.field_size_limit(2 * TRACE_SIZE)


class CsvTable(StoredTable):
    """A table in text, whose delimiter and header are told from its first lines."""

    def __init__(self, blocks: Iterator[str], names: Names) -> None:
        head = next(blocks, "")
        end = line_end(head)
        declared = _DECLARED.match(head)
        first_lines = [line + end for line in islice(head.split(end), bool(declared), _SAMPLED_LINES)]
        if first_lines and first_lines[0].count("\0") > len(first_lines[0]) // 4:
            raise not_text(names.file)
        usual = "\t" if suffix_of(names.file) == ".tsv" else ","
        delimiters = declared[1] if declared else usual + ",;\t|"
        samples = {delimiter: _sample(first_lines, delimiter) for delimiter in delimiters}
        self.delimiter = max(samples, key=lambda delimiter: _fit(samples[delimiter], names))
        sample = samples[self.delimiter]
        position = find_header(sample, names)
        # Typed as `a, b, c`: the spaces belong to the delimiter, and that changes what is quoted or empty.
        self.spaced = {cell[:1] for cell in sample[position][1:]} == {" "}
        if self.spaced:
            position = find_header(_sample(first_lines, self.delimiter, spaced=True), names)

        records = self._records(lines(chain([head], blocks), end, names.file), names.file, bool(declared))
        header = next(islice((each for each in records if not is_empty(each.cells)), position, None), None)
        super().__init__(header, self._checked(records), names)

    def _records(self, texts: Iterator[str], name: str, declared: bool) -> Iterator[Record]:
        line = 1
        start = 0
        offset = 0

        def feed() -> Iterator[str]:
            nonlocal offset
            for text in texts:
                # Only between records: inside a quoted cell, a marker is part of a trace about git.
                length = len(text) + 1
                if offset == start and text.startswith(("<<<<<<<", ">>>>>>>", "```", "\ufeff")):
                    # Exports that were joined end to end keep their byte-order marks.
                    text = text.removeprefix("\ufeff")
                    refuse_stray_line(text, name, line)
                is_declaration = declared and offset == 0
                offset += length
                check_trace_size(offset - start, name, line)
                yield "" if is_declaration else f"{text}\n"

        reader = csv.reader(feed(), delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True)
        try:
            for cells in reader:
                if cells:
                    yield Record([_cell_text(cell) for cell in cells], line, start, offset)
                line = reader.line_num + 1
                start = offset
        except csv.Error as error:
            cause = "A quote in this row is never closed, or is followed by more text."
            if "new-line" in str(error):
                cause = "A cell in this row holds a carriage return outside quotes."
            fix = 'Put quotes around the whole cell, and double each quote inside it ("").'
            raise InputError(cause, fix=fix, file=name, line=line) from None

    def _checked(self, records: Iterator[Record]) -> Iterator[Record]:
        """The records, until one has too many cells or continues the one above."""
        width = len(self.columns)
        named = max((number for number, column in enumerate(self.columns, 1) if column), default=0)
        above: list[str] = []
        starts_with_ids = True
        for record in records:
            cells = record.cells
            if len(cells) > width and not is_empty(cells[named:]):
                cause = f"This row has {len(cells)} cells, but the header has {width}."
                fix = f"Put quotes around each cell that holds {self.delimiter!r}."
                raise InputError(cause, fix=fix, file=self.file, line=record.line)
            # Rows may stop early, so only prose where ids have stood shows that one was cut in two.
            if starts_with_ids and _PROSE.search(cells[0].strip()) and self.holds_data(cells):
                starts_with_ids = False
                fits = width > 1 and len(above) + len(cells) <= width + 1
                if above and fits and (len(above) < width or " " in above[-1]):
                    raise InputError(_CUT_ROW, fix=_CUT_ROW_FIX, file=self.file, line=record.line)
            above = cells
            yield record


def guard_formula(text: str) -> str:
    """The text as a cell that no spreadsheet runs."""
    if _FORMULA.match(text):
        return f"'{text}"
    return text


def _cell_text(cell: str) -> str:
    if cell.startswith("'") and _FORMULA.match(cell):
        cell = cell[1:]
    # Looking for one character is many times faster than for two.
    if "\r" in cell:
        return cell.replace("\r\n", "\n")
    return cell


def _sample(first_lines: list[str], delimiter: str, spaced: bool = False) -> list[list[str]]:
    rows: list[list[str]] = []
    # The strict pass that follows reports what is wrong.
    with suppress(csv.Error):
        reader = csv.reader(first_lines, delimiter=delimiter, skipinitialspace=spaced)
        rows.extend(islice((row for row in reader if not is_empty(row)), SEARCHED_ROWS))
    return rows or [[]]


class _Fit(NamedTuple):
    """How well a delimiter splits the first rows. A greater one is better."""

    known_names: int
    splits_header: bool
    rows_as_wide_as_header: int
    width: int


def _fit(rows: list[list[str]], names: Names) -> _Fit:
    position = find_header(rows, names)
    header = rows[position]
    as_wide = sum(len(row) == len(header) for row in rows[position:])
    return _Fit(names.count_known(header), len(header) > 1, as_wide, len(header))
