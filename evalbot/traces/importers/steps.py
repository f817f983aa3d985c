"""One step of a traced run, such as a span, whichever tracer recorded it."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from evalbot.traces.conversation import ToolCall, Turn
from evalbot.traces.conversation.errors import error_in
from evalbot.traces.conversation.messages import turns_of
from evalbot.traces.conversation.model import chat_messages
from evalbot.traces.conversation.parts import are_parts, calls_of, result_turn
from evalbot.traces.conversation.payloads import answer_in, exchange, is_response
from evalbot.traces.importers.accounting import not_among
from evalbot.traces.importers.source_texts import SourceText, texts_in
from evalbot.traces.importers.times import NO_TIME, Time, time_of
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

# The step that stands for the trace itself. It is the parent of every step that has no other.
WHOLE_TRACE = "(trace)"

# An `auxiliary` step is no part of the conversation, and neither is anything inside it.
# A `setup` step says nothing itself, but the conversation may take place inside it.
Kind = Literal["model", "tool", "retriever", "auxiliary", "setup", "guardrail", "log_record", "other"]
_LABELS: dict[Kind, tuple[str, ...]] = {
    "model": ("llm", "generation", "chat", "chat_model", "generate_content", "text_completion", "call_llm"),
    "tool": ("tool", "execute_tool"),
    "retriever": ("retriever", "retrieval"),
    "auxiliary": ("embedding", "embeddings", "reranker", "evaluator", "score"),
    "setup": ("create_agent",),
    "guardrail": ("guardrail",),
}
_KINDS = {word: kind for kind, words in _LABELS.items() for word in words}
# Only a tool's span has such a name, whatever kind a platform has given it.
TOOL_SPAN = re.compile(r"running tool(: |$)|(execute_tool|tools/call) (?=\S)|ai\.toolCall( |$)")
# What instrumentors put around a tool's name to name its span.
_AROUND_NAME = re.compile(rf"^({TOOL_SPAN.pattern}|execute_tool$|(?i:tool[.:]|function:))\s*|\.(tool|_use)$")
_MCP_RESULT = {"content", "isError", "is_error"}
# How Python prints an object, as in `content='Hi' id=None` or `AgentFinish(log='Hi')`.
_PRINTED_OBJECT = re.compile(r"""\[?([A-Z]\w+\()?[a-z_]+=(['"\[{(]|None\b|[A-Z]\w+\()|<[\w.]+ object at 0x""")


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
    tool: str = ""
    """A tool's own name. Blank if only the step's name is known."""
    call_id: str = ""
    arguments: Any = None
    result: Turn | None = None
    documents: list[str] = field(default_factory=list)
    error: str = ""
    details: Fields = field(default_factory=dict)
    """For the trace's own fields, such as the model and the session."""
    unread: list[SourceText] = field(default_factory=list)
    """Texts of the source that reading this step did not give. Another step may hold them."""
    prose: list[SourceText] = field(default_factory=list)
    """Text in a span that nothing marks as a part of a conversation."""
    late_output: Any = None
    """An output that was logged apart from the step's kind, and so cannot be read yet."""
    file: str = ""
    line: int = 0

    # The rest is its place in the run, which stitching works out.
    position: int = 0
    above: list["Step"] = field(default_factory=list)
    """The steps that enclose it, the nearest first."""
    below: list["Step"] = field(default_factory=list)
    inside: "Step | None" = None
    """The nearest tool that encloses it."""
    is_repeat: bool = False
    """Whether an earlier step recorded the same call of a model."""

    @property
    def tool_name(self) -> str:
        return self.tool or _AROUND_NAME.sub("", self.name)

    @property
    def has_messages(self) -> bool:
        return bool(self.asked or self.answered)

    def record(self, label: Any, given: Any, returned: Any) -> None:
        """Reads the step's input and output. `label` is the source's word for its kind, if it has one."""
        self.kind = kind_of(label)
        self.is_agent = _word(label) in ("agent", "invoke_agent")
        is_named_like_tool = self.kind == "other" and TOOL_SPAN.match(self.name)
        if not label and is_response(returned):
            self.kind = "model"
        elif is_named_like_tool or (not label and _tool_message(returned)):
            self.kind = "tool"
        if self.kind == "tool":
            self.arguments = _arguments(given)
        self._read(given, returned)

    def read_late_output(self) -> None:
        if self.late_output is not None:
            self._read(chat_messages(self.asked), self.late_output)

    def _read(self, given: Any, returned: Any) -> None:
        if self.kind == "tool":
            self.result = _result(returned)
            if self.result:
                self.call_id = self.call_id or self.result.call_id
                self.tool = self.tool or self.result.name
        elif self.kind == "retriever":
            self.documents = _documents(returned)
        elif self.kind not in ("auxiliary", "setup"):
            self.asked, self.answered = exchange(given, returned)
            self.error = self.error or error_in(returned)
        if self.kind in ("model", "auxiliary") and not self.error:
            texts = texts_in(given, "question", ("input",)) + texts_in(returned, "reply", ("output",))
            self.unread += not_among(texts, self.asked + self.answered)

    def fail(self, message: str) -> None:
        """Notes that the step ended in an error. Some tracers also write that as the step's output."""
        if message:
            self.error = message
            self.answered = [turn for turn in self.answered if turn.text != message]

    def add_calls(self, record: Any) -> None:
        """Adds the calls from another record of the answer, if the first has only its words."""
        calls = [piece for piece in calls_of(record) if isinstance(piece, ToolCall)]
        if calls and self.kind == "model" and not any(turn.calls for turn in self.answered):
            self.answered.append(Turn("assistant", calls=calls))

    def overlaps(self, other: "Step") -> bool:
        earlier, later = sorted((self, other), key=lambda step: step.start)
        start_together = later.start == earlier.start and later.start != NO_TIME
        return later.start < earlier.end or start_together

    def ends_after(self, other: "Step") -> bool:
        return max(self.start, self.end) > max(other.start, other.end)


def kind_of(label: Any) -> Kind:
    return _KINDS.get(_word(label), "other")


def _word(label: Any) -> str:
    return _word_in(as_string(label))


@lru_cache(maxsize=256)
def _word_in(label: str) -> str:
    """A label in lower case. MLflow stores it as JSON."""
    return as_string(unpacked(label)).strip().lower()


def new_step(fields: Fields, format: str, run: Any, id: Any, parent: Any) -> Step:
    """A step with the name and the times that `fields` have, under any source's keys."""
    fields = by_plain_key(fields)
    start = time_of(first(fields, "starttimeunixnano", "starttime", "startedat", "timestamp"))
    end = time_of(first(fields, "endtimeunixnano", "endtime", "endedat"))
    name = as_string(first(fields, "name", "operationname", "spanname"))
    return Step(as_string(run), as_string(id), as_string(parent), start, end, format, name=name)


def is_data(turns: list[Turn]) -> bool:
    """Whether a step's input or output is a function's own values, rather than words or messages."""
    if len(turns) != 1 or turns[0].calls or turns[0].role == "tool" or turns[0].media:
        return False
    text = turns[0].text
    return not text or isinstance(unpacked(text), dict | list) or bool(_PRINTED_OBJECT.match(text))


def reply_in(output: list[Turn]) -> list[Turn]:
    """A step's output. If that is a function's own values, only an answer among them."""
    if is_data(output):
        return answer_in(output[0].text)
    return output


def without_copies(recorded: list[Step]) -> list[Step]:
    """Each step once, in full. A step may be written as it starts, and again as it ends."""
    steps: dict[str, Step] = {}
    for step in recorded:
        if step.id in steps:
            steps[step.id] = _merged(steps[step.id], step)
        else:
            steps[step.id] = step
    for step in steps.values():
        step.read_late_output()
    return list(steps.values())


def _merged(one: Step, another: Step) -> Step:
    """The fuller of two copies, with what only the other has."""
    fuller, other = sorted((one, another), key=lambda step: len(repr(step)), reverse=True)
    blank = Step("", "")
    for name in Step.__slots__:
        own = getattr(fuller, name)
        theirs = getattr(other, name)
        says_less = name in ("asked", "answered") and _size(own) < _size(theirs)
        if says_less or own == getattr(blank, name):
            setattr(fuller, name, theirs)
    return fuller


def _size(turns: list[Turn]) -> int:
    return sum(len(turn.text) + len(turn.calls) + len(turn.media) for turn in turns)


def _arguments(given: Any) -> Any:
    """A tool's arguments, which tracers wrap in those of the function that ran it."""
    value = literal(given)
    fields = as_object(value)
    if fields.get("type") == "tool_call" and "args" in fields:
        return fields["args"]
    if "input_str" in fields:
        return fields.get("inputs") or literal(fields["input_str"])
    if (
        fields.keys() == {"input"}
        and isinstance(fields["input"], str)
        and as_object(literal(fields["input"]))
    ):
        return literal(fields["input"])
    if "kwargs" in fields and fields.keys() <= {"args", "kwargs", "sanitize_inputs_outputs"}:
        return fields if fields.get("args") else fields["kwargs"]
    if isinstance(unpacked(given), dict):
        return given  # JSON text stays as it was written.
    return value


def _result(returned: Any) -> Turn | None:
    """A tool's result, out of what tracers wrap it in."""
    if returned is None:
        return None
    message = _tool_message(returned)
    if message:
        return message
    fields = object_in(returned)
    if fields.keys() == {"id", "name", "response"}:
        return result_turn(fields["response"], fields["id"], fields["name"])
    if fields.keys() <= _MCP_RESULT and are_parts(as_list(fields.get("content"))):
        return result_turn(fields["content"], error=first(fields, "isError", "is_error"))
    if fields.keys() == {"output"}:
        return result_turn(fields["output"])
    return result_turn(returned)


def _tool_message(returned: Any) -> Turn | None:
    value = unpacked(returned)
    turns = turns_of(as_object(value).get("output", value)) or []
    if len(turns) == 1 and turns[0].role == "tool" and turns[0].call_id:
        return turns[0]
    return None


def _documents(returned: Any) -> list[str]:
    value = unpacked(returned)
    texts = []
    for document in as_list(first(as_object(value), "documents", "output") or value):
        body = as_object(document).get("kwargs", document)
        text = first(as_object(body), "page_content", "pageContent", "content", "text")
        texts.append(as_string(text or body))
    return texts
