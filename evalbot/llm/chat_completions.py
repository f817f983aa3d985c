"""The Chat Completions format: a question's request, and what its response says."""

import math
import re
import sys
from itertools import accumulate
from typing import Any

from evalbot.core.verdicts import Failure
from evalbot.llm.question import Answer, Message, Question
from evalbot.llm.reply import read_reply

_VALUE_START = re.compile(r'(?<!\\)"(?:verdict|grade)"\s*:\s*"?', re.IGNORECASE)
_CUT_SHORT = {
    "length": "the reply was cut off at the token limit",
    "content_filter": "the provider's content filter stopped the reply",
}


def request_body(question: Question) -> dict[str, Any]:
    messages = [{"role": message.role, "content": _content(message)} for message in question.messages]
    body: dict[str, Any] = {"model": question.model, "messages": messages}
    kind, name, schema = question.reply_format
    if kind != "none":
        strict = {kind: {"name": name, "strict": True, "schema": schema}} if kind == "json_schema" else {}
        body["response_format"] = {"type": kind, **strict}
    logprobs = {"logprobs": True, "top_logprobs": 5} if question.wants_confidence else {}
    return {**body, **question.params, **logprobs}


def _content(message: Message) -> str | list[dict[str, Any]]:
    if not message.images:
        return message.text
    parts: list[dict[str, Any]] = []
    start = 0
    for position, url in (*message.images, (len(message.text), "")):
        # Some providers refuse a blank part.
        if (text := message.text[start:position]).strip():
            parts.append({"type": "text", "text": text})
        if url:
            parts.append({"type": "image_url", "image_url": {"url": url}})
        start = position
    return parts


class Completion:
    def __init__(self, body: Any) -> None:
        self._choice = at(body, "choices", 0)
        self._model = text_of(at(body, "model"))
        counts = (at(body, "usage", key) for key in ("prompt_tokens", "completion_tokens"))
        self.prompt_tokens, self.completion_tokens = (n if isinstance(n, int) else 0 for n in counts)
        self.is_from_ollama = at(body, "system_fingerprint") == "fp_ollama"
        # A gateway has sent HTTP 200 by the time that its provider fails.
        self.error = at(self._choice, "error") or at(body, "error") or at(body, 0, "error")
        self.has_failed = bool(self.error) or not self._choice or at(self._choice, "finish_reason") == "error"

    @property
    def withheld(self) -> Failure | None:
        """Why the model did not finish a reply, if it did not."""
        if refusal := text_of(at(self._choice, "message", "refusal")):
            return Failure("the model refused", refusal)
        cause = _CUT_SHORT.get(str(at(self._choice, "finish_reason")))
        return Failure(cause) if cause else None

    def answer(self, question: Question) -> Answer | Failure:
        content = at(self._choice, "message", "content")
        if isinstance(content, list):
            # Some reasoning models send their thinking and their answer as parts.
            content = "".join(text_of(at(part, "text")) for part in content if at(part, "type") == "text")
        reply = read_reply(text_of(content), question)
        if isinstance(reply, Failure):
            return reply
        choice, reasoning = reply
        tokens = at(self._choice, "logprobs", "content")
        confidence = _confidence(tokens, choice, question) if question.wants_confidence else None
        model = sys.intern(self._model or question.model)
        return Answer(
            choice, text_of(reasoning), model, confidence, self.prompt_tokens, self.completion_tokens
        )


def _confidence(tokens: Any, choice: str | int, question: Question) -> float | None:
    """How likely the chosen answer was, at the token with which its value starts."""
    if not isinstance(tokens, list):
        return None
    texts = [text_of(at(token, "token")) for token in tokens]
    starts = [match.end() for match in _VALUE_START.finditer("".join(texts))]
    ends = zip(tokens, accumulate(map(len, texts)), strict=True)
    token = next((token for token, end in ends if starts and end > starts[-1]), None)
    if (chosen := _probability(token)) is None:
        return None
    options = at(token, "top_logprobs")
    if not chosen or not isinstance(options, list) or not options:
        return chosen
    # Some servers report the odds before the schema ruled words out, so only real answers compete.
    rivals = {str(rival) for rival in question.choices if rival != choice}
    odds = [(text_of(at(o, "token")).strip(' ":').lower(), _probability(o) or 0) for o in options]
    listed = sum(odd for text, odd in odds if text and any(rival.startswith(text) for rival in rivals))
    unlisted = min(min(odd for _, odd in odds), max(0, 1 - sum(odd for _, odd in odds)))
    return chosen / (chosen + (listed or unlisted))


def _probability(token: Any) -> float | None:
    logprob = at(token, "logprob")
    return math.exp(logprob) if isinstance(logprob, int | float) and logprob <= 0 else None


def at(value: Any, *path: str | int) -> Any:
    """Compatible servers stray from the schema, so no level is taken for granted."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        else:
            value = value[key] if isinstance(value, list) and isinstance(key, int) and value else None
    return value


def text_of(value: Any) -> str:
    # JSON can spell half a surrogate pair, which no file can hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
