"""Turns, what they hold, and the OpenAI chat messages as which `import` stores them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from evalbot.core.vocabulary import MediaKind
from evalbot.traces.trace import Fields
from evalbot.traces.values import as_object, as_string, filled, first, unpacked


@dataclass(frozen=True, slots=True)
class Media:
    kind: MediaKind
    url: str
    """A `data:` URI, an address, or nothing where the source kept only a reference such as a file id."""
    source: Any = field(default=None, compare=False, repr=False)
    """The part as it came."""

    @property
    def is_embedded(self) -> bool:
        return self.url.startswith("data:")


@dataclass(frozen=True, slots=True)
class Unread:
    """A part in no shape that evalbot knows, or a placeholder for one that was redacted."""

    value: Any

    @property
    def is_redacted(self) -> bool:
        return isinstance(self.value, str)

    @property
    def kind(self) -> str:
        """What a message calls it. This names its type or its keys, and quotes none of its text."""
        if self.is_redacted:
            return "redacted text"
        fields = as_object(self.value)
        name = first(fields, "type", "kind", "part_kind")
        if name == "tool_call":
            return "a call that names no tool"
        if isinstance(name, str):
            return f"a part of type `{name[:40]}`"
        if not fields:
            return "a part that is not an object"
        keys = ", ".join(f"`{str(key)[:30]}`" for key in list(fields)[:3])
        return f"a part with {keys}"


Part = str | Media | Unread


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: Any
    """As the source has them: a value, or JSON in a string."""
    id: str = ""

    def may_be(self, other: "ToolCall") -> bool:
        """Whether both may record one call. Ids do not decide, since frameworks give a call several."""
        if self.name != other.name:
            return False
        is_unknown = self.arguments is None or other.arguments is None
        return is_unknown or (unpacked(self.arguments) or {}) == (unpacked(other.arguments) or {})


@dataclass(slots=True)
class Turn:
    """One message. A tool's result is a turn of its own, whose role is `tool`."""

    role: str
    """`system`, `user`, `assistant` or `tool`, however the source spells it. Any other role is kept."""
    parts: list[Part] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    reasoning: str = ""
    name: str = ""
    """The speaker's name, or the name of the tool that gave this result."""
    call_id: str = ""
    """The call that this result answers."""
    extras: Fields = field(default_factory=dict)
    """What else the message says, such as `agent` or `error`."""

    @property
    def text(self) -> str:
        parts = self.parts
        if len(parts) == 1 and isinstance(parts[0], str):
            return parts[0]
        return "\n".join([part for part in parts if isinstance(part, str)])

    @property
    def has_content(self) -> bool:
        return bool(self.calls or self.text or self.media)

    @property
    def is_only_words(self) -> bool:
        return not self.calls and len(self.parts) == 1 and isinstance(self.parts[0], str)

    @property
    def is_redacted(self) -> bool:
        return not self.text and any(part.is_redacted for part in self.unread)

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if isinstance(part, Media)]

    @property
    def unread(self) -> list[Unread]:
        return [part for part in self.parts if isinstance(part, Unread)]


def said_by(agent: str, turns: list[Turn]) -> list[Turn]:
    """The turns, marked as a sub-agent's. Those of an agent further inside keep its name."""
    return [replace(turn, extras={"agent": agent} | turn.extras) for turn in turns]


def joined(turns: Iterable[Turn]) -> list[Turn]:
    """The turns, with calls that were made together as one turn, and a reply as one with its reasoning."""
    result: list[Turn] = []
    for turn in turns:
        if result and _continues(result[-1], turn):
            last = result.pop()
            parts = last.parts + turn.parts
            calls = last.calls + turn.calls
            result.append(replace(last, parts=parts, calls=calls, name=last.name or turn.name))
        else:
            result.append(turn)
    return result


def _continues(last: Turn, turn: Turn) -> bool:
    if not last.role == turn.role == "assistant" or last.extras != turn.extras or turn.reasoning:
        return False
    has_only_calls = bool(turn.calls) and not turn.parts
    follows_only_reasoning = not last.parts and not last.calls
    return has_only_calls or follows_only_reasoning


def chat_messages(turns: Iterable[Turn]) -> list[Fields]:
    """The turns in OpenAI's chat shape."""
    return [_message(turn) for turn in joined(turns)]


def _message(turn: Turn) -> Fields:
    if turn.is_only_words and not (turn.call_id or turn.name or turn.reasoning or turn.extras):
        return {"role": turn.role, "content": turn.text}
    calls = [_call(call) for call in turn.calls]
    more = {"tool_calls": calls, "tool_call_id": turn.call_id, "name": turn.name, "reasoning": turn.reasoning}
    return {"role": turn.role, "content": _content(turn)} | filled(more | turn.extras)


def _content(turn: Turn) -> Any:
    if not all(isinstance(part, str) for part in turn.parts):
        return [_part(part) for part in turn.parts]
    if turn.calls:
        return turn.text or None
    return turn.text


def _part(part: Part) -> Any:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Unread):
        if part.is_redacted:
            return {"type": "text", "text": part.value}
        return part.value
    if part.kind == "image" and part.url:
        return {"type": "image_url", "image_url": {"url": part.url}}
    return part.source


def _call(call: ToolCall) -> Fields:
    arguments = as_string({} if call.arguments is None else call.arguments)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
