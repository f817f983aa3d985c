"""The files of a pull request and of its base, in as few requests as will do."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NoReturn, TypeVar

from evalbot.core.errors import InputError
from evalbot.files.git import LocalGit, Revisions
from evalbot.files.tree import Folder, Snapshot, Unreachable
from evalbot.gate.result import Goalposts
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.pipeline.base import BaseSource, moved_goalposts
from evalbot.pipeline.project import Project

Answer = TypeVar("Answer")


@dataclass
class PullFiles:
    """A pull request's files, read through the API as data: none of its code runs."""

    job: Job
    pull: Pull

    @cached_property
    def files(self) -> Snapshot:
        return self.job.api.files(self.pull.head.sha)

    def project(self, files: Snapshot | None = None) -> Project:
        """Each call reads the files anew, with what has been written to them."""
        return Project.load(files or self.files, self.job.inputs.config, run_python=False)

    def base(self) -> BaseSource:
        """The head is not merged with the base here, so it is compared with where it left it."""
        api, base, head = self.job.api, self.pull.base, self.pull.head
        return BaseSource(base.ref, lambda: api.files(api.merge_base(base.sha, head.sha)))

    def moved_goalposts(self) -> Goalposts:
        """With no model call, and nobody's acceptance."""
        return moved_goalposts(self.base(), self.project())


def base_of_checkout(job: Job, pull: Pull) -> BaseSource:
    """The payload's `base.sha` can lag, and then what landed since would look like the author's change."""
    commit = _checked_out_commit(job)
    try:
        if commit == pull.head.sha:
            return base_at(job, _ask(job, lambda revisions: revisions.merge_base(pull.base.sha, commit)))
        if (parents := _ask(job, lambda revisions: revisions.parents(commit)))[1:] == [pull.head.sha]:
            return base_at(job, parents[0])
        raise Unreachable(
            f"The checkout, {commit[:7]}, is neither this pull request's head nor its test merge. "
            "Leave `ref` out of the checkout step."
        )
    except Unreachable as error:
        return BaseSource(pull.base.ref, partial(_fail, error))


def base_at(job: Job, commit: str) -> BaseSource:
    def open_files() -> Snapshot:
        files = _ask(job, lambda revisions: revisions.files(commit))
        return replace(files, fetch=partial(_fetch, files, job.workspace))

    return BaseSource(commit, open_files)


def _ask(job: Job, question: Callable[[Revisions], Answer]) -> Answer:
    """Local git answers if it can, and otherwise GitHub."""
    with suppress(Unreachable):
        return question(LocalGit(job.workspace.root))
    return question(job.api)


def _checked_out_commit(job: Job) -> str:
    """GitHub cannot know this, and the image has no git to ask."""
    git = job.workspace.root / ".git"
    try:
        head = (git / "HEAD").read_text().strip()
        return (git / head.removeprefix("ref: ")).read_text().strip() if head.startswith("ref: ") else head
    except OSError:
        return job.sha


def _fetch(files: Snapshot, workspace: Folder, path: str) -> bytes:
    """A file that the checkout shares with the commit is read from there."""
    for stored, content in _stored_forms(workspace, path):
        blob = hashlib.sha1(b"blob %d\0%b" % (len(stored), stored), usedforsecurity=False)
        if blob.hexdigest() == files.blobs[path].sha:
            return content
    return files.fetch(path)


def _stored_forms(workspace: Folder, path: str) -> Iterator[tuple[bytes, bytes]]:
    """What git may have stored for a checked-out file, each with the content that it stands for."""
    with suppress(InputError, OSError):
        if (link := workspace.root / path).is_symlink():
            yield bytes(link.readlink()), bytes(link.readlink())
        elif (data := workspace.read(path)) is not None:
            yield data, data
            yield data.replace(b"\r\n", b"\n"), data
            oid = hashlib.sha256(data).hexdigest()
            pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(data)}\n"
            yield pointer.encode(), data


def _fail(error: Unreachable) -> NoReturn:
    raise error
