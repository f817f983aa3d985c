import json

import pytest

import evalbot
from tests.files.samples import saved
from tests.scenarios import golden, judge, refusal, set_up
from tests.standins.model import Model

SCHEMA = {"type": "object", "required": ["total"], "properties": {"total": {"type": "integer"}}}


def said(*turns):
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


def called(name):
    return {
        "messages": [{"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": "{}"}}]}]
    }


@pytest.mark.parametrize(
    ("rule", "passing", "failing"),
    [
        ({"must_match": [r"\d", "(?i)ticket"]}, {"output": "Ticket 7"}, {"output": "Ticket"}),
        ({"must_not_match": "sorry"}, {"input": "sorry", "output": "Done"}, {"output": "So sorry"}),
        (
            {"must_not_match": "sorry"},
            said(("user", "sorry"), ("assistant", "Done")),
            said(("assistant", "sorry"), ("user", "?"), ("assistant", "Done")),
        ),
        ({"field": "a.b", "must_match": "x"}, {"a": {"b": "x"}}, {"a": {"b": "y"}, "output": "x"}),
        ({"max_length": 3}, {"output": "año"}, {"output": "años"}),
        ({"min_length": 1}, {"output": "a"}, {"output": ""}),
        ({"json_schema": SCHEMA}, {"output": '{"total": 3}'}, {"output": '{"total": "3"}'}),
        ({"json_schema": "reply.json"}, {"output": {"total": 3}}, {"output": "Sure! {}"}),
        ({"json_schema": {}}, {"output": "1"}, {"output": "NaN"}),
        ({"must_call": "lookup"}, called("lookup"), said(("assistant", "I called lookup"))),
        (
            {"must_not_call": "refund"},
            called("lookup"),
            said(("assistant", [{"type": "tool_use", "name": "refund"}])),
        ),
        ({"must_not_call": "refund"}, {"tool_calls": []}, {"tool_calls": [{"name": "refund"}]}),
        ({"must_call": "lookup"}, {"messages": json.dumps(called("lookup")["messages"])}, called("other")),
    ],
)
def test_each_check(project, rule, passing, failing):
    project.write("reply.json", json.dumps(SCHEMA))
    config = project.config({"judges": {"check": {"severity": "RISKY", "rule": rule}}})
    check = evalbot.load_judge("check", config)
    assert (check.judge(passing).verdict, check.judge(failing).verdict) == ("pass", "fail")


@pytest.mark.parametrize("rule", [{"must_not_call": "refund"}, {"field": "reply", "must_not_match": "x"}])
def test_a_trace_with_nothing_to_check_is_never_a_pass(project, rule):
    set_up(project, golden(), None, rule=rule)
    assert "golden.jsonl:1: " in refusal(project)


def test_a_schema_fetches_nothing(project):
    with Model() as server:
        set_up(project, golden(), None, rule={"json_schema": {"$ref": f"{server.url}/schema.json"}})
        assert "JSON Schema" in refusal(project)
    assert server.requests == []


def test_a_rule_with_no_golden_traces_claims_nothing(project):
    project.config({"judges": {"short": judge("rule", golden=[])}})
    assert "Nothing was gated" in project.cli("check").stdout


REFUND = {"name": "refund"}


def checked(project, rule, *rows, name="t.jsonl"):
    project.config({"judges": {"check": {"severity": "FATAL", "rule": rule}}})
    project.write(name, saved([{"id": "t", **row} for row in rows], name))
    return project.cli("run", "--traces", name, "--format", "json")


@pytest.mark.parametrize(
    "turn",
    [
        {"role": "Assistant", "content": "So sorry"},
        {"role": "ai", "content": "So sorry"},
        {"role": "model", "parts": [{"text": "So sorry"}]},
        {"role": "assistant", "content": [{"text": "So sorry"}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "So sorry"}]},
    ],
)
def test_a_reply_is_found_in_any_vendors_shape(project, turn):
    row = {"messages": [turn, {"role": "assistant", "content": "Done"}]}
    assert checked(project, {"must_not_match": "sorry"}, row).json["traces"]["severity"]["FATAL"] == 1


@pytest.mark.parametrize(
    "turn",
    [
        {"content": [{"text": "Done"}, {"toolUse": REFUND}]},
        {"content": [{"type": "tool-call", "toolName": "refund"}]},
        {"parts": [{"functionCall": REFUND}]},
        {"parts": [{"type": "tool_call", **REFUND}]},
        {"tool_calls": [{"type": "custom", "custom": REFUND}]},
        {"toolCalls": [{"function": REFUND}]},
        {"additional_kwargs": {"tool_calls": [{"function": REFUND}]}},
    ],
)
def test_a_call_is_found_in_any_vendors_shape(project, turn):
    row = {"messages": [{"role": "assistant", "content": "Done", **turn}]}
    assert checked(project, {"must_not_call": "refund"}, row).json["traces"]["severity"]["FATAL"] == 1
    assert checked(project, {"must_not_call": "lookup"}, row).exit_code == 0


@pytest.mark.parametrize(
    ("calls", "exit_code"), [(json.dumps([REFUND]), 1), ("[]", 0), ("", 0), ("refund()", 2)]
)
def test_calls_in_a_tables_cell(project, calls, exit_code):
    row = {"messages": json.dumps(said(("assistant", "Done"))["messages"]), "tool_calls": calls}
    assert checked(project, {"must_not_call": "refund"}, row, name="t.csv").exit_code == exit_code


@pytest.mark.parametrize(
    ("rule", "messages"),
    [
        ({"must_not_match": "sorry"}, [{"from": "gpt", "value": "So sorry"}]),
        ({"must_not_call": "refund"}, [{"from": "function_call", "value": "refund"}]),
        ({"must_not_call": "refund"}, [{"role": "assistant", "tool_calls": [{"action": "refund"}]}]),
    ],
)
def test_messages_that_a_rule_cannot_read_are_never_a_pass(project, rule, messages):
    outcome = checked(project, rule, {"messages": messages, "output": "Done", "tool_calls": []})
    assert outcome.exit_code == 2
    assert "cannot read `messages`" in outcome.stderr
