"""Finds the commit that a pull request is compared with, and reads it in as few requests as will do."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NoReturn, TypeVar

from evalbot.core.errors import InputError
from evalbot.files.git import LocalGit, Revisions, checked_out
from evalbot.files.tree import Folder, Snapshot, Unreachable
from evalbot.gate.result.change import Goalposts
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.github.revisions import LFS_POINTER_START, blob_sha
from evalbot.pipeline.base import BaseSource, moved_goalposts
from evalbot.pipeline.base_quote import with_base_quote
from evalbot.pipeline.project import Project

Found = TypeVar("Found")


@dataclass
class PullFiles:
    """A pull request's files, read through the API as data: none of its code runs."""

    job: Job
    pull: Pull

    @cached_property
    def files(self) -> Snapshot:
        return self.job.revisions.files(self.pull.head.sha)

    def project(self, files: Snapshot | None = None) -> Project:
        """The project in `files`, by default the head's. Each call sees what was written to them since."""
        project = Project.load(files or self.files, self.job.inputs.config, run_python=False)
        return with_base_quote(project, self.base_tip)

    @cached_property
    def base_tip(self) -> BaseSource:
        """The base branch as it is now, which may show less text than it did when the head left it."""
        return BaseSource(self.pull.base.ref, partial(self.job.revisions.files, self.pull.base.sha))

    def base(self) -> BaseSource:
        """The commit where the head left its base. The head is not merged with the base here."""

        def open_files() -> Snapshot:
            revisions = self.job.revisions
            return revisions.files(revisions.merge_base(self.pull.base.sha, self.pull.head.sha))

        return BaseSource(self.pull.base.ref, open_files)

    def moved_goalposts(self) -> Goalposts:
        """The goalposts that the pull request moves. It calls no model, and looks up no acceptance."""
        return moved_goalposts(self.base(), self.project())


def base_of_checkout(job: Job, pull: Pull) -> BaseSource:
    """The base of the checked-out pull request. If it cannot be found, opening it says why."""
    try:
        return base_at(job, base_commit(job, pull))
    except Unreachable as error:
        return BaseSource(pull.base.ref, partial(_raise, error))


def base_commit(job: Job, pull: Pull) -> str:
    """The test merge's first parent, or the merge base if the head is checked out. Raises Unreachable.

    The payload's `base.sha` can lag, and then what landed since would look like the author's change.
    """
    commit = checked_out_commit(job)
    if commit == pull.head.sha:
        return _ask(job, lambda revisions: revisions.merge_base(pull.base.sha, commit))
    parents = _ask(job, lambda revisions: revisions.parents(commit))
    if parents[1:] != [pull.head.sha]:
        raise Unreachable(
            f"The checkout, {commit[:7]}, is neither this pull request's head nor its test merge. "
            "Leave `ref` out of the checkout step."
        )
    base = parents[0]
    # Just after a pull request gets another base branch, GitHub may still hand out the old test merge.
    if base != pull.base.sha and job.revisions.merge_base(pull.base.ref, base) != base:
        raise Unreachable(
            f"GitHub's test merge is built on {base[:7]}, which is not on `{pull.base.ref}`. "
            "Push to the pull request for a new one. An empty commit will do."
        )
    return base


def base_at(job: Job, commit: str) -> BaseSource:
    return BaseSource(commit, partial(files_at, job, commit))


def files_at(job: Job, commit: str) -> Snapshot:
    """A commit's or a tag's files. One that the checkout has too is read from there."""
    files = _ask(job, lambda revisions: revisions.files(commit))
    return replace(files, fetch=partial(_read, files, job.workspace))


def checked_out_commit(job: Job) -> str:
    """The commit in the workspace. It is the event's, unless the checkout step named another."""
    checkout = checked_out(job.workspace.root)
    if checkout is None or checkout.commit is None:
        return job.sha
    return checkout.commit


def _ask(job: Job, question: Callable[[Revisions], Found]) -> Found:
    """Asks the local git, and GitHub if that has no answer."""
    with suppress(Unreachable):
        return question(LocalGit(job.workspace.root))
    return question(job.revisions)


def _read(files: Snapshot, workspace: Folder, path: str) -> bytes:
    content = _checked_out_content(workspace, path)
    if content is not None:
        for stored in _stored_forms(content):
            if blob_sha(stored) == files.blobs[path].sha:
                return content
    return files.fetch(path)


def _checked_out_content(workspace: Folder, path: str) -> bytes | None:
    """A file's content, or a link's target, which is what git stores for it."""
    file = workspace.root / path
    try:
        if file.is_symlink():
            return bytes(file.readlink())
        return workspace.read(path)
    except (InputError, OSError):
        return None


def _stored_forms(content: bytes) -> Iterator[bytes]:
    """What git may have stored for a checked-out file: itself, with LF line ends, or its LFS pointer."""
    yield content
    yield content.replace(b"\r\n", b"\n")
    checksum = hashlib.sha256(content).hexdigest()
    yield LFS_POINTER_START + f"oid sha256:{checksum}\nsize {len(content)}\n".encode()


def _raise(error: Unreachable) -> NoReturn:
    raise error
