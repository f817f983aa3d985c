"""Replaces the secrets and personal data in a trace with made-up values of the same shape."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from evalbot.core.digest import digest
from evalbot.core.vocabulary import SensitiveKind, pluralize
from evalbot.redaction.match import NAMES, Match
from evalbot.redaction.scan import scan, without_overlaps
from evalbot.redaction.values import rewrite_texts

_SHORTEST_REPEATED = 6


class Redacted(NamedTuple):
    fields: dict[str, Any]
    replaced: dict[SensitiveKind, int]
    """How many different values of each kind were replaced."""


class Redactor:
    """Redacts traces. Each trace is numbered afresh, and redacting one twice changes nothing more."""

    def __init__(self, keep: Collection[SensitiveKind] = (), spelled_out: Iterable[str] = ()) -> None:
        """Leaves alone the kinds in `keep`, and each value in `spelled_out`, such as a rubric's text."""
        self._keep = frozenset(keep)
        self._kept_values: set[str] = set()
        for text in spelled_out:
            # A rule's pattern writes `help@shop.com` as `\bhelp@shop\.com`.
            literal = re.sub(r"\\[bBAZ]|\\(?=\W)", "", text)
            self._kept_values.update(match.identity for match in scan(literal))

    def redact(self, fields: dict[str, Any]) -> Redacted:
        numbering = _Numbering(self)
        redacted = rewrite_texts(fields, numbering.rewrite)
        if numbering.found_by_label:
            # A password that one field names may stand unnamed in another, before it or after it.
            numbering = _Numbering(self, numbering.found_by_label.values())
            redacted = rewrite_texts(fields, numbering.rewrite)
        replaced: dict[SensitiveKind, int] = {}
        for kind, _ in numbering.replaced:
            replaced[kind] = replaced.get(kind, 0) + 1
        return Redacted(redacted, replaced)

    def content_digest(self, fields: dict[str, Any]) -> str:
        """A digest that two traces share if they differ only by redaction, or by the order of their keys."""
        return digest(self.redact(_with_sorted_keys(fields)).fields, length=32)

    def safe_id(self, id: str, field: str = "") -> str:
        """The id, or a hash of it if it holds personal data. A made-up value would not keep ids apart."""
        if self.matches(id, field):
            return hashed_id(id)
        return id

    def mask(self, text: str, field: str = "") -> str:
        """The text for a report or a log, with a name such as `[card number]` in place of each value."""
        for match in reversed(self.matches(text, field)):
            name = NAMES[match.kind][0]
            text = f"{text[: match.start]}[{name}]{text[match.end :]}"
        return text

    def matches(self, text: str, field: str = "") -> list[Match]:
        """What is to be replaced in a text."""
        found = scan(text, field)
        if not found:
            return []
        return [match for match in found if match.kind not in self._keep and not self.is_kept(match.identity)]

    def is_kept(self, identity: str) -> bool:
        return identity in self._kept_values

    def is_spelled_out(self, match: Match, number: int) -> bool:
        """Whether a rubric or a rule spells out the value that this number would make up for the match."""
        if not self._kept_values:
            return False
        return any(self.is_kept(found.identity) for found in scan(match.make_up(number)))


def hashed_id(id: str) -> str:
    return f"hash-{digest(id)}"


def describe(replaced: Counter[SensitiveKind]) -> str:
    """The counts in words, as in `3 e-mail addresses, 1 card number`."""
    return ", ".join(pluralize(replaced[kind], *names) for kind, names in NAMES.items() if replaced[kind])


class _Labelled(NamedTuple):
    """A value that only a label gave away, as it was written there."""

    written: str
    match: Match

    def occurrences(self, text: str) -> Iterator[Match]:
        if self.written not in text:
            return
        for found in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(self.written)}(?![A-Za-z0-9])", text):
            yield replace(self.match, start=found.start(), end=found.end())


class _Numbering:
    """The made-up values of one trace, which go by order of appearance."""

    def __init__(self, redactor: Redactor, labelled: Iterable[_Labelled] = ()) -> None:
        self._redactor = redactor
        self._labelled = list(labelled)
        self._numbers: dict[tuple[SensitiveKind, str], int] = {}
        self._last: defaultdict[SensitiveKind, int] = defaultdict(int)
        self.replaced: set[tuple[SensitiveKind, str]] = set()
        self.found_by_label: dict[str, _Labelled] = {}

    def rewrite(self, text: str, field: str) -> str:
        if not self._labelled and not scan(text, field):
            return text
        matches = self._redactor.matches(text, field)
        if self._labelled:
            repeats = [match for value in self._labelled for match in value.occurrences(text)]
            matches = list(without_overlaps([*matches, *repeats]))
        if not matches:
            return text
        pieces = []
        position = 0
        for match in matches:
            pieces.append(text[position : match.start])
            pieces.append(self._replacement(match, text[match.start : match.end]))
            position = match.end
        return "".join(pieces) + text[position:]

    def _replacement(self, match: Match, written: str) -> str:
        value = (match.kind, match.identity)
        if value not in self._numbers:
            self._numbers[value] = self._next_number(match)
        made_up = match.make_up(self._numbers[value])
        if made_up != written:
            self.replaced.add(value)
        # A password such as "welcome" is also a word, which would be replaced all over the trace.
        is_word = written.isalpha() and written[1:].islower()
        if match.by_label and len(written) >= _SHORTEST_REPEATED and not is_word:
            self.found_by_label[written] = _Labelled(written, match)
        return made_up

    def _next_number(self, match: Match) -> int:
        """The kind's next number, passing over any whose made-up value a rubric or rule spells out."""
        while True:
            self._last[match.kind] += 1
            if not self._redactor.is_spelled_out(match, self._last[match.kind]):
                return self._last[match.kind]


def _with_sorted_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_sorted_keys(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list):
        return [_with_sorted_keys(item) for item in value]
    return value
