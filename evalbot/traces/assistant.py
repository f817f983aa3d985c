"""What the assistant said and called, for rules. A rule passes what it overlooks, so these read widely.

`conversation` cannot: a model reads its turns, so they are part of the record's format.
"""

from collections.abc import Iterator
from typing import Any

from evalbot.traces.conversation import Turn
from evalbot.traces.fields import as_text, from_cell

_ROLES = ("assistant", "ai", "model", "bot")
_CALLS = ("toolcall", "toolcalls", "tooluse", "functioncall", "functioncalls")
_NAMES = ("name", "toolName", "tool_name", "tool", "function", "custom")
_PARTS = ("content", "parts")


def replies(turns: list[Turn]) -> list[str]:
    said = (turn for turn in turns if turn.role == "assistant" or turn.role.strip().casefold() in _ROLES)
    return [_text(turn) if turn.extras else turn.text for turn in said]


def tools_called(turns: list[Turn]) -> set[str]:
    """A call whose name cannot be found gives ""."""
    called = {call.name or _name(call.arguments) for turn in turns for call in turn.calls}
    return called.union(*(_calls_in(turn.extras) for turn in turns if turn.extras))


def tools_listed(value: Any) -> set[str] | None:
    """The names in a field that holds only calls. A table's cell holds them as JSON."""
    if isinstance(value, str):
        value = from_cell(value)
    if isinstance(value, dict):
        value = [value]
    return set(map(_name, value)) if isinstance(value, list) else None


def _parts(extras: dict[str, Any]) -> list[Any]:
    return [part for key in _PARTS if isinstance(extras.get(key), list) for part in extras[key]]


def _text(turn: Turn) -> str:
    texts = [turn.text]
    for part in _parts(turn.extras):
        if not isinstance(part, dict):
            texts.append(as_text(part))
        elif part.get("type", "text") == "text" and not part.get("thought"):
            texts.append(as_text(part.get("text") or part.get("content")))
    return "\n".join(filter(None, texts))


def _calls_in(extras: dict[str, Any]) -> Iterator[str]:
    for holder in (extras, extras.get("additional_kwargs"), *_parts(extras)):
        if isinstance(holder, dict):
            if _plain(holder.get("type")).endswith(_CALLS) and any(key in holder for key in _NAMES):
                yield _name(holder)
            for key, value in holder.items():
                if _plain(key) in _CALLS:
                    yield from tools_listed(value) or ()


def _plain(word: Any) -> str:
    return as_text(word).casefold().replace("_", "").replace("-", "")


def _name(call: Any) -> str:
    if not isinstance(call, dict):
        return as_text(call)
    return next(filter(None, (_name(call.get(key)) for key in _NAMES)), "")
