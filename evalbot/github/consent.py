"""Acceptances and dismissals, read afresh from what people wrote.

Nothing that evalbot wrote is believed: every workflow in the repository comments under the same login.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

from evalbot.core.errors import InputError, listed
from evalbot.gate.consent import AuthorMay, Consent
from evalbot.gate.result.change import Change
from evalbot.github.api import WRITERS, ApiError
from evalbot.github.authors import is_author
from evalbot.github.base import PullFiles
from evalbot.github.commands import Command, parse_command
from evalbot.github.comments import edited_among, read_comments
from evalbot.github.events import Comment, Pull
from evalbot.github.job import Job

_NOUNS = {"accept": "acceptance", "dismiss": "dismissal"}
_MOST_EXPLAINED = 5


@dataclass(frozen=True)
class Decision:
    """One comment's `/evalbot accept` or `/evalbot dismiss`."""

    comment: Comment
    command: Command
    edited: bool

    @property
    def login(self) -> str:
        return self.comment.user.login


class CommentConsent(Consent):
    """What people have allowed in a pull request's comments. What cannot be read was not given."""

    def __init__(self, job: Job, pull: Pull) -> None:
        super().__init__()
        self._job = job
        self._pull = pull
        self._permission = cache(job.api.permission)
        self._is_author = cache(partial(is_author, job, pull))
        self._asked: set[str] = set()
        """The codes that the gate has looked up."""
        self._granted: set[str] = set()
        self._objections: dict[int, str] = {}
        """Why a comment does not count, by its id."""
        self._unreadable: str | None = None

    def acceptance(self, code: str, author_may: AuthorMay) -> str | None:
        decision = self._first_valid("accept", code, author_may)
        if decision is None:
            return None
        return decision.login

    def dismissal(self, code: str, author_may: AuthorMay) -> str | None:
        decision = self._first_valid("dismiss", code, author_may)
        if decision is None:
            return None
        return f"{decision.command.reason} (by `{decision.login}`)"

    def not_counted(self) -> list[str]:
        """A sentence on each recent acceptance or dismissal that the gate could not use, and why."""
        if not self._asked:
            return []
        sentences = []
        for decision in self._decisions:
            objection = self._explain(decision)
            if objection:
                noun = _NOUNS[decision.command.name]
                sentences.append(f"The {noun} by `{decision.login}` does not count, since {objection}")
        if self._unreadable:
            return [self._unreadable]
        return list(dict.fromkeys(sentences))[-_MOST_EXPLAINED:]

    def _explain(self, decision: Decision) -> str | None:
        codes = set(decision.command.codes)
        if not codes:
            return "it starts with no code. Copy the whole command from this report."
        if codes & self._asked - self._granted:
            return self._objections.get(decision.comment.id)
        # An old dismissal needs no remark, and nor does an old acceptance once a newer one was given.
        acceptances = [each for each in self._decisions if each.command.name == "accept"]
        if acceptances[-1:] == [decision] and not codes & self._asked:
            return f"{listed(sorted(codes))} is not a code of this run. A code changes with what it covers."
        return None

    def _first_valid(self, name: str, code: str, author_may: AuthorMay) -> Decision | None:
        self._asked.add(code)
        for decision in self._decisions:
            if decision.command.name != name or code not in decision.command.codes:
                continue
            objection = self._objection_to(decision, author_may)
            if objection is None:
                self._granted.add(code)
                return decision
            self._objections[decision.comment.id] = objection
        return None

    def _objection_to(self, decision: Decision, author_may: AuthorMay) -> str | None:
        """Ends the sentence "It does not count, since ...". None if it does count."""
        if decision.comment.user.type != "User":
            return "an app wrote it. A person with write access must post it."
        # Any writer or workflow can edit anyone's comment, so an edited one is no one's.
        if decision.edited:
            return "the comment was edited. Post the command again, in a new comment."
        if decision.command.name == "dismiss" and not decision.command.reason:
            return "it gives no reason. Post it again, with the reason after the code."
        try:
            return self._objection_to_person(decision.login, author_may)
        except ApiError as error:
            return f"evalbot could not tell who may give it. {error}"

    def _objection_to_person(self, login: str, author_may: AuthorMay) -> str | None:
        permission = self._permission(login)
        if permission not in WRITERS:
            return "they have no write access. Ask someone who has."
        may_as_author = author_may == "yes" or (author_may == "if admin" and permission == "admin")
        if may_as_author or not self._is_author(login):
            return None
        if login == self._pull.user.login:
            return "they opened this pull request. Ask another person with write access."
        return (
            "they asked the bot for one of its commits. Ask a person with write access who changed nothing."
        )

    @cached_property
    def _decisions(self) -> list[Decision]:
        api = self._job.api
        try:
            comments = read_comments(api, self._pull.number)
        except ApiError as error:
            self._unreadable = f"{error} So no acceptance or dismissal counts in this run."
            self._job.runner.warn(self._unreadable)
            return []
        commands = {}
        for comment in comments:
            command = parse_command(comment.body)
            if command and command.name in _NOUNS:
                commands[comment.id] = command
        deciding = [comment for comment in comments if comment.id in commands]
        edited = edited_among(api, deciding)
        return [Decision(comment, commands[comment.id], comment.id in edited) for comment in deciding]


class QueueConsent(CommentConsent):
    """In the merge queue, what was allowed on the entry's pull request."""

    def acceptance_of(self, changes: Sequence[Change], author_may: AuthorMay) -> str | None:
        accepted_by = super().acceptance_of(changes, author_may)
        if accepted_by:
            return accepted_by
        # The entries ahead may have made some of the same changes, which leaves fewer, under another code.
        with suppress(ApiError, InputError):
            proposed = PullFiles(self._job, self._pull).moved_goalposts().changes
            if all(change in proposed for change in changes):
                return super().acceptance_of(proposed, author_may)
        return None
