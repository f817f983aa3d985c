"""Tells whether a product's conversation broke off.

A judge finds no fault in a reply that was never given, so such a trace must not reach one.
"""

import re
from dataclasses import dataclass
from typing import Any

from evalbot.core.verdicts import Unfinished
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.fields import is_blank
from evalbot.traces.trace import Fields, Trace
from evalbot.traces.values import as_string, plain

NO_REPLY = Unfinished("the product never replied")
EMPTY_REPLY = Unfinished("the product's last turn is empty")
STATED_ERROR = "the trace reports an error"

_NOT_THE_PRODUCT = ("system", "developer", "user", "customer", "tool")
_REPLY_NAME = re.compile(r"(output|answer|response|reply|completion|generation|prediction)s?(text)?$")
_REFERENCE_NAME = re.compile("expected|reference|ideal|gold|correct|target")
# What a table's `error` column holds where there was none.
_NO_ERROR = ("", "0", "false", "no", "none", "null", "nan", "n/a", "-", "[]", "{}")


@dataclass(slots=True)
class CrashedTrace(Trace):
    """A run of the product that crashed or timed out."""

    cause: str = "the product crashed"
    """In evalbot's words, so that every report may show it."""
    stderr: str | None = None


def why_unfinished(trace: Trace) -> Unfinished | None:
    """Why the conversation is unfinished, or None if it is whole.

    It may rightly end on a tool call, on a tool's result or on the user's goodbye.
    """
    if isinstance(trace, CrashedTrace):
        return Unfinished(trace.cause, trace.stderr)
    fields = trace.fields
    error = _stated_error(fields)
    if as_string(fields.get("unfinished")).casefold() == "true":
        return Unfinished(STATED_ERROR, error)
    if _ends_on_plain_words(fields):
        return None
    turns = _turns(fields)
    if error and not _ends_on_reply(fields, turns):
        return Unfinished(STATED_ERROR, error)
    if not is_blank(fields.get("tool_calls")):
        return None
    replies = _replies(turns)
    if replies:
        # `messages` may be the history, with the last reply meant for `output`.
        lacks_output = "output" in fields and turns[-1].role == "user"
        if lacks_output or _is_empty(replies[-1]):
            return EMPTY_REPLY
        return None
    if not turns and _has_reply_elsewhere(fields):
        return None
    if isinstance(fields.get("output"), str):
        return EMPTY_REPLY
    has_place_for_reply = "output" in fields or "messages" in fields
    is_unreadable = not turns and not is_blank(fields.get("messages"))
    if has_place_for_reply and not is_unreadable:
        return NO_REPLY
    return None


def final_calls(trace: Trace) -> set[str]:
    """The tools that the conversation's last turn calls. No result came back from them."""
    if _ends_on_plain_words(trace.fields):
        return set()
    turns = _turns(trace.fields)
    return {call.name for call in turns[-1].calls} if turns else set()


def answered_calls(trace: Trace) -> set[str]:
    """The tools whose calls the conversation went on from."""
    return {call.name for turn in _turns(trace.fields)[:-1] for call in turn.calls}


def is_reply_name(field: str) -> bool:
    """Whether a field is named like the product's reply, as `actualOutput` is and `expectedOutput` is not."""
    name = plain(field)
    return bool(_REPLY_NAME.search(name)) and not _REFERENCE_NAME.search(name)


def _stated_error(fields: Fields) -> str | None:
    error = as_string(fields.get("error")).strip()
    if error.casefold() in _NO_ERROR:
        return None
    return error


def _ends_on_plain_words(fields: Fields) -> bool:
    """A quick test that settles nearly every trace, since reading a whole conversation is slow."""
    output = fields.get("output")
    if not is_blank(output):
        return _is_plain_words(output)
    messages = fields.get("messages")
    if not isinstance(messages, list) or not messages or not isinstance(messages[-1], dict):
        return False
    last = messages[-1]
    return (
        last.keys() == {"role", "content"}
        and last["role"] == "assistant"
        and _is_plain_words(last["content"])
    )


def _is_plain_words(value: Any) -> bool:
    """Text that opens with a bracket may be messages or parts, stored as JSON."""
    return isinstance(value, str) and value.lstrip()[:1] not in ("", "[", "{")


def _turns(fields: Fields) -> list[Turn]:
    """The turns in `messages`, followed by what `output` holds."""
    turns = as_turns(fields.get("messages")) or []
    output = fields.get("output")
    if output is None or (isinstance(output, str) and is_blank(output)):
        return turns
    replies = as_turns(output) or []
    if any(turn.role == "assistant" for turn in replies):
        return turns + replies
    # The product's own data is a reply too, even an empty list of search results.
    return [*turns, Turn("assistant", [as_string(output)])]


def _replies(turns: list[Turn]) -> list[Turn]:
    """The product's turns after the user's first. A greeting that comes before it answers nothing."""
    roles = [turn.role for turn in turns]
    start = roles.index("user") if "user" in roles else 0
    return [turn for turn in turns[start:] if turn.role not in _NOT_THE_PRODUCT]


def _ends_on_reply(fields: Fields, turns: list[Turn]) -> bool:
    if not turns:
        return _has_reply_elsewhere(fields)
    last = turns[-1]
    return last.role not in _NOT_THE_PRODUCT and not last.calls and not _is_empty(last)


def _has_reply_elsewhere(fields: Fields) -> bool:
    """Whether a field such as `answer` holds words. A judge's config may name it."""
    texts = [value for name, value in fields.items() if isinstance(value, str) and is_reply_name(name)]
    return not all(map(is_blank, texts))


def _is_empty(turn: Turn) -> bool:
    return not (turn.text.strip() or turn.calls or turn.media or turn.unread)
