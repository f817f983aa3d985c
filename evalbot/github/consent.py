"""Acceptances and dismissals, read afresh from what people wrote.

Nothing that evalbot wrote is believed: every workflow in the repository comments under the same login.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from evalbot.github.api import Api, ApiError
from evalbot.github.commands import Command
from evalbot.github.events import Pull
from evalbot.github.job import Job


@dataclass(frozen=True)
class _Order:
    command: Command
    login: str
    given_at: datetime


def can_write(api: Api, login: str) -> bool:
    """`author_association` is no permission. Here `maintain` reads as write, and `triage` as read."""
    try:
        with api.trying(f"check the access of `{login}`") as repo:
            return repo.get_collaborator_permission(login) in ("admin", "write")
    except ApiError as error:
        if error.status == 404:
            return False
        raise


class Consent:
    """What cannot be read from GitHub was not given."""

    def __init__(self, job: Job, pull: Pull) -> None:
        self._job, self._pull = job, pull
        self._writers: dict[str, bool] = {}

    def acceptance(self, code: str, self_accept: bool) -> str | None:
        try:
            for order in self._orders("accept"):
                independent = self_accept or order.login != self._pull.user.login
                if order.command.split(1)[0].lower() == code and independent and self._is_writer(order.login):
                    return order.login
        except ApiError as error:
            self._job.runner.warn(f"{error} No acceptance counts in this run.")
        return None

    def dismissals(self) -> dict[str, str]:
        dismissed = {}
        try:
            orders = [order for order in self._orders("dismiss") if self._is_writer(order.login)]
            heads = self._heads_back_to(orders[0].given_at) if orders else []
        except ApiError as error:
            self._job.runner.warn(f"{error} No dismissal counts in this run. They need `actions: read`.")
            return {}
        for order in orders:
            id, reason = order.command.split(1)
            made_for = next((sha for since, sha in heads if since < order.given_at), None)
            if reason and made_for == self._pull.head.sha:
                dismissed[id] = f"{reason} (by `{order.login}`)"
        return dismissed

    def _orders(self, name: str) -> Iterator[_Order]:
        """Oldest first. Any writer or workflow can edit anyone's comment, so an edited one is no one's."""
        with self._job.api.trying("read the comments") as repo:
            for comment in repo.get_issue(self._pull.number).get_comments():
                command = Command.parse(comment.body)
                unedited = comment.created_at == comment.updated_at
                by_a_person = comment.user and comment.user.type == "User"
                if command and command.name == name and unedited and by_a_person:
                    yield _Order(command, comment.user.login, comment.created_at)

    def _heads_back_to(self, moment: datetime) -> list[tuple[datetime, str]]:
        """Since when each commit was the head, newest first.

        An author chooses a commit's dates, but it is GitHub that stamps the run which a push starts.
        """
        heads, head = [], self._pull.head
        with self._job.api.trying("list the branch's workflow runs") as repo:
            # PyGithub takes a branch's name too, though its annotation says otherwise.
            for run in repo.get_workflow_runs(branch=head.ref, event="pull_request"):  # type: ignore[arg-type]
                if run.head_repository and run.head_repository.full_name == head.repository:
                    heads.append((run.created_at, run.head_sha))
                    if run.created_at < moment:
                        break
        return heads

    def _is_writer(self, login: str) -> bool:
        if login not in self._writers:
            self._writers[login] = can_write(self._job.api, login)
        return self._writers[login]
