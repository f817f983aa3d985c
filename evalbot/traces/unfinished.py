"""Tells whether a product's conversation broke off.

A judge finds no fault in a reply that was never given, so such a trace must not reach one.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import isnan
from typing import Any

from evalbot.core.verdicts import Unfinished
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.errors import error_in, provider_error_in
from evalbot.traces.conversation.payloads import logged_turns
from evalbot.traces.fields import is_blank
from evalbot.traces.trace import Fields, Trace
from evalbot.traces.values import as_object, as_string, one_or_many, plain, unpacked

NO_REPLY = Unfinished("the product never replied")
EMPTY_REPLY = Unfinished("the product's last turn is empty")
STATED_ERROR = "the trace reports an error"
ONLY_AN_ERROR = "the product's reply holds nothing but an error"
ONLY_EMPTY_VALUES = "the product's reply is an object with nothing in it"

_NOT_THE_PRODUCT = ("system", "developer", "user", "customer", "tool")
_REPLY_NAME = re.compile(r"(output|answer|response|reply|completion|generation|prediction)s?(text)?$")
_REFERENCE_NAME = re.compile("expected|reference|ideal|gold|correct|target")
# What a table's `error` column holds where there was none.
_NO_ERROR = ("", "0", "false", "no", "none", "null", "nan", "n/a", "-", "[]", "{}")
_VISIBLE = re.compile(r"[^\s\0\u200b-\u200f\u2060\ufeff]")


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
    if as_string(fields.get("unfinished")).casefold() == "true":
        return Unfinished(STATED_ERROR, _stated_error(fields))
    if ends_on_plain_words(fields):
        return None
    for reply in _named_replies(fields):
        error_body = provider_error_in(reply)
        if error_body:
            return Unfinished(STATED_ERROR, error_body)
    turns = conversation_of(fields)
    error = _stated_error(fields)
    if error and not _ends_on_reply(fields, turns):
        return Unfinished(STATED_ERROR, error)
    if lists_calls(fields):
        return None
    return _why_no_reply(fields, turns)


def why_doubtful(trace: Trace) -> Unfinished | None:
    """Why a structured reply looks like a fault, such as `{"error": "timeout"}` or `{"answer": ""}`.

    Some products rightly answer so, and only their golden traces can show that.
    """
    fields = trace.fields
    reply = unpacked(fields["output"] if "output" in fields else _last_reply(fields))
    if not isinstance(reply, dict):
        return None
    error = error_in(reply)
    if error:
        return Unfinished(ONLY_AN_ERROR, error)
    if reply.get("choices") == []:
        return Unfinished(ONLY_EMPTY_VALUES)
    has_place_for_words = not reply or any(map(is_reply_name, reply))
    if has_place_for_words and all(map(_is_nothing, reply.values())):
        return Unfinished(ONLY_EMPTY_VALUES)
    return None


def has_only_the_question(trace: Trace) -> bool:
    """Whether the trace has an `input`, and no field for a reply. JavaScript drops an undefined one."""
    fields = trace.fields
    if "output" in fields or "messages" in fields or "input" not in fields:
        return False
    return not lists_calls(fields) and not _named_replies(fields)


@lru_cache(maxsize=1024)
def is_reply_name(field: str) -> bool:
    """Whether a field is named like the product's reply, as `actualOutput` is and `expectedOutput` is not."""
    name = plain(field)
    return bool(_REPLY_NAME.search(name)) and not _REFERENCE_NAME.search(name)


def ends_on_plain_words(fields: Fields) -> bool:
    """A quick test that settles nearly every trace, since reading a whole conversation is slow."""
    return _is_plain_words(_last_reply(fields))


def _last_reply(fields: Fields) -> Any:
    """The `output`, or else the content of a last message that is the assistant's and has nothing more."""
    output = fields.get("output")
    if not is_blank(output):
        return output
    messages = fields.get("messages")
    if not isinstance(messages, list) or not messages or not isinstance(messages[-1], dict):
        return output
    last = messages[-1]
    if last.keys() == {"role", "content"} and last["role"] == "assistant":
        return last["content"]
    return output


def conversation_of(fields: Fields) -> list[Turn]:
    """The turns in `messages`, followed by what `output` holds."""
    turns = as_turns(fields.get("messages")) or chat_in_input(fields)
    output = fields.get("output")
    if _is_nothing(output):
        return turns
    return turns + _output_turns(output)


def lists_calls(fields: Fields) -> bool:
    """Whether the trace lists calls in a field of their own."""
    return not is_blank(unpacked(fields.get("tool_calls")))


def _output_turns(output: Any) -> list[Turn]:
    turns = as_turns(output)
    if turns:
        return turns
    items = [as_object(item) for item in one_or_many(unpacked(output))]
    if items and all(item.get("role") == "assistant" or item.get("type") == "text" for item in items):
        return logged_turns(output, "assistant") or [Turn("assistant")]
    # The product's own data is a reply too, even an empty list of search results.
    return [Turn("assistant", [as_string(output)])]


def _why_no_reply(fields: Fields, turns: list[Turn]) -> Unfinished | None:
    replies = _replies(turns)
    if replies:
        # `messages` may be the history, with the last reply meant for `output`.
        lacks_output = "output" in fields and _is_nothing(fields["output"]) and turns[-1].role == "user"
        if lacks_output or _is_empty(replies[-1]):
            return EMPTY_REPLY
        return None
    if not turns and _has_reply_elsewhere(fields):
        return None
    named = _named_replies(fields)
    if not turns and any(isinstance(reply, str) for reply in named):
        return EMPTY_REPLY
    is_unreadable = not turns and not is_blank(fields.get("messages"))
    has_place_for_reply = "output" in fields or "messages" in fields or any(map(_is_nothing, named))
    if has_place_for_reply and not is_unreadable:
        return NO_REPLY
    return None


def _stated_error(fields: Fields) -> str | None:
    error = as_string(fields.get("error")).strip()
    if error.casefold() in _NO_ERROR:
        return None
    return error


def _is_plain_words(value: Any) -> bool:
    """Text that opens with a bracket may be messages or parts, stored as JSON."""
    if not isinstance(value, str):
        return False
    first = _VISIBLE.search(value)
    return first is not None and first[0] not in "[{"


def _is_nothing(value: Any) -> bool:
    """Whether it is null, text that shows nothing, or the NaN that pandas has for an empty cell."""
    if isinstance(value, str):
        return not _VISIBLE.search(value)
    return value is None or (isinstance(value, float) and isnan(value))


def chat_in_input(fields: Fields) -> list[Turn]:
    """A whole conversation, which a tracer may export as the `input` of a row with a blank `output`."""
    if "output" not in fields or not is_blank(fields["output"]):
        return []
    turns = as_turns(fields.get("input")) or []
    if turns and turns[-1].role == "assistant":
        return turns
    return []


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


def _named_replies(fields: Fields) -> list[Any]:
    """The values of `output`, and of fields such as `answer`, which a judge's config may name."""
    return [value for name, value in fields.items() if is_reply_name(name)]


def _has_reply_elsewhere(fields: Fields) -> bool:
    """Whether one of those fields holds words. A number or a flag there is only about the reply."""
    return any(isinstance(reply, str) and not _is_nothing(reply) for reply in _named_replies(fields))


def _is_empty(turn: Turn) -> bool:
    return _is_nothing(turn.text) and not (turn.calls or turn.media or turn.unread)
