"""The trials of one run, as the gate takes them. They may have been made just now, or by an earlier job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalbot.gate.counting import UNFINISHED
from evalbot.gate.result.trial import BrokenCase, TrialSummary
from evalbot.gate.trials import Pairing, ProductCase, ProductTrials
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.product import TrialSource, blocking_counts
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.product.rounds import Counts, with_follow_ups
from evalbot.stats.stopping import RUNS_THAT_SHOW_REPETITION, Look, has_broken, may_have_broken

_SOURCE = "evalbot trial"


@dataclass(frozen=True)
class TrialRun:
    summary: TrialSummary
    cases: Sequence[ProductCase]

    def trials(self) -> ProductTrials:
        summary = self.summary
        head = [trace for case in self.cases for trace in (*case.head, *case.head_follow_ups)]
        trials = ProductTrials(
            {_SOURCE: head}, in_rounds=True, own_changes=summary.own_changes, not_run=summary.not_run
        )
        if not summary.compared_cases:
            return replace(trials, head_cases=self.cases)
        cases = self.cases
        if summary.base_fault:
            cases = [replace(case, base=[]) for case in cases]
        look = Look(summary.rounds, summary.most_rounds)
        pairing = Pairing([summary.ref or ""], cases, summary.base_fault, look.level, look.interval_level)
        return replace(trials, pairing=pairing)


def with_trial_run(request: GateRequest, project: Project, run: TrialRun, caller: ModelCaller) -> GateRequest:
    """The request, with these trials as its product. Only this `caller` is asked about them."""
    if not run.cases and not run.summary.not_run:
        return replace(request, trial=run.summary)
    summary = run.summary.model_copy(update={"broken": broken_cases(project, run, caller)})
    return replace(request, trial=summary, product=TrialSource(project, run.trials()), product_caller=caller)


def count_failures(project: Project, cases: Sequence[ProductCase], caller: ModelCaller) -> Counts:
    """Judges both sides of these cases, as the gate will."""
    head = [trace for case in cases for trace in case.head]
    return blocking_counts(
        project, ProductTrials({_SOURCE: head}, Pairing([], cases), in_rounds=True), caller
    )


def broken_cases(project: Project, run: TrialRun, caller: ModelCaller) -> list[BrokenCase]:
    """The cases whose follow-ups show that they have broken, or could not clear them."""
    followed = [with_follow_ups(case) for case in run.cases if not case.is_new]
    counts = dict(count_failures(project, followed, caller))
    counts.pop(UNFINISHED, None)
    candidates = run.summary.compared_cases * len(counts)
    runs = {case.name: len(case.head) for case in followed}
    broken = []
    for judge, of_judge in counts.items():
        for name, case in of_judge.items():
            is_sure = has_broken(case, candidates)
            was_followed_up = runs[name] >= RUNS_THAT_SHOW_REPETITION and case.head_trials < runs[name]
            if is_sure or (may_have_broken(case) and was_followed_up):
                broken.append(BrokenCase(case=name, judge=judge, is_sure=is_sure, **case._asdict()))
    return broken
