"""The rates, and the outcome that they give."""

import json

import pytest

from evalbot.stats.prevalence import Accuracy, corrected_interval, sampling_interval
from tests.monitor.projects import FIELD, LLM, RULE, first_judge, golden, monitor, set_up, traffic
from tests.standins.model import api_error, fail_when_bad

USUAL = Accuracy(18, 2, 1, 19)
BY_VERDICT = {"by": "verdict", "judge": "tone", "flagged": True, "weight": 3}


def test_the_rate_is_corrected_even_for_a_judge_that_is_over_budget(project):
    set_up(project)
    judge = first_judge(project)
    assert (judge["sampled"], judge["flagged"], judge["errors"], judge["observed_rate"]) == (100, 20, 0, 0.2)
    assert judge["corrected_rate"] == pytest.approx(0.15 / 0.85)
    assert judge["interval"] == pytest.approx(corrected_interval(20, 100, USUAL))


def test_the_test_split_alone_corrects_where_there_is_one(project):
    set_up(project, labelled=golden(split="test") + golden(50, 0, 0, 50, split="dev"))
    judge = first_judge(project)
    assert (judge["split"], judge["matrix"]) == ("test", USUAL._asdict())


@pytest.mark.parametrize("mark", [BY_VERDICT, json.dumps(BY_VERDICT), BY_VERDICT | {"judge": "another"}])
def test_golden_traces_drawn_by_verdict_are_left_out(project, mark):
    set_up(project, labelled=golden(drawn={"by": "uniform"}) + golden(9, 0, 30, 0, prefix="d", drawn=mark))
    judge = first_judge(project)
    assert (judge["left_out"], judge["matrix"]) == (39, USUAL._asdict())


@pytest.mark.parametrize(
    ("labelled", "why"),
    [
        (golden(11, 9, 9, 11), "not clearly better than chance"),
        (golden() + golden(0, 0, 0, 5, split="test"), "`test` split has no labelled failure"),
        (golden(drawn=BY_VERDICT), "besides those drawn by verdict"),
    ],
)
def test_a_matrix_that_cannot_correct_says_why_and_clears_no_ceiling(project, labelled, why):
    set_up(project, labelled=labelled, max_rate=0.99)
    judge = first_judge(project, exit_code=3)
    assert (judge["observed_rate"], judge["corrected_rate"], judge["interval"]) == (0.2, None, None)
    assert why in judge["not_corrected"]
    assert "cannot be judged" in judge["reasons"][0]


def test_a_stale_judge_gets_no_correction_and_its_record_is_untouched(project, model):
    set_up(project, LLM)
    project.cli("run")
    assert first_judge(project)["corrected_rate"] == pytest.approx(0.15 / 0.85)
    record = project.read(".evalbot/records/tone.jsonl")
    project.write("rubric.md", "Fail a curt reply.")
    judge = first_judge(project, exit_code=3)
    assert (judge["flagged"], judge["corrected_rate"], judge["doubt"]) == (20, None, "stale")
    assert project.read(".evalbot/records/tone.jsonl") == record


def test_a_matrix_measured_against_another_judge_says_so(project):
    expert = FIELD | {"budget": {"missed": 2, "false_alarms": 1}}
    set_up(project, RULE, others={"expert": expert}, golden="golden.jsonl", reference="expert")
    for report_format in ("text", "markdown", "html"):
        report = project.cli("monitor", "live.jsonl", "--judge", "tone", "--format", report_format).stdout
        assert "not people" in report
    assert [judge["name"] for judge in monitor(project, "--judge", "tone").json["judges"]] == ["tone"]

    set_up(project, RULE, others={"expert": FIELD}, golden="golden.jsonl", reference="expert")
    judge = first_judge(project, exit_code=3)
    assert (judge["corrected_rate"], judge["doubt"]) == (None, "reference")


def test_a_rule_without_golden_traces_gets_a_plain_interval(project):
    set_up(project, RULE)
    judge = first_judge(project)
    assert (judge["observed_rate"], judge["corrected_rate"], judge["basis"]) == (0.2, None, "observed")
    assert judge["interval"] == pytest.approx(sampling_interval(20, 100))
    assert "sampling only" in project.cli("monitor", "live.jsonl").stdout


@pytest.mark.parametrize("report_format", ["text", "json", "markdown", "html"])
@pytest.mark.parametrize(
    ("judge", "ceiling", "exit_code"), [(FIELD, 0.17, 1), (FIELD, 0.18, 0), (RULE, 0.19, 1), (RULE, 0.2, 0)]
)
def test_a_ceiling_fails_the_job_in_every_format(project, report_format, judge, ceiling, exit_code):
    set_up(project, judge, max_rate=ceiling)
    assert project.cli("monitor", "live.jsonl", "--format", report_format).exit_code == exit_code


def test_an_endpoint_that_fails_on_exactly_the_failures_is_not_green(project, model):
    set_up(project, LLM, max_rate=0.1)
    project.cli("run")
    model.reply = lambda request: api_error(400) if fail_when_bad(request) == "fail" else "pass"
    judge = first_judge(project, exit_code=3)
    assert (judge["sampled"], judge["flagged"], judge["errors"]) == (100, 0, 20)
    assert judge["interval"] == pytest.approx([0, corrected_interval(20, 100, USUAL)[1]])


def test_errors_do_not_hide_a_rate_that_is_above_the_ceiling_anyway(project):
    set_up(project, max_rate=0.05)
    project.traces("live.jsonl", [*traffic(), {"id": "blank"}, {"id": "odd", "verdict": "maybe"}])
    judge = first_judge(project, exit_code=1)
    assert (judge["errors"], len(judge["error_causes"])) == (2, 2)
    assert judge["interval"][0] == pytest.approx(corrected_interval(20, 102, USUAL)[0])


def test_unasked_traces_count_as_errors(project, model):
    set_up(project, LLM)
    project.cli("run")
    judge = first_judge(project, exit_code=3, env={"OPENAI_API_KEY": None})
    assert (judge["observed_rate"], judge["corrected_rate"], judge["interval"]) == (None, None, [0, 1])
    assert first_judge(project, "--max-calls", 30, exit_code=3)["error_causes"] == {"never asked": 70}


def test_a_draft_neither_blocks_nor_clears(project):
    set_up(project, others={"rule": RULE}, gate=False, max_rate=0.01)
    outcome = monitor(project)
    assert outcome.exit_code == 0
    assert outcome.json["severity"] == {"FATAL": 0, "RISKY": 0, "MISSED": 0, "HARMLESS": 20}
    set_up(project, gate=False, max_rate=0.99)
    assert monitor(project).exit_code == 3


@pytest.mark.parametrize("report_format", ["text", "json", "markdown", "html"])
def test_production_text_stays_off_github(project, model, report_format):
    set_up(project, LLM)
    model.reply = lambda request: (
        api_error(400, f"Cannot take {request.last}") if "SECRET" in request.last else "pass"
    )
    args = ("monitor", "live.jsonl", "--sample", 3, "--format", report_format)
    assert "SECRET" in project.cli(*args).stderr
    on_github = project.cli(*args, env={"GITHUB_ACTIONS": "true"})
    assert "HTTP 400" in on_github.stderr
    assert "SECRET" not in on_github.output
    project.write("evalbot.yml", project.read("evalbot.yml") + "quote: all\n")
    assert "SECRET" in project.cli(*args, env={"GITHUB_ACTIONS": "true"}).stderr


def test_an_unreadable_line_is_not_quoted_on_github(project):
    set_up(project)
    project.write("live.jsonl", project.read("live.jsonl") + '"SECRET"\n')
    outcome = monitor(project, env={"GITHUB_ACTIONS": "true"})
    assert outcome.exit_code == 2
    assert "live.jsonl:101" in outcome.stderr
    assert "SECRET" not in outcome.output


@pytest.mark.parametrize(("flagged", "exit_code"), [(100, 3), (10, 0)])
def test_a_false_alarm_rate_that_the_sample_refutes_explains_no_flag_away(project, flagged, exit_code):
    set_up(project, labelled=golden(90, 10, 30, 70), max_rate=0.02)
    project.traces("live.jsonl", traffic(flagged, 1000))
    judge = first_judge(project, exit_code=exit_code)
    assert (judge["corrected_rate"], judge["interval"]) == (0, [0, 0])


def test_a_trace_with_no_reply_gets_no_verdict_and_no_call(project, model):
    set_up(project, LLM)
    project.cli("run")
    project.traces("live.jsonl", [*traffic(), {"id": "crashed", "input": "Hello?", "output": None}])
    assert first_judge(project)["unfinished"] == 1
    assert not any("Hello?" in request.last for request in model.requests)


def test_a_table_without_a_header_is_refused_and_not_quoted(project):
    set_up(project, RULE)
    project.write("live.csv", "1,SECRET BAD\n2,fine\n")
    outcome = monitor(project, path="live.csv")
    assert (outcome.exit_code, "header" in outcome.stderr, "SECRET" in outcome.output) == (2, True, False)


@pytest.mark.parametrize(("empty", "exit_code"), [(9, 0), (10, 3)])
def test_an_input_whose_conversations_are_mostly_unreadable_does_not_pass(project, empty, exit_code):
    set_up(project, RULE)
    whole = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    trials = [{"task_id": n, "trial": 0, "reward": 1, "info": {}, "traj": whole} for n in range(10 + empty)]
    project.traces("live.jsonl", [*trials[:10], *(trial | {"traj": []} for trial in trials[10:])])
    outcome = monitor(project, "--dashboard", "index.html")
    assert (outcome.exit_code, outcome.json["sample"]["unreadable"]) == (exit_code, empty)
    assert ("held nothing to judge" in project.read("index.html")) == bool(exit_code)
