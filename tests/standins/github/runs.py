"""Workflow runs and their artifacts."""

import io
import zipfile
from dataclasses import dataclass, field
from typing import Any

from tests.standins.github.routing import Refusal, found, page, route
from tests.standins.server import Response, Server


class ArtifactStorage(Server):
    """Where a download redirects to: another origin, which refuses a forwarded token."""

    def __init__(self):
        super().__init__()
        self.archives = {}

    def answer(self, request):
        if "Authorization" in request.headers:
            return Response(401, "Server failed to authenticate the request.")
        return Response(200, self.archives[request.path], {"Content-Type": "application/zip"})


@dataclass
class Artifact:
    github: Any = field(repr=False)
    id: int
    name: str
    archive: bytes = field(repr=False)
    expired: bool = False

    def json(self):
        url = f"{self.github.url}/actions/artifacts/{self.id}"
        return {
            "id": self.id,
            "name": self.name,
            "size_in_bytes": len(self.archive),
            "expired": self.expired,
            "url": url,
            "archive_download_url": f"{url}/zip",
        }


@dataclass
class Run:
    github: Any = field(repr=False)
    id: int
    pull: Any
    head_sha: str
    created_at: str
    name: str = "evalbot"
    path: str = ".github/workflows/evalbot.yml"
    event: str = "pull_request"
    status: str = "completed"
    conclusion: str | None = "failure"
    attempt: int = 1
    artifacts: list[Artifact] = field(default_factory=list)

    def add_artifact(self, name, files):
        """`files` maps names to text or bytes. Bytes in its place are the archive itself."""
        archive = files if isinstance(files, bytes) else zipped(files)
        self.artifacts.append(Artifact(self.github, self.github.next_id(), name, archive))
        return self.artifacts[-1]

    def json(self):
        github, pull = self.github, self.pull
        url = f"{github.url}/actions/runs/{self.id}"
        if pull is None:
            return {"id": self.id, "url": url, "artifacts_url": f"{url}/artifacts"}
        linked = {
            "number": pull.number,
            "url": f"{github.url}/pulls/{pull.number}",
            "head": {"ref": pull.head, "sha": pull.head_sha},
            "base": {"ref": pull.base, "sha": pull.base_sha},
        }
        return {
            "id": self.id,
            "name": self.name,
            "path": self.path,
            "event": self.event,
            "status": self.status,
            "conclusion": self.conclusion,
            "created_at": self.created_at,
            "run_attempt": self.attempt,
            "head_sha": self.head_sha,
            "head_branch": pull.head,
            "actor": github.user_json(pull.user),
            "repository": github.repository_json(),
            "head_repository": github.repository_json(pull.head_owner),
            "pull_requests": [] if pull.fork else [linked],
            "url": url,
            "html_url": f"{github.origin}/{github.repository}/actions/runs/{self.id}",
            "artifacts_url": f"{url}/artifacts",
            "rerun_url": f"{url}/rerun",
        }


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@route("GET", r"/actions/runs")
def list_runs(github, request):
    query = request.query
    matching = [
        run.json()
        for run in reversed(github.runs.values())
        if run.pull
        and query.get("head_sha") in (None, run.head_sha)
        and query.get("event") in (None, run.event)
        and query.get("branch") in (None, run.pull.head)
        and query.get("status") in (None, run.status, run.conclusion)
    ]
    return page(github, request, matching, "workflow_runs")


@route("GET", r"/actions/runs/(\d+)")
def get_run(github, request, id):
    return found(github.runs.get(int(id))).json()


@route("POST", r"/actions/runs/(\d+)/rerun(?:-failed-jobs)?")
def rerun(github, request, id):
    run = found(github.runs.get(int(id)))
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    run.status, run.conclusion, run.attempt = "queued", None, run.attempt + 1
    return Response(201, {})


@route("GET", r"/actions/runs/(\d+)/artifacts")
def list_artifacts(github, request, id):
    artifacts = found(github.runs.get(int(id))).artifacts
    matching = [
        artifact.json() for artifact in artifacts if request.query.get("name") in (None, artifact.name)
    ]
    return page(github, request, matching, "artifacts")


@route("GET", r"/actions/artifacts/(\d+)/zip")
def download_artifact(github, request, id):
    artifacts = {artifact.id: artifact for run in github.runs.values() for artifact in run.artifacts}
    artifact = found(artifacts.get(int(id)))
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    github.storage.archives[f"/{id}.zip"] = artifact.archive
    return Response(302, headers={"Location": f"{github.storage.origin}/{id}.zip?signature=short-lived"})
