"""Reads what the command printed: a trace in any shape that `import` reads, or a plain reply."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from evalbot.core.errors import InputError
from evalbot.product.trial import TRACE_FIELDS, Trial
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.conversation.payloads import turns_in
from evalbot.traces.fields import from_cell
from evalbot.traces.importers import traces_in_json
from evalbot.traces.importers.mapping import NO_MAPPING, FieldMapping
from evalbot.traces.importers.source import PLAIN_ROWS, Skipped
from evalbot.traces.trace import Fields, without_bookkeeping

# What JavaScript and Python print where the reply is missing, was not awaited, or is no text.
_NO_REPLY = ("undefined", "null", "None", "[object Object]", "[object Promise]")


@dataclass(frozen=True)
class _Imported:
    """What `import` finds in the output."""

    traces: list[Fields]
    unread: list[Skipped]
    """The conversations that it could not read."""


def read_stdout(stdout: bytes, columns: Collection[str], mapping: FieldMapping) -> Trial:
    """The trial that the command printed. JSON is a plain reply if it has none of a trace's fields.

    `columns` are the fields that the config reads, and `mapping` is its `traces` section.
    """
    text = stdout.decode("utf-8-sig", errors="replace").strip()
    if text in _NO_REPLY:
        as_trace = json.dumps({"output": text})
        return Trial(cause=f"the product printed only `{text}` (if that is its reply, print `{as_trace}`)")
    document = from_cell(text)
    if isinstance(document, dict | list):
        return _from_json(text, document, columns, mapping)
    lines = [from_cell(line) for line in text.split("\n") if line.strip()]
    if lines and all(isinstance(line, dict) for line in lines):
        return _from_json(text, document, columns, mapping)
    if any(map(_is_trace, lines)):
        return Trial(cause="the product printed other text beside its trace, and logs belong on stderr")
    return Trial(reply=text)


def _from_json(text: str, document: Any, columns: Collection[str], mapping: FieldMapping) -> Trial:
    imported = _import(text, columns, mapping)
    traces = imported.traces
    if not traces and mapping != NO_MAPPING:
        # The mapping may be meant for the product's logs, and not for this command.
        traces = _import(text, columns, NO_MAPPING).traces
    if len(traces) > 1:
        return Trial(cause=f"the product printed {len(traces):,} traces for one case")
    if traces:
        return Trial(fields=traces[0])
    # `import` does not take a model's response, or the product's own turns, without the question.
    turns = turns_in(document, "assistant")
    if turns:
        return Trial(fields={"messages": chat_messages(turns)})
    if imported.unread:
        return Trial(cause=f"the product's output cannot be read: {imported.unread[0].reason}")
    if mapping.locates_text:
        return Trial(cause="the paths in `traces.map` lead to nothing in the product's output")
    return Trial(reply=text)


def _import(text: str, columns: Collection[str], mapping: FieldMapping) -> _Imported:
    skipped: list[Skipped] = []
    try:
        found = traces_in_json(text.encode(), "stdout", columns, skipped.append, mapping)
    except InputError:
        return _Imported(traces=[], unread=[])
    known = TRACE_FIELDS | {column.partition(".")[0] for column in columns}
    traces = []
    for trace in found:
        fields = without_bookkeeping(trace.fields)
        if trace.format != PLAIN_ROWS or known.intersection(fields):
            traces.append(fields)
    return _Imported(traces, unread=[each for each in skipped if each.unread_rows])


def _is_trace(value: Any) -> bool:
    return isinstance(value, dict) and ("messages" in value or "output" in value)
