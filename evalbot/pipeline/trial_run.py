"""The trials of one run, as the gate takes them. They may have been made just now, or by an earlier job."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from evalbot.gate.result.trial import BrokenCase, TrialSummary
from evalbot.gate.trials import EarlierOutcomes, Pairing, ProductCase, ProductTrials
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.product import TrialSource
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.pipeline.trial_judging import SOURCE, AskOnce, count_verdicts
from evalbot.product.follow_ups import with_follow_ups
from evalbot.stats.stopping import RUNS_THAT_SHOW_REPETITION, Checkpoint, has_broken, may_have_broken
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import why_unfinished


@dataclass(frozen=True)
class TrialRun:
    """The cases with their trials, and the summary of how those came about."""

    summary: TrialSummary
    cases: Sequence[ProductCase]
    outcomes: EarlierOutcomes = field(default_factory=EarlierOutcomes)

    def trials(self) -> ProductTrials:
        summary = self.summary
        # A run that was stopped has not reached every case. Those are not cases that the change removed.
        cases = [case for case in self.cases if case.head]
        head = []
        for case in cases:
            head += case.head
            head += case.head_follow_ups
        trials = ProductTrials(
            {SOURCE: head},
            in_rounds=True,
            own_changes=summary.own_changes,
            not_run=summary.not_run,
            earlier_outcomes=self.outcomes,
        )
        if not self._is_comparison:
            return replace(trials, head_cases=[replace(case, base=[]) for case in cases])
        checkpoint = Checkpoint(summary.rounds, summary.most_rounds)
        pairing = Pairing(
            [summary.ref or ""], cases, level=checkpoint.level, interval_level=checkpoint.interval_level
        )
        return replace(trials, pairing=pairing)

    @property
    def _is_comparison(self) -> bool:
        """Whether there is a base to set the head beside. A run that stopped before that compares nothing."""
        if not self.summary.not_run:
            return self.summary.compared_cases > 0
        if self.summary.stopped_by == "crash":
            return any(_has_finished(case.base) for case in self.cases)
        return any(_has_finished(case.base) and _has_finished(case.head) for case in self.cases)


def with_trial_run(request: GateRequest, project: Project, run: TrialRun, caller: ModelCaller) -> GateRequest:
    """The request, with these trials as its product. Only this `caller` is asked about them."""
    if not run.cases and not run.summary.not_run:
        return replace(request, trial=run.summary)
    caller = AskOnce(caller, run.outcomes)
    broken = broken_cases(project, run, caller, request.judges)
    summary = run.summary.model_copy(update={"broken": broken})
    return replace(request, trial=summary, product=TrialSource(project, run.trials()), product_caller=caller)


def broken_cases(
    project: Project, run: TrialRun, caller: ModelCaller, judges: Sequence[str] = ()
) -> list[BrokenCase]:
    """The cases whose follow-ups show that they have broken, or could not clear them."""
    cases = {case.name: with_follow_ups(case) for case in run.cases if case.base and case.head}
    tally = count_verdicts(project, project.select(judges), caller, run.outcomes, list(cases.values()))
    candidates = run.summary.compared_cases * len(tally.single_cases)
    broken = []
    for judge, by_case in tally.single_cases.items():
        for name, counts in by_case.items():
            if not may_have_broken(counts):
                continue
            is_sure = has_broken(counts, candidates)
            runs = sum(map(_is_finished, cases[name].head))
            repeats_itself = runs >= RUNS_THAT_SHOW_REPETITION and counts.head_trials < runs
            if is_sure or repeats_itself:
                broken.append(BrokenCase(case=name, judge=judge, is_sure=is_sure, **counts._asdict()))
    return broken


def _has_finished(traces: Sequence[Trace]) -> bool:
    return any(map(_is_finished, traces))


def _is_finished(trace: Trace) -> bool:
    return why_unfinished(trace) is None
