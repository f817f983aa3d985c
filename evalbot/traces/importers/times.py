"""Times in any notation, as values that sort."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from evalbot.traces.values import as_string


class Time(NamedTuple):
    nanoseconds: int
    text: str = ""
    """A time that could not be read, in a form that sorts as the clock does."""


NO_TIME = Time(0)

_TWELVE_HOURS = re.compile(r"(\d\d?)(:[\d:.]+)\s*([AP])M", re.IGNORECASE)
_EPOCH = datetime.fromtimestamp(0, UTC)
_DIGITS_OF_NANOSECONDS = 20


def time_of(value: Any) -> Time:
    """The time in a date, or in a count of seconds, milliseconds, microseconds or nanoseconds."""
    if value is None:
        return NO_TIME
    if isinstance(value, list) and len(value) == 2 and all(isinstance(part, int) for part in value):
        seconds, nanoseconds = value
        return Time(seconds * 10**9 + nanoseconds)
    text = str(value) if type(value) is int else as_string(value)
    whole, _, fraction = text.partition(".")
    if (whole + fraction).isdecimal() and len(text) < 40:
        missing_digits = _missing_digits(len(whole))
        return Time(int(whole + fraction.ljust(missing_digits, "0")[:missing_digits]))
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(text)
        since_epoch = date.replace(tzinfo=date.tzinfo or UTC) - _EPOCH
        return Time(since_epoch // timedelta(microseconds=1) * 1000)
    # A spreadsheet's date is ambiguous, but the steps of one run need only the order of their clocks.
    text = _TWELVE_HOURS.sub(_in_24_hours, text)
    return Time(0, re.sub(r"\d+", lambda number: number[0].zfill(4), text))


@cache
def _missing_digits(digits: int) -> int:
    """How many more digits a count of seconds, milliseconds or microseconds has as one of nanoseconds."""
    return next((more for more in (9, 6, 3) if digits + more <= _DIGITS_OF_NANOSECONDS), 0)


def _in_24_hours(time: re.Match[str]) -> str:
    hour = int(time[1]) % 12
    if time[3].upper() == "P":
        hour += 12
    return f"{hour}{time[2]}"
