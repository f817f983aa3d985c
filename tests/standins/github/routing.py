"""Routes and refusals, shared by the modules that each serve one part of the API."""

import re
from urllib.parse import urlencode

from tests.standins.server import Response

ROUTES = []


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **fields):
        body = {"message": message, **fields, "documentation_url": "https://docs.github.com/rest"}
        self.response = Response(status, body | {"status": str(status)}, headers or {})


def route(method, pattern):
    """Serve a path below /repos/OWNER/NAME. The handler takes the server, the request and the groups."""

    def register(handler):
        ROUTES.append((method, re.compile(pattern), handler))
        return handler

    return register


def found(value):
    if value is None:
        raise Refusal(404, "Not Found")
    return value


def page(github, request, items, key=None):
    """One page of `items` with its Link header. Some lists come wrapped in an object, under `key`."""
    size = min(int(request.query.get("per_page", 30)), 100)
    number = int(request.query.get("page", 1))
    last = max(1, -(-len(items) // size))
    links = {"prev": number - 1, "first": 1} if number > 1 else {}
    if number < last:
        links |= {"next": number + 1, "last": last}
    header = ", ".join(
        f'<{github.origin}{request.path}?{urlencode(request.query | {"page": target})}>; rel="{relation}"'
        for relation, target in links.items()
    )
    shown = items[(number - 1) * size : number * size]
    body = {"total_count": len(items), key: shown} if key else shown
    return Response(200, body, {"Link": header} if header else {})
