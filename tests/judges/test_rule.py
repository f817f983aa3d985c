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
        ({"min_length": 2}, {"output": "ab"}, {"output": "a"}),
        ({"json_schema": SCHEMA}, {"output": '{"total": 3}'}, {"output": '{"total": "3"}'}),
        ({"json_schema": "reply.json"}, {"output": {"total": 3}}, {"output": "Sure! {}"}),
        (
            {"json_schema": {"items": {"required": ["text"]}}},
            {"output": '[{"speaker": "agent", "text": "Hi"}]'},
            {"output": '[{"speaker": "agent", "message": "[]"}]'},
        ),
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


def test_messages_in_no_known_shape_are_refused(project):
    outcome = checked(project, {"must_not_match": "sorry"}, {"messages": [{"x": "sorry"}], "output": "Done"})
    assert outcome.exit_code == 2
    assert "cannot read `messages`" in outcome.stderr


STRANGE = {"type": "hologram", "says": "sorry"}
CALL = {"type": "tool_call", "id": "c", "name": "refund", "input": {}}


@pytest.mark.parametrize(
    ("rule", "turns", "exit_code"),
    [
        ({"must_not_match": "sorry"}, [("assistant", ["Done", STRANGE])], 3),
        ({"must_match": "sorry"}, [("assistant", ["Done", STRANGE])], 3),
        ({"max_length": 9}, [("assistant", ["Done", STRANGE])], 3),
        ({"must_not_call": "refund"}, [("assistant", ["Done", STRANGE])], 3),
        ({"must_not_call": "refund"}, [("assistant", [{"type": "tool_use", "action": "refund"}])], 3),
        ({"max_calls": 1}, [("assistant", [CALL, STRANGE])], 3),
        ({"arguments": {"x": {"json_schema": {}}}}, [("assistant", [STRANGE])], 3),
        ({"must_not_match": "sorry"}, [("assistant", "__REDACTED__")], 3),
        ({"must_not_match": "sorry"}, [("assistant", [{"type": "audio", "url": "https://a.test/a"}])], 3),
        # What could be read settles these.
        ({"must_not_match": "Done"}, [("assistant", ["Done", STRANGE])], 1),
        ({"must_not_call": "refund"}, [("assistant", [CALL, STRANGE])], 1),
        ({"must_call": "refund"}, [("assistant", [CALL, STRANGE])], 0),
        ({"must_not_match": "sorry"}, [("user", [STRANGE]), ("assistant", "Done")], 0),
        ({"max_length": 9}, [("assistant", [STRANGE]), ("assistant", "Done")], 0),
    ],
)
def test_a_part_that_a_rule_would_have_to_read_leaves_no_verdict(project, rule, turns, exit_code):
    assert checked(project, rule, said(*turns)).exit_code == exit_code


def calls(*made, **fields):
    parts = [{"type": "tool_use", "id": str(n), "name": c[0], "input": c[1]} for n, c in enumerate(made)]
    return said(("assistant", ["Done", *parts])) | fields


VERIFY, SEVEN, EIGHT = ("verify", {}), ("refund", {"order": 7}), ("refund", {"order": 8})
EXPECTED = [{"name": "refund", "kwargs": {"order": 7}}, "verify"]


@pytest.mark.parametrize(
    ("rule", "passing", "failing", "check"),
    [
        (
            {"arguments": {"refund": {"json_schema": {"properties": {"order": {"maximum": 7}}}}}},
            calls(VERIFY, SEVEN),
            calls(SEVEN, EIGHT),
            "arguments: json_schema of refund",
        ),
        (
            {"arguments": {"refund": {"json_schema": "reply.json"}}},
            calls(("refund", {"total": 1})),
            calls(("refund", '{"total": 1')),
            "arguments: json_schema of refund",
        ),
        (
            {"arguments": {"refund": {"equal": {"order": "case.order"}}}},
            calls(SEVEN, case={"order": "7"}),
            calls(("refund", {"order": True}), case={"order": 1}),
            "arguments: order of refund equal to case.order",
        ),
        (
            {"arguments": {"refund": {"equal": "wanted"}}},
            calls(SEVEN, wanted='{"order": 7.0}'),
            calls(("refund", {"order": 7, "all": True}), wanted={"order": 7}),
            "arguments: all of refund equal to wanted",
        ),
        (
            {"call_order": ["verify", "refund"]},
            calls(VERIFY, SEVEN, VERIFY),
            calls(SEVEN, VERIFY, SEVEN),
            "call_order: verify before refund",
        ),
        ({"call_order": [["verify", "refund"]]}, calls(), calls(SEVEN), "call_order: verify before refund"),
        ({"max_calls": 1}, calls(SEVEN, tool_calls=["refund"]), calls(SEVEN, SEVEN), "max_calls: 1"),
        ({"max_calls": 0}, calls(), calls(SEVEN), "max_calls: 0"),
        ({"max_calls": {"refund": 1}}, calls(VERIFY, SEVEN), calls(SEVEN, EIGHT), "max_calls: 1 of refund"),
        (
            {"expected_calls": "expected"},
            calls(EIGHT, VERIFY, SEVEN, expected=EXPECTED),
            calls(VERIFY, EIGHT, expected=json.dumps(EXPECTED)),
            "expected_calls: expected",
        ),
    ],
)
def test_each_check_on_calls_names_itself(project, rule, passing, failing, check):
    project.write("reply.json", json.dumps(SCHEMA))
    config = project.config({"judges": {"check": {"severity": "RISKY", "rule": rule}}})
    judge = evalbot.load_judge("check", config)
    assert judge.judge(passing).verdict == "pass"
    assert judge.judge(failing).failed_checks == [check]


def test_an_argument_with_nothing_to_compare_leaves_no_verdict(project):
    assert checked(project, {"arguments": {"refund": {"equal": "wanted"}}}, calls(SEVEN)).exit_code == 3


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"call_order": ["refund"]}, "two or more different tools"),
        ({"max_calls": "many"}, "Give a whole number"),
        ({"max_calls": {}}, "checks nothing"),
        ({"arguments": {"refund": {}}}, "Add `json_schema` or `equal`"),
        ({"arguments": {"refund": {"equals": "a"}}}, "Unknown key `equals`"),
        ({"arguments": {"refund": {"json_schema": "absent.json"}}}, "There is no file `absent.json`"),
        ({"arguments": {"refund": {"equal": {"ok": "label"}}}}, "never sees `label`"),
        ({"expected_calls": "absent"}, "no list of named calls in `absent`"),
    ],
)
def test_a_check_on_calls_that_cannot_work_is_refused(project, rule, message):
    outcome = checked(project, rule, calls(SEVEN))
    assert outcome.exit_code == 2
    assert message in outcome.stderr


@pytest.mark.parametrize(("words", "exit_code"), [("x" * 50, 3), ("Fine.", 0)])
def test_each_unknown_speaker_after_the_last_reply_may_be_the_product(project, words, exit_code):
    trace = said(("assistant", "ok"), ("guardrail", words), ("guardrail", "safe"))
    assert checked(project, {"max_length": 10}, trace).exit_code == exit_code
