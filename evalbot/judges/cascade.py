"""`stages`: the cheap judge decides, unless it is unsure or errs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import cast

from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Fingerprint, Outcome, Stale, Tokens, Verdict, add_tokens
from evalbot.judges.base import Declaration, ModelJudge
from evalbot.judges.kinds import Sources
from evalbot.judges.prompt import PromptJudge
from evalbot.llm.question import Ask
from evalbot.traces.trace import Fields, Trace


class CascadeJudge(ModelJudge):
    def __init__(self, declaration: Declaration, sources: Sources) -> None:
        super().__init__(declaration)
        *early, last = (cast(PromptJudge, sources.judge(stage.judge)) for stage in self.config.stages or ())
        self.stages = stages = [*(stage.as_early_stage() for stage in early), last]
        self.min_confidences = [stage.min_confidence for stage in self.config.stages or ()][:-1]
        self.shown = list(dict.fromkeys(path for stage in stages for path in stage.shown))
        self.rubrics = [rubric for stage in stages for rubric in stage.rubrics]
        for path in self.shown:
            if secret := self.reveals(path):
                raise declaration.error("stages", f"A stage shows `{path}`, and {secret}", "Remove it there.")
        parts = sorted({part for stage in stages for part in stage.settings})
        self._settings = {part: digest([stage.settings.get(part) for stage in stages]) for part in parts}
        self._settings["model"] = " > ".join(stage.model for stage in stages)
        routing = [(stage.name, stage.shown, stage.config.cut) for stage in stages]
        self._settings["stages"] = digest([routing, self.min_confidences])

    def fingerprint(self, trace: Trace) -> Fingerprint:
        fingerprint = {"trace": self.digest_of(self.content(trace)), **self._settings}
        if any(treated := [stage.attachments(trace) for stage in self.stages]):
            fingerprint["attachments"] = digest([fingerprint.get("attachments"), treated])
        return fingerprint

    def digest_of(self, content: Fields) -> str:
        return digest(content)

    def definition(self) -> Fingerprint:
        left_out = [sorted(stage.config.leave_out) for stage in self.stages]
        return super().definition() | ({"leave_out": digest(left_out)} if any(left_out) else {})

    def misses_text(self, trace: Trace) -> bool:
        return any(stage.misses_text(trace) for stage in self.stages)

    def require(self, trace: Trace) -> None:
        for stage in self.stages:
            stage.require(trace)

    def require_shown_fields(self, traces: Sequence[Trace]) -> None:
        for stage in self.stages:
            stage.require_shown_fields(traces)

    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure:
        outcomes: list[tuple[str, Verdict | Failure]] = []
        for stage, least in zip_longest(self.stages, self.min_confidences):
            outcome = await stage.decide(trace, ask)
            outcomes.append((stage.name, outcome))
            if stage.wants_confidence:
                ask.note_stage(stage.name, outcome if isinstance(outcome, Failure) else None)
            if not escalates(outcome, least):
                break
        return cast(Verdict | Failure, route(outcomes, self.min_confidences))


def route(outcomes: Sequence[tuple[str, Outcome]], min_confidences: Sequence[float]) -> Outcome:
    """The cascade's outcome, from each stage's name and outcome as far as the one that decides."""
    tokens: Tokens = {}
    for (stage, outcome), least in zip(outcomes, [*min_confidences, None], strict=False):
        if isinstance(outcome, Verdict):
            add_tokens(tokens, outcome.tokens or {})
            outcome = replace(outcome, stage=stage, tokens=tokens)
        if not escalates(outcome, least):
            break
    return outcome


def escalates(outcome: Outcome, min_confidence: float | None) -> bool:
    """Whether the next stage is asked. The last stage has no minimum."""
    if min_confidence is None or isinstance(outcome, Stale):
        return False
    return isinstance(outcome, Failure) or (outcome.confidence or 0) < min_confidence
