"""Asks a model again about a FATAL failure of the product, since one stray answer must not block a merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalbot.core.verdicts import Verdict
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.stats.voting import answers_needed


@dataclass
class _Vote:
    """The verdicts on one trace so far. The first is the failure in question."""

    job: ModelJob
    fails: int = 1
    passes: int = 0
    broke_off: bool = False
    """An answer could not be had. The failure then stands."""

    def next_jobs(self) -> list[ModelJob]:
        """The fewest further questions that could settle the vote."""
        if self.broke_off:
            return []
        given = self.fails + self.passes
        needed = answers_needed(self.fails, self.passes, "auto")
        numbers = range(given, given + needed)
        return [replace(self.job, cache_scope=f"confirmation-{number}") for number in numbers]


def overturned(jobs: Sequence[ModelJob], caller: ModelCaller) -> list[ModelJob]:
    """Those of the failed jobs that pass when they are asked until one verdict leads by three.

    The answers are cached, so that a re-run costs nothing and cannot draw another result.
    """
    votes = {job.key: _Vote(job) for job in jobs}
    while True:
        due = [(vote, job) for vote in votes.values() for job in vote.next_jobs()]
        if not due:
            break
        answers = caller.ask([job for _, job in due])
        for (vote, _), answer in zip(due, answers, strict=True):
            if not isinstance(answer, Verdict):
                vote.broke_off = True
            elif answer.verdict == "fail":
                vote.fails += 1
            else:
                vote.passes += 1
    passed = {key for key, vote in votes.items() if vote.passes > vote.fails and not vote.broke_off}
    return [job for job in jobs if job.key in passed]
