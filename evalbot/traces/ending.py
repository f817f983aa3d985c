"""How a conversation ends, where that is not on the product's words."""

from dataclasses import dataclass

from evalbot.traces.conversation import ToolCall, Turn, as_turns
from evalbot.traces.conversation.parts import calls_of
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import conversation_of, ends_on_plain_words, lists_calls


@dataclass(frozen=True)
class Ending:
    """What comes last in a conversation."""

    calls: frozenset[str] = frozenset()
    """The tools that the last turn calls. No result came back from them."""
    results: frozenset[str] = frozenset()
    """The tools whose results come last."""
    is_users: bool = False
    """Whether the user has the last word."""

    @property
    def is_reply(self) -> bool:
        return not (self.calls or self.results or self.is_users)


_REPLY = Ending()


def ending_of(trace: Trace) -> Ending:
    if ends_on_plain_words(trace.fields):
        return _REPLY
    turns = conversation_of(trace.fields)
    if _has_only_listed_calls(trace, turns):
        return Ending(calls=_listed_tools(trace))
    if not turns:
        return _REPLY
    last = turns[-1]
    if last.role == "tool":
        callers = [turn for turn in turns if turn.calls]
        return Ending(results=_tools(callers[-1:]))
    return Ending(calls=_tools([last]), is_users=last.role == "user")


def answered_calls(trace: Trace) -> frozenset[str]:
    """The tools whose calls the conversation went on from."""
    turns = conversation_of(trace.fields)
    if _has_only_listed_calls(trace, turns):
        return frozenset()
    if as_turns(trace.fields.get("messages")):
        return _tools(turns[:-1])
    return _tools(turns[:-1]) | _listed_tools(trace)


def user_turns(trace: Trace) -> int:
    """How often the user speaks in the conversation."""
    return sum(turn.role == "user" for turn in conversation_of(trace.fields))


def _has_only_listed_calls(trace: Trace, turns: list[Turn]) -> bool:
    """Whether all that the product did is in the field `tool_calls`."""
    return lists_calls(trace.fields) and not any(turn.role == "assistant" for turn in turns)


def _tools(turns: list[Turn]) -> frozenset[str]:
    return frozenset(call.name for turn in turns for call in turn.calls)


def _listed_tools(trace: Trace) -> frozenset[str]:
    """The tools in the field `tool_calls`."""
    listed = calls_of(trace.fields.get("tool_calls"))
    return frozenset(call.name for call in listed if isinstance(call, ToolCall))
