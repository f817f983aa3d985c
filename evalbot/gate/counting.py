"""Counts each case's failed and unfinished trials, for the comparison with the base."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from zlib import crc32

from evalbot.core.verdicts import Outcome, Unfinished, Verdict
from evalbot.gate.trials import ProductCase
from evalbot.stats.regression import CaseCounts, DistinctAnswers, independent_counts
from evalbot.traces.trace import Trace

UNFINISHED = "(unfinished trials)"
"""The name under which unfinished trials are tested, beside the judges' failures."""

Counts = dict[str, CaseCounts]
"""By the case's name."""


@dataclass(frozen=True)
class TrialOutcomes:
    """One judge's outcome on each trial. A trace has no hash and may share its id, so keys are its `id()`."""

    outcomes: Mapping[int, Outcome]
    answer_keys: Mapping[int, str] = field(default_factory=dict)
    """Equal for the trials that share one answer of a model. Empty for a judge that asks none."""
    overturned: Collection[int] = ()
    """The FATAL failures that fresh answers did not confirm."""

    def of(self, trace: Trace) -> Outcome:
        return self.outcomes[id(trace)]

    def verdict(self, trace: Trace) -> Verdict | None:
        outcome = self.outcomes[id(trace)]
        return outcome if isinstance(outcome, Verdict) else None

    def labels(self, traces: Sequence[Trace]) -> list[str]:
        """`pass` or `fail`, for each of the traces that has a verdict."""
        outcomes = [self.outcomes[id(trace)] for trace in traces]
        return [outcome.verdict for outcome in outcomes if isinstance(outcome, Verdict)]

    def unjudged(self, traces: Iterable[Trace]) -> list[Trace]:
        """The finished traces that have no verdict."""
        return [trace for trace in traces if not isinstance(self.outcomes[id(trace)], Verdict | Unfinished)]

    def answers(self, traces: Sequence[Trace]) -> set[object]:
        """The different answers behind the traces' verdicts."""
        return {self.answer_keys.get(id(trace), id(trace)) for trace in traces if self.verdict(trace)}


def failure_counts(cases: Sequence[ProductCase], base: TrialOutcomes, head: TrialOutcomes) -> Counts:
    """The failures among the trials with a verdict, for each case that has one on both sides."""
    counts = {}
    for case in cases:
        before = base.labels(case.base)
        after = head.labels(case.head)
        if before and after:
            counts[case.name] = CaseCounts(before.count("fail"), len(before), after.count("fail"), len(after))
    return counts


def as_evidence(
    counts: Counts, cases: Sequence[ProductCase], base: TrialOutcomes, head: TrialOutcomes
) -> Counts:
    """The counts, with the trials of a case that share one answer of a model as one piece of evidence."""
    if not base.answer_keys and not head.answer_keys:
        return counts
    evidence = {}
    for case in cases:
        if case.name not in counts:
            continue
        before = base.answers(case.base)
        after = head.answers(case.head)
        answers = DistinctAnswers(len(before), len(after), len(before | after))
        # The name fixes the lot, so that a second run gives the same result.
        lot = crc32(case.name.encode()) / 2**32
        evidence[case.name] = independent_counts(counts[case.name], answers, lot)
    return evidence


def unfinished_trials(judges: Iterable[TrialOutcomes]) -> dict[int, Unfinished]:
    """Why each unfinished trial is so, by its trace's `id()`."""
    unfinished = {}
    for judge in judges:
        for key, outcome in judge.outcomes.items():
            if isinstance(outcome, Unfinished):
                unfinished[key] = outcome
    return unfinished


def unfinished_counts(cases: Sequence[ProductCase], unfinished: Collection[int]) -> Counts:
    """Each case's trials, with the unfinished and the dropped ones as its failures."""
    counts = {}
    for case in cases:
        counts[case.name] = CaseCounts(
            base_failed=case.base_dropped + sum(id(trace) in unfinished for trace in case.base),
            base_trials=case.base_dropped + len(case.base),
            head_failed=case.head_dropped + sum(id(trace) in unfinished for trace in case.head),
            head_trials=case.head_dropped + len(case.head),
        )
    return counts
