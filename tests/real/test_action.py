"""The shipped workflows, in the built image, under a real runner."""

import pytest

from tests.action.scene import FATAL, RECORD, reports
from tests.real.tools import ROOT
from tests.standins.github import events

pytestmark = pytest.mark.container

WORKFLOWS = ROOT / "examples/workflows"


def test_green_then_blocked_by_a_fatal_in_the_same_comment(scene, runner):
    options = {"workflow": WORKFLOWS / "evalbot.yml", "secrets": {"OPENAI_API_KEY": scene.model.api_key}}
    pull = scene.open_pull()
    green = runner.run(events.pull_request(pull), **options)
    assert (green.result, green.outputs.get("status"), scene.model.requests) == ("success", "pass", []), (
        green.log
    )
    assert len([request for request in scene.github.log if "/standin/" not in request]) <= 10
    [comment] = pull.comments
    assert "Pass" in comment.body

    scene.add(FATAL)
    scene.push(pull)
    blocked = runner.run(events.pull_request(pull), **options)
    assert (blocked.result, blocked.outputs.get("fatal")) == ("failure", "1"), blocked.log
    assert pull.comments == [comment]
    assert "made 1 FATAL mistake" in comment.body and "made 1 FATAL mistake" in blocked.summary
    assert '"hard"' in blocked.workspace.read(RECORD)
    assert "between us" in blocked.workspace.read(blocked.outputs["report"])


def test_the_bot_commits_the_record(scene, runner):
    scene.add(FATAL)
    pull = scene.open_pull()
    job = runner.run(
        events.issue_comment(pull.comment("/evalbot record")),
        workflow=WORKFLOWS / "evalbot-bot.yml",
        secrets={"OPENAI_API_KEY": scene.model.api_key},
    )
    assert job.result == "success", job.log
    assert '"hard"' in pull.read(RECORD) and pull.head_sha in reports(pull)[0]
