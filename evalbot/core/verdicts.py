"""What can come of judging one trace. Only a Verdict lands in a cell."""

from dataclasses import dataclass
from typing import TypeGuard

from evalbot.core.vocabulary import Label

Fingerprint = dict[str, str]
# (prompt, completion), by configured model.
Tokens = dict[str, tuple[int, int]]


@dataclass(slots=True)
class Verdict:
    verdict: Label
    reasoning: str | None = None
    model: str | None = None
    grade: int | None = None
    votes: dict[str, int] | None = None
    confidence: float | None = None
    stage: str | None = None
    tokens: Tokens | None = None
    """What the answer cost. It is not recorded."""
    failed_checks: list[str] | None = None
    """The checks of a rule that failed. They quote only the config, so they are never withheld."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The judge gave no verdict. `cause` is in evalbot's words; `detail` may quote the trace."""

    cause: str
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class Unfinished(Failure):
    """The product's conversation broke off, so no judge was asked about it."""


@dataclass(frozen=True, slots=True)
class Stale:
    """No current verdict: these parts of the fingerprint changed, or none when there never was one."""

    changed: tuple[str, ...] = ()
    set_aside: bool = False
    """The record has a current one, but a fresh one was wanted."""


Outcome = Verdict | Failure | Stale


def is_flagged(outcome: Outcome | None) -> TypeGuard[Verdict]:
    return isinstance(outcome, Verdict) and outcome.verdict == "fail"


def add_tokens(total: Tokens, more: Tokens) -> None:
    for model, (prompt, completion) in more.items():
        before = total.get(model, (0, 0))
        total[model] = (before[0] + prompt, before[1] + completion)
