"""The server: its state, who a token belongs to, scripted failures, and what tests call to set a scene."""

import itertools
import re
import threading
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.standins.github import git_http, gitdata  # noqa: F401 (gitdata registers its routes)
from tests.standins.github.cache import ActionsCache
from tests.standins.github.comments import Comment
from tests.standins.github.graphql import answer_query
from tests.standins.github.job import Job
from tests.standins.github.pulls import Pull
from tests.standins.github.repository import Repository
from tests.standins.github.routing import ROUTES, Refusal
from tests.standins.github.runs import ArtifactStorage, Run
from tests.standins.project import Project
from tests.standins.server import Request, Response, Server

ACTIONS_BOT = "github-actions[bot]"
APP_BOT = "evalbot-app[bot]"
NOT_ACCESSIBLE = "Resource not accessible by integration"


class ApiRequest(Request):
    @property
    def token(self):
        return self.headers.get("Authorization", "").partition(" ")[2]


@dataclass
class Failure:
    method: str
    path: str
    response: Response | None
    times: float
    applied: bool


class GitHub(Server):
    request_type = ApiRequest
    owner = "acme"
    repository = "acme/assistant"
    token = "ghs_standin_workflow"
    read_only_token = "ghs_standin_read_only"
    app_token = "ghs_standin_app"
    personal_token = "ghp_standin_maintainer"

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.url = f"{self.origin}/repos/{self.repository}"
        self.repo = Repository(folder / "origin.git")
        self.storage = ArtifactStorage()
        self.cache = ActionsCache()
        self.logins = {
            self.token: ACTIONS_BOT,
            self.read_only_token: ACTIONS_BOT,
            self.app_token: APP_BOT,
            self.personal_token: "maintainer",
        }
        # Anyone else can read, as on a public repository.
        self.roles = {"admin": "admin", "maintainer": "maintain", "author": "write", "triager": "triage"}
        self.read_only = False  # treat every token as a fork's
        self.tree_limit = 100_000
        self.pulls, self.comments, self.runs, self.statuses = {}, {}, {}, []
        self._failures = []
        self._counter = itertools.count(1001)
        self._lock = threading.Lock()

    def __enter__(self):
        self.storage.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        self.storage.__exit__(*error)
        super().__exit__(*error)

    @property
    def env(self):
        return {
            "GITHUB_API_URL": self.origin,
            "GITHUB_GRAPHQL_URL": f"{self.origin}/graphql",
            "GITHUB_SERVER_URL": self.origin,
            "GITHUB_REPOSITORY": self.repository,
        }

    @property
    def log(self):
        """The requests so far, as in `POST /issues/1/comments`."""
        prefix = f"/repos/{self.repository}"
        return [f"{request.method} {request.path.removeprefix(prefix) or '/'}" for request in self.requests]

    def push(self, project, branch="main"):
        """Push a branch, and bring the test merges up to date. Returns its SHA."""
        self.repo.receive(project, branch, f"refs/heads/{branch}")
        self.refresh_pulls()
        return self.repo.resolve(branch)

    def open_pull(self, project, head=None, base="main", *, user=None, fork=False):
        """Push `base` and `head`, by default the project's current branch, and open a pull request."""
        head = head or project.git("branch", "--show-current")
        user = user or ("outsider" if fork else "author")
        pull = Pull(self, len(self.pulls) + 1, head, base, user, fork, base_sha=self.push(project, base))
        self.pulls[pull.number] = pull
        pull.push(project)
        return pull

    def refresh_pulls(self):
        for pull in self.pulls.values():
            pull.refresh()

    def checkout(self, ref="main"):
        """A new depth-1 checkout of a branch, ref or SHA, detached."""
        workspace = Project(self.folder / f"workspace-{self.next_id()}")
        self.repo.check_out(self.repo.resolve(ref), workspace.root, f"{self.origin}/{self.repository}")
        return workspace

    def add_comment(self, number, body, user):
        now = self.now()
        comment = Comment(self, self.next_id(), number, body, user, created_at=now, updated_at=now)
        self.comments[comment.id] = comment
        return comment

    def add_run(self, pull, **fields):
        """A workflow run on the pull request's present head."""
        run = Run(self, self.next_id(), pull, pull.head_sha, self.now(), **fields)
        self.runs[run.id] = run
        return run

    def start_run(self):
        """A workflow run that is under way, for its jobs to share artifacts through."""
        run = Run(self, self.next_id(), None, "", self.now(), status="in_progress", conclusion=None)
        self.runs[run.id] = run
        return run

    def job(self, event, workspace, inputs=None):
        return Job(self, event, workspace, inputs or {})

    def fail(
        self, method, path="", status=502, message="Server Error", *, times=1, applied=False, headers=None
    ):
        """Fail the next requests whose path holds the pattern `path`. A `status` of None drops them.

        With `applied`, the request takes effect first, as when a gateway times out on a write.
        """
        response = Refusal(status, message, headers).response if status else None
        self._failures.append(Failure(method, path, response, times, applied))

    def next_id(self):
        return next(self._counter)

    def now(self):
        """A clock that moves a second each time it is read, so an edit always shows in `updated_at`."""
        return f"{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=self.next_id()):%Y-%m-%dT%H:%M:%SZ}"

    def user_json(self, login):
        return {
            "login": login,
            "id": zlib.crc32(login.encode()),
            "type": "Bot" if login.endswith("[bot]") else "User",
            "url": f"{self.origin}/users/{login}",
        }

    def repository_json(self, owner=owner):
        name = self.repository.partition("/")[2]
        return {
            "id": zlib.crc32(f"{owner}/{name}".encode()),
            "name": name,
            "full_name": f"{owner}/{name}",
            "owner": self.user_json(owner),
            "fork": owner != self.owner,
            "private": False,
            "default_branch": "main",
            "url": f"{self.origin}/repos/{owner}/{name}",
            "html_url": f"{self.origin}/{owner}/{name}",
        }

    def answer(self, request):
        with self._lock:
            for failure in self._failures:
                if (
                    failure.times
                    and failure.method == request.method
                    and re.search(failure.path, request.path)
                ):
                    failure.times -= 1
                    if failure.applied:
                        self._respond(request)
                    return failure.response
            return self._respond(request)

    def _respond(self, request):
        try:
            result = self._dispatch(request)
        except Refusal as refusal:
            return refusal.response
        return result if isinstance(result, Response) else Response(200, result)

    def _dispatch(self, request):
        if request.path.removeprefix(f"/{self.repository}/") in git_http.PATHS:
            return git_http.answer_git(self, request)
        login = self.logins.get(request.token)
        if login is None:
            raise Refusal(401, "Bad credentials")
        if request.path == "/graphql":
            return answer_query(self, request.body["query"], request.body.get("variables"), login)
        if request.path == "/user":
            if login.endswith("[bot]"):
                raise Refusal(403, NOT_ACCESSIBLE)
            return self.user_json(login)
        prefix = f"/repos/{self.repository}"
        ours = f"{request.path}/".startswith(f"{prefix}/")
        if request.method != "GET" and (self.read_only or request.token == self.read_only_token or not ours):
            raise Refusal(403, NOT_ACCESSIBLE)
        if (request.method, request.path) == ("GET", prefix):
            return self.repository_json()
        for method, pattern, handler in ROUTES:
            if method == request.method and (match := pattern.fullmatch(request.path.removeprefix(prefix))):
                return handler(self, request, *match.groups())
        raise Refusal(404, "Not Found")
