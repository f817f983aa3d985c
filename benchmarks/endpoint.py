"""A Chat Completions endpoint on loopback that takes next to no processor time from the tool under test."""

import asyncio
import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter

from measuring import FAILURE

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_WHY = "The reply was read against the rubric, and this sentence is as long as a model's brief reasoning."


class Endpoint:
    def __init__(
        self, passes: Callable[[bytes], bool] = lambda request: FAILURE.encode() not in request
    ) -> None:
        self._passes = passes
        self.calls = 0
        self.connections = 0
        self.arrivals: list[float] = []
        self.latency = 0.0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=512))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                request = await reader.readexactly(int(_LENGTH.search(head)[1]))
                body = _completion(request, self._passes(request))
                self.calls += 1
                self.arrivals.append(perf_counter())
                await asyncio.sleep(self.latency)
                status = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"
                writer.write(b"%bcontent-length: %d\r\n\r\n%b" % (status, len(body), body))
        writer.close()


def _completion(request: bytes, passed: bool) -> bytes:
    """Each tool gets its answer in the shape that it asks for."""
    verdict = "pass" if passed else "fail"
    if b'"verdict"' in request:
        answer = {"reasoning": _WHY, "verdict": verdict}
    elif b'"label"' in request:
        answer = {"explanation": _WHY, "label": verdict}
    else:
        answer = {"reason": _WHY, "pass": passed, "score": int(passed)}
    message = {"role": "assistant", "content": json.dumps(answer)}
    tokens = len(request) // 4
    completion = {
        "id": "chatcmpl-benchmark",
        "object": "chat.completion",
        "created": 0,
        "model": "judge",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 30, "total_tokens": tokens + 30},
    }
    return json.dumps(completion).encode()
