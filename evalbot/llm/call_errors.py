"""What the response to a failed call means: wait, try again, give up on this trace, or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import KEY_DENIED, KEY_REJECTED
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.loose_json import at, text_of
from evalbot.llm.question import TOO_LONG, WITHOUT_IMAGES, Extra, Question
from evalbot.redaction.masking import mask

Kind = Literal[
    "refusal",  # It may be the trace's fault, or not. A call without the trace tells which.
    "stop",  # No trace can get a verdict.
    "unknown model",  # The same, and the endpoint can say what it does serve.
    "unsupported extra",  # The call can go again without something that evalbot added.
    "rate limit",  # It passes with time.
    "server error",  # An outage, unless the endpoint answers other calls.
    "no connection",  # The same, but the address may also be wrong.
    "timeout",
]
OUTAGES: tuple[Kind, ...] = ("rate limit", "server error", "no connection", "timeout")

NO_STRUCTURED_OUTPUT = "the endpoint rejected structured output"
WITHOUT_STRUCTURED_OUTPUT = "On the judge, set `response_format` to `json_object` or `none`."
_REJECTED = "the endpoint rejected the request"
_QUOTED_CHARACTERS = 300
_SEARCHED_CHARACTERS = 1000

_SPENT_QUOTA = (
    r"insufficient_quota|credit.balance.(exhausted|is too low)|_(spend|usage)_limit_exceeded"
    r"|reached your specified.* usage limit|key limit exceeded"
)
_GUARDRAIL = r"moderation|guardrail|flagged|prompt.injection|content.(filter|policy|management)|usage polic"
_BAD_KEY = r"(invalid|incorrect|valid|expired).(x.)?api.key|api.key.(is.|has.)?(not.valid|invalid|expired)"
_BAD_MODEL = (
    r"model_not_found|DeploymentNotFound|(unknown|invalid|not a valid) model|model identifier is invalid"
    r"|model .{0,80}(not found|not exist|deprecated|decommissioned|shut down|retired)"
)
_NO_IMAGES = r"image|multi.?modal|\bvision|content.*string"
_TOO_LONG = (
    r"context.(length|window|size)|too (long|large|many tokens)|exceeds the maximum number of tokens"
    r"|prompt is longer than"
)
_STRUCTURED_OUTPUT = r"response_format|json_schema|structured.output|output_config\.format"
_BAD_PARAMETER = (
    r"unsupported.(parameter|value)|unknown.(parameter|name)|unrecognized request|requested parameters"
    r"|`?temperature`? is (deprecated|not supported)"
)
# OpenRouter says only that no host takes "the requested parameters".
_NAMES_OF_EXTRAS: dict[Extra, str] = {
    "logprobs": r"log.?prob|requested parameters",
    "cache marks": r"prompt_cache|cache_control|requested parameters",
}
# Providers echo a part of the key, with stars or dots for the rest.
_PART_OF_A_KEY = re.compile(r"[\w-]*(\*{3,}|\w\.{3}\w)[\w*-]*|\bsk-[\w.*-]+")


@dataclass(frozen=True)
class CallError:
    """Why one call brought no completion. It becomes a judge's `Failure` only if no retry helps."""

    kind: Kind
    cause: str
    detail: str | None = None
    """The endpoint's own words, which may quote the trace."""
    tries: int | None = 1
    """How many tries a trace gets against this while the endpoint works. None is no limit."""
    wait: float = 0
    """The seconds that the endpoint asked for."""
    advice: str = ""
    """Said once, when the run stops."""
    status: int | None = None
    extras: frozenset[Extra] = frozenset()
    """What evalbot had added to the call. For `unsupported extra`, only what was refused."""

    @property
    def failure(self) -> Failure:
        return Failure(self.cause, self.detail)

    @property
    def quotation(self) -> str:
        """The endpoint's words as a sentence of a message. Only for an error that cannot quote a trace."""
        words = " ".join(mask(self.detail or "").replace("`", "'").split())
        if not words:
            return "It gave no reason."
        return f"It said: `{words[:_QUOTED_CHARACTERS].rstrip('.')}`."


@dataclass(frozen=True)
class FailedCall:
    """A call and the error response that it got."""

    endpoint: Endpoint
    question: Question
    extras: frozenset[Extra]
    status: int
    body: str
    headers: Mapping[str, str]


@dataclass(frozen=True)
class _ErrorBody:
    """What an error response says."""

    message: str
    labels: str = ""
    """Its type, code and parameter. The other fields may echo the trace, so none of them is read."""

    def says(self, pattern: str) -> bool:
        """Whether the message or the labels match. A message's last words are not read on into its type."""
        return any(re.search(pattern, text, re.IGNORECASE) for text in (self.message, self.labels))


def classify(call: FailedCall) -> CallError:
    """The error that a response stands for, as far as its status and words tell."""
    if call.status < 400:
        return _error_inside_success(call)
    body = _read_body(call.body)
    body = replace(body, message=text_of(call.endpoint.mask(body.message)))
    for extra, names in _NAMES_OF_EXTRAS.items():
        if extra in call.extras and body.says(names):
            return unsupported(frozenset([extra]))
    error = _account_error(call, body) or _trace_error(call, body) or _request_error(call, body)
    return replace(error, status=call.status, extras=call.extras)


def unsupported(extras: frozenset[Extra]) -> CallError:
    cause = f"the endpoint takes no {' or '.join(sorted(extras))}"
    return CallError("unsupported extra", cause, tries=len(_NAMES_OF_EXTRAS) + 1, extras=extras)


def _error_inside_success(call: FailedCall) -> CallError:
    """An error inside HTTP 200 means what its own code would."""
    error = _error_object(_parsed(call.body))
    code = " ".join(str(at(error, key)) for key in ("code", "error_code", "status_code", "type"))
    status = re.search(r"\b[45]\d\d\b", code)
    if status:
        return classify(replace(call, status=int(status[0])))
    if re.search("rate.?limit", code, re.IGNORECASE):
        return classify(replace(call, status=429))
    if _message_of(error):
        by_its_words = classify(replace(call, status=400))
        if not by_its_words.cause.startswith(_REJECTED):
            return by_its_words
    detail = call.endpoint.mask(_read_body(call.body).message)
    return CallError("server error", "the endpoint answered without a completion", detail, tries=4)


def _account_error(call: FailedCall, body: _ErrorBody) -> CallError | None:
    """An error about the key, its balance or its limits."""
    status = call.status
    http = f"(HTTP {status})"
    key = f"`{call.endpoint.key_variable}`"
    wait = _retry_after(call)
    if status == 402 and wait is not None:
        return CallError("rate limit", f"too much spend in flight {http}", body.message, None, wait)
    if status == 402 or (status < 500 and body.says(_SPENT_QUOTA)):
        return CallError("stop", f"the quota or balance of the key in {key} is spent {http}")
    if status == 401:
        return _denial(call, body)
    if status in (400, 403) and body.says(_BAD_KEY):
        return CallError("stop", f"{KEY_REJECTED} in {key} {http}")
    if status == 429 and body.says("request too large"):
        return CallError("refusal", f"{TOO_LONG} for the key's limit on tokens a minute", body.message)
    if status == 429:
        return CallError("rate limit", f"rate limited {http}", body.message, None, wait or 0)
    return None


def _denial(call: FailedCall, body: _ErrorBody) -> CallError:
    """A 401, in the endpoint's own words. The key may be good, and lack only a role or a header."""
    key = f"`{call.endpoint.key_variable}` (HTTP 401)"
    words = _PART_OF_A_KEY.sub("***", body.message[:_SEARCHED_CHARACTERS])
    denial = CallError("refusal", f"{KEY_DENIED} in {key}", words)
    if body.says(_BAD_KEY):
        return CallError("stop", f"{KEY_REJECTED} in {key}", advice=denial.quotation)
    return denial


def _trace_error(call: FailedCall, body: _ErrorBody) -> CallError | None:
    """An error that seems to be about what the trace holds."""
    http = f"(HTTP {call.status})"
    has_images = any(message.images for message in call.question.messages)
    if call.status < 500 and body.says(_GUARDRAIL):
        cause = f"the provider's guardrail or content filter blocked the trace {http}"
    elif has_images and body.says(_NO_IMAGES):
        cause = f"the model could not read an image {http}; {WITHOUT_IMAGES}"
    elif call.status == 413 or body.says(_TOO_LONG):
        cause = f"{TOO_LONG} for the model's context"
    else:
        return None
    return CallError("refusal", cause, body.message)


def _request_error(call: FailedCall, body: _ErrorBody) -> CallError:
    """Any other error: the server's own, or one about the model or a parameter."""
    status = call.status
    http = f"(HTTP {status})"
    model = call.question.model
    if status >= 500 or status in (408, 409):
        # One trace can upset a server. The other codes come and go with its load, so they get more tries.
        tries = 4 if status == 500 else 8
        wait = _retry_after(call) or 0
        return CallError("server error", f"the endpoint failed {http}", body.message, tries, wait)
    if body.says(_STRUCTURED_OUTPUT):
        return CallError("stop", NO_STRUCTURED_OUTPUT, body.message, advice=WITHOUT_STRUCTURED_OUTPUT)
    if body.says(_BAD_PARAMETER) and call.question.params:
        return CallError("stop", f"the model `{model}` rejected one of the judge's `params`", body.message)
    # OpenRouter's 404 also stands for a model that the account's settings rule out.
    is_missing = status in (404, 410) and not body.says("data policy|requested parameters")
    if is_missing or body.says(_BAD_MODEL):
        return _unknown_model(call, body)
    if status == 403:
        return CallError("refusal", f"the endpoint blocked the trace {http}", body.message)
    return CallError("refusal", f"{_REJECTED} {http}", body.message)


def _unknown_model(call: FailedCall, body: _ErrorBody) -> CallError:
    address = f"`{call.endpoint.url_variable}`"
    model = f"`{call.question.model}` (HTTP {call.status})"
    # Azure's list of models would mislead: it holds base models, and a call names a deployment.
    if call.endpoint.is_azure or body.says("DeploymentNotFound"):
        advice = "On Azure, set `model` to the name that you gave the deployment, not to its base model."
        return CallError("stop", f"{address} has no deployment named {model}", body.message, advice=advice)
    return CallError("unknown model", f"{address} does not serve the model {model}", body.message)


def _read_body(text: str) -> _ErrorBody:
    error = _error_object(_parsed(text))
    labels = " ".join(str(at(error, key) or "") for key in ("type", "code", "param"))
    return _ErrorBody(_message_of(error) or text, labels)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _error_object(body: Any) -> Any:
    """Gemini wraps its error in a list, and a gateway may put it in a choice."""
    return at(body, "choices", 0, "error") or at(body, "error") or at(body, 0, "error") or body


def _message_of(error: Any) -> str:
    if isinstance(error, str):
        return error
    message = at(error, "message") or at(error, "error_message")
    if not message:
        return ""
    # OpenRouter passes on what its provider said under `raw`.
    return f"{message} {at(error, 'metadata', 'raw') or ''}".strip()


def _retry_after(call: FailedCall) -> float | None:
    """The seconds that the endpoint asks to be left alone, if it says."""
    headers = call.headers
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    in_body = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', call.body)  # Gemini's way.
    if in_body:
        return float(in_body[1])
    return None
