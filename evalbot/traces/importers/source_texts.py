"""Finds the questions, replies, calls and results in any JSON, by its roles and the names of its keys.

This knows no format. It is a second reading of the source, against which each conversion is checked.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from evalbot.traces.conversation.messages import role_of
from evalbot.traces.conversation.parts import text_part
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_list, as_object, first, literal

# `text` is prose whose place in the conversation is unknown.
TextKind = Literal["question", "reply", "call", "result", "text"]
# `content` holds the words of whoever is speaking, and `ignored` holds nothing that was said.
_Meaning = TextKind | Literal["content", "ignored", "other"]
JsonPath = tuple[str | int, ...]

_KINDS_BY_ROLE: dict[str, _Meaning] = {
    "user": "question",
    "assistant": "reply",
    "tool": "result",
    "call": "call",
    "system": "ignored",
    "developer": "ignored",
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_QUESTION_WORDS = {"input", "inputs", "prompt", "question", "query", "request", "user", "human", "customer"}
_REPLY_WORDS = {"output", "outputs", "response", "answer", "completion", "reply", "sampled", "prediction"}
_REPLY_WORDS |= {"assistant", "bot", "agent", "result", "generation"}
_TOOL_WORDS = {"tool", "function"}
_CALL_WORDS = {"call", "calls", "called", "use", "uses", "invocation", "request"}
_RESULT_WORDS = {"result", "results", "output", "outputs", "response", "responses", "return"}
_CONTENT_WORDS = {"text", "content", "contents", "value", "message", "messages", "parts", "body", "delta"}
_CONTENT_WORDS |= {"said", "utterance"}
_MESSAGE_WORDS = _CONTENT_WORDS | {"msg", "turn", "input", "prompt", "query", "question", "event", "on"}
_MESSAGE_WORDS |= {"reply", "response", "output", "answer", "final", "chunk", "sent", "received", "done"}
_MESSAGE_WORDS |= {"start", "started", "end", "completed", "submit", "submitted", "chat"}
# Settings, graders' work, references, reasoning, files and what a tracer notes.
_IGNORED_WORDS = frozenset(
    {"id", "ids", "uuid", "type", "role", "name", "status", "version", "url", "uri", "path", "format", "mime"}
    | {"usage", "tokens", "token", "cost", "time", "timestamp", "headers", "logprobs", "signature", "reason"}
    | {"metadata", "meta", "config", "options", "settings", "parameters", "params", "schema", "template"}
    | {"tools", "functions", "definitions", "description", "system", "instruction", "instructions", "model"}
    | {"expected", "reference", "ideal", "gold", "ground", "target", "example", "examples", "shots"}
    | {"score", "scores", "grading", "metrics", "feedback", "evaluation", "label", "labels", "note", "notes"}
    | {"reasoning", "thinking", "thought", "thoughts", "summary", "annotations", "citations", "artifact"}
    | {"image", "images", "audio", "video", "file", "document", "documents", "blob", "inline", "media"}
    | {"error", "exception", "args", "arguments", "http", "db", "code", "resource", "context", "filter"}
)
_SPEAKER_KEYS = ("role", "from", "speaker", "sender")
_TYPE_KEYS = ("type", "part_kind", "block_type", "kind", "event", "event_type")
_SELF_DESCRIBING_KEYS = frozenset({"thought", *_SPEAKER_KEYS, *_TYPE_KEYS})
_MAY_HOLD_TEXT = (str, dict, list)
_ALTERNATIVES = ("choices", "candidates", "generations")


class SourceText(NamedTuple):
    """Something that the source holds as a part of a conversation."""

    kind: TextKind
    text: str
    """For a call, the tool's name."""
    path: JsonPath
    has_role: bool = False
    """Whether the source names the speaker. If not, only the name of a key suggests the kind."""


def texts_in(value: Any, kind: TextKind | None = None, path: JsonPath = ()) -> list[SourceText]:
    """The texts in a value, in order. `kind` is what the value is known to hold, such as a `reply`."""
    found: list[SourceText] = []
    _collect(found, value, kind, path, has_role=False, is_content=kind is not None)
    return found


def _collect(
    found: list[SourceText],
    value: Any,
    kind: TextKind | None,
    path: JsonPath,
    has_role: bool,
    is_content: bool,
) -> None:
    """`is_content` is whether text here was said, as opposed to being some property of what was said."""
    if isinstance(value, str):
        value = literal(value)
    if isinstance(value, dict):
        _collect_from_object(found, value, kind, path, has_role)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _collect(found, item, kind, (*path, index), has_role, is_content)
    elif kind and is_content and kind != "call" and _is_words(value):
        found.append(SourceText(kind, value, path, has_role))


def _is_words(value: Any) -> bool:
    """False for blank text, an embedded file and a placeholder for redacted text."""
    return isinstance(value, str) and bool(value.strip()) and isinstance(text_part(value), str)


def _collect_from_object(
    found: list[SourceText], fields: Fields, kind: TextKind | None, path: JsonPath, has_role: bool
) -> None:
    stated = _stated_meaning(fields)
    if stated == "ignored":
        return
    if stated == "call" or kind == "call":
        name = first(as_object(fields.get("function")) or fields, "name", "toolName", "tool_name")
        if isinstance(name, str):
            found.append(SourceText("call", name, path, has_role=True))
        return
    is_message = False
    if stated in ("question", "reply", "result"):
        is_message = True
        kind = stated
        has_role = True
    for key, value in fields.items():
        meaning = meaning_of(key)
        if meaning == "ignored" or not value or not isinstance(value, _MAY_HOLD_TEXT):
            continue
        if key in _ALTERNATIVES and isinstance(value, list):
            value = _first_choices(value)
        inside = (*path, key)
        if meaning in ("call", "result") or (meaning in ("question", "reply") and not has_role):
            _collect(found, value, meaning, inside, has_role, is_content=True)
        else:
            is_content = meaning != "other" or (is_message and is_prose(value))
            _collect(found, value, kind, inside, has_role, is_content)


def _first_choices(choices: list[Any]) -> list[Any]:
    """The first of several alternatives. LangChain has a list of them for each prompt."""
    if isinstance(choices[0], list):
        return [as_list(each)[:1] for each in choices]
    return choices[:1]


def _stated_meaning(fields: Fields) -> _Meaning:
    """What an object says that it is, by its role or its type."""
    if _SELF_DESCRIBING_KEYS.isdisjoint(fields):
        return "other"
    if fields.get("thought") is True:
        return "ignored"
    speaker = first(fields, *_SPEAKER_KEYS)
    role = isinstance(speaker, str) and role_of(speaker)
    if role:
        return _KINDS_BY_ROLE[role]
    label = first(fields, *_TYPE_KEYS)
    if isinstance(label, str):
        return meaning_of_type(label)
    return "other"


@lru_cache(maxsize=4096)
def words_in(name: str) -> tuple[str, ...]:
    """The words of a name such as `toolCall`, `tool_call` or `tool.call`, in lower case."""
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=4096)
def meaning_of(key: str) -> _Meaning:
    """What a key's name says about its value. The last word that is not one like `text` decides."""
    words = words_in(str(key))
    if not _IGNORED_WORDS.isdisjoint(words):
        return "ignored"
    telling = [word for word in words if word not in _CONTENT_WORDS]
    if not telling:
        return "content" if words else "other"
    last = telling[-1]
    if not _TOOL_WORDS.isdisjoint(words) or "call" in words:
        if last in _RESULT_WORDS:
            return "result"
        return "call" if last in _CALL_WORDS else "ignored"
    is_only_a_speaker = last in ("user", "customer", "agent") and len(telling) == len(words)
    if is_only_a_speaker:
        return "other"  # Such a key mostly holds a name.
    if last in _QUESTION_WORDS:
        return "question"
    return "reply" if last in _REPLY_WORDS else "other"


@lru_cache(maxsize=4096)
def meaning_of_type(label: str) -> _Meaning:
    """What a type such as `tool_result` or `user_message` says about the object that has it."""
    words = words_in(label)
    if not _IGNORED_WORDS.isdisjoint(set(words) - {"model", "code"}):
        return "ignored"
    if not _TOOL_WORDS.isdisjoint(words) or "call" in words:
        return "result" if words[-1] in _RESULT_WORDS else "call"
    # An `ai_title` or an `agent_listing` is no reply.
    speakers = [role_of(word) for word in words if word not in _MESSAGE_WORDS]
    if speakers in (["user"], ["assistant"]):
        return _KINDS_BY_ROLE[speakers[0] or ""]
    return "other"


def is_prose(value: Any) -> bool:
    """Whether it is text of several words, as an id, a date or a category is not."""
    return isinstance(value, str) and " " in value.strip() and not value[:4].isdecimal()


def prose_in(value: Any, path: JsonPath = ()) -> Iterator[SourceText]:
    """All prose in a value, whatever its key, unless that key is known to hold something else."""
    value = literal(value)
    if isinstance(value, dict):
        for key, item in value.items():
            if meaning_of(str(key)) != "ignored":
                yield from prose_in(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from prose_in(item, (*path, index))
    elif is_prose(value):
        yield SourceText("text", value, path)


def path_text(path: JsonPath, *, with_indexes: bool = True) -> str:
    """A path in JMESPath, as `--map` takes it. Without indexes, it stands for every item of a list."""
    text = ""
    for step in path:
        if isinstance(step, int):
            text += f"[{step}]" if with_indexes else "[]"
        elif _IDENTIFIER.fullmatch(step):
            text += f".{step}"
        else:
            text += "." + json.dumps(step[:80], ensure_ascii=False)
    return text.removeprefix(".")
