"""Whether the product is worse on the head than on the base: case by case, and beyond noise."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from math import ceil
from statistics import fmean

from pydantic_core import to_json

from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Outcome, Verdict
from evalbot.core.vocabulary import Label
from evalbot.gate.cases import problem_at, quotation
from evalbot.gate.consent import code_for
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.parts import Problem, Quoted
from evalbot.gate.result.product import AgainstBase, BaseTraces, ChangedCase, ShortCase
from evalbot.stats.regression import (
    CaseCounts,
    change_interval,
    detectable_change,
    holm_levels,
    permutation_p,
    trials_to_detect,
)
from evalbot.traces.fields import lookup
from evalbot.traces.trace import Trace

LEVEL = 0.02
"""How often an unchanged product may be blocked, over all the judges."""


@dataclass(frozen=True)
class ProductCase:
    """One test of the product, with its trials on each side."""

    name: str
    base: list[Trace] = field(default_factory=list)
    head: list[Trace] = field(default_factory=list)


@dataclass(frozen=True)
class Pairing:
    paths: Sequence[str]
    """Where the base's traces are."""
    cases: Sequence[ProductCase]
    unreadable: str | None = None

    @cached_property
    def paired(self) -> list[ProductCase]:
        return [case for case in self.cases if case.base and case.head]


@dataclass(frozen=True)
class JudgedCases:
    """A judge's own outcomes on the paired cases. Labels and dismissals have no part in them."""

    evidence: Evidence
    cases: Sequence[ProductCase]
    outcome: Callable[[Trace], Outcome]

    def verdicts(self, traces: Sequence[Trace]) -> list[tuple[Trace, Verdict]]:
        return [(trace, outcome) for trace in traces if isinstance(outcome := self.outcome(trace), Verdict)]

    def problems(self, traces: Iterable[Trace]) -> list[Problem]:
        outcomes = ((trace, self.outcome(trace)) for trace in traces)
        return [problem_at(trace, o.cause, o.detail) for trace, o in outcomes if isinstance(o, Failure)]

    @cached_property
    def counts(self) -> dict[str, CaseCounts]:
        def side(traces: Sequence[Trace]) -> tuple[int, int]:
            verdicts = [verdict.verdict for _, verdict in self.verdicts(traces)]
            return verdicts.count("fail"), len(verdicts)

        counts = ((case.name, CaseCounts(*side(case.base), *side(case.head))) for case in self.cases)
        return {name: count for name, count in counts if count.base_trials and count.head_trials}

    @cached_property
    def unjudged(self) -> list[Trace]:
        trials = (trace for case in self.cases for trace in (*case.base, *case.head))
        return [trace for trace in trials if not isinstance(self.outcome(trace), Verdict)]

    def content(self, traces: Sequence[Trace]) -> str:
        """A digest. A model's verdicts are left out, since a re-run may not repeat them."""
        # Another tool's verdict is part of what the product's run wrote.
        fields = self.evidence.config.verdict.field if self.evidence.config.verdict else ()
        # `digest` for each trace would take longer than all the rest of the comparison.
        parts = (to_json([self.evidence.content(t), *(lookup(t.fields, f) for f in fields)]) for t in traces)
        return sha256(b"\n".join(sorted(parts))).hexdigest()

    def identity(self) -> str:
        evidence = self.evidence
        cases = sorted((case.name, self.content(case.base), self.content(case.head)) for case in self.cases)
        return digest([evidence.name, evidence.config.severity, evidence.definition, cases], 64)

    @property
    def can_block(self) -> bool:
        return self.evidence.config.gate and self.evidence.config.severity != "HARMLESS"


def compare_with_base(judges: Sequence[JudgedCases]) -> list[AgainstBase]:
    ps = [permutation_p(list(judge.counts.values())) for judge in judges]
    family = [index for index, judge in enumerate(judges) if judge.can_block]
    levels = dict(zip(family, holm_levels([ps[index] for index in family], LEVEL), strict=True))
    results = [_compared(judge, ps[index], levels.get(index, LEVEL)) for index, judge in enumerate(judges)]
    for judge, result in zip(judges, results, strict=True):
        if result.blocks:
            result.code = code_for("regression", judge.identity())
    return results


def base_traces(pairing: Pairing, judges: Sequence[JudgedCases]) -> BaseTraces:
    short = [(c.name, len(c.base), len(c.head)) for c in pairing.cases if len(c.head) < len(c.base)]
    gaps: list[object] = [sorted(short)] if short else []
    for judge in (judge for judge in judges if judge.evidence.config.gate):
        # Where a case was not compared, an acceptance must hold for these trials of the head and no others.
        cases = pairing.cases if pairing.unreadable else judge.cases
        uncompared = sorted((c.name, judge.content(c.head)) for c in cases if c.name not in judge.counts)
        if uncompared or judge.unjudged:
            ids = sorted(trace.id for trace in judge.unjudged if not judge.evidence.content(trace))
            lacking = [uncompared, judge.content(judge.unjudged), ids]
            gaps.append([judge.evidence.name, judge.evidence.definition, *lacking])
    return BaseTraces(
        paths=list(pairing.paths),
        unreadable=pairing.unreadable,
        paired_cases=len(pairing.paired),
        new_cases=[] if pairing.unreadable else [case.name for case in pairing.cases if not case.base],
        short_cases=[ShortCase(case=name, base_trials=base, head_trials=head) for name, base, head in short],
        missing=digest([bool(pairing.unreadable), gaps], 32) if gaps else None,
    )


def _compared(judge: JudgedCases, p: float, level: float) -> AgainstBase:
    counts, cases = judge.counts, list(judge.counts.values())
    moved = [case for case in judge.cases if case.name in counts and counts[case.name].change]
    moved.sort(key=lambda case: (counts[case.name].change < 0, -abs(counts[case.name].change)))
    result = AgainstBase(
        judge=judge.evidence.name,
        severity=judge.evidence.config.severity,
        can_block=judge.can_block,
        cases=len(cases),
        level=level,
        newly_failing=[case.name for case in moved if counts[case.name].change > 0],
        newly_fixed=[case.name for case in moved if counts[case.name].change < 0],
        changed=[_changed(judge, case) for case in moved],
        unjudged=len(judge.unjudged),
        base_problems=judge.problems(trace for case in judge.cases for trace in case.base),
    )
    if cases:
        result.base_rate = fmean(case.base_share for case in cases)
        result.head_rate = fmean(case.head_share for case in cases)
        result.p, result.worse, result.interval = p, p <= level, change_interval(cases, p, level)
        result.detectable = detectable_change(cases, level)
        result.smaller = _smaller(cases, result.detectable, level)
    return result


def _smaller(cases: Sequence[CaseCounts], detectable: float | None, level: float) -> tuple[float, int] | None:
    """Half of what the suite catches now, or else the loss of half of its passes."""
    half = (detectable or 1 - fmean(case.base_share for case in cases)) / 2
    change = ceil(round(half * 100, 6)) / 100 if half > 0.015 else half
    trials = trials_to_detect(cases, change, level)
    return (change, trials) if trials else None


def _changed(judge: JudgedCases, case: ProductCase) -> ChangedCase:
    def trial(traces: Sequence[Trace], wanted: Label) -> Quoted:
        trace, verdict = next(pair for pair in judge.verdicts(traces) if pair[1].verdict == wanted)
        return Quoted(**quotation(trace, judge.evidence.content(trace), verdict))

    counts = judge.counts[case.name]
    rose = counts.change > 0
    return ChangedCase(
        case=case.name,
        **counts._asdict(),
        base=trial(case.base, "pass" if rose else "fail"),
        head=trial(case.head, "fail" if rose else "pass"),
    )
