"""One run of the product on one case: what it printed, and the trace that this makes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from evalbot.core.errors import InputError
from evalbot.product.cases import Case
from evalbot.traces.conversation import as_turns
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.conversation.payloads import turns_in
from evalbot.traces.fields import from_cell, without
from evalbot.traces.importers import traces_in_json
from evalbot.traces.importers.source import PLAIN_ROWS
from evalbot.traces.trace import CONTENT_FIELDS, Fields, Trace, without_bookkeeping
from evalbot.traces.unfinished import CrashedTrace

_TRACE_FIELDS = {*CONTENT_FIELDS, "tool_calls", "error", "unfinished"}


@dataclass(frozen=True)
class Trial:
    """It holds a plain reply, or the fields of a trace, or the reason why there is neither."""

    reply: str | None = None
    fields: Fields | None = None
    fault: str | None = None
    """In evalbot's words."""
    stderr: str | None = None

    def trace(self, id: str, case: Case) -> Trace:
        """The case with what the product printed, which wins where both have a field."""
        given = without(case.fields, ["id"])
        if self.fault:
            return CrashedTrace(id, given, cause=self.fault, stderr=self.stderr)
        if self.fields is not None:
            return Trace(id, _joined(given, self.fields))
        if case.reply_field == "messages":
            return Trace(id, _joined(given, {"messages": [{"role": "assistant", "content": self.reply}]}))
        return Trace(id, given | {case.reply_field: self.reply})


def read_stdout(stdout: bytes, columns: Collection[str]) -> Trial:
    """`columns` are the fields that the config reads. JSON with none of a trace's fields is a plain reply."""
    text = stdout.decode("utf-8-sig", errors="replace").strip()
    document = from_cell(text)
    lines = [from_cell(line) for line in text.split("\n") if line.strip()]
    if isinstance(document, dict | list) or (lines and all(isinstance(line, dict) for line in lines)):
        return _imported(text, columns) or _messages_in(document) or Trial(reply=text)
    if any(map(_is_trace, lines)):
        return Trial(fault="the product printed other text beside its trace, and logs belong on stderr")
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
        return Trial(fault=f"the product printed {len(traces):,} traces for one case")
    return Trial(fields=traces[0]) if traces else None


def _messages_in(document: Any) -> Trial | None:
    """A model's response, or the product's own turns, which `import` would not take without the question."""
    turns = turns_in(document, "assistant")
    return Trial(fields={"messages": chat_messages(turns)}) if turns else None


def _is_trace(value: Any) -> bool:
    return isinstance(value, dict) and ("messages" in value or "output" in value)


def _joined(given: Fields, printed: Fields) -> Fields:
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
