"""A field's value as plain text. Strings are never quoted or escaped, so they reach a reader unchanged.

The model reads this layout, so it is part of record format 1.
"""

from typing import Any

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.fields import as_text


def transcript(value: Any) -> str:
    turns = as_turns(value)
    return _outline(value) if turns is None else "\n\n".join(map(_turn, turns))


def _turn(turn: Turn) -> str:
    lines = [f"[{turn.role}]", _outline(turn.extras) if turn.extras else "", turn.text]
    for call in turn.calls:
        lines += [f"[calls {call.name}{f', id {call.id}' if call.id else ''}]", _outline(call.arguments)]
    return "\n".join(filter(None, lines))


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
