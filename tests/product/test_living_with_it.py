"""FATAL failures of the product, and how long an acceptance holds."""

import re
from itertools import cycle

import pytest

from tests.product.test_lost_evidence import BY_TASK, RUN, gate, kinds, rows, title
from tests.scenarios import asked, golden, judge, report, set_up, trace
from tests.standins.model import api_error, fail_when_bad, verdict

BASE = ("--base", "main")


def failing(*cases, word="reply", size=20):
    return rows(size, 2, bad=lambda case, trial: case in cases, word=word)


def offered(project):
    return re.findall(r"--accept \w{24}", project.cli(*RUN, *BASE, "--format", "markdown").stdout)


def status(project, head, codes):
    return gate(project, failing(), head, *BASE, *" ".join(codes).split())["status"]


@pytest.mark.parametrize(
    ("answers", "status", "calls"),
    [
        # A failure that blocks takes one more call, which asks where it went wrong.
        (["fail"], "blocked", 4),
        (["fail", *["pass"] * 4], "pass", 5),
        (["fail", "pass", *["fail"] * 3], "blocked", 6),
    ],
)
def test_a_fatal_blocks_once_fresh_answers_confirm_it(project, model, answers, status, calls):
    set_up(project, severity="FATAL")
    project.cli("run")
    project.traces("live.jsonl", [{"id": n, "input": "Hi", "output": "Odd"} for n in range(2)])
    given = cycle(answers)
    model.reply = lambda request: verdict(next(given))
    run = ("run", "--traces", "live.jsonl")
    assert [len(asked(model, project, *run)) for _ in range(2)] == [calls, 0]
    result = report(project, *run)
    assert (result["status"], len(result["traces"]["failures"])) == (status, 2)


def test_a_fatal_that_cannot_be_asked_about_again_stands(project, model):
    set_up(project, severity="FATAL")
    project.cli("run")
    project.traces("live.jsonl", [{"input": "Hi", "output": "Odd"}])
    replies = iter([verdict("fail")])
    model.reply = lambda request: next(replies, api_error(400))
    assert report(project, "run", "--traces", "live.jsonl")["status"] == "blocked"


def test_shards_confirm_their_own_fatals_and_hold_no_reasoning(project, model):
    set_up(project, severity="FATAL")
    project.cli("run")
    project.traces("live.jsonl", [{"input": "Hi", "output": f"Odd {n}"} for n in range(6)])
    seen = set()

    def wrong_at_first(request):
        is_first = request.last not in seen
        seen.add(request.last)
        return verdict("fail" if is_first else "pass", "It is private.")

    model.reply = wrong_at_first
    for n in (1, 2):
        project.cli(
            "run", "--traces", "live.jsonl", "--shard", f"{n}/2", "--output", f"{n}.json", env={"CI": "true"}
        )
        assert "private" not in project.read(f"{n}.json")
    assert report(project, "merge", "1.json", "2.json")["status"] == "pass"


def start_change(project, **keys):
    set_up(project, kind="rule", top=BY_TASK, **keys)
    project.write(".gitignore", "head.jsonl\nbase.jsonl\n")
    project.write("app.py", "a\nb\nc\nd\ne\n")
    project.commit()
    project.branch("change")
    project.write("app.py", "a\nb\nc\nd\nchanged\n")
    project.commit()


def test_an_accepted_fatal_covers_that_judge_and_case_while_the_change_stays_the_same(project):
    start_change(project, severity="FATAL")
    assert status(project, failing(3), []) == "blocked"
    codes = offered(project)
    assert status(project, failing(3, word="other words"), codes) == "pass"
    assert "2 FATAL failures, in `t3`" in title(project, *BASE, *codes[0].split())
    assert status(project, failing(3, 4), codes) == "blocked"

    project.write("README.md", "Docs")
    project.commit()
    project.switch("main")
    project.write("app.py", "new first line\na\nb\nc\nd\ne\n")
    project.commit()
    project.switch("change")
    project.git("rebase", "main")
    assert status(project, failing(3, word="again"), codes) == "pass"

    project.config(
        {"judges": {"tone": judge(None, severity="FATAL", rule={"must_not_match": ["BAD", "x{9}"]})}}
        | BY_TASK
    )
    assert status(project, failing(3), codes) == "blocked"
    project.git("restore", "evalbot.yml")
    project.write("app.py", project.read("app.py") + "more\n")
    assert status(project, failing(3), codes) == "blocked"


def test_an_accepted_regression_holds_unless_the_head_is_clearly_worse(project):
    start_change(project)
    assert status(project, failing(*range(6)), []) == "blocked"
    codes = offered(project)
    for cases, expected in ((5, "pass"), (7, "pass"), (16, "blocked")):
        assert status(project, failing(*range(cases), word="other words"), codes) == expected
    project.write("app.py", "rewritten\n")
    assert status(project, failing(*range(6)), codes) == "blocked"


def test_known_failures_are_compared_with_the_base(project):
    start_change(project, severity="FATAL")
    base = failing(0, 1, 2)
    assert kinds(gate(project, base, failing(0), *BASE)) == ["product_fatal"]
    assert "`known_failures: true`" in project.cli(*RUN, *BASE, "--format", "markdown").stdout
    gate(project, failing(), failing(0))
    assert "known_failures" not in project.cli(*RUN, *BASE, "--format", "markdown").stdout

    set_up(project, kind="rule", top=BY_TASK, severity="FATAL", known_failures=True)
    assert kinds(gate(project, base, failing(0), *BASE)) == ["goalposts"]
    project.commit()
    assert gate(project, base, failing(0, 20, size=21))["status"] == "pass"
    assert title(project).endswith("FATAL allowed by `known_failures`: `t20`")
    assert kinds(gate(project, base, failing(*range(9)))) == ["regression"]

    set_up(project, kind="rule", top=BY_TASK, severity="FATAL")
    assert report(project, "check", "--base", "HEAD")["goalposts"]["changes"] == []


def test_the_headline_names_a_newly_waived_fatal(project):
    labelled = [*golden(), trace("slip", "fail", "pass")]
    set_up(project, labelled, "rule", severity="FATAL")
    project.commit()
    set_up(project, labelled, "rule", severity="FATAL", waivers={"slip": "Known"})
    code = report(project, "check", *BASE)["goalposts"]["code"]
    check = ("check", *BASE, "--accept", code, "--format", "markdown")
    assert "FATAL newly waived: `slip`" in project.cli(*check).stdout.partition("\n")[0]
    project.commit()
    assert "newly waived" not in project.cli(*check).stdout


def test_a_green_comment_lists_no_newly_failing_case_within_noise(project):
    start_change(project)
    assert gate(project, failing(0), failing(1, 2))["traces"]["against_base"][0]["newly_failing"] == [
        "t1",
        "t2",
    ]
    comment = project.cli(*RUN, "--format", "markdown").stdout
    assert "newly failing" not in comment and "####" not in comment


def test_with_no_key_the_product_is_undecided_until_accepted(project, model):
    set_up(project, top=BY_TASK)
    project.cli("run")
    model.reply = fail_when_bad
    project.traces("base.jsonl", failing())
    project.traces("head.jsonl", failing(word="new"))
    no_key = {"env": {"OPENAI_API_KEY": None}}
    result = report(project, *RUN, **no_key)
    assert (result["status"], "OPENAI_API_KEY" in result["stopped"]) == ("undecided", True)
    comment = project.cli(*RUN, "--format", "markdown", **no_key).stdout
    assert "with the judge's key" in comment and "--accept" not in comment
    assert report(project, *RUN, "--accept", result["missing"]["code"], **no_key)["status"] == "pass"
