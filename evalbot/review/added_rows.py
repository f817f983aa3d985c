"""Takes a product trace out of its golden file again, when the label that added it is undone."""

from collections.abc import Callable
from functools import partial
from hashlib import sha256

from evalbot.files.rewriting import Conflict


def row_remover(name: str, before: bytes, after: bytes) -> Callable[[bytes], bytes]:
    """A change for `rewrite` that removes the rows by which `after` is longer than `before`.

    Where they are whole lines at the end, it keeps only those in memory, and allows for edits to other rows.
    """
    if before.endswith(b"\n") and after.endswith(b"\n") and after.startswith(before):
        return partial(_without_lines, name, after[len(before) :])
    return partial(_as_before, name, before, sha256(after).digest())


def _without_lines(name: str, lines: bytes, current: bytes) -> bytes:
    if b"\n" + lines not in current:
        raise _still_there(name)
    return current.replace(b"\n" + lines, b"\n", 1)


def _as_before(name: str, before: bytes, expected_hash: bytes, current: bytes) -> bytes:
    if sha256(current).digest() != expected_hash:
        raise _still_there(name)
    return before


def _still_there(name: str) -> Conflict:
    cause = "The file has been edited since this trace was added, so the trace was left in it."
    return Conflict(cause, fix="Label it again, or delete its row.", file=name)
