"""What every command works on: one pull request, at the head that it had when the bot read it."""

from dataclasses import dataclass

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Status
from evalbot.github.base import PullFiles
from evalbot.github.commands import Command
from evalbot.github.events import Comment
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.report.destination import Destination

MAX_CALLS = 500


@dataclass(frozen=True)
class Reply:
    markdown: str
    status: Status = "pass"


@dataclass
class Context(PullFiles):
    comment: Comment
    command: Command

    @property
    def head(self) -> str:
        """The head's short SHA."""
        return self.pull.head.sha[:7]

    @property
    def login(self) -> str:
        """Who gave the command."""
        return self.comment.user.login

    @property
    def destination(self) -> Destination:
        return self.job.destination(self.pull, bot_installed=True)

    def require_pushable(self, by_hand: str) -> None:
        """Refuses a branch that the bot may not commit to. `by_hand` says what the person can do instead."""
        if self.pull.from_fork:
            raise InputError("The bot cannot push to a fork.", fix=by_hand)
        if self.pull.head.ref == self.pull.head.default_branch:
            raise InputError("The bot never pushes to the default branch.", fix=by_hand)

    def caller_for_a_commit(self, by_hand: str, max_calls: int = MAX_CALLS) -> ModelCaller:
        """What calls the models. It refuses first, so that no call is spent on what cannot be committed."""
        self.require_pushable(by_hand)
        caller = self.job.inputs.caller(max_calls)
        if caller is None:
            cause = "The bot's workflow gives it no model key, in `api-key` or `anthropic-api-key`."
            raise InputError(cause, fix=by_hand)
        return caller


def misused(usage: str) -> InputError:
    """The error for a command whose arguments do not fit `usage`."""
    return InputError("The command is incomplete.", fix=f"Write `/evalbot {usage}` on one line.")
