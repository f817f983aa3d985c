"""An outline as GitHub-flavoured Markdown, within a size limit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from evalbot.report import blocks as b
from evalbot.report.escaping import block, cell, clip, code, html_prose, prose, wrapped
from evalbot.report.excerpts import excerpt

_ICONS = {"pass": "✅ ", "blocked": "⛔ ", "undecided": "⚠️ ", "draft": "📝 ", "unmeasured": "➖ "}
_ALERTS = {"blocked": "CAUTION", "bad": "CAUTION", "undecided": "WARNING", "warn": "WARNING"}
_ALARMING = ("bad", "blocked", "FATAL")
_CUT = "The rest does not fit here. The JSON and HTML reports have it."
_MOST_NOTICE_LINES = 8
_MOST_TEXTS = 8


@dataclass(frozen=True)
class _Room:
    """How much a report may show. A report that is too long is drawn again with less."""

    items: int
    """Traces in each list."""
    lines: int
    """Rows in each table, and bullets in each list."""
    characters: int = 900
    """Of each text of a trace."""
    folds: bool = True
    """Whether a fold has its content, or only its title."""


_ROOMS = (
    _Room(items=60, lines=200),
    _Room(items=25, lines=100),
    _Room(items=10, lines=50),
    _Room(items=3, lines=25),
    _Room(items=1, lines=10, characters=300),
    _Room(items=0, lines=10),
    _Room(items=0, lines=6, folds=False),
)


def draw_markdown(outline: b.Outline, limit: int) -> str:
    """The outline in fewer than `limit` characters."""
    title = f"### {_ICONS.get(outline.status or '', '')}{_prose(outline.title)}"
    footer = _footer(outline)
    for room in _ROOMS:
        parts = [title, *_draw([*outline.summary, *outline.body], room)]
        text = _joined([*parts, *footer])
        if len(text) < limit:
            return text + "\n"

    characters_left = limit - len(_joined([_CUT, *footer])) - 1
    fitting = []
    for part in parts:
        characters_left -= len(part) + len("\n\n")
        if characters_left < 0:
            break
        fitting.append(part)
    return _joined([*fitting, _CUT, *footer]) + "\n"


def _footer(outline: b.Outline) -> list[str]:
    words = _prose(outline.footer)
    if outline.run_url:
        words += f" [Run and full report]({outline.run_url})"
    if not words:
        return []
    return [f"<sub>evalbot · {words}</sub>"]


def _draw(blocks: Iterable[b.Block], room: _Room, nested: bool = False) -> Iterator[str]:
    """The blocks as parts of a report. Each part is whole, so a report can be cut after any of them."""
    for each in blocks:
        match each:
            case b.Paragraph(text, small=True) if text:
                yield f"<sub>{_prose(text)}</sub>"
            case b.Paragraph(text) if text:
                yield _prose(text)
            case b.Bullets(lines) if lines:
                yield "\n".join(f"- {_prose(line)}" for line in lines[: room.lines])
                yield from _more(lines, room.lines)
            case b.Notice(lines, _, steps) if lines or steps:
                yield _notice(each, nested)
            case b.Code(text, language) if text:
                yield block(clip(text, room.lines * 200), language)
            case b.Table(header, rows, text_columns) if rows:
                yield _table(header, [map(_toned, row) for row in rows[: room.lines]], text_columns)
                yield from _more(rows, room.lines)
            case b.Counts(counts, in_lists=False) if counts:
                yield " · ".join(map(_count, counts))
            case b.CountGrid(header, grid):
                cells = [[f"**{_prose(name)}**", *map(_count, counts)] for name, counts in grid.items()]
                yield _table(header, cells, len(header))
            case b.Explorer():
                yield from _draw(each.blocks, room, nested)
                yield from _lists(each, room)
            case b.Section():
                yield from _section(each, room, nested)
            case b.Fold(title, inner) if inner:
                yield _fold(html_prose(title), list(_draw(inner, room, nested=True)), room)
            case b.Columns(columns):
                for column in columns:
                    yield from _draw(column, room, nested)
            case b.Drawing():
                yield from _draw(each.fallback, room, nested)


def _section(section: b.Section, room: _Room, nested: bool) -> Iterator[str]:
    icon = _ICONS.get(section.tone, "")
    note = section.note and f"· {clip(section.note, 700)}"
    content = _draw(section.blocks, room, nested=True)
    if section.folded:
        summary = f"{icon}<b>{html_prose(section.title)}</b> {html_prose(note)}"
        yield _fold(summary.strip(), list(content), room)
        return
    title = _prose(section.title)
    if section.url:
        title = f"[{title}]({section.url})"
    heading = f"{icon}**{title}** {_prose(note)}".strip()
    yield heading if nested else f"#### {heading}"
    yield from content


def _lists(explorer: b.Explorer, room: _Room) -> Iterator[str]:
    """A fold for each of the explorer's lists. One that the user asked for gets far more room."""
    most = room.items**2 if explorer.complete else room.items
    for title, items in explorer.listed():
        shown = [part for item in items[:most] for part in _item(item, room)]
        yield _fold(html_prose(title), [*shown, *_more(items, most)], room)


def _notice(notice: b.Notice, nested: bool) -> str:
    quoted = []
    # GitHub draws no alert inside a fold.
    if not nested:
        quoted.append(f"[!{_ALERTS.get(notice.tone, 'NOTE')}]")
    bullet = "- " if len(notice.lines) > 1 else ""
    quoted += [bullet + _prose(line) for line in notice.lines[:_MOST_NOTICE_LINES]]
    if len(notice.lines) > _MOST_NOTICE_LINES:
        quoted.append(f"- And {len(notice.lines) - _MOST_NOTICE_LINES:,} more.")
    if notice.steps:
        quoted += ["", f"**What to do:** {' '.join(map(_prose, notice.steps))}"]
    return "\n".join(f"> {line}".rstrip() for line in quoted)


def _table(header: Sequence[str], rows: Iterable[Iterable[str]], text_columns: int) -> str:
    alignments = [":--" if index < text_columns else "--:" for index in range(len(header))]
    lines = [map(_prose, header), alignments, *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def _toned(value: str | b.Toned) -> str:
    if isinstance(value, str):
        return _prose(value)
    if value.tone in _ALARMING:
        return f"⛔ **{_prose(value.text)}**"
    return _prose(value.text)


def _count(count: b.Count) -> str:
    beside = "".join(f" ({_prose(note)})" for note in count.notes[:1])
    below = "".join(f"<br><sub>{_prose(note)}</sub>" for note in count.notes[1:])
    return _toned(b.Toned(count.text, count.tone)) + beside + below


def _item(item: b.Item, room: _Room) -> Iterator[str]:
    """A line that names the trace, and then its texts."""
    words = [f"**{_prose(badge)}**" for badge in item.badges]
    words.append(code(clip(item.id, 120)))
    words += map(_prose, item.remarks)
    if item.place:
        place = code(clip(item.place, 120))
        if item.url:
            place = f"[{place}]({item.url})"
        words.append(place)
    yield " · ".join(filter(None, words))

    named_texts = []
    for name, text in item.filled_texts[:_MOST_TEXTS]:
        shown = excerpt(text, room.characters)
        separator = "\n" if "\n" in shown else " "
        named_texts.append(f"{clip(name, 80)}:{separator}{shown}")
    if named_texts:
        yield block(wrapped("\n".join(named_texts)))


def _fold(summary: str, parts: Sequence[str], room: _Room) -> str:
    if parts and room.folds:
        return f"<details><summary>{summary}</summary>\n\n{_joined(parts)}\n\n</details>"
    return f"<p>{summary}</p>"


def _more(things: Sequence[object], shown: int) -> Iterator[str]:
    if len(things) > shown:
        yield f"And {len(things) - shown:,} more, in the JSON and HTML reports."


def _prose(text: str) -> str:
    return prose(clip(text, 2_000))


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(parts)
