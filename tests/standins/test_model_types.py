"""What evalbot sends and what the stand-ins answer, against the types in the makers' own SDKs."""

from collections.abc import Iterator

import anthropic
import openai
import pytest
from anthropic.types import ErrorResponse, Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import BaseModel, TypeAdapter

from tests.scenarios import golden, set_up, trace
from tests.standins.claude import claude_error

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def validated(value):
    """Pydantic checks an iterable only as it is read, and leaves out the keys that a type lacks."""
    if isinstance(value, dict):
        return {key: validated(inner) for key, inner in value.items()}
    if isinstance(value, list | Iterator):
        return [validated(inner) for inner in value]
    return value


def unknown_fields(value):
    if isinstance(value, list):
        return [name for inner in value for name in unknown_fields(inner)]
    if isinstance(value, BaseModel):
        return [*value.model_extra, *unknown_fields([inner for _, inner in value])]
    return []


def requests_of_a_run(project, server, name):
    example = trace("t", "fail", split="train", input=[{"role": "user", "content": [IMAGE]}])
    rows = [example, *golden(caught=1, cleared=1)]
    for keys in ({}, {"examples": ["t"], "repeats": 3, "params": {"reasoning_effort": "low"}}):
        set_up(project, rows, top={"model": name}, **keys)
        project.write("tone.md", "Fail a reply if it is rude to the user.\n" * 200)
        assert project.cli("run").exit_code == 0
    return [request.body for request in server.requests]


def test_chat_completions(project, model):
    request_type = TypeAdapter(CompletionCreateParamsNonStreaming)
    client = openai.OpenAI(base_url=model.url, api_key=model.api_key)
    for body in requests_of_a_run(project, model, "gpt-6-luna"):
        assert validated(request_type.validate_python(body)) == body
        reply = ChatCompletion.model_validate(client.post("chat/completions", cast_to=object, body=body))
        assert unknown_fields(reply) == []
        assert reply.usage.prompt_tokens > reply.usage.prompt_tokens_details.cached_tokens > 1024


def test_messages(project, claude):
    request_type = TypeAdapter(MessageCreateParamsNonStreaming)
    client = anthropic.Anthropic(base_url=claude.origin, api_key=claude.api_key)
    for body in requests_of_a_run(project, claude, "claude-haiku-5-5"):
        assert validated(request_type.validate_python(body)) == body
        reply = Message.model_validate(client.post("/v1/messages", cast_to=object, body=body))
        assert unknown_fields(reply) == []
        assert reply.usage.cache_read_input_tokens > 1024 > reply.usage.input_tokens


@pytest.mark.parametrize("kind", ["invalid_request_error", "overloaded_error", "rate_limit_error"])
def test_anthropics_errors(kind):
    assert unknown_fields(ErrorResponse.model_validate(claude_error(400, kind, "No.").body)) == []
