"""Other tests trust the model stand-in, so it is checked against the real SDK."""

import asyncio
import json
import threading

import openai
import pytest

from tests.standins.model import DROP, HANG, Model, api_error


def chat(text):
    return {"model": "any", "messages": [{"role": "user", "content": text}]}


def test_it_holds_64_calls_at_once(model):
    all_arrived = threading.Barrier(64, timeout=60)
    default = model.reply

    def reply(request):
        all_arrived.wait()
        return default(request)

    async def ask():
        async with openai.AsyncOpenAI(max_retries=0) as client:
            return await asyncio.gather(
                *(client.chat.completions.create(**chat(text)) for text in ["BAD", "fine"] * 32)
            )

    model.reply = reply
    verdicts = [json.loads(answer.choices[0].message.content)["verdict"] for answer in asyncio.run(ask())]
    assert verdicts == ["fail", "pass"] * 32
    assert model.peak_concurrency == len(model.requests) == 64


@pytest.mark.parametrize(
    ("reply", "timeout", "error"),
    [
        (api_error(401, code="invalid_api_key"), 30, openai.AuthenticationError),
        (HANG, 0.1, openai.APITimeoutError),
        (DROP, 30, openai.APIConnectionError),
    ],
)
def test_scripted_faults_reach_the_sdk(model, reply, timeout, error):
    model.reply = lambda request: reply
    with pytest.raises(error), openai.OpenAI(max_retries=0, timeout=timeout) as client:
        client.chat.completions.create(**chat("fine"))


def test_a_bug_in_a_scripted_reply_fails_the_test():
    with pytest.raises(AssertionError, match="crashed"), Model() as model:
        model.reply = lambda request: 1 / 0
        with pytest.raises(openai.APIConnectionError):
            openai.OpenAI(base_url=model.url, api_key="key", max_retries=0).chat.completions.create(
                **chat("")
            )
