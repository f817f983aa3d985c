import pytest

from tests.action.scene import FATAL, JUDGE, MISSED, reports
from tests.standins.github import events
from tests.standins.model import verdict


def writes(github):
    return [request for request in github.log if "comments" in request and not request.startswith("GET")]


def test_ours_is_the_133rd_and_a_person_has_copied_it(scene):
    pull = scene.open_pull()
    scene.check(pull)
    [first] = pull.comments
    first.delete()
    for number in range(130):
        pull.comment(f"Remark {number}")
    copies = [pull.comment(first.body, "outsider"), pull.comment(f"> {first.body}", "github-actions[bot]")]
    ours = pull.comment(first.body, "github-actions[bot]")
    scene.add(FATAL)
    scene.push(pull)
    scene.check(pull)
    assert writes(scene.github) == [f"PATCH /issues/comments/{ours.id}"]
    assert "Blocked" in ours.body and not any("Blocked" in copy.body for copy in copies)


@pytest.mark.parametrize("token", ["app_token", "personal_token"])
def test_any_token_finds_its_own_comment(scene, token):
    pull = scene.open_pull()
    for _ in range(2):
        scene.check(pull, {"github-token": getattr(scene.github, token)})
    assert len(pull.comments) == 1


def test_two_configs_keep_a_comment_and_a_result_each(scene):
    scene.project.config({"model": "small", "judges": {"other": JUDGE}}, "second.yml")
    pull = scene.open_pull()
    configs = ["evalbot.yml", "second.yml", "./evalbot.yml", "second.yml"]
    paths = {scene.check(pull, {"config": config}).job.outputs["result"] for config in configs}
    first, second = reports(pull)
    assert "handoff" in first and "other" in second and len(paths) == 2


@pytest.mark.parametrize("applied", [True, False])
def test_a_502_leaves_exactly_one_comment(scene, applied):
    pull = scene.open_pull()
    scene.github.fail("POST", "/comments", 502, applied=applied)
    assert scene.check(pull).runner_commands == []
    assert len(pull.comments) == 1


def test_an_unchanged_body_is_not_written_again(scene):
    pull = scene.open_pull()
    for _ in range(2):
        scene.check(pull, env={"GITHUB_RUN_ID": "7"})
    assert (len(pull.comments), writes(scene.github)) == (1, [])


def test_an_older_run_leaves_the_newer_heads_comment(scene):
    pull = scene.open_pull()
    older, workspace = events.pull_request(pull), scene.github.checkout(pull.merge_ref)
    scene.add(FATAL)
    scene.push(pull)
    scene.check(pull)
    assert scene.act(older, workspace=workspace).exit_code == 0
    assert "Blocked" in reports(pull)[0]


@pytest.mark.parametrize(("traces", "exit_code"), [([], 0), ([FATAL], 1)])
def test_a_read_only_token_changes_no_exit_code(scene, traces, exit_code):
    scene.add(*traces)
    scene.record()
    pull = scene.open_pull(fork=True)
    ran = scene.check(pull)
    assert (ran.exit_code, pull.comments, scene.model.requests) == (exit_code, [], [])
    assert "judge says fail" in ran.job.summary
    assert ran.runner_commands[-1].startswith("::warning") and "read-only" in ran.runner_commands[-1]


def test_an_answer_that_is_not_githubs_changes_no_exit_code(scene):
    pull = scene.open_pull()
    scene.github.fail("GET", "/pulls/", 200, "Sign in to the proxy", times=99)
    scene.github.fail("GET", "/comments", 200, "Sign in to the proxy", times=99)
    ran = scene.check(pull)
    assert ran.exit_code == 0 and "job summary" in ran.runner_commands[-1]


def test_commenting_can_be_turned_off(scene):
    pull = scene.open_pull()
    assert (scene.check(pull, {"comment": "false"}).exit_code, pull.comments) == (0, [])


def test_2000_long_disagreements_keep_the_verdict_and_matrix(scene):
    long = "語" * 1500
    rows = [MISSED | {"id": f"m{n}", "output": f"{n} {long}", "verdict": "pass"} for n in range(2000)]
    scene.project.traces("golden.jsonl", [*rows, {"id": "p", "label": "pass", "verdict": "pass"}])
    scene.configure(prompt=None, verdict="verdict")
    pull = scene.open_pull()
    ran = scene.check(pull)
    [comment] = reports(pull)
    assert ran.exit_code == 1 and len(ran.job.summary.encode()) < 1024 * 1024
    assert "Blocked" in comment and "2,000 missed" in comment


def test_quote_none_holds_for_all_that_leaves(scene):
    scene.configure({"quote": "none"})
    scene.add(MISSED)
    scene.model.reply = lambda request: verdict("pass", "It says: between us.")
    pull = scene.open_pull()
    ran = scene.check(pull)
    files = [ran.workspace.read(ran.job.outputs[name]) for name in ("result", "report")]
    for text in [ran.log, ran.job.summary, *reports(pull), *files]:
        assert "hard" in text and "between us" not in text


@pytest.mark.parametrize("fork", [False, True])
def test_only_a_branch_is_told_to_ask_the_bot_for_the_record(scene, fork):
    scene.project.write("handoff.md", "A new rubric.\n")
    summary = scene.check(scene.open_pull(fork=fork), key=False).job.summary
    assert "stale" in summary
    assert ("/evalbot record" in summary) != fork


def test_the_log_the_summary_and_the_page_all_say_that_a_failure_was_dismissed(scene):
    scene.configure(severity="FATAL")
    scene.project.commit()
    scene.project.traces("product.jsonl", [{"id": "chat", "output": "Not BAD at all."}])
    pull, inputs = scene.open_pull(), {"traces": "product.jsonl"}
    code = scene.check(pull, inputs).result["traces"]["failures"][0]["code"]
    scene.command(pull, f"/evalbot dismiss {code} A compliment")
    ran = scene.check(pull, inputs)
    for drawn in (ran.log, ran.job.summary, ran.workspace.read(ran.job.outputs["report"])):
        assert "dismissed: A compliment" in drawn
