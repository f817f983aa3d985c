"""The comparison with the base, through the Action and the bot."""

import re

import pytest

from tests.action.scene import reports
from tests.product.test_against_base import trials
from tests.standins.github import events

INPUTS = {"traces": "evalbot-traces/head.jsonl", "base-traces": "evalbot-traces/base.jsonl"}


def check(scene, pull, inputs=INPUTS, word="private"):
    workspace = scene.github.checkout(pull.merge_ref)
    trials(workspace, "evalbot-traces/base", [0] * 9)
    trials(workspace, "evalbot-traces/head", [1] * 8 + [0], word=word)
    return scene.check(pull, inputs, workspace=workspace)


def test_a_second_person_accepts_a_regression_and_only_the_failed_jobs_run_again(scene):
    pull = scene.open_pull()
    ran = check(scene, pull)
    assert ran.exit_code == 1
    assert "private" not in reports(pull)[0] + ran.log + ran.workspace.read(ran.job.outputs["report"])
    [command] = re.findall(r"^/evalbot accept \w+$", reports(pull)[0], re.MULTILINE)
    pull.comment(command, pull.user)
    assert check(scene, pull).exit_code == 1

    scene.command(pull, command)
    assert [r.path.rpartition("/")[2] for r in scene.github.requests if "rerun" in r.path] == [
        "rerun-failed-jobs"
    ]
    assert check(scene, pull).exit_code == 0
    assert check(scene, pull, word="later").exit_code == 1


@pytest.mark.parametrize(("path", "exit_code"), [("never-written.jsonl", 3), ("../outside.jsonl", 2)])
def test_a_base_that_cannot_be_read_is_never_green(scene, path, exit_code):
    assert check(scene, scene.open_pull(), INPUTS | {"base-traces": path}).exit_code == exit_code


def test_a_run_that_is_too_old_to_repeat_takes_a_push(scene):
    pull = scene.open_pull()
    [run] = scene.github.runs.values()
    run.created_at = "2025-11-30T00:00:00Z"
    scene.command(pull, f"/evalbot accept {24 * '0'}")
    assert "push again" in reports(pull)[-1]
    assert run.attempt == 1


def gate_product(scene, event, failing, word):
    workspace = scene.github.checkout(event.sha)
    trials(workspace, "evalbot-traces/base", [0] * 9)
    trials(workspace, "evalbot-traces/head", [1] * failing + [0] * (9 - failing), word=word)
    return scene.act(event, INPUTS, workspace=workspace)


@pytest.mark.parametrize(
    ("severity", "failing", "verb", "headline"),
    [
        ("RISKY", 8, "accept", "flags more"),
        ("FATAL", 1, "accept", "1 FATAL failure, in `t0-0`, which `maintainer` accepted"),
        ("FATAL", 1, "dismiss", "FATAL dismissed: `t0-0`"),
    ],
)
def test_a_decision_outlasts_a_push_to_the_docs_and_the_queue_but_no_edit_of_the_product(
    scene, severity, failing, verb, headline
):
    scene.configure(severity=severity)
    scene.project.write("app.py", "old\n")
    scene.project.commit()
    scene.project.write("app.py", "new\n")
    pull = scene.open_pull()
    assert gate_product(scene, events.pull_request(pull), failing, "first").exit_code == 1
    [code] = re.findall(rf"/evalbot {verb} (\w{{24}})", reports(pull)[0])
    command = f"/evalbot {verb} {code} It is fine." if verb == "dismiss" else f"/evalbot accept {code}"
    pull.comment(command, pull.user)
    assert gate_product(scene, events.pull_request(pull), failing, "first").exit_code == 1

    pull.comment(command, "maintainer")
    scene.project.write("docs/guide.md", "More.")
    scene.push(pull)
    assert gate_product(scene, events.pull_request(pull), failing, "second").exit_code == 0
    assert headline in re.search(r"^### .*", reports(pull)[0], re.MULTILINE)[0]
    assert gate_product(scene, events.merge_group(pull), failing, "third").exit_code == 0
    scene.project.write("app.py", "newer\n")
    scene.push(pull)
    assert gate_product(scene, events.pull_request(pull), failing, "fourth").exit_code == 1
