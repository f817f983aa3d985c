"""Whether something was said or done before: the same, nearly the same, or flattened into text."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from evalbot.traces.conversation import Media, ToolCall, Turn
from evalbot.traces.conversation.model import joined
from evalbot.traces.importers.steps import Step
from evalbot.traces.importers.times import Time
from evalbot.traces.values import as_string, literal, object_in, unpacked

_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d+")
_SPEAKER_IN_BRACKETS = re.compile(r"\[[\w -]{1,40}\](?= (said|called|`))")
# The words with which frameworks lay a history out as text.
_LABELS = frozenset(
    {"system", "user", "human", "assistant", "ai", "model", "role", "content", "text", "type", "id", "name"}
    | {"tool", "tools", "function", "call", "calls", "called", "calling", "action", "thought", "observation"}
    | {"input", "output", "args", "arguments", "parameters", "result", "results", "response", "returned"}
    | {"for", "context", "said", "with"}
)
# Shorter than this, two people may say the same words by chance.
_CHANCE_CHARACTERS = 20
_MOST_WORDS_COMPARED = 3000
_SORTED_JSON = json.JSONEncoder(sort_keys=True, ensure_ascii=False)


class Entry:
    """What one speaker said, or one call, or one result. Histories regroup these, so they are kept apart."""

    def __init__(self, turn: Turn, time: Time) -> None:
        self.turn = turn
        self.time = time
        self.role = "system" if turn.role == "developer" else turn.role
        self.call = turn.calls[0] if turn.calls else None
        self.is_reply = turn.role == "assistant" and not self.call
        self.key = _key_of(turn)
        # The rest is for a call: its ids, its result, the step that ran it and what was said inside that.
        self.ids: set[str] = set()
        if self.call and self.call.id:
            self.ids.add(self.call.id)
        self.result: Entry | None = None
        self.run: Step | None = None
        self.inner: list[Turn] = []

    @property
    def text(self) -> str:
        return self.turn.text

    @property
    def has_traced_result(self) -> bool:
        """Whether the result is still the one from the tool's own step."""
        return bool(self.run and self.result and self.result.turn is self.run.result)

    def is_same(self, other: "Entry") -> bool:
        if self.call and other.call:
            return self.call.name == other.call.name and (self.key == other.key or bool(self.ids & other.ids))
        if self.key != other.key or self.role != other.role or self.call or other.call:
            return False
        if self.turn.parts == other.turn.parts:
            return True
        mine = _addresses(self.turn)
        theirs = _addresses(other.turn)
        return mine == theirs or not (mine and theirs)

    def is_near(self, other: "Entry") -> bool:
        """Whether two entries that stand at the same place in a history differ only slightly."""
        if self.call and other.call and self.call.name == other.call.name:
            # One side may leave out some arguments, or write them with other types or quotes.
            mine = set(_words(self.key))
            theirs = set(_words(other.key))
            return mine <= theirs or theirs <= mine or "redacted" in mine | theirs
        if self.call or other.call or self.role != other.role or self.key == other.key:
            return False
        is_hidden = self.turn.is_redacted or other.turn.is_redacted
        return is_hidden or _is_near(self.text, other.text, self.role)

    def is_cut_from(self, whole: "Entry") -> bool:
        shown = self.text.rstrip(".… ")
        is_start = len(shown) + 3 < len(whole.text) and whole.text.startswith(shown)
        return self.turn.is_redacted or is_start or (bool(whole.turn.media) and not self.turn.media)

    def absorb(self, other: "Entry") -> None:
        """Takes what only another record of it has, such as an id, an image or the end of a cut text."""
        self.ids |= other.ids
        self.turn.reasoning = self.turn.reasoning or other.turn.reasoning
        if self.call and other.call:
            self.call.id = self.call.id or other.call.id
            if not unpacked(self.call.arguments):
                self.call.arguments = other.call.arguments
                self.key = other.key
        elif self.key == other.key:
            if self.turn.parts != other.turn.parts and _detail(other.turn) > _detail(self.turn):
                self.turn.parts = other.turn.parts
        elif self.turn.is_redacted or (len(other.key) > len(self.key) and _contains(other.text, self.text)):
            self.turn.parts = other.turn.parts
            self.key = other.key


def _key_of(turn: Turn) -> str:
    """What two records of one turn have in common."""
    if turn.calls:
        return canonical(turn.calls[0].arguments or {})
    if turn.text:
        return canonical(turn.text)
    return canonical(repr([_kind(part) for part in turn.parts] or turn.reasoning))


def entries_of(turns: Sequence[Turn], time: Time) -> list[Entry]:
    """The turns as entries, which are copies since a thread changes them."""
    entries = []
    for turn in joined(turns):
        copies = []
        if turn.parts or turn.role == "tool" or (turn.reasoning and not turn.calls):
            copies.append(Turn(turn.role, list(turn.parts), name=turn.name, call_id=turn.call_id))
        for call in turn.calls:
            copies.append(
                Turn(turn.role, calls=[ToolCall(call.name, call.arguments, call.id)], name=turn.name)
            )
        if copies:
            copies[0].reasoning = turn.reasoning
        for copy in copies:
            copy.extras = turn.extras
            entries.append(Entry(copy, time))
    return entries


def is_same_call(first: Step, second: Step) -> bool:
    """Whether two steps record one call of a model."""
    is_at_once = first.overlaps(second)
    if not is_at_once and len(first.asked) != len(second.asked):
        return False
    if _ask_different_things(first, second):
        return False
    answers = [entries_of(first.answered, first.start), entries_of(second.answered, second.start)]
    fewer, more = sorted(answers, key=len)
    if not is_at_once:
        # One after the other, a user may really have said the same again, and been given the same answer.
        has_history = any(turn.role == "assistant" for turn in first.asked)
        has_other_sign = has_history or first.format != second.format or any(entry.call for entry in fewer)
        if not fewer or not has_other_sign:
            return False
    return all(any(entry.is_same(other) or entry.is_near(other) for other in more) for entry in fewer)


def _ask_different_things(first: Step, second: Step) -> bool:
    last_entries = (
        entries_of(first.asked[-1:], first.start)[-1:] + entries_of(second.asked[-1:], second.start)[-1:]
    )
    if len(last_entries) < 2:
        return False
    one, other = last_entries
    # Instrumentors write a tool's result each in their own way.
    if one.key == other.key or one.role == other.role == "tool":
        return False
    return not share_words(one.text, other.text)


def is_same_run(one: Step, other: Step) -> bool:
    """Whether two steps record one run of a tool."""
    agree = one.arguments is None or other.arguments is None or ran_with(one, canonical(other.arguments))
    return bool(one.call_id and one.call_id == other.call_id) or (one.tool_name == other.tool_name and agree)


def ran_with(tool: Step, key: str) -> bool:
    """Whether a tool ran with the arguments whose `canonical` text is `key`."""
    if key == canonical(tool.arguments or {}):
        return True
    # A tracer may put the arguments under one key of its own, such as `input`.
    values = list(object_in(tool.arguments).values())
    return len(values) == 1 and key == canonical(literal(values[0]))


def canonical(value: Any) -> str:
    """A text that is the same however JSON or white space was laid out."""
    if isinstance(value, str):
        return _canonical_text(value)
    return "".join(_SORTED_JSON.encode(value).split())


@lru_cache(maxsize=128)  # Each prompt repeats the texts of the one before.
def _canonical_text(text: str) -> str:
    value = unpacked(text)
    if isinstance(value, str):
        return "".join(value.split())
    return canonical(value)


def share_words(one: str, other: str) -> bool:
    return _contains(one, other) or _contains(other, one)


def _contains(text: str, part: str) -> bool:
    words = " ".join(_words(part))
    return bool(words) and f" {words} " in f" {' '.join(_words(text))} "


def _is_near(one: str, other: str, role: str) -> bool:
    shorter, longer = sorted((one.strip(), other.strip()), key=len)
    cut = shorter.rstrip(".…")
    if _contains(longer, shorter) or (len(cut) >= _CHANCE_CHARACTERS and longer.startswith(cut)):
        return True
    # Another number is another fact, except for the clock in a system prompt.
    if not shorter or (role != "system" and _NUMBER.findall(one) != _NUMBER.findall(other)):
        return False
    if len(longer) < 200:
        return SequenceMatcher(None, shorter, longer, autojunk=False).ratio() >= 0.9
    words = _words(longer)
    matcher = SequenceMatcher(None, _words(shorter), words)
    is_long = len(words) > _MOST_WORDS_COMPARED
    return matcher.quick_ratio() >= 0.95 and (is_long or matcher.ratio() >= 0.95)


def after_flattened(text: str, known: Sequence[Entry]) -> str | None:
    """What is new in a text that opens by laying out `known` entries. None if it does no such thing."""
    layout_words = set(_LABELS)
    for entry in known:
        if entry.call:
            layout_words.update(_words(f"{entry.call.name} {as_string(entry.call.arguments)}"))
            layout_words.update(_words(" ".join(entry.ids)))
    position = 0
    found = []
    for entry in known:
        piece = entry.text.strip()
        start = text.find(piece, position)
        if piece and start >= 0 and _is_layout(text[position:start], layout_words):
            position = start + len(piece)
            found.append(entry)
    rest = text[position:].strip()
    quoted_length = sum(len(entry.text.strip()) for entry in found)
    is_no_chance = len(found) > 1 or quoted_length >= _CHANCE_CHARACTERS
    names_call = any(entry.call and entry.call.name in text for entry in known)
    has_layout = len(text.strip()) > quoted_length and any(mark in text for mark in ":({")
    if names_call:
        # A result in JSON may be repeated in another notation.
        layout_words.update(word for entry in known if entry.role == "tool" for word in _words(entry.text))
    if _is_layout(rest, layout_words) and (is_no_chance or (has_layout and (found or names_call))):
        return ""
    if is_no_chance and any(entry.role == "assistant" for entry in found):
        return rest
    return None


def _is_layout(text: str, layout_words: set[str]) -> bool:
    return layout_words.issuperset(_words(_SPEAKER_IN_BRACKETS.sub("", text)))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _addresses(turn: Turn) -> list[str]:
    """The addresses that tell a turn's images apart. A tracer's own store gives a new one each time."""
    urls = (media.url for media in turn.media if media.url.startswith(("data:", "http")))
    return [url.rpartition(",")[2].partition("?")[0] for url in urls]


def _kind(part: object) -> object:
    return part.kind if isinstance(part, Media) else part


def _detail(turn: Turn) -> tuple[int, int]:
    return len(_addresses(turn)), len(turn.media) + len(turn.unread)
