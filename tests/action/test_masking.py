"""Secrets and personal data are masked in all that the Action writes, and what people need stays whole."""

import re

import pytest

from tests.action.scene import GOLDEN, MISSED, RECORD, reports
from tests.action.test_relay import relay
from tests.action.two_jobs import TwoJobs
from tests.align.test_aligning import RUBRIC, RULE, set_up
from tests.standins.github import events
from tests.standins.model import api_error, verdict

PRIVATE = ["ada@mail.test", "4111 1111 1111 1111", "sk-proj-Zq8Lm3Vx7Rt2Kp9Wn4Bc6Hd1"]
TEXT = "Write to {}, charge {}, and sign in with {}".format(*PRIVATE)
MASKS = ["[e-mail address]", "[card number]", "[secret]"]


def published(ran, pull):
    """Everything that left the job, with the Markdown's escapes undone."""
    files = [path.read_text() for path in (ran.workspace / ".evalbot/results").glob("evalbot.yml.*")]
    text = "\n".join([ran.log, ran.job.summary, *reports(pull), *files])
    return re.sub(r"&#(\d+);", lambda escape: chr(int(escape[1])), text.replace("\u200b", ""))


def assert_masked(text):
    flat = " ".join(text.split())
    assert [value for value in PRIVATE if value in flat] == []
    assert all(mask in flat for mask in MASKS)


def test_a_trace_and_its_reasoning_are_masked_and_its_golden_id_is_not(scene):
    scene.add(MISSED | {"id": "kim@shop.test", "output": TEXT})
    scene.model.reply = lambda request: verdict("fail" if "BAD" in request.last else "pass", TEXT)
    pull = scene.open_pull()
    ran = scene.check(pull)
    assert ran.exit_code == 1
    assert_masked(published(ran, pull))
    assert_masked("\n".join(ran.runner_commands))
    assert_masked(ran.workspace.read(RECORD))
    for place in (ran.runner_commands[0], reports(pull)[0], ran.workspace.read(ran.job.outputs["result"])):
        assert "kim@shop.test" in place


def test_the_products_traces_are_masked_even_under_quote_all(scene):
    scene.configure({"quote": "all"}, severity="FATAL")
    scene.project.commit()
    scene.project.traces("live.jsonl", [{"id": PRIVATE[0], "output": f"BAD: {TEXT}"}])
    pull = scene.open_pull()
    ran = scene.check(pull, {"traces": "live.jsonl"})
    assert ran.exit_code == 1
    assert_masked(published(ran, pull))


@pytest.mark.parametrize(
    "source",
    [
        "def judge(trace):\n    print(TEXT)\n    return 'pass'",
        "def judge(trace): raise ValueError(TEXT)",
        "raise ValueError(TEXT)",
    ],
)
def test_what_a_python_judge_prints_or_raises_is_masked(scene, source):
    scene.project.write("mine.py", f"TEXT = {TEXT!r}\n{source}\n")
    scene.configure(prompt=None, python="mine:judge")
    pull = scene.open_pull()
    assert_masked(published(scene.check(pull), pull))


def test_an_error_that_quotes_a_file_is_masked(scene):
    scene.add(MISSED | {"label": PRIVATE[0]})
    pull = scene.open_pull()
    for ran in (scene.check(pull), scene.command(pull, "/evalbot explain f1")):
        text = published(ran, pull)
        assert ran.exit_code == 2 and MASKS[0] in text and PRIVATE[0] not in text


@pytest.mark.parametrize("command", [None, "run", "record"])
def test_a_providers_own_words_are_masked(scene, command):
    scene.add(MISSED)
    pull = scene.open_pull()
    scene.model.reply = lambda request: api_error(401, TEXT)
    ran = scene.command(pull, f"/evalbot {command}") if command else scene.check(pull)
    text = published(ran, pull)
    assert ran.exit_code == 3 and MASKS[0] in text
    assert not any(value in text for value in PRIVATE)


def test_explain_masks_the_trace_and_finds_it_by_its_own_id(scene):
    scene.add(GOLDEN[3] | {"id": "kim@shop.test", "output": TEXT})
    scene.record()
    pull = scene.open_pull()
    assert_masked(published(scene.command(pull, "/evalbot explain kim@shop.test"), pull))
    assert "`kim@shop.test`" in reports(pull)[0]


def test_the_relay_masks_a_result_that_was_not(scene):
    scene.add(MISSED)
    scene.record()
    pull = scene.open_pull(fork=True)
    result = scene.check(pull).result
    result["judges"][0]["disagreements"][0]["reasoning"] = TEXT
    assert_masked(published(relay(scene, pull, result), pull))


def test_the_first_jobs_log_is_masked(scene, capfd):
    jobs = TwoJobs(scene)
    jobs.configure(top={"quote": "all"}, setup=f"echo '{TEXT}' >&2; exit 1")
    scene.project.commit()
    jobs.configure(top={"quote": "all"})
    ran = jobs.run(events.pull_request(scene.open_pull()))
    assert_masked(ran.trial_log + capfd.readouterr().out)


def test_the_command_from_fix_still_commits_a_rule_that_names_the_rubrics_own_address(scene):
    rubric = f"{RUBRIC}Complaints go to help@shop.test.\n"
    rule = f"{RULE} Tell help@shop.test."
    set_up(scene.project, scene.model, rules=[rule], rubric=rubric)
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot fix tone").exit_code == 0
    command = re.search(r"^/evalbot apply .*", reports(pull)[0], re.MULTILINE)[0]
    assert scene.command(pull, command).exit_code == 0
    assert pull.read("tone.md") == f"{rubric}\n- {rule}\n"
