"""`--map`, `--join` and the config's `traces` say where things are in a format that evalbot does not know."""

import json
import shlex

import pytest

from tests.traces.conversations import span
from tests.traces.outlines import outline

MAP = ("--map", "input=ask.text", "--map", "output=said[0]")
CONFIG = {"map": {"input": "ask.text", "output": "said[0]"}, "join": "session"}
TURNS = [
    {"session": "s1", "ask": {"text": "Is bay 4 free?"}, "said": ["It is, sorry."]},
    {"session": "s2", "ask": {"text": "Is bay 5 free?"}, "said": ["It is not."]},
    {"session": "s1", "ask": {"text": "Thank you."}, "said": ["You are welcome."]},
]
FIRST_SESSION = [
    "user: Is bay 4 free?",
    "assistant: It is, sorry.",
    "user: Thank you.",
    "assistant: You are welcome.",
]


def imported(project, rows, *options):
    project.traces("log.jsonl", rows)
    outcome = project.cli("import", "log.jsonl", *options)
    assert outcome.exit_code == 0, outcome.stderr
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def test_a_mapped_row_keeps_its_other_fields(project):
    (trace,) = imported(project, [TURNS[0] | {"n": 7}], *MAP, "--map", "id=n")
    assert trace == TURNS[0] | {"n": 7, "id": "7", "input": "Is bay 4 free?", "output": "It is, sorry."}


def test_a_path_may_be_a_column_or_lead_into_json_in_a_cell(project):
    project.write("log.csv", 'Driver said,Output\nHi,"{""parts"": [{""say"": ""Hello""}]}"\n')
    outcome = project.cli(
        "import", "log.csv", "--map", "input=Driver said", "--map", "output=Output.parts[0].say"
    )
    trace = json.loads(outcome.stdout)
    assert (trace["input"], trace["output"]) == ("Hi", "Hello")


def test_a_session_is_ordered_by_time_and_a_repeated_history_stands_once(project):
    chat = [{"role": role, "content": str(n)} for n, role in enumerate(["user", "assistant"] * 3)]
    rows = [{"session": "s", "timestamp": f"2026-01-0{n}", "messages": chat[:n]} for n in (6, 4, 2)]
    assert [trace["messages"] for trace in imported(project, rows, "--join", "session")] == [chat]


def test_a_turn_that_is_really_repeated_stays(project):
    (trace,) = imported(project, [TURNS[0]] * 2, *MAP, "--join", "session")
    assert outline(trace["messages"]) == FIRST_SESSION[:2] * 2


def test_traces_of_spans_join_too(project):
    def turn(n):
        attributes = {"openinference.span.kind": "LLM", "input.value": f"Q{n}", "output.value": f"A{n}"}
        return span("a", n, attributes | {"session.id": "s"}, trace=f"t{n}")

    (trace,) = imported(project, [turn(2), turn(1)], "--join", "session")
    assert outline(trace["messages"]) == ["user: Q1", "assistant: A1", "user: Q2", "assistant: A2"]


def test_a_label_survives_a_join_unless_the_rows_disagree(project):
    labels = [{"label": "fail", "label_tone": "pass"}, {}, {"label_tone": "fail"}]
    project.traces("log.jsonl", [turn | label for turn, label in zip(TURNS, labels, strict=True)])
    outcome = project.cli("import", "log.jsonl", *MAP, "--join", "session")
    trace = json.loads(outcome.stdout.splitlines()[0])
    assert (trace["label"], "label_tone" in trace) == ("fail", False)
    assert "its rows differ in `label_tone`" in outcome.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--map", "input=ask.text", "--map", "output=sayd[0]"], "`sayd[0]` leads to nothing in any row"),
        ([*MAP, "--join", "chat"], "The fields are `session`, `ask.text`, `said[0]`"),
        (["--map", "output=said["], "is not a valid path"),
        (["--map", "output=nosuch(said)"], "cannot be followed"),
        (["--map", "output"], "write FIELD=PATH"),
        ([*MAP, "--from", "rows"], "cannot go with"),
    ],
)
def test_a_wrong_mapping_is_refused(project, options, message):
    project.traces("log.jsonl", TURNS)
    outcome = project.cli("import", "log.jsonl", *options)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert message in outcome.stderr


EVENTS = [
    {"session": "s1", "event": "user_prompt", "details": {"words": "Is bay 4 free?"}},
    {"session": "s1", "event": "turn_started"},
    {"session": "s1", "event": "assistant_reply", "details": {"words": "It is, sorry."}},
]
HIDDEN_SPAN = span(
    "a", 1, {"gen_ai.operation.name": "chat", "app.q": "Is bay 4 free?", "app.a": "It is, sorry."}
)


@pytest.mark.parametrize(("rows", "exit_code"), [(EVENTS, 2), ([HIDDEN_SPAN], 2), (TURNS[::2], 0)])
def test_the_command_that_import_suggests_works(project, rows, exit_code):
    project.traces("log.jsonl", rows)
    outcome = project.cli("import", "log.jsonl")
    assert outcome.exit_code == exit_code
    assert "recorded a prompt" not in outcome.stderr
    (command,) = (line for line in outcome.stderr.splitlines() if line.strip().startswith("evalbot import"))
    (line,) = project.cli(*shlex.split(command)[1:]).stdout.splitlines()
    assert outline(json.loads(line)["messages"])[:2] == FIRST_SESSION[:2]


def test_a_trace_whose_reply_would_be_lost_is_skipped_and_the_rest_are_kept(project):
    def run(trace, key):
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.prompt": "Is it free?", key: "It is free."}
        return span("a", 1, attributes, trace=trace)

    project.traces("log.jsonl", [run("t1", "gen_ai.completion"), run("t2", "app.answer")])
    outcome = project.cli("import", "log.jsonl")
    assert [json.loads(line)["id"] for line in outcome.stdout.splitlines()] == ["t1"]
    assert 'the reply in `attributes."app.answer"` cannot be read. See log.jsonl:2 (t2)' in outcome.stderr


def test_a_reply_that_no_judge_would_see_is_named(project):
    project.traces("log.jsonl", [{"input": "Hi", "bot_reply": "Hello"}])
    said = project.cli("import", "log.jsonl").stderr
    assert "the reply in `bot_reply` is kept, but a judge is not shown it" in said
    assert "evalbot import log.jsonl --map output=bot_reply\n" in said


def test_import_run_and_monitor_follow_the_config(project):
    rule = {"severity": "FATAL", "rule": {"must_not_match": "sorry"}}
    project.config({"traces": CONFIG, "judges": {"tone": rule}})
    assert outline(imported(project, TURNS)[0]["messages"]) == FIRST_SESSION
    result = project.cli("run", "--traces", "log.jsonl", "--format", "json")
    assert [failure["id"] for failure in result.json["traces"]["failures"]] == ["s1"]
    assert "2 traces" in project.cli("monitor", "log.jsonl").output


@pytest.mark.parametrize(
    ("row", "exit_code"),
    [({"ask": {"text": "Hi"}, "said": []}, 3), ({"asks": "Is it free?", "says": "No, sorry."}, 2)],
)
def test_a_row_in_which_the_paths_find_no_reply_never_passes(project, row, exit_code):
    rule = {"severity": "FATAL", "rule": {"must_not_match": "sorry"}}
    project.config({"traces": {"map": CONFIG["map"]}, "judges": {"tone": rule}})
    project.traces("log.jsonl", [TURNS[1], row])
    assert project.cli("run", "--traces", "log.jsonl").exit_code == exit_code


def test_a_path_may_lead_into_the_children_of_a_span(project):
    row = {"traceId": "t", "spanId": "s", "attributes": {"q": "Hi there"}, "children": [{"text": "Hello"}]}
    (trace,) = imported(project, [row], "--map", "input=attributes.q", "--map", "output=children[0].text")
    assert outline(trace["messages"]) == ["user: Hi there", "assistant: Hello"]
