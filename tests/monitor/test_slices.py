"""Where the failures are: `--by`, and the flagged traces in a terminal."""

import pytest

from tests.monitor.projects import LLM, first_judge, monitor, set_up, traffic
from tests.standins.model import fail_when_bad, verdict


def by_channel(project):
    chat = [row | {"meta": {"channel": "chat"}} for row in traffic(30, 60)]
    mail = [row | {"meta": {"channel": "mail"}} for row in traffic(3, 30, "SECRET-mail")]
    project.traces("chat.jsonl", chat)
    project.traces("live.jsonl", [*mail, *chat, *traffic(0, 10, "SECRET-other")])


def test_a_slice_has_the_figures_that_it_would_have_alone(project):
    set_up(project)
    by_channel(project)
    slices = first_judge(project, "--by", "meta.channel")["slices"]
    assert [(s["value"], s["flagged"], s["sampled"]) for s in slices] == [
        ("chat", 30, 60),
        ("mail", 3, 30),
        (None, 0, 10),
    ]
    alone = first_judge(project, path="chat.jsonl")
    assert (slices[0]["corrected_rate"], slices[0]["interval"]) == (
        alone["corrected_rate"],
        alone["interval"],
    )
    for report_format in ("text", "markdown"):
        report = monitor(project, "--by", "meta.channel", "--format", report_format).stdout
        assert ("30 of 60" in report, "errs alike in each slice" in report) == (True, True)


@pytest.mark.parametrize("report_format", ["text", "markdown", "html"])
def test_a_report_lists_the_worst_slice_first_and_names_it_in_a_block(project, report_format):
    set_up(project, max_rate=0.01)
    large = [row | {"channel": "large"} for row in traffic(8, 80)]
    small = [row | {"channel": "tiny"} for row in traffic(10, 20)]
    project.traces("live.jsonl", large + small)
    report = monitor(project, "--by", "channel", "--format", report_format).stdout
    slices = report.partition("worst first")[2]
    assert slices.index("10 of 20") < slices.index("8 of 80")
    assert "with 10 of 20 flagged" in report


def test_shards_merge_into_the_same_slices(project):
    set_up(project)
    by_channel(project)
    for number in (1, 2):
        monitor(project, "--by", "meta.channel", "--shard", f"{number}/2", "--output", f"{number}.json")
    merged = project.cli("merge", "1.json", "2.json", "--format", "json")
    assert merged.json == monitor(project, "--by", "meta.channel").json


@pytest.mark.parametrize(
    "args",
    [["id"], ["id", "--sample", 3], ["id", "--sample", 1], ["output"], ["meta"], ["remark"], ["chanel"]],
)
def test_what_is_no_category_is_refused_unquoted_before_any_call(project, model, args):
    set_up(project, LLM)
    same = {"output": "SECRET", "meta": {"user": "SECRET"}, "remark": "SECRET " * 20}
    project.traces("live.jsonl", [row | same for row in traffic()])
    outcome = monitor(project, "--by", *args)
    assert (outcome.exit_code, model.requests, "SECRET" in outcome.output) == (2, [], False)


def test_flagged_traces_and_their_reasoning_reach_only_a_terminal_outside_ci(project, model):
    set_up(project, LLM)
    model.reply = lambda request: verdict(fail_when_bad(request), "Because SECRET.\nAnd more.")
    project.cli("run")
    args = ("monitor", "live.jsonl", "--history", "history.jsonl", "--dashboard", "index.html")
    outcome = project.cli(*args)
    assert "SECRET-19 (live.jsonl:20) Because SECRET. And more." in outcome.stderr
    assert outcome.stderr.count("Because") == 20
    assert "SECRET" not in outcome.stdout + project.read("history.jsonl") + project.read("index.html")
    assert "SECRET" not in project.cli(*args, env={"CI": "true"}).output


def test_free_text_in_a_field_that_mostly_holds_a_category_is_in_no_report(project):
    set_up(project)
    rows = [row | {"remark": "fine" if n > 9 else f"SECRET {n}"} for n, row in enumerate(traffic())]
    project.traces("live.jsonl", rows)
    slices = first_judge(project, "--by", "remark")["slices"]
    assert [(s["value"], s["sampled"]) for s in slices] == [("fine", 90), ("(seen once)", 10)]
