"""From a question to its answer, at one endpoint."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from evalbot.core.verdicts import Failure
from evalbot.llm.budget import CallBudget
from evalbot.llm.confidence import confidence
from evalbot.llm.connection import Connection
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.loose_json import text_of
from evalbot.llm.profiles import Profiles
from evalbot.llm.protocols.base import Completion
from evalbot.llm.question import Answer, Message, NotAsked, Question
from evalbot.llm.reply import read_reply
from evalbot.llm.retries import RetryPolicy
from evalbot.llm.scheduler import Scheduler
from evalbot.llm.settings import CallLimits
from evalbot.llm.truncation import CountedPrompt
from evalbot.redaction.masking import mask

_DETAIL_CHARACTERS = 400


class Client:
    """Asks the models of one endpoint. It belongs to one event loop."""

    def __init__(
        self, endpoint: Endpoint, profiles: Profiles, budget: CallBudget, limits: CallLimits
    ) -> None:
        self._endpoint = endpoint
        self._profiles = profiles
        self._connection = Connection(endpoint, limits.timeout)
        self._retries = RetryPolicy(Scheduler(self._connection, profiles, budget, limits))
        self._probing = asyncio.Lock()

    async def close(self) -> None:
        await self._connection.close()

    async def ask(self, question: Question) -> Answer | Failure:
        """The answer, with no credential in its text. Raises NotAsked if the run has stopped."""
        result = await self._ask(question)
        if isinstance(result, Answer):
            return result._replace(reasoning=self._endpoint.mask(result.reasoning))
        # It is masked before it is cut, since a report would not recognise half a card number.
        detail = mask(self._endpoint.mask(text_of(result.detail)))
        return Failure(result.cause, detail[:_DETAIL_CHARACTERS] or None)

    async def _ask(self, question: Question, may_repeat: bool = True) -> Answer | Failure:
        """A reply that cannot be read is asked for once more."""
        completion = await self._retries.complete(question)
        if isinstance(completion, Failure):
            return completion
        # Truncation comes first, since a prompt that was cut often causes the other failures.
        failure = await self._truncation(question, completion) or completion.unfinished
        if failure:
            return failure
        answer = _answer_in(completion, question)
        if isinstance(answer, Failure) and may_repeat:
            with suppress(NotAsked):
                return await self._ask(question, may_repeat=False)
        return answer

    async def _truncation(self, question: Question, completion: Completion) -> Failure | None:
        prompt = CountedPrompt(question.messages, completion.tokens.prompt, completion.is_from_ollama)
        if not prompt.is_suspect:
            return None
        # One at a time, since one probe often clears the prompts that wait.
        async with self._probing:
            window = self._profiles.model(question).window
            return await window.check(prompt, partial(self._count_tokens, question))

    async def _count_tokens(self, question: Question, messages: Sequence[Message]) -> int | Failure:
        probe = await self._retries.complete(question._replace(messages=messages, prefix=()))
        if isinstance(probe, Failure):
            return probe
        return probe.tokens.prompt


def _answer_in(completion: Completion, question: Question) -> Answer | Failure:
    reply = read_reply(completion.text, question)
    if isinstance(reply, Failure):
        return reply
    sureness = None
    if question.wants_confidence:
        sureness = confidence(completion.logprobs, reply.choice, question.choices)
    model = sys.intern(completion.model or question.model)
    return Answer(reply.choice, text_of(reply.reasoning), model, sureness, *completion.tokens)
