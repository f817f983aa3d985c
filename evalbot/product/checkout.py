"""A temporary checkout of the base, and an environment in which its own code runs, not the work tree's."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from evalbot.files.git import LocalGit
from evalbot.files.tree import Unreachable

_PREFIX = "evalbot-base-"
_OWNER = re.compile(rf"{_PREFIX}(\d+)-")
# Git sets these for its hooks. They would lead a command in the checkout to the work tree's index.
_HOOK_VARIABLES = ("GIT_INDEX_FILE", "GIT_DIR", "GIT_WORK_TREE")


@contextmanager
def checkout_of(root: Path, commit: str) -> Iterator[Path]:
    """Yields a checkout of the commit, and then removes it. Raises Unreachable.

    It lies outside the work tree, so that no search of parent folders finds the head's files.
    """
    _remove_abandoned_checkouts(root)
    prefix = f"{_PREFIX}{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve() / (root.name or "base")
        try:
            _git(root, "worktree", "add", "--detach", str(folder), commit)
            if _uses_submodules(root):
                _git(folder, "submodule", "update", "--init", "--recursive")
            yield folder
        finally:
            _remove(root, folder)


def environment_for(
    checkout: Path, root: Path, environ: Mapping[str, str], python_sources: Iterable[Path]
) -> dict[str, str]:
    """The variables, with each path into the work tree led to the same place in the checkout, if it has that.

    `python_sources` are the folders that Python imports from besides its own. Without all this the base
    would run the head's code, and no regression could show.
    """
    moved = {}
    for name, value in environ.items():
        if name not in _HOOK_VARIABLES:
            parts = value.split(os.pathsep)
            moved[name] = os.pathsep.join(_counterpart(part, root, checkout) or part for part in parts)
    sources = [_counterpart(str(folder), root, checkout) for folder in python_sources]
    if any(sources):
        moved["PYTHONPATH"] = os.pathsep.join(filter(None, [moved.get("PYTHONPATH"), *sources]))
    return moved


def _git(folder: Path, *arguments: str) -> bytes:
    without_hooks = ["-c", f"core.hooksPath={os.devnull}"]
    return LocalGit(folder).run(*without_hooks, *arguments, env=dict.fromkeys(_HOOK_VARIABLES))


def _remove(root: Path, checkout: Path) -> None:
    with suppress(Unreachable):
        _git(root, "worktree", "remove", "--force", "--force", str(checkout))


def _remove_abandoned_checkouts(root: Path) -> None:
    """Removes those that an evalbot on this machine left behind when it was killed."""
    temporary = Path(tempfile.gettempdir()).resolve()
    for line in os.fsdecode(_git(root, "worktree", "list", "--porcelain")).splitlines():
        checkout = Path(line.removeprefix("worktree "))
        owner = _OWNER.match(checkout.parent.name)
        if owner and checkout.parent.parent == temporary and not psutil.pid_exists(int(owner[1])):
            _remove(root, checkout)
            shutil.rmtree(checkout.parent, ignore_errors=True)


def _uses_submodules(root: Path) -> bool:
    """Whether the work tree has any checked out. Git marks the others with a minus."""
    if not (root / ".gitmodules").exists():
        return False
    return any(not line.startswith(b"-") for line in _git(root, "submodule", "status").splitlines())


def _counterpart(path: str, root: Path, checkout: Path) -> str | None:
    for spelling in (root, root.resolve()):
        if Path(path).is_relative_to(spelling):
            counterpart = checkout / Path(path).relative_to(spelling)
            return str(counterpart) if counterpart.exists() else None
    return None
