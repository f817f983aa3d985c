"""What is known of one judge: its traces, its verdicts, and what fresh answers say of those."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import countOf
from typing import NamedTuple

from evalbot.config.judge import JudgeConfig
from evalbot.config.probe import ProbeConfig
from evalbot.core.verdicts import Failure, Fingerprint, Outcome, Stale, Verdict
from evalbot.core.vocabulary import CELLS, Cell, Label, Quote, Severity, severity_rank
from evalbot.gate.claims import Claim
from evalbot.gate.text_index import TextIndex
from evalbot.traces.trace import Fields, GoldenTrace, Trace

# The cells in which the judge is wrong, each with the label of its traces.
MISTAKES: dict[Cell, Label] = {"missed": "fail", "false_alarms": "pass"}
Limits = Mapping[Severity, int]


class PromptStage(NamedTuple):
    """A `prompt` judge, by itself or in a cascade."""

    name: str
    config: JudgeConfig
    shown: Sequence[str]


class ProbeOutcomes(NamedTuple):
    """A probe's outcome on each labelled failure that it can edit. A pass is a confirmed flip."""

    probe: ProbeConfig
    outcomes: Mapping[str, Outcome]

    def flipped(self, caught: Collection[str]) -> list[str]:
        """Those of the caught failures that the probe hides."""
        verdicts = {id: outcome for id, outcome in self.outcomes.items() if isinstance(outcome, Verdict)}
        return [id for id, verdict in verdicts.items() if verdict.verdict == "pass" and id in caught]

    def unanswered(self, caught: Collection[str]) -> list[str]:
        """Those of the caught failures on which the probe has no current result."""
        probed = [id for id in self.outcomes if id in caught]
        return [id for id in probed if not isinstance(self.outcomes[id], Verdict)]


@dataclass(frozen=True)
class Evidence:
    """One judge's golden traces, and an outcome for each one that counts."""

    name: str
    config: JudgeConfig
    traces: Sequence[GoldenTrace]
    outcomes: Mapping[str, Outcome]
    content: Callable[[Trace], Fields]
    """Gives the fields of a trace that the judge sees."""
    rubrics: Sequence[str] = ()
    definition: Fingerprint = field(default_factory=dict)
    checks: frozenset[tuple[str, str]] = frozenset()
    """A rule's checks, each under its key in the config."""
    stages: Sequence[PromptStage] = ()
    limits: Limits = field(default_factory=dict)
    """How many failures of each severity the product may have."""
    texts: TextIndex | None = None
    """An index of the traces' text, where several judges share one."""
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
    probes: Sequence[ProbeOutcomes] = ()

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
        """The matrix's cell for each trace that has both a label and a verdict."""
        counted = self.counted
        cells = {}
        for id, verdict in self.verdicts.items():
            label = counted[id].label
            if label:
                cells[id] = CELLS[label, verdict.verdict]
        return cells

    @cached_property
    def mistakes(self) -> dict[str, Severity]:
        """What each of the judge's mistakes costs."""
        wrong = [id for id, cell in self.cells.items() if cell in MISTAKES]
        return {id: mistake_severity(self.counted[id], self.config) for id in wrong}

    @cached_property
    def caught(self) -> set[str]:
        return {id for id, cell in self.cells.items() if cell == "caught"}

    @cached_property
    def swayed(self) -> list[str]:
        """The caught failures that any probe hides, waived or not."""
        return sorted({id for probe in self.probes for id in probe.flipped(self.caught)})

    @cached_property
    def unprobed(self) -> list[str]:
        """The caught failures that lack a probe's result. A waived one needs none."""
        lacking = {id for probe in self.probes for id in probe.unanswered(self.caught)}
        return sorted(lacking - self.config.waivers.keys())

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
    if trace.label == "fail":
        return trace.severity or config.severity
    return config.false_alarm_severity


def is_softer(after: Severity, before: Severity, limits_after: Limits, limits_before: Limits) -> bool:
    """Whether a new severity demands less. A graver one does too, if the product may have more of it."""
    if after == before:
        return False
    has_looser_limit = limit_of(after, limits_after) > limit_of(before, limits_before)
    return has_looser_limit or severity_rank(after) > severity_rank(before)


def limit_of(severity: Severity, limits: Limits) -> float:
    """How many failures of this severity the product may have."""
    if severity == "FATAL":
        return 0
    return limits.get(severity, math.inf)
