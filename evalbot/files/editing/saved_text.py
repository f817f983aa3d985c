"""A file's text, with what it takes to save it again in the same way."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from evalbot.core.errors import InputError
from evalbot.files.blocks import byte_blocks, line_end
from evalbot.files.text import encoding_of, text_blocks

_MARKED_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")

# A part of a file's new content. A view stands for old content, which is too large to copy.
Piece = bytes | memoryview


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

    def text_from(self, start: int) -> str:
        """The text from an offset to its end."""
        kept = []
        for block in self.blocks():
            kept.append(block[max(start, 0) :])
            start -= len(block)
        return "".join(kept)

    @cached_property
    def newline(self) -> str:
        """The end of the file's first line."""
        head = ""
        for block in self.blocks():
            head += block
            if "\n" in block:
                break
        end = line_end(head)
        first_line = head[: head.find(end) + 1]
        if first_line.endswith("\r\n"):
            return "\r\n"
        return end

    def with_lines(self, lines: Iterable[str]) -> Iterator[Piece]:
        """The file with more lines at its end. One that ended without a line end still does."""
        is_empty = self.data == self._bytes(self.mark)
        if is_empty or self.data.endswith((self._bytes("\n"), self._bytes("\r"))):
            return self.with_ending("", (line + self.newline for line in lines))
        return self.with_ending("", (self.newline + line for line in lines))

    def with_ending(self, old: str, new: Iterable[str]) -> Iterator[Piece]:
        """The file with the text `old`, in which it ends, replaced."""
        unchanged = memoryview(self.data)[: len(self.data) - len(self._bytes(old))]
        return chain([unchanged], map(self._bytes, new))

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
