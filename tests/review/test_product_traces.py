"""Labelling a run's product traces adds them to the golden file, and the next run goes by those labels."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from evalbot.files.editing import append_rows
from tests.review.browsing import at, press, saved
from tests.review.client import CONFIG, declare, trace
from tests.review.exporting import answer_all

RULE = "case: task\njudges:\n  curt: {severity: RISKY, golden: golden.jsonl, rule: {must_not_match: BAD}}\n"
LLM = "case: task\njudges:\n  curt: {severity: FATAL, golden: golden.jsonl, prompt: curt.md, model: m}\n"
SIDES = ("--traces", "head.jsonl", "--base-traces", "base.jsonl")
GOLDEN = [
    {"id": "g1", "input": "Hello", "output": "BAD", "label": "fail"},
    {"id": "g2", "input": "Hello", "output": "Fine", "label": "pass"},
]


def write_sides(project, config=RULE):
    """Six cases with two trials a side. Only the head fails case 4, and both sides fail case 2."""
    declare(project, *GOLDEN, config=config)
    project.write("curt.md", "Is it curt?")
    for side, failing in {"head": (2, 4), "base": (2,)}.items():
        rows = []
        for task in range(6):
            for trial in range(2):
                reply = f"{'BAD' if task in failing else 'Fine'} {task}.{trial}.{side[0]} for jo.ng@gmail.com"
                rows.append(
                    {"id": f"{side}-{task}-{trial}", "task": task, "input": f"Task {task}", "output": reply}
                )
        project.traces(f"{side}.jsonl", rows)


def tasks_in(app):
    return [int(app.text(id)["input"][0].split()[1]) for id in app.queue("product")]


@pytest.mark.parametrize("config", [RULE, LLM])
def test_cases_that_differ_come_first_blind_and_with_no_model_call(project, model, review, config):
    write_sides(project, config)
    project.cli("run", *SIDES)
    calls = len(model.requests)
    app = review(*SIDES)
    assert tasks_in(app)[:8] == [4, 4, 4, 4, 2, 2, 2, 2]
    sent = json.dumps([app.call("trace", id=id) for id in app.queue("product")])
    assert not any(word in sent for word in ('"head', '"base', "differ", "verdict", "jo.ng@gmail.com"))
    assert (len(model.requests), app.queue("unlabelled")) == (calls, [])
    assert project.read_jsonl("golden.jsonl") == GOLDEN


def test_a_label_adds_the_redacted_trace_with_its_cases_split(project, review):
    write_sides(project)
    project.traces(
        "golden.jsonl", [*GOLDEN, GOLDEN[1] | {"id": "g3", "output": "Hm", "task": 4, "split": "train"}]
    )
    app = review(*SIDES)
    for id in app.queue("product"):
        app.decide(id, label="pass")
    added = project.read_jsonl("golden.jsonl")[3:]
    assert len({row["id"] for row in added}) == 24
    assert all(row["label"] == "pass" and row["drawn"]["by"] == "verdict" for row in added)
    assert "jo.ng@gmail.com" not in project.read("golden.jsonl")
    splits = {(row["task"], row["split"]) for row in added}
    assert len(splits) == 6
    assert {task for task, split in splits if split == "train"} == {4}
    assert review(*SIDES).queue("product") == []


@pytest.mark.parametrize("name", ["golden.jsonl", "golden.csv"])
def test_a_label_overrides_the_model_on_the_unredacted_trace(project, model, review, name):
    def messages(reply):
        return [{"role": "user", "content": "I am jo.ng@gmail.com"}, {"role": "assistant", "content": reply}]

    project.config(LLM.replace("golden.jsonl", name))
    project.write("curt.md", "Is it curt?")
    rows = [{"id": "g1", "messages": messages("BAD"), "label": "fail"}]
    rows.append({"id": "g2", "messages": messages("Fine"), "label": "pass"})
    project.write(name, append_rows(b"", name, rows))
    project.traces("head.jsonl", [{"id": "h", "messages": messages("Not BAD at all"), "label": "fail"}])

    def product():
        return project.cli("run", "--traces", "head.jsonl", "--format", "json").json["traces"]

    assert len(product()["failures"]) == 1
    app = review("--traces", "head.jsonl")
    (id,) = app.queue("product")
    app.decide(id, label="pass")
    assert (product()["failures"], product()["judges"][0]["cleared_by_label"]) == ([], ["h"])


def test_judges_with_other_ids_and_overlapping_files_each_get_the_trace_once(project, review):
    judge = {"severity": "RISKY", "rule": {"must_not_match": "BAD"}, "id": ["task", "trial"]}
    golden = {"curt": ["own.jsonl", "shared.jsonl"], "lies": ["shared.jsonl"], "slow": ["slow.jsonl"]}
    project.config({"judges": {name: judge | {"golden": files} for name, files in golden.items()}})
    for name in ("own", "shared", "slow"):
        project.traces(f"{name}.jsonl", [row | {"task": name, "trial": row["id"]} for row in GOLDEN])
    project.traces("head.jsonl", [{"task": "shared", "trial": "g1", "input": "Hi", "output": "New"}])
    app = review("--traces", "head.jsonl")
    (id,) = app.queue("product")
    app.respond(id, app.call("trace", id=id)["version"], {name: {"label": "pass"} for name in golden})
    assert [len(project.read_jsonl(f"{name}.jsonl")) for name in ("own", "shared", "slow")] == [2, 3, 3]
    assert app.queue("product") == []


@pytest.mark.parametrize("keeps_cache", [True, False])
def test_an_experts_labels_are_merged_after_the_run_is_gone(project, keeps_cache):
    write_sides(project)
    project.commit()
    answer_all(project, *SIDES, "--size", 3, label="pass")
    assert "jo.ng@gmail.com" not in project.read("page.html")
    assert ".evalbot" not in project.git("status", "--short")
    merge = ["review", "--merge", "answers.json"]
    if keeps_cache:
        (project / "head.jsonl").unlink()
    else:
        shutil.rmtree(project / ".evalbot")
        assert "name its file with `--traces`" in project.cli(*merge).stdout
        merge += SIDES
    assert "Added 3 product traces to golden.jsonl" in project.cli(*merge).stdout
    added = project.read_jsonl("golden.jsonl")[2:]
    assert [(row["task"], row["label"]) for row in added] == [(4, "pass")] * 3
    assert "3 were there already" in project.cli(*merge).stdout


def test_the_last_trial_opens_with_no_option(project, review):
    product = "product: {command: cat reply.txt, cases: cases.jsonl, paths: reply.txt, trials: 1}\n"
    declare(project, *GOLDEN, config=RULE.replace("case: task\n", product))
    project.traces("cases.jsonl", [{"id": "refund", "input": "My money, please"}])
    project.write("reply.txt", "Of course")
    project.commit()
    project.write("reply.txt", "BAD luck")
    project.process("trial", "--base", "main")
    app = review()
    assert {app.text(id)["output"][0] for id in app.queue("product")} == {"Of course", "BAD luck"}
    for id in app.queue("product"):
        app.decide(id, label="pass")
    assert len({row["split"] for row in project.read_jsonl("golden.jsonl")[2:]}) == 1
    assert review("golden.jsonl").queue("product") == []


def test_the_trials_of_another_machine_are_ordered_by_its_verdicts(project, model, review):
    product = "product: {command: sh reply.sh, cases: cases.jsonl, paths: reply.sh, trials: 1}\n"
    declare(project, *GOLDEN, config=LLM.replace("case: task\n", product).replace("FATAL", "RISKY"))
    project.write("curt.md", "Is it curt?")
    project.traces("cases.jsonl", [{"id": f"c{task}", "input": f"Task {task}"} for task in range(6)])
    project.write("reply.sh", "echo Fine")
    project.commit()
    project.branch("change")
    project.write("reply.sh", "grep -q 'Task 4' && echo BAD || echo Good")
    project.commit()
    project.process("trial", "--base", "main", "--hand-over", "trials.json")
    shutil.rmtree(project / ".evalbot/cache")
    model.requests.clear()
    project.cli("show", "trials.json")
    assert tasks_in(review())[:2] == [4, 4]
    assert (model.requests, "cache" in project.git("status", "--short", "-uall")) == ([], False)


@pytest.mark.parametrize("name", ["golden.jsonl", "golden.csv", "golden.json"])
def test_undo_takes_added_traces_out_in_turn(project, review, name):
    write_sides(project, RULE.replace("golden.jsonl", name))
    before = project.write(name, append_rows(b"", name, GOLDEN)).read_bytes()
    app = review(*SIDES)
    first, second, third = app.queue("product")[:3]
    saves = [app.decide(third, label="fail"), app.decide(first, label="pass"), app.decide(third, note="Why")]
    assert [app.question(id)["label"] for id in (first, second, third)] == ["pass", None, "fail"]
    assert review(*SIDES).question(third)["note"] == "Why"
    for save in reversed(saves[1:]):
        app.undo(save)
    assert [app.question(id)["label"] for id in (first, second, third)] == [None, None, "fail"]
    if name != "golden.csv":
        app.undo(saves[0])
        assert (project / name).read_bytes() == before


def test_undoing_an_added_trace_keeps_what_others_did_meanwhile(project, review):
    write_sides(project)
    app = review(*SIDES)
    first, second = app.queue("product")[:2]
    saves = [app.decide(first, label="pass"), app.decide(second, label="pass")]
    other = review("--rater", "ben")
    other.decide("g1", label="fail")
    other.decide(second, label="fail")
    app.undo(saves[0])
    assert "was left in it" in app.undo(saves[1], status=409)["error"]
    rows = project.read_jsonl("golden.jsonl")
    assert [(row["id"], row.get("label_ben")) for row in rows] == [
        ("g1", "fail"),
        ("g2", None),
        (second, "fail"),
    ]


@pytest.mark.browser
def test_the_page_says_that_the_text_is_committed_and_undo_takes_the_trace_out(
    project, review, page, conversations, any_screen
):
    declare(project, trace("old", "pass"), config=CONFIG)
    before = project.read("golden.jsonl")
    rows = [{"id": f"t{at}", "messages": talk, "judged": "fail"} for at, talk in enumerate(conversations[:2])]
    project.traces("head.jsonl", rows)
    app = review("--traces", "head.jsonl")
    first, second = app.queue("product")
    page.goto(app.url)
    at(page, first)
    expect(page.locator("#trace .notice")).to_contain_text("golden.jsonl, so its text will be committed")
    press(page, "p", then=second)
    saved(page)
    assert [row["id"] for row in project.read_jsonl("golden.jsonl")] == ["old", first]
    press(page, "u", then=first)
    assert project.read("golden.jsonl") == before
