"""What OpenAI and Anthropic charge for a prompt, by their documented rules for caching.

Both cache a prompt only up to a marked place, from 1,024 tokens, and an entry can be read only once the
response that wrote it has begun. Entries here never expire, and a token is four characters.
"""

import json
import threading
from dataclasses import dataclass

FEWEST_CACHED_TOKENS = 1024
MOST_MARKS = 4
# Dollars for a million tokens. `gpt-6-luna` and `claude-haiku-5-5` have the same list prices.
INPUT, CACHE_READ, CACHE_WRITE, OUTPUT = 0.10, 0.01, 0.125, 0.50


@dataclass(frozen=True)
class Piece:
    """A part of a prompt: a text, or an image's address."""

    role: str
    text: str
    is_marked: bool = False


@dataclass(frozen=True)
class Charge:
    prompt: int
    read: int = 0
    written: int = 0
    entries: tuple = ()

    @property
    def uncached(self):
        return self.prompt - self.read - self.written


class Bill:
    def __init__(self):
        self.for_input = 0.0
        self.for_output = 0.0
        self.writes = 0
        self._entries = set()
        self._lock = threading.Lock()

    @property
    def total(self):
        return self.for_input + self.for_output

    def look_up(self, settings, pieces):
        """The charge for a prompt that arrives now. Prompts with other `settings` share no entry."""
        key, characters, read, cached, entries = json.dumps(settings), 0, 0, 0, []
        for piece in pieces:
            key += f"<{piece.role}>{piece.text}"
            characters += len(piece.text)
            if piece.is_marked and characters // 4 >= FEWEST_CACHED_TOKENS:
                entries.append(hash(key))
                cached = characters // 4
                if hash(key) in self._entries:
                    read = cached
        assert len(entries) <= MOST_MARKS
        return Charge(characters // 4 + 1, read, cached - read, tuple(entries))

    def settle(self, charge, output_tokens):
        """Called as the response goes out."""
        with self._lock:
            self._entries.update(charge.entries)
            self.writes += bool(charge.written)
            millionths = charge.uncached * INPUT + charge.read * CACHE_READ + charge.written * CACHE_WRITE
            self.for_input += millionths / 1e6
            self.for_output += output_tokens * OUTPUT / 1e6
