"""Callers that keep the outcomes of a run's jobs, and that give them again elsewhere with no model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalbot.core.verdicts import Failure, Outcome, Stale, Verdict
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob, Until


class Answered(NamedTuple):
    job: ModelJob
    outcome: Verdict | Failure


class Recorder(ModelCaller):
    """Passes each job on, and keeps its outcome."""

    def __init__(self, caller: ModelCaller) -> None:
        super().__init__({}, Cache(None))
        self._caller = caller
        self.answered: dict[str, Answered] = {}
        """By the job's key."""

    @property
    def outcomes(self) -> dict[str, Verdict | Failure]:
        return {key: answered.outcome for key, answered in self.answered.items()}

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        outcomes = self._caller.ask(jobs, until)
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, Verdict | Failure):
                self.answered[job.key] = Answered(job, outcome)
        return outcomes


class Playback(ModelCaller):
    """Answers as a `Recorder`'s model did, and makes no call."""

    def __init__(self, outcomes: Mapping[str, Verdict | Failure]) -> None:
        super().__init__({}, Cache(None))
        self._outcomes = outcomes

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        return [self._outcomes.get(job.key, Stale()) for job in jobs]
