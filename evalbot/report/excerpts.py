"""The part of a trace that a comment or a terminal has room for."""

import re

from evalbot.core.vocabulary import pluralize
from evalbot.report.escaping import clip

_IMAGE = re.compile(r"data:image/\w+;base64,[A-Za-z0-9+/]+=*")
# The layout of `gate.cases.text_of`: each turn opens with its speaker in brackets, and a call takes a line.
_SPEAKER = r"\[(?!calls )[^\]\n]+\]\n"
_CALL = re.compile(r"^\[calls .*", re.MULTILINE)


def excerpt(text: str, length: int, *, whole: bool = False) -> str:
    """About `length` characters of a text. Of a conversation, those are its end and the calls before it.

    With `whole`, a conversation that fits is left as it is.
    """
    text = _IMAGE.sub("[image]", text)
    is_conversation = re.match(_SPEAKER, text) is not None
    if not is_conversation or (whole and len(text) <= length):
        return clip(text, length)
    turns = re.split(rf"\n\n(?={_SPEAKER})", text)
    turns = [turn for turn in turns if not turn.startswith("[system")] or turns
    ending = _last_that_fit([_shortened(turn, length // 3) for turn in turns], length * 2 // 3)
    earlier = turns[: len(turns) - len(ending)]
    return "\n".join([*_summary(earlier, length // 2), *ending])


def _summary(turns: list[str], room: int) -> list[str]:
    """Lines that count the turns that are left out, and list their last calls."""
    if not turns:
        return []
    left_out = pluralize(len(turns), "earlier turn")
    calls = [clip(call, 120) for turn in turns for call in _CALL.findall(turn)]
    if not calls:
        return [f"[{left_out}]"]
    lines = [f"[{left_out}, with these calls]"]
    shown = _last_that_fit(calls, room)
    if len(shown) < len(calls):
        lines.append(f"[{len(calls) - len(shown)} more]")
    return [*lines, *shown]


def _shortened(turn: str, length: int) -> str:
    """A turn's words on one line, and then its last calls."""
    words = clip(" ".join(_CALL.sub("", turn).split()), length)
    calls = [clip(call, length) for call in _CALL.findall(turn)]
    return "\n".join([words, *_last_that_fit(calls, length)])


def _last_that_fit(pieces: list[str], room: int) -> list[str]:
    """The last pieces that fit in `room` characters, and at least one."""
    kept: list[str] = []
    for piece in reversed(pieces):
        room -= len(piece)
        if room < 0 and kept:
            break
        kept.append(piece)
    return kept[::-1]
