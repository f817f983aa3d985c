"""A trace's fields as the page draws them: turns, and values laid out as fields, tables and lists.

Every leaf is text, since JavaScript would round long numbers and reorder numeric keys.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from evalbot.traces.conversation import Media, Turn, as_turns
from evalbot.traces.conversation.media import media_of
from evalbot.traces.fields import as_text
from evalbot.traces.values import unpacked

# Text, or one of {"fields"}, {"columns", "rows"}, {"items"} and {"image"}.
Laid = str | dict[str, Any]

_SAFE_IMAGE = re.compile(r"data:image/(png|jpeg|jpg|gif|webp);base64,", re.IGNORECASE)
_MOST_COLUMNS = 6


def section(name: str, value: Any, repeats: Callable[[str], bool]) -> dict[str, Any]:
    """`repeats` says whether other traces have the same system prompt."""
    turns = [Turn("system", [value])] if name == "system" and isinstance(value, str) else as_turns(value)
    if not turns:
        return {"name": name, "value": _part(value) if isinstance(value, str) else laid_out(value)}
    tools = {call.id: call.name for turn in turns for call in turn.calls if call.id}
    return {"name": name, "blocks": [block for turn in turns for block in _blocks(turn, tools, repeats)]}


def laid_out(value: Any) -> Laid:
    value = unpacked(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") else value
    if media := _media(value):
        return _attachment(media)
    if isinstance(value, dict) and value:
        return {"fields": [[key, laid_out(item)] for key, item in value.items()]}
    if not isinstance(value, list) or not value:
        return "null" if value is None else as_text(value)
    if value[1:] and all(isinstance(row, dict) and not any(map(_is_nested, row.values())) for row in value):
        columns = list(dict.fromkeys(key for row in value for key in row))
        if 0 < len(columns) <= _MOST_COLUMNS and not any(map(_media, value)):
            rows = [[laid_out(row.get(column, "")) for column in columns] for row in value]
            return {"columns": columns, "rows": rows}
    return {"items": [laid_out(item) for item in value]}


def texts(value: Any) -> Iterator[str]:
    """All that a person could read in a value, with JSON in strings decoded."""
    value = unpacked(value) if isinstance(value, str) and "\\" in value else value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)
    elif not (text := as_text(value)).startswith("data:"):
        yield text


def _blocks(turn: Turn, tools: dict[str, str], repeats: Callable[[str], bool]) -> Iterator[dict[str, Any]]:
    """What was said has a `role`. The rest are steps, which the page may fold."""
    name = turn.name or tools.get(turn.call_id, "")
    speaker = f"{turn.role} · {name}" if name else turn.role
    if turn.reasoning:
        yield {"title": "Reasoning", "values": [turn.reasoning]}
    parts = [laid_out(p) if turn.role == "tool" and isinstance(p, str) else _part(p) for p in turn.parts]
    if turn.role == "tool":
        yield {"title": f"Result of {name}" if name else "Result", "values": parts}
    elif turn.role == "system" and repeats(turn.text):
        yield {"title": "System prompt, as in other traces", "values": parts, "folded": True}
    elif parts or not (turn.calls or turn.reasoning or turn.extras):
        yield {"title": speaker, "values": parts, "role": turn.role}
    for call in turn.calls:
        yield {"title": f"Calls {call.name}", "values": [laid_out(call.arguments or "")]}
    if turn.extras:
        yield {"title": f"More from {speaker}", "values": [laid_out(turn.extras)]}


def _part(part: Any) -> Laid:
    """What was said stays as it was said, even if it is JSON: its form may be what is judged."""
    if media := part if isinstance(part, Media) else _media(part):
        return _attachment(media)
    return part if isinstance(part, str) else laid_out(part.value)


def _media(value: Any) -> Media | None:
    may_be = value.startswith("data:") if isinstance(value, str) else isinstance(value, dict)
    return media_of(value) if may_be else None


def _attachment(media: Media) -> Laid:
    """An address is only named: fetching it would tell its owner that the trace is being read."""
    if _SAFE_IMAGE.match(media.url):
        return {"image": media.url}
    return f"[{media.kind}, not shown{'' if media.is_embedded or not media.url else f': {media.url}'}]"


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)
