"""What the product said and called in one trace, as a rule reads it."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from evalbot.config.kinds.rule import CALL_ARGUMENTS, Rule
from evalbot.core.errors import InputError, listed
from evalbot.judges.rule.calls import calls_in_text, listed_calls
from evalbot.judges.rule.results import NOWHERE, Place, PlacedCall, PlacedReply
from evalbot.traces.conversation import ToolCall, Turn, Unread, as_turns
from evalbot.traces.conversation.parts import text_part
from evalbot.traces.conversation.payloads import is_response, turns_in
from evalbot.traces.fields import as_text, is_blank, lookup, with_lf
from evalbot.traces.trace import Trace
from evalbot.traces.unfinished import chat_in_input
from evalbot.traces.values import as_string, objects, unpacked

_NOT_THE_PRODUCT = ("system", "developer", "user", "customer", "tool")
_TEXT_CHECKS = {"must_match", "must_not_match", "min_length", "max_length", "json_schema"}
_NO_REPLY = PlacedReply(Turn("assistant"), NOWHERE)


class _Field(NamedTuple):
    """A field of the trace that the rule reads."""

    path: str
    value: Any
    turns: list[Turn] | None
    """None unless the whole value is a conversation."""

    def logged_turns(self) -> Iterator[PlacedReply]:
        """Its turns, also where they lie inside a logged request or response. Those have no position."""
        if self.turns:
            for index, turn in enumerate(self.turns):
                yield PlacedReply(turn, Place(self.path, index))
        elif self.value:
            for turn in turns_in(self.value, "assistant") or ():
                yield PlacedReply(turn, Place(self.path))


class RuleReader:
    """Knows which parts of a trace a rule needs."""

    def __init__(self, rule: Rule, judge: str) -> None:
        self.rule = rule
        self.judge = judge
        keys = {key for key, _ in rule.checks()}
        self.checks_text = bool(keys & _TEXT_CHECKS)
        self.checks_calls = bool(keys - _TEXT_CHECKS)
        self.checks_arguments = self.checks_text and CALL_ARGUMENTS in rule.fields
        self.reply_paths = rule.reply_fields
        self.call_paths: tuple[str, ...] = ()
        if self.checks_calls or self.checks_arguments:
            self.call_paths = rule.call_fields
        self.paths = tuple(dict.fromkeys(self.reply_paths + self.call_paths))

    def read(self, trace: Trace) -> "RuleReading":
        """Raises InputError if the trace lacks the replies or the calls that the rule checks."""
        reading = RuleReading(trace, self)
        replies = None
        if self.checks_text:
            replies = reading.said()
        reading.replies = replies or [_NO_REPLY]
        if self.checks_text and replies is None and not self.checks_arguments:
            raise reading.lacks(f"reply for the rule `{self.judge}` to check")

        if self.call_paths:
            can_hold_calls = reading.read_calls()
            if not can_hold_calls and (self.checks_calls or replies is None):
                raise reading.lacks(f"messages in which `{self.judge}` could see a call")
        expected = self.rule.expected_calls
        if expected and listed_calls(lookup(trace.fields, expected)) is None:
            raise reading.lacks(f"list of named calls in `{expected}`", "expected_calls")
        return reading


class RuleReading:
    """One trace's replies and calls, each with its place."""

    def __init__(self, trace: Trace, reader: RuleReader) -> None:
        self._trace = trace
        self._rule = reader.rule
        self._judge = reader.judge
        self._reply_fields: list[_Field] = []
        self._call_fields: list[_Field] = []
        for path in reader.paths:
            value = lookup(trace.fields, path)
            source = path
            if value is None and path == "messages" and chat_in_input(trace.fields):
                source = "input"
                value = trace.fields["input"]
            if value is None:
                continue
            field = _Field(source, value, as_turns(with_lf(value)))
            if path in reader.reply_paths:
                self._reply_fields.append(field)
            if path in reader.call_paths:
                self._call_fields.append(field)
        self._has_only_results = False
        self.replies: list[PlacedReply] = []
        self.calls: list[PlacedCall] = []
        self.hides_calls: str | None = None
        """What a message calls the first part that cannot be read, and may be one more call."""

    def unknown_roles(self) -> set[str]:
        roles: set[str] = set()
        for field in self._reply_fields:
            roles.update(turn.role for turn in field.turns or ())
        return roles.difference(_NOT_THE_PRODUCT, ["assistant"])

    def said(self, also_by: Collection[str] = ()) -> list[PlacedReply] | None:
        """What the assistant said, and any speaker with a role in `also_by`, in order.

        The list is empty if they took turns without words, and None if they took none.
        """
        replies: list[PlacedReply] = []
        took_a_turn = False
        for field in self._reply_fields:
            own_turns = []
            for index, turn in enumerate(field.turns or ()):
                if turn.role == "assistant" or turn.role in also_by:
                    own_turns.append(PlacedReply(turn, Place(field.path, index)))
            if self._is_conversation(field, has_own_turns=bool(own_turns)):
                replies += [reply for reply in own_turns if reply.turn.text or unreadable_part(reply.turn)]
                took_a_turn = took_a_turn or bool(own_turns)
            elif field.path == "messages" and self._rule.field != "messages":
                if not _is_empty(field.value):
                    raise self._unreadable(field.path, "chat messages")
            elif field.value != "" or not replies:
                replies.append(_as_reply(field.value, Place(field.path)))
                took_a_turn = True
        if not took_a_turn:
            return None
        return replies

    def read_calls(self) -> bool:
        """Fills in `calls` and `hides_calls`. False if no field of the trace could hold a call."""
        can_hold_calls = False
        unread: list[Unread] = []
        results: list[PlacedReply] = []
        for field in self._call_fields:
            logged = list(field.logged_turns())
            calls = _calls_in(field, logged)
            if calls is None:
                if field.path != "output" and not _is_empty(field.value):
                    raise self._unreadable(field.path, "named tool calls or chat messages")
                continue
            can_hold_calls = True
            self.calls += _new_calls(calls, self.calls)
            for entry in logged:
                if entry.turn.role == "tool":
                    results.append(entry)
                elif entry.turn.role not in _NOT_THE_PRODUCT:
                    unread += entry.turn.unread

        # A result shows that a tool ran, also where the log left out every call.
        if not self.calls:
            self._has_only_results = bool(results)
            for result, place in results:
                if result.name:
                    self.calls.append(PlacedCall(ToolCall(result.name, None, result.call_id), place))
                else:
                    unread.append(Unread({"type": "tool_call"}))
        if unread:
            self.hides_calls = unread[0].kind
        return can_hold_calls

    def arguments(self) -> list[PlacedReply]:
        """The arguments of each call, as a text to search."""
        return [_as_reply(call.arguments, place) for call, place in self.calls]

    def hides_arguments(self) -> str | None:
        """What a message calls the first thing that may keep a call's arguments from view."""
        if self._has_only_results:
            return "a tool's result without its call"
        return self.hides_calls

    def calls_only_written(self) -> list[PlacedCall]:
        """The calls that the product wrote among its words, and that are not among `calls`."""
        written = []
        for reply in self._product_texts():
            written += [PlacedCall(call, reply.place) for call in calls_in_text(reply.turn.text)]
        return _new_calls(written, self.calls)

    def texts_that_hold_calls(self) -> list[PlacedReply]:
        """What the product wrote that has a call among its words."""
        return [reply for reply in self._product_texts() if calls_in_text(reply.turn.text)]

    def lacks(self, what: str, key: str = "field") -> InputError:
        """The error for a trace without something that the rule's `key` could point at."""
        fix = f"Point `rule.{key}` at it. The trace has {listed(self._trace.fields, 12)}."
        return self._trace.error(f"The trace `{self._trace.id}` has no {what}.", fix)

    def _product_texts(self) -> Iterator[PlacedReply]:
        """All that the product may have written, in the fields that may hold calls."""
        for field in self._call_fields:
            if field.path == "tool_calls" and self._rule.field != "tool_calls":
                continue
            logged = list(field.logged_turns())
            if logged:
                yield from (entry for entry in logged if entry.turn.role not in _NOT_THE_PRODUCT)
            else:
                yield PlacedReply(Turn("assistant", [as_string(field.value)]), Place(field.path))

    def _is_conversation(self, field: _Field, *, has_own_turns: bool) -> bool:
        """Whether to read the field as turns. A product's own JSON may look like messages too."""
        if not field.turns:
            return False
        if field.path == "messages":
            return True
        # A schema is meant for the whole value.
        if has_own_turns and self._rule.json_schema is None:
            return True
        return _has_roles(field.value)

    def _unreadable(self, path: str, expected: str) -> InputError:
        return self._trace.error(
            f"The rule `{self._judge}` cannot read `{path}` of the trace `{self._trace.id}` as {expected}.",
            "Convert the file with `evalbot import`, or point `rule.field` at what to check.",
        )


def unreadable_part(reply: Turn) -> str | None:
    """What a message calls the first part of a reply whose words cannot be read, if there is one."""
    if reply.is_only_words:
        return None
    if reply.unread:
        return reply.unread[0].kind
    if not reply.text and any(media.kind == "audio" for media in reply.media):
        return "a spoken reply"
    return None


def _as_reply(value: Any, place: Place) -> PlacedReply:
    """Any value as a turn of one text. An object or a list is written as JSON."""
    value = with_lf(value)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else as_text(value)
    part = text_part(text)
    if isinstance(part, Unread):
        return PlacedReply(Turn("assistant", [part]), place)
    return PlacedReply(Turn("assistant", [text]), place)


def _calls_in(field: _Field, logged: list[PlacedReply]) -> list[PlacedCall] | None:
    """The calls in a field's turns, or those that it lists. None if it holds neither turns nor calls."""
    calls = []
    if logged:
        for turn, place in logged:
            for index, call in enumerate(turn.calls):
                calls.append(PlacedCall(call, place._replace(call=index)))
        return calls
    if field.path in ("messages", "output"):
        return None
    in_list = listed_calls(field.value)
    if in_list is None:
        return None
    return [PlacedCall(call, Place(field.path, call=index)) for index, call in enumerate(in_list)]


def _has_roles(value: Any) -> bool:
    if isinstance(value, dict):
        return "role" in value or is_response(value)
    return any("role" in item for item in objects(unpacked(value)))


def _new_calls(more: list[PlacedCall], known: list[PlacedCall]) -> list[PlacedCall]:
    """Those of `more` that repeat no known call. A field such as `tool_calls` often lists them again."""
    unmatched = [placed.call for placed in known]
    new = []
    for placed in more:
        repeated = next((call for call in unmatched if call.may_be(placed.call)), None)
        if repeated:
            unmatched.remove(repeated)
        else:
            new.append(placed)
    return new


def _is_empty(value: Any) -> bool:
    """Whether it holds nothing. A table's cell holds an empty list as JSON."""
    return is_blank(value) or value in ("[]", "null")
