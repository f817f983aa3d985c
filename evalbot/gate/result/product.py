"""How the product's own traces fared, by themselves and against the base's."""

from pydantic import Field

from evalbot.core.vocabulary import Severity, Status, pluralize
from evalbot.gate.result.parts import Part, Problem, Quoted, SeverityCounts, optional


class ProductFailure(Quoted):
    judge: str
    severity: Severity
    source: str
    """The `--traces` argument that it came from."""
    labelled_as: str | None = None
    """The identical golden trace whose label decided."""
    code: str = ""
    """Identifies this judge and this trace's content, for a dismissal."""
    dismissed: str | None = None
    draft: bool = False
    case: str | None = optional()
    on_base: bool | None = optional()
    """Whether this judge also fails this case on the base. None where it has no verdict there."""

    @property
    def counts(self) -> bool:
        return not self.draft and self.dismissed is None


class Source(Part):
    path: str
    traces: int
    severity: SeverityCounts
    unjudged: int


class ProductJudge(Part):
    name: str
    gate: bool
    aligned: bool
    judged: int
    flagged: int
    unjudged: int
    expected_false_alarms: float | None
    """What its matrix predicts if every judged trace were good."""
    cleared_by_label: list[str]
    problems: list[Problem]
    missing: str | None = None
    """Identifies the evidence that it lacks here, if it lacks any."""


class ChangedCase(Part):
    case: str
    base_failed: int
    base_trials: int
    head_failed: int
    head_trials: int
    base: Quoted
    head: Quoted
    """With `base`, a passing and a failing trial that show the change."""


class AgainstBase(Part):
    """One judge, on the cases that have a verdict on both sides. With no such case, the figures are None."""

    judge: str
    severity: Severity
    can_block: bool
    cases: int
    base_rate: float | None = None
    head_rate: float | None = None
    interval: tuple[float, float] | None = None
    """Of `head_rate` less `base_rate`. Each end holds at `level`."""
    p: float | None = None
    level: float
    worse: bool = False
    """Whether `p` is at most `level`."""
    detectable: float | None = None
    """The smallest rise in the rate that this suite would catch nine times in ten."""
    smaller: tuple[float, int] | None = None
    """A smaller rise, and how many trials a side would catch it."""
    newly_failing: list[str] = Field(default_factory=list)
    newly_fixed: list[str] = Field(default_factory=list)
    changed: list[ChangedCase] = Field(default_factory=list)
    """The cases of both lists, in their order: the most changed first."""
    unjudged: int
    """Trials of paired cases, on either side, that have no verdict."""
    base_problems: list[Problem]
    code: str | None = None
    """Identifies this judge and both sides' traces, for accepting the regression."""
    accepted_by: str | None = None

    @property
    def blocks(self) -> bool:
        return self.worse and self.can_block and self.accepted_by is None


class ShortCase(Part):
    """It has fewer trials on the head than on the base."""

    case: str
    base_trials: int
    head_trials: int


class BaseTraces(Part):
    paths: list[str]
    unreadable: str | None = None
    paired_cases: int
    new_cases: list[str]
    short_cases: list[ShortCase]
    missing: str | None = None
    """Identifies the evidence that the comparison lacks, if it lacks any."""

    @property
    def gaps(self) -> list[str]:
        if short := len(self.short_cases):
            return [f"{pluralize(short, 'case has', 'cases have')} fewer trials than on the base"]
        return ["the base's traces cannot be read"] if self.unreadable else []


class ProductFigures(Part):
    """What was measured of the product. The product's checks read it."""

    total: int
    severity: SeverityCounts
    limits: SeverityCounts
    files: list[Source]
    judges: list[ProductJudge]
    failures: list[ProductFailure]
    """In repair order."""
    base: BaseTraces | None = optional()
    against_base: list[AgainstBase] | None = optional()


class _Outcome(Part):
    status: Status
    reasons: list[str]


class ProductResult(ProductFigures, _Outcome):
    """The product's figures, with the status and the reasons that its findings give."""
