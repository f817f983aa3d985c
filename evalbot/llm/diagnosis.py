"""Finds an error's real cause where its response leaves that open, by making other calls."""

import asyncio
import re
from dataclasses import replace
from difflib import get_close_matches

from evalbot.core.errors import listed
from evalbot.llm.call_errors import (
    NO_STRUCTURED_OUTPUT,
    WITHOUT_STRUCTURED_OUTPUT,
    CallError,
    unsupported,
)
from evalbot.llm.profiles import ModelProfile, PromptProfile
from evalbot.llm.protocols.base import Completion
from evalbot.llm.question import TOO_LONG, Message, Question
from evalbot.llm.scheduler import Scheduler

_NEUTRAL_TRACE = "This only tests the connection. Reply with a very short JSON object."
# After this many, the account may have changed since the last answer, as when a budget runs out.
_SUSPECT_REFUSALS = 5
# These are about who calls, so no other form of the request would get through.
_ACCESS_DENIED = (401, 403)
_POLL_SECONDS = 0.05
_MOST_MODELS_NAMED = 12


def smallest_question(question: Question) -> Question:
    """The cheapest question that shows whether the model answers at all."""
    return question._replace(messages=[Message("user", _NEUTRAL_TRACE)], prefix=(), is_repeated=False)


def neutral_question(question: Question) -> Question:
    """The judge's rubric with a tiny trace and no worked example, so that no error can quote a trace."""
    prefix = [message for message in question.prefix if message.role == "system"]
    messages = [*prefix, Message("user", _NEUTRAL_TRACE)]
    if question.prefix and question.prefix[-1].role == "user":
        # A template's own text opens the trace's message.
        opening = question.prefix[-1]
        prefix.append(opening)
        messages[-1] = Message("user", opening.text + _NEUTRAL_TRACE)
    return question._replace(messages=messages, prefix=tuple(prefix))


class Diagnosis:
    """Explains the errors of one endpoint. Its own calls never hold a trace."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._endpoint = scheduler.connection.endpoint
        # One at a time, since the first answer settles it for the calls that wait.
        self._turn = asyncio.Lock()
        self._served_models: list[str] | None = None
        self._lasting_errors: dict[PromptProfile, CallError] = {}
        """What every call with that prompt gets, whatever its trace."""

    async def explain(self, error: CallError, question: Question) -> CallError:
        """The error as the retries should take it."""
        if error.kind == "unknown model":
            async with self._turn:
                return await self._explain_unknown_model(error, question)
        if error.kind == "refusal":
            async with self._turn:
                return await self._explain_refusal(error, question)
        if error.wait > self._scheduler.backoffs[question.model].longest_wait:
            return await self._explain_long_wait(error, question)
        if error.kind == "server error" and question.wants_confidence:
            return replace(error, tries=2)  # The cascade's next stage will decide.
        return error

    async def _explain_unknown_model(self, error: CallError, question: Question) -> CallError:
        if self._served_models is None:
            self._served_models = await self._scheduler.connection.list_models()
        served = self._served_models
        if question.model in served:
            address = f"`{self._endpoint.url_variable}`"
            cause = f"{address} lists the model `{question.model}`, but refused it (HTTP {error.status})"
            advice = "Check that this account may use it, and that it is a chat model."
            return replace(error, kind="stop", cause=cause, advice=advice)
        if not served:
            advice = "It lists no models, so check the address and its path first, and then `model`."
            return replace(error, kind="stop", advice=advice)
        nearest_first = get_close_matches(question.model, served, n=len(served), cutoff=0)
        found = f"It serves {listed(nearest_first, _MOST_MODELS_NAMED)}"
        advice = f"{found}. Change `model`, or first try one with `evalbot compare --model NAME JUDGE`."
        return replace(error, kind="stop", advice=advice)

    async def _explain_refusal(self, error: CallError, question: Question) -> CallError:
        """A refusal is the trace's fault only if the same call succeeds with a neutral trace."""
        prompt = self._scheduler.profiles.prompt(question)
        if prompt in self._lasting_errors:
            return self._lasting_errors[prompt]
        dropped_since = error.extras & self._scheduler.profiles.model(question).unsupported
        if dropped_since:
            return unsupported(dropped_since)
        await self._wait_for_first_answer(prompt)
        prompt.refusals_in_a_row += 1
        if prompt.has_answered and prompt.refusals_in_a_row < _SUSPECT_REFUSALS:
            return error
        neutral = neutral_question(question)
        result = await self._scheduler.call(neutral)
        if isinstance(result, Completion):
            prompt.note_completion()
            return error
        if result.kind == "stop":
            return result
        if result.kind != "refusal" or result.status != error.status:
            return error
        if await self._succeeds_without_extras(neutral, result):
            self._scheduler.profiles.model(question).unsupported |= result.extras
            return unsupported(result.extras)
        self._lasting_errors[prompt] = await self._explain_lasting_refusal(result, neutral)
        return self._lasting_errors[prompt]

    async def _succeeds_without_extras(self, neutral: Question, refusal: CallError) -> bool:
        if not refusal.extras or refusal.status in _ACCESS_DENIED:
            return False
        return isinstance(await self._scheduler.call(neutral, without=refusal.extras), Completion)

    async def _explain_lasting_refusal(self, refusal: CallError, neutral: Question) -> CallError:
        http = f"(HTTP {refusal.status})"
        if refusal.status not in _ACCESS_DENIED and neutral.reply_format.kind != "none":
            unstructured = neutral._replace(reply_format=neutral.reply_format._replace(kind="none"))
            if isinstance(await self._scheduler.call(unstructured), Completion):
                advice = f"{refusal.quotation} {WITHOUT_STRUCTURED_OUTPUT}"
                return CallError("stop", f"{NO_STRUCTURED_OUTPUT} {http}", refusal.detail, advice=advice)
        cause = f"the endpoint refuses every call to `{neutral.model}`, even one without a trace {http}"
        advice = f"{refusal.quotation} {self._next_step(refusal, neutral)}"
        return CallError("stop", cause, refusal.detail, advice=advice)

    def _next_step(self, refusal: CallError, question: Question) -> str:
        words = (refusal.detail or "").lower()
        if "header" in words or "workspace" in words:
            return f"To send a header, put `Name: value` in `{self._endpoint.headers_variable}`."
        key = self._endpoint.key_variable
        if refusal.status == 401:
            return f"Check that the key in `{key}` is current, and has the role to call this model."
        if refusal.status == 403:
            return f"Check its firewall, its region and what the key in `{key}` may use."
        if re.search("max_(completion_|output_)?tokens", words):
            return "Set a limit on tokens that this model takes in the judge's `params`."
        if refusal.cause.startswith(TOO_LONG):
            return "The rubric alone may be too long. Shorten it, or use a model that takes more."
        if question.params:
            return "Check the judge's `params`, and then the account's settings."
        return "Check the account's settings with the provider."

    async def _explain_long_wait(self, error: CallError, question: Question) -> CallError:
        """Azure can ask for a day when a minute will do, so that is believed only if no call gets through."""
        if error.kind == "rate limit":
            model = self._scheduler.profiles.model(question)
            await self._wait_for_first_answer(model)
            if not model.has_answered:
                return CallError("stop", f"{error.cause}, and told to wait {error.wait:,.0f} s")
        return replace(error, wait=0)

    async def _wait_for_first_answer(self, profile: ModelProfile | PromptProfile) -> None:
        """Waits while a call that is still out may show that others get through."""
        while not profile.has_answered and self._scheduler.throttle.in_flight:
            await asyncio.sleep(_POLL_SECONDS)
