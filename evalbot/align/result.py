"""The result of `align`. Field names are the JSON report's. It holds no text of a `test` trace."""

from typing import ClassVar, Literal

from pydantic import Field

from evalbot.core.disclosure import Quotable
from evalbot.core.vocabulary import Label, Status
from evalbot.gate.result.judge import Case, Shift
from evalbot.gate.result.parts import Matrix, Part, Quoted, SeverityCounts, Usage

Conclusion = Literal["gain", "unproven", "worse"]


class Cause(Part):
    """Some of the current judge's mistakes on `dev`, with the kept edit for them if there is one."""

    name: Quotable[str | None]
    """In the writer's words. It is empty if the writer named no cause for them."""
    traces: list[str]
    fixed: int
    """How many of them the final judge gets right."""
    broken: int = 0
    """How many new mistakes the edit brings."""
    sentence: int | None = None
    """Which of the `rules` is the edit, counting from 1."""
    examples: list[str] = Field(default_factory=list)


class Attempt(Part):
    """One edit that was tried. A kept one has the same counts as its cause."""

    rule: Quotable[str | None]
    examples: list[str]
    dropped: str | None
    """Why, or None for an edit that was kept."""
    judged: int = 0
    fixed: int = 0
    broken: int = 0


class DoubtfulLabel(Quoted):
    """A trace whose label may be wrong."""

    label: Label | None
    contradicts: list[str]
    """Traces with the same content and the other label."""
    why: Quotable[str | None]
    """In the writer's words."""


class BeforeAndAfter(Part):
    """The counts of the current judge and of the edited one, on the same traces."""

    before: Matrix
    after: Matrix
    severity_before: SeverityCounts
    severity_after: SeverityCounts


class DevResult(BeforeAndAfter):
    """What the edit does on `dev`. The lists leave out waived mistakes."""

    fixed: list[Shift] = Field(default_factory=list)
    broken: list[Shift] = Field(default_factory=list)
    still_wrong: list[Case] = Field(default_factory=list)
    others: list[Case] = Field(default_factory=list, exclude=True, repr=False)


class HeldOutResult(BeforeAndAfter):
    """What the edit does on `test`."""

    conclusion: Conclusion
    fixed: int
    broken: int
    """Here and in `fixed`, the copies of one trace count once."""
    p: float
    """One-sided, by McNemar's exact test."""
    p_needed: float
    looks: int
    """How many looks there have been at these traces, this one included."""


class Alignment(Part):
    """The result of `evalbot align`."""

    is_golden: ClassVar[bool] = True
    # Masking would spoil the patch. `RuleCheck` lets nothing in that the rubric does not hold already.
    unmasked_fields: ClassVar[tuple[str, ...]] = ("rules", "diff")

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
    dev: DevResult | None = None
    test: HeldOutResult | None = None
    """None unless an edit was found, and judged on all of `test`."""
    causes: list[Cause] = Field(default_factory=list)
    attempts: list[Attempt] = Field(default_factory=list)
    doubtful_labels: list[DoubtfulLabel] = Field(default_factory=list)
    applied: bool = False
    files_written: list[str] = Field(default_factory=list)
    also_stale: list[str] = Field(default_factory=list)
    """The judges that share this one's rubric, or have it as a stage or a reference."""
    notes: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    max_calls: int | None = None
    stopped: str | None = None

    @property
    def has_edit(self) -> bool:
        """Whether the search kept any edit."""
        return any(not attempt.dropped for attempt in self.attempts)

    @property
    def can_be_applied(self) -> bool:
        return self.test is not None and self.test.conclusion != "worse"
