"""The files of a commit in a local repository."""

import os
import subprocess
from pathlib import Path

from evalbot.files.tree import Blob, Snapshot, Unreachable


def in_repository(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The root, and the file's path from it. Outside git the root is the working folder, or the file's."""
    file = Path(os.path.abspath(path))  # noqa: PTH100 - a linked config's paths start at the link
    repository = next((folder for folder in file.parents if (folder / ".git").exists()), None)
    root = repository or (Path.cwd() if file.is_relative_to(Path.cwd()) else file.parent)
    return root, file.relative_to(root)


def snapshot_at(root: Path, ref: str) -> Snapshot:
    commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    blobs = {}
    for entry in _git(root, "ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]:
        details, path = os.fsdecode(entry).split("\t", 1)
        mode, kind, sha, size = details.split()
        if kind == "blob":
            blobs[path] = Blob(sha, mode, int(size))
    return Snapshot(root, blobs, lambda path: _git(root, "cat-file", "blob", blobs[path].sha))


def fork_point(root: Path, ref: str) -> str:
    """Where HEAD left `ref`, so that what landed there since does not look undone, if git can tell."""
    try:
        return merge_base(root, ref, "HEAD")
    except Unreachable:
        return ref


def merge_base(root: Path, one: str, other: str) -> str:
    return _git(root, "merge-base", "--end-of-options", one, other).decode().strip()


def parents(root: Path, commit: str) -> list[str]:
    """Read from the commit itself, since `HEAD^1` fails in a depth-1 checkout."""
    header = _git(root, "cat-file", "commit", "--end-of-options", commit).partition(b"\n\n")[0]
    return [line.split()[1].decode() for line in header.splitlines() if line.startswith(b"parent ")]


def _git(root: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise Unreachable("git is not installed.") from None
    if done.returncode:
        raise Unreachable(f"git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
