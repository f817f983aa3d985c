"""Gets judges' outcomes on traces, outside the gate's record. A record may be read, and is never written.

A product's traces come here through `admission`, which first sets aside those that must get no verdict.
"""

from collections.abc import Mapping, Sequence

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.judges.base import BaseJudge, LocalJudge, ModelJudge
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import RecordedVerdicts
from evalbot.traces.trace import GoldenTrace, Trace

Step = Outcome | ModelJob
"""An outcome, or the job for a model that will give one."""


def judge_all(
    work: Sequence[tuple[BaseJudge, Trace]], caller: ModelCaller | None, *, fresh: bool = False
) -> list[Outcome]:
    """One outcome for each pair of a judge and a trace."""
    return complete([first_step(judge, trace, fresh) for judge, trace in work], caller)


def first_step(judge: BaseJudge, trace: Trace, fresh: bool = False) -> Step:
    """The judge's outcome if it needs no model, and otherwise the job for the model."""
    try:
        if isinstance(judge, LocalJudge):
            return judge.decide(trace)
        judge.require(trace)
    except InputError as error:
        if error.file != trace.file:
            raise  # The judge is at fault, as with a runaway pattern, and would be on every trace.
        return Failure("the judge cannot read the trace", str(error))
    assert isinstance(judge, ModelJudge)
    return ModelJob(judge, trace, fresh=fresh)


def complete(steps: Sequence[Step], caller: ModelCaller | None) -> list[Outcome]:
    """Runs the jobs among the steps, and returns an outcome for each step.

    Identical traces share one call, and answers are cached. Without a caller, a job's outcome is Stale.
    """
    keys = {index: step.key for index, step in enumerate(steps) if isinstance(step, ModelJob)}
    jobs = {keys[index]: step for index, step in enumerate(steps) if isinstance(step, ModelJob)}
    answers: dict[str, Outcome] = {}
    if caller:
        answers = dict(zip(jobs, caller.ask(list(jobs.values())), strict=True))
    outcomes: list[Outcome] = []
    for index, step in enumerate(steps):
        if isinstance(step, ModelJob):
            outcomes.append(answers.get(keys[index], Stale()))
        else:
            outcomes.append(step)
    return outcomes


def recorded(
    project: Project, record: str, judge: BaseJudge, traces: Sequence[GoldenTrace]
) -> dict[str, Verdict]:
    """The current verdicts in the record of that name, by trace id."""
    if not isinstance(judge, ModelJudge):
        return {}
    outcomes = RecordedVerdicts.load(project, record, judge, traces).outcomes
    return {id: outcome for id, outcome in outcomes.items() if isinstance(outcome, Verdict)}


def recorded_or_asked(
    judge: BaseJudge, traces: Sequence[GoldenTrace], on_record: Mapping[str, Verdict], caller: ModelCaller
) -> dict[str, Outcome]:
    """An outcome for each trace, by id. The judge is asked only about those that have no recorded verdict."""
    unrecorded = [trace for trace in traces if trace.id not in on_record]
    answers = judge_all([(judge, trace) for trace in unrecorded], caller)
    outcomes = {trace.id: answer for trace, answer in zip(unrecorded, answers, strict=True)}
    outcomes.update(on_record)
    return {trace.id: outcomes[trace.id] for trace in traces}
