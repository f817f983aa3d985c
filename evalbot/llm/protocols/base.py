"""What every protocol provides, and the response that they all read into."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from types import ModuleType
from typing import Any

import httpcore2
import httpx2

from evalbot.core.verdicts import Failure, TokenCount
from evalbot.llm.endpoints import Endpoint, custom_headers
from evalbot.llm.question import Extra, Question

CONNECT_SECONDS = 10
REFUSED = "the model refused"
CUT_OFF = "the reply was cut off at the token limit"


@cache
def loading_certificates() -> Future[SSLContext]:
    """Starts to load the trusted certificates, once for all clients.

    That takes a tenth of a second outside Python's lock, so a thread does it while the SDK is imported.
    """
    thread = ThreadPoolExecutor(max_workers=1)
    loading = thread.submit(httpcore2.default_ssl_context)
    thread.shutdown(wait=False)
    return loading


@dataclass(frozen=True, slots=True)
class Completion:
    """A model's response to one call."""

    text: str
    model: str
    tokens: TokenCount
    unfinished: Failure | None = None
    """Why the model did not finish its reply, if it did not."""
    logprobs: Any = None
    is_from_ollama: bool = False


class Protocol(ABC):
    """One provider's format, and the SDK that sends it."""

    sdk: ModuleType
    """Both SDKs name their errors and helpers alike."""
    sdk_variables: str
    """The prefix of the variables that the SDK reads by itself."""
    completion_route: str
    models_route: str

    @abstractmethod
    def open_client(self, endpoint: Endpoint) -> Any:
        """A new client of the SDK."""

    @abstractmethod
    def request_body(self, question: Question, extras: Collection[Extra]) -> dict[str, Any]:
        """The JSON of one call."""

    @abstractmethod
    def read(self, body: Any) -> Completion | None:
        """The completion in a response. None if it holds an error, or anything else in its place."""

    def client_options(self, endpoint: Endpoint) -> dict[str, Any]:
        """What either SDK needs to reach this endpoint alone, with no retries or deadline of its own."""
        # The SDK adds its maker's headers from the environment to every client, whatever its address.
        foreign = custom_headers(self.sdk_variables, os.environ)
        omitted = {name: self.sdk.omit for name in foreign if name not in endpoint.headers}
        return {
            "base_url": endpoint.root,
            "api_key": endpoint.api_key,
            "default_query": endpoint.query,
            "default_headers": omitted | endpoint.headers,
            "http_client": self.sdk.DefaultAsyncHttpxClient(verify=loading_certificates().result()),
            "max_retries": 0,
            "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS),
        }
