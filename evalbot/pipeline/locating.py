"""Asks the LLM judges where the first failures that block went wrong.

It runs after the gate has decided, so no answer, error or limit here can change a verdict or the status.
"""

from collections.abc import Iterator

from evalbot.core.verdicts import Verdict, is_flagged
from evalbot.gate.blocking import MOST_POINTED_AT, blocking_failures
from evalbot.gate.product_evidence import ProductEvidence
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.parts import Quoted
from evalbot.gate.result.product import ProductResult
from evalbot.gate.where import where_it_failed
from evalbot.judges.base import ModelJudge
from evalbot.judges.locator import Locator
from evalbot.pipeline.judging import complete
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project


def locate_failures(
    project: Project, result: GateResult, product: ProductEvidence, caller: ModelCaller
) -> None:
    """Adds to the result the turn and the words of each such failure, where the trace has those words."""
    jobs = _jobs(project, result, product)
    for job, outcome in zip(jobs, complete(jobs, caller), strict=True):
        if not isinstance(outcome, Verdict) or not outcome.locations or result.traces is None:
            continue
        for quoted in _mentions(result.traces, job):
            quoted.locations = outcome.locations
            quoted.where = where_it_failed(quoted.content, outcome.locations)


def _jobs(project: Project, result: GateResult, product: ProductEvidence) -> list[ModelJob]:
    traces = {(trace.file, trace.line, trace.id): trace for trace in product.trials.head}
    outcomes = {judge.name: judge.outcomes for judge in product.judges}
    jobs: list[ModelJob] = []
    for failure in blocking_failures(result):
        judge = project.judge(failure.judge)
        trace = traces[failure.trace.source_key]
        verdict = outcomes[failure.judge].of(trace)
        # A label can fail a trace in which the model found nothing.
        if isinstance(judge, ModelJudge) and is_flagged(verdict):
            jobs.append(ModelJob(Locator(judge, verdict), trace))
        if len(jobs) == MOST_POINTED_AT:
            break
    return jobs


def _mentions(product: ProductResult, job: ModelJob) -> Iterator[Quoted]:
    """Each part of the result that lists the job's trace under its judge."""
    listed: list[Quoted] = [failure for failure in product.failures if failure.judge == job.judge.name]
    for comparison in product.against_base or ():
        if comparison.judge == job.judge.name:
            listed += [changed.head for changed in comparison.changed]
    source_key = (job.trace.file, job.trace.line, job.trace.id)
    return (quoted for quoted in listed if quoted.source_key == source_key)
