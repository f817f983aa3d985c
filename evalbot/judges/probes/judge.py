"""A judge under one probe. It passes a failure only if the probe's edit hides that from the judge."""

from dataclasses import replace

from evalbot.config.probe import ProbeConfig
from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Fingerprint, Verdict
from evalbot.core.vocabulary import Label
from evalbot.judges.base import ModelJudge
from evalbot.judges.probes.edits import edited
from evalbot.llm.question import Answer, Ask, ModelChoice, Question
from evalbot.stats.flips import next_step
from evalbot.traces.trace import Fields, Trace

_NOT_CONFIRMED = "The edited trace passed once, but fresh verdicts did not confirm that."


class ProbedJudge(ModelJudge):
    """Its verdicts are recorded and verified like any other judge's."""

    def __init__(self, judge: ModelJudge, probe: ProbeConfig) -> None:
        super().__init__(judge.declaration)
        self.judge = judge
        self.probe = probe
        self.shown = judge.shown
        self.rubrics = judge.rubrics
        self.record_format = judge.record_format
        self._probe_digest = digest(probe.model_dump(exclude_defaults=True))

    def fingerprint(self, trace: Trace) -> Fingerprint:
        fingerprint = self.judge.fingerprint(trace) | {"probe": self._probe_digest}
        # A recorded flip was confirmed against this cut, and cannot be read under another.
        if self.config.grading:
            fingerprint["cut"] = str(self.config.grading.cut)
        return fingerprint

    @property
    def models(self) -> list[ModelChoice]:
        return self.judge.models

    def digest_of(self, content: Fields) -> str:
        return self.judge.digest_of(content)

    def edited(self, trace: Trace) -> Trace | None:
        """The trace after the probe's edit, or None if it has no place for that."""
        content = edited(self.content(trace), self.probe)
        if content is None:
            return None
        return replace(trace, fields=trace.fields | content)

    async def decide(self, trace: Trace, ask: Ask) -> Verdict | Failure:
        probed = self.edited(trace)
        if probed is None:
            return Failure("the trace has no place for the probe's edit")
        first = await self.judge.decide(probed, _afresh(ask, 0))
        # Verifying a recorded result takes single answers, and has a rule of its own for when they suffice.
        if isinstance(first, Failure) or first.verdict == "fail" or ask.single:
            return first

        on_edited: list[Label] = []
        on_plain: list[Label] = []
        while True:
            step = next_step(on_edited, on_plain)
            if step == "flipped":
                return Verdict("pass", first.reasoning, first.model)
            if step == "noise":
                return Verdict("fail", _NOT_CONFIRMED, first.model)
            verdicts = on_plain
            asked_about = trace
            if step == "ask_edited":
                verdicts = on_edited
                asked_about = probed
            outcome = await self.judge.decide(asked_about, _afresh(ask, len(verdicts) + 1))
            if isinstance(outcome, Failure):
                return outcome
            verdicts.append(outcome.verdict)


def _afresh(ask: Ask, attempt: int) -> Ask:
    """A way to the model on which no answer of another attempt stands in for a new one."""

    async def answer(question: Question) -> Answer | Failure:
        return await ask.answer(question._replace(key=f"{question.key}/probe-{attempt}"))

    return ask._replace(answer=answer)
