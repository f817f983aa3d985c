"""Judging traces outside the gate. A record may be read, and is never written."""

from collections.abc import Mapping, Sequence

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.judges.base import BaseJudge, LocalJudge, ModelJudge
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.record import RecordedVerdicts
from evalbot.traces.trace import GoldenTrace, Trace


def judge_all(
    work: Sequence[tuple[BaseJudge, Trace]], caller: ModelCaller | None, *, fresh: bool = False
) -> list[Outcome]:
    """One outcome for each pair. Identical traces share one verdict, and verdicts are cached."""
    steps = [first_step(judge, trace, fresh) for judge, trace in work]
    keys = [step.key if isinstance(step, ModelJob) else "" for step in steps]
    jobs = {key: step for key, step in zip(keys, steps, strict=True) if isinstance(step, ModelJob)}
    answers = dict(zip(jobs, caller.ask(list(jobs.values())), strict=True)) if caller else {}
    keyed = zip(keys, steps, strict=True)
    return [answers.get(key, Stale()) if isinstance(step, ModelJob) else step for key, step in keyed]


def first_step(judge: BaseJudge, trace: Trace, fresh: bool = False) -> Outcome | ModelJob:
    """The outcome, where no model is needed for one."""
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


def recorded(
    project: Project, record: str, judge: BaseJudge, traces: Sequence[GoldenTrace]
) -> dict[str, Verdict]:
    """The verdicts in the record of that name that are current."""
    if not isinstance(judge, ModelJudge):
        return {}
    outcomes = RecordedVerdicts(project, record, judge, traces).outcomes
    return {id: outcome for id, outcome in outcomes.items() if isinstance(outcome, Verdict)}


def known_or_asked(
    judge: BaseJudge, traces: Sequence[GoldenTrace], known: Mapping[str, Verdict], caller: ModelCaller
) -> dict[str, Outcome]:
    asked = iter(judge_all([(judge, trace) for trace in traces if trace.id not in known], caller))
    return {trace.id: known.get(trace.id) or next(asked) for trace in traces}
