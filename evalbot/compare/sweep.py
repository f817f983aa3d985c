"""What a cascade would do on the sample at each minimum confidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from evalbot.compare.result import Sweep, SweepPoint
from evalbot.compare.sample import JudgedSample, Outcomes
from evalbot.compare.scoring import spend_of
from evalbot.core.verdicts import Failure, Verdict
from evalbot.gate.budgets import tally
from evalbot.gate.checks import breaches
from evalbot.judges.base import BaseJudge
from evalbot.judges.cascade import escalates

_USUAL_MINIMUMS = (0.0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)


def sweep(judge: BaseJudge, sample: JudgedSample, extra_minimums: Sequence[float]) -> Sweep | None:
    """The figures at the usual minimums, the config's and the extra ones. None for a judge with no stages."""
    if not judge.stages:
        return None
    configured = set(judge.min_confidences)
    minimums = sorted({*_USUAL_MINIMUMS, *configured, *extra_minimums})
    last_stage = sample.outcomes(judge.stages[-1])
    return Sweep(
        stages=[stage.name for stage in judge.stages],
        configured=min(configured) if len(configured) == 1 else None,
        confidence_from=_sources_of_confidence(judge, sample),
        errors={stage.name: _errors_by_cause(sample.outcomes(stage)) for stage in judge.stages},
        points=[_point_at(minimum, judge, sample) for minimum in minimums],
        last_stage_alone=_point(judge, sample, last_stage, escalated=len(last_stage)),
    )


def _point_at(minimum: float, cascade: BaseJudge, sample: JudgedSample) -> SweepPoint:
    outcomes = sample.outcomes_at(cascade, [minimum] * len(cascade.min_confidences))
    first_stage = sample.outcomes(cascade.stages[0])
    escalated = sum(escalates(outcome, minimum) for outcome in first_stage.values())
    return _point(cascade, sample, outcomes, escalated).model_copy(update={"min_confidence": minimum})


def _point(cascade: BaseJudge, sample: JudgedSample, outcomes: Outcomes, escalated: int) -> SweepPoint:
    evidence = replace(sample.evidence(cascade), outcomes=outcomes)
    counts = tally(evidence)
    unjudged = len(outcomes) - counts.matrix.total
    return SweepPoint(
        **dict(spend_of(evidence, cascade.declaration.whole)),
        min_confidence=None,
        matrix=counts.matrix,
        severity=counts.severity,
        within_budget=not unjudged and not breaches(evidence),
        unjudged=unjudged,
        escalated=escalated,
        share_escalated=escalated / len(outcomes),
    )


def _sources_of_confidence(
    cascade: BaseJudge, sample: JudgedSample
) -> list[Literal["log-probabilities", "votes"]]:
    verdicts = []
    for stage in cascade.stages[:-1]:
        verdicts += [outcome for outcome in sample.outcomes(stage).values() if isinstance(outcome, Verdict)]
    return sorted({"votes" if verdict.votes else "log-probabilities" for verdict in verdicts})


def _errors_by_cause(outcomes: Outcomes) -> dict[str, int]:
    return Counter(outcome.cause for outcome in outcomes.values() if isinstance(outcome, Failure))
