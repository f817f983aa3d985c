"""OpenAI's Chat Completions, which most other providers and local servers speak too."""

from collections.abc import Collection, Sequence
from typing import Any

import openai

from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, TokenCount
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.loose_json import at, count_of, text_of, text_of_parts
from evalbot.llm.prompt_cache import Part, cached_prefix, split_messages
from evalbot.llm.protocols.base import CUT_OFF, REFUSED, Completion, Protocol
from evalbot.llm.question import Extra, Message, Question, ReplyFormat

_UNFINISHED = {"length": CUT_OFF, "content_filter": "the provider's content filter stopped the reply"}


class ChatCompletions(Protocol):
    sdk = openai
    sdk_variables = "OPENAI"
    completion_route = "chat/completions"
    models_route = "models"

    def open_client(self, endpoint: Endpoint) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(**self.client_options(endpoint))

    def request_body(self, question: Question, extras: Collection[Extra]) -> dict[str, Any]:
        has_marks = "cache marks" in extras
        prefix = cached_prefix(question) if has_marks else ()
        body: dict[str, Any] = {"model": question.model, "messages": _messages(question.messages, prefix)}
        if question.reply_format.kind != "none":
            body["response_format"] = _response_format(question.reply_format)
        if prefix:
            # It steers the calls that share a prefix to the servers that hold it.
            body["prompt_cache_key"] = digest([message.text for message in prefix])
        if has_marks and not question.is_repeated:
            # Otherwise the trace is written to the cache too, at a higher rate, and never read again.
            body["prompt_cache_options"] = {"mode": "explicit"}
        body.update(question.params)
        if "logprobs" in extras:
            body.update(logprobs=True, top_logprobs=5)
        return body

    def read(self, body: Any) -> Completion | None:
        choice = at(body, "choices", 0)
        # A gateway has sent HTTP 200 by the time that its provider fails.
        has_error = at(body, "error") or at(choice, "error") or at(choice, "finish_reason") == "error"
        if has_error or not choice:
            return None
        return Completion(
            text=text_of_parts(at(choice, "message", "content")),
            model=text_of(at(body, "model")),
            tokens=_tokens(at(body, "usage")),
            unfinished=_why_unfinished(choice),
            logprobs=at(choice, "logprobs", "content"),
            is_from_ollama=at(body, "system_fingerprint") == "fp_ollama",
        )


def _messages(messages: Sequence[Message], prefix: Sequence[Message]) -> list[dict[str, Any]]:
    written: list[dict[str, Any]] = []
    for message, parts in zip(messages, split_messages(messages, prefix), strict=True):
        # Every server takes a plain string, so parts are sent only where they are needed.
        needs_parts = any(part.image_url or part.ends_prefix for part in parts)
        content = [_part(part) for part in parts] if needs_parts else message.text
        written.append({"role": message.role, "content": content})
    return written


def _part(part: Part) -> dict[str, Any]:
    written: dict[str, Any]
    if part.image_url:
        written = {"type": "image_url", "image_url": {"url": part.image_url}}
    else:
        written = {"type": "text", "text": part.text}
    if part.ends_prefix:
        written["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return written


def _response_format(reply_format: ReplyFormat) -> dict[str, Any]:
    if reply_format.kind != "json_schema":
        return {"type": reply_format.kind}
    schema = {"name": reply_format.name, "strict": True, "schema": reply_format.schema}
    return {"type": "json_schema", "json_schema": schema}


def _tokens(usage: Any) -> TokenCount:
    prompt = count_of(at(usage, "prompt_tokens"))
    completion = count_of(at(usage, "completion_tokens"))
    if prompt:
        # Gemini bills thinking as output, but counts it only in the total.
        completion = max(completion, count_of(at(usage, "total_tokens")) - prompt)
    read = min(prompt, count_of(at(usage, "prompt_tokens_details", "cached_tokens")))
    written = min(prompt - read, count_of(at(usage, "prompt_tokens_details", "cache_write_tokens")))
    return TokenCount(prompt, completion, read, written)


def _why_unfinished(choice: Any) -> Failure | None:
    refusal = text_of(at(choice, "message", "refusal"))
    if refusal:
        return Failure(REFUSED, refusal)
    cause = _UNFINISHED.get(text_of(at(choice, "finish_reason")))
    if cause:
        return Failure(cause)
    return None
