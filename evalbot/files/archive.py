"""Zip archives, which workbooks and Inspect logs are."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from evalbot.core.errors import InputError
from evalbot.files.limits import check_file_size
from evalbot.files.text import refuse_lfs_pointer

# Inspect compresses its logs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def open_archive(data: bytes, name: str, kind: str) -> zipfile.ZipFile:
    """The archive in `data`, within the limit on a file's size. `kind` is its name in a message."""
    refuse_lfs_pointer(data, name)
    with unless_damaged(name, kind):
        archive = zipfile.ZipFile(io.BytesIO(data))
    # zipfile never unpacks more than an entry declares.
    check_file_size(sum(entry.file_size for entry in archive.infolist()), name)
    return archive


@contextmanager
def unless_damaged(name: str, kind: str) -> Iterator[None]:
    """Turns any error inside into InputError, since no library here has one type for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception:
        cause = f"The file is not {kind}, or it is damaged or locked with a password."
        raise InputError(cause, fix="Save or export it again.", file=name) from None
