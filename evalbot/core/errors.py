"""The failures that evalbot reports as a message, never as a traceback."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Bad usage, config or data. The command line exits 2."""

    def __init__(
        self, cause: str, *, fix: str = "", file: str | None = None, line: int | None = None, quoted: str = ""
    ):
        """`quoted` is text from the file, which follows `cause` wherever the file's text may be shown."""
        self._unquoted = cause
        if quoted:
            cause = f"{cause.removesuffix('.')} {quoted}."
        self.cause = cause
        self.fix = fix
        self.file = file
        self.line = line
        super().__init__(f"{_place(file, line)}{cause} {fix}".rstrip())

    def without_quotation(self) -> "InputError":
        """The same error, with none of the file's text."""
        return InputError(self._unquoted, fix=self.fix, file=self.file, line=self.line)


class JudgeNotAligned(Exception):
    """A judge is stale, over its budget or a draft, so its pass would mean nothing."""


class NoVerdict(Exception):
    """A judge refused, erred or could not be asked."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest valid choice, or else all of them."""
    from difflib import get_close_matches

    known = list(choices)
    nearest = get_close_matches(word, known, n=1)
    if nearest:
        return f"Did you mean `{nearest[0]}`?"
    return f"Choose from {listed(known, most=25)}."


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a message: `a`, `b` and 7 more."""
    quoted = [f"`{name[:80]}`" for name in names]
    shown = ", ".join(quoted[:most])
    if len(quoted) > most:
        return f"{shown} and {len(quoted) - most} more"
    return shown


def describe_invalid(invalid: "ValidationError", inside: str = "") -> str:
    """Pydantic's first complaint, as in "`usage.calls`: Field required". It never quotes the data.

    `inside` is the key under which the validated data lies.
    """
    first = invalid.errors()[0]
    path = ".".join(str(part) for part in (inside, *first["loc"]) if part != "")
    if not path:
        return first["msg"]
    return f"`{path}`: {first['msg']}"


def _place(file: str | None, line: int | None) -> str:
    if file is None:
        return ""
    if line is None:
        return f"{file}: "
    return f"{file}:{line}: "
