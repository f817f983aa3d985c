"""The Actions cache, with GitHub's rules on which run may read whose entries."""

from dataclasses import dataclass, field

from tests.standins.github.routing import Refusal, found, route
from tests.standins.server import Response

DEFAULT_BRANCH = "refs/heads/main"


@dataclass
class Entry:
    ref: str
    key: str
    archive: bytes = field(repr=False)


class ActionsCache:
    def __init__(self):
        self.entries = []

    def save(self, ref, key, archive):
        if any(entry.ref == ref and entry.key == key for entry in self.entries):
            raise Refusal(409, "An entry cannot be replaced.")
        self.entries.append(Entry(ref, key, archive))

    def restore(self, ref, prefix):
        """The newest archive under that prefix: the run's own ref's, or else the default branch's."""
        for scope in (ref, DEFAULT_BRANCH):
            for entry in reversed(self.entries):
                if entry.ref == scope and entry.key.startswith(prefix):
                    return entry.archive
        return None


# GitHub has no such routes. They serve the stand-ins for its own actions, in tests/real/.
@route("GET", r"/standin/cache")
def restore(github, request):
    return Response(200, found(github.cache.restore(request.query["ref"], request.query["prefix"])))


@route("PUT", r"/standin/cache")
def save(github, request):
    github.cache.save(request.query["ref"], request.query["key"], request.raw)
    return Response(201)


@route("PUT", r"/standin/runs/(\d+)/artifacts/(.+)")
def upload_artifact(github, request, run_id, name):
    found(github.runs.get(int(run_id))).add_artifact(name, request.raw)
    return Response(201)
