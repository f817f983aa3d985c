import json
import re
import shutil

import pytest

from tests.monitor.projects import (
    FIELD,
    LLM,
    RULE,
    day,
    golden,
    headline,
    keep,
    kept,
    monitor,
    set_up,
    traffic,
)
from tests.real.tools import ROOT

# As users have it on disk. It must stay readable.
FORMAT_1 = (
    '{"format": 1, "date": "2026-03-01", "flagged": 22, "errors": 0, '
    '"sample": {"input": "ab12", "traces": 5000, "skipped": 0, "sampled": 100, "seed": 0}, '
    '"judge": {"name": "old", "severity": "FATAL", "gate": true, "max_rate": 0.1, '
    '"fingerprint": {"rubric": "cd34", "model": "small"}, '
    '"matrix": {"caught": 18, "missed": 2, "false_alarms": 1, "cleared": 19}, '
    '"split": "test", "left_out": 0, "reference": null, "doubt": null}}\n'
)


def test_it_holds_counts_in_date_order_also_when_the_ceiling_fails(project):
    set_up(project, max_rate=0.2)
    assert day(project, "2026-03-02", 50).exit_code == 1
    assert day(project, "2026-03-01", 10).exit_code == 0
    assert kept(project) == [("2026-03-01", 10), ("2026-03-02", 50)]
    assert "SECRET" not in project.read("history.jsonl") + project.read("index.html")


def test_lines_are_written_in_the_stored_format(project):
    set_up(project)
    keep(project)
    (line,), stored = project.read_jsonl("history.jsonl"), json.loads(FORMAT_1)
    assert list(line) == [*stored, "date_given", "landmarks"]
    assert list(line["sample"]) == list(stored["sample"])
    assert list(line["judge"]) == list(stored["judge"])


def test_stored_lines_are_drawn_and_kept_with_fields_that_this_version_lacks(project):
    set_up(project)
    stored = FORMAT_1.replace('"errors"', '"later": 1, "errors"')
    project.write("history.jsonl", stored)
    day(project, "2026-03-02")
    assert project.read("history.jsonl").startswith(stored)
    assert "last run 1 Mar" in project.read("index.html")


def test_a_rerun_does_not_count_twice_whatever_its_day_or_seed(project):
    set_up(project)
    day(project, "2026-03-01")
    before = project.read("history.jsonl")
    keep(project)
    assert project.read("history.jsonl") == before
    keep(project, "--seed", 9, "--sample", 50)
    (line,) = project.read_jsonl("history.jsonl")
    assert (line["date"], line["sample"]["sampled"]) == ("2026-03-01", 50)


def test_a_rerun_completes_a_broken_run_and_never_the_reverse(project, model):
    set_up(project, LLM)
    keep(project, "--max-calls", 10)
    assert project.read_jsonl("history.jsonl")[0]["errors"] == 90
    keep(project)
    project.write("rubric.md", "Fail a curt reply.")
    keep(project, "--max-calls", 10)
    assert [line["errors"] for line in project.read_jsonl("history.jsonl")] == [0]


def test_a_dry_run_writes_nothing(project, model):
    set_up(project, LLM)
    assert keep(project, "--dry-run", "--to-label", "label.jsonl").json["usage"]["planned_calls"] == 100
    assert not any((project / name).exists() for name in ("history.jsonl", "index.html", "label.jsonl"))


def test_runs_at_once_lose_no_line(project):
    set_up(project)
    project.write("history.jsonl", "".join(FORMAT_1.replace("ab12", str(n)) for n in range(2000)))
    for number in range(4):
        project.traces(f"{number}.jsonl", traffic(number))
    runs = [project.spawn("monitor", f"{n}.jsonl", "--history", "history.jsonl") for n in range(4)]
    assert [run.wait(120) for run in runs] == [0] * 4
    assert sorted(flagged for _, flagged in kept(project)) == [0, 1, 2, 3] + [22] * 2000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FORMAT_1.replace('"format": 1', '"format": 2'), "Upgrade evalbot"),
        (FORMAT_1 + FORMAT_1[:90], "history.jsonl:2"),
        (FORMAT_1.replace('"flagged": 22', '"flagged": 220'), "more traces than were sampled"),
        (f"<<<<<<< HEAD\n{FORMAT_1}=======\n>>>>>>> other\n", "merge-conflict"),
    ],
)
def test_a_bad_history_is_refused_before_any_call_and_left_alone(project, model, content, message):
    set_up(project, LLM)
    project.write("history.jsonl", content)
    outcome = keep(project)
    assert (outcome.exit_code, model.requests) == (2, [])
    assert message in outcome.stderr
    assert project.read("history.jsonl") == content


@pytest.mark.parametrize("file", ["history.jsonl", "live.jsonl"])
def test_the_report_cannot_overwrite_the_history_or_the_input(project, file):
    set_up(project)
    keep(project)
    before, outcome = project.read(file), keep(project, "--output", file)
    assert (outcome.exit_code, file in outcome.stderr, project.read(file)) == (2, True, before)


def test_the_dashboard_marks_a_changed_judge_and_not_a_changed_label_or_ceiling(project, model):
    set_up(project, LLM)
    day(project, "2026-03-01")
    set_up(project, LLM, golden(9, 1, 1, 9), max_rate=0.5)
    day(project, "2026-03-02")
    set_up(project, LLM, model="large")
    day(project, "2026-03-03")
    page = project.read("index.html")
    assert page.count('class="change"') == 1
    assert "On 3 Mar, the model changed (<code>small</code> to <code>large</code>)" in page


def test_the_dashboard_marks_changed_code(project):
    set_up(project, {"severity": "RISKY", "golden": "golden.jsonl", "python": "checks:rude"})
    code = "def rude(trace):\n    return 'fail' if 'BAD' in trace['output'] else 'pass'\n"
    for number, source in enumerate([code, code.replace("\n", "\r\n"), code.replace("BAD", "BA")], 1):
        project.write("checks.py", source)
        day(project, f"2026-03-0{number}")
    assert project.read("index.html").count('class="change"') == 1
    assert "On 3 Mar, the code changed" in project.read("index.html")


def test_the_dashboard_draws_no_rate_where_nothing_was_measured(project):
    set_up(project)
    for number in (1, 2, 3, 10, 11):
        day(project, f"2026-03-{number:02}")
    project.traces("live.jsonl", [{"id": "no verdict"}])
    keep(project, "--date", "2026-03-12")
    page = project.read("index.html")
    assert [page.count(f'class="{mark}"') for mark in ("line", "dot", "unjudged")] == [2, 5, 1]


@pytest.mark.browser
def test_the_dashboard_stands_alone_and_fits_a_phone(project, browser):
    set_up(project, FIELD, others={"rule": RULE}, max_rate=0.2)
    project.write("history.jsonl", FORMAT_1.replace('"old"', '"<img src=x>"'))
    for number in range(2, 12):
        day(project, f"2026-03-{number:02}", 3 * number)
    page, events = browser.new_page(viewport={"width": 360, "height": 700}, offline=True), []
    page.on("request", events.append)
    page.on("console", events.append)
    page.set_content(project.read("index.html"))
    assert page.locator("h2").all_inner_texts()[:3] == ["tone", "rule", "<img src=x>"]
    assert page.locator(".rates .band").count() == 3
    assert (events, page.evaluate("document.documentElement.scrollWidth")) == ([], 360)


def test_the_same_traces_under_another_date_take_no_day_away(project):
    set_up(project)
    for date in ("2026-03-01", "2026-03-02", "2026-03-02"):
        keep(project, "--date", date)
    assert kept(project) == [("2026-03-01", 20), ("2026-03-02", 20)]
    assert not list(project.root.glob(".*.lock"))


@pytest.mark.parametrize("option", ["--history", "--to-label", "--output"])
def test_an_output_is_never_sampled_as_input(project, option):
    set_up(project)
    project.traces("logs/a.jsonl", traffic())
    assert monitor(project, option, "logs/own.jsonl", path="logs").exit_code == 0
    assert "would overwrite" in monitor(project, option, "logs/own.jsonl", path="logs").stderr


def test_a_history_of_the_release_goes_on_and_marks_only_the_new_prompt_format(project):
    shutil.copytree(ROOT / "tests/released/monitor", project.root, dirs_exist_ok=True)
    stored = project.read("history.jsonl")
    keep(project, "--date", "2026-03-02")
    assert project.read("history.jsonl").startswith(stored)
    assert len(project.read_jsonl("history.jsonl")) == 10
    assert set(re.findall("On 2 Mar, (.*) changed", project.read("index.html"))) == {"the prompt format"}


def test_a_backfill_leaves_the_latest_day_on_top(project):
    set_up(project, max_rate=0.2)
    day(project, "2026-03-01", 10)
    day(project, "2026-03-02", 50)
    page = project.read("index.html")
    assert headline(project).startswith("Blocked on 2 Mar 2026")
    assert day(project, "2026-03-01", 10).exit_code == 0
    assert project.read("index.html") == page

    (project / "history.jsonl").unlink()
    day(project, "2026-03-02", 50)
    day(project, "2026-03-01", 10)
    assert project.read("index.html") == page


def test_a_good_input_does_not_hide_a_bad_one_of_the_same_day(project):
    set_up(project, max_rate=0.2)
    day(project, "2026-03-01", 50)
    day(project, "2026-03-01", 10)
    assert headline(project).startswith("Blocked")


def test_one_judges_run_clears_no_other_until_that_one_is_retired(project):
    set_up(project, others={"rule": RULE}, max_rate=0.2)
    day(project, "2026-03-01", 50)
    assert keep(project, "--judge", "rule", "--date", "2026-03-02").exit_code == 0
    assert headline(project) == "Blocked on 1 Mar 2026: the failure rate is above its ceiling for tone"
    keep(project, "--judge", "rule", "--date", "2026-04-01")
    assert headline(project) == "Blocked on 1 Mar 2026: the failure rate is above its ceiling for tone"
    project.config({"judges": {"rule": RULE}})
    keep(project, "--date", "2026-04-01")
    assert headline(project).startswith("Pass on 1 Apr 2026")
    assert "left out here: <code>tone</code>" in project.read("index.html")


def test_a_pass_is_no_evidence_after_30_days_without_a_run(project):
    set_up(project, others={"rule": RULE}, max_rate=0.2)
    day(project, "2026-03-01", 10)
    keep(project, "--judge", "rule", "--date", "2026-03-31")
    assert headline(project).startswith("Pass from 1 Mar to 31 Mar 2026")
    keep(project, "--judge", "rule", "--date", "2026-04-01")
    assert headline(project) == "Undecided on 1 Apr 2026: evidence is missing for tone"
    assert "it has not run for over 30 days" in project.read("index.html")


def test_a_day_that_is_judged_again_later_dates_no_change(project):
    set_up(project, RULE)
    for number in (1, 2, 3):
        day(project, f"2026-03-0{number}")
    set_up(project, RULE, rule={"must_not_match": "BA"})
    for number in (4, 2, 2):
        day(project, f"2026-03-0{number}")
    page = project.read("index.html")
    assert page.count('class="change"') == 1
    assert "On 4 Mar, the rule changed" in page
    assert "another version of this judge: 2 Mar." in page


def test_judging_one_of_a_days_inputs_again_marks_one_change(project):
    set_up(project, RULE)
    for date, flagged in (("2026-03-01", 10), ("2026-03-02", 10), ("2026-03-02", 20)):
        day(project, date, flagged)
    set_up(project, RULE, rule={"must_not_match": "BAD|WORSE"})
    day(project, "2026-03-02", 10)
    day(project, "2026-03-03", 10)
    assert set(re.findall(r"On (\d+ Mar), the", project.read("index.html"))) == {"2 Mar"}


def test_a_blocked_judge_stays_above_one_that_ran_later(project):
    set_up(project, max_rate=0.2, others={"later": RULE})
    day(project, "2026-03-01", 50)
    keep(project, "--date", "2026-03-02", "--judge", "later")
    page = project.read("index.html")
    assert page.index("severity RISKY") < page.index("severity HARMLESS")
