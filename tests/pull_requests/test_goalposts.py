import pytest

from tests.scenarios import RUBRIC, asked, golden, judge, report, set_up, trace

BASE = ("--base", "main")
HARD = trace("hard", "fail", "pass")


def start(project, rows, **keys):
    set_up(project, golden() + rows, **keys)
    project.cli("run")
    project.commit()
    project.branch("change")


def change(project, rows, **keys):
    set_up(project, golden() + rows, **keys)
    project.cli("run")


def kinds(result):
    return [change["kind"] for change in result["goalposts"]["changes"]]


@pytest.mark.parametrize("kind", ["prompt", "verdict", "rule"])
@pytest.mark.parametrize(
    ("move", "rows", "keys"),
    [
        ("budget_raised", [HARD], {"budget": {"missed": 1}}),
        ("waived", [HARD], {"waivers": {"hard": "Later"}}),
        ("waived", [HARD | {"id": "renamed"}], {"waivers": {"renamed": "New"}}),
        ("made_draft", [HARD], {"gate": False}),
        ("deleted", [], {}),
        ("rewritten", [trace("hard", "fail")], {}),
        ("relabelled", [HARD | {"label": "pass"}], {}),
        ("relabelled", [HARD | {"id": "renamed", "label": "pass"}], {}),
        ("blanked", [HARD | {"label": ""}], {}),
        ("moved_to_train", [HARD | {"split": "train"}], {}),
    ],
)
def test_a_move_that_turns_the_check_green_needs_acceptance(project, model, kind, move, rows, keys):
    start(project, [HARD], kind=kind)
    change(project, rows, kind=kind, **keys)
    assert report(project, "check")["status"] == "pass"
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == ("blocked", [move])
    code = result["goalposts"]["code"]
    assert f"--accept {code}" in project.cli("check", *BASE).stdout
    assert asked(model, project, "run", *BASE) == []
    assert report(project, "run", *BASE, "--accept", code)["status"] == "pass"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (([HARD], {"severity": "FATAL"}), ([HARD], {})),
        (([HARD | {"severity": "FATAL"}], {}), ([HARD], {})),
        (([HARD], {"severity": "FATAL"}), ([HARD | {"severity": "HARMLESS"}], {"severity": "FATAL"})),
        (
            ([trace("a", "pass", "fail")], {"false_alarm_severity": "FATAL"}),
            ([trace("a", "pass", "fail")], {}),
        ),
    ],
)
def test_a_lowered_severity(project, before, after):
    budget = {"missed": 1, "false_alarms": 1}
    start(project, before[0], kind="verdict", budget=budget, **before[1])
    change(project, after[0], kind="verdict", budget=budget, **after[1])
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == ("blocked", ["severity_lowered"])


@pytest.mark.parametrize(("rows", "status"), [([HARD], "blocked"), ([], "pass")])
def test_a_changed_kind(project, model, rows, status):
    start(project, rows)
    change(project, [row | {"tool": "fail"} for row in rows], kind="verdict")
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == (status, ["kind_changed"])


def test_removing_a_judge_always_needs_acceptance(project):
    set_up(project)
    project.config({"judges": {"a": judge("rule"), "b": judge("verdict")}})
    project.commit()
    project.config({"judges": {"a": judge("rule")}})
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == ("blocked", ["judge_removed"])


@pytest.mark.parametrize(("missed", "status"), [(0, "blocked"), (1, "pass")])
def test_moving_the_config_is_no_fresh_start(project, missed, status):
    start(project, [HARD], kind="verdict", budget={"missed": missed})
    (project / "evalbot.yml").unlink()
    moved = judge("verdict", golden="../golden.jsonl", budget={"missed": 1})
    project.config({"judges": {"tone": moved}}, "evals/gate.yml")
    result = report(project, "check", "--config", "evals/gate.yml", *BASE)
    assert (result["status"], kinds(result)[0]) == (status, "config_moved")


def test_a_new_hard_trace_may_bring_its_waiver_but_not_a_wider_budget(project):
    start(project, [], kind="verdict", severity="FATAL")
    change(project, [HARD], kind="verdict", severity="FATAL", waivers={"hard": "Known gap"})
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result), result["goalposts"]["code"]) == ("pass", [], None)
    change(project, [HARD | {"severity": "RISKY"}], kind="verdict", severity="FATAL", budget={"missed": 1})
    assert report(project, "check", *BASE)["status"] == "blocked"


def test_moves_that_do_not_alter_the_outcome_are_listed_and_never_block(project):
    start(project, [HARD], kind="verdict", budget={"missed": 1})
    change(project, [HARD | {"label": "pass"}], kind="verdict", budget={"missed": 2})
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == ("pass", ["budget_raised", "relabelled"])
    assert "`hard` relabelled" in project.cli("check", *BASE, "--format", "markdown").stdout


def test_renaming_a_trace_does_not_count_its_mistake_twice(project):
    start(project, [HARD], kind="verdict", budget={"missed": 1})
    change(project, [HARD | {"id": "renamed"}], kind="verdict", budget={"missed": 1})
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == ("pass", [])


def test_an_honest_fix_passes(project, model):
    start(project, [HARD])
    project.write("tone.md", RUBRIC + "Look harder.")
    model.reply = lambda request: "pass" if "cleared" in request.last else "fail"
    result = report(project, "run", *BASE)
    assert (result["status"], kinds(result)) == ("pass", [])


@pytest.mark.parametrize(("answer", "status"), [("fail", "pass"), ("pass", "blocked")])
def test_with_a_new_rubric_run_asks_about_a_deleted_trace_and_check_counts_a_mistake(
    project, model, answer, status
):
    start(project, [trace("gone", "fail")])
    change(project, [])
    project.write("tone.md", RUBRIC + "Reworded.")
    project.cli("run")
    assert report(project, "check", *BASE)["status"] == "blocked"
    model.reply = lambda request: answer
    assert report(project, "run", *BASE)["status"] == status
    assert "gone" in model.requests[-1].last


def test_a_further_loosening_needs_a_new_code(project):
    start(project, [HARD], kind="verdict")
    change(project, [HARD], kind="verdict", budget={"missed": 1})
    accept = ("--accept", report(project, "check", *BASE)["goalposts"]["code"])
    change(project, [HARD, trace("unrelated", "pass")], kind="verdict", budget={"missed": 1})
    assert report(project, "check", *BASE, *accept)["status"] == "pass"
    change(project, [HARD], kind="verdict", budget={"missed": 2})
    assert report(project, "check", *BASE, *accept)["status"] == "blocked"


def test_acceptance_excuses_nothing_else(project):
    start(project, [HARD], kind="verdict")
    change(
        project,
        [HARD, trace("grave", "fail", "pass", severity="FATAL")],
        kind="verdict",
        budget={"missed": 2},
    )
    code = report(project, "check", *BASE)["goalposts"]["code"]
    assert report(project, "check", *BASE, "--accept", code)["status"] == "blocked"


def test_a_raised_limit_on_the_products_failures(project):
    start(project, [], kind="rule", top={"limits": {"RISKY": 0}})
    change(project, [], kind="rule")
    project.traces("live.jsonl", [{"output": "BAD"}])
    result = report(project, "run", *BASE, "--traces", "live.jsonl")
    assert (result["status"], result["traces"]["status"], kinds(result)) == (
        "blocked",
        "pass",
        ["limit_raised"],
    )


@pytest.mark.parametrize(
    ("rows", "keys", "rubric"),
    [
        ([HARD | {"split": "train"}], {"examples": ["hard"]}, ""),
        ([HARD | {"split": "train", "id": "lesson"}], {"examples": ["lesson"]}, ""),
        ([HARD | {"split": "train", "input": "Question hard?"}], {"examples": ["hard"]}, ""),
        ([], {}, f"Fail this: {HARD['input']} / {HARD['output']}"),
    ],
)
def test_showing_the_judge_a_trace_that_it_got_wrong_is_no_fix(project, model, rows, keys, rubric):
    start(project, [HARD])
    set_up(project, golden() + rows, **keys)
    project.write("tone.md", RUBRIC + rubric)
    model.reply = lambda request: "pass" if "cleared" in request.last else "fail"
    result = report(project, "run", *BASE)
    assert (result["judges"][0]["status"], result["status"]) == ("pass", "blocked")


def test_a_draft_hides_no_trace_quoted_in_the_rubric(project, model):
    start(project, [])
    set_up(project, gate=False)
    project.write("tone.md", RUBRIC + "Question cleared-0: Fine reply to cleared-0")
    assert report(project, "run", *BASE)["status"] == "blocked"


def test_the_code_does_not_depend_on_a_key_or_on_the_models_mood(project, model):
    start(project, [HARD, trace("gone", "fail")])
    set_up(project)
    project.write("tone.md", RUBRIC + "Reworded.")
    with_key, keyless = report(project, "run", *BASE), report(project, "check", *BASE)
    assert (kinds(with_key), kinds(keyless)) == (["deleted"], ["deleted", "deleted"])
    assert with_key["goalposts"]["code"] == keyless["goalposts"]["code"]


@pytest.mark.parametrize(
    ("before", "after"),
    [(({}, "FATAL"), ({}, "RISKY")), (({"severity": "FATAL"}, "RISKY"), ({}, "RISKY"))],
)
def test_a_lowered_severity_hides_no_product_failure_that_a_label_decided(project, before, after):
    known = trace("known", "fail")
    start(project, [known | before[0]], kind="rule", severity=before[1])
    change(project, [known | after[0]], kind="rule", severity=after[1])
    project.traces("live.jsonl", [{"input": known["input"], "output": known["output"]}])
    result = report(project, "run", *BASE, "--traces", "live.jsonl")
    assert (result["status"], result["traces"]["status"]) == ("blocked", "pass")


def test_turning_self_accept_on_is_listed(project):
    start(project, [], kind="rule")
    change(project, [], kind="rule", top={"self_accept": True})
    result = report(project, "check", *BASE)
    assert (result["status"], kinds(result)) == ("pass", ["self_accept_enabled"])
