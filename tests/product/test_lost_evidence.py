"""What the comparison with the base makes of trials that broke off, went missing or repeat each other."""

import re
from random import Random

import pytest

import evalbot
from evalbot.gate.report import render_gate
from evalbot.report.destination import Destination
from tests.product.test_admission import ANSWERS, ASKS, CALLS, RESULT
from tests.scenarios import golden, judge, report, set_up
from tests.standins.model import fail_when_bad, verdict

RUN = ("run", "--traces", "head.jsonl", "--base-traces", "base.jsonl")
BY_TASK = {"case": "task"}


def rows(cases=40, each=4, bad=lambda case, trial: False, word="reply"):
    return [
        {
            "id": f"t{case}-{trial}",
            "task": f"t{case}",
            "input": f"Question {case}",
            "output": f"{'BAD' if bad(case, trial) else 'Fine'} {word} {case} {trial}",
        }
        for case in range(cases)
        for trial in range(each)
    ]


def gate(project, base, head, *args):
    """The command's result. Python must give the same."""
    project.traces("base.jsonl", base)
    project.traces("head.jsonl", head)
    result = report(project, *RUN, *args)
    if not args:
        sides = {"traces": project / "head.jsonl", "base_traces": project / "base.jsonl"}
        assert [each.kind for each in evalbot.run(project / "evalbot.yml", **sides).findings] == kinds(result)
    return result


def kinds(result):
    return [finding["kind"] for finding in result["findings"]]


def title(project, *args):
    return project.cli(*RUN, *args, "--format", "markdown").stdout.partition("\n")[0]


def accepted(project, *args):
    """The status once every code on offer is accepted."""
    codes = re.findall(r"--accept (\w{24})", project.cli(*RUN, *args, "--format", "markdown").stdout)
    assert codes
    return report(project, *RUN, *args, *(f"--accept={code}" for code in codes))["status"]


@pytest.fixture
def rule(project):
    set_up(project, kind="rule", top=BY_TASK)
    return project


def test_a_product_that_times_out_on_its_hard_cases_is_blocked_and_not_better(rule):
    base = rows(bad=lambda case, trial: case < 10 and trial < 2)
    head = [row | {"output": None, "error": "timeout"} if "BAD" in row["output"] else row for row in base]
    result = gate(rule, base, head)
    assert (result["status"], kinds(result)) == ("blocked", ["unfinished"])
    assert (result["traces"]["unfinished"]["head"], result["traces"]["failures"]) == (20, [])
    assert "more trials unfinished: 0% → 12%" in title(rule)
    comment = rule.cli(*RUN, "--format", "markdown", env={"CI": "true"}).stdout
    assert "`t0-0` · the trace reports an error" in comment
    assert "better" not in comment and "timeout" not in comment
    assert accepted(rule) == "pass"


def test_as_many_unfinished_trials_as_on_the_base_pass_and_are_named(rule):
    base, head = rows(), rows()
    base[0]["output"] = head[9]["output"] = ""
    assert gate(rule, base, head)["status"] == "pass"
    assert "1 of 160 trials unfinished" in title(rule)


def test_a_case_with_no_finished_trial_is_missing_evidence_unless_the_base_has_none(rule):
    broken = [row | {"output": ""} if row["task"] == "t0" else row for row in rows(each=2)]
    assert kinds(gate(rule, rows(each=2), broken)) == ["lost_cases"]
    assert accepted(rule) == "pass"
    assert gate(rule, broken, broken)["status"] == "pass"
    assert report(rule, "run", "--traces", "head.jsonl")["status"] == "undecided"


def test_an_outage_on_both_sides_is_no_pass(rule):
    broken = [row | {"output": ""} for row in rows()]
    assert kinds(gate(rule, broken, broken)) == ["cases_left_out"]


def test_without_a_base_traces_that_mostly_broke_are_no_pass(rule):
    rule.traces("head.jsonl", [row if row["id"].endswith("-0") else row | {"output": ""} for row in rows()])
    assert kinds(report(rule, "run", "--traces", "head.jsonl")) == ["lost_cases"]


def conversations(*messages):
    return [{"id": row["id"], "task": row["task"], "messages": list(messages)} for row in rows(10, 2)]


def calling(name):
    return CALLS | {
        "tool_calls": [{"id": "2", "type": "function", "function": {"name": name, "arguments": "{}"}}]
    }


@pytest.mark.parametrize(
    ("base", "head", "unfinished"),
    [
        ([ASKS, CALLS, RESULT, ANSWERS], [ASKS, CALLS], 20),
        ([ASKS, ANSWERS], [ASKS, CALLS], 20),
        ([ASKS, CALLS, RESULT, calling("submit")], [ASKS, CALLS], 20),
        ([ASKS, CALLS, RESULT, calling("submit")], [ASKS, calling("submit")], 0),
        ([ASKS, CALLS], [ASKS, calling("other")], 0),
        ([ASKS, CALLS, RESULT, ANSWERS], [ASKS, CALLS, RESULT], 20),
        ([ASKS, CALLS, RESULT], [ASKS, CALLS, RESULT], 0),
        ([ASKS, CALLS, RESULT, ANSWERS], [ASKS, calling("transfer"), RESULT], 0),
        ([ASKS, ANSWERS, ASKS, ANSWERS], [ASKS, ANSWERS, ASKS], 20),
        ([ASKS, ANSWERS, ASKS, ANSWERS, ASKS], [ASKS, ANSWERS, ASKS], 0),
        ([ASKS, ANSWERS], [ASKS, ANSWERS, ASKS], 0),
    ],
)
def test_an_early_ending_is_unfinished_where_the_base_went_on(rule, base, head, unfinished):
    result = gate(rule, conversations(*base), conversations(*head))
    assert result["traces"].get("unfinished", {"head": 0})["head"] == unfinished
    assert result["status"] == ("blocked" if unfinished else "pass")


@pytest.mark.parametrize(("on_base", "status"), [("Fine", "blocked"), ("", "pass")])
def test_calls_in_a_field_of_their_own_may_be_unanswered_too(rule, on_base, status):
    def calls_then(output):
        return [row | {"tool_calls": CALLS["tool_calls"], "output": output} for row in rows(10, 2)]

    assert gate(rule, calls_then(on_base), calls_then(""))["status"] == status


@pytest.mark.parametrize(("kept", "status"), [(1, "undecided"), (35, "undecided"), (36, "pass")])
def test_a_comparison_may_leave_out_a_tenth_of_the_cases(rule, kept, status):
    assert gate(rule, rows(kept), rows(bad=lambda case, trial: case >= kept))["status"] == status
    if status != "pass":
        assert f"{40 - kept} of 40 cases could not be compared" in title(rule)
        assert accepted(rule) == "pass"


def test_a_case_whose_input_changed_is_a_new_case(rule):
    result = gate(rule, rows(bad=lambda case, trial: case < 20), [row | {"input": "hello"} for row in rows()])
    assert (result["status"], len(result["traces"]["base"]["new_cases"])) == ("undecided", 40)
    assert "better" not in rule.cli(*RUN).stdout
    one = [row | {"input": "hello"} if row["task"] == "t0" else row for row in rows()]
    result = gate(rule, rows(), one)
    assert kinds(result) == ["cases_reworded"]
    assert accepted(rule) == "pass"
    again = [row | {"input": "bye"} if row["task"] == "t0" else row for row in rows()]
    assert gate(rule, rows(), again, "--accept", result["missing"]["code"])["status"] == "undecided"


def test_an_input_that_was_emptied_or_changed_in_some_trials_is_reworded_too(rule):
    assert kinds(gate(rule, rows(10), [row | {"input": ""} for row in rows(10)])) == ["cases_reworded"]
    some = [row if row["id"].endswith("-0") else row | {"input": "hello"} for row in rows(10)]
    assert kinds(gate(rule, rows(10), some)) == ["cases_reworded"]


def test_with_one_trial_a_side_the_report_says_how_to_show_a_simulated_user(rule):
    gate(rule, rows(10, 1), [row | {"input": f"About {row['task']}"} for row in rows(10, 1)])
    assert "10 cases have another `input`" in title(rule)
    assert "run each case at least twice" in rule.cli(*RUN).stdout


def test_a_simulated_users_words_and_the_products_own_prompt_make_no_new_case(rule):
    def simulated(side, each=4):
        return [row | {"input": f"{side} asks in {row['id']}"} for row in rows(each=each)]

    def prompted(prompt):
        return [row | {"input": [{"role": "system", "content": prompt}, ASKS]} for row in rows()]

    assert gate(rule, simulated("base"), simulated("head"))["status"] == "pass"
    assert gate(rule, simulated("base", each=1), simulated("head"))["status"] == "pass"
    assert gate(rule, prompted("Be kind."), prompted("Be brief."))["status"] == "pass"
    assert (
        gate(rule, simulated("base"), [row | {"input": "hello"} for row in rows()])["status"] == "undecided"
    )


def test_a_dropped_trial_is_unfinished_and_a_missing_case_is_removed(rule):
    result = gate(rule, rows(20), rows(20)[1:])
    assert (result["status"], result["traces"]["unfinished"]["head"]) == ("pass", 1)
    assert kinds(gate(rule, rows(20), rows(20, each=2))) == ["unfinished"]
    assert gate(rule, rows(20, each=1), rows(20))["status"] == "pass"
    assert kinds(gate(rule, rows(20), rows(19))) == ["cases_removed"]
    assert "1 case was removed" in title(rule)
    assert accepted(rule) == "pass"


def test_trials_that_share_one_answer_of_a_model_are_one_piece_of_evidence(project, model):
    set_up(project, top=BY_TASK)

    def deterministic(thanks, bad=0):
        return [row | {"output": f"{thanks} {'BAD' * (int(row['task'][1:]) < bad)}"} for row in rows(10)]

    model.reply = lambda r: (
        verdict("fail") if "Thank you" in r.last and "Question 3" in r.last else fail_when_bad(r)
    )
    [found] = gate(project, deterministic("Thanks"), deterministic("Thank you"))["traces"]["against_base"]
    assert (found["p"], found["head_rate"]) == (0.5, 0.1)
    # Cases count separately, even where their traces are the same.
    same = [[row | {"input": "Hi"} for row in deterministic("Thanks", bad)] for bad in (0, 6)]
    assert gate(project, *same)["status"] == "blocked"


def test_a_rules_identical_trials_all_count(rule):
    base, head = ([row | {"output": text} for row in rows(1)] for text in ("Fine", "BAD"))
    assert gate(rule, base, head)["status"] == "blocked"


@pytest.mark.parametrize("failing", [13, 1])
def test_a_tool_renamed_in_the_product_and_its_rule_is_not_better(project, failing):
    def use(tool):
        project.config({"judges": {"looks-up": {"severity": "RISKY", "rule": {"must_call": tool}}}} | BY_TASK)

    def product(tool, failing):
        turns = {True: [ASKS, ANSWERS], False: [ASKS, calling(tool), RESULT, ANSWERS]}
        return [{"id": n, "task": n, "messages": turns[n < failing]} for n in range(40)]

    use("find")
    project.commit()
    use("search")
    result = gate(project, product("find", 1), product("search", failing), "--base", "main")
    own = result["traces"]["against_base"][0]["under_own_judges"]
    assert (own["base_rate"], own["head_rate"]) == (1 / 40, failing / 40)
    assert ("changed_judge" in kinds(result), result["traces"]["status"]) == (True, "undecided")
    assert "better" not in project.cli(*RUN, "--base", "main").stdout
    assert accepted(project, "--base", "main") == "pass"


def test_two_versions_of_a_judge_that_agree_decide_as_one(project, model):
    set_up(project, top=BY_TASK)
    project.cli("run")
    project.commit()
    project.write("tone.md", "Fail a rude reply.\n")
    assert gate(project, rows(8, 1), rows(8, 1, word="new"), "--base", "main")["status"] == "pass"
    worse = gate(project, rows(8, 1), rows(8, 1, bad=lambda *_: True), "--base", "main")
    assert (kinds(worse), worse["traces"]["against_base"][0]["under_own_judges"]["worse"]) == (
        ["regression"],
        True,
    )


def test_an_inherited_judge_that_is_over_budget_still_compares(project):
    set_up(project, golden(missed=1), "rule", top=BY_TASK)
    project.commit()
    assert gate(project, rows(), rows(word="new"), "--base", "main")["status"] == "pass"
    assert "may miss a change" in project.cli(*RUN, "--base", "main", "--format", "markdown").stdout
    assert gate(project, rows(), rows(bad=lambda case, _: case < 9), "--base", "main")["status"] == "blocked"
    project.config({"judges": {"tone": judge("rule", severity="MISSED")}} | BY_TASK)
    assert gate(project, rows(), rows(word="new"), "--base", "main")["status"] == "blocked"


def test_an_inherited_judge_still_compares_where_its_reference_is_over_budget(project):
    project.traces("golden.jsonl", golden(missed=1))
    project.config({"judges": {"tone": judge("rule"), "cheap": judge("rule", reference="tone")}} | BY_TASK)
    project.commit()
    assert gate(project, rows(10), rows(10, word="new"), "--base", "main")["status"] == "pass"
    alone = report(project, "run", "--traces", "head.jsonl", "--base", "main")
    assert alone["status"] == "undecided"
    assert "a pass from `tone` does not count yet (1 missed, budget 0)" in alone["traces"]["reasons"]


def test_a_fixed_reply_that_ends_the_failures_is_better(rule):
    base = rows(bad=lambda case, trial: case < 10)
    head = [row | {"output": "I cannot say."} if "BAD" in row["output"] else row for row in base]
    gate(rule, base, head)
    assert "points better" in title(rule)


BREAKS = [
    {"output": ""},
    {"output": None},
    {"output": None, "error": "boom"},
    {"output": {"error": {"message": "Overloaded"}}},
    {"output": {"role": "assistant", "content": None}},
    {"unfinished": True},
]


def damaged(random, trials, loses, copies):
    """The trials, where most of the lost ones say `loses`, and most of the copied ones `copies`."""
    chance_of_loss = random.choice([0, 0.3, 0.6, 1])
    chance_of_copies = random.choice([0, 0.1, 0.9])
    chance_of_a_trace = random.choice([0, 0.6, 1])
    left = []
    for row in trials:
        if random.random() < chance_of_loss * (1 if loses in row["output"] else 0.1):
            if random.random() < chance_of_a_trace:
                left.append(row | random.choice(BREAKS) | {"is_broken": True})
            continue
        left.append(row)
        if random.random() < chance_of_copies * (1 if copies in row["output"] else 0.1):
            left += [row | {"id": f"{row['id']}-copy{n}"} for n in range(random.randint(1, 3))]
    random.shuffle(left)
    return left


@pytest.mark.parametrize("seed", range(24))
def test_broken_dropped_and_duplicated_trials_never_pass_or_look_better(project, model, seed):
    """Both sides are one product, and the damage to one of them is all in the head's favour."""
    random = Random(seed)
    set_up(project, kind="prompt" if seed % 8 == 0 else "rule", top=BY_TASK)
    base = head = rows(20, bad=lambda case, trial: random.random() < 0.5)
    if seed % 3:
        head = damaged(random, head, loses="BAD", copies="Fine")
    else:
        base = damaged(random, base, loses="Fine", copies="BAD")
    project.traces("base.jsonl", base)
    project.traces("head.jsonl", head)
    result = evalbot.run(
        project / "evalbot.yml", traces=project / "head.jsonl", base_traces=project / "base.jsonl"
    )

    [tone] = result.traces.judges
    whole = [row for row in head if "is_broken" not in row]
    assert (tone.judged, tone.flagged) == (len(whole), sum("BAD" in row["output"] for row in whole))
    assert "better" not in render_gate(result, Destination(), "markdown")
