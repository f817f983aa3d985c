"""How one judge did on its golden traces."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import ClassVar

from pydantic import Field

from evalbot.core.disclosure import Quotable
from evalbot.core.vocabulary import Cell, Kind, Severity, Split, Status
from evalbot.gate.result.parts import Deferred, Matrix, Part, Problem, Quoted, SeverityCounts, optional
from evalbot.gate.result.probe import ProbeResult


class Case(Quoted):
    """A golden trace, with the cell that the judge's verdict puts it in."""

    cell: Cell
    severity: Severity | None
    """None where the judge is right."""
    split: Split | None = None
    waiver: str | None = None
    raters_split: bool = False
    held_out: bool = False
    """A `test` trace, named by id only so that nobody tunes on it."""


@dataclass(frozen=True)
class Agreements:
    """The traces that a judge gets right. They are nearly all, so judges share all but their reasoning."""

    cases: list[Case]
    reasonings: Quotable[list[str | None]]

    def __iter__(self) -> Iterator[Case]:
        for case, reasoning in zip_longest(self.cases, self.reasonings):
            yield case.model_copy(update={"reasoning": reasoning})


class Shift(Case):
    """A trace that is in another cell than on the base."""

    was: Cell
    reasoning_before: Quotable[str | None] = None


class Overrun(Part):
    """Added traces that alone take one cell past its budget, or bring a FATAL mistake."""

    cell: Cell
    mistakes_before: int
    traces_before: int
    mistakes_added: int
    traces_added: int
    rate_rose: bool
    """Whether the judge does worse on the added traces than chance explains."""
    waivers: list[str]
    """The added traces that it gets wrong."""
    budget: int | None
    """The budget that would do instead. None where only a waiver will: for a FATAL."""


class Comparison(Part):
    """How the judge's verdicts and golden traces differ from the base's."""

    matrix: Matrix
    """The base's."""
    broken: list[Shift]
    fixed: list[Shift]
    relabelled: list[Shift]
    added: list[str]
    removed: list[str]
    mcnemar_p: float | None
    overruns: list[Overrun] = Field(default_factory=list)


class Allowance(Part):
    """One off-diagonal cell against its budget."""

    used: int
    budget: int
    waived: int
    rate_at_most: float | None
    """The one-sided 95% bound on the true rate."""
    sample_mistakes: int = 0
    sample_size: int = 0
    """What the bound rests on: traces that no verdict picked, and only `test` where there is such a split."""

    @property
    def exceeded(self) -> bool:
        return self.used > self.budget


class Waiver(Part):
    """A golden trace that the config lets the judge get wrong."""

    id: str
    reason: str
    lapsed: str | None = None
    """Why it no longer applies."""


class Ceiling(Part):
    """Krippendorff's alpha where several people labelled. A tie is unlabelled, so it is never judged."""

    items: int
    people: float | None
    judge: float | None
    ties: int
    people_with_ties: float | None


class Verification(Part):
    """What fresh answers said of the recorded verdicts that had to be verified."""

    confirmed: int = 0
    unverified: int = 0
    overturned: list[str] = Field(default_factory=list)
    unstable: list[str] = Field(default_factory=list)


class JudgeResult(Part):
    """One judge's figures. `status` is what was measured, even where that does not hold the change up."""

    is_golden: ClassVar[bool] = True

    name: str
    status: Status
    reasons: list[str]
    matrix: Matrix
    errors: int
    stale: int
    unlabelled: int
    disagreements: list[Case]

    kind: Kind
    failure: str
    gate: bool
    inherited: bool = False
    changes: list[str] = Field(default_factory=list)
    """What differs from the base, in words."""
    reference: str | None = None
    """The judge whose verdicts stand in for people's labels."""
    counted: int
    severity: SeverityCounts
    missed: Allowance
    false_alarms: Allowance
    agreement: float | None
    always_pass_agreement: float | None
    splits: dict[str, Matrix]
    files: dict[str, Matrix]
    waivers: list[Waiver]
    problems: list[Problem]
    stale_causes: dict[str, int]
    too_wide: bool = False
    leaked: list[Problem] = Field(default_factory=list)
    partly_shown: list[str] | None = optional()
    """The counted traces that hold text which the model is not shown."""
    uncommitted: bool = False
    """It rests on verdicts that the committed record lacks."""
    missing: str | None = None
    """Identifies the evidence that it lacks, if it lacks any."""
    models: list[str]
    repeats: int | str | None = optional()
    record_format: int | None = optional()
    """Of a judge that asks a model. It decides the words that evalbot puts around the rubric."""
    probes: list[Deferred[ProbeResult]] | None = optional()
    wavering: list[str] = Field(default_factory=list)
    """The traces on which its answers differ, the most evenly split first."""
    flip_rate: float | None = None
    escalated: int | None = optional()
    ceiling: Deferred[Ceiling] | None = optional()
    verification: Deferred[Verification] | None = optional()
    base: Deferred[Comparison] | None = optional()
    agreements: Agreements | None = Field(default=None, exclude=True, repr=False)
