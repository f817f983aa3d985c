"""A run takes minutes, and its user may switch branches meanwhile."""

import threading

import pytest

import evalbot
from evalbot.core.errors import InputError
from tests.scenarios import RECORD, RUBRIC, golden, refusal, report, set_up


@pytest.fixture
def on_feature(project, model):
    """`main` has a whole record, and `feature` has an edited rubric that makes it stale."""
    set_up(project)
    project.cli("run")
    project.commit()
    project.branch("feature")
    project.write("tone.md", RUBRIC + "Reworded.")
    project.commit()


def at_the_first_call(model, action, reply=None):
    usual = reply or model.reply
    first = threading.Lock()

    def act_then_reply(request):
        if first.acquire(blocking=False):
            action()
        return usual(request)

    model.reply = act_then_reply


@pytest.mark.parametrize("where", [["main"], ["--detach", "main"]])
def test_the_other_branch_keeps_its_record_and_no_answer_is_lost(project, model, on_feature, where):
    at_the_first_call(model, lambda: project.git("switch", *where))
    assert "The checkout changed from `feature` to " in refusal(project, "run")
    assert not project.git("status", "--porcelain")

    project.switch("feature")
    model.requests.clear()
    result = report(project, "run")
    assert (result["status"], result["records_written"], model.requests) == ("pass", [RECORD], [])


def test_the_python_api_notices_too(project, model, on_feature):
    at_the_first_call(model, lambda: project.switch("main"))
    with pytest.raises(InputError, match="no record was written"):
        evalbot.run(project / "evalbot.yml")
    assert not project.git("status", "--porcelain")


def test_a_switch_while_the_product_runs_is_noticed(project, model, on_feature):
    project.switch("main")
    product = {"command": "git switch --quiet main; echo Fine", "cases": "cases.jsonl", "trials": 1}
    project.traces("cases.jsonl", [{"id": "c", "input": "Hi"}])
    set_up(project, top={"product": product})
    project.commit()
    project.switch("feature")
    project.git("rebase", "main")
    assert "The checkout changed from `feature` to " in refusal(project, "trial")
    assert not project.git("status", "--porcelain")


def test_an_overturned_verdict_is_not_written_there_either(project, model, on_feature):
    project.cli("run")
    project.commit()
    at_the_first_call(model, lambda: project.switch("main"), reply=lambda request: "pass")
    assert "no record was written" in refusal(project, "run", "--verify", "all")
    assert not project.git("status", "--porcelain")


def test_a_commit_on_the_same_branch_is_no_switch(project, model, on_feature):
    at_the_first_call(model, lambda: project.git("commit", "--allow-empty", "--message", "Meanwhile"))
    result = report(project, "run")
    assert (result["status"], result["records_written"]) == ("pass", [RECORD])
    assert len(project.read_jsonl(RECORD)) == len(golden())
