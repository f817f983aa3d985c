"""An object with a question and its reply under keys that say so, such as `user` and `final_response`."""

from typing import Any

from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.messages import grouped, role_of
from evalbot.traces.conversation.model import said_by
from evalbot.traces.conversation.parts import calls_of, pieces_of
from evalbot.traces.conversation.payloads import is_same_turn, logged_turns
from evalbot.traces.fields import is_blank
from evalbot.traces.importers.source_texts import meaning_of
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_list, objects, unpacked

_MEANINGS_BY_ROLE = {"user": "question", "assistant": "reply"}


def paired_turns(fields: Fields) -> list[Turn]:
    """The question, the calls and results, and the reply. Empty unless one key alone can be each side."""
    questions = _values_that_mean("question", fields)
    replies = _values_that_mean("reply", fields)
    if len(questions) != 1 or len(replies) > 1:
        return []
    asked = logged_turns(questions[0], "user")
    between = _intermediate_turns(fields)
    answered = [turn for reply in replies for turn in logged_turns(reply, "assistant")]
    if between and answered and is_same_turn(between[-1], answered[-1]):
        answered = []
    return asked + between + answered


def _values_that_mean(meaning: str, fields: Fields) -> list[Any]:
    found = []
    for key, value in fields.items():
        own_meaning = _MEANINGS_BY_ROLE.get(role_of(key) or "") if key != "model" else None
        can_be_words = isinstance(value, str | dict | list) and not is_blank(value)
        if can_be_words and (own_meaning or meaning_of(key)) == meaning:
            found.append(value)
    return found


def _intermediate_turns(fields: Fields) -> list[Turn]:
    calls: list[Turn] = []
    results: list[Turn] = []
    others: list[Turn] = []
    for key, value in fields.items():
        meaning = meaning_of(key)
        if meaning == "call":
            calls += grouped("assistant", calls_of(value))
        elif meaning == "result":
            parts = [{"type": "tool_result"} | result for result in objects(unpacked(value))]
            results += grouped("tool", pieces_of(parts))
        elif meaning == "other" and isinstance(value, dict):
            others += _intermediate_turns(value)
        elif meaning == "other" and isinstance(value, list):
            others += as_turns(value) or _turns_by_author(value)
    return calls + results + others


def _turns_by_author(items: list[Any]) -> list[Turn]:
    """What sub-agents said, which Google's ADK lists as `[author, parts]`."""
    turns = []
    for item in map(as_list, items):
        if len(item) == 2 and isinstance(item[0], str) and objects(item[1]):
            turns += said_by(item[0], grouped("assistant", pieces_of(item[1])))
    return turns
