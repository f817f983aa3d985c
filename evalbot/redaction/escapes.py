"""Reads through the escapes of JSON text and web addresses, however deeply they are nested."""

import re
from bisect import bisect_right

_ESCAPE = re.compile(
    r"""\\(?:\\*(?P<letter>[nrt"'/])|\\*u(?P<code>[0-9a-fA-F]{4}))|%(?P<byte>40|2[0Bb]|3[Dd])"""
)
_WHITESPACE = {"n": "\n", "r": "\r", "t": "\t"}


class Unescaped:
    """A text with each escape decoded, which can say where its characters stand in the original."""

    def __init__(self, original: str) -> None:
        self._starts = [0]
        self._shifts = [0]
        self.text = _ESCAPE.sub(self._decode, original)

    def original_position(self, position: int) -> int:
        piece = bisect_right(self._starts, position) - 1
        return position + self._shifts[piece]

    def _decode(self, escape: re.Match[str]) -> str:
        shift = self._shifts[-1] + len(escape[0]) - 1
        self._starts.append(escape.end() - shift)
        self._shifts.append(shift)
        letter = escape["letter"]
        if letter:
            return _WHITESPACE.get(letter, letter)
        return chr(int(escape["code"] or escape["byte"], 16))
