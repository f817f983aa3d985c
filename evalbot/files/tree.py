"""A repository's files, from a folder or from a commit. Paths are POSIX and relative to the root."""

import glob
import io
import os
import posixpath
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evalbot.core.errors import InputError
from evalbot.files.atomic import write_atomically
from evalbot.files.limits import check_file_size, read_whole

_SYMLINK_MODE = "120000"
_MOST_LINKS = 40


class Unreachable(Exception):
    """A commit's files could not be fetched. That says nothing about what is in them."""


@dataclass(frozen=True)
class Folder:
    """The files in a folder on this machine."""

    root: Path
    # In CI a pull request chooses the paths, so none may lead to the runner's other files.
    confined: bool = False

    def locate(self, path: str) -> Path:
        """The file's place on this machine."""
        file = self.root / path
        if self.confined and not self._is_inside(file):
            raise _outside(path)
        return file

    def _is_inside(self, file: Path) -> bool:
        """Whether the file, with its links followed, lies under the root and not in `.git`."""
        target = Path(os.path.realpath(file))
        # At a loop of links realpath gives up, and leaves the links after it unresolved.
        if Path(os.path.realpath(target)) != target:
            return False
        root = self.root.resolve()
        return target.is_relative_to(root) and ".git" not in target.relative_to(root).parts

    def exists(self, path: str) -> bool:
        return self.locate(path).is_file()

    def read(self, path: str) -> bytes | None:
        if not self.exists(path):
            return None
        return read_whole(self.locate(path), path)

    def open(self, path: str) -> BinaryIO:
        """A stream of a file that exists, for one too large to hold beside what is read from it."""
        check_file_size(self.locate(path).stat().st_size, path)
        return self.locate(path).open("rb")

    def glob(self, pattern: str) -> list[str]:
        self.locate(pattern)
        matches = glob.glob(pattern, root_dir=self.root, recursive=True)  # noqa: PTH207
        return sorted(Path(match).as_posix() for match in matches if self.exists(match))

    def write(self, path: str, data: bytes) -> None:
        write_atomically(self.locate(path), data)


class Blob(NamedTuple):
    sha: str
    mode: str
    size: int


@dataclass
class Snapshot:
    """The files of one commit. What is written stays in `written`, for the caller to commit."""

    root: Path
    blobs: Mapping[str, Blob]
    fetch: Callable[[str], bytes]
    written: dict[str, bytes] = field(default_factory=dict)
    submodules: Mapping[str, str] = field(default_factory=dict)
    """Each submodule's commit, by its path."""

    def exists(self, path: str) -> bool:
        path = self._follow(path)
        return path in self.written or path in self.blobs

    def read(self, path: str) -> bytes | None:
        path = self._follow(path)
        if path in self.written or path not in self.blobs:
            return self.written.get(path)
        check_file_size(self.blobs[path].size, path)
        return self.fetch(path)

    def open(self, path: str) -> BinaryIO:
        return io.BytesIO(self.read(path) or b"")

    def glob(self, pattern: str) -> list[str]:
        from wcmatch.glob import FORCEUNIX, GLOBSTAR, globfilter

        folder = posixpath.dirname(pattern)
        while glob.has_magic(folder):
            folder = posixpath.dirname(folder)
        below = self._below(folder)
        # In a checkout, a wildcard also leads through a link to a folder.
        links = [path for path, blob in below.items() if blob.mode == _SYMLINK_MODE]
        for link in links:
            with suppress(InputError):
                for path, blob in self._below(posixpath.join(folder, link)).items():
                    below[f"{link}/{path}"] = blob
        matches = globfilter(below, pattern.removeprefix(folder).strip("/"), flags=GLOBSTAR | FORCEUNIX)
        return sorted(filter(self.exists, (posixpath.join(folder, path) for path in matches)))

    def write(self, path: str, data: bytes) -> None:
        self.written[self._follow(path)] = data

    def _below(self, folder: str) -> dict[str, Blob]:
        """The files under a folder, by their path from it."""
        real = self._follow(folder)
        inside = "" if real == "." else f"{real}/"
        return {path.removeprefix(inside): b for path, b in self.blobs.items() if path.startswith(inside)}

    def _follow(self, path: str) -> str:
        """Resolves symbolic links as a checkout would."""
        current = path
        for _ in range(_MOST_LINKS):
            parts = posixpath.normpath(current).split("/")
            if parts[0] in ("", "..", ".git"):
                break
            link = self._first_link(parts)
            if link is None:
                return "/".join(parts)
            target = self.fetch(link).decode(errors="replace")
            after_link = parts[link.count("/") + 1 :]
            current = posixpath.join(posixpath.dirname(link), target, *after_link)
        raise _outside(path)

    def _first_link(self, parts: list[str]) -> str | None:
        """The shortest beginning of a path that is a symbolic link."""
        for length in range(1, len(parts) + 1):
            prefix = "/".join(parts[:length])
            if prefix in self.blobs and self.blobs[prefix].mode == _SYMLINK_MODE:
                return prefix
        return None


Tree = Folder | Snapshot


def _outside(path: str) -> InputError:
    return InputError("This path leads outside the repository.", fix="Name a committed file.", file=path)


def in_repository(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The root, and the file's path from it. Outside git the root is the working folder, or the file's."""
    file = Path(os.path.abspath(path))  # noqa: PTH100 - a linked config's paths start at the link
    root = _root_of(file)
    return root, file.relative_to(root)


def _root_of(file: Path) -> Path:
    for folder in file.parents:
        if (folder / ".git").exists():
            return folder
    if file.is_relative_to(Path.cwd()):
        return Path.cwd()
    return file.parent
