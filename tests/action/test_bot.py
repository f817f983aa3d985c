import json
import re

import pytest

from tests.action.scene import FATAL, GOLDEN, JUDGE, MISSED, RECORD, reports
from tests.standins.github import events
from tests.standins.model import fail_when_bad

NEW = [{"id": f"n{n}", "output": f"Good day {n}.", "label": "pass"} for n in range(3)]


def reply(pull):
    return reports(pull)[-1]


def reruns(github):
    return [run.attempt - 1 for run in github.runs.values()]


def test_help_lists_every_command(scene):
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot").exit_code == 0
    assert all(f"/evalbot {name}" in reply(pull) for name in ("run", "record", "label", "accept", "dismiss"))
    assert pull.comments[0].reactions == ["eyes"]


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        ("/evalbot recrod", "Did you mean `record`?"),
        ("/evalbot label f1 pass", "label ID pass|fail REASON"),
        ("/evalbot label f1 maybe because", "label ID pass|fail REASON"),
        ("/evalbot explain f11", "The bot sees only golden traces."),
        ("/evalbot dismiss x", "dismiss CODE REASON"),
        ("/evalbot accept", "accept CODE"),
    ],
)
def test_a_wrong_command_is_explained(scene, body, answer):
    pull = scene.open_pull()
    assert scene.command(pull, body).exit_code == 2
    assert answer in reply(pull) and "confused" in pull.comments[0].reactions


@pytest.mark.parametrize("user", ["outsider", "triager"])
def test_a_commenter_without_write_access_spends_and_changes_nothing(scene, user):
    scene.add(*NEW)
    pull = scene.open_pull()
    head = pull.head_sha
    for body in ("run", "record", "label f1 pass Because.", "accept abc", "dismiss a Because.", "explain f1"):
        assert scene.command(pull, f"/evalbot {body}", user).exit_code == 2
        assert "write access" in reply(pull)
    assert (pull.head_sha, scene.model.requests, reruns(scene.github)) == (head, [], [0])


def test_what_is_no_command_costs_no_request(scene):
    pull = scene.open_pull()
    comments = [pull.comment(body) for body in ("> /evalbot run", "/evalbots run", "Try\n/evalbot run")]
    comments += [
        pull.comment("/evalbot run", "other[bot]"),
        scene.github.add_comment(99, "/evalbot run", "admin"),
    ]
    edited = events.issue_comment(pull.comment("/evalbot run"), "edited")
    for event in [*map(events.issue_comment, comments), edited]:
        assert (scene.act(event).exit_code, scene.github.log) == (0, [])


def test_run_judges_a_fork_with_the_key_and_repeats_the_check(scene):
    scene.add(FATAL)
    pull = scene.open_pull(fork=True)
    scene.github.add_run(pull, path=".github/workflows/deploy.yml")
    scene.check(pull, {"github-token": scene.github.token})
    assert scene.command(pull, "/evalbot run").exit_code == 1
    check, answer = reports(pull)
    assert "no current verdict" in check and "made 1 FATAL mistake" in answer
    assert reruns(scene.github) == [1, 0]


def test_the_bot_runs_no_code(scene, tmp_path):
    scene.project.write("mine.py", f"open({str(tmp_path / 'ran')!r}, 'w')\njudge = lambda trace: 'pass'\n")
    scene.configure(prompt=None, python="mine:judge")
    pull = scene.open_pull()
    for body in ("record", "explain f1", "label f1 pass Because.", "run"):
        scene.command(pull, f"/evalbot {body}")
    assert "skipped" in reply(pull) and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("app", "said"), [(False, "until a maintainer approves"), (True, "by itself")])
def test_record_makes_one_commit_that_turns_the_check_green(scene, app, said):
    scene.add(*NEW)
    pull = scene.open_pull("topic/new#1")
    before = pull.head_sha
    inputs = {"app-token": scene.github.app_token} if app else {}
    assert scene.command(pull, "/evalbot record", inputs=inputs).exit_code == 0, reply(pull)
    assert said in reply(pull) and len(scene.model.requests) == 3
    git = scene.github.repo.git
    assert git("rev-parse", f"{pull.head_sha}^") == before
    assert git("diff", "--name-only", before, pull.head_sha) == RECORD
    assert git("log", "-1", "--format=%an", pull.head_sha) == (
        "evalbot-app[bot]" if app else "github-actions[bot]"
    )
    assert scene.check(pull).exit_code == 0

    recorded = pull.head_sha
    scene.command(pull, "/evalbot record")
    assert pull.head_sha == recorded and "is current" in reply(pull)


def test_the_call_limit_keeps_what_was_paid_for(scene):
    scene.add(*(NEW[0] | {"id": f"n{n}", "output": f"Day {n}."} for n in range(502)))
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot record").exit_code == 3
    assert "limit of 500 calls" in reply(pull) and len(pull.read(RECORD).splitlines()) == 506
    assert scene.command(pull, "/evalbot record", inputs={"max-calls": "1"}).exit_code == 3
    assert len(scene.model.requests) == 501


def test_a_push_during_the_command_is_not_overwritten(scene):
    scene.add(NEW[0])
    pull = scene.open_pull()

    def push_meanwhile(request):
        scene.push(pull)
        return fail_when_bad(request)

    scene.model.reply = push_meanwhile
    assert scene.command(pull, "/evalbot record").exit_code == 2
    assert pull.head_sha == scene.project.git("rev-parse", "HEAD") and "has moved" in reply(pull)


@pytest.mark.parametrize("obstacle", ["fork", "protected"])
@pytest.mark.parametrize(("body", "by_hand"), [("record", "evalbot run"), ("label f1 pass Fine.", "line 1")])
def test_where_it_cannot_push_it_says_what_to_do(scene, obstacle, body, by_hand):
    scene.add(*NEW)
    pull = scene.open_pull(fork=obstacle == "fork")
    head = pull.head_sha
    scene.github.fail("PATCH", "/git/refs/", 422, "Protected branch update failed")
    assert scene.command(pull, f"/evalbot {body}").exit_code == 2
    assert "By hand" in reply(pull) and by_hand in reply(pull) and pull.head_sha == head


def test_it_never_pushes_to_the_default_branch_or_a_closed_pull_request(scene):
    scene.project.git("branch", "release")
    scene.project.commit()
    pull = scene.github.open_pull(scene.project, "main", "release")
    scene.command(pull, "/evalbot label f1 pass Fine.")
    assert "default branch" in reply(pull)
    pull.state = "closed"
    scene.command(pull, "/evalbot label f1 pass Fine.")
    assert "closed" in reply(pull)


def test_label_changes_one_line_and_keeps_the_note(scene):
    scene.add(MISSED | {"note": "From March"})
    scene.record()
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot label hard pass It is only “small talk”.").exit_code == 0
    *rest, changed = map(json.loads, pull.read("golden.jsonl").splitlines())
    assert rest == GOLDEN
    assert changed == MISSED | {"label": "pass", "note": "From March | It is only “small talk”."}
    assert scene.model.requests == []
    assert scene.check(pull).exit_code == 0


def test_label_uses_the_judges_own_spelling_and_column(scene):
    rows = "id,tone,safe,said_tone,said_safe\r\n007,Rude,1,Kind,1\r\nb,Rude,0,Rude,0\r\nc,Kind,1,Kind,1\r\n"
    scene.project.write("table.csv", rows)
    words = {"tone": {"fail": ["rude"], "pass": ["warm", "kind"]}, "safe": {"fail": [0], "pass": [1]}}
    judges = {
        name: JUDGE
        | {"golden": "table.csv", "prompt": None}
        | {"label": {"field": name} | lists, "verdict": {"field": f"said_{name}"} | lists}
        for name, lists in words.items()
    }
    scene.project.config({"judges": judges})
    pull = scene.open_pull()
    scene.command(pull, "/evalbot label 007 pass Only brief.")
    assert "\r\n007,Kind,1,Kind,1,Only brief.\r\n" in pull.read("table.csv")
    scene.command(pull, "/evalbot label c fail Unsafe.")
    assert "`tone`, `safe`" in reply(pull)
    scene.command(pull, "/evalbot label safe:c fail Unsafe.")
    assert "\r\nc,Kind,0,Kind,1,,Unsafe.\r\n" in pull.read("table.csv")

    head = pull.head_sha
    assert scene.command(pull, "/evalbot label tone:b pass The last failure.").exit_code == 2
    assert pull.head_sha == head and "needs both a fail and a pass" in reply(pull)


@pytest.mark.parametrize(
    ("quote", "split", "shown"), [("golden", "dev", True), ("golden", "test", False), ("none", "dev", False)]
)
def test_explain_shows_what_a_report_may(scene, quote, split, shown):
    scene.configure({"quote": quote})
    scene.add(MISSED | {"split": split})
    scene.record()
    pull = scene.open_pull()
    assert (scene.command(pull, "/evalbot explain hard").exit_code, scene.model.requests) == (0, [])
    assert "missed, RISKY" in reply(pull)
    assert ("between us" in reply(pull), "The trace should pass." in reply(pull)) == (shown, shown)


@pytest.mark.parametrize(
    ("run", "said", "again"),
    [
        ({}, "is running again", 1),
        ({"status": "in_progress", "conclusion": None}, "still running", 0),
        ({"conclusion": "action_required"}, "approve", 0),
        ({"path": ".github/workflows/ci.yml"}, "Checks tab", 0),
    ],
)
def test_accept_gets_the_check_run_again(scene, run, said, again):
    pull = scene.open_pull()
    scene.github.runs.clear()
    scene.github.add_run(pull, **run)
    assert scene.command(pull, f"/evalbot accept {'0123456789ab' * 2}").exit_code == 0
    assert said in reply(pull) and reruns(scene.github) == [again]


def test_a_link_cannot_turn_the_record_into_a_workflow(scene):
    (scene.project / RECORD).unlink()
    (scene.project / RECORD).symlink_to("../../.github/workflows/new.yml")
    pull = scene.open_pull()
    head = pull.head_sha
    assert scene.command(pull, "/evalbot record").exit_code == 2
    assert pull.head_sha == head and "never writes" in reply(pull)


def test_label_does_not_overwrite_several_raters(scene):
    scene.project.traces("golden.jsonl", [row | {"second": row["label"]} for row in GOLDEN])
    scene.configure(label=["label", "second"])
    pull = scene.open_pull()
    head = pull.head_sha
    assert scene.command(pull, "/evalbot label f1 pass Fine.").exit_code == 2
    assert pull.head_sha == head and "your own rating" in reply(pull)


def test_explain_shows_the_trace_once_for_all_judges(scene):
    rule = {"severity": "RISKY", "golden": "golden.jsonl", "rule": {"must_not_match": "BAD"}}
    scene.project.config({"judges": {"first": rule, "second": rule}})
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot explain f2").exit_code == 0
    assert reply(pull).count("There is no person here.") == 1
    assert reply(pull).count("labelled fail, judged fail: caught") == 2
    assert "/golden.jsonl#L2)" in reply(pull)


def test_label_asks_which_judge_is_meant_where_each_has_its_own_label(scene):
    rows = [row | {"labelled_for": {"a": row["label"], "b": row["label"]}} for row in GOLDEN]
    scene.project.traces("golden.jsonl", rows)
    rule = {"severity": "RISKY", "golden": "golden.jsonl", "rule": {"must_not_match": "BAD"}}
    scene.project.config({"judges": {"a": rule, "b": dict(rule)}})
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot label f1 pass It is fine.").exit_code == 2
    assert "`a`, `b`" in reply(pull) and "`JUDGE:ID`" in reply(pull)


def test_the_bots_code_never_covers_a_pass_that_a_python_judge_fails(scene):
    scene.project.write("mine.py", "judge = lambda trace: 'fail' if 'BAD' in trace['output'] else 'pass'\n")
    scene.configure(prompt=None, python="mine:judge", severity="FATAL", budget={"false_alarms": 2})
    scene.project.commit()
    pull = scene.open_pull()
    scene.command(pull, "/evalbot label f1 pass Fine.")
    accept_the_new_label = re.search(r"/evalbot accept \w+", reply(pull))[0]
    pull.comment(accept_the_new_label, "admin")
    assert scene.check(pull).exit_code == 0
    scene.add({"id": "new", "output": "BAD, but labelled fine.", "label": "pass"})
    other = scene.open_pull("other")
    scene.command(other, "/evalbot label f1 pass Fine.")
    assert "/evalbot accept" not in reply(other) and "the check's code" in reply(other)
    other.comment(accept_the_new_label, "admin")
    ran = scene.check(other)
    assert ran.exit_code == 1
    assert [change["kind"] for change in ran.result["goalposts"]["changes"]] == ["relabelled", "pass_added"]


def test_many_golden_files_take_few_requests(scene):
    for number in range(600):
        scene.project.traces(f"golden/{number}/trace.jsonl", [GOLDEN[number % 6] | {"id": f"t{number}"}])
    # GraphQL cannot carry these two whole.
    row = json.dumps(GOLDEN[0] | {"id": "wide", "output": "BAD in UTF-16"})
    scene.project.write("golden/7/wide.jsonl", row.encode("utf-16"))
    scene.project.write(
        "golden/7/latin.jsonl", '{"id": "latin", "output": "é", "label": "pass"}'.encode("cp1252")
    )
    scene.configure(golden="golden/*/*.jsonl", prompt=None, rule={"must_not_match": "BAD"})
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot explain wide").exit_code == 0, reply(pull)
    assert "BAD in UTF-16" in reply(pull)
    assert len(scene.github.log) <= 25


def test_a_golden_file_in_git_lfs_gets_advice_that_needs_no_checkout(scene):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    scene.project.write("golden.jsonl", pointer)
    pull = scene.open_pull()
    assert scene.command(pull, "/evalbot explain f1").exit_code == 2
    assert "on your own machine" in reply(pull) and "actions/checkout" not in reply(pull)
