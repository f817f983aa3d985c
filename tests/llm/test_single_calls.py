"""A judge of the Python API remembers, from one call to the next, what its endpoint takes."""

import asyncio

import pytest

import evalbot
from tests.llm.test_prompt_cache import set_up_long
from tests.standins.model import api_error, fail_when_bad, verdict

TRACES = [{"input": f"Question {number}", "output": "Fine"} for number in range(6)]


def load(project, name):
    set_up_long(project, name)
    return evalbot.load_judge("tone", project / "evalbot.yml", require_aligned=False)


def test_calls_at_once_write_the_rubric_once(project, model):
    model.delay = 0.01
    judge = load(project, "gpt-6-luna")

    async def at_once():
        return await asyncio.gather(*map(judge.judge_async, TRACES))

    assert all(asyncio.run(at_once()))
    assert model.bill.writes == 1


def test_a_deployment_is_cached_from_the_second_call_on(project, model):
    model.deployments = {"mine": "gpt-6-luna"}
    model.reply = lambda request: verdict("pass", model="gpt-6-luna")
    assert all(map(load(project, "mine").judge, TRACES))
    assert [b"prompt_cache_breakpoint" in request.raw for request in model.requests] == [False] + [True] * 5


def test_marks_that_a_gateway_refuses_are_sent_only_once(project, model):
    refusal = api_error(400, "Unknown parameter: prompt_cache_key")
    model.reply = lambda request: refusal if b"prompt_cache" in request.raw else "pass"
    assert all(map(load(project, "gpt-6-luna").judge, TRACES))
    assert len(model.requests) == len(TRACES) + 1


def test_a_refusal_is_forgotten_once_the_account_is_mended(project, model):
    judge = load(project, "judge-1")
    model.reply = lambda request: api_error(400, "Name a workspace")
    with pytest.raises(evalbot.NoVerdict, match="refuses every call"):
        judge.judge(TRACES[0])
    too_long = api_error(400, "The prompt is too long")
    model.reply = lambda request: too_long if "Question 0" in request.last else fail_when_bad(request)
    with pytest.raises(evalbot.NoVerdict, match="too long for the model"):
        judge.judge(TRACES[0])
    assert judge.judge(TRACES[1])
