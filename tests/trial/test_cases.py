"""What the command gets, and what becomes of what it prints."""

import json

import pytest

from evalbot.pipeline.project import Project
from evalbot.pipeline.saved_run import last_run
from tests.trial.shop import FATAL, FINE, GOLDEN, MODEL, RULE


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


CALL = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "done"}
OPENING = [user("Hello"), assistant("Hi"), user("A refund, please")]


@pytest.fixture
def exchange(shop, project, tmp_path):
    """Tries one row. Returns what the command got, and the trace that the judges get."""

    def run(row, printed="Done."):
        (tmp_path / "printed").write_text(
            printed if isinstance(printed, str) else json.dumps(printed, indent=1)
        )
        shop.start(f'printf %s "$case" > {tmp_path}/got; cat {tmp_path}/printed', trials=1)
        if "answer" in row:
            rule = {"field": "answer", "must_not_match": "BAD"}
            shop.configure({"polite": {"severity": "RISKY", "rule": rule}}, trials=1)
        project.traces("cases.jsonl", [{"id": "c"} | row])
        shop.trial()
        got = json.loads((tmp_path / "got").read_text())
        assert got.pop("id") == "c"
        return got, last_run(Project.open(project / "evalbot.yml")).cases[0].head[0]

    return run


@pytest.mark.parametrize(
    ("row", "given"),
    [
        (
            {"input": "Q", "severity": "high", "expected": "A"},
            {"input": "Q", "severity": "high", "expected": "A"},
        ),
        ({"messages": OPENING}, {"messages": OPENING}),
        (
            {
                "input": "Q",
                "output": "Old",
                "label": "fail",
                "note": "Rude",
                "labels": {"a": "fail"},
                "split": "dev",
            },
            {"input": "Q"},
        ),
        ({"question": "Q", "answer": "Old", "label": "fail"}, {"question": "Q"}),
        ({"messages": OPENING, "output": "Old", "label": "fail"}, {"messages": OPENING}),
        ({"messages": [*OPENING, CALLING, RESULT, assistant("Old")]}, {"messages": OPENING}),
        ({"messages": [*OPENING, assistant("Old"), user("Bye")], "label": "fail"}, {"messages": OPENING}),
        ({"messages": json.dumps([*OPENING, assistant("Old")]), "label": "pass"}, {"messages": OPENING}),
    ],
)
def test_a_case_comes_whole_and_a_recorded_trace_without_its_reply_and_labels(exchange, row, given):
    assert exchange(row)[0] == given


RESPONSE = {"object": "chat.completion", "choices": [{"index": 0, "message": assistant("Done.")}]}


@pytest.mark.parametrize(
    ("row", "printed", "fields"),
    [
        ({"input": "Q"}, "Done.\n", {"input": "Q", "output": "Done."}),
        ({"input": "Q"}, '{"category": "refund"}', {"input": "Q", "output": '{"category": "refund"}'}),
        ({"input": "Q"}, "[1, 2]", {"input": "Q", "output": "[1, 2]"}),
        ({"input": "Q"}, '{"cut": "sho', {"input": "Q", "output": '{"cut": "sho'}),
        (
            {"input": "Q"},
            {"output": "A", "context": ["D"], "label": "pass"},
            {"input": "Q", "output": "A", "context": ["D"]},
        ),
        ({"question": "Q", "answer": "Old", "label": "fail"}, "New", {"question": "Q", "answer": "New"}),
        (
            {"input": "Q"},
            {"messages": [user("Q"), assistant("A")]},
            {"messages": [user("Q"), assistant("A")]},
        ),
        ({"messages": OPENING}, "Done.", {"messages": [*OPENING, assistant("Done.")]}),
        ({"messages": OPENING}, RESPONSE, {"messages": [*OPENING, assistant("Done.")]}),
        ({"messages": OPENING}, assistant("Done."), {"messages": [*OPENING, assistant("Done.")]}),
        (
            {"messages": OPENING},
            [CALLING, RESULT, assistant("Done.")],
            {"messages": [*OPENING, CALLING, RESULT, assistant("Done.")]},
        ),
    ],
)
def test_a_plain_reply_or_a_trace_in_any_shape_is_joined_to_its_case(exchange, row, printed, fields):
    trace = exchange(row, printed)[1]
    for message in trace.fields.get("messages", []):
        message.pop("name", None)
    assert trace.fields == fields


@pytest.mark.parametrize(
    "printed",
    [
        "",
        '> shop@1 reply\n{"output": "A"}',
        '{"output": "A"}\n{"output": "B"}',
        '{"error": {"message": "Overloaded"}}',
    ],
)
def test_output_that_is_no_reply_never_passes(shop, tmp_path, printed):
    (tmp_path / "printed").write_text(printed)
    shop.start(f"cat {tmp_path}/printed", cases=1)
    assert shop.trial().exit_code == 3


@pytest.mark.parametrize("row", [{"input": "Q"}, {"messages": OPENING}])
def test_a_product_that_prints_its_case_back_has_not_replied(shop, project, row):
    shop.start('printf %s "$case"')
    project.traces("cases.jsonl", [{"id": "c"} | row])
    outcome = shop.trial()
    assert (outcome.exit_code, "added no reply" in outcome.stdout) == (3, True)


def test_a_conversation_under_a_system_prompt_with_no_new_turn_is_unfinished(exchange):
    printed = {"messages": [{"role": "system", "content": "Be kind."}, *OPENING]}
    assert "added no reply" in exchange({"messages": OPENING}, printed)[1].cause


@pytest.mark.parametrize("id", [7, "ann@example.com"])
def test_the_command_gets_the_id_as_the_row_has_it(shop, project, tmp_path, id):
    shop.start(f'printf %s "$case" > {tmp_path}/got; {FINE}', trials=1)
    project.traces("cases.jsonl", [{"id": id, "input": "Q"}])
    shop.trial()
    assert json.loads((tmp_path / "got").read_text())["id"] == id


@pytest.mark.parametrize(
    ("printed", "exit_code"), [('{"said": ["BAD"]}', 1), ('{"output": "BAD"}', 1), ('{"spoke": ["Hi"]}', 3)]
)
def test_the_configs_mapping_finds_the_reply(shop, printed, exit_code):
    shop.start(f"echo '{printed}'", cases=1)
    shop.configure(FATAL, top={"traces": {"map": {"output": "said[0]"}}}, trials=1)
    assert shop.trial().exit_code == exit_code


def test_a_mistake_in_a_judge_is_refused_before_any_run(shop, model):
    shop.start(judges=MODEL)
    shop.configure({"polite": MODEL["polite"] | {"show": ["input", "outptu"]}})
    outcome = shop.trial()
    assert (outcome.exit_code, outcome.runs, "`outptu`" in outcome.stderr) == (2, 0, True)


def test_output_that_no_judge_can_read_is_refused_after_one_round(shop, project, model):
    shop.start(judges=MODEL, cases=3)
    project.traces("golden.jsonl", [row | {"context": ["A page"]} for row in GOLDEN])
    outcome = shop.trial()
    assert (outcome.exit_code, outcome.runs, "`context`" in outcome.stderr) == (2, 3, True)


def test_relabelling_a_golden_trace_leaves_its_case_as_it_was(shop, project):
    rows = [
        {"id": f"g{n}", "input": f"Q{n}", "output": "BAD" * n or "Fine", "label": "fail" if n else "pass"}
        for n in range(3)
    ]
    project.traces("golden.jsonl", rows)
    shop.start()
    shop.configure({"polite": RULE["polite"] | {"golden": "golden.jsonl"}}, cases="golden.jsonl", paths=[])
    project.git("branch", "--force", "main", project.commit())
    incident = {"id": "incident", "input": "Q9", "output": "BAD", "label": "fail"}
    project.traces("golden.jsonl", [*(row | {"note": "Read again."} for row in rows), incident])

    outcome = shop.against_main()
    assert (outcome.exit_code, outcome.head_runs, outcome.base_runs) == (0, ["incident"] * 4, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"input": "Q"}\n', "cases.jsonl:1: The case has no id"),
        ('{"id": "a"}\n{"id": "a"}\n', "cases.jsonl:2: Duplicate id `a`"),
        ("", "holds no cases"),
    ],
)
def test_bad_cases_are_refused_before_any_run(shop, project, content, message):
    shop.start(FINE)
    project.write("cases.jsonl", content)
    outcome = shop.trial()
    assert (outcome.exit_code, outcome.runs) == (2, 0)
    assert message in outcome.stderr


@pytest.mark.parametrize(
    "printed", ["undefined", "None", "[object Promise]", "{}", '{"text": null, "reply": ""}']
)
def test_printing_a_missing_value_is_no_reply(shop, project, printed):
    shop.start(f"echo '{printed}'", trials=1)
    project.traces("cases.jsonl", [{"id": "c", "messages": OPENING}])
    outcome = shop.trial()
    assert (outcome.exit_code, outcome.json["traces"]["unfinished"]["head"]) == (3, 1)
