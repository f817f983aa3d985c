"""Tables and colours, in a terminal and in a log."""

import click
import pytest
from rich.cells import cell_len

from evalbot.report import blocks as b
from evalbot.report import draw

GRID = b.CountGrid(["", "判定"], {"label says fail": [b.Count("missed", "1", "missed", ["a note"], "bad")]})
TABLE = b.Table(["name", "traces"], [["日本語", "3"], [b.Toned("tone", "bad"), "1,200"]])


def drawn(*blocks, colour=False):
    return draw(b.Outline("", body=blocks), "text", colour=colour)


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.delenv("NO_COLOR", raising=False)


def test_columns_line_up_around_wide_characters():
    assert drawn(TABLE).splitlines() == [
        "name    traces",
        "──────────────",
        "日本語       3",
        "tone     1,200",
    ]


def test_a_narrow_terminal_wraps_cells_and_loses_no_character():
    wide = b.Table(["name", "traces"], [["語" * 40 + " and some words", "1,200"]])
    text = click.unstyle(drawn(wide, GRID, colour=True))
    assert max(map(cell_len, text.splitlines())) <= 30
    assert text.count("語") == 40
    assert all(word in text for word in ("words", "1,200", "1 missed", "a note"))
    assert len({cell_len(line) for line in text.splitlines() if line.startswith(tuple("╭│├╰"))}) == 1


def test_only_a_terminal_that_wants_colour_gets_it(monkeypatch):
    red = click.style("tone", fg="red")
    assert red in drawn(TABLE, colour=True)
    assert click.unstyle(drawn(TABLE, colour=True)) == drawn(TABLE)
    monkeypatch.setenv("NO_COLOR", "1")
    assert red not in drawn(TABLE, colour=True)
    monkeypatch.setenv("TERM", "dumb")
    assert drawn(TABLE, colour=True) == drawn(TABLE)
