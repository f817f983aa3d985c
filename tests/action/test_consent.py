import re

import pytest

from tests.action.scene import BOT_WORKFLOW, FATAL, GOLDEN, JUDGE, MISSED, reports
from tests.standins.github import events

TRACES = {"traces": "product.jsonl"}


def move_goalposts(scene, top=None):
    scene.configure(top, budget={"missed": 1})
    pull = scene.open_pull()
    ran = scene.check(pull)
    assert ran.exit_code == 1
    return pull, f"/evalbot accept {ran.result['goalposts']['code']}"


def test_an_acceptance_counts_until_the_goalposts_move_further(scene):
    pull, accept = move_goalposts(scene)
    assert accept in reports(pull)[0]
    pull.comment(f"{accept}\r\nThat is fair.")
    assert scene.check(pull).exit_code == 0
    assert "accepted by <code>maintainer</code>" in reports(pull)[0]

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
    assert ran.exit_code == 1 and "Could not check the access of `maintainer`" in reports(pull)[0]


@pytest.mark.parametrize(("on_the_base", "exit_code"), [(True, 0), (False, 1)])
def test_only_the_bases_self_accept_lets_the_author_accept(scene, on_the_base, exit_code):
    scene.configure({"self_accept": on_the_base})
    scene.project.commit()
    pull, accept = move_goalposts(scene, {"self_accept": True})
    assert (scene.command(pull, accept, "author").exit_code == 0) == on_the_base
    assert scene.check(pull).exit_code == exit_code


@pytest.mark.parametrize(
    ("user", "more", "exit_code"),
    [("admin", {}, 0), ("author", {}, 1), ("admin", {"budget": {"missed": 1}}, 1)],
)
def test_an_admin_may_turn_self_accept_on_alone(scene, user, more, exit_code):
    scene.configure({"self_accept": True}, **more)
    pull = scene.open_pull(user=user)
    accept = f"/evalbot accept {scene.check(pull).result['goalposts']['code']}"
    assert (scene.command(pull, accept, user).exit_code == 0) == (exit_code == 0)
    assert scene.check(pull).exit_code == exit_code


@pytest.mark.parametrize(("user", "exit_code"), [("admin", 0), ("author", 3)])
def test_an_admin_may_mend_a_broken_base_alone(scene, user, exit_code):
    scene.add(GOLDEN[0])
    scene.project.commit()
    scene.add()
    pull = scene.open_pull(user=user)
    pull.comment(f"/evalbot accept {scene.check(pull).result['goalposts']['code']}", user)
    assert scene.check(pull).exit_code == exit_code


def test_one_comment_accepts_several_codes(scene):
    scene.configure(budget={"missed": 1})
    scene.add(MISSED)
    pull = scene.open_pull()
    result = scene.check(pull, key=False).result
    pull.comment(
        f"/evalbot accept {result['goalposts']['code'].upper()} `{result['missing']['code']}` as agreed"
    )
    assert scene.check(pull, key=False).exit_code == 0


def test_the_reply_to_label_gives_the_command_to_accept(scene):
    scene.add(MISSED)
    scene.record()
    scene.project.commit()
    pull = scene.open_pull()
    scene.command(pull, "/evalbot label hard pass It was fine.")
    command = re.search(r"/evalbot accept \w+", reports(pull)[-1])[0]
    assert scene.check(pull).exit_code == 1
    pull.comment(command, "admin")
    assert scene.check(pull).exit_code == 0


def test_whoever_asked_the_bot_for_a_label_cannot_accept_it(scene):
    scene.add(FATAL)
    scene.record()
    scene.project.commit()
    pull = scene.open_pull()
    scene.command(pull, "/evalbot label hard pass It was fine.", "maintainer")
    accept = re.search(r"/evalbot accept \w+", reports(pull)[-1])[0]
    pull.comments[0].delete()
    assert scene.command(pull, accept, "maintainer").exit_code == 2
    assert "you are an author too" in reports(pull)[-1]
    assert scene.check(pull).exit_code == 1
    assert "asked the bot for one of its commits" in reports(pull)[-1]
    assert scene.act(events.merge_group(pull)).exit_code == 1
    pull.comment(accept, "admin")
    assert scene.check(pull).exit_code == 0


def test_whoever_asked_the_bot_for_the_record_can_still_accept(scene):
    scene.add({"id": "new", "output": "Good day.", "label": "pass"})
    pull, accept = move_goalposts(scene)
    assert scene.command(pull, "/evalbot record", "maintainer").exit_code == 0
    assert scene.command(pull, accept, "maintainer").exit_code == 0
    assert scene.check(pull).exit_code == 0


def test_an_acceptance_counts_though_its_timestamps_differ(scene):
    pull, accept = move_goalposts(scene)
    pull.comment(accept).touch()
    assert scene.check(pull).exit_code == 0


def test_without_graphql_only_a_comment_with_equal_timestamps_counts(scene):
    pull, accept = move_goalposts(scene)
    scene.github.fail("POST", "/graphql", 403, times=99)
    pull.comment("Thanks").edit(accept)
    assert scene.check(pull).exit_code == 1
    pull.comment(accept)
    assert scene.check(pull).exit_code == 0


def test_the_report_says_why_each_acceptance_does_not_count(scene):
    pull, accept = move_goalposts(scene)
    for user in ("author", "outsider", "helper[bot]"):
        pull.comment(accept, user)
    pull.comment("Thanks", "admin").edit(accept)
    pull.comment(f"/evalbot accept {'0' * 24}")
    ran = scene.check(pull)
    causes = ["opened this pull request", "no write access", "an app", "was edited", "not a code of this run"]
    for cause, sentence in zip(causes, ran.result["not_counted"], strict=True):
        assert cause in sentence and cause in reports(pull)[0]
    pull.comment(accept)
    assert "not_counted" not in scene.check(pull).result


@pytest.mark.parametrize("installed", [True, False])
def test_a_bots_command_is_offered_only_where_the_bot_is_installed(scene, installed):
    if not installed:
        # The pull request that adds the bot's workflow cannot use it yet.
        workflow = scene.project.read(BOT_WORKFLOW)
        (scene.project / BOT_WORKFLOW).unlink()
        scene.project.commit()
        scene.project.write(BOT_WORKFLOW, workflow)
    scene.add({"id": "new", "output": "Good day.", "label": "pass"})
    pull, accept = move_goalposts(scene)
    [comment] = reports(pull)
    assert accept in comment
    assert ("/evalbot record" in comment) == installed
    assert ("Then re-run this check." in comment) != installed


def test_the_merge_queue_passes_only_what_was_accepted_on_the_pull_request(scene):
    pull, accept = move_goalposts(scene)
    assert scene.act(events.merge_group(pull)).exit_code == 1
    pull.comment(accept)
    assert scene.act(events.merge_group(pull)).exit_code == 0


@pytest.mark.parametrize(
    ("ahead", "exit_code"), [({"top": {"limits": {"RISKY": 5}}}, 0), ({"rows": [MISSED]}, 1)]
)
def test_each_loosening_against_the_entry_ahead_must_have_been_accepted(scene, ahead, exit_code):
    """The entry ahead makes one of the same changes, or adds a trace that this one's `golden` leaves out."""

    def configure(limit, golden="golden/*.jsonl"):
        scene.configure({"limits": {"RISKY": limit}}, golden=golden, waivers={"hard": "Known."})

    scene.project.traces("golden/a.jsonl", GOLDEN)
    scene.project.traces("golden/b.jsonl", [GOLDEN[0] | {"id": "spare", "output": "BAD: spare."}])
    configure(0)
    scene.record()
    scene.project.commit()
    configure(5, "golden/a.jsonl")
    pull = scene.open_pull()
    pull.comment(f"/evalbot accept {scene.check(pull).result['goalposts']['code']}")
    assert scene.check(pull).exit_code == 0

    scene.project.switch("main")
    if "top" in ahead:
        configure(5)
    else:
        scene.project.traces("golden/c.jsonl", ahead["rows"])
    scene.project.commit()
    scene.github.push(scene.project)
    assert scene.act(events.merge_group(pull)).exit_code == exit_code


def flag(scene, severity):
    scene.configure(None if severity == "FATAL" else {"limits": {severity: 0}}, severity=severity)
    scene.project.commit()
    scene.project.traces("product.jsonl", [{"id": "chat 7", "output": "Not BAD at all, dear customer."}])
    pull = scene.open_pull()
    ran = scene.check(pull, TRACES)
    assert ran.exit_code == 1
    assert "dear customer" not in ran.log + ran.job.summary + reports(pull)[0] + str(ran.result)
    code = ran.result["traces"]["failures"][0]["code"]
    assert code in reports(pull)[0]
    return pull, f"/evalbot dismiss {code} It is a compliment."


def test_a_dismissal_holds_until_the_pull_request_changes_the_product(scene):
    pull, dismiss = flag(scene, "FATAL")
    assert scene.command(pull, dismiss).exit_code == 0
    assert "POST /actions/runs" in " ".join(scene.github.log)
    scene.project.write("README.md", "Unrelated.\n")
    scene.push(pull)
    assert scene.check(pull, TRACES).exit_code == 0
    assert "It is a compliment." in reports(pull)[0]
    assert scene.act(events.merge_group(pull), TRACES).exit_code == 0
    scene.project.traces("product.jsonl", [{"id": "chat 7", "output": "BAD, and far worse."}])
    scene.push(pull)
    assert scene.check(pull, TRACES).exit_code == 1


def test_a_dismissal_holds_for_one_judge(scene):
    pull, dismiss = flag(scene, "FATAL")
    pull.comment(dismiss)
    rule = {"severity": "FATAL", "rule": {"must_not_match": "dear"}}
    scene.project.config(
        {"model": "small", "judges": {"handoff": JUDGE | {"severity": "FATAL"}, "other": rule}}
    )
    scene.push(pull)
    assert scene.check(pull, TRACES).job.outputs["fatal"] == "1"


@pytest.mark.parametrize(("severity", "exit_code"), [("FATAL", 1), ("RISKY", 0)])
def test_an_author_may_dismiss_anything_but_a_fatal(scene, severity, exit_code):
    pull, dismiss = flag(scene, severity)
    pull.comment(dismiss, "author")
    assert scene.check(pull, TRACES).exit_code == exit_code


def test_what_is_no_dismissal(scene):
    pull, dismiss = flag(scene, "FATAL")
    for user in ("outsider", "triager", "github-actions[bot]"):
        pull.comment(dismiss, user)
    pull.comment(dismiss.removesuffix(" It is a compliment."))
    pull.comment("Thanks").edit(dismiss)
    assert scene.command(pull, "/evalbot dismiss `chat 7` It is a compliment.").exit_code == 2
    assert scene.check(pull, TRACES).exit_code == 1
