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


# A `Turn` here is a tool's result.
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
)
# Marks for a cache or a user interface, and lists of the tools on offer. Nobody said them.
_SILENT = ("stepstart", "cachepoint", "thoughtsignature", "mcplisttools", "toolreference")
# Parts that only put a frame around text, and where that text is.
_BEDROCK_FRAMES = {"citationscontent": ["citationscontent.content"], "guardcontent": ["guardcontent"]}
_FRAMES = {"searchresult": ["title", "source", "content"], "sourceurl": ["title", "url"], **_BEDROCK_FRAMES}
# Gemini and Bedrock name a part by its one key: that of a call, that of a result, or one of these.
_KEYED = ("text", "json", "reasoningcontent", "executablecode", "cachepoint", *_BEDROCK_FRAMES)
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


def pieces_of(content: Any) -> list[Piece]:
    pieces = _read(content)
    if isinstance(content, dict) and pieces == [Unread(content)] and not _kind(by_plain_key(content)):
        # A tracer may store a structured reply as the object that it is.
        return pieces if looks_like_conversation(content) else [as_string(content)]
    return pieces


def _read(part: Any) -> list[Piece]:
    if isinstance(part, list):
        return [piece for each in part for piece in _read(each)]
    if not isinstance(part, dict):
        return _in_text(as_string(part))
    kind = _kind(fields := by_plain_key(part))
    if not fields or kind in _SILENT:
        return []
    if kind in _REASONING or (kind == "text" and fields.get("thought") is True):
        return [Reasoning(text)] if (text := _reasoning(fields)) else []
    if kind in _TEXT:
        words = first(fields, *_TEXT_KEYS)
        words = first(as_object(words), "value", "text") or words
        is_elsewhere = words is None and len(fields) > 1 and fields.keys().isdisjoint(_TEXT_KEYS)
        return [Unread(part)] if is_elsewhere or isinstance(words, dict) else _read(words)
    if kind.endswith(_RESULT):
        return [_result(by_plain_key(fields[kind]) if isinstance(fields.get(kind), dict) else fields, kind)]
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
    if kind == "json" and "json" in fields:
        return [as_string(fields["json"])]
    if media := media_of(part):
        return [media]
    if kind == "document" and lookup(fields, "source.type") in ("text", "content"):
        return _read(first(fields["source"], "data", "content"))
    framed = [lookup(fields, path) for path in _FRAMES.get(kind, ["messagecontent"])]
    return [Unread(part)] if framed[-1] is None else _read(framed)


def _kind(fields: Fields) -> str:
    if label := first(fields, "type", "partkind", "blocktype", "contenttype", "kind"):
        return plain(as_string(label).removeprefix("Microsoft.Extensions.AI."))  # .NET writes a full name.
    if fields.keys() >= {"toolcallid", "toolname"} or fields.keys() in _BARE_CALLS:
        return "toolcall"
    if fields.keys() >= {"callid", "content"}:
        return "toolresult"
    if "name" in by_plain_key(fields.get("function")):
        return "function"
    named = (key for key in fields if key.endswith(_CALL + _RESULT) or key in _KEYED)
    return next(named, "thoughtsignature" if "thoughtsignature" in fields else "")


def is_part(value: Any) -> bool:
    """Whether this can only be a part. A reply or a tool's data may be objects with a `type` too."""
    kind = _kind(fields := by_plain_key(value))
    if kind in _TEXT:
        return any(fields.keys() - _ABOUT_A_TEXT == {"type", key} for key in _TEXT_KEYS)
    if kind in _REASONING:
        return "type" in fields
    is_function = kind == "function" and "arguments" in by_plain_key(fields.get(kind)) | fields
    if is_function or kind.endswith(_CALL + _RESULT):
        return isinstance(fields.get(kind), dict) or any(key in fields for key in _ID_KEYS)
    return bool(fields) and media_of(value) is not None


def are_parts(items: list[Any]) -> bool:
    """Gemini's and Bedrock's text has no type, so it counts as a part only beside others."""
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
    if len(text) < 90 and _PLACEHOLDER.fullmatch(text):
        return Unread(text)
    return (text.startswith("data:") and media_of(text)) or text


def _in_text(text: str) -> list[Piece]:
    """Loggers that want a string write parts as JSON or as Python prints them, also below the words."""
    if parts := _written_parts(text):
        return _read(parts)
    words = text
    while words.endswith(("}", ")")) and (more := _written_parts(words.rpartition("\n")[2])):
        words, parts = words.rpartition("\n")[0].rstrip(), more + parts
    below = _read(parts)
    if not any(isinstance(piece, ToolCall) for piece in below):
        words, below = text, []
    if _BROKEN_CALLS.match(words) and isinstance(literal(words), str):
        return [Unread({"type": "broken_json", "json": words}), *below]
    return [text_part(words), *below] if words else below


def _written_parts(text: str) -> list[Any]:
    """Empty unless all of the text is parts, or the assistant's message around them."""
    if isinstance(value := literal(text), str):
        return []
    fields = as_object(value)
    if fields.get("role") == "assistant" or fields.keys() - {"content"} == {"tool_calls"}:
        calls, content = as_list(fields.get("tool_calls")), fields.get("content")
        parts = [*as_list(content), *calls]
        return [content, *calls] if parts and all(map(is_part, parts)) else []
    return one_or_many(value) if are_parts(one_or_many(value)) else []


def _reasoning(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(_reasoning, value)))
    if not isinstance(value, dict):
        return as_string(value)
    fields = by_plain_key(value)
    # What is redacted is a cipher, which only the provider reads.
    keys = ["summary"] if fields.get("redacted") else [*_REASONING, "text", "content", "summary", "summaries"]
    texts = (_reasoning(fields.get(key)) for key in keys if fields.get(key) is not True)
    return next(filter(None, texts), "")


def call_of(call: Any) -> ToolCall:
    """Its name is blank if it has none."""
    if not isinstance(call, dict):
        return ToolCall(as_string(call), None)
    body, fields = call, by_plain_key(call)
    for key in ("toolcall", "functioncall", "tooluse", "function", "custom"):
        if isinstance(inner := unpacked(fields.get(key)), dict):
            body, fields = inner, without(fields, [key]) | by_plain_key(inner)
    name, arguments = first(fields, *_NAME_KEYS), _under(fields, _ARGUMENT_KEYS, body, _RESULT_KEYS)
    return ToolCall(name if isinstance(name, str) else "", arguments, as_string(first(fields, *_ID_KEYS)))


def calls_of(value: Any) -> list[Piece]:
    """What a key such as `tool_calls` holds."""
    pieces: list[Piece] = []
    for item in one_or_many(unpacked(value)):
        if isinstance(call := unpacked(item), dict):
            pieces += _call_with_result(call)
        elif isinstance(item, str) and re.fullmatch(r"[\w.:/-]+", item) and isinstance(text_part(item), str):
            pieces.append(ToolCall(item, None))
        elif item not in (None, ""):
            pieces.append(Unread({"tool_call": item}))
    return pieces


def _call_with_result(part: Fields, built_in: str = "") -> list[Piece]:
    """A tool that the provider runs holds its result in the same part, and may have only a type."""
    call, fields = call_of(part), by_plain_key(part)
    call.name = call.name or built_in
    if not call.name or not isinstance(text_part(call.name), str):
        return [Unread(part)]
    result, error = first(fields, *_RESULT_KEYS), first(fields, "error", "errortext")
    if built_in == "image_generation" and isinstance(result, str):
        result = {"type": "image", "image": result}
    return [call] if result is None and not error else [call, result_turn(result, call.id, error=error)]


def _under(fields: Fields, keys: tuple[str, ...], body: Fields, others: tuple[str, ...]) -> Any:
    """Arguments or a result. Those of a provider's built-in tools are what is left over in `body`."""
    if not fields.keys().isdisjoint(keys):
        return first(fields, *keys)
    rest = filled({key: value for key, value in body.items() if plain(key) not in _ABOUT_A_CALL + others})
    return next(iter(rest.values())) if rest.keys() in ({"content"}, {"observation"}) else rest or None


def _result(fields: Fields, kind: str) -> Turn:
    result = _under(fields, ("content", *_RESULT_KEYS), fields, (*_ARGUMENT_KEYS, "parts"))
    error = fields.get("iserror") or fields.get("status") == "error" or kind == "retryprompt"
    turn = result_turn(result, first(fields, *_ID_KEYS), first(fields, "name", "toolname"), error)
    # Gemini attaches a result's images beside it.
    turn.parts += [piece for piece in _read(fields.get("parts")) if isinstance(piece, Part)]
    return turn


def result_turn(result: Any, call_id: Any = None, name: Any = None, error: Any = None) -> Turn:
    turn = Turn("tool", _result_parts(result), name=as_string(name), call_id=as_string(call_id))
    turn.extras = {"error": as_object(error).get("message", error)} if error else {}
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
        if len(parts := [piece for piece in pieces if isinstance(piece, Part)]) == len(pieces):
            return parts
    if any(map(media_of, as_list(result))):
        return [media_of(item) or part for item in result for part in _result_parts(item)]
    return [text_part(text)] if (text := as_string(result)) else []
