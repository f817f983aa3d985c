"""A file's text, with what it takes to save it again in the same way."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from evalbot.core.errors import InputError
from evalbot.files.blocks import byte_blocks, line_end
from evalbot.files.text import encoding_of, text_blocks

_MARKED_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")
# Where a passage starts and ends in the text, and what makes its replacement from it.
Replacement = tuple[int, int, Callable[[str], str]]


@dataclass(frozen=True)
class SavedText:
    name: str
    data: bytes
    encoding: str
    mark: str

    @classmethod
    def of(cls, data: bytes, name: str) -> "SavedText":
        for encoding in _MARKED_ENCODINGS:
            if data.startswith("\ufeff".encode(encoding)):
                return cls(name, data, encoding, "\ufeff")
        deciding = next((block for block in byte_blocks(io.BytesIO(data), name) if not block.isascii()), b"")
        return cls(name, data, encoding_of(deciding, name), "")

    def blocks(self) -> Iterator[str]:
        return text_blocks(byte_blocks(io.BytesIO(self.data), self.name), self.name)

    @cached_property
    def text(self) -> str:
        return "".join(self.blocks())

    @property
    def newline(self) -> str:
        end = line_end(self.text)
        return "\r\n" if self.text.endswith("\r\n", 0, self.text.find(end) + 1) else end

    def with_lines(self, lines: list[str]) -> str:
        """A file that ended without a line end still does."""
        text, newline = self.text, self.newline
        if not text or text.endswith(("\n", "\r")):
            return text + newline.join(lines) + newline
        return text + newline + newline.join(lines)

    def encode(self, text: str) -> bytes:
        return self._bytes(self.mark + text)

    def changed(self, changes: Iterable[Replacement]) -> bytes:
        """`changes` come in order. The text is never held whole: one emoji makes it four times as large."""
        old = io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline="")
        new, position = io.BytesIO(), -len(self.mark)
        for start, end, change in changes:
            new.write(self._bytes(old.read(start - position) + change(old.read(end - start))))
            position = end
        new.write(self._bytes(old.read()))
        return new.getvalue()

    def _bytes(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            cause = f"The file's encoding, {self.encoding}, cannot hold {error.object[error.start]!a}."
            raise InputError(cause, fix="Save the file as UTF-8.", file=self.name) from None
