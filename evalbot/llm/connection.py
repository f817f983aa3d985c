"""One call to an endpoint through its SDK, with a timeout and no retry."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from evalbot.llm.call_errors import CallError, FailedCall, classify
from evalbot.llm.endpoints import Endpoint
from evalbot.llm.loose_json import at, text_of
from evalbot.llm.protocols import protocol_of
from evalbot.llm.protocols.base import CONNECT_SECONDS, Completion
from evalbot.llm.question import Extra, Question

_MODEL_NAME = re.compile(r"[\w./:@+-]+", re.ASCII)


class Connection:
    """The SDK's clients for one endpoint. They belong to the event loop that first uses them."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint = endpoint
        self._protocol = protocol_of(endpoint)
        self._timeout = timeout
        self._last_completion = 0.0
        self._idle_clients: list[Any] = []
        self._opening = asyncio.Lock()

    async def close(self) -> None:
        for client in self._idle_clients:
            await client.close()

    async def send(self, question: Question, extras: frozenset[Extra]) -> Completion | CallError:
        """Makes one call, and returns its completion or else what went wrong."""
        try:
            response = await self._post_in_time(self._protocol.request_body(question, extras))
        except TimeoutError:
            cause = f"timed out: the endpoint answered nothing for {self._timeout:g} s"
            return CallError("timeout", cause, tries=2)
        except self._protocol.sdk.APIError as error:
            cause = f"no connection to `{self.endpoint.url_variable}`"
            return CallError("no connection", cause, str(error.__cause__ or error), tries=8)
        if response.is_success:
            try:
                completion = self._protocol.read(json.loads(response.text))
            except (ValueError, RecursionError):
                return CallError("no connection", "the endpoint's answer is not JSON", tries=4)
            if completion is not None:
                self._last_completion = asyncio.get_running_loop().time()
                return completion
        status = response.status_code
        return classify(FailedCall(self.endpoint, question, extras, status, response.text, response.headers))

    async def list_models(self) -> list[str]:
        """The names of the models that the endpoint serves. None are known if it cannot say."""
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                async with self._client() as client:
                    listing = await client.get(self._protocol.models_route, cast_to=object)
        except (self._protocol.sdk.APIError, TimeoutError, ValueError):
            return []
        models = at(listing, "data")
        if not isinstance(models, list):
            return []
        # Gemini lists its models under a prefix that calls do without.
        names = [text_of(at(model, "id")).removeprefix("models/") for model in models]
        return [name for name in names if _MODEL_NAME.fullmatch(name)]

    async def _post_in_time(self, body: dict[str, Any]) -> httpx2.Response:
        """Raises TimeoutError once the endpoint has answered nobody for the whole timeout.

        The clock restarts at any call's completion, so waiting in a local model's queue is no timeout.
        """
        now = asyncio.get_running_loop().time
        started = now()
        call = asyncio.ensure_future(self._post(body))
        try:
            while not call.done():
                remaining = max(started, self._last_completion) + self._timeout - now()
                if remaining <= 0:
                    raise TimeoutError
                await asyncio.wait([call], timeout=remaining)
            return call.result()
        finally:
            call.cancel()

    async def _post(self, body: dict[str, Any]) -> httpx2.Response:
        try:
            async with self._client() as client:
                # The SDK's typed wrapper would send the same request, for twice the processor time.
                route = self._protocol.completion_route
                response: httpx2.Response = await client.post(route, cast_to=httpx2.Response, body=body)
        except self._protocol.sdk.APIStatusError as error:
            response = error.response
        return response

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        """Lends each call a client of its own, since a shared pool scans every connection at every call."""
        client = self._idle_clients.pop() if self._idle_clients else await self._open_client()
        try:
            yield client
        finally:
            self._idle_clients.append(client)

    async def _open_client(self) -> Any:
        """Opens clients one at a time, and lets the earlier calls go on in between.

        Calls that all left together would all come back together, and each would wait for the others' work.
        """
        async with self._opening:
            await asyncio.sleep(0)
            return self._protocol.open_client(self.endpoint)
