"""Tables in characters. Loading rich's console for them would take a tenth of a `check`'s time."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

_GAP = "  "
# Room for a wide character, which takes two columns of the screen.
_NARROWEST = 2


class Line(NamedTuple):
    """A line of a cell, with the name of its style."""

    text: str = ""
    style: str = ""


Cell = Sequence[Line]
Row = Sequence[Cell]


class TextTable(NamedTuple):
    """Rows under a header. The first `text_columns` are aligned left, and the others right."""

    header: Row
    rows: Sequence[Row]
    text_columns: int
    paint: Callable[[str, str], str]
    """Gives a text in a style."""

    def plain(self, width: int) -> list[str]:
        """Its lines, with a rule under the header."""
        gaps = len(_GAP) * (len(self.header) - 1)
        widths = self._column_widths(width - gaps)
        lines = [_GAP.join(cells) for cells in self._lay_out(self.header, widths)]
        lines.append("─" * (sum(widths) + gaps))
        for row in self.rows:
            lines += [_GAP.join(cells) for cells in self._lay_out(row, widths)]
        return lines

    def boxed(self, width: int) -> list[str]:
        """Its lines, with a frame around each cell."""
        frames = len(" │ ") * len(self.header) + 1
        widths = self._column_widths(width - frames)
        rules = ["─" * (column + 2) for column in widths]
        lines = [f"╭{'┬'.join(rules)}╮"]
        for index, row in enumerate([self.header, *self.rows]):
            if index:
                lines.append(f"├{'┼'.join(rules)}┤")
            lines += [f"│ {' │ '.join(cells)} │" for cells in self._lay_out(row, widths)]
        lines.append(f"╰{'┴'.join(rules)}╯")
        return lines

    def _column_widths(self, room: int) -> list[int]:
        """Each column is as wide as its text. If that is too wide in all, the widest give way."""
        widths = []
        for column in zip_longest(self.header, *self.rows, fillvalue=()):
            longest = max((cell_len(line.text) for cell in column for line in cell), default=0)
            widths.append(min(longest, max(room, _NARROWEST)))
        while sum(widths) > room and max(widths) > _NARROWEST:
            widths[widths.index(max(widths))] -= 1
        return widths

    def _lay_out(self, row: Row, widths: Sequence[int]) -> list[tuple[str, ...]]:
        """For each line of the row, the part of every cell, padded to its column's width."""
        cells = [*row, *[()] * (len(widths) - len(row))]
        wrapped = [_wrap(cell, width) for cell, width in zip(cells, widths, strict=True)]
        height = max(map(len, wrapped))
        columns = []
        for index, lines in enumerate(wrapped):
            blanks = [Line()] * (height - len(lines))
            filled = blanks + lines if row is self.header else lines + blanks
            columns.append([self._pad(line, index, widths[index]) for line in filled])
        return list(zip(*columns, strict=True))

    def _pad(self, line: Line, column: int, width: int) -> str:
        text = self.paint(line.text, line.style)
        spaces = " " * (width - cell_len(line.text))
        if column < self.text_columns:
            return text + spaces
        return spaces + text


def _wrap(cell: Cell, width: int) -> list[Line]:
    return [Line(text, line.style) for line in cell for text in _wrap_words(line.text, width)]


def _wrap_words(text: str, width: int) -> list[str]:
    """Breaks the text between words, and inside only a word that is wider than the column."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    return lines
