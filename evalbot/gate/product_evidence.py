"""The product's trials with every judge's outcomes on them: all that the product's checks go by."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from pydantic_core import to_json

from evalbot.config.judge import JudgeConfig
from evalbot.core.verdicts import Failure, Unfinished
from evalbot.gate.cases import problem_at
from evalbot.gate.counting import TrialOutcomes, unfinished_trials
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.parts import Problem, SeverityCounts
from evalbot.gate.trials import ProductTrials
from evalbot.traces.fields import lookup
from evalbot.traces.trace import Fields, Trace


def can_block(judge: JudgeConfig) -> bool:
    """Whether a regression on this judge blocks. On a draft or a HARMLESS judge it is only reported."""
    return judge.gate and judge.severity != "HARMLESS"


@dataclass(frozen=True)
class GoldenJudge:
    """A judge that is about to rule on the product, with what its golden traces say."""

    evidence: Evidence
    may_clear: Collection[str]
    """The golden passes that may clear an identical trace of the product."""


@dataclass(frozen=True)
class JudgedProduct(GoldenJudge):
    """A judge with its outcomes on the product's trials."""

    outcomes: TrialOutcomes
    earlier: TrialOutcomes | None = None
    """The base's version of this judge on the base's trials, where the judge and the product both changed."""
    redacted_digest: Callable[[Fields], str] | None = None
    """One digest for contents that are equal after redaction. A rule has none: it may turn on a value."""

    @property
    def name(self) -> str:
        return self.evidence.name

    @property
    def config(self) -> JudgeConfig:
        return self.evidence.config

    def errors(self, traces: Iterable[Trace]) -> list[Problem]:
        """The finished traces on which the judge failed to give a verdict."""
        errors = []
        for trace in self.outcomes.unjudged(traces):
            outcome = self.outcomes.of(trace)
            if isinstance(outcome, Failure):
                errors.append(problem_at(trace, outcome.cause, outcome.detail))
        return errors

    def content_digest(self, traces: Sequence[Trace]) -> str:
        """Identifies what the judge reads of these traces, in any order.

        A model's verdicts are left out, since a re-run may not repeat them. Another tool's are in the trace.
        """
        fields = self.config.verdict_fields
        contents = []
        for trace in traces:
            verdicts = [lookup(trace.fields, field) for field in fields]
            # `digest` for each trace would take longer than all the rest of the comparison.
            contents.append(to_json([self.evidence.content(trace), *verdicts]))
        return sha256(b"\n".join(sorted(contents))).hexdigest()


@dataclass(frozen=True)
class ProductEvidence:
    """The trials, each judge's outcomes on them, and the config's limits."""

    trials: ProductTrials
    judges: Sequence[JudgedProduct]
    limits: SeverityCounts

    @cached_property
    def gating(self) -> list[JudgedProduct]:
        return [judge for judge in self.judges if judge.config.gate]

    @cached_property
    def unfinished(self) -> dict[int, Unfinished]:
        """Why each unfinished trial is so, by its trace's `id()`. Only gating judges have a say."""
        return unfinished_trials(judge.outcomes for judge in self.gating or self.judges)

    def has_finished(self, traces: Sequence[Trace]) -> bool:
        """Whether at least one of these trials is finished."""
        return any(id(trace) not in self.unfinished for trace in traces)

    def identify(self, judge: JudgedProduct, traces: Sequence[Trace]) -> str:
        """What an acceptance about these traces is tied to: the change that made them, or else their text."""
        return self.trials.own_changes or judge.content_digest(traces)
