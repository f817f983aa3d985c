"""The page, and the JSON that it calls. Only the person who was given the address gets an answer."""

import logging
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import urlencode

from flask import Flask, Response, abort, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from evalbot.core.errors import InputError, describe_invalid
from evalbot.files.rewriting import Conflict
from evalbot.llm.endpoints import DEFAULT_MODEL
from evalbot.review.decisions import Decision, judge_of_mode
from evalbot.review.draft import Draft, draft_labels
from evalbot.review.modes import Grouping, noted_traces
from evalbot.review.page import labelling_page
from evalbot.review.progress import progress
from evalbot.review.queues import queue, queue_sizes
from evalbot.review.scope import Scope
from evalbot.review.store import TraceStore
from evalbot.review.suggestions import Suggestions
from evalbot.review.trace_view import Json, PagePosition, labels_view, search, trace_view

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class ReviewServer:
    server: BaseWSGIServer
    url: str
    """The token is its fragment, which no log or referrer holds."""


def listen(store: TraceStore, suggestions: Suggestions, port: int, first_trace: str) -> ReviewServer:
    """Binds a server to a loopback port. It answers once the caller runs it."""
    token = secrets.token_urlsafe(24)
    app = Flask(__name__, static_folder=None)
    _guard(app, token)
    _explain_errors(app)
    _route_labelling(app, store, has_suggestions=bool(suggestions))
    _route_modes(app, store, suggestions)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    # Bound here, since Werkzeug answers a port that is taken by exiting 1.
    with socket.create_server((LOOPBACK, port)) as listener:
        port = listener.getsockname()[1]
        server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    url = f"http://{LOOPBACK}:{port}/"
    if first_trace:
        url += "?" + urlencode({"trace": first_trace})
    return ReviewServer(server, f"{url}#{token}")


def _position() -> PagePosition:
    """The judge and the queue that the page was showing when it made this request."""
    return PagePosition(request.args.get("judge", ""), request.args.get("queue", ""))


def _route_labelling(app: Flask, store: TraceStore, has_suggestions: bool) -> None:
    @app.get("/")
    def page() -> str:
        return labelling_page("served.html.j2", ["server.js", "modes.js", "draft.js"], connects=True)

    @app.get("/api/overview")
    def overview() -> Json:
        snapshot = store.snapshot()
        scope = snapshot.scope
        return {
            "rater": scope.options.rater,
            "judges": scope.judges,
            "has_open_question": len(scope.judges) < len(scope.criteria),
            "uncounted": scope.uncounted_fields,
            "progress": progress(snapshot, _position().judge),
            "queues": queue_sizes(snapshot, _position().judge) | {"modes": None},
            "has_suggestions": has_suggestions,
        }

    @app.get("/api/queue")
    def queue_ids() -> Json:
        items = queue(store.snapshot(), _position().queue, _position().judge)
        return {"ids": [item.id for item in items]}

    @app.get("/api/trace")
    def trace() -> Json:
        return trace_view(store.snapshot(), request.args["id"], _position())

    @app.get("/api/search")
    def found() -> Json:
        return {"ids": search(store.snapshot(), _position().judge, request.args["words"])}

    @app.post("/api/decide")
    def decide() -> Json:
        decision = Decision.model_validate(request.json)
        token = store.undo_token(store.save(decision.edits))
        position = PagePosition(decision.judge, _position().queue)
        return {"undo": token, "trace": labels_view(store.snapshot(), decision.id, position)}

    @app.post("/api/undo")
    def undo() -> Json:
        store.undo(request.args["token"])
        return {}


def _route_modes(app: Flask, store: TraceStore, suggestions: Suggestions) -> None:
    @app.get("/api/modes")
    def modes() -> Json:
        snapshot = store.snapshot()
        by_mode = noted_traces(snapshot, _position().judge)
        listed = []
        for mode, traces in by_mode.items():
            listed.append({"name": mode, "judge": judge_of_mode(snapshot.scope, mode), "traces": traces})
        ungrouped = {trace.id: trace for trace in by_mode.get("", ())}
        suggested = []
        for mode, ids in suggestions.items():
            traces = [ungrouped[id] for id in ids if id in ungrouped]
            if traces:
                suggested.append({"name": mode, "traces": traces})
        return {"modes": listed, "suggestions": suggested}

    @app.post("/api/group")
    def group() -> Json:
        grouping = Grouping.model_validate(request.json)
        with store.lock:
            before = store.snapshot().slots
            token = store.undo_token(store.save(grouping.edits))
            after = store.snapshot().slots
        relabelled = [key.judge for key in after if key in before and after[key].label != before[key].label]
        return {"undo": token, "relabelled": relabelled}

    @app.get("/api/draft")
    def preview_draft() -> Json:
        snapshot = store.snapshot()
        labels = draft_labels(snapshot, request.args["mode"])
        model = _usual_model(snapshot.scope)
        return {"failures": len(labels.failures), "passes": len(labels.passes), "model": model}

    @app.post("/api/draft")
    def draft() -> Json:
        with store.lock:
            created = Draft.model_validate(request.json).create(store)
        return {"shown": created.shown_fields, "undo": store.undo_token(created.revert)}


def _usual_model(scope: Scope) -> str:
    models = [scope.model, *(criterion.config.own_model for criterion in scope.criteria)]
    return next(filter(None, models), DEFAULT_MODEL)


def _guard(app: Flask, token: str) -> None:
    """Refuses other sites, and anyone who lacks the token."""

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


def _explain_errors(app: Flask) -> None:
    @app.errorhandler(Conflict)
    def changed_meanwhile(error: Conflict) -> tuple[Json, int]:
        return {"error": str(error)}, 409

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 400

    @app.errorhandler(ValidationError)
    def invalid(error: ValidationError) -> tuple[Json, int]:
        return {"error": describe_invalid(error)}, 400

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500
