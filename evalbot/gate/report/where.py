"""The one line that says where a trace failed, in its row and at the top of a blocked report."""

from collections.abc import Iterator

from evalbot.gate.blocking import MOST_POINTED_AT, blocking_failures
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.parts import Where
from evalbot.report import blocks as b
from evalbot.report.escaping import one_line

_LONGEST_QUOTATION = 160
_LONGEST_ARGUMENTS = 80
_LONGEST_WORD = 20


def where_in_words(where: Where | None) -> str | None:
    """As in `turn 7, assistant: “It is free.”`. None if the place is unknown, or its words are withheld."""
    if where is None or not (where.quote or where.call):
        return None
    quote = one_line(where.quote or "")
    if where.call:
        arguments = _start_of(quote, _LONGEST_ARGUMENTS)
        return f"turn {where.turn}, calls {one_line(where.call)} {arguments}".rstrip()
    words = _start_of(quote, _LONGEST_QUOTATION)
    if where.turn:
        return f"turn {where.turn}, {one_line(where.role or '')}: “{words}”"
    return f"{where.field}: “{words}”"


def where_it_went_wrong(result: GateResult) -> Iterator[b.Block]:
    """A line for each of the first cases that block, so that a reviewer has to open no fold."""
    lines: dict[tuple[str, str], str] = {}
    for failure in blocking_failures(result):
        words = where_in_words(failure.trace.where)
        if words:
            # A backtick in a trace must not pair up with one of the sentence's.
            line = f"`{failure.case}` fails `{failure.judge}` in {words.replace('`', 'ˋ')}"
            lines.setdefault((failure.judge, failure.case), line)
        if len(lines) == MOST_POINTED_AT:
            break
    if lines:
        yield b.Section("Where it went wrong", [b.Bullets(list(lines.values()))])


def _start_of(text: str, length: int) -> str:
    """The text, cut after a word if it is longer. Some scripts have no spaces, and are cut anywhere."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length - _LONGEST_WORD, length)
    end = space if space > 0 else length
    return f"{text[:end]} …"
