"""A table under its header, and names as people type them, matched to those that the caller knows."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress, groupby, islice
from typing import Any, NamedTuple

from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import loose

SEARCHED_ROWS = 50
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?", re.IGNORECASE)
# One number, or a dash for none. `2+2` and `1, 2, 3` are a trace's text.
_FIGURE = re.compile(r"[-+$€£]{0,2} ?\d+(?:[.,:'\s]\d+)*\s?[%$€£]?|[-–—]")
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

    def __init__(self, columns: Collection[str], file: str):
        self.file = file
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

    def refuse_repeats(self, header: list[str], line: int | None) -> None:
        if repeated := next((name for name, count in Counter(header).items() if name and count > 1), None):
            # By position: where the header is missing, these cells are a trace's text.
            first, second, *_ = (number for number, name in enumerate(header, 1) if name == repeated)
            cause = f"Columns {first} and {second} of the header have the same name."
            raise InputError(cause, fix="Rename or delete the extra column.", file=self.file, line=line)

    def _ambiguous(self, cause: str, line: int) -> InputError:
        return InputError(cause, fix="Spell the one that you mean exactly.", file=self.file, line=line)


def is_empty(cells: Sequence[str]) -> bool:
    return not any(cell and not cell.isspace() for cell in cells)


def find_header(rows: Sequence[Sequence[str]], names: Names) -> int:
    """Which of the first non-empty rows is the header. Those above it are titles."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    known = [names.count_known(row) for row in rows]
    best = known.index(max(known))
    # One known name may be a word in the data, unless only narrower rows stand above it.
    if known[best] > 1 or (known[best] and filled[best] > max(filled[:best], default=0)):
        return best
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    return next((index for index, count in enumerate(filled) if 2 * count > usual), 0)


class StoredTable:
    def __init__(self, header: Record | None, below: Iterable[Record], names: Names) -> None:
        """`below` has also the records that hold no data. An empty file has no header."""
        self.header, self.below, self.file = header or Record([], 1), below, names.file
        stripped = [cell.strip() for cell in self.header.cells]
        # Past an empty column there may be another table, such as a summary.
        self._is_data = is_data = _data_columns(stripped, names)
        own = set(map(loose, compress(stripped, is_data)))
        stripped = [
            name if data or loose(name) not in own else ""
            for name, data in zip(stripped, is_data, strict=True)
        ]
        names.refuse_repeats(stripped, self.header.line)
        self.columns = names.respell(stripped, self.header.line)
        """As the caller spells them. A column with no name has a blank one."""

    def holds_data(self, cells: list[str]) -> bool:
        """Not so an empty row, a row of totals, or the header again, as in exports that were joined."""
        first, header = next(self._filled(cells), ""), self.header.cells
        if not first or len(header) == 1:
            return bool(first)
        if _TOTAL.fullmatch(first):
            return not all(map(_FIGURE.fullmatch, islice(self._filled(cells), 1, None)))
        return cells[:2] != header[:2] or any(cell not in ("", *header) for cell in cells)

    def rows(self) -> Iterator[Located]:
        for cells, line, start, _ in self.below:
            if self.holds_data(cells):
                yield self._fields(cells), line, start
            elif _TOTAL.fullmatch(next(self._filled(cells), "")):
                # Nothing tells totals from a trace that looks like them, so the user has to be told.
                fix = "Delete it or, if it is a trace, reword its first cell or save the file as JSON lines."
                warnings.warn(f"{self.file}:{line}: Skipped this row as a row of totals. {fix}", stacklevel=1)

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
    """A run of named columns is a side table if it repeats a name of the best run, or has no known one."""
    runs = [list(map(loose, run)) for _, run in groupby(header, bool)]
    best = max(runs, key=lambda run: (names.count_known(run), bool(run[0]), len(run)), default=[])

    def is_data(run: list[str]) -> bool:
        is_known = names.count_known(run) or not names.count_known(best)
        return run is best or bool(is_known and set(run).isdisjoint(best))

    return [verdict for run in runs for verdict in [is_data(run)] * len(run)]
