"""A temporary checkout of the base, and an environment in which its own code runs, not the work tree's."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote, urlsplit

from evalbot.files.git import LocalGit
from evalbot.files.tree import Unreachable


@contextmanager
def checkout_of(root: Path, commit: str) -> Iterator[Path]:
    """Raises Unreachable. It lies outside the work tree, so no search of parent folders finds the head."""
    git = LocalGit(root)
    with tempfile.TemporaryDirectory(prefix="evalbot-base-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve() / (root.name or "base")
        try:
            git.run("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--detach", str(folder), commit)
            if _uses_submodules(git):
                LocalGit(folder).run("submodule", "update", "--init", "--recursive")
            yield folder
        finally:
            with suppress(Unreachable):
                git.run("worktree", "remove", "--force", "--force", str(folder))


def environment_for(checkout: Path, root: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables, with each path into the work tree led to the same place in the checkout, if it has that.

    Otherwise the base would run the head's code, and no regression could show.
    """
    moved = {}
    for name, value in environ.items():
        parts = value.split(os.pathsep)
        moved[name] = os.pathsep.join(_counterpart(part, root, checkout) or part for part in parts)
    sources = [_counterpart(str(folder), root, checkout) for folder in _editable_installs(environ)]
    if any(sources):
        moved["PYTHONPATH"] = os.pathsep.join(filter(None, [moved.get("PYTHONPATH"), *sources]))
    return moved


def _uses_submodules(git: LocalGit) -> bool:
    """Whether the work tree has any checked out. Git marks the others with a minus."""
    if not (git.root / ".gitmodules").exists():
        return False
    return any(not line.startswith(b"-") for line in git.run("submodule", "status").splitlines())


def _counterpart(path: str, root: Path, checkout: Path) -> str | None:
    for spelling in (root, root.resolve()):
        if Path(path).is_relative_to(spelling):
            counterpart = checkout / Path(path).relative_to(spelling)
            return str(counterpart) if counterpart.exists() else None
    return None


def _editable_installs(environ: Mapping[str, str]) -> list[Path]:
    """The source folders that `pip install -e` linked into the Python on the PATH."""
    python = shutil.which("python", path=environ.get("PATH")) or shutil.which(
        "python3", path=environ.get("PATH")
    )
    if not python:
        return []
    site_packages = [str(folder) for folder in Path(python).parent.parent.glob("lib/python*/site-packages")]
    folders = []
    for distribution in distributions(path=site_packages):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            project = Path(unquote(urlsplit(origin["url"]).path))
            folders += [project / "src", project]
    return folders
