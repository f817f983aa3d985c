"""One message, in any provider's or framework's shape, as turns."""

import re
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
    **dict.fromkeys(("bing", "bard"), "assistant"),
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
# Those keys, and what APIs and frameworks note about a message, none of which was said.
_KNOWN = frozenset(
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
_RESPONSES_ITEM = re.compile(r"reasoning|item_reference|mcp_\w+|\w+_call(_output|_result)?")
_TAGGED_CALL = re.compile(
    r"<(?:tool_call|function_?call)>(.*?)(?:</(?:tool_call|function_?call)>|<\|endoftext\|>|\Z)", re.DOTALL
)
_SOUNDS_LIKE_CALLS = re.compile(r"call|invocation|tooluse|action")


def turns_of(item: Any, speaker: str = "user") -> list[Turn] | None:
    """None unless `item` is a message. One that holds results gives a turn for each.

    `speaker` is the role of Gemini's content where that names none.
    """
    if isinstance(item, dict) and is_plain_chat(item):
        text, calls = item.get("content") or "", item.get("tool_calls") or ()
        made = [ToolCall(c["function"]["name"], c["function"]["arguments"], c["id"]) for c in calls]
        name, call_id = item.get("name") or "", item.get("tool_call_id") or ""
        return [Turn(item["role"], [text_part(text)] if text.strip() else [], made, "", name, call_id)]
    if len(as_list(item)) == 2 and item[0] in ("system", "user", "human", "assistant", "ai"):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    if "role" not in item and _RESPONSES_ITEM.fullmatch(as_string(item.get("type"))):
        return grouped("assistant", pieces_of([item]))
    if item.get("kind") in ("request", "response") and isinstance(item.get("parts"), list):
        return _pydantic_ai(item)
    if item.keys() >= {"author", "actions"} and not first(item, "content", "errorMessage", "error_message"):
        return []  # ADK's event that only changes the session's state.
    message = _with_role(item, speaker)
    return None if message is None else _turns(message)


def is_plain_chat(message: Fields) -> bool:
    """A short cut for nearly every message: OpenAI's chat shape, with words for its content."""
    role, text, calls = message.get("role"), message.get("content") or "", message.get("tool_calls")
    if role not in _CHAT_ROLES or not _CHAT_KEYS.issuperset(message) or not isinstance(text, str):
        return False
    signs = _SIGNS_IN_RESULT if role == "tool" else _PART_SIGNS
    if (_MAY_HOLD_PARTS.match(text) or text.endswith(("}", ")"))) and signs.search(text):
        return False
    if calls and not (role == "assistant" and isinstance(calls, list) and all(map(_is_plain_call, calls))):
        return False
    return isinstance(message.get("name") or "", str) and isinstance(message.get("tool_call_id") or "", str)


def _is_plain_call(call: Any) -> bool:
    function = as_object(as_object(call).get("function"))
    is_named = isinstance(name := function.get("name"), str) and name[:1].isalpha()
    return is_named and "arguments" in function and isinstance(call.get("id"), str)


def is_spoken(turn: Turn) -> bool:
    """Whether somebody says something in it. Other data may have a `role` too, such as a user's."""
    return turn.role in _ROLES.values() and turn.has_content


def grouped(role: str, pieces: list[Piece]) -> list[Turn]:
    """A result ends the turn before it. So do words that follow a call, which keeps their order."""
    turns: list[Turn] = []
    turn = None
    for piece in pieces:
        if isinstance(piece, Turn):
            turns.append(piece)
            turn = None
            continue
        speaker = "assistant" if isinstance(piece, ToolCall) and role == "tool" else role
        if turn is None or turn.role != speaker or (turn.calls and isinstance(piece, str)):
            turns.append(turn := Turn(speaker))
        if isinstance(piece, ToolCall):
            turn.calls.append(piece)
        elif isinstance(piece, Reasoning):
            turn.reasoning = f"{turn.reasoning}\n{piece.text}".strip()
        else:
            turn.parts.append(piece)
    return turns


def _role(name: Any) -> str | None:
    word = plain(as_string(name).strip().rpartition(".")[2])
    return _ROLES.get(word.removesuffix("chunk").removesuffix("message"))


def _with_role(item: Fields, speaker: str) -> Fields | None:
    """The message with its speaker under `role`, out of any wrapper."""
    if not item.keys().isdisjoint(("Role", "ROLE", "Parts", "message.role")):
        item = {key.lower().removeprefix("message."): value for key, value in item.items()}
    if item.get("role", "") is None:
        item = {key: value for key, value in item.items() if value is not None}
    if "role" in item:
        return item if _role(item["role"]) or any(key in item for key in (*_CONTENT, "tool_calls")) else None
    if "value" in item and (role := _role(item.get("from"))):  # ShareGPT.
        said = item["value"]
        calls = tagged_calls(said) if role == "assistant" and isinstance(said, str) else []
        return {"role": item["from"], "content": calls or said} | without(item, ("from", "value"))
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        role = _role([None, *as_list(item.get("id"))][-1])
        return {"role": role} | item["kwargs"] if role else _with_role(item["kwargs"], speaker)
    if "author" in item and "parts" in as_object(item.get("content")):  # An event of Google's ADK.
        return {"role": "user" if item["author"] == "user" else "model"} | filled(item["content"])
    body = item if "content" in item else as_object(item.get("data"))
    for key in ("type", "_type", "speaker", "sender", "author", "from"):
        role = _role(item.get(key))
        if role not in (None, "call") and "content" in body:
            return {"role": item[key]} | without(body, [key])
        if role and key[-4:] != "type" and ("text" in item or "message" in item):
            return {"role": item[key]} | without(item, [key])
    # A choice, a candidate, a generation or an event.
    for key in ("message", "content", "Content"):
        if isinstance(item.get(key), dict) and (inner := _with_role(item[key], speaker)):
            return inner
    return {"role": speaker} | item if item.keys() == {"parts"} else None


def tagged_calls(text: str) -> list[Any]:
    """The parts of a text in which an open model wrote its calls between tags. Empty if it has none."""
    # The odd pieces are what stood between the tags.
    pieces = [piece.strip() for piece in _TAGGED_CALL.split(text)]
    return [
        {"type": "tool_call"} | (as_object(literal(piece)) or {"text": piece}) if n % 2 else piece
        for n, piece in enumerate(pieces if len(pieces) > 1 else ())
    ]


def _pydantic_ai(item: Fields) -> list[Turn]:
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
    role = _role(message["role"]) or as_string(message["role"])
    # LangChain keeps the provider's own fields apart.
    both = (*as_object(message.get("additional_kwargs")).items(), *message.items())
    given = {key: value for key, value in both if not is_blank(value)}
    keys = {plain(str(key)): key for key in given}
    fields = {name: given[key] for name, key in keys.items()}
    content = [fields[key] for key in _CONTENT if key in fields]
    if role == "call":
        role, pieces = "assistant", calls_of(content[0] if content else message)
        # smolagents gives this role to a description in words.
        if content and any(isinstance(piece, Unread) for piece in pieces) and objects(content[0]):
            pieces = pieces_of(content[0])
    elif role == "tool":
        pieces = _results(content[0] if content else first(fields, "output", "result"), fields)
    else:
        pieces = _said(content, fields)
    extras = {}
    for name, key in keys.items():
        is_result = role == "tool" and name in ("output", "result", "error")
        if is_result or name in _KNOWN or name.startswith(("genai.", "event.")):
            continue
        if media := attachments(key, given[key]):
            pieces += [*media, *pieces_of(as_object(given[key]).get("transcript"))]
        elif isinstance(given[key], dict | list) and _SOUNDS_LIKE_CALLS.search(name):
            pieces.append(Unread({key: given[key]}))
        elif key in message:
            extras[key] = given[key]
    if not pieces and (said := without(extras, ("agent", "error"))):
        pieces, extras = [Unread(said)], without(extras, said)
    turns = grouped(role, pieces) or ([] if role == "tool" else [Turn(role)])
    for turn in turns:
        turn.extras |= extras
        if turn.role == role != "tool":
            turn.name = as_string(fields.get("name"))
    return turns


def _said(content: list[Any], fields: Fields) -> list[Piece]:
    pieces: list[Piece] = []
    # Vercel writes the same text as `content` and in `parts`, which says more.
    for each in reversed(content):
        pieces = [piece for piece in pieces_of(each) if not _is_among(piece, pieces)] + pieces
    if (thought := first(fields, *_REASONING)) and not any(isinstance(piece, Reasoning) for piece in pieces):
        pieces[:0] = pieces_of([{"type": "reasoning", "text": thought}])
    for key in filter(fields.__contains__, _CALLS):
        pieces += [piece for piece in calls_of(fields[key]) if not _is_among(piece, pieces)]
    return pieces


def _is_among(piece: Piece, pieces: list[Piece]) -> bool:
    """LangChain has a call among the parts, and again in `tool_calls`."""
    if isinstance(piece, str):
        return piece in ("".join(texts := [p for p in pieces if isinstance(p, str)]), "\n".join(texts))
    if not isinstance(piece, ToolCall):
        return piece in pieces
    calls = (call for call in pieces if isinstance(call, ToolCall) and call.name == piece.name)
    return any(
        call.id == piece.id if call.id and piece.id else unpacked(call.arguments) == unpacked(piece.arguments)
        for call in calls
    )


def _results(content: Any, fields: Fields) -> list[Piece]:
    call_id = first(fields, *_CALL_ID, *["id"] * ("event.name" in fields))
    inner = unpacked(content)
    # Langfuse's LangChain handler lists the tools on offer as if they were results.
    if call_id is None and as_object(inner).get("type") == "function" and "id" not in inner:
        return []
    pieces = pieces_of(content) if objects(inner) or isinstance(inner, dict) else []
    results = [piece for piece in pieces if isinstance(piece, Turn)]
    for result in results:
        result.call_id = result.call_id or as_string(call_id)
    # Koog retells the assistant's calls under this role.
    if results or (call_id is None and pieces and all(isinstance(piece, ToolCall) for piece in pieces)):
        return pieces
    error = fields.get("error") or fields.get("iserror") or fields.get("status") == "error"
    return [result_turn(content, call_id, first(fields, "name", "toolname", "function"), error)]
