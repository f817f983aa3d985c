"""What a failed call means: wait, try again, give up on this trace, or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from evalbot.llm.chat_completions import at
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.question import WITHOUT_IMAGES, Question

Kind = Literal[
    "trace",  # This trace gets no verdict, and the others go on.
    "run",  # No trace can get one.
    "unknown model",  # The same, and the endpoint can say what it does serve.
    "forbidden",  # The trace or the run: a call without the trace tells which.
    "rate limit",  # It passes with time.
    "server error",  # An outage, unless the endpoint answers other calls.
    "no connection",  # The same, but the address may also be wrong.
    "timeout",
    "no logprobs",
]

_REJECTED = "the endpoint rejected the request"
_SPENT_QUOTA = (
    r"insufficient_quota|credit.balance.(exhausted|is too low)|_(spend|usage)_limit_exceeded"
    r"|reached your specified.* usage limit|key limit exceeded"
)
_GUARDRAIL = r"moderation|guardrail|flagged|prompt.injection|content.(filter|policy|management)|usage polic"
_BAD_KEY = r"(invalid|incorrect|valid|expired).api.key|api.key.(is.|has.)?(not.valid|invalid|expired)"
_BAD_MODEL = (
    r"model_not_found|DeploymentNotFound|(unknown|invalid|not a valid) model|model identifier is invalid"
    r"|model .{0,80}(not found|not exist|deprecated|decommissioned|shut down|retired)"
)
_NO_IMAGES = r"image|multi.?modal|\bvision|content.*string"
_TOO_LONG = r"context.(length|window|size)|too (long|large|many tokens)|exceeds the maximum number of tokens"
_BAD_PARAMETER = (
    r"unsupported.(parameter|value)|unknown.(parameter|name)|unrecognized request|requested parameters"
    r"|`?temperature`? is (deprecated|not supported)"
)


class Fault(NamedTuple):
    kind: Kind
    cause: str
    detail: str | None = None
    tries: int | None = 1
    """How many tries a trace gets against this while the endpoint works. None is no limit."""
    wait: float = 0
    """The seconds that the endpoint asked for."""
    advice: str = ""
    """Said once, when the run stops."""


def from_completion(error: Any, endpoint: Endpoint, question: Question) -> Fault:
    """An error inside HTTP 200 means what its own code would."""
    code = f"{at(error, 'code')} {at(error, 'type')}"
    number = re.match(r"[45]\d\d\b", code)
    status = int(number[0]) if number else 429 if _has("rate.?limit", code) else 400
    fault = from_response(status, json.dumps({"error": error or ""}), {}, endpoint, question)
    if not number and fault.cause.startswith(_REJECTED):
        return Fault("server error", "the endpoint answered without a completion", fault.detail, tries=4)
    return fault


def from_response(
    status: int, body: str, headers: Mapping[str, str], endpoint: Endpoint, question: Question
) -> Fault:
    detail, said = _read_error(body)
    wait, http = _retry_after(headers, body), f"(HTTP {status})"
    if question.wants_confidence and _has("log.?prob", said):
        return Fault("no logprobs", "the model gives no log-probabilities", tries=2)
    if status == 402 and wait is not None:
        return Fault("rate limit", f"too much spend in flight {http}", detail, None, wait)
    if status == 402 or (status < 500 and _has(_SPENT_QUOTA, said)):
        return Fault("run", f"the quota or balance of the key in `{endpoint.key_variable}` is spent {http}")
    if status == 401 or (status in (400, 403) and _has(_BAD_KEY, said)):
        # No detail: providers echo part of the key.
        return Fault("run", f"the endpoint rejected the API key in `{endpoint.key_variable}` {http}")
    if status == 429 and _has("request too large", said):
        return Fault("trace", "the trace is too long for the key's limit on tokens a minute", detail)
    if status == 429:
        return Fault("rate limit", f"rate limited {http}", detail, None, wait or 0)
    if status < 500 and _has(_GUARDRAIL, said):
        return Fault("trace", f"the provider's guardrail or content filter blocked the trace {http}", detail)
    if any(m.images for m in question.messages) and _has(_NO_IMAGES, said):
        return Fault("trace", f"the model could not read an image {http}; {WITHOUT_IMAGES}", detail)
    if status == 413 or _has(_TOO_LONG, said):
        return Fault("trace", "the trace is too long for the model's context", detail)
    if status >= 500 or status in (408, 409):
        # One trace can upset a server. The other codes come and go with its load, so they get more tries.
        tries = 4 if status == 500 else 8
        return Fault("server error", f"the endpoint failed {http}", detail, tries, wait or 0)
    if _has("response_format|json_schema|structured output", said):
        cause = "the endpoint rejected structured output; set `response_format` to `json_object` or `none`"
        return Fault("run", cause, detail)
    if _has(_BAD_PARAMETER, said):
        return Fault("run", f"the model `{question.model}` rejected one of the judge's `params`", detail)
    if status in (404, 410) or _has(_BAD_MODEL, said):
        cause = f"`{endpoint.url_variable}` does not serve the model `{question.model}` {http}"
        return Fault("unknown model", cause, detail)
    if status == 403:
        return Fault("forbidden", f"the endpoint blocked the trace {http}", detail)
    return Fault("trace", f"{_REJECTED} {http}", detail)


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _read_error(body: str) -> tuple[str, str]:
    """The message, and all the provider's own words. Its other fields may echo the trace."""
    try:
        whole = json.loads(body)
    except (ValueError, RecursionError):
        return body, body
    error = at(whole, "error") or at(whole, 0, "error") or whole
    if not at(error, "message"):
        return (error if isinstance(error, str) else body), body
    # OpenRouter passes on what its provider said under `raw`.
    message = " ".join(str(part) for part in (error["message"], at(error, "metadata", "raw")) if part)
    return message, " ".join([message, *(str(error.get(key)) for key in ("type", "code", "param"))])


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    in_body = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)  # Gemini's way.
    return float(in_body[1]) if in_body else None
