"""Runs many judgements at once, and stores each answer before its worker makes another call."""

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Self, TypeVar
from weakref import WeakValueDictionary

from evalbot.config.schema import Config
from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, Outcome, Stale, total_tokens
from evalbot.gate.result.parts import Usage
from evalbot.judges.base import ModelJudge
from evalbot.llm.budget import CallBudget
from evalbot.llm.cache import Cache
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.estimate import Estimate
from evalbot.llm.prices import cost_of, saved_by_caching
from evalbot.llm.question import Answer, Ask, NotAsked, Question
from evalbot.llm.settings import call_limits
from evalbot.traces.trace import Trace

if TYPE_CHECKING:
    import asyncio

    from evalbot.llm.client import Client
    from evalbot.llm.profiles import Profiles

SHARED_SCOPE = ""

# Given the number of jobs, yields the function to call as each one ends.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


@dataclass(frozen=True)
class ModelJob:
    """One judge on one trace."""

    judge: ModelJudge
    trace: Trace
    cache_scope: str | None = SHARED_SCOPE
    """Where in the cache its answers lie. With None, none is read or kept."""
    fresh: bool = False
    single: bool = False
    """One fresh answer, whatever `repeats` says. It is no verdict of the judge's, so it is never cached."""

    @cached_property
    def key(self) -> str:
        """Equal for jobs that would get the same verdict, in any process."""
        parts = [self.judge.name, self.cache_scope, self.judge.fingerprint(self.trace)]
        if self.single:
            parts.append("single")
        return digest(parts, length=32)


# Sees each outcome as it arrives. Once it returns True, no further call is made for those jobs.
Until = Callable[[ModelJob, Outcome], bool]
Item = TypeVar("Item")
Done = TypeVar("Done")


@dataclass
class _Batch:
    """What the workers on one list of jobs share."""

    clients: "dict[str, Client]" = field(default_factory=dict)
    """By the prefix of their endpoint's variables."""
    turns: "WeakValueDictionary[tuple[str, str], asyncio.Lock]" = field(default_factory=WeakValueDictionary)
    """A lock for each question that some worker is on, by its scope and key."""
    has_enough: bool = False
    """Whether the caller's `until` has said that no further call is needed."""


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
        profiles: "dict[str, Profiles] | None" = None,
    ) -> None:
        """Callers that share `profiles` learn from one another's calls. It has an entry for each endpoint."""
        self.cache = cache
        self.dry_run = dry_run
        self.writes_record = not dry_run
        self.is_partial = False
        """It stands for shards, of which some are missing."""
        self.budget = CallBudget(max_calls)
        self._environ = environ
        self._limits = call_limits(concurrency, timeout, environ)
        self._profiles = {} if profiles is None else profiles
        self._progress = progress or _no_progress
        self._estimate = Estimate()
        self._planned: set[tuple[str, str]] = set()
        """The scope and key of each question that a dry run has counted."""
        self._unusable_endpoint: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cache.close()

    @property
    def stopped(self) -> str | None:
        """Why some question was not put, if one was not."""
        return self.budget.stopped or self._unusable_endpoint

    @property
    def spent(self) -> CallBudget:
        return replace(self.budget, stopped=self.stopped)

    @contextmanager
    def optional_calls(self) -> Iterator[None]:
        """For calls that decide nothing. What stops them shows in `stopped` only inside the block."""
        stopped = self.budget.stopped
        unusable_endpoint = self._unusable_endpoint
        try:
            yield
        finally:
            self.budget.stopped = stopped
            self._unusable_endpoint = unusable_endpoint

    def cannot_ask(self, judge: ModelJudge) -> str | None:
        """Why one of the judge's models cannot be called, such as a missing key. It makes no call."""
        for choice in judge.models:
            reason = Endpoint.serving(choice.model, choice.endpoint, self._environ).why_unusable
            if reason:
                return reason
        return None

    def load_sdks(self, judge: ModelJudge) -> None:
        """Imports what the first call for this judge would. A thread can spend that second beforehand."""
        import_module("evalbot.llm.client")
        from evalbot.llm.protocols import protocol_of

        for choice in judge.models:
            protocol_of(Endpoint.serving(choice.model, choice.endpoint, self._environ))

    def usage(self, config: Config) -> Usage:
        """What the run has spent. For a dry run, it is an estimate of what the run would spend."""
        if self.dry_run:
            tokens = self._estimate.tokens
            return Usage(
                planned_calls=self._estimate.calls,
                cost=cost_of(tokens, config, self._environ),
                saved_by_caching=saved_by_caching(tokens, config, self._environ),
            )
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
            scope = None if job.single else job.cache_scope
            answer = partial(self._answer, batch, scope, job.fresh)
            outcome = await job.judge.decide(job.trace, Ask(answer, self.budget.note_stage, job.single))
            if until and not batch.has_enough:
                batch.has_enough = until(job, outcome)
            return outcome

        outcomes = await self._work_through(jobs, decide, batch)
        return [outcome or Stale() for outcome in outcomes]

    def write(self, questions: Sequence[Question]) -> list[Answer | Failure | None]:
        """Answers questions that are no judge's. One that was never put gets None."""
        import asyncio

        batch = _Batch()
        answer = partial(self._answer, batch, SHARED_SCOPE, False)
        return asyncio.run(self._work_through(questions, answer, batch))

    async def _work_through(
        self, items: Sequence[Item], handle: Callable[[Item], Awaitable[Done]], batch: _Batch
    ) -> list[Done | None]:
        """Handles the items on several workers. One that was never put to the model gets None."""
        import asyncio

        results: list[Done | None] = [None] * len(items)
        queue = ((index, item) for index, item in enumerate(items) if not batch.has_enough)

        async def work(advance: Callable[[], None]) -> None:
            # A worker that raises closes the queue, so that no other starts on a job.
            with closing(queue):
                for index, item in queue:
                    with suppress(NotAsked):
                        results[index] = await handle(item)
                    advance()

        with self._progress(len(items)) as advance:
            worker_count = min(self._limits.concurrency, len(items))
            workers = [asyncio.create_task(work(advance)) for _ in range(worker_count)]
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
        """The cached answer, or else the model's. Raises NotAsked if no call may be made."""
        if scope is None or fresh:
            return await self._new_answer(batch, scope, fresh, question)
        import asyncio

        # Of two workers with one question, the second waits for the first's answer, and pays for none.
        async with batch.turns.setdefault((scope, question.key), asyncio.Lock()):
            cached = self.cache.get(scope, question.key)
            return cached or await self._new_answer(batch, scope, fresh, question)

    async def _new_answer(
        self, batch: _Batch, scope: str | None, fresh: bool, question: Question
    ) -> Answer | Failure:
        if self.dry_run:
            self._plan(question, scope, fresh)
            raise NotAsked
        if batch.has_enough:
            raise NotAsked
        answer = await self._client_for(question, batch).ask(question)
        if isinstance(answer, Answer) and scope is not None:
            self.cache.put(scope, question.key, answer)
        return answer

    def _plan(self, question: Question, scope: str | None, fresh: bool) -> None:
        """Counts a dry run's question, unless a real run would have its answer in the cache by now."""
        if scope is not None:
            if not fresh and (scope, question.key) in self._planned:
                return
            self._planned.add((scope, question.key))
        self._estimate.add(question, self._endpoint_for(question))

    def _endpoint_for(self, question: Question) -> Endpoint:
        return Endpoint.serving(question.model, question.endpoint, self._environ)

    def _client_for(self, question: Question, batch: _Batch) -> "Client":
        endpoint = self._endpoint_for(question)
        if endpoint.prefix not in batch.clients:
            batch.clients[endpoint.prefix] = self._connect(endpoint)
        return batch.clients[endpoint.prefix]

    def _connect(self, endpoint: Endpoint) -> "Client":
        if endpoint.why_unusable:
            self._unusable_endpoint = endpoint.why_unusable
            raise NotAsked
        from evalbot.llm.client import Client
        from evalbot.llm.profiles import Profiles

        self.cache.open()
        profiles = self._profiles.setdefault(f"{endpoint.prefix} {endpoint.base_url}", Profiles(endpoint))
        return Client(endpoint, profiles, self.budget, self._limits)


def usage_of(spent: CallBudget, config: Config, environ: Mapping[str, str] = os.environ) -> Usage:
    """The calls, tokens and dollars, as reports show them."""
    total = total_tokens(spent.tokens.values())
    return Usage(
        calls=spent.calls,
        prompt_tokens=total.prompt,
        completion_tokens=total.completion,
        cache_read_tokens=total.cache_read or None,
        cache_write_tokens=total.cache_write or None,
        cost=cost_of(spent.tokens, config, environ),
        saved_by_caching=saved_by_caching(spent.tokens, config, environ),
        notes=spent.notes or None,
    )


def _no_progress(total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)
