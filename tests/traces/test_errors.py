"""An error that a source states becomes the trace's `error`, and never the assistant's words."""

import json

import pytest

from evalbot.core.errors import InputError
from evalbot.traces.importers import traces_in_json
from tests.traces import conversations as c

ASKED = c.CHAT[:2]
REQUEST = {"model": "m", "messages": ASKED}
BODY = {"error": {"message": "Overloaded", "type": "server_error", "code": None}}
BODIES = [
    BODY,
    json.dumps(BODY),
    [BODY],
    {"error": "Overloaded"},
    {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}, "request_id": "r"},
    {"object": "error", "message": "Overloaded", "code": 503},
    {"object": "response", "status": "failed", "output": [], "error": {"message": "Overloaded"}},
    {"status_code": 503, "body": "Overloaded"},
    {"__type": "ThrottlingException", "message": "Overloaded"},
]
FAILED_RUN = {"id": "a", "run_type": "llm", "inputs": REQUEST, "error": "Overloaded"}
SOURCES = {
    **{f"response {n}": [{"request": REQUEST, "response": body}] for n, body in enumerate(BODIES)},
    "next row": [REQUEST, BODY],
    "own field": [{"request": REQUEST, "response": None, "error": "Overloaded"}],
    "batch": [{"custom_id": "a", "body": REQUEST}, {"custom_id": "a", "response": None} | BODY],
    "anthropic batch": [
        {"custom_id": "a", "params": REQUEST},
        {"custom_id": "a", "result": {"type": "errored", "error": BODIES[4]}},
    ],
    "inspect": [{"eval": {"task": "t"}, "samples": [{"id": 1, "messages": ASKED} | BODY]}],
    "promptfoo": [{"success": False, "testIdx": 0, "prompt": {"raw": ASKED}, "error": "Overloaded"}],
    "tau-bench": [{"task_id": 1, "traj": ASKED, "info": {"error": "Overloaded"}}],
    "langsmith": [FAILED_RUN],
    "langfuse body": [c.generation("a", ASKED, BODY)],
    "langfuse level": [
        c.generation("a", ASKED, "Overloaded") | {"level": "ERROR", "statusMessage": "Overloaded"}
    ],
    "span": [c.span("a", 1, c.genai(ASKED, []), status={"code": 2, "message": "Overloaded"})],
}


def read(rows):
    data = "\n".join(map(json.dumps, rows)).encode()
    return [trace.fields for trace in traces_in_json(data, "the output")]


@pytest.mark.parametrize("source", SOURCES)
def test_a_stated_error_is_a_field(source):
    (trace,) = read(SOURCES[source])
    assert (trace["messages"], trace["error"]) == (ASKED, "Overloaded")
    assert trace.get("unfinished") or source == "own field"


@pytest.mark.parametrize("output", [BODY, json.dumps(BODY)])
def test_a_providers_error_is_no_output(output):
    assert read([{"input": "Hi", "output": output}]) == [
        {"input": "Hi", "error": "Overloaded", "unfinished": True}
    ]


@pytest.mark.parametrize("output", [{"error": "No such order"}, {"answer": "Yes", "error": {"message": "x"}}])
def test_a_products_own_structured_reply_stays(output):
    assert read([{"input": "Hi", "output": output}]) == [{"input": "Hi", "output": output}]


def test_a_retry_that_answered_is_no_error():
    failed = c.span("a", 1, c.genai(ASKED, []), status={"code": 2, "message": "Overloaded"})
    (trace,) = read([failed, c.span("b", 2, c.genai(ASKED, c.CHAT[4:]))])
    assert "error" not in trace


def test_output_that_is_not_json_is_refused_under_its_name():
    with pytest.raises(InputError, match="the output:1: Invalid JSON"):
        traces_in_json(b"Hello", "the output")
