"""Pull requests, and who may write to the repository."""

from dataclasses import dataclass, field
from typing import Any

from tests.standins.github.routing import found, page, route

PERMISSIONS = {"maintain": "write", "triage": "read"}


@dataclass
class Pull:
    github: Any = field(repr=False)
    number: int
    head: str
    base: str
    user: str
    fork: bool
    base_sha: str  # stays as it was at the last push to the head, so it can lag the merge's first parent
    head_sha: str = ""
    merge_sha: str | None = None  # None while there is a conflict
    state: str = "open"
    locked: bool = False
    _merged: tuple = ()

    @property
    def merge_ref(self):
        return f"refs/pull/{self.number}/merge"

    @property
    def head_owner(self):
        return self.user if self.fork else self.github.owner

    @property
    def comments(self):
        return [comment for comment in self.github.comments.values() if comment.number == self.number]

    @property
    def _head_ref(self):
        """A fork's branch does not exist in the base repository."""
        return f"refs/pull/{self.number}/head" if self.fork else f"refs/heads/{self.head}"

    def comment(self, body, user="maintainer"):
        return self.github.add_comment(self.number, body, user)

    def read(self, path):
        """A file's text at the head."""
        return self.github.repo.read(self.head_sha, path)

    def push(self, project):
        """Send the project's commits on this pull request's branch."""
        self.github.repo.receive(project, self.head, self._head_ref)
        self.base_sha = self.github.repo.resolve(self.base)
        self.refresh()

    def retarget(self, base, *, remerge=True):
        """Change the base branch. Without `remerge`, the test merge lags, as it can on GitHub."""
        self.base = base
        self.base_sha = self.github.repo.resolve(base)
        if remerge:
            self.refresh()

    def refresh(self):
        repo = self.github.repo
        parents = (repo.resolve(self.base), repo.resolve(self._head_ref))
        if parents == self._merged:
            return
        self._merged, self.head_sha, self.merge_sha = parents, parents[1], repo.merge(*parents)
        repo.set_ref(f"refs/pull/{self.number}/head", self.head_sha)
        repo.set_ref(self.merge_ref, self.merge_sha)

    def json(self):
        return self._common_json() | {
            "url": f"{self.github.url}/pulls/{self.number}",
            "issue_url": f"{self.github.url}/issues/{self.number}",
            "merge_commit_sha": self.merge_sha,
            "head": self._side_json(self.head_owner, self.head, self.head_sha),
            "base": self._side_json(self.github.owner, self.base, self.base_sha),
        }

    def full_json(self):
        return self.json() | {"merged": False, "mergeable": self.merge_sha is not None}

    def issue_json(self):
        return self._common_json() | {
            "url": f"{self.github.url}/issues/{self.number}",
            "pull_request": {"url": f"{self.github.url}/pulls/{self.number}"},
        }

    def _common_json(self):
        return {
            "id": 500 + self.number,
            "number": self.number,
            "title": f"Merge {self.head}",
            "state": self.state,
            "locked": self.locked,
            "draft": False,
            "user": self.github.user_json(self.user),
            "html_url": f"{self.github.origin}/{self.github.repository}/pull/{self.number}",
        }

    def _side_json(self, owner, branch, sha):
        user, repository = self.github.user_json(owner), self.github.repository_json(owner)
        return {"label": f"{owner}:{branch}", "ref": branch, "sha": sha, "user": user, "repo": repository}


@route("GET", r"/pulls/(\d+)")
def get_pull(github, request, number):
    return found(github.pulls.get(int(number))).full_json()


@route("GET", r"/issues/(\d+)")
def get_issue(github, request, number):
    return found(github.pulls.get(int(number))).issue_json()


@route("GET", r"/pulls")
def list_pulls(github, request):
    query = request.query
    matching = [
        pull.json()
        for pull in reversed(github.pulls.values())
        if query.get("state", "open") in (pull.state, "all")
        and query.get("head") in (None, f"{pull.head_owner}:{pull.head}")
        and query.get("base") in (None, pull.base)
    ]
    return page(github, request, matching)


@route("GET", r"/collaborators/([^/]+)/permission")
def get_permission(github, request, login):
    role = github.roles.get(login, "read")
    return {"permission": PERMISSIONS.get(role, role), "role_name": role, "user": github.user_json(login)}
