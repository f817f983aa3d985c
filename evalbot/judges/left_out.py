"""The parts of a conversation that `leave_out` keeps from a judge. The model reads a mark in each place.

It works on the trace as it is stored, so all the rest reaches the model exactly as it would without it.
"""

from collections.abc import Callable, Collection
from typing import Any, get_args

from evalbot.core.errors import listed
from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import ConversationPart
from evalbot.llm.question import BYTES_A_TOKEN
from evalbot.traces.fields import from_cell, is_blank
from evalbot.traces.trace import Fields

CONVERSATION_PARTS: tuple[ConversationPart, ...] = get_args(ConversationPart)

_MARKS: dict[ConversationPart, str] = {
    "system": "[system prompt left out]",
    "reasoning": "[reasoning left out]",
    "tool_results": "[tool result left out]",
}
_BY_ROLE: dict[str, ConversationPart] = {
    "system": "system",
    "developer": "system",
    "tool": "tool_results",
    "function": "tool_results",
}
_BY_TYPE: dict[str, ConversationPart] = {
    "thinking": "reasoning",
    "redacted_thinking": "reasoning",
    "reasoning": "reasoning",
    "tool_result": "tool_results",
    "tool-result": "tool_results",
    "tool_call_response": "tool_results",
    "function_call_output": "tool_results",
}
_REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks")
# What says which call a result answers, and whether that call failed.
_LABELS = ("role", "type", "id", "name", "agent", "tool_call_id", "tool_use_id", "call_id", "is_error")


def without_parts(shown: Fields, leave_out: Collection[str]) -> Fields:
    """A copy of the fields with a mark in place of each part that `leave_out` names."""
    parts = [part for part in CONVERSATION_PARTS if part in leave_out]
    if not parts:
        return shown
    return {path: _field_without(value, parts) for path, value in shown.items()}


def with_savings(too_long: Failure, shown: Fields, size_of: Callable[[Fields], int]) -> Failure:
    """Adds the way on to a trace that is too long: the parts to leave out, and how much each would save."""
    size = size_of(shown)
    savings = {}
    for part in CONVERSATION_PARTS:
        saved = size - size_of(without_parts(shown, [part]))
        if saved > 0:
            tokens = saved // BYTES_A_TOKEN
            savings[part] = f"`{part}` would save {saved / size:.0%} (about {tokens:,} tokens)"
    if not savings:
        advice = "use a model that takes more, or give the judge fewer fields with `show`"
        return Failure(f"{too_long.cause}; {advice}", too_long.detail)
    advice = f"use a model that takes more, or add to the judge's `leave_out`: {listed(savings)}"
    # Reports count errors by their cause, so the figures of this one trace go in the detail.
    figures = f"Of this trace, leaving out {'; '.join(savings.values())}."
    return Failure(f"{too_long.cause}; {advice}", f"{figures} {too_long.detail or ''}".rstrip())


def _field_without(value: Any, parts: Collection[ConversationPart]) -> Any:
    """A spreadsheet holds a conversation as JSON in a cell."""
    is_in_cell = isinstance(value, str) and value.lstrip().startswith("[")
    whole = from_cell(value) if is_in_cell else value
    shortened = _without(whole, parts)
    if shortened == whole:
        return value
    return shortened


def _without(value: Any, parts: Collection[ConversationPart]) -> Any:
    if isinstance(value, list):
        return [_without(item, parts) for item in value]
    if not isinstance(value, dict):
        return value
    part = _BY_ROLE.get(str(value.get("role"))) or _BY_TYPE.get(str(value.get("type")))
    if part is not None and part in parts:
        labels = {key: value[key] for key in _LABELS if key in value}
        return labels | {"content": _MARKS[part]}
    shortened = {}
    for key, inner in value.items():
        part = _part_under(key, value)
        if part is not None and part in parts and not is_blank(inner):
            shortened[key] = _MARKS[part]
        elif key in ("messages", "content", "parts"):
            shortened[key] = _without(inner, parts)
        else:
            # A call's arguments are never searched, whatever they look like.
            shortened[key] = inner
    return shortened


def _part_under(key: str, holder: Fields) -> ConversationPart | None:
    """The part that a message or a request keeps under this key."""
    if key in _REASONING_KEYS and "role" in holder:
        return "reasoning"
    if key == "system" and "messages" in holder:
        return "system"
    return None
