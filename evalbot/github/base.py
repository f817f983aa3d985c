"""Which commit a change is compared with. Local git is asked first, then GitHub."""

from functools import partial
from typing import NoReturn

from evalbot.files import git
from evalbot.files.tree import Snapshot, Unreachable
from evalbot.github.checkout import checked_out_commit, sharing_files
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.github.snapshots import fetch_merge_base, fetch_parents, fetch_snapshot
from evalbot.pipeline.base import BaseSource


def base_of_pull(job: Job, pull: Pull) -> BaseSource:
    try:
        return base_at(job, _base_commit(job, pull))
    except Unreachable as error:
        return BaseSource(pull.base.ref, partial(_fail, error))


def base_at(job: Job, commit: str) -> BaseSource:
    def open_files() -> Snapshot:
        try:
            files = git.snapshot_at(job.workspace.root, commit)
        except Unreachable:
            files = fetch_snapshot(job.api, job.workspace.root, commit)
        return sharing_files(files, job.workspace)

    return BaseSource(commit, open_files)


def _base_commit(job: Job, pull: Pull) -> str:
    """The payload's `base.sha` can lag, and then what landed since would look like the author's change."""
    root, commit = job.workspace.root, checked_out_commit(job.workspace) or job.sha
    if commit == pull.head.sha:
        try:
            return git.merge_base(root, pull.base.sha, commit)
        except Unreachable:
            return fetch_merge_base(job.api, pull.base.sha, commit)
    try:
        parents = git.parents(root, commit)
    except Unreachable:
        parents = fetch_parents(job.api, commit)
    if parents[1:] != [pull.head.sha]:
        raise Unreachable(
            f"The checkout, {commit[:7]}, is neither this pull request's head nor its test merge. "
            "Leave `ref` out of the checkout step."
        )
    return parents[0]


def _fail(error: Unreachable) -> NoReturn:
    raise error
