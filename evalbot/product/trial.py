"""One run of the product on one case: what it printed, and the trace that this makes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from evalbot.core.errors import InputError
from evalbot.product.cases import Case
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.conversation.payloads import turns_in
from evalbot.traces.fields import from_cell, without
from evalbot.traces.importers import traces_in_json
from evalbot.traces.importers.source import PLAIN_ROWS
from evalbot.traces.trace import CONTENT_FIELDS, Fields, Trace, without_bookkeeping
from evalbot.traces.unfinished import CrashedTrace, is_reply_name

_TRACE_FIELDS = {*CONTENT_FIELDS, "tool_calls", "error", "unfinished"}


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


def read_stdout(stdout: bytes, columns: Collection[str]) -> Trial:
    """The trial that the command printed. JSON is a plain reply if it has none of a trace's fields.

    `columns` are the fields that the config reads.
    """
    text = stdout.decode("utf-8-sig", errors="replace").strip()
    document = from_cell(text)
    lines = [from_cell(line) for line in text.split("\n") if line.strip()]
    is_json_lines = bool(lines) and all(isinstance(line, dict) for line in lines)
    if isinstance(document, dict | list) or is_json_lines:
        return _imported(text, columns) or _messages_in(document) or Trial(reply=text)
    if any(map(_is_trace, lines)):
        return Trial(cause="the product printed other text beside its trace, and logs belong on stderr")
    return Trial(reply=text)


def _imported(text: str, columns: Collection[str]) -> Trial | None:
    """The trace that `import` finds in the text, if it finds one."""
    try:
        found = traces_in_json(text.encode(), "stdout", columns)
    except InputError:
        return None
    known = _TRACE_FIELDS | {column.partition(".")[0] for column in columns}
    traces = []
    for trace in found:
        fields = without_bookkeeping(trace.fields)
        if trace.format != PLAIN_ROWS or known.intersection(fields):
            traces.append(fields)
    if len(traces) > 1:
        return Trial(cause=f"the product printed {len(traces):,} traces for one case")
    return Trial(fields=traces[0]) if traces else None


def _messages_in(document: Any) -> Trial | None:
    """A model's response, or the product's own turns, which `import` would not take without the question."""
    turns = turns_in(document, "assistant")
    return Trial(fields={"messages": chat_messages(turns)}) if turns else None


def _is_trace(value: Any) -> bool:
    return isinstance(value, dict) and ("messages" in value or "output" in value)


def _only_repeats(given: Fields, printed: Fields) -> bool:
    """Whether the printed trace ends where the case did. It would pass for one that ends on a goodbye."""
    added = {name for name, value in printed.items() if value != given.get(name)}
    if not added:
        return True
    if any(name in _TRACE_FIELDS - {"messages", "context"} or is_reply_name(name) for name in added):
        return False
    before = as_turns(given.get("messages"))
    after = as_turns(printed.get("messages"))
    if not before or not after or after[-1].role != "user":
        return False
    return _user_turns(after) <= _user_turns(before) and after[-1].text == before[-1].text


def _user_turns(turns: list[Turn]) -> int:
    return sum(turn.role == "user" for turn in turns)


def _joined(given: Fields, printed: Fields) -> Fields:
    """The case's fields and the printed ones, as one trace."""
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
