import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from evalbot.config.judge import JudgeConfig
from evalbot.core.verdicts import Fingerprint, Outcome, Verdict
from evalbot.core.vocabulary import CELLS, Cell, Label, Severity, severity_rank
from evalbot.gate.leakage import TextIndex
from evalbot.gate.verification import Claim
from evalbot.traces.trace import Fields, GoldenTrace, Trace

# The cells in which the judge is wrong, each with the label of its traces.
MISTAKES: dict[Cell, Label] = {"missed": "fail", "false_alarms": "pass"}
Limits = Mapping[Severity, int]


class Stage(NamedTuple):
    """A `prompt` judge, by itself or in a cascade."""

    name: str
    config: JudgeConfig
    shown: Sequence[str]


@dataclass(frozen=True)
class Evidence:
    """All that is known of one judge: its golden traces, and an outcome for each one that counts."""

    name: str
    config: JudgeConfig
    traces: Sequence[GoldenTrace]
    outcomes: Mapping[str, Outcome]
    content: Callable[[Trace], Fields]
    rubrics: Sequence[str] = ()
    definition: Fingerprint = field(default_factory=dict)
    checks: frozenset[tuple[str, str]] = frozenset()
    """A rule's checks, each under its key in the config."""
    stages: Sequence[Stage] = ()
    limits: Limits = field(default_factory=dict)
    """How many failures of each severity the product may have."""
    shared_index: TextIndex | None = None
    has_draws: bool = True
    """False where it is known that no trace has a `drawn` mark."""
    uncommitted: frozenset[str] = frozenset()
    """The traces whose verdicts must be committed before they count."""
    claims: Sequence[Claim] = ()
    """The recorded verdicts that had to be verified, with the fresh answers."""
    partly_shown: Sequence[str] = ()
    """The counted traces that hold text which the model is not shown."""

    @cached_property
    def counted(self) -> dict[str, GoldenTrace]:
        return {trace.id: trace for trace in self.traces if trace.id in self.outcomes}

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {id: outcome for id, outcome in self.outcomes.items() if isinstance(outcome, Verdict)}

    @cached_property
    def cells(self) -> dict[str, Cell]:
        counted, verdicts = self.counted, self.verdicts
        return {id: CELLS[label, v.verdict] for id, v in verdicts.items() if (label := counted[id].label)}

    @cached_property
    def text_index(self) -> TextIndex:
        return self.shared_index or TextIndex(self.traces, self.content)

    @cached_property
    def mistakes(self) -> dict[str, Severity]:
        """What each of the judge's mistakes costs."""
        wrong = [id for id, cell in self.cells.items() if cell in MISTAKES]
        return {id: mistake_severity(self.counted[id], self.config) for id in wrong}

    def severity(self, id: str) -> Severity | None:
        return self.mistakes.get(id)


def mistake_severity(trace: GoldenTrace, config: JudgeConfig) -> Severity:
    """What it costs to get this trace wrong."""
    return (trace.severity or config.severity) if trace.label == "fail" else config.false_alarm_severity


def is_softer(after: Severity, before: Severity, limits_after: Limits, limits_before: Limits) -> bool:
    """A graver severity is softer too, where the product may have more failures of it."""
    is_looser = limit_of(after, limits_after) > limit_of(before, limits_before)
    return after != before and (is_looser or severity_rank(after) > severity_rank(before))


def limit_of(severity: Severity, limits: Limits) -> float:
    return 0 if severity == "FATAL" else limits.get(severity, math.inf)
