import pytest

from tests.action.scene import MISSED, reports
from tests.standins.github import events

TRACES = {"traces": "product.jsonl"}


def move_goalposts(scene, top=None):
    scene.add(MISSED)
    scene.record()
    scene.configure(top, budget={"missed": 1})
    pull = scene.open_pull()
    ran = scene.check(pull)
    assert ran.exit_code == 1
    return pull, f"/evalbot accept {ran.result['goalposts']['code']}"


def test_an_acceptance_counts_until_the_goalposts_move_further(scene):
    pull, accept = move_goalposts(scene)
    assert accept in reports(pull)[0]
    pull.comment(f"{accept}\r\nThe new trace is a hard one.")
    assert scene.check(pull).exit_code == 0
    assert "accepted by `maintainer`" in reports(pull)[0]

    scene.project.write("README.md", "Unrelated.\n")
    scene.push(pull)
    assert scene.check(pull).exit_code == 0
    scene.configure(budget={"missed": 2})
    scene.push(pull)
    assert scene.check(pull).exit_code == 1


def test_an_acceptance_lapses_with_its_comment_or_its_givers_access(scene):
    pull, accept = move_goalposts(scene)
    comment = pull.comment(accept, "admin")
    assert scene.check(pull).exit_code == 0
    comment.delete()
    assert scene.check(pull).exit_code == 1
    pull.comment(accept)
    scene.github.roles["maintainer"] = "read"
    assert scene.check(pull).exit_code == 1


def test_what_is_no_acceptance(scene):
    pull, accept = move_goalposts(scene)
    scene.github.roles["helper[bot]"] = "write"
    for user in ("author", "triager", "outsider", "helper[bot]"):
        pull.comment(accept, user)
    for body in ("> {}", "```\n{}\n```", "`{}`", "    {}", "<!--\n{}\n-->", "Do not write\n{}", "{}0"):
        pull.comment(body.format(accept))
    pull.comment("Looks good").edit(accept)
    assert scene.check(pull).exit_code == 1


def test_an_access_that_cannot_be_checked_is_none(scene):
    pull, accept = move_goalposts(scene)
    pull.comment(accept)
    scene.github.fail("GET", "/permission", 403)
    ran = scene.check(pull)
    assert ran.exit_code == 1 and "No acceptance counts" in ran.log


@pytest.mark.parametrize(("on_the_base", "exit_code"), [(True, 0), (False, 1)])
def test_only_the_bases_self_accept_lets_the_author_accept(scene, on_the_base, exit_code):
    scene.configure({"self_accept": on_the_base})
    scene.project.commit()
    pull, accept = move_goalposts(scene, {"self_accept": True})
    assert (scene.command(pull, accept, "author").exit_code == 0) == on_the_base
    assert scene.check(pull).exit_code == exit_code


def test_the_merge_queue_does_not_ask_again(scene):
    pull, _ = move_goalposts(scene)
    assert scene.act(events.merge_group(pull)).exit_code == 0


@pytest.fixture
def flagged(scene):
    scene.configure(severity="FATAL")
    scene.project.commit()
    scene.project.traces("product.jsonl", [{"id": "chat 7", "output": "Not BAD at all, dear customer."}])
    pull = scene.open_pull()
    ran = scene.check(pull, TRACES)
    assert (ran.exit_code, ran.job.outputs["fatal"]) == (1, "1")
    assert "dear customer" not in ran.log + ran.job.summary + reports(pull)[0] + str(ran.result)
    return pull


def test_a_dismissal_counts_for_its_own_head_only(scene, flagged):
    assert scene.command(flagged, "/evalbot dismiss `chat 7` It is a compliment.").exit_code == 0
    assert "POST /actions/runs" in " ".join(scene.github.log)
    assert scene.check(flagged, TRACES).exit_code == 0
    assert "It is a compliment." in reports(flagged)[0]
    assert scene.act(events.merge_group(flagged), TRACES).exit_code == 0
    scene.push(flagged)
    assert scene.check(flagged, TRACES).exit_code == 1


def test_a_dismissal_does_not_follow_a_force_push_back(scene, flagged):
    first = flagged.head_sha
    scene.push(flagged)
    flagged.comment("/evalbot dismiss `chat 7` Fine in this commit.")
    scene.project.git("reset", "--hard", first)
    flagged.push(scene.project)
    scene.github.add_run(flagged)
    assert scene.check(flagged, TRACES).exit_code == 1


def test_what_is_no_dismissal(scene, flagged):
    dismiss = "/evalbot dismiss `chat 7` It is a compliment."
    for user in ("outsider", "triager", "github-actions[bot]"):
        flagged.comment(dismiss, user)
    flagged.comment("/evalbot dismiss `chat 7`")
    flagged.comment("Thanks").edit(dismiss)
    assert scene.check(flagged, TRACES).exit_code == 1

    flagged.comment(dismiss)
    scene.github.fail("GET", "/actions/runs", 403)
    ran = scene.check(flagged, TRACES)
    assert ran.exit_code == 1 and "actions: read" in ran.log
