"""The page, and the JSON that it calls. Only the person who was given the address gets an answer."""

import logging
import secrets
import socket
from functools import partial
from typing import Any
from urllib.parse import urlencode

from flask import Flask, Response, abort, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import SEVERITY_MEANINGS
from evalbot.files.rewriting import Conflict
from evalbot.report.html import asset, render_page
from evalbot.review.decisions import Decision
from evalbot.review.draft import Draft
from evalbot.review.modes import Grouping, judge_of, noted_traces
from evalbot.review.overview import overview
from evalbot.review.store import TraceStore
from evalbot.review.suggestions import Suggestions
from evalbot.review.trace_view import labels_view, search, trace_view

LOOPBACK = "127.0.0.1"
_SCRIPTS = ("api.js", "conversation.js", "panel.js", "navigation.js", "labelling.js", "modes.js", "app.js")
Json = dict[str, Any]


def listen(store: TraceStore, suggestions: Suggestions, port: int, trace: str) -> tuple[BaseWSGIServer, str]:
    """The server, and the page's address. The token is its fragment, which no log or referrer holds."""
    token = secrets.token_urlsafe(24)
    app = Flask(__name__, static_folder=None)
    _guard(app, token)
    _route(app, store, suggestions)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    # Bound here, since Werkzeug answers a port that is taken by exiting 1.
    with socket.create_server((LOOPBACK, port)) as listener:
        port = listener.getsockname()[1]
        server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    query = f"?{urlencode({'trace': trace})}" if trace else ""
    return server, f"http://{LOOPBACK}:{port}/{query}#{token}"


def _route(app: Flask, store: TraceStore, suggestions: Suggestions) -> None:
    def judge() -> str:
        """Blank when the page shows all judges."""
        return request.args.get("judge", "")

    @app.get("/")
    def page() -> str:
        styles, scripts = [asset(__package__, "review.css")], [asset(__package__, name) for name in _SCRIPTS]
        draw = partial(render_page, title="Review", styles=styles, scripts=scripts, connects=True)
        return draw(__package__, "review.html.j2", meanings=SEVERITY_MEANINGS)

    @app.get("/api/overview")
    def queues() -> Json:
        return overview(store.snapshot(), judge()) | {"has_suggestions": bool(suggestions)}

    @app.get("/api/trace")
    def trace() -> Json:
        return trace_view(store.snapshot(), request.args["id"], judge())

    @app.get("/api/search")
    def found() -> Json:
        return {"ids": search(store.snapshot(), judge(), request.args["words"])}

    @app.post("/api/decide")
    def decide() -> Json:
        decision = Decision.model_validate(request.json)
        undo = store.save(decision.edits)
        return {"undo": undo, "trace": labels_view(store.snapshot(), decision.id, decision.judge)}

    @app.post("/api/undo/<change>")
    def undo(change: str) -> Json:
        store.undo(change)
        return {}

    @app.get("/api/modes")
    def modes() -> Json:
        snapshot = store.snapshot()
        modes = noted_traces(snapshot, judge())
        waiting = {trace["id"]: trace for trace in modes.get("", ())}
        proposed = {name: [waiting[id] for id in ids if id in waiting] for name, ids in suggestions.items()}
        return {
            "modes": [{"name": m, "judge": judge_of(snapshot, m), "traces": modes[m]} for m in modes],
            "suggestions": [{"name": name, "traces": traces} for name, traces in proposed.items() if traces],
        }

    @app.post("/api/group")
    def group() -> Json:
        before = store.snapshot().slots
        undo = store.save(Grouping.model_validate(request.json).edits)
        after = store.snapshot().slots
        relabelled = [key[0] for key in after if key in before and after[key].label != before[key].label]
        return {"undo": undo, "relabelled": relabelled}

    @app.post("/api/draft")
    def draft() -> Json:
        return {"shown": Draft.model_validate(request.json).create(store)}


def _guard(app: Flask, token: str) -> None:
    @app.before_request
    def only_from_the_page() -> None:
        # Another site's name can be made to resolve to loopback, so the address alone proves nothing.
        if request.host.partition(":")[0] not in (LOOPBACK, "localhost"):
            abort(403, "This server answers only at its own address.")
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "This server answers only its own page.")
        given = request.headers.get("X-Token", "")
        if request.path != "/" and not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the whole address that `evalbot review` printed, with the part after the #.")

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 409 if isinstance(error, Conflict) else 400

    @app.errorhandler(ValidationError)
    def invalid(error: ValidationError) -> tuple[Json, int]:
        first = error.errors()[0]
        return {"error": f"`{'.'.join(map(str, first['loc'])) or 'request'}`: {first['msg']}."}, 400

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500
