"""Acceptances and dismissals, read afresh from what people wrote.

Nothing that evalbot wrote is believed: every workflow in the repository comments under the same login.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from evalbot.core.errors import InputError
from evalbot.gate.consent import AuthorMay, Consent
from evalbot.gate.result import Change
from evalbot.github.api import Api, ApiError
from evalbot.github.commands import Command
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.github.pull_files import PullFiles
from evalbot.pipeline.base import moved_goalposts


def permission(api: Api, login: str) -> str:
    """`author_association` is no permission. Here `maintain` reads as write, and `triage` as read."""
    try:
        with api.trying(f"check the access of `{login}`") as repo:
            return repo.get_collaborator_permission(login)
    except ApiError as error:
        if error.status == 404:
            return "none"
        raise


def can_write(api: Api, login: str) -> bool:
    return permission(api, login) in ("admin", "write")


class CommentConsent(Consent):
    """What cannot be read from GitHub was not given."""

    def __init__(self, job: Job, pull: Pull) -> None:
        self._job, self._pull = job, pull
        self._permissions: dict[str, str] = {}

    def acceptance(self, code: str, author_may: AuthorMay) -> str | None:
        given = self._first("accept", lambda command: code in command.codes, author_may)
        return given and given[0]

    def dismissal(self, code: str, author_may: AuthorMay) -> str | None:
        given = self._first(
            "dismiss", lambda command: code in command.codes and bool(command.reason), author_may
        )
        return given and f"{given[1].reason} (by `{given[0]}`)"

    def may_give(self, login: str, author_may: AuthorMay) -> bool:
        if login not in self._permissions:
            try:
                self._permissions[login] = permission(self._job.api, login)
            except ApiError as error:
                self._permissions[login] = "none"
                self._job.runner.warn(f"{error} No acceptance or dismissal of theirs counts in this run.")
        if login != self._pull.user.login or author_may == "yes":
            return self._permissions[login] in ("admin", "write")
        return author_may == "if admin" and self._permissions[login] == "admin"

    def _first(
        self, name: str, fits: Callable[[Command], bool], author_may: AuthorMay
    ) -> tuple[str, Command] | None:
        named = (given for given in self._commands if given[1].name == name and fits(given[1]))
        return next((given for given in named if self.may_give(given[0], author_may)), None)

    @cached_property
    def _commands(self) -> list[tuple[str, Command]]:
        """Any writer or workflow can edit anyone's comment, so an edited one is no one's."""
        try:
            with self._job.api.trying("read the comments") as repo:
                return [
                    (comment.user.login, command)
                    for comment in repo.get_issue(self._pull.number).get_comments()
                    if (command := Command.parse(comment.body))
                    and comment.created_at == comment.updated_at
                    and comment.user
                    and comment.user.type == "User"
                ]
        except ApiError as error:
            self._job.runner.warn(f"{error} No acceptance or dismissal counts in this run.")
            return []


class QueueConsent(CommentConsent):
    """In the merge queue, what was accepted on the entry's pull request."""

    def acceptance_of(self, changes: Sequence[Change], author_may: AuthorMay) -> str | None:
        if exact := super().acceptance_of(changes, author_may):
            return exact
        # The entries ahead may have made some of the same changes, which leaves fewer, under another code.
        with suppress(ApiError, InputError):
            files = PullFiles(self._job, self._pull)
            proposed = moved_goalposts(files.project(), files.base()).changes
            if all(change in proposed for change in changes):
                return super().acceptance_of(proposed, author_may)
        return None
