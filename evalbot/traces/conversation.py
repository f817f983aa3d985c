"""Chat messages as turns, whichever vendor's shape they have."""

from dataclasses import dataclass, field
from typing import Any

from evalbot.traces.fields import as_text, from_cell, is_blank

_TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any
    id: str = ""


@dataclass
class Turn:
    role: str
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    # Whatever else the message held, such as a tool's name or an image, so that nothing is dropped.
    extras: dict[str, Any] = field(default_factory=dict)


def as_turns(value: Any) -> list[Turn] | None:
    """None unless `value` is chat messages. A table's cell holds them as JSON."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = from_cell(value)
    if not isinstance(value, list) or not value:
        return None
    if not all(isinstance(message, dict) and "role" in message for message in value):
        return None
    return [turn_of(message) for message in value]


def turn_of(message: dict[str, Any]) -> Turn:
    extras = {key: value for key, value in message.items() if not is_blank(value)}
    turn = Turn(as_text(extras.pop("role", "")), extras=extras)
    content = extras.pop("content", [])
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict) and part.get("type") in _TEXT_PARTS:
            texts.append(as_text(part.get("text")))
        elif isinstance(part, dict) and part.get("type") == "tool_use":
            turn.calls.append(_call(part))
        else:
            extras.setdefault("content", []).append(part)
    turn.text = "\n".join(texts)
    for key in ("tool_calls", "function_call"):
        calls = extras.pop(key, [])
        turn.calls += [_call(call) for call in (calls if isinstance(calls, list) else [calls])]
    return turn


def _call(call: Any) -> ToolCall:
    if not isinstance(call, dict):
        return ToolCall(as_text(call), None)
    function = call.get("function")
    body = function if isinstance(function, dict) else {"name": function, **call}
    arguments = next((body[key] for key in ("arguments", "input", "args") if key in body), None)
    if arguments is None:
        arguments = {k: v for k, v in body.items() if k not in ("name", "id", "type", "function")} or None
    return ToolCall(as_text(body.get("name")), arguments, as_text(call.get("id")))
