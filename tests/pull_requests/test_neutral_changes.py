"""What the report says of a change that moves no goalpost."""

import pytest

from tests.scenarios import RECORD, RUBRIC, asked, golden, judge, report, set_up, trace

BASE = ("--base", "main")


def said(project, *args):
    result = report(project, "check", *BASE, *args)
    return result["goalposts"]["reasons"], {each["name"]: each["changes"] for each in result["judges"]}


def test_new_ids_keep_their_recorded_verdicts(project, model):
    set_up(project)
    project.cli("run")
    project.commit()
    set_up(project, [row | {"id": f"x-{row['id']}"} for row in golden()])
    assert said(project) == ([], {"tone": []})
    assert asked(model, project, "run") == []
    assert [line["id"] for line in project.read_jsonl(RECORD)] == [f"x-{row['id']}" for row in golden()]


def test_a_renamed_judge_finds_its_record_and_takes_it_over(project, model):
    set_up(project)
    project.cli("run")
    project.commit()
    project.write(".evalbot/records/junk.jsonl", "This is no record.\n")
    project.config({"model": "judge-1", "judges": {"manner": judge()}})
    assert said(project) == ([], {"manner": []})
    assert asked(model, project, "run") == []
    assert project.read(RECORD.replace("tone", "manner")) == project.read(RECORD)


def test_a_new_judge_takes_nothing_from_the_record_of_another_rubric(project, model):
    set_up(project)
    project.cli("run")
    project.write("tone.md", "Look for something else.")
    project.config({"model": "judge-1", "judges": {"manner": judge()}})
    assert report(project, "check")["judges"][0]["stale_causes"] == {"no verdict is recorded": 8}


def test_a_record_that_stayed_behind_is_no_changed_verdict(project, model):
    set_up(project)
    project.cli("run")
    project.commit()
    (project / RECORD).unlink()
    project.config({"model": "judge-1", "judges": {"manner": judge()}})
    assert said(project) == ([], {"manner": ["8 verdicts to renew"]})


def test_a_new_judges_column_rewrites_nothing_for_a_python_judge(project):
    project.write(
        "checks.py", "def tone(trace):\n    return 'fail' if 'BAD' in trace['output'] else 'pass'\n"
    )
    judges = {"tone": judge(None, python="checks:tone")}
    project.traces("golden.jsonl", golden())
    project.config({"judges": judges})
    project.commit()
    project.traces("golden.jsonl", [row | {"other": row["tool"]} for row in golden()])
    assert said(project)[0] == ["`tone`: 8 traces rewritten: `caught-0`, `caught-1`, `caught-2` and 5 more"]
    project.config({"judges": judges | {"other": judge(None, verdict="other")}})
    assert said(project) == ([], {"tone": [], "other": ["new judge"]})


def test_a_renamed_judge_that_is_left_out_was_not_removed(project):
    set_up(project)
    project.config({"judges": {"a": judge("rule"), "b": judge("verdict")}})
    project.commit()
    project.config({"judges": {"a": judge("rule"), "c": judge("verdict")}})
    assert said(project, "--judge", "a") == ([], {"a": []})
    assert said(project, "--judge", "c") == ([], {"c": []})
    project.config({"judges": {"a": judge("rule")}})
    assert said(project, "--judge", "a")[0] == ["`b`: judge removed"]


def test_a_references_new_rubric_relabels_nothing_and_corrects_no_committed_verdict(project, model):
    set_up(project)
    rows = [trace("hard", "fail", "pass"), trace("a", "fail"), trace("b", "fail"), trace("c", "pass")]
    project.traces(
        "more.jsonl", [row | {"label": "", "output": row["label"].replace("fail", "BAD")} for row in rows]
    )
    follower = judge("verdict", golden="more.jsonl", reference="tone", budget={"missed": 1})
    project.config({"model": "m", "judges": {"tone": judge(), "next": follower}})
    project.cli("run")
    project.commit()
    project.write("tone.md", RUBRIC + "Reworded.")
    assert said(project) == ([], {"tone": ["rubric edited"], "next": ["4 verdicts to renew"]})
    model.reply = lambda request: "fail" if "BAD" in request.last and "hard" not in request.last else "pass"
    project.cli("run")
    assert said(project) == (
        [],
        {"tone": ["rubric edited"], "next": ["1 trace labelled anew by its reference"]},
    )


@pytest.mark.parametrize(("gate", "overruns"), [(True, 1), (False, 0)])
def test_only_a_gating_judge_is_offered_waivers(project, gate, overruns):
    set_up(project, kind="verdict", gate=gate)
    project.commit()
    set_up(project, [*golden(), trace("hard", "fail", "pass")], kind="verdict", gate=gate)
    assert len(report(project, "check", *BASE)["judges"][0]["base"]["overruns"]) == overruns


def test_a_tables_spelling_of_values_rewrites_nothing(project):
    rows = [row | {"context": True, "input": 3.0} for row in golden()]
    set_up(project, rows, kind="rule")
    project.commit()
    lines = [f"{row['id']},{row['label']},{row['output']},TRUE,3.0,risky\n" for row in rows]
    project.write("golden.csv", "".join(["id,label,output,context,input,severity\n", *lines]))
    set_up(project, kind="rule", golden="golden.csv")
    assert said(project) == ([], {"tone": []})


@pytest.mark.parametrize("is_renamed", [True, False])
def test_a_column_that_a_rule_compares_with_may_be_renamed_but_not_exchanged(project, is_renamed):
    def configure(column, *others):
        def calls(label):
            return [{"name": "refund", "arguments": {"amount": int(label == "pass")}}]

        wanted = dict.fromkeys([column, *others], calls("pass"))
        rows = [row | {"tool_calls": calls(row["label"])} | wanted for row in golden()]
        set_up(project, rows, kind=None, rule={"expected_calls": column})

    configure("want")
    project.commit()
    configure("wanted", *([] if is_renamed else ["want"]))
    assert bool(said(project)[0]) != is_renamed
