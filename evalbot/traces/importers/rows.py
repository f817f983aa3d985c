"""Rows that are in no tool's format, but may hold a conversation, or many traces."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.errors import failure_fields, provider_error_in
from evalbot.traces.conversation.messages import is_plain_chat, is_spoken, turns_of
from evalbot.traces.conversation.payloads import exchange, instructions, turns_in
from evalbot.traces.fields import is_blank, lookup, without
from evalbot.traces.importers.accounting import not_among
from evalbot.traces.importers.event_lines import session_in
from evalbot.traces.importers.pairs import paired_turns
from evalbot.traces.importers.source import MAPPED_ROWS, Found, SourceTrace
from evalbot.traces.importers.source_texts import meaning_of, texts_in
from evalbot.traces.trace import CONTENT_FIELDS, Fields
from evalbot.traces.transcript import omits_text
from evalbot.traces.values import as_list, as_object, as_string, literal, objects, plain, unpacked

_HOLDERS = ("messages", "conversations", "conversation")
# Under these keys, a list of questions with their replies is one conversation, and not a set of traces.
_HOLDERS_OF_PAIRS = {"conversation", "turns", "history", "chathistory", "chat", "dialog", "dialogue"}
_CHAT_PARTS = ("text", "image_url", "input_audio", "file")
_QUESTIONS = {"input", "inputs", "prompt", "question", "query", "request", "userinput"}
_ANSWERS = {"output", "outputs", "response", "answer", "completion", "actualoutput", "reply"}
_DEEPEST_LIST = 4
_DEEPEST_CONVERSATION = 3


class _Held(NamedTuple):
    """A conversation, and the dotted path to it in its row."""

    path: str
    turns: list[Turn]


@dataclass(frozen=True)
class RowReader:
    """Gives each row that holds a conversation that conversation as chat messages."""

    kept: Collection[str] = ()
    """The fields that some judge reads as they are. Empty where the rows are read to be stored."""

    def read(self, row: SourceTrace) -> Found:
        fields = row.fields
        holder = next(filter(fields.__contains__, _HOLDERS), "")
        if holder and self._stays(holder, fields[holder]):
            return row
        held = _conversation_in(fields)
        if held:
            return self._with_messages(row, held)
        if (
            holder
            or "output" in self.kept
            or not _needs_conversion(fields.get("input"), fields.get("output"))
        ):
            return row
        turns = exchange(fields.get("input"), fields.get("output")).turns
        source = texts_in(fields.get("input"), "question", ("input",))
        source += texts_in(fields.get("output"), "reply", ("output",))
        others = without(fields, ("input", "output"))
        return row.trace(_format(row, "messages"), as_string(fields.get("id")), turns, others, source, fields)

    def _stays(self, holder: str, held: Any) -> bool:
        if holder in self.kept:
            return not omits_text(held) and (holder == "messages" or not is_blank(held))
        return holder == "messages" and is_chat(held)

    def _with_messages(self, row: SourceTrace, held: _Held) -> Found:
        fields = row.fields
        if held.path not in _HOLDERS and held.path.partition(".")[0] in self.kept:
            return row
        value = lookup(fields, held.path)
        system = []
        if held.turns[0].role != "system":
            system = instructions({"system": fields.get("system")})
        converted = ["system"] if system else []
        # A judge's code may read a field that its config does not name.
        if held.path in _HOLDERS or not self.kept:
            converted.append(held.path)
        is_sharegpt = any("from" in message for message in objects(unpacked(value)))
        format = _format(row, "sharegpt" if is_sharegpt else "messages")
        source = texts_in(value, path=tuple(held.path.split(".")))
        others = without(fields, converted)
        return row.trace(format, as_string(fields.get("id")), system + held.turns, others, source, fields)


def _format(row: SourceTrace, converted: str) -> str:
    return MAPPED_ROWS if row.format == MAPPED_ROWS else converted


def _needs_conversion(given: Any, returned: Any) -> bool:
    """Whether `input` and `output` hold messages in another form than a judge and a rule expect there."""
    if isinstance(literal(given), str) and isinstance(literal(returned), str):
        return False
    asked = turns_in(given, "user") or []
    if is_blank(returned):
        return any(turn.role == "assistant" for turn in asked)
    answered = turns_in(returned, "assistant")
    is_logged = bool(asked) and (isinstance(given, str) or not is_chat(given))
    is_logged_reply = bool(answered) and (isinstance(returned, str) or not is_chat(returned))
    return is_logged or is_logged_reply or any(turn.calls for turn in asked)


def with_stated_error(row: SourceTrace) -> SourceTrace:
    """The row with a provider's error moved from `output` to `error`, so that it is not judged as a reply."""
    error = provider_error_in(row.fields.get("output"))
    if not error:
        return row
    return replace(row, fields=without(row.fields, ["output"]) | failure_fields(error), row=row.fields)


def holds_conversation(fields: Fields) -> bool:
    return _conversation_in(fields) is not None


def _conversation_in(fields: Fields) -> _Held | None:
    for key in _HOLDERS:
        turns = key in fields and _turns_under(key, fields[key])
        if turns:
            return _Held(key, turns)
    if not fields.keys().isdisjoint(CONTENT_FIELDS):
        return None
    found = list(_conversations_under_any_key(fields, _DEEPEST_CONVERSATION))
    if len(found) != 1:
        return None
    # Beside another question or reply, it is only their history, or an example.
    beside = {
        key: value
        for key, value in without(fields, [found[0].path]).items()
        if plain(key) in _QUESTIONS | _ANSWERS
    }
    if not_among(texts_in(beside), found[0].turns):
        return None
    return found[0]


def _conversations_under_any_key(fields: Fields, depth: int) -> Iterator[_Held]:
    for key, value in fields.items():
        value = literal(value)
        if not isinstance(value, dict | list) or meaning_of(key) == "ignored":
            continue
        if isinstance(value, list):
            turns = _turns_under(key, value)
            if _is_one_conversation(objects(value), turns):
                yield _Held(key, turns)
        elif depth > 1 and value is fields[key]:
            for inner in _conversations_under_any_key(value, depth - 1):
                yield _Held(f"{key}.{inner.path}", inner.turns)


def _turns_under(key: str, value: Any) -> list[Turn]:
    turns = as_turns(value)
    if turns or plain(key) not in _HOLDERS_OF_PAIRS:
        return turns or []
    pairs = [paired_turns(as_object(item)) for item in as_list(literal(value))]
    if not all(pairs) or any("label" in item for item in objects(literal(value))):
        return []
    return [turn for pair in pairs for turn in pair]


def _is_one_conversation(items: list[Fields], turns: list[Turn]) -> bool:
    """Whether someone replies in these turns, and the items are not rows of several conversations."""
    are_rows = len({session_in(item) for item in items} - {""}) > 1 or any("label" in item for item in items)
    speakers = {(turn.role, turn.name) for turn in turns if turn.role not in ("system", "developer")}
    return not are_rows and len(speakers) > 1 and any(map(is_spoken, turns))


def traces_inside(value: Any, depth: int = _DEEPEST_LIST) -> list[Fields]:
    """The objects that look like traces, somewhere in a document that is none itself."""
    if not depth:
        return []
    found = []
    for item in as_list(value) or as_object(value).values():
        if isinstance(item, dict) and looks_like_trace(item):
            found.append(item)
        elif objects(item) and as_turns(item):
            found.append({"messages": item})
        else:
            found += traces_inside(item, depth - 1)
    return found


def looks_like_trace(fields: Fields) -> bool:
    return has_question_and_answer(fields) or holds_conversation(fields)


def has_question_and_answer(fields: Fields) -> bool:
    keys = {plain(key) for key, value in fields.items() if not isinstance(value, (int, float))}
    return not keys.isdisjoint(_QUESTIONS) and not keys.isdisjoint(_ANSWERS)


def is_chat(value: Any) -> bool:
    """Whether these are already messages as `import` writes them, so that nothing needs to change."""
    messages = unpacked(value)
    return isinstance(messages, list) and all(map(_is_chat_message, messages))


def _is_chat_message(message: Any) -> bool:
    if not isinstance(message, dict):
        return False
    if is_plain_chat(message):
        return True
    turns = turns_of(message) or []
    calls = objects(message.get("tool_calls"))
    if len(turns) != 1 or turns[0].role != message.get("role") or len(turns[0].calls) != len(calls):
        return False
    if not all("name" in as_object(call.get("function")) for call in calls):
        return False
    content = message.get("content")
    if isinstance(content, list):
        return all(
            part.get("type") in _CHAT_PARTS and part["type"] in part for part in map(as_object, content)
        )
    return turns[0].parts == ([content] if content else [])
