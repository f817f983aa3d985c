"""Anthropic's Messages. Its Chat Completions layer has no prompt cache, and ignores `reasoning_effort`."""

from collections.abc import Collection, Mapping
from typing import Any

import anthropic

from evalbot.core.verdicts import Failure, TokenCount
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.loose_json import at, count_of, text_of, text_of_parts
from evalbot.llm.prompt_cache import Part, cached_prefix, split_messages
from evalbot.llm.protocols.base import CUT_OFF, REFUSED, Completion, Protocol
from evalbot.llm.question import TOO_LONG, Extra, Question

# The API requires a limit, and thinking counts towards it. Only the tokens that are used are billed.
_MAX_TOKENS = 16_000
_CACHE_MARK = {"type": "ephemeral"}
_UNFINISHED = {
    "max_tokens": CUT_OFF,
    "refusal": REFUSED,
    "model_context_window_exceeded": f"{TOO_LONG} to leave the model room for its reply",
    "schema_enforcement_failed": "the model could not keep to the reply's schema",
}


class Messages(Protocol):
    sdk = anthropic
    sdk_variables = "ANTHROPIC"
    completion_route = "/v1/messages"
    models_route = "/v1/models"

    def open_client(self, endpoint: Endpoint) -> anthropic.AsyncAnthropic:
        # Inside a user's program, the SDK would add the judges' calls to that program's own traces.
        return anthropic.AsyncAnthropic(open_telemetry=False, **self.client_options(endpoint))

    def request_body(self, question: Question, extras: Collection[Extra]) -> dict[str, Any]:
        has_marks = "cache marks" in extras
        prefix = cached_prefix(question) if has_marks else ()
        body: dict[str, Any] = {"model": question.model, "max_tokens": _MAX_TOKENS, "messages": []}
        for message, parts in zip(question.messages, split_messages(question.messages, prefix), strict=True):
            blocks = [_block(part) for part in parts]
            if message.role == "system":
                body["system"] = blocks
            else:
                body["messages"].append({"role": message.role, "content": blocks})
        if has_marks and question.is_repeated:
            body["cache_control"] = _CACHE_MARK  # It marks the prompt's end, for the later votes.
        body.update(_own_params(question.params))
        # Messages has no counterpart of `json_object`. The prompt asks for JSON in any case.
        if question.reply_format.kind == "json_schema":
            reply_format = {"type": "json_schema", "schema": question.reply_format.schema}
            _configure_output(body, "format", reply_format)
        return body

    def read(self, body: Any) -> Completion | None:
        content = at(body, "content")
        if not isinstance(content, list):
            return None
        return Completion(
            text=text_of_parts(content),
            model=text_of(at(body, "model")),
            tokens=_tokens(at(body, "usage")),
            unfinished=_why_unfinished(body),
        )


def _own_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """A judge's `params` under Anthropic's names, so that one config serves either protocol."""
    renamed = dict(params)
    if "max_completion_tokens" in renamed:
        renamed["max_tokens"] = renamed.pop("max_completion_tokens")
    if "reasoning_effort" in renamed:
        _configure_output(renamed, "effort", renamed.pop("reasoning_effort"))
    return renamed


def _configure_output(body: dict[str, Any], key: str, value: Any) -> None:
    """Adds to `output_config`. What the user's `params` set there stands."""
    given = body.get("output_config", {})
    if isinstance(given, Mapping):
        body["output_config"] = {key: value, **given}


def _block(part: Part) -> dict[str, Any]:
    block: dict[str, Any]
    if part.image_url:
        block = {"type": "image", "source": _image_source(part.image_url)}
    else:
        block = {"type": "text", "text": part.text}
    if part.ends_prefix:
        block["cache_control"] = _CACHE_MARK
    return block


def _image_source(url: str) -> dict[str, str]:
    if not url.lower().startswith("data:"):
        return {"type": "url", "url": url}
    header, _, data = url.partition(",")
    media_type = header.lower().removeprefix("data:").partition(";")[0]
    return {"type": "base64", "media_type": media_type, "data": data}


def _tokens(usage: Any) -> TokenCount:
    read = count_of(at(usage, "cache_read_input_tokens"))
    written = count_of(at(usage, "cache_creation_input_tokens"))
    # `input_tokens` leaves out the cached ones. Without them, a cache hit would look like a cut prompt.
    prompt = count_of(at(usage, "input_tokens")) + read + written
    return TokenCount(prompt, count_of(at(usage, "output_tokens")), read, written)


def _why_unfinished(body: Any) -> Failure | None:
    cause = _UNFINISHED.get(text_of(at(body, "stop_reason")))
    if cause is None:
        return None
    return Failure(cause, text_of(at(body, "stop_details", "explanation")) or None)
