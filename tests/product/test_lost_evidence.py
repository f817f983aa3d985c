"""What the comparison with the base makes of trials that broke off, went missing or repeat each other."""

import re
from random import Random

import pytest

import evalbot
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
    assert kinds(gate(rule, rows(), one)) == ["cases_reworded"]
    assert accepted(rule) == "pass"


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


BREAKS = [{"output": ""}, {"output": None}, {"output": None, "error": "boom"}, {"unfinished": True}]


@pytest.mark.parametrize("seed", range(12))
def test_broken_dropped_and_duplicated_trials_never_pass_or_look_better(project, model, seed):
    """The head is the base, less some trials. Most of the damage falls on its failures."""
    random = Random(seed)
    kind = "prompt" if seed % 4 == 0 else "rule"
    set_up(project, kind=kind, top=BY_TASK)
    base = rows(15, bad=lambda case, trial: random.random() < 0.5)
    damage = {"BAD": random.uniform(0.2, 1), "Fine": random.uniform(0, 0.2)}
    head, whole = [], []
    for row in base:
        if random.random() >= damage[row["output"].split()[0]]:
            copies = [row, row | {"id": f"{row['id']}-again"}][: 1 + (random.random() < 0.1)]
            head += copies
            whole += copies
        elif random.random() < 0.6:
            head.append(row | random.choice(BREAKS))
    random.shuffle(head)
    traces = gate(project, base, head)["traces"]
    [tone] = traces["judges"]
    assert tone["judged"] - tone["flagged"] == sum("Fine" in row["output"] for row in whole)
    assert traces["unfinished"]["head"] >= len(head) - len(whole)
    assert "better" not in project.cli(*RUN, "--format", "markdown").stdout
