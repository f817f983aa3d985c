"""What one line of a log of events says. Agents such as Claude Code and Codex write such logs."""

from collections.abc import Iterator
from typing import NamedTuple

from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.messages import grouped, is_responses_item, role_of, turns_of
from evalbot.traces.conversation.parts import pieces_of
from evalbot.traces.fields import without
from evalbot.traces.importers.source_texts import JsonPath, meaning_of_type, words_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_string, first, object_in, plain

TYPE_KEYS = ("type", "event", "event_type", "eventType", "kind", "record_type")
SPEAKER_KEYS = ("role", "Role", "ROLE", "from", "speaker", "Speaker", "sender", "author")
# In the order in which they count.
_SESSION_KEYS = (
    "conversationid",
    "sessionid",
    "threadid",
    "traceid",
    "chatid",
    "dialogueid",
    "dialogid",
    "session",
)
_WRAPPERS = ("payload", "message", "data", "item", "event", "msg")
_DEEPEST_WRAPPER = 3
_CONTENT_KEYS = ("content", "text", "message", "value")
# A line with such a type holds a piece of what a later line has in full.
_PARTIAL_WORDS = {"delta", "chunk", "partial", "start", "started", "begin", "updated", "stream"}
_ROLES_BY_MEANING = {"question": "user", "reply": "assistant", "result": "tool"}


class Line(NamedTuple):
    turns: list[Turn]
    path: JsonPath = ()
    """To the object that the turns came from."""
    is_message: bool = False
    """Whether that object is a message. If not, only its type told the speaker, and it may be an echo."""


def read_line(fields: Fields) -> Line:
    layers = list(layers_of(fields))
    for path, layer in layers:
        turns = _message_turns(layer)
        if turns is not None:
            return Line(turns, path, is_message=True)
    if any(_PARTIAL_WORDS.intersection(words_in(type_of(layer))) for _, layer in layers):
        return Line([])
    label = ""
    for path, layer in layers:
        label = type_of(layer) or label
        turns = _typed_turns(layer, label)
        if turns:
            return Line(turns, path)
    return Line([])


def layers_of(fields: Fields, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Fields]]:
    """The line, and each object inside it that may be the event itself."""
    yield path, fields
    if len(path) < _DEEPEST_WRAPPER:
        for key in _WRAPPERS:
            if isinstance(fields.get(key), dict):
                yield from layers_of(fields[key], (*path, key))


def type_of(fields: Fields) -> str:
    for key in TYPE_KEYS:
        label = fields.get(key)
        if isinstance(label, str):
            return label
    return ""


def role_named_by(label: str) -> str:
    """The role that a speaker's name or a type such as `user_prompt` stands for, or else that text."""
    return role_of(label) or _ROLES_BY_MEANING.get(meaning_of_type(label), label)


def session_in(fields: Fields) -> str:
    """The id of the conversation that a line names. Blank if it names none."""
    return as_string(fields.get(session_key(fields))).strip()


def session_key(fields: Fields) -> str:
    by_plain = {
        plain(key).replace(" ", ""): key for key, value in fields.items() if isinstance(value, str | int)
    }
    return as_string(first(by_plain, *_SESSION_KEYS))


def _message_turns(layer: Fields) -> list[Turn] | None:
    if layer.keys().isdisjoint((*SPEAKER_KEYS, "lc", "parts")) and not is_responses_item(layer):
        return None
    message = without(layer, [session_key(layer)])
    inner = layer.get("message")
    if isinstance(inner, dict) and "role" in layer and "content" not in layer:
        message = {"role": layer["role"]} | inner
    return turns_of(message)


def _typed_turns(layer: Fields, label: str) -> list[Turn]:
    if role_of(label) and "content" in layer and label == layer.get("type"):
        return turns_of(without(layer, [session_key(layer)])) or []
    meaning = meaning_of_type(label)
    content = first(layer, *_CONTENT_KEYS)
    if meaning in ("question", "reply") and isinstance(content, str | list):
        return grouped(_ROLES_BY_MEANING[meaning], pieces_of(content))
    has_wrapper = any(isinstance(layer.get(key), dict) for key in _WRAPPERS)
    is_call = meaning == "call" and words_in(label)[-1] in ("call", "use", "request", "invocation")
    if has_wrapper or not (is_call or meaning == "result"):
        return []
    part = without(layer, [*TYPE_KEYS, session_key(layer)]) | object_in(layer.get("function"))
    return grouped("assistant", pieces_of([part | {"type": "tool_call" if is_call else "tool_result"}]))
