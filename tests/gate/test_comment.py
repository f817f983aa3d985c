"""What the gate's report says. Run with UPDATE_SNAPSHOTS=1 after a change of wording, and read the diff."""

import json
import os
import re
from html import unescape
from pathlib import Path

import pytest

from tests.scenarios import golden, judge, set_up, trace

SNAPSHOTS = Path(__file__).parent / "snapshots"
UPDATE = os.environ.get("UPDATE_SNAPSHOTS")


def comment(project, *args):
    return project.cli("check", *args, "--format", "markdown").stdout


def visible_lines(markdown):
    """What a reader sees before opening any fold."""
    innermost_fold = re.compile(r"(?s)<details><summary>([^\n]*)</summary>((?!<details>).)*?</details>")
    while innermost_fold.search(markdown):
        markdown = innermost_fold.sub(r"\1", markdown)
    return [line for line in markdown.splitlines() if line]


def three_judges(project, rows, **tone):
    project.traces("golden.jsonl", rows)
    project.traces("other.jsonl", golden(missed=1))
    other = judge("verdict", golden="other.jsonl", budget={"missed": 1})
    project.config({"judges": {"tone": judge("verdict", **tone), "policy": other, "safety": other}})


@pytest.fixture
def change(project):
    """It breaks `tone`, waives one of its mistakes, and leaves two other judges alone."""
    three_judges(project, golden(), failure="A rude reply.")
    project.commit()
    project.branch("change")
    rows = [
        *golden(false_alarms=1),
        trace("grave", "fail", "pass", severity="FATAL"),
        trace("mute", "pass", tool=""),
    ]
    rows[0]["tool"] = "pass"
    three_judges(project, rows, failure="A rude reply.", waivers={"alarm-0": "Policy unclear"})
    return project


@pytest.mark.parametrize(("report_format", "name"), [("text", "blocked.txt"), ("markdown", "blocked.md")])
def test_a_blocked_change_reads_as_its_snapshot(change, report_format, name):
    drawn = change.cli("check", "--base", "main", "--format", report_format).stdout
    drawn = re.sub(r"\b[0-9a-f]{24}\b", "CODE", drawn)
    if UPDATE:
        (SNAPSHOTS / name).write_text(drawn, encoding="utf-8")
    assert drawn == (SNAPSHOTS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("report_format", ["text", "markdown", "html"])
def test_the_formats_state_the_same_facts(change, report_format):
    change.traces("outputs.jsonl", [trace("live", "fail")])
    args = ["run", "--base", "main", "--traces", "outputs.jsonl", "--format"]
    result = change.cli(*args, "json").json
    drawn = unescape(re.sub(r"</?(code|b)>|[`\u200b]", "", change.cli(*args, report_format).stdout))
    tone = next(each for each in result["judges"] if each["name"] == "tone")
    facts = [*tone["reasons"], *tone["changes"]]
    facts += [
        each["id"] for each in (*tone["disagreements"], *tone["problems"], *result["traces"]["failures"])
    ]
    facts += ["waived: Policy unclear", "2 of 5 missed: 40%, and may be up to 81%", "1 of 1 trace failed"]
    facts += ["nobody gets a chance to undo it", "caught → missed"]
    assert [fact for fact in facts if fact.replace("`", "") not in drawn] == []


def test_an_unrelated_change_takes_five_lines(project):
    three_judges(project, golden())
    project.commit()
    project.branch("change")
    lines = visible_lines(comment(project, "--base", "main"))
    assert len(lines) == 5
    assert "<code>policy</code></b> · pass · 1 of 5 missed · 0 false alarms in 4" in lines[1]


def test_a_green_comment_folds_even_the_judge_that_changed(project):
    three_judges(project, golden())
    project.commit()
    project.branch("change")
    rows = golden()
    rows[0]["tool"] = "pass"
    three_judges(project, rows, budget={"missed": 1})
    code = project.cli("check", "--base", "main", "--format", "json").json["goalposts"]["code"]

    markdown = comment(project, "--base", "main", "--accept", code)
    title, goalposts, tone, *others = visible_lines(markdown)
    assert title == "### ✅ Pass: 3 judges are within budget; product outputs not judged"
    assert "Goalposts moved" in goalposts and "accepted by" in goalposts
    assert tone.endswith("1 of 4 missed · 0 false alarms in 4 · 1 newly broken")
    assert len(others) == 3 and "0 → 1 missed" in markdown
    # A terminal has no folds to open, so it still shows that matrix.
    assert "0 → 1 missed" in project.cli("check", "--base", "main", "--accept", code).stdout


def test_only_the_severities_that_occur_are_named(project):
    set_up(project, golden(missed=14, caught=13), "verdict")
    assert set(re.findall("FATAL|RISKY|MISSED|HARMLESS", comment(project))) == {"RISKY"}
    assert "| RISKY | wrong, but a person still checks it | 14 |" in comment(project)


def test_a_rate_says_when_it_rests_on_the_test_split(project):
    rows = [row | {"split": "test" if row["id"].endswith(("0", "1")) else "dev"} for row in golden(missed=3)]
    set_up(project, rows, "verdict")
    assert "in `test`, 2 of 4 missed: 50%, and may be up to 90%" in comment(project)


def test_an_excerpt_shows_the_end_of_a_conversation_and_its_calls(project):
    call = {"id": "1", "function": {"name": "refund", "arguments": json.dumps({"city": "München"})}}
    messages = [
        {"role": "system", "content": "Policy. " * 500},
        {"role": "assistant", "tool_calls": [call]},
        *({"role": role, "content": f"Chat {n}. " * 40} for n in range(20) for role in ("user", "assistant")),
        {"role": "assistant", "content": "The last word."},
    ]
    set_up(
        project, [*golden(), {"id": "a", "messages": messages, "label": "fail", "tool": "pass"}], "verdict"
    )
    for drawn in (comment(project), project.cli("check").stdout):
        assert '[calls refund] {"city": "München"}' in drawn
        assert "[assistant] The last word." in drawn
        assert "Policy" not in drawn


@pytest.mark.parametrize("report_format", ["text", "markdown", "html", "junit"])
def test_a_rule_names_its_failed_check_where_text_is_withheld(project, report_format):
    set_up(project, golden(false_alarms=1), "rule", top={"quote": "none"})
    drawn = project.cli("check", "--format", report_format, env={"CI": "true"}).stdout
    assert "must_not_match" in drawn
    assert "reply to" not in drawn


def test_an_error_on_a_test_trace_does_not_quote_it(project):
    project.write("mine.py", "def judge(trace):\n    raise ValueError(trace['output'])\n")
    set_up(project, [row | {"split": "test"} for row in golden()], None, python="mine:judge")
    assert "reply to" not in project.cli("check").stdout
    assert "reply to" in project.cli("check", "--show-test").stdout


@pytest.mark.parametrize("splits", [("dev", "test"), ("dev", "dev")])
def test_a_blocked_rubric_is_offered_an_edit_only_where_one_can_be_measured(project, model, splits):
    set_up(project, [row | {"split": splits[n % 2]} for n, row in enumerate(golden(missed=1))])
    assert ("`evalbot align tone`" in project.cli("run").stdout) == ("test" in splits)
