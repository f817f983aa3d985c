"""Signs that a conversation was misread, which need no source to see."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from evalbot.traces.conversation import Turn
from evalbot.traces.conversation.messages import role_of
from evalbot.traces.importers.source_texts import texts_in
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_list, as_object, literal, object_in, one_or_many

NO_QUESTION = "the conversation has no question"
NO_REPLY = "the conversation has no reply"
RESULT_WITHOUT_CALL = "a tool's result stands without its call"
# The warnings that joining a trace with others may make untrue.
GAPS = (NO_QUESTION, NO_REPLY, RESULT_WITHOUT_CALL)


def signs_of_misreading(turns: list[Turn], fields: Fields) -> Iterator[str]:
    yield from gaps(turns, fields)
    spoken = [turn for turn in turns if turn.role not in ("system", "developer")]
    for turn, following in pairwise(spoken):
        is_same_speaker = turn.role == following.role != "tool" and turn.extras == following.extras
        if is_same_speaker and turn.is_only_words and turn.parts == following.parts:
            yield "the same message stands twice in a row"
    if spoken and {turn.role for turn in spoken}.isdisjoint(("user", "assistant", "tool")):
        yield "none of its speakers is the user or the assistant"
    if _repeats_a_call(turns):
        yield "the same call stands twice"
    for turn in spoken:
        if turn.role != "tool" and turn.text.startswith(("{", "[")):
            yield from _signs_in_json(turn, turns)


def gaps(turns: list[Turn], fields: Fields) -> Iterator[str]:
    """What a trace lacks of a whole conversation."""
    speakers = {turn.role for turn in turns if turn.parts}
    callers = {turn.role for turn in turns if turn.calls}
    has_reply = not (speakers | callers) <= {"system", "developer", "user"}
    if not has_reply and not fields.get("error") and not fields.get("output"):
        yield NO_REPLY
    has_question = not speakers <= {"assistant", "tool"}
    if turns and not has_question and not fields.get("input"):
        yield NO_QUESTION
    results = [turn for turn in turns if turn.role == "tool"]
    if results and len(results) > sum(len(turn.calls) + len(turn.unread) for turn in turns):
        yield RESULT_WITHOUT_CALL


def _repeats_a_call(turns: list[Turn]) -> bool:
    """Whether calls share an id and a result. Some providers use an id again, for a call of its own."""
    ids = [call.id for turn in turns for call in turn.calls if call.id]
    if len(ids) < 2:
        return False
    calls = Counter(ids)
    results = Counter(turn.call_id for turn in turns if turn.role == "tool")
    return any(count > max(results[id], 1) for id, count in calls.items())


def _holds_message(value: Any, is_nested: bool = False) -> bool:
    """Whether an object inside the value names a speaker, under whichever key."""
    inner = as_list(value) or list(as_object(value).values())
    if is_nested and isinstance(value, dict) and len(value) > 1:
        # LangChain names the speaker at the end of a list.
        names = [one_or_many(item)[-1] for item in inner if item]
        if any(isinstance(name, str) and role_of(name) in ("user", "assistant") for name in names):
            return True
    return any(_holds_message(item, is_nested=True) for item in inner)


def _signs_in_json(turn: Turn, turns: list[Turn]) -> Iterator[str]:
    if _holds_message(literal(turn.text)) or any(text.has_role for text in texts_in(turn.text)):
        yield "a message holds other messages as JSON"
    value = object_in(turn.text)
    if value and turn.role == "user":
        calls = (call for other in turns if other.extras == turn.extras for call in other.calls)
        if any(object_in(call.arguments) == value for call in calls):
            yield "a tool's arguments stand as a user's message"
