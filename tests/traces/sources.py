"""One conversation, as each format of logs and traces would hold it."""

import json
from typing import Any, NamedTuple

from tests.traces import shapes
from tests.traces.conversations import otlp, span, typed


class Step(NamedTuple):
    id: str
    is_model: bool
    name: str
    start: int
    given: Any
    returned: Any


class Run:
    """One conversation in one shape, as each kind of source would see it."""

    def __init__(self, id, shape, random, turns=None):
        self.id = id
        self.turns = turns or shapes.conversation(random)
        self._write, self._key, self._respond = shapes.SHAPES[shape]
        self._as_stored = json.dumps if random.random() < 0.5 else lambda value: value
        self.written = self._written(self.turns)
        self.messages = self._as_stored(self._written(self.turns))
        self.request, self.response = self._exchange(len(self.turns) - 1)
        has_tools = random.random() < 0.7
        tracers = random.choice([1, 1, 2])
        self.steps = []
        for n, (role, text, *rest) in enumerate(self.turns):
            if role == "assistant":
                self.steps += [
                    Step(f"{n}-{t}", True, "llm", n + 1, *self._exchange(n)) for t in range(tracers)
                ]
            elif role == "tool" and has_tools:
                self.steps.append(Step(str(n), False, rest[0][1], n + 1, rest[0][2], text))
        random.shuffle(self.steps)

    def _written(self, turns):
        return [message for turn in turns for message in self._write(turn)]

    def _exchange(self, n):
        request = {"model": "m", self._key: self._written(self.turns[:n])}
        return self._as_stored(request), self._as_stored(self._respond(self._write(self.turns[n])))


def text(value):
    return value if isinstance(value, str) else json.dumps(value)


def spans(run, kind, kinds, given, returned):
    return [
        span(
            s.id,
            s.start,
            {kind: kinds[s.is_model], given: text(s.given), returned: text(s.returned)},
            trace=run.id,
        )
        | {"name": s.name}
        for s in run.steps
    ]


def openinference(run):
    return spans(run, "openinference.span.kind", ("TOOL", "LLM"), "input.value", "output.value")


def genai(run):
    return spans(
        run,
        "gen_ai.operation.name",
        ("execute_tool", "chat"),
        "gen_ai.input.messages",
        "gen_ai.output.messages",
    )


def phoenix(run):
    return [
        {
            "context.trace_id": run.id,
            "context.span_id": s.id,
            "name": s.name,
            "start_time": f"2026-01-01 00:00:{s.start:02}",
        }
        | {"span_kind": ("TOOL", "LLM")[s.is_model], "attributes.input.value": s.given}
        | {"attributes.output": {"value": s.returned}}
        for s in run.steps
    ]


def jaeger(run):
    converted = [
        {
            "traceID": run.id,
            "spanID": each["span_id"],
            "operationName": each["name"],
            "startTime": each["start_time"],
        }
        | {"tags": [{"key": key, "value": value} for key, value in each["attributes"].items()]}
        for each in genai(run)
    ]
    return [{"data": [{"traceID": run.id, "spans": converted}]}]


def mlflow(run):
    traced = spans(
        run, "mlflow.spanType", ('"TOOL"', '"CHAT_MODEL"'), "mlflow.spanInputs", "mlflow.spanOutputs"
    )
    return [{"info": {"trace_id": run.id}, "data": {"spans": traced}}]


def log_records(run):
    records = [
        {"traceId": run.id, "spanId": s.id, "timeUnixNano": str(s.start)}
        | {"eventName": "gen_ai.client.inference.operation.details"}
        | {
            "body": typed(
                {"gen_ai.input.messages": text(s.given), "gen_ai.output.messages": text(s.returned)}
            )
        }
        for s in run.steps
        if s.is_model
    ]
    return [{"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}]


def langfuse(run):
    observations = [
        {"id": s.id, "traceId": run.id, "type": ("TOOL", "GENERATION")[s.is_model], "name": s.name}
        | {"startTime": f"2026-01-01T00:00:{s.start:02}Z", "input": s.given, "output": s.returned}
        for s in run.steps
    ]
    question = next(turn[1] for turn in run.turns if turn[0] == "user")
    return [
        {"trace": {"id": run.id, "input": question, "output": run.turns[-1][1]}, "observations": observations}
    ]


def langsmith(run):
    children = [
        {"id": s.id, "run_type": ("tool", "llm")[s.is_model], "name": s.name, "start_time": s.start}
        | {"inputs": s.given, "outputs": s.returned if s.is_model else {"output": s.returned}}
        for s in run.steps
    ]
    return [
        {"id": run.id, "run_type": "chain", "outputs": {"messages": run.messages}, "child_runs": children}
    ]


def braintrust(run):
    return [
        {"span_id": s.id, "root_span_id": run.id, "metrics": {"start": s.start + 0.5}, "input": s.given}
        | {"output": s.returned, "span_attributes": {"name": s.name, "type": ("tool", "llm")[s.is_model]}}
        for s in run.steps
    ]


def promptfoo(run):
    result = {"id": run.id, "prompt": {"raw": text(run.request)}, "response": {"output": run.response}}
    return [{"results": {"results": [result | {"success": True, "gradingResult": None}]}}]


def atif(run):
    """Its steps have one shape, whichever the run has."""
    steps = []
    for role, said, *rest in run.turns:
        if role == "tool":
            steps[-1]["observation"]["results"].append({"source_call_id": rest[0][0], "content": said})
        else:
            calls = [{"tool_call_id": c[0], "function_name": c[1], "arguments": c[2]} for c in rest[1]]
            step = {
                "source": role.replace("assistant", "agent"),
                "tool_calls": calls,
                "observation": {"results": []},
            }
            steps.append(step | {"message": shapes.chat((role, said, rest[0], []))[0]["content"]})
    return [{"schema_version": "ATIF-v1.7", "session_id": run.id, "steps": steps}]


def opik(run):
    return [
        {"id": s.id, "trace_id": run.id, "parent_span_id": None, "type": ("tool", "llm")[s.is_model]}
        | {"name": s.name, "start_time": f"2026-01-01T00:00:{s.start:02}Z"}
        | {"input": s.given, "output": s.returned if s.is_model else {"output": s.returned}}
        for s in run.steps
    ]


def langsmith_batch(run):
    (root,) = langsmith(run)
    runs = [each | {"id": f"{run.id}-{each['id']}", "trace_id": run.id} for each in root["child_runs"]]
    patches = [
        {key: each[key] for key in ("id", "trace_id", "outputs")} | {"dotted_order": "x"} for each in runs
    ]
    return [{"post": [each | {"outputs": {}} for each in runs], "patch": patches}]


def claude_code(run):
    """Its lines have one shape, whichever the run has. So do those of the next two."""
    messages = [message for turn in run.turns for message in shapes.anthropic(turn)]
    lines = [
        {
            "parentUuid": None,
            "sessionId": run.id,
            "uuid": f"u{n}",
            "type": message["role"],
            "message": message,
        }
        for n, message in enumerate(messages)
    ]
    return [*lines, {"type": "summary", "summary": "Bays were checked", "leafUuid": "u0"}]


def codex(run):
    lines = [{"type": "session_meta", "payload": {"id": run.id}}]
    for turn in run.turns:
        lines += [{"type": "response_item", "payload": item} for item in shapes.responses(turn)]
        echo = {"user": "user_message", "assistant": "agent_message"}.get(turn[0])
        if echo and turn[1]:
            lines.append({"type": "event_msg", "payload": {"type": echo, "message": turn[1]}})
    return lines


def message_rows(run):
    return [message | {"session_id": run.id} for turn in run.turns for message in shapes.chat(turn)]


SOURCES = {
    "any key": lambda run: [{"id": run.id, "result": {"dialogue": run.messages}}],
    "input cell": lambda run: [{"id": run.id, "input": text(run.messages), "output": ""}],
    **{each.__name__: each for each in (opik, langsmith_batch, claude_code, codex, message_rows)},
    "row": lambda run: [{"id": run.id, "messages": run.messages}],
    "request and response": lambda run: [{"id": run.id, "request": run.request, "response": run.response}],
    "inspect": lambda run: [{"eval": {"task": "t"}, "samples": [{"uuid": run.id, "messages": run.messages}]}],
    "otlp": lambda run: [otlp(*genai(run))],
    **{each.__name__: each for each in (openinference, phoenix, jaeger, mlflow, log_records)},
    **{each.__name__: each for each in (langfuse, langsmith, braintrust, promptfoo, atif)},
}
