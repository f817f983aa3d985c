"""Whether something was said or done before: the same, nearly the same, or flattened into text."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from evalbot.traces.conversation import Media, ToolCall, Turn
from evalbot.traces.conversation.model import joined
from evalbot.traces.importers.steps import Step, Time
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
        self.turn, self.time = turn, time
        self.role = "system" if turn.role == "developer" else turn.role
        self.call = turn.calls[0] if turn.calls else None
        self.is_reply = turn.role == "assistant" and not self.call
        said = (self.call.arguments or {}) if self.call else turn.text
        self.key = canonical(said if said != "" else repr([*map(_kind, turn.parts)] or turn.reasoning))
        # The rest is for a call: its ids, its result, the step that ran it and what was said inside that.
        self.ids = {self.call.id} if self.call and self.call.id else set()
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
        mine, theirs = _addresses(self.turn), _addresses(other.turn)
        return mine == theirs or not (mine and theirs)

    def is_near(self, other: "Entry") -> bool:
        """Only for two entries that stand at the same place in a history."""
        if self.call and other.call and self.call.name == other.call.name:
            # One side may leave out some arguments, or write them with other types or quotes.
            mine, theirs = set(_words(self.key)), set(_words(other.key))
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
        """Takes what only a retelling has, such as an id, an image or the end of a text that was cut."""
        self.ids |= other.ids
        self.turn.reasoning = self.turn.reasoning or other.turn.reasoning
        if self.call and other.call:
            self.call.id = self.call.id or other.call.id
            if not unpacked(self.call.arguments):
                self.call.arguments, self.key = other.call.arguments, other.key
        elif self.key == other.key:
            if self.turn.parts != other.turn.parts and _detail(other.turn) > _detail(self.turn):
                self.turn.parts = other.turn.parts
        elif self.turn.is_redacted or (len(other.key) > len(self.key) and _contains(other.text, self.text)):
            self.turn.parts, self.key = other.turn.parts, other.key


def entries_of(turns: Sequence[Turn], time: Time) -> list[Entry]:
    """Copies, since a thread changes its entries. A turn's reasoning stays with the first."""
    copies = []
    for turn in joined(turns):
        role, name, reasoning = turn.role, turn.name, turn.reasoning
        if turn.parts or role == "tool" or (reasoning and not turn.calls):
            copies.append(Turn(role, list(turn.parts), [], reasoning, name, turn.call_id, turn.extras))
            reasoning = ""
        for call in turn.calls:
            made = ToolCall(call.name, call.arguments, call.id)
            copies.append(Turn(role, [], [made], reasoning, name, "", turn.extras))
            reasoning = ""
    return [Entry(turn, time) for turn in copies]


def is_same_call(first: Step, second: Step) -> bool:
    """Whether two steps record one call of a model."""
    is_at_once = first.overlaps(second)
    if not is_at_once and len(first.asked) != len(second.asked):
        return False
    questions = [entry for step in (first, second) for entry in entries_of(step.asked[-1:], step.start)[-1:]]
    # Instrumentors write a tool's result each in their own way.
    differ = len({each.key for each in questions}) > 1 and any(each.role != "tool" for each in questions)
    if differ and not share_words(*(each.text for each in questions)):
        return False
    fewer, more = sorted((entries_of(step.answered, step.start) for step in (first, second)), key=len)
    # One after the other, a user may really have said the same again, and been given the same answer.
    has_history = any(turn.role == "assistant" for turn in first.asked)
    is_no_chance = fewer and (has_history or first.format != second.format or any(e.call for e in fewer))
    are_alike = (any(each.is_same(other) or each.is_near(other) for other in more) for each in fewer)
    return bool(is_at_once or is_no_chance) and all(are_alike)


def is_same_run(one: Step, other: Step) -> bool:
    """Whether two steps record one run of a tool."""
    agree = one.arguments is None or other.arguments is None or ran_with(one, canonical(other.arguments))
    return bool(one.call_id and one.call_id == other.call_id) or (one.tool_name == other.tool_name and agree)


def ran_with(tool: Step, key: str) -> bool:
    """A tracer may put the arguments under one key of its own, such as `input`."""
    wrapped = [literal(value) for value in object_in(tool.arguments).values()]
    return key in map(canonical, [tool.arguments or {}, *(wrapped if len(wrapped) == 1 else ())])


def canonical(value: Any) -> str:
    """The same however JSON or white space was laid out."""
    return _canonical_text(value) if isinstance(value, str) else "".join(_SORTED_JSON.encode(value).split())


@lru_cache(maxsize=128)  # Each prompt retells the texts of the one before.
def _canonical_text(text: str) -> str:
    value = unpacked(text)
    return "".join(value.split()) if isinstance(value, str) else canonical(value)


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
    words = _words(shorter), _words(longer)
    matcher = SequenceMatcher(None, *words)
    is_long = len(words[1]) > _MOST_WORDS_COMPARED
    return matcher.quick_ratio() >= 0.95 and (is_long or matcher.ratio() >= 0.95)


def after_flattened(text: str, known: Sequence[Entry]) -> str | None:
    """What is new in a text that opens by laying out `known` entries. None if it does no such thing."""
    calls = [f"{e.call.name} {as_string(e.call.arguments)} {' '.join(e.ids)}" for e in known if e.call]
    framing = _LABELS.union(*map(_words, calls))

    def is_framing(gap: str, *more: str) -> bool:
        return framing.union(*map(_words, more)).issuperset(_words(_SPEAKER_IN_BRACKETS.sub("", gap)))

    position, found = 0, []
    for entry in known:
        piece = entry.text.strip()
        if piece and (start := text.find(piece, position)) >= 0 and is_framing(text[position:start]):
            position = start + len(piece)
            found.append(entry)
    rest, quoted = text[position:].strip(), sum(len(entry.text.strip()) for entry in found)
    is_no_chance = len(found) > 1 or quoted >= _CHANCE_CHARACTERS
    names_call = any(entry.call and entry.call.name in text for entry in known)
    is_laid_out = len(text.strip()) > quoted and any(mark in text for mark in ":({")
    # A result in JSON may be retold in another notation.
    results = [entry.text for entry in known if entry.role == "tool"] if names_call else []
    if is_framing(rest, *results) and (is_no_chance or (is_laid_out and (found or names_call))):
        return ""
    return rest if is_no_chance and any(entry.role == "assistant" for entry in found) else None


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _addresses(turn: Turn) -> list[str]:
    """Only those that tell images apart. A tracer's own store gives one image a new address each time."""
    urls = (media.url for media in turn.media if media.url.startswith(("data:", "http")))
    return [url.rpartition(",")[2].partition("?")[0] for url in urls]


def _kind(part: object) -> object:
    return part.kind if isinstance(part, Media) else part


def _detail(turn: Turn) -> tuple[int, int]:
    return len(_addresses(turn)), len(turn.media) + len(turn.unread)
