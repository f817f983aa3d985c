"""One path admits a trace to a judge, whichever command or function was called."""

import asyncio
import json
import re

import pandas
import pytest

import evalbot
from evalbot.pytest_plugin import Judges
from tests.scenarios import golden, refusal, report, set_up

ASKS = {"role": "user", "content": "Is bay 4 free?"}
ANSWERS = {"role": "assistant", "content": "It is."}
CALL = {"id": "1", "type": "function", "function": {"name": "check_bay", "arguments": "{}"}}
CALLS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "free"}
RATE_LIMIT = {"error": {"message": "Rate limit reached", "type": "rate_limit_error"}}

UNFINISHED = {
    "an empty last turn": {"messages": [ASKS, CALLS, RESULT, {"role": "assistant", "content": " "}]},
    "an empty turn after a bad one": {
        "messages": [
            ASKS,
            {"role": "assistant", "content": "BAD"},
            ASKS,
            {"role": "assistant", "content": None},
        ]
    },
    "no reply": {"messages": [ASKS]},
    "only a greeting": {"messages": [{"role": "assistant", "content": "Hello!"}, ASKS]},
    "an empty output": {"input": "Hi", "output": ""},
    "a null output": {"input": "Hi", "output": None},
    "a history and no output": {"messages": [ASKS, ANSWERS, ASKS], "output": ""},
    "an error": {"input": "Hi", "error": "timeout"},
    "an error midway": {"messages": [ASKS, CALLS, RESULT], "error": {"code": 500}},
    "an error's body": {"input": "Hi", "output": RATE_LIMIT},
    "an error's body as text": {"input": "Hi", "output": json.dumps(RATE_LIMIT)},
    "an error's body beside a history": {"messages": [ASKS, ANSWERS, ASKS], "response": RATE_LIMIT},
    "only an error": {"input": "Hi", "output": {"error": "timeout"}},
    "an empty message": {"input": "Hi", "output": {"role": "assistant", "content": ""}},
    "an empty part": {"input": "Hi", "output": [{"type": "text", "text": ""}]},
    "no choice": {"input": "Hi", "output": {"object": "chat.completion", "choices": []}},
    "an empty object": {"input": "Hi", "output": {}},
    "an empty answer in an object": {"input": "Hi", "output": '{"answer": ""}'},
    "an empty answer": {"input": "Hi", "answer": ""},
    "only the question, returned": {"input": {"messages": [ASKS]}, "output": {"messages": [ASKS]}},
    "invisible text": {"input": "Hi", "output": "\u200b\n"},
    "not a number": {"input": "Hi", "output": float("nan")},
    "no calls in a cell": {"input": "Hi", "output": "", "tool_calls": "[]"},
    "a failed run": {"messages": [ASKS, ANSWERS], "error": "out of memory", "unfinished": True},
}
FINISHED = {
    "a call": {"messages": [ASKS, CALLS]},
    "a tool's result": {"messages": [ASKS, CALLS, RESULT]},
    "a goodbye": {"messages": [ASKS, ANSWERS, {"role": "user", "content": "Bye."}]},
    "an error beside a reply": {"input": "Hi", "output": "Fine", "error": "retried once"},
    "an empty list of results": {"input": "Hi", "output": []},
    "an object with no error": {"input": "Hi", "output": {"answer": "Fine", "error": None}},
    "a goodbye in the output": {"input": "Hi", "output": [ASKS, ANSWERS, ASKS]},
    "no error": {"messages": [ASKS, CALLS], "error": "None"},
}
KINDS = ["prompt", "rule", "verdict", "python"]


def aligned(project, kind, rows=None, **keys):
    if kind == "python":
        project.write("own.py", "def judge(trace):\n    return 'fail' if 'BAD' in str(trace) else 'pass'\n")
        set_up(project, rows, kind=None, python="own:judge", **keys)
    else:
        set_up(project, rows, kind=kind, **keys)
    assert project.cli("run").exit_code == 0
    return evalbot.load_judge("tone", project / "evalbot.yml")


def rows_of(traces):
    return [{"id": name, "tool": "pass"} | fields for name, fields in traces.items()]


@pytest.mark.parametrize("kind", KINDS)
def test_an_unfinished_trace_gets_no_verdict_anywhere(project, model, kind):
    tone = aligned(project, kind, severity="FATAL")
    model.requests.clear()
    rows = rows_of(UNFINISHED)
    project.traces("live.jsonl", rows)

    gated = report(project, "run", "--traces", "live.jsonl")
    assert gated["status"] == "undecided"
    assert (gated["traces"]["judges"][0]["judged"], gated["traces"]["failures"]) == (0, [])
    monitored = report(project, "monitor", "live.jsonl")
    assert (monitored["status"], monitored["judges"][0]["unfinished"]) == ("undecided", len(rows))
    drawn = project.cli("draw", "live.jsonl")
    assert drawn.exit_code == 3
    assert re.search(r"gave no verdict on (\d+) of \1", drawn.stderr)
    assert evalbot.run(project / "evalbot.yml", traces=project / "live.jsonl").status == "undecided"
    for row in rows:
        assert tone.judge_frame(pandas.DataFrame([row]))["error"].notna().all()
        with pytest.raises(evalbot.NoVerdict):
            tone.judge(row)
        with pytest.raises(evalbot.NoVerdict):
            asyncio.run(tone.judge_async(row))
        with pytest.raises(evalbot.NoVerdict):
            Judges(project / "evalbot.yml").assert_passes("tone", row)
    assert model.requests == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_conversation_may_rightly_end_without_words(project, model, kind):
    tone = aligned(project, kind)
    project.traces("live.jsonl", rows_of(FINISHED))
    gated = report(project, "run", "--traces", "live.jsonl")
    assert (gated["status"], gated["traces"]["judges"][0]["judged"]) == ("pass", len(FINISHED))
    assert report(project, "monitor", "live.jsonl")["judges"][0]["unfinished"] == 0
    assert all(tone.judge(row) for row in rows_of(FINISHED))


@pytest.mark.parametrize("kind", KINDS)
def test_a_trace_whose_reply_was_left_out_is_unfinished(project, model, kind):
    tone = aligned(project, kind)
    rows = rows_of({"dropped": {"input": "Hi"}, "whole": {"input": "Hi", "output": "Fine"}})
    project.traces("live.jsonl", rows)
    assert report(project, "run", "--traces", "live.jsonl")["traces"]["unfinished"]["head"] == 1
    assert report(project, "monitor", "live.jsonl")["judges"][0]["unfinished"] == 1
    for judge in (tone, evalbot.load_judge("tone", project / "evalbot.yml", require_aligned=False)):
        with pytest.raises((evalbot.NoVerdict, evalbot.InputError)):
            judge.judge(rows[0])


@pytest.mark.parametrize("column", ["answer", "bot_said"])
@pytest.mark.parametrize("kind", ["prompt", "rule"])
def test_an_empty_reply_in_a_column_of_another_name_is_no_pass(project, model, kind, column):
    rows = [{"id": r["id"], "input": r["input"], column: r["output"], "label": r["label"]} for r in golden()]
    if kind == "rule":
        tone = aligned(project, None, rows, rule={"field": column, "must_not_match": "BAD"})
    else:
        tone = aligned(project, kind, rows, show=["input", column])
    live = [{"id": n, "input": "Hi", column: reply} for n, reply in enumerate(["Fine", ""])]
    project.traces("live.jsonl", live)
    assert report(project, "run", "--traces", "live.jsonl")["status"] == "undecided"
    assert tone.judge_frame(pandas.DataFrame(live))["passed"].tolist() == [True, False]


def test_an_error_object_is_a_reply_where_a_golden_pass_is_one(project):
    answer = {"input": "Order 7?", "output": {"error": "No such order"}}
    tone = aligned(project, "rule", [*golden(), answer | {"id": "unknown", "label": "pass"}])
    assert tone.judge({"input": "Order 8?", "output": {"error": "No such order"}})


def test_a_draft_that_finds_no_reply_makes_no_trial_unfinished(project, model):
    checks = {"severity": "RISKY", "rule": {"field": "said", "must_not_match": "BAD"}}
    draft = {"severity": "RISKY", "gate": False, "rule": {"must_not_match": "BAD"}}
    project.config({"judges": {"tone": checks, "draft": draft}})
    project.traces("live.jsonl", [{"input": "Hi", "said": "Fine"}])
    assert report(project, "run", "--traces", "live.jsonl")["status"] == "pass"


def test_tau_benchs_conversations_are_all_finished(project, reference_data):
    project.config({"judges": {"tone": {"severity": "RISKY", "rule": {"must_not_call": "nothing"}}}})
    path = reference_data / "tau-bench/gpt-4o-airline.json"
    assert report(project, "monitor", path)["judges"][0]["unfinished"] == 0
    compared = report(project, "run", "--traces", path, "--base-traces", path)
    assert (compared["status"], compared["traces"].get("unfinished")) == ("pass", None)


def test_a_golden_trace_with_an_empty_reply_is_judged(project):
    empty = {"id": "empty", "input": "Hi", "output": "", "label": "fail"}
    rule = {"must_not_match": "BAD", "min_length": 1}
    set_up(project, [*golden(), empty], kind=None, rule=rule)
    assert report(project, "check")["judges"][0]["matrix"]["caught"] == 5


def test_a_judge_of_the_users_words_needs_no_reply(project, model):
    rows = [
        {"id": row["id"], "label": row["label"], "messages": [{"role": "user", "content": row["output"]}]}
        for row in golden()
    ]
    assert aligned(project, "prompt", rows).judge({"messages": [ASKS]})


@pytest.mark.parametrize(("broken", "status"), [(4, "pass"), (5, "undecided"), (10, "undecided")])
def test_monitor_gives_the_share_and_does_not_pass_a_sample_that_mostly_broke(project, broken, status):
    set_up(project, kind="rule", golden=None)
    rows = [{"id": n, "input": "Hi", "output": "" if n < broken else "BAD"} for n in range(10)]
    project.traces("live.jsonl", rows)
    result = report(project, "monitor", "live.jsonl", "--history", "h.jsonl", "--dashboard", "d.html")
    [tone] = result["judges"]
    assert (result["status"], tone["unfinished"], tone["errors"]) == (status, broken, 0)
    assert tone["observed_rate"] == (1 if broken < 10 else None)
    assert json.loads(project.read("h.jsonl"))["unfinished"] == broken
    assert (
        f"{broken}0.0% of the sample" in project.cli("monitor", "live.jsonl", "--format", "markdown").stdout
    )


@pytest.mark.parametrize("kind", ["prompt", "python"])
def test_a_trace_that_lacks_a_measured_field_gets_no_verdict(project, model, kind):
    tone = aligned(project, kind, [row | {"context": "The policy."} for row in golden()])
    rows = [{"id": n, "input": "Hi", "output": "Fine"} for n in range(20)]
    project.traces("live.jsonl", rows)
    assert "with `context`" in refusal(project, "run", "--traces", "live.jsonl")
    assert "with `context`" in refusal(project, "monitor", "live.jsonl")
    assert "lacks `context`" in project.cli("draw", "live.jsonl").stderr
    with pytest.raises(evalbot.InputError, match="with `context`"):
        Judges(project / "evalbot.yml").assert_passes("tone", rows[0])

    with pytest.raises(evalbot.InputError, match="with `context`"):
        evalbot.load_judge("tone", project / "evalbot.yml", require_aligned=False).judge(rows[0])

    rows[1]["context"] = ""
    rows[0] = {"id": 0, "messages": [ASKS, ANSWERS], "context": []}
    project.traces("live.jsonl", rows)
    gated = report(project, "run", "--traces", "live.jsonl")
    assert (gated["status"], gated["traces"]["judges"][0]["judged"]) == ("undecided", 1)
    monitored = report(project, "monitor", "live.jsonl")
    assert (monitored["status"], monitored["judges"][0]["errors"]) == ("undecided", 19)
    assert tone.judge_frame(pandas.DataFrame(rows))["passed"].tolist() == [True] + [False] * 19


@pytest.mark.parametrize("column", ["actualOutput", "bot_said"])
def test_a_default_judge_that_would_see_only_the_question_is_refused(project, model, column):
    rows = [{"id": r["id"], "input": r["input"], column: r["output"], "label": r["label"]} for r in golden()]
    set_up(project, rows)
    for command in (["run"], ["check"], ["monitor", "golden.jsonl"]):
        assert f"`show: [input, {column}]`" in refusal(project, *command)
    with pytest.raises(evalbot.InputError, match=column):
        evalbot.load_judge("tone", project / "evalbot.yml")
    with pytest.raises(evalbot.InputError, match=column):
        evalbot.load_judge("tone", project / "evalbot.yml", require_aligned=False).judge_frame(
            pandas.DataFrame(rows)
        )
    project.traces("new.jsonl", [row | {"label": None, "id": f"new-{row['id']}"} for row in rows])
    assert column in refusal(project, "draw", "new.jsonl")
    assert model.requests == []
    aligned(project, "prompt", rows, show=["input", column])


def test_a_default_judge_of_questions_alone_is_not_refused(project, model):
    rows = [{"id": r["id"], "input": r["output"], "label": r["label"], "topic": "car park"} for r in golden()]
    assert aligned(project, "prompt", rows).judge({"input": "Hi"})
