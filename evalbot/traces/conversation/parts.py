"""The parts of a message: text, reasoning, calls, results and attachments, in each provider's spelling."""

import re
from dataclasses import dataclass
from typing import Any

from evalbot.traces.conversation.media import media_of
from evalbot.traces.conversation.model import Part, ToolCall, Turn, Unread
from evalbot.traces.fields import lookup, without
from evalbot.traces.trace import Fields
from evalbot.traces.values import (
    as_list,
    as_object,
    as_string,
    by_plain_key,
    filled,
    first,
    literal,
    one_or_many,
    plain,
    unpacked,
)


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


# Anything that a message can hold. A `Turn` here is a tool's result.
Piece = Part | Reasoning | ToolCall | Turn

_TEXT = ("text", "inputtext", "outputtext", "refusal", "summarytext", "textdelta", "userprompt")
_TEXT_KEYS = ("text", "content", "value", "refusal")
_REASONING = (
    *("thinking", "redactedthinking", "reasoning", "reasoningtext", "reasoningcontent"),
    *("textreasoningcontent", "thought", "thinkingblock"),
)
_CALL = ("toolcall", "tooluse", "functioncall", "toolcallchunk", "toolrequest")
_RESULT = (
    *("toolresult", "toolcallresponse", "toolcallresult", "toolreturn", "toolresponse", "retryprompt"),
    *("functionresponse", "functionresult", "functioncallresult", "calloutput", "codeexecutionresult"),
    "toolsearchoutput",
)
# Marks for a cache or a user interface, and lists of the tools on offer. Nobody said them.
_MARKERS = ("stepstart", "cachepoint", "thoughtsignature", "mcplisttools", "toolreference")
# Parts that only wrap text, and the paths to that text.
_BEDROCK_WRAPPERS = {"citationscontent": ["citationscontent.content"], "guardcontent": ["guardcontent"]}
_WRAPPERS = {
    "searchresult": ["title", "source", "content"],
    "sourceurl": ["title", "url"],
    **_BEDROCK_WRAPPERS,
}
# Gemini and Bedrock name a part by its one key: that of a call, that of a result, or one of these.
_NAMING_KEYS = ("text", "json", "reasoningcontent", "executablecode", "cachepoint", *_BEDROCK_WRAPPERS)
_BARE_CALLS = ({"id", "name", "arguments"}, {"id", "name", "args"})
_NAME_KEYS = ("name", "toolname", "functionname", "function", "tool")
_ID_KEYS = ("callid", "toolcallid", "tooluseid", "id")
_ARGUMENT_KEYS = (
    *("arguments", "args", "input", "parameters", "kwargs"),
    *("toolinput", "toolkwargs", "inputparameters", "servertoolcall"),
)
_RESULT_KEYS = ("output", "outputs", "result", "results", "response", "servertoolcallresponse")
_ABOUT_A_TEXT = {"id", "annotations", "cachecontrol", "citations", "logprobs", "meta", "provideroptions"}
_ABOUT_A_CALL = (
    *("type", "kind", "partkind", "status", "state", "index", "error", "errortext", "iserror", "tooltype"),
    *("cachecontrol", "thoughtsignature", "provideroptions", "providermetadata", "providerexecuted"),
    *("timestamp", *_ID_KEYS, *_NAME_KEYS),
)
_CONVERSATION_KEY = re.compile(r"role|parts|messages|choices|candidates|(tool|function).*|.*calls?")
_TOOL_NAME = re.compile(r"[\w.:/-]+")
# Calls in JSON that was cut short, or in an object that was printed in no syntax at all.
_BROKEN_CALLS = re.compile(
    r"""\s*(\[?\s*\{|\[?\w+[=(]).{0,2000}?"""
    r"""(type["']?\s*[:=]\s*["'](function|function_call|tool.call|tool_use)["']|"toolCallId"|tool_calls=\[[^\]])""",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(
    r"\s*(__REDACTED__|[\[<](redacted|masked|elided|hidden|scrubbed)\b[^\]>\n]{0,60}[\]>]"
    r"|redacted-by-litellm|\**REDACTED\**)\s*",
    re.IGNORECASE,
)
_LONGEST_PLACEHOLDER = 90


def pieces_of(content: Any) -> list[Piece]:
    """What a message's content holds, in order."""
    if isinstance(content, str):
        return _read_string(content)
    pieces = _read(content)
    is_unknown_object = isinstance(content, dict) and pieces == [Unread(content)]
    if is_unknown_object and not _kind(by_plain_key(content)) and not looks_like_conversation(content):
        # A tracer may store a structured reply as the object that it is.
        return [as_string(content)]
    return pieces


def _read(part: Any) -> list[Piece]:
    if isinstance(part, list):
        return [piece for each in part for piece in _read(each)]
    if not isinstance(part, dict):
        return _read_string(as_string(part))
    fields = by_plain_key(part)
    kind = _kind(fields)
    if not fields or kind in _MARKERS:
        return []
    if kind in _REASONING or (kind == "text" and fields.get("thought") is True):
        reasoning = _reasoning(fields)
        return [Reasoning(reasoning)] if reasoning else []
    if kind in _TEXT:
        return _read_text_part(part, fields)
    return _read_tool_part(part, fields, kind) or _read_other_part(part, fields, kind)


def _read_text_part(part: Fields, fields: Fields) -> list[Piece]:
    words = first(fields, *_TEXT_KEYS)
    words = first(as_object(words), "value", "text") or words
    is_under_unknown_key = len(fields) > 1 and fields.keys().isdisjoint(_TEXT_KEYS)
    if is_under_unknown_key or isinstance(words, dict):
        return [Unread(part)]
    return _read(words)


def _read_tool_part(part: Fields, fields: Fields, kind: str) -> list[Piece]:
    """A call or a result. Empty for any other part."""
    if kind.endswith(_RESULT):
        if isinstance(fields.get(kind), dict):
            fields = by_plain_key(fields[kind])
        return [_result(fields, kind)]
    if kind == "toolinvocation":
        return calls_of(fields.get(kind) or part)
    if kind.endswith(_CALL) or kind in ("function", "dynamictool", "mcpapprovalrequest"):
        return _call_with_result(part)
    label = as_string(fields.get("type"))
    if label.startswith("tool-") and "toolcallid" in fields:
        return _call_with_result(part, label.removeprefix("tool-"))
    if label.endswith("_call"):
        return _call_with_result(part, label.removesuffix("_call"))
    if kind == "executablecode":
        return [ToolCall("code_execution", fields.get(kind))]
    return []


def _read_other_part(part: Fields, fields: Fields, kind: str) -> list[Piece]:
    if kind == "json" and "json" in fields:
        return [as_string(fields["json"])]
    media = media_of(part)
    if media:
        return [media]
    if kind == "document" and lookup(fields, "source.type") in ("text", "content"):
        return _read(first(fields["source"], "data", "content"))
    wrapped = [lookup(fields, path) for path in _WRAPPERS.get(kind, ["messagecontent"])]
    if wrapped[-1] is None:
        return [Unread(part)]
    return _read(wrapped)


def _kind(fields: Fields) -> str:
    """A part's type in its plain spelling. Where it names none, its keys tell."""
    label = first(fields, "type", "partkind", "blocktype", "contenttype", "kind")
    if label:
        return plain(as_string(label).removeprefix("Microsoft.Extensions.AI."))  # .NET writes a full name.
    if fields.keys() >= {"toolcallid", "toolname"} or fields.keys() in _BARE_CALLS:
        return "toolcall"
    if fields.keys() >= {"callid", "content"}:
        return "toolresult"
    if "name" in by_plain_key(fields.get("function")):
        return "function"
    for key in fields:
        if key.endswith(_CALL + _RESULT) or key in _NAMING_KEYS:
            return key
    return "thoughtsignature" if "thoughtsignature" in fields else ""


def is_part(value: Any) -> bool:
    """Whether this can only be a part. A reply or a tool's data may be objects with a `type` too."""
    fields = by_plain_key(value)
    kind = _kind(fields)
    if kind in _TEXT:
        own_keys = fields.keys() - _ABOUT_A_TEXT
        return any(own_keys == {"type", key} for key in _TEXT_KEYS)
    if kind in _REASONING:
        return "type" in fields
    is_function = kind == "function" and "arguments" in by_plain_key(fields.get(kind)) | fields
    if is_function or kind.endswith(_CALL + _RESULT):
        return isinstance(fields.get(kind), dict) or any(key in fields for key in _ID_KEYS)
    return bool(fields) and media_of(value) is not None


def are_parts(items: list[Any]) -> bool:
    """Whether all are parts. Gemini's and Bedrock's text has no type, so it counts only beside others."""
    typed = [item for item in items if as_object(item).keys() != {"text"}]
    return bool(typed) and all(map(is_part, typed))


def looks_like_conversation(value: Any) -> bool:
    """Whether JSON in no known shape may hold messages or calls, rather than being a structured reply."""
    for key, item in as_object(value).items():
        may_speak = item and (isinstance(item, dict | list) or item in ("user", "assistant"))
        if may_speak and _CONVERSATION_KEY.fullmatch(plain(key)):
            return True
    return any(map(looks_like_conversation, as_object(value).values() or as_list(value)))


def text_part(text: str) -> Part:
    """The text itself, unless it is a placeholder for redacted text or an embedded file."""
    if len(text) < _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(text):
        return Unread(text)
    if text.startswith("data:"):
        return media_of(text) or text
    return text


def _read_string(text: str) -> list[Piece]:
    """Words, or parts that a logger wrote as JSON or as Python prints them, also below the words."""
    parts = _parts_in_string(text)
    if parts:
        return _read(parts)
    words = text
    while words.endswith(("}", ")")):
        above, _, last_line = words.rpartition("\n")
        on_last_line = _parts_in_string(last_line)
        if not on_last_line:
            break
        words = above.rstrip()
        parts = on_last_line + parts
    below = _read(parts)
    if not any(isinstance(piece, ToolCall) for piece in below):
        words = text
        below = []
    if not words:
        return below
    if _BROKEN_CALLS.match(words) and isinstance(literal(words), str):
        return [Unread({"type": "broken_json", "json": words}), *below]
    return [text_part(words), *below]


def _parts_in_string(text: str) -> list[Any]:
    """Empty unless all of the text is parts, or the assistant's message around them."""
    value = literal(text)
    if isinstance(value, str):
        return []
    fields = as_object(value)
    if fields.get("role") == "assistant" or fields.keys() - {"content"} == {"tool_calls"}:
        calls = as_list(fields.get("tool_calls"))
        parts = [*as_list(fields.get("content")), *calls]
        if parts and all(map(is_part, parts)):
            return [fields.get("content"), *calls]
    elif are_parts(one_or_many(value)):
        return one_or_many(value)
    return []


def _reasoning(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(_reasoning, value)))
    if not isinstance(value, dict):
        return as_string(value)
    fields = by_plain_key(value)
    keys = [*_REASONING, "text", "content", "summary", "summaries"]
    if fields.get("redacted"):
        keys = ["summary"]  # The rest is encrypted, and only the provider reads it.
    texts = (_reasoning(fields.get(key)) for key in keys if fields.get(key) is not True)
    return next(filter(None, texts), "")


def call_of(call: Any) -> ToolCall:
    """A call in any shape. Its name is blank if it has none."""
    if not isinstance(call, dict):
        return ToolCall(as_string(call), None)
    body = call
    fields = by_plain_key(call)
    for key in ("toolcall", "functioncall", "tooluse", "function", "custom"):
        inner = unpacked(fields.get(key))
        if isinstance(inner, dict):
            body = inner
            fields = without(fields, [key]) | by_plain_key(inner)
    name = first(fields, *_NAME_KEYS)
    if not isinstance(name, str):
        name = ""
    if fields.keys().isdisjoint(_ARGUMENT_KEYS):
        arguments = _remaining_values(body, _RESULT_KEYS)
    else:
        arguments = first(fields, *_ARGUMENT_KEYS)
    return ToolCall(name, arguments, as_string(first(fields, *_ID_KEYS)))


def calls_of(value: Any) -> list[Piece]:
    """What a key such as `tool_calls` holds."""
    pieces: list[Piece] = []
    for item in one_or_many(unpacked(value)):
        call = unpacked(item)
        if isinstance(call, dict):
            pieces += _call_with_result(call)
        elif isinstance(item, str) and _TOOL_NAME.fullmatch(item) and isinstance(text_part(item), str):
            pieces.append(ToolCall(item, None))
        elif item not in (None, ""):
            pieces.append(Unread({"tool_call": item}))
    return pieces


def _call_with_result(part: Fields, built_in: str = "") -> list[Piece]:
    """A call, and its result if the same part holds it. A provider's `built_in` tool has only a type."""
    call = call_of(part)
    call.name = call.name or built_in
    if not call.name or not isinstance(text_part(call.name), str):
        return [Unread(part)]
    fields = by_plain_key(part)
    result = first(fields, *_RESULT_KEYS)
    error = first(fields, "error", "errortext")
    if result is None and not error:
        return [call]
    if built_in == "image_generation" and isinstance(result, str):
        result = {"type": "image", "image": result}
    return [call, result_turn(result, call.id, error=error)]


def _remaining_values(body: Fields, ignored: tuple[str, ...]) -> Any:
    """The arguments or the result of a provider's built-in tool, which have no key of their own."""
    rest = filled({key: value for key, value in body.items() if plain(key) not in _ABOUT_A_CALL + ignored})
    if rest.keys() in ({"content"}, {"observation"}):
        return next(iter(rest.values()))
    return rest or None


def _result(fields: Fields, kind: str) -> Turn:
    keys = ("content", *_RESULT_KEYS)
    if fields.keys().isdisjoint(keys):
        result = _remaining_values(fields, (*_ARGUMENT_KEYS, "parts"))
    else:
        result = first(fields, *keys)
    error = fields.get("iserror") or fields.get("status") == "error" or kind == "retryprompt"
    turn = result_turn(result, first(fields, *_ID_KEYS), first(fields, "name", "toolname"), error)
    # Gemini attaches a result's images beside it.
    turn.parts += [piece for piece in _read(fields.get("parts")) if isinstance(piece, Part)]
    return turn


def result_turn(result: Any, call_id: Any = None, name: Any = None, error: Any = None) -> Turn:
    """What a tool returned, as a turn."""
    turn = Turn("tool", _result_parts(result), name=as_string(name), call_id=as_string(call_id))
    if error:
        turn.extras = {"error": as_object(error).get("message", error)}
    return turn


def _result_parts(result: Any) -> list[Part]:
    """A result is the tool's own data, unless all of it is parts."""
    is_wrapped = as_object(result).keys() == {"type", "value"}  # As Vercel does.
    if is_wrapped and plain(as_string(result["type"])).endswith(("text", "json", "content")):
        return _result_parts(result["value"])
    items = one_or_many(unpacked(result))
    # Bedrock's blocks have no type, and always stand in a list.
    are_blocks = items is result and all(as_object(item).keys() in ({"text"}, {"json"}) for item in items)
    if items and (are_blocks or are_parts(items)):
        pieces = _read(items)
        parts = [piece for piece in pieces if isinstance(piece, Part)]
        if len(parts) == len(pieces):
            return parts
    if any(map(media_of, as_list(result))):
        return [media_of(item) or part for item in result for part in _result_parts(item)]
    text = as_string(result)
    return [text_part(text)] if text else []
