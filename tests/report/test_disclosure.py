"""Under `quote: none` in CI, no command prints or posts a word of a trace, of reasoning or of an error."""

import pytest

from evalbot.report import FORMATS
from tests.action.scene import Scene, reports
from tests.report.every_command import COMMANDS, MARK, plant


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_in_any_format(project, model, command):
    plant(project, model)
    for name in [*FORMATS, "junit"] if "--base" in command else FORMATS:
        outcome = project.cli(*command.split(), "--format", name, env={"CI": "true"})
        assert outcome.exit_code != 2, outcome.stderr
        assert MARK not in outcome.output, name
        project.git("restore", "evalbot.yml")
    project.write("evalbot.yml", project.read("evalbot.yml").replace("quote: none", "quote: all"))
    project.git("commit", "--message", "Quote all, on the base too", "evalbot.yml")
    # The marks do reach the command.
    assert MARK in project.cli(*command.split(), "--format", "html", env={"CI": "true"}).output


@pytest.mark.parametrize("command", ["run --traces head.jsonl", "monitor head.jsonl"])
def test_no_shard_nor_its_merge(project, model, command):
    """The record is current, since a shard has to carry the reasoning that the record lacks."""
    plant(project, model)
    shard = project.cli(*command.split(), "--shard", "1/1", env={"CI": "true"})
    project.write("shard.json", shard.stdout)
    merged = project.cli("merge", "shard.json", "--format", "json", env={"CI": "true"})
    assert merged.json["judges"] and MARK not in shard.output + merged.output


def test_nothing_that_the_action_or_the_bot_writes(project, github, model):
    scene = Scene(project, github, model)
    plant(project, model)
    pull = scene.open_pull()
    ran = [scene.check(pull, {"traces": "head.jsonl", "base-traces": "base.jsonl"})]
    saved = [ran[0].workspace.read(ran[0].job.outputs[name]) for name in ("result", "report")]
    commands = [
        "run",
        "record",
        "explain missed-dev-0",
        "explain one",
        "fix tone",
        "label tone:new pass Fine",
    ]
    ran += [scene.command(pull, f"/evalbot {command}") for command in commands]
    assert len(reports(pull)) == len(ran)
    # An edit can repeat a trace, so `fix` is refused.
    assert [c for c, each in zip(["check", *commands], ran, strict=True) if each.exit_code == 2] == [
        "fix tone"
    ]
    for text in (*saved, *reports(pull), *(each.log + each.job.summary for each in ran)):
        assert MARK not in text
