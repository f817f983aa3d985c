"""Which day a run belongs to, and which runs still decide the dashboard's status."""

import datetime
import json
import random

import pytest

from tests.monitor.projects import FIELD, RULE, day, headline, keep, kept, monitor, set_up, traffic
from tests.real.tools import ROOT

TODAY = datetime.datetime.now(datetime.UTC).date()
CAPPED = FIELD | {"max_rate": 0.2}


def join_with(project, older):
    """As the example workflow does: its branch keeps every line that was ever written."""
    lines = (older + project.read("history.jsonl")).splitlines(keepends=True)
    project.write("history.jsonl", "".join(dict.fromkeys(lines)))


def test_a_renamed_judge_keeps_its_chart_and_its_next_run_lifts_the_block(project):
    set_up(project, CAPPED)
    day(project, "2026-03-01", 50)
    for name, date in (("manners", "2026-03-02"), ("courtesy", "2026-03-03")):
        project.config({"judges": {name: CAPPED}})
        day(project, date, 10)
    assert headline(project) == "Pass on 3 Mar 2026: the failure rate is within its ceiling for courtesy"
    page = project.read("index.html")
    assert "3 runs as a table" in page
    assert "under the name <code>manners</code>, <code>tone</code>" in page


def test_a_judge_that_was_renamed_and_edited_no_longer_blocks_once_it_has_run(project):
    set_up(project, CAPPED, others={"rule": RULE})
    day(project, "2026-03-01", 50)
    edited = RULE | {"rule": {"must_not_match": "BAD|WORSE"}, "max_rate": 0.2}
    project.config({"judges": {"manners": edited, "rule": RULE}})
    keep(project, "--judge", "rule", "--date", "2026-03-02")
    assert headline(project) == "Undecided on 1 Mar 2026: evidence is missing for manners"
    day(project, "2026-03-02", 10)
    assert headline(project).startswith("Pass on 2 Mar 2026")
    assert "left out here: <code>tone</code>" in project.read("index.html")


def whole_day():
    return [*traffic(15, 20, "morning"), *traffic(0, 180, "later")]


def shuffled(rows):
    return random.Random(0).sample(rows, len(rows))


@pytest.mark.parametrize("order", [list, lambda rows: rows[::-1], shuffled])
@pytest.mark.parametrize("early", [1, 20])
def test_the_whole_day_replaces_its_first_traces_in_any_order(project, order, early):
    set_up(project, CAPPED)
    project.traces("morning.jsonl", order(whole_day()[:early]))
    project.traces("live.jsonl", order(whole_day()))
    assert keep(project, "--date", "2026-03-01", path="morning.jsonl").exit_code == 1
    assert keep(project, "--date", "2026-03-01").exit_code == 0
    assert headline(project).startswith("Pass on 1 Mar 2026")
    assert len(kept(project)) == 2
    keep(project, path="morning.jsonl")
    assert headline(project).startswith("Pass on 1 Mar 2026")


def test_a_whole_day_in_shards_replaces_its_first_traces(project):
    set_up(project, CAPPED)
    project.traces("live.jsonl", whole_day()[:20])
    keep(project, "--date", "2026-03-01")
    project.traces("live.jsonl", whole_day())
    for number in (1, 2):
        monitor(project, "--date", "2026-03-01", "--shard", f"{number}/2", "--output", f"{number}.json")
    project.cli("merge", "1.json", "2.json", "--history", "history.jsonl", "--dashboard", "index.html")
    assert headline(project).startswith("Pass on 1 Mar 2026")


@pytest.mark.parametrize("shared", [slice(0), slice(0, 1), slice(10, 20)])
def test_a_larger_input_that_lacks_some_of_the_bad_traces_hides_no_block(project, shared):
    set_up(project, CAPPED)
    morning = whole_day()[:20]
    project.traces("live.jsonl", morning)
    keep(project, "--date", "2026-03-01")
    project.traces("live.jsonl", [*morning[shared], *traffic(0, 180, "other region")])
    assert keep(project, "--date", "2026-03-01").exit_code == 0
    assert headline(project).startswith("Blocked on 1 Mar 2026")


def test_a_backfill_that_forgot_its_date_is_moved_for_every_judge_and_stays_moved(project):
    set_up(project, CAPPED, others={"rule": RULE})
    day(project, "2026-03-05", 10)
    project.traces("old.jsonl", traffic(50))
    keep(project, path="old.jsonl")
    assert headline(project).startswith("Blocked")
    older = project.read("history.jsonl")

    outcome = keep(project, "--date", "2026-03-01", "--judge", "tone", path="old.jsonl")
    assert f"from {TODAY} to 2026-03-01" in outcome.stderr
    corrected = [("2026-03-01", 50)] * 2 + [("2026-03-05", 10)] * 2
    assert kept(project) == corrected
    assert headline(project).startswith("Pass on 5 Mar 2026")

    keep(project, path="old.jsonl")
    join_with(project, older)
    keep(project)
    assert kept(project) == corrected


def test_a_date_that_was_given_is_never_moved(project):
    set_up(project)
    keep(project, "--date", "2026-03-02")
    keep(project)
    outcome = keep(project, "--date", "2026-03-01")
    assert kept(project) == [("2026-03-01", 20), ("2026-03-02", 20)]
    assert "the same traces under 2026-03-02 too" in outcome.stderr


def test_a_date_in_the_future_is_refused(project):
    set_up(project)
    outcome = keep(project, "--date", TODAY + datetime.timedelta(2))
    assert outcome.exit_code == 2
    assert "is in the future" in outcome.stderr
    assert not (project / "history.jsonl").exists()


@pytest.mark.parametrize("days_ahead", [1, 2, 400])
def test_a_stored_date_in_the_future_hides_no_block(project, days_ahead):
    set_up(project, CAPPED)
    day(project, "2026-03-01", 10)
    [line] = project.read_jsonl("history.jsonl")
    project.write("history.jsonl", json.dumps(line | {"date": str(TODAY + datetime.timedelta(days_ahead))}))
    day(project, TODAY, 50)
    assert headline(project).startswith(f"Blocked on {TODAY.day} {TODAY:%b %Y}")


def test_a_history_of_the_release_opens_whole_and_its_wrong_dates_can_be_corrected(project):
    """Release 0.3.0 wrote it. The traces `late` are dated a week late, and `typo` a century."""
    set_up(project, RULE, max_rate=0.2)
    stored = (ROOT / "tests/released/monitor/misdated-history.jsonl").read_text()
    project.write("history.jsonl", stored)
    day(project, "2026-03-05", 10)
    assert set(stored.splitlines()) < set(project.read("history.jsonl").splitlines())
    assert headline(project).startswith("Blocked on 9 Mar 2026")
    assert "which this page leaves out: <code>2126-03-04</code>" in project.read("index.html")

    for prefix, flagged, date in (("late", 50, "2026-03-02"), ("typo", 5, "2026-03-04")):
        project.traces("live.jsonl", traffic(flagged, prefix=prefix))
        keep(project, "--date", date)
    days = [(int(date[-2:]), flagged) for date, flagged in kept(project)]
    assert days == [(1, 10), (2, 11), (2, 50), (3, 12), (4, 5), (5, 10)]
    assert headline(project).startswith("Pass on 5 Mar 2026")
