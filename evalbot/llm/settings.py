"""The numbers that bound a run's calls. Options, the Action's inputs and variables are all read here."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from evalbot.core.errors import InputError

DEFAULT_CONCURRENCY = 16
DEFAULT_TIMEOUT = 90.0
DEFAULT_LONGEST_WAIT = 120.0


class _Range(NamedTuple):
    parse: Callable[[str], float]
    least: float
    most: float
    in_words: str


_RANGES = {
    "concurrency": _Range(int, 1, 1000, "a whole number from 1 to 1,000"),
    "max_calls": _Range(int, 0, math.inf, "a whole number, 0 or more"),
    "seconds": _Range(float, 1e-9, math.inf, "a number of seconds above 0"),
}


class CallLimits(NamedTuple):
    """How many calls may be in flight, and how long they may take."""

    concurrency: int
    timeout: float
    """The seconds that one call may go unanswered."""
    longest_wait: float
    """The seconds for which a rate limit or an outage is waited out."""


def call_limits(concurrency: int | None, timeout: float | None, environ: Mapping[str, str]) -> CallLimits:
    """The limits that were given, or else those of the environment, or else the defaults."""
    return CallLimits(
        concurrency=concurrency or DEFAULT_CONCURRENCY,
        timeout=timeout or _seconds("EVALBOT_TIMEOUT", environ) or DEFAULT_TIMEOUT,
        longest_wait=_seconds("EVALBOT_PATIENCE", environ) or DEFAULT_LONGEST_WAIT,
    )


def read_setting(setting: str, text: str | None, given_as: str) -> Any:
    """The number in `text`, or None if it is blank. `given_as` names the setting in an error."""
    if not text or not text.strip():
        return None
    allowed = _RANGES[setting]
    with suppress(ValueError):
        value = allowed.parse(text)
        if allowed.least <= value <= allowed.most:
            return value
    raise InputError(f"{given_as} cannot be `{text[:60]}`.", fix=f"Give {allowed.in_words}.")


def _seconds(variable: str, environ: Mapping[str, str]) -> Any:
    return read_setting("seconds", environ.get(variable), f"`{variable}`")
