"""Runs many judgements at once, and stores each answer before its worker makes another call."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Outcome, Stale
from evalbot.gate.result.parts import Usage
from evalbot.judges.base import ModelJudge
from evalbot.llm import settings
from evalbot.llm.budget import CallBudget
from evalbot.llm.cache import Cache
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.prices import cost_of, list_price
from evalbot.llm.question import Answer, Ask, NotAsked, Question
from evalbot.traces.trace import Trace

if TYPE_CHECKING:
    from evalbot.llm.client import Client, Known

SHARED_SCOPE = ""

# Given the number of jobs, yields the function to call as each one ends.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


@dataclass(frozen=True, slots=True)
class ModelJob:
    judge: ModelJudge
    trace: Trace
    cache_scope: str | None = SHARED_SCOPE
    """Where in the cache its answers lie. With None, none is read or kept."""
    fresh: bool = False
    single: bool = False
    """One fresh answer, whatever `repeats` says. It is no verdict of the judge's, so it is never cached."""

    @property
    def key(self) -> str:
        """Equal for jobs that would get the same verdict, in any process."""
        parts = [self.judge.name, self.cache_scope, self.judge.fingerprint(self.trace)]
        return digest([*parts, "single"] if self.single else parts, length=32)


# Sees each outcome as it arrives. Once it returns True, no further call is made for those jobs.
Until = Callable[[ModelJob, Outcome], bool]
Item = TypeVar("Item")
Done = TypeVar("Done")


@dataclass
class _Batch:
    """What the workers on one list of jobs share."""

    clients: "dict[str | None, Client]" = field(default_factory=dict)
    enough: bool = False


class ModelCaller:
    """The models of one run. It answers from the cache first, and calls only where it has a key."""

    def __init__(
        self,
        environ: Mapping[str, str],
        cache: Cache,
        *,
        concurrency: int | None = None,
        timeout: float | None = None,
        max_calls: int | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.cache = cache
        self.dry_run = dry_run
        self.writes_record = not dry_run
        self.is_partial = False
        """It stands for shards, of which some are missing."""
        self.budget = CallBudget(max_calls)
        self._environ = environ
        self._concurrency = concurrency or settings.DEFAULT_CONCURRENCY
        self._timeout = timeout or settings.seconds("EVALBOT_TIMEOUT", environ) or settings.DEFAULT_TIMEOUT
        self._patience = settings.seconds("EVALBOT_PATIENCE", environ) or settings.DEFAULT_PATIENCE
        self._known: dict[str | None, dict[str, Known]] = {}
        self._progress = progress
        self._planned = CallBudget()
        self._lacking: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cache.close()

    @property
    def stopped(self) -> str | None:
        return self.budget.stopped or self._lacking

    @property
    def spent(self) -> CallBudget:
        return replace(self.budget, stopped=self.stopped)

    def usage(self, config: Config) -> Usage:
        """In a dry run, the cost is an estimate for the planned calls."""
        if self.dry_run:
            cost = cost_of(self._planned.tokens, config, self._environ)
            return Usage(planned_calls=self._planned.calls, cost=cost)
        return usage_of(self.budget, config, self._environ)

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        """One outcome for each job, in order. A job that was never put to the model is Stale."""
        if not jobs:
            return []
        import asyncio

        return asyncio.run(self.ask_async(jobs, until))

    async def ask_async(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        batch = _Batch()

        async def decide(job: ModelJob) -> Outcome:
            answer = partial(self._answer, batch, None if job.single else job.cache_scope, job.fresh)
            outcome = await job.judge.decide(job.trace, Ask(answer, self.budget.note_stage, job.single))
            if until and not batch.enough:
                batch.enough = until(job, outcome)
            return outcome

        return [outcome or Stale() for outcome in await self._work_through(jobs, decide, batch)]

    def write(self, questions: Sequence[Question]) -> list[Answer | Failure | None]:
        """For questions that are no judge's. One that was never put gets None."""
        import asyncio

        batch = _Batch()
        answer = partial(self._answer, batch, SHARED_SCOPE, False)
        return asyncio.run(self._work_through(questions, answer, batch))

    async def _work_through(
        self, items: Sequence[Item], handle: Callable[[Item], Awaitable[Done]], batch: _Batch
    ) -> list[Done | None]:
        import asyncio

        results: list[Done | None] = [None] * len(items)
        queue = ((index, item) for index, item in enumerate(items) if not batch.enough)

        async def work(advance: Callable[[], None]) -> None:
            # A worker that raises closes the queue, so that no other starts on a job.
            with closing(queue):
                for index, item in queue:
                    with suppress(NotAsked):
                        results[index] = await handle(item)
                    advance()

        with self._progress(len(items)) if self._progress else nullcontext(lambda: None) as advance:
            workers = [asyncio.create_task(work(advance)) for _ in range(min(self._concurrency, len(items)))]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()
                await asyncio.gather(*workers, return_exceptions=True)
                for client in batch.clients.values():
                    await client.close()
        return results

    async def _answer(
        self, batch: _Batch, scope: str | None, fresh: bool, question: Question
    ) -> Answer | Failure:
        if scope is not None and not fresh and (known := self.cache.get(scope, question.key)):
            return known
        if self.dry_run:
            self._planned.plan(question)
        if self.dry_run or batch.enough:
            raise NotAsked
        if question.endpoint not in batch.clients:
            batch.clients[question.endpoint] = self._connect(question.endpoint, question.model)
        answer = await batch.clients[question.endpoint].ask(question)
        if isinstance(answer, Answer) and scope is not None:
            self.cache.put(scope, question.key, answer)
        return answer

    def _connect(self, name: str | None, model: str) -> "Client":
        endpoint = Endpoint.named(name, self._environ)
        if endpoint.lacking:
            self._lacking = endpoint.lacking
            raise NotAsked
        # Before the SDK loads, which then reuses the memory that the table of prices took.
        list_price(model, endpoint.base_url)
        from evalbot.llm.client import Client

        self.cache.open()
        return Client(
            endpoint,
            self.budget,
            self._known.setdefault(name, {}),
            concurrency=self._concurrency,
            timeout=self._timeout,
            patience=self._patience,
        )


def usage_of(spent: CallBudget, config: Config, environ: Mapping[str, str] = os.environ) -> Usage:
    return Usage(
        calls=spent.calls,
        prompt_tokens=sum(prompt for prompt, _ in spent.tokens.values()),
        completion_tokens=sum(completion for _, completion in spent.tokens.values()),
        cost=cost_of(spent.tokens, config, environ),
        notes=spent.notes or None,
    )
