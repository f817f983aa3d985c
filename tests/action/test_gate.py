import json
import os

import pytest

from tests.action.scene import FATAL, GOLDEN, MISSED, RECORD, reports
from tests.standins.github import events
from tests.standins.github.events import Event


def test_green_then_blocked_in_one_comment(scene):
    pull = scene.open_pull()
    green = scene.check(pull)
    assert (green.exit_code, green.runner_commands) == (0, [])
    assert "Pass" in reports(pull)[0]

    scene.add(FATAL)
    scene.record()
    scene.push(pull)
    ran = scene.check(pull)
    [comment] = reports(pull)
    assert ran.exit_code == 1
    assert "made 1 FATAL mistake" in comment and "made 1 FATAL mistake" in ran.job.summary
    assert f"/blob/{pull.head_sha}/golden.jsonl#L7" in comment
    assert ran.runner_commands[0].startswith("::error file=golden.jsonl,line=7,title=FATAL%3A missed::")
    assert ran.job.outputs == {
        "status": "blocked",
        "fatal": "1",
        "missed-failures": "1",
        "false-alarms": "0",
        "record-changed": "false",
        "result": ".evalbot/results/evalbot.yml.json",
        "report": ".evalbot/results/evalbot.yml.html",
    }
    assert "agreements" not in ran.result["judges"][0]
    assert "Your parcel left today." in ran.workspace.read(ran.job.outputs["report"])
    assert ran.workspace.git("status", "--porcelain") == ""


def test_it_passes_only_on_the_committed_record(scene):
    scene.add({"id": "new", "output": "Good day.", "label": "pass"})
    pull = scene.open_pull()
    keyless = scene.check(pull, key=False)
    assert (keyless.exit_code, keyless.result["judges"][0]["stale"], scene.model.requests) == (3, 1, [])

    ran = scene.check(pull)
    assert (ran.exit_code, ran.job.outputs["record-changed"], len(scene.model.requests)) == (3, "true", 1)
    assert "/evalbot record" in reports(pull)[0]
    scene.project.write(RECORD, ran.workspace.read(RECORD))
    scene.push(pull)
    assert scene.check(pull).exit_code == 0


def test_the_key_may_come_from_the_environment(scene):
    scene.add(MISSED)
    named = {"EVALBOT_CHEAP_API_KEY": "cheap-secret", "EVALBOT_CHEAP_BASE_URL": scene.model.url}
    scene.configure(endpoint="cheap")
    assert scene.check(scene.open_pull(), key=False, env=named).exit_code == 1
    assert {request.headers["Authorization"] for request in scene.model.requests} == {"Bearer cheap-secret"}


@pytest.mark.parametrize("event", [events.schedule, events.workflow_dispatch])
def test_a_branch_is_gated_with_no_request(scene, event):
    scene.github.push(scene.project)
    ran = scene.act(event(scene.github))
    assert (ran.exit_code, scene.github.log, scene.model.requests) == (0, [], [])
    scene.model.reply = lambda request: "pass"
    assert scene.act(event(scene.github), {"verify": "all"}).exit_code == 1


@pytest.mark.parametrize("name", ["pull_request_target", "release", "pull_request", "merge_group"])
def test_an_event_that_is_not_understood_is_never_green(scene, name):
    push = Event(name, {"action": "opened"}, "refs/heads/main", scene.github.push(scene.project))
    ran = scene.act(push)
    assert (ran.exit_code, ran.job.outputs, scene.model.requests) == (2, {}, [])
    assert name in ran.job.summary


def test_outside_a_runner_it_says_what_to_use(project):
    outcome = project.cli("action")
    assert outcome.exit_code == 2 and "evalbot run" in outcome.stderr


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"verify": "al"}, "Did you mean `all`?"),
        ({"concurrency": "0"}, "`concurrency` cannot be `0`"),
        ({"max-calls": "many"}, "`max-calls` cannot be `many`"),
        ({"comment": "no"}, "`comment` cannot be `no`"),
        ({"traces": "absent.jsonl"}, "There is no such file"),
    ],
)
def test_a_bad_input_replaces_the_green_comment(scene, inputs, cause):
    pull = scene.open_pull()
    scene.check(pull)
    ran = scene.check(pull, inputs)
    [comment] = reports(pull)
    assert ran.exit_code == 2
    assert cause in comment and cause in ran.job.summary and cause in ran.runner_commands[0]
    assert "Pass" not in comment


def test_bad_data_is_annotated_on_its_line(scene):
    scene.add(GOLDEN[0])
    ran = scene.check(scene.open_pull())
    assert ran.exit_code == 2
    assert ran.runner_commands[0].startswith("::error file=golden.jsonl,line=7,")


def test_annotations_put_fatal_first_and_stay_within_the_limit(scene):
    scene.add(*(MISSED | {"id": f"a{n}", "output": f"Secret {n}."} for n in range(15)), FATAL | {"id": "z"})
    ran = scene.check(scene.open_pull())
    assert len(ran.runner_commands) == 10
    assert "FATAL" in ran.runner_commands[0] and "Blocked" in ran.runner_commands[-1]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root, as in the container, can give files away")
def test_written_files_belong_to_the_workspaces_owner(scene):
    scene.add(MISSED)
    pull = scene.open_pull()
    workspace = scene.github.checkout(pull.merge_ref)
    for path in [workspace.root, *workspace.root.rglob("*")]:
        os.chown(path, 1001, 1001)
    assert scene.check(pull, workspace=workspace).job.outputs["record-changed"] == "true"
    assert {path.stat().st_uid for path in workspace.root.rglob("*")} == {1001}


@pytest.mark.parametrize(
    ("sample", "exit_code"),
    [
        ("push.new-branch", 0),
        ("push.tag-deleted", 0),
        ("workflow_dispatch", 0),
        ("issue_comment.created.on-issue", 0),
        ("issue_comment.created.on-pr", 0),
        ("workflow_run.completed", 0),
        ("workflow_run.completed.with-pull-requests", 0),
        # These name commits that the repository lacks.
        ("pull_request.opened", 3),
        ("pull_request.synchronize", 3),
        ("merge_group.checks_requested", 3),
    ],
)
def test_githubs_sample_payloads(scene, reference_data, sample, exit_code):
    payload = json.loads((reference_data / f"github-events/{sample}.json").read_text())
    name = sample.partition(".")[0]
    ran = scene.act(Event(name, payload, "refs/heads/main", scene.github.push(scene.project)))
    assert ran.exit_code == exit_code, ran.log
    assert ("status" in ran.job.outputs) == (name not in ("issue_comment", "workflow_run"))


def test_a_claude_model_gets_anthropics_key_and_no_report_shows_it(scene, claude):
    key = "sk-ant-api03-not-a-real-key"
    scene.add(MISSED | {"output": f"It is {key}."})
    scene.configure({"model": "claude-haiku-5-5"})
    pull = scene.open_pull()
    inputs = {"anthropic-api-key": key, "anthropic-base-url": claude.env["ANTHROPIC_BASE_URL"]}
    ran = scene.check(pull, inputs, key=False, env={"ANTHROPIC_API_KEY": None, "ANTHROPIC_BASE_URL": None})
    assert (ran.exit_code, scene.model.requests) == (1, [])
    assert {request.headers["Authorization"] for request in claude.requests} == {f"Bearer {key}"}
    assert "It is ***." in reports(pull)[0]
    assert key not in ran.log + ran.job.summary + reports(pull)[0] + str(ran.result)
