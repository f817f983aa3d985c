"""What evalbot asks of GitHub, with retries that never post twice, and one error for all that goes wrong."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPException
from pathlib import Path

from github import Auth, Github, GithubException, GithubRetry
from github.Repository import Repository

from evalbot.files.tree import Blob, Snapshot, Unreachable
from evalbot.github.events import Comment, Pull

WRITERS = ("admin", "write")
_LONGEST_WAIT = 60


class ApiError(Unreachable):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def may_pass(self) -> bool:
        """Whether the same request could succeed, or may even have."""
        return self.status is None or self.status >= 500


@dataclass
class Api:
    """It also gives other revisions, since the image has no git and a checkout has one commit."""

    url: str
    repository: str
    token: str = field(repr=False)
    root: Path
    _contents: dict[str, bytes] = field(default_factory=dict)

    @contextmanager
    def trying(self, task: str) -> Iterator[Repository]:
        """PyGithub's objects fetch lazily, so read them inside the block too. Raises ApiError."""
        if not self.token:
            raise ApiError(f"Could not {task}: the input `github-token` is empty.", 401)
        try:
            yield self._client.get_repo(self.repository)
        except GithubException as error:
            said = error.data.get("message", "") if isinstance(error.data, dict) else ""
            answer = f"{error.status} {said}".strip(" .")
            raise ApiError(f"Could not {task}: GitHub answered {answer}.", error.status) from None
        except (OSError, HTTPException) as error:
            raise ApiError(f"Could not {task}: the request failed ({type(error).__name__}).") from None

    def pull(self, number: int) -> Pull:
        with self.trying("read the pull request") as repo:
            return Pull.model_validate(repo.get_pull(number).raw_data)

    def permission(self, login: str) -> str:
        """`author_association` is no permission. Here `maintain` reads as write, and `triage` as read."""
        try:
            with self.trying(f"check the access of `{login}`") as repo:
                return repo.get_collaborator_permission(login)
        except ApiError as error:
            if error.status == 404:
                return "none"
            raise

    def comments(self, number: int) -> list[Comment]:
        with self.trying("read the comments") as repo:
            found = repo.get_issue(number).get_comments()
            return [Comment.model_validate(each, from_attributes=True) for each in found if each.user]

    def keep_comment(self, number: int, marker: str, body: str, attempts: int = 3) -> None:
        """It is found again by its author, and by the marker that `body` starts with."""
        try:
            with self.trying("comment on the pull request") as repo:
                issue = repo.get_issue(number)
                marked = (comment for comment in issue.get_comments() if comment.body.startswith(marker))
                ours = next((c for c in marked if c.user and c.user.login == self._login), None)
                if ours is None:
                    issue.create_comment(body)
                elif ours.body != body:
                    ours.edit(body)
        except ApiError as error:
            if attempts == 1 or not error.may_pass:
                raise
            # A post that failed at the gateway may have landed, so every attempt looks first.
            self.keep_comment(number, marker, body, attempts - 1)

    def files(self, commit: str) -> Snapshot:
        with self.trying(f"list the files of {commit[:7]}") as repo:
            return self.snapshot(dict(_blobs(repo, commit, "")))

    def snapshot(self, blobs: Mapping[str, Blob]) -> Snapshot:
        """Each content is fetched once, when it is first read."""

        def fetch(path: str) -> bytes:
            if (sha := blobs[path].sha) not in self._contents:
                with self.trying(f"fetch `{path}`") as repo:
                    self._contents[sha] = base64.b64decode(repo.get_git_blob(sha).content)
            return self._contents[sha]

        return Snapshot(self.root, blobs, fetch)

    def parents(self, commit: str) -> list[str]:
        with self.trying(f"read the commit {commit[:7]}") as repo:
            return [parent.sha for parent in repo.get_git_commit(commit).parents]

    def merge_base(self, one: str, other: str) -> str:
        with self.trying("find where the branch left its base") as repo:
            return repo.compare(one, other).merge_base_commit.sha

    @cached_property
    def _login(self) -> str:
        """Whose token this is. `GET /user` refuses an installation's."""
        try:
            with self.trying("identify the token"):
                _, answer = self._client.requester.graphql_query("query { viewer { login } }", {})
        except ApiError:
            return "github-actions[bot]"
        return str(answer["data"]["viewer"]["login"])

    @cached_property
    def _client(self) -> Github:
        retry = GithubRetry(
            total=3,
            backoff_factor=0.25,
            allowed_methods={"GET", "PATCH"},
            status_forcelist=[429, 500, 502, 503, 504],
            raise_on_status=False,
            max_rate_limit_wait=_LONGEST_WAIT,
            retry_after_max=_LONGEST_WAIT,
        )
        # A job makes few requests, one at a time, so it needs no pauses between them.
        return Github(
            base_url=self.url,
            auth=Auth.Token(self.token),
            retry=retry,
            lazy=True,
            per_page=100,
            timeout=30,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )


def _blobs(repo: Repository, sha: str, folder: str) -> Iterator[tuple[str, Blob]]:
    listing = repo.get_git_tree(sha, recursive=True)
    # A file that a cut listing left out would look as if the base never had it.
    one_level = listing.truncated
    for entry in (repo.get_git_tree(sha) if one_level else listing).tree:
        if entry.type == "blob":
            yield folder + entry.path, Blob(entry.sha, entry.mode, entry.size)
        elif entry.type == "tree" and one_level:
            yield from _blobs(repo, entry.sha, f"{folder}{entry.path}/")
