import itertools
import os

import pytest

from evalbot.core.verdicts import Stale
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.stats.voting import answers_needed
from tests.scenarios import RECORD, refusal, report, set_up, trace


def script(model, answers):
    """Answers the failing trace with these letters in turn."""
    letters = itertools.cycle(answers)
    model.reply = lambda r: "fail" if "BAD" in r.last and next(letters) == "F" else "pass"


def test_auto_gives_the_first_verdict_to_lead_by_three_or_else_the_majority_of_15():
    for answers in itertools.product((1, -1), repeat=15):
        leads = list(itertools.accumulate(answers))
        expected = next((lead for lead in leads if abs(lead) == 3), leads[-1])
        stop = next(
            n
            for n, lead in enumerate(leads, 1)
            if not answers_needed((n + lead) // 2, (n - lead) // 2, "auto")
        )
        assert leads[stop - 1] * expected > 0


@pytest.mark.parametrize(
    ("answers", "verdict", "votes"),
    [
        ("F", "fail", {"fail": 3}),
        ("PFFFF", "fail", {"fail": 4, "pass": 1}),
        ("PF", "pass", {"fail": 7, "pass": 8}),
    ],
)
def test_auto_asks_more_only_where_the_judge_wavers(project, model, answers, verdict, votes):
    script(model, answers)
    set_up(project, [trace("a", "fail"), trace("b", "pass")], repeats="auto")
    assert report(project, "run", "--dry-run")["usage"]["planned_calls"] == 6
    report(project, "run")
    line = project.read_jsonl(RECORD)[0]
    assert (line["verdict"], line["votes"], len(model.requests)) == (verdict, votes, sum(votes.values()) + 3)


def test_a_dry_run_counts_only_the_answers_that_the_cache_lacks(project, model):
    set_up(project, [trace("a", "fail"), trace("b", "pass")], repeats="auto")
    report(project, "run", "--max-calls", "2")
    assert report(project, "run", "--dry-run")["usage"]["planned_calls"] == 4


@pytest.mark.parametrize("repeats", [0, 26, "often"])
def test_other_repeats_are_refused(project, repeats):
    set_up(project, repeats=repeats)
    assert "Write `auto`, or a whole number from 1 to 25." in refusal(project, "check")


def test_a_caller_that_has_seen_enough_stops_the_remaining_jobs(project, model):
    set_up(project, repeats="auto")
    opened = Project.open(project / "evalbot.yml")
    jobs = [ModelJob(opened.judge("tone"), trace) for trace in opened.golden("tone")]
    with ModelCaller(os.environ, Cache(None), concurrency=1) as caller:
        outcomes = caller.ask(jobs, until=lambda job, outcome: job is jobs[1])
        assert ([outcome == Stale() for outcome in outcomes], caller.stopped) == (
            [False] * 2 + [True] * 6,
            None,
        )
        assert len(model.requests) == 6
        assert Stale() not in caller.ask(jobs)


def test_a_single_answer_is_one_fresh_call_and_leaves_the_cache_alone(project, model):
    set_up(project, [trace("a", "fail"), trace("b", "pass")], repeats="auto")
    opened = Project.open(project / "evalbot.yml")
    subject = opened.judge("tone"), opened.golden("tone")[0]
    with ModelCaller(os.environ, Cache(opened.files.cache_folder)) as caller:
        caller.ask([ModelJob(*subject)])
        model.reply = lambda request: "pass"
        single, whole = (caller.ask([ModelJob(*subject, single=single)])[0] for single in (True, False))
    assert (single.verdict, whole.votes, caller.budget.calls) == ("pass", {"fail": 3}, 4)
