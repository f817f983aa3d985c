"""The product's trials, before any judge has seen them. `--traces` and `trial` both give the gate these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evalbot.core.verdicts import Outcome
from evalbot.stats.regression import LEVEL
from evalbot.traces.trace import Trace


@dataclass
class ProductCase:
    """One test of the product, with its trials on each side."""

    name: str
    base: list[Trace] = field(default_factory=list)
    head: list[Trace] = field(default_factory=list)
    is_new: bool = False
    """The change is known to add or reword it, so no base trial is missing."""
    is_reworded: bool = False
    """The base's traces have another `input` under this name, so they are not compared."""
    base_dropped: int = 0
    head_dropped: int = 0
    """Trials that should be among the side's traces, and are not. They count as unfinished."""
    base_follow_ups: list[Trace] = field(default_factory=list)
    head_follow_ups: list[Trace] = field(default_factory=list)
    """Further trials of a case that newly failed. They would bias the rates and the limits."""

    @property
    def trials(self) -> list[Trace]:
        """Those of both sides, without the follow-ups."""
        return [*self.base, *self.head]


@dataclass(frozen=True)
class Pairing:
    """The head's trials beside the base's, case by case."""

    paths: Sequence[str]
    """Where the base's traces are."""
    cases: Sequence[ProductCase]
    unreadable: str | None = None
    """Why the base's traces cannot be used."""
    level: float = LEVEL
    """What this comparison may spend of the chance of a false block."""
    interval_level: float | None = None
    """The level of each end of an interval, where stopping early makes it differ from `level`."""

    @cached_property
    def paired(self) -> list[ProductCase]:
        return [case for case in self.cases if case.base and case.head]


@dataclass(frozen=True)
class EarlierOutcomes:
    """What the judges have said so far in one run, errors included. None is asked twice about a trial."""

    by_job: dict[str, Outcome] = field(default_factory=dict)
    """The models' outcomes, by the job's key."""
    by_trace: dict[tuple[object, int], tuple[Trace, Any]] = field(default_factory=dict)
    """Each outcome or model's job, by the judge and the trace's `id()`. The trace is kept to reserve that."""


@dataclass(frozen=True)
class ProductTrials:
    """All that the product did."""

    sets: Mapping[str, Sequence[Trace]]
    """The head's traces, by where they came from."""
    pairing: Pairing | None = None
    """None where there is no base to compare with."""
    head_cases: Sequence[ProductCase] = ()
    """The head's trials by case, where there is no `pairing`."""
    in_rounds: bool = False
    """The number of rounds may vary, so `limits` apply to the failures of an average round."""
    own_changes: str | None = None
    """Identifies the pull request's own changes to the product. Acceptances hold while it stays the same."""
    not_run: str | None = None
    """Why a changed product was not run, as a sentence."""
    earlier_outcomes: EarlierOutcomes | None = None
    """Where the trials are judged round by round, what need not be judged again."""

    @cached_property
    def head(self) -> list[Trace]:
        return [trace for traces in self.sets.values() for trace in traces]

    @property
    def cases(self) -> Sequence[ProductCase]:
        if self.pairing:
            return self.pairing.cases
        return self.head_cases

    @property
    def differs_from_base(self) -> bool:
        """Whether any compared trial is not the base's, word for word."""
        for case in self.paired:
            if [trace.fields for trace in case.base] != [trace.fields for trace in case.head]:
                return True
        return False

    @property
    def paired(self) -> Sequence[ProductCase]:
        return self.pairing.paired if self.pairing else ()
