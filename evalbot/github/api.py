"""The connection to GitHub's API, with retries that never post twice, and one error for all that fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPException
from typing import Any

from github import Auth, Github, GithubException, GithubRetry
from github.Repository import Repository
from pydantic import ValidationError

from evalbot.files.tree import Unreachable
from evalbot.github.events import Pull

WRITERS = ("admin", "write")
_LONGEST_WAIT_SECONDS = 60


class ApiError(Unreachable):
    """A request failed. `status` is None where GitHub gave no answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_temporary(self) -> bool:
        """Whether the same request could succeed later. It may even have taken effect."""
        return self.status is None or self.status >= 500


@dataclass
class Api:
    """One repository on GitHub, seen with one token."""

    url: str
    repository: str
    token: str = field(repr=False)

    @contextmanager
    def trying(self, task: str) -> Iterator[Repository]:
        """Gives the repository, and turns any failure into an ApiError that starts "Could not TASK".

        PyGithub's objects fetch lazily, so read them inside the block too.
        """
        if not self.token:
            raise ApiError(f"Could not {task}: the input `github-token` is empty.", 401)
        try:
            yield self._client.get_repo(self.repository)
        except GithubException as error:
            raise ApiError(f"Could not {task}: GitHub answered {_answer_in(error)}.", error.status) from None
        except (OSError, HTTPException) as error:
            raise ApiError(f"Could not {task}: the request failed ({type(error).__name__}).") from None

    def query(self, task: str, graphql: str, **variables: object) -> dict[str, Any]:
        """The `data` that a GraphQL query returns."""
        with self.trying(task):
            _, answer = self._client.requester.graphql_query(graphql, variables)
        return dict(answer["data"])

    def pull(self, number: int) -> Pull:
        """The pull request as it is now. An event's payload shows it as it was."""
        with self.trying("read the pull request") as repo:
            answer = repo.get_pull(number).raw_data
        try:
            return Pull.model_validate(answer)
        except ValidationError:
            raise ApiError("Could not read the pull request: the answer is not GitHub's.") from None

    def permission(self, login: str) -> str:
        """A person's access: `admin`, `write`, `read` or `none`.

        GitHub reports the role `maintain` as write, and `triage` as read.
        """
        try:
            with self.trying(f"check the access of `{login}`") as repo:
                return repo.get_collaborator_permission(login)
        except ApiError as error:
            if error.status == 404:
                return "none"
            raise

    @cached_property
    def login(self) -> str:
        """The account that the token belongs to. REST's `GET /user` refuses to tell this to an App."""
        try:
            answer = self.query("identify the token", "query { viewer { login } }")
        except ApiError:
            return "github-actions[bot]"
        return str(answer["viewer"]["login"])

    @cached_property
    def _client(self) -> Github:
        retry = GithubRetry(
            total=3,
            backoff_factor=0.25,
            allowed_methods={"GET", "PATCH"},
            status_forcelist=[429, 500, 502, 503, 504],
            raise_on_status=False,
            max_rate_limit_wait=_LONGEST_WAIT_SECONDS,
            retry_after_max=_LONGEST_WAIT_SECONDS,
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


def _answer_in(error: GithubException) -> str:
    """GitHub's status and message, as in "403 Resource not accessible by integration"."""
    if not isinstance(error.data, dict):
        return str(error.status)
    return f"{error.status} {error.data.get('message', '')}".strip(" .")
