"""Identifies what a pull request itself does to a product whose traces come from files.

Acceptances are tied to it, so that they outlast another run of the product, a push to the docs and a rebase.
"""

import hashlib
import posixpath
from collections.abc import Iterator
from difflib import SequenceMatcher

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.files.tree import Snapshot, Unreachable
from evalbot.pipeline.base import Base
from evalbot.pipeline.project import Project
from evalbot.product.paths import ProductPaths

_DOCUMENTATION = ("README.md", "CHANGELOG.md", "docs")
# Comparing lines takes a request for each file, and time that grows with the square of its length.
_MOST_COMPARED_FILES = 100
_MOST_COMPARED_BYTES = 200_000


def own_changes(project: Project, base: Base | None) -> str | None:
    """A digest of the edits to the product's files since the base. None if none are known."""
    if base is None or base.files is None:
        return None
    try:
        paths = sorted(_product_paths(project).select(_possibly_changed(project, base.files)))
        by_lines = len(paths) <= _MOST_COMPARED_FILES
        edits = {path: _edit(project, base.files, path, by_lines=by_lines) for path in paths}
    except (Unreachable, InputError, OSError):
        return None
    made = {path: edit for path, edit in edits.items() if edit}
    if not made:
        return None
    return digest(made, 32)


def _product_paths(project: Project) -> ProductPaths:
    """The config's `product.paths`, or else every file but the documentation and evalbot's own."""
    folder = project.files.folder
    own_files = [file.relative_to(project.tree.root).as_posix() for file in project.files.declared()]
    if project.config.product:
        return ProductPaths(project.config.product.paths, folder, own_files)
    at_root = [posixpath.relpath(name, folder or ".") for name in _DOCUMENTATION]
    return ProductPaths([f"!{name}" for name in (*_DOCUMENTATION, *at_root)], folder, own_files)


def _possibly_changed(project: Project, base: Snapshot) -> Iterator[str]:
    """The tracked files that may differ from the base's. They come from git's index, which needs no git."""
    from dulwich.errors import NotGitRepository
    from dulwich.index import IndexEntry, UnsupportedIndexFormat
    from dulwich.repo import Repo

    root = project.tree.root
    try:
        with Repo(str(root)) as repository:
            entries = {
                path.decode(errors="replace"): entry for path, entry in repository.open_index().items()
            }
    except (NotGitRepository, UnsupportedIndexFormat) as error:
        raise Unreachable(f"git's index cannot be read: {error}") from None
    yield from base.blobs.keys() - entries.keys()
    for path, entry in entries.items():
        file = root / path
        before = base.blobs.get(path)
        if before and isinstance(entry, IndexEntry) and file.is_file():
            is_as_staged = divmod(file.lstat().st_mtime_ns, 10**9) == entry.mtime
            if is_as_staged and entry.sha.decode() == before.sha:
                continue
        yield path


def _edit(project: Project, base: Snapshot, path: str, *, by_lines: bool) -> str | None:
    """A digest of the lines that were removed from a file and added to it, wherever in it they stand."""
    after = project.tree.read(path)
    if after is None:
        return "removed" if path in base.blobs else None
    blob = hashlib.sha1(b"blob %d\0%b" % (len(after), after), usedforsecurity=False).hexdigest()
    if path not in base.blobs:
        return blob
    if blob == base.blobs[path].sha:
        return None
    if not by_lines or max(len(after), base.blobs[path].size) > _MOST_COMPARED_BYTES:
        return blob
    old = (base.read(path) or b"").splitlines()
    new = after.splitlines()
    edits = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            edits.append(repr([old[old_start:old_end], new[new_start:new_end]]))
    if not edits:
        return None
    return digest(edits, 32)
