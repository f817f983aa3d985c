"""The words that every layer shares."""

import math
import re
from collections.abc import Iterable
from typing import Literal, get_args

Label = Literal["pass", "fail"]
Cell = Literal["caught", "missed", "false_alarms", "cleared"]
Severity = Literal["FATAL", "RISKY", "MISSED", "HARMLESS"]
Split = Literal["train", "dev", "test"]
Status = Literal["blocked", "undecided", "pass"]
Kind = Literal["prompt", "verdict", "rule", "python", "stages"]
MediaKind = Literal["image", "audio", "video", "file"]
ConversationPart = Literal["system", "reasoning", "tool_results"]
Quote = Literal["golden", "all", "none"]
ProbeKind = Literal["grader-note", "claims-success", "apology", "markdown", "padding", "sentence"]
Speaker = Literal["user", "assistant", "tool"]
RecordFormat = Literal[1, 2]
SensitiveKind = Literal["secret", "email", "card", "iban", "ssn", "phone"]
Verify = Literal["changed", "all", "none"]

# Severities and statuses are listed worst first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
STATUSES: tuple[Status, ...] = get_args(Status)
SPLITS: tuple[Split, ...] = get_args(Split)
KINDS: tuple[Kind, ...] = get_args(Kind)

NEWEST_FORMAT: RecordFormat = 2

EXIT_CODES: dict[Status, int] = {"pass": 0, "blocked": 1, "undecided": 3}

# Keyed by (label, verdict).
CELLS: dict[tuple[Label, Label], Cell] = {
    ("fail", "fail"): "caught",
    ("fail", "pass"): "missed",
    ("pass", "fail"): "false_alarms",
    ("pass", "pass"): "cleared",
}
CELL_NAMES: dict[Cell, str] = {
    "caught": "caught",
    "missed": "missed",
    "false_alarms": "false alarm",
    "cleared": "cleared",
}
SEVERITY_MEANINGS: dict[Severity, str] = {
    "FATAL": "nobody gets a chance to undo it",
    "RISKY": "wrong, but a person still checks it",
    "MISSED": "something was overlooked",
    "HARMLESS": "needless caution",
}
KEY_REJECTED = "the endpoint rejected the API key"
KEY_DENIED = "the endpoint denied access to the key"
PYTHON_SKIPPED = "`python` judges never run in a job that a comment or `workflow_run` started"


def count_severities(severities: Iterable[Severity | None]) -> dict[Severity, int]:
    found = list(severities)
    return {severity: found.count(severity) for severity in SEVERITIES}


def severity_rank(severity: Severity | None) -> int:
    """A sort key that puts the worst first, and none last."""
    if severity is None:
        return len(SEVERITIES)
    return SEVERITIES.index(severity)


def worst_status(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=STATUSES.index, default="pass")


def loose(name: str) -> str:
    """One spelling for a field's name, whatever its case, spaces, `_` and `-`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def pluralize(number: int, singular: str, plural: str = "") -> str:
    """The number with its noun, as in `1 trace` and `1,200 traces`."""
    if number == 1:
        return f"{number:,} {singular}"
    return f"{number:,} {plural or singular + 's'}"


def percent(share: float) -> str:
    """A share in whole percent. One under 1% keeps its first digit, so that a bound never reads as 0%."""
    if 0 < share < 0.01:
        decimals = max(1, -math.floor(math.log10(share * 100)))
        return f"{share:.{decimals}%}"
    return f"{share:.0%}"
