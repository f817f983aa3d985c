"""The files that paths, folders and globs name."""

import glob
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from evalbot.core.errors import InputError
from evalbot.files.formats import FORMATS, is_lock_file, suffix_of
from evalbot.traces.importers.source import Skipped

INSPECT_ARCHIVE = ".eval"
_LAST_REQUEST = re.compile(r"(?s)(.*)request", re.IGNORECASE)


def expand(paths: Sequence[str], on_skip: Callable[[Skipped], None]) -> list[str]:
    """The files that these paths name, each once and in a stable order."""
    files: dict[Path, str] = {}
    for path in paths:
        for file in _files(path, on_skip):
            files.setdefault(Path(file).resolve(), file)
    return list(files.values())


def _files(path: str, on_skip: Callable[[Skipped], None]) -> list[str]:
    if not path:  # As a folder, it would stand for the whole disk.
        fix = "If a variable holds it, check that it is set."
        raise InputError("The path of the traces is empty.", fix=fix)
    is_folder = Path(path).is_dir()
    if path == "-" or (Path(path).exists() and not is_folder):
        return [path]
    if is_folder:
        matches = [path]
    elif glob.has_magic(path):
        matches = glob.glob(path, recursive=True)  # noqa: PTH207
    else:
        raise InputError("There is no such file or folder.", fix="Check the path.", file=path)
    readable = []
    for file in _files_in(matches):
        if suffix_of(file) not in (*FORMATS, INSPECT_ARCHIVE) or is_lock_file(file):
            on_skip(
                Skipped(file, None, "the name does not end in a format that evalbot reads", unrelated=True)
            )
        elif file.endswith(".meta.json"):
            on_skip(Skipped(file, None, "it only describes another file", unrelated=True))
        else:
            readable.append(file)
    if not readable:
        raise InputError("This matches no file of traces.", fix="Check the path or the pattern.", file=path)
    return readable


def _files_in(paths: list[str]) -> list[str]:
    """Those of the paths that are files, and all files below those that are folders, sorted."""
    found = set()
    for path in paths:
        below = glob.glob(f"{glob.escape(path)}/**", recursive=True)  # noqa: PTH207
        found |= {Path(file).as_posix() for file in (path, *below) if Path(file).is_file()}
    return sorted(found)


def response_files(files: list[str]) -> dict[str, str]:
    """For each file of requests, the file whose path differs from it only in `request` and `response`."""
    by_path = {file.lower(): file for file in files}
    partners = {}
    for file in files:
        partner = by_path.get(_LAST_REQUEST.sub(r"\1response", file, count=1).lower())
        if partner and partner.lower() != file.lower():
            partners[file] = partner
    return partners
