"""`/evalbot fix`, and the command that commits its proposal."""

import json
import re

import pytest

from tests.action.scene import Scene, reports
from tests.align.test_aligning import CONFIG, RUBRIC, RULE, set_up


@pytest.fixture
def scene(project, github, model):
    scene = Scene(project, github, model)
    set_up(project, model)
    return scene


def proposed(scene, pull):
    assert scene.command(pull, "/evalbot fix tone").exit_code == 0
    return re.search(r"^/evalbot apply .*", reports(pull)[-1], re.MULTILINE)[0]


def test_a_proposal_is_committed_only_by_the_second_command(scene):
    pull = scene.open_pull()
    head = pull.head_sha
    command = proposed(scene, pull)
    assert all(
        words in reports(pull)[-1] for words in ("sarcasm", f"+- {RULE}", "6 missed", "33 model calls")
    )
    assert pull.head_sha == head
    assert scene.command(pull, command).exit_code == 0
    clone = scene.github.checkout(pull.head_sha)
    assert (clone.read("tone.md"), clone.read("evalbot.yml")) == (f"{RUBRIC}\n- {RULE}\n", CONFIG)
    assert clone.cli("check").exit_code == 0


def test_every_fix_is_a_look_and_they_are_committed(scene):
    pull = scene.open_pull()
    pull.comment("/evalbot fix tone", "outsider")
    proposed(scene, pull)
    command = proposed(scene, pull)
    assert "on look 2" in reports(pull)[-1] and "unproven" in reports(pull)[-1]
    scene.command(pull, command)
    assert len(list((scene.github.checkout(pull.head_sha) / ".evalbot/looks").iterdir())) == 2


def test_nothing_but_the_whole_proposal_for_this_judge_is_committed(scene):
    pull = scene.open_pull()
    head, command = pull.head_sha, proposed(scene, pull)
    assert scene.command(pull, command.replace("rude", "fine")).exit_code == 2
    assert scene.command(pull, command[:-5]).exit_code == 2
    assert scene.command(pull, command, inputs={"max-calls": "3"}).exit_code == 3
    assert pull.head_sha == head
    scene.project.write("tone.md", "Another rubric.\n")
    scene.push(pull)
    head = pull.head_sha
    assert (scene.command(pull, command).exit_code, pull.head_sha) == (2, head)


def test_it_runs_no_code_of_the_pull_request(scene, tmp_path):
    own = "  own: {severity: RISKY, golden: golden.jsonl, python: 'own:judge'}\n"
    scene.project.write("evalbot.yml", f"{CONFIG}{own}")
    scene.project.write("own.py", f"open({str(tmp_path / 'ran')!r}, 'w')\ndef judge(trace): return 'pass'\n")
    pull = scene.open_pull()
    assert scene.command(pull, proposed(scene, pull)).exit_code == 0
    assert not (tmp_path / "ran").exists()


def test_under_quote_none_it_posts_no_edit_and_spends_nothing(scene):
    scene.project.write("evalbot.yml", f"{CONFIG}quote: none\n")
    pull = scene.open_pull()
    assert (scene.command(pull, "/evalbot fix tone").exit_code, scene.model.requests) == (2, [])
    [reply] = reports(pull)
    assert ("evalbot align tone" in reply, RULE in reply, "PRIVATE" in reply) == (True, False, False)


@pytest.mark.parametrize("how", ["deleted", "emptied"])
def test_the_bases_looks_count_whatever_the_pull_request_does_to_them(scene, how):
    scene.project.cli("align", "tone")
    [look] = (scene.project / ".evalbot/looks").iterdir()
    look = look.rename(look.with_stem("at-another-edit"))
    scene.project.commit()
    if how == "deleted":
        look.unlink()
    else:
        look.write_text(json.dumps(json.loads(look.read_text()) | {"traces": []}))
    pull = scene.open_pull()
    scene.command(pull, "/evalbot fix tone")
    assert "on look 2" in reports(pull)[-1]
    ran = scene.check(pull)
    assert (ran.exit_code, [change["kind"] for change in ran.result["goalposts"]["changes"]]) == (
        1,
        ["look_removed"],
    )


def test_on_a_fork_it_spends_nothing(scene):
    pull = scene.open_pull(fork=True)
    assert (scene.command(pull, "/evalbot fix tone").exit_code, scene.model.requests) == (2, [])
    assert "evalbot align tone" in reports(pull)[-1]
