"""A table under its header, and names as people type them, matched to those that the caller knows."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress, count, groupby, islice
from typing import Any, NamedTuple

from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import loose

SEARCHED_ROWS = 50
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?", re.IGNORECASE)
# One number, or a dash for none. `2+2` and `1, 2, 3` are a trace's text.
_FIGURE = re.compile(r"[-+$€£]{0,2} ?\d+(?:[.,:'\s]\d+)*\s?[%$€£]?|[-–—]")
# `#12` is an id.
_COMMENT = re.compile(r"#+ +\S|#[^\W\d]\S* |##")
_REMEMBERED_KEYS = 10_000

# A row's fields, its line, and its offset in the text. A plain tuple, since there can be millions.
Located = tuple[dict[str, Any], int, int]


class Record(NamedTuple):
    """A table's row as it is stored. Only one in a text file has offsets."""

    cells: list[str]
    line: int
    start: int = 0
    end: int = 0


class Names:
    """The names that the caller looks for in one file."""

    def __init__(self, columns: Collection[str], file: str, *, numbers_any_repeat: bool = False):
        self.file = file
        self._numbers_any_repeat = numbers_any_repeat
        self._known = {*columns, *(column.split(".")[0] for column in columns)}
        self._by_loose: dict[str, list[str]] = {}
        for name in sorted(self._known):
            self._by_loose.setdefault(loose(name), []).append(name)
        # Keys that never need renaming. Nearly every JSON row has no others.
        self._settled = set(self._known)

    def count_known(self, names: Iterable[str]) -> int:
        return len({loose(name) for name in names if len(name) < 200} & self._by_loose.keys())

    def respell(self, names: Collection[str], line: int) -> list[str]:
        """Each name in the caller's spelling, where it has one."""
        renamed: dict[str, str] = {}
        for name in names:
            if name in self._known:
                continue
            wanted = [known for known in self._by_loose.get(loose(name), ()) if known not in names]
            if len(wanted) > 1:
                raise self._ambiguous(f"`{name}` could be any of {listed(wanted)}.", line)
            if wanted and wanted[0] in renamed.values():
                rival = next(other for other in renamed if renamed[other] == wanted[0])
                raise self._ambiguous(f"Both `{rival}` and `{name}` could be `{wanted[0]}`.", line)
            if wanted:
                renamed[name] = wanted[0]
        return [renamed.get(name, name) for name in names]

    def row(self, fields: Any, line: int) -> dict[str, Any]:
        """A JSON object, with its keys respelled."""
        if not isinstance(fields, dict):
            found = "a list" if isinstance(fields, list) else "a single value"
            cause = f"Expected a JSON object, but found {found}."
            raise InputError(cause, fix='Write each trace as {"id": ..., ...}.', file=self.file, line=line)
        if not self._known or self._settled.issuperset(fields):
            return fields
        if len(self._settled) < _REMEMBERED_KEYS:
            self._settled.update(key for key in fields if loose(key) not in self._by_loose)
        return dict(zip(self.respell(fields, line), fields.values(), strict=True))

    def numbered(self, header: list[str], line: int | None) -> list[str]:
        """The header with a repeated name as `name_2`. One that the caller reads would be ambiguous."""
        columns: list[str] = []
        for position, name in enumerate(header, 1):
            if not name or name not in columns:
                columns.append(name)
                continue
            if self.count_known([name]) and not self._numbers_any_repeat:
                cause = f"Columns {header.index(name) + 1} and {position} of the header have the same name."
                raise InputError(cause, fix="Rename or delete the extra column.", file=self.file, line=line)
            candidates = (f"{name}_{number}" for number in count(2))
            columns.append(next(each for each in candidates if each not in columns and each not in header))
        return columns

    def _ambiguous(self, cause: str, line: int) -> InputError:
        return InputError(cause, fix="Spell the one that you mean exactly.", file=self.file, line=line)


def is_empty(cells: Sequence[str]) -> bool:
    return not any(cell and not cell.isspace() for cell in cells)


def find_header(rows: Sequence[Sequence[str]], names: Names) -> int:
    """Which of the first non-empty rows is the header. Those above it are titles or comments."""
    widths = [_width(row) for row in rows]
    uncommented = [width for row, width in zip(rows, widths, strict=True) if not _starts_like_comment(row)]
    usual = Counter(reversed(uncommented or widths)).most_common(1)[0][0]
    known = [names.count_known(row) for row in rows]
    for index, row in enumerate(rows):
        if _starts_like_comment(row) and widths[index] != usual and known[index] < 2:
            widths[index] = 0
            known[index] = 0
    best = known.index(max(known))
    # One known name may be a word in the data, unless only narrower rows stand above it.
    if known[best] > 1 or (known[best] and widths[best] > max(widths[:best], default=0)):
        return best
    return next((index for index, width in enumerate(widths) if 2 * width > usual), 0)


def _width(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _starts_like_comment(cells: Sequence[str]) -> bool:
    return bool(cells) and cells[0].startswith("#") and bool(_COMMENT.match(cells[0]))


class StoredTable:
    """A table's columns, and the records below its header."""

    def __init__(self, header: Record | None, below: Iterable[Record], names: Names) -> None:
        """`below` has also the records that hold no data. An empty file has no header."""
        self.header = header or Record([], 1)
        self.below = below
        self.file = names.file
        stripped = [cell.strip() for cell in self.header.cells]
        # Past an empty column there may be another table, such as a summary.
        self._is_data = _data_columns(stripped, names)
        own = set(map(loose, compress(stripped, self._is_data)))
        for position, is_data in enumerate(self._is_data):
            if not is_data and loose(stripped[position]) in own:
                stripped[position] = ""
        self.columns = names.respell(names.numbered(stripped, self.header.line), self.header.line)
        """As the caller spells them. A column with no name has a blank one."""

    def holds_data(self, cells: list[str]) -> bool:
        """False for an empty row, a comment, a row of totals, or the header again, as in joined exports."""
        first = next(self._filled(cells), "")
        header = self.header.cells
        if not first or len(header) == 1:
            return bool(first)
        if self._is_comment(cells):
            return False
        if _TOTAL.fullmatch(first):
            return not all(map(_FIGURE.fullmatch, islice(self._filled(cells), 1, None)))
        return cells[:2] != header[:2] or any(cell not in ("", *header) for cell in cells)

    def rows(self) -> Iterator[Located]:
        for cells, line, start, _ in self.below:
            if self.holds_data(cells):
                yield self._fields(cells), line, start
            elif _TOTAL.fullmatch(next(self._filled(cells), "")):
                self._warn_of_skipped(line, "a row of totals")
            elif self._is_comment(cells) and len(cells) > 1:
                self._warn_of_skipped(line, "a comment")

    def _is_comment(self, cells: list[str]) -> bool:
        """A full row is data, whatever it starts with. So is text of several lines, such as Markdown."""
        return len(cells) < len(self.columns) and _starts_like_comment(cells) and "\n" not in cells[0]

    def _warn_of_skipped(self, line: int, kind: str) -> None:
        """Nothing tells such a row from a trace that looks like it, so the user has to be told."""
        fix = "Delete it or, if it is a trace, reword its first cell or save the file as JSON lines."
        warnings.warn(f"{self.file}:{line}: Skipped this row as {kind}. {fix}", stacklevel=1)

    def _filled(self, cells: list[str]) -> Iterator[str]:
        return filter(None, map(str.strip, compress(cells, self._is_data)))

    def _fields(self, cells: list[str]) -> dict[str, str]:
        fields = dict(zip(self.columns, cells, strict=False))
        if len(fields) == len(cells) == len(self.columns) and "" not in fields:
            return fields
        fields = {column: fields.get(column, "") for column in self.columns if column}
        for index, cell in enumerate(cells):
            if cell.strip() and not any(self.columns[index : index + 1]):
                fields.setdefault(f"column {index + 1}", cell)
        return fields


def _data_columns(header: list[str], names: Names) -> list[bool]:
    """Whether each column belongs to the table of traces.

    A run of named columns is a side table if it repeats a name of the best run, or has no known one.
    """
    runs = [list(map(loose, run)) for _, run in groupby(header, bool)]
    best = max(runs, key=lambda run: (names.count_known(run), bool(run[0]), len(run)), default=[])
    is_data = []
    for run in runs:
        is_known = bool(names.count_known(run)) or not names.count_known(best)
        is_data += [run is best or (is_known and set(run).isdisjoint(best))] * len(run)
    return is_data
