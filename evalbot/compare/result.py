"""The result of a comparison. Field names are the JSON report's; what is unknown is None."""

from typing import ClassVar, Literal

from pydantic import Field

from evalbot.core.disclosure import Quotable
from evalbot.core.verdicts import Fingerprint, TokenCount, Tokens
from evalbot.core.vocabulary import Label, Quote, Status
from evalbot.gate.result.judge import Case, Shift
from evalbot.gate.result.parts import Matrix, Part, Problem, SeverityCounts, Usage, optional

Basis = Literal["only", "cost", "tokens", "rank"]


class ComparedSample(Part):
    """The traces that every variant was tried on."""

    fingerprint: str
    """Covers each trace's id, content and label."""
    split: Literal["dev", "none"]
    size: int
    drawn_from: int
    counted: int
    """All the traces that the gate counts, and the budget is for."""
    seed: int


class Spend(Part):
    """What the verdicts cost when they were given, whether or not they came from the cache this time."""

    tokens: dict[str, tuple[int, int]] | None
    """(prompt, completion) by model. None where the endpoint did not count them."""
    cached_tokens: dict[str, tuple[int, int]] | None = optional()
    """(read, written) by model: the prompt tokens that went through the provider's cache."""
    cost: float | None

    @staticmethod
    def of(counts: Tokens, cost: float | None) -> "Spend":
        tokens = {}
        cached = {}
        for model, count in counts.items():
            tokens[model] = (count.prompt, count.completion)
            if count.cache_read or count.cache_write:
                cached[model] = (count.cache_read, count.cache_write)
        return Spend(tokens=tokens, cached_tokens=cached or None, cost=cost)

    @property
    def counts(self) -> Tokens:
        """The tokens in the form that can be priced."""
        tokens = self.tokens or {}
        cached = self.cached_tokens or {}
        return {model: TokenCount(*tokens[model], *cached.get(model, ())) for model in tokens}

    @property
    def total_tokens(self) -> int | None:
        if self.tokens is None:
            return None
        return sum(prompt + completion for prompt, completion in self.tokens.values())


class Difference(Part):
    """A variant against the current judge, trace by trace."""

    fixed: list[Shift]
    broken: list[Shift]
    mcnemar_p: float | None
    missed_p: float | None
    false_alarms_p: float | None
    within_noise: bool


class VariantSetup(Part):
    """What a variant is made of, so that a report can say how two differ."""

    definition: Fingerprint
    min_confidences: list[float]
    rubrics: Quotable[list[str]]
    """One for each stage. It is empty where one quotes a `test` trace."""


class VariantResult(Spend):
    """How one variant did on the sample."""

    name: str
    current: bool
    saved: bool
    changes: dict[str, str | float]
    setup: VariantSetup | None = None
    """None in a report that an earlier version saved."""
    rank: int | None = None
    """None unless it has a verdict on every trace of the sample."""
    matrix: Matrix
    severity: SeverityCounts
    errors: int
    stale: int
    escalated: int | None
    obstacles: list[str]
    """Why it cannot be recommended."""
    leaked: list[str]
    difference: Difference | None
    disagreements: list[Case]
    problems: list[Problem]
    verdicts: dict[str, Label]
    agreements: list[Case] = Field(default_factory=list, exclude=True, repr=False)

    @property
    def is_complete(self) -> bool:
        """Whether it has a verdict on every trace."""
        return not (self.errors or self.stale)

    @property
    def model_choice(self) -> tuple[object, ...]:
        """Equal for variants that differ only in their rubric."""
        return self.changes.get("model"), self.changes.get("min_confidence")


class SweepPoint(Spend):
    """How a cascade does on the sample at one minimum confidence."""

    min_confidence: float | None
    """None for the last stage alone."""
    matrix: Matrix
    severity: SeverityCounts
    within_budget: bool
    """It has a verdict on every trace, and makes no FATAL mistake and no more than its budget."""
    unjudged: int
    escalated: int
    share_escalated: float

    @property
    def is_complete(self) -> bool:
        return not self.unjudged


class Sweep(Part):
    """A cascade at each of several minimum confidences."""

    stages: list[str]
    configured: float | None
    """None where the stages' minimums differ."""
    confidence_from: list[Literal["log-probabilities", "votes"]]
    errors: dict[str, dict[str, int]]
    """By stage and cause. An early stage's errors escalate, so no other figure shows them."""
    points: list[SweepPoint]
    last_stage_alone: SweepPoint


class Applied(Part):
    """What `--apply` wrote, and what the gate then found."""

    files_written: list[str]
    reused: int
    """Verdicts that went from the comparison into the record."""
    status: Status
    reasons: list[str]
    """The gate's, on every counted trace."""
    test: Matrix | None
    test_mistakes: list[Case]
    test_agreements: list[Case] = Field(default_factory=list, exclude=True, repr=False)
    also_stale: list[str]
    """The judges that have the changed one as a stage or a reference."""


class Experiment(Part):
    """The result of `evalbot compare`."""

    is_golden: ClassVar[bool] = True

    version: Literal[1] = Field(default=1, alias="schema")
    status: Status
    judge: str
    reference: str | None
    """The judge whose verdicts stand in for people's labels."""
    sample: ComparedSample
    budget: dict[str, int]
    sample_budget: dict[str, int] = Field(default_factory=dict)
    """The sample's share of it."""
    recommended: str | None
    basis: Basis | None
    variants: list[VariantResult]
    """In order of rank. The winner may be a cheaper one further down."""
    sweep: Sweep | None
    applied: Applied | None = None
    notes: list[str]
    usage: Usage = Field(default_factory=Usage)
    stopped: str | None = None
    quote: Quote = "golden"

    @property
    def has_answers(self) -> bool:
        """False in a dry run or without a key, where every figure would be 0."""
        if self.usage.planned_calls:
            return False
        return any(variant.verdicts or variant.errors for variant in self.variants)

    @property
    def winner(self) -> VariantResult | None:
        return next((variant for variant in self.variants if variant.name == self.recommended), None)

    @property
    def winner_first(self) -> list[VariantResult]:
        """The variants as a report lists them."""
        return sorted(self.variants, key=lambda variant: variant.name != self.recommended)
