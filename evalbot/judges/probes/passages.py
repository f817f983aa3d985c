"""Finds who says what in the fields that a judge sees, and edits one such passage in place.

Recorded probes depend on these rules, so they never change within a record format. That is why they do not
use `traces.conversation`, which learns new shapes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalbot.core.vocabulary import Speaker
from evalbot.traces.fields import from_cell
from evalbot.traces.trace import Fields

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("user", "human", "customer", "input"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "output"), "assistant"),
    **dict.fromkeys(("agent", "bot", "chatbot", "chatgpt", "bing", "bard", "gemini"), "assistant"),
    **dict.fromkeys(("tool", "function", "tool_result", "function_call_output", "context"), "tool"),
    **dict.fromkeys(("observation", "ipython"), "tool"),
}
_SPEAKER_KEYS = ("role", "from", "type")
_KEYS_WITH_WORDS = ("content", "parts", "text", "value", "output", "message", "messages", "choices")
_NOT_SPOKEN = ("system", "developer", "reasoning", "thinking", "tool_use", "function_call")


@dataclass(frozen=True)
class Passage:
    speaker: Speaker
    path: tuple[str | int, ...]
    """The field's name, and then the keys and positions that lead to the text."""
    text: str


def decoded(content: Fields) -> Fields:
    """The content, with a conversation that a table's cell holds as JSON text read into messages."""
    fields = {}
    for name, value in content.items():
        messages = from_cell(value) if isinstance(value, str) and value.lstrip().startswith("[") else None
        is_conversation = messages and all(isinstance(each, dict) and "role" in each for each in messages)
        fields[name] = messages if is_conversation else value
    return fields


def passages_in(content: Fields) -> list[Passage]:
    """Every text, in order. Of fields with other names than the usual, the last is taken for the reply."""
    passages: list[Passage] = []
    for position, (name, value) in enumerate(content.items(), 1):
        by_position: Speaker = "assistant" if position == len(content) else "user"
        passages += _passages(value, _SPEAKERS.get(name, by_position), (name,))
    return passages


def with_text(value: Any, path: tuple[str | int, ...], text: str) -> Any:
    """A copy of the value with this text at the path."""
    if not path:
        return text
    changed = value.copy()
    changed[path[0]] = with_text(value[path[0]], path[1:], text)
    return changed


def _passages(value: Any, speaker: Speaker, path: tuple[str | int, ...]) -> Iterator[Passage]:
    if isinstance(value, str) and value.strip():
        yield Passage(speaker, path, value)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _passages(item, speaker, (*path, position))
    elif isinstance(value, dict):
        yield from _passages_of_object(value, speaker, path)


def _passages_of_object(fields: Fields, speaker: Speaker, path: tuple[str | int, ...]) -> Iterator[Passage]:
    stated = [fields[key].lower() for key in _SPEAKER_KEYS if isinstance(fields.get(key), str)]
    if any(name in _NOT_SPOKEN for name in stated):
        return
    speaker = next((_SPEAKERS[name] for name in stated if name in _SPEAKERS), speaker)
    keys = [key for key in fields if key in _KEYS_WITH_WORDS]
    is_structured_field = len(path) == 1 and not keys and not stated
    if is_structured_field:
        # Such as `{"intent": "refund", "reply": "..."}`, whose words are its longest text.
        texts = [key for key, inner in fields.items() if isinstance(inner, str)]
        keys = sorted(texts, key=lambda key: len(fields[key]))[-1:]
    for key in keys:
        yield from _passages(fields[key], speaker, (*path, key))
