"""Runs the old and the new version of each edited judge on a sample of unlabelled traces.

This only informs. Whatever goes wrong here becomes a sentence in the report, and never an error or a status.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Stale, Unfinished, Verdict
from evalbot.gate.trials import ProductCase
from evalbot.gate.unlabelled import OutcomePair, UnlabelledEvidence, UnlabelledTrace
from evalbot.judges.base import ModelJudge
from evalbot.pipeline.admission import Admission
from evalbot.pipeline.base import Base
from evalbot.pipeline.changed_verdicts import save_changed_verdicts
from evalbot.pipeline.judging import Step, complete
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import HandedOver
from evalbot.pipeline.unlabelled_traces import product_traces, stored_trials, unlabelled_traces

SAMPLE_SIZE = 200


@dataclass(frozen=True)
class EditedJudge:
    """A judge that decides in another way than it does on the base."""

    old: Measurement
    new: Measurement

    def evidence(self, pairs: Sequence[OutcomePair], stopped: str | None) -> UnlabelledEvidence:
        judge = self.new.judge
        return UnlabelledEvidence(judge.name, judge.definition(), judge.content, pairs, stopped)


@dataclass(frozen=True)
class _Steps:
    """The outcomes of both versions on one trace, or the jobs that will give them."""

    subject: UnlabelledTrace
    before: Step
    after: Step


def edited_judges(base: Base, head: Mapping[str, Measurement]) -> list[EditedJudge]:
    """The head's judges that were edited, under whatever name they had on the base."""
    edited = []
    for old in base.measurements:
        pair = base.evidence.pairs.get(old.name)
        if pair is None:
            continue
        new = head[pair.head.name]
        if old.judge.definition() != new.judge.definition():
            edited.append(EditedJudge(old, new))
    return edited


@dataclass
class UnlabelledRun:
    """The traces, verdicts and models with which one run compares the versions of its edited judges."""

    project: Project
    caller: ModelCaller | None
    cases: Sequence[ProductCase] = ()
    """The product's trials that the run has at hand. The stored ones are added to them."""
    handed_over: HandedOver = field(default_factory=HandedOver)
    answers: dict[str, Verdict] = field(default_factory=dict, init=False)
    """The models' verdicts so far, by the key of the model's job."""

    def compare(self, judges: Sequence[EditedJudge]) -> list[UnlabelledEvidence]:
        """The evidence for each judge that has unlabelled traces, and a model to ask where it needs one."""
        caller = self.caller
        if caller is None:
            return self._compare_each(judges)
        with caller.optional_calls():
            compared = self._compare_each(judges)
        if caller.writes_record:
            save_changed_verdicts(compared, caller.cache)
        return compared

    def _compare_each(self, judges: Sequence[EditedJudge]) -> list[UnlabelledEvidence]:
        compared = []
        for judge in judges:
            try:
                evidence = self._compare(judge)
            except (InputError, OSError) as error:
                evidence = _not_compared(judge, error)
            if evidence:
                compared.append(evidence)
        return compared

    def _compare(self, judge: EditedJudge) -> UnlabelledEvidence | None:
        needs_model = judge.old.config.asks_model or judge.new.config.asks_model
        if needs_model and self.caller is None and not self.handed_over.outcomes:
            return None
        sample = _sample(judge, unlabelled_traces(judge.new, judge.old.judge, self._product_traces))
        if not sample:
            return None
        pairs = self._judge(sample)
        if self._lacks_key(judge.new) and not any(pair.is_compared for pair in pairs):
            return None
        return judge.evidence(pairs, self.caller.stopped if self.caller else None)

    def _judge(self, sample: Sequence[_Steps]) -> list[OutcomePair]:
        """A trace's two jobs are next to each other, so that a limit on calls leaves whole pairs."""
        steps = [step for each in sample for step in (each.before, each.after)]
        answers = complete([self._if_handed_over(step) for step in steps], self.caller)
        outcomes: list[Outcome] = []
        for step, answer in zip(steps, answers, strict=True):
            if isinstance(step, ModelJob) and isinstance(answer, Verdict):
                self.answers[step.key] = answer
                # Two versions that differ only in their `cut` share one answer.
                answer = step.judge.recall(answer)
            outcomes.append(answer)
        subjects = [each.subject for each in sample]
        return list(map(OutcomePair, subjects, outcomes[0::2], outcomes[1::2]))

    def _if_handed_over(self, step: Step) -> Step:
        if isinstance(step, ModelJob):
            return self.handed_over.outcomes.get(step.key, step)
        return step

    def _lacks_key(self, measurement: Measurement) -> bool:
        judge = measurement.judge
        if self.caller is None or self.caller.dry_run or not isinstance(judge, ModelJudge):
            return False
        return self.caller.cannot_ask(judge) is not None

    @cached_property
    def _product_traces(self) -> list[UnlabelledTrace]:
        cases = [*self.cases, *self.handed_over.stored_trials]
        if self.caller and self.caller.cache.folder:
            cases += stored_trials(self.project, self.caller.cache.folder)
        return product_traces(self.project, cases)


def _sample(judge: EditedJudge, traces: Sequence[UnlabelledTrace]) -> list[_Steps]:
    """The first traces that both versions can judge. If they are too few, the report names the others."""
    old = Admission.of(judge.old.judge, judge.old.golden)
    new = Admission.of(judge.new.judge, judge.new.golden)
    usable: list[_Steps] = []
    unusable: list[_Steps] = []
    for subject in traces:
        before = old.first_step(subject.trace)
        after = new.first_step(subject.trace)
        if isinstance(before, Unfinished) or isinstance(after, Unfinished):
            continue
        # Where one version cannot read the trace, the other's answer is not worth a call.
        if isinstance(after, Failure):
            unusable.append(_Steps(subject, Stale(), after))
        elif isinstance(before, Failure):
            unusable.append(_Steps(subject, before, Stale()))
        else:
            usable.append(_Steps(subject, before, after))
        if len(usable) == SAMPLE_SIZE:
            break
    return [*usable, *unusable][:SAMPLE_SIZE]


def _not_compared(judge: EditedJudge, error: InputError | OSError) -> UnlabelledEvidence:
    if isinstance(error, InputError):
        error = error.without_quotation()
    return judge.evidence(pairs=[], stopped=str(error))
