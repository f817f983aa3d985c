"""Ratings from the judges that evalbot.yml declares. The record is read, and never written."""

from collections.abc import Mapping

from evalbot.calibrate.ratings import RatedItem, Rater
from evalbot.calibrate.scale import GradeScale
from evalbot.config.judge import JudgeConfig
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.gate.cases import text_of
from evalbot.judges.base import BaseJudge
from evalbot.traces.trace import Trace

BINARY = GradeScale(0, 1, ("fail", "pass"))


def declared_scale(config: JudgeConfig) -> GradeScale:
    if config.grading is None:
        return BINARY
    return GradeScale(*config.grading.scale)


def declared_cut(config: JudgeConfig, scale: GradeScale) -> frozenset[int] | None:
    """The grades that the judge's config counts as a failure, if it has a `cut`."""
    if scale == BINARY:
        return BINARY.cut("fail")
    if config.grading is None or config.grading.cut is None:
        return None
    return frozenset(grade for grade in scale.grades if config.grading.label(grade) == "fail")


def rater_of(name: str, outcomes: Mapping[RatedItem, Outcome], scale: GradeScale) -> Rater:
    """A judge's outcomes, as the grades of a rater."""
    written = {}
    explanations = {}
    for item, outcome in outcomes.items():
        if not isinstance(outcome, Verdict):
            continue
        written[item] = outcome.verdict if scale == BINARY else str(outcome.grade)
        if outcome.reasoning:
            explanations[item] = outcome.reasoning
    return Rater(
        name,
        written,
        explanations,
        errors=[outcome.cause for outcome in outcomes.values() if isinstance(outcome, Failure)],
        unasked=sum(isinstance(outcome, Stale) for outcome in outcomes.values()),
    )


def shown_text(judge: BaseJudge, trace: Trace) -> str:
    return "\n".join(f"{name}: {text}" for name, text in text_of(judge.content(trace)).items())
