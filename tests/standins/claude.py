"""Anthropic's Messages API. A test scripts it as it does the `model` stand-in, with the same replies.

It refuses what the API is documented to refuse. A `Completion` may have one of Anthropic's stop reasons
as its `finish_reason`.
"""

from tests.standins.billing import Piece
from tests.standins.model import Model, text_of
from tests.standins.server import Request, Response

PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "cache_control", "output_config"),
    *("thinking", "metadata", "service_tier", "stop_sequences", "stream"),
}


class MessagesRequest(Request):
    @property
    def messages(self):
        system = [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
        return system + self.body["messages"]

    @property
    def text(self):
        return "\n".join(map(text_of, self.messages))

    @property
    def last(self):
        return text_of(self.messages[-1])

    @property
    def blocks(self):
        """Each block, with its message's role."""
        for message in self.messages:
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                yield message["role"], block


def claude_error(status, type, message, **response):
    body = {"type": "error", "error": {"type": type, "message": message}, "request_id": "req_standin"}
    return Response(status, body, **response)


class Claude(Model):
    request_type = MessagesRequest
    api_key = "sk-ant-standin-claude-key"
    completion_route = "/messages"

    def __init__(self):
        super().__init__()
        self.models = ["claude-haiku-5-5"]

    @property
    def env(self):
        return {"ANTHROPIC_BASE_URL": self.origin, "ANTHROPIC_API_KEY": self.api_key, "OPENAI_BASE_URL": ""}

    def refusal(self, request):
        problem = _problem(request)
        return problem and claude_error(400, "invalid_request_error", problem)

    def charge(self, request):
        pieces = [Piece(role, b.get("text", ""), "cache_control" in b) for role, b in request.blocks]
        if "cache_control" in request.body:
            pieces[-1] = Piece(pieces[-1].role, pieces[-1].text, is_marked=True)
        return self.bill.look_up([request.body["model"], request.body.get("output_config")], pieces)

    def respond(self, completion, request, charge):
        thinking = {"type": "thinking", "thinking": "", "signature": "standin"}
        text = [{"type": "text", "text": completion.content}] if completion.content else []
        body = {
            "id": "msg_standin",
            "type": "message",
            "role": "assistant",
            "model": completion.model or request.body["model"],
            "content": [thinking, *text],
            "stop_reason": "end_turn" if completion.finish_reason == "stop" else completion.finish_reason,
            "stop_sequence": None,
            "usage": {
                "input_tokens": charge.uncached,
                "cache_read_input_tokens": charge.read,
                "cache_creation_input_tokens": charge.written,
                "output_tokens": completion.tokens,
            },
        }
        return Response(200, body | completion.body, delay=completion.delay)


def _problem(request):
    if "anthropic-version" not in request.headers:
        return "anthropic-version: header is required"
    if "max_tokens" not in request.body:
        return "max_tokens: Field required"
    for name in request.body.keys() - PARAMETERS:
        return f"{name}: Extra inputs are not permitted"
    if any(message["role"] not in ("user", "assistant") for message in request.body["messages"]):
        return "messages: Unexpected role"
    if any(block["type"] == "text" and not block["text"].strip() for _, block in request.blocks):
        return "messages: text content blocks must contain non-whitespace text"
    return None
