"""How the product's own traces fared, by themselves and against the base's."""

from typing import Literal

from pydantic import Field

from evalbot.core.vocabulary import Severity, Status
from evalbot.gate.result.finding import Advice
from evalbot.gate.result.parts import Matrix, Part, Problem, Quoted, SeverityCounts, optional

Direction = Literal["worse", "better", "within noise"]


class ProductFailure(Quoted):
    """A trace that a judge fails."""

    judge: str
    severity: Severity
    source: str
    """The `--traces` argument that it came from."""
    labelled_as: str | None = None
    """The identical golden trace whose label decided."""
    code: str = ""
    """Identifies it for a dismissal, and a FATAL one for an acceptance too."""
    dismissed: str | None = None
    accepted_by: str | None = optional()
    draft: bool = False
    known: bool | None = optional()
    """It is FATAL, and its judge has `known_failures`, so only the comparison with the base decides."""
    overturned: bool | None = optional()
    """It would be FATAL, but fresh answers of the model did not confirm it."""
    case: str | None = optional()
    on_base: bool | None = optional()
    """Whether this judge also fails this case on the base. None where it has no verdict there."""

    @property
    def counts(self) -> bool:
        """Whether it counts towards FATAL and the limits."""
        return not (self.draft or self.known or self.overturned or self.dismissed is not None)


class Source(Part):
    """The traces of one `--traces` argument."""

    path: str
    traces: int
    severity: SeverityCounts
    unjudged: int


class ProductJudge(Part):
    """One judge on the head's traces."""

    name: str
    gate: bool
    aligned: bool
    """Whether it passes on its golden traces."""
    why_not_aligned: str = Field(default="", exclude=True)
    only_compares: bool | None = optional()
    """It fails its golden traces just as on the base. It still compares the two sides."""
    judged: int
    flagged: int
    unjudged: int
    """The finished traces that have no verdict."""
    expected_false_alarms: float | None
    """What its matrix predicts if every judged trace were good."""
    cleared_by_label: list[str]
    problems: list[Problem]
    missing: str | None = None
    """Identifies the evidence that it lacks here, if it lacks any."""
    labelled: Matrix | None = optional()
    """Its verdicts against people's labels, on those of the head's traces that are in the golden set."""
    how_to_fix: list[Advice] = Field(default_factory=list, exclude=True)
    """The steps to take where the judge is wrong, and not the product."""


class ChangedCase(Part):
    """A case that fails more often, or less often, than on the base."""

    case: str
    base_failed: int
    base_trials: int
    head_failed: int
    head_trials: int
    base: Quoted
    head: Quoted
    """With `base`, a passing and a failing trial that show the change."""

    @property
    def rose(self) -> bool:
        """Whether the head fails it more often."""
        return self.head_failed * self.base_trials > self.base_failed * self.head_trials


class RateChange(Part):
    """A rate on the head against the same on the base. With no case to compare, the figures are None."""

    cases: int
    base_rate: float | None = None
    head_rate: float | None = None
    interval: tuple[float, float] | None = None
    """Of `head_rate` less `base_rate`. Each end holds at `level`."""
    p: float | None = None
    level: float
    worse: bool = False
    """Whether `p` is at most `level`."""
    code: str | None = None
    """For accepting the regression."""
    accepted_by: str | None = None

    @property
    def direction(self) -> Direction:
        """Whether the head's rate is surely higher or lower than the base's."""
        if self.worse:
            return "worse"
        if self.interval and self.interval[1] < 0:
            return "better"
        return "within noise"


class AgainstBase(RateChange):
    """One judge's failures, on the cases that have a verdict on both sides."""

    judge: str
    severity: Severity
    can_block: bool
    detectable: float | None = None
    """The smallest rise in the rate that this suite would catch nine times in ten."""
    smaller: tuple[float, int] | None = None
    """A smaller rise, and how many trials a side would catch it."""
    newly_failing: list[str] = Field(default_factory=list)
    newly_fixed: list[str] = Field(default_factory=list)
    changed: list[ChangedCase] = Field(default_factory=list)
    """The cases of both lists, in their order: the most changed first."""
    unjudged: int
    """Finished trials of paired cases, on either side, that have no verdict."""
    base_problems: list[Problem]
    under_own_judges: RateChange | None = optional()
    """Where the judge and the product both changed: each side under its own version of the judge."""
    flagged: int = 0
    """The head's compared trials that the judge fails."""
    confirmed: int = 0
    """Those of them that people have labelled as failures."""
    rejected: int = 0
    """Those of them that people have labelled as passes."""

    @property
    def is_disputed(self) -> bool:
        """Whether the answer depends on which version of the judge rules on the base."""
        own = self.under_own_judges
        return own is not None and (own.cases < self.cases or own.direction != self.direction)

    @property
    def is_regression(self) -> bool:
        """Whether it blocks, unless somebody accepts it."""
        return self.worse and self.can_block and not self.is_disputed

    @property
    def blocks(self) -> bool:
        return self.is_regression and self.accepted_by is None


class UnfinishedTrials(Part):
    """The trials that broke off, or are not among the traces. No judge rules on them."""

    head: int
    head_trials: int
    base: int
    trials: list[Problem]
    """The head's that have a trace, each with its cause."""
    lost_cases: list[str]
    """The head's cases with no finished trial, less those of which the base has none either."""
    against_base: RateChange | None = optional()

    @property
    def mostly_broke(self) -> bool:
        """Whether too little is left to go by, where there is no base to compare with."""
        return self.against_base is None and 2 * self.head > self.head_trials


class ShortCase(Part):
    """A case with fewer trials on the head than on the base."""

    case: str
    base_trials: int
    head_trials: int


class BaseTraces(Part):
    """Which cases the comparison with the base covers."""

    paths: list[str]
    unreadable: str | None = None
    paired_cases: int
    new_cases: list[str]
    short_cases: list[ShortCase]
    removed_cases: list[str] = Field(default_factory=list)
    reworded_cases: list[str] = Field(default_factory=list)
    """Their `input` changed, so each is a new case in the place of a removed one."""
    expected_cases: int = 0
    """The head's cases, less those that the change is known to add."""
    left_out: list[str] = Field(default_factory=list)
    """Those of them that lack a finished trial on one side."""
    missing: str | None = None
    """Identifies the evidence that the comparison lacks, if it lacks any."""

    @property
    def leaves_out_too_many(self) -> bool:
        return 10 * len(self.left_out) > self.expected_cases


class ProductFigures(Part):
    """What was measured of the product. The product's checks read it."""

    total: int
    severity: SeverityCounts
    severity_per_round: dict[Severity, float] | None = optional()
    """What the limits apply to, where the number of rounds may vary."""
    limits: SeverityCounts
    files: list[Source]
    judges: list[ProductJudge]
    failures: list[ProductFailure]
    """The worst first, and the new ones before those that the base has too."""
    unfinished: UnfinishedTrials | None = optional()
    not_run: str | None = optional()
    """Why the product was not run."""
    missing: str | None = optional()
    """Identifies the trials that are lacking, if any are."""
    base: BaseTraces | None = optional()
    against_base: list[AgainstBase] | None = optional()

    @property
    def over_limits(self) -> dict[Severity, float]:
        """The number of failures, for each severity but FATAL that has more than its limit."""
        counts = self.severity_per_round or self.severity
        limited = [severity for severity in counts if severity != "FATAL" and severity in self.limits]
        return {
            severity: counts[severity] for severity in limited if counts[severity] > self.limits[severity]
        }


class _Outcome(Part):
    """The fields that come first in the product's JSON."""

    status: Status
    reasons: list[str]


class ProductResult(ProductFigures, _Outcome):
    """The product's figures, with the status and the reasons that its findings give."""
