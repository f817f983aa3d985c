"""The public Python API. The names that `evalbot` exports are stable; the rest of the package is not."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from evalbot.errors import JudgeNotAligned, NoVerdict
from evalbot.judges.base import Judge as DeclaredJudge
from evalbot.pipeline.asking import Asker, Job
from evalbot.pipeline.gating import Request, run_gate
from evalbot.pipeline.judging import first_step
from evalbot.pipeline.project import Project
from evalbot.result import Result
from evalbot.store.cache import Cache
from evalbot.traces.trace import Trace
from evalbot.verdicts import Failure, Outcome, Verdict
from evalbot.vocabulary import Label, Severity

ConfigPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Judgement:
    judge: str
    verdict: Label
    reasoning: str | None
    severity: Severity | None
    """None for a pass."""

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert judgement` cannot pass on a fail."""
        return self.passed


class Judge:
    """A judge from evalbot.yml. Get one from `load_judge`."""

    def __init__(self, project: Project, declared: DeclaredJudge) -> None:
        self.name = declared.name
        self.failure = declared.config.failure
        self._project = project
        self._declared = declared

    def judge(self, trace: Mapping[str, Any]) -> Judgement:
        """Raises NoVerdict when the judge gives none: an error is never a pass or a fail."""
        step = self._first_step(trace)
        with _asker(self._project) as asker:
            return self._judgement(asker.ask([step])[0] if isinstance(step, Job) else step, asker)

    async def judge_async(self, trace: Mapping[str, Any]) -> Judgement:
        step = self._first_step(trace)
        with _asker(self._project) as asker:
            return self._judgement(
                (await asker.ask_async([step]))[0] if isinstance(step, Job) else step, asker
            )

    def _first_step(self, fields: Mapping[str, Any]) -> Outcome | Job:
        trace = Trace(str(fields.get("id", "given")), to_jsonable_python(dict(fields)))
        self._declared.require(trace)
        return first_step(self._declared, trace)

    def _judgement(self, outcome: Outcome, asker: Asker) -> Judgement:
        if isinstance(outcome, Verdict):
            severity = self._declared.config.severity if outcome.verdict == "fail" else None
            return Judgement(self.name, outcome.verdict, outcome.reasoning, severity)
        why = (
            ": ".join(filter(None, [outcome.cause, outcome.detail]))
            if isinstance(outcome, Failure)
            else asker.stopped
        )
        raise NoVerdict(f"`{self.name}` gave no verdict: {why}")


def load_judge(name: str, config: ConfigPath = "evalbot.yml", *, require_aligned: bool = True) -> Judge:
    """Raises JudgeNotAligned for a judge that is stale, over its budget or a draft. It makes no call."""
    project = Project.open(config)
    project.select([name])
    if require_aligned:
        result = next(
            judge for judge in run_gate(project, Request(judges=[name])).judges if judge.name == name
        )
        if result.status != "pass" or not result.gate:
            reasons = "; ".join(result.reasons if result.gate else ["it is a draft"])
            raise JudgeNotAligned(
                f"`{name}` cannot clear anything: {reasons}. See `evalbot run --judge {name}`."
            )
    return Judge(project, project.judge(name))


def check(config: ConfigPath = "evalbot.yml", *, judges: Sequence[str] = ()) -> Result:
    """As `evalbot check`."""
    return run_gate(Project.open(config), Request(judges=judges))


def run(config: ConfigPath = "evalbot.yml", *, judges: Sequence[str] = (), fresh: bool = False) -> Result:
    """As `evalbot run`."""
    project = Project.open(config)
    with _asker(project) as asker:
        return run_gate(project, Request(judges=judges, fresh=fresh), asker)


def _asker(project: Project) -> Asker:
    return Asker(os.environ, Cache(project.cache_folder))
