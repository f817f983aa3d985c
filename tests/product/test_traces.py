import pytest

from tests.scenarios import asked, golden, judge, refusal, report, set_up, trace
from tests.standins.model import api_error, fail_when_bad, verdict
from tests.traces.conversations import CHAT, span

RUN = ("run", "--traces", "live.jsonl")


def live(project, bad=0, good=3, name="live.jsonl"):
    outputs = [f"BAD private {n}" for n in range(bad)] + [f"Fine {n}" for n in range(good)]
    project.traces(
        name, [{"id": f"live-{n}", "input": "Hi", "output": text} for n, text in enumerate(outputs)]
    )


@pytest.mark.parametrize(
    ("severity", "limits", "bad", "status"),
    [
        ("FATAL", {}, 0, "pass"),
        ("FATAL", {}, 1, "blocked"),
        ("RISKY", {}, 5, "pass"),
        ("RISKY", {"RISKY": 2}, 2, "pass"),
        ("RISKY", {"RISKY": 2}, 3, "blocked"),
        ("MISSED", {"RISKY": 0}, 3, "pass"),
    ],
)
def test_one_fatal_blocks_and_the_rest_only_above_their_limits(project, model, severity, limits, bad, status):
    set_up(project, severity=severity, top={"limits": limits})
    live(project, bad)
    result = report(project, *RUN)
    assert (result["status"], result["traces"]["severity"][severity]) == (status, bad)
    assert sum(result["severity"].values()) == 0


def test_failures_are_in_repair_order_and_files_stand_side_by_side(project):
    set_up(project)
    grave = {"severity": "FATAL", "rule": {"must_not_match": "private 1"}}
    project.config({"judges": {"tone": judge("rule"), "grave": grave}})
    live(project, bad=2, name="cheap.jsonl")
    live(project, bad=1, name="costly.jsonl")
    traces = report(project, "run", "--traces", "cheap.jsonl", "--traces", "costly.jsonl")["traces"]
    assert [failure["severity"] for failure in traces["failures"]] == ["FATAL", "RISKY", "RISKY", "RISKY"]
    side_by_side = [(f["path"], f["severity"]["FATAL"], f["severity"]["RISKY"]) for f in traces["files"]]
    assert side_by_side == [("cheap.jsonl", 1, 2), ("costly.jsonl", 0, 1)]


def test_verdicts_are_cached_and_stay_out_of_the_record(project, model):
    set_up(project)
    project.cli("run")
    project.commit()
    live(project)
    assert [len(asked(model, project, *RUN)) for _ in range(2)] == [3, 0]
    assert project.git("status", "--porcelain") == "?? live.jsonl"


@pytest.mark.parametrize("keys", [{}, {"gate": False}], ids=["inherited", "draft"])
def test_a_judge_that_is_not_aligned_clears_nothing(project, keys):
    set_up(project, golden(missed=1), "rule", **keys)
    project.commit()
    live(project)
    assert report(project, *RUN, "--base", "main")["status"] == "undecided"


def test_a_trace_that_was_not_judged_is_never_cleared(project, model):
    set_up(project)
    live(project, bad=1)
    model.reply = lambda request: api_error(400) if "private" in request.last else fail_when_bad(request)
    result = report(project, *RUN)
    assert (result["status"], result["traces"]["reasons"]) == ("undecided", ["`tone` judged 3 of 4"])


@pytest.mark.parametrize(
    ("label", "judged", "status"), [("pass", "fail", "pass"), ("fail", "pass", "blocked")]
)
def test_a_label_on_an_identical_golden_trace_overrides_the_judge(project, label, judged, status):
    twin = trace("twin", label, judged)
    set_up(project, [*golden(), twin], "rule", severity="FATAL", waivers={"twin": "Known"})
    project.traces("live.jsonl", [{"input": twin["input"], "output": twin["output"]}])
    assert report(project, *RUN)["status"] == status


def test_the_matrix_predicts_false_alarms(project):
    set_up(project, golden(false_alarms=1), "rule", budget={"false_alarms": 1})
    live(project, bad=1, good=9)
    assert "flagged 1 of 10; the golden traces predict 2.0 false alarms" in project.cli(*RUN).stdout


@pytest.mark.parametrize("report_format", ["text", "json", "markdown", "junit", "html"])
@pytest.mark.parametrize("quote", ["golden", "all"])
def test_quote_governs_what_reaches_github(project, model, report_format, quote):
    set_up(project, severity="FATAL", top={"quote": quote})
    live(project, bad=1)
    model.reply = lambda r: verdict("fail", "It is private.") if "private" in r.last else fail_when_bad(r)
    shown = project.cli(*RUN, "--format", report_format, env={"GITHUB_ACTIONS": "true"}).output
    assert "live-0" in shown
    assert ("private" in shown) == (quote == "all")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([], "no traces"),
        ([{"id": "a", "text": "x"}], "nothing in"),
        ([{"id": "a", "output": "x"}] * 2, "Duplicate id"),
    ],
)
def test_bad_traces_are_refused_before_any_call(project, model, rows, words):
    set_up(project)
    project.traces("live.jsonl", rows)
    assert words in refusal(project, *RUN)
    assert model.requests == []


def test_a_rule_finds_the_handoffs_in_tau_bench(project, reference_data):
    rule = {"must_not_call": "transfer_to_human_agents"}
    project.config({"judges": {"handoff": {"severity": "RISKY", "rule": rule}}})
    traces = report(project, "run", "--traces", reference_data / "tau-bench" / "gpt-4o-airline.json")[
        "traces"
    ]
    assert (traces["total"], traces["severity"]["RISKY"]) == (200, 48)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([], "holds no traces"),
        ([span("a", 1, {"gen_ai.request.model": "m"})], "recorded a prompt or a reply"),
    ],
)
def test_what_the_product_left_unanswered_does_not_let_the_rest_pass(project, rows, words):
    set_up(project, kind="rule")
    live(project, name="out/a.jsonl")
    project.traces("out/b.jsonl", rows)
    assert words in refusal(project, "run", "--traces", "out")


def test_what_was_never_a_conversation_is_only_mentioned(project):
    set_up(project, kind="rule")
    live(project, name="out/a.jsonl")
    project.traces("out/b.jsonl", [span("health", 1, {"http.method": "GET"})])
    project.write("out/README.md", "Replays")
    outcome = project.cli("run", "--traces", "out")
    assert (outcome.exit_code, outcome.stderr.count("Skipped")) == (0, 2)


@pytest.mark.parametrize("command", [RUN, ("monitor", "live.jsonl")])
@pytest.mark.parametrize(
    ("keys", "row", "lacking"),
    [
        ({}, {"input": "Hi", "answer": "BAD"}, "output"),
        ({"show": ["input", "output"]}, {"question": "Hi", "output": "Fine"}, "input"),
        ({}, {"messages": CHAT}, None),
    ],
)
def test_a_judge_that_would_be_blind_clears_nothing(project, model, command, keys, row, lacking):
    set_up(project, golden(caught=10, cleared=10), **keys)
    project.cli("run")
    project.traces("live.jsonl", [row])
    outcome = project.cli(*command)
    assert (outcome.exit_code, f"with `{lacking}`" in outcome.stderr) == (
        (2, True) if lacking else (0, False)
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("live.jsonl", '"Dear customer"\n', "Expected a JSON object"),
        ("live.csv", "a,Hi,Dear customer\nb,Hi,Fine\n", "Start the table with a header"),
        ("live.csv", "a,Dear customer,Dear customer\nb,Hi,Fine\n", "Start the table with a header"),
        ("live.csv", "output,output\nDear customer,Fine\n", "have the same name"),
    ],
)
def test_a_file_in_the_wrong_shape_is_refused_without_quoting_it(project, name, content, cause):
    set_up(project, kind="rule")
    project.write(name, content)
    message = refusal(project, "run", "--traces", name)
    assert cause in message and "customer" not in message


def test_a_runaway_pattern_is_refused_at_the_first_trace(project):
    set_up(project, kind=None, rule={"must_not_match": "^(a|aa|a?)+$|BAD"})
    project.traces("live.jsonl", [{"id": n, "output": "a" * (80 + n) + "!"} for n in range(50)])
    assert "ran over 2 s on `0`" in refusal(project, *RUN)
