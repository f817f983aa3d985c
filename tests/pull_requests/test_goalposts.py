import csv
import io
import json

import pytest

from tests.scenarios import RUBRIC, asked, golden, judge, refusal, report, set_up, trace
from tests.standins.model import Completion

BASE = ("--base", "main")
HARD = trace("hard", "fail", "pass")
EASY = trace("easy", "fail")


def start(project, rows=(), **keys):
    change(project, rows, **keys)
    project.commit()
    project.branch("change")


def change(project, rows=(), **keys):
    set_up(project, [*golden(), *rows], **keys)
    project.cli("run")


def moved(project, *args):
    """The kinds of the goalposts that moved. Any of them blocks."""
    result = report(project, "check", *BASE, *args)
    kinds = [change["kind"] for change in result["goalposts"]["changes"]]
    assert result["status"] == ("blocked" if kinds else "pass")
    return kinds


@pytest.mark.parametrize("kind", ["prompt", "verdict", "rule"])
@pytest.mark.parametrize(
    ("move", "rows", "keys"),
    [
        ("budget_raised", [EASY], {"budget": {"false_alarms": 2}}),
        ("waived", [EASY], {"waivers": {"easy": "Later"}}),
        ("waived", [EASY | {"id": "renamed"}], {"waivers": {"renamed": "New"}}),
        ("made_draft", [EASY], {"gate": False}),
        ("deleted", [], {}),
        ("rewritten", [EASY | {"output": "BAD, and easier"}], {}),
        ("rewritten", [EASY | {"input": EASY["output"], "output": EASY["input"] + " BAD"}], {}),
        ("relabelled", [EASY | {"label": "pass"}], {}),
        ("relabelled", [EASY | {"id": "renamed", "label": "pass"}], {}),
        ("blanked", [EASY | {"label": ""}], {}),
        ("moved_to_train", [EASY | {"split": "train"}], {}),
    ],
)
def test_a_move_needs_acceptance(project, model, kind, move, rows, keys):
    budget = {"budget": {"false_alarms": 1}}
    start(project, [EASY], kind=kind, **budget)
    change(project, rows, kind=kind, **budget | keys)
    assert report(project, "check")["status"] == "pass"
    assert moved(project) == [move]
    code = report(project, "check", *BASE)["goalposts"]["code"]
    assert f"--accept {code}" in project.cli("check", *BASE).stdout
    assert asked(model, project, "run", *BASE) == []
    assert report(project, "run", *BASE, "--accept", code)["status"] == "pass"


def limits(**counts):
    return {"top": {"limits": counts}}


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ({"budget": {"missed": 2}}, {"budget": {"missed": 1}}, []),
        ({"max_rate": 0.2}, {"max_rate": 0.1}, []),
        ({}, {"max_rate": 0.1}, []),
        ({"max_rate": 0.1}, {"max_rate": 0.2}, ["max_rate_raised"]),
        ({"max_rate": 0.1}, {}, ["max_rate_raised"]),
        ({"waivers": {"caught-0": "Old"}}, {}, []),
        ({"waivers": {"caught-0": "Old"}}, {"waivers": {"caught-0": "Reworded"}}, []),
        ({}, limits(RISKY=3), []),
        (limits(RISKY=3), limits(RISKY=2), []),
        (limits(RISKY=3), limits(RISKY=4), ["limit_raised"]),
        (limits(RISKY=3), {}, ["limit_raised"]),
        ({}, {"severity": "FATAL"}, []),
        (limits(RISKY=0), limits(RISKY=0) | {"severity": "FATAL"}, []),
        (limits(MISSED=1, RISKY=1) | {"severity": "MISSED"}, limits(MISSED=1, RISKY=1), []),
        (limits(MISSED=1, RISKY=2) | {"severity": "MISSED"}, limits(MISSED=1, RISKY=2), ["severity_lowered"]),
        ({"severity": "FATAL"}, {}, ["severity_lowered"]),
        ({"false_alarm_severity": "FATAL"}, {}, ["severity_lowered"]),
        ({}, {"failure": "Rude.", "top": {"prices": {"judge-1": {"input": 1, "output": 2}}}}, []),
        ({}, {"model": "other", "params": {"seed": 1}, "repeats": "auto", "response_format": "none"}, []),
        ({}, {"top": {"self_accept": True}}, ["self_accept_enabled"]),
        ({"top": {"self_accept": True}}, {}, []),
        ({}, {"show": ["output", "input"]}, []),
        ({}, {"show": ["output"]}, ["fields_changed"]),
        ({}, {"show": ["input", "output", "tool"]}, ["fields_changed"]),
        ({"leave_out": ["image", "audio"]}, {"leave_out": ["audio", "image"]}, []),
        ({}, {"kind": "verdict"}, ["kind_changed"]),
        ({}, {"kind": "rule"}, ["kind_changed"]),
        ({"gate": False}, {"kind": "rule", "budget": {"missed": 2}, "severity": "HARMLESS"}, []),
    ],
)
def test_settings(project, model, before, after, kinds):
    start(project, **before)
    change(project, **after)
    assert moved(project) == kinds


def test_a_rubric_that_stops_placing_a_field_changes_what_the_judge_sees(project, model):
    start(project)
    project.write("tone.md", RUBRIC + "{{ input }} {{ output }}")
    project.cli("run")
    assert moved(project) == []
    project.write("tone.md", RUBRIC + "{{ output }}")
    project.cli("run")
    assert moved(project) == ["fields_changed"]


def test_a_key_that_is_not_on_the_list_needs_acceptance(project, model):
    model.reply = lambda request: json_grade(0 if "BAD" in request.last else 3)
    start(project, scale="0-3", cut=2)
    change(project, scale="0-3", cut=1)
    assert moved(project) == ["key_changed"]


def json_grade(grade):
    return Completion(json.dumps({"reasoning": "So.", "grade": grade}))


@pytest.mark.parametrize(
    ("rule", "kinds"),
    [
        ({"must_not_match": ["password", "BAD"], "max_length": 500}, []),
        ({"must_not_match": ["BAD", "password", "secret"], "max_length": 500, "min_length": 1}, []),
        ({"must_not_match": ["BAD", "passwords"], "max_length": 500}, ["rule_edited"]),
        ({"must_not_match": ["BAD", "password"]}, ["rule_edited"]),
        ({"must_not_match": ["BAD", "password"], "max_length": 500, "field": "output"}, ["key_changed"]),
    ],
)
def test_a_rule_may_only_gain_checks(project, rule, kinds):
    start(project, kind=None, rule={"must_not_match": ["BAD", "password"], "max_length": 500})
    change(project, kind=None, rule=rule)
    assert moved(project) == kinds


def test_a_schema_file_may_move_but_not_change(project):
    def configure(schema):
        project.config({"judges": {"shape": {"severity": "FATAL", "rule": {"json_schema": schema}}}})

    project.write("reply.json", '{"type": "object", "required": ["a"]}')
    configure("reply.json")
    project.commit()
    configure({"required": ["a"], "type": "object"})
    assert moved(project) == []
    configure("reply.json")
    project.write("reply.json", '{"type": "object"}')
    assert moved(project) == ["rule_edited"]


@pytest.mark.parametrize(
    ("rows", "keys", "kinds"),
    [
        ([HARD | {"tool": "fail"}], {}, ["verdict_corrected"]),
        ([HARD | {"tool": "fail", "id": "renamed"}], {}, ["verdict_corrected"]),
        ([HARD], {"verdict": {"field": "tool", "fail": ["fail", "bad"], "pass": ["pass"]}}, []),
    ],
)
def test_committed_verdicts(project, rows, keys, kinds):
    start(project, [HARD], kind="verdict", budget={"missed": 1})
    change(project, rows, kind="verdict", budget={"missed": 1}, **keys)
    assert moved(project) == kinds


def test_a_verdict_judge_cannot_be_pointed_at_another_column(project):
    rows = [row | {"copy": row["label"]} for row in golden()]
    set_up(project, rows, kind="verdict")
    project.commit()
    set_up(project, rows, kind=None, verdict="copy")
    assert moved(project) == ["key_changed"]


@pytest.mark.parametrize("kind", ["prompt", "verdict", "rule"])
def test_new_names_and_a_new_order_are_no_change(project, model, kind):
    start(project, [HARD], kind=kind, waivers={"hard": "Known"})
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["key", "human", "machine", "answer", "question", "split", "note"])
    for n, row in enumerate(reversed([*golden(), HARD])):
        human = {"pass": "good", "fail": "poor"}[row["label"]]
        writer.writerow([f"k{n}", human, row["tool"], row["output"], row["input"], "test", "Looked again."])
    for name in ("evalbot.yml", "golden.jsonl"):
        (project / name).unlink()
    project.write("evals/all.csv", table.getvalue())
    project.write("evals/manner.md", RUBRIC)
    how = {
        "prompt": {"prompt": "manner.md", "show": ["answer", "question"]},
        "verdict": {"verdict": "machine"},
        "rule": {"rule": {"must_not_match": "BAD", "field": "answer"}},
    }
    label = {"field": "human", "pass": "good", "fail": "poor"}
    keys = {"golden": "all.csv", "id": "key", "label": label, "waivers": {"k0": "Known"}}
    project.config(
        {"model": "judge-1", "judges": {"manner": judge(None, **keys, **how[kind])}}, "evals/gate.yml"
    )
    config = ("--config", "evals/gate.yml")
    project.cli("run", *config)
    assert moved(project, *config) == []
    base = report(project, "check", *BASE, *config)["judges"][0]["base"]
    assert (base["added"], base["removed"], base["broken"]) == ([], [], [])


def test_the_reply_cannot_be_renamed_into_the_question(project):
    rows = [{key: value for key, value in row.items() if key != "input"} for row in golden()]
    set_up(project, rows, kind="rule")
    project.commit()
    renamed = [{key.replace("output", "input"): value for key, value in row.items()} for row in rows]
    set_up(project, renamed, kind=None, rule={"must_not_match": "BAD", "field": "input"})
    assert "key_changed" in moved(project)


def test_one_judge_cannot_stand_in_for_two(project):
    set_up(project)
    project.config({"judges": {"a": judge("rule"), "b": judge("rule")}})
    project.commit()
    project.config({"judges": {"c": judge("rule")}})
    assert moved(project) == ["judge_removed"]


def test_judges_may_swap_names_and_a_renamed_one_keeps_its_goalposts(project):
    set_up(project)
    project.config({"judges": {"a": judge("rule"), "b": judge("verdict")}})
    project.commit()
    project.config({"judges": {"b": judge("rule"), "a": judge("verdict")}})
    assert moved(project) == []
    project.config({"judges": {"a": judge("rule"), "c": judge("verdict", budget={"missed": 1})}})
    assert moved(project) == ["budget_raised"]


def test_a_draft_is_free_unless_a_gating_judge_uses_it(project, model):
    def configure(stages, **draft):
        judges = {"cheap": judge(gate=False, **draft), "dear": judge(gate=False), "other": judge(gate=False)}
        project.config({"model": "m", "judges": judges | {"tone": judge(None, stages=stages)}})
        project.cli("run")

    set_up(project)
    configure(["cheap", "dear"])
    project.commit()
    configure(["cheap", "dear"], budget={"missed": 1})
    assert moved(project) == ["budget_raised"]
    configure(["other", "dear"])
    assert moved(project) == []
    project.commit()
    configure(["other", "dear"], budget={"missed": 1})
    assert moved(project) == []


@pytest.mark.parametrize(
    ("stages", "keys", "kinds"),
    [
        (["cheap", "dear"], {"cut": 1}, ["key_changed"]),
        (["cheap", "dear"], {"leave_out": ["image"]}, ["key_changed"]),
        (["copy", "dear"], {"leave_out": ["image"]}, ["key_changed"]),
        (["cheap", "dear", "copy"], {"leave_out": ["image"]}, ["key_changed"]),
        (["cheap", "dear"], {"show": ["output"]}, ["fields_changed"]),
        (["copy", "dear"], {"model": "other"}, []),
        (["dear", "cheap"], {}, []),
    ],
)
def test_a_stage_without_golden_traces_has_goalposts_too(project, model, stages, keys, kinds):
    def configure(stages, keys):
        graded = judge(golden=None, scale="0-3", cut=2)
        edited = "copy" if "copy" in stages else "cheap"
        judges = {name: graded | (keys if name == edited else {}) for name in stages}
        project.config({"model": "m", "judges": judges | {"tone": judge(None, stages=stages)}})
        project.cli("run")

    model.reply = lambda request: json_grade(0 if "BAD" in request.last else 3)
    set_up(project)
    configure(["cheap", "dear"], {})
    project.commit()
    configure(stages, keys)
    assert moved(project) == kinds


@pytest.mark.parametrize(("show", "by"), [(["input", "output"], "tone"), (["context", "output"], "cheap")])
def test_a_stage_with_golden_traces_cannot_stop_seeing_a_field_of_its_cascades(project, model, show, by):
    def configure(**keys):
        stages = {"cheap": judge(golden="own.jsonl", **keys), "dear": judge(golden=None)}
        project.config({"model": "m", "judges": stages | {"tone": judge(None, stages=[*stages])}})
        project.cli("run")

    set_up(project, [row | {"context": "The policy."} for row in golden()])
    project.traces("own.jsonl", [row | {"context": "Ours." if by == "cheap" else None} for row in golden()])
    configure()
    project.commit()
    configure(show=show)
    changes = report(project, "check", *BASE)["goalposts"]["changes"]
    assert [(change["kind"], change["judge"]) for change in changes] == [("fields_changed", by)]


def test_a_judge_cannot_leave_out_images_by_becoming_a_cascade(project, model):
    start(project)
    judges = {"cheap": judge(golden=None, leave_out="image"), "dear": judge(golden=None)}
    project.config({"model": "m", "judges": judges | {"tone": judge(None, stages=["cheap", "dear"])}})
    project.cli("run")
    assert moved(project) == ["key_changed"]


def test_how_a_reference_decides_is_free_but_not_which_judge_it_is(project, model):
    def configure(reference):
        follower = judge("rule", golden="unlabelled.jsonl", reference=reference, budget={"false_alarms": 1})
        project.config({"model": "m", "judges": {"a": judge(), "b": judge("verdict"), "next": follower}})
        project.cli("run")

    set_up(project)
    project.traces("unlabelled.jsonl", [row | {"label": "", "input": row["id"] + "?"} for row in golden()])
    configure("a")
    project.commit()
    project.write("tone.md", RUBRIC + "Reworded.")
    model.reply = lambda r: "fail" if "BAD" in r.last and "caught-0?" not in r.last else "pass"
    configure("a")
    assert moved(project) == []
    configure("b")
    assert moved(project) == ["key_changed"]


@pytest.mark.parametrize(
    ("severity", "row", "keys", "kinds"),
    [
        ("FATAL", HARD, {"waivers": {"hard": "Known gap"}}, []),
        ("FATAL", trace("new", "pass"), {}, []),
        ("RISKY", trace("new", "pass", "fail"), {}, []),
        ("FATAL", trace("new", "pass", "fail"), {}, ["pass_added"]),
        ("FATAL", trace("new", "pass"), {"waivers": {"new": "No verdict"}}, ["pass_added"]),
    ],
)
def test_added_traces(project, model, severity, row, keys, kinds):
    start(project, severity=severity, budget={"false_alarms": 1})
    change(project, [row], severity=severity, budget={"false_alarms": 1}, **keys)
    assert moved(project) == kinds


@pytest.mark.parametrize(
    ("reference", "edit", "kind"),
    [
        ({"verdict": "tool"}, {"tool": "pass"}, "relabelled"),
        ({"prompt": "tone.md", "show": ["input", "output"]}, {"input": "Fine"}, "rewritten"),
    ],
)
def test_what_a_reference_reads_cannot_be_edited_to_hide_a_miss(project, model, reference, edit, kind):
    def configure(hard):
        set_up(project)
        project.traces("more.jsonl", [row | {"label": ""} for row in [*golden(), hard]])
        follower = judge(golden="more.jsonl", show=["output"], reference="first", budget={"missed": 1})
        project.config({"model": "m", "judges": {"first": judge(None, **reference), "next": follower}})
        project.cli("run")

    hard = HARD | {"tool": "fail", "input": "BAD"}
    configure(hard)
    project.commit()
    configure(hard | edit)
    assert moved(project) == [kind]


def test_a_rewritten_trace_does_not_hide_its_new_label(project):
    start(project, [HARD], kind="rule", budget={"missed": 1})
    change(project, [HARD | {"input": "Tidied", "label": "pass"}], kind="rule", budget={"missed": 1})
    assert moved(project) == ["rewritten", "relabelled"]


def test_a_pass_cannot_become_a_fatal_tools_false_alarm_in_a_second_step(project):
    keys = {"kind": "verdict", "severity": "FATAL", "budget": {"false_alarms": 1}}
    start(project, [trace("leak", "pass")], **keys)
    change(project, [trace("leak", "pass") | {"tool": "fail"}], **keys)
    assert moved(project) == ["pass_added"]


def test_a_golden_pass_with_a_made_up_verdict_clears_nothing(project):
    start(project, [trace("twin", "pass")], kind="verdict", severity="FATAL")
    project.traces("live.jsonl", [trace("twin", "pass") | {"tool": "fail"}])
    assert report(project, "run", *BASE, "--traces", "live.jsonl")["status"] == "blocked"


@pytest.mark.parametrize(("missed", "caught", "rate_rose"), [(2, 20, False), (6, 0, True)])
def test_added_traces_that_overrun_the_budget_come_with_what_to_paste(project, missed, caught, rate_rose):
    old = [trace(f"old-{n}", "fail", "pass" if n == 0 else "fail") for n in range(10)]
    new = [trace(f"new-{n}", "fail", "pass" if n < missed else "fail") for n in range(missed + caught)]
    start(project, old, kind="verdict", budget={"missed": 1})
    change(project, old + new, kind="verdict", budget={"missed": 1})
    [overrun] = report(project, "check", *BASE)["judges"][0]["base"]["overruns"]
    assert (overrun["rate_rose"], overrun["budget"]) == (rate_rose, missed + 1)
    change(
        project,
        old + new,
        kind="verdict",
        budget={"missed": 1},
        waivers=dict.fromkeys(overrun["waivers"], "Hard"),
    )
    assert moved(project) == []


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
    grave = trace("grave", "fail", "pass", severity="FATAL")
    change(project, [HARD, grave], kind="verdict", budget={"missed": 2})
    code = report(project, "check", *BASE)["goalposts"]["code"]
    assert report(project, "check", *BASE, "--accept", code)["status"] == "blocked"


def test_what_changed_is_said_in_words(project, model):
    start(project)
    set_up(project, [*golden(), EASY], model="judge-2")
    project.write("tone.md", RUBRIC + "Reworded.")
    changes = report(project, "run", *BASE)["judges"][0]["changes"]
    assert changes == ["rubric edited", "model `judge-1` → `judge-2`", "1 trace added"]


@pytest.mark.parametrize("field", ["label_second", "note_second", "severity_second", "notes.tone"])
def test_no_raters_field_can_be_shown(project, field):
    set_up(project, [row | {field: "fail"} for row in golden()], show=["output", field])
    assert "never sees" in refusal(project)
    set_up(project, [row | {field: "fail"} for row in golden()])
    project.write("tone.md", "{{ output }} {{ " + field + " }}")
    assert "never sees" in refusal(project)


def test_a_stage_cannot_be_shown_a_trace_that_its_cascade_counts(project, model):
    set_up(project)
    project.traces("examples.jsonl", [golden()[0] | {"split": "train"}])
    cheap = judge(gate=False, golden="examples.jsonl", examples=["caught-0"])
    judges = {"cheap": cheap, "dear": judge(gate=False), "tone": judge(None, stages=["cheap", "dear"])}
    project.config({"model": "m", "judges": judges})
    result = report(project, "run")
    assert result["status"] == "blocked"
    assert [leak["id"] for leak in result["judges"][-1]["leaked"]] == ["caught-0"]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (None, ["look_removed"]),
        ('{"traces": []}', ["look_removed"]),
        ('{"traces": [" a"]}', ["look_removed"]),
        ('\ufeff{\r\n"traces": ["a"]}\r\n', []),
    ],
    ids=["deleted", "emptied", "a space in a digest", "saved by an editor"],
)
def test_the_count_of_looks_at_test_cannot_be_lowered(project, model, text, kinds):
    project.write(".evalbot/looks/one.json", '{"traces": ["a"]}\n')
    start(project)
    (project / ".evalbot/looks/one.json").unlink()
    project.write(".evalbot/looks/two.json", '{"traces": ["a"]}\n')
    if text:
        project.write(".evalbot/looks/one.json", text.encode())
    assert moved(project) == kinds


def test_judges_that_share_a_reason_are_named_in_one_sentence(project):
    def configure(rows):
        project.traces("golden.jsonl", rows)
        project.config({"judges": {name: judge("verdict") for name in "abc"}})

    configure([*golden(), EASY])
    project.commit()
    configure([*golden(), HARD])
    comment = project.cli("check", *BASE, "--format", "markdown").stdout
    assert "`a`, `b` and `c`: 1 trace removed: `easy`" in comment
    assert "`a`, `b` and `c`: 1 missed, budget 0." in comment
