"""`run --base` tries an edited judge beside its old version on unlabelled traces, and only says so."""

import pytest

from tests.scenarios import RUBRIC, golden, judge, report, set_up, start_in_format_1
from tests.standins.model import Completion, api_error, verdict
from tests.unlabelled.edit import EDITED, edit, ids, reply, start, unlabelled

RUN = ("run", "--base", "main")
CURT = ["curt-0", "curt-1", "curt-2"]
SLOW = ["slow-0", "slow-1"]


def comment(project, *more, **options):
    return project.cli(*RUN, "--format=markdown", *more, **options).stdout


@pytest.fixture
def edited(project, model):
    start(project, model, unlabelled())
    edit(project, model)


def test_the_comment_says_what_moved_and_the_next_run_is_free(project, model, edited):
    result = report(project, *RUN)
    [changes] = result["unlabelled"]
    assert (result["status"], result["usage"]["calls"]) == ("pass", 20)
    assert (ids(changes["now_pass"]), ids(changes["now_fail"])) == (CURT, SLOW)
    in_view = comment(project).partition("<details>")[0]
    assert "on 10 unlabelled traces, this edit passes 3 that failed before, and fails 2." in in_view
    assert len(model.requests) == 20


def test_a_second_edit_asks_only_the_new_judge(project, model, edited):
    report(project, *RUN)
    edit(project, model, RUBRIC + "Please.\n")
    assert "on 10 unlabelled traces, this edit changes no verdict." in comment(project)
    assert len(model.requests) == 10


def test_it_takes_200_traces_and_the_same_ones_from_a_shuffled_file(project, model):
    rows = unlabelled(curt=100, slow=0, fine=130)
    start(project, model, rows)
    edit(project, model)
    [changes] = report(project, *RUN)["unlabelled"]
    assert (changes["compared"], len(model.requests)) == (200, 400)
    assert 70 < len(changes["now_pass"]) < 100
    project.traces("golden.jsonl", [*golden(), *reversed(rows)])
    assert report(project, *RUN)["usage"]["calls"] == 0


def test_copies_labelled_texts_and_unfinished_traces_are_not_asked_about(project, model):
    rows = unlabelled(curt=1, slow=0, fine=0)
    labelled = golden()[0]
    rows.append(rows[0] | {"id": "copy"})
    rows.append({"id": "known", "input": labelled["input"], "output": labelled["output"]})
    rows.append({"id": "broke", "input": "Hello?", "error": "timeout"})
    start(project, model, rows)
    edit(project, model)
    [changes] = report(project, *RUN)["unlabelled"]
    assert (changes["sampled"], changes["compared"], len(model.requests)) == (1, 1, 2)


def test_nothing_is_asked_or_said_without_an_edit_a_base_or_a_key(project, model):
    start(project, model, unlabelled())
    set_up(project, [*golden(), *unlabelled()], failure="It is rude.")
    model.requests.clear()
    assert "unlabelled" not in report(project, *RUN)
    assert not model.requests
    edit(project, model)
    assert "unlabelled" not in report(project, "run")
    assert "unlabelled" not in report(project, "check", "--base", "main")
    keyless = report(project, *RUN, env={"OPENAI_API_KEY": None})
    assert (keyless["status"], keyless["stopped"], "unlabelled" in keyless) == ("pass", None, False)
    assert not model.requests


def test_a_dry_run_counts_the_calls_that_the_run_then_makes(project, model):
    start(project, model, unlabelled())
    project.write("tone.md", RUBRIC + EDITED)
    project.traces("product.jsonl", [{"id": "p", "input": "Hi", "output": "CURT hello"}])
    model.requests.clear()
    arguments = (*RUN, "--traces", "product.jsonl")
    planned = report(project, *arguments, "--dry-run")["usage"]["planned_calls"]
    words = comment(project, "--dry-run")
    assert "a real run would ask the old and the new judge about 10 unlabelled traces" in words
    assert not model.requests
    assert planned == report(project, *arguments)["usage"]["calls"] == 8 + 2 * 11


def test_the_gate_gets_its_calls_first_and_a_limit_leaves_the_status(project, model):
    start(project, model, unlabelled())
    project.write("tone.md", RUBRIC + EDITED)
    result = report(project, *RUN, "--max-calls", 8 + 6, "--concurrency", 1)
    [changes] = result["unlabelled"]
    assert (result["status"], result["stopped"], changes["compared"]) == ("pass", None, 3)
    words = comment(project, "--max-calls", 2, "--concurrency", 1)
    assert "6 more were not compared. Stopped at the limit of 2 calls." in words
    assert "WARNING" not in words
    assert "CAUTION" not in words


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (api_error(503, "Overloaded"), "503"),
        (api_error(401, "Wrong key"), "401"),
        (api_error(404, "The model is gone", code="model_not_found"), "model"),
        (Completion("No idea."), "gave no verdict"),
    ],
)
def test_a_failing_model_leaves_the_status(project, model, edited, answer, cause):
    model.reply = lambda request: answer
    result = report(project, *RUN, env={"EVALBOT_PATIENCE": "0.1"})
    [changes] = result["unlabelled"]
    assert (result["status"], result["stopped"], changes["compared"]) == ("pass", None, 0)
    assert cause in changes["incomplete"]


def test_a_retired_model_is_named_as_the_old_versions(project, model):
    start(project, model, unlabelled())
    project.config({"model": "judge-2", "judges": {"tone": judge()}})
    gone = api_error(404, "The model is gone", code="model_not_found")
    model.reply = lambda request: gone if request.body["model"] == "judge-1" else reply(request)
    words = comment(project)
    assert "Pass" in words.splitlines()[0]
    assert "could not be tried on unlabelled traces. The old version gave no verdict" in words
    assert "Change `model`" not in words


def test_the_move_to_a_new_record_format_is_an_edit(project, model):
    start_in_format_1(project)
    start(project, model, unlabelled())
    model.requests.clear()
    assert report(project, *RUN, "--fresh")["unlabelled"][0]["compared"] == 10
    in_old_words = [each for each in model.requests if each.messages[-1]["content"] == each.last]
    assert (len(in_old_words), len(model.requests)) == (10, 8 + 20)


def test_shards_share_the_work_and_a_limit_leaves_them_complete(project, model, edited):
    for limit, compared in (((), 10), (("--max-calls", 1), 0)):
        for shard in (1, 2):
            outcome = project.cli(*RUN, "--shard", f"{shard}/2", "--output", f"../{shard}.json", *limit)
            assert outcome.exit_code == 0, outcome.output
        merged = report(project, "merge", "../1.json", "../2.json")
        assert (merged["status"], merged["stopped"]) == ("pass", None)
        assert sum(changes["compared"] for changes in merged.get("unlabelled", [])) >= compared
        edit(project, model, RUBRIC + "Another edit.\n")


def test_a_renamed_judge_is_compared_with_its_old_self(project, model):
    start(project, model, unlabelled())
    project.write("tone.md", RUBRIC + EDITED)
    project.config({"model": "judge-1", "judges": {"manners": judge()}})
    [changes] = report(project, *RUN)["unlabelled"]
    assert (changes["judge"], ids(changes["now_pass"])) == ("manners", CURT)


def test_a_moved_cut_reads_one_answer_in_two_ways(project, model):
    def grade(request):
        grades = [grade for word, grade in (("BAD", 1), ("CURT", 2)) if word in request.last]
        return Completion(f'{{"reasoning": "So.", "grade": {min(grades, default=3)}}}')

    rows = [*golden(), *unlabelled()]
    model.reply = grade
    set_up(project, rows, scale="1-3", cut=3)
    assert project.cli("run").exit_code == 0
    project.commit()
    project.branch("edit")
    set_up(project, rows, scale="1-3", cut=2)
    result = report(project, *RUN)
    assert (ids(result["unlabelled"][0]["now_pass"]), result["usage"]["calls"]) == (CURT, 10)


def test_an_edited_rule_needs_no_key(project):
    rows = [*golden(), *unlabelled()]
    set_up(project, rows, kind=None, rule={"must_not_match": "BAD"})
    project.commit()
    project.branch("edit")
    set_up(project, rows, kind=None, rule={"must_not_match": ["BAD", "SLOW"]})
    assert "on 10 unlabelled traces, this edit fails 2 that passed before." in comment(project)


def test_test_text_is_never_shown(project, model):
    rows = unlabelled(curt=1, slow=0, fine=0, split="test")
    start(project, model, rows)
    edit(project, model)
    model.reply = lambda request: verdict(reply(request), reasoning="It says: words in curt")
    project.traces(
        "product.jsonl", [{"id": "p", "input": "Ask curt-0", "output": "CURT words in curt again"}]
    )
    for form in ("text", "markdown", "html", "json"):
        shown = project.cli(*RUN, "--traces", "product.jsonl", "--format", form).stdout
        assert "passes 2 that" in shown or form == "json"
        assert "Ask curt-0" not in shown
        assert "words in curt" not in shown
    assert "words in curt-0" in project.cli(*RUN, "--show-test").stdout


@pytest.mark.parametrize(
    ("quote", "shown"),
    [("none", []), ("golden", ["words in curt-0"]), ("all", ["words in curt-0", "private"])],
)
def test_a_comment_obeys_quote(project, model, quote, shown):
    start(project, model, unlabelled(), top={"quote": quote})
    edit(project, model)
    model.reply = lambda request: verdict(reply(request), reasoning=request.last)
    project.traces("product.jsonl", [{"id": "p", "input": "Hi", "output": "CURT and private"}])
    words = comment(project, "--traces", "product.jsonl")
    assert "passes 4 that failed before" in words
    assert [text for text in ("words in curt-0", "private") if text in words] == shown
