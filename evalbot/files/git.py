"""A repository's other revisions: what evalbot asks about them, and how a local git answers."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from evalbot.files.tree import Blob, Snapshot, Unreachable


class Revisions(Protocol):
    """A source of commits and their files. Each method raises Unreachable."""

    def files(self, commit: str) -> Snapshot: ...

    def parents(self, commit: str) -> list[str]: ...

    def merge_base(self, one: str, other: str) -> str: ...


@dataclass(frozen=True)
class LocalGit:
    root: Path

    def files(self, commit: str) -> Snapshot:
        listing = self.run("ls-tree", "-r", "-z", "--long", "--end-of-options", f"{commit}^{{commit}}")
        blobs = {}
        submodules = {}
        for entry in os.fsdecode(listing).split("\0")[:-1]:
            details, path = entry.split("\t", 1)
            mode, kind, sha, size = details.split()
            if kind == "blob":
                blobs[path] = Blob(sha, mode, int(size))
            else:
                submodules[path] = sha

        def fetch(path: str) -> bytes:
            return self.run("cat-file", "blob", blobs[path].sha)

        return Snapshot(self.root, blobs, fetch, submodules=submodules)

    def parents(self, commit: str) -> list[str]:
        """The commit's parents. They are read from its header, since `HEAD^1` fails at depth 1."""
        header = self.run("cat-file", "commit", "--end-of-options", commit).partition(b"\n\n")[0]
        return [line.split()[1].decode() for line in header.splitlines() if line.startswith(b"parent ")]

    def merge_base(self, one: str, other: str) -> str:
        return self.run("merge-base", "--end-of-options", one, other).decode().strip()

    def commit_of(self, ref: str) -> str:
        return self.run("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()

    def fork_point(self, ref: str) -> str:
        """The commit at which HEAD left `ref`, or `ref` itself if git cannot tell.

        What has landed on `ref` since then must not look undone by HEAD.
        """
        try:
            return self.merge_base(ref, "HEAD")
        except Unreachable:
            return ref

    def files_at_fork(self, ref: str) -> Snapshot:
        return self.files(self.fork_point(ref))

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str | None] | None = None) -> bytes:
        """What a git command prints. `env` adds to its environment, and None there removes a variable."""
        command = ["git", "-C", str(self.root), *arguments]
        variables = {**os.environ, **(env or {})}
        environ = {name: value for name, value in variables.items() if value is not None}
        try:
            done = subprocess.run(command, input=stdin, env=environ, capture_output=True, check=False)
        except FileNotFoundError:
            raise Unreachable("git is not installed.") from None
        if done.returncode:
            raise Unreachable(f"git says: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


@dataclass(frozen=True)
class Checkout:
    """What a repository has checked out."""

    branch: str | None
    """None when HEAD is detached."""
    commit: str | None
    """None before the branch's first commit, or where only the branch was read."""


def checked_out(root: Path) -> Checkout | None:
    """The branch and commit in `root`, or None if it is no repository that can be read.

    It needs no git, which the Action's image lacks.
    """
    from dulwich.refs import HEADREF
    from dulwich.repo import Repo

    try:
        with Repo(root) as repository:
            names, sha = repository.refs.follow(HEADREF)
    except Exception:  # dulwich's errors for a damaged or newer repository share no base class.
        return None
    branch = None
    if names[-1] != HEADREF:
        branch = os.fsdecode(names[-1]).removeprefix("refs/heads/")
    return Checkout(branch, sha.decode() if sha else None)


def branch_in_head_file(root: Path) -> str | None:
    """The branch, where `.git/HEAD` plainly names it. It is far quicker than `checked_out`."""
    try:
        head = os.fsdecode((root / ".git/HEAD").read_bytes()).strip()
    except OSError:
        return None
    branch = head.removeprefix("ref: refs/heads/")
    # A repository that keeps its refs in a reftable has this name there.
    if branch in (head, ".invalid"):
        return None
    return branch
