"""Lets each call out in its turn, and keeps count of what came back."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress

from evalbot.core.verdicts import add_tokens
from evalbot.llm.budget import CallBudget
from evalbot.llm.call_errors import OUTAGES, CallError
from evalbot.llm.connection import Connection
from evalbot.llm.pacing import Backoff, Throttle
from evalbot.llm.profiles import Profiles, PromptProfile
from evalbot.llm.prompt_cache import cached_prefix, takes_marks
from evalbot.llm.protocols.base import Completion
from evalbot.llm.question import Extra, Question
from evalbot.llm.settings import CallLimits

# Anthropic keeps a prefix for five minutes after its last use, and OpenAI for thirty.
_CACHE_LIFE_SECONDS = 300


class Scheduler:
    """Every call to one endpoint goes through here, the retries and the probes too."""

    def __init__(
        self, connection: Connection, profiles: Profiles, budget: CallBudget, limits: CallLimits
    ) -> None:
        self.connection = connection
        self.profiles = profiles
        self.budget = budget
        self.throttle = Throttle(limits.concurrency)
        self.backoffs: dict[str, Backoff] = defaultdict(lambda: Backoff(limits.longest_wait))
        """By model."""
        self.traces_timed_out = 0
        """Since the last completion."""
        self._timeout = limits.timeout

    async def call(
        self, question: Question, without: frozenset[Extra] = frozenset()
    ) -> Completion | CallError:
        """Makes one call, or raises NotAsked if the run has stopped."""
        async with self._warm_cache(question), self.throttle.slot() as started_in_round:
            self.budget.spend_call()
            extras = self.profiles.model(question).extras_for(question) - without
            result = await self.connection.send(question, extras)
            if isinstance(result, Completion):
                self._note_completion(question, result, extras)
            else:
                self._note_error(question, result, started_in_round)
        return result

    @asynccontextmanager
    async def _warm_cache(self, question: Question) -> AsyncIterator[None]:
        """Holds a prefix's other calls until its first has ended. Each would pay to write it otherwise."""
        prompt = self.profiles.prompt(question)
        warming = prompt.warming
        if warming:
            # The first call may belong to an event loop that has stopped, so the wait has an end.
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(warming), self._timeout)
        if warming or not self._needs_warming(question, prompt):
            yield
            return
        warming = Future()
        warming.set_running_or_notify_cancel()  # So that a waiter that gives up cannot cancel it.
        prompt.warming = warming
        try:
            yield
        finally:
            prompt.warming = None
            warming.set_result(None)

    def _needs_warming(self, question: Question, prompt: PromptProfile) -> bool:
        if time.monotonic() < prompt.cached_until:
            return False
        extras = self.profiles.model(question).extras_for(question)
        return "cache marks" in extras and bool(cached_prefix(question))

    def _note_completion(self, question: Question, completion: Completion, extras: frozenset[Extra]) -> None:
        add_tokens(self.budget.tokens, {question.model: completion.tokens})
        self.throttle.speed_up()
        self.backoffs[question.model].note_response()
        self.traces_timed_out = 0
        model = self.profiles.model(question)
        if not model.has_answered:
            model.has_answered = True
            # Only the response tells which model is behind a deployment's or a gateway's own name.
            model.takes_cache_marks |= takes_marks(self.connection.endpoint, completion.model)
        prompt = self.profiles.prompt(question)
        prompt.note_completion()
        if "cache marks" in extras:
            prompt.cached_until = time.monotonic() + _CACHE_LIFE_SECONDS

    def _note_error(self, question: Question, error: CallError, started_in_round: int) -> None:
        if error.kind == "rate limit":
            self.throttle.slow_down(started_in_round)
        if error.kind == "unsupported extra":
            self.profiles.model(question).unsupported |= error.extras
        if error.kind in OUTAGES:
            self.backoffs[question.model].note_outage()
        else:
            self.backoffs[question.model].note_response()
