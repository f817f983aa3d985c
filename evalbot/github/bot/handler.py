"""On `issue_comment`: checks who asks, runs the command, and replies."""

from collections.abc import Callable
from contextlib import suppress

from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import EXIT_CODES
from evalbot.github.api import WRITERS, ApiError
from evalbot.github.bot.context import Context, Reply
from evalbot.github.bot.decisions import accept, dismiss
from evalbot.github.bot.explain import explain
from evalbot.github.bot.fix import apply, fix
from evalbot.github.bot.judging import record, run
from evalbot.github.bot.label import label
from evalbot.github.commands import Command
from evalbot.github.events import CommentEvent
from evalbot.github.job import Answer, Job

_HELP = """\
| Comment | What it does |
|:--|:--|
| `/evalbot run` | Judge and verify this head with the repository's key, and run the check again. |
| `/evalbot record` | Get the verdicts that the record lacks, verify the changed ones, and commit it. |
| `/evalbot label ID pass\\|fail REASON` | The judge was right: commit the new label and the reason. |
| `/evalbot fix JUDGE` | Propose an edit to the rubric, measured on `test`. It commits nothing. |
| `/evalbot apply ...` | Commit that proposal with its record. `fix` gives the whole line. |
| `/evalbot explain ID` | Show a golden trace, its label, and each judge's verdict and reasoning. |
| `/evalbot accept CODE` | Accept the moved goalposts, regression or missing evidence that CODE identifies. |
| `/evalbot dismiss CODE REASON` | Clear one judge's false alarm on one of the product's traces. |
| `/evalbot help` | Show this table. |

A command is the first line of a new comment, by a person with write access.
"""

_COMMANDS: dict[str, Callable[[Context], Reply]] = {
    "run": run,
    "record": record,
    "label": label,
    "fix": fix,
    "apply": apply,
    "explain": explain,
    "accept": accept,
    "dismiss": dismiss,
    "help": lambda context: Reply(_HELP),
}


def answer_comment(job: Job) -> int:
    """Carries out the command in a new comment, if it has one. Returns the exit code."""
    event = job.event(CommentEvent)
    command = event.comment.command
    if event.action != "created" or event.pull_request is None or command is None:
        job.runner.log("Nothing to do: this is no new `/evalbot` command by a person on a pull request.")
        return 0
    try:
        reply = _obey(job, event, command)
        job.runner.summarize(reply.markdown)
        answer = Answer(EXIT_CODES[reply.status], reply.markdown)
    except Exception as error:  # Whatever it is, the person who asked is waiting for an answer.
        answer = job.fail(error, "The command was not carried out")
        _react(job, event, "confused")
    job.comment(event.number, f"{job.inputs.config}/reply/{event.comment.id}", answer.markdown)
    return answer.exit_code


def _obey(job: Job, event: CommentEvent, command: Command) -> Reply:
    login = event.comment.user.login
    if job.api.permission(login) not in WRITERS:
        advice = "Ask a maintainer, or run evalbot on your own machine."
        raise InputError(f"Commands need write access, which `{login}` lacks.", fix=advice)
    if command.name not in _COMMANDS:
        raise InputError(f"There is no command `{command.name[:40]}`.", fix=suggest(command.name, _COMMANDS))
    _react(job, event, "eyes")
    pull = job.api.pull(event.number)
    if pull.state != "open" and command.name not in ("help", "explain"):
        raise InputError("This pull request is closed.", fix="Reopen it first.")
    return _COMMANDS[command.name](Context(job, pull, event.comment, command))


def _react(job: Job, event: CommentEvent, reaction: str) -> None:
    """Puts an emoji on the command's comment. The command goes on without it."""
    with suppress(ApiError), job.api.trying("react") as repo:
        repo.get_issue(event.number).get_comment(event.comment.id).create_reaction(reaction)
