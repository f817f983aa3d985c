"""A field's value as plain text. Strings are never quoted or escaped, so they reach a reader unchanged.

The model reads this layout, so it is part of record format 1 and never changes. That is why it does not use
`conversation`, which learns new shapes: what it does not know as text or a call, it lays out key by key.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from evalbot.traces.fields import as_text, from_cell, is_blank
from evalbot.traces.trace import Fields
from evalbot.traces.values import objects, one_or_many

_TEXT_PARTS = ("text", "input_text", "output_text")
_NO_WORDS = ("type", "id", "index", "state", "cache_control", "providerOptions", "providerMetadata")


def transcript(value: Any) -> str:
    messages = _parsed(value)
    if isinstance(messages, list) and messages and all(isinstance(m, dict) and "role" in m for m in messages):
        return "\n\n".join(map(_message, messages))
    return _outline(value)


def omits_text(messages: Any) -> bool:
    """Whether a text part has its words under another key than `text`, which this layout cannot show."""
    if isinstance(messages, str) and "{" not in messages:
        return False
    return any(map(_omitted_key, _parts(_parsed(messages))))


def with_omitted_text(messages: Any) -> tuple[Any, list[str]]:
    """A copy in which such words stand under `text`, and those words."""
    corrected = deepcopy(_parsed(messages))
    words = []
    for part in _parts(corrected):
        key = _omitted_key(part)
        if key:
            part["text"] = part.pop(key)
            words.append(as_text(part["text"]))
    if not words:
        return messages, []
    return corrected, words


def _parsed(value: Any) -> Any:
    """The list that a table's cell holds as JSON. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        return from_cell(value)
    return value


def _parts(messages: Any) -> Iterator[Fields]:
    for message in objects(messages):
        if "role" in message:
            yield from objects(message.get("content"))


def _omitted_key(part: Fields) -> str | None:
    if part.get("type") not in _TEXT_PARTS or not is_blank(part.get("text")):
        return None
    return next((key for key, value in part.items() if key not in _NO_WORDS and not is_blank(value)), None)


def _message(message: Fields) -> str:
    extras = {key: value for key, value in message.items() if not is_blank(value)}
    role = as_text(extras.pop("role", ""))
    texts = []
    calls = []
    for part in one_or_many(extras.pop("content", [])):
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict) and part.get("type") in _TEXT_PARTS:
            texts.append(as_text(part.get("text")))
        elif isinstance(part, dict) and part.get("type") == "tool_use":
            calls.append(part)
        else:
            extras.setdefault("content", []).append(part)
    for key in ("tool_calls", "function_call"):
        calls += one_or_many(extras.pop(key, []))
    lines = [f"[{role}]"]
    if extras:
        lines.append(_outline(extras))
    lines.append("\n".join(texts))
    for call in calls:
        lines += _call(call)
    return "\n".join(filter(None, lines))


def _call(call: Any) -> list[str]:
    if not isinstance(call, dict):
        return [f"[calls {as_text(call)}]"]
    body = call.get("function")
    if not isinstance(body, dict):
        body = {"name": body, **call}
    arguments = next((body[key] for key in ("arguments", "input", "args") if key in body), None)
    if arguments is None:
        others = {key: value for key, value in body.items() if key not in ("name", "id", "type", "function")}
        arguments = others or None
    heading = f"calls {as_text(body.get('name'))}"
    call_id = as_text(call.get("id"))
    if call_id:
        heading += f", id {call_id}"
    return [f"[{heading}]", _outline(arguments)]


def _outline(value: Any, indent: str = "") -> str:
    if isinstance(value, dict) and value:
        items = [(f"{key}:", item) for key, item in value.items()]
    elif isinstance(value, list) and value:
        items = [("-", item) for item in value]
    else:
        return as_text(value)
    lines = []
    for mark, item in items:
        if item is None:
            lines.append(f"{indent}{mark} null")
        elif isinstance(item, dict | list) and item:
            lines.append(f"{indent}{mark}\n{_outline(item, indent + '  ')}")
        else:
            lines.append(f"{indent}{mark} {as_text(item)}")
    return "\n".join(lines)
