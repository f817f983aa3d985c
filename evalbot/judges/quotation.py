"""Finds the words that a model quotes in the trace itself, so that no report shows words that nobody said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evalbot.core.verdicts import Location
from evalbot.redaction.masking import mask, mask_value
from evalbot.traces.conversation import as_turns
from evalbot.traces.trace import Fields
from evalbot.traces.transcript import transcript
from evalbot.traces.values import json_text

# What evalbot's layout puts around a trace's own words, and a model may copy along with them.
_SPEAKER = re.compile(r"^\s*(\[(assistant|user|tool)\]|<[\w.-]+>)|</[\w.-]+>\s*$")
_CALL_HEADING = re.compile(r"\[calls ([^\],]+)[^\]]*\]")
_WORD = re.compile(r"[^\W_]+")
_BETWEEN_WORDS = r"[\W_]+"
_FIELDS_OF_OTHERS = ("input", "context")


@dataclass(frozen=True)
class _Passage:
    """A piece of a trace that a quotation may come from."""

    text: str
    is_the_products: bool
    field: str
    turn: int | None = None
    call: int | None = None


def find_quotation(content: Fields, quoted: str, likely_turn: int, judge: str) -> Location | None:
    """Where the trace has these words, with its own spelling of them. None if it does not have them.

    Of several places, it takes the product's own, and then the nearest to the index `likely_turn`.
    """

    def preference(passage: _Passage) -> tuple[bool, int]:
        return not passage.is_the_products, abs((passage.turn or 0) - likely_turn)

    # Both are masked first, since a report would not recognise half a card number.
    passages = sorted(_passages(mask_value(content)), key=preference)
    for pattern in _patterns(mask(quoted)):
        for passage in passages:
            found = pattern.search(passage.text)
            if found:
                return Location(judge, passage.field, passage.turn, passage.call, found[0])
    return None


def _patterns(quoted: str) -> Iterator[re.Pattern[str]]:
    """The quotation as it stands, and then its words alone. Models drop Markdown and change punctuation."""
    bare = _CALL_HEADING.sub(r"\1", _SPEAKER.sub("", quoted)).strip()
    words = _WORD.findall(bare)
    if not words:
        return
    for body in (re.escape(bare), _BETWEEN_WORDS.join(words)):
        yield re.compile(f"(?<![a-z0-9]){body}(?![a-z0-9])", re.IGNORECASE)


def _passages(content: Fields) -> Iterator[_Passage]:
    """All that happened in the trace. The system prompt is no part of that."""
    for field, value in content.items():
        turns = as_turns(value)
        if turns is None and field != "system":
            yield _Passage(transcript(value), field not in _FIELDS_OF_OTHERS, field)
        for index, turn in enumerate(turns or ()):
            if turn.role == "system":
                continue
            is_the_products = turn.role == "assistant"
            yield _Passage(turn.text, is_the_products, field, index)
            for number, call in enumerate(turn.calls):
                text = f"{call.name} {json_text(call.arguments or '')}"
                yield _Passage(text, is_the_products, field, index, number)
            yield _Passage(turn.reasoning, is_the_products, field, index)
