import json
from random import Random

import pytest

from evalbot.files.archive import zipfile
from evalbot.traces.importers import stream_traces
from tests.traces import conversations as c
from tests.traces.conversations import CHAT, span

BATCH_REQUEST = {"custom_id": "r1", "method": "POST", "body": c.CHAT_REQUEST}
EVENTS = [
    {"name": "gen_ai.system.message", "attributes": {"content": c.RULES}},
    {"name": "gen_ai.user.message", "attributes": {"content": c.QUESTION}},
    {"name": "gen_ai.assistant.message", "attributes": {"tool_calls": json.dumps([c.CALL])}},
    {"name": "gen_ai.tool.message", "attributes": {"id": "c1", "content": "packed"}},
    {"name": "gen_ai.choice", "attributes": {"message": json.dumps({"content": c.ANSWER})}},
]
SOURCES = {
    "openai-chat: two files": {"a-request.json": c.CHAT_REQUEST, "a-response.json": c.CHAT_RESPONSE},
    "openai-chat: one row": {"a.json": {"request": c.CHAT_REQUEST, "response": c.CHAT_RESPONSE}},
    "openai-chat: in turn": {"a.json": [c.CHAT_REQUEST, c.CHAT_RESPONSE]},
    "openai-chat: batch": {
        "a.json": [{"id": "x", "custom_id": "r1", "response": {"body": c.CHAT_RESPONSE}}],
        "b.json": [BATCH_REQUEST],
    },
    "openai-responses": {"request.json": c.RESPONSES_REQUEST, "response.json": c.RESPONSES_RESPONSE},
    "anthropic": {"requests/1.json": c.ANTHROPIC_REQUEST, "responses/1.json": c.ANTHROPIC_RESPONSE},
    "anthropic: batch": {
        "a.json": [{"custom_id": "r1", "params": c.ANTHROPIC_REQUEST}],
        "b.json": [{"custom_id": "r1", "result": {"type": "succeeded", "message": c.ANTHROPIC_RESPONSE}}],
    },
    "otel-genai: flat": {"a.json": c.two_calls(c.genai)},
    "otel-genai: OTLP in two files": {f"{s['name']}.json": c.otlp(s) for s in c.two_calls(c.genai)},
    "otel-genai: events": {"a.json": [span("a", 1, {"gen_ai.system": "openai"}, events=EVENTS)]},
    "otel-genai: log records": c.LOGS,
    "otel-genai: log records and their spans": c.LOGS
    | {"spans.json": c.otlp(*c.two_calls(lambda *_: {"gen_ai.request.model": "m"}))},
    "otel-genai: log records that repeat their spans": c.LOGS | {"spans.json": c.otlp(*c.two_calls(c.genai))},
    "openinference": {"a.json": {"data": c.two_calls(c.openinference)}},
    "openinference: exported twice": dict.fromkeys(
        ["a.json", "b.json"], c.otlp(*c.two_calls(c.openinference))
    ),
    "langfuse: page": {"a.json": {"trace": c.LANGFUSE_TRACE, "observations": c.GENERATIONS}},
    "langfuse: API": {"a.json": c.LANGFUSE_TRACE | {"observations": c.GENERATIONS}},
    "langfuse: tables": {"a.json": [c.LANGFUSE_TRACE], "b.json": {"data": c.GENERATIONS, "meta": {}}},
    "inspect": {"a.json": {"eval": {"task": "t"}, "samples": [c.INSPECT_SAMPLE]}},
    "tau-bench": {"a.json": [{"task_id": "r1", "reward": 1.0, "traj": CHAT}]},
}


def read(project, files):
    for name, content in files.items():
        project.write(f"logs/{name}", json.dumps(content, indent=1))
    skipped = []
    return list(stream_traces([str(project / "logs")], on_skip=skipped.append)), skipped


def messages(project, rows):
    (trace,), _ = read(project, {"a.json": rows})
    return trace.fields["messages"]


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_conversation(project, source):
    (trace,), skipped = read(project, SOURCES[source])
    assert (trace.fields["id"], trace.fields["messages"]) == ("r1", CHAT)
    assert (trace.format, skipped) == (source.partition(":")[0], [])
    assert not {"input", "output"} & set(trace.fields)


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_archive(project, compression):
    with zipfile.ZipFile(project / "run.eval", "w", compression) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"task": "t", "model": "m"}}))
        archive.writestr("samples/1_epoch_1.json", json.dumps(c.INSPECT_SAMPLE))
        archive.writestr("samples/2_epoch_1.json", json.dumps({"id": 2, "messages": CHAT[:2]}))
    outcome = project.cli("import", "run.eval")
    answered, unanswered = map(json.loads, outcome.stdout.splitlines())
    assert (answered["messages"], answered["model"]) == (CHAT, "m")
    assert unanswered["messages"] == CHAT[:2]


def test_a_run_that_ends_on_a_tool_keeps_its_result(project):
    tool = {"openinference.span.kind": "TOOL", "input.value": '{"order":7}', "output.value": "packed"}
    spans = [span("a", 1, c.openinference(CHAT[:2], CHAT[2:3])), span("track", 2, tool)]
    assert messages(project, spans) == [*CHAT[:3], CHAT[3] | {"name": "track"}]


def test_a_tool_that_no_model_asked_for_stands_where_it_ran(project):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": "done"}
    spans = [span("refund", 2, tool), span("a", 1, c.genai(CHAT[:2], CHAT[4:]))]
    *_, call, result = messages(project, spans)
    assert (call["tool_calls"][0]["function"]["name"], result["content"]) == ("refund", "done")


def test_a_call_that_two_layers_record_appears_once(project):
    attributes = c.genai(CHAT[:4], CHAT[4:])
    assert messages(project, [span("outer", 1, attributes), span("inner", 2, attributes, "outer")]) == CHAT


@pytest.mark.parametrize("resends_history", [True, False])
def test_words_that_were_really_said_twice_stay(project, resends_history):
    turn = [{"role": "user", "content": "yes"}, {"role": "assistant", "content": "Sure?"}]
    asked = [*turn, turn[0]] if resends_history else turn[:1]
    spans = [span("a", 1, c.genai(turn[:1], turn[1:])), span("b", 2, c.genai(asked, turn[1:]))]
    assert messages(project, spans) == turn * 2


def test_retrieved_text_that_the_prompt_lacks_becomes_context(project):
    found = {f"retrieval.documents.{n}.document.content": text for n, text in enumerate([c.RULES, "Policy"])}
    retriever = span("r", 1, {"openinference.span.kind": "RETRIEVER"} | found)
    (trace,), _ = read(project, {"a.json": [retriever, *c.two_calls(c.openinference)]})
    assert trace.fields["context"] == ["Policy"]


def test_an_image_is_kept_and_reasoning_stands_apart(project):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    asked = {"role": "user", "content": [image, {"type": "text", "text": "?"}]}
    reply = c.ANTHROPIC_RESPONSE | {
        "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "!"}]
    }
    kept = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    assert messages(project, [{"messages": [asked]}, reply]) == [
        {"role": "user", "content": [kept, {"type": "text", "text": "?"}]},
        {"role": "assistant", "content": "!", "reasoning": "Hm"},
    ]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([span("a", 1, {"http.method": "GET"})], "recorded a prompt or a reply"),
        ([BATCH_REQUEST], "no file holds the result"),
        ({"eval": {"task": "t"}, "plan": {}}, "no samples"),
        ({"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {}}]}]}]}, "belongs to no trace"),
        ([], "no traces"),
    ],
)
def test_what_gives_no_trace_is_reported(project, rows, reason):
    traces, (skipped,) = read(project, {"a.json": rows})
    assert traces == []
    assert reason in skipped.reason


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@pytest.mark.parametrize("seed", range(25))
def test_a_value_of_the_wrong_type_crashes_nothing(tmp_path, seed):
    random = Random(seed)
    for number, files in enumerate(SOURCES.values()):
        rows = json.loads(
            json.dumps(
                [row for each in files.values() for row in (each if isinstance(each, list) else [each])]
            )
        )
        inner = [place for row in rows for place in places(row)]
        holder, key = random.choice(inner)
        holder[key] = random.choice([None, 1, "x", "", [], {}, [None], [[1]], {"type": []}])
        (tmp_path / f"{number}.json").write_text(json.dumps(rows))
        skipped = []
        traces = [
            trace.fields for trace in stream_traces([str(tmp_path / f"{number}.json")], (), skipped.append)
        ]
        assert json.loads(json.dumps(traces)) or skipped
