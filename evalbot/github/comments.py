"""Comments that evalbot keeps: each is found again by its author and the marker that it starts with."""

from urllib.parse import quote

from evalbot.github.api import Api, ApiError
from evalbot.github.job import Job

_ATTEMPTS = 3


def post_report(job: Job, number: int, head_sha: str, markdown: str) -> None:
    """The config's one comment, unless a newer head has taken over. Raises ApiError."""
    if _has_moved_on(job.api, number, head_sha):
        job.runner.log("The pull request has a newer head, so the comment is left to that run.")
    else:
        keep_comment(job, number, job.inputs.config, markdown)


def keep_comment(job: Job, number: int, key: str, markdown: str) -> None:
    marker = f"<!-- evalbot: {quote(key)} -->"
    body = f"{marker}\n{job.runner.redact(markdown)}".strip()
    # A post that failed at the gateway may have landed, so every attempt looks first.
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _write(job.api, number, marker, body)
            return
        except ApiError as error:
            if attempt == _ATTEMPTS or not error.may_pass:
                raise


def _write(api: Api, number: int, marker: str, body: str) -> None:
    with api.trying("comment on the pull request") as repo:
        issue = repo.get_issue(number)
        marked = (comment for comment in issue.get_comments() if comment.body.startswith(marker))
        ours = next((c for c in marked if c.user and c.user.login == api.login), None)
        if ours is None:
            issue.create_comment(body)
        elif ours.body != body:
            ours.edit(body)


def _has_moved_on(api: Api, number: int, head_sha: str) -> bool:
    try:
        return api.pull(number).head.sha != head_sha
    except ApiError:
        return False
