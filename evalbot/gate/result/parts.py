"""Pieces that several results share."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from evalbot.core.disclosure import Quotable
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, Severity, pluralize

SeverityCounts = dict[Severity, int]


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True, serialize_by_alias=True, allow_inf_nan=False)


def optional() -> Any:
    """A field that the JSON leaves out when it does not apply."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Matrix(Part):
    caught: int = 0
    missed: int = 0
    false_alarms: int = 0
    cleared: int = 0

    @property
    def failures(self) -> int:
        return self.caught + self.missed

    @property
    def passes(self) -> int:
        return self.false_alarms + self.cleared

    @property
    def total(self) -> int:
        return self.failures + self.passes


class Quoted(Part):
    """A trace in a report."""

    id: str
    file: str | None = None
    line: int | None = None
    text: Quotable[dict[str, str]] = Field(default_factory=dict)
    reasoning: Quotable[str | None] = None
    failed_checks: list[str] | None = optional()
    """Of a rule. They quote only the config, so they are never withheld."""


class Problem(Part):
    """A trace on which a judge gave no verdict."""

    id: str
    file: str | None = None
    line: int | None = None
    cause: str
    detail: Quotable[str | None] = None


class Usage(Part):
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    planned_calls: int | None = optional()
    """What a dry run would have asked, at least."""
    notes: list[str] | None = optional()
    """What went wrong on the way to the verdicts, such as a cascade's stage that failed."""

    @property
    def in_words(self) -> str:
        if self.planned_calls is not None:
            cost = "" if self.cost is None else f", for about ${self.cost:,.4f}"
            return f"Dry run: it would make at least {pluralize(self.planned_calls, 'model call')}{cost}."
        tokens = f", {self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        cost = "" if self.cost is None else f", ${self.cost:,.4f}"
        return f"{pluralize(self.calls, 'model call')}{tokens if self.calls else ''}{cost}."


def named(judges: Sequence[str]) -> str:
    """As the subject of a sentence: `a`, `b` and `c`."""
    return f"{listed(judges[:-1], 11)} and `{judges[-1]}`" if 1 < len(judges) <= 12 else listed(judges, 11)


def by_reason(reasons: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """From pairs of a judge and a reason: each reason once, after the names of the judges that share it."""
    judges: dict[str, list[str]] = {}
    for name, reason in reasons:
        judges.setdefault(reason, []).append(name)
    return [(named(names), reason) for reason, names in judges.items()]


def over_limits(severity: SeverityCounts, limits: SeverityCounts) -> list[str]:
    reasons = [pluralize(severity["FATAL"], "FATAL failure")] if severity["FATAL"] else []
    limited = (name for name in SEVERITIES[1:] if name in limits)
    return reasons + [f"{severity[n]:,} {n}, limit {limits[n]}" for n in limited if severity[n] > limits[n]]
