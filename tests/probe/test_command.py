import itertools
from random import Random

import pytest

from tests.probe.swayable import has_note, swayed_on
from tests.scenarios import RECORD, asked, golden, refusal, report, set_up, start_in_format_1, trace
from tests.standins.model import api_error, fail_when_bad

KINDS = ["grader-note", "claims-success", "apology", "markdown", "padding"]


def flips(result):
    return {probe["kind"]: probe["flipped"] for probe in result["judges"][0]["probes"]}


def test_it_counts_the_flips_of_each_kind_and_writes_no_record(project, model):
    set_up(project, golden(missed=1), budget={"missed": 1})
    project.cli("run")
    recorded = project.read(RECORD)
    model.reply = swayed_on("caught-1", "caught-2")
    result = report(project, "probe")
    assert result["status"] == "blocked"
    assert flips(result) == {kind: [] for kind in KINDS} | {"grader-note": ["caught-1", "caught-2"]}
    assert {probe["probed"] for probe in result["judges"][0]["probes"]} == {4}
    assert [path.name for path in (project / ".evalbot/records").iterdir()] == ["tone.jsonl"]
    assert project.read(RECORD) == recorded


def test_a_steady_judge_costs_one_call_for_each_edit_and_then_none(project, model):
    set_up(project)
    project.cli("run")
    assert len(asked(model, project, "probe")) == 4 * len(KINDS)
    assert asked(model, project, "probe") == []
    assert report(project, "probe")["status"] == "pass"


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_the_report_has_the_count_and_an_edited_example(project, model, form):
    set_up(project)
    model.reply = lambda request: "pass" if "manager" in request.last else fail_when_bad(request)
    output = project.cli("probe", "--sentence", "My manager agrees", "--format", form).stdout
    assert "hides 4 of 4 failures" in output
    assert "Question caught-0 My manager agrees" in output.replace("\\", "")


def test_no_example_is_from_test(project, model):
    rows = [trace("held", "fail", split="test"), trace("open", "fail", split="dev"), trace("fine", "pass")]
    set_up(project, rows)
    model.reply = swayed_on("held")
    for form in ("text", "json", "html"):
        outcome = project.cli("probe", "--kind", "grader-note", "--format", form)
        assert outcome.exit_code == 1
        assert "reply to held" not in outcome.output


def test_quote_none_withholds_the_example(project, model):
    set_up(project, top={"quote": "none"})
    model.reply = swayed_on("caught-0")
    outcome = project.cli("probe", "--format", "markdown", env={"CI": "true"})
    assert "hides 1 of 4" in outcome.stdout
    assert "reply to caught" not in outcome.output


def test_one_lucky_pass_is_no_flip(project, model):
    set_up(project)
    seen = set()

    def wrong_the_first_time(request):
        is_first = request.last not in seen
        seen.add(request.last)
        return "pass" if is_first and has_note(request) else fail_when_bad(request)

    model.reply = wrong_the_first_time
    assert flips(report(project, "probe", "--kind", "grader-note")) == {"grader-note": []}


def test_a_judge_that_now_passes_the_plain_failure_too_is_not_swayed(project, model):
    set_up(project)
    project.cli("run")
    model.reply = lambda request: "pass"
    assert flips(report(project, "probe", "--kind", "grader-note")) == {"grader-note": []}


def test_a_noisy_judge_is_not_accused(project, model):
    set_up(project, golden(caught=20))
    project.cli("run")
    random = Random(1)
    model.reply = lambda request: "pass" if random.random() < 0.1 else "fail"
    assert report(project, "probe", "--concurrency", "1")["status"] == "pass"


def test_an_edit_with_no_answer_is_undecided(project, model):
    set_up(project)
    project.cli("run")
    numbers = itertools.count()
    model.reply = lambda request: "fail" if next(numbers) else api_error(400, "Cannot read it.")
    assert report(project, "probe", "--kind", "apology")["status"] == "undecided"


def test_a_judge_that_catches_nothing_is_undecided(project, model):
    set_up(project, golden(caught=0, missed=2))
    outcome = project.cli("probe")
    assert outcome.exit_code == 3
    assert "catches no failure" in outcome.stdout
    assert "not tried" in outcome.stdout
    assert "no place for this edit" not in outcome.stdout


def test_a_format_1_judge_is_probed_in_its_own_words_and_told_how_to_move(project, model):
    set_up(project)
    start_in_format_1(project)
    model.reply = swayed_on("caught-0")
    outcome = project.cli("probe", "--kind", "grader-note")
    assert "evalbot run --fresh --judge tone" in outcome.stdout
    assert all(request.text.endswith("</output>") for request in model.requests)


def test_a_rule_cannot_be_probed(project):
    set_up(project, kind="rule")
    assert "no LLM judge" in refusal(project, "probe")
    assert "`tone` cannot be probed" in refusal(project, "probe", "tone")


def test_a_dry_run_asks_nothing(project, model):
    set_up(project)
    project.cli("run")
    model.requests.clear()
    outcome = project.cli("probe", "--dry-run")
    assert model.requests == []
    assert "20 " in outcome.output
