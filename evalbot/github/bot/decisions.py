"""`accept` and `dismiss`. The bot stores nothing: the check reads the person's own comment."""

from contextlib import suppress

from evalbot.core.errors import InputError, listed
from evalbot.github.bot.context import Context, Reply

_KEEP_IT = "Editing or deleting your comment withdraws it from later runs."


def accept(context: Context) -> Reply:
    if not (codes := context.command.codes):
        fix = "Copy the whole `/evalbot accept CODE` line from the report."
        raise InputError("That is no code.", fix=fix)
    if context.comment.user.login == context.pull.user.login:
        _require_that_the_author_may_accept(context)
    counts = f"Your acceptance counts while the check's report gives {listed(codes)}."
    return Reply(f"{counts} {_KEEP_IT} {context.rerun_check()}")


def dismiss(context: Context) -> Reply:
    codes, reason = context.command.codes, context.command.reason
    if not codes or not reason:
        fix = "Write `/evalbot dismiss CODE REASON`, with the code that the report gives beside the failure."
        raise InputError("A dismissal takes a code and a reason.", fix=fix)
    counts = f"Your dismissal of {listed(codes)} holds while that judge meets that same trace."
    if context.comment.user.login == context.pull.user.login:
        counts += " A FATAL takes a second person, unless the base sets `self_accept`."
    return Reply(f"{counts} {_KEEP_IT} {context.rerun_check()}")


def _require_that_the_author_may_accept(context: Context) -> None:
    """Only to answer at once: it is the check that decides whose acceptance counts."""
    with suppress(InputError):
        if context.project(context.job.api.files(context.pull.base.sha)).config.self_accept:
            return
    if context.job.api.permission(context.comment.user.login) == "admin":
        with suppress(InputError):
            moved = context.moved_goalposts().changes
            if {change.kind for change in moved} in ({"self_accept_enabled"}, {"base_unreadable"}):
                return
    fix = (
        "Ask another person with write access. If you work alone, turn `self_accept` on in a pull request "
        "that moves no other goalpost: an admin may accept that one for themselves."
    )
    raise InputError("An author cannot accept their own change.", fix=fix)
