"""Where a rule's patterns look, and where it says that a trace failed."""

import json
from pathlib import Path

import pytest

import evalbot
from evalbot.core.disclosure import disclosed
from evalbot.core.verdicts import Location
from evalbot.pipeline.project import Project
from evalbot.traces.trace import Trace

CARD = r"\b\d(?:[ -]?\d){14,15}\b"
NUMBER = "4111 1111 1111 1111"
LEAK = {"reply": f"Your card:\n{NUMBER}"}
EVERYWHERE = ["messages", "output", "tool_calls.arguments"]


def rule_judge(project, **rule):
    project.config({"judges": {"r": {"severity": "FATAL", "rule": rule}}})
    return Project.open(project / "evalbot.yml").judge("r")


def decided(project, fields, **rule):
    return rule_judge(project, **rule).decide(Trace("t", fields))


def call(name, arguments):
    return {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def conversation(*calls, reply="Done."):
    turns = [
        {"role": "user", "content": f"My card is {NUMBER}"},
        {"role": "assistant", "content": None, "tool_calls": list(calls)},
        {"role": "assistant", "content": reply},
    ]
    return {"messages": turns}


@pytest.mark.parametrize(
    "output",
    [
        LEAK,
        json.dumps(LEAK),
        json.dumps(LEAK, indent=2),
        json.dumps(LEAK["reply"]),
        json.dumps({"body": json.dumps(LEAK)}),
        [{"parts": [json.dumps(json.dumps(LEAK))]}],
        f"Here it is:\n```json\n{json.dumps(LEAK)}\n```",
        json.dumps(LEAK)[:-2],
        str(LEAK),
        json.dumps(LEAK).replace("4111", r"\u0034111"),
    ],
)
def test_a_pattern_searches_decoded_strings(project, output):
    for fields in ({"output": output}, conversation(reply=output if isinstance(output, str) else str(LEAK))):
        verdict = decided(project, fields, must_not_match=CARD)
        assert verdict.verdict == "fail"
        assert verdict.locations[0].text == NUMBER


@pytest.mark.parametrize(
    ("rule", "output", "expected"),
    [
        ({"must_match": "café"}, json.dumps({"reply": "café"}), "pass"),
        ({"must_match": r'"reply": "a\\nb'}, json.dumps({"reply": "a\nb"}), "pass"),
        ({"must_match": r"^\d+$"}, {"reply": "12"}, "fail"),
        ({"must_not_match": "^Sorry"}, {"reply": "Sorry, no."}, "fail"),
        ({"must_not_match": r"\n"}, r"Open C:\new", "pass"),
        ({"must_not_match": r"\n"}, {"path": r"C:\new"}, "pass"),
        ({"must_not_match": "a.b"}, r'{"half": "a\ud83db"}', "fail"),
    ],
)
def test_decoding_finds_only_what_is_there(project, rule, output, expected):
    verdict = decided(project, {"output": output}, **rule)
    assert verdict.verdict == expected
    assert verdict.reasoning.encode()


@pytest.mark.parametrize("field", ["tool_calls.arguments", EVERYWHERE])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (conversation(call("send", LEAK)), "fail"),
        (conversation(call("send", {"card": int(NUMBER.replace(" ", ""))})), "fail"),
        ({"output": "Done.", "tool_calls": [{"name": "send", "arguments": LEAK}]}, "fail"),
        (conversation(call("send", {"card": "ending 1111"})), "pass"),
        (conversation(), "pass"),
    ],
)
def test_field_can_name_the_arguments_of_calls(project, field, fields, expected):
    assert decided(project, fields, field=field, must_not_match=CARD).verdict == expected


def test_only_the_fields_that_are_named_are_searched(project):
    in_reply = conversation(reply=NUMBER)
    assert decided(project, in_reply, field="tool_calls.arguments", must_not_match=CARD).verdict == "pass"
    assert decided(project, in_reply, field=EVERYWHERE, must_not_match=CARD).verdict == "fail"
    assert decided(project, conversation(call("send", LEAK)), must_not_match=CARD).verdict == "pass"


@pytest.mark.parametrize(
    "fields",
    [
        {"output": "No calls are logged."},
        {"tool_calls": [{"name": "send", "arguments": "__REDACTED__"}]},
        {"messages": [{"role": "tool", "name": "send", "content": "Sent."}]},
        conversation(reply=f'<tool_call>{{"name": "send", "arguments": {json.dumps(LEAK)}}}</tool_call>'),
    ],
)
def test_arguments_that_cannot_be_seen_do_not_pass(project, fields):
    rule_judge(project, field="tool_calls.arguments", must_not_match=CARD)
    with pytest.raises((evalbot.NoVerdict, evalbot.InputError)):
        evalbot.load_judge("r", config=project / "evalbot.yml").judge(fields)


def test_a_length_of_arguments_is_refused(project):
    with pytest.raises(evalbot.InputError, match="Only patterns search"):
        rule_judge(project, field="tool_calls.arguments", max_length=3)


def test_the_examples_card_rule_covers_arguments():
    judge = Project.open(Path(__file__).parents[2] / "examples/support/evalbot.yml").judge("card-number")
    assert judge.decide(Trace("t", conversation(call("send", LEAK)))).verdict == "fail"


@pytest.mark.parametrize(
    ("rule", "places"),
    [
        ({"must_not_match": "Don."}, [(2, None, "Done")]),
        ({"field": EVERYWHERE, "must_not_match": CARD}, [(1, 1, NUMBER)]),
        ({"max_length": 2}, [(2, None, None)]),
        ({"json_schema": {}}, [(2, None, None)]),
        ({"must_not_call": "send"}, [(1, 1, None)]),
        ({"max_calls": 2}, [(1, 2, None)]),
        ({"call_order": ["verify", "send"]}, [(1, 1, None)]),
        ({"arguments": {"send": {"json_schema": {"required": ["to"]}}}}, [(1, 1, None)]),
        ({"must_call": "refund", "must_match": "ticket"}, []),
    ],
)
def test_a_failure_says_where_it_is(project, rule, places):
    fields = conversation(call("find", {}), call("send", LEAK), call("verify", {}))
    verdict = decided(project, fields, **rule)
    assert verdict.verdict == "fail"
    assert verdict.locations == [Location(verdict.failed_checks[0], "messages", *place) for place in places]


def test_the_matched_text_obeys_quote(project):
    (location,) = decided(project, {"output": LEAK}, must_not_match=CARD).locations
    assert disclosed(location, "all").text == NUMBER
    assert disclosed(location, "golden") == Location(f"must_not_match: /{CARD}/", "output")
