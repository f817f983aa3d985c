"""`stages`: the cheap judge decides, unless it is unsure or errs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Self, cast

from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Fingerprint, Outcome, Stale, Tokens, Verdict, add_tokens
from evalbot.core.vocabulary import RecordFormat
from evalbot.judges.base import Declaration, ModelJudge, Sources
from evalbot.judges.prompt import PromptJudge
from evalbot.llm.question import Ask, ModelChoice, Question
from evalbot.traces.trace import Fields, Trace


class CascadeJudge(ModelJudge):
    """Asks its stages in turn, until one is sure enough."""

    stages: list[PromptJudge]

    def __init__(self, declaration: Declaration, stages: Sequence[PromptJudge]) -> None:
        super().__init__(declaration)
        self.stages = [stage.as_early_stage() for stage in stages[:-1]]
        self.stages.append(stages[-1])
        self.min_confidences = [stage.min_confidence for stage in self.config.cascade_stages[:-1]]
        shown: list[str] = []
        rubrics: list[str] = []
        for stage in stages:
            shown += stage.shown
            rubrics += stage.rubrics
        self.shown = list(dict.fromkeys(shown))
        self.rubrics = rubrics
        for path in self.shown:
            reason = self.why_hidden(path)
            if reason:
                raise declaration.error("stages", f"A stage shows `{path}`, and {reason}", "Remove it there.")
        self._settings = self._combined_settings()

    @classmethod
    def load(cls, declaration: Declaration, sources: Sources) -> Self:
        stages = [sources.judge(stage.judge) for stage in declaration.config.cascade_stages]
        # The config's loader has made sure of their kind.
        return cls(declaration, cast(list[PromptJudge], stages))

    def in_format(self, record_format: RecordFormat) -> Self:
        judge = super().in_format(record_format)
        judge.stages = [stage.in_format(record_format) for stage in self.stages]
        return judge

    def _combined_settings(self) -> Fingerprint:
        """The stages' settings, digested part by part, and the routing between them."""
        parts: set[str] = set()
        for stage in self.stages:
            parts.update(stage.settings)
        settings = {}
        for part in sorted(parts):
            settings[part] = digest([stage.settings.get(part) for stage in self.stages])
        settings["model"] = " > ".join(stage.model for stage in self.stages)
        routing = [(stage.name, stage.shown, stage.config.cut) for stage in self.stages]
        settings["stages"] = digest([routing, self.min_confidences])
        return settings

    @property
    def models(self) -> list[ModelChoice]:
        return [model for stage in self.stages for model in stage.models]

    def fingerprint(self, trace: Trace) -> Fingerprint:
        fingerprint = {"trace": self.digest_of(self.content(trace)), **self._settings, **self.format_part}
        treatments = [stage.attachments(trace) for stage in self.stages]
        if any(treatments):
            fingerprint["attachments"] = digest([fingerprint.get("attachments"), treatments])
        return fingerprint

    def digest_of(self, content: Fields) -> str:
        return digest(content)

    def definition(self) -> Fingerprint:
        parts = super().definition()
        left_out = [sorted(stage.config.leave_out) for stage in self.stages]
        if any(left_out):
            parts["leave_out"] = digest(left_out)
        return parts

    def bare_question(self, trace: Trace, verdict: Verdict) -> Question:
        by_name = {stage.name: stage for stage in self.stages}
        return by_name.get(verdict.stage or "", self.stages[-1]).bare_question(trace, verdict)

    def misses_text(self, trace: Trace) -> bool:
        return any(stage.misses_text(trace) for stage in self.stages)

    def require(self, trace: Trace) -> None:
        for stage in self.stages:
            stage.require(trace)

    def require_reply_shown(self, traces: Sequence[Trace]) -> None:
        for stage in self.stages:
            stage.require_reply_shown(traces)

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        for stage in self.stages:
            stage.require_shown_fields(traces)

    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure:
        outcomes: list[tuple[str, Verdict | Failure]] = []
        for stage, min_confidence in zip_longest(self.stages, self.min_confidences):
            outcome = await stage.decide(trace, ask)
            outcomes.append((stage.name, outcome))
            if stage.wants_confidence:
                ask.note_stage(stage.name, outcome if isinstance(outcome, Failure) else None)
            if not escalates(outcome, min_confidence):
                break
        return cast(Verdict | Failure, route(outcomes, self.min_confidences))


def route(outcomes: Sequence[tuple[str, Outcome]], min_confidences: Sequence[float]) -> Outcome:
    """The cascade's outcome, from each stage's name and outcome as far as the one that decides."""
    tokens: Tokens = {}
    for (stage, outcome), min_confidence in zip(outcomes, [*min_confidences, None], strict=False):
        if isinstance(outcome, Verdict):
            add_tokens(tokens, outcome.tokens or {})
            outcome = replace(outcome, stage=stage, tokens=tokens)
        if not escalates(outcome, min_confidence):
            break
    return outcome


def escalates(outcome: Outcome, min_confidence: float | None) -> bool:
    """Whether the next stage is asked. The last stage has no minimum."""
    if min_confidence is None or isinstance(outcome, Stale):
        return False
    return isinstance(outcome, Failure) or (outcome.confidence or 0) < min_confidence
