"""The connection to GitHub, with retries that never post twice, and one error for all that goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from http.client import HTTPException

from github import Auth, Github, GithubException, GithubRetry
from github.Repository import Repository

from evalbot.files.tree import Unreachable
from evalbot.github.events import Pull

_LONGEST_WAIT = 60


class ApiError(Unreachable):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def may_pass(self) -> bool:
        """Whether the same request could succeed, or may even have."""
        return self.status is None or self.status >= 500


class Api:
    def __init__(self, url: str, repository: str, token: str) -> None:
        self.url, self.repository, self.token = url.rstrip("/"), repository, token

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

    @cached_property
    def login(self) -> str:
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
