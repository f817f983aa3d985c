"""The retry policy, which is the same for every protocol: try again, give up on a trace, or stop the run."""

from collections import Counter
from functools import partial

from evalbot.core.verdicts import Failure
from evalbot.llm.call_errors import CallError, Kind
from evalbot.llm.diagnosis import Diagnosis, smallest_question
from evalbot.llm.protocols.base import Completion
from evalbot.llm.question import NotAsked, Question
from evalbot.llm.scheduler import Scheduler

_MOST_TRACES_TIMED_OUT = 3
# An address that has never answered is more likely mistyped than down, and gets this share of the wait.
_SHARE_FOR_FIRST_CONTACT = 1 / 12


class RetryPolicy:
    """Makes the calls that one question takes, at one endpoint."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._diagnosis = Diagnosis(scheduler)

    async def complete(self, question: Question) -> Completion | Failure:
        """Calls until there is a completion or no try is left. Raises NotAsked if it could make no call."""
        tries: Counter[Kind] = Counter()
        result = await self._scheduler.call(question)
        while isinstance(result, CallError):
            error = result
            try:
                error = await self._diagnosis.explain(error, question)
                tries[error.kind] += 1
                if error.tries is not None and tries[error.kind] >= error.tries:
                    self._give_up(error)
                    return error.failure
                await self._wait(error, question, tries.total())
                result = await self._scheduler.call(question)
            except NotAsked:
                return error.failure
        return result

    def _give_up(self, error: CallError) -> None:
        """Stops the run, unless the error concerns only this trace."""
        scheduler = self._scheduler
        if error.kind == "timeout":
            scheduler.traces_timed_out += 1
        if error.kind == "stop" or scheduler.traces_timed_out >= _MOST_TRACES_TIMED_OUT:
            scheduler.budget.stop(error.cause, error.advice)

    async def _wait(self, error: CallError, question: Question, tries: int) -> None:
        """Returns when the next try may go. Stops the run and raises NotAsked if an outage lasts too long."""
        if error.kind in ("timeout", "unsupported extra"):
            return
        scheduler = self._scheduler
        backoff = scheduler.backoffs[question.model]
        responses_before = backoff.responses
        await backoff.pause(tries, error.wait, error.cause)
        if tries == 1:
            return
        limit = backoff.longest_wait
        if error.kind == "no connection" and not scheduler.profiles.model(question).has_answered:
            limit *= _SHARE_FOR_FIRST_CONTACT
        if error.kind == "rate limit":
            # A small call would slip under a limit on tokens, so the question itself is the test.
            may_go_on = await backoff.wait_for_turn(responses_before, error.cause, limit)
        else:
            # A call without the trace tells an outage from a trace that upsets the server.
            probe = partial(scheduler.call, smallest_question(question))
            may_go_on = await backoff.wait_for_recovery(responses_before, error.cause, limit, probe)
        if not may_go_on:
            scheduler.budget.stop(f"{error.cause} for {limit:.3g} s")
            raise NotAsked
