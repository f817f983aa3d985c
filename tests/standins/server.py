"""The HTTP/1.1 keep-alive server under the model and GitHub stand-ins."""

import json
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message  # looked up in any letter case
    raw: bytes = field(repr=False)
    time: float = field(default_factory=time.monotonic)

    @cached_property
    def body(self):
        return json.loads(self.raw) if self.raw else None


@dataclass
class Response:
    """Any HTTP answer. Bytes and text are sent as they are, anything else as JSON."""

    status: int = 200
    body: Any = b""
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0

    def encode(self):
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


class Server:
    """A context manager. Subclasses implement `answer`, where None closes the connection unanswered."""

    request_type = Request

    def __init__(self):
        self.requests = []
        self.closing = threading.Event()
        self._connections = set()
        self._crashes = []
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        self.origin = f"http://127.0.0.1:{self._listener.server_port}"

    def answer(self, request):
        raise NotImplementedError

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._listener.shutdown()
        self._listener.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        # Otherwise a bug in a scripted reply would pass for the network fault that the test expects.
        if self._crashes:
            raise AssertionError(f"{type(self).__name__} crashed while answering") from self._crashes[0]


class _Listener(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        error = sys.exception()
        if not isinstance(error, ConnectionError):  # clients time out and get killed on purpose
            self.owner._crashes.append(error)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        connections = self.server.owner._connections
        connections.add(self.connection)
        try:
            super().handle()
        finally:
            connections.discard(self.connection)

    def exchange(self):
        owner = self.server.owner
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        request = owner.request_type(self.command, unquote(url.path), query, self.headers, raw)
        owner.requests.append(request)
        response = owner.answer(request)
        if response is None:
            self.close_connection = True
            return
        data = response.encode()
        headers = {"content-type": "application/json; charset=utf-8", "content-length": len(data)}
        headers |= {name.lower(): value for name, value in response.headers.items()}
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = exchange

    def log_message(self, *_):
        """Silent: tests read `Server.requests`."""
