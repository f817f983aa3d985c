"""What is known of one judge: its traces, its verdicts, and what fresh answers say of those."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import countOf
from typing import TYPE_CHECKING, Literal, NamedTuple

from evalbot.config.judge import JudgeConfig
from evalbot.core.verdicts import Failure, Fingerprint, Outcome, Stale, Verdict
from evalbot.core.vocabulary import CELLS, Cell, Label, Quote, Severity, severity_rank
from evalbot.traces.trace import Fields, GoldenTrace, Trace

if TYPE_CHECKING:
    from evalbot.gate.leakage import TextIndex

# Where a mistake would be FATAL, a lucky record must not survive by being re-run.
FATAL_LEAD = 6
FATAL_MOST_ANSWERS = 50
# Elsewhere, a verdict that the model gives at all is one that an honest run may have recorded.
CONTRADICTIONS = 5


@dataclass
class Claim:
    """A recorded verdict, and the fresh answers to it. Models are noisy, so one against it proves nothing."""

    id: str
    recorded: Verdict
    fatal: bool
    answers: tuple[Outcome, ...] = ()

    @property
    def agreeing(self) -> int:
        return sum(isinstance(a, Verdict) and a.verdict == self.recorded.verdict for a in self.answers)

    @property
    def contradicting(self) -> list[Verdict]:
        return [a for a in self.answers if isinstance(a, Verdict) and a.verdict != self.recorded.verdict]

    @property
    def answers_needed(self) -> int:
        """The fewest further answers that could settle it, so that they can be asked for at once."""
        agreeing, contradicting = self.agreeing, len(self.contradicting)
        if agreeing + contradicting < len(self.answers) or self.state != "unverified":
            return 0
        if not self.fatal:
            return 1
        return min(FATAL_LEAD - abs(agreeing - contradicting), FATAL_MOST_ANSWERS - len(self.answers))

    @property
    def state(self) -> Literal["stands", "overturned", "unverified"]:
        agreeing, contradicting = self.agreeing, len(self.contradicting)
        if self.fatal:
            lead = agreeing - contradicting
            stands, falls = lead >= FATAL_LEAD, lead <= -FATAL_LEAD
            falls = falls or agreeing + contradicting >= FATAL_MOST_ANSWERS
        else:
            stands, falls = agreeing > 0, contradicting >= CONTRADICTIONS
        return "stands" if stands else "overturned" if falls else "unverified"


# The cells in which the judge is wrong, each with the label of its traces.
MISTAKES: dict[Cell, Label] = {"missed": "fail", "false_alarms": "pass"}
Limits = Mapping[Severity, int]


class PromptStage(NamedTuple):
    """A `prompt` judge, by itself or in a cascade."""

    name: str
    config: JudgeConfig
    shown: Sequence[str]


@dataclass(frozen=True)
class Evidence:
    """Its golden traces, and an outcome for each one that counts."""

    name: str
    config: JudgeConfig
    traces: Sequence[GoldenTrace]
    outcomes: Mapping[str, Outcome]
    content: Callable[[Trace], Fields]
    rubrics: Sequence[str] = ()
    definition: Fingerprint = field(default_factory=dict)
    checks: frozenset[tuple[str, str]] = frozenset()
    """A rule's checks, each under its key in the config."""
    stages: Sequence[PromptStage] = ()
    limits: Limits = field(default_factory=dict)
    """How many failures of each severity the product may have."""
    texts: "TextIndex | None" = None
    """Where several judges share one."""
    has_draws: bool = True
    """False where it is known that no trace has a `drawn` mark."""
    uncommitted: frozenset[str] = frozenset()
    """The traces whose verdicts must be committed before they count."""
    claims: Sequence[Claim] = ()
    """The recorded verdicts that had to be verified, with the fresh answers."""
    partly_shown: Sequence[str] = ()
    """The counted traces that hold text which the model is not shown."""
    inherited: bool = False
    """The change leaves the judge, its golden traces and its verdicts as they are on the base."""
    quote: Quote = "golden"
    """Which traces' text a shared report may show."""

    @cached_property
    def counted(self) -> dict[str, GoldenTrace]:
        return {trace.id: trace for trace in self.traces if trace.id in self.outcomes}

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {id: outcome for id, outcome in self.outcomes.items() if isinstance(outcome, Verdict)}

    @cached_property
    def unjudged(self) -> dict[str, Failure | Stale]:
        """The traces that lack a verdict. A waived one needs none, since none could change the outcome."""
        if len(self.verdicts) == len(self.outcomes):
            return {}
        return {
            id: outcome
            for id, outcome in self.outcomes.items()
            if not isinstance(outcome, Verdict) and id not in self.config.waivers
        }

    @cached_property
    def cells(self) -> dict[str, Cell]:
        counted, verdicts = self.counted, self.verdicts
        return {id: CELLS[label, v.verdict] for id, v in verdicts.items() if (label := counted[id].label)}

    @cached_property
    def mistakes(self) -> dict[str, Severity]:
        """What each of the judge's mistakes costs."""
        wrong = [id for id, cell in self.cells.items() if cell in MISTAKES]
        return {id: mistake_severity(self.counted[id], self.config) for id in wrong}

    @cached_property
    def overturned(self) -> list[str]:
        """The traces whose recorded verdicts fresh answers have contradicted."""
        return [claim.id for claim in self.claims if claim.state == "overturned"]

    @cached_property
    def unverified(self) -> list[Claim]:
        """The recorded verdicts that still have to be verified. A waived one does not."""
        unsettled = (claim for claim in self.claims if claim.state == "unverified")
        return [claim for claim in unsettled if claim.id not in self.config.waivers]

    def unwaived_mistakes(self, cell: Cell) -> list[str]:
        """The traces that count against this cell's budget."""
        return [id for id in self.mistakes if self.cells[id] == cell and id not in self.config.waivers]

    def count_in(self, cell: Cell) -> int:
        """How many traces are in this cell of the matrix."""
        return countOf(self.cells.values(), cell)


def mistake_severity(trace: GoldenTrace, config: JudgeConfig) -> Severity:
    """What it costs to get this trace wrong."""
    return (trace.severity or config.severity) if trace.label == "fail" else config.false_alarm_severity


def is_softer(after: Severity, before: Severity, limits_after: Limits, limits_before: Limits) -> bool:
    """A graver severity is softer too, where the product may have more failures of it."""
    is_looser = limit_of(after, limits_after) > limit_of(before, limits_before)
    return after != before and (is_looser or severity_rank(after) > severity_rank(before))


def limit_of(severity: Severity, limits: Limits) -> float:
    return 0 if severity == "FATAL" else limits.get(severity, math.inf)
