"""One run of the product on one case, and the trace that it makes with that case."""

from dataclasses import dataclass

from evalbot.product.cases import Case
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.fields import without
from evalbot.traces.trace import CONTENT_FIELDS, Fields, Trace
from evalbot.traces.unfinished import CrashedTrace, is_reply_name

TRACE_FIELDS = {*CONTENT_FIELDS, "tool_calls", "error", "unfinished"}


@dataclass(frozen=True)
class Trial:
    """What one run gave: a plain reply, or the fields of a trace, or the cause of there being neither."""

    reply: str | None = None
    fields: Fields | None = None
    cause: str | None = None
    """It is in evalbot's words, so every report may show it."""
    stderr: str | None = None

    def trace(self, id: str, case: Case) -> Trace:
        """The case with what the product printed, which wins where both have a field."""
        given = without(case.fields, ["id"])
        if self.cause:
            return CrashedTrace(id, given, cause=self.cause, stderr=self.stderr)
        if self.fields is not None:
            if _only_repeats(given, self.fields):
                return CrashedTrace(id, given, cause="the product printed its case back, and added no reply")
            return Trace(id, _joined(given, self.fields))
        if case.reply_field == "messages":
            return Trace(id, _joined(given, {"messages": [{"role": "assistant", "content": self.reply}]}))
        return Trace(id, given | {case.reply_field: self.reply})


def _only_repeats(given: Fields, printed: Fields) -> bool:
    """Whether the printed trace ends where the case did. It would pass for one that ends on a goodbye."""
    added = {name for name, value in printed.items() if value != given.get(name)}
    if not added:
        return True
    if any(name in TRACE_FIELDS - {"messages", "context"} or is_reply_name(name) for name in added):
        return False
    before = as_turns(given.get("messages"))
    if not before:
        return False
    after = as_turns(printed.get("messages"))
    if not after or after[-1].role != "user":
        return False
    return _user_turns(after) <= _user_turns(before) and after[-1].text == before[-1].text


def _user_turns(turns: list[Turn]) -> int:
    return sum(turn.role == "user" for turn in turns)


def _joined(given: Fields, printed: Fields) -> Fields:
    """The case's fields and the printed ones, as one trace."""
    printed = {name: value for name, value in printed.items() if value is not None or name not in given}
    turns = as_turns(printed.get("messages"))
    if not turns:
        return given | printed
    if any(turn.role == "user" for turn in turns):
        return without(given, ["input"]) | printed
    # The product printed only its own turns.
    earlier = given.get("messages")
    if isinstance(earlier, list):
        return given | printed | {"messages": chat_messages([*(as_turns(earlier) or []), *turns])}
    return given | printed
