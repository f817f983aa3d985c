"""The one place that calls a model: the deadline, the retries and the stop."""

import asyncio
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

import httpx2
import openai

from evalbot.core.errors import listed
from evalbot.core.verdicts import Failure, add_tokens
from evalbot.llm import faults, truncation
from evalbot.llm.budget import CallBudget
from evalbot.llm.chat_completions import Completion, at, request_body, text_of
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.faults import Fault
from evalbot.llm.pacing import Patience, Throttle
from evalbot.llm.question import Answer, Message, NotAsked, Question

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_DETAIL_CHARACTERS = 400
_MOST_TIMED_OUT = 3
# An address that has never answered is more likely mistyped than down, and gets this share of the patience.
_FIRST_CONTACT = 1 / 12
_BEARER: openai.RequestOptions = {"security": {"bearer_auth": True}}
_NO_TRACE = [Message("user", "This only tests the connection. Reply with a very short JSON object.")]
# Loading them takes longer than a call, and some commands make a client for each of many rounds.
_certificates = cache(httpx2.create_ssl_context)
_MODEL_NAME = re.compile(r"[\w./:@+-]+", re.ASCII)


@dataclass
class Known:
    """What a run has learnt of one model. It outlives the client, which belongs to one event loop."""

    window: truncation.Window
    has_answered: bool = False
    gives_logprobs: bool = True


class Client:
    def __init__(
        self,
        endpoint: Endpoint,
        budget: CallBudget,
        known: dict[str, Known],
        *,
        concurrency: int,
        timeout: float,
        patience: float,
    ) -> None:
        self._endpoint = endpoint
        self._budget = budget
        self._known = known
        self._timeout = timeout
        self._throttle = Throttle(concurrency)
        self._patience: dict[str, Patience] = defaultdict(partial(Patience, patience))
        self._last_answer = 0.0
        self._timed_out = 0
        self._probing = asyncio.Lock()
        self._served: asyncio.Future[list[str]] | None = None
        self._idle: list[openai.AsyncOpenAI] = []

    def _open(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            base_url=self._endpoint.root,
            api_key=self._endpoint.api_key,
            default_query=self._endpoint.query,
            default_headers=self._endpoint.headers,
            http_client=openai.DefaultAsyncHttpxClient(verify=_certificates()),
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def close(self) -> None:
        for sdk in self._idle:
            await sdk.close()

    async def ask(self, question: Question) -> Answer | Failure:
        self._known.setdefault(question.model, Known(truncation.Window(self._endpoint.is_local)))
        result = await self._answer(question)
        if isinstance(result, Answer):
            return result._replace(reasoning=self._endpoint.redact(result.reasoning))
        detail = self._endpoint.redact(text_of(result.detail))[:_DETAIL_CHARACTERS]
        return Failure(result.cause, detail or None)

    async def _answer(self, question: Question, may_repeat: bool = True) -> Answer | Failure:
        """A reply that cannot be read is asked for once more."""
        if isinstance(completion := await self._complete(question), Failure):
            return completion
        # Truncation comes first, since a prompt that was cut often causes the other faults.
        if failure := await self._truncation(question, completion) or completion.withheld:
            return failure
        if isinstance(answer := completion.answer(question), Failure) and may_repeat:
            with suppress(NotAsked):
                return await self._answer(question, may_repeat=False)
        return answer

    async def _truncation(self, question: Question, completion: Completion) -> Failure | None:
        async def count(messages: Sequence[Message]) -> int | Failure:
            probe = await self._complete(question._replace(messages=messages))
            return probe if isinstance(probe, Failure) else probe.prompt_tokens

        seen = question.messages, completion.prompt_tokens, completion.is_from_ollama
        if not truncation.is_suspect(*seen):
            return None
        # One at a time, since one probe often clears the prompts that wait.
        async with self._probing:
            return await self._known[question.model].window.check(*seen, count)

    async def _complete(self, question: Question) -> Completion | Failure:
        tries: Counter[str] = Counter()
        result = await self._call(question)
        while isinstance(result, Fault):
            fault = await self._diagnose(result, question)
            tries[fault.kind] += 1
            if fault.tries and tries[fault.kind] >= fault.tries:
                self._timed_out += fault.kind == "timeout"
                if fault.kind == "run" or self._timed_out >= _MOST_TIMED_OUT:
                    self._budget.stop(fault.cause, fault.advice)
                return Failure(fault.cause, fault.detail)
            try:
                await self._wait(fault, question, tries.total())
                result = await self._call(question)
            except NotAsked:
                return Failure(fault.cause, fault.detail)
        return result

    async def _diagnose(self, fault: Fault, question: Question) -> Fault:
        """Settles what the response alone leaves open."""
        known = self._known[question.model]
        if fault.kind == "unknown model":
            self._served = self._served or asyncio.ensure_future(self._list_models())
            nearest = get_close_matches(question.model, served := await self._served, len(served) or 1, 0)
            found = (
                f"It serves {listed(nearest, 12)}" if served else "It lists none, so check the address too"
            )
            advice = f"{found}. Change `model`, or first try one with `evalbot compare --model NAME JUDGE`."
            return fault._replace(kind="run", advice=advice)
        if fault.kind == "forbidden" and not known.has_answered:
            control = await self._call(question._replace(messages=_NO_TRACE))
            if isinstance(control, Fault) and control.kind == "forbidden":
                key = self._endpoint.key_variable
                advice = f"Check its firewall, its region and what the key in `{key}` may use."
                return Fault("run", "the endpoint denies every call (HTTP 403)", fault.detail, advice=advice)
        if fault.wait > self._patience[question.model].seconds:
            # Azure can ask for a day when a minute will do. Believe it only if no call got through.
            while fault.kind == "rate limit" and not known.has_answered:
                if not self._throttle.in_flight:
                    return Fault("run", f"{fault.cause}, and told to wait {fault.wait:,.0f} s")
                await asyncio.sleep(_POLL_SECONDS)  # A call that is still out may get through.
            return fault._replace(wait=0)
        if fault.kind == "server error" and question.wants_confidence:
            return fault._replace(tries=2)  # The cascade's next stage will decide.
        return fault

    async def _wait(self, fault: Fault, question: Question, tries: int) -> None:
        if fault.kind in ("timeout", "no logprobs"):
            return
        patience = self._patience[question.model]
        answers, limit = patience.answers, patience.seconds
        await patience.pause(tries, fault.wait, fault.cause)
        if tries == 1:
            return
        if fault.kind == "no connection" and not self._known[question.model].has_answered:
            limit *= _FIRST_CONTACT

        async def check() -> None:
            await self._call(question._replace(messages=_NO_TRACE))

        # A call without the trace tells an outage from a trace that upsets the server. It would slip
        # under a limit on tokens, so there the question itself is the test.
        if not await patience.recovery(answers, fault.cause, limit, None if fault.tries is None else check):
            self._budget.stop(f"{fault.cause} for {limit:.3g} s")
            raise NotAsked

    async def _call(self, question: Question) -> Completion | Fault:
        known, patience = self._known[question.model], self._patience[question.model]
        async with self._throttle.slot() as started_in_round:
            self._budget.spend_call()
            asked = question if known.gives_logprobs else question._replace(wants_confidence=False)
            result = await self._exchange(asked)
            kind = result.kind if isinstance(result, Fault) else None
            if kind == "rate limit":
                self._throttle.slow_down(started_in_round)
            elif kind is None:
                self._throttle.speed_up()
                self._last_answer, self._timed_out = asyncio.get_running_loop().time(), 0
                known.has_answered = True
        known.gives_logprobs &= kind != "no logprobs"
        if kind in ("rate limit", "server error", "no connection", "timeout"):
            patience.note_fault()
        else:
            patience.note_answer()
        return result

    async def _exchange(self, question: Question) -> Completion | Fault:
        endpoint = self._endpoint
        try:
            body = await self._post(request_body(question))
            # The SDK leaves text alone unless it is sent as JSON.
            completion = Completion(json.loads(body) if isinstance(body, str) else body)
        except TimeoutError:
            cause = f"timed out: the endpoint answered nothing for {self._timeout:g} s"
            return Fault("timeout", cause, tries=2)
        except openai.APIStatusError as error:
            reply = error.response
            return faults.from_response(reply.status_code, reply.text, reply.headers, endpoint, question)
        except openai.APIError as error:
            detail = str(error.__cause__ or error)
            return Fault("no connection", f"no connection to `{endpoint.url_variable}`", detail, tries=8)
        except ValueError:
            return Fault("no connection", "the endpoint's answer is not JSON", tries=4)
        if completion.has_failed:
            return faults.from_completion(completion.error, endpoint, question)
        counts = completion.prompt_tokens, completion.completion_tokens
        add_tokens(self._budget.tokens, {question.model: counts})
        return completion

    async def _post(self, body: dict[str, Any]) -> Any:
        """The clock restarts whenever the endpoint answers anyone, so a local model's queue is no timeout."""
        clock = asyncio.get_running_loop().time
        started = clock()
        call = asyncio.ensure_future(self._request("post", "chat/completions", body=body))
        try:
            while (remaining := max(started, self._last_answer) + self._timeout - clock()) > 0:
                done, _ = await asyncio.wait([call], timeout=remaining)
                if done:
                    return call.result()
            raise TimeoutError
        finally:
            call.cancel()

    async def _list_models(self) -> list[str]:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                models = at(await self._request("get", "models"), "data")
        except (openai.APIError, TimeoutError, ValueError):
            return []
        names = [at(model, "id") for model in models] if isinstance(models, list) else []
        # Gemini lists its models under a prefix that calls do without.
        return [n.removeprefix("models/") for n in names if isinstance(n, str) and _MODEL_NAME.fullmatch(n)]

    async def _request(self, method: str, route: str, **more: Any) -> Any:
        """Each call in flight has its own pool, since a pool looks over all its connections at every call."""
        sdk = self._idle.pop() if self._idle else self._open()
        try:
            # The SDK's typed wrapper would send the same request, for twice the processor time.
            return await getattr(sdk, method)(route, cast_to=object, options=_BEARER, **more)
        finally:
            self._idle.append(sdk)
