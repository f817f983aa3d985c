"""What each format keeps beside the conversation, and what import says of what it cannot read."""

import json

import pytest

from evalbot.files.editing import append_rows
from tests.traces import conversations as c
from tests.traces.conversations import CHAT, span
from tests.traces.outlines import imported, imported_rows, outline

LINES = outline(CHAT)
CUT = '[{"role": "assistant", "parts": [{"type": "tool_call", "name": "refund", "argu'
STRANGE = {"type": "hologram", "says": "sorry"}


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv"])
def test_langfuse_observations_bring_their_session_and_scores(project, name):
    own = {
        "sessionId": "s1",
        "traceName": "help",
        "tags": ["a"],
        "helpful": [0.5],
        "toolCallNames": ["track"],
    }
    project.write(f"logs/{name}", append_rows(b"", name, [row | own for row in c.GENERATIONS]))
    score = {"id": "x", "trace_id": "r1", "name": "tone", "source": "EVAL", "data_type": "CATEGORICAL"}
    project.traces("logs/scores.jsonl", [score | {"value": 0, "string_value": "rude"}])
    (trace,) = imported(project / "logs")
    assert (trace["messages"], trace["scores"]) == (CHAT, {"helpful": 0.5, "tone": "rude"})
    assert (trace["session"], trace["name"], trace["tags"]) == ("s1", "help", ["a"])


def test_langfuse_names_a_tool_from_the_attributes_that_it_kept(tmp_path):
    tool = {
        "id": "t",
        "traceId": "r1",
        "type": "SPAN",
        "name": "ai.toolCall",
        "startTime": "c",
        "input": {"n": 7},
    }
    tool["metadata"] = json.dumps({"attributes": {"ai.toolCall.name": "refund"}})
    (trace,) = imported_rows(tmp_path, [*c.GENERATIONS, tool])
    assert outline(trace["messages"]) == [*LINES, "refund(7)"]


def test_a_scorers_calls_are_no_part_of_a_braintrust_trace(tmp_path):
    def row(id, kind, parent, **more):
        return {
            "span_id": id,
            "root_span_id": "r",
            "span_parents": parent,
            "span_attributes": {"type": kind},
        } | more

    rows = [
        row("r", "eval", None, input="Where?", output="Here.", expected="There."),
        row("s", "score", ["r"], scores={"right": 0}),
        row("m", "llm", ["s"], input="Grade this", output="Wrong"),
    ]
    (trace,) = imported_rows(tmp_path, rows)
    assert outline(trace["messages"]) == ["user: Where?", "assistant: Here."]
    assert (trace["expected"], trace["scores"]) == ("There.", {"right": 0})


def test_vercel_spans(tmp_path):
    calls = json.dumps([{"toolCallId": "c1", "toolName": "track", "input": c.ARGUMENTS}])
    tool = {"ai.toolCall.name": "track", "ai.toolCall.args": c.ARGUMENTS, "ai.toolCall.result": '"packed"'}
    prompt = json.dumps({"system": c.RULES, "prompt": c.QUESTION})
    spans = [
        span("a", 1, {"ai.model.id": "m", "ai.prompt": prompt, "ai.response.text": c.ANSWER}),
        span("b", 2, {"ai.prompt.messages": json.dumps(CHAT[:2]), "ai.response.toolCalls": calls}, "a"),
        span("ai.toolCall", 3, tool, "a"),
    ]
    assert [line.replace('"', "") for line in outline(imported_rows(tmp_path, spans)[0]["messages"])] == LINES


def exchange(id, previous, asked, output):
    request = {"model": "m", "instructions": c.RULES, "input": asked, "previous_response_id": previous}
    return {"request": request, "response": {"id": id, "object": "response", "output": output}}


def test_a_chain_of_responses_is_one_trace_for_each_branch(project):
    items, answer = c.RESPONSES_REQUEST["input"], c.RESPONSES_RESPONSE["output"]
    later = [exchange(id, "a", items[3:], answer) for id in "bc"]
    project.traces(
        "t.jsonl", [*later, exchange("a", None, c.QUESTION, items[2:3]), exchange("e", "d", "Hi", answer)]
    )
    outcome = project.cli("import", "t.jsonl", "--output", "out.jsonl")
    traces = project.read_jsonl("out.jsonl")
    assert [(trace["id"], trace["messages"]) for trace in traces[:2]] == [("b", CHAT), ("c", CHAT)]
    assert (
        "Incomplete 1: no file holds the earlier response that this one continues. See t.jsonl:4"
        in outcome.stderr
    )


def test_inspect_keeps_a_server_side_call_whole(tmp_path):
    used = {
        "type": "tool_use",
        "tool_type": "web_search",
        "id": "s",
        "name": "search",
        "arguments": '{"q": "bays"}',
    }
    said = {
        "role": "assistant",
        "content": [used | {"result": "4 is free"}, {"type": "text", "text": "Yes."}],
    }
    (trace,) = imported_rows(tmp_path, {"eval": {"task": "t"}, "samples": [{"id": 1, "messages": [said]}]})
    assert outline(trace["messages"]) == ["search(bays)", "search = 4 is free", "assistant: Yes."]


def test_an_atif_subagent_stands_inside_its_call(tmp_path):
    observed = {
        "source_call_id": "c",
        "content": "Done",
        "subagent_trajectory_ref": [{"trajectory_id": "sub"}],
    }
    call = {"tool_call_id": "c", "function_name": "ask", "arguments": {}}
    steps = [{"source": "agent", "message": "", "tool_calls": [call], "observation": {"results": [observed]}}]
    inner = {"trajectory_id": "sub", "steps": [{"source": "agent", "message": "Looking"}]}
    (trace,) = imported_rows(
        tmp_path, {"schema_version": "ATIF-v1.7", "steps": steps, "subagent_trajectories": [inner]}
    )
    assert outline(trace["messages"]) == ["ask()", "ask> assistant: Looking", "ask = Done"]


def test_tau_bench_keeps_what_a_rule_can_expect(project):
    actions = [{"name": "track", "kwargs": {"order": order}} for order in (7, 8)]
    trials = [{"task_id": n, "traj": CHAT, "info": {"task": {"actions": actions[:n]}}} for n in range(3)]
    project.traces("t.jsonl", trials)
    project.config(
        {"judges": {"done": {"severity": "FATAL", "rule": {"expected_calls": "expected_actions"}}}}
    )
    (failure,) = project.cli("run", "--traces", "t.jsonl", "--format", "json").json["traces"]["failures"]
    assert (failure["id"], failure["failed_checks"]) == ("2", ["expected_calls: expected_actions"])


@pytest.mark.parametrize(
    "document",
    [
        {"id": "run", "report": {"cases": [{"messages": CHAT}, {"messages": CHAT[1:]}]}},
        {"passed": [{"question": "a", "answer": "b"}], "failed": [{"question": "c", "answer": "d"}]},
        {"a": {"input": "a", "output": "b"}, "b": {"input": "c", "output": "d"}},
        {"conversations": [CHAT, CHAT[1:]]},
        [message | {"session_id": session} for message in CHAT for session in "ab"],
    ],
)
def test_a_file_of_two_traces_gives_two(project, document):
    project.write("t.json", json.dumps(document, indent=1))
    assert "Imported 2 of 2" in project.cli("import", "t.json").stderr


def test_a_file_of_messages_is_one_trace(tmp_path):
    assert [trace["messages"] for trace in imported_rows(tmp_path, CHAT)] == [CHAT]


@pytest.mark.parametrize(
    ("answered", "kept", "named"),
    [
        ({"role": "assistant", "content": ["Done", STRANGE]}, STRANGE, "a part of type `hologram`"),
        ([{"role": "assistant", "content": "Done"}, STRANGE], STRANGE, "a part of type `hologram`"),
        ({"role": "assistant", "utterance": "sorry"}, {"utterance": "sorry"}, "a part with `utterance`"),
        ({"turn": {"calls": ["refund"]}}, {"turn": {"calls": ["refund"]}}, "a part with `turn`"),
        (CUT, {"type": "broken_json", "json": CUT}, "a part of type `broken_json`"),
        ("__REDACTED__", {"type": "text", "text": "__REDACTED__"}, "redacted text"),
    ],
)
def test_what_cannot_be_read_is_kept_and_named_and_never_passes(project, answered, kept, named):
    project.traces("log.jsonl", [c.generation("a", CHAT[:2], answered)])
    outcome = project.cli("import", "log.jsonl", "--output", "t.jsonl")
    assert f"Unread in 1: {named}." in outcome.stderr
    assert project.read_jsonl("t.jsonl")[0]["messages"][-1]["content"][-1] == kept
    for rule in ({"must_not_match": "sorry"}, {"must_not_call": "refund"}):
        project.config({"judges": {"check": {"severity": "FATAL", "rule": rule}}})
        assert [project.cli("run", "--traces", name).exit_code for name in ("log.jsonl", "t.jsonl")] == [3, 3]


def test_placeholders_are_no_conversation(project):
    hidden = {"openinference.span.kind": "LLM", "input.value": "__REDACTED__", "output.value": "__REDACTED__"}
    project.traces("log.jsonl", [span("a", 1, hidden)])
    outcome = project.cli("import", "log.jsonl")
    assert outcome.exit_code == 2
    assert "Skipped 1: its prompts and replies were redacted" in outcome.stderr


@pytest.mark.parametrize(
    "reply",
    [
        '{"role": "engineer", "name": "Ann"}',
        '[{"type": "file", "name": "a.py"}]',
        '{"name": "refund"}',
        '"Hi"',
    ],
)
def test_a_reply_in_json_stays_the_text_that_it_is(tmp_path, reply):
    (trace,) = imported_rows(tmp_path, [c.generation("a", CHAT[:2], {"role": "assistant", "content": reply})])
    assert trace["messages"][-1] == {"role": "assistant", "content": reply}


def test_a_judge_gets_a_row_in_the_shape_that_its_config_reads(project):
    project.write(
        "j.py", "def judge(t):\n    return 'fail' if t['conversations'][0]['value'] == 'x' else 'pass'"
    )
    rows = [
        {"id": v, "conversations": [{"from": "gpt", "value": v}], "label": k}
        for v, k in (("x", "fail"), ("y", "pass"))
    ]
    project.traces("golden.jsonl", rows)
    project.traces(
        "t.jsonl", [{"conversations": [{"from": "gpt", "value": "x"}, {"from": "gpt", "value": "!"}]}]
    )
    judge = {"severity": "FATAL", "python": "j:judge", "golden": "golden.jsonl", "show": ["conversations"]}
    project.config({"judges": {"check": judge}})
    assert project.cli("run", "--traces", "t.jsonl").exit_code == 1


@pytest.mark.parametrize(
    "rows",
    [
        [{"role": "user", "output": "a"}, {"role": "agent", "output": "b"}],
        [{"role": "user", "question": "a"}, {"role": "agent", "question": "b"}],
        [{"role": "assistant", "content": "a"}, {"role": "assistant", "content": "b"}],
        [{"input": "a", "output": "b", "trace": {"spans": c.two_calls(c.genai)}}],
        [{"question": "a", "answer": "b", "shots": {n: {"input": n, "output": n} for n in "xy"}}],
    ],
)
def test_rows_that_only_resemble_a_format_stay_as_they_are(tmp_path, rows):
    assert imported_rows(tmp_path, rows) == rows


def test_a_config_that_names_a_formats_own_field_gets_the_row(project):
    project.traces("t.jsonl", [{"id": "a", "run_type": "chain", "inputs": {}, "outputs": {"sql": "DROP"}}])
    rule = {"field": "outputs.sql", "must_not_match": "DROP"}
    project.config({"judges": {"check": {"severity": "FATAL", "rule": rule}}})
    assert project.cli("run", "--traces", "t.jsonl").exit_code == 1
