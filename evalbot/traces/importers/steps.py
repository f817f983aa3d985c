"""The steps of a traced run, such as spans, and a store that groups them by run."""

import pickle
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from evalbot.traces.conversation import ToolCall, Turn
from evalbot.traces.conversation.errors import error_in
from evalbot.traces.conversation.messages import turns_of
from evalbot.traces.conversation.parts import are_parts, calls_of, result_turn
from evalbot.traces.conversation.payloads import answer_in, exchange, is_response
from evalbot.traces.importers.source import Found, SourceTrace
from evalbot.traces.trace import Fields
from evalbot.traces.values import (
    as_list,
    as_object,
    as_string,
    by_plain_key,
    first,
    literal,
    object_in,
    unpacked,
)

# Nanoseconds, and then the text of a time that could not be read. It sorts as time does.
Time = tuple[int, str]
NO_TIME: Time = (0, "")
# The step that stands for the trace itself. It is the parent of every step that has no other.
WHOLE_TRACE = "(trace)"

# `aside` is no part of the conversation, and neither is anything inside it.
Kind = Literal["model", "tool", "retriever", "aside", "guardrail", "logged", "other"]
_LABELS: dict[Kind, tuple[str, ...]] = {
    "model": ("llm", "generation", "chat", "chat_model", "generate_content", "text_completion"),
    "tool": ("tool", "execute_tool"),
    "retriever": ("retriever", "retrieval"),
    "aside": ("embedding", "embeddings", "reranker", "evaluator", "score", "create_agent"),
    "guardrail": ("guardrail",),
}
# Only a tool's span has such a name, whatever kind a platform has given it.
TOOL_SPAN = re.compile(r"running tool(: |$)|(execute_tool|tools/call) (?=\S)|ai\.toolCall( |$)")
# What instrumentors put around a tool's name to name its span.
_AROUND_NAME = re.compile(rf"^({TOOL_SPAN.pattern}|execute_tool$|(?i:tool[.:]|function:))\s*|\.(tool|_use)$")
_MCP_RESULT = {"content", "isError", "is_error"}
_TWELVE_HOURS = re.compile(r"(\d\d?)(:[\d:.]+)\s*([AP])M", re.IGNORECASE)
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(slots=True, eq=False)
class Step:
    run: str
    id: str
    parent: str = ""
    start: Time = NO_TIME
    end: Time = NO_TIME
    format: str = ""
    kind: Kind = "other"
    is_agent: bool = False
    name: str = ""
    asked: list[Turn] = field(default_factory=list)
    answered: list[Turn] = field(default_factory=list)
    # A tool's own name. Blank if only the step's name is known.
    tool: str = ""
    call_id: str = ""
    arguments: Any = None
    result: Turn | None = None
    documents: list[str] = field(default_factory=list)
    error: str = ""
    # For the trace's own fields, such as the model and the session.
    details: Fields = field(default_factory=dict)
    # Its place in the run, which stitching works out. `above` has the nearest first, and `inside` is a tool.
    position: int = 0
    above: list["Step"] = field(default_factory=list)
    below: list["Step"] = field(default_factory=list)
    inside: "Step | None" = None
    is_repeat: bool = False

    @property
    def tool_name(self) -> str:
        return self.tool or _AROUND_NAME.sub("", self.name)

    def record(self, label: Any, given: Any, returned: Any) -> None:
        """`label` is the source's word for the kind of step. Without one, what it returned tells."""
        self.kind = kind_of(label)
        self.is_agent = as_string(unpacked(label)).strip().lower() in ("agent", "invoke_agent")
        if not label and is_response(returned):
            self.kind = "model"
        elif (not label and _tool_message(returned)) or (self.kind == "other" and TOOL_SPAN.match(self.name)):
            self.kind = "tool"
        if self.kind == "tool":
            self._record_tool(given, returned)
        elif self.kind == "retriever":
            self.documents = _documents(returned)
        elif self.kind != "aside":
            self.asked, self.answered = exchange(given, returned)
            self.error = self.error or error_in(returned)

    def fail(self, message: str) -> None:
        """Notes that the step ended in an error. Some tracers also write that as the step's output."""
        if not message:
            return
        self.error = message
        self.answered = [turn for turn in self.answered if turn.text != message]

    def add_calls(self, record: Any) -> None:
        """From another record of the answer's calls, if the first has only its words."""
        calls = [piece for piece in calls_of(record) if isinstance(piece, ToolCall)]
        if calls and self.kind == "model" and not any(turn.calls for turn in self.answered):
            self.answered.append(Turn("assistant", calls=calls))

    def overlaps(self, other: "Step") -> bool:
        earlier, later = sorted((self, other), key=lambda step: step.start)
        return later.start < earlier.end or NO_TIME != later.start == earlier.start

    def ends_after(self, other: "Step") -> bool:
        return max(self.start, self.end) > max(other.start, other.end)

    def _record_tool(self, given: Any, returned: Any) -> None:
        """Tracers wrap a tool's arguments and its result in those of the function that ran it."""
        self.arguments = given if isinstance(unpacked(given), dict) else literal(given)
        fields = as_object(literal(given))
        if fields.get("type") == "tool_call" and "args" in fields:
            self.arguments = fields["args"]
        elif "input_str" in fields:
            self.arguments = fields.get("inputs") or literal(fields["input_str"])
        elif fields.keys() == {"input"} and isinstance(fields["input"], str):
            self.arguments = as_object(literal(fields["input"])) or self.arguments
        elif "kwargs" in fields and fields.keys() <= {"args", "kwargs", "sanitize_inputs_outputs"}:
            self.arguments = fields if fields.get("args") else fields["kwargs"]
        fields = object_in(returned)
        if message := _tool_message(returned):
            self.result = message
        elif "response" in fields and fields.keys() == {"id", "name", "response"}:
            self.result = result_turn(fields["response"], fields["id"], fields["name"])
        elif fields.keys() <= _MCP_RESULT and are_parts(as_list(fields.get("content"))):
            self.result = result_turn(fields["content"], error=first(fields, "isError", "is_error"))
        elif returned is not None:
            self.result = result_turn(fields["output"] if fields.keys() == {"output"} else returned)
        if self.result:
            self.call_id, self.tool = self.call_id or self.result.call_id, self.tool or self.result.name


def kind_of(label: Any) -> Kind:
    word = as_string(unpacked(label)).strip().lower()
    return next((kind for kind, words in _LABELS.items() if word in words), "other")


def new_step(fields: Fields, format: str, run: Any, id: Any, parent: Any) -> Step:
    """With the name and the times that `fields` have, under any source's keys."""
    fields = by_plain_key(fields)
    start = time_of(first(fields, "starttimeunixnano", "starttime", "timestamp"))
    end = time_of(first(fields, "endtimeunixnano", "endtime"))
    name = as_string(first(fields, "name", "operationname", "spanname"))
    return Step(as_string(run), as_string(id), as_string(parent), start, end, format, name=name)


def is_data(turns: list[Turn]) -> bool:
    """Whether a step's input or output is a function's own values, rather than words or messages."""
    if len(turns) != 1 or turns[0].calls or turns[0].role == "tool" or turns[0].media:
        return False
    return not turns[0].text or isinstance(unpacked(turns[0].text), dict | list)


def spoken(output: list[Turn]) -> list[Turn]:
    """Of a function's own values, only an answer among them."""
    return answer_in(output[0].text) if is_data(output) else output


def time_of(value: Any) -> Time:
    """From a date, or from a count of seconds, milliseconds, microseconds or nanoseconds."""
    if isinstance(value, list) and len(value) == 2 and all(isinstance(part, int) for part in value):
        return value[0] * 10**9 + value[1], ""
    text = as_string(value)
    whole, _, fraction = text.partition(".")
    if (whole + fraction).isdecimal() and len(text) < 40:
        digits = next((digits for digits in (9, 6, 3) if len(whole) + digits <= 20), 0)
        return int(whole + fraction.ljust(digits, "0")[:digits]), ""
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(text)
        return (date.replace(tzinfo=date.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000, ""
    # A spreadsheet's date is ambiguous, but the steps of one run need only the order of their clocks.
    text = _TWELVE_HOURS.sub(lambda t: f"{int(t[1]) % 12 + 12 * (t[3].upper() == 'P')}{t[2]}", text)
    return 0, re.sub(r"\d+", lambda number: number[0].zfill(4), text)


def _tool_message(returned: Any) -> Turn | None:
    value = unpacked(returned)
    turns = turns_of(as_object(value).get("output", value)) or []
    return turns[0] if len(turns) == 1 and turns[0].role == "tool" and turns[0].call_id else None


def _documents(returned: Any) -> list[str]:
    value = unpacked(returned)
    found = as_list(first(as_object(value), "documents", "output") or value)
    bodies = (as_object(document).get("kwargs", document) for document in found)
    keys = ("page_content", "pageContent", "content", "text")
    return [as_string(first(as_object(body), *keys) or body) for body in bodies]


class Runs:
    """A run's steps can lie anywhere in the input, so they wait on disk and not in memory."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript("CREATE TABLE steps (run, file, line, step); CREATE INDEX runs ON steps (run)")

    def keep_steps(self, contents: Iterable[Found | Step], row: SourceTrace) -> Iterator[Found]:
        """Gives back the rest."""
        for each in contents:
            if not isinstance(each, Step):
                yield each
            elif not each.run:
                yield row.skipped("this record belongs to no trace", unrelated=each.kind == "other")
            else:
                values = each.run, row.file, row.line, pickle.dumps(each)
                self._database.execute("INSERT INTO steps VALUES (?, ?, ?, ?)", values)

    def __iter__(self) -> Iterator[tuple[list[Step], SourceTrace]]:
        """Each run's steps, with the place of its first, in the order of the input."""
        for (run,) in self._database.execute("SELECT run FROM steps GROUP BY run ORDER BY min(rowid)"):
            query = "SELECT step, file, line FROM steps WHERE run = ? ORDER BY rowid"
            rows = self._database.execute(query, (run,)).fetchall()
            steps: dict[str, Step] = {}
            for step in (pickle.loads(row[0]) for row in rows):
                steps[step.id] = _from_copies(steps[step.id], step) if step.id in steps else step
            yield [*steps.values()], SourceTrace({}, *rows[0][1:])


def _from_copies(*copies: Step) -> Step:
    """A step may be written as it starts and again as it ends. The fuller copy takes what it lacks."""
    fuller, other = sorted(copies, key=lambda step: -len(repr(step)))
    blank = Step("", "")
    for name in Step.__slots__:
        own, theirs = getattr(fuller, name), getattr(other, name)
        if own == getattr(blank, name) or (name in ("asked", "answered") and _said(own) < _said(theirs)):
            setattr(fuller, name, theirs)
    return fuller


def _said(turns: list[Turn]) -> int:
    return sum(len(turn.text) + len(turn.calls) + len(turn.media) for turn in turns)
