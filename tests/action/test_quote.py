"""A pull request that widens `quote` is held to the base's, wherever its text could appear."""

import json
import re

import pytest

from tests.action.scene import GOLDEN, MISSED, reports
from tests.action.test_relay import relay
from tests.standins.github import events

GOLDEN_TEXT = MISSED["output"]
PRODUCT_TEXT = "BAD: a customer's own words"
PRINTING_JUDGE = """
def judge(trace):
    print(trace["output"])
    return "fail" if "BAD" in trace["output"] else "pass"
"""


def widening_pull(scene, before="none", after="all", pull=None, **judge):
    """The base has one known miss, whose text a report would show."""
    scene.add(MISSED)
    scene.configure({"quote": before}, budget={"missed": 1}, **judge)
    scene.record()
    scene.project.commit()
    scene.configure({"quote": after}, budget={"missed": 1}, **judge)
    scene.project.traces("live.jsonl", [{"id": "live", "output": PRODUCT_TEXT}])
    return scene.open_pull(**pull or {})


def all_that_was_published(ran, pull):
    saved = [path.read_text() for path in (ran.workspace / ".evalbot/results").glob("evalbot.yml.*")]
    return "\n".join([ran.log, ran.job.summary, *reports(pull), *saved])


def test_the_stricter_setting_holds_before_and_after_the_acceptance(scene):
    scene.project.write("mine.py", PRINTING_JUDGE)
    pull = widening_pull(scene, prompt=None, python="mine:judge")
    blocked = scene.check(pull, {"traces": "live.jsonl"})
    assert blocked.exit_code == 1
    assert blocked.result["goalposts"]["reasons"] == ["`quote` shows more text: `none` → `all`"]

    pull.comment(re.search(r"/evalbot accept \w+", reports(pull)[0])[0], "maintainer")
    accepted = scene.check(pull, {"traces": "live.jsonl"})
    assert accepted.exit_code == 0
    for ran in (blocked, accepted):
        published = all_that_was_published(ran, pull)
        assert "live" in published and GOLDEN_TEXT not in published and "own words" not in published


@pytest.mark.parametrize(("before", "after", "exit_code"), [("golden", "all", 1), ("all", "golden", 0)])
def test_only_widening_needs_acceptance(scene, before, after, exit_code):
    pull = widening_pull(scene, before, after)
    ran = scene.check(pull, {"traces": "live.jsonl"})
    published = all_that_was_published(ran, pull)
    assert (ran.exit_code, GOLDEN_TEXT in published, "own words" in published) == (exit_code, True, False)


def test_an_error_in_the_golden_file_quotes_nothing_either(scene):
    pull = widening_pull(scene)
    scene.project.traces("golden.jsonl", [*GOLDEN, MISSED | {"label": GOLDEN_TEXT}])
    scene.push(pull)
    ran = scene.check(pull)
    assert ran.exit_code == 2 and GOLDEN_TEXT not in all_that_was_published(ran, pull)
    locally = scene.project.cli("check", "--base", "main", env={"CI": "true"})
    assert locally.exit_code == 2 and GOLDEN_TEXT not in locally.output
    assert GOLDEN_TEXT in scene.project.cli("check", env={"CI": "true"}).output


def test_the_merge_queue_is_held_to_it(scene):
    pull = widening_pull(scene)
    ran = scene.act(events.merge_group(pull))
    assert ran.exit_code == 1 and GOLDEN_TEXT not in all_that_was_published(ran, pull)


@pytest.mark.parametrize("command", ["explain hard", "run"])
def test_the_bot_is_held_to_it(scene, command):
    pull = widening_pull(scene)
    ran = scene.command(pull, f"/evalbot {command}")
    published = all_that_was_published(ran, pull)
    assert "`hard`" in published and GOLDEN_TEXT not in published


def test_the_relay_does_not_take_the_forks_word_for_it(scene):
    pull = widening_pull(scene, pull={"fork": True})
    unwithheld = scene.project.cli("check", "--format", "json").json
    assert unwithheld["quote"] == "all" and GOLDEN_TEXT in json.dumps(unwithheld)
    ran = relay(scene, pull, unwithheld, "success")
    published = all_that_was_published(ran, pull)
    assert "`hard`" in published and GOLDEN_TEXT not in published


@pytest.mark.parametrize("base", ["main", "no-such-branch"])
def test_the_command_line_is_held_to_it_in_what_it_shares(scene, base):
    widening_pull(scene)
    run = ["run", "--base", base, "--traces", "live.jsonl"]
    in_ci = {"CI": "true"}
    shard = scene.project.cli(*run, "--shard", "1/1", env=in_ci)
    scene.project.write("shard.json", shard.stdout)
    assert [outcome["reasoning"] for outcome in shard.json["outcomes"].values()] == [None]
    for outcome in (
        scene.project.cli("check", "--base", base, "--format", "markdown"),
        scene.project.cli(*run, env=in_ci),
        scene.project.cli("merge", "shard.json", "--format", "html", env=in_ci),
    ):
        assert "hard" in outcome.stdout
        assert GOLDEN_TEXT not in outcome.output and "own words" not in outcome.output
    # On one's own terminal nothing is shared.
    assert GOLDEN_TEXT in scene.project.cli(*run).stdout
