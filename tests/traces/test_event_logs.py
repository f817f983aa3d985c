"""A log with a line for each event is one conversation for each session, or is refused."""

import pytest

from tests.traces.outlines import imported, imported_rows, outline

EXCHANGE = ["user: Is bay 4 free?", "check_bay(4)", "check_bay = empty", "assistant: It is."]


def line(role, content, **more):
    return {
        "type": role,
        "sessionId": "s1",
        "parentUuid": None,
        "message": {"role": role, "content": content},
    } | more


def call(id, prompt):
    return {"type": "tool_use", "id": id, "name": "Task", "input": {"prompt": prompt}}


def result(id, text):
    return {"type": "tool_result", "tool_use_id": id, "content": text}


def test_subagents_in_their_own_files_stand_inside_the_calls_that_started_them(project):
    calls = line("assistant", [call("a", "Look left."), call("b", "Look right.")])
    results = line(
        "user", [result("a", "Free."), result("b", "Taken.")], toolUseResult={"content": "As shown"}
    )
    project.traces("logs/s1.jsonl", [line("user", "Look."), calls, results, line("assistant", "Left.")])
    for side, reply in (("right", "Taken."), ("left", "Free.")):
        marks = {"isSidechain": True, "agentId": side}
        lines = [line("user", f"Look {side}.", **marks), line("assistant", reply, **marks)]
        project.traces(f"logs/agent-{side}.jsonl", lines)
    (trace,) = imported(project / "logs")
    assert outline(trace["messages"])[3:-1] == [
        *("Task> user: Look left.", "Task> assistant: Free.", "Task = Free."),
        *("Task> user: Look right.", "Task> assistant: Taken.", "Task = Taken."),
    ]


def test_a_line_that_was_written_again_stands_once(tmp_path):
    lines = [line("user", "Hi", uuid="u1"), line("assistant", "Hello", uuid="u2")]
    (trace,) = imported_rows(tmp_path, lines * 2)
    assert outline(trace["messages"]) == ["user: Hi", "assistant: Hello"]


@pytest.mark.parametrize("key", ["type", "event"])
def test_events_are_read_by_their_type(tmp_path, key):
    events = [
        {key: "run_started"},
        {key: "user_message", "data": {"text": "Is bay 4 free?"}},
        {key: "tool_call", "id": "c", "name": "check_bay", "input": {"bay": 4}},
        {key: "tool_result", "id": "c", "output": "empty"},
        {key: "assistant_message_delta", "text": "It "},
        {key: "assistant_message", "text": "It is."},
    ]
    (trace,) = imported_rows(tmp_path, events)
    assert outline(trace["messages"]) == EXCHANGE


@pytest.mark.parametrize("reply", [{"delta": "It is."}, {"details": {"words": "It is, yes."}}])
def test_a_log_whose_reply_cannot_be_read_is_refused(project, reply):
    events = [{"type": "user_message", "text": "Is it free?"}, {"type": "assistant_delta"} | reply]
    project.traces("log.jsonl", [*events, {"type": "assistant_done", "answer": "It is."}])
    outcome = project.cli("import", "log.jsonl")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert "a log with a line for each event" in outcome.stderr
    assert "The fields are `type`, `text`" in outcome.stderr


def test_a_data_set_with_a_type_in_each_row_is_no_log(tmp_path):
    rows = [{"type": kind, "question": "Why?", "answer": "So."} for kind in ("user_request", "tool_use")]
    assert imported_rows(tmp_path, rows) == rows


def test_langsmiths_categories_and_phoenixs_annotations_are_scores(project):
    feedback = {"tone": {"n": 1, "avg": None, "values": {"rude": 1}}, "speed": {"n": 2, "avg": 0.5}}
    run = {"id": "r", "run_type": "llm", "inputs": {"input": "Hi"}, "outputs": {"output": "Hello"}}
    annotations = [
        {"span_id": "r", "name": "quality", "annotator_kind": kind, "result": {"label": label}}
        for kind, label in (("HUMAN", "bad"), ("LLM", "good"))
    ]
    project.traces("logs/runs.jsonl", [run | {"feedback_stats": feedback}])
    project.traces("logs/annotations.jsonl", [{"data": annotations, "next_cursor": None}])
    (trace,) = imported(project / "logs")
    assert trace["scores"] == {"tone": "rude", "speed": 0.5, "quality": "bad"}


def test_titles_attachments_and_progress_add_nothing_and_lose_nothing(project):
    inner = [line("user", "Look left."), line("assistant", "Free.")]
    lines = [
        line("user", "Look."),
        {"type": "ai-title", "aiTitle": "A look at a bay"},
        {"type": "attachment", "attachment": {"type": "agent_listing_delta", "content": "Two agents exist"}},
        line("assistant", [call("a", "Look left.")]),
        {"type": "progress", "parentToolUseID": "a", "data": {"type": "agent_progress", "message": inner[0]}},
        *(each | {"isSidechain": True, "agentId": "left"} for each in inner),
        line("user", [result("a", "Free.")]),
        line("assistant", "Left."),
    ]
    project.traces("log.jsonl", lines)
    outcome = project.cli("import", "log.jsonl", "--output", "t.jsonl")
    (trace,) = project.read_jsonl("t.jsonl")
    assert outline(trace["messages"])[2:4] == ["Task> user: Look left.", "Task> assistant: Free."]
    assert (len(trace["messages"]), "Check" in outcome.stderr) == (6, False)
