"""Rows that are in no tool's envelope, but hold a conversation, one message of it, or many traces."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.errors import failure_fields, provider_error_in
from evalbot.traces.conversation.messages import is_plain_chat, is_spoken, turns_of
from evalbot.traces.conversation.payloads import exchange, instructions, logged_turns, turns_in
from evalbot.traces.fields import without
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.trace import CONTENT_FIELDS, Fields, is_bookkeeping
from evalbot.traces.transcript import omits_text
from evalbot.traces.values import as_object, as_string, first, objects, plain, unpacked

_HOLDERS = ("messages", "conversations", "conversation")
# These may hold other things too, or only a part of what was said.
_OTHER_HOLDERS = {"chat", "history", "chat_history", "items", "events", "turns", "transcript"}
_SPEAKER_KEYS = {"role", "Role", "ROLE", "type", "from", "kind"}
KEYS = {*_HOLDERS, *_OTHER_HOLDERS, *_SPEAKER_KEYS}
_SESSIONS = ("conversationid", "sessionid", "threadid", "traceid")
_CHAT_PARTS = ("text", "image_url", "input_audio", "file")
_QUESTIONS = {"input", "inputs", "prompt", "question", "query", "request", "userinput"}
_ANSWERS = {"output", "outputs", "response", "answer", "completion", "actualoutput", "reply"}
_DEEPEST_LIST = 4


def converted(row: SourceTrace, kept: Collection[str]) -> Found:
    """The row with its conversation as chat messages. A field in `kept` is read as it is by some judge."""
    fields = row.fields
    if holder := next(filter(fields.__contains__, _HOLDERS), "") or _other_holder(fields):
        held = fields[holder]
        stays = not omits_text(held) if holder in kept else holder == "messages" and is_chat(held)
        if not stays and (turns := as_turns(held)):
            is_sharegpt = any("from" in message for message in objects(unpacked(held)))
            told = [] if turns[0].role == "system" else instructions({"system": fields.get("system")})
            spent = [holder, "system"] if told else [holder]
            return _trace(row, "sharegpt" if is_sharegpt else "messages", told + turns, spent)
    elif "output" not in kept and (returned := fields.get("output")) is not None:
        given = fields.get("input")
        is_logged = turns_in(given, "user") and not is_chat(given)
        if is_logged or (turns_in(returned, "assistant") and not is_chat(returned)):
            asked, answered = exchange(given, returned)
            return _trace(row, "messages", asked + answered, ["input", "output"])
    return row


def with_stated_error(row: SourceTrace) -> SourceTrace:
    """The row with a provider's error moved from `output` to `error`, so that it is not judged as a reply."""
    error = provider_error_in(row.fields.get("output"))
    if not error:
        return row
    fields = without(row.fields, ["output"]) | failure_fields(error)
    return SourceTrace(fields, row.file, row.line, row.format, row.fields)


def _trace(row: SourceTrace, format: str, turns: list[Turn], spent: list[str]) -> Found:
    return row.trace(format, as_string(row.fields.get("id")), turns, without(row.fields, spent), row.fields)


def holds_conversation(fields: Fields) -> bool:
    return any(as_turns(fields.get(key)) for key in _HOLDERS) or bool(_other_holder(fields))


def _other_holder(fields: Fields) -> str:
    """The key of one whole conversation, in a row that has no other question or answer."""
    if _OTHER_HOLDERS.isdisjoint(fields) or {*map(plain, fields)} & {*CONTENT_FIELDS, *_QUESTIONS, *_ANSWERS}:
        return ""
    for key in sorted(_OTHER_HOLDERS.intersection(fields)):
        items = objects(unpacked(fields[key]))
        are_rows = len({*map(_session, items)}) > 1 or any("label" in item for item in items)
        if not are_rows and {turn.role for turn in as_turns(fields[key]) or ()} >= {"user", "assistant"}:
            return key
    return ""


def _session(fields: Fields) -> str:
    return as_string(first({_squeezed(key): value for key, value in fields.items()}, *_SESSIONS))


def _squeezed(column: str) -> str:
    return plain(column).replace(" ", "")


def is_message(fields: Fields, kept: Collection[str]) -> bool:
    if _SPEAKER_KEYS.isdisjoint(fields):
        return False
    own = fields.keys() - ({"id", "input", "output"} if "call_id" in fields else {"id"})
    if any(key in CONTENT_FIELDS or key in kept or is_bookkeeping(key, fields[key]) for key in own):
        return False
    return any(map(is_spoken, turns_of(fields) or ()))


def conversations(rows: list[SourceTrace], kept: Collection[str]) -> Iterator[Found]:
    """From rows that are one message each. They belong together unless a field names their conversation."""
    if len({turn.role for row in rows for turn in turns_of(row.fields) or ()}) < 2:
        yield from (converted(row, kept) for row in rows)  # One speaker's texts are so many traces.
        return
    # In JSON lines, a line that lists several messages is a conversation.
    is_one_a_line = min(Counter(row.line for row in rows).values()) > 1
    groups: dict[tuple[str, int], list[SourceTrace]] = defaultdict(list)
    for row in rows:
        session = _session(row.fields)
        groups[session, row.line if is_one_a_line and not session else 0].append(row)
    for (session, _), members in groups.items():
        messages = [{k: v for k, v in row.fields.items() if _squeezed(k) not in _SESSIONS} for row in members]
        yield members[0].trace("messages", session, logged_turns(messages, "user"), {})


def traces_inside(value: Any, depth: int = _DEEPEST_LIST) -> list[Fields]:
    """The objects that look like traces, somewhere in a document that is none itself."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    found = []
    for item in inner if depth else ():
        if isinstance(item, dict) and looks_like_trace(item):
            found.append(item)
        elif objects(item) and as_turns(item):
            found.append({"messages": item})
        else:
            found += traces_inside(item, depth - 1)
    return found


def looks_like_trace(fields: Fields) -> bool:
    keys = {plain(key) for key, value in fields.items() if not isinstance(value, int | float)}
    return bool(keys & _QUESTIONS and keys & _ANSWERS) or holds_conversation(fields)


def is_chat(value: Any) -> bool:
    """Whether these are already messages as `import` writes them, so that nothing needs to change."""
    return isinstance(messages := unpacked(value), list) and all(map(_is_chat, messages))


def _is_chat(message: Any) -> bool:
    if not isinstance(message, dict) or is_plain_chat(message):
        return isinstance(message, dict)
    turns, content = turns_of(message) or [], message.get("content")
    calls = objects(message.get("tool_calls"))
    if [(turn.role, len(turn.calls)) for turn in turns] != [(message.get("role"), len(calls))]:
        return False
    if not all("name" in as_object(call.get("function")) for call in calls):
        return False
    if isinstance(content, list):
        return all(p.get("type") in _CHAT_PARTS and p["type"] in p for p in map(as_object, content))
    return turns[0].parts == ([content] if content else [])
