"""The gate for each event: a pull request, an entry of the merge queue, or a branch on its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from evalbot.core.vocabulary import EXIT_CODES
from evalbot.gate.collected import BaseBranches
from evalbot.github.api import ApiError
from evalbot.github.base import base_at, base_of_checkout
from evalbot.github.bot_workflow import is_bot_installed
from evalbot.github.checkout import gate_checkout
from evalbot.github.consent import CommentConsent, QueueConsent
from evalbot.github.events import MergeGroup, Pull, PushEvent
from evalbot.github.job import Answer, Job
from evalbot.github.results import publish
from evalbot.pipeline.request import GateRequest

_LEFT_THE_QUEUE = (
    "**This pull request did not pass in the merge queue.** There it is checked together with the newest "
    "base and the entries ahead of it. Merge the base into your branch to see the same result here, or "
    "deal with the report below and add the pull request to the queue again."
)
_PASSED_IN_THE_QUEUE = "An earlier attempt did not pass in the merge queue. [The latest one]({url}) did."


def gate_pull_request(job: Job) -> int:
    """Compares the pull request with its base, and keeps one comment on it."""
    pull = job.event(Pull, "pull_request")
    should_comment = True
    try:
        should_comment = job.inputs.comment
        request = GateRequest(
            base=base_of_checkout(job, pull),
            base_branches=_base_branches(job, pull),
            consent=CommentConsent(job, pull),
            verify=job.inputs.verify,
        )
        answer = _gate(job, request, pull)
    except Exception as error:  # Whatever it is, an earlier green comment must not stay.
        answer = job.fail(error)
    if should_comment:
        with _warning_if_comment_fails(job, pull):
            job.post_report(pull.number, pull.head.sha, answer.markdown)
    return answer.exit_code


def gate_merge_group(job: Job) -> int:
    """Compares the entry with the one ahead. If it does not pass, its pull request is told why."""
    group = job.event(MergeGroup, "merge_group")
    pull = _queued_pull(job, group)
    # The pull request's own check has verified its record, and noise must not eject it from the queue.
    request = GateRequest(base=base_at(job, group.base_sha), verify="none", compares_unlabelled=False)
    if pull is None:
        return _gate(job, request).exit_code
    try:
        answer = _gate(job, replace(request, consent=QueueConsent(job, pull)))
    except Exception as error:  # Whatever it is, the author needs to know why the entry left the queue.
        answer = job.fail(error)
    if job.inputs.comment:
        with _warning_if_comment_fails(job, pull):
            _tell_queued_pull(job, pull, answer)
    return answer.exit_code


def gate_branch(job: Job) -> int:
    """Gates a commit with no base. Nothing is inherited, so a stale or over-budget main fails here."""
    request = GateRequest(verify=job.inputs.verify)
    if job.event_name == "push":
        push = job.event(PushEvent)
        request = replace(request, previous=base_at(job, push.before))
        if push.creates_branch and request.verify == "changed":
            request = replace(request, verify="all")
    return _gate(job, request).exit_code


def _gate(job: Job, request: GateRequest, pull: Pull | None = None) -> Answer:
    result = gate_checkout(job, request)
    if result.status != "pass" and isinstance(request.consent, CommentConsent):
        result.not_counted = request.consent.not_counted() or None
    markdown = publish(job, result, pull, bot_installed=is_bot_installed(job, request.base))
    return Answer(EXIT_CODES[result.status], markdown)


def _base_branches(job: Job, pull: Pull) -> BaseBranches | None:
    """The base branch in the event, beside today's. A re-run repeats its event, however old that is."""
    try:
        current = job.api.pull(pull.number)
    except ApiError:
        # A first attempt's event is fresh, and a later change of base starts a run of its own.
        if job.attempt == 1:
            return None
        raise
    return BaseBranches(compared=pull.base.ref, current=current.base.ref)


def _queued_pull(job: Job, group: MergeGroup) -> Pull | None:
    if group.pull_number is None:
        return None
    try:
        return job.api.pull(group.pull_number)
    except ApiError as error:
        job.runner.warn(f"{error} So no acceptance or dismissal counts in this run.")
        return None


def _tell_queued_pull(job: Job, pull: Pull, answer: Answer) -> None:
    """The queue has a comment of its own, since the pull request's own check is still green."""
    key = f"{job.inputs.config}/queue"
    if answer.exit_code == EXIT_CODES["pass"]:
        job.comment(pull.number, key, _PASSED_IN_THE_QUEUE.format(url=job.run_url()), create=False)
    else:
        job.comment(pull.number, key, f"{_LEFT_THE_QUEUE}\n\n{answer.markdown}")


@contextmanager
def _warning_if_comment_fails(job: Job, pull: Pull) -> Iterator[None]:
    """The exit code is the gate's, whatever becomes of the comment."""
    try:
        yield
    except ApiError as error:
        if error.is_temporary:
            cause = str(error)
        elif pull.from_fork and job.event_name == "pull_request":
            cause = f"{error} A fork's token is read-only."
        else:
            cause = f"{error} The job needs `pull-requests: write`."
        job.runner.warn(f"{cause} The report is in the job summary.")
    except Exception as error:  # Such as a proxy's page in place of GitHub's answer.
        job.runner.warn(f"Could not comment ({type(error).__name__}). The report is in the job summary.")
