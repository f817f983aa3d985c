import json
import subprocess
import sys

import pytest

from tests.scenarios import (
    RECORD,
    RUBRIC,
    asked,
    cells,
    golden,
    judge,
    refusal,
    report,
    set_up,
    start_in_format_1,
    trace,
)


@pytest.fixture
def recorded(project, model):
    set_up(project)
    assert report(project, "run")["status"] == "pass"


def files_of(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def test_format_1_is_these_bytes(project, model):
    """Users commit this. A change here makes every stored record stale or unreadable."""
    set_up(project, [trace("b", "pass"), trace("a", "fail")])
    start_in_format_1(project)
    project.cli("run")
    assert project.read(RECORD) == (
        '{"id": "a", "verdict": "fail", "reasoning": "The trace should fail.", "model": "judge-1", '
        '"fingerprint": {"trace": "4ca325e2fc520b5a", "rubric": "7ea001e4c79c0e64", "model": "judge-1"}, '
        '"format": 1}\n'
        '{"id": "b", "verdict": "pass", "reasoning": "The trace should pass.", "model": "judge-1", '
        '"fingerprint": {"trace": "0ac4d4c3b3d4252a", "rubric": "7ea001e4c79c0e64", "model": "judge-1"}, '
        '"format": 1}\n'
    )


def test_with_nothing_to_do_no_call_is_made_and_no_byte_changes(project, model, recorded):
    before = files_of(project)
    assert asked(model, project, "run") == asked(model, project, "check") == []
    assert report(project, "run", env={"OPENAI_API_KEY": None})["status"] == "pass"
    assert files_of(project) == before


def test_check_loads_no_heavy_library(project, recorded):
    script = "import sys, evalbot.cli\ntry: evalbot.cli.main(['check'])\nfinally: print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0
    heavy = {"openai", "anthropic", "github", "pandas", "flask", "openpyxl", "evalbot.pipeline.model_caller"}
    unused = {"rich.console", "jinja2", "evalbot.files.git", "evalbot.gate.checks.regression"}
    assert not (heavy | unused) & set(done.stdout.split())


@pytest.mark.parametrize(
    ("keys", "part"),
    [
        ({"model": "judge-2"}, "model"),
        ({"params": {"temperature": 0}}, "params"),
        ({"repeats": 3}, "repeats"),
        ({"endpoint": "cheap"}, "endpoint"),
        ({"show": ["output"]}, "trace"),
        ({"examples": ["t"]}, "examples"),
        ({"prompt": "other.md"}, "rubric"),
        ({"response_format": "none"}, "response_format"),
    ],
)
def test_a_stale_verdict_says_what_changed_and_is_in_no_cell(project, recorded, keys, part):
    project.write("other.md", "Another rubric.")
    set_up(project, [*golden(), trace("t", "fail", split="train")], **keys)
    result = report(project, "check")
    tone = result["judges"][0]
    assert (result["status"], tone["stale"], cells(tone)) == ("undecided", 8, (0, 0, 0, 0))
    assert tone["stale_causes"] == {f"the {part} changed": 8}
    assert "Run `evalbot run`" in project.cli("check").stdout


def test_policy_labels_and_line_ends_make_nothing_stale(project, model):
    rows = [trace("lines", "pass", output="One\nTwo"), *golden()]
    set_up(project, rows)
    project.cli("run")
    rows[0] |= {"output": "One\r\nTwo", "note": "Checked", "split": "dev", "other": 1}
    rows[1] |= {"label": "pass", "severity": "FATAL"}
    set_up(project, rows[::-1], severity="MISSED", budget={"false_alarms": 1}, failure="Reworded.")
    for name in ("tone.md", "golden.jsonl", "evalbot.yml", RECORD):
        project.write(name, "\ufeff" + project.read(name).replace("\n", "\r\n"))
    before = files_of(project)
    assert cells(report(project, "check")["judges"][0]) == (3, 0, 1, 5)
    assert asked(model, project) == []
    assert files_of(project) == before


def test_an_edit_to_one_trace_costs_one_call_and_changes_one_line(project, model, recorded):
    before = project.read(RECORD).splitlines()
    rows = golden()
    rows[2]["output"] += " again"
    set_up(project, rows)
    assert len(asked(model, project)) == 1
    assert len(set(project.read(RECORD).splitlines()) - set(before)) == 1


def test_run_drops_removed_traces_and_keeps_unlabelled_ones(project, model, recorded):
    rows = golden()[1:]
    rows[0]["label"] = ""
    set_up(project, rows)
    assert asked(model, project) == []
    assert [line["id"] for line in project.read_jsonl(RECORD)] == sorted(row["id"] for row in rows)


def test_fresh_asks_again_every_time(project, model, recorded):
    assert [len(asked(model, project, "run", "--fresh")) for _ in range(2)] == [8, 8]


def test_a_dry_run_counts_its_calls_and_writes_nothing(project, model):
    set_up(project, repeats=3)
    before = files_of(project)
    assert report(project, "run", "--dry-run")["usage"]["planned_calls"] == 24
    assert (model.requests, files_of(project)) == ([], before)


def test_a_call_limit_keeps_what_it_paid_for(project, model):
    set_up(project)
    result = report(project, "run", "--max-calls", "3")
    assert (result["status"], result["judges"][0]["stale"], len(model.requests)) == ("undecided", 5, 3)
    assert len(asked(model, project)) == 5


def test_with_no_key_nothing_is_asked_and_the_variable_is_named(project, model):
    set_up(project)
    outcome = project.cli("run", env={"OPENAI_API_KEY": ""})
    assert (outcome.exit_code, model.requests) == (3, [])
    assert "OPENAI_API_KEY" in outcome.stdout


def test_another_config_has_its_own_record(project, model, recorded):
    project.write("second.yml", project.read("evalbot.yml").replace("judge-1", "judge-2"))
    assert "evalbot run --config second.yml" in project.cli("check", "--config", "second.yml").stdout
    assert report(project, "run", "--config", "second.yml")["records_written"] == [
        ".evalbot/records/second/tone.jsonl"
    ]
    assert report(project, "check")["status"] == "pass"


def test_the_cache_ignores_itself(project, recorded):
    project.commit()
    assert project.git("ls-files", ".evalbot") == RECORD


def test_a_merge_conflict_is_named_and_mended_with_no_call(project, model, recorded):
    project.commit()
    for branch, id in (("left", "x-1"), ("right", "x-2")):
        project.switch("main")
        project.branch(branch)
        set_up(
            project, [trace(id, "fail"), *golden()] if branch == "left" else [*golden(), trace(id, "fail")]
        )
        project.cli("run")
        project.commit()
    subprocess.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "merge", "left"], cwd=project.root
    )
    assert "merge-conflict markers" in refusal(project)
    assert asked(model, project) == []
    assert cells(report(project, "check")["judges"][0]) == (6, 0, 0, 4)


@pytest.mark.parametrize("order", [1, -1])
def test_where_both_sides_of_a_merge_differ_the_mistake_stands(project, model, recorded, order):
    first, *rest = project.read(RECORD).splitlines(keepends=True)
    sides = [first, first.replace('"verdict": "fail"', '"verdict": "pass"')][::order]
    project.write(RECORD, f"<<<<<<< a\n{sides[0]}=======\n{sides[1]}>>>>>>> b\n{''.join(rest)}")
    assert cells(report(project, "run")["judges"][0]) == (3, 1, 0, 4)
    assert report(project, "check")["status"] == "blocked"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"format": 3, "anything": 1}, "Upgrade evalbot"),
        ({"id": "x", "verdict": "maybe"}, "Restore the file"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused_and_left_alone(project, recorded, line, words):
    project.write(RECORD, project.read(RECORD) + json.dumps(line) + "\n")
    project.write("tone.md", RUBRIC + "Changed.")
    before = project.read(RECORD)
    message = refusal(project, "run", "--fresh")
    assert f"{RECORD}:9: " in message
    assert words in message
    assert project.read(RECORD) == before


def test_the_ancestor_in_a_diff3_conflict_is_neither_side(project, model, recorded):
    whole = project.read(RECORD)
    first, *rest = whole.splitlines(keepends=True)
    ours, ancestor = first.replace("should", "must"), first.replace('"verdict": "fail"', '"verdict": "pass"')
    project.write(RECORD, f"<<<<<<< a\n{first}||||||| c\n{ancestor}=======\n{ours}>>>>>>> b\n{''.join(rest)}")
    assert asked(model, project) == []
    assert project.read(RECORD) == whole


def test_a_fresh_run_that_stops_early_does_not_call_the_record_empty(project, recorded):
    result = report(project, "run", "--fresh", "--max-calls", "3")
    assert (
        result["judges"][0]["reasons"][0]
        == "5 recorded verdicts are stale, since `--fresh` has not asked again yet"
    )


@pytest.mark.parametrize("renamed", ["judge", "traces"])
def test_a_run_against_a_base_writes_the_record_after_a_rename(project, model, renamed):
    set_up(project)
    project.cli("run")
    project.commit()
    project.branch("rename")
    name = "manners" if renamed == "judge" else "tone"
    project.config({"model": "judge-1", "judges": {name: judge()}})
    if renamed == "traces":
        project.traces("golden.jsonl", [row | {"id": f"new-{row['id']}"} for row in golden()])
    model.requests.clear()

    result = report(project, "run", "--base", "main")
    record = f".evalbot/records/{name}.jsonl"
    assert (result["status"], result["records_written"], model.requests) == ("pass", [record], [])
    ids = [row["id"] for row in project.read_jsonl("golden.jsonl")]
    assert [line["id"] for line in project.read_jsonl(record)] == sorted(ids)
    assert report(project, "run", "--base", "main")["records_written"] == []
