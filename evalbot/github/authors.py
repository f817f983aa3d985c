"""Who counts as a pull request's author, and so cannot be the second person who accepts it."""

import re

from evalbot.github.events import Pull
from evalbot.github.job import Job

_REQUEST_LINE = re.compile(r"^Asked for by (?P<login>\S+) in #\d+\.$", re.MULTILINE)


def request_line(login: str, pull: Pull) -> str:
    """The line in the bot's commit message that makes `login` an author of the change."""
    return f"Asked for by {login} in #{pull.number}."


def is_author(job: Job, pull: Pull, login: str) -> bool:
    """Whether `login` opened the pull request, or asked the bot for one of its commits. Raises ApiError.

    It reads the commits, since a person can delete the comment in which they asked.
    """
    if login == pull.user.login:
        return True
    for message in job.revisions.messages(pull.base.sha, pull.head.sha):
        if login in _REQUEST_LINE.findall(message):
            return True
    return False
