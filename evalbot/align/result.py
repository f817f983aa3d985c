"""The result of `align`. Field names are the JSON report's. It holds no text of a `test` trace."""

from typing import ClassVar, Literal

from pydantic import Field

from evalbot.core.disclosure import Quotable
from evalbot.core.vocabulary import Label, Status
from evalbot.gate.result.parts import Matrix, Part, SeverityCounts, Usage

Conclusion = Literal["gain", "unproven", "worse"]


class Cause(Part):
    name: Quotable[str | None]
    traces: list[str]
    fixed: int
    """How many of them the winner gets right."""


class Attempt(Part):
    """One edit, against the best judge so far."""

    rule: Quotable[str | None]
    examples: list[str]
    dropped: str | None
    """Why, or None for an edit that was kept."""
    judged: int = 0
    fixed: int = 0
    broken: int = 0


class DoubtfulLabel(Part):
    id: str
    file: str | None
    line: int | None
    label: Label | None
    contradicts: list[str]
    """Traces with the same content and the other label."""
    why: Quotable[str | None]
    """In the writer's words."""


class BeforeAndAfter(Part):
    before: Matrix
    after: Matrix
    severity_before: SeverityCounts
    severity_after: SeverityCounts


class Proof(BeforeAndAfter):
    conclusion: Conclusion
    fixed: int
    broken: int
    p: float
    """One-sided, by McNemar's exact test."""
    p_needed: float
    looks: int
    """At this `test` set, with this one."""


class Alignment(Part):
    is_golden: ClassVar[bool] = True

    version: Literal[1] = Field(default=1, alias="schema")
    status: Status = "undecided"
    """The gate's, for the judge that `--apply` leaves."""
    judge: str
    writer: str
    reasons: list[str] = Field(default_factory=list)
    rules: Quotable[list[str]] = Field(default_factory=list)
    examples: list[str] = Field(default_factory=list)
    diff: Quotable[str | None] = ""
    """The writer has read traces and notes, and its sentences can repeat them."""
    dev: BeforeAndAfter | None = None
    test: Proof | None = None
    """None unless a winner was fixed, and judged on all of `test`."""
    causes: list[Cause] = Field(default_factory=list)
    attempts: list[Attempt] = Field(default_factory=list)
    doubtful_labels: list[DoubtfulLabel] = Field(default_factory=list)
    applied: bool = False
    files_written: list[str] = Field(default_factory=list)
    also_stale: list[str] = Field(default_factory=list)
    """Judges that are built on this one, or share its rubric."""
    notes: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    max_calls: int | None = None
    stopped: str | None = None

    @property
    def kept(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.dropped]

    @property
    def can_be_applied(self) -> bool:
        return self.test is not None and self.test.conclusion != "worse"
