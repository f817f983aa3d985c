"""What a run's steps retell is in the trace once, and what was really said twice is there twice."""

import json

import pytest

from tests.traces.conversations import span
from tests.traces.outlines import imported_rows, outline

QUESTION, PLAN, ANSWER = (
    "Is bay 4 free today?",
    "Let me look at the list of bays.",
    "Bay 4 is free until noon.",
)


def user(content):
    return {"role": "user", "content": content}


def system(content):
    return {"role": "system", "content": content}


def assistant(content, *calls):
    listed = [{"id": id, "name": "check_bay", "args": arguments} for id, arguments in calls]
    return {"role": "assistant", "content": content, "tool_calls": listed}


def result(content, id="c1"):
    return {"role": "tool", "content": content, "tool_call_id": id}


def step(kind, given, returned, *, name="check_bay", inside=None, lasts=1, **attributes):
    values = {"input.value": given, "output.value": returned}
    values = {key: v if isinstance(v, str) else json.dumps(v) for key, v in values.items() if v is not None}
    return name, {"openinference.span.kind": kind} | values | attributes, inside, lasts


def model(given, returned, **more):
    return step("LLM", given, returned, **more)


def stitched(folder, steps):
    spans = [
        span(str(n), 10 * n + 1, attributes, inside and str(inside - 1), end_time=10 * n + 1 + lasts)
        | {"name": name}
        for n, (name, attributes, inside, lasts) in enumerate(steps)
    ]
    (trace,) = imported_rows(folder, spans[::-1])
    return outline(trace["messages"])


CALL = ("c1", {"bay": 4})
FIRST, TOOL = model([user(QUESTION)], assistant(PLAN, CALL)), step("TOOL", {"bay": 4}, "free")
ONCE = [f"user: {QUESTION}", f"assistant: {PLAN}", "check_bay(4)", "check_bay = free", f"assistant: {ANSWER}"]
HISTORIES = {
    "another id": [user(QUESTION), assistant(PLAN, ("x", {"bay": 4})), result("free", "x")],
    "no ids": [user(QUESTION), assistant(PLAN, ("", {"bay": 4})), result("free", "")],
    "other types": [user(QUESTION), assistant(PLAN, ("x", {"bay": "4", "day": None})), result("free", "x")],
    "white space": [user(f"{QUESTION}\n"), assistant(PLAN.replace(" ", "  "), CALL), result("free")],
    "a changed letter": [user(QUESTION), assistant(PLAN.replace("look", "lock"), CALL), result("free")],
    "cut short": [user(QUESTION), assistant(f"{PLAN[:22]}...", CALL), result("free")],
    "no words beside the call": [user(QUESTION), assistant("", CALL), result("free")],
    "only the result": [result("free")],
    "only the question": [user(QUESTION)],
    "redacted": [user("__REDACTED__"), assistant("__REDACTED__", CALL), result("__REDACTED__")],
    "one prompt": f"Human: {QUESTION}\nAI: {PLAN}[{{'name': 'check_bay', 'args': {{'bay': 4}}}}]\nTool: free",
    "one message": [user(f"user: {QUESTION}\nassistant: {PLAN}\ncheck_bay(bay=4)\nobservation: free")],
    "calls in words": [
        *(user(QUESTION), assistant(PLAN)),
        assistant(
            "Calling tools:\n[{'id': 'c1', 'function': {'name': 'check_bay', 'arguments': {'bay': 4}}}]"
        ),
        user("Observation:\nfree"),
    ],
    "the result in the assistant's turn": [user(QUESTION), assistant(f"{PLAN}\nObservation: free")],
    "to another agent": [
        user(QUESTION),
        user(f"For context:\n[scout] said: {PLAN}"),
        user("For context:\n[scout] called tool `check_bay` with parameters: {'bay': 4}"),
        user("For context:\n[scout] `check_bay` tool returned result: free"),
    ],
}


@pytest.mark.parametrize("history", HISTORIES)
def test_a_turn_that_a_later_prompt_repeats_appears_once(tmp_path, history):
    assert stitched(tmp_path, [FIRST, TOOL, model(HISTORIES[history], ANSWER)]) == ONCE


HISTORY = [user(QUESTION), assistant(PLAN, CALL), result("free")]
LAST = model(HISTORY, ANSWER)
RUNS = {
    "a tool in two tracers": [
        FIRST,
        step("TOOL", {"bay": 4}, "free", lasts=15),
        step("TOOL", {"bay": 4}, "free", name="execute_tool check_bay"),
        LAST,
    ],
    "a tool inside its wrapper": [FIRST, TOOL, step("TOOL", {"bay": 4}, "free", inside=2), LAST],
    "tools in a group": [
        FIRST,
        step("TOOL", None, None, name="tools"),
        step("TOOL", {"bay": 4}, "free", inside=2),
        LAST,
    ],
    "a tool's own queries": [FIRST, TOOL, step("CHAIN", "SELECT 1", "1", inside=2), LAST],
    "a request that was retried": [model([user(QUESTION)], None), FIRST, TOOL, model(HISTORY, None), LAST],
    "a first prompt that was not kept": [model(None, assistant(PLAN, CALL)), TOOL, LAST],
    "a first call that was not kept": [TOOL, LAST],
    "an evaluator": [FIRST, LAST, step("EVALUATOR", "x", "1"), model("Grade this", "Good", inside=3)],
    "the answer on a parent": [
        step("AGENT", {"q": QUESTION}, ANSWER),
        model([user(QUESTION)], assistant(PLAN, CALL), inside=1),
        step("TOOL", {"bay": 4}, "free", inside=1),
    ],
    "all words joined on a parent": [
        step("AGENT", QUESTION, PLAN + ANSWER),
        model(HISTORY[:1], HISTORY[1], inside=1),
        model(HISTORY, ANSWER, inside=1),
    ],
    "a parent's own data": [
        step("CHAIN", {"q": QUESTION, "k": 3}, {"a": ANSWER, "n": 1}),
        model(HISTORY, ANSWER, inside=1),
    ],
    "every turn on a parent": [
        step("AGENT", QUESTION, [HISTORY[1], assistant(ANSWER)]),
        step("TOOL", {"bay": 4}, "free", inside=1),
    ],
    "a loop of parents": [
        model(HISTORY[:1], HISTORY[1], inside=2),
        step("CHAIN", None, None, inside=1),
        LAST,
    ],
}


@pytest.mark.parametrize("run", RUNS)
def test_each_layout_of_steps_gives_the_same_conversation(tmp_path, run):
    assert stitched(tmp_path, RUNS[run]) == ONCE


def test_a_call_that_is_really_made_again_stays(tmp_path):
    again = assistant("", ("c2", {"bay": 4}))
    steps = [FIRST, TOOL, model(HISTORY, again), TOOL, model([*HISTORY, again, result("free", "c2")], ANSWER)]
    assert stitched(tmp_path, steps) == [*ONCE[:4], *ONCE[2:]]


def test_a_window_of_history_loses_no_repeated_turn(tmp_path):
    turn = [user("yes"), assistant("Sure?")]
    steps = [model(turn[:1], "Sure?"), *(model([*turn, turn[0]], text) for text in ("Sure?", "Done"))]
    assert stitched(tmp_path, steps) == [
        *["user: yes", "assistant: Sure?"] * 2,
        "user: yes",
        "assistant: Done",
    ]


def test_a_question_that_is_only_like_the_last_is_another(tmp_path):
    questions = ["Is the bay free?", "Is the bay free now?", "Is the bay free?"]
    steps = [model([system("Be brief."), user(question)], "Yes") for question in questions]
    turns = [line for question in questions for line in (f"user: {question}", "assistant: Yes")]
    assert stitched(tmp_path, steps) == ["system: Be brief.", *turns]


def test_a_routed_question_was_asked_once(tmp_path):
    steps = [
        model([system(rules), user(QUESTION)], text)
        for rules, text in (("Route.", "bays"), ("Help.", ANSWER))
    ]
    assert stitched(tmp_path, steps) == [
        "system: Route.",
        ONCE[0],
        "assistant: bays",
        "system: Help.",
        ONCE[-1],
    ]


def test_a_clock_in_the_instructions_does_not_repeat_them(tmp_path):
    rules = [system(f"You run a garage. The time is 10:0{n}.") for n in (1, 2)]
    steps = [model([rules[0], HISTORY[0]], HISTORY[1]), model([rules[1], *HISTORY], ANSWER)]
    assert stitched(tmp_path, steps)[1:] == ONCE


def test_a_growing_prompt_adds_only_what_is_new(tmp_path):
    steps = [model(QUESTION, PLAN), model(f"{QUESTION}\n{PLAN}\nObservation: free", ANSWER)]
    assert stitched(tmp_path, steps) == [*ONCE[:2], "user: Observation: free", ONCE[-1]]


@pytest.mark.parametrize(
    ("returned", "replies"),
    [(f"{ANSWER} Call us.", [f"{ANSWER} Call us."]), ("I cannot say.", [ANSWER, "I cannot say."])],
)
def test_what_a_parent_made_of_the_answer_is_kept(tmp_path, returned, replies):
    steps = [step("CHAIN", QUESTION, returned), model(f"Context: none.\n{QUESTION}", ANSWER, inside=1)]
    assert stitched(tmp_path, steps) == [
        f"user: Context: none.\n{QUESTION}",
        *(f"assistant: {r}" for r in replies),
    ]


def test_agents_nest_to_any_depth(tmp_path):
    steps = [step("AGENT", QUESTION, ANSWER)]
    steps += [step("TOOL", {"n": n}, "done", name=name, inside=n) for n, name in enumerate("abc", 1)]
    assert stitched(tmp_path, steps)[1:-1] == [
        "a(1)",
        "a> b(2)",
        "b> c(3)",
        "b> c = done",
        "a> b = done",
        "a = done",
    ]


def test_an_agent_whose_model_was_not_traced_is_still_heard(tmp_path):
    steps = [LAST, step("AGENT", QUESTION, "Bay 5 is free too."), step("CHAIN", "route", "__end__")]
    assert stitched(tmp_path, steps) == [*ONCE, "assistant: Bay 5 is free too."]


def test_a_call_that_only_a_function_returned_is_kept(tmp_path):
    steps = [LAST, step("CHAIN", None, assistant("", ("c2", {"bay": 5})))]
    assert stitched(tmp_path, steps) == [*ONCE, "check_bay(5)"]


def test_equal_results_of_calls_without_ids_both_stay(tmp_path):
    calls = assistant("", ("", {"bay": 4}), ("", {"bay": 5}))
    steps = [model(QUESTION, [calls, result("free", ""), result("free", ""), assistant(ANSWER)])]
    assert stitched(tmp_path, steps) == [ONCE[0], "check_bay(4)", "check_bay(5)", ONCE[3], *ONCE[3:]]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("pending", "repeated"), [(None, None), (assistant(""), [user("Is bay")])])
def test_a_span_that_is_written_as_it_starts_and_ends_keeps_its_answer(tmp_path, order, pending, repeated):
    question = f"{QUESTION} {PLAN * 5}"
    copies = [model([user(question)], pending), model(repeated, assistant(ANSWER))]
    (trace,) = imported_rows(tmp_path, [span("a", 1, copy[1]) for copy in copies[::order]])
    assert outline(trace["messages"]) == [f"user: {question}", f"assistant: {ANSWER}"]


def test_runs_whose_spans_are_far_apart_in_a_long_file_stay_whole(project):
    runs = range(600)
    spans = []
    for start, said in enumerate(("First", "Second"), 1):
        for run in runs:
            texts = {"input.value": f"{said} question {run}?", "output.value": f"{said} answer {run}."}
            attributes = {"openinference.span.kind": "LLM"} | texts
            spans.append({"traceId": f"t{run}", "spanId": said, "startTime": start, "attributes": attributes})
    project.traces("log.jsonl", spans)
    traces = [json.loads(line) for line in project.cli("import", "log.jsonl").stdout.splitlines()]
    assert [[message["content"] for message in trace["messages"]] for trace in traces] == [
        [f"First question {run}?", f"First answer {run}.", f"Second question {run}?", f"Second answer {run}."]
        for run in runs
    ]
