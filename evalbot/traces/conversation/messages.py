"""One message, in any provider's or framework's shape, as turns."""

import re
from functools import lru_cache
from typing import Any

from evalbot.traces.conversation.media import attachments
from evalbot.traces.conversation.model import ToolCall, Turn, Unread
from evalbot.traces.conversation.parts import Piece, Reasoning, calls_of, pieces_of, result_turn, text_part
from evalbot.traces.fields import is_blank, without
from evalbot.traces.trace import Fields
from evalbot.traces.values import (
    as_list,
    as_object,
    as_string,
    filled,
    first,
    literal,
    objects,
    plain,
    unpacked,
)

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "gpt", "chatgpt", "chatbot", "agent"), "assistant"),
    **dict.fromkeys(("bing", "bard", "gemini"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "functionresponse", "toolresult"), "tool"),
    **dict.fromkeys(("functioncall", "toolcall"), "call"),
    **dict.fromkeys(("toolresponse", "functionexecutionresult"), "tool"),
    "system": "system",
    "developer": "developer",
}
_CONTENT = ("content", "parts", "contents", "blocks", "items", "text", "value", "message", "refusal")
_CALLS = (
    *("toolcalls", "toolcall", "functioncall", "functioncalls"),
    *("tooluse", "toolinvocations", "invalidtoolcalls"),
)
_REASONING = ("reasoning", "reasoningcontent", "thinking")
_CALL_ID = ("toolcallid", "tooluseid", "callid")
_SPEAKER_KEYS = ("speaker", "sender", "author", "from")
# Those keys, and what APIs and frameworks note about a message, none of which was said.
_KNOWN_KEYS = frozenset(
    {*_CONTENT, *_CALLS, *_REASONING, *_CALL_ID}
    | {"role", "type", "kind", "id", "name", "index", "status", "model", "modelname", "timestamp"}
    | {"finishreason", "stopreason", "stopsequence", "stopdetails", "usage", "usagemetadata", "logprobs"}
    | {"metadata", "responsemetadata", "additionalkwargs", "providerspecificfields", "provideroptions"}
    | {"providermetadata", "providerdata", "cachecontrol", "annotations", "example", "source", "weight"}
    | {"toolcallchunks", "chunkposition", "parsed", "container", "contextmanagement", "phase", "artifact"}
    | {"reasoningdetails", "thinkingblocks", "internal", "toolname", "function", "iserror", "createdat"}
)
_CHAT_ROLES = ("user", "assistant", "tool", "system")
_CHAT_KEYS = frozenset({"role", "content", "tool_calls", "tool_call_id", "name"})
_MAY_HOLD_PARTS = re.compile(r'\s*[\[{"]|\w+[(=]')
_SIGNS = "[kK]ind|[tT]ool|[cC]all|unction|arguments|Type|image|Data|_data|bytes"
_PART_SIGNS = re.compile(f"type|{_SIGNS}")
# In a tool's own data, a key such as `seat_type` is no sign of a part.
_SIGNS_IN_RESULT = re.compile(f"type(?<![a-z]_type)|(?:content|block|mime|media)_type|{_SIGNS}")
_RESPONSES_ITEM = re.compile(
    r"reasoning|item_reference|tool_search_output|mcp_\w+|\w+_call(_output|_result)?"
)
_TAGGED_CALL = re.compile(
    r"<(?:tool_call|function_?call)>(.*?)(?:</(?:tool_call|function_?call)>|<\|endoftext\|>|\Z)", re.DOTALL
)
_SOUNDS_LIKE_CALLS = re.compile(r"call|invocation|tooluse|action")


def turns_of(item: Any, speaker: str = "user") -> list[Turn] | None:
    """The turns of one message, or None if `item` is none. One that holds results gives a turn for each.

    `speaker` is the role of Gemini's content where that names none.
    """
    if isinstance(item, dict) and is_plain_chat(item):
        return [plain_chat_turn(item)]
    if len(as_list(item)) == 2 and item[0] in ("system", "user", "human", "assistant", "ai"):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    if is_responses_item(item):
        return grouped("assistant", pieces_of([item]))
    if item.get("kind") in ("request", "response") and isinstance(item.get("parts"), list):
        return _pydantic_ai_turns(item)
    if item.keys() >= {"author", "actions"} and not first(item, "content", "errorMessage", "error_message"):
        return []  # ADK's event that only changes the session's state.
    message = _with_role(item, speaker)
    if message is None:
        return None
    return _turns(message)


def is_responses_item(item: Fields) -> bool:
    """Whether it is a call, a result or reasoning, as OpenAI's Responses API lists them among messages."""
    return "role" not in item and bool(_RESPONSES_ITEM.fullmatch(as_string(item.get("type"))))


def is_plain_chat(message: Fields) -> bool:
    """Whether it has OpenAI's chat shape, with words for its content. Nearly every message does."""
    role = message.get("role")
    text = message.get("content") or ""
    if role not in _CHAT_ROLES or not _CHAT_KEYS.issuperset(message) or not isinstance(text, str):
        return False
    signs = _SIGNS_IN_RESULT if role == "tool" else _PART_SIGNS
    if (_MAY_HOLD_PARTS.match(text) or text.endswith(("}", ")"))) and signs.search(text):
        return False
    calls = message.get("tool_calls")
    if calls and not (role == "assistant" and isinstance(calls, list) and all(map(_is_plain_call, calls))):
        return False
    return isinstance(message.get("name") or "", str) and isinstance(message.get("tool_call_id") or "", str)


def _is_plain_call(call: Any) -> bool:
    function = as_object(as_object(call).get("function"))
    name = function.get("name")
    is_named = isinstance(name, str) and name[:1].isalpha()
    return is_named and "arguments" in function and isinstance(call.get("id"), str)


def plain_chat_turn(message: Fields) -> Turn:
    """The turn of a message that `is_plain_chat`."""
    turn = Turn(message["role"], name=message.get("name") or "", call_id=message.get("tool_call_id") or "")
    text = message.get("content") or ""
    if text.strip():
        turn.parts.append(text_part(text))
    for call in message.get("tool_calls") or ():
        turn.calls.append(ToolCall(call["function"]["name"], call["function"]["arguments"], call["id"]))
    return turn


def is_spoken(turn: Turn) -> bool:
    """Whether a known speaker says something in it. Other data may have a `role` too, such as a user's."""
    return turn.role in _ROLES.values() and turn.has_content


def grouped(role: str, pieces: list[Piece]) -> list[Turn]:
    """The pieces as turns. A result ends the turn before it, and so do words that follow a call."""
    turns: list[Turn] = []
    turn = None
    for piece in pieces:
        if isinstance(piece, Turn):
            turns.append(piece)
            turn = None
            continue
        speaker = "assistant" if isinstance(piece, ToolCall) and role == "tool" else role
        if turn is None or turn.role != speaker or (turn.calls and isinstance(piece, str)):
            turn = Turn(speaker)
            turns.append(turn)
        if isinstance(piece, ToolCall):
            turn.calls.append(piece)
        elif isinstance(piece, Reasoning):
            turn.reasoning = f"{turn.reasoning}\n{piece.text}".strip()
        else:
            turn.parts.append(piece)
    return turns


def role_of(name: Any) -> str | None:
    """The role that a name such as `human` or `AIMessage` stands for. A message of calls has `call`."""
    return _role_named(as_string(name))


@lru_cache(maxsize=256)
def _role_named(name: str) -> str | None:
    word = plain(name.strip().rpartition(".")[2])
    return _ROLES.get(word.removesuffix("chunk").removesuffix("message"))


def _with_role(item: Fields, speaker: str) -> Fields | None:
    """The message with its speaker under `role`, out of any wrapper. None if it is no message."""
    if not item.keys().isdisjoint(("Role", "ROLE", "Parts", "message.role")):
        item = {key.lower().removeprefix("message."): value for key, value in item.items()}
    if item.get("role", "") is None:
        item = {key: value for key, value in item.items() if value is not None}
    if "role" in item:
        has_content = any(key in item for key in (*_CONTENT, "tool_calls"))
        return item if has_content or role_of(item["role"]) else None
    if "value" in item and role_of(item.get("from")):
        return _from_sharegpt(item)
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        return _from_langchain(item, speaker)
    if "author" in item and "parts" in as_object(item.get("content")):  # An event of Google's ADK.
        role = "user" if item["author"] == "user" else "model"
        return {"role": role} | filled(item["content"])
    return _with_role_from_other_key(item) or _wrapped_message(item, speaker)


def _from_sharegpt(item: Fields) -> Fields:
    content = item["value"]
    if role_of(item["from"]) == "assistant" and isinstance(content, str):
        content = tagged_calls(content) or content
    return {"role": item["from"], "content": content} | without(item, ("from", "value"))


def _from_langchain(item: Fields, speaker: str) -> Fields | None:
    """A serialized message, whose `id` is the path of its class."""
    class_path = as_list(item.get("id")) or [None]
    role = role_of(class_path[-1])
    if not role:
        return _with_role(item["kwargs"], speaker)
    return {"role": role} | as_object(item["kwargs"])


def _with_role_from_other_key(item: Fields) -> Fields | None:
    body = item if "content" in item else as_object(item.get("data"))
    for key in ("type", "_type", *_SPEAKER_KEYS):
        role = role_of(item.get(key))
        if role not in (None, "call") and "content" in body:
            return {"role": item[key]} | without(body, [key])
        if role and key in _SPEAKER_KEYS and ("text" in item or "message" in item):
            return {"role": item[key]} | without(item, [key])
    return None


def _wrapped_message(item: Fields, speaker: str) -> Fields | None:
    """The message inside a choice, a candidate, a generation or an event."""
    for key in ("message", "content", "Content"):
        inner = item.get(key)
        message = _with_role(inner, speaker) if isinstance(inner, dict) else None
        if message:
            return message
    if item.keys() == {"parts"}:
        return {"role": speaker} | item
    return None


def tagged_calls(text: str) -> list[Any]:
    """The parts of a text in which an open model wrote its calls between tags. Empty if it has none."""
    pieces = [piece.strip() for piece in _TAGGED_CALL.split(text)]
    if len(pieces) == 1:
        return []
    parts: list[Any] = []
    for number, piece in enumerate(pieces):
        is_between_tags = number % 2 == 1
        if is_between_tags:
            call = as_object(literal(piece)) or {"text": piece}
            parts.append({"type": "tool_call"} | call)
        else:
            parts.append(piece)
    return parts


def _pydantic_ai_turns(item: Fields) -> list[Turn]:
    if item["kind"] == "response":
        return grouped("assistant", pieces_of(item["parts"]))
    turns = []
    for part in item["parts"]:
        if as_object(part).get("part_kind") == "system-prompt":
            turns += grouped("system", pieces_of(part.get("content")))
        else:
            turns += grouped("user", pieces_of([part]))
    return turns


def _turns(message: Fields) -> list[Turn]:
    role = role_of(message["role"]) or as_string(message["role"])
    given = _given_values(message)
    fields = {plain(str(key)): value for key, value in given.items()}
    contents = [fields[key] for key in _CONTENT if key in fields]
    if role == "call":
        role = "assistant"
        pieces = _call_pieces(contents, message)
    elif role == "tool":
        pieces = _result_pieces(contents, fields)
    else:
        pieces = _spoken_pieces(contents, fields)

    extras = {}
    for key, value in given.items():
        if _is_known_key(key, role):
            continue
        media = attachments(key, value)
        if media:
            pieces += [*media, *pieces_of(as_object(value).get("transcript"))]
        elif isinstance(value, dict | list) and _SOUNDS_LIKE_CALLS.search(plain(key)):
            pieces.append(Unread({key: value}))
        elif key in message:
            extras[key] = value
    # In a message with no content, the words may be under any other key.
    possible_content = without(extras, ("agent", "error"))
    if possible_content and not pieces:
        pieces = [Unread(possible_content)]
        extras = without(extras, possible_content)

    turns = grouped(role, pieces)
    if not turns and role != "tool":
        turns = [Turn(role)]
    for turn in turns:
        turn.extras |= extras
        if turn.role == role and role != "tool":
            turn.name = as_string(fields.get("name"))
    return turns


def _given_values(message: Fields) -> Fields:
    """The message's values that are not blank, with the provider's own, which LangChain keeps apart."""
    items = (*as_object(message.get("additional_kwargs")).items(), *message.items())
    return {key: value for key, value in items if not is_blank(value)}


def _is_known_key(key: str, role: str) -> bool:
    name = plain(str(key))
    is_result = role == "tool" and name in ("output", "result", "error")
    return is_result or name in _KNOWN_KEYS or name.startswith(("genai.", "event."))


def _call_pieces(contents: list[Any], message: Fields) -> list[Piece]:
    if not contents:
        return calls_of(message)
    pieces = calls_of(contents[0])
    # smolagents gives this role to a description in words.
    if objects(contents[0]) and any(isinstance(piece, Unread) for piece in pieces):
        return pieces_of(contents[0])
    return pieces


def _spoken_pieces(contents: list[Any], fields: Fields) -> list[Piece]:
    pieces: list[Piece] = []
    # Vercel writes the same text as `content` and in `parts`, which says more.
    for content in reversed(contents):
        pieces = [piece for piece in pieces_of(content) if not _is_among(piece, pieces)] + pieces
    reasoning = first(fields, *_REASONING)
    if reasoning and not any(isinstance(piece, Reasoning) for piece in pieces):
        pieces = pieces_of([{"type": "reasoning", "text": reasoning}]) + pieces
    for key in _CALLS:
        if key in fields:
            pieces += [piece for piece in calls_of(fields[key]) if not _is_among(piece, pieces)]
    return pieces


def _is_among(piece: Piece, pieces: list[Piece]) -> bool:
    """Whether the piece repeats others. LangChain has a call among the parts, and again in `tool_calls`."""
    if isinstance(piece, str):
        texts = [other for other in pieces if isinstance(other, str)]
        return piece in ("".join(texts), "\n".join(texts))
    if isinstance(piece, ToolCall):
        return any(isinstance(other, ToolCall) and _is_same_call(piece, other) for other in pieces)
    return piece in pieces


def _is_same_call(one: ToolCall, other: ToolCall) -> bool:
    if one.name != other.name:
        return False
    if one.id and other.id:
        return one.id == other.id
    return bool(unpacked(one.arguments) == unpacked(other.arguments))


def _result_pieces(contents: list[Any], fields: Fields) -> list[Piece]:
    content = contents[0] if contents else first(fields, "output", "result")
    call_id = first(fields, *_CALL_ID)
    if call_id is None and "event.name" in fields:
        call_id = first(fields, "id")
    inner = unpacked(content)
    # Langfuse's LangChain handler lists the tools on offer as if they were results.
    if call_id is None and as_object(inner).get("type") == "function" and "id" not in inner:
        return []
    pieces = []
    if objects(inner) or isinstance(inner, dict):
        pieces = pieces_of(content)
    results = [piece for piece in pieces if isinstance(piece, Turn)]
    for result in results:
        result.call_id = result.call_id or as_string(call_id)
    # Koog repeats the assistant's calls under this role.
    are_calls = call_id is None and pieces and all(isinstance(piece, ToolCall) for piece in pieces)
    if results or are_calls:
        return pieces
    error = fields.get("error") or fields.get("iserror") or fields.get("status") == "error"
    return [result_turn(content, call_id, first(fields, "name", "toolname", "function"), error)]
