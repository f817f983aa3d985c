"""What evalbot refuses to load. Each limit lies well above real use."""

from pathlib import Path

from evalbot.core.errors import InputError

MEGABYTE = 1024 * 1024
FILE_SIZE = 256 * MEGABYTE
TRACE_SIZE = 32 * MEGABYTE
ROWS = 2_000_000
# The JSON parser's own bound, which leaves Python's stack room to walk any trace.
NESTING = 200


def check_file_size(size: int, name: str) -> None:
    if size > FILE_SIZE:
        cause = f"The content is larger than the limit of {FILE_SIZE // MEGABYTE} MB."
        raise InputError(cause, fix="Split it into several files.", file=name)


def check_new_file_size(size: int, name: str) -> None:
    """Refuses to write a file that no command could read."""
    if size > FILE_SIZE:
        cause = (
            f"The file would be larger than the limit of {FILE_SIZE // MEGABYTE} MB, so nothing was written."
        )
        raise InputError(cause, fix="Add fewer traces to it, or spread them over several files.", file=name)


def read_whole(path: Path, name: str | None = None, *, missing_ok: bool = False) -> bytes:
    """A file's bytes, unless it is past the limit. With `missing_ok`, a missing file is an empty one."""
    if missing_ok and not path.exists():
        return b""
    check_file_size(path.stat().st_size, name or str(path))
    return path.read_bytes()


def check_trace_size(size: int, name: str, line: int) -> None:
    if size > TRACE_SIZE:
        cause = f"This trace is larger than the limit of {TRACE_SIZE // MEGABYTE} MB."
        raise InputError(cause, fix="Shorten it, or take out embedded files.", file=name, line=line)


def too_deep(name: str, line: int) -> InputError:
    cause = f"The JSON is nested deeper than the limit of {NESTING} levels."
    return InputError(cause, fix="Flatten it.", file=name, line=line)
