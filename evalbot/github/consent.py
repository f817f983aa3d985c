"""Acceptances and dismissals, read afresh from what people wrote.

Nothing that evalbot wrote is believed: every workflow in the repository comments under the same login.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from evalbot.core.errors import InputError
from evalbot.gate.consent import AuthorMay, Consent
from evalbot.gate.result import Change
from evalbot.github.api import WRITERS, ApiError
from evalbot.github.base import PullFiles
from evalbot.github.events import Command, Pull
from evalbot.github.job import Job


class CommentConsent(Consent):
    """What cannot be read from GitHub was not given."""

    def __init__(self, job: Job, pull: Pull) -> None:
        self._job, self._pull = job, pull
        self._permissions: dict[str, str] = {}

    def acceptance(self, code: str, author_may: AuthorMay) -> str | None:
        return next((login for login, _ in self._given("accept", code, author_may)), None)

    def dismissal(self, code: str, author_may: AuthorMay) -> str | None:
        given = self._given("dismiss", code, author_may)
        return next((f"{command.reason} (by `{login}`)" for login, command in given if command.reason), None)

    def _given(self, name: str, code: str, author_may: AuthorMay) -> Iterator[tuple[str, Command]]:
        for login, command in self._commands:
            if command.name == name and code in command.codes and self._may_give(login, author_may):
                yield login, command

    def _may_give(self, login: str, author_may: AuthorMay) -> bool:
        if login not in self._permissions:
            try:
                self._permissions[login] = self._job.api.permission(login)
            except ApiError as error:
                self._permissions[login] = "none"
                self._job.runner.warn(f"{error} No acceptance or dismissal of theirs counts in this run.")
        if login != self._pull.user.login or author_may == "yes":
            return self._permissions[login] in WRITERS
        return author_may == "if admin" and self._permissions[login] == "admin"

    @cached_property
    def _commands(self) -> list[tuple[str, Command]]:
        """Any writer or workflow can edit anyone's comment, so an edited one is no one's."""
        try:
            comments = self._job.api.comments(self._pull.number)
        except ApiError as error:
            self._job.runner.warn(f"{error} No acceptance or dismissal counts in this run.")
            return []
        return [(c.user.login, c.command) for c in comments if c.command and c.created_at == c.updated_at]


class QueueConsent(CommentConsent):
    """In the merge queue, what was accepted on the entry's pull request."""

    def acceptance_of(self, changes: Sequence[Change], author_may: AuthorMay) -> str | None:
        if exact := super().acceptance_of(changes, author_may):
            return exact
        # The entries ahead may have made some of the same changes, which leaves fewer, under another code.
        with suppress(ApiError, InputError):
            proposed = PullFiles(self._job, self._pull).moved_goalposts().changes
            if all(change in proposed for change in changes):
                return super().acceptance_of(proposed, author_may)
        return None
