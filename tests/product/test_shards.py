import shutil

import pytest

from tests.scenarios import RECORD, golden, refusal, report, set_up
from tests.standins.model import Completion, fail_when_bad

RUN = ("run", "--traces", "live.jsonl")
FILES = [f"shard-{number}.json" for number in (1, 2, 3)]


@pytest.fixture
def sharded(project, model):
    set_up(project, golden(caught=10, missed=1, cleared=10), budget={"missed": 1})
    project.traces(
        "live.jsonl", [{"input": "Hi", "output": f"{word} {n}"} for word in ("BAD", "Fine") for n in range(6)]
    )

    def run_shards(**options):
        for number, file in enumerate(FILES, 1):
            project.cli(*RUN, "--shard", f"{number}/3", "--output", file, **options)
            shutil.rmtree(project / ".evalbot", ignore_errors=True)

    return run_shards


@pytest.mark.parametrize("broken", ["nothing", "caught-3"])
def test_the_merge_is_exactly_the_unsharded_result(project, model, sharded, broken):
    model.reply = lambda request: Completion("?") if broken in request.last else fail_when_bad(request)
    sharded()
    calls = 21 + 12 + (broken != "nothing")  # A reply that is no verdict is asked for once more.
    assert len(model.requests) == calls
    merged = report(project, "merge", *FILES[::-1]), project.read(RECORD)
    assert len(model.requests) == calls
    shutil.rmtree(project / ".evalbot")
    assert (report(project, *RUN), project.read(RECORD)) == merged


def test_a_missing_shard_is_undecided_even_if_it_had_no_work(project, model):
    set_up(project, kind="rule")
    project.cli("run", "--shard", "1/2", "--output", FILES[0])
    result = report(project, "merge", FILES[0])
    assert (result["status"], result["stopped"]) == ("undecided", "Missing from the merge: shard 2/2.")


def test_shards_of_other_traces_clear_nothing(project, sharded):
    sharded()
    project.traces("live.jsonl", [{"input": "Hi", "output": "Something else"}])
    assert report(project, "merge", *FILES)["status"] == "undecided"


def test_shards_that_do_not_belong_together_are_refused(project, sharded):
    sharded()
    project.cli("run", "--shard", "2/2", "--output", "other.json")
    assert "another run" in refusal(project, "merge", FILES[0], "other.json")
    assert "twice" in refusal(project, "merge", FILES[0], FILES[0])
    assert "not a shard" in refusal(project, "merge", "live.jsonl")
    project.write("cut.json", project.read(FILES[0])[:50])
    assert "EOF" in refusal(project, "merge", "cut.json")
    assert "I/N" in refusal(project, "run", "--shard", "0/2")


def test_on_github_a_shard_holds_no_reasoning_about_the_product(project, sharded):
    sharded(env={"GITHUB_ACTIONS": "true"})
    assert sum(project.read(file).count("The trace should") for file in FILES) == 21
