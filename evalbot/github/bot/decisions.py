"""`accept` and `dismiss`. The bot stores nothing: the check reads the person's own comment."""

from contextlib import suppress

from evalbot.core.errors import InputError, listed
from evalbot.github.api import ApiError
from evalbot.github.authors import is_author
from evalbot.github.bot.context import Context, Reply
from evalbot.github.bot.rerun import rerun_check
from evalbot.report.escaping import prose

_HOW_TO_WITHDRAW = "To withdraw it, edit or delete your comment."


def accept(context: Context) -> Reply:
    codes = context.command.codes
    if not codes:
        fix = "Copy the whole `/evalbot accept CODE` line from the report."
        raise InputError("The command has no code.", fix=fix)
    if _is_from_an_author(context) and not _author_may_accept(context):
        raise _second_person_needed(context)
    counts = f"Your acceptance counts for as long as the check's report gives {listed(codes)}."
    return Reply(f"{counts} {_HOW_TO_WITHDRAW} {_check_again(context, 'acceptance')}")


def dismiss(context: Context) -> Reply:
    command = context.command
    if not command.codes or not command.reason:
        fix = "Write `/evalbot dismiss CODE REASON`, with the code that the report gives beside the failure."
        raise InputError("A dismissal takes a code and a reason.", fix=fix)
    counts = f"Your dismissal counts for as long as the check's report gives {listed(command.codes)}."
    if _is_from_an_author(context):
        counts += " For a FATAL failure it takes a second person, unless the base sets `self_accept`."
    return Reply(f"{counts} {_HOW_TO_WITHDRAW} {_check_again(context, 'dismissal')}")


def _check_again(context: Context, noun: str) -> str:
    """Runs the check again, and returns what to say about that."""
    rerun = rerun_check(context)
    # A fork's run cannot comment, and a re-run that the bot starts may not start the relay.
    if context.pull.from_fork and rerun.started:
        title = prose(f"The check was run again after the {noun} by `{context.login}`")
        link = f"[The run]({context.job.run_url(rerun.started[0])})"
        notice = f"### {title}\n\nIts result is in this pull request's checks. {link} has the full report."
        with suppress(ApiError):
            context.job.comment(context.pull.number, context.job.inputs.config, notice, create=False)
    return rerun.markdown


def _is_from_an_author(context: Context) -> bool:
    return is_author(context.job, context.pull, context.login)


def _author_may_accept(context: Context) -> bool:
    """Whether an author's acceptance can count. It only serves a quick answer: the check decides."""
    with suppress(InputError):
        base = context.project(context.job.revisions.files(context.pull.base.sha))
        if base.config.self_accept:
            return True
    if context.job.api.permission(context.login) != "admin":
        return False
    try:
        kinds = {change.kind for change in context.moved_goalposts().changes}
    except InputError:
        return False
    return kinds in ({"self_accept_enabled"}, {"base_unreadable"})


def _second_person_needed(context: Context) -> InputError:
    if context.login != context.pull.user.login:
        cause = "You asked the bot for a commit here, so you are an author too, and cannot accept."
        return InputError(cause, fix="Ask a person with write access who changed nothing here.")
    fix = (
        "Ask another person with write access. If you work alone, turn `self_accept` on in a pull request "
        "that moves no other goalpost: an admin may accept that one for themselves."
    )
    return InputError("An author cannot accept their own change.", fix=fix)
