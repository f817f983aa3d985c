"""An outline for a terminal or a log."""

import os
import shutil
import textwrap
from collections.abc import Iterable, Sequence

import click

from evalbot.report import blocks as b
from evalbot.report.escaping import defused, one_line, printable
from evalbot.report.excerpts import excerpt
from evalbot.report.text_table import Cell, Line, Row, TextTable

_MOST_ITEMS = 10
_MOST_TEXTS = 6
_LOG_WIDTH = 160
_PLAIN_TERMINALS = ("dumb", "unknown")
_DIFF_COLOURS = {"+": "green", "-": "red"}
_COLOURS = {
    **dict.fromkeys(("pass", "good"), "green"),
    **dict.fromkeys(("blocked", "bad", "FATAL"), "red"),
    **dict.fromkeys(("undecided", "warn", "RISKY"), "yellow"),
}


def draw_terminal(outline: b.Outline, colour: bool) -> str:
    screen = _Screen(colour)
    if outline.status is None:
        screen.line(outline.title, "bold")
        screen.draw([*outline.summary, *outline.body])
    else:
        screen.draw(outline.body)
    screen.gap()
    screen.line(outline.footer, "dim")
    if outline.status:
        screen.gap()
        screen.line(outline.title, f"bold {_COLOURS[outline.status]}")
        screen.draw(outline.summary, indent=2)
    text = "\n".join(line.rstrip() for line in screen.lines).strip("\n")
    # Wrapping can move a user's `::` to the start of a line, so this comes last.
    return defused(text) + "\n"


class _Screen:
    """Draws blocks into `lines`. With `colour` it is a terminal, and otherwise a log."""

    def __init__(self, colour: bool) -> None:
        self.lines: list[str] = []
        self._colour = colour
        self._wants_gap = False
        self._width = shutil.get_terminal_size().columns if colour else _LOG_WIDTH

    def gap(self) -> None:
        """Puts one blank line before whatever comes next."""
        self._wants_gap = True

    def line(self, text: str, style: str = "", indent: int = 0) -> None:
        """Prints a sentence. A terminal wraps it, and a log keeps it on one line, where a search finds it."""
        if not text:
            return
        lines = [one_line(text)]
        if self._colour:
            lines = textwrap.wrap(lines[0], max(20, self._width - indent), break_long_words=False)
        for line in lines:
            self._print([self._paint(line, style)], indent)

    def draw(self, blocks: Iterable[b.Block], indent: int = 0) -> None:
        for each in blocks:
            match each:
                case b.Paragraph(text, small=True):
                    self.line(text, "dim", indent)
                case b.Paragraph(text):
                    self.line(text, "", indent)
                case b.Bullets(lines):
                    for line in lines:
                        self.line(f"• {line}", "", indent)
                case b.Notice():
                    self._notice(each, indent)
                case b.Code():
                    self._code(each, indent + 2)
                case b.Table(header, rows, text_columns) if rows:
                    self.gap()
                    cells = [[_cell(value) for value in row] for row in rows]
                    self._print(self._table(header, cells, text_columns).plain(self._width - indent), indent)
                    self.gap()
                case b.Counts(counts, in_lists=False):
                    self.line(" · ".join(map(_count_in_a_line, counts)), "", indent)
                case b.CountGrid(header, grid):
                    cells = [[_cell(name), *map(_count, counts)] for name, counts in grid.items()]
                    self._print(self._table(header, cells, len(header)).boxed(self._width - indent), indent)
                case b.Explorer():
                    self.draw(each.blocks, indent)
                    self._lists(each, indent)
                case b.Section():
                    self._section(each, indent)
                case b.Fold(title, inner) if inner:
                    self.line(title, "bold", indent)
                    self.draw(inner, indent + 2)
                case b.Columns(columns):
                    for column in columns:
                        self.draw(column, indent)
                case b.Drawing():
                    self.draw(each.fallback, indent)

    def _notice(self, notice: b.Notice, indent: int) -> None:
        style = "yellow" if notice.tone == "warn" else ""
        for line in notice.lines:
            self.line(line, style, indent)
        for step in notice.steps:
            self.line(f"→ {step}", "bold", indent)

    def _code(self, code: b.Code, indent: int) -> None:
        colours = _DIFF_COLOURS if code.language == "diff" else {}
        for line in printable(code.text).splitlines():
            self._print([self._paint(line.expandtabs(), colours.get(line[:1], ""))], indent)

    def _section(self, section: b.Section, indent: int) -> None:
        heading = section.title.replace("`", "")
        if section.note:
            heading += f": {section.note}"
        self.gap()
        self.line(heading, f"bold {_COLOURS.get(section.tone, '')}", indent)
        self.draw(section.blocks, indent + 2)
        self.gap()

    def _table(self, header: Sequence[str], rows: Sequence[Row], text_columns: int) -> TextTable:
        names = [[Line(_cell_text(name), "bold")] for name in header]
        return TextTable(names, rows, text_columns, self._paint)

    def _lists(self, explorer: b.Explorer, indent: int) -> None:
        for title, items in explorer.listed():
            self.line(title, "bold", indent)
            shown = items if explorer.complete else items[:_MOST_ITEMS]
            for item in shown:
                self._item(item, indent + 2)
            if len(items) > len(shown):
                self.line(
                    f"And {len(items) - len(shown):,} more, in --format json or html.", "dim", indent + 2
                )

    def _item(self, item: b.Item, indent: int) -> None:
        words = [*item.badges, item.id, *item.remarks, item.place]
        self.line(" · ".join(filter(None, words)), "", indent)
        for name, text in item.filled_texts[:_MOST_TEXTS]:
            lines = excerpt(text, 400).split("\n")
            is_short_conversation = text.startswith("[") and len(lines) <= 12
            if is_short_conversation:
                for line in [f"{name}:", *lines]:
                    self.line(line, "dim", indent + 2)
            else:
                self.line(f"{name}: {' '.join(lines)}", "dim", indent + 2)

    def _paint(self, text: str, style: str) -> str:
        """The text in a style, which is any of `bold`, `dim` and a colour's name."""
        words = set(style.split())
        if not (self._colour and text and words) or os.environ.get("TERM") in _PLAIN_TERMINALS:
            return text
        colour = None
        if not os.environ.get("NO_COLOR"):
            colour = next(iter(words - {"bold", "dim"}), None)
        return click.style(text, fg=colour, bold="bold" in words or None, dim="dim" in words or None)

    def _print(self, lines: Iterable[str], indent: int) -> None:
        if self._wants_gap:
            self.lines.append("")
        self._wants_gap = False
        self.lines += [" " * indent + line for line in lines]


def _cell(value: str | b.Toned) -> Cell:
    if isinstance(value, str):
        value = b.Toned(value)
    return [Line(_cell_text(value.text), _COLOURS.get(value.tone, ""))]


def _cell_text(text: str) -> str:
    return one_line(text).replace("`", "")


def _count_in_a_line(count: b.Count) -> str:
    if not count.notes:
        return count.text
    return f"{count.text} ({', '.join(count.notes)})"


def _count(count: b.Count) -> Cell:
    notes = [Line(one_line(note), "dim") for note in count.notes]
    return [*_cell(b.Toned(count.text, count.tone)), *notes]
