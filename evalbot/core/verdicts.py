"""What can come of judging one trace. Only a Verdict lands in a cell."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

from evalbot.core.disclosure import Quotable
from evalbot.core.vocabulary import Label

Fingerprint = dict[str, str]


class TokenCount(NamedTuple):
    """The tokens of one or more calls."""

    prompt: int = 0
    """All of the prompt, including what was read from or written to the provider's cache."""
    completion: int = 0
    """All of the reply, including the model's thinking."""
    cache_read: int = 0
    cache_write: int = 0


# By configured model.
Tokens = dict[str, TokenCount]


@dataclass(frozen=True, slots=True)
class Location:
    """Where in a trace a check of a rule failed, or where a model says that it went wrong."""

    check: str
    """As `Verdict.failed_checks` names it, or else the judge's name."""
    field: str
    turn: int | None = None
    """The index among the field's turns, as `as_turns` reads them. None if the field is no conversation."""
    call: int | None = None
    """The index among that turn's calls, or among those that the field lists."""
    text: Quotable[str | None] = None
    """What a pattern matched, or the model quoted."""


@dataclass(slots=True)
class Verdict:
    """A judge's pass or fail on one trace, and how it came about."""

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
    locations: list[Location] | None = None
    """Where those checks failed. A check for something that is missing has none. They are not recorded."""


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
    """The record holds no current verdict."""

    changed: tuple[str, ...] = ()
    """The parts of the fingerprint that changed. It is empty if the trace was never judged."""
    set_aside: bool = False
    """The record has a current one, but a fresh one was wanted."""


Outcome = Verdict | Failure | Stale


def record_format_of(fingerprint: Fingerprint) -> int:
    """The record format that a fingerprint, or a judge's definition, was made in. Format 1 names none."""
    return int(fingerprint.get("format", 1))


def is_flagged(outcome: Outcome | None) -> TypeGuard[Verdict]:
    return isinstance(outcome, Verdict) and outcome.verdict == "fail"


def total_tokens(counts: Iterable[TokenCount]) -> TokenCount:
    return TokenCount(*map(sum, zip(*counts, strict=True)))


def add_tokens(total: Tokens, more: Tokens) -> None:
    """Adds `more` into `total`."""
    for model, count in more.items():
        total[model] = total_tokens([total.get(model, TokenCount()), count])
