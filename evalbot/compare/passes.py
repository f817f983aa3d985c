"""Putting the sample to each variant and stage once, and replaying a cascade at any minimum confidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalbot.compare.result import Sweep, SweepPoint
from evalbot.compare.scoring import spend
from evalbot.config.schema import Config
from evalbot.core.verdicts import Failure, Outcome, Verdict
from evalbot.gate.budgets import tally
from evalbot.gate.evidence import Evidence
from evalbot.judges.base import BaseJudge
from evalbot.judges.cascade import CascadeJudge, escalates, route
from evalbot.pipeline.asking import Asker
from evalbot.pipeline.judging import judge_all
from evalbot.traces.trace import Trace

CONFIDENCES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
# Each stage's name, and its outcome on each trace.
Passes = Sequence[tuple[str, Mapping[str, Outcome]]]


def replay(passes: Passes, min_confidences: Sequence[float]) -> dict[str, Outcome]:
    return {
        id: route([(stage, outcomes[id]) for stage, outcomes in passes], min_confidences)
        for id in passes[0][1]
    }


def sweep(cascade: Evidence, passes: Passes, also: Sequence[float], config: Config) -> Sweep:
    configured = {stage.min_confidence for stage in (cascade.config.stages or ())[:-1]}

    def point(least: float | None, outcomes: Mapping[str, Outcome], escalated: int) -> SweepPoint:
        evidence = replace(cascade, outcomes=outcomes)
        counts = tally(evidence)
        return SweepPoint(
            **dict(spend(evidence, config)),
            min_confidence=least,
            matrix=counts.matrix,
            severity=counts.severity,
            within_budget=counts.matrix.total == len(outcomes) and not counts.breaches,
            unjudged=len(outcomes) - counts.matrix.total,
            escalated=escalated,
            share_escalated=escalated / len(outcomes),
        )

    first, last = passes[0][1], passes[-1][1]
    early = [o for _, outcomes in passes[:-1] for o in outcomes.values() if isinstance(o, Verdict)]
    return Sweep(
        stages=[stage for stage, _ in passes],
        configured=min(configured) if len(configured) == 1 else None,
        confidence_from=sorted({"votes" if verdict.votes else "log-probabilities" for verdict in early}),
        errors={
            stage: Counter(outcome.cause for outcome in outcomes.values() if isinstance(outcome, Failure))
            for stage, outcomes in passes
        },
        points=[
            point(
                least,
                replay(passes, [least] * (len(passes) - 1)),
                sum(escalates(outcome, least) for outcome in first.values()),
            )
            for least in sorted({*CONFIDENCES, *configured, *also})
        ],
        last_stage_alone=point(None, last, len(last)),
    )


class SampleOutcomes:
    def __init__(self, sample: Sequence[Trace], asker: Asker) -> None:
        self._sample = sample
        self._asker = asker
        # The cache keeps no errors, and variants that share a stage must see the same ones.
        self._done: dict[str, dict[str, Outcome]] = {}

    def outcomes(self, judge: BaseJudge) -> dict[str, Outcome]:
        if isinstance(judge, CascadeJudge):
            return replay(self.passes(judge), judge.min_confidences)
        key = repr([judge.definition(), getattr(judge, "wants_confidence", False)])
        if key not in self._done:
            outcomes = judge_all([(judge, trace) for trace in self._sample], self._asker)
            self._done[key] = dict(zip((trace.id for trace in self._sample), outcomes, strict=True))
        return self._done[key]

    def passes(self, cascade: CascadeJudge) -> Passes:
        return [(stage.name, self.outcomes(stage)) for stage in cascade.stages]
