"""Checks that what a source holds is in the trace that was made of it, once and under its own role."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from evalbot.traces.conversation import Turn
from evalbot.traces.importers.misreading import signs_of_misreading
from evalbot.traces.importers.source_texts import SourceText, path_text
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_string, literal

_WORD = re.compile(r"[^\W_]+")
_ESCAPED_SPACE = re.compile(r"\\+[nrt]")
# A text with fewer words must be there in full. A longer one may have been split into messages or calls.
_FEWEST_WORDS_TO_SPLIT = 8
_SHARE_OF_WORD_PAIRS = 0.5
_SHARE_OF_WORDS_IN_MARKUP = 0.25
_KINDS_BY_ROLE = {"user": "question", "tool": "result", "system": "instructions", "developer": "instructions"}
# Fields that hold a part of the source on purpose.
_EXPECTED_FIELDS = ("context", "guardrails", "error", "input", "output")
_NAMES = {"question": "question", "reply": "reply", "call": "tool call", "result": "tool result"}


@dataclass(slots=True)
class Account:
    """What a conversion left out or misplaced."""

    lost: list[SourceText] = field(default_factory=list)
    """The replies and results that are nowhere in the trace. Without them, it must not be judged."""
    left_out: list[SourceText] = field(default_factory=list)
    """The other texts that are nowhere in it."""
    warnings: list[str] = field(default_factory=list)


def account_for(texts: Iterable[SourceText], turns: list[Turn], fields: Fields) -> Account:
    """Looks for each of the source's texts in a conversation, and then in the fields beside it."""
    account = Account()
    texts = list(texts)
    if any(text.kind == "text" for text in texts) and not _has_gap(turns):
        # Logs are full of prose that nobody said. It matters only where it may be what is missing.
        texts = [text for text in texts if text.kind != "text"]
    missing = texts and not_among(texts, turns)
    if missing:
        _place_missing(account, missing, turns, fields)
    account.warnings = list(dict.fromkeys([*account.warnings, *signs_of_misreading(turns, fields)]))
    return account


def not_among(texts: Iterable[SourceText], turns: list[Turn]) -> list[SourceText]:
    """The texts that these turns lack, or hold only under another role than the source states."""
    said = {(_KINDS_BY_ROLE.get(turn.role, "reply"), turn.text) for turn in turns}
    # Nearly every text is a whole turn, which is quick to see.
    texts = [text for text in texts if (text.kind, text.text) not in said]
    if not texts:
        return []
    by_kind: dict[str, list[str]] = {
        "question": [],
        "reply": [],
        "call": [],
        "result": [],
        "instructions": [],
    }
    for turn in turns:
        by_kind[_KINDS_BY_ROLE.get(turn.role, "reply")] += _texts_of(turn)
        by_kind["call"] += [call.name for call in turn.calls]
    own_role = {kind: Haystack(found) for kind, found in by_kind.items()}
    any_role = Haystack([text for found in by_kind.values() for text in found])
    missing = []
    for text in texts:
        haystack = own_role[text.kind] if text.has_role else any_role
        if not haystack.has(text.text):
            missing.append(text)
    return missing


def describe(text: SourceText) -> str:
    """A text's kind and place, as in "the reply in `data.answer`". It quotes none of its words."""
    return f"the {_NAMES.get(text.kind, 'text')} in `{path_text(text.path, with_indexes=False)}`"


def _place_missing(account: Account, missing: list[SourceText], turns: list[Turn], fields: Fields) -> None:
    unread = Haystack([as_string(part.value) for turn in turns for part in turn.unread])
    other_roles = Haystack([text for turn in turns for text in _texts_of(turn)])
    expected = Haystack([as_string(fields.get(name)) for name in _EXPECTED_FIELDS])
    extras = [as_string(turn.extras) for turn in turns if turn.extras]
    elsewhere = Haystack([*extras, *map(as_string, fields.values())])
    for text in missing:
        if unread.has(text.text) or expected.has(text.text):
            continue  # An unread part has a warning of its own.
        if text.kind != "call" and other_roles.has(text.text):
            account.warnings.append(f"{describe(text)} stands under another speaker's role")
        elif elsewhere.has(text.text):
            account.warnings.append(f"{describe(text)} is kept, but is not one of the messages")
        elif text.kind in ("reply", "result"):
            account.lost.append(text)
        else:
            account.left_out.append(text)
            account.warnings.append(f"{describe(text)} is left out")


def _has_gap(turns: list[Turn]) -> bool:
    """Whether a question, a call's result or the last reply seems to be missing."""
    roles = [turn.role for turn in turns if turn.role not in ("system", "developer")]
    if roles[:1] != ["user"] or roles[-1] != "assistant" or ("user", "user") in pairwise(roles):
        return True
    is_empty = any(not turn.has_content and not turn.reasoning for turn in turns)
    return is_empty or sum(len(turn.calls) for turn in turns) != roles.count("tool")


def _texts_of(turn: Turn) -> list[str]:
    texts = [part for part in turn.parts if isinstance(part, str)]
    if turn.reasoning:
        texts.append(turn.reasoning)
    for call in turn.calls:
        texts.append(f"{call.name} {as_string(call.arguments)}")
    if "error" in turn.extras:
        texts.append(as_string(turn.extras["error"]))
    return texts


class Haystack:
    """Texts in which to look for another, whatever its spaces, punctuation and JSON escapes."""

    def __init__(self, texts: list[str]) -> None:
        self._texts = texts

    def has_whole(self, text: str) -> bool:
        return text in self._exact or "".join(_words(text)) in self._letters

    def has(self, text: str) -> bool:
        """Whether the text is there, whole or split up."""
        if self.has_whole(text):
            return True
        words = _words(text)
        if len(words) < _FEWEST_WORDS_TO_SPLIT and "{" not in text:
            return False
        if "{" in text:
            # It holds calls or parts, whose keys and tags are gone from the trace.
            return sum(word in self._letters for word in words) >= len(words) * _SHARE_OF_WORDS_IN_MARKUP
        found = sum(pair in self._word_pairs for pair in pairwise(words))
        return found >= len(words) * _SHARE_OF_WORD_PAIRS

    @cached_property
    def _exact(self) -> set[str]:
        return set(self._texts)

    @cached_property
    def _all_words(self) -> list[str]:
        words = []
        for text in self._texts:
            words += _words(text)
            if "\\u" in text:
                words += _words(as_string(literal(text)))
        return words

    @cached_property
    def _letters(self) -> str:
        return "".join(self._all_words)

    @cached_property
    def _word_pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(self._all_words))


def _words(text: str) -> list[str]:
    return _WORD.findall(_ESCAPED_SPACE.sub(" ", text).casefold())
