"""What a failed call means: try again, give up on this trace, or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from evalbot.llm.endpoints import Endpoint

LONGEST_WAIT = 120.0

_SPENT_QUOTA = re.compile(r"insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_exceeded")
_BAD_KEY = re.compile(r"invalid_api_key|api.key.(not.valid|invalid|expired)", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|not a valid) model|model .{0,80}(not found|not exist)", re.I
)
_TOO_LONG = re.compile(r"context.(length|window|size)|too (long|large|many tokens)", re.IGNORECASE)
_BAD_PARAMETER = re.compile(
    r"unsupported.(parameter|value)|unknown.parameter|unrecognized request", re.IGNORECASE
)


@dataclass(frozen=True)
class Fault:
    cause: str
    detail: str | None = None
    attempts: int = 1
    """How many tries one question gets while it meets this."""
    wait: float | None = None
    stops_run: bool = False
    rate_limited: bool = False
    stops_after: int | None = None
    """No trace is to blame, so the run stops once this many in a row are lost."""


def timed_out(seconds: float) -> Fault:
    return Fault(f"timed out: the endpoint answered nothing for {seconds:g} s", attempts=2, stops_after=3)


def unreachable(endpoint: Endpoint, detail: str) -> Fault:
    return Fault(f"no connection to `{endpoint.url_variable}`", detail, attempts=3, stops_after=3)


def from_response(
    status: int, body: str, headers: Mapping[str, str], endpoint: Endpoint, model: str
) -> Fault:
    detail = _message(body)
    if status == 402 or (status < 500 and _SPENT_QUOTA.search(body)):
        return Fault(
            f"the quota of the key in `{endpoint.key_variable}` is spent (HTTP {status})", stops_run=True
        )
    if status == 404 or (status in (400, 403) and _BAD_MODEL.search(body)):
        cause = f"`{endpoint.url_variable}` does not serve the model `{model}` (HTTP {status})"
        return Fault(cause, detail, stops_run=True)
    flagged = status == 403 and "moderation" in body
    if (status in (401, 403) and not flagged) or (status == 400 and _BAD_KEY.search(body)):
        # No detail: providers echo part of the key.
        return Fault(
            f"the endpoint rejected the API key in `{endpoint.key_variable}` (HTTP {status})", stops_run=True
        )
    if status == 429 and "request too large" in body.lower():
        return Fault("the trace is too long for the key's limit on tokens a minute", detail)
    wait = _retry_after(headers)
    if status == 429 and wait is not None and wait > LONGEST_WAIT:
        return Fault(f"rate limited (HTTP 429), and told to wait {wait:,.0f} s", stops_run=True)
    if status == 429:
        return Fault("rate limited (HTTP 429)", detail, 12, wait, rate_limited=True, stops_after=3)
    if status == 413 or _TOO_LONG.search(body):
        return Fault("the trace is too long for the model's context", detail)
    if status >= 500 or status in (408, 409):
        # A few traces can upset a server. Only a long row of them shows that a gateway's model is down.
        outage = 100 if status > 500 else None
        wait = wait and min(wait, LONGEST_WAIT)
        return Fault(f"the endpoint failed (HTTP {status})", detail, 3, wait, stops_after=outage)
    if "response_format" in body or "json_schema" in body:
        cause = "the endpoint rejected structured output; set `response_format` to `json_object` or `none`"
        return Fault(cause, detail, stops_run=True)
    if _BAD_PARAMETER.search(body):
        return Fault(f"the model `{model}` rejected one of the judge's `params`", detail, stops_run=True)
    return Fault(f"the endpoint rejected the request (HTTP {status})", detail)


def _message(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(body)["error"]["message"])
    return body


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
