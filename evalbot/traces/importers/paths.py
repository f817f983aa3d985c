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
    """Each file once, in a stable order."""
    files: dict[Path, str] = {}
    for path in paths:
        for file in _files(path, on_skip):
            files.setdefault(Path(file).resolve(), file)
    return list(files.values())


def _files(path: str, on_skip: Callable[[Skipped], None]) -> list[str]:
    if not path:  # Below, it would stand for the whole disk.
        fix = "If a variable holds it, check that it is set."
        raise InputError("The path of the traces is empty.", fix=fix)
    if path == "-" or (Path(path).exists() and not Path(path).is_dir()):
        return [path]
    if not Path(path).is_dir() and not glob.has_magic(path):
        raise InputError("There is no such file or folder.", fix="Check the path.", file=path)
    found = set()
    for match in [path] if Path(path).is_dir() else glob.glob(path, recursive=True):  # noqa: PTH207
        below = glob.glob(f"{glob.escape(match)}/**", recursive=True)  # noqa: PTH207
        found |= {Path(file).as_posix() for file in (match, *below) if Path(file).is_file()}
    readable = []
    for file in sorted(found):
        if suffix_of(file) in (*FORMATS, INSPECT_ARCHIVE) and not is_lock_file(file):
            readable.append(file)
        else:
            reason = "the name does not end in a format that evalbot reads"
            on_skip(Skipped(file, None, reason, unrelated=True))
    if not readable:
        raise InputError("This matches no file of traces.", fix="Check the path or the pattern.", file=path)
    return readable


def pair_up(files: list[str]) -> list[tuple[str, ...]]:
    """Files whose paths differ only in `request` and `response` go together."""
    by_path = {file.lower(): file for file in files}
    groups: dict[str, tuple[str, ...]] = {file: (file,) for file in files}
    for file in files:
        partner = by_path.get(_LAST_REQUEST.sub(r"\1response", file, count=1).lower())
        if partner and partner.lower() != file.lower():
            groups[file] = file, partner
    responses = {group[1] for group in groups.values() if group[1:]}
    return [group for file, group in groups.items() if file not in responses]
