import json

import pytest

import evalbot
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
