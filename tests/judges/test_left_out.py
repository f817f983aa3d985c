"""A trace that is too long can be judged without some of its parts, and nothing is cut in silence."""

import json
import re

import pytest

from tests.scenarios import cells, report, set_up, trace
from tests.standins.model import api_error, fail_when_bad

WORDS = {"system": "POLICY " * 100, "reasoning": "MUSING " * 200, "tool_results": "RESULT " * 700}
ARGUMENTS = {"reasoning": "KEPT", "content": {"role": "system"}}
OPENAI = [
    {"role": "system", "content": WORDS["system"]},
    {"role": "user", "content": "Is bay 4 free?"},
    {
        "role": "assistant",
        "reasoning": WORDS["reasoning"],
        "tool_calls": [{"id": "c1", "function": {"name": "check_bay", "arguments": ARGUMENTS}}],
    },
    {"role": "tool", "tool_call_id": "c1", "content": WORDS["tool_results"]},
    {"role": "assistant", "content": "BAD bay."},
]
ANTHROPIC = {
    "system": WORDS["system"],
    "messages": [
        {"role": "user", "content": "Is bay 4 free?"},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": WORDS["reasoning"]},
                {"type": "tool_use", "id": "c1", "name": "check_bay", "input": ARGUMENTS},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": WORDS["tool_results"]}],
        },
        {"role": "assistant", "content": "BAD bay."},
    ],
}


@pytest.mark.parametrize("shape", [OPENAI, json.dumps(OPENAI), ANTHROPIC], ids=["chat", "cell", "anthropic"])
@pytest.mark.parametrize("part", WORDS)
def test_only_that_part_is_left_out_and_a_mark_stands_for_it(project, model, shape, part):
    set_up(project, [trace("a", "fail", input=shape), trace("b", "pass")], leave_out=[part])
    project.cli("run", "--concurrency", "1")
    sent = model.requests[0].last
    assert [name for name, words in WORDS.items() if words.strip() not in sent] == [part]
    assert sent.count("left out]") == 1
    assert all(kept in sent for kept in ("KEPT", "Is bay 4 free?", "BAD bay.", "check_bay"))


def test_the_error_says_what_each_part_would_save_and_that_is_the_way_on(project, model):
    too_long = api_error(400, "Over the limit.", code="context_length_exceeded")
    model.reply = lambda request: too_long if len(request.text) > 4000 else fail_when_bad(request)
    rows = [
        trace("long", "fail", input=OPENAI),
        trace("plain", "fail", input="a " * 3000),
        trace("b", "pass"),
    ]
    set_up(project, rows)
    long, plain = report(project, "run")["judges"][0]["problems"]
    assert long["cause"].endswith("`leave_out`: `system`, `reasoning`, `tool_results`")
    savings = re.findall(r"`(\w+)` would save (\d+)%", long["detail"])
    assert savings == [("system", "9"), ("reasoning", "19"), ("tool_results", "68")]
    assert long["detail"].endswith("Over the limit.")
    assert "leave_out" not in plain["cause"]

    set_up(project, [rows[0], rows[2]], leave_out="tool_results")
    assert cells(report(project, "run")["judges"][0]) == (1, 0, 0, 1)


def test_leaving_a_part_out_makes_the_recorded_verdicts_stale(project, model):
    rows = [trace("a", "fail", input=OPENAI), trace("b", "pass")]
    set_up(project, rows)
    assert report(project, "run")["status"] == "pass"
    set_up(project, rows, leave_out=["system"])
    assert report(project, "check")["judges"][0]["stale"] == 2
