"""Writes that leave either the old file or the new one, whatever happens."""

import errno
import io
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_BLOCK = 256 * 1024


def write_atomically(path: Path, data: bytes | BinaryIO, *, only_over: bytes | None = None) -> bool:
    """Replaces the file's content in one step, and says whether it did.

    With `only_over`, a file that holds anything else by now is left alone.
    """
    content = io.BytesIO(data) if isinstance(data, bytes) else data
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/stdout, must not be replaced.
        path.write_bytes(content.read())
        return True
    target = Path(os.path.realpath(path))
    make_folders(target.parent)
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    scratch = target.with_name(f".evalbot-{os.urandom(4).hex()}.tmp")
    # Git never looks inside a folder named `.git`, so what a killed process leaves cannot be committed.
    temporary = scratch / ".git" / "unsaved"
    try:
        _write_replacement(temporary, content, target)
        if only_over is not None and not _holds(target, only_over):
            return False
        temporary.replace(target)
        return True
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write_replacement(temporary: Path, content: BinaryIO, target: Path) -> None:
    """Writes a new file through to the disk, with the owner and permissions that `target` should have."""
    make_folders(temporary.parent)
    with temporary.open("xb") as file:
        if target.exists():
            old = target.stat()
            _take_owner(temporary, old)
            temporary.chmod(stat.S_IMODE(old.st_mode))
        else:
            _take_owner(temporary, target.parent.stat())
        shutil.copyfileobj(content, file)
        file.flush()
        os.fsync(file.fileno())


def _holds(path: Path, data: bytes) -> bool:
    if not path.exists():
        return not data
    with path.open("rb") as file:
        return has_content(file, data)


def has_content(stream: BinaryIO, data: bytes) -> bool:
    """Whether the stream holds just that. It is read in blocks, so that memory holds no further copy."""
    stream.seek(0)
    expected = io.BytesIO(data)
    while True:
        block = stream.read(_BLOCK)
        if block != expected.read(_BLOCK):
            return False
        if not block:
            return True


def make_folders(folder: Path) -> None:
    """Like `mkdir -p`, with each new folder owned as its parent is."""
    if not folder.is_dir():
        make_folders(folder.parent)
        folder.mkdir(exist_ok=True)
        _take_owner(folder, folder.parent.stat())


def _take_owner(path: Path, model: os.stat_result) -> None:
    """Gives `path` the owner of `model`, when running as root.

    The Action's container is root, and later steps must be able to change what it wrote.
    """
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        # Some mounts and user namespaces refuse, and the content matters more than its owner.
        with suppress(OSError):
            os.chown(path, model.st_uid, model.st_gid)
