"""What a cascade would do on the sample at each minimum confidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evalbot.compare.result import Sweep, SweepPoint
from evalbot.compare.sample import JudgedSample
from evalbot.compare.scoring import spend
from evalbot.core.verdicts import Failure, Verdict
from evalbot.gate.budgets import tally
from evalbot.gate.checks import breaches
from evalbot.judges.cascade import CascadeJudge, escalates

CONFIDENCES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


def sweep(cascade: CascadeJudge, sample: JudgedSample, also: Sequence[float]) -> Sweep:
    *early, last = map(sample.outcomes, cascade.stages)
    current, configured = sample.evidence(cascade), set(cascade.min_confidences)

    def point(least: float | None) -> SweepPoint:
        outcomes = last if least is None else sample.replay(cascade, [least] * len(early))
        escalated = sum(least is None or escalates(outcome, least) for outcome in early[0].values())
        counts = tally(evidence := replace(current, outcomes=outcomes))
        return SweepPoint(
            **dict(spend(evidence, cascade.declaration.whole)),
            min_confidence=least,
            matrix=counts.matrix,
            severity=counts.severity,
            within_budget=counts.matrix.total == len(outcomes) and not breaches(evidence),
            unjudged=len(outcomes) - counts.matrix.total,
            escalated=escalated,
            share_escalated=escalated / len(outcomes),
        )

    verdicts = [outcome for said in early for outcome in said.values() if isinstance(outcome, Verdict)]
    return Sweep(
        stages=[stage.name for stage in cascade.stages],
        configured=min(configured) if len(configured) == 1 else None,
        confidence_from=sorted({"votes" if verdict.votes else "log-probabilities" for verdict in verdicts}),
        errors={
            stage.name: Counter(o.cause for o in sample.outcomes(stage).values() if isinstance(o, Failure))
            for stage in cascade.stages
        },
        points=[point(least) for least in sorted({*CONFIDENCES, *configured, *also})],
        last_stage_alone=point(None),
    )
