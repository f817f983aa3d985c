"""A rule's `must_match` and `must_not_match`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import regex

from evalbot.config.kinds.rule import Rule
from evalbot.judges.base import Declaration
from evalbot.judges.rule.results import Breach, CheckResult, Place, PlacedReply, unwanted, wanted
from evalbot.judges.rule.text import strings_inside, unescaped_forms

PATTERN_SECONDS = 2
MOST_REPEATS = 1_000_000

_COUNTED_REPEAT = regex.compile(r"\{(\d+)[,}]")
_LONGEST_QUOTATION = 200


class _Match(NamedTuple):
    text: str
    place: Place


class PatternChecks:
    def __init__(self, rule: Rule, declaration: Declaration) -> None:
        self._declaration = declaration
        self._wanted = [self._compile(pattern, "must_match") for pattern in rule.must_match]
        self._unwanted = [self._compile(pattern, "must_not_match") for pattern in rule.must_not_match]

    def results(self, replies: Sequence[PlacedReply], trace_id: str) -> list[CheckResult]:
        results = []
        for pattern in self._wanted:
            shown = f"/{pattern.pattern}/"
            breach = None
            # `^` and `$` keep meaning the whole reply: one string inside it must not satisfy them.
            if not self._find(pattern, replies, trace_id, in_each_string=False):
                breach = Breach(f"Nothing matches {shown}.")
            results.append(wanted(f"must_match: {shown}", breach))
        for pattern in self._unwanted:
            shown = f"/{pattern.pattern}/"
            breach = None
            match = self._find(pattern, replies, trace_id, in_each_string=True)
            if match:
                breach = Breach(f"“{match.text}” matches {shown}.", match.place, match.text)
            results.append(unwanted(f"must_not_match: {shown}", breach))
        return results

    def _find(
        self,
        pattern: "regex.Pattern[str]",
        replies: Sequence[PlacedReply],
        trace_id: str,
        *,
        in_each_string: bool,
    ) -> _Match | None:
        """The first match, in a reply as it is written or with its JSON decoded."""
        try:
            for reply in replies:
                texts = unescaped_forms(reply.turn.text)
                if in_each_string:
                    texts += strings_inside(texts[0])
                for text in texts:
                    match = pattern.search(text, timeout=PATTERN_SECONDS)
                    if match:
                        return _Match(match[0][:_LONGEST_QUOTATION], reply.place)
        except (TimeoutError, MemoryError):
            cause = f"The pattern `{pattern.pattern[:80]}` ran over {PATTERN_SECONDS} s on `{trace_id}`."
            fix = "Remove its nested repeats, such as `(a+)+`."
            raise self._declaration.error("rule", cause, fix) from None
        return None

    def _compile(self, pattern: str, key: str) -> "regex.Pattern[str]":
        try:
            # The engine unrolls counted repeats as it compiles, where no timeout applies.
            if _unrolled_size(pattern) > MOST_REPEATS:
                raise regex.error(f"its counted repeats multiply past {MOST_REPEATS:,}")
            return regex.compile(pattern)
        except (regex.error, RecursionError, ValueError) as error:
            cause = f"`{pattern[:80]}` is not a usable regular expression: {error}."
            fix = "Escape symbols that are meant as text."
            raise self._declaration.error(f"rule.{key}", cause, fix) from None


def _unrolled_size(pattern: str) -> int:
    """The most copies that its counted repeats can make. They multiply where a group is repeated."""
    counts = [max(int(count), 1) for count in _COUNTED_REPEAT.findall(pattern)]
    if "){" in pattern:
        return math.prod(counts)
    return max(counts, default=1)
