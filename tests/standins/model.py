"""An OpenAI-compatible Chat Completions endpoint whose answers a test scripts.

`model.reply` takes the request and returns one of:

    "pass" or "fail"
    verdict("fail", reasoning="Too curt.", delay=0.2)
    Completion('{"reason', finish_reason="length")
    api_error(429, "Slow down", headers={"retry-after-ms": "5"})
    Response(502, "<html>Bad gateway</html>")
    HANG or DROP

`model.bill` adds up what OpenAI would charge for the completions, with its prompt cache from GPT-5.6 on.
"""

import json
import threading
from dataclasses import dataclass, field
from typing import Any

from tests.standins.billing import Bill, Charge, Piece
from tests.standins.server import Request, Response, Server

HANG = object()  # answer nothing until the test ends
DROP = object()  # close the connection unanswered
ESTIMATED = object()
MODELS_WITH_CACHE_MARKS = ("gpt-5.6", "gpt-6")


class ChatRequest(Request):
    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        """All that the model gets to read."""
        return "\n".join(map(text_of, self.messages))

    @property
    def asks_where(self):
        """Whether it is the further question about a failure, which wants a quotation and no verdict."""
        return '{"quote":' in text_of(self.messages[-1])

    @property
    def images(self):
        parts = [part for m in self.messages if isinstance(m["content"], list) for part in m["content"]]
        return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]

    @property
    def last(self):
        """The trace being judged: the last message, without evalbot's reminder after the trace."""
        return text_of(self.messages[-1]).rsplit("\n\nThe material to judge ends here.", 1)[0]


@dataclass
class Completion:
    content: str | None = None
    finish_reason: str = "stop"
    refusal: str | None = None
    usage: Any = ESTIMATED  # None leaves it out
    logprobs: Any = None  # as on the wire: {"content": [{"token", "logprob", "top_logprobs"}]}
    model: str | None = None  # by default, the one asked for
    message: dict = field(default_factory=dict)  # further fields, such as `reasoning`
    body: dict = field(default_factory=dict)  # further fields at the top, such as `system_fingerprint`
    delay: float = 0

    @property
    def tokens(self):
        return len(self.content or "") // 4 + 1

    def response(self, request, charge):
        message = {"role": "assistant", "content": self.content, "refusal": self.refusal, **self.message}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        body = {
            "id": "chatcmpl-standin",
            "object": "chat.completion",
            "created": 0,
            "model": self.model or request.body["model"],
            "choices": [choice | {"logprobs": self.logprobs}],
        }
        if self.usage is ESTIMATED:
            body["usage"] = usage(charge.prompt, self.tokens)
            details = {"cached_tokens": charge.read, "cache_write_tokens": charge.written}
            body["usage"]["prompt_tokens_details"] = details
        elif self.usage is not None:
            body["usage"] = self.usage
        return Response(200, body | self.body, delay=self.delay)


def usage(prompt_tokens, completion_tokens=10):
    return {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": completion_tokens,
        "total_tokens": prompt_tokens + completion_tokens,
    }


def verdict(value, reasoning=None, **completion):
    answer = {"reasoning": f"The trace should {value}." if reasoning is None else reasoning, "verdict": value}
    return Completion(json.dumps(answer), **completion)


def quotation(words, turn=1):
    return Completion(json.dumps({"quote": words, "turn": turn}))


def api_error(status, message="Something went wrong.", *, type=None, code=None, param=None, **response):
    error = {"message": message, "type": type, "code": code, "param": param}
    return Response(status, {"error": error}, **response)


def fail_when_bad(request):
    return "fail" if "BAD" in request.last else "pass"


class Model(Server):
    request_type = ChatRequest
    api_key = "sk-standin-model-key"
    completion_route = "/chat/completions"

    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/v1"
        self.reply = fail_when_bad
        self.models = ["judge-1"]  # what GET /models lists; None for no such route
        self.route = "/v1"
        self.delay = 0  # added to every answer
        self.deployments = {}  # the model behind each name that is not its own
        self.bill = Bill()
        self.in_flight = 0
        self.peak_concurrency = 0
        self._lock = threading.Lock()

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.api_key}

    def answer(self, request):
        if (request.method, request.path) == ("GET", f"{self.route}/models") and self.models is not None:
            return Response(200, {"object": "list", "data": [{"id": name} for name in self.models]})
        if (request.method, request.path) != ("POST", self.route + self.completion_route):
            return api_error(404, f"Invalid URL ({request.method} {request.path})")
        with self._lock:
            self.in_flight += 1
            self.peak_concurrency = max(self.peak_concurrency, self.in_flight)
        try:
            return self._deliver(self.refusal(request) or self.reply(request), request)
        finally:
            with self._lock:
                self.in_flight -= 1

    def refusal(self, request):
        """The error for a request that the provider would not take."""
        marks = [(role, part) for role, part in _parts(request) if "prompt_cache_breakpoint" in part]
        if (marks or "prompt_cache_options" in request.body) and not self._takes_marks(request):
            return api_error(400, "prompt_cache_options is not supported on this model")
        if any(role == "assistant" for role, _ in marks):
            return api_error(400, "An assistant's message takes no breakpoint")
        return None

    def charge(self, request):
        if not self._takes_marks(request):
            return Charge(len(request.text) // 4 + 1)
        pieces = [
            Piece(role, p.get("text", ""), "prompt_cache_breakpoint" in p) for role, p in _parts(request)
        ]
        if request.body.get("prompt_cache_options", {}).get("mode") != "explicit":
            pieces[-1] = Piece(pieces[-1].role, pieces[-1].text, is_marked=True)
        return self.bill.look_up([request.body["model"], request.body.get("response_format")], pieces)

    def respond(self, completion, request, charge):
        return completion.response(request, charge)

    def _takes_marks(self, request):
        name = request.body["model"]
        return self.deployments.get(name, name).removeprefix("openai/").startswith(MODELS_WITH_CACHE_MARKS)

    def _deliver(self, reply, request):
        if reply is HANG:
            self.closing.wait()
        if reply is HANG or reply is DROP:
            return None
        if isinstance(reply, str):
            reply = verdict(reply)
        if not isinstance(reply, Completion):
            self.closing.wait(self.delay + reply.delay)
            return reply
        charge = self.charge(request)
        self.closing.wait(self.delay + reply.delay)
        self.bill.settle(charge, reply.tokens)
        return self.respond(reply, request, charge)


def _parts(request):
    """Each part of each message, with its role."""
    for message in request.messages:
        content = message.get("content") or ""
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield message["role"], part


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
