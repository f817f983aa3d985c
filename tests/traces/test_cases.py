"""Small files in the shapes of real exports, each of which was once misread in silence."""

import json
from pathlib import Path

import pytest

from tests.scenarios import golden, set_up
from tests.traces.outlines import imported, outline

CASES = Path(__file__).parent / "cases"
QUESTION, ANSWER = "user: Is bay 4 free?", "assistant: Bay 4 is free."
CALL, RESULT = "check_bay(4)", "check_bay = free"
WITH_A_CALL = [QUESTION, CALL, RESULT, ANSWER]
WITH_AN_EMPTY_BAY = [QUESTION, CALL, "check_bay = empty", ANSWER]
OUTLINES = {
    "braintrust.json": [QUESTION, CALL],
    "call-id-changes.json": WITH_A_CALL,
    "calls-as-repr.json": WITH_A_CALL,
    "langfuse-calls-as-text.json": WITH_A_CALL,
    "langfuse-gemini.json": [QUESTION, CALL, 'check_bay = {"state": "free"}', ANSWER],
    "langfuse-parts-tool.json": WITH_A_CALL,
    "langfuse-vercel-call.json": [QUESTION, CALL, RESULT],
    "two-instrumentors.json": WITH_A_CALL,
    "adk-eval-set.json": [QUESTION, CALL, 'check_bay = {"state": "empty"}', ANSWER],
    "claude-code-empty-result.jsonl": [QUESTION, CALL, "check_bay = ", ANSWER],
    "claude-code-extra-lines.jsonl": WITH_AN_EMPTY_BAY,
    "claude-code-sidechain.jsonl": [
        *(QUESTION, "Task(Look at bay 4.)", "Task> user: Look at bay 4.", f"Task> {CALL}"),
        *("Task> check_bay = empty", "Task> assistant: Nothing is parked there."),
        *("Task = Nothing is parked there.", ANSWER),
    ],
    "codex-session.jsonl": WITH_AN_EMPTY_BAY,
    "langsmith-post-patch.jsonl": WITH_AN_EMPTY_BAY,
    "opik-spans.json": [QUESTION, CALL, 'check_bay = {"state": "empty"}', ANSWER],
    "spans-gen-ai-output.json": WITH_AN_EMPTY_BAY,
    # The file does not say which tool ran.
    "langfuse-answer-on-parent.json": [
        QUESTION,
        "assistant: Let me look.",
        "assistant: <tool_call>",
        "tool = free",
        ANSWER,
    ],
    "subagent-order.json": [
        *(QUESTION, "Agent(look at bay 4)", f"Agent> {CALL}", f"Agent> {RESULT}"),
        *("Agent = helper says free", ANSWER),
    ],
}
WITHOUT_A_CALL = {
    "named-roles.json": [QUESTION, "Planner (thought): Ask the yard.", "Yard: Bay 4 is free."],
    "response-repeats-request.json": ["system: You run a depot.", QUESTION, ANSWER],
}
SEVERAL_TRACES = {
    *("promptfoo.json", "deepeval-run.json", "one-id-for-all.json", "session-turns.jsonl"),
    *("chat-in-input-cell.csv", "comment-lines.csv", "same-column-twice.csv"),
}
ONE_TRACE = sorted(path.name for path in CASES.iterdir() if path.name not in SEVERAL_TRACES)


def printed(project, name, *options):
    outcome = project.cli("import", CASES / name, *options)
    assert outcome.exit_code == 0, outcome.stderr
    return [json.loads(line) for line in outcome.stdout.splitlines()]


@pytest.mark.parametrize("name", ONE_TRACE)
def test_each_gives_its_conversation_once(project, name):
    (trace,) = printed(project, name)
    assert outline(trace["messages"]) == (OUTLINES | WITHOUT_A_CALL).get(name, [QUESTION, ANSWER])


@pytest.mark.parametrize("name", OUTLINES)
def test_a_rule_passes_none_that_has_the_call(project, name):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": {"must_not_call": "check_bay"}}}})
    exit_code = project.cli("run", "--traces", CASES / name).exit_code
    assert exit_code == (3 if name == "langfuse-answer-on-parent.json" else 1)


def test_a_rule_reads_text_under_any_key(project):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": {"must_not_match": "free"}}}})
    assert project.cli("run", "--traces", CASES / "parts-with-value.jsonl").exit_code == 1


def test_a_model_is_shown_text_under_any_key(project, model):
    set_up(project, golden(), "prompt")
    project.cli("run", "--traces", CASES / "parts-with-value.jsonl")
    assert any("Bay 4 is free." in str(request.body) for request in model.requests)


def test_promptfoo_gives_each_result_with_its_verdict():
    assert [(t["id"], outline(t["messages"]), t["verdict"]) for t in imported(CASES / "promptfoo.json")] == [
        ("r0", ["user: Is bay 0 free?", "assistant: Yes."], "fail"),
        ("r1", ["user: Is bay 1 free?", "assistant: Yes."], "pass"),
    ]


def test_thinking_is_the_reasoning_of_the_call_that_follows(project):
    (trace,) = printed(project, "claude-code-extra-lines.jsonl")
    assert trace["messages"][1]["reasoning"] == "I should look at the bay."


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("adk-eval-set.json", {"eval_id": "e1"}),
        ("history-with-question.json", {"question": "Is bay 4 free?", "mistake_step": "1"}),
        ("oaieval-record.jsonl", {"correct": True}),
        ("deepeval-one-case.json", {"verdict": "pass", "scores": {"Helpful": 1.0}}),
    ],
)
def test_other_fields_stay(project, name, fields):
    (trace,) = printed(project, name)
    assert trace.items() >= fields.items()


@pytest.mark.parametrize("name", ["deepeval-run.json", "one-id-for-all.json"])
def test_each_of_two_traces_is_kept(project, name):
    traces = printed(project, name)
    second = ["user: Is bay 5 free?", "assistant: No idea."]
    assert [outline(trace["messages"]) for trace in traces] == [[QUESTION, ANSWER], second]
    assert traces[0]["id"] != traces[1]["id"]
    assert [trace.get("verdict", trace.get("ok")) for trace in traces] in (["pass", "fail"], [True, False])


def test_a_chat_in_a_cell_is_imported_and_a_rule_reads_it_in_place(project):
    traces = printed(project, "chat-in-input-cell.csv")
    greeting = ["user: Hello.", "assistant: Good morning."]
    assert [outline(trace["messages"]) for trace in traces] == [WITH_AN_EMPTY_BAY, greeting]
    project.write("g.csv", (CASES / "chat-in-input-cell.csv").read_text())
    judge = {"severity": "RISKY", "golden": "g.csv", "id": "span_id", "rule": {"must_not_call": "check_bay"}}
    project.config({"judges": {"j": judge}})
    report = project.cli("check").stdout
    assert "1 caught" in report
    assert "1 cleared" in report


def test_comment_lines_are_no_rows(project):
    assert [list(trace.values())[1:] for trace in printed(project, "comment-lines.csv")] == [
        ["a", "Is bay 4 free?", "Bay 4 is free.", "pass"],
        ["b", "Is bay 5 free?", "No idea.", "fail"],
    ]


def test_a_repeated_column_is_numbered(project):
    traces = printed(project, "same-column-twice.csv")
    assert [(trace["confidence"], trace["confidence_2"]) for trace in traces] == [
        ("high", "0.9"),
        ("low", "0.7"),
    ]


def test_mapped_rows_join_into_their_sessions(project):
    options = ("--map", "input=ask.text", "--map", "output=said[0]", "--join", "session")
    traces = printed(project, "session-turns.jsonl", *options)
    assert {trace["id"]: outline(trace["messages"]) for trace in traces} == {
        "s1": ["user: Hello", "assistant: Hello. How can I help?", QUESTION, ANSWER],
        "s2": ["user: Is bay 5 free?", "assistant: No idea."],
    }
