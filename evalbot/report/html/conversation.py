"""Lays out a trace's fields for `static/conversation.js`, which draws them in reports and in `review`.

Every leaf is text, since JavaScript would round long numbers and reorder numeric keys.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evalbot.core.digest import digest
from evalbot.report.html.formatted_text import formatted
from evalbot.traces.conversation import Media, Turn, as_turns
from evalbot.traces.conversation.media import media_of
from evalbot.traces.fields import as_text
from evalbot.traces.trace import Fields
from evalbot.traces.values import unpacked

# Text, or an object with the keys of one kind: text and markdown, fields, columns and rows, items, or image.
Value = str | dict[str, Any]
# One message, call, result or plain field. What somebody said has a `role`, and the page may fold the rest.
MessageBlock = dict[str, Any]

_SAFE_IMAGE = re.compile(r"data:image/(png|jpeg|jpg|gif|webp);base64,", re.IGNORECASE)
_MOST_COLUMNS = 6
_ROLE_OF_FIELD = {
    "input": "user",
    "prompt": "user",
    "question": "user",
    "output": "assistant",
    "completion": "assistant",
    "response": "assistant",
    "answer": "assistant",
}


class BlockTable:
    """Holds each distinct block of a page once. Many traces have the same system prompt."""

    def __init__(self) -> None:
        self.blocks: list[MessageBlock] = []
        self._indexes: dict[str, int] = {}

    def index(self, block: MessageBlock) -> int:
        """Blocks that read the same get one index, wherever in their traces they stand."""
        shown = {key: value for key, value in block.items() if key not in ("field", "turn", "call")}
        # The key is a digest, or the table would hold every text twice.
        index = self._indexes.setdefault(digest(shown, 32), len(self.blocks))
        if index == len(self.blocks):
            self.blocks.append(shown)
        return index


def message_blocks(content: Mapping[str, Any], folds_prompt: Callable[[str], bool]) -> list[MessageBlock]:
    """The blocks of all the fields, in reading order. Each names its `field`, and any `turn` and `call`.

    `folds_prompt` is given the text of a system prompt, and says whether it starts folded.
    """
    blocks: list[MessageBlock] = []
    for name, value in content.items():
        turns = _turns_of(name, value)
        if not turns:
            blocks.append(_field_block(name, value))
            continue
        if name not in ("messages", "system"):
            blocks.append({"field": name, "heading": name})
        tool_names = {call.id: call.name for turn in turns for call in turn.calls if call.id}
        for index, turn in enumerate(turns):
            for block in _turn_blocks(turn, tool_names, folds_prompt):
                blocks.append(block | {"field": name, "turn": index})
    return blocks


def with_markdown(block: MessageBlock) -> MessageBlock:
    """The block with the Markdown in what was said parsed. That takes about a second for each megabyte."""
    if "role" not in block and "folded" not in block:
        return block
    values = [formatted(value) if isinstance(value, str) else value for value in block["values"]]
    return block | {"values": values}


def system_prompts(content: Fields) -> set[str]:
    prompts = set()
    for name, value in content.items():
        prompts |= {turn.text for turn in _turns_of(name, value) if turn.role == "system"}
    return prompts


def readable_texts(value: Any) -> Iterator[str]:
    """All the text that a person could read in a value, with JSON in strings decoded."""
    if isinstance(value, str) and "\\" in value:
        value = unpacked(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from readable_texts(item)
        return
    text = as_text(value)
    if not text.startswith("data:"):
        yield text


def _turns_of(name: str, value: Any) -> list[Turn]:
    if name == "system" and isinstance(value, str):
        return [Turn("system", [value])]
    return as_turns(value) or []


def _field_block(name: str, value: Any) -> MessageBlock:
    block = {"field": name, "title": name, "role": _ROLE_OF_FIELD.get(name, "field")}
    if isinstance(value, str):
        return block | {"values": [_said(value)]}
    return block | {"values": [_structured(value)]}


def _turn_blocks(
    turn: Turn, tool_names: Mapping[str, str], folds_prompt: Callable[[str], bool]
) -> Iterator[MessageBlock]:
    name = turn.name or tool_names.get(turn.call_id, "")
    speaker = " · ".join(filter(None, [turn.role, name]))
    if turn.reasoning:
        yield {"title": "Reasoning", "values": [turn.reasoning]}
    if turn.role == "tool":
        yield {"title": f"Result of {name or 'a tool'}", "values": [_result(part) for part in turn.parts]}
    elif turn.role == "system" and folds_prompt(turn.text):
        yield {"title": "System prompt", "values": [_said(part) for part in turn.parts], "folded": True}
    elif turn.parts or not (turn.calls or turn.reasoning or turn.extras):
        yield {"title": speaker, "values": [_said(part) for part in turn.parts], "role": turn.role}
    for index, call in enumerate(turn.calls):
        yield {"title": f"Calls {call.name}", "values": [_structured(call.arguments or "")], "call": index}
    if turn.extras:
        yield {"title": f"More from {speaker}", "values": [_structured(turn.extras)]}


def _result(part: Any) -> Value:
    if isinstance(part, str):
        return _structured(part)
    return _said(part)


def _said(part: Any) -> Value:
    """A part of a message. JSON in it stays text, because its form may be what is judged."""
    if isinstance(part, Media):
        return _attachment(part)
    if not isinstance(part, str):
        return _structured(part.value)
    media = _media_in(part)
    if media:
        return _attachment(media)
    return part


def _structured(value: Any) -> Value:
    """Data as named fields, a table or a list."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = unpacked(value)
    if value is None:
        return "null"
    media = _media_in(value)
    if media:
        return _attachment(media)
    if not _is_nested(value):
        return as_text(value)
    if isinstance(value, dict):
        return {"fields": [[key, _structured(item)] for key, item in value.items()]}
    columns = _table_columns(value)
    if not columns:
        return {"items": [_structured(item) for item in value]}
    rows = [[_structured(row.get(column, "")) for column in columns] for row in value]
    return {"columns": columns, "rows": rows}


def _table_columns(items: list[Any]) -> list[str]:
    """The columns of a list of flat objects. It is empty for a list that would not read well as a table."""
    for item in items:
        if not isinstance(item, dict) or _media_in(item) or any(map(_is_nested, item.values())):
            return []
    columns = list(dict.fromkeys(key for item in items for key in item))
    if len(items) < 2 or len(columns) > _MOST_COLUMNS:
        return []
    return columns


def _media_in(value: Any) -> Media | None:
    if isinstance(value, dict) or (isinstance(value, str) and value.startswith("data:")):
        return media_of(value)
    return None


def _attachment(media: Media) -> Value:
    """An embedded image, or a placeholder. Fetching an address would tell its owner who reads the trace."""
    if _SAFE_IMAGE.match(media.url):
        return {"image": media.url}
    if media.is_embedded or not media.url:
        return f"[{media.kind}, not shown]"
    return f"[{media.kind}, not shown: {media.url}]"


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)
