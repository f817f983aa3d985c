"""A file's text, with what it takes to save it again in the same way."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalbot.core.errors import InputError
from evalbot.files.blocks import byte_blocks, line_end
from evalbot.files.text import encoding_of, text_blocks

_MARKED_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")


class Replacement(NamedTuple):
    """A passage of the text, and what makes its new text from its old."""

    start: int
    end: int
    change: Callable[[str], str]


@dataclass(frozen=True)
class SavedText:
    name: str
    data: bytes
    encoding: str
    mark: str
    """The byte-order mark, if the file has one."""

    @classmethod
    def of(cls, data: bytes, name: str) -> "SavedText":
        for encoding in _MARKED_ENCODINGS:
            if data.startswith("\ufeff".encode(encoding)):
                return cls(name, data, encoding, "\ufeff")
        blocks = byte_blocks(io.BytesIO(data), name)
        first_beyond_ascii = next((block for block in blocks if not block.isascii()), b"")
        return cls(name, data, encoding_of(first_beyond_ascii, name), "")

    def blocks(self) -> Iterator[str]:
        return text_blocks(byte_blocks(io.BytesIO(self.data), self.name), self.name)

    @cached_property
    def text(self) -> str:
        return "".join(self.blocks())

    @property
    def newline(self) -> str:
        """The end of the file's first line."""
        end = line_end(self.text)
        first_line = self.text[: self.text.find(end) + 1]
        if first_line.endswith("\r\n"):
            return "\r\n"
        return end

    def with_lines(self, lines: list[str]) -> str:
        """The text with more lines at its end. A file that ended without a line end still does."""
        text = self.text
        newline = self.newline
        if not text or text.endswith(("\n", "\r")):
            return text + newline.join(lines) + newline
        return text + newline + newline.join(lines)

    def encode(self, text: str) -> bytes:
        """A whole new text, saved as the file was."""
        return self._bytes(self.mark + text)

    def changed(self, changes: Iterable[Replacement]) -> bytes:
        """The file's bytes after `changes`, which come in order.

        The text is never held whole, since one emoji makes it four times as large.
        """
        old = io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline="")
        new = io.BytesIO()
        # Offsets do not count the mark.
        position = -len(self.mark)
        for start, end, change in changes:
            unchanged = old.read(start - position)
            replaced = change(old.read(end - start))
            new.write(self._bytes(unchanged + replaced))
            position = end
        new.write(self._bytes(old.read()))
        return new.getvalue()

    def _bytes(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            cause = f"The file's encoding, {self.encoding}, cannot hold {error.object[error.start]!a}."
            raise InputError(cause, fix="Save the file as UTF-8.", file=self.name) from None
