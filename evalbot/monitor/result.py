"""The typed result of `monitor`. It holds counts and categories and no trace text, so it is safe anywhere."""

import datetime
from typing import Literal

from pydantic import Field

from evalbot.config.values import Count, Share
from evalbot.core.verdicts import Fingerprint
from evalbot.core.vocabulary import Severity, Status
from evalbot.gate.result.parts import Matrix, Part, SeverityCounts, Usage, optional
from evalbot.stats.prevalence import Interval

# Why a judge's matrix says nothing about the judge as it is today.
Doubt = Literal["stale", "errors", "leaked", "reference"]
Basis = Literal["corrected", "observed"]


class Standing(Part):
    """A judge at the time of a run. Users' histories store this, so a field is only ever added."""

    name: str
    severity: Severity
    gate: bool
    max_rate: Share | None
    fingerprint: Fingerprint
    matrix: Matrix | None
    """What the correction rests on. None for a rule without golden traces."""
    split: Literal["test"] | None = None
    left_out: Count = 0
    """Golden traces that are not in `matrix` because a verdict got them picked."""
    reference: str | None = None
    """The judge whose verdicts stand in for people's labels."""
    doubt: Doubt | None = None


class Draw(Part):
    """Which sample this is. Equal draws hold the same traces."""

    input: str
    """A digest of every trace that was read."""
    traces: Count
    skipped: Count
    sampled: int = Field(ge=1)
    seed: Count


class Slicing(Part):
    field: str
    sizes: dict[str, Count]
    """Sampled traces by their value. Those that have none are under the empty string."""


class MonitorPlan(Part):
    """What a run judges. All its shards have the same."""

    sample: Draw
    by: Slicing | None = None
    judges: list[Standing]
    date: datetime.date | None
    """Only where it was given: shards may well start on either side of midnight."""


class SliceRate(Part):
    value: str | None
    sampled: int
    flagged: int
    errors: int
    unfinished: int
    observed_rate: float | None
    corrected_rate: float | None
    interval: Interval | None


class JudgeRate(Standing):
    status: Status
    reasons: list[str]
    sampled: int
    flagged: int
    errors: int
    """Finished traces with no verdict, whether the judge failed or was never asked."""
    unfinished: int
    """Sampled traces in which the product's conversation broke off. The rates leave them out."""
    error_causes: dict[str, int]
    observed_rate: float | None
    corrected_rate: float | None
    interval: Interval | None
    basis: Basis | None
    """Which rate the interval and the ceiling apply to."""
    not_corrected: str | None
    """Why there is no corrected rate."""
    slices: list[SliceRate] | None = optional()
    """The largest first."""

    @property
    def rate(self) -> float | None:
        return self.observed_rate if self.basis == "observed" else self.corrected_rate


class MonitorResult(Part):
    version: Literal[1] = Field(default=1, alias="schema")
    status: Status
    reasons: list[str]
    sample: Draw
    by: str | None = optional()
    severity: SeverityCounts
    """What the gating judges flagged."""
    judges: list[JudgeRate]
    usage: Usage
    stopped: str | None
