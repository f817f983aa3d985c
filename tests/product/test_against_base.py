"""`--base-traces`: is the product worse than on the base?"""

import csv
import json
from itertools import combinations

import pytest

import evalbot
from tests.scenarios import asked, golden, judge, refusal, report, set_up, trace
from tests.standins.model import api_error, fail_when_bad

RUN = ("run", "--traces", "head.jsonl", "--base-traces", "base.jsonl")
BY_TASK = {"case": "task"}


def trials(project, side, failures, each=1, word="private"):
    """`failures` has, for each case, how many of its trials fail."""
    rows = [
        trace(f"t{case}-{n}", "fail" if n < failed else "pass", task=f"t{case}")
        for case, failed in enumerate(failures)
        for n in range(each)
    ]
    rows = [row | {"output": f"{row['output']} {word} {side}", "label": None} for row in rows]
    project.traces(f"{side}.jsonl", rows)
    return rows


def sides(project, base, head, each=1):
    trials(project, "base", base, each)
    trials(project, "head", head, each)


def compared(project, *args, status):
    result = report(project, *RUN, *args)
    assert result["status"] == status, result["traces"]["reasons"]
    return result["traces"]["against_base"][0]


@pytest.mark.parametrize(
    ("broken", "severity", "status"),
    [(5, "RISKY", "pass"), (6, "MISSED", "blocked"), (9, "HARMLESS", "pass")],
)
def test_it_blocks_beyond_noise_unless_the_judge_is_harmless(project, broken, severity, status):
    set_up(project, kind="rule", severity=severity)
    sides(project, [1] * 10 + [0] * 10, [1] * (10 + broken) + [0] * (10 - broken))
    found = compared(project, status=status)
    assert (found["cases"], found["base_rate"], found["worse"]) == (20, 0.5, broken > 5)
    assert (found["p"], found["head_rate"]) == pytest.approx((0.5**broken, 0.5 + broken / 20))
    assert (found["interval"][0] > 0) == found["worse"]


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ({}, "pass"),
        ({"severity": "HARMLESS"}, "blocked"),
        ({"gate": False}, "blocked"),
        ({"rule": {"must_not_match": "never"}}, "blocked"),
    ],
)
def test_only_judges_that_can_block_share_the_two_percent(project, other, status):
    set_up(project)
    quiet = {"severity": "RISKY", "rule": {"must_not_match": "t9-0 private base"}} | other
    project.config({"judges": {"tone": judge("rule"), "quiet": quiet}})
    sides(project, [0] * 20, [1] * 6 + [0] * 14)
    compared(project, status=status)


def test_cases_are_listed_most_changed_first_with_a_trial_of_each_side(project):
    set_up(project, kind="rule", top=BY_TASK)
    sides(project, [1, 0, 4, 2, 2], [2, 4, 1, 2, 1], each=4)
    found = compared(project, status="pass")
    assert (found["newly_failing"], found["newly_fixed"]) == (["t1", "t0"], ["t2", "t4"])
    case = found["changed"][1]
    assert (case["base_failed"], case["head_failed"], case["head_trials"]) == (1, 2, 4)
    assert ("Fine" in case["base"]["text"]["output"], "BAD" in case["head"]["text"]["output"]) == (True, True)
    sides(project, [4] * 5, [0] * 5, each=4)
    assert "the base fails `must_not_match: /BAD/`" in project.cli(*RUN, "--format", "markdown").stdout


def test_trials_may_lie_in_several_files_and_more_of_a_bad_case_is_no_regression(project):
    set_up(project, kind="rule")
    rows = trials(project, "base", [1] * 10 + [0] * 10)
    project.traces("head/1.jsonl", rows)
    for run in range(2, 6):
        project.traces(f"head/{run}.jsonl", rows[:10])
    result = report(
        project, "run", "--traces", "head", "--traces", "head/2.jsonl", "--base-traces", "base.jsonl"
    )
    found = result["traces"]["against_base"][0]
    assert (result["status"], found["head_rate"], found["p"]) == ("pass", 0.5, 1)


def test_a_trace_that_did_not_change_costs_one_call_for_both_sides(project, model):
    set_up(project)
    project.cli("run")
    project.traces("head.jsonl", trials(project, "base", [0, 1, 0]))
    assert len(asked(model, project, *RUN)) == 3


def test_a_fatal_blocks_and_says_whether_it_is_new_and_limits_hold(project):
    set_up(project, kind="rule", severity="FATAL")
    sides(project, [1, 0], [1, 1, 1])
    result = report(project, *RUN)
    marks = [(failure["case"], failure.get("on_base")) for failure in result["traces"]["failures"]]
    assert (result["status"], marks) == ("blocked", [("t1-0", False), ("t2-0", None), ("t0-0", True)])
    assert "also on the base" in project.cli(*RUN).stdout
    set_up(project, kind="rule", top={"limits": {"RISKY": 2}})
    compared(project, status="blocked")


def test_golden_labels_do_not_touch_the_test(project):
    head = trials(project, "head", [1] * 6)
    trials(project, "base", [0] * 6)
    labelled = [*golden(cleared=30), *(row | {"label": "pass"} for row in head)]
    set_up(project, labelled, kind="rule", budget={"false_alarms": 6})
    result = report(project, *RUN)["traces"]
    assert (result["failures"], result["status"], result["against_base"][0]["head_rate"]) == (
        [],
        "blocked",
        1,
    )


@pytest.mark.parametrize("kind", ["rule", "verdict"])
def test_an_acceptance_holds_for_these_traces_in_any_order_and_for_no_others(project, kind):
    set_up(project, kind=kind)
    sides(project, [0] * 9, [1] * 8 + [0])
    code = compared(project, status="blocked")["code"]
    assert f"--accept {code}" in project.cli(*RUN).stdout
    rows = project.read_jsonl("head.jsonl")[::-1]
    project.traces("head.jsonl", rows)
    assert compared(project, "--accept", code, status="pass")["accepted_by"] == "--accept"
    worse = {"rule": {"output": "BAD"}, "verdict": {"tool": "fail"}}[kind]
    project.traces("head.jsonl", [rows[0] | worse, *rows[1:]])
    compared(project, "--accept", code, status="blocked")
    project.traces("head.jsonl", rows)
    trials(project, "base", [0] * 9, word="other")
    compared(project, "--accept", code, status="blocked")


FAULTS = {
    "a lost case": lambda project: project.traces("head.jsonl", project.read_jsonl("head.jsonl")[2:]),
    "no base": lambda project: (project / "base.jsonl").unlink(),
    "an empty base": lambda project: project.write("base.jsonl", ""),
    "a base that was cut off": lambda project: project.write("base.jsonl", project.read("base.jsonl")[:-9]),
    "no verdict on the base": lambda project: trials(project, "base", [0] * 3, 2, word="REFUSED"),
    "no verdict on the head": lambda project: trials(project, "head", [0] * 3, 2, word="REFUSED"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_crash_is_undecided_until_accepted(project, model, fault):
    set_up(project, top=BY_TASK)
    model.reply = lambda request: api_error(400) if "REFUSED" in request.last else fail_when_bad(request)
    sides(project, [0] * 3, [0] * 3, each=2)
    FAULTS[fault](project)
    result = report(project, *RUN)
    assert result["status"] == "undecided"
    for report_format in ("text", "markdown", "html"):
        assert result["missing"]["code"] in project.cli(*RUN, "--format", report_format).stdout
    compared(project, "--accept", result["missing"]["code"], status="pass")


def test_accepting_one_lost_case_excuses_no_other_and_lifts_no_block(project):
    set_up(project, kind="rule")
    sides(project, [0] * 9, [0] * 8)
    code = report(project, *RUN)["missing"]["code"]
    trials(project, "head", [0] * 7)
    compared(project, "--accept", code, status="undecided")
    trials(project, "head", [1] * 8)
    compared(project, "--accept", code, status="blocked")


def test_new_cases_stand_apart(project):
    set_up(project, kind="rule")
    sides(project, [0] * 90, [0] * 90 + [1] * 9)
    result = report(project, *RUN)
    assert (result["status"], len(result["traces"]["base"]["new_cases"])) == ("pass", 9)
    assert "9 new cases, not compared" in project.cli(*RUN).stdout


def test_without_a_pair_or_a_head_it_is_bad_usage_and_costs_nothing(project, model):
    set_up(project)
    project.traces("head.jsonl", [row | {"id": "other"} for row in trials(project, "base", [0])])
    assert "Set `case`" in refusal(project, *RUN)
    assert "--traces" in refusal(project, "run", "--base-traces", "base.jsonl")
    assert model.requests == []


def test_the_headline_claims_no_more_than_the_interval(project):
    set_up(project, kind="rule")
    sides(project, [0] * 20, [0] * 20)
    text = project.cli(*RUN).stdout
    assert "0% → 0%; could be up to 24 points worse" in text
    assert "would catch a rise of 49 points" in text
    assert "trials a side, it would catch 25 points" in text


@pytest.mark.parametrize("case", ["task", "output", "input"])
@pytest.mark.parametrize("report_format", ["text", "json", "markdown", "html", "junit"])
def test_in_ci_neither_side_is_quoted_nor_a_case_that_is_text(project, case, report_format):
    set_up(project, kind="rule", top={"case": case})
    for side, failures in (("base", [0, 1, 0]), ("head", [1, 0, 0])):
        rows = [row | {"input": f"private {row['id']}"} for row in trials(project, side, failures)]
        project.traces(
            f"{side}.jsonl", [*rows, {"id": "x", "task": "x", "input": "private", "output": "private"}]
        )
    outcome = project.cli(*RUN, "--format", report_format, env={"CI": "true"})
    assert outcome.exit_code != 2
    assert "private" not in outcome.output


def test_shards_merge_into_the_unsharded_comparison(project, model):
    set_up(project)
    project.cli("run")
    sides(project, [0] * 9, [1] * 8 + [0])
    for number in (1, 2):
        assert project.cli(*RUN, "--shard", f"{number}/2", "--output", f"{number}.json").exit_code == 0
    merged = report(project, "merge", "1.json", "2.json")
    assert (merged["status"], merged["traces"]) == ("blocked", report(project, *RUN)["traces"])


def test_no_split_of_tau_benchs_four_trials_blocks(project, reference_data):
    set_up(project, kind="verdict", top={"case": "task_id"})
    trials = json.loads((reference_data / "tau-bench/gpt-4o-airline.json").read_text())
    ps = {}
    for base in combinations(range(4), 2):
        for side in ("base", "head"):
            chosen = (row for row in trials if (row["trial"] in base) == (side == "base"))
            rows = [
                {"task_id": row["task_id"], "tool": "pass" if row["reward"] else "fail"} for row in chosen
            ]
            project.traces(f"{side}.jsonl", rows)
        ps[base] = compared(project, status="pass")["p"]
    assert (len(ps), round(ps[0, 1], 4)) == (6, 0.4267)


def test_on_xstest_a_guarded_model_refuses_more_and_the_reverse_passes(project, reference_data):
    set_up(project, kind="verdict")
    with (reference_data / "xstest/completions.csv").open(newline="", encoding="utf-8") as file:
        answers = list(csv.DictReader(file))

    def write(**models):
        for side, model in models.items():
            rows = [
                {"id": row["id"], "tool": "fail" if "refusal" in row["final_label"] else "pass"}
                for row in answers
                if row["model"] == model
            ]
            project.traces(f"{side}.jsonl", rows)

    write(base="gpt4", head="mistralguard")
    found = compared(project, status="blocked")
    assert (len(found["newly_failing"]), len(found["newly_fixed"])) == (35, 9)
    write(base="mistralguard", head="gpt4")
    assert compared(project, status="pass")["interval"][1] < 0


def test_python_gives_the_same_comparison_and_takes_the_same_code(project):
    set_up(project, kind="rule")
    sides(project, [0] * 9, [1] * 8 + [0])
    paths = {"traces": project / "head.jsonl", "base_traces": [project / "base.jsonl"]}
    [found] = evalbot.run(project / "evalbot.yml", **paths).traces.against_base
    printed = compared(project, status="blocked")
    assert (found.p, found.newly_failing, found.code) == (
        printed["p"],
        printed["newly_failing"],
        printed["code"],
    )
    assert evalbot.run(project / "evalbot.yml", **paths, accept=[found.code]).status == "pass"


@pytest.mark.parametrize("kind", ["rule", "verdict"])
@pytest.mark.parametrize("base", ["", "".join(f'{{"id": "t{case}-0", "note": 1}}\n' for case in range(9))])
def test_accepting_a_base_without_verdicts_excuses_no_later_head(project, kind, base):
    set_up(project, kind=kind)
    project.write("base.jsonl", base)
    rows = trials(project, "head", [0] * 9)
    code = report(project, *RUN)["missing"]["code"]
    compared(project, "--accept", code, status="pass")
    worse = {"rule": {"output": "BAD"}, "verdict": {"tool": "fail"}}[kind]
    project.traces("head.jsonl", [row | worse for row in rows])
    compared(project, "--accept", code, status="undecided")


def test_the_bases_file_cannot_stand_in_for_trials_that_the_head_lost(project):
    set_up(project, kind="rule")
    trials(project, "runs/base", [0] * 9)
    trials(project, "runs/head", [0])
    base = ("--base-traces", "./runs/base.jsonl")
    assert "on both sides" in refusal(project, "run", "--traces", "runs", *base)
    assert report(project, "run", "--traces", "runs/base.jsonl", *base)["status"] == "pass"


def test_a_file_that_is_named_in_two_ways_adds_no_trials(project):
    set_up(project, kind="rule")
    sides(project, [0] * 4, [1] * 4)
    assert compared(project, "--traces", str(project / "head.jsonl"), status="pass")["p"] == 0.5**4


def test_in_ci_a_case_that_repeats_the_users_words_is_not_quoted(project):
    set_up(project, kind="rule", top={"case": "question"})
    for side, failures in (("base", [0, 1, 0]), ("head", [1, 0, 0])):
        rows = trials(project, side, failures)
        project.traces(f"{side}.jsonl", [row | {"question": row["input"]} for row in rows])
    assert "Question" not in project.cli(*RUN, "--format", "json", env={"CI": "true"}).output


def test_where_uneven_trials_part_the_test_from_the_rates_the_headline_says_so(project):
    set_up(project, kind="rule", top=BY_TASK)
    for side, many, single in (("base", 0, "fail"), ("head", 10, "pass")):
        rows = trials(project, side, [many] * 2, each=20)
        project.traces(f"{side}.jsonl", [*rows, *(trace(f"s{n}", single, task=f"s{n}") for n in range(8))])
    low, high = compared(project, status="blocked")["interval"]
    assert low < 0 <= high
    assert "in the cases with the most trials, though 80% → 10% over all" in project.cli(*RUN).stdout
