"""The result of `monitor`. It holds counts and the values of `--by`, and no trace text."""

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
    """A judge's settings and measured accuracy at the time of a run.

    Users' histories store this, so a field is only ever added.
    """

    name: str
    severity: Severity
    gate: bool
    max_rate: Share | None
    fingerprint: Fingerprint
    matrix: Matrix | None
    """Its mistakes on golden traces, which correct its rate. None for a rule without golden traces."""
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
    """The rows and files that gave no trace."""
    unreadable: Count | None = optional()
    """Those of them that stood for a conversation, unlike a README or the span of a health check."""
    sampled: int = Field(ge=1)
    seed: Count


class Landmarks(Part):
    """Checksums of the traces at both ends of an input, by which a longer log is known to include it."""

    first: list[int]
    last: list[int]

    @property
    def checksums(self) -> set[int]:
        return {*self.first, *self.last}

    def grew_from(self, shorter: "Landmarks") -> bool:
        """Whether this input starts like a shorter one, or ends like it, as a newest-first export does."""
        starts_alike = self.first[: len(shorter.first)] == shorter.first
        ends_alike = self.last[-len(shorter.last) :] == shorter.last
        return starts_alike or ends_alike


class Slicing(Part):
    """How `--by` divides the sample."""

    field: str
    sizes: dict[str, Count]
    """Sampled traces by their value. Those that have none are under the empty string."""


class MonitorPlan(Part):
    """What a run judges. All its shards have the same."""

    sample: Draw
    landmarks: Landmarks
    met: set[int] = Field(default_factory=set, exclude=True)
    """The landmarks of the history's inputs that occur anywhere in this one. A shard has no history."""
    by: Slicing | None = None
    judges: list[Standing]
    date: datetime.date | None
    """Only where it was given: shards may well start on either side of midnight."""


class SliceCounts(Part):
    """What one judge made of the sampled traces that share a value of `--by`."""

    value: str | None
    """None for the traces that have no value."""
    sampled: int = Field(ge=1)
    flagged: Count
    errors: Count
    unfinished: Count

    @property
    def passed(self) -> int:
        return self.sampled - self.flagged - self.errors - self.unfinished


class SliceRate(SliceCounts):
    observed_rate: float | None
    corrected_rate: float | None
    interval: Interval | None


class JudgeRate(Standing):
    """What one judge found in the sample."""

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
        """The rate that the ceiling applies to."""
        if self.basis == "observed":
            return self.observed_rate
        return self.corrected_rate

    @property
    def finished(self) -> int:
        return self.sampled - self.unfinished

    @property
    def mostly_broke(self) -> bool:
        """Whether so few conversations were finished that they cannot speak for the product."""
        return self.unfinished >= self.finished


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
