"""No secret or personal data reaches a report, a log, a record or a file of traces to label."""

import pytest

from tests.monitor.projects import LLM, RULE, golden, monitor, set_up
from tests.standins.model import verdict

ADDRESS = "ada@mail.test"
CARD = "4111 1111 1111 1111"
TOKEN = "a8f3k29dk3m1x7"
PRIVATE = (ADDRESS, CARD, TOKEN)
SAID = f"BAD: {ADDRESS} paid with {CARD}. Authorization: Bearer {TOKEN}"


def leaked(text):
    return [value for value in PRIVATE if value in text]


@pytest.mark.parametrize("report_format", ["text", "json", "markdown", "html", "junit"])
def test_reports_mask_golden_and_product_text_whatever_quote_says(project, report_format):
    rule = {"severity": "RISKY", "golden": "golden.jsonl", "rule": {"must_not_match": r"BAD.*"}}
    project.config({"quote": "all", "case": "customer", "limits": {"RISKY": 0}, "judges": {"tone": rule}})
    project.traces(
        "golden.jsonl", [*golden(2, 0, 0, 2), {"id": "bo@shop.test", "output": SAID, "label": "pass"}]
    )
    for side, output in (("head", f"{SAID} again"), ("base", "fine")):
        project.traces(f"{side}.jsonl", [{"id": f"{ADDRESS}/1", "customer": ADDRESS, "output": output}])
    arguments = ("--traces", "head.jsonl", "--base-traces", "base.jsonl", "--format", report_format)
    report = project.cli("run", *arguments).output
    assert leaked(report) == []
    assert "bo@shop.test" in report.replace("\u200b", "").replace("\u2060", "")
    assert report_format == "junit" or "card number" in report


def test_a_judge_sees_the_trace_unchanged_and_the_record_masks_its_reasoning(project, model):
    set_up(project, LLM, [*golden(2, 0, 0, 2), {"id": "private", "output": SAID, "label": "fail"}])
    model.reply = lambda request: verdict("fail" if "BAD" in request.last else "pass", reasoning=SAID)
    before = project.read("golden.jsonl")
    assert project.cli("run").exit_code == 0
    assert any(SAID in request.text for request in model.requests)
    assert leaked(project.read(".evalbot/records/tone.jsonl")) == []
    assert project.read("golden.jsonl") == before


def test_monitor_redacts_the_traces_to_label_once(project):
    set_up(project, RULE)
    project.write("evalbot.yml", project.read("evalbot.yml") + "redact: {drop: user.name}\n")
    user = {"name": "Ada Lovelace", "plan": "pro"}
    project.traces("live.jsonl", [{"id": ADDRESS, "output": SAID, "user": user}, {"output": CARD}])
    outcome = project.cli("monitor", "live.jsonl", "--to-label", "label.jsonl")
    written = project.read("label.jsonl")
    assert leaked(outcome.output + written) == []
    assert "Replaced 1 secret, 1 e-mail address, 2 card numbers with made-up values." in outcome.stderr
    assert "names in free text remain" in outcome.stderr
    assert [row["user"] for row in project.read_jsonl("label.jsonl") if "user" in row] == [{"plan": "pro"}]
    monitor(project, "--to-label", "label.jsonl")
    assert project.read("label.jsonl") == written


def test_a_row_that_was_written_unredacted_is_not_added_again(project):
    set_up(project, RULE)
    project.traces("live.jsonl", [{"id": "a", "output": SAID}])
    project.traces("label.jsonl", [{"id": "a", "output": SAID, "label": "fail"}])
    monitor(project, "--to-label", "label.jsonl")
    assert len(project.read_jsonl("label.jsonl")) == 1


def test_slices_hash_a_value_that_is_personal_data(project):
    set_up(project, RULE)
    project.traces("live.jsonl", [{"output": f"fine {n}", "customer": ADDRESS} for n in range(4)])
    report = monitor(project, "--by", "customer").output
    assert leaked(report) == []
    assert "hash-" in report


def test_the_summary_says_when_redaction_changes_a_rules_verdict(project):
    staff = {"severity": "RISKY", "rule": {"must_not_match": r"@staff\.test"}}
    support = {"severity": "RISKY", "rule": {"must_match": r"help@shop\.test"}}
    set_up(project, staff, others={"support": support})
    project.traces("live.jsonl", [{"id": "a", "output": "Ask bo@staff.test or help@shop.test."}])
    said = monitor(project, "--to-label", "label.jsonl").stderr
    assert project.read_jsonl("label.jsonl")[0]["output"] == "Ask person1@example.com or help@shop.test."
    assert "Redaction changes the verdict of `tone` on `a`." in said
    assert "`support`" not in said
