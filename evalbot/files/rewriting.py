"""Changing a file that an editor, or another evalbot, may be changing too."""

import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.files.atomic import has_content, write_atomically
from evalbot.files.limits import read_whole

_ATTEMPTS = 3


class Conflict(InputError):
    """What was to be changed is no longer as it was read, so nothing was written."""


def rewrite(path: Path, change: Callable[[bytes], bytes], *, create: bool = False) -> bytes:
    """Saves and returns `change(content)`, starting over if the file was saved meanwhile.

    With `create`, a file that does not exist counts as empty.
    """
    with _lock(path):
        for _ in range(_ATTEMPTS):
            old = read_whole(path, missing_ok=create)
            new = change(old)
            if new == old or write_atomically(path, new, only_over=old):
                return new
    raise _keeps_changing(path)


def rewrite_large(path: Path, write: Callable[[bytes, BinaryIO], None]) -> None:
    """As `rewrite` with `create`, where `write(content, stream)` keeps the new content out of memory."""
    with _lock(path):
        for _ in range(_ATTEMPTS):
            old = read_whole(path, missing_ok=True)
            with tempfile.TemporaryFile() as new:
                write(old, new)
                if has_content(new, old):
                    return
                new.seek(0)
                if write_atomically(path, new, only_over=old):
                    return
    raise _keeps_changing(path)


def _keeps_changing(path: Path) -> Conflict:
    return Conflict("The file keeps changing, so nothing was written.", fix="Try again.", file=str(path))


def replace_unchanged(path: Path, name: str, old: bytes, new: bytes) -> None:
    """Writes `new`, or raises Conflict if the file no longer holds `old`."""
    with _lock(path):
        if not write_atomically(path, new, only_over=old):
            raise Conflict("The file changed meanwhile.", fix="Run this again.", file=name)


def _lock(path: Path) -> AbstractContextManager[object]:
    """A lock on the file. It is kept outside the repository, so that `git status` does not show it."""
    from filelock import FileLock

    name = f"evalbot-{digest([os.path.realpath(path), str(Path.home())])}.lock"
    return FileLock(Path(tempfile.gettempdir()) / name)
