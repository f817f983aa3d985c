"""A field's value as plain text. Strings are never quoted or escaped, so they reach a reader unchanged.

The model reads this layout, so it is part of record format 1 and never changes. That is why it does not use
`conversation`, which learns new shapes: what it does not know as text or a call, it lays out key by key.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from evalbot.traces.fields import as_text, from_cell, is_blank
from evalbot.traces.trace import Fields
from evalbot.traces.values import objects

_TEXT_PARTS = ("text", "input_text", "output_text")
_NO_WORDS = ("type", "id", "index", "state", "cache_control", "providerOptions", "providerMetadata")


def transcript(value: Any) -> str:
    messages = _listed(value)
    if isinstance(messages, list) and messages and all(isinstance(m, dict) and "role" in m for m in messages):
        return "\n\n".join(map(_message, messages))
    return _outline(value)


def omits_text(messages: Any) -> bool:
    """Whether a text part has its words under another key than `text`, which this layout cannot show."""
    return any(map(_omitted_key, _parts(_listed(messages))))


def with_omitted_text(messages: Any) -> tuple[Any, list[str]]:
    """A copy in which such words stand under `text`, and those words."""
    mended, words = deepcopy(_listed(messages)), []
    for part in _parts(mended):
        if key := _omitted_key(part):
            part["text"] = part.pop(key)
            words.append(as_text(part["text"]))
    return mended if words else messages, words


def _listed(value: Any) -> Any:
    return from_cell(value) if isinstance(value, str) and value.lstrip().startswith("[") else value


def _parts(messages: Any) -> Iterator[Fields]:
    return (
        part for message in objects(messages) if "role" in message for part in objects(message.get("content"))
    )


def _omitted_key(part: Fields) -> str | None:
    if part.get("type") not in _TEXT_PARTS or not is_blank(part.get("text")):
        return None
    return next((key for key, value in part.items() if key not in _NO_WORDS and not is_blank(value)), None)


def _message(message: Fields) -> str:
    extras = {key: value for key, value in message.items() if not is_blank(value)}
    role, content = as_text(extras.pop("role", "")), extras.pop("content", [])
    texts, calls = [], []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict) and part.get("type") in _TEXT_PARTS:
            texts.append(as_text(part.get("text")))
        elif isinstance(part, dict) and part.get("type") == "tool_use":
            calls.append(part)
        else:
            extras.setdefault("content", []).append(part)
    for key in ("tool_calls", "function_call"):
        listed = extras.pop(key, [])
        calls += listed if isinstance(listed, list) else [listed]
    lines = [f"[{role}]", _outline(extras) if extras else "", "\n".join(texts)]
    return "\n".join(filter(None, [*lines, *(line for call in calls for line in _call(call))]))


def _call(call: Any) -> list[str]:
    if not isinstance(call, dict):
        return [f"[calls {as_text(call)}]"]
    function, call_id = call.get("function"), as_text(call.get("id"))
    body = function if isinstance(function, dict) else {"name": function, **call}
    arguments = next((body[key] for key in ("arguments", "input", "args") if key in body), None)
    if arguments is None:
        arguments = {k: v for k, v in body.items() if k not in ("name", "id", "type", "function")} or None
    return [f"[calls {as_text(body.get('name'))}{f', id {call_id}' if call_id else ''}]", _outline(arguments)]


def _outline(value: Any, indent: str = "") -> str:
    if isinstance(value, dict) and value:
        items = [(f"{key}:", item) for key, item in value.items()]
    elif isinstance(value, list) and value:
        items = [("-", item) for item in value]
    else:
        return as_text(value)
    return "\n".join(
        f"{indent}{mark}\n{_outline(item, indent + '  ')}"
        if isinstance(item, dict | list) and item
        else f"{indent}{mark} {'null' if item is None else as_text(item)}"
        for mark, item in items
    )
