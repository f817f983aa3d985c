from contextlib import AbstractContextManager
from pathlib import Path

from evalbot.files.atomic import make_folders


def exclusive(path: Path) -> AbstractContextManager[object]:
    """Makes another run wait its turn at the file. The lock lies beside it, as checkouts may share it."""
    from filelock import FileLock

    target = path.resolve()
    make_folders(target.parent)
    return FileLock(target.with_name(f".{target.name}.lock"))
