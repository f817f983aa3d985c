"""What git says of the work tree: its files as they would be committed, and how they differ from a commit."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evalbot.core.digest import digest
from evalbot.files.git import LocalGit
from evalbot.product.version import SUBMODULE_MODE, Listing, ProductChange

_LINK_MODE = "120000"
_DELETED_MODE = "000000"
_UNHASHED = "unhashed"
_PATHS_IN_ONE_COMMAND = 200
# These lines of a diff change when other edits land in the same file.
_PLACE_IN_DIFF = re.compile(rb"^(@@ |index ).*", re.MULTILINE)


def list_work_tree(
    root: Path,
    select: Callable[[Iterable[str]], Collection[str]] = list,
    *,
    with_untracked: bool = True,
    ignored: Collection[str] = (),
) -> Listing:
    """Every file that git does not ignore. Raises Unreachable.

    The index gives most entries, so the time hardly grows with the repository. Of the edited and new files,
    only those that `select` picks are read. Untracked files in `ignored` are left out.
    """
    git = LocalGit(root)
    # Each of these commands goes through every file, so they run side by side.
    with ThreadPoolExecutor() as threads:
        edited = threads.submit(_edited_files, git)
        listing = _indexed_files(git)
        untracked = _untracked_files(git) if with_untracked else {}
    modes = edited.result() | {path: mode for path, mode in untracked.items() if path not in ignored}
    for path, mode in modes.items():
        listing[path] = _UNHASHED
        if mode == _DELETED_MODE:
            del listing[path]
    unhashed = select(path for path in modes if path in listing)
    return listing | _hashed(git, {path: modes[path] for path in unhashed})


def own_changes(root: Path, commit: str, change: ProductChange) -> str:
    """A digest of what the work tree does to the product of that commit. A rebase leaves it the same."""
    git = LocalGit(root)
    before = change.before.listing
    after = change.after.listing
    edited = sorted(path for path in change.changed_product_files if path in before and path in after)
    added_or_removed = {path: after.get(path) for path in change.changed_product_files.difference(edited)}
    lines = hashlib.sha256()
    for start in range(0, len(edited), _PATHS_IN_ONE_COMMAND):
        some = edited[start : start + _PATHS_IN_ONE_COMMAND]
        diff = git.run("--literal-pathspecs", "diff-index", "--unified=0", "--binary", commit, "--", *some)
        lines.update(_PLACE_IN_DIFF.sub(b"", diff))
    return digest([lines.hexdigest(), added_or_removed, change.changed_settings], 32)


def _indexed_files(git: LocalGit) -> dict[str, str]:
    """The mode and object name of each file in the index."""
    listing = {}
    for entry in _entries(git.run("ls-files", "--stage", "-z")):
        details, _, path = entry.partition("\t")
        listing[path] = details[:-2]  # Without the number of the merge stage.
    return listing


def _edited_files(git: LocalGit) -> dict[str, str]:
    """The mode of each file that may differ from the index."""
    fields = _entries(git.run("diff", "--raw", "-z", "--no-renames", "--ignore-submodules=none"))
    return {path: details.split()[1] for details, path in zip(fields[::2], fields[1::2], strict=True)}


def _untracked_files(git: LocalGit) -> dict[str, str]:
    """The mode of each file that git neither tracks nor ignores."""
    # Python writes its bytecode whenever the product runs, and not every repository ignores it.
    output = git.run("ls-files", "--others", "--exclude-standard", "--exclude=__pycache__", "-z")
    modes = {}
    for path in _entries(output):
        file = git.root / path
        if path.endswith("/"):
            modes[path.removesuffix("/")] = SUBMODULE_MODE
        elif file.is_symlink():
            modes[path] = _LINK_MODE
        elif os.access(file, os.X_OK):
            modes[path] = "100755"
        else:
            modes[path] = "100644"
    return modes


def _hashed(git: LocalGit, modes: dict[str, str]) -> dict[str, str]:
    """The entries that these files would have in a commit."""
    names = {}
    plain = []
    for path, mode in modes.items():
        file = git.root / path
        if mode == SUBMODULE_MODE:
            names[path] = digest(list_work_tree(file), 40)
        elif mode == _LINK_MODE:
            names[path] = git.run("hash-object", "--stdin", stdin=bytes(file.readlink())).decode().strip()
        else:
            plain.append(path)
    for start in range(0, len(plain), _PATHS_IN_ONE_COMMAND):
        some = plain[start : start + _PATHS_IN_ONE_COMMAND]
        names |= zip(some, git.run("hash-object", "--", *some).decode().split(), strict=True)
    return {path: f"{mode} {names[path]}" for path, mode in modes.items()}


def _entries(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
